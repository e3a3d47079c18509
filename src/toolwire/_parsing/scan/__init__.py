"""The incremental machine, and the states that it runs. It knows nothing of calls.

`markup` turns a piece of template into a pattern. A state is the few edges, each a pattern and its
meaning, that are live at some point. The machine runs states, and sends other text to a sink.
"""

from .edges import END, MATCH, OTHER, Edge, Kind
from .machine import Machine, Reader
from .markup import Marker, Markup
from .roles import Mark, Roles
from .sinks import NOWHERE, Collector, InString, Rope, Sink
from .states import Expect, Until, maybe

__all__ = [
    "END", "MATCH", "NOWHERE", "OTHER", "Collector", "Edge", "Expect", "InString", "Kind",
    "Machine", "Mark", "Marker", "Markup", "Reader", "Roles", "Rope", "Sink", "Until", "maybe",
]  # fmt: skip
