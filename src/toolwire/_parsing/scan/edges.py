"""Edges: the ways out of a state."""

from dataclasses import dataclass
from enum import Enum, auto

from .patterns import BLANK, Pattern


class Kind:
    """What an edge means. Its reader is sent this: a member of an enum, or a small record."""

    __slots__ = ()
    __hash__ = object.__hash__  # that of an enum is written in Python


class Outcome(Kind, Enum):
    MATCH = auto()  # the state's only edge matched

    OTHER = auto()  # what comes next is none of the things expected

    END = auto()  # the output ended, or was cut, before any edge matched


MATCH, OTHER, END = Outcome.MATCH, Outcome.OTHER, Outcome.END


@dataclass(slots=True, eq=False)
class Edge:
    """`pattern` is consumed, provided that `ahead` follows it."""

    kind: Kind
    pattern: Pattern = ()
    ahead: Pattern = ()
    lead: str = ""  # framing that is removed from the text before it
    peek: bool = False  # leave the pattern for the next state to read
    never_waits: bool = False
    """It matches only text that is all in hand, so later edges must reach the same result."""
    misspelt: str = ""  # the marker of which the pattern begins with a misspelling

    def after_blank(self) -> "Edge":
        """For a state that expects it here, after any whitespace."""
        pattern, ahead = (
            ((), (*self.pattern, *self.ahead)) if self.peek else (self.pattern, self.ahead)
        )
        return Edge(self.kind, (BLANK, *pattern), ahead, misspelt=self.misspelt)
