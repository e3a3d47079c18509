"""What free text must not hold, because the parser would take it for markup."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from ..._core.description import Calls, Format, Params, Struct
from ..._core.markers import call_markers, markers_of, value_sides
from ..._core.template import HOLE, each, is_marker
from ..dialects.automaton import accepts, automaton
from ..nodes import Chars, Literal, Node, Text, one_of, repeat, sequence
from ..traversal import walk

_WHITESPACE = " \t\n\r"
BLANK = repeat(one_of(filter(str.isspace, map(chr, range(0x3001)))))
"""Whatever the parser passes over as whitespace."""


def exclusions(format: Format, templates: Iterable[str]) -> tuple[Node, ...]:
    """Enough of each piece of markup that no spelling of it which the parser reads can occur."""
    return _exclusions(tuple(templates), format.controls)


@lru_cache(maxsize=256)
def _exclusions(templates: tuple[str, ...], controls: tuple[str, ...]) -> tuple[Node, ...]:
    found = dict.fromkeys(node for text in templates for node in _spellings(text, controls))
    texts = [node.text for node in found if isinstance(node, Literal)]
    return tuple(
        node
        for node in found
        if not isinstance(node, Literal) or not any(t in node.text != t for t in texts)
    )


def _spellings(template: str, controls: tuple[str, ...]) -> list[Node]:
    stem = HOLE.split(template.strip())[0].strip()
    stem = re.sub(r"(?<=[>\]])\s*\[$", "", stem)  # a tag opens calls without its list's bracket
    if not is_marker(stem):
        return []
    # The parser allows whitespace after a control token, and any amount of it between words.
    ends = [stem.index(control) + len(control) for control in controls if control in stem]
    first, *others = stem[: min(ends, default=None)].split()
    if not others or first.endswith((">", "]")):
        return [Literal(first)]
    if re.match(r'\w+="', others[0]):  # `<parameters>` is no `<parameter name="...">`
        return [Literal(first + space) for space in _WHITESPACE]
    return [sequence(first, *[sequence(BLANK, word) for word in others])]


def raw_text(excludes: Iterable[Node], closer: str) -> Text:
    """A value that stands as it is, up to its closer."""
    return Text(tuple(excludes), follows=one_of(closer[:1]))


def is_free_of(markers: tuple[Node, ...], text: str) -> bool:
    """Whether the text can be written as it is, where these markers are live."""
    if has_surrogate(text) or any(m.text in text for m in markers if isinstance(m, Literal)):
        return False
    spaced = tuple(marker for marker in markers if not isinstance(marker, Literal))
    return not spaced or accepts(automaton(Text(spaced)) or (), text)


def has_surrogate(text: str) -> bool:
    """Half a character, which UTF-8 cannot hold."""
    return not text.isascii() and bool(re.search("[\ud800-\udfff]", text))


def telltales(markers: Iterable[Node]) -> Chars:
    """Characters without which none of the markers can be written: signs, where they have one."""
    texts = ["".join(p.text for p in walk(marker) if isinstance(p, Literal)) for marker in markers]
    return one_of(min(text, key=lambda char: char.isalnum() or char.isspace()) for text in texts)


def turn_ends(format: Format) -> list[str]:
    return [format.end, *(each(format.messages.separator) if format.messages else ())]


def after_arguments(format: Format, style: Calls) -> list[str]:
    """Markup that ends a call, even while an argument is open."""
    styles = [other for other in each(format.calls) if other.section == style.section]
    closers = [call.closer for other in styles for call in call_markers(other).calls]
    section_closers = [section.closer for section in call_markers(style).sections]
    message_ends = [*turn_ends(format), *format.stops] if format.messages else []
    return [*closers, *section_closers, *message_ends]


def last_of_head(head: str) -> list[str]:
    """The tag after the key, such as `<arg_value>`. The parser takes a second one for a slip."""
    return re.findall(r"<[^<>]*>", HOLE.split(head)[-1])[-1:]


def openers_in_value(format: Format, head: str) -> list[Node]:
    """Markup after which the parser does not let an undeclared key end a value."""
    openers = [sides.opener for style in markers_of(format).styles for sides in chain(*style)]
    stems = [node for node in exclusions(format, [head]) if isinstance(node, Literal)]
    words = [Literal(re.sub(r"(?<=\w)\W+$", "", stem.text)) for stem in stems]
    return [*words, *exclusions(format, openers)]


def _closers_in_calls(format: Format) -> list[str]:
    """Of raw values, and of the calls that hold them. In prose, one is removed, or costs a call."""
    closers = []
    for style in each(format.calls):
        bodies = [value_sides(body) for body in style.bodies if isinstance(body, Params)]
        closers += [sides.closer for sides in (*bodies, *chain(*call_markers(style))) if bodies]
        closers += [body.quote for body in style.bodies if isinstance(body, Struct)]
    return closers


def in_prose(format: Format) -> list[str]:
    """Markup that is live in reasoning and content alike."""
    markers = markers_of(format)
    live = [*format.stops, *turn_ends(format), *[content.closer for content in markers.content]]
    if format.messages is not None:
        return [*live, *format.controls, *_closers_in_calls(format)]
    live += [*format.sibling_markers, *_closers_in_calls(format)]
    live += [content.opener for content in markers.content]
    for sections, calls in markers.styles:
        live += [sides.opener for sides in (*sections, *calls)]
        # A closer by itself is removed from the text, whatever brackets come before its tag.
        for closer in [sides.closer.strip() for sides in (*sections, *calls)]:
            live.append(closer if closer.startswith(format.controls) else closer.lstrip("]`\n"))
    return live
