"""Reading a block of calls, and giving back what turns out not to be one."""

from .._core.escapes import unescaped
from .call import BrokenCallError, Call, NoCallError
from .call_plan import CallPlan, SectionPlan
from .machine import OTHER, Edge, Machine, Reader
from .output import Output
from .plan import Plan
from .sinks import NOWHERE, Prose


class BlockReader:
    """The part of a turn's reader that is the same for both layouts."""

    __slots__ = (
        "_met_calls", "_opener_in_text", "_output", "_plan", "_unclosed", "answer_start",
        "machine", "thinking",
    )  # fmt: skip

    def __init__(self, plan: Plan, output: Output) -> None:
        self._plan, self._output = plan, output
        self.thinking = False
        self.answer_start: int | None = None
        """The offset at which reasoning was over, once it is."""
        self._unclosed: int | None = None
        """Where a section began that text has interrupted."""
        self._opener_in_text = self._met_calls = False
        self.machine = Machine()
        self.machine.sink = NOWHERE

    @property
    def _prose(self) -> Prose:
        return self._output.reasoning if self.thinking else self._output.content

    def _end_thought_early(self, offset: int) -> None:
        self.thinking, self.answer_start = False, offset
        self._report_open_thought(offset)

    def _report_open_thought(self, offset: int) -> None:
        self._output.report("unclosed_reasoning", "the reasoning was not closed", offset, offset)

    def _report_unclosed(self, end: int) -> None:
        if self._unclosed is not None:
            self._output.report("missing_closer", "the section is not closed", self._unclosed, end)

    def _report_repeat(self) -> None:
        span = self.machine.match_offset, self.machine.offset
        self._output.report("stray_marker", "this marker is repeated; it is removed", *span)

    def _name(self, plan: CallPlan) -> str:
        name = self.machine.hole("name")
        if name is not None:
            name = unescaped(plan.calls, name).strip()
            is_self_closing = name.endswith("/") and not self._output.declares(name)
            return name[:-1] if is_self_closing else name
        id = (self.machine.hole("id") or "").strip()
        for name in plan.names_in(id):
            if self._output.declares(name):
                return name
        return id if self._output.declares(id) else next(plan.names_in(id), "")

    def _read_block(self, found: Edge) -> Reader[None]:
        """Read the calls that begin at `found`, as far as the next prose."""
        machine, output = self.machine, self._output
        start = machine.match_offset
        machine.record(start)
        machine.sink = NOWHERE
        if self.thinking:
            self.answer_start = start
        if found.kind == "short call":
            yield from self._read_calls(found.target[0], found.target[1], start)
        elif found.kind == "bare call":
            section, plan = found.target
            plan = plan or (yield section.inside).target
            if plan is not None and plan.head.pattern and self._unclosed is None:
                output.report("missing_opener", "the call has no opener", start, machine.offset)
            yield from self._read_calls(section, plan, start, is_bare=self._unclosed is None)
        elif found.target.is_list and not found.target.is_marked:
            yield from self._read_bare_list(found.target)
        else:
            section = found.target
            self._report_unclosed(start)
            needs_closer = section.closers or (section.is_list and "[" in machine.matched()[1:])
            self._unclosed = start if needs_closer else None
            if (noise := machine.hole("noise")) and not noise.isspace():
                span = machine.offset - len(noise), machine.offset
                output.report("ignored_text", "text before the first call is ignored", *span)
            found = yield section.inside
            while found is OTHER and (yield section.repeated_opener).kind == "repeat":
                self._report_repeat()
                found = yield section.inside
            if found.kind == "close":
                self._unclosed, self._met_calls = None, True
                message = "the section holds no call; it is removed"
                output.report("stray_marker", message, start, machine.offset)
            else:
                yield from self._read_calls(section, found.target, start)
        machine.record(None)
        if self.thinking:
            self.answer_start = None

    def _read_calls(
        self, section: SectionPlan, plan: CallPlan | None, start: int, is_bare: bool = False
    ) -> Reader[None]:
        """Read a section from the head of its first call. None stands for an unreadable head."""
        machine, delivered = self.machine, False
        while True:
            try:
                call = yield from self._read_call(section, plan, is_bare=is_bare and not delivered)
            except BrokenCallError as fault:
                if (yield from self._give_back(fault, section, delivered)):
                    self._unclosed = None
                    return
            else:
                delivered = True
                self._deliver(call)
                if self.thinking:
                    self._end_thought_early(start)
            if section.headed and not section.openers:
                return  # each such call is a block of its own
            machine.record(machine.offset)
            while (found := (yield section.inside)).kind == "repeat":
                self._report_repeat()
                machine.record(machine.offset)
            plan = found.target
            if found.kind == "close":
                self._unclosed = None
            if found.kind not in ("head", "bad head"):
                self._unclosed = self._unclosed if delivered else None
                return

    def _read_bare_list(self, section: SectionPlan) -> Reader[None]:
        """Only its shape tells such a list from text, so its calls are all confirmed at its end."""
        machine = self.machine
        calls: list[Call] = []
        try:
            while (found := (yield section.inside)).kind == "head":
                calls.append(
                    (yield from self._read_call(section, found.target, is_held=bool(calls)))
                )
            if found.kind != "close":
                if (yield self._plan.at_end).kind != "end" or machine.cut:
                    raise BrokenCallError("the list of calls is not closed")
                calls[-1].report("missing_closer", "the list of calls is not closed")
        except BrokenCallError as fault:
            if calls:
                calls[0].abort()
                fault = BrokenCallError(str(fault), fault.code)
            yield from self._give_back(fault, section, False)
        else:
            for call in calls:
                self._deliver(call)
        machine.sink = NOWHERE

    def _deliver(self, call: Call) -> None:
        call.deliver()
        self._met_calls = True
        self._output.content.drop_blank()

    def _read_call(
        self,
        section: SectionPlan,
        plan: CallPlan | None,
        is_held: bool = False,
        is_bare: bool = False,
    ) -> Reader[Call]:
        machine = self.machine
        if plan is None:
            raise BrokenCallError("no readable call follows the opener")
        is_in_doubt = not section.is_tagged or (is_bare and not plan.head.pattern)
        call = Call(machine, self._output, plan.calls, is_held, is_in_doubt)
        call.is_suspect, found = is_bare, OTHER
        try:
            if plan.is_named_in_head:
                self._open(call, plan)
            for body in plan.bodies:
                if (yield from body.read(machine, call)):
                    break
            if not call.name:
                raise BrokenCallError("the call is not readable")
            if plan.bodies:
                while (found := (yield plan.close)).kind == "brace" and call.complete:
                    call.is_suspect = True
                    call.report("stray_marker", "a surplus brace is removed", machine.match_offset)
                if found.kind != "close":
                    self._do_without_closer(found, section, plan, call)
            else:
                call.is_suspect = True
            call.seal()
            if is_bare and not plan.head.pattern:  # only now is it known to be a call
                call.report("missing_opener", "the call has no opener")
        except BrokenCallError as fault:
            call.abort()
            if call.is_in_doubt and not call.name:
                raise NoCallError(str(fault)) from None
            fault.is_read_to_end = not plan.bodies or found.kind == "close"
            raise
        finally:
            machine.sink = NOWHERE
        return call

    def _open(self, call: Call, plan: CallPlan) -> None:
        """Begin the call whose head has just matched."""
        machine = self.machine
        id = machine.hole("id") if "id" in machine.edge.holes else None
        call.open(self._name(plan), id and id.strip())
        if "number" in machine.edge.holes and not (machine.hole("number") or "0").isdigit():
            call.report("ignored_text", "the call's number is no number")

    def _do_without_closer(
        self, found: Edge, section: SectionPlan, plan: CallPlan, call: Call
    ) -> None:
        """Raise unless what follows the arguments shows that the call is whole."""
        machine, kind = self.machine, found.kind
        if call.complete and not plan.closer.pattern:
            is_cut_at_comma = machine.cut and machine.text[machine.pos : machine.end].strip() == ","
            is_whole = kind != "members" and not (is_cut_at_comma and not section.is_list)
        elif self._plan.format.messages and not section.has_closer and kind in ("stop", "implied"):
            # A message's closer is a stop token, which engines cut off.
            is_whole = plan.may_be_empty or call.is_complete()
        else:
            call.is_suspect |= kind == "next"  # the model may have begun the call again
            is_whole = kind == "implied" or (kind == "next" and bool(call.keys))
            is_whole |= kind in ("stop", "next") and call.is_complete()
            if is_whole:
                call.report("missing_closer", f"the call to {call.name!r} is not closed")
        if not is_whole:
            raise BrokenCallError("the call is not closed where its arguments end")

    def _give_back(
        self, fault: BrokenCallError, section: SectionPlan, delivered: bool
    ) -> Reader[bool]:
        """Return a broken call as text, or drop a cut one. True if its section is over too."""
        plan, machine, output = self._plan, self.machine, self._output
        if isinstance(fault, NoCallError) and not machine.cut:
            if text := machine.recorded()[1]:
                self._prose.write(text)
            return True
        self._met_calls = True
        if self.thinking and not machine.cut:
            machine.unread(plan.from_end_of_thought(machine.recorded()[1]))
        if not fault.is_read_to_end:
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
        self._opener_in_text = True
        if text := self._plan.without_stop(text):
            self._prose.write(text)
        return is_over or self.thinking or not (delivered or machine.pos < machine.end)
