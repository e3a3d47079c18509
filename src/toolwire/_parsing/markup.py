"""From a piece of template to the pattern that reads it, with the slack that models need."""

import re
from typing import NamedTuple

from .._core.description import Format
from .._core.template import HOLE
from .patterns import BLANK, Atom, Either, Hole, Pattern, Run, either, none_of, optional

_PIECE = re.compile(rf' (\w+)="\$([a-z_]+)"|{HOLE.pattern}|\s+')
_NEEDED_ATTRIBUTES = ("name", "key")


class Marker(NamedTuple):
    """Markup, and the framing whitespace that the template writes on each side of it."""

    lead: str
    pattern: Pattern
    trail: str

    @property
    def opening(self) -> Pattern:
        """As much as comes before the first hole."""
        for position, atom in enumerate(self.pattern):
            if isinstance(atom, Hole | Either):
                return self.pattern[:position]
        return self.pattern


class Markup:
    """Compiles the templates of one format."""

    def __init__(self, format: Format) -> None:
        self._controls = format.controls
        self._marker_starts = "".join(sorted({control[0] for control in format.controls}))
        stop = either(*[(stop,) for stop in format.stops])
        self.last: Pattern = (BLANK, either((None,), (stop,)))
        """What follows a stop token that ends the output: nothing, or padding."""
        self.end: Pattern = (either((None,), (stop, *self.last)),)
        """The end of the output, with or without its stop token."""

    def marker(self, text: str) -> Marker:
        core = text.strip()
        lead = text[: len(text) - len(text.lstrip())]
        return Marker(lead, self._pattern(core), text[len(lead) + len(core) :])

    def is_control(self, pattern: Pattern) -> bool:
        return bool(pattern) and str(pattern[0]).startswith(self._controls)

    def _pattern(self, text: str) -> Pattern:
        atoms: list[Atom] = []
        position = 0
        for piece in _PIECE.finditer(text):
            atoms += self._literal(text[position : piece.start()])
            position = piece.end()
            following = text[position : position + 1]
            if piece[1]:
                atoms += _attribute(piece[1], piece[2], following)
            elif name := piece[3] or piece[4]:
                atoms += self._hole(name, following)
            else:
                atoms.append(BLANK)
        return (*atoms, *self._literal(text[position:]))

    def _literal(self, text: str) -> list[Atom]:
        """Literal text, allowing for the spaces that detokenizers put around control tokens."""
        for control in self._controls:
            before, found, after = text.partition(control)
            if found and text != control:
                atoms = self._literal(before)
                if before[-1:].isalnum():
                    atoms.append(BLANK)
                atoms.append(control)
                return [*atoms, BLANK, *self._literal(after)] if after else atoms
        return [text] if text else []

    def _hole(self, name: str, following: str) -> list[Atom]:
        if name == "key":
            return [Hole(name, (Run(none_of(following), 1),))]
        return [BLANK, Hole(name, (Run(none_of(f"{following}{self._marker_starts}\n"), 1),)), BLANK]


def _attribute(attribute: str, hole: str, following: str) -> list[Atom]:
    """` attribute="$hole"`, in double quotes, single quotes or none."""
    value = either(
        ('"', Run('[^"]'), '"'),
        ("'", Run("[^']"), "'"),
        (Run(none_of(f"\"'<>{following.strip()}", r"\s"), 1),),
    )
    atoms: list[Atom] = [attribute, BLANK, "=", BLANK, Hole(hole, (value,), quotable=True), BLANK]
    return [Run(r"\s", 1), *atoms] if hole in _NEEDED_ATTRIBUTES else [optional(*atoms)]


def framing(text: str) -> Pattern:
    """Whitespace that the template writes, of which the model may write less."""
    return (Run(f"[{re.escape(text)}]", 0, len(text)),) if text else ()
