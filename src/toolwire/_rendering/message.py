"""An assistant message, in any of the shapes that callers hold it in."""

import json
import re
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._core import exact_json
from .._core.errors import RenderError
from .._core.events import Turn
from .._core.limits import MAX_DEPTH

REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_KNOWN_FIELDS = ("role", "name", "id", "content", "tool_calls", *REASONING_FIELDS)
_ARGUMENT_FIELDS = ("arguments", "parameters", "args", "input")
_CALL_FIELDS = ("name", "id", "type", "index")
_MODEL_OUTPUT = re.compile("think|thought|reason(?!$)|analysis|refusal|function_call|audio")


class Invocation(NamedTuple):
    id: str
    name: str
    arguments: dict[str, Any]
    """With numbers as `exact_json.Number`."""


class Message(NamedTuple):
    reasoning: str
    content: str
    calls: list[Invocation]


def read_message(message: object) -> Message:
    if isinstance(message, Turn):
        message = message.to_openai()
    elif hasattr(message, "model_dump"):
        message = message.model_dump()
    if not isinstance(message, Mapping):
        raise RenderError(f"expected a Turn or an assistant message, not {type(message).__name__}")
    if message.get("role", "assistant") != "assistant":
        raise RenderError(f"only an assistant's message is rendered, not a {message['role']!r} one")
    if message.keys().isdisjoint(("role", "content", "tool_calls", *REASONING_FIELDS)):
        raise RenderError('expected an assistant message, with "content" or "tool_calls"')
    _check_fields(message)
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list | tuple):
        raise RenderError(f"tool_calls must be a list, not {type(calls).__name__}")
    content = _text("content", message.get("content"))
    return Message(
        _text("reasoning", next(filter(None, map(message.get, REASONING_FIELDS)), None)),
        "" if calls and content.isspace() else content,  # beside calls, that is framing
        [_invocation(f"tool_calls[{n}]", call) for n, call in enumerate(calls)],
    )


def _check_fields(message: Mapping[Any, Any]) -> None:
    """Nothing that a message holds is left out in silence."""
    given = [field for field in REASONING_FIELDS if message.get(field)]
    if any(message[field] != message[given[0]] for field in given):
        raise RenderError(f"the message's {' and '.join(map(repr, given))} differ; keep one")
    for field, value in message.items():
        if field in _KNOWN_FIELDS or not value:
            continue
        # Some servers send the reasoning twice, once in blocks.
        is_repeat = given and re.search("think|reason", str(field))
        if _MODEL_OUTPUT.search(str(field)) and not is_repeat:
            raise RenderError(f"a message's {field!r} cannot be rendered")
        warnings.warn(f"the message's {field!r} is not rendered", stacklevel=4)


def _text(field: str, value: object) -> str:
    match value:
        case None:
            return ""
        case str():
            return value
        case list():
            return "".join([_text(field, part) for part in value])
        case {"type": "text", "text": str() as text}:
            return text
    raise RenderError(f"{field} must be text, or a list of text parts")


def arguments_of(function: Mapping[str, Any]) -> Any:
    """A call's arguments, under any of their usual names. Empty only if it has none."""
    given = {key: value for key, value in function.items() if value is not None}
    if given.keys().isdisjoint(_ARGUMENT_FIELDS) and (others := given.keys() - _CALL_FIELDS):
        other = min(map(str, others))
        raise RenderError(f'the call to {function["name"]!r} has {other!r}, but no "arguments"')
    return next(filter(None, map(given.get, _ARGUMENT_FIELDS)), {})


def _invocation(where: str, call: Any) -> Invocation:
    if hasattr(call, "model_dump"):
        call = call.model_dump()
    match call:
        case {"function": {"name": str() as name} as function} if name:
            arguments = arguments_of(function) or "{}"
        case _:
            raise RenderError(f'{where} needs {{"function": {{"name": ..., "arguments": ...}}}}')
    try:
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, allow_nan=False)
        if exact_json.is_too_deep(arguments, MAX_DEPTH + 1):
            raise ValueError(f"nested more than {MAX_DEPTH} deep")
        members = exact_json.load(arguments)
    except (ValueError, TypeError, RecursionError) as error:
        raise RenderError(f"the arguments of {where} are not valid JSON: {error}") from None
    if not isinstance(members, dict):
        raise RenderError(f"the arguments of {where} must be a JSON object")
    return Invocation(str(call.get("id") or ""), name, members)
