"""What a chat route's earlier answers have shown of where each model's reasoning comes."""

import logging

from cachetools import LRUCache

from ..._core.description import Format
from ..._parsing import Start, start_of_options
from ..task import Task

log = logging.getLogger("toolwire")

REASONING_FIELDS = ("reasoning_content", "reasoning")

_REMEMBERED_MODELS = 256


class ReasoningHints:
    def __init__(self) -> None:
        self._fields: LRUCache[str, str] = LRUCache(_REMEMBERED_MODELS)
        """By model, where the backend has put reasoning. Then it leaves none in the content."""
        self._began_open: LRUCache[str, bool] = LRUCache(_REMEMBERED_MODELS)
        """By model, whether its last turn began inside reasoning that was left in the content."""
        self._has_warned = False

    def field(self, task: Task) -> str:
        """The one in which to send reasoning back."""
        return self._fields.get(_key(task), REASONING_FIELDS[0])

    def start(self, task: Task, format: Format) -> Start:
        """Whether the content is expected to begin inside reasoning."""
        if format.reasoning and not self._may_be_open(task, format):
            return Start.UNDECIDED
        if format.reasoning and self._began_open.get(_key(task)):
            return Start.OPEN
        return start_of_options(format, task.variables())

    def note_field(self, task: Task, field: str) -> None:
        self._fields[_key(task)] = field

    def note_start(self, task: Task, format: Format, is_open: bool) -> bool:
        """Take whether a turn seems to have begun inside reasoning, and say whether it did."""
        is_open = self._began_open[_key(task)] = is_open and self._may_be_open(task, format)
        return is_open

    def warn_of_missed_start(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            log.warning(
                "reasoning that the prompt opened was streamed as content; "
                "give the model's id or checkpoint as --format"
            )

    def _may_be_open(self, task: Task, format: Format) -> bool:
        """Whether the request allows reasoning, and the backend parses none."""
        is_closed = start_of_options(format, task.variables()) is Start.CLOSED
        is_off = is_closed or task.reasons is False or task.reasoning_effort == "none"
        return not (is_off or _key(task) in self._fields)


def _key(task: Task) -> str:
    return task.model[:256]
