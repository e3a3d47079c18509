"""Reading a block of calls, from its opener to the next prose or to a call that fails."""

from dataclasses import dataclass

from ..bodies.call import BrokenCallError, Call
from ..compile.calls import CallPlan, InSection, SectionPlan
from ..compile.kinds import Block, Opening
from ..compile.plan import Plan
from ..output import Output
from ..repairs import Repair
from ..scan import END, MATCH, NOWHERE, OTHER, Kind, Machine, Reader
from .call import check_end, read_call
from .damage import DamageReader, Failure, Repaired

# Looking up a member of an enum costs as much as a call.
_SECTION, _NO_HEADER = Opening.SECTION, Opening.NO_HEADER
_OPENED, _BARE = (_SECTION, _NO_HEADER), (Opening.BARE, Opening.UNMARKED)
_CLOSER, _REPEAT, _BAD_HEAD = InSection.CLOSER, InSection.REPEAT, InSection.BAD_HEAD


@dataclass(slots=True)
class SectionReader:
    """Delivers the whole calls to its output. It knows nothing of prose or quotation."""

    plan: Plan
    machine: Machine
    output: Output
    is_trial: bool = False  # then what follows a call is not checked: it is the lookahead's to read
    in_reasoning: bool = False
    is_fenced: bool = False  # a fence around the calls is a repair of each
    is_exact: bool = True  # no call was read by a guess
    unclosed: int | None = None  # where a section began whose closer has not come

    def read(self, block: Block, name: str = "") -> Reader[Failure | None]:
        """Read the calls whose start has just matched. `name` is that of one with no head."""
        machine, output, opening, section = self.machine, self.output, block.opening, block.section
        start = machine.match_offset
        if opening is _SECTION and self.unclosed is not None:
            self.report_unclosed(start)
        machine.sink, output.is_repaired = NOWHERE, self.is_fenced
        if machine.edge.misspelt:
            output.report_misspelt(machine)
        if opening is _SECTION and section.is_list and not section.is_marked:
            return self._read_bare_list(section, start)
        return self._read_calls(block, start, name)

    def next_after(self, refused: Failure, section: SectionPlan) -> Reader[Block | None]:
        """The head of the section's next call, which may lie in a value of the refused one."""
        if isinstance(found := (yield from self._next(section)), CallPlan):
            return Block(Opening.HEAD, section, found)
        if found is _BAD_HEAD:
            self.machine.unmatch()
        elif refused.start == self.unclosed:  # its opener is text now
            self.unclosed = None
        return None

    def report_unclosed(self, end: int) -> None:
        if self.unclosed is not None:
            self.output.repair(Repair.NO_CLOSER, "no closer after the calls", self.unclosed, end)

    def _open(self, block: Block, start: int) -> Reader[Kind | None]:
        """Read from the opener to the first head, and return what stands there, if anything."""
        machine, output, section = self.machine, self.output, block.section
        needs_closer = section.closers or (section.is_list and "[" in machine.matched()[1:])
        self.unclosed = start if needs_closer else None
        if "noise" in machine.holes and (noise := machine.hole("noise") or "").strip():
            span = machine.offset - len(noise), machine.offset
            output.repair(Repair.NOISE, "text before the first call", *span)
        while (found := (yield from self._next(section))) is OTHER:
            if (yield section.repeated_opener) is not MATCH:
                break
            output.repair(Repair.DOUBLED_MARKER, "a marker too many", *machine.match_span)
        if found is _CLOSER:
            output.has_met_calls = True
            message = "the section holds no call; it is removed"
            output.report("stray_marker", message, start, machine.offset)
            return None
        if block.opening is _NO_HEADER:
            output.repair(Repair.NO_OPENER, "a call with no header", start, machine.offset)
        return found

    def _begin_without_opener(self, block: Block, start: int, is_bare: bool) -> Reader[Kind]:
        machine, section = self.machine, block.section
        is_in_head = section.is_list or (block.call and not block.call.is_open_ended)
        if block.opening is Opening.UNMARKED and not is_in_head:
            machine.go_back(start)  # it is the start of the body
        head = block.call or (yield section.inside)
        if is_bare and isinstance(head, CallPlan) and head.head.pattern:
            self.output.repair(Repair.NO_OPENER, "a call with no opener", start, machine.offset)
        return head

    def _next(self, section: SectionPlan) -> Reader[Kind]:
        """What stands next in the section, after any markers that are only repeated."""
        while (found := (yield section.inside)) is _REPEAT:
            self.output.repair(Repair.DOUBLED_MARKER, "a marker too many", *self.machine.match_span)
        if found is _CLOSER:
            self.unclosed = None
            self.output.report_misspelt(self.machine)
        return found

    def _read_calls(self, block: Block, start: int, name: str) -> Reader[Failure | None]:
        machine, output, section, is_first = self.machine, self.output, block.section, True
        is_bare = block.opening in _BARE and self.unclosed is None
        if block.opening not in _OPENED:
            found: Kind | None = yield from self._begin_without_opener(block, start, is_bare)
        elif (found := (yield from self._open(block, start))) is None:
            return None
        while True:
            call_start = machine.offset if found is OTHER or found is END else machine.match_offset
            try:
                if not isinstance(found, CallPlan):
                    raise BrokenCallError(f"a call such as {section.example!r}")
                call = yield from read_call(machine, output, section, found, is_bare, name)
                if not self.is_trial:
                    yield from check_end(machine, output, section, call)
                self.is_exact &= not call.is_guess
                call.deliver()
            except BrokenCallError as fault:
                damage = self._damage(section, start if is_first else call_start, is_first)
                outcome: Repaired | Failure | None
                if is_first or found is not OTHER:
                    outcome = yield from damage.read(fault, call_start, may_repair=not name)
                elif not (outcome := (yield from damage.read_headless())):
                    return None  # the section has lost its closer, and prose follows
                self.unclosed = None if outcome.ends_section else self.unclosed
                if not isinstance(outcome, Repaired):
                    return outcome
                for call in outcome.calls:
                    call.deliver()
                if outcome.ends_section:
                    return None
            is_first, is_bare, name = False, False, ""
            if section.headed and not section.openers:  # each such call is a block of its own
                found = (yield section.next_bare) if output.is_repaired else OTHER
                if not isinstance(found, CallPlan):
                    return None
                output.repair(Repair.NO_OPENER, "a call with no opener", *machine.match_span)
                continue
            found, output.is_repaired = (yield from self._next(section)), self.is_fenced
            may_lack_head = found is OTHER and section.closers and section.headed
            if not (type(found) is CallPlan or found is _BAD_HEAD or may_lack_head):
                return None

    def _read_bare_list(self, section: SectionPlan, start: int) -> Reader[Failure | None]:
        """Only its shape tells `[find(q="tea")]` from text, so its calls wait for its end."""
        machine, output, calls = self.machine, self.output, list[Call]()
        try:
            while isinstance(found := (yield section.inside), CallPlan):
                call = yield from read_call(machine, output, section, found, is_held=bool(calls))
                calls.append(call)
            if found is not _CLOSER:
                if (yield self.plan.at_end) is not MATCH or any(call.missing for call in calls):
                    raise BrokenCallError("`]` after the last call")
                calls[-1].repair(Repair.NO_CLOSER, "no `]` after the last call")
            yield from check_end(machine, output, section, calls[-1], is_closed=True)
        except BrokenCallError as fault:
            if calls:
                fault = BrokenCallError(fault.expected, fault.code, found=fault.found)
                fault.call = calls[0]
            outcome = yield from self._damage(section, start, True).read(fault, start, False)
            assert not isinstance(outcome, Repaired)
            return outcome
        for call in calls:
            call.deliver()
        return None

    def _damage(self, section: SectionPlan, start: int, is_first: bool) -> DamageReader:
        self.is_exact = False
        parts = self.plan, self.machine, self.output
        return DamageReader(*parts, section, start, is_first, self.in_reasoning)
