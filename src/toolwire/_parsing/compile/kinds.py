"""What the edges outside a call mean."""

from dataclasses import dataclass
from enum import Enum, auto

from ..scan import Expect, Kind, Until
from .calls import CallPlan, SectionPlan


class Opening(Enum):
    """How a block of calls begins."""

    SECTION = auto()  # with its opener; if calls have no section, a head follows
    HEAD = auto()  # with a head that is inside its section, or is misspelt
    SHORT = auto()  # with only a marker and a word: `<tool_call>find</tool_call>`
    BARE = auto()  # with a head or a body, and no section's opener
    NO_HEADER = auto()  # with its opener, in a message that is not headed as a call
    UNMARKED = auto()  # with what follows a call's first marker, or follows its name


@dataclass(slots=True)
class Block(Kind):
    opening: Opening
    section: SectionPlan
    call: CallPlan | None = None  # unless its head is still to be read


@dataclass(slots=True)
class ReasoningOpener(Kind):
    inside: Until


@dataclass(slots=True)
class ReasoningCloser(Kind):
    trail: Expect | None  # reads the framing after it


class InProse(Kind, Enum):
    FRAMING = auto()
    MENTION = auto()  # an opener that a sentence goes on after
    FENCE = auto()  # its first line, right before a call
    LAST_STOP = auto()  # a stop token, with nothing but padding after it
    STOP_IN_SENTENCE = auto()
    STOP = auto()
    ANSWER = auto()  # its start, in reasoning that has not been closed
    END_OF_ANSWER = auto()
    LOOKS_LIKE_A_CALL = auto()


class AfterCalls(Kind, Enum):
    """What may follow calls in doubt, if not more of them."""

    END = auto()
    REASONING_CLOSER = auto()
    MESSAGE = auto()


class Stray(Kind, Enum):
    """A marker in prose that belongs to nothing."""

    OUTER = auto()  # the closer of a section or the turn
    ANSWER = auto()
    CALL = auto()  # a call's closer that holds a control token
    INNER = auto()  # such a closer of a value, or any tag in a row of closers
    TAG = auto()  # a closer that any XML could hold
    HEADER = auto()  # of a turn, which only the template writes
    LATE = auto()  # the reasoning's closer, right before a call
    SURE = auto()  # a sibling's marker, or a misspelt one right before a call or the end


class Header(Kind, Enum):
    REASONING = auto()
    ANSWER = auto()
    IGNORED = auto()
