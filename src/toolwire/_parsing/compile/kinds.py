"""What the edges outside a call mean."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from ..scan.edges import Kind
from ..scan.states import Expect, Until
from .calls import CallPlan, SectionPlan


@dataclass(slots=True)
class ReasoningOpener(Kind):
    inside: Until


@dataclass(slots=True)
class ReasoningCloser(Kind):
    trail: Expect | None
    """Reads the framing after it."""


@dataclass(slots=True)
class SectionStart(Kind):
    """A section's opener. If calls have no section, nothing is consumed, and a head follows."""

    section: SectionPlan


@dataclass(slots=True)
class ShortCall(Kind):
    """A head that is only a marker and a word, with no body: `<tool_call>find</tool_call>`."""

    section: SectionPlan
    call: CallPlan


@dataclass(slots=True)
class BareCall(Kind):
    """A head with no section's opener before it. None stands for one that is still to be read."""

    section: SectionPlan
    call: CallPlan | None


@dataclass(slots=True)
class UnmarkedCall(Kind):
    """What follows a call's first marker, without it. It counts if its closer ends the turn."""

    section: SectionPlan
    call: CallPlan | None = None
    """Set if this is what follows its name: then that is the last word of the prose."""


@dataclass(slots=True)
class NextCall(Kind):
    """A head inside a section."""

    section: SectionPlan
    call: CallPlan


Block: TypeAlias = SectionStart | ShortCall | BareCall | UnmarkedCall | NextCall
"""Each way in which calls begin."""


class InProse(Kind, Enum):
    FRAMING = auto()
    MENTION = auto()
    """An opener that a sentence goes on after."""
    LAST_STOP = auto()
    """A stop token, with nothing but padding after it."""
    STOP_IN_SENTENCE = auto()
    STOP = auto()
    END_OF_ANSWER = auto()
    LOOKS_LIKE_A_CALL = auto()
    ANSWER = auto()
    """The start of the answer, in reasoning that has not been closed."""


class AfterCalls(Kind, Enum):
    """What shows that calls in doubt are no quotation."""

    END = auto()
    REASONING_CLOSER = auto()
    MESSAGE = auto()


class Stray(Kind, Enum):
    """A marker in the content that closes nothing."""

    OUTER = auto()
    """Of a section, the answer or the turn."""
    CONTROL = auto()
    """A call's closer that holds a control token."""
    TAG = auto()
    """A call's closer that any XML could hold."""


class Message(Enum):
    REASONING = auto()
    ANSWER = auto()
    IGNORED = auto()


@dataclass(slots=True)
class Header(Kind):
    message: Message
    is_known: bool = True
    """False if it only has the shape of that message's header."""
