"""The ways of writing a call that models bring from other families."""

import re
from collections.abc import Iterator
from functools import cache

from ..._core.description import Body, Calls, Envelope, Format, Json, Keywords, Params
from ..compile.calls import SectionPlan
from ..scan import Markup
from .edits import Broken, Edit, strict

_WRAPPER = r"\s+|```\w*|</?[^\s<>=]{1,40}>"
_NOT_OF_A_CALL = "(?!</(?:function|invoke|parameter|arg_value)>)"
_MAX_WRAPPERS = 200  # characters of markup that may stand on each side
_USUAL = Envelope()


@cache
def _section(*, any_call: bool, envelope: Envelope = _USUAL) -> SectionPlan:
    named = '<parameter name="$key"'
    styles: dict[str, Body | tuple[Body, ...]] = {
        "$body": envelope,
        "$name$body": (Json(), Keywords()),
        "$name$body</call>": Params("<arg_key>$key</arg_key><arg_value>$value</arg_value>"),
        "<function=$name>$body</function>": (
            Params("<parameter=$key>\n$value\n</parameter>\n", as_python=("null", "boolean")),
            Json(),
        ),
        '<invoke name="$name">$body</invoke>': (
            Params(f'{named} string="$is_string">$value</parameter>'),
            Json(),
        ),
    }
    calls = [
        Calls(section="<calls>$calls</calls>", separator=";", call=call, body=body)
        for call, body in styles.items()
    ]
    return SectionPlan(calls if any_call else calls[:1], Markup(Format(name="foreign")), [])


def envelope(broken: Broken) -> Iterator[Edit]:
    """`<tool_call>{"name": "find", "arguments": {}}</tool_call>`, where tags were expected."""
    section = broken.section
    is_sibling = not section.has_envelope or broken.text.lstrip().startswith("```")
    if section.wraps_each_call and is_sibling and (text := _unwrapped(broken)).startswith("{"):
        found = "a JSON object where this format has other markup"
        yield Edit(0, len(broken.text), f"{text}</calls>", found, _section(any_call=False))


def any_call(broken: Broken) -> Iterator[Edit]:
    text = _unwrapped(broken)
    is_closed = broken.is_closed or not broken.text.rstrip().endswith(text[-20:])
    if named := re.match(rf"([\w.:-]+)\s*(?:{broken.section.pieces.outer})\s*(?=\{{)", text):
        text = named[1] + text[named.end() :]
    for variant in dict.fromkeys(filter(None, (text, strict(text)))):
        if variant.startswith("[") and variant.endswith("]"):
            variant = variant[1:-1]
        variant += "</call>" * (is_closed and variant.endswith("</arg_value>")) + "</calls>"
        found = "a call that is not in this format's markup"
        yield Edit(0, len(broken.text), variant, found, _section(any_call=True))
        own = broken.section.calls[0].calls.bodies[0]
        if isinstance(own, Envelope) and own.name_is_key:  # no other family's envelope reads it
            yield Edit(0, len(broken.text), variant, found, _section(any_call=False, envelope=own))


def _unwrapped(broken: Broken) -> str:
    """Without the markers, tags and fences around it, or the control that is part of each tag."""
    pieces = broken.section.pieces
    text = pieces.in_tags.sub("", broken.text)
    wrappers = rf"(?:{_NOT_OF_A_CALL}(?:{_WRAPPER}|{pieces.outer}))"
    start = re.compile(f"{wrappers}*+").match(text, 0, _MAX_WRAPPERS)
    text = text[start.end() if start else 0 :]
    if text.startswith("{"):  # no tag is part of JSON
        wrappers = f"(?:{_WRAPPER}|{pieces.outer})"
    end = re.compile(rf"{wrappers}++\Z").search(text, max(len(text) - _MAX_WRAPPERS, 0))
    return text[: end.start()] if end else text
