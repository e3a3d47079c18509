"""Edges: the ways out of a state."""

from dataclasses import dataclass, field
from enum import Enum, auto

from .patterns import Pattern


class Kind:
    """What an edge means. Its reader is sent this: a member of an enum, or a small record."""

    __slots__ = ()


class Outcome(Kind, Enum):
    MATCH = auto()
    """The state's only edge matched."""

    OTHER = auto()
    """What comes next is none of the things expected."""

    END = auto()
    """The output ended, or was cut, before any edge matched."""


MATCH, OTHER, END = Outcome.MATCH, Outcome.OTHER, Outcome.END


@dataclass(slots=True, eq=False)
class Edge:
    """`pattern` is consumed, provided that `ahead` follows it."""

    kind: Kind
    pattern: Pattern = ()
    ahead: Pattern = ()
    lead: str = ""
    """Framing that is removed from the text before it."""
    peek: bool = False
    """Leave the pattern for the next state to read."""
    never_waits: bool = False
    """It matches only text that is all in hand, so later edges must reach the same result."""
    holes: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The group of each, and the quotes that may stand around it."""
