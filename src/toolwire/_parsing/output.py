"""The turn under construction, with the events not yet handed over."""

from typing import NamedTuple

from .._core.events import Code, Diagnostic, Event, Order, ToolCall
from .._core.schema import UNKNOWN, Schema, Shape
from .repairs import Recovery, Repair, allows
from .scan import Machine
from .scan.sinks import Content, Prose


class Policy(NamedTuple):
    """The caller's choices. The first four are `Parser`'s."""

    stream_arguments: bool = False
    drop_unknown_tools: bool = False
    validate: bool = False
    recovery: Recovery = "safe"
    call_events: bool = True  # false for a caller that takes the calls from the turn
    any_tool: bool = False  # any name may be a tool's: whoever reads the calls again will check it
    open_call: str = ""  # with which the prompt ends: it is read first, and offsets leave it out
    guesses_start: bool = False
    """Whether the caller has not said where the prompt left the reasoning."""


class Output:
    """Everything that one parser has found."""

    __slots__ = (
        "_ordered", "_shapes", "calls", "content", "diagnostics", "events", "has_met_calls",
        "has_repairs", "is_repaired", "is_rest_checked", "next_index", "order", "policy",
        "reasoning", "tools",
    )  # fmt: skip

    def __init__(self, tools: dict[str, Schema] | None, policy: Policy) -> None:
        self.tools, self.policy = tools, policy
        self.events: list[Event] = []
        self.reasoning = Prose(self.events)
        self.content = Content(self.events)
        self.calls: list[ToolCall] = []
        self.diagnostics: list[Diagnostic] = []
        self.next_index = 0
        self.is_repaired = False  # whether the call that is being read has needed a repair
        self.has_repairs = False  # whether any call has
        self.is_rest_checked = False  # whether no later text holds a closer that nothing opened
        self.has_met_calls = False
        """Whole or not. Beside them, content that is only whitespace is framing."""
        self.order: Order = []
        self._ordered = 0, 0
        self._shapes: dict[str, Shape] = {}

    def for_trial(self) -> "Output":
        """An output for a reading that may be thrown away. A quotation may need repairs too."""
        level: Recovery = "eager" if self.policy.recovery == "eager" else "safe"
        policy = Policy(recovery=level, call_events=False, any_tool=self.policy.any_tool)
        trial = Output(self.tools, policy)
        trial._shapes = self._shapes
        return trial

    def allows(self, repair: Repair) -> bool:
        return allows(self.policy.recovery, repair.level)

    @property
    def has_tools(self) -> bool:
        """Whether there may be any to call."""
        return self.tools is None or bool(self.tools)

    def declares(self, name: str) -> bool:
        if self.tools is None:
            return self.policy.any_tool and bool(name)
        return name in self.tools

    def shape(self, name: str) -> Shape:
        """The shape of a tool's arguments."""
        if name in self._shapes:
            return self._shapes[name]
        if not (self.tools and (schema := self.tools.get(name))):
            return UNKNOWN
        shape = self._shapes[name] = Shape(schema)
        return shape

    def add_call(self, call: ToolCall) -> None:
        if self.content.is_ready or not self.calls:
            self.order_text()
        self.order.append(("call", 1))
        self.calls.append(call)

    def order_text(self) -> None:
        """Put the newest text in `order`. A message of reasoning needs this on each side."""
        lengths = self.reasoning.rope.length(), self.content.rope.length()
        if lengths != self._ordered:
            (reasoning, content), self._ordered = self._ordered, lengths
            self.order += ("reasoning", lengths[0] - reasoning), ("content", lengths[1] - content)

    def report(self, code: Code, message: str, start: int, end: int) -> None:
        shift = len(self.policy.open_call)
        diagnostic = Diagnostic(code, message, max(start - shift, 0), max(end - shift, 0))
        self.diagnostics.append(diagnostic)
        self.events.append(diagnostic)

    def repair(self, repair: Repair, found: str, start: int, end: int) -> None:
        self.is_repaired = self.has_repairs = True
        fate = "it is repaired" if self.allows(repair) else "recovery is off"
        self.report(repair.code, f"found {found}; {fate}", start, end)

    def report_misspelt(
        self, machine: Machine, marker: str = "", span: tuple[int, int] | None = None
    ) -> None:
        """If the last match is a misspelling, or the one at `span` was of this marker."""
        if marker := marker if span else machine.edge.misspelt:
            self.repair(Repair.MISSPELT, f"a misspelt {marker!r}", *span or machine.match_span)
