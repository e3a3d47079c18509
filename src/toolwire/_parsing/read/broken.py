"""What becomes of a call that broke: it is repaired, kept as text, or dropped as cut."""

from bisect import bisect_left
from itertools import islice

from ..bodies.call import BrokenCallError, Call, NoCallError
from ..compile.calls import SectionPlan
from ..scan.edges import MATCH
from ..scan.machine import Reader
from .again.edits import Broken
from .again.readings import Reading, only_reading
from .cuts import last_markers
from .reader import Doubt, TurnReader

_MAX_CALLS = 6
_MAX_MARKERS = 1000
"""In a call that is read again. Each edit has them all read once more."""


class TrialBrokeError(Exception):
    """A call on trial is beyond repair, so nothing tells where its block ends."""

    def __init__(self, call: Call | None) -> None:
        super().__init__()
        self.call = call


class BrokenCallReader(TurnReader):
    __slots__ = ()

    def _deliver(self, call: Call) -> None:
        call.deliver()
        self._met_calls = True
        self._drop_blank_content()
        if self._is_trial:
            self._delivered_to = self.machine.offset

    def _skip_broken_call(
        self, fault: BrokenCallError, section: SectionPlan, start: int
    ) -> Reader[None]:
        """Read to its end, if it has one."""
        plan, machine = self._plan, self.machine
        fault.offset = machine.offset
        # If only the end broke the call, most often the length limit did that.
        fault.is_cut = not (self.is_ending_known or machine.unended or self._seems_finished(start))
        if isinstance(fault, NoCallError) or fault.is_cut or machine.cut:
            return
        if self.in_reasoning and machine.may_read_again:
            machine.read_later(plan.from_reasoning_closer(machine.recorded(start)))
        if not fault.is_read_to_end:
            yield plan.skip_broken_call[section, self.in_reasoning]

    def _read_again(
        self, fault: BrokenCallError, section: SectionPlan, start: int, call_start: int, name: str
    ) -> Reader[bool]:
        """Skip a broken call, and deliver it if one repair makes it whole."""
        machine = self.machine
        yield from self._skip_broken_call(fault, section, start)
        if isinstance(fault, NoCallError) or fault.code != "malformed_call" or name:
            return False
        if fault.is_cut or machine.cut or self._is_unconfirmed:
            return False
        return self._repair(section, call_start, fault.offset, fault.call)

    def _read_call_with_no_head(self, section: SectionPlan) -> Reader[bool]:
        """Text inside a section may be a call that has lost its first marker."""
        machine, start = self.machine, self.machine.offset
        if self.doubt or self._is_unconfirmed or not machine.may_read_again:
            return False
        yield self._plan.skip_broken_call[section, False]
        if machine.offset > start and self._repair(section, start, start, None):
            return True
        machine.go_back(start)
        return False

    def _repair(
        self,
        section: SectionPlan,
        start: int,
        fault: int,
        broken: Call | None,
        is_marked: bool = True,
    ) -> bool:
        machine, output = self.machine, self._output
        if output.policy.recovery == "none" or not machine.may_read_again:
            return False
        text = machine.recorded(start)
        is_closed = machine.edge.pattern in section.outer_closers
        # A value that is never closed takes in every later call. The first few show enough.
        later = next(islice(section.start_of_calls.finditer(text), _MAX_CALLS, None), None)
        shown = text[: later.start()] if later else text
        problem = Broken(shown, fault - start, section, output.tools or (), is_marked, is_closed)
        markers = section.pieces.count_in(shown)
        reading = only_reading(problem, output) if markers <= _MAX_MARKERS else None
        if reading is None or (later and reading.end >= len(shown.rstrip())):
            machine.second_readings += 1 + min(markers, _MAX_MARKERS) // 100
            return False
        machine.read_later(text[reading.end :])
        edit = reading.edit
        output.repair(reading.repair, edit.found, start + edit.start, start + edit.end)
        for found in reading.diagnostics:
            output.report(found.code, found.message, start, machine.offset)
        self._copy_roles(reading, text, start)
        for call in reading.calls:
            call.take_over(broken, machine, output, start)
            self._deliver(call)
            broken = None
        return True

    def _copy_roles(self, reading: Reading, raw: str, start: int) -> None:
        """The edited text holds the same pieces in the same order, but for a few."""
        roles, position = self.machine.roles, 0
        if roles is None:
            return
        roles.forget(start)
        ends, respelt = [(0, start)], None
        for span in reading.spans:
            piece = reading.text[span.start : span.end]
            piece = piece.rstrip() if respelt else piece
            reach = len(piece) + 8 if span.role == "framing" and not respelt else reading.end
            if (at := raw.find(piece, position, min(position + reach, reading.end))) >= 0:
                roles.mark(respelt or "framing", start + position, start + at)
                position, respelt = at + len(piece), None
                roles.mark(span.role, start + at, start + position)
                ends.append((span.end, start + position))
            elif span.role == "value":
                respelt = span.role
        for call in reading.calls:
            end = ends[bisect_left(ends, (call.extent[1] + 1, 0)) - 1][1]
            call.extent = start, self.machine.offset if call is reading.calls[-1] else end
            start = end

    def _give_up(
        self, fault: BrokenCallError, section: SectionPlan, start: int, delivered: bool
    ) -> Reader[bool]:
        """Keep a broken call as text, or drop a cut one. True if its section is over too."""
        plan, machine, call = self._plan, self.machine, fault.call
        if call is not None:
            call.abort()
        if self._is_trial and not (fault.is_cut or machine.cut):
            raise TrialBrokeError(call)
        if isinstance(fault, NoCallError) and not (fault.is_cut or machine.cut):
            self._keep_as_prose(machine.recorded(start), start)
            return True
        is_over = not (delivered or fault.is_cut) and (yield section.close) is MATCH
        # Reasoning that goes on after the block was only talking about a call.
        if self.in_reasoning and not fault.is_cut and (yield plan.at_end) is MATCH:
            self._end_reasoning_early(self.answer_start or 0)
        if fault.is_cut or machine.cut:
            self._drop_cut_call(start, fault)
            return True
        text = machine.recorded(start)
        self._report_broken(fault, text[max(fault.offset - start, 0) :], start)
        if not self.in_reasoning:
            self._doubt_later_calls(fault, section, text)
        self._opener_in_text = self._met_calls = True
        if machine.roles is not None:
            machine.roles.forget(start)
        self._keep_as_prose(self._without_stop(text), start)
        self._prose.rope.skip()
        return is_over or self.in_reasoning or not (delivered or machine.pos < machine.end)

    def _without_stop(self, text: str) -> str:
        for stop in self._plan.format.stops:
            text = text.removesuffix(stop)
        return text

    def _doubt_later_calls(self, fault: BrokenCallError, section: SectionPlan, text: str) -> None:
        """A value of the broken call may still be open. If it holds a call, more may follow."""
        machine, call = self.machine, fault.call
        values = machine.recorded(call.body_start) if call and call.has_values else ""
        has_closer = fault.is_read_to_end or machine.edge.pattern in section.call_closers
        has_closer |= text.rstrip().endswith(last_markers(self._plan.format))
        may_be_open = not has_closer or text.count('"') % 2
        if section.start_of_calls.search(values):
            self.doubt = Doubt.INSIDE_A_VALUE
        elif values or (may_be_open and section.start_of_values.search(text)):
            self.doubt = max(self.doubt, Doubt.MAY_BE_QUOTED)

    def _report_broken(self, fault: BrokenCallError, rest: str, start: int) -> None:
        name = fault.call.name if fault.call else ""
        subject = f"{name!r} was not called" if name else "no tool was called"
        found = fault.found or (repr(rest.strip()[:40]) if rest.strip() else "the end of the call")
        message = f"{subject}: expected {fault.expected}, found {found}"
        self._output.report(fault.code, message, start, self.machine.offset)

    def _drop_cut_call(self, start: int, fault: BrokenCallError | None = None) -> None:
        machine, self._met_calls = self.machine, True
        machine.take_rest()
        is_too_big = fault is not None and fault.code == "limit_exceeded"
        message = (
            "the length limit cut a call" if machine.cut else "the output ends inside a call"
        ) + ": expected the rest of it, found the end; the call is dropped"
        code = fault.code if fault and is_too_big else "truncated_call"
        self._output.report(code, message, start, machine.offset)

    def _seems_finished(self, start: int) -> bool:
        """Whether the model closed its calls or its reasoning, though a value seems open."""
        machine, plan = self.machine, self._plan
        text = machine.recorded(start) + machine.text[machine.pos :]
        if self.in_reasoning and plan.from_reasoning_closer(text):
            return True
        return text.rstrip().endswith(last_markers(plan.format))
