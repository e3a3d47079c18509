"""Reading a turn: reasoning, then content, with calls in either."""

from enum import Enum

from .call import BrokenCallError, Call
from .call_plan import CallPlan, SectionPlan
from .machine import END, Edge, Machine, Reader
from .markup import Marker
from .output import Output
from .plan import Plan
from .sinks import NOWHERE, Prose

_BEFORE_A_MENTION = frozenset(" `'\"(“‘")


class Start(Enum):
    """Where the prompt left the reasoning."""

    OPEN = "open"
    CLOSED = "closed"
    UNDECIDED = "undecided"


class TurnReader:
    def __init__(self, plan: Plan, start: Start, output: Output) -> None:
        self._plan, self._output = plan, output
        self.thinking = start is Start.OPEN
        self.thought_start = self.thought_end = 0
        self.answer_start: int | None = 0 if start is Start.CLOSED else None
        """The offset at which reasoning was over, once it is."""
        self._unclosed: int | None = None
        """Where a section began that text has interrupted."""
        self._opener_in_text = self._met_calls = False
        self.machine = Machine()
        self.machine.sink = NOWHERE
        self.machine.start(self._read(start))

    def end_of_reasoning(self) -> int | None:
        """Where reasoning was over, counting an opener that still waits for its first call."""
        machine = self.machine
        if self.answer_start is None and self._plan.opens_section(machine.text):
            return machine.offset
        return self.answer_start

    def thought_span(self) -> tuple[int, int]:
        """Where the text of the reasoning lies, so far."""
        goes_on = self.thinking and self.answer_start is None
        return self.thought_start, self.machine.offset if goes_on else self.thought_end

    @property
    def _prose(self) -> Prose:
        return self._output.reasoning if self.thinking else self._output.content

    def _read(self, start: Start) -> Reader[None]:
        plan, machine = self._plan, self.machine
        if start is Start.OPEN:
            yield plan.reopened_thought
        elif start is Start.UNDECIDED and plan.format.reasoning:
            found = yield plan.first
            self.thinking = found.kind == "open"
            if found.kind == "close":
                yield from self._close_thought(found.target)
        if self.thinking:
            self.thought_start = self.thought_end = machine.offset
            yield from self._read_prose()
        if not self.thinking:
            if self.answer_start is None:
                self.answer_start = machine.offset
            if plan.answer is not None:
                yield plan.answer
            yield from self._read_prose()
        self._wind_up()

    def _close_thought(self, closer: Marker) -> Reader[None]:
        self.thinking, self.answer_start = False, self.machine.offset
        if closer.trail:
            yield self._plan.trails[closer]

    def _read_prose(self) -> Reader[None]:
        """Read the reasoning or the content to its end."""
        machine, thinking = self.machine, self.thinking
        while self.thinking == thinking:
            machine.sink = self._prose
            found = yield self._plan.reasoning if thinking else self._plan.content
            if thinking:
                self.thought_end = machine.offset if found is END else machine.match_offset
            if found is END:
                return
            if found.kind == "close":
                yield from self._close_thought(found.target)
            elif found.kind == "answer":
                self._end_thought_early(machine.offset)
            elif found.kind == "section" or (found.kind == "bare call" and self._is_call(found)):
                yield from self._read_block(found)
            elif found.kind == "stray":
                self._judge_stray()
            elif found.kind != "framing":
                self._opener_in_text = True
                self._prose.write(machine.matched())

    def _end_thought_early(self, offset: int) -> None:
        self.thinking, self.answer_start = False, offset
        self._output.report("unclosed_reasoning", "the reasoning was not closed", offset, offset)

    def _judge_stray(self) -> None:
        """A marker in the content that closes nothing is text if a sentence seems to mention it."""
        machine, output = self.machine, self._output
        span = machine.match_offset, machine.offset
        if output.content.last_char() in _BEFORE_A_MENTION and self._unclosed is None:
            output.content.write(machine.matched())
        elif self._unclosed is not None:
            self._unclosed = None
        elif self._opener_in_text:
            output.content.write(machine.matched())
            output.report("malformed_call", "this block holds no call; it stays text", *span)
        else:
            output.report("stray_marker", "this marker belongs to nothing; it is removed", *span)

    def _is_call(self, found: Edge) -> bool:
        """Whether a call's head in the prose starts a call."""
        name = self._name(found.target[1])
        return self._unclosed is not None or self._output.declares(name)

    def _name(self, plan: CallPlan) -> str:
        name = self.machine.hole("name")
        if name is not None:
            return plan.unescape(name).strip()
        id = (self.machine.hole("id") or "").strip()
        names = plan.names_in(id)
        declared = [name for name in (*names, id) if self._output.declares(name)]
        return (*declared, *names, "")[0]

    def _read_block(self, found: Edge) -> Reader[None]:
        """Read the calls that begin at `found`, as far as the next prose."""
        machine, output = self.machine, self._output
        start, was_thinking = machine.match_offset, self.thinking
        machine.record(start)
        machine.sink = NOWHERE
        self._met_calls = True
        if was_thinking:
            self.answer_start = start
        section: SectionPlan
        is_bare = found.kind == "bare call"
        if is_bare:
            section, plan = found.target
            if self._unclosed is None:
                output.report("missing_opener", "the call has no opener", start, machine.offset)
        else:
            self._report_unclosed(start)
            self._unclosed, section = start, found.target
            if (noise := machine.hole("noise")) and not noise.isspace():
                span = machine.offset - len(noise), machine.offset
                output.report("ignored_text", "text before the first call is ignored", *span)
            found = yield section.inside
            plan = found.target
            if found.kind == "close":
                message = "the section holds no call; it is removed"
                output.report("stray_marker", message, start, machine.offset)
        delivered = False
        while found.kind != "close":
            try:
                yield from self._read_call(plan)
            except BrokenCallError as fault:
                if (yield from self._give_back(fault, section, delivered)):
                    self._unclosed = None
                    break
            else:
                delivered = True
                output.content.drop_blank()
                if self.thinking:
                    self._end_thought_early(start)
            machine.record(machine.offset)
            found = yield section.inside
            plan = found.target
            if found.kind not in ("head", "bad head", "close"):
                break
        else:
            self._unclosed = None
        machine.record(None)
        if self.thinking:
            self.answer_start = None
        elif was_thinking:
            yield self._plan.late_closer

    def _read_call(self, plan: CallPlan | None) -> Reader[None]:
        machine = self.machine
        if plan is None:
            raise BrokenCallError("no readable call follows the opener")
        call = Call(machine, self._output, plan.unescape)
        try:
            if plan.head.pattern:
                id = machine.hole("id")
                call.open(self._name(plan), id and id.strip())
                if not (machine.hole("number") or "0").isdigit():
                    call.report("ignored_text", "the call's number is no number")
            for body in plan.bodies:
                if (yield from body.read(machine, call)):
                    break
            if plan.closer.pattern:
                found = yield plan.close
                is_whole = found.kind == "stop" and call.is_complete()
                if found.kind == "implied" or is_whole:
                    call.report("missing_closer", f"the call to {call.name!r} is not closed")
                elif found.kind != "close":
                    raise BrokenCallError("the call is not closed where its arguments end")
            elif not call.name or machine.cut:
                raise BrokenCallError("the call is not readable")
            call.confirm()
        except BrokenCallError:
            call.abort()
            raise
        finally:
            machine.sink = NOWHERE

    def _give_back(
        self, fault: BrokenCallError, section: SectionPlan, delivered: bool
    ) -> Reader[bool]:
        """Return a broken call as text, or drop a cut one. True if its section is over too."""
        plan, machine, output = self._plan, self.machine, self._output
        yield plan.wrecks[section, self.thinking]
        is_over = not delivered and (yield section.close).kind == "close"
        # A thought that goes on after the block was only talking about a call.
        if self.thinking and (yield plan.at_end).kind == "end" and not machine.cut:
            self._end_thought_early(self.answer_start or 0)
        if machine.cut:
            machine.take_rest()
        start, text = machine.recorded()
        if machine.cut:
            code = "truncated_call" if fault.code == "malformed_call" else fault.code
            output.report(code, "the length limit cut a call", start, machine.offset)
            return True
        output.report(fault.code, f"{fault}; the block stays text", start, machine.offset)
        for stop in plan.format.stops:
            text = text.removesuffix(stop)
        self._opener_in_text = True
        self._prose.write(text)
        return is_over or self.thinking or not (delivered or machine.pos < machine.end)

    def _report_unclosed(self, end: int) -> None:
        if self._unclosed is not None:
            self._output.report("missing_closer", "the section is not closed", self._unclosed, end)

    def _wind_up(self) -> None:
        machine, output = self.machine, self._output
        start, rest = machine.offset, machine.take_rest()
        if rest.isspace():
            self._prose.write(rest)
        elif rest:
            output.report(
                "truncated_marker", "the length limit cut a marker", start, machine.offset
            )
        if not machine.cut:
            self._report_unclosed(machine.offset)
            if self.thinking and output.reasoning.rope.tail:
                self._end_thought_early(machine.offset)
        if not self._met_calls:
            output.content.release_blank()
