"""Whether a call is real, given where it stands and what follows it."""

from enum import Enum, IntEnum, auto

from ..repairs import Recovery, allows


class Place(IntEnum):
    """Where a call stands. If several apply, the last of them counts."""

    PROSE = auto()
    QUOTES = auto()  # after a quote or backtick that is open on its line
    END_OF_BLOCK_QUOTE = auto()  # joined to the last word of a `>` line
    FENCE = auto()
    FENCED_ANSWER = auto()  # first in a fence that begins the answer
    OPEN_MESSAGE = auto()  # after a message that lacks its closer, or may be mentioning it
    UNMARKED = auto()  # anywhere, if it lacks its opener or has only a fence for one
    ANSWER = auto()  # in a message that is headed for the user
    AFTER_BROKEN_CALL = auto()  # whose value may still be open
    UNDECIDED = auto()  # after what the length limit cut before it was known to be no quotation
    REASONING = auto()
    BLOCK_QUOTE = auto()
    CALL_FREE_REASONING = auto()  # that of a format which makes no calls there
    AFTER_STOP = auto()  # a stop token that stands in a fence
    VALUE = auto()  # the open value of a broken call, which already holds a call


WORDS = {
    Place.QUOTES: "in code or quotes",
    Place.REASONING: "in the reasoning",
    Place.CALL_FREE_REASONING: "in the reasoning",
    Place.AFTER_STOP: "after a stop token",
    Place.UNDECIDED: "in what may be a quotation that the length limit cut",
    **dict.fromkeys((Place.END_OF_BLOCK_QUOTE, Place.BLOCK_QUOTE), "on a quoted line"),
    **dict.fromkeys((Place.FENCE, Place.FENCED_ANSWER), "in a fence"),
    **dict.fromkeys((Place.AFTER_BROKEN_CALL, Place.VALUE), "in a broken call"),
}
"""For diagnostics."""


class Sequel(Enum):
    """What follows a call, and any calls right after it."""

    END = auto()  # nothing but framing, and the closer of the reasoning that they stand in
    LINE_END = auto()  # with its quotes still open
    QUOTATION_END = auto()
    FENCE_AND_END = auto()  # the closer of their fence, and then nothing
    TEXT = auto()
    CUT = auto()  # the length limit, before anything else is known


_END, _LINE_END = Sequel.END, Sequel.LINE_END
_REAL_BEFORE: dict[Place, dict[Sequel, Recovery]] = {
    Place.QUOTES: {_END: "none", _LINE_END: "none"},
    Place.END_OF_BLOCK_QUOTE: {_END: "none", _LINE_END: "none"},
    Place.FENCE: {_END: "none", Sequel.FENCE_AND_END: "eager"},
    Place.FENCED_ANSWER: {Sequel.FENCE_AND_END: "safe"},
    Place.OPEN_MESSAGE: {_END: "none"},
    Place.UNMARKED: {_END: "none"},
    Place.ANSWER: {_END: "eager"},
    Place.AFTER_BROKEN_CALL: {_END: "none"},
    Place.UNDECIDED: {},
    Place.REASONING: {_END: "safe"},
}
"""The sequels that show a call to be real, each from this level of recovery on."""


def is_real(place: Place, sequel: Sequel, recovery: Recovery) -> bool:
    level = _REAL_BEFORE.get(place, {}).get(sequel)
    return level is not None and allows(recovery, level)


def depends_on_sequel(place: Place) -> bool:
    return place in _REAL_BEFORE
