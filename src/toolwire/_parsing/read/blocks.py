"""Reading a block of calls, from its opener to the next prose."""

from ..bodies.call import BrokenCallError, Call
from ..compile.calls import CallPlan, InSection, SectionPlan
from ..compile.kinds import (
    BareCall,
    Block,
    NextCall,
    SectionStart,
    ShortCall,
    UnmarkedCall,
)
from ..repairs import Repair
from ..scan.edges import END, MATCH, OTHER, Kind
from ..scan.machine import Reader
from ..scan.sinks import NOWHERE
from .calls import read_call
from .trial import TrialReader

_CLOSER, _DOUBLED, _BAD_HEAD = InSection.CLOSER, InSection.DOUBLED_START, InSection.BAD_HEAD
_REPEATS = _DOUBLED, InSection.REPEATED_CLOSER


class BlockReader(TrialReader):
    __slots__ = ()

    def _read_block(self, block: Block, name: str = "") -> Reader[None]:
        """Read the calls whose start has just matched, as far as the next prose."""
        machine, output = self.machine, self._output
        start, section = machine.match_offset, block.section
        machine.record(start)
        machine.sink, output.is_repaired = NOWHERE, self.in_reasoning
        if self.in_reasoning:
            self.answer_start = start
        elif self.calls_start is None:
            self._note_start_of_calls(start)
        match block:
            case SectionStart() if section.is_marked or not section.is_list:
                if (head := (yield from self._open_section(section, start))) is not _CLOSER:
                    yield from self._read_calls(section, head, start)
            case SectionStart():
                yield from self._read_bare_list(section, start)
            case ShortCall(call=call) | NextCall(call=call):
                yield from self._read_calls(section, call, start)
            case _:
                yield from self._read_without_opener(block, start, name)
        machine.record(None)
        self._is_unconfirmed = False
        if self.in_reasoning:
            self.answer_start = None

    def _open_section(self, section: SectionPlan, start: int) -> Reader[Kind]:
        """Read as far as the first head, and return what stands there."""
        machine, output = self.machine, self._output
        if self._unclosed is not None:
            self._report_open_section(self._unclosed, start)
            output.is_repaired = self.in_reasoning
        needs_closer = section.closers or (section.is_list and "[" in machine.matched()[1:])
        self._unclosed = start if needs_closer else None
        if "noise" in machine.edge.holes and (noise := machine.hole("noise") or "").strip():
            span = machine.offset - len(noise), machine.offset
            output.repair(Repair.NOISE, "text before the first call", *span)
        found = yield section.inside
        while found is _DOUBLED or (found is OTHER and (yield section.repeated_opener) is MATCH):
            self._report_repeat()
            found = yield section.inside
        if found is _CLOSER:
            self._unclosed, self._met_calls = None, True
            message = "the section holds no call; it is removed"
            output.report("stray_marker", message, start, machine.offset)
        return found

    def _read_without_opener(
        self, block: BareCall | UnmarkedCall, start: int, name: str
    ) -> Reader[None]:
        machine, section = self.machine, block.section
        is_in_head = section.is_list or (block.call and not block.call.is_open_ended)
        if isinstance(block, UnmarkedCall) and not is_in_head:
            machine.unread(machine.matched())  # it is the start of the body
        head = block.call or (yield section.inside)
        is_bare = self._unclosed is None
        if is_bare and isinstance(head, CallPlan) and head.head.pattern:
            self._output.repair(Repair.NO_OPENER, "a call with no opener", start, machine.offset)
        yield from self._read_calls(section, head, start, is_bare, name)

    def _read_calls(
        self, section: SectionPlan, found: Kind, start: int, is_bare: bool = False, name: str = ""
    ) -> Reader[None]:
        """Read a section from where the head of its first call should have been `found`."""
        machine, output, text_start, delivered = self.machine, self._output, start, False
        while True:
            call_start = machine.offset if found is OTHER or found is END else machine.match_offset
            try:
                if not isinstance(found, CallPlan):
                    raise BrokenCallError(f"a call such as {section.example!r}")
                held, bare = self._is_unconfirmed, is_bare and not delivered
                reader = read_call(
                    machine, output, section, found, is_held=held, is_bare=bare, name=name
                )
                self._deliver((yield from reader))
                is_whole = True
            except BrokenCallError as fault:
                starts = text_start, call_start
                is_whole = yield from self._read_again(fault, section, *starts, name)
                if not is_whole and (
                    yield from self._give_up(fault, section, text_start, delivered)
                ):
                    self._unclosed = None
                    return
            delivered, name = delivered or is_whole, ""
            if is_whole and self.in_reasoning:
                self._end_reasoning_early(start)
            if section.headed and not section.openers:
                return  # each such call is a block of its own
            text_start = machine.offset
            machine.record(text_start)
            while (found := (yield section.inside)) in _REPEATS:
                self._report_repeat()
                text_start = machine.offset
            output.is_repaired = False
            if found is OTHER and section.closers and section.headed:
                while (yield from self._read_call_with_no_head(section)):
                    text_start = machine.offset
                    if (found := (yield section.inside)) is not OTHER:
                        break
            if not isinstance(found, CallPlan) and found is not _BAD_HEAD:
                if found is _CLOSER or not delivered:
                    self._unclosed = None
                return
            if isinstance(found, CallPlan) and self._follows_broken_call():
                if not (yield from self._confirm(NextCall(section, found))):
                    self._unclosed = None
                    return
                found = yield section.inside

    def _read_bare_list(self, section: SectionPlan, start: int) -> Reader[None]:
        """Only its shape tells `[find(q="tea")]` from text, so its calls wait for its end."""
        machine, output = self.machine, self._output
        calls: list[Call] = []
        try:
            while isinstance(found := (yield section.inside), CallPlan):
                call = yield from read_call(machine, output, section, found, is_held=bool(calls))
                calls.append(call)
            if found is not _CLOSER:
                if (yield self._plan.at_end) is not MATCH:
                    raise BrokenCallError("`]` after the last call")
                calls[-1].repair(Repair.NO_CLOSER, "no `]` after the last call")
        except BrokenCallError as fault:
            if calls:
                fault = BrokenCallError(fault.expected, fault.code, found=fault.found)
                fault.call = calls[0]
            yield from self._skip_broken_call(fault, section, start)
            yield from self._give_up(fault, section, start, False)
        else:
            for call in calls:
                self._deliver(call)

    def _report_repeat(self) -> None:
        span = self.machine.match_offset, self.machine.offset
        self._output.repair(Repair.DOUBLED_MARKER, "a marker too many", *span)
