"""A whole turn, in either layout. Whether it reads back the same is for the caller to check."""

import re

from .._core.description import Calls, Format
from .._core.escapes import escaped
from .._core.markers import Markers, markers_of
from .._core.template import each, fill, holes
from .bodies import write_body
from .message import Invocation, Message


def write_turn(format: Format, style: Calls | None, message: Message, is_open: bool) -> str:
    """`is_open` says that the prompt has written the reasoning's opener."""
    markers, reasoning = markers_of(format), ""
    if format.reasoning and (message.reasoning or is_open):
        opener, closer = markers.reasoning[0]
        if is_open:
            opener = opener[len(opener.rstrip()) :] if format.prompt_trims_opener else ""
        reasoning = f"{opener}{message.reasoning}{closer}"
    sections = _sections(style, message.calls) if style else []
    if format.messages is not None:
        has_reasoning = bool(format.reasoning) and (is_open or bool(message.reasoning))
        parts = [reasoning] * has_reasoning + _answer(markers, message) + sections
        return _without_last_stop(format, each(format.messages.separator)[0].join(parts))
    opener, closer = markers.content[0]
    answer, closer = "", "" if closer.isspace() and sections else closer
    if message.content or format.writes_empty_content:
        # A prompt that always opens one region or the other has opened this one.
        is_begun = format.writes_empty_content and format.starts_in_reasoning and not reasoning
        answer = f"{'' if is_begun else opener}{message.content}{closer}"
    if style is None or not sections:
        return f"{reasoning}{answer}{format.end}"
    calls = style.separator.join(sections)
    if format.writes_content_last:
        return f"{reasoning}{calls}{answer}{format.end}"
    return f"{reasoning}{answer}{style.gap if message.content else ''}{calls}{format.end}"


def _answer(markers: Markers, message: Message) -> list[str]:
    if message.calls and not message.content:
        return []
    opener, closer = ((markers.preamble if message.calls else ()) or markers.content)[0]
    return [f"{opener}{message.content}{closer}"]


def _without_last_stop(format: Format, text: str) -> str:
    return next((text.removesuffix(stop) for stop in format.stops if text.endswith(stop)), text)


def _sections(style: Calls, calls: list[Invocation]) -> list[str]:
    """The section around all the calls, or the text of each if they stand apart."""
    section = each(style.section)[0]
    texts = [_call(style, call, index) for index, call in enumerate(calls)]
    if section == "$calls" or not texts:
        return texts
    if "calls" in holes(section):
        return [fill(section, calls=style.separator.join(texts))]
    return [
        fill(section, call=text, name=escaped(style, call.name))
        for call, text in zip(calls, texts, strict=True)
    ]


def _call(style: Calls, call: Invocation, index: int) -> str:
    return fill(
        each(style.call)[0],
        name=escaped(style, call.name),
        id=_id(style, call, index),
        number=str(index + 1),
        body=write_body(style, call, index),
    )


def _id(style: Calls, call: Invocation, index: int) -> str:
    """An id that holds the name keeps its own count, which runs through the whole conversation."""
    if not style.id:
        return call.id or str(index).zfill(style.id_length)
    template = each(style.id)[0]
    for count in re.findall("[0-9]+", call.id):
        if fill(template, name=call.name, index=count) == call.id:
            return call.id
    return fill(template, name=call.name, index=str(index))
