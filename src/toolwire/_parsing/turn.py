"""The parser of one turn, put together from its stages."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, TypeAlias

from .._core.description import Format
from .._core.errors import ToolwireError
from .._core.events import CallStart, Diagnostic, Event, Span, Turn
from .._core.schema import Schema
from .compile.messages import MessagePlan
from .compile.regions import RegionPlan
from .output import Output, Policy
from .read.cuts import seems_cut
from .read.messages import MessageReader
from .read.reader import Doubt, Start
from .read.regions import RegionReader
from .scan.machine import MAX_PASSED, Machine
from .scan.roles import Roles
from .scan.sinks import NOWHERE
from .tokens.decoder import Decoder

Ending: TypeAlias = Literal["stop", "length", "unknown"]
"""If it is unknown, a whole call is delivered, and what only the end breaks counts as cut."""

FINISHED = "this parser has finished; make a new one for each turn"

_PLAIN = Policy()


@lru_cache(maxsize=256)
def _plan_for(format: Format) -> MessagePlan | RegionPlan:
    return MessagePlan(format, format.messages) if format.messages else RegionPlan(format)


class TurnParser:
    """Reads one turn. Offsets are those of all the text that it was fed."""

    __slots__ = ("_output", "_plan", "_reader", "decoder", "machine", "turn")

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
        self._plan = plan = _plan_for(format)
        self._output, self.decoder = Output(tools, policy), decoder
        self.machine = Machine(NOWHERE, Roles() if keeps_roles else None)
        kind: type[MessageReader | RegionReader] = (
            MessageReader if format.messages else RegionReader
        )
        self._reader = reader = kind(plan, start, self.machine, self._output)
        self.machine.start(reader.read(start))
        self.turn: Turn | None = None
        """Set by `finish`."""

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
        self.machine.push(text)
        return self._output.take_events()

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
        machine, output, decoder = self.machine, self._output, self.decoder
        last += decoder.flush() if decoder else ""
        if ending == "unknown":
            machine.push(last)
            last, self._reader.is_ending_known = "", False
            ending = "length" if seems_cut(self._plan.format, machine) else "stop"
        machine.finish(last, cut=ending == "length")
        output.order_text()
        reasoning, content = output.reasoning.rope.take(), output.content.rope.take()
        events = output.take_events()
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

    def spans(self, text: str) -> list[Span]:
        """What each part of the text was, after `finish`. Needs `keeps_roles`."""
        assert self.machine.roles is not None
        return self.machine.roles.spans(text)

    def doubt_calls(self) -> None:
        """Take calls for real only if the turn ends with them."""
        self._reader.doubt = max(self._reader.doubt, Doubt.MAY_BE_QUOTED)

    @property
    def doubts_calls(self) -> bool:
        """Whether the text before the first of them casts doubt."""
        reader = self._reader
        return bool(reader.doubt if reader.calls_start is None else reader.doubt_before_calls)

    @property
    def held(self) -> str:
        """Text that may yet be a marker."""
        return self.machine.text

    @property
    def in_reasoning(self) -> bool:
        return self._reader.in_reasoning

    @property
    def has_calls(self) -> bool:
        return bool(self._output.calls)

    @property
    def end_of_reasoning(self) -> int | None:
        """Where reasoning was over, counting an opener that still waits for its first call."""
        start = self._reader.answer_start
        start = self._reader.call_in_reasoning if start is None else start
        return (
            self.machine.offset if start is None and self._plan.opens_section(self.held) else start
        )

    @property
    def reasoning_span(self) -> tuple[int, int]:
        """Where the text of the reasoning lies, so far. Of several messages, the first."""
        reader = self._reader
        goes_on = reader.in_reasoning and reader.answer_start is None and not self.is_undecided
        return reader.reasoning_start, self.machine.offset if goes_on else reader.reasoning_end

    @property
    def is_past_reasoning(self) -> bool:
        """Whether anything but reasoning has begun, if only a call that may yet prove broken."""
        reader = self._reader
        if reader.answer_start is None and not self.machine.is_pinned:  # nearly every token
            return reader.calls_start is not None or reader.call_in_reasoning is not None
        if reader.calls_start is not None or self.pending_start is not None:
            return True
        is_answering = not reader.in_reasoning
        return self._output.content.is_ready or (is_answering and bool(self.held.strip()))

    @property
    def pending_start(self) -> int | None:
        """Where a block began, until it is known to hold calls, or to hold none."""
        start = self._reader.call_in_reasoning
        return self.machine.recording_start if start is None else start

    @property
    def is_undecided(self) -> bool:
        """Whether a block is being read that began in the reasoning."""
        return self._reader.call_in_reasoning is not None

    @property
    def calls_start(self) -> int | None:
        """Where the first block of calls began, whole or not."""
        return self._reader.calls_start

    def before_and_from_calls(self, text: str) -> tuple[str, str]:
        """The content before `calls_start`, and the raw text that would follow that content."""
        reader = self._reader
        (length, blank), (closer, after) = reader.content_before_calls, reader.late_closer
        content = (self.turn.content or "") if self.turn else self._output.content.rope.text()
        raw = (text[:closer] + text[after:])[reader.calls_start :]
        boundary = self._plan.boundary if isinstance(self._plan, MessagePlan) else ""
        return content[:length] + blank, boundary + raw


def unmasked(events: list[Event], decoder: Decoder) -> list[Event]:
    for event in events:
        if isinstance(event, CallStart):
            event.id, event.name = decoder.unmask(event.id), decoder.unmask(event.name)
        elif isinstance(event, Diagnostic):
            event.message = decoder.unmask_quoted(event.message)
        elif hasattr(event, "text"):
            event.text = decoder.unmask(event.text)
    return events
