"""Generating from a chat route, which takes no grammar."""

from contextlib import closing
from dataclasses import replace

from ..._core.description import Format
from ..._formats.registry import format_of_model
from ..._parsing import Start, start_of_options
from ..errors import GatewayError
from ..http.request_log import log
from ..task import Task
from ..turn.attempt import Attempt
from ..turn.constraint import Constraint
from ..turn.generation import Generator, Notes, Policies
from ..turn.markers import refuse_markers, turn_markers
from ..turn.reading import Reading
from ..upstream import Upstream
from .leaks import PLAIN, LeakReader
from .openers import openers_of
from .request import OWN_FIELDS, chat_body, without_refused
from .turns import REASONING_FIELDS, ChatAttempt, Route

_REMEMBERED_MODELS = 256
_SMALL_BYTES = 2**14


class ChatGenerator(Generator):
    keeps_images = True
    own_fields = OWN_FIELDS

    def __init__(self, upstream: Upstream, format: Format | None, policies: Policies) -> None:
        super().__init__(upstream, format, policies)
        self._reasoning_fields: dict[str, str] = {}
        """By model, where the backend has put reasoning. Then it leaves none in the content."""
        self._opening: set[str] = set()
        """Models whose last turn began inside reasoning that was left in the content."""
        self._has_missed_start = False
        self._route = Route(
            self._ask, self._saw_reasoning, self._saw_start, self._missed_start, self.helpers
        )
        openers_of(format)  # slow, so not while a stream waits

    async def begin(self, constraint: Constraint, notes: Notes) -> Attempt:
        task = constraint.task
        notes["warnings"] += task.warnings
        if self.policies.refuse_markers:
            markers = turn_markers(self._format_for(task))
            await self.helpers.run(task.size < _SMALL_BYTES, refuse_markers, markers, task)
        while True:
            try:
                return await self._ask(task)
            except GatewayError as error:
                if (lesser := without_refused(task, error)) is None:
                    raise
            task, warning = lesser
            notes["warnings"].append(warning)

    async def count(self, task: Task) -> int:
        shortest = Constraint(replace(task, max_tokens=1, stream=False))
        attempt = await self.begin(shortest, {"warnings": []})
        with closing(attempt.stream) as stream:
            while (arrived := await stream.read()) is not None:
                for data in arrived:
                    attempt.read(data)
        if attempt.usage is None:
            raise GatewayError(404, "not_found", "the backend does not count tokens")
        return int(attempt.usage["prompt_tokens"])

    async def _ask(self, task: Task) -> ChatAttempt:
        format, field = self._format_for(task), self._reasoning_fields.get(task.model[:256])
        start = start_of_options(format, task.variables())
        if format.reasoning and not self._may_start_in_reasoning(task):
            start = Start.UNDECIDED
        elif format.reasoning and task.model[:256] in self._opening:
            start = Start.OPEN
        offered, recovery = Constraint(task).offered, self.policies.recovery
        reading = Reading(format, start, offered, bool(task.tools), recovery)
        reader = LeakReader(reading, is_given=self.format is not None, streams=task.stream)
        body = chat_body(task, field or REASONING_FIELDS[0])
        stream = await self.upstream.chat(body)
        return ChatAttempt(stream, task, reader, self._route)

    def _format_for(self, task: Task) -> Format:
        return self.format or format_of_model(task.model) or PLAIN

    def _may_start_in_reasoning(self, task: Task) -> bool:
        """Whether the content may: the request allows reasoning, and the backend parses none."""
        is_closed = start_of_options(self._format_for(task), task.variables()) is Start.CLOSED
        is_off = is_closed or task.reasons is False or task.reasoning_effort == "none"
        return not (is_off or task.model[:256] in self._reasoning_fields)

    def _saw_start(self, task: Task, is_open: bool) -> bool:
        is_open = is_open and self._may_start_in_reasoning(task)
        if len(self._opening) >= _REMEMBERED_MODELS:
            self._opening.clear()
        (self._opening.add if is_open else self._opening.discard)(task.model[:256])
        return is_open

    def _missed_start(self) -> None:
        if not self._has_missed_start:
            self._has_missed_start = True
            log.warning(
                "reasoning that the prompt opened was streamed as content; "
                "give the model's id or checkpoint as --format"
            )

    def _saw_reasoning(self, model: str, field: str) -> None:
        if len(self._reasoning_fields) >= _REMEMBERED_MODELS:
            self._reasoning_fields.clear()
        self._reasoning_fields[model[:256]] = field
