"""Prometheus metrics. No label holds a client's or a model's text."""

import os

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "toolwire_requests",
            "Requests, by route and outcome: ok, cancelled, or an error's code.",
            ("route", "outcome"),
            registry=registry,
        )
        self.active = Gauge(
            "toolwire_active_requests",
            "Requests under way.",
            registry=registry,
            multiprocess_mode="livesum",
        )
        self.calls = Counter("toolwire_tool_calls", "Whole tool calls.", registry=registry)
        self.regenerations = Counter(
            "toolwire_regenerations",
            "Requests to the backend for a call that failed.",
            registry=registry,
        )
        self.diagnostics = Counter(
            "toolwire_diagnostics", "The parser's diagnostics.", ("code",), registry=registry
        )

    def exposition(self) -> bytes:
        """With several workers, each counts in files, and whichever is asked adds them all up."""
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        everyone = CollectorRegistry()
        MultiProcessCollector(everyone)  # type: ignore[no-untyped-call]
        return generate_latest(everyone)
