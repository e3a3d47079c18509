"""What becomes of a call that broke: it is repaired, refused, cut, or was no call at all."""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeAlias

from ..._core.events import Code
from ..bodies.call import AmbiguousCallError, BrokenCallError, Call, NoCallError, OpenValueError
from ..compile.calls import SectionPlan
from ..compile.plan import Plan
from ..output import Output
from ..quotation import Place
from ..repair.edits import Broken
from ..repair.readings import only_reading
from ..scan import END, MATCH, Machine, Reader
from .call import check_end, read_call

_MAX_CALLS = 6
_MAX_MARKERS = 1000  # in a call that is read again: each edit has them all read once more


class Repaired(NamedTuple):
    calls: list[Call]
    ends_section: bool


class Refused(NamedTuple):
    start: int
    name: str
    code: Code
    message: str
    later: Place  # where it leaves later calls, if one of its values may still be open
    ends_section: bool


class Cut(NamedTuple):
    start: int
    name: str
    code: Code
    ends_section: bool = True


class NoCall(NamedTuple):
    start: int
    name: str = ""
    ends_section: bool = True


Failure: TypeAlias = Refused | Cut | NoCall
"""Its text reaches from `start` to where the machine stands."""


@dataclass(slots=True)
class DamageReader:
    """Reads to the end of one broken call, whose text begins at `start`."""

    plan: Plan
    machine: Machine
    output: Output
    section: SectionPlan
    start: int
    is_first: bool  # then its text holds its section's opener, and so takes the closer too
    in_reasoning: bool = False

    def read(
        self, fault: BrokenCallError, call_start: int, may_repair: bool
    ) -> Reader[Repaired | Failure]:
        machine, offset = self.machine, self.machine.offset
        # If only the end broke the call, most often the length limit did that.
        is_cut = not (machine.is_ending_known or machine.unended or self._seems_finished())
        if not (machine.cut or isinstance(fault, NoCallError) or fault.is_read_to_end):
            is_cut &= (yield self.plan.skip_broken_call[self.section, self.in_reasoning]) is END
        if is_cut or machine.cut:
            return self._cut(fault)
        if isinstance(fault, NoCallError):
            return NoCall(self.start)
        has_closer = fault.is_read_to_end or machine.edge.pattern in self.section.call_closers
        if may_repair and fault.code == "malformed_call" and not isinstance(fault, OpenValueError):
            is_ambiguous = isinstance(fault, AmbiguousCallError)
            if repaired := (yield from self.repair(call_start, offset, fault.call, is_ambiguous)):
                return repaired
        is_closed = self.is_first and (yield self.section.close) is MATCH
        return (
            self._cut(fault) if machine.cut else self._refuse(fault, offset, has_closer, is_closed)
        )

    def read_headless(self) -> Reader[Repaired | None]:
        """Text inside a section may be a call that has lost its first marker."""
        machine, start, repaired = self.machine, self.start, None
        if machine.may_read_again:
            yield self.plan.skip_broken_call[self.section, self.in_reasoning]
        if machine.offset > start and not machine.cut:
            repaired = yield from self.repair(start, start)
        if repaired is None:
            machine.read_again(start)
        return repaired

    def _seems_finished(self) -> bool:
        """Whether the model closed its calls, though a value seems open."""
        machine = self.machine
        return self.plan.ends_calls(machine.recorded(self.start) + machine.text[machine.pos :])

    def _cut(self, fault: BrokenCallError) -> Cut:
        if fault.call is not None:
            fault.call.abort()
        self.machine.take_rest()
        code: Code = "limit_exceeded" if fault.code == "limit_exceeded" else "truncated_call"
        return Cut(self.start, fault.call.name if fault.call else "", code)

    def _refuse(
        self, fault: BrokenCallError, offset: int, has_closer: bool, is_closed: bool
    ) -> Refused:
        machine, section, call = self.machine, self.section, fault.call
        if call is not None:
            call.abort()
        name, text = call.name if call else "", machine.recorded(self.start)
        rest = text[max(offset - self.start, 0) :].strip()
        found = fault.found or (repr(rest[:40]) if rest else "the end of the call")
        subject = f"{name!r} was not called" if name else "no tool was called"
        message = f"{subject}: expected {fault.expected}, found {found}"

        values = machine.recorded(call.body_start) if call and call.has_values else ""
        is_open = isinstance(fault, OpenValueError | AmbiguousCallError) and not has_closer
        is_open |= any(stop in values.rstrip()[:-1] for stop in self.plan.format.stops)
        may_be_open = not (has_closer or self.plan.ends_calls(text)) or text.count('"') % 2
        later = Place.PROSE
        if is_open or section.start_of_calls.search(values):
            later = Place.VALUE
        elif values or (may_be_open and section.start_of_values.search(text)):
            later = Place.AFTER_BROKEN_CALL
        return Refused(self.start, name, fault.code, message, later, is_closed)

    def repair(
        self,
        start: int,
        fault_offset: int | None,
        broken: Call | None = None,
        is_ambiguous: bool = False,
    ) -> Reader[Repaired | None]:
        """The calls that one repair makes of the text from `start` to here."""
        machine, output, section, end = self.machine, self.output, self.section, self.machine.offset
        if output.policy.recovery == "none" or not machine.may_read_again:
            return None
        text, is_closed = machine.recorded(start), machine.edge.pattern in section.outer_closers
        # A value that is never closed takes in every later call. The first few show enough.
        later = next(islice(section.start_of_calls.finditer(text), _MAX_CALLS, None), None)
        shown = text[: later.start()] if later else text
        at = None if fault_offset is None else fault_offset - start
        problem = Broken(shown, at, section, output, is_closed, is_ambiguous)
        markers = section.pieces.count_in(shown)
        reading = only_reading(problem, read_call) if markers <= _MAX_MARKERS else None
        if reading is None or (later and reading.end >= len(shown.rstrip())):
            machine.second_readings += 1 + min(markers, _MAX_MARKERS) // 100
            return None
        machine.go_back_within_limit(start + reading.end)
        reading.calls[-1].body_start, output.has_repairs = start, True
        try:
            yield from check_end(machine, output, section, reading.calls[-1], is_closed=True)
        except BrokenCallError:
            machine.pos += max(end - machine.offset, 0)
            return None
        edit = reading.edit
        output.repair(reading.repair, edit.found, start + edit.start, start + edit.end)
        for found in reading.diagnostics:
            output.report(found.code, found.message, start, machine.offset)
        if machine.roles is not None:
            reading.copy_roles(machine.roles, text, start, machine.offset)
        for call in reading.calls:
            call.take_over(broken, machine, output, start)
            broken = None
        return Repaired(reading.calls, edit.section is section)
