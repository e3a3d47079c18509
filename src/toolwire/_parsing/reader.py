"""Reading a turn: reasoning then content, with calls in either, or else a series of messages."""

import re
from enum import Enum

from .blocks import BlockReader
from .machine import END, OTHER, Edge, Reader
from .markup import Marker
from .output import Output
from .plan import MessagePlan, Plan, RegionPlan
from .sinks import NOWHERE
from .states import Expect, Until

_QUOTES = frozenset("`“‘")
_BEFORE_A_MENTION = _QUOTES.union(" ('\"")
_OPEN_FENCE = re.compile(r"```\w*\n\Z")


class Start(Enum):
    """Where the prompt left the reasoning."""

    OPEN = "open"
    CLOSED = "closed"
    UNDECIDED = "undecided"


class TurnReader(BlockReader):
    __slots__ = ("thought_end", "thought_start")

    def __init__(self, plan: Plan, start: Start, output: Output) -> None:
        super().__init__(plan, output)
        self.thinking = start is Start.OPEN
        self.thought_start = self.thought_end = 0
        if start is Start.CLOSED:
            self.answer_start = 0
        if isinstance(plan, RegionPlan):
            self.machine.start(self._read_regions(plan, start))
        else:
            assert isinstance(plan, MessagePlan)
            self.machine.start(self._read_messages(plan, start))

    def end_of_reasoning(self) -> int | None:
        """Where reasoning was over, counting an opener that still waits for its first call."""
        machine = self.machine
        if self.answer_start is None and self._plan.opens_section(machine.text):
            return machine.offset
        return self.answer_start

    def thought_span(self) -> tuple[int, int]:
        """Where the text of the reasoning lies, so far. Of several messages, the first."""
        goes_on = self.thinking and self.answer_start is None
        return self.thought_start, self.machine.offset if goes_on else self.thought_end

    def _read_regions(self, plan: RegionPlan, start: Start) -> Reader[None]:
        machine, thought = self.machine, plan.reasoning
        if start is Start.OPEN:
            yield plan.reopened_thought
        elif start is Start.UNDECIDED and plan.format.reasoning:
            found = yield plan.first
            if found.kind == "open":
                self.thinking, thought = True, found.target
            elif found.kind == "close":
                yield from self._close_thought(plan, found.target)
        if self.thinking:
            self.thought_start = self.thought_end = machine.offset
            yield from self._read_prose(plan, thought)
        if not self.thinking:
            if self.answer_start is None:
                self.answer_start = machine.offset
            if plan.answer is not None:
                yield plan.answer
            if plan.unmarked is not None and self._output.tools != {}:
                yield from self._read_unmarked(plan.unmarked)
            yield from self._read_prose(plan, plan.content)
        self._wind_up()

    def _read_unmarked(self, start: Expect) -> Reader[None]:
        """Calls with no marker count for as long as there is no content."""
        output = self._output
        while (found := (yield start)).target:
            if found.kind == "bare call" and not output.tools:
                self.machine.unread(self.machine.matched())
                return
            delivered = len(output.calls)
            yield from self._read_block(found)
            if output.content.rope.tail or len(output.calls) == delivered:
                return

    def _close_thought(self, plan: RegionPlan, closer: Marker) -> Reader[None]:
        self.thinking, self.answer_start = False, self.machine.offset
        if closer.trail:
            yield plan.trails[closer]

    def _read_prose(self, plan: RegionPlan, state: Until) -> Reader[None]:
        """Read the reasoning or the content to its end."""
        machine, thinking = self.machine, self.thinking
        while self.thinking == thinking:
            machine.sink = self._prose
            found = yield state
            if thinking:
                self.thought_end = machine.offset if found is END else machine.match_offset
            if found is END:
                return
            if found.kind == "close":
                yield from self._close_thought(plan, found.target)
            elif found.kind == "answer":
                is_quoted = self._prose.last_char() in _QUOTES
                if is_quoted and plan.answer and (yield plan.answer).kind == "open":
                    self._prose.write(machine.matched())
                else:
                    self._end_thought_early(machine.offset)
            elif found.kind == "section" or (found.kind.endswith("call") and self._is_call(found)):
                yield from self._read_block(found)
                if thinking and not self.thinking:
                    yield plan.late_closer
            elif found.kind.startswith("stray"):
                self._judge_stray(found)
            elif found.kind != "framing":
                self._opener_in_text = True
                self._prose.write(machine.matched())

    def _judge_stray(self, found: Edge) -> None:
        """A marker in the content that closes nothing is text if a sentence seems to mention it."""
        machine, output, content = self.machine, self._output, self._output.content
        span, before = (machine.match_offset, machine.offset), content.last_char()
        in_section, is_tag = self._unclosed is not None, found.kind == "stray tag"
        is_mention = before in _BEFORE_A_MENTION or bool(_OPEN_FENCE.search(content.rope.last(24)))
        if not in_section and (is_mention or (is_tag and (before or not self._met_calls))):
            content.write(machine.matched())
        elif in_section and found.kind == "stray":
            self._unclosed = None
        elif self._opener_in_text or (is_tag and before):
            self._opener_in_text = True
            content.write(machine.matched())
            output.report("malformed_call", "this block holds no call; it stays text", *span)
        else:
            output.report("stray_marker", "this marker belongs to nothing; it is removed", *span)

    def _is_call(self, found: Edge) -> bool:
        """Whether a call's head in the prose starts a call."""
        before = self._prose.last_char()
        is_declared = self._output.declares(self._name(found.target[1]))
        if found.kind == "short call":
            return is_declared or self._output.tools is None or before not in _BEFORE_A_MENTION
        return self._unclosed is not None or (is_declared and before != "`")

    def _read_messages(self, plan: MessagePlan, start: Start) -> Reader[None]:
        machine = self.machine
        if start is Start.OPEN:
            yield plan.reopened_thought
            yield from self._read_thought(plan)
        while not self.thinking:
            begin, machine.sink = machine.offset, NOWHERE
            found = yield plan.header
            if found is END or found.kind == "end":
                break
            if found.kind.startswith("odd"):
                message = "this header is unknown; it is read as the nearest one"
                self._output.report("ignored_text", message, begin, machine.offset)
            if found.kind.endswith("thought"):
                yield from self._read_thought(plan)
            elif found.kind != "framing":
                if self.answer_start is None:
                    self.answer_start = begin
                is_expected = start is Start.CLOSED and not begin  # the prompt may hold its header
                yield from self._read_message(plan, found, begin, is_expected)
        self._wind_up()

    def _read_message(
        self, plan: MessagePlan, found: Edge, begin: int, may_lack_header: bool
    ) -> Reader[None]:
        """Read a message that is not a thought."""
        machine, output = self.machine, self._output
        is_ignored = found.kind == "ignored"
        if is_ignored and plan.sections and output.declares(machine.hole("name") or ""):
            section = plan.sections[0]
            # With a section, the head is still to come.
            call = None if section.openers else section.calls[0]
            found = Edge("bare call", target=(section, call))
        if found.target:
            yield from self._read_block(found)
            return
        machine.sink = NOWHERE if is_ignored else output.content
        yield plan.text
        if is_ignored:
            message = "this message is for neither the user nor a function"
            output.report("ignored_text", message, begin, machine.offset)
        elif found is OTHER and not may_lack_header:
            message = "this message has no readable header; it stays text"
            output.report("missing_opener", message, begin, machine.offset)

    def _read_thought(self, plan: MessagePlan) -> Reader[None]:
        machine, is_first = self.machine, self.answer_start is None
        self.thinking, machine.sink = True, self._output.reasoning
        if is_first:
            self.thought_start = machine.offset
        found = yield plan.thought
        self.thinking = found is END
        if is_first:
            self.thought_end = machine.offset if found is END else machine.match_offset
            self.answer_start = None if found is END else machine.offset
        if found.kind == "header":
            self._report_open_thought(machine.offset)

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
