"""Prometheus metrics. Of a client's text, labels hold only the names of a few models."""

import os

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

from .task import JsonObject

MAX_MODELS = 32
"""In one worker. Some backends take any name, so further ones are counted as `other`."""

_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600)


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
        self._tokens = Counter(
            "toolwire_tokens",
            "Tokens of turns, by model and kind: prompt or completion.",
            ("model", "kind"),
            registry=registry,
        )
        self._durations = Histogram(
            "toolwire_turn_duration_seconds",
            "The time from a request for a turn to the end of its response, by model.",
            ("model",),
            buckets=_SECONDS,
            registry=registry,
        )
        self._models: set[str] = set()

    def count_turn(self, model: str, usage: JsonObject, seconds: float) -> None:
        name = model[:100]
        if len(self._models) < MAX_MODELS:
            self._models.add(name)
        label = name if name in self._models else "other"
        self._durations.labels(label).observe(seconds)
        for kind in ("prompt", "completion"):
            self._tokens.labels(label, kind).inc(max(usage.get(f"{kind}_tokens", 0), 0))

    def exposition(self) -> bytes:
        """With several workers, each counts in files, and whichever is asked adds them all up."""
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        everyone = CollectorRegistry()
        MultiProcessCollector(everyone)  # type: ignore[no-untyped-call]
        return generate_latest(everyone)
