"""From a piece of template to the pattern that reads it, with the slack that models need."""

import re
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from ..._core.description import Elements, Format, Params
from ..._core.limits import MAX_HEADER
from ..._core.markers import Sides
from ..._core.template import HOLE, each
from .edges import Edge
from .misspelling import misspellings
from .patterns import BLANK, Atom, Hole, Pattern, Run, UpTo, either, none_of, optional

_PIECE = re.compile(rf' (\w+)="\$([a-z_]+)"|{HOLE.pattern}|\s+')
_NEEDED_ATTRIBUTES = ("name", "key")
_QUOTES = "\"'"
_AFTER_A_WORD = "<>[]{}()\"'`,;="


class Marker(NamedTuple):
    """Markup, and the framing whitespace that the template writes on each side of it."""

    lead: str
    pattern: Pattern
    trail: str
    text: str

    @property
    def opening(self) -> Pattern:
        """As much as comes before the first hole."""
        atoms = list(takewhile(lambda atom: isinstance(atom, str | Run), self.pattern))
        while atoms[-1:] == [BLANK]:
            atoms.pop()
        return tuple(atoms)


class Markup:
    """Compiles the templates of one format."""

    def __init__(self, format: Format) -> None:
        self.controls, self.has_messages = format.controls, format.messages is not None
        self.siblings = format.sibling_markers
        self._marker_starts = "".join(sorted({"<", *[control[0] for control in format.controls]}))
        bodies = [body for style in each(format.calls) for body in style.bodies]
        firsts = [b.template.lstrip()[0] for b in bodies if isinstance(b, Params | Elements)]
        ends = _AFTER_A_WORD + re.sub(rf"[\w.:/{re.escape(_AFTER_A_WORD)}-]", "", "".join(firsts))
        self._word: Pattern = (Run(r"\w", 1, 1), Run(none_of(ends, r"\s"), 0, MAX_HEADER - 1))
        """A name that no markup delimits on both sides."""
        separators = each(format.messages.separator) if format.messages else ()
        self._message_ends = (*format.stops, *separators)
        self.stops: list[Pattern] = [(stop,) for stop in format.stops]
        stop = either(*self.stops)
        self.end: Pattern = (either((None,), (stop,)),)
        """The end of the turn: that of the output, or a stop token."""
        self.last: Pattern = (either((None,), (stop, BLANK, *self.end)),)
        """The same, with nothing but padding after it."""

    def marker(self, text: str) -> Marker:
        core = text.strip()
        lead = text[: len(text) - len(text.lstrip())]
        return Marker(lead, self._pattern(core), text[len(lead) + len(core) :], core)

    def region(self, alternatives: tuple[Sides, ...]) -> tuple[list[Marker], list[Marker]]:
        """The openers and the closers of a region of text."""
        pairs = [[self.marker(side) for side in sides] for sides in alternatives]
        openers, closers = ([pair[n] for pair in pairs if pair[n].pattern] for n in (0, 1))
        return openers, closers

    def misspelt(self, marker: str, rest: Edge) -> list[Edge]:
        """The edge, with a misspelling of the marker before its pattern, if that can be told."""
        pattern = misspellings(marker, self.controls)
        return [replace(rest, pattern=(*pattern, *rest.pattern), misspelt=marker)] * bool(pattern)

    def last_marker(self, text: str) -> str:
        """The control or the tag without holes in which a longer piece of template ends."""
        controls = "".join(f"{re.escape(control)}|" for control in self.controls)
        found = re.search(rf"(?<=.)(?:{controls}<[^<>$]+>)\Z", text.strip(), re.DOTALL)
        return found[0] if found else ""

    def is_whole_control(self, atom: Atom) -> bool:
        """Whether the atom is a control that is a marker by itself, and not a part of a tag."""
        return atom in self.controls and str(atom).endswith((">", "]"))

    def holds_control(self, pattern: Pattern) -> bool:
        return any(atom in self.controls for atom in pattern)

    def is_control(self, pattern: Pattern) -> bool:
        return bool(pattern) and str(pattern[0]).startswith(self.controls)

    def _pattern(self, text: str) -> Pattern:
        atoms: list[Atom] = []
        position = 0
        for piece in _PIECE.finditer(text):
            atoms += self._literal(text[position : piece.start()])
            position = piece.end()
            following = text[position : position + 1]
            if piece[1]:
                atoms += _attribute(piece[1], piece[2], following)
            elif (name := piece[3] or piece[4]) == "any":
                later = HOLE.sub(" ", text[position:]).split()
                atoms.append(UpTo((*later, *self._message_ends, "\n")))
            elif name == "key" and following != "<" and text.startswith(self.controls):
                atoms.append(Hole(name, (UpTo((following, *self.controls)),)))
            elif name == "name" and not (following and piece.start()):
                atoms += BLANK, Hole(name, self._word), BLANK
            elif name:
                atoms += self._hole(
                    name,
                    text[position : position + 2],
                    _QUOTES * text.endswith("=", 0, piece.start()),
                )
            else:
                atoms.append(BLANK)
        return (*atoms, *self._literal(text[position:]))

    def _literal(self, text: str) -> list[Atom]:
        """Literal text, allowing for the spaces between tags and around control tokens."""
        for control in self.controls:
            before, found, after = text.partition(control)
            if found and text != control:
                atoms = self._literal(before)
                if before[-1:].isalnum():
                    atoms.append(BLANK)
                atoms.append(control)
                return [*atoms, BLANK, *self._literal(after)] if after else atoms
        before, found, after = text.partition("><")
        if found:
            return [f"{before}>", BLANK, *self._literal(f"<{after}")]
        return [text] if text else []

    def _hole(self, name: str, following: str, quotes: str) -> list[Atom]:
        if name == "key":  # it may hold a `<` that begins no tag
            chars = none_of(f"{following[:1]}<\n")
            less_than = optional("<", Run(none_of(f"{following}</>|｜\n"), 1, 1), Run(chars))
            return [Hole(name, (Run(chars, 1), less_than, less_than), quotes)]
        chars = none_of(f"{following[:1]}{self._marker_starts}\n")
        return [BLANK, Hole(name, (Run(chars, 1),), quotes), BLANK]


def _attribute(attribute: str, hole: str, following: str) -> list[Atom]:
    """` attribute="$hole"`, in double quotes, single quotes or none."""
    value = either(
        ('"', Run('[^"]'), '"'),
        ("'", Run("[^']"), "'"),
        (Run(none_of(f"\"'<>{following.strip()}", r"\s"), 1),),
    )
    atoms: list[Atom] = [attribute, BLANK, "=", BLANK, Hole(hole, (value,), _QUOTES), BLANK]
    return [Run(r"[ \t\r\n]", 1), *atoms] if hole in _NEEDED_ATTRIBUTES else [optional(*atoms)]
