"""The one-pass parser as the two steps that engines call, one after the other.

`ReasoningExtractor` keeps the reasoning and passes on the rest: the content without its framing,
then, from the first call on, the raw text. That suits a client, `CallExtractor`, and an engine's
own tool parser alike.
"""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from .._core.description import Format
from .._core.errors import ToolwireError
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
from .._parsing import Policy, Start, TurnParser, recovery_level

Log: TypeAlias = Callable[[str], object]
Tools: TypeAlias = Iterable[object] | None


RECOVERY, STREAM_ARGUMENTS = "TOOLWIRE_RECOVERY", "TOOLWIRE_STREAM_ARGUMENTS"

BROKEN_OFF = "\n<the call broke off>"
"""Ends a broken call's streamed arguments, so that no client can complete them as JSON."""


def ignore(message: str) -> None:
    """The log for text that is read only to ask a question."""


def policy(*, is_streamed: bool = True, any_tool: bool = False) -> Policy:
    level = recovery_level(os.environ.get(RECOVERY, "").strip().lower() or "safe", RECOVERY)
    stream_arguments = is_streamed and _streams_arguments()
    return Policy(stream_arguments, False, False, level, is_streamed, any_tool)


def _streams_arguments() -> bool:
    """Not by default: no API can take back a call, and clients complete cut JSON and run it."""
    value = os.environ.get(STREAM_ARGUMENTS, "").strip().lower()
    if value not in ("", "0", "false", "1", "true"):
        raise ToolwireError(f"{STREAM_ARGUMENTS} must be 1 or 0, not {value!r}")
    return value in ("1", "true")


class Reporter:
    """Logs each kind of diagnostic once for a turn: a model can repeat a fault without end."""

    def __init__(self, format: Format, log: Log) -> None:
        self._format, self._log = format, log
        self._logged: set[str] = set()

    def report(self, diagnostic: Diagnostic) -> None:
        if diagnostic.code not in self._logged:
            self._logged.add(diagnostic.code)
            self._log(f"toolwire_{self._format.name}: {diagnostic.code}: {diagnostic.message}")


class ParsedText(str):
    """What follows a whole turn's reasoning, with its result, so that it is not read again."""

    read_with: tuple[Format, Tools]
    turn: Turn
    """With only the diagnostics that are left to report."""


class ReasoningExtractor:
    """Splits a turn into its reasoning and the rest. Without `tools`, any name may be a tool's."""

    def __init__(self, format: Format, start: Start, log: Log, tools: Tools = None) -> None:
        self._format, self._tools = format, tools
        schemas = None if tools is None else read_tools(tools)
        self.parser = TurnParser(format, start, schemas, policy(is_streamed=False, any_tool=True))
        self.outline, self._reporter = self.parser.outline, Reporter(format, log)
        self._content_sent = 0
        self.has_calls = self._is_done = False
        """Whether call markup has been passed on, and whether no more reasoning can follow."""

    def read(self, delta: str) -> tuple[str, str]:
        """The reasoning and the rest that the next text decides."""
        if self._is_done:
            return "", delta
        events = self.parser.feed(delta)
        if len(events) == 1 and self.outline.calls_start is None:  # nearly every token
            event = events[0]
            if type(event) is ReasoningDelta:
                return event.text, ""
            if type(event) is ContentDelta and self._content_sent:
                self._content_sent += len(event.text)
                return "", event.text
        return self._split(events, delta)

    def end(self) -> tuple[str, str]:
        """What was held back, once the output has ended."""
        if self._is_done or self.parser.turn:
            return "", ""
        return self._split(self.parser.finish("unknown"), "")

    def read_whole(self, text: str) -> tuple[str, ParsedText]:
        reasoning, passed = self._split(self.parser.finish("unknown", text), "")
        rest, turn = ParsedText(passed), self.parser.turn
        assert turn is not None
        turn.diagnostics = [found for found in turn.diagnostics if not self._is_before_calls(found)]
        rest.read_with, rest.turn = (self._format, self._tools), turn
        return reasoning, rest

    @property
    def in_reasoning(self) -> bool:
        return self.outline.in_reasoning

    def held(self) -> str:
        """The raw text that has been read but not passed on."""
        return "" if self.has_calls else self.outline.held

    def _split(self, events: list[Event], delta: str) -> tuple[str, str]:
        reasoning = content = ""
        for event in events:
            if type(event) is ReasoningDelta:
                reasoning += event.text
            elif type(event) is ContentDelta:
                content += event.text
            elif type(event) is Diagnostic and self._is_before_calls(event):
                self._reporter.report(event)
        if self.has_calls:
            return reasoning, delta
        if self.outline.calls_start is None:
            self._content_sent += len(content)
            return reasoning, content
        self.has_calls, self._is_done = True, self._format.messages is None
        content, calls = self.outline.before_and_from_calls()
        return reasoning, content[self._content_sent :] + calls

    def _is_before_calls(self, diagnostic: Diagnostic) -> bool:
        """The later ones are the call extractor's."""
        start = self.outline.calls_start
        return start is None or diagnostic.end <= start


@dataclass(slots=True)
class CallDelta:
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
    calls: list[CallDelta] = field(default_factory=list)


def read_calls(format: Format, tools: Tools, log: Log, text: str) -> Turn:
    """The content and calls in all that follows the reasoning, or in a whole turn."""
    if isinstance(text, ParsedText) and text.read_with == (format, tools or []):
        turn: Turn | None = text.turn
    else:
        parser = TurnParser(
            format, Start.CLOSED, read_tools(tools or ()), policy(is_streamed=False)
        )
        parser.finish("unknown", text)
        turn = parser.turn
    assert turn is not None
    reporter = Reporter(format, log)
    for diagnostic in turn.diagnostics:
        reporter.report(diagnostic)
    return turn


class CallExtractor:
    """`read_calls` for a stream. `feed` gives events, and `gather` puts them as engines want."""

    def __init__(self, format: Format, tools: Tools, log: Log, start: Start = Start.CLOSED) -> None:
        self.parser = TurnParser(format, start, read_tools(tools or ()), policy())
        self.feed = self.parser.feed
        self._reporter = Reporter(format, log)
        self.aborted: set[int] = set()
        """The indexes of calls that began but are not whole."""
        self.ended_in_call = False

    def read(self, delta: str) -> list[Segment]:
        """What the next text decides, in order."""
        return self.gather(self.feed(delta))

    def end(self, *, has_stopped: bool = False) -> list[Segment]:
        """What was held back. `has_stopped` if the engine will not report a cut by length."""
        return [] if self.parser.turn else self.gather(self.parser.finish("unknown"), has_stopped)

    def gather(self, events: list[Event], marks_aborted: bool = True) -> list[Segment]:
        segments = [last := Segment()]
        for event in events:
            match event:
                case ArgumentsDelta(index, text) if last.calls:
                    last.calls[-1].arguments += text
                case ArgumentsDelta(index, text):
                    last.calls.append(CallDelta(index, text))
                case CallStart(index, id, name):
                    last.calls.append(CallDelta(index, "", id, name))
                case ContentDelta(text) if last.calls:
                    segments.append(last := Segment(content=text))
                case ContentDelta(text):
                    last.content += text
                case ReasoningDelta(text):
                    last.reasoning += text
                case CallAborted(index):
                    self.aborted.add(index)
                    self.ended_in_call = self.parser.turn is not None
                    if marks_aborted:
                        last.calls.append(CallDelta(index, BROKEN_OFF))
                case Diagnostic():
                    self._reporter.report(event)
        return segments if last.calls or last.content or last.reasoning else []


class TextExtractor:
    """Takes the place of a `ReasoningExtractor` if no call may reach the client."""

    def __init__(self, format: Format, start: Start, log: Log, tools: Tools) -> None:
        self._extractor = CallExtractor(format, tools, log, start)
        self.in_reasoning = start is Start.OPEN

    def read(self, delta: str) -> tuple[str, str]:
        return self._texts(self._extractor.read(delta))

    def end(self) -> tuple[str, str]:
        return self._texts(self._extractor.end())

    def read_whole(self, text: str) -> tuple[str, str]:
        return self._texts(self._extractor.read(text) + self._extractor.end())

    def _texts(self, segments: list[Segment]) -> tuple[str, str]:
        segment = joined(segments)
        self.in_reasoning = not segment.content and (self.in_reasoning or bool(segment.reasoning))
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
