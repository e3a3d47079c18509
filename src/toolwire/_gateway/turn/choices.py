"""Several choices in one stream of a chat route, or one with its ids or logprobs."""

from functools import partial

from ..._core.events import Event, Turn
from ..._protocols.encoder import Outcome
from ..choices import ChoiceEvents, Outcomes
from ..errors import Notice, backend_failed
from ..json_bytes import dump
from ..task import JsonObject
from ..upstream import read_event
from .generation import Attempt, Deliver, Generation, Notes, added, with_total
from .resources import Resources


class Choices(Generation):
    """It is the first choice, and shares the stream out. Each is checked and retried on its own."""

    def __init__(self, first: Attempt, notes: Notes, resources: Resources) -> None:
        super().__init__(first, notes, resources)
        self._another = partial(Generation, notes=notes, resources=resources)
        self._wanted = self._task.chat_fields.get("n", 1)
        self._has_prompt_ids = False
        self._choices: list[Generation] = [self]
        self._finished: list[tuple[Outcome, list[JsonObject]]] = []
        self._shared_usage: JsonObject | None = None

    @property
    def usage(self) -> JsonObject | None:
        total = added(self._shared_usage, self._own_usage())
        for choice in self._choices[1:]:
            total = added(total, choice.usage)
        return total

    @property
    def codes(self) -> list[str]:
        return super().codes + [code for choice in self._choices[1:] for code in choice.codes]

    def rows(self, error: str | None) -> list[JsonObject]:
        if self._wanted == 1:
            return super().rows(error)
        rows = []
        for index, choice in enumerate(self._choices):
            turn = self._finished[index][0].turn if index < len(self._finished) else Turn()
            codes = [found.code for found in (*choice._checker.diagnostics, *turn.diagnostics)]
            rows.append(
                {"choice": index, "diagnostics": [*dict.fromkeys(codes)]} | choice._row(error)
            )
        return rows

    async def _generate(self, deliver: Deliver | None) -> tuple[list[Event], Outcome]:
        async def deliver_each(batches: list[ChoiceEvents]) -> None:
            assert deliver is not None
            for events in batches:
                await deliver(events)
            if not batches:
                await deliver([])

        await self._attempt.stream.relay(self._share_out, deliver=deliver and deliver_each)
        if (count := len(self._choices)) < self._wanted:
            warning = Notice(
                "fewer_choices", f"the backend gave {count} of the {self._wanted} choices"
            )
            self._notes["warnings"].append(warning)
        if self._task.wants_ids and not self._attempt.token_ids:
            self._notes["warnings"].append(Notice("no_token_ids", "the backend gave no token ids"))
        finished = self._finished
        for index, choice in enumerate(self._choices):
            logprobs = choice._attempt.logprobs
            events, outcome = await choice.finish(deliver)
            finished.append((outcome, logprobs))
            if deliver and events:
                await deliver(ChoiceEvents(events, index, []))
        outcomes = Outcomes(*finished[0][0]._replace(usage=self.usage))
        outcomes.choices, outcomes.prompt_ids = finished, self._attempt.prompt_ids
        outcomes.token_ids = [choice._attempt.token_ids for choice in self._choices]
        return [], outcomes

    def _share_out(self, data: bytes) -> list[ChoiceEvents]:
        if self._attempt.tells_tokens:
            return self._read_choice(0, data)
        event, batches = read_event(data), []
        if self._task.wants_ids and (prompt_ids := event.get("prompt_token_ids")):
            self._attempt.prompt_ids = prompt_ids
        self._shared_usage = with_total(event.get("usage")) or self._shared_usage
        parts = event.get("choices") or []
        for part in parts if isinstance(parts, list) else [parts]:
            ids = part.get("token_ids") if isinstance(part, dict) and self._task.wants_ids else None
            batches += self._read_choice(self._index_of(part), dump({"choices": [part]}), ids)
        return batches

    def _read_choice(self, index: int, data: bytes, ids: object = None) -> list[ChoiceEvents]:
        """`ids` are those that a chat route gave with this choice."""
        choice = self._choices[index]
        attempt = choice._attempt
        known_logprobs, known_ids = len(attempt.logprobs), len(attempt.token_ids)
        events = ChoiceEvents(choice.read(data), index, attempt.logprobs[known_logprobs:])
        attempt.token_ids += ids if isinstance(ids, list) else []
        events.token_ids = attempt.token_ids[known_ids:]
        if self._attempt.prompt_ids and not self._has_prompt_ids:
            events.prompt_ids, self._has_prompt_ids = self._attempt.prompt_ids, True
        return (
            [events] if events or events.logprobs or events.token_ids or events.prompt_ids else []
        )

    def _index_of(self, part: object) -> int:
        """A choice begins when it is first seen, since a backend may ignore `n`."""
        index = part.get("index") or 0 if isinstance(part, dict) else 0
        if not (isinstance(index, int) and 0 <= index < self._wanted):
            raise backend_failed("sent a choice that was not asked for")
        while len(self._choices) <= index:
            self._choices.append(self._another(self._attempt.next_choice()))
        return index
