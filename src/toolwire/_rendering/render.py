"""Rendering as callers see it: the text is read back, so it never says something else."""

from collections.abc import Iterable, Sequence
from typing import Any

from .._core import exact_json
from .._core.description import Format
from .._core.errors import RenderError
from .._core.events import Turn
from .._core.schema import Schema
from .._core.template import each
from .._core.tools import read_tools
from .._formats.registry import get_format
from .._parsing import parse
from .bodies import reordered
from .message import Message, read_message
from .turn import write_turn


def render(
    message: object,
    format: str | Format,
    *,
    in_reasoning: bool | None = None,
    tools: Iterable[object] | None = None,
) -> str:
    """An assistant turn as the model writes it, from the end of the prompt to the stop token.

    Numbers keep their digits. JSON is spaced, and keys are ordered, as the model's template does
    it. Text is never trimmed, and only blank content beside calls is left out. A Kimi K2 id such as
    `functions.find:3` is kept, since it counts through the conversation. Any other id is replaced
    by a count from 0.

    Args:
        message: A `Turn`, or an OpenAI assistant message as a dict or a pydantic model. Reasoning
            is read from `reasoning_content`, `reasoning` or `thinking`. Arguments are JSON text or
            a dict. A field that is left out is named in a warning.
        format: A format, its name, an engine's name for it, or a model id.
        in_reasoning: Whether the prompt opened reasoning. By default, as the model's template does.
            If it did, the text starts inside the reasoning and always closes it.
        tools: The tools that the text will be read with. Some formats leave types to the schema;
            without `tools`, one that fits each value is assumed.

    Raises:
        RenderError: The format cannot carry the message unchanged. The usual causes are reasoning
            for a model that has none, text that spells the format's markup, a key that holds its
            delimiter, the string `null` where the schema admits null, and a field with other output
            of a model, such as `thinking_blocks` or `refusal`.
    """
    format, turn = get_format(format), read_message(message)
    if turn.reasoning and not format.reasoning:
        raise RenderError(f"{format.name} has no reasoning; remove it from the message")
    if turn.calls and not format.calls:
        raise RenderError(f"{format.name} has no tool calls")
    style = next((s for s in each(format.calls) if s.is_marked or not turn.content), None)
    if turn.calls and style is None:
        raise RenderError(f"{format.name} cannot write both content and calls")
    is_open = format.starts_in_reasoning if in_reasoning is None else in_reasoning

    def written(turn: Message, tools: Sequence[object] | None, *, compares_values: bool) -> str:
        text = write_turn(format, style, turn, is_open)
        result = parse(text, format, tools=tools, in_reasoning=is_open)
        if change := _change(turn, result, compares_values):
            raise RenderError(f"{format.name} cannot carry {change}")
        return text

    if tools is not None:
        schemas = read_tools(tools)
        tools = [{"name": name, "parameters": schema} for name, schema in schemas.items()]
        return written(turn, tools, compares_values=True)
    # Two calls to one tool may need different schemas, so each call is checked by itself.
    for call in turn.calls:
        tool = {"name": call.name, "parameters": _schema_of(call.arguments)}
        written(Message("", "", [call]), [tool], compares_values=True)
    return written(turn, None, compares_values=False)


def _schema_of(value: Any) -> Schema:
    if isinstance(value, dict):
        return {"type": "object", "properties": {k: _schema_of(v) for k, v in value.items()}}
    if isinstance(value, list):
        return {"type": "array", "prefixItems": [_schema_of(item) for item in value]}
    return {"type": exact_json.type_of(value)}


def _change(turn: Message, result: Turn, compares_values: bool) -> str | None:
    """The first thing that was not read back as it is in the turn."""
    if turn.reasoning != (result.reasoning or ""):
        return f"this reasoning: {_how(turn.reasoning, result.reasoning)}"
    if len(result.tool_calls) < len(turn.calls):
        reason = result.diagnostics[0].message if result.diagnostics else "it would be text"
        return f"the call to {turn.calls[len(result.tool_calls)].name!r}: {reason}"
    if turn.content != (result.content or ""):
        return f"this content: {_how(turn.content, result.content)}"
    if len(result.tool_calls) > len(turn.calls):
        return "these calls: an argument holds the markup of another call"
    for call, found in zip(turn.calls, result.tool_calls, strict=True):
        if found.name != call.name:
            return f"the name {call.name!r}: {_how(call.name, found.name)}"
        arguments = exact_json.load(found.arguments)
        for key in (*call.arguments, *arguments) if compares_values else ():
            wanted, got = (_canonical(side, key) for side in (call.arguments, arguments))
            if wanted != got:
                return f"the argument {key!r} of {call.name!r}: {_how(wanted, got)}"
    return None


def _canonical(arguments: dict[str, Any], key: str) -> str | None:
    return exact_json.dump(reordered(arguments[key], sorted)) if key in arguments else None


def _how(wanted: str | None, got: str | None) -> str:
    if not wanted or not got:
        return f"{_excerpt(wanted)} would be lost" if wanted else f"{_excerpt(got)} would appear"
    differences = (n for n, (a, b) in enumerate(zip(wanted, got, strict=False)) if a != b)
    start = max(next(differences, min(len(wanted), len(got))) - 20, 0)
    return f"{_excerpt(wanted[start:])} would be read as {_excerpt(got[start:])}"


def _excerpt(text: str | None) -> str:
    return repr(text if text is None or len(text) <= 60 else f"{text[:60]}...")
