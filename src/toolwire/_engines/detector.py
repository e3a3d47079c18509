"""A tool parser with the interface that SGLang and TensorRT-LLM share."""

from collections.abc import Callable
from typing import Any

from .._core.description import Format
from .._core.events import ArgumentsDelta, ContentDelta
from .._core.markers import markers_of
from .._parsing import Start
from .extractors import (
    CallExtractor,
    Log,
    ParsedText,
    ReasoningExtractor,
    Segment,
    ignore,
    joined,
    read_calls,
)
from .grammars import structure_info


class Detector:
    """Comes before the engine's base class. The engine's module names its types and its log."""

    format: Format
    result_type: Callable[..., Any]
    call_type: Callable[..., Any]
    info_type: Callable[..., Any]
    log: Log
    reports_broken_call = False
    """Whether the engine itself fails a stream in which the model stops inside a call."""

    _extractor: CallExtractor | None = None
    _has_calls = False

    def has_tool_call(self, text: str) -> bool:
        """Whether the text holds markup. An engine parses it only if so."""
        if isinstance(text, ParsedText) and text.read_with[0] is self.format:
            return text != (text.turn.content or "") or bool(text.turn.diagnostics)
        if (opener := markers_of(self.format).call_opener) and opener in text:
            return True
        extractor = ReasoningExtractor(self.format, Start.CLOSED, ignore)
        _, rest = extractor.read_whole(text)
        return extractor.has_calls or rest != text

    def detect_and_parse(self, text: str, tools: Any) -> Any:
        turn = read_calls(self.format, tools, self.log, text)
        self._extractor, self._has_calls = None, bool(turn.tool_calls)
        calls = [
            self.call_type(tool_index=index, name=call.name, parameters=call.arguments)
            for index, call in enumerate(turn.tool_calls)
        ]
        return self.result_type(normal_text=turn.content or "", calls=calls)

    def parse_streaming_increment(self, new_text: str, tools: Any) -> Any:
        return self._result(joined(self._stream(tools).read(new_text)))

    def parse_streaming_segments(self, new_text: str, tools: Any) -> list[Any]:
        if not new_text:  # every token of the reasoning
            return []
        extractor = self._stream(tools)
        events = extractor.feed(new_text)
        if len(events) == 1:  # nearly every other token
            event = events[0]
            if type(event) is ArgumentsDelta:
                call = self.call_type(tool_index=event.index, parameters=event.text)
                return [self.result_type(calls=[call])]
            if type(event) is ContentDelta:
                return [self.result_type(normal_text=event.text, calls=[])]
        return [self._result(segment) for segment in extractor.gather(events)] if events else []

    def finish(self, tools: Any) -> Any:
        return self._result(joined(self._end()))

    def supports_structural_tag(self) -> bool:
        return bool(self.format.calls)

    def structure_info(self) -> Callable[[str], Any]:
        return structure_info(self.format, self.info_type)

    def _stream(self, tools: Any) -> CallExtractor:
        if self._extractor is None or self._extractor.parser.turn is not None:
            self._extractor = CallExtractor(self.format, tools, self.log)
        return self._extractor

    def _end(self) -> list[Segment]:
        return (
            self._extractor.end(has_stopped=not self.reports_broken_call) if self._extractor else []
        )

    def _result(self, segment: Segment) -> Any:
        calls = [
            self.call_type(tool_index=piece.index, name=piece.name, parameters=piece.arguments)
            for piece in segment.calls
        ]
        return self.result_type(normal_text=segment.content, calls=calls)
