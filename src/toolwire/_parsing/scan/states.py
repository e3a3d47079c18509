"""The two states that are made of edges: expecting one right here, or reading up to one."""

import re
from collections.abc import Callable

from ..._core.exact_json import quote
from .edges import MATCH, OTHER, Edge, Kind
from .machine import MUST_PUSH, NEVER, Holes, Machine, Skimmed
from .patterns import SENTINEL, Atom, Hole, Pattern, begins_with_literal, to_regex

MUST_ESCAPE = "".join(['"\\', *map(chr, range(32))])
_MAX_KNOWN, _LONGEST_KNOWN = 1024, 200


class _Edges:
    """Edges in order of priority. Each of their two expressions is compiled on first use."""

    def __init__(self, edges: tuple[Edge, ...]) -> None:
        self._edges = edges
        self._by_group: dict[int | None, tuple[Edge, Holes]] = {}
        self._regexes: list[re.Pattern[str] | None] = [None, None]
        self.known: dict[str, Skimmed] = {}

    def _remember(self, text: str, answer: Skimmed) -> Skimmed:
        """The same few tokens arrive again and again, and a look-up beats a match."""
        if len(text) <= _LONGEST_KNOWN:
            if len(self.known) >= _MAX_KNOWN:
                self.known.clear()
            self.known[text] = answer
        return answer

    def compile(self, unended: bool) -> re.Pattern[str]:
        options, groups = [], 0
        for edge in self._edges:
            holes: list[Hole] = []
            first, rest = self._split(edge.pattern)
            consumed = to_regex(rest, unended=unended and not edge.never_waits, holes=holes)
            ahead = to_regex(edge.ahead, unended=unended)
            if unended and edge.never_waits:
                ahead = rf"(?>{ahead})(?!\Z)"
            options.append(f"{re.escape(first)}{consumed}(){ahead}")
            named = {hole.name: (groups + n, hole.quotes) for n, hole in enumerate(holes, 1)}
            groups += len(holes) + 1
            self._by_group[groups] = edge, named  # the empty group names the edge, and its end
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

    def skim(self, text: str) -> Skimmed:
        match = (self._regexes[True] or self.compile(True)).match(text + SENTINEL)
        waits = match and match.end() > len(text)
        return self._remember(text, ("", "", text) if waits else MUST_PUSH)

    def scan(self, machine: Machine) -> Kind | None:
        unended, pos = machine.unended, machine.pos
        match = (self._regexes[unended] or self.compile(unended)).match(machine.text, pos)
        if match is None:
            return OTHER
        if unended and match.end() > machine.end:
            return None
        group = match.lastindex or 0
        machine.edge, machine.holes = self._by_group[group]
        machine.match, machine.matched_from = match, pos
        machine.pos = match.end(group)
        if machine.roles is not None:
            machine.mark_holes()
        return machine.edge.kind


def maybe(*pattern: Atom, ahead: Pattern = ()) -> Expect:
    """A state that gives `MATCH` if this stands right here."""
    return Expect(Edge(MATCH, pattern, ahead))


class Until(_Edges):
    """A state that sends text to the sink up to the leftmost edge. Edges begin with a literal."""

    def __init__(self, *edges: Edge, in_string: bool = False) -> None:
        """Text that is `in_string` goes to a sink that writes it as the inside of a JSON string."""
        super().__init__(edges)
        self._in_string, special = in_string, MUST_ESCAPE * in_string
        leads = [edge.lead for edge in edges]
        self._lead_chars = "".join(set("".join(leads)))
        self._lead_length = max(map(len, leads), default=0)
        self.starts = starts = "".join(sorted({self._split(edge.pattern)[0] for edge in edges}))
        self._has_no_start = frozenset(map(self._telling_char, edges)).isdisjoint
        self.is_plain: Callable[[str], bool]
        self.is_plain = frozenset([*starts, *self._lead_chars, *special]).isdisjoint

    @classmethod
    def before(cls, patterns: list[Pattern], *edges: Edge) -> "Until":
        """Reads through one of the edges, or stops before one of the patterns."""
        literal = filter(begins_with_literal, patterns)
        return cls(*edges, *[Edge(MATCH, pattern, peek=True) for pattern in literal])

    def _split(self, pattern: Pattern) -> tuple[str, Pattern]:
        first = pattern[0]
        assert isinstance(first, str)
        return first[0], (first[1:], *pattern[1:])

    def _telling_char(self, edge: Edge) -> str:
        """A character without which no match begins. A lead before it is held back anyway."""
        first = str(edge.pattern[0])
        return first[1] if len(first) > 1 and first[0] in self._lead_chars else first[0]

    def skim(self, text: str) -> Skimmed:
        stop = len(text)
        if not self._has_no_start(text):
            match = (self._regexes[True] or self.compile(True)).search(text + SENTINEL)
            if match is not None:
                if match.end() <= stop:
                    return self._remember(text, MUST_PUSH)
                stop = match.start()
        held = self._lead_length
        while held and stop and text[stop - 1] in self._lead_chars:
            stop, held = stop - 1, held - 1
        passes = text[:stop]
        shown = quote(passes)[1:-1] if self._in_string else passes
        return self._remember(text, (passes, shown, text[stop:]))

    def scan(self, machine: Machine) -> Kind | None:
        text, pos = machine.text, machine.pos
        regex = self._regexes[machine.unended] or self.compile(machine.unended)
        match = regex.search(text, pos)
        stop = machine.end if match is None else match.start()
        edge = None
        if match is not None and match.end() <= machine.end:
            edge, machine.holes = self._by_group[match.lastindex]
            chars, length = edge.lead, len(edge.lead)
        else:
            chars, length = self._lead_chars, self._lead_length * machine.unended
        while length and stop > pos and text[stop - 1] in chars:
            stop, length = stop - 1, length - 1
        if stop > pos:
            machine.sink.write(text[pos:stop])
            if machine.roles is not None:
                machine.mark(machine.sink.role, machine.base + pos, machine.base + stop)
        if match is None or edge is None:
            machine.pos = stop
            return None
        machine.edge, machine.match, machine.matched_from = edge, match, stop
        machine.pos = match.start() if edge.peek else match.end(match.lastindex or 0)
        if machine.roles is not None and not edge.peek:
            machine.mark_holes()
        return edge.kind
