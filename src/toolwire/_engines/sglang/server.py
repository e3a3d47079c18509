"""What SGLang's handlers do only for their own parsers, done for toolwire's.

SGLang shows a parser neither the prompt nor the request's constraint. So once a toolwire parser is
chosen, three of its steps are wrapped: rendering the prompt, making sampling options, and streaming
a call.
"""

import json
from collections.abc import AsyncIterator, Callable
from functools import cache, wraps
from importlib import import_module
from typing import Any

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest, ResponsesRequest
from sglang.srt.entrypoints.openai.sse_utils import build_sse_content
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.sampling.sampling_params import set_request_reasoning_in_grammar
from xgrammar import StructuralTag

from ..._core.description import Format
from ..._core.errors import GrammarError, ToolwireError
from ..._core.tools import field_of
from ..._parsing import Start
from ..._rendering.call_ids import with_native_ids
from ..grammars import Tag, after_reasoning, answer_tag, calls_tag
from ..models import start_of_prompt, tail_of, variant_for
from .tools import ToolParser, log

HANDLER = "sglang.srt.entrypoints.openai.serving_chat"
"""A scheduler never loads it."""

_KEY = "toolwire_start"
_XGRAMMAR = ("xgrammar", None)
_CONSTRAINTS = ("json_schema", "regex", "ebnf", "structural_tag")


class PromptStart(str):
    """What a prompt showed. It travels among the request's template options, hence a string."""

    described: Format
    start: Start
    is_covered = has_own_tag = False
    """Whether the request's grammar is to cover the reasoning, and whether it already does."""
    forced_calls: Tag | None = None
    """What the model may write in the place of a structured answer."""


def prompt_start(request: Any) -> PromptStart | None:
    found = (getattr(request, "chat_template_kwargs", None) or {}).get(_KEY)
    return found if isinstance(found, PromptStart) else None


@cache
def wrap_handlers() -> None:
    handler = import_module(HANDLER).OpenAIServingChat
    _wrap(handler, "_process_messages", _render)
    _wrap(handler, "_process_tool_call_stream", _stream_calls)
    for request in ChatCompletionRequest, ResponsesRequest:
        _wrap(request, "to_sampling_params", _sampling_params)


def _wrap(owner: type[Any], name: str, around: Callable[..., Any]) -> None:
    method = getattr(owner, name)
    setattr(owner, name, wraps(method)(lambda *args, **kwargs: around(method, *args, **kwargs)))


def _render(render: Any, handler: Any, request: Any, *args: Any, **options: Any) -> Any:
    calls_format = _calls_format(handler)
    format = getattr(handler._reasoning_detector, "format", None)
    format = format if isinstance(format, Format) else None
    if calls_format:
        _respell_ids(calls_format, request.messages)
    elif format and format.calls and not handler.tool_call_parser:
        _refuse_tools(handler, request)
    result = render(handler, request, *args, **options)
    if format := format or (None if handler.reasoning_parser else calls_format):
        is_answer_held = any((request.response_format, request.regex, request.ebnf))
        is_answer_held |= bool(options.get("output_constrained"))
        _read_prompt(result, handler, request, format, is_answer_held)
    return result


def _calls_format(handler: Any) -> Format | None:
    """The tool parser's format, if that parser is toolwire's and reads calls."""
    kind = FunctionCallParser.ToolCallParserEnum.get(handler.tool_call_parser, object)
    if not (issubclass(kind, ToolParser) and kind.format.calls):
        return None
    return variant_for(kind.format, handler.tokenizer_manager.tokenizer)


def _refuse_tools(handler: Any, request: Any) -> None:
    if request.tool_choice == "auto" and handler._effective_tools(request):
        flag = f"--tool-call-parser {handler.reasoning_parser}"
        raise ToolwireError(f"this server cannot read tool calls: start it with {flag}")


def _respell_ids(format: Format, messages: list[Any]) -> None:
    """SGLang gives calls ids of its own. The model is shown those that it would have written."""
    plain = [*map(_ids_in, messages)]
    for message, respelled in zip(messages, with_native_ids(format, plain), strict=True):
        for position, call in enumerate(respelled.get("tool_calls", ())):
            message.tool_calls[position].id = call["id"]
        if respelled.get("tool_call_id"):
            message.tool_call_id = respelled["tool_call_id"]


def _ids_in(message: Any) -> dict[str, Any]:
    calls = [
        {"id": call.id or "", "function": {"name": call.function.name or ""}}
        for call in getattr(message, "tool_calls", None) or ()
    ]
    return {"tool_calls": calls} if calls else {"tool_call_id": field_of(message, "tool_call_id")}


def _read_prompt(
    result: Any, handler: Any, request: Any, format: Format, is_answer_held: bool
) -> None:
    request.skip_special_tokens = result.skip_special_tokens = False
    variables = {**(request.chat_template_kwargs or {}), "spaces_between_special_tokens": False}
    request.chat_template_kwargs, manager = variables, handler.tokenizer_manager
    prompt = result.prompt_ids or result.prompt
    text = prompt if isinstance(prompt, str) else tail_of(format, prompt, manager.tokenizer)
    if (start := start_of_prompt(format, variables, text)) is None:
        return
    variables[_KEY] = mark = PromptStart(start.value)
    mark.described, mark.start = format, start
    is_constrained = result.tool_call_constraint or is_answer_held
    if start is not Start.UNDECIDED or is_constrained:
        # Where the reasoning has not begun, a grammar would wait for a closer that may never come.
        result.require_reasoning = start is Start.OPEN
    if not is_constrained or manager.config_value("grammar_backend") not in _XGRAMMAR:
        return
    # Where it has, SGLang's own wait lets the model stop, and misses a call in unusual tokens.
    mark.is_covered = start is not Start.CLOSED
    if not (result.tool_call_constraint and _calls_format(handler)):
        return
    tools, parallel = handler._effective_tools(request), request.parallel_tool_calls
    if is_answer_held and request.tool_choice == "auto":
        mark.forced_calls = calls_tag(format, tools, start, log, "required", parallel)
    if mark.is_covered:  # toolwire's own grammar covers it exactly, a call that ends it too
        tag = {"format": calls_tag(format, tools, start, log, request.tool_choice, parallel)}
        result.tool_call_constraint = "structural_tag", StructuralTag.model_validate(tag)
        mark.has_own_tag = True


def _sampling_params(make: Any, request: Any, *args: Any, **options: Any) -> dict[str, Any]:
    mark, calls = prompt_start(request), options.get("tool_call_constraint")
    if mark and field_of(request.tool_choice, "type") == "allowed_tools":
        raise GrammarError("SGLang does not pass allowed_tools on: send only the allowed tools")
    params: dict[str, Any] = make(request, *args, **options | {"tool_call_constraint": None})
    has_answer = any(map(params.get, _CONSTRAINTS))
    if has_answer and calls and calls[0] == "structural_tag" and request.tool_choice == "auto":
        _allow_calls_or_answer(params, mark)  # SGLang would keep only the answer's grammar
        return params
    if calls:
        params = make(request, *args, **options)
    if mark and mark.is_covered:
        if mark.has_own_tag:
            set_request_reasoning_in_grammar(params, mark.start is Start.OPEN)
        elif tag := _take_answer(params, mark) or _take_tag(params, mark):
            _constrain(params, mark, tag)
    return params


def _allow_calls_or_answer(params: dict[str, Any], mark: PromptStart | None) -> None:
    if not (mark and mark.forced_calls and (answer := _take_answer(params, mark))):
        raise GrammarError(
            "this server cannot hold both the calls and the answer to a grammar: "
            "leave out response_format, or strict and parallel_tool_calls"
        )
    _constrain(params, mark, {"type": "or", "elements": [mark.forced_calls, answer]})


def _constrain(params: dict[str, Any], mark: PromptStart, tag: Tag) -> None:
    params["structural_tag"] = json.dumps({"type": "structural_tag", "format": tag})
    set_request_reasoning_in_grammar(params, mark.start is Start.OPEN)


def _take_answer(params: dict[str, Any], mark: PromptStart) -> Tag | None:
    """Take the answer's constraint out of the sampling options, and put it in a whole turn."""
    if text := params.pop("json_schema", None):
        answer = {"type": "json_schema", "json_schema": json.loads(text)}
    elif text := params.pop("regex", None):
        answer = {"type": "regex", "pattern": text}
    elif not params.get("ebnf_full_assistant") and (text := params.pop("ebnf", None)):
        answer = {"type": "grammar", "grammar": text}
    else:
        return None
    return answer_tag(mark.described, mark.start, answer)


def _take_tag(params: dict[str, Any], mark: PromptStart) -> Tag | None:
    """The same for a structural tag of the client's or of SGLang's own tool parser."""
    rest = json.loads(params.get("structural_tag") or "{}").get("format")
    return after_reasoning(mark.described, mark.start, rest) if rest else None


async def _stream_calls(
    stream: Any,
    handler: Any,
    index: int,
    delta: str,
    parsers: dict[int, Any],
    content: dict[str, Any],
    request: Any,
    *args: Any,
    **options: Any,
) -> AsyncIterator[str]:
    """SGLang sends nothing while a call is held back, so an empty delta is added now and then."""
    is_silent = True
    async for chunk in stream(handler, index, delta, parsers, content, request, *args, **options):
        is_silent = False
        yield chunk
    if not isinstance(detector := getattr(parsers[index], "detector", None), ToolParser):
        return
    if not (is_silent and delta):
        detector.keep_alive.silent_since = None
    elif detector.keep_alive.is_due():
        id = options["wire"].response_id(content["meta_info"]["id"])
        yield build_sse_content(id, options["created"], request.model, index)
