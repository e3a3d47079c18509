"""TensorRT-LLM's tool parser."""

import json
from typing import Any

from tensorrt_llm.logger import logger
from tensorrt_llm.serve.tool_parser.base_tool_parser import BaseToolParser
from tensorrt_llm.serve.tool_parser.core_types import (
    StreamingParseResult,
    StructureInfo,
    ToolCallItem,
)

from ..._core.description import Format
from ..detector import Detector
from ..grammars import calls_tag
from ..models import start_from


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


def adjust_requests(format: Format | None) -> None:
    """Do for each request what the server does only for its own parsers.

    `format` is the tool parser's, if that is toolwire's.
    """
    from tensorrt_llm.sampling_params import GuidedDecodingParams
    from tensorrt_llm.serve.openai_protocol import ChatCompletionRequest

    make_params = ChatCompletionRequest.to_sampling_params

    def to_sampling_params(request: Any, *args: Any, **kwargs: Any) -> Any:
        params = make_params(request, *args, **kwargs)
        params.spaces_between_special_tokens = False
        tools, choice = request.tools or (), request.tool_choice
        must_call = choice not in (None, "auto", "none")
        if format and format.calls and must_call and params.guided_decoding is None:
            start = start_from(format, request.chat_template_kwargs)
            tag = calls_tag(format, tools, start, logger.warning, choice, choice == "required")
            text = json.dumps({"type": "structural_tag", "format": tag})
            params.guided_decoding = GuidedDecodingParams(structural_tag=text)
            if choice != "required":  # else the server gives the first call the forced name
                request.tool_choice = "auto"
        return params

    ChatCompletionRequest.to_sampling_params = to_sampling_params
