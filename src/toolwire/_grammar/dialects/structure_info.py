"""The older structural tag: what stands around one call whose arguments are JSON."""

from typing import NamedTuple

from ..._core import exact_json
from ..._core.description import Calls, Envelope, Format, Json
from ..._core.errors import GrammarError
from ..._core.escapes import escaped
from ..._core.markers import call_markers
from ..._core.template import HOLE, around, each, fill, holes, is_marker
from ..wire.templates import in_section


class StructureInfo(NamedTuple):
    begin: str
    end: str
    trigger: str
    """The start of `begin`, after which the rest must follow."""


def structure_info(format: Format, name: str) -> StructureInfo:
    for style in each(format.calls):
        for body in style.bodies:
            if isinstance(body, Json | Envelope) and style.is_marked:
                return _around_json(style, body, name, is_a_message=bool(format.messages))
    raise GrammarError(f"{format.name} has no marked call whose arguments are JSON")


def _around_json(
    style: Calls, body: Json | Envelope, name: str, *, is_a_message: bool
) -> StructureInfo:
    call, spelled = each(style.call)[0], escaped(style, name)
    # Each call stands by itself here, so it has no section if its head is read without one.
    stands_alone = isinstance(body, Json) and is_marker(call_markers(style).calls[0].opener)
    stands_alone = stands_alone and not is_a_message  # whose section is its header
    head, tail = around(in_section(style, call, even_if_shared=not stands_alone), "body")
    id = fill(each(style.id)[0], name=spelled, index="0") if style.id else "0" * 9
    quoted = {"name": exact_json.quote(name), "id": exact_json.quote(id), "index": "0"}
    before, after = (fill(side, **quoted) for side in around(body.template, "json"))
    begin = (fill(head, name=spelled, id=id, number="1") + before).lstrip()
    end = (after + fill(tail, name=spelled)).rstrip()
    if body == Json() and holes(head) == ["name"]:
        return StructureInfo(begin.rstrip(), end.lstrip(), begin.rstrip())
    return StructureInfo(begin, end, HOLE.split(head)[0].strip() or begin)
