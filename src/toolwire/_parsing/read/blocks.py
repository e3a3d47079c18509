"""Reading a block of calls. One that may be a quotation is first read on trial."""

from copy import copy

from ..bodies.call import BrokenCallError, Call
from ..compile.calls import CallPlan, InSection, SectionPlan
from ..compile.kinds import (
    AfterCalls,
    BareCall,
    Block,
    InProse,
    NextCall,
    SectionStart,
    ShortCall,
    UnmarkedCall,
)
from ..repairs import Repair
from ..scan.edges import END, MATCH, OTHER, Kind
from ..scan.machine import Reader
from ..scan.markdown import Markdown
from ..scan.sinks import NOWHERE
from .broken import BrokenCallReader, TrialBrokeError
from .calls import read_call
from .cuts import last_markers
from .reader import Doubt

_CLOSER, _DOUBLED, _BAD_HEAD = InSection.CLOSER, InSection.DOUBLED_START, InSection.BAD_HEAD
_REPEATS = _DOUBLED, InSection.REPEATED_CLOSER


class BlockReader(BrokenCallReader):
    __slots__ = ()

    def _is_in_doubt(self) -> bool:
        """Whether calls that begin at the last match may be a quotation."""
        if self.in_reasoning or self.doubt or self._output.content.rope.is_quoting():
            return not self._is_confirmed()
        return False

    def _is_confirmed(self) -> bool:
        return self.machine.match_offset < self._confirmed_to

    def _confirm(self, first: Block | None, name: str = "") -> Reader[bool]:
        """Read on from the last match, in silence, to see what follows the calls that begin there.

        If they are real, go back to that match. If not, keep their text as prose.
        """
        machine, start = self.machine, self.machine.match_offset
        is_real, names = yield from self._try(first, name)
        text = machine.recorded(start)
        if machine.cut and (text or names):
            self._drop_cut_call(start)
            return False
        if isinstance(first, UnmarkedCall):
            is_closed = text.rstrip().endswith(last_markers(self._plan.format))
            is_real &= is_closed or not first.section.outer_closers
            is_real &= bool(names) and all(map(self._output.declares, names))
        elif not (is_real or names):  # it broke, and is read again to say how
            self._is_unconfirmed, self._confirmed_to = True, start + 1
            machine.unread(text)
            return True
        if is_real and not (names and self.doubt is Doubt.INSIDE_A_VALUE):
            self._confirmed_to = max(machine.offset, start + 1)
            machine.unread(text)
            return True
        self._keep_quotation(text, start, names[0] if names else "", first)
        return False

    def _try(self, first: Block | None, name: str) -> Reader[tuple[bool, list[str]]]:
        """Whether what follows the calls confirms them, and the tools that they name."""
        machine, end = self.machine, self.machine.offset
        trial, names = copy(self), []
        trial._output, trial._is_trial, trial._delivered_to = self._output.for_trial(), True, 0
        machine.record(machine.match_offset)
        machine.is_pinned, machine.sink = True, NOWHERE
        try:
            is_real = yield from trial._read_on_trial(first, name, self._prose.rope)
        except TrialBrokeError as error:
            is_real, end = False, trial._delivered_to or end
            # A quoted message has no closer, so its call breaks on the text after it.
            is_message = self._plan.format.messages and (self._is_mention() or trial._delivered_to)
            if error.call and is_message and self._may_read_again():
                end, names = error.call.body_start, [error.call.name]
            elif error.call and isinstance(first, UnmarkedCall):
                names = [error.call.name] * self._output.declares(error.call.name)
            self._read_later(machine.recorded(end))
        machine.pos += max(end - machine.offset, 0)  # at least the first match is consumed
        machine.is_pinned = False
        return is_real, [call.name for call in trial._output.calls] or names

    def _read_on_trial(self, first: Block | None, name: str, before: Markdown) -> Reader[bool]:
        machine, in_reasoning = self.machine, self.in_reasoning
        is_in_code = before.is_in_code()
        found: Kind = first or InProse.FRAMING
        while isinstance(found, Block) or found is InProse.FRAMING:
            if isinstance(found, Block):
                offset = machine.match_offset
                yield from self._read_block(found, name)
                if machine.offset == offset or self._output.content.rope.tail:
                    return False
            found, name = (yield self._plan.between), ""
        if is_in_code and self._has_passed_stop:  # the fence may be one that the model left open
            return False
        if isinstance(first, SectionStart) and first.section.is_fenced:
            return found is AfterCalls.END
        if is_in_code and (found is not AfterCalls.REASONING_CLOSER or not in_reasoning):
            return (yield self._plan.last) is MATCH and (found is not OTHER or before.is_in_fence())
        if found is AfterCalls.REASONING_CLOSER:
            return in_reasoning
        return isinstance(found, AfterCalls)

    def _keep_quotation(self, text: str, start: int, name: str, first: Block | None) -> None:
        machine = self.machine
        if machine.roles is not None:
            machine.roles.forget(start)
        self._keep_as_prose(text, start)
        machine.record(None)
        if not name:
            return
        self._prose.rope.skip()
        self._opener_in_text = True
        if isinstance(first, UnmarkedCall):
            self._report_unmarked(name, start, machine.offset)
            return
        place = "reasoning" if self.in_reasoning else "text"
        message = (
            f"{name!r} was not called: expected the turn to end with the call, "
            f"found it inside {place} that goes on; it is read as a quotation"
        )
        self._output.report("quoted_call", message, start, machine.offset)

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
            if isinstance(found, CallPlan) and self._needs_trial():
                if not (yield from self._confirm(NextCall(section, found))):
                    self._unclosed = None
                    return
                found = yield section.inside

    def _needs_trial(self) -> bool:
        """For a call in the same section as one that broke."""
        is_in_doubt = self.doubt > 0 or self._is_unconfirmed
        return is_in_doubt and not self._is_trial and not self._is_confirmed()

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
