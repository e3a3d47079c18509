"""Whether a call is real, given where it stands and what follows it."""

from enum import Enum, IntEnum, auto

from ..repairs import Recovery, allows


class Place(IntEnum):
    """Where a call stands. If several apply, the last of them counts."""

    PROSE = auto()
    QUOTES = auto()  # after a quote or backtick that is open on its line
    END_OF_BLOCK_QUOTE = auto()  # joined to a `>` line, as formats with no gap write a real call
    FENCE = auto()
    FENCED_ANSWER = auto()  # first in a fence that begins the answer
    OPEN_MESSAGE = auto()  # after a message that lacks its closer, or may be mentioning it
    UNMARKED = auto()  # anywhere, if it lacks its opener or has only a fence for one
    ANSWER = auto()  # in a message that is headed for the user
    AFTER_BROKEN_CALL = auto()  # whose value may still be open
    REASONING = auto()
    BLOCK_QUOTE = auto()
    CALL_FREE_REASONING = auto()  # that of a format which makes no calls there
    AFTER_STOP = auto()  # a stop token that stands in a fence
    VALUE = auto()  # the open value of a broken call, which already holds a call

    @property
    def words(self) -> str:
        return next((words for key, words in _WORDS.items() if key in self.name), "before text")


_WORDS = {
    "QUOTES": "in code or quotes", "BLOCK_QUOTE": "on a quoted line", "FENCE": "in a fence",
    "REASONING": "in the reasoning", "STOP": "after a stop token", "VALUE": "in a broken call",
}  # fmt: skip


class Sequel(Enum):
    """What follows a call, and any calls right after it."""

    END = auto()  # nothing but framing, and the closer of the reasoning that they stand in
    LINE_END = auto()  # with its quotes still open
    QUOTATION_END = auto()
    FENCE_AND_END = auto()  # the closer of their fence, and then nothing
    TEXT = auto()
    CUT_CALL = auto()  # the length limit in a later call; no quotation opens right before them
    CUT = auto()  # the length limit, before anything else is known


_END, _LINE_END, _CUT_CALL = Sequel.END, Sequel.LINE_END, Sequel.CUT_CALL
_REAL_BEFORE: dict[Place, dict[Sequel, Recovery]] = {
    Place.QUOTES: {_END: "none", _CUT_CALL: "none", _LINE_END: "none"},
    Place.END_OF_BLOCK_QUOTE: {_END: "none", _CUT_CALL: "none", _LINE_END: "none"},
    Place.FENCE: {_END: "none", _CUT_CALL: "none", Sequel.FENCE_AND_END: "eager"},
    Place.FENCED_ANSWER: {Sequel.FENCE_AND_END: "safe"},
    Place.OPEN_MESSAGE: {_END: "none", _CUT_CALL: "none"},
    Place.UNMARKED: {_END: "none"},
    Place.ANSWER: {_END: "eager"},
    Place.AFTER_BROKEN_CALL: {_END: "none"},
    Place.REASONING: {_END: "safe"},
}
"""The sequels that show a call to be real, each from this level of recovery on."""


def is_real(place: Place, sequel: Sequel, recovery: Recovery) -> bool:
    level = _REAL_BEFORE.get(place, {}).get(sequel)
    return place is Place.PROSE or (level is not None and allows(recovery, level))


def depends_on_sequel(place: Place) -> bool:
    return place in _REAL_BEFORE
