"""Reading a block of calls, and giving back what turns out not to be one."""

from ..bodies.call import BrokenCallError, Call, NoCallError
from ..compile.calls import CallPlan, InSection, SectionPlan
from ..compile.kinds import BareCall, Block, SectionStart, ShortCall
from ..scan.edges import MATCH, OTHER, Kind
from ..scan.machine import Reader
from ..scan.sinks import NOWHERE
from .calls import read_call
from .cuts import last_markers
from .reader import TurnReader

_CLOSER, _REPEATED_CLOSER = InSection.CLOSER, InSection.REPEATED_CLOSER


class BlockReader(TurnReader):
    __slots__ = ()

    def _read_block(self, block: Block) -> Reader[None]:
        """Read the calls whose start has just matched, as far as the next prose."""
        machine, content = self.machine, self._output.content
        start, section = machine.match_offset, block.section
        machine.record(start)
        machine.sink = NOWHERE
        if self.in_reasoning:
            self.answer_start = start
        elif self.calls_start is None:
            self.calls_start = start
            self.content_before_calls = content.rope.length(), content.blank.text()
        match block:
            case SectionStart() if section.is_marked or not section.is_list:
                if (head := (yield from self._open_section(section, start))) is not _CLOSER:
                    yield from self._read_calls(section, head, start)
            case SectionStart():
                yield from self._read_bare_list(section)
            case ShortCall(call=call):
                yield from self._read_calls(section, call, start)
            case BareCall(call=call):
                head = call or (yield section.inside)
                is_bare = self._unclosed is None
                if is_bare and isinstance(head, CallPlan) and head.head.pattern:
                    message = "the call has no opener"
                    self._output.report("missing_opener", message, start, machine.offset)
                yield from self._read_calls(section, head, start, is_bare)
        machine.record(None)
        if self.in_reasoning:
            self.answer_start = None

    def _open_section(self, section: SectionPlan, start: int) -> Reader[Kind]:
        """Read as far as the first head, and return what stands there."""
        machine, output = self.machine, self._output
        if self._unclosed is not None:
            self._report_open_section(self._unclosed, start)
        needs_closer = section.closers or (section.is_list and "[" in machine.matched()[1:])
        self._unclosed = start if needs_closer else None
        if "noise" in machine.edge.holes and (noise := machine.hole("noise") or "").strip():
            span = machine.offset - len(noise), machine.offset
            output.report("ignored_text", "text before the first call is ignored", *span)
        found = yield section.inside
        while found is OTHER and (yield section.repeated_opener) is MATCH:
            self._report_repeat()
            found = yield section.inside
        if found is _CLOSER:
            self._unclosed, self._met_calls = None, True
            message = "the section holds no call; it is removed"
            output.report("stray_marker", message, start, machine.offset)
        return found

    def _read_calls(
        self, section: SectionPlan, found: Kind, start: int, is_bare: bool = False
    ) -> Reader[None]:
        """Read a section from where the head of its first call should have been `found`."""
        machine, output, delivered = self.machine, self._output, False
        while True:
            try:
                if not isinstance(found, CallPlan):
                    raise BrokenCallError("no readable call follows the opener")
                is_bare = is_bare and not delivered
                call = yield from read_call(machine, output, section, found, is_bare=is_bare)
            except BrokenCallError as fault:
                if (yield from self._recover_broken_call(fault, section, delivered)):
                    self._unclosed = None
                    return
            else:
                delivered = True
                self._deliver(call)
                if self.in_reasoning:
                    self._end_reasoning_early(start)
            if section.headed and not section.openers:
                return  # each such call is a block of its own
            machine.record(machine.offset)
            while (found := (yield section.inside)) is _REPEATED_CLOSER:
                self._report_repeat()
                machine.record(machine.offset)
            if found is _CLOSER or not (isinstance(found, CallPlan) or found is InSection.BAD_HEAD):
                if found is _CLOSER or not delivered:
                    self._unclosed = None
                return

    def _read_bare_list(self, section: SectionPlan) -> Reader[None]:
        """Only its shape tells `[find(q="tea")]` from text, so its calls wait for its end."""
        machine, output = self.machine, self._output
        calls: list[Call] = []
        try:
            while isinstance(found := (yield section.inside), CallPlan):
                call = yield from read_call(machine, output, section, found, is_held=bool(calls))
                calls.append(call)
            if found is not _CLOSER:
                if (yield self._plan.at_end) is not MATCH:
                    raise BrokenCallError("the list of calls is not closed")
                calls[-1].report("missing_closer", "the list of calls is not closed")
        except BrokenCallError as fault:
            if calls:
                calls[0].abort()
                fault = BrokenCallError(str(fault), fault.code)
            yield from self._recover_broken_call(fault, section, False)
        else:
            for call in calls:
                self._deliver(call)

    def _deliver(self, call: Call) -> None:
        call.deliver()
        self._met_calls = True
        self._drop_blank_content()

    def _report_repeat(self) -> None:
        span = self.machine.match_offset, self.machine.offset
        self._output.report("stray_marker", "this marker is repeated; it is removed", *span)

    def _recover_broken_call(
        self, fault: BrokenCallError, section: SectionPlan, delivered: bool
    ) -> Reader[bool]:
        """Keep a broken call as text, or drop a cut one. True if its section is over too."""
        plan, machine = self._plan, self.machine
        if not (self.is_ending_known or machine.unended or self._seems_finished()):
            # Only the end broke the call, and most often the length limit does that.
            return self._drop_cut_call(fault, "the output ends inside a call; the call is dropped")
        if isinstance(fault, NoCallError) and not machine.cut:
            start, text = machine.recorded()
            self._keep_as_prose(text, start)
            return True
        if self.in_reasoning and not machine.cut:
            machine.unread(plan.from_reasoning_closer(machine.recorded()[1]))
        if not fault.is_read_to_end:
            yield plan.skip_broken_call[section, self.in_reasoning]
        is_over = not delivered and (yield section.close) is MATCH
        # Reasoning that goes on after the block was only talking about a call.
        if self.in_reasoning and (yield plan.at_end) is MATCH:
            self._end_reasoning_early(self.answer_start or 0)
        if machine.cut:
            return self._drop_cut_call(fault, "the length limit cut a call")
        start, text = machine.recorded()
        self._output.report(fault.code, f"{fault}; the block stays text", start, machine.offset)
        self._opener_in_text = self._met_calls = True
        if machine.roles is not None:
            machine.roles.forget(start)
        self._keep_as_prose(plan.without_stop(text), start)
        return is_over or self.in_reasoning or not (delivered or machine.pos < machine.end)

    def _drop_cut_call(self, fault: BrokenCallError, message: str) -> bool:
        machine, self._met_calls = self.machine, True
        machine.take_rest()
        code = "truncated_call" if fault.code == "malformed_call" else fault.code
        self._output.report(code, message, machine.recorded()[0], machine.offset)
        return True

    def _seems_finished(self) -> bool:
        """Whether the model closed its calls or its reasoning, though a value seems open."""
        machine, plan = self.machine, self._plan
        text = machine.recorded()[1] + machine.text[machine.pos :]
        if self.in_reasoning and plan.from_reasoning_closer(text):
            return True
        return text.rstrip().endswith(last_markers(plan.format))
