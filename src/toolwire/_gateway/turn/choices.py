"""Several choices in one stream of a chat route, or one with its logprobs."""

from functools import partial

from ..._core.events import Event
from ..._protocols.encoder import Outcome
from ..choices import ChoiceEvents, Outcomes
from ..errors import backend_failed
from ..json_bytes import dump
from ..task import JsonObject
from ..upstream import read_event
from .constraint import Constraint
from .generation import Attempt, Deliver, Generation, Notes, added, with_total
from .resources import Resources


class Choices(Generation):
    """It is the first choice, and shares the stream out. Each is checked and retried on its own."""

    def __init__(
        self, constraint: Constraint, first: Attempt, notes: Notes, resources: Resources
    ) -> None:
        super().__init__(constraint, first, notes, resources)
        self._another = partial(Generation, constraint, notes=notes, resources=resources)
        self._wanted = constraint.task.chat_fields.get("n", 1)
        self._choices: list[Generation] = [self]
        self._shared_usage: JsonObject | None = None

    @property
    def usage(self) -> JsonObject | None:
        total = added(self._shared_usage, super().usage)
        for choice in self._choices[1:]:
            total = added(total, choice.usage)
        return total

    @property
    def codes(self) -> list[str]:
        return super().codes + [code for choice in self._choices[1:] for code in choice.codes]

    async def run(self, deliver: Deliver | None = None) -> tuple[list[Event], Outcome]:
        async def deliver_each(batches: list[ChoiceEvents]) -> None:
            assert deliver is not None
            for events in batches:
                await deliver(events)
            if not batches:
                await deliver([])

        await self._attempt.stream.relay(self._share_out, deliver=deliver and deliver_each)
        if (count := len(self._choices)) < self._wanted:
            warning = f"the backend gave {count} of the {self._wanted} choices"
            self._notes["warnings"].append(warning)
        finished = []
        for index, choice in enumerate(self._choices):
            logprobs = choice._attempt.logprobs
            events, outcome = await choice.finish(deliver)
            finished.append((outcome, logprobs))
            if deliver and events:
                await deliver(ChoiceEvents(events, index, []))
        outcomes = Outcomes(*finished[0][0]._replace(usage=self.usage))
        outcomes.choices = finished
        return [], outcomes

    def _share_out(self, data: bytes) -> list[ChoiceEvents]:
        event, batches = read_event(data), []
        self._shared_usage = with_total(event.get("usage")) or self._shared_usage
        parts = event.get("choices") or []
        for part in parts if isinstance(parts, list) else [parts]:
            index = self._index_of(part)
            choice = self._choices[index]
            known = len(choice._attempt.logprobs)
            events = choice.read(dump({"choices": [part]}))
            if (logprobs := choice._attempt.logprobs[known:]) or events:
                batches.append(ChoiceEvents(events, index, logprobs))
        return batches

    def _index_of(self, part: object) -> int:
        """A choice begins when it is first seen, since a backend may ignore `n`."""
        index = part.get("index") or 0 if isinstance(part, dict) else 0
        if not (isinstance(index, int) and 0 <= index < self._wanted):
            raise backend_failed("sent a choice that was not asked for")
        while len(self._choices) <= index:
            self._choices.append(self._another(self._attempt.next_choice()))
        return index
