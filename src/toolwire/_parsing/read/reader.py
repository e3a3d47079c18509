"""What the readers of both layouts keep track of, and how a turn ends."""

from enum import Enum, IntEnum

from ..compile.kinds import InProse
from ..compile.plan import Plan
from ..output import Output
from ..repairs import Repair
from ..scan.edges import END, Kind
from ..scan.machine import Machine, Reader
from ..scan.sinks import Collector, Prose
from .attempts import find_attempt


class Start(Enum):
    """Where the prompt left the reasoning."""

    OPEN = "open"
    CLOSED = "closed"
    UNDECIDED = "undecided"


class Doubt(IntEnum):
    """What earlier text says of every later call."""

    NONE = 0
    MAY_BE_QUOTED = 1
    INSIDE_A_VALUE = 2


NO_DOUBT = Doubt.NONE


class TurnReader:
    __slots__ = (
        "_confirmed_to", "_delivered_to", "_has_passed_stop", "_is_trial",
        "_is_unconfirmed", "_met_calls", "_opener_in_text", "_output", "_plan", "_quoted_closer",
        "_unclosed", "answer_start", "call_in_reasoning", "calls_start", "content_before_calls",
        "doubt", "doubt_before_calls", "in_reasoning", "is_ending_known", "late_closer", "machine",
        "reasoning_end", "reasoning_start",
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
        self.call_in_reasoning: int | None = None
        """Where a block began inside the reasoning, until it is known what it holds."""
        self.doubt = self.doubt_before_calls = NO_DOUBT
        self._quoted_closer: tuple[int, int] | None = None
        self._confirmed_to = self._delivered_to = 0
        self._is_trial = self._is_unconfirmed = self._has_passed_stop = False
        self.is_ending_known = True
        self._unclosed: int | None = None
        """Where a section began that text has interrupted."""
        self._opener_in_text = self._met_calls = False

    @property
    def _prose(self) -> Prose:
        return self._output.reasoning if self.in_reasoning else self._output.content

    def _end_of_text(self, found: Kind) -> int:
        return self.machine.offset if found is END else self.machine.match_offset

    def _is_mention(self) -> bool:
        return self._prose.rope.is_quoting()

    def _ends_turn(self, found: Kind) -> bool:
        """Whether a stop token was found that no sentence mentions."""
        if found is not InProse.STOP and found is not InProse.STOP_IN_SENTENCE:
            return found is InProse.LAST_STOP
        stop, recent = self.machine.matched(), self._prose.rope.last(500)
        if stop.startswith("</") and recent.rfind(stop.replace("/", "")) > recent.rfind(stop):
            return False  # as in `<s>struck out</s>`
        if found is InProse.STOP_IN_SENTENCE and (
            recent.endswith((" ", "(")) or self._is_mention()
        ):
            return False
        is_in_fence = self._prose.rope.is_in_fence()
        self._has_passed_stop |= is_in_fence
        return not is_in_fence

    def _note_start_of_calls(self, start: int) -> None:
        if self.calls_start is None:
            self.calls_start, self.doubt_before_calls = start, self.doubt
            content = self._output.content
            self.content_before_calls = content.rope.length(), content.blank.text()

    def _find_attempt(self, length: int, ending: Kind) -> tuple[str, int, int] | None:
        """Look through the content after its first `length` characters, up to the last match."""
        output = self._output
        if not (output.content.is_ready and output.tools and self._plan.sections):
            return None
        text = output.content.rope.since(length)
        if (found := find_attempt(text, output)) is None:
            return None
        start = max(self._end_of_text(ending) - len(text) + found[0], 0)
        return found[1], start, start + len(found[1])

    def _report_unmarked(self, name: str, start: int, end: int) -> None:
        example = max(self._plan.sections, key=lambda section: section.is_marked).whole_example
        message = f"{name!r} was not called: expected {example!r}, found it without that markup"
        self._output.report("unmarked_call", message, start, end)

    def _skip_after_stop(self) -> Reader[None]:
        """The turn has ended at a stop token."""
        machine, start = self.machine, self.machine.offset
        machine.sink = text = Collector("framing")
        while (yield self._plan.padding) is not END:
            pass
        machine.take_rest()
        if text.take().strip():
            message = "expected the output to end at its stop token, found more; it is ignored"
            self._output.report("ignored_text", message, start, machine.offset)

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
        message, span = "the reasoning was not closed", self._quoted_closer or (offset, offset)
        message += ": this closer was read as a quotation" * bool(self._quoted_closer)
        self._output.report("unclosed_reasoning", message, *span)

    def _report_open_section(self, start: int, end: int) -> None:
        self._output.repair(Repair.NO_CLOSER, "no closer after the calls", start, end)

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
