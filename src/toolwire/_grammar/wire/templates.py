"""Templates with nodes in their holes."""

from functools import lru_cache

from ..._core.description import Calls
from ..._core.markers import call_markers
from ..._core.template import HOLE, each, holes
from ..nodes import Literal, Node, optional, sequence


def filled(template: str, **values: Node | str) -> Node:
    parts = _cut_at_holes(template)
    return sequence(*[values[part] if type(part) is str else part for part in parts])


@lru_cache(maxsize=1024)
def _cut_at_holes(template: str) -> tuple[Literal | str, ...]:
    """The template's text, with the names of its holes between."""
    parts = HOLE.split(template)  # text, then a group for each way of writing a hole
    return tuple(part if n % 3 else Literal(part) for n, part in enumerate(parts) if part)


def in_section(style: Calls, call: str, *, even_if_shared: bool = False) -> str:
    """A call's template inside its section, if it has one to itself."""
    if even_if_shared or "call" in holes(each(style.section)[0]):
        return call.join(call_markers(style).sections[0])
    return call


def split_framing(markup: str) -> tuple[str, str, str]:
    """The whitespace before the markup, the markup itself, and the whitespace after it."""
    core = markup.strip()
    return markup.partition(core) if core else ("", "", markup)


def loosely(markup: str) -> Node:
    """The markup, with or without the whitespace on its sides."""
    lead, core, trail = split_framing(markup)
    return sequence(optional(lead), core, optional(trail))
