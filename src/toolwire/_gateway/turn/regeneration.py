"""`--regenerate`: calls wait for the end of the turn, and one that failed is asked for again."""

from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import TypeAlias

from ..._core.events import Diagnostic, Event
from ..errors import GatewayError
from ..http.metrics import Metrics
from ..task import JsonObject, Task
from .attempt import Attempt, Retry
from .checks import Checker
from .sent import Sent

Deliver: TypeAlias = Callable[[list[Event]], Awaitable[None]]

_UNMARKED_OPENERS = ("{", "[", "<", "`")


class Regeneration:
    def __init__(
        self, first: Attempt, task: Task, checker: Checker, metrics: Metrics, limit: int
    ) -> None:
        self._task, self._checker, self._metrics, self._limit = task, checker, metrics, limit
        self.attempt = first
        """The one whose turn the client gets."""
        self.discarded: list[Attempt] = []
        self._sent = Sent(openers=_UNMARKED_OPENERS)

    @property
    def usage(self) -> JsonObject | None:
        total = self.attempt.usage
        for attempt in self.discarded:
            total = _added(total, attempt.usage)
        return total

    async def run(self, deliver: Deliver | None) -> list[Event]:
        """Deliver the text before the first call as it comes, and return the other events."""
        await self._read(self.attempt, deliver)
        notes = []
        for _ in range(self._limit):
            try:
                if (retry := await self._retry()) is None:
                    break
            except GatewayError as error:  # what the model wrote first is still an answer
                self._checker.warnings.append(f"a call could not be generated again: {error}")
                break
            message = f"{retry.reason}; it was generated again"
            notes.append(Diagnostic("regenerated_call", message, retry.offset, retry.offset))
        self.attempt.turn.diagnostics += notes
        return self._sent.rest(self.attempt.turn)

    async def _retry(self) -> Retry | None:
        attempt, left = self.attempt, self._task.max_tokens
        if left is not None:
            left -= (self.usage or {}).get("completion_tokens", 0)
        if attempt.ending != "stop" or (left is not None and left < 1):
            return None
        retry = await attempt.again(await self._checker.invalid(attempt.turn), self._sent, left)
        if retry is None:
            return None
        self._metrics.regenerations.inc()
        self.discarded.append(retry.attempt)
        with closing(retry.attempt.stream):
            await self._read(retry.attempt, None)
        if self._sent.begins(retry.attempt.turn):
            self.attempt, self.discarded[-1] = retry.attempt, attempt
        return retry

    async def _read(self, attempt: Attempt, deliver: Deliver | None) -> None:
        while (arrived := await attempt.stream.read()) is not None:
            events = [event for data in arrived for event in attempt.read(data)]
            if deliver and (passed := [*filter(self._sent.passes, events)]):
                await deliver(passed)
        await attempt.finish()


def _added(usage: JsonObject | None, more: JsonObject | None) -> JsonObject | None:
    if usage is None or more is None:
        return usage or more
    total = more | usage
    for name in usage.keys() & more.keys():
        match usage[name], more[name]:
            case int() | float() as first, int() | float() as second:
                total[name] = first + second
            case dict() as details, dict() as more_details:
                total[name] = _added(details, more_details)
    return total
