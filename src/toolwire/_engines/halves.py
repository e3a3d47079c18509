"""The one-pass parser as the two halves that engines call, one after the other.

The reasoning half keeps the reasoning and passes on the rest: the content without its framing,
then, from the first call on, the raw text. That suits a client, the call half, and an engine's own
tool parser alike.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from .._core.description import Format
from .._core.events import (
    ArgumentsDelta,
    CallAborted,
    CallStart,
    ContentDelta,
    Diagnostic,
    Event,
    ReasoningDelta,
    Turn,
)
from .._core.tools import read_tools
from .._parser import Parser
from .._parsing.output import Output
from .._parsing.plan import plan_for
from .._parsing.reader import Start
from .readers import BlindReader, SplittingReader, Trusting, seems_cut

Log: TypeAlias = Callable[[str], object]
Tools: TypeAlias = Iterable[object] | None


BROKEN_OFF = "\n<the call broke off>"
"""Ends a broken call's arguments. No JSON goes on so, and some clients complete what is cut."""


def ignore(message: str) -> None:
    """The log for text that is read only to ask a question."""


class _Half(Parser):
    def __init__(self, format: Format, reader: BlindReader, output: Output, log: Log) -> None:
        self._decoder = self._turn = None
        self._machine, self._output = reader.machine, output
        self._format, self._log = format, log
        self._logged: set[str] = set()

    def _end(self) -> list[Event]:
        """No engine says why the output ended, but the text that is held back may show it."""
        return self.finish("length" if seems_cut(self._format, self._machine) else "stop")

    def _report(self, diagnostic: Diagnostic) -> None:
        """Each kind is logged once for a turn, since a model can repeat a fault without end."""
        if diagnostic.code not in self._logged:
            self._logged.add(diagnostic.code)
            self._log(f"toolwire_{self._format.name}: {diagnostic.code}: {diagnostic.message}")


class ReasoningHalf(_Half):
    """Splits a turn into its reasoning and the rest. Without `tools`, any name may be a tool's."""

    def __init__(self, format: Format, start: Start, log: Log, tools: Tools = None) -> None:
        output = Trusting() if tools is None else Output(read_tools(tools))
        output.stream_arguments = True  # so that the start of a call shows
        self._reader = SplittingReader(plan_for(format), start, output)
        super().__init__(format, self._reader, output, log)
        self.deltas: list[str] = []
        self._is_raw = False

    def read(self, delta: str) -> tuple[str, str]:
        """The reasoning and the rest that the next text decides."""
        if self._is_raw and self._format.messages is None:
            return "", delta
        self.deltas.append(delta)
        events = self.feed(delta)
        if len(events) == 1 and self._reader.calls_start is None:  # nearly every token
            event = events[0]
            if type(event) is ReasoningDelta:
                return event.text, ""
            if type(event) is ContentDelta:
                return "", event.text
        return self._split(events, delta)

    def end(self) -> tuple[str, str]:
        """What was held back, once the output has ended."""
        if self._turn or (self._is_raw and self._format.messages is None):
            return "", ""
        return self._split(self._end(), "")

    def read_whole(self, text: str) -> tuple[str, str]:
        (reasoning, rest), (more_reasoning, more_rest) = self.read(text), self.end()
        return reasoning + more_reasoning, rest + more_rest

    @property
    def is_thinking(self) -> bool:
        return self._reader.thinking

    @property
    def has_calls(self) -> bool:
        """Whether call markup has been passed on."""
        return self._is_raw

    @property
    def is_past_reasoning(self) -> bool:
        """Whether anything but reasoning has begun, if only a call that may yet prove broken."""
        reader, output = self._reader, self._output
        if self._is_raw or reader.call_in_thought is not None or output.content.event:
            return True
        return reader.answer_start is not None and not reader.thinking and bool(self.held().strip())

    def held(self) -> str:
        """The raw text that has been read but not passed on."""
        if self._is_raw:
            return ""
        start = self._reader.call_in_thought
        return self._machine.text if start is None else "".join(self.deltas)[start:]

    def _split(self, events: list[Event], delta: str) -> tuple[str, str]:
        reasoning = rest = ""
        start = self._reader.calls_start
        for event in events:
            if type(event) is ReasoningDelta:
                reasoning += event.text
            elif type(event) is ContentDelta:
                rest += event.text
            elif type(event) is Diagnostic and (start is None or event.end <= start):
                self._report(event)  # the later ones are the call half's
        if self._is_raw:
            return reasoning, delta
        if start is not None:
            self._is_raw = True
            rest += self._reader.from_first_call("".join(self.deltas))
        return reasoning, rest


@dataclass(slots=True)
class CallPiece:
    """More of a call. Only its first piece has an id and a name."""

    index: int
    arguments: str = ""
    id: str | None = None
    name: str | None = None


@dataclass(slots=True)
class Segment:
    """Text, and the calls that follow it."""

    reasoning: str = ""
    content: str = ""
    calls: list[CallPiece] = field(default_factory=list)


class CallHalf(_Half):
    """Reads content and calls, from what a reasoning half passed on or from a whole turn."""

    def __init__(self, format: Format, tools: Tools, log: Log, start: Start = Start.CLOSED) -> None:
        output = Output(read_tools(tools or ()), stream_arguments=True)
        super().__init__(format, BlindReader(plan_for(format), start, output), output, log)
        self.aborted: set[int] = set()
        """The indexes of calls that began but are not whole."""
        self.ended_in_call = False

    @property
    def has_calls(self) -> bool:
        return bool(self._output.calls)

    @property
    def is_over(self) -> bool:
        return self._turn is not None

    def read(self, delta: str) -> list[Segment]:
        """What the next text decides, in order."""
        if not delta:  # every token of the reasoning
            return []
        events = self.feed(delta)
        if len(events) == 1:  # nearly every token
            event = events[0]
            if type(event) is ArgumentsDelta:
                return [Segment("", "", [CallPiece(event.index, event.text)])]
            if type(event) is ContentDelta:
                return [Segment("", event.text, [])]
        return self._gather(events) if events else []

    def end(self, *, has_stopped: bool = False) -> list[Segment]:
        """What was held back. `has_stopped` if the engine will not report a cut by length."""
        return [] if self._turn else self._gather(self._end(), has_stopped)

    def read_whole(self, text: str) -> Turn:
        self._output.stream_arguments = False
        self.feed(text)
        self._end()
        for diagnostic in self.turn.diagnostics:
            self._report(diagnostic)
        return self.turn

    def _gather(self, events: list[Event], marks_aborted: bool = True) -> list[Segment]:
        segments = [last := Segment()]
        for event in events:
            match event:
                case ArgumentsDelta(index, text) if last.calls:
                    last.calls[-1].arguments += text
                case ArgumentsDelta(index, text):
                    last.calls.append(CallPiece(index, text))
                case CallStart(index, id, name):
                    last.calls.append(CallPiece(index, "", id, name))
                case ContentDelta(text) if last.calls:
                    segments.append(last := Segment(content=text))
                case ContentDelta(text):
                    last.content += text
                case ReasoningDelta(text):
                    last.reasoning += text
                case CallAborted(index):
                    self.aborted.add(index)
                    self.ended_in_call = self.is_over
                    if marks_aborted:
                        last.calls.append(CallPiece(index, BROKEN_OFF))
                case Diagnostic():
                    self._report(event)
        return segments if last.calls or last.content or last.reasoning else []


class WithoutCalls:
    """Stands where a reasoning half would, if no call may reach the client."""

    def __init__(self, format: Format, start: Start, log: Log, tools: Tools) -> None:
        self._half = CallHalf(format, tools, log, start)
        self.is_thinking = start is Start.OPEN

    def read(self, delta: str) -> tuple[str, str]:
        return self._texts(self._half.read(delta))

    def end(self) -> tuple[str, str]:
        return self._texts(self._half.end())

    def read_whole(self, text: str) -> tuple[str, str]:
        return self._texts(self._half.read(text) + self._half.end())

    def _texts(self, segments: list[Segment]) -> tuple[str, str]:
        segment = joined(segments)
        self.is_thinking = not segment.content and (self.is_thinking or bool(segment.reasoning))
        return segment.reasoning, segment.content


def joined(segments: list[Segment]) -> Segment:
    """For engines whose results keep no order between text and calls."""
    if len(segments) == 1:
        return segments[0]
    return Segment(
        "".join(segment.reasoning for segment in segments),
        "".join(segment.content for segment in segments),
        [call for segment in segments for call in segment.calls],
    )
