"""Reading a turn that is reasoning, then content, with calls in either."""

import string

from ..._core.markers import BEFORE_A_MENTION, markers_of
from ..compile.kinds import (
    BareCall,
    Block,
    InProse,
    ReasoningCloser,
    ReasoningOpener,
    SectionStart,
    ShortCall,
    Stray,
    UnmarkedCall,
)
from ..compile.regions import RegionPlan
from ..scan.edges import END, MATCH, Kind
from ..scan.machine import Reader
from ..scan.patterns import Run, either, none_of, optional
from ..scan.sinks import NOWHERE
from ..scan.states import Expect, Until, maybe
from .blocks import BlockReader
from .calls import name_in_head
from .cuts import last_markers
from .reader import Doubt, Start

_MENTION = InProse.MENTION
_NO_WORD = either((Run("[^0-9A-Za-z_`]", 1, 1),), (None,))
_TICK = Run("`", 0, 1)
_WORD_ENDS = either((Run(r"[\s,;:?)\x80-\U0010ffff]", 1, 1),), (".", Run(r"\s", 1, 1)))
_SENTENCE_GOES_ON = maybe(ahead=(either((" ", Run("[a-z]", 1, 1)), (Run("[.,;)]", 1, 1),)),))
_PAIRS = list(zip("\"`'“„‘(", "\"`'”“’)", strict=True))
_QUOTE_CLOSES = {
    opening: maybe(ahead=(optional("\\", Run(r"[\\nrts*+]", 1, 7)), closing, _TICK, _NO_WORD))
    for opening, closing in _PAIRS
}
_QUOTE_CLOSES_SOON = {
    opening: maybe(ahead=(Run(none_of(f"{opening}{closing}\n"), 1, 40), closing, _WORD_ENDS))
    for opening, closing in _PAIRS
}
_NAME_CHARS = f"{string.ascii_letters}{string.digits}-_."


class RegionReader(BlockReader):
    __slots__ = ("_no_tool_before",)

    _plan: RegionPlan

    def read(self, start: Start) -> Reader[None]:
        machine, output, content = self.machine, self._output, self._output.content
        yield from self._read_start(start)
        state = None if self.in_reasoning else (yield from self._begin_answer())
        while state is not None:
            machine.sink, length = content, content.rope.length()
            while (found := (yield state)) is _MENTION:
                self._keep_opener()
            attempt = content.is_ready and self._find_attempt(length, found)
            if type(found) is SectionStart and not found.section.is_fenced:
                if attempt:
                    self._report_unmarked(*attempt)
                yield from self._confirm(found) if self._is_in_doubt() else self._read_block(found)
                continue
            count = len(output.diagnostics)
            if found is END or (yield from self._read_marker(found)):
                state = None
            if attempt and all(
                later.code == "stray_marker" for later in output.diagnostics[count:]
            ):
                self._report_unmarked(*attempt)
        self._finish_turn()

    def _read_start(self, start: Start) -> Reader[None]:
        """Up to the answer, or to the end if the reasoning is never left."""
        plan, inside = self._plan, self._plan.reasoning
        if self.in_reasoning:
            if plan.after_prompt:
                yield plan.after_prompt
            yield plan.repeated_opener
        elif start is Start.UNDECIDED and plan.format.reasoning:
            match (yield plan.first):
                case ReasoningOpener(inside):
                    self.in_reasoning = True
                case ReasoningCloser(trail):
                    yield from self._read_closer(trail)
        if self.in_reasoning:
            self.reasoning_start = self.reasoning_end = self.machine.offset
            yield from self._read_reasoning(inside)

    def _read_reasoning(self, state: Until) -> Reader[None]:
        machine = self.machine
        while self.in_reasoning:
            machine.sink = self._output.reasoning
            found = yield state
            self.reasoning_end = self._end_of_text(found)
            if found is END:
                return
            match found:
                case ReasoningCloser():
                    yield from self._read_closer(found.trail)
                case InProse() if self._ends_turn(found):
                    yield from self._skip_after_stop()
                    return
                case SectionStart() | ShortCall() | BareCall() if self._begins_calls(found):
                    yield from self._read_block_in_reasoning(found)
                case InProse.END_OF_ANSWER:
                    yield from self._read_block_in_reasoning(None)
                case InProse.ANSWER:
                    yield from self._read_answer_opener()
                case _ if found is not InProse.FRAMING:
                    self._keep_opener()

    def _read_closer(self, trail: Expect | None) -> Reader[None]:
        """In `It splits on "</think>" there`, the reasoning goes on."""
        machine, text = self.machine, self._output.reasoning.rope
        is_in_line = not machine.text[machine.matched_from].isspace()
        before = text.tail[-1:] if is_in_line else ""
        quote = before and (text.open_quote() or "(" * (before == "("))
        if quote and (yield from self._is_quoted_closer(quote, before == quote)):
            return
        self.in_reasoning, self.answer_start = False, machine.offset
        if trail is not None:
            yield trail
        # The closer may be part of a quoted turn, whose calls come next.
        opener = markers_of(self._plan.format).reasoning_opener if quote else ""
        is_in_turn = quote and (quote in (before, "`") or opener in text.last(300))
        if (
            is_in_turn
            or text.is_in_fence()
            or (before == " " and (yield _SENTENCE_GOES_ON) is MATCH)
        ):
            self.doubt = Doubt.MAY_BE_QUOTED

    def _is_quoted_closer(self, quote: str, begins_quotation: bool) -> Reader[bool]:
        """Keep it as reasoning if its quotation closes. Engines also put one in at any place."""
        machine, start = self.machine, self.machine.match_offset
        machine.record(start)
        is_quoted = (yield _QUOTE_CLOSES[quote]) is MATCH
        if is_quoted or (begins_quotation and (yield _QUOTE_CLOSES_SOON[quote]) is MATCH):
            is_quoted, self._quoted_closer = True, (start, machine.offset)
            self._keep_as_prose(machine.recorded(start), start)
        machine.record(None)
        return is_quoted

    def _read_answer_opener(self) -> Reader[None]:
        """It ends the reasoning, unless it is quoted."""
        opener = self._plan.answer
        if self._is_mention() and opener and (yield opener) is MATCH:
            self.machine.keep_match()
        else:
            self.doubt = Doubt.MAY_BE_QUOTED
            self._end_reasoning_early(self.machine.offset)

    def _read_block_in_reasoning(self, block: Block | None) -> Reader[None]:
        """Calls there are real if only the closer or the end follows. None is the answer's end."""
        machine, start = self.machine, self.machine.match_offset
        self.call_in_reasoning = start
        if self._is_in_doubt():
            if (yield from self._confirm(block)):
                return  # to match it again
        elif block is None:
            self._end_reasoning_early(machine.offset)
        else:
            yield from self._read_block(block)
            while not self.in_reasoning and machine.offset < self._confirmed_to:
                self.calls_start = start
                if not isinstance(found := (yield self._plan.between), Block):
                    machine.unread(machine.matched() if found is InProse.FRAMING else "")
                    break
                yield from self._read_block(found)
            end = machine.offset
            if not self.in_reasoning:
                yield self._plan.late_closer
                self.calls_start, self.late_closer = start, (end, machine.offset)
            elif self._met_calls and machine.is_at_end:
                self.calls_start = start  # a reader that knows the tool may find the call whole
        self.call_in_reasoning = None

    def _begin_answer(self) -> Reader[Until]:
        """Read what may stand only at its start, and return the state for the rest."""
        plan, output = self._plan, self._output
        if self.answer_start is None:
            self.answer_start = self.machine.offset
        if plan.answer is not None:
            yield plan.answer
        if plan.unmarked is not None and output.tools != {}:
            yield from self._read_unmarked(plan.unmarked)
        if not (output.policy.recovery == "eager" and output.tools and plan.sections):
            return plan.content
        (start, state), self._no_tool_before = plan.eager, 0
        if not output.content.rope.tail and (yield start) is InProse.LOOKS_LIKE_A_CALL:
            yield from self._read_foreign_call()
        return state

    def _read_marker(self, found: Kind) -> Reader[bool]:
        """Act on any other marker in the content. True if it ends the turn."""
        match found:
            case InProse.END_OF_ANSWER:
                if self._is_in_doubt():
                    yield from self._confirm(None)
            case InProse.FRAMING:
                pass
            case SectionStart() | ShortCall() | BareCall() if self._begins_calls(found):
                is_fenced = found.section.is_fenced and not self._is_confirmed()
                is_in_doubt = is_fenced or self._is_in_doubt()
                yield from self._confirm(found) if is_in_doubt else self._read_block(found)
            case UnmarkedCall():
                yield from self._read_call_without_marker(found)
            case InProse.LOOKS_LIKE_A_CALL if not self._is_mention():
                yield from self._read_foreign_call()
            case ReasoningOpener(inside) if not self._is_mention():
                yield from self._read_more_reasoning(inside)
            case Stray():
                self._judge_stray(found)
            case ShortCall() | BareCall():
                self._keep_opener()
            case InProse() if self._ends_turn(found):
                yield from self._skip_after_stop()
                return True
            case _:
                self.machine.keep_match()
        return False

    def _read_unmarked(self, start: Expect) -> Reader[None]:
        """Calls with no marker count for as long as there is no content."""
        output = self._output
        while isinstance(found := (yield start), SectionStart | BareCall):
            if isinstance(found, BareCall) and not (output.tools and self._may_be_declared(found)):
                self.machine.unread(self.machine.matched())
                return
            if self.doubt and not self._is_confirmed():
                if (yield from self._confirm(found)):
                    continue
                return
            delivered = len(output.calls)
            yield from self._read_block(found)
            if output.content.rope.tail or len(output.calls) == delivered:
                return

    def _may_be_declared(self, block: BareCall) -> bool:
        return block.call is None or not block.call.is_named_in_head or self._begins_calls(block)

    def _read_call_without_marker(self, block: UnmarkedCall) -> Reader[None]:
        """Its name, if that comes first, has been sent as content, and stays there."""
        name = "" if block.call is None else self._last_name()
        has_tools = self._output.tools or (
            self._output.tools is None and self._output.policy.any_tool
        )
        if not has_tools or (block.call and not name) or self._is_mention():
            self.machine.keep_match()
        else:
            yield from (self._read_block if self._is_confirmed() else self._confirm)(block, name)

    def _last_name(self) -> str:
        """The declared tool whose name ends the content."""
        text = self._output.content.rope.last(120).rstrip()
        start = len(text.rstrip(_NAME_CHARS))
        starts = [start, *[n + 1 for n in range(start, len(text)) if text[n] == "."]]
        return next((text[n:] for n in starts if text[n:] in (self._output.tools or ())), "")

    def _read_foreign_call(self) -> Reader[None]:
        """With eager recovery: text that names a tool may be a call, if the turn ends with it."""
        plan, machine, output = self._plan, self.machine, self._output
        start, after_match = machine.match_offset, machine.offset
        is_fenced = plan.sections[-1].is_fenced
        machine.record(start)
        machine.sink = NOWHERE
        if machine.may_read_again and not self.doubt and start >= self._no_tool_before:
            yield plan.up_to_calls[0]
            paragraph = machine.recorded(start)
            if not any(name in paragraph for name in output.tools or ()):
                self._no_tool_before = machine.offset
            else:
                yield plan.up_to_calls[1]
                is_closed = machine.recorded(start).rstrip().endswith(last_markers(plan.format))
                is_last = (yield plan.last) is MATCH or (is_closed and not is_fenced)
                if is_last:
                    self._note_start_of_calls(start)
                if is_last and self._repair(plan.sections[0], start, start, None, is_marked=False):
                    machine.record(None)
                    return
                machine.second_readings += not is_last
        if machine.cut:
            after_match = machine.offset
        machine.go_back(after_match)
        self._keep_as_prose(machine.recorded(start), start)
        machine.record(None)

    def _read_more_reasoning(self, inside: Until) -> Reader[None]:
        """A channel that is opened again. Whatever marker comes next ends it."""
        machine, output = self.machine, self._output
        output.order_text()
        machine.sink = output.reasoning
        while (found := (yield inside)) is InProse.MENTION:
            machine.keep_match()
        if not isinstance(found, ReasoningCloser) and found is not END:
            self.doubt = max(self.doubt, Doubt.MAY_BE_QUOTED)
            machine.unread(machine.matched())
        output.order_text()

    def _begins_calls(self, block: SectionStart | ShortCall | BareCall) -> bool:
        """Whether what has just matched in the prose is more than a mention."""
        if isinstance(block, SectionStart) or block.call is None:
            return True
        output, before = self._output, self._prose.last_char()
        is_declared = output.declares(name_in_head(self.machine, output, block.call))
        if isinstance(block, ShortCall):
            return is_declared or output.tools is None or before not in BEFORE_A_MENTION
        return self._unclosed is not None or is_declared

    def _keep_opener(self) -> None:
        self._opener_in_text = True
        self.machine.keep_match()

    def _judge_stray(self, stray: Stray) -> None:
        """A marker that closes nothing is text if a sentence seems to mention it."""
        machine, output = self.machine, self._output
        span, before = (machine.match_offset, machine.offset), output.content.last_char()
        in_section, is_tag = self._unclosed is not None, stray is Stray.TAG
        is_mention = before in BEFORE_A_MENTION or self._is_mention()
        if not in_section and (is_mention or (is_tag and (before or not self._met_calls))):
            machine.keep_match()
        elif in_section and stray is Stray.OUTER:
            self._unclosed = None
        elif self._opener_in_text or (is_tag and before):
            self._keep_opener()
            message = "no tool was called: expected a call before this closer, found text"
            output.report("malformed_call", message, *span)
        else:
            output.report("stray_marker", "this marker belongs to nothing; it is removed", *span)
