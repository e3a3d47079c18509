"""The turn under construction, with the events not yet handed over."""

from .._core.events import Code, Diagnostic, Event, Order, ToolCall
from .._core.schema import UNKNOWN, Schema, Shape
from .deltas import reasoning_delta
from .sinks import Content, Prose


class Output:
    """Everything that one parser has found, and the caller's policies."""

    __slots__ = (
        "_shapes", "calls", "content", "diagnostics", "drop_unknown_tools", "events", "next_index",
        "order", "reasoning", "stream_arguments", "tools", "validate",
    )  # fmt: skip

    def __init__(
        self,
        tools: dict[str, Schema] | None = None,
        *,
        stream_arguments: bool = False,
        drop_unknown_tools: bool = False,
        validate: bool = False,
    ) -> None:
        self.tools = tools
        self.stream_arguments = stream_arguments
        self.drop_unknown_tools = drop_unknown_tools
        self.validate = validate
        self.events: list[Event] = []
        self.order: Order = []
        self.reasoning = Prose(self.events, reasoning_delta, self.order)
        self.content = Content(self.events, self.order)
        self.calls: list[ToolCall] = []
        self.diagnostics: list[Diagnostic] = []
        self.next_index = 0
        self._shapes: dict[str, Shape] = {}

    def declares(self, name: str) -> bool:
        return self.tools is not None and name in self.tools

    def shape(self, name: str) -> Shape:
        """The shape of a tool's arguments."""
        if not self.tools or not self.tools.get(name):
            return UNKNOWN
        if name not in self._shapes:
            self._shapes[name] = Shape(self.tools[name])
        return self._shapes[name]

    def report(self, code: Code, message: str, start: int, end: int) -> None:
        diagnostic = Diagnostic(code, message, start, end)
        self.diagnostics.append(diagnostic)
        self.events.append(diagnostic)

    def take_events(self) -> list[Event]:
        events = self.events.copy()
        self.events.clear()
        return events
