"""Patterns of bounded length, which can also say "not yet".

A pattern becomes two regular expressions. One is for text that has ended. The other is for text
that may go on, marked by a last `SENTINEL` character: wherever it would need more text, it matches
through the sentinel. So a match that stops short of the sentinel is one that no later text could
change, which is why chunking cannot matter.
"""

import re
from typing import NamedTuple, TypeAlias

from ..._core.limits import MAX_HEADER

SENTINEL = "\0"
_OUT_OF_TEXT = r"\0?\Z"


class Run(NamedTuple):
    """As many characters of a class as there are, within bounds."""

    chars: str
    least: int = 0
    most: int = MAX_HEADER


class Either(NamedTuple):
    """The first of these that fits."""

    options: "tuple[Pattern, ...]"


class UpTo(NamedTuple):
    """The rest of the line, within bounds, as far as the first of these."""

    stops: tuple[str, ...]


class Not(NamedTuple):
    """What comes next does not match this expression. It waits only for one character."""

    regex: str


class Hole(NamedTuple):
    """Text that the reader wants back."""

    name: str
    inner: "Pattern"
    quotes: str = ""


Atom: TypeAlias = str | Run | Either | UpTo | Not | Hole | None
"""A string is literal text. None is the end of the output."""

Pattern: TypeAlias = tuple[Atom, ...]

BLANK = Run(r"\s")


def either(*options: Pattern) -> Either:
    return Either(tuple(dict.fromkeys(options)))


def optional(*atoms: Atom) -> Either:
    return Either((atoms, ()))


def none_of(chars: str, classes: str = "") -> str:
    """The class of every character but these."""
    return f"[^{re.escape(chars)}{classes}]"


def framing(text: str) -> Pattern:
    """Whitespace that the template writes, of which the model may write less."""
    return (Run(f"[{re.escape(text)}]", 0, len(text)),) if text else ()


def begins_with_literal(pattern: Pattern) -> bool:
    return bool(pattern) and isinstance(pattern[0], str)


def to_regex(pattern: Pattern, *, unended: bool, holes: list[Hole] | None = None) -> str:
    """The pattern's expression. Given `holes`, each hole is a group and is appended to it."""
    pieces: list[str] = []
    for atom in pattern:
        if isinstance(atom, str):
            piece = re.escape(atom)
            if unended and atom:
                prefixes = "".join([f"(?:{re.escape(char)}" for char in atom[:-1]])
                piece = f"(?:{piece}|{prefixes}{'|)' * (len(atom) - 1)}{_OUT_OF_TEXT})"
        elif isinstance(atom, Run):
            piece = f"{atom.chars}{{{atom.least},{atom.most}}}+"
            if unended and atom.least:
                piece = f"(?:{piece}|{_OUT_OF_TEXT})"
            if unended and atom.least < atom.most and len(pieces) == len(pattern) - 1:
                piece += r"(?:\0\Z|)"  # no later atom would notice that the run may grow
        elif isinstance(atom, UpTo):
            stops = (either(*[(stop,) for stop in atom.stops]),)
            stop = to_regex(stops, unended=unended)
            firsts = re.escape("".join(text[:1] for text in atom.stops))
            nul = r"\0(?!\Z)" if unended else r"\0"
            unsure = [re.escape(text[0]) for text in atom.stops if text[:1] not in atom.stops]
            is_end = f"(?!{'|'.join([*unsure, nul])})"
            plain = rf"[^{firsts}\n\0]{{0,{MAX_HEADER}}}+{is_end}"  # far quicker
            piece = f"(?>{plain}|(?:(?!{stop}).){{0,{MAX_HEADER}}}+)"
            if unended:  # wait at a stop that is still arriving
                piece += f"(?:(?!{to_regex(stops, unended=False)}){stop})?+"
        elif isinstance(atom, Either):
            options = [to_regex(option, unended=unended, holes=holes) for option in atom.options]
            piece = f"(?:{'|'.join(options)})" if options else "(?!)"
        elif isinstance(atom, Not):
            piece = rf"(?:\0\Z|(?!{atom.regex}))" if unended else f"(?!{atom.regex})"
        elif isinstance(atom, Hole):
            piece = to_regex(atom.inner, unended=unended)
            if holes is not None:
                holes.append(atom)
                piece = f"({piece})"
        else:
            piece = _OUT_OF_TEXT if unended else r"\Z"
        pieces.append(piece)
    return "".join(pieces)


def compiled(*pattern: Atom) -> re.Pattern[str]:
    """For searching text that has ended."""
    return re.compile(to_regex(pattern, unended=False))
