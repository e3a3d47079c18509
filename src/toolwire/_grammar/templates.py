"""Templates with nodes in their holes."""

from .._core.description import Calls
from .._core.template import HOLE, around, each, holes
from .nodes import Node, optional, sequence


def filled(template: str, **values: Node | str) -> Node:
    items: list[Node | str] = []
    position = 0
    for hole in HOLE.finditer(template):
        items += template[position : hole.start()], values[hole[1] or hole[2]]
        position = hole.end()
    return sequence(*items, template[position:])


def in_section(style: Calls, call: str, *, even_if_shared: bool = False) -> str:
    """A call's template inside its section, if it has one to itself."""
    section = each(style.section)[0]
    if even_if_shared or "call" in holes(section):
        return call.join(around(section, "calls", "call"))
    return call


def split_framing(markup: str) -> tuple[str, str, str]:
    """The whitespace before the markup, the markup itself, and the whitespace after it."""
    core = markup.strip()
    return markup.partition(core) if core else ("", "", markup)


def loosely(markup: str) -> Node:
    """The markup, with or without the whitespace on its sides."""
    lead, core, trail = split_framing(markup)
    return sequence(optional(lead), core, optional(trail))
