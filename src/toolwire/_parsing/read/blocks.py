"""What becomes of each block of calls: it is delivered, kept as text, or dropped as cut."""

from ..compile.kinds import Block
from ..outline import Outline
from ..quotation import Place, Sequel
from ..repairs import Repair
from ..scan import MATCH, NOWHERE, Expect, Reader, Until
from .damage import Cut, DamageReader, NoCall, Refused
from .judge import Judge
from .prose import ProseReader
from .section import SectionReader

_PROSE = Place.PROSE


class BlockReader:
    def __init__(self, outline: Outline, prose: ProseReader) -> None:
        self._plan, self._machine, self._output = outline.parts
        self._outline, self._prose = outline, prose
        self.sections, self.judge = SectionReader(*outline.parts), Judge(outline, prose)
        self._after_real: Expect | None = None  # reads what closes around calls that are real
        self._no_tool_before = 0

    def read(self, block: Block | None, name: str = "") -> Reader[bool]:
        """Read the block that has just matched.

        Calls in doubt that prove real are left to be matched once more. Only then is it False.
        """
        machine, prose = self._machine, self._prose
        while block is not None:
            if (place := self.judge.place(block)) is not _PROSE:
                return not (yield from self._confirm(block, name, place))
            self._outline.begin_calls(machine.match_offset)
            match failure := (yield from self.sections.read(block, name)):
                case None:
                    prose.begin(in_reasoning=False, line="…")
                case Refused():
                    self._keep_refused(failure)
                case Cut(start, _, code):
                    prose.drop_call(start, code)
                case NoCall(start):
                    prose.keep_no_call(start)
            if failure is None or failure.ends_section or not block.section.openers:
                break
            block, name = (yield from self.sections.next_after(failure, block.section)), ""
        if self._after_real is not None and machine.offset >= self.judge.real_to:
            yield self._after_real
            self._after_real = None
        return True

    def _confirm(self, block: Block, name: str, place: Place) -> Reader[bool]:
        sequel = yield from self.judge.confirm(block, name, place)
        if sequel is Sequel.FENCE_AND_END:
            self._report_fence(self._machine.offset)
        elif sequel and self._outline.in_reasoning:
            self._after_real = self._plan.late_closer
            self._prose.end_reasoning(self._machine.offset, is_closed=False)
        elif not sequel:
            self.sections.unclosed = None
        return sequel is not None

    def _keep_refused(self, refused: Refused) -> None:
        machine, end = self._machine, self._machine.offset
        self._output.report(refused.code, refused.message, refused.start, end)
        self._output.has_met_calls = True
        self.judge.least = max(self.judge.least, refused.later)
        text = machine.recorded(refused.start)
        stop = next((stop for stop in self._plan.format.stops if text.endswith(stop)), "")
        machine.go_back(end - len(stop))  # a stop token that closes the call is no text
        self._prose.keep_call(refused.start)
        machine.pos += len(stop)

    def read_fence(self) -> Reader[None]:
        """A fence has opened right before a call."""
        start = self._machine.match_offset
        if (yield from self.judge.confirm_fence()):
            self._outline.begin_calls(start)
            self._report_fence(start)
            self._after_real = self._plan.fence_closer

    def _report_fence(self, start: int) -> None:
        self.sections.is_fenced = True
        self._output.repair(Repair.FENCED, "a fence around the calls", start, self.judge.real_to)

    def read_foreign(self, up_to: tuple[Until, Until]) -> Reader[None]:
        """With eager recovery: text that names a tool may be a call, if the turn ends with it.

        `up_to` reads to the end of the paragraph, and to that of the answer.
        """
        machine, (start, after_match) = self._machine, self._machine.match_span
        machine.sink, self._outline.held_start = NOWHERE, start
        is_sure = self.judge.least is Place.PROSE and start >= self._no_tool_before
        is_delivered = False
        if is_sure and machine.may_read_again:
            yield up_to[0]
            paragraph = machine.recorded(start)
            if any(name in paragraph for name in self._output.tools or ()):
                yield up_to[1]
                is_delivered = yield from self._deliver_foreign(start)
            else:
                self._no_tool_before = machine.offset
        self._outline.held_start = None
        if not is_delivered:
            machine.go_back(machine.offset if machine.cut else after_match)
            self._prose.keep(start)

    def _deliver_foreign(self, start: int) -> Reader[bool]:
        plan, machine = self._plan, self._machine
        is_closed = plan.ends_calls(machine.recorded(start)) and not plan.sections[-1].is_fenced
        if (yield plan.last) is not MATCH and not is_closed:
            machine.second_readings += 1
            return False
        self._outline.begin_calls(start)
        damage = DamageReader(*self._outline.parts, plan.sections[0], start, is_first=True)
        repaired = yield from damage.repair(start, None)
        for call in repaired.calls if repaired else ():
            call.deliver()
        return bool(repaired)

    def finish(self) -> None:
        if not self._machine.cut:
            self.sections.report_unclosed(self._machine.offset)
        self._prose.finish()
