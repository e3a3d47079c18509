"""TensorRT-LLM's tool parser."""

from typing import Any

from pydantic import RootModel
from tensorrt_llm.logger import logger
from tensorrt_llm.serve.tool_parser.base_tool_parser import BaseToolParser
from tensorrt_llm.serve.tool_parser.core_types import (
    StreamingParseResult,
    StructureInfo,
    ToolCallItem,
)

from ..._parsing import Start
from ..detector import Detector
from ..grammars import calls_tag


class ToolParser(Detector, BaseToolParser):
    result_type, call_type, info_type = StreamingParseResult, ToolCallItem, StructureInfo
    log = staticmethod(logger.warning)

    needs_raw_special_tokens = True
    extracts_forced_tool_calls = True

    def build_strict_structural_tag_format(self, tools: Any) -> dict[str, Any] | None:
        """The grammar applies from the first token, so it covers the reasoning too."""
        if not self.format.calls:
            return None
        return calls_tag(self.format, tools, None, self.log)

    def build_required_structural_tag(self, tools: Any, *, thinking: bool) -> Any:
        """For `required`, where the server forces it by a grammar. `thinking` is the prompt's."""
        if not self.format.calls:
            return None
        start = Start.OPEN if thinking else Start.CLOSED
        tag = calls_tag(self.format, tools, start, self.log, "required")
        return RootModel({"type": "structural_tag", "format": tag})
