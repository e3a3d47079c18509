"""Where the parts of a turn lie, so far. Engines ask this while the turn is still being read."""

from enum import Enum

from .compile.plan import Plan
from .output import Output
from .scan import Machine


class Start(Enum):
    """Where the prompt left the reasoning."""

    OPEN = "open"
    CLOSED = "closed"
    UNDECIDED = "undecided"


class Outline:
    """The readers write its offsets, which are those of all the text that the parser was fed."""

    def __init__(self, start: Start, plan: Plan, machine: Machine, output: Output) -> None:
        self.parts = self._plan, self._machine, self._output = plan, machine, output
        self.in_reasoning = start is Start.OPEN
        self.reasoning_start = self.reasoning_end = 0
        self.answer_start = 0 if start is Start.CLOSED else None  # where reasoning was over
        self.undecided: int | None = None  # the same, unless a marker there proves to be quoted
        self.held_start: int | None = None  # where the text begins that waits for a verdict
        self.calls_start: int | None = None  # of the first block of calls, whole or not
        self.late_closer = 0, 0  # of the reasoning, if it came after the calls
        self._content_before_calls = 0, ""

    def begin_calls(self, start: int) -> None:
        if self.calls_start is None:
            content, self.calls_start = self._output.content, start
            self._content_before_calls = content.rope.length(), content.blank.text()

    @property
    def end_of_reasoning(self) -> int | None:
        """Where reasoning was over, counting an opener that still waits for its first call."""
        end = self.undecided if self.answer_start is None else self.answer_start
        is_at_opener = end is None and self._plan.opens_section(self._machine.text)
        return self._machine.offset if is_at_opener else end

    @property
    def reasoning_span(self) -> tuple[int, int]:
        """Where the text of the reasoning lies. Of several messages, the first."""
        goes_on = self.in_reasoning and self.answer_start is None and self.undecided is None
        return self.reasoning_start, self._machine.offset if goes_on else self.reasoning_end

    @property
    def is_past_reasoning(self) -> bool:
        """Whether anything but reasoning has begun, if only a call that may yet prove quoted."""
        if self.calls_start is not None or self.undecided is not None:
            return True
        if self.answer_start is None:
            return False
        return self._output.content.is_ready or not (self.in_reasoning or not self.held.strip())

    @property
    def text(self) -> str:
        """All that has been fed."""
        return self._machine.since(0)

    @property
    def held(self) -> str:
        """The raw text that has been fed, and may yet be anything."""
        machine = self._machine
        return ("" if self.held_start is None else machine.since(self.held_start)) or machine.text

    def before_and_from_calls(self) -> tuple[str, str]:
        """The content before `calls_start`, and the raw text that would follow that content."""
        (length, blank), (closer, after) = self._content_before_calls, self.late_closer
        text = self.text
        raw = (text[:closer] + text[after:])[self.calls_start :]
        return self._output.content.rope.text()[:length] + blank, self._plan.boundary + raw
