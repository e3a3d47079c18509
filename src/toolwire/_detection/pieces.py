"""The pieces of markup by which a format can be known, cut from its description."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from .._core.description import Calls, Format, Keywords, Struct
from .._core.markers import markers_of
from .._core.template import HOLE, each

Pieces: TypeAlias = frozenset[str]

_PIECE = re.compile(r"\[/?\w+\]|<?[^\s<>]+>?")
_NOT_IN_PROSE = re.compile(r"""[^\w\s"'`=:.,/-]""")


class FormatPieces(NamedTuple):
    all: Pieces
    turn: Pieces

    prose: Pieces
    """Those around reasoning, content and messages."""

    calls: Pieces

    styles: tuple[Pieces, ...]
    """Those of each way of writing calls."""

    parts: tuple[tuple[Pieces, ...], ...]
    """For the first way, those of each alternative for its section, its call and its body."""

    written_prose: Pieces
    written_calls: Pieces

    framed: Pieces
    """Written markup, with the line breaks that the template puts in and around it."""


def is_tag(piece: str) -> bool:
    """Whether a piece is unlike the words and punctuation of a sentence."""
    return _NOT_IN_PROSE.search(piece) is not None


def find(piece: str, text: str) -> int:
    """Like `str.find`, but a piece that begins with a word is not the end of a longer one."""
    at = text.find(piece)
    if at > 0 and piece[0].isalnum():
        found = re.compile(rf"{re.escape(piece)}(?<!\w{re.escape(piece)})").search(text, at)
        return found.start() if found else -1
    return at


@lru_cache(maxsize=512)
def pieces_of(format: Format) -> FormatPieces:
    def pieces(*groups: Iterable[str]) -> Pieces:
        literals = _literals(*groups)
        return frozenset(piece for text in literals for piece in _pieces(text, format.controls))

    regions = [each(format.reasoning), each(format.content), (format.end,)]
    read_only: tuple[str, ...] = ()
    if format.messages:
        regions.append(each(format.messages.separator))
        read_only = (*each(format.messages.preamble), *each(format.messages.ignored))
    styles = [_templates(calls) for calls in each(format.calls)]
    parts = styles[0] if styles else []
    written_prose, written_calls = ([t for group in g for t in group[:1]] for g in (regions, parts))
    turn, prose = pieces([format.turn]), pieces(*regions, read_only)
    calls = pieces(*[group for style in styles for group in style])
    return FormatPieces(
        all=calls.union(prose, turn, format.stops),
        turn=turn,
        prose=prose,
        calls=calls,
        styles=tuple(pieces(*style) for style in styles),
        parts=tuple(tuple(pieces([template]) for template in part) for part in parts),
        written_prose=pieces(written_prose),
        written_calls=pieces(written_calls),
        framed=frozenset(
            text
            for text in _literals(written_prose, written_calls)
            if "\n" in text and is_tag(text)
        ),
    )


@lru_cache(maxsize=4)
def call_tags(formats: tuple[Format, ...]) -> Pieces:
    """Every tag that these formats have in a call."""
    return frozenset(p for format in formats for p in pieces_of(format).calls if is_tag(p))


def reasoning_pairs(format: Format) -> list[tuple[str, str]]:
    """Each opener of the reasoning, with what shows that the reasoning is over."""
    # A message's closer ends other messages too, and may be left out.
    separator = each(format.messages.separator)[0].strip() if format.messages else ""
    return [(opener, separator or closer) for opener, closer in markers_of(format).reasoning_bounds]


def has_tokens_for_prose(format: Format, found: Pieces) -> bool:
    """A model with single tokens for these markers is likelier to write them than one without."""
    return not found.isdisjoint(pieces_of(format).prose.intersection(format.controls))


def _templates(calls: Calls) -> list[tuple[str, ...]]:
    bodies = tuple(
        body.quote if isinstance(body, Struct | Keywords) else body.template
        for body in calls.bodies
    )
    return [each(calls.section), each(calls.call), bodies]


def _literals(*groups: Iterable[str]) -> list[str]:
    templates = [template for group in groups for template in group]
    return [text for template in templates for text in HOLE.sub("\0", template).split("\0")]


def _pieces(text: str, controls: tuple[str, ...]) -> list[str]:
    """Chat templates join markup from parts, so it is cut into single tokens, tags and words."""
    pieces = [control for control in controls if control in text]
    for control in pieces:
        text = text.replace(control, " ")
    for piece in _PIECE.findall(text):
        piece = piece.strip("{}(),:").replace('="', "=")
        if re.search(r"\w\w", piece) or is_tag(piece.strip("<>[];")):
            pieces.append(piece)
    return pieces
