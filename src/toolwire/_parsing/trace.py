"""What each character of an output was to the parser, found by watching the real machine.

All that is watched passes between the machine and its reader, or goes to a sink. Nothing here runs
in ordinary parsing.
"""

import re
from typing import Any, Literal, NamedTuple, TypeAlias, cast, get_args

from .._core.description import Envelope, Format
from .._core.events import Event
from .._core.template import each
from .blocks import BlockReader
from .json_scan import JsonScan
from .machine import END, OTHER, Edge, Machine, Reader, State
from .output import Output
from .plan import Plan, plan_for
from .reader import Start, TurnReader
from .sinks import NOWHERE, Prose
from .states import Until

Role: TypeAlias = Literal["framing", "reasoning", "content", "name", "key", "value"]
ROLES: tuple[Role, ...] = get_args(Role)

_HOLE_ROLES: dict[str, Role] = {
    "id": "name",
    "name": "name",
    "key": "key",
    "word": "value",
    "value": "value",
}
_JSON_TOKEN = re.compile(r'"((?:[^"\\]++|\\.?)*+)"?(\s*+:)?|([^\s,:{}\[\]"]+)', re.DOTALL)


class Span(NamedTuple):
    role: Role
    start: int
    end: int


def trace(text: str, format: Format, start: Start, output: Output, *, cut: bool) -> list[Span]:
    """Spans that cover the text, in order. `output` holds the tools, and must be new."""
    reader = _Reader(plan_for(format), start, output)
    machine = reader.machine
    machine.prepare(text, format)
    machine.finish(text, cut=cut)  # in one piece, so that positions in hand are offsets
    reader.content.settle()
    runs = re.finditer(rb"(.)\1*+", machine.roles, re.DOTALL)
    return [Span(ROLES[run[1][0]], *run.span()) for run in runs]


class _WatchedMachine(Machine):
    """Paints each character with a role. Text that is read again, or given back, is repainted."""

    is_scanning = False

    def prepare(self, text: str, format: Format) -> None:
        self.raw, self.roles = text, bytearray(len(text))
        bodies = [body for calls in each(format.calls) for body in calls.bodies]
        self._name_members = {b.keys.get("name") for b in bodies if isinstance(b, Envelope)}
        self._member_role: Role | None = None
        self._string_start = 0

    def paint(self, role: Role, start: int, end: int) -> None:
        self.roles[start:end] = bytes([ROLES.index(role)]) * (end - start)

    def start(self, reader: Reader[None]) -> None:
        super().start(self._watch(reader))

    def _watch(self, reader: Reader[None]) -> Reader[None]:
        state = next(reader)
        while True:
            start, sink, self.is_scanning = self.pos, self.sink, True
            edge = yield state
            self.is_scanning = False
            is_value = sink is not NOWHERE and not isinstance(sink, _WatchedProse)
            marker = self._paint_step(state, edge, start, is_value)
            try:
                following = reader.send(edge)
            except StopIteration:
                return
            if is_value and isinstance(state, Until) and following is state and self.sink is sink:
                self.paint("value", *marker)  # the value goes on, so the marker was part of it
            state = following

    def _paint_step(self, state: State, edge: Edge, start: int, is_value: bool) -> tuple[int, int]:
        """Paint what was read from `start` up to an edge, and return where its marker lies."""
        end = self.pos
        if isinstance(state, JsonScan):
            self._paint_json(start - 1, end)
            return end, end
        marker = end if edge in (END, OTHER) else min(self.match_offset, end)
        if is_value:
            self.paint("value", start, marker)
        self.paint("framing", marker, end)
        if marker < end:
            self._paint_holes(edge)
        if edge.kind in ("string", "bare"):
            self._string_start = end
        elif edge.kind == "colon":  # only now is a quoted key known from a value
            key = slice(self._string_start, start)
            value_to_key = bytes.maketrans(*[bytes([ROLES.index(r)]) for r in ("value", "key")])
            self.roles[key] = self.roles[key].translate(value_to_key)
        return marker, end

    def _paint_holes(self, edge: Edge) -> None:
        for name, (group, _) in edge.holes.items():
            role, text = _HOLE_ROLES.get(name), self.hole(name) or ""
            if role == "name":
                text = text.strip()
            if edge.kind == "key":  # a member of an envelope, which is no argument
                role = "name" if None in self._name_members else None
                self._member_role = "name" if text in self._name_members else "framing"
            if role and text and not (name == "id" and "name" in edge.holes):
                start = self.raw.index(text, self.match.start(group))
                self.paint(role, start, start + len(text))
        if edge.kind not in ("key", "opener"):
            self._member_role = None

    def _paint_json(self, start: int, end: int) -> None:
        self.paint("framing", start, end)
        for token in _JSON_TOKEN.finditer(self.raw, start, end):
            role = self._member_role or ("key" if token[2] else "value")
            self.paint(role, *token.span(3 if token[3] else 1))


class _WatchedProse:
    """Stands in for the reasoning or the content, and paints what they send on."""

    def __init__(
        self, prose: Prose, role: Role, machine: _WatchedMachine, events: list[Event]
    ) -> None:
        self._prose, self._role, self._machine, self._events = prose, role, machine, events
        self._unsent: list[tuple[int, int]] = []
        self._sent = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._prose, name)

    def write(self, text: str) -> None:
        machine, count = self._machine, len(self._events)
        # A state writes what it is about to pass. A reader gives back what has been passed.
        start = machine.pos if machine.is_scanning else machine.raw.rindex(text, 0, machine.pos)
        machine.paint("framing", start, start + len(text))
        self._unsent.append((start, start + len(text)))
        self._prose.write(text)
        self._paint_last(sum(len(getattr(event, "text", "")) for event in self._events[count:]))

    def settle(self) -> None:
        """Paint the whitespace that only the end of the turn released."""
        self._paint_last(len(self._prose.rope.text()) - self._sent)

    def _paint_last(self, length: int) -> None:
        self._sent += length
        while length > 0:
            start, end = self._unsent.pop()
            self._machine.paint(self._role, max(start, end - length), end)
            length -= end - start


class _WithWatchedMachine(BlockReader):
    machine: _WatchedMachine

    def __init__(self, plan: Plan, output: Output) -> None:
        super().__init__(plan, output)
        self.machine = _WatchedMachine()
        self.machine.sink = NOWHERE
        self.content = _WatchedProse(output.content, "content", self.machine, output.events)
        reasoning = _WatchedProse(output.reasoning, "reasoning", self.machine, output.events)
        output.content, output.reasoning = cast(Any, (self.content, reasoning))


class _Reader(TurnReader, _WithWatchedMachine):
    """The order of the bases swaps the machine after it is made, and before it is started."""
