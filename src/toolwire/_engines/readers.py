"""Readers for an engine's parser, which is told less than `Parser` is."""

from functools import lru_cache

from .._core.description import Format, Json, Params
from .._core.markers import markers_of, value_sides
from .._core.template import HOLE, around, each
from .._parsing.call import BrokenCallError
from .._parsing.call_plan import SectionPlan
from .._parsing.machine import NEVER, Edge, Machine, Reader
from .._parsing.output import Output
from .._parsing.plan import RegionPlan
from .._parsing.reader import TurnReader
from .._parsing.sinks import NOWHERE, Content, Prose


class _Unread:
    """A state that skips whatever comes."""

    def __init__(self) -> None:
        self.is_plain = NEVER
        self.known: dict[str, int | None] = {}

    def passable(self, text: str) -> None:
        return None

    def scan(self, machine: Machine) -> None:
        machine.pos = machine.end


class Trusting(Output):
    """For a reader that is not told the tools. Whoever reads the calls checks their names."""

    __slots__ = ()

    def declares(self, name: str) -> bool:
        return bool(name)


class BlindReader(TurnReader):
    """Reads a turn without learning why it ended.

    The end counts as a stop, so a call whose arguments are complete is delivered. But a call that
    only the end breaks counts as cut, and is dropped: most often the length limit did that.
    """

    def _give_back(
        self, fault: BrokenCallError, section: SectionPlan, delivered: bool
    ) -> Reader[bool]:
        machine = self.machine
        if machine.unended or self._seems_finished():
            return (yield from super()._give_back(fault, section, delivered))
        machine.take_rest()
        self._met_calls = True
        message = "the output ends inside a call; the call is dropped"
        self._output.report("truncated_call", message, machine.recorded()[0], machine.offset)
        return True

    def _seems_finished(self) -> bool:
        """Whether the model closed its calls or its thought, though a value in them seems open."""
        machine = self.machine
        text = machine.recorded()[1] + machine.text[machine.pos :]
        if self.thinking and self._plan.from_end_of_thought(text):
            return True
        return text.rstrip().endswith(_last_markers(self._plan.format))


@lru_cache(maxsize=256)
def _last_markers(format: Format) -> tuple[str, ...]:
    markers = [format.end, *format.stops]
    for calls in each(format.calls):
        for section in each(calls.section):
            closer = around(section, "calls", "call")[1]
            markers += [closer] if closer else [around(c, "body")[1] for c in each(calls.call)]
    return tuple(marker.strip() for marker in markers if len(marker.strip()) > 1)


def seems_cut(format: Format, machine: Machine) -> bool:
    """Whether held-back text breaks off in markup. No model stops there by itself."""
    held = machine.text
    text, markers = held.strip(), _markers(format)
    if not text or text.endswith(markers[0]):
        return False
    is_in_markup = not isinstance(machine.sink, Prose) and machine.base > 0
    if is_in_markup or any(control in text for control in format.controls):
        return True
    if text == "<" and "\n" not in held:
        return False
    tokens = (*format.controls, *format.stops)
    if any(token.startswith(text) for token in tokens):  # a token is never cut
        return any(m.startswith(text) and not m.startswith(tokens) for m in markers[1])
    signs = {marker[0] for marker in markers[1] if marker and not marker[0].isalnum()}
    return not signs.union("<[{=").isdisjoint(text)


@lru_cache(maxsize=256)
def _markers(format: Format) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those that a turn may end with, and all."""
    markers = markers_of(format)
    sides = [*markers.reasoning, *markers.content, *markers.preamble]
    sides += [each for style in markers.styles for each in (*style.sections, *style.calls)]
    bodies = [body for style in each(format.calls) for body in style.bodies]
    sides += [value_sides(body) for body in bodies if isinstance(body, Json | Params)]
    closers = [format.end, *format.stops, *[HOLE.split(side.closer)[-1] for side in sides]]
    ends = tuple(closer.strip() for closer in closers if len(closer.strip()) > 1)
    return ends, (*ends, *[marker for side in sides for marker in side.stripped()])


class SplittingReader(BlindReader):
    """Finds where the first call begins, and reads no content from there on."""

    calls_start: int | None = None
    _late_closer = slice(0, 0)
    _doubt: tuple[int, int] | None = None
    """Where a block in the reasoning began, and how many calls had begun before it."""

    @property
    def call_in_thought(self) -> int | None:
        """Where a call began inside the reasoning, while it is not yet known to be whole."""
        if self._doubt is None or self._doubt[1] == self._output.next_index:
            return None
        return self._doubt[0]

    def from_first_call(self, text: str) -> str:
        """That part of the raw text, as it must stand after bare content."""
        if messages := self._plan.format.messages:
            return min(each(messages.separator), key=len) + text[self.calls_start :]
        return (text[: self._late_closer.start] + text[self._late_closer.stop :])[
            self.calls_start :
        ]

    def _read_block(self, found: Edge) -> Reader[None]:
        if self.calls_start is None:
            if self.thinking:
                yield from self._read_block_in_thought(found)
            else:
                self._output.content.release_blank()
                self._output.content = Content([])
                self.calls_start = self.machine.match_offset
        if not isinstance(self._plan, RegionPlan):  # more reasoning may follow
            yield from super()._read_block(found)
        elif self.calls_start is not None:
            self.machine.sink = NOWHERE
            yield _Unread()

    def _read_block_in_thought(self, found: Edge) -> Reader[None]:
        """Only its end shows whether it held calls, or the thought was just talking about one."""
        machine, output = self.machine, self._output
        start, content = machine.match_offset, output.content
        self._doubt, output.content = (start, output.next_index), Content([])
        yield from super()._read_block(found)
        # Knowing the tool, the call half may find that no argument is missing.
        is_last = not machine.unended and machine.pos == machine.end
        if not self.thinking or (is_last and self.call_in_thought is not None):
            assert isinstance(self._plan, RegionPlan)
            end = machine.offset
            yield self._plan.late_closer
            self.calls_start, self._late_closer = start, slice(end, machine.offset)
        else:
            output.content = content
        self._doubt = None
