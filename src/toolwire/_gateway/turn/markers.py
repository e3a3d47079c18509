"""A format's markers: those that a backend must keep, and those that a client must not write."""

import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cache

from ..._core.description import Format
from ..._templates.shapes import Shape
from ..errors import invalid
from ..task import JsonObject, Task

_TOKEN_LIKE = re.compile(r"<[^<>$\s]+>|\[[^\[\]$\s]+\]")

# How most vendors spell a special token, such as the opener of a role that no format describes.
_SPECIAL_TOKEN = r"<[|｜][^\s<>|｜]{1,64}[|｜]>"


@cache
def output_markers(format: Format) -> tuple[str, ...]:
    """Whatever may be a special token. Fine-tunes make tokens of more than `controls`."""
    markup = [format.reasoning, format.content, format.calls, format.messages, format.end]
    found = [marker for text in _strings(markup) for marker in _TOKEN_LIKE.findall(text)]
    return tuple(dict.fromkeys([*format.controls, *found]))


def turn_markers(format: Format) -> re.Pattern[str]:
    """Matches text that could end a turn or open one."""
    opener = format.turn.strip()
    without_role = re.sub(r"\w+$", "", opener)
    tokens = _TOKEN_LIKE.findall(opener)
    markers = {without_role or opener, *tokens, *format.stops} - {""}
    return re.compile("|".join([*map(re.escape, sorted(markers)), _SPECIAL_TOKEN]))


def refuse_markers(markers: re.Pattern[str], task: Task) -> None:
    """Raise if anything that a template could write into the prompt holds a marker."""
    fields: JsonObject = {
        "tools": task.tools,
        "chat_template_kwargs": task.template_variables,
        "reasoning_effort": task.reasoning_effort,
    }
    for position, message in enumerate(task.messages):
        calls = [*map(Shape().call, message.get("tool_calls", ()))]
        fields[f"messages[{position}]"] = [message, calls]
    for field, value in fields.items():
        for text in _strings(value):
            if found := markers.search(text):
                raise invalid(field, f"holds the marker {found[0]!r}", "marker_in_input")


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
