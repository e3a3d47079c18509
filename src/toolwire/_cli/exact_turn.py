"""Raw text as a turn that is fit to be written again: nothing of it is lost, or is a guess."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .._core import exact_json
from .._core.description import Format
from .._core.events import Turn
from .._core.schema import Shape
from .._core.template import each
from .._core.tools import read_tools
from .._formats.registry import get_format
from .._parsing import parse
from .._rendering.bodies import write_body
from .._rendering.message import Invocation

_LOSSES = (
    "truncated_call", "truncated_marker", "malformed_call", "limit_exceeded", "ambiguous_value",
    "ignored_text",
)  # fmt: skip


def parse_exactly(text: str, options: dict[str, Any]) -> Turn:
    """With the options of `parse`. Raises ValueError. A call has an id only if the text has one."""
    turn = parse(text, **options)
    for found, note in zip(turn.diagnostics, notes_of(turn), strict=True):
        if found.code in _LOSSES:
            raise ValueError(note)
    format, schemas = get_format(options["format"]), read_tools(options["tools"] or ())
    for call in turn.tool_calls:
        call.id = call.id if call.id in text else ""
        if not _writes_types(format):
            shape = Shape(schemas.get(call.name))
            for key in _guessed(exact_json.load(call.arguments), shape):
                raise ValueError(
                    f"{format.name} writes no types, so the argument {key!r} of {call.name!r} "
                    "may or may not be a string; give --tools that declare it"
                )
    return turn


def notes_of(turn: Turn) -> list[str]:
    return [f"{found.code} at {found.start}: {found.message}" for found in turn.diagnostics]


def _writes_types(format: Format) -> bool:
    calls = [Invocation("", "f", {"a": value}) for value in ("2", exact_json.Number("2"))]
    return len({write_body(each(format.calls)[0], call, 0) for call in calls}) > 1


def _guessed(value: Any, shape: Shape, key: str = "") -> Iterator[str]:
    """The keys of values that spell JSON, and whose schema does not say whether they are."""
    if isinstance(value, dict) and not (key and shape.types):
        for name, member in value.items():
            yield from _guessed(member, shape.member(name), name)
    elif not shape and not _is_plain_text(value):
        yield key


def _is_plain_text(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_plain_text, value))
    if type(value) is not str or value.strip() in ("True", "False", "None"):
        return False
    with suppress(ValueError, RecursionError):
        return type(exact_json.load(value)) is str
    return True
