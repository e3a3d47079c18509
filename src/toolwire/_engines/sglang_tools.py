"""The call half in SGLang."""

import inspect
import logging
from typing import Any

from sglang.srt.function_call.base_format_detector import BaseFormatDetector
from sglang.srt.function_call.core_types import StreamingParseResult, StructureInfo, ToolCallItem
from xgrammar import StructuralTag

from .detector import Detector
from .grammars import tag_format
from .models import variant_for

if not hasattr(BaseFormatDetector, "finish"):
    raise ImportError("its tool parsers are not told when a stream ends")

log = logging.getLogger("sglang.toolwire").warning


class ToolParser(Detector, BaseFormatDetector):
    result_type, call_type, info_type = StreamingParseResult, ToolCallItem, StructureInfo
    log = staticmethod(log)

    def __init__(self, tokenizer: Any = None) -> None:
        super().__init__()
        self.format = variant_for(self.format, tokenizer)

    @property
    def incomplete_tool_call_indices(self) -> set[int]:
        return self._half.aborted if self._half else set()

    def parse_streaming_segments(self, new_text: str, tools: Any) -> list[Any]:
        half = self._half or self._begin(tools)
        return [self._result(segment) for segment in half.read(new_text)]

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
        tag = tag_format(
            self.format,
            tools or (),
            tool_choice,
            parallel_tool_calls=parallel_tool_calls,
            with_reasoning=thinking_mode,
            log=log,
        )
        return StructuralTag.model_validate({"format": tag})


# SGLang asks for the signature with every request, and working it out costs as much as parsing.
ToolParser.__signature__ = inspect.signature(ToolParser)
