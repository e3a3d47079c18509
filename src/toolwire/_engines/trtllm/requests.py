"""What TensorRT-LLM's server does to a request only for its own parsers, done for toolwire's."""

import json
from typing import Any

from tensorrt_llm.logger import logger
from tensorrt_llm.sampling_params import GuidedDecodingParams
from tensorrt_llm.serve.openai_protocol import ChatCompletionRequest, ResponsesRequest

from ..._core.description import Format
from ..grammars import Tag, answer_tag, calls_tag
from ..models import start_from


def adjust_requests(tools: Format | None, reasoning: Format | None) -> None:
    """Each argument is the format of that parser, if the parser is toolwire's."""
    if reasoning:
        _place_answers(ChatCompletionRequest, reasoning)
        _place_answers(ResponsesRequest, reasoning)
    make_params = ChatCompletionRequest.to_sampling_params

    def to_sampling_params(request: Any, *args: Any, **kwargs: Any) -> Any:
        params = make_params(request, *args, **kwargs)
        params.spaces_between_special_tokens = False
        if tools and tools.calls and params.guided_decoding is None:
            params.guided_decoding = _forced_call(tools, request)
        return params

    ChatCompletionRequest.to_sampling_params = to_sampling_params


def _forced_call(format: Format, request: Any) -> Any:
    choice, options = request.tool_choice, request.chat_template_kwargs or {}
    # Unless it has left `required` to the template, the server refuses a grammar that is set here.
    # It asks the tool parser for one later.
    is_left = choice == "required" and "tool_choice" not in options
    if is_left or choice in (None, "auto", "none"):
        return None
    start = start_from(format, options)
    tag = calls_tag(
        format, request.tools or (), start, logger.warning, choice, choice == "required"
    )
    if choice != "required":  # else the server gives the first call the forced name
        request.tool_choice = "auto"
    return _guided_by(tag)


def _place_answers(request_type: Any, format: Format) -> None:
    """The server would put a structured answer behind a block of reasoning, and require both."""
    make_params = request_type.to_sampling_params

    def to_sampling_params(request: Any, *args: Any, **kwargs: Any) -> Any:
        params = make_params(request, *args, **kwargs | {"reasoning_parser": None})
        if answer := _answer(params.guided_decoding):
            start = start_from(format, getattr(request, "chat_template_kwargs", None))
            params.guided_decoding = _guided_by(answer_tag(format, start, answer))
        return params

    request_type.to_sampling_params = to_sampling_params


def _answer(guided: Any) -> Tag | None:
    """None for a client's own structural tag too, which the server applies to the whole turn."""
    if guided is None:
        return None
    if guided.json is not None:
        return {"type": "json_schema", "json_schema": guided.json}
    if guided.json_object:
        return {"type": "json_schema", "json_schema": {"type": "object"}}
    if guided.regex is not None:
        return {"type": "regex", "pattern": guided.regex}
    return None if guided.grammar is None else {"type": "grammar", "grammar": guided.grammar}


def _guided_by(tag: Tag) -> Any:
    text = json.dumps({"type": "structural_tag", "format": tag})
    return GuidedDecodingParams(structural_tag=text)
