"""What SGLang's handlers do only for their own parsers, done for toolwire's.

SGLang shows a parser neither the prompt nor the request's constraint. So once toolwire's reasoning
parser is chosen, two of its steps are wrapped: rendering the prompt, and making sampling options.
"""

import json
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest, ResponsesRequest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.sampling import sampling_params
from xgrammar import StructuralTag

from ..._core.description import Format
from ..._core.errors import GrammarError
from ..._core.tools import field_of
from ..._parsing import Start
from ..grammars import Tag, after_reasoning, answer_tag, calls_tag
from ..models import start_of_prompt, tail_of
from .tools import ToolParser, log

_HANDLER = "sglang.srt.entrypoints.openai.serving_chat"
_KEY = "toolwire_start"
_XGRAMMAR = ("xgrammar", None)

_tell_scheduler = getattr(sampling_params, "set_request_reasoning_in_grammar", None)
"""That a grammar covers the reasoning. 0.5.18 lacks this, so its gate keeps open reasoning."""


class Prompted(str):
    """What a prompt showed. It travels among the request's template options, hence a string."""

    described: Format
    start: Start
    is_covered = has_own_tag = False
    """Whether the request's grammar is to cover the reasoning, and whether it already does."""


def prompted(request: Any) -> Prompted | None:
    found = (getattr(request, "chat_template_kwargs", None) or {}).get(_KEY)
    return found if isinstance(found, Prompted) else None


def wrap_handlers() -> None:
    """Does nothing in a process that serves no chat route, such as the scheduler."""
    handler = getattr(sys.modules.get(_HANDLER), "OpenAIServingChat", None)
    if handler is not None and not hasattr(handler._process_messages, "is_toolwires"):
        _follow(handler, "_process_messages", _read_prompt)
        for request in ChatCompletionRequest, ResponsesRequest:
            _follow(request, "to_sampling_params", _cover_reasoning)


def _follow(owner: type[Any], name: str, step: Callable[..., None]) -> None:
    method = getattr(owner, name)

    @wraps(method)
    def followed(*args: Any, **kwargs: Any) -> Any:
        result = method(*args, **kwargs)
        step(result, *args, **kwargs)
        return result

    followed.is_toolwires = True  # type: ignore[attr-defined]
    setattr(owner, name, followed)


def _read_prompt(result: Any, handler: Any, request: Any, *_: object, **options: object) -> None:
    format = getattr(handler._reasoning_detector, "format", None)
    if not isinstance(format, Format):
        return
    request.skip_special_tokens = result.skip_special_tokens = False
    variables = {**(request.chat_template_kwargs or {}), "spaces_between_special_tokens": False}
    request.chat_template_kwargs, manager = variables, handler.tokenizer_manager
    prompt = result.prompt_ids or result.prompt
    text = prompt if isinstance(prompt, str) else tail_of(format, prompt, manager.tokenizer)
    if (start := start_of_prompt(format, variables, text)) is None:
        return
    variables[_KEY] = mark = Prompted(start.value)
    mark.described, mark.start = format, start
    answers = request.response_format, request.regex, request.ebnf
    is_constrained = (
        result.tool_call_constraint or any(answers) or options.get("output_constrained")
    )
    if start is not Start.UNDECIDED or is_constrained:
        # Where the reasoning has not begun, a grammar would wait for a closer that may never come.
        result.require_reasoning = start is Start.OPEN
    # Where it has, SGLang's gate lets the model stop, and misses a call in unusual tokens.
    can_cover = _tell_scheduler is not None if start is Start.OPEN else start is Start.UNDECIDED
    if is_constrained and can_cover and manager.config_value("grammar_backend") in _XGRAMMAR:
        mark.is_covered = True
        mark.has_own_tag = not any(answers) and _rebuild_calls(result, handler, request, mark)


def _rebuild_calls(result: Any, handler: Any, request: Any, mark: Prompted) -> bool:
    """toolwire's own grammar covers the reasoning exactly, a call that ends it too."""
    kind = FunctionCallParser.ToolCallParserEnum.get(handler.tool_call_parser, object)
    if not (result.tool_call_constraint and issubclass(kind, ToolParser) and kind.format.calls):
        return False
    tools, parallel = handler._effective_tools(request), request.parallel_tool_calls
    tag = calls_tag(mark.described, tools, mark.start, log, request.tool_choice, parallel)
    result.tool_call_constraint = "structural_tag", StructuralTag.model_validate({"format": tag})
    return True


def _cover_reasoning(params: dict[str, Any], request: Any, *_: object, **__: object) -> None:
    if (mark := prompted(request)) is None:
        return
    if field_of(request.tool_choice, "type") == "allowed_tools":
        raise GrammarError("SGLang does not pass allowed_tools on: send only the allowed tools")
    if not mark.is_covered:
        return
    if not mark.has_own_tag:
        if (tag := _behind_reasoning(params, mark)) is None:
            return
        params["structural_tag"] = json.dumps({"type": "structural_tag", "format": tag})
    if _tell_scheduler is not None:
        _tell_scheduler(params, mark.start is Start.OPEN)


def _behind_reasoning(params: dict[str, Any], mark: Prompted) -> Tag | None:
    """Take the constraint out of the sampling options, and put the reasoning before it."""
    if text := params.pop("json_schema", None):
        answer = {"type": "json_schema", "json_schema": json.loads(text)}
    elif text := params.pop("regex", None):
        answer = {"type": "regex", "pattern": text}
    elif not params.get("ebnf_full_assistant") and (text := params.pop("ebnf", None)):
        answer = {"type": "grammar", "grammar": text}
    else:
        rest = json.loads(params.get("structural_tag") or "{}").get("format")
        return after_reasoning(mark.described, mark.start, rest) if rest else None
    return answer_tag(mark.described, mark.start, answer)
