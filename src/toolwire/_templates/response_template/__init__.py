"""A format as the `response_template` with which transformers parses output."""

import re
from collections.abc import Iterable
from typing import Any

from ..._core.description import Format
from ..._core.errors import ToolwireError
from ..._core.markers import Sides, markers_of
from ..._core.template import each, holes
from ..._formats.registry import get_format
from .patterns import beside_text, either, lead, markup, trail, uncaptured
from .tool_calls import NoExportError, call_field


def response_template(format: str | Format) -> dict[str, Any]:
    """A dict for transformers' `tokenizer.response_template`, ready to be saved as JSON.

    Args:
        format: A format, its name, an engine's name for it, or a model id.

    Raises:
        ToolwireError: transformers has no parser for the way in which the format writes calls.
    """
    format = get_format(format)
    try:
        fields = _messages(format) if format.messages else _regions(format)
    except NoExportError as error:
        raise ToolwireError(f"{format.name} has no response_template: {error}") from None
    return {
        "defaults": {"role": "assistant"},
        "start_anchor_pattern": _anchor(format, fields),
        "fields": fields,
    }


def _regions(format: Format) -> dict[str, Any]:
    """The content is whatever is in no other field, less the framing that its closer matches."""
    markers, fields = markers_of(format), {}
    stop = rf"(?:{either(map(markup, format.stops))}\s*)+\Z" if format.stops else ""

    def closing(text: str) -> str:
        """Mere whitespace closes only as the last of the turn."""
        return rf"{re.escape(text)}(?:{stop or '(?!)'}|\Z)" if text.isspace() else beside_text(text)

    start, framing = r"\A", [stop, closing(format.end)]
    if reasoning := _exact(markers.reasoning):
        closer = either(beside_text(sides.closer) for sides in reasoning)
        opener = rf"\A\s*{_openers(reasoning)}"
        fields["reasoning_content"] = _text(opener, either([closer, stop]))
        start = rf"(?:\A|(?<={closer}))"
        framing.append(rf"\A\s*{closer}")  # a prompt's way to turn reasoning off
    # The longer of two openers goes first, since the shorter may be how it begins.
    for sides in sorted(_exact(markers.content), key=lambda sides: -len(sides.opener)):
        if sides.opener:
            opener = beside_text(sides.opener) if sides.opener.strip() else _blank(sides.opener)
            framing.append(start + opener)
        framing.append(closing(sides.closer))
    if format.calls:
        calls = call_field(format, start, either([stop, markup(format.end)]))
        fields["tool_calls"] = calls.field
        framing += calls.framing
    return fields | {"content": _text(None, either(framing))}


def _messages(format: Format) -> dict[str, Any]:
    """Every field has an opener, so transformers drops what lies between messages."""
    assert format.messages is not None
    markers = markers_of(format)
    separator = either(map(markup, each(format.messages.separator)))
    start = rf"(?:\A|(?<={separator}))"
    closers = [markup(sides.closer) for sides in _exact(markers.reasoning)]
    end = either([separator, *closers, *map(markup, format.stops)])
    fields = {}
    texts = {"reasoning_content": markers.reasoning, "content": markers.content + markers.preamble}
    for name, alternatives in texts.items():
        if exact := _exact(alternatives):
            closers = [beside_text(sides.closer) for sides in exact]
            fields[name] = _text(rf"{start}\s*{_openers(exact)}", either([*closers, end]))
    if format.calls:
        fields["tool_calls"] = call_field(format, start, end).field
    return fields


def _exact(alternatives: Iterable[Sides]) -> list[Sides]:
    """Those with `$any` are last resorts, and transformers has no order among its fields."""
    return [sides for sides in alternatives if not holes(sides.opener + sides.closer)]


def _openers(alternatives: Iterable[Sides]) -> str:
    return either(markup(sides.opener) + trail(sides.opener) for sides in alternatives)


def _blank(blank: str) -> str:
    """transformers stops reading at a closer that matches no text."""
    return rf"(?=\s){lead(blank)}(?<=\s)"


def _text(opener: str | None, closer: str) -> dict[str, Any]:
    field = {"close_pattern": closer, "content_args": {"strip": False}, "repeats": True, "join": ""}
    return field if opener is None else {"open_pattern": opener, **field}


def _anchor(format: Format, fields: dict[str, Any]) -> str:
    """The part of a prompt that is not this turn's. transformers reads the rest as output.

    After a tool's result many templates open no new turn, so only a last opener can be kept.
    """
    markers = markers_of(format)
    opener = _openers(_exact(markers.reasoning))
    before_opener = rf".*?(?=(?:{opener}\s*)?\Z)"
    if not format.turn.strip():
        return rf"\A(?>{before_opener})"
    call = uncaptured(fields["tool_calls"]["open_pattern"]) if format.calls else ""
    is_over = either([call, *map(markup, format.stops)])
    turn = markup(format.turn) + trail(format.turn)
    return rf"\A(?>(?>.*{turn})(?!.*{is_over})|{before_opener})"
