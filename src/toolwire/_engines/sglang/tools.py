"""SGLang's tool parser."""

import inspect
import logging
from typing import Any

from sglang.srt.function_call.base_format_detector import BaseFormatDetector
from sglang.srt.function_call.core_types import (
    StreamingParseResult,
    StructureInfo,
    ToolCallItem,
    ToolCallParseError,
)
from xgrammar import StructuralTag

from ..._core.errors import ToolwireError
from ..._parsing import Start
from ..._protocols.stream import KeepAlive
from ..detector import Detector
from ..grammars import calls_tag
from ..models import variant_for

log = logging.getLogger("sglang.toolwire").warning


class ToolParser(Detector, BaseFormatDetector):
    result_type, call_type, info_type = StreamingParseResult, ToolCallItem, StructureInfo
    log = staticmethod(log)
    reports_broken_call = True

    grammar_error: ToolwireError | None = None
    _must_call = False

    def __init__(self, tokenizer: Any = None) -> None:
        super().__init__()
        self.keep_alive = KeepAlive()
        self.format = variant_for(self.format, tokenizer)
        # SGLang makes this a stop string for some models. A closer of calls could be in a value.
        self.eot_token = (*self.format.stops, "\0")[0]

    @property
    def incomplete_tool_call_indices(self) -> set[int]:
        return self._extractor.aborted if self._extractor else set()

    def get_required_tool_parser(self, tool_choice: Any) -> None:
        """This parser reads forced calls too. Only here does it learn that one is due."""
        self._must_call = bool(self.format.calls) and tool_choice not in (None, "auto", "none")

    def has_tool_call(self, text: str) -> bool:
        return self._must_call or super().has_tool_call(text)

    @property
    def parse_error(self) -> Exception | None:
        """SGLang raises this if the model stopped by itself, and not if it was cut."""
        if self._extractor and self._extractor.ended_in_call:
            message = "the model ended its turn inside a call, part of which was sent"
        elif self._must_call and not (
            self._extractor.parser.has_calls if self._extractor else self._has_calls
        ):
            message = "tool_choice requires a call, and the model ended its turn without one"
        else:
            return None
        error: Exception = ToolCallParseError(message, error_type="incomplete_tool_call")
        return error

    def finish_streaming_segments(self, tools: Any) -> list[Any]:
        return [self._result(segment) for segment in self._end()]

    def get_structural_tag(
        self,
        tools: Any = None,
        tool_choice: Any = "auto",
        thinking_mode: bool = False,
        parallel_tool_calls: bool = True,
    ) -> Any:
        if not self.format.calls:
            return None
        start = None if thinking_mode else Start.CLOSED
        try:
            tag = calls_tag(self.format, tools or (), start, log, tool_choice, parallel_tool_calls)
        except ToolwireError as error:
            self.grammar_error = error
            raise
        return StructuralTag.model_validate({"format": tag})

    def get_auto_tool_call_structural_tag(
        self, tools: Any = None, thinking_mode: bool = False, parallel_tool_calls: bool = True
    ) -> Any:
        if parallel_tool_calls is not False:
            return None
        return self.get_structural_tag(tools, "auto", thinking_mode, parallel_tool_calls)


# SGLang asks for the signature with every request, and working it out costs as much as parsing.
ToolParser.__signature__ = inspect.signature(ToolParser)
