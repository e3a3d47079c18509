"""The one incremental machine.

A reader is a generator. It yields a state, which says what markers are live, and is sent the edge
that matched. Waiting for text, holding back what may be a marker and passing on the rest all happen
here, so readers are written as if the whole output were at hand.
"""

import re
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, TypeVar

from .._core.events import Event
from .patterns import SENTINEL, Hole, Pattern, to_regex
from .rope import Rope

T = TypeVar("T")
Reader: TypeAlias = Generator["State", "Edge", T]

_QUOTES = ('""', "''")
NEVER: Callable[[str], bool] = ().__contains__


@dataclass(slots=True, eq=False)
class Edge:
    """A way out of a state: `pattern` is consumed, provided that `ahead` follows it."""

    kind: str
    pattern: Pattern = ()
    ahead: Pattern = ()
    lead: str = ""
    """Framing that is removed from the text before it."""
    peek: bool = False
    """Leave the pattern for the next state to read."""
    target: Any = None
    holes: dict[str, tuple[int, Hole]] = field(default_factory=dict)


END = Edge("end")
"""The output ended, or was cut, before any edge matched."""

OTHER = Edge("other")
"""What comes next is none of the things expected."""


class Sink(Protocol):
    """Where the text between markers goes."""

    event: Callable[[str], Event] | None
    """Set while plain text needs no work but to become this event, and to be given to `keep`."""

    def write(self, text: str) -> None: ...

    def keep(self, text: str) -> None: ...


class State(Protocol):
    is_plain: Callable[[str], bool]
    """Whether text holds no character that means anything in this state."""

    def scan(self, machine: "Machine") -> Edge | None:
        """Read on, and return the edge that matched, or None to wait for more text."""


class Machine:
    """Runs a reader over text that arrives in pieces."""

    __slots__ = (
        "_edge", "_mark", "_match", "_matched_from", "_reader", "_state", "_tape", "_taped",
        "base", "cut", "end", "event", "is_plain", "passed", "pos", "sink", "text", "unended",
    )  # fmt: skip

    sink: Sink
    event: Callable[[str], Event]
    _match: re.Match[str]

    def __init__(self) -> None:
        self.text = ""
        """Text in hand; between pushes, only what is held back."""
        self.base = 0
        """The offset of `text` in the output."""
        self.pos = self.end = 0
        self.unended = True
        """Whether `text` ends in the sentinel."""
        self.cut = False
        """Whether a reader has met the place where the length limit cut the output."""
        self.is_plain = NEVER
        self.passed: list[str] = []
        """Plain text that went round the machine, straight into an event."""
        self._tape: Rope | None = None
        self._mark = self._taped = self._matched_from = 0
        self._edge = END

    def start(self, reader: Reader[None]) -> None:
        self._reader = reader
        self._state = next(reader)

    def push(self, delta: str) -> None:
        """Read as far as can be decided, and hold the rest."""
        self._load(delta, SENTINEL)
        state = self._state
        while (edge := state.scan(self)) is not None:
            state = self._reader.send(edge)
        self._state = state
        self._tape_up_to(self.pos)
        self.base += self.pos
        self.text = self.text[self.pos : -1]
        self.pos = 0
        event = None if self.text else self.sink.event
        if event is None:
            self.is_plain = NEVER
        else:
            self.is_plain, self.event = state.is_plain, event

    def finish(self, delta: str, *, cut: bool) -> None:
        """Read the last text. Cut text is read as if more might come, up to the first doubt."""
        self.unended = cut
        self._load(delta, SENTINEL if cut else "")
        self.is_plain = NEVER
        state = self._state
        try:
            while True:
                edge = None if self.cut else state.scan(self)
                if edge is None:
                    self.cut, edge = cut, END
                state = self._reader.send(edge)
        except StopIteration:
            self._tape = None

    def settle(self) -> None:
        """Account for the text that went round the machine."""
        text = "".join(self.passed)
        self.passed.clear()
        self.sink.keep(text)
        self.base += len(text)
        if self._tape is not None:
            self._tape.add(text[max(self._taped + len(text) - self.base, 0) :])
            self._taped = self.base

    def _load(self, delta: str, sentinel: str) -> None:
        if self.passed:
            self.settle()
        self.text = f"{self.text}{delta}{sentinel}"
        self.end = len(self.text) - len(sentinel)

    def take(self, edge: Edge, match: re.Match[str], start: int, end: int) -> Edge:
        """Follow an edge whose match, with its lead, is `text[start:end]`."""
        self._edge, self._match, self._matched_from = edge, match, start
        self.pos = match.start() if edge.peek else end
        return edge

    @property
    def offset(self) -> int:
        """How much of the output has been read."""
        return self.base + self.pos

    @property
    def match_offset(self) -> int:
        """Where the last match began, with its lead."""
        return self.base + self._matched_from

    def matched(self) -> str:
        """What the last edge consumed."""
        return self.text[self._matched_from : self.pos]

    def hole(self, name: str) -> str | None:
        """What stood in a hole of the last edge, without its quotes."""
        if name not in self._edge.holes:
            return None
        group, hole = self._edge.holes[name]
        text: str | None = self._match[group]
        return text[1:-1] if hole.quotable and text and text[0] + text[1:][-1:] in _QUOTES else text

    def take_rest(self) -> str:
        """Consume what is left after `END`: nothing, or the start of a cut marker."""
        rest, self.pos = self.text[self.pos : self.end], self.end
        return rest

    def unread(self, text: str) -> None:
        """Go back over `text`, which is what was read last."""
        if len(text) <= self.pos:
            self.pos -= len(text)
            return
        self._tape_up_to(self.pos)
        shift = len(text) - self.pos
        self.text = text + self.text[self.pos :]
        self.base, self.end, self.pos = self.base - shift, self.end + shift, 0

    def record(self, offset: int | None) -> None:
        """Keep the raw text from `offset`, which is in hand, on. None stops it."""
        self._tape = None if offset is None else Rope()
        self._mark = self._taped = offset or 0

    def recorded(self) -> tuple[int, str]:
        """Where the recording began, and the raw text read since."""
        assert self._tape is not None
        self._tape_up_to(self.pos)
        return self._mark, self._tape.text()[: self.offset - self._mark]

    def _tape_up_to(self, pos: int) -> None:
        if self._tape is not None and self.base + pos > self._taped:
            self._tape.add(self.text[self._taped - self.base : pos])
            self._taped = self.base + pos


class _Edges:
    """Edges in order of priority. Each of their two expressions is compiled on first use."""

    def __init__(self, edges: tuple[Edge, ...]) -> None:
        self._edges = edges
        self._by_group: dict[int | None, Edge] = {}
        self._regexes: list[re.Pattern[str] | None] = [None, None]

    def _compile(self, unended: bool) -> re.Pattern[str]:
        options, groups = [], 0
        for edge in self._edges:
            holes: list[Hole] = []
            first, rest = self._split(edge.pattern)
            consumed = to_regex(rest, unended=unended, holes=holes)
            options.append(f"{re.escape(first)}{consumed}(){to_regex(edge.ahead, unended=unended)}")
            edge.holes = {hole.name: (groups + n, hole) for n, hole in enumerate(holes, 1)}
            groups += len(holes) + 1
            self._by_group[groups] = edge  # the empty group names the edge and marks its end
        regex = self._regexes[unended] = re.compile("|".join(options) or "(?!)")
        return regex

    def _split(self, pattern: Pattern) -> tuple[str, Pattern]:
        """What must be there before an edge can match or wait, and the rest."""
        return "", pattern


class Expect(_Edges):
    """A state in which one of the edges matches right here, or `OTHER` does."""

    def __init__(self, *edges: Edge) -> None:
        super().__init__(edges)
        self.is_plain = NEVER

    def scan(self, machine: Machine) -> Edge | None:
        regex = self._regexes[machine.unended] or self._compile(machine.unended)
        match = regex.match(machine.text, machine.pos)
        if match is None:
            return OTHER
        if match.end() > machine.end:
            return None
        group = match.lastindex or 0
        return machine.take(self._by_group[group], match, machine.pos, match.end(group))


class Until(_Edges):
    """A state that sends text to the sink up to the leftmost edge. Edges begin with a literal."""

    def __init__(self, *edges: Edge, special: str = "") -> None:
        super().__init__(edges)
        leads = [edge.lead for edge in edges]
        self._lead_chars = "".join(set("".join(leads)))
        self._lead_length = max(map(len, leads), default=0)
        starts = [self._split(edge.pattern)[0] for edge in edges]
        self.is_plain: Callable[[str], bool]
        self.is_plain = frozenset([*starts, *self._lead_chars, *special]).isdisjoint

    def _split(self, pattern: Pattern) -> tuple[str, Pattern]:
        first = pattern[0]
        assert isinstance(first, str)
        return first[0], (first[1:], *pattern[1:])

    def scan(self, machine: Machine) -> Edge | None:
        text, pos = machine.text, machine.pos
        regex = self._regexes[machine.unended] or self._compile(machine.unended)
        match = regex.search(text, pos)
        stop = machine.end if match is None else match.start()
        edge = None
        if match is not None and match.end() <= machine.end:
            edge = self._by_group[match.lastindex]
            chars, length = edge.lead, len(edge.lead)
        else:
            chars, length = self._lead_chars, self._lead_length * machine.unended
        while length and stop > pos and text[stop - 1] in chars:
            stop, length = stop - 1, length - 1
        if stop > pos:
            machine.sink.write(text[pos:stop])
        if match is None or edge is None:
            machine.pos = stop
            return None
        return machine.take(edge, match, stop, match.end(match.lastindex or 0))
