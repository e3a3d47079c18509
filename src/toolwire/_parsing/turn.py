"""The parser of one turn, put together from its stages."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, TypeAlias

from .._core.description import Format, WithoutTools
from .._core.errors import ToolwireError
from .._core.events import CallStart, Diagnostic, Event, Span, Turn
from .._core.schema import Schema
from .compile.messages import MessagePlan
from .compile.regions import RegionPlan
from .exact.turn import read_exact
from .outline import Outline, Start
from .output import Output, Policy
from .read.cuts import seems_cut
from .read.messages import MessageReader
from .read.regions import RegionReader
from .scan import NOWHERE, Machine, Roles
from .scan.machine import MAX_PASSED
from .tokens.decoder import Decoder

Ending: TypeAlias = Literal["stop", "length", "unknown"]
"""If it is unknown, a whole call is delivered, and what only the end breaks counts as cut."""

FINISHED = "this parser has finished; make a new one for each turn"

_PLAIN = Policy()


@lru_cache(maxsize=256)
def plan_for(format: Format) -> MessagePlan | RegionPlan:
    return MessagePlan(format, format.messages) if format.messages else RegionPlan(format)


class TurnParser:
    """Reads one turn. Offsets are those of all the text that it was fed."""

    __slots__ = ("_output", "_plan", "_start", "decoder", "machine", "outline", "turn")

    def __init__(
        self,
        format: Format,
        start: Start,
        tools: dict[str, Schema] | None = None,
        policy: Policy = _PLAIN,
        decoder: Decoder | None = None,
        *,
        keeps_roles: bool = False,
    ) -> None:
        self._plan = plan = plan_for(format)
        self._output, self.decoder = Output(tools, policy), decoder
        self.machine = Machine(NOWHERE, Roles() if keeps_roles else None)
        self.outline = Outline(start, plan, self.machine, self._output)
        self._start: Start | None = start  # until the first text comes
        self.turn: Turn | None = None  # set by `finish`

    def feed(self, text: str) -> list[Event]:
        machine = self.machine
        is_plain = machine.is_plain  # called as a method, a slot takes CPython's slow path
        if is_plain(text) and text:
            passed, event = machine.passed, machine.event
            passed.append(text)
            if len(passed) > MAX_PASSED:
                machine.settle()
            return [event(text)]
        events = machine.skim(text)
        return self.push(text) if events is None else events

    def push(self, text: str) -> list[Event]:
        """`feed`, for text that can take neither of the machine's quick lanes."""
        if self.turn is not None:
            raise ToolwireError(FINISHED)
        if self._start is not None:
            self.begin()
        self.machine.push(text)
        events = self._output.events.copy()  # the sinks hold the list itself
        self._output.events.clear()
        return events

    def decode(self, ids: Sequence[int]) -> str:
        assert self.decoder is not None
        return self.decoder.text(ids)

    def feed_ids(self, ids: Sequence[int]) -> list[Event]:
        decoder = self.decoder
        assert decoder is not None
        events = self.feed(decoder.text(ids))
        return unmasked(events, decoder) if decoder.masked else events

    def finish(self, ending: Ending, last: str = "") -> list[Event]:
        """End the turn, after the `last` text."""
        if self.turn is not None:
            raise ToolwireError(FINISHED)
        output, decoder = self._output, self.decoder
        last += decoder.flush() if decoder else ""
        if ending != "length" and self._read_exact(last):
            ending = "stop"
        else:
            ending = self._read_last(last, ending)
        output.order_text()
        reasoning, content = output.reasoning.rope.text(), output.content.rope.text()
        if content and isinstance(self._plan.format, WithoutTools):
            self._report_unread_calls(self._plan.format, content)
        events, output.events = output.events, []
        if decoder is not None and decoder.masked:
            reasoning, content = decoder.unmask(reasoning), decoder.unmask(content)
            for call in output.calls:
                texts = call.id, call.name, call.arguments
                call.id, call.name, call.arguments = map(decoder.unmask, texts)
            unmasked(events, decoder)
        self.turn = Turn(
            reasoning or None,
            content or None,
            output.calls,
            "length" if ending == "length" else "tool_calls" if output.calls else "stop",
            output.diagnostics,
        )
        self.turn._order = output.order  # type: ignore[misc]  # the slot is inherited
        return events

    def begin(self) -> None:
        """Start the reader. Until then, the lane may take a text that is given to `finish`."""
        plan, start, self._start = self._plan, self._start, None
        if start is None:
            return
        if isinstance(plan, RegionPlan):
            self.machine.start(RegionReader(plan, self.outline).read(start))
        else:
            self.machine.start(MessageReader(plan, self.outline).read(start))
        if open_call := self._output.policy.open_call:
            self.machine.push(open_call)

    def _read_last(self, text: str, ending: Ending) -> Ending:
        machine = self.machine
        self.begin()
        if ending == "unknown":
            machine.push(text)
            text, machine.is_ending_known = "", False
            ending = "length" if seems_cut(self._plan.format, machine) else "stop"
        machine.finish(text, cut=ending == "length")
        return ending

    def _read_exact(self, text: str) -> bool:
        output, outline, machine = self._output, self.outline, self.machine
        if self._start is None or output.policy.call_events or machine.roles:
            return False
        if not (parts := read_exact(self._plan, text, self._start, output.tools, output.policy)):
            return False
        outline.reasoning_start, outline.answer_start = parts.reasoning_start, parts.answer_start
        outline.reasoning_end = parts.reasoning_start + len(parts.reasoning)
        outline.in_reasoning, machine.text, machine.pos = False, text, len(text)
        for sink, prose in (output.reasoning, parts.reasoning), (output.content, parts.content):
            if prose:
                sink.write(prose)
        outline.begin_calls(parts.calls_start)
        output.order_text()
        output.order.append(("call", len(parts.calls)))
        output.calls += parts.calls
        return True

    def spans(self, text: str) -> list[Span]:
        """What each part of the text was, after `finish`. Needs `keeps_roles`."""
        assert self.machine.roles is not None
        return self.machine.roles.spans(text)

    def extents(self) -> list[tuple[int, int]]:
        """Where each delivered call lies, without its section. Needs `keeps_roles`."""
        assert self.machine.roles is not None
        found = {id(call): (start, end) for call, start, end in self.machine.roles.calls}
        return [found[id(call)] for call in self._output.calls]

    @property
    def has_calls(self) -> bool:
        return bool(self._output.calls)

    def _report_unread_calls(self, format: WithoutTools, content: str) -> None:
        """A request without tools reads no calls. One whose answer is nothing else is told so."""
        if not content.lstrip()[:1].isalnum() or content.rstrip().endswith("]"):
            parser = TurnParser(format.with_tools, Start.CLOSED)
            parser.finish("stop", content)
            if (turn := parser.turn) and turn.tool_calls and not turn.content:
                name, end = turn.tool_calls[0].name, self.machine.offset
                message = f"{name!r} was not called: the request has no tools, so it stays text"
                self._output.report("unknown_tool", message, max(end - len(content), 0), end)


def unmasked(events: list[Event], decoder: Decoder) -> list[Event]:
    for event in events:
        if isinstance(event, CallStart):
            event.id, event.name = decoder.unmask(event.id), decoder.unmask(event.name)
        elif isinstance(event, Diagnostic):
            event.message = decoder.unmask_quoted(event.message)
        elif hasattr(event, "text"):
            event.text = decoder.unmask(event.text)
    return events
