"""Reading a turn that is reasoning, then content, with calls in either."""

import re

from ..._core.markers import BEFORE_A_MENTION
from ..compile.kinds import (
    BareCall,
    Block,
    InProse,
    ReasoningCloser,
    ReasoningOpener,
    SectionStart,
    ShortCall,
    Stray,
)
from ..compile.regions import RegionPlan
from ..scan.edges import END, MATCH
from ..scan.machine import Reader
from ..scan.states import Expect, Until
from .blocks import BlockReader
from .calls import name_in_head
from .reader import Start

_QUOTES = frozenset("`“‘")
_OPEN_FENCE = re.compile(r"```\w*\n\Z")


class RegionReader(BlockReader):
    __slots__ = ()

    _plan: RegionPlan

    def read(self, start: Start) -> Reader[None]:
        plan, machine, inside = self._plan, self.machine, self._plan.reasoning
        if self.in_reasoning:
            yield plan.repeated_opener
        elif start is Start.UNDECIDED and plan.format.reasoning:
            match (yield plan.first):
                case ReasoningOpener(inside):
                    self.in_reasoning = True
                case ReasoningCloser(trail):
                    yield from self._close_reasoning(trail)
        if self.in_reasoning:
            self.reasoning_start = self.reasoning_end = machine.offset
            yield from self._read_reasoning(inside)
        if not self.in_reasoning:
            yield from self._read_answer()
        self._finish_turn()

    def _read_reasoning(self, state: Until) -> Reader[None]:
        machine = self.machine
        while self.in_reasoning:
            machine.sink = self._output.reasoning
            found = yield state
            self.reasoning_end = machine.offset if found is END else machine.match_offset
            match found:
                case ReasoningCloser():
                    yield from self._close_reasoning(found.trail)
                case SectionStart() | ShortCall() | BareCall() if self._begins_calls(found):
                    yield from self._read_block_in_reasoning(found)
                case InProse.ANSWER:
                    yield from self._read_answer_marker()
                case _ if found is END:
                    return
                case _ if found is not InProse.FRAMING:
                    self._keep_opener()

    def _close_reasoning(self, trail: Expect | None) -> Reader[None]:
        self.in_reasoning, self.answer_start = False, self.machine.offset
        if trail is not None:
            yield trail

    def _read_answer_marker(self) -> Reader[None]:
        """A marker of the answer ends the reasoning, unless it is quoted."""
        opener = self._plan.answer
        if self._prose.last_char() in _QUOTES and opener and (yield opener) is MATCH:
            self.machine.keep_match()
        else:
            self._end_reasoning_early(self.machine.offset)

    def _read_block_in_reasoning(self, block: Block) -> Reader[None]:
        """Only its end shows whether it holds calls, or the reasoning just talks about one."""
        machine, start = self.machine, self.machine.match_offset
        self.block_in_reasoning = start, self._output.next_index
        yield from self._read_block(block)
        end = machine.offset
        if not self.in_reasoning:
            yield self._plan.late_closer
            self.calls_start, self.late_closer = start, (end, machine.offset)
        elif self.call_in_reasoning is not None and machine.is_at_end:
            self.calls_start = start  # a reader that knows the tool may find the call whole
        self.block_in_reasoning = None

    def _read_answer(self) -> Reader[None]:
        plan, machine = self._plan, self.machine
        if self.answer_start is None:
            self.answer_start = machine.offset
        if plan.answer is not None:
            yield plan.answer
        if plan.unmarked is not None and self._output.tools != {}:
            yield from self._read_unmarked(plan.unmarked)
        while True:
            machine.sink = self._output.content
            match found := (yield plan.content):
                case SectionStart():
                    yield from self._read_block(found)
                case _ if found is END:
                    return
                case ShortCall() | BareCall() if self._begins_calls(found):
                    yield from self._read_block(found)
                case Stray():
                    self._judge_stray(found)
                case _ if found is not InProse.FRAMING:
                    self._keep_opener()

    def _read_unmarked(self, start: Expect) -> Reader[None]:
        """Calls with no marker count for as long as there is no content."""
        output = self._output
        while isinstance(found := (yield start), SectionStart | BareCall):
            if isinstance(found, BareCall) and not output.tools:
                self.machine.unread(self.machine.matched())
                return
            delivered = len(output.calls)
            yield from self._read_block(found)
            if output.content.rope.tail or len(output.calls) == delivered:
                return

    def _begins_calls(self, block: Block) -> bool:
        """Whether what has just matched in the prose is more than a mention."""
        if isinstance(block, SectionStart) or block.call is None:
            return True
        output, before = self._output, self._prose.last_char()
        is_declared = output.declares(name_in_head(self.machine, output, block.call))
        if isinstance(block, ShortCall):
            return is_declared or output.tools is None or before not in BEFORE_A_MENTION
        return self._unclosed is not None or (is_declared and before != "`")

    def _keep_opener(self) -> None:
        self._opener_in_text = True
        self.machine.keep_match()

    def _judge_stray(self, stray: Stray) -> None:
        """A marker that closes nothing is text if a sentence seems to mention it."""
        machine, output, content = self.machine, self._output, self._output.content
        span, before = (machine.match_offset, machine.offset), content.last_char()
        in_section, is_tag = self._unclosed is not None, stray is Stray.TAG
        is_mention = before in BEFORE_A_MENTION or bool(_OPEN_FENCE.search(content.rope.last(24)))
        if not in_section and (is_mention or (is_tag and (before or not self._met_calls))):
            machine.keep_match()
        elif in_section and stray is Stray.OUTER:
            self._unclosed = None
        elif self._opener_in_text or (is_tag and before):
            self._keep_opener()
            output.report("malformed_call", "this block holds no call; it stays text", *span)
        else:
            output.report("stray_marker", "this marker belongs to nothing; it is removed", *span)
