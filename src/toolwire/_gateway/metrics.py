"""Prometheus metrics. No label holds a client's or a model's text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "toolwire_requests",
            "Requests, by route and outcome: ok, cancelled, or an error's code.",
            ("route", "outcome"),
            registry=registry,
        )
        self.active = Gauge("toolwire_active_requests", "Requests under way.", registry=registry)
        self.calls = Counter("toolwire_tool_calls", "Whole tool calls.", registry=registry)
        self.diagnostics = Counter(
            "toolwire_diagnostics", "The parser's diagnostics.", ("code",), registry=registry
        )
