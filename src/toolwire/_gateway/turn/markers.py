"""A format's markers, and where a request's text spells one.

Text is searched for candidates: the markers that are known, and whatever has the shape of one. A
backend's tokenizer tells which of them are tokens. Without one, only the likely ones count.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass
from functools import cache

from ..._core.description import Format
from ..._formats.registry import list_formats
from ..json_bytes import dump
from ..task import JsonObject, Task

# Apart, since a pattern that begins with a literal is searched for far more quickly.
SHAPES = (
    re.compile(r"<(?=[^\s<>]{0,63}?[^\W_])[^\s<>]{1,64}>"),
    re.compile(r"\[/?[a-z]?[A-Z][A-Z_]{2,62}\]"),
)

API_WORDS = frozenset({
    "role", "system", "developer", "user", "assistant", "tool", "content", "reasoning_content",
    "tool_calls", "tool_call_id", "id", "type", "function", "name", "arguments", "tools",
    "description", "parameters", "properties", "required",
})  # fmt: skip
"""Backends and templates find their way by these, so they are not data."""

_TOKEN_LIKE = re.compile(r"<[^<>$\s]+>|\[[^\[\]$\s]+\]")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")

# How vendors spell the tokens that no format describes, such as those around a tool's result.
_LIKELY = re.compile(
    r"<[|｜][^<>]+>|<[^<>]+[|｜]>|</?tool(?:s|_responses?|_results?)>|<(?:start|end)_of_\w+>|<bos>"
    r"|\[/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_RESULTS|TOOL_CONTENT)\]"
)


@cache
def output_markers(format: Format) -> tuple[str, ...]:
    """Whatever may be a special token. Fine-tunes make tokens of more than `controls`."""
    markup = [format.reasoning, format.content, format.calls, format.messages, format.end]
    found = [marker for text in _strings(markup) for marker in _TOKEN_LIKE.findall(text)]
    return tuple(dict.fromkeys([*format.controls, *found]))


@cache
def known_markers(format: Format) -> frozenset[str]:
    """Those that are tokens in the format's models. One with no stop token stands for any model."""
    own = frozenset([*(format.controls or output_markers(format)), *_turn_markers(format)])
    if format.stops:
        return own
    others = [
        marker for each in list_formats() for marker in (*each.controls, *_turn_markers(each))
    ]
    return own.union(marker for marker in others if not marker[-1].isalnum())


def _turn_markers(format: Format) -> list[str]:
    opener = format.turn.strip()
    tokens = _TOKEN_LIKE.findall(opener) or [re.sub(r"\w+$", "", opener)]
    return [marker for marker in (*tokens, *format.stops) if len(marker) > 1]


def candidates_in(text: str, known: Iterable[str]) -> set[str]:
    shaped = {found for shape in SHAPES for found in shape.findall(text)}
    return shaped.union(marker for marker in known if marker in text)


def likely_markers(candidates: set[str], known: frozenset[str]) -> frozenset[str]:
    return frozenset(each for each in candidates if each in known or _LIKELY.fullmatch(each))


def searchable(task: Task) -> str:
    """All that a template could write of a task. It may trim contents, and join them."""
    contents = [text.strip() for message in task.messages for text in texts_of(message)]
    rest = [message | {"content": None} for message in task.messages]
    return "".join(contents) + "\n" + unescaped([rest, shown_fields(task)])


def shown_fields(task: Task) -> JsonObject:
    """What a template is given besides the messages, by the names that chat has for it."""
    return {
        "tools": task.tools,
        "chat_template_kwargs": task.template_variables,
        "reasoning_effort": task.reasoning_effort,
        "documents": task.chat_fields.get("documents"),
        "reasoning_details": task.past_reasoning,
    }


def texts_of(message: JsonObject) -> list[str]:
    content = message["content"]
    return [content] if isinstance(content, str) else [part.get("text", "") for part in content]


def unescaped(value: object) -> str:
    """As JSON in which each marker is spelled out, also in a call's arguments, which are JSON."""
    text = dump(value).decode().replace("\\\\", "\\").replace('\\\\"', '"').replace('\\"', '"')
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text.replace("\\/", "/"))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings([*value, *value.values()])
    elif is_dataclass(value):
        yield from _strings([*vars(value).values()])
