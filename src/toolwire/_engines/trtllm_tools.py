"""The call half in TensorRT-LLM."""

from typing import Any

from tensorrt_llm.logger import logger
from tensorrt_llm.serve.tool_parser.base_tool_parser import BaseToolParser
from tensorrt_llm.serve.tool_parser.core_types import (
    StreamingParseResult,
    StructureInfo,
    ToolCallItem,
)

from .detector import Detector
from .grammars import tag_format


class ToolParser(Detector, BaseToolParser):
    result_type, call_type, info_type = StreamingParseResult, ToolCallItem, StructureInfo
    log = staticmethod(logger.warning)

    needs_raw_special_tokens = True
    extracts_forced_tool_calls = True

    def build_strict_structural_tag_format(self, tools: Any) -> dict[str, Any] | None:
        """The grammar applies from the first token, so it covers the reasoning too."""
        if not self.format.calls:
            return None
        return tag_format(self.format, tools, with_reasoning=True, log=self.log)
