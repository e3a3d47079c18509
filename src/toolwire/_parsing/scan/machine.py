"""The one incremental machine.

A reader is a generator. It yields a state, which says what markers are live, and is sent the kind
of the edge that matched. Waiting for text, holding back what may be a marker and passing on the
rest all happen here, so readers are written as if the whole output were at hand.
"""

import re
from collections.abc import Callable, Generator
from typing import Protocol, TypeAlias, TypeVar

from ..._core.markers import BEFORE_A_MENTION
from .edges import END, Edge, Kind
from .patterns import SENTINEL
from .roles import HOLE_ROLES, Mark, Roles
from .sinks import NewEvent, Rope, Sink

T = TypeVar("T")
Reader: TypeAlias = Generator["State", Kind, T]

Holes: TypeAlias = dict[str, tuple[int, str]]
"""The group of each hole of an edge, and the quotes that may stand around it."""

Skimmed: TypeAlias = tuple[str, str, str]
"""Text as the part that is surely no markup, that part as an event shows it, and the rest."""

MUST_PUSH: Skimmed = "", "", ""
NEVER: Callable[[str], bool] = ().__contains__

_LONG_HOLD, _STEP = 256, 128
"""Held text is matched anew for each piece. Past this length, only once for each step."""

_MAX_SECOND_READINGS, _LONG_READING = 24, 2048
"""That came to nothing, in one turn. A model that loops must not cost more than linear time."""

NOTHING_KNOWN: dict[str, Skimmed] = {}
_NO_EDGE, _NO_MATCH = Edge(END), next(re.finditer("", ""))


class State(Protocol):
    is_plain: Callable[[str], bool]
    """Whether text holds no character that means anything in this state."""

    known: dict[str, Skimmed]  # what `skim` has said of short texts

    def skim(self, text: str) -> Skimmed:
        """`MUST_PUSH` if `scan` has to read it."""

    def scan(self, machine: "Machine") -> Kind | None:
        """Read on, and return the kind of the edge that matched, or None to wait for more text."""


class Machine:
    """Runs a reader over text that arrives in pieces."""

    __slots__ = (
        "_reader", "_state", "_tape", "base", "cut", "edge", "end", "holes",
        "is_ending_known", "is_plain", "is_ready", "known", "match", "matched_from", "new_event",
        "passed", "pos", "roles", "second_readings", "sink", "text", "unclosed", "unended",
    )  # fmt: skip

    def __init__(self, sink: Sink, roles: Roles | None = None) -> None:
        self.sink, self.roles = sink, roles
        self.text = ""  # text in hand; between pushes, only what is held back
        self.base = 0  # the offset of `text` in the output
        self.pos = self.end = 0
        self.unended = True  # whether `text` ends in the sentinel
        self.cut = False  # whether a reader has met the place where the length limit cut the output
        self.is_ending_known = True  # false if nobody has said whether the output was cut
        # Those of the state and the sink between pushes, at hand for each token.
        self.known, self.is_plain, self.is_ready = NOTHING_KNOWN, NEVER, False
        self.new_event: NewEvent | None = None
        self.passed: list[str] = []
        """Text that went round the reader and the sink, and is not yet accounted for."""
        self.edge, self.match, self.matched_from = _NO_EDGE, _NO_MATCH, 0
        """The last edge that matched, and where it began with its lead."""
        self.unclosed: set[int] = set()
        """An offset in each opener that looking ahead has found no closer for."""
        self.second_readings = 0  # how often a repair failed, or much text was read in vain
        self.holes: Holes = {}
        self._state: State | None = None  # before the start and after the end
        self._tape = Rope()  # the raw text before `base`

    def start(self, reader: Reader[None]) -> None:
        self._reader = reader
        self._state = next(reader)

    def skim(self, text: str) -> Skimmed:
        """What can be decided without the reader, of the held text with the next piece."""
        state, held = self._state, len(self.text)
        if state is None:
            return MUST_PUSH
        if held > _LONG_HOLD and held // _STEP == len(text) // _STEP:
            return "", "", text
        skimmed = state.skim(text)
        self.is_plain = state.is_plain if self.is_ready else NEVER
        return skimmed

    def push(self, delta: str) -> None:
        """Read as far as can be decided, and hold the rest."""
        if self.passed:
            self.settle()
        self.text = text = f"{self.text}{delta}{SENTINEL}"
        self.end = len(text) - 1
        state, send = self._state, self._reader.send
        assert state is not None
        while self.pos < self.end and (found := state.scan(self)) is not None:
            state = send(found)
        text, pos, sink = self.text, self.pos, self.sink
        self._tape.add(text[:pos])
        self.text, self.base, self.pos = text[pos:-1], self.base + pos, 0
        self._state, self.known, self.match = state, state.known, _NO_MATCH
        self.is_ready, self.new_event = sink.is_ready, sink.new_event
        self.is_plain = state.is_plain if self.is_ready else NEVER

    def finish(self, delta: str, *, cut: bool) -> None:
        """Read the last text. Cut text is read as if more might come, up to the first doubt."""
        self.settle()
        self.text += delta + SENTINEL * cut
        self.end, self.unended = len(self.text) - cut, cut
        state, self._state, self.is_plain = self._state, None, NEVER
        assert state is not None
        send, self.known = self._reader.send, NOTHING_KNOWN
        try:
            while True:
                while not self.cut and (found := state.scan(self)) is not None:
                    state = send(found)
                self.cut = cut
                state = send(END)
        except StopIteration:
            self.text = self.text[: self.end]

    def settle(self) -> None:
        """Account for the text that went round the machine."""
        if not (text := "".join(self.passed)):
            return
        self.passed.clear()
        self.sink.keep(text)
        if self.roles is not None:
            self.roles.mark(self.sink.role, self.base, self.base + len(text))
        self._tape.add(text)
        self.base += len(text)

    @property
    def offset(self) -> int:
        """How much of the output has been read."""
        return self.base + self.pos

    @property
    def match_offset(self) -> int:
        """Where the last match began, with its lead."""
        return self.base + self.matched_from

    @property
    def match_span(self) -> tuple[int, int]:
        return self.base + self.matched_from, self.base + self.pos

    def end_of_text(self, found: Kind) -> int:
        """Where the text ends that an `Until` has passed on."""
        return self.offset if found is END else self.match_offset

    def matched(self) -> str:
        """What the last edge consumed."""
        return self.text[self.matched_from : self.pos]

    def may_be_mention(self) -> bool:
        """Whether the last match follows a space, bracket or quote, as one in a sentence would."""
        text = self.recorded(max(self.match_offset - 1, 0))
        return text.startswith(BEFORE_A_MENTION) and not text[1:2].isspace()

    def keep_match(self) -> None:
        """What the last edge consumed is no markup after all, so it goes to the sink."""
        self.sink.write(self.matched())
        self.mark(self.sink.role, self.match_offset, self.offset)

    def mark(self, mark: Mark, start: int, end: int) -> None:
        if self.roles is not None:
            self.roles.mark(mark, start, end)

    def mark_holes(self) -> None:
        for name in self.holes.keys() & HOLE_ROLES:
            text = self.hole(name) or ""
            text = text.strip() if HOLE_ROLES[name] == "name" else text
            if text and not (name == "id" and "name" in self.holes):
                start = self.base + self.text.index(text, self.hole_span(name)[0] - self.base)
                self.mark(HOLE_ROLES[name], start, start + len(text))

    def hole(self, name: str) -> str | None:
        """What stood in a hole of the last edge, without its quotes."""
        if name not in self.holes:
            return None
        group, quotes = self.holes[name]
        text: str | None = self.match[group]
        if quotes and text and text[0] in quotes and text[-1] == text[0] != text:
            return text[1:-1]
        return text

    def hole_span(self, name: str) -> tuple[int, int]:
        start, end = self.match.span(self.holes[name][0])
        return self.base + start, self.base + end

    def take_rest(self) -> str:
        """Consume what is left after `END`: nothing, or the start of a cut marker."""
        rest, self.pos = self.text[self.pos : self.end], self.end
        return rest

    def recorded(self, start: int, end: int | None = None) -> str:
        """The raw text that has been read from `start` on, or up to `end`."""
        if end is not None:
            return self.recorded(start)[: end - start]
        if start >= self.base:
            return self.text[start - self.base : self.pos]
        return self._tape.since(start) + self.text[: self.pos]

    def since(self, start: int) -> str:
        """The same between pieces, with the text that is held."""
        self.settle()
        return self.recorded(start) + self.text[self.pos :]

    def go_back(self, offset: int) -> None:
        """To read from there once more. A cut that has been met still stands."""
        if self.roles is not None:
            self.roles.forget(offset)
        if offset < self.base:
            self.text = self._tape.take(offset) + self.text
            self.base, self.end = offset, self.end + self.base - offset
        self.pos = offset - self.base

    def unmatch(self) -> None:
        self.go_back(self.match_offset)

    def read_again(self, offset: int) -> None:
        """`go_back`, as if nothing after that place had been seen."""
        self.go_back(offset)
        self.cut = False

    @property
    def may_read_again(self) -> bool:
        return self.second_readings < _MAX_SECOND_READINGS

    def count_reading(self, start: int) -> None:
        """The text from `start` on has been looked through in vain."""
        self.second_readings += self.offset - start > _LONG_READING

    def go_back_within_limit(self, offset: int) -> bool:
        """`go_back`, after a look ahead that was in vain. False if there have been too many."""
        if self.offset - offset > _LONG_READING and not self.may_read_again:
            return False
        self.count_reading(offset)
        self.go_back(offset)
        return True
