"""What the readers of both layouts keep track of, and how a turn ends."""

from enum import Enum

from ..compile.plan import Plan
from ..output import Output
from ..scan.machine import Machine
from ..scan.sinks import Prose


class Start(Enum):
    """Where the prompt left the reasoning."""

    OPEN = "open"
    CLOSED = "closed"
    UNDECIDED = "undecided"


class TurnReader:
    __slots__ = (
        "_met_calls", "_opener_in_text", "_output", "_plan", "_unclosed", "answer_start",
        "block_in_reasoning", "calls_start", "content_before_calls", "in_reasoning",
        "is_ending_known", "late_closer", "machine", "reasoning_end", "reasoning_start",
    )  # fmt: skip

    def __init__(self, plan: Plan, start: Start, machine: Machine, output: Output) -> None:
        self._plan, self.machine, self._output = plan, machine, output
        self.in_reasoning = start is Start.OPEN
        self.reasoning_start = self.reasoning_end = 0
        """Where its text lies. Of several messages, the first."""
        self.answer_start = 0 if start is Start.CLOSED else None
        """The offset at which reasoning was over, once it is."""
        self.calls_start: int | None = None
        """Where the first block began that is no part of the reasoning."""
        self.content_before_calls = 0, ""
        """How much had been sent by then, and the whitespace that waited."""
        self.late_closer = 0, 0
        """Where the reasoning's closer lies, if it came after the calls."""
        self.block_in_reasoning: tuple[int, int] | None = None
        """Where one began that is still being read, and how many calls had begun before it."""
        self.is_ending_known = True
        self._unclosed: int | None = None
        """Where a section began that text has interrupted."""
        self._opener_in_text = self._met_calls = False

    @property
    def call_in_reasoning(self) -> int | None:
        """Where a call began inside the reasoning, while it is not yet known to be whole."""
        block = self.block_in_reasoning
        return None if block is None or block[1] == self._output.next_index else block[0]

    @property
    def _prose(self) -> Prose:
        return self._output.reasoning if self.in_reasoning else self._output.content

    def _keep_as_prose(self, text: str, start: int) -> None:
        if text:
            self._prose.write(text)
            self.machine.mark(self._prose.role, start, start + len(text))

    def _drop_blank_content(self) -> None:
        if (count := self._output.content.drop_blank()) and self.machine.roles is not None:
            self.machine.roles.unmark_last("content", count)

    def _end_reasoning_early(self, offset: int) -> None:
        self.in_reasoning, self.answer_start = False, offset
        self._report_open_reasoning(offset)

    def _report_open_reasoning(self, offset: int) -> None:
        self._output.report("unclosed_reasoning", "the reasoning was not closed", offset, offset)

    def _report_open_section(self, start: int, end: int) -> None:
        self._output.report("missing_closer", "the section is not closed", start, end)

    def _finish_turn(self) -> None:
        machine, output = self.machine, self._output
        start, rest = machine.offset, machine.take_rest()
        if rest.isspace():
            self._keep_as_prose(rest, start)
        elif rest:
            message = "the length limit cut a marker"
            output.report("truncated_marker", message, start, machine.offset)
        if not machine.cut:
            if self._unclosed is not None:
                self._report_open_section(self._unclosed, machine.offset)
            if self.in_reasoning and output.reasoning.rope.tail:
                self._end_reasoning_early(machine.offset)
        if self._met_calls:
            self._drop_blank_content()
        else:
            output.content.release_blank()
