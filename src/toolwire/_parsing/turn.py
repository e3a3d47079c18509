"""The parser of one turn, put together from its stages."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, TypeAlias

from .._core.description import Format, WithoutTools
from .._core.errors import TokenizerError, ToolwireError
from .._core.events import Event, Span, Turn
from .._core.schema import Schema
from .compile.messages import MessagePlan
from .compile.regions import RegionPlan
from .exact.turn import read_exact
from .feed import Feeder
from .outline import Outline, Start
from .output import Output, Policy
from .read.cuts import seems_cut
from .read.messages import MessageReader
from .read.regions import RegionReader
from .scan import NOWHERE, Machine, Roles
from .tokens.decoder import Decoder, TokenOffsets

Ending: TypeAlias = Literal["stop", "length", "unknown"]
"""If it is unknown, a whole call is delivered, and what only the end breaks counts as cut."""

_FINISHED = "this parser has finished; make a new one for each turn"

_PLAIN, _BYTES = Policy(), (bytes, bytearray)


@lru_cache(maxsize=256)
def plan_for(format: Format) -> MessagePlan | RegionPlan:
    return MessagePlan(format, format.messages) if format.messages else RegionPlan(format)


class TurnParser(Feeder):
    """Reads one turn. Offsets are those of all the text that it was fed."""

    __slots__ = ("_ids", "_machine", "_output", "_plan", "_start", "decoder", "outline", "turn")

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
        self._ids: Decoder | TokenOffsets | None = decoder
        self._machine = Machine(NOWHERE, Roles() if keeps_roles else None)
        self.outline = Outline(start, plan, self._machine, self._output)
        self._start: Start | None = start  # until the first text comes
        self.turn: Turn | None = None  # set by `finish`

    def push(self, text: str) -> list[Event]:
        """`feed` by way of the reader, so that the outline's offsets are exact."""
        if self.turn is not None:
            raise ToolwireError(_FINISHED)
        if self._start is not None:
            self.begin()
        self._machine.push(text)
        events = self._output.events.copy()  # the sinks hold the list itself
        self._output.events.clear()
        return self._unmasked(events) if self.decoder else events

    _push = push

    def _feed_other(self, delta: str | Sequence[int]) -> list[Event]:
        if isinstance(delta, str):
            return self.feed(str.__str__(delta))  # a plain string, even from a subclass
        return self._unmasked(self.feed(self.decode(delta)))

    def _unmasked(self, events: list[Event]) -> list[Event]:
        decoder = self.decoder
        return decoder.masks.unmask_events(events) if decoder and decoder.masked else events

    def decode(self, ids: Sequence[int]) -> str:
        if self.turn is not None:
            raise ToolwireError(_FINISHED)
        if type(ids) is not list and (isinstance(ids, _BYTES) or not isinstance(ids, Iterable)):
            raise TypeError(f"expected text or a list of token ids, not {type(ids).__name__}")
        if self._ids is None:
            raise TokenizerError("reading token ids needs tokenizer=")
        return self._ids.text(ids)

    def finish(self, ending: Ending, last: str = "") -> list[Event]:
        """End the turn, after the `last` text."""
        if self.turn is not None:
            raise ToolwireError(_FINISHED)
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
        self.turn = Turn(
            reasoning or None,
            content or None,
            output.calls,
            "length" if ending == "length" else "tool_calls" if output.calls else "stop",
            output.diagnostics,
        )
        self.turn._order = output.order  # type: ignore[misc]  # the slot is inherited
        if decoder is not None and decoder.masked:
            decoder.masks.unmask_turn(self.turn)
            decoder.masks.unmask_events(events)
        return events

    def begin(self) -> None:
        """Start the reader. Until then, the lane may take a text that is given to `finish`."""
        plan, start, self._start = self._plan, self._start, None
        if start is None:
            return
        if isinstance(plan, RegionPlan):
            self._machine.start(RegionReader(plan, self.outline).read(start))
        else:
            self._machine.start(MessageReader(plan, self.outline).read(start))
        if open_call := self._output.policy.open_call:
            self._machine.push(open_call)

    def _read_last(self, text: str, ending: Ending) -> Ending:
        machine = self._machine
        self.begin()
        if ending == "unknown":
            machine.push(text)
            text, machine.is_ending_known = "", False
            ending = "length" if seems_cut(self._plan.format, machine) else "stop"
        machine.finish(text, cut=ending == "length")
        return ending

    def _read_exact(self, text: str) -> bool:
        output, outline, machine = self._output, self.outline, self._machine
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
        assert self._machine.roles is not None
        return self._machine.roles.spans(text)

    def extents(self) -> list[tuple[int, int]]:
        """Where each delivered call lies, without its section. Needs `keeps_roles`."""
        assert self._machine.roles is not None
        found = {id(call): (start, end) for call, start, end in self._machine.roles.calls}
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
                name, end = turn.tool_calls[0].name, self._machine.offset
                message = f"{name!r} was not called: the request has no tools, so it stays text"
                self._output.report("unknown_tool", message, max(end - len(content), 0), end)
