"""A turn under way: one attempt or several become checked events, and then an outcome."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeAlias

from ..._core.events import Diagnostic, Event, Turn
from ..._protocols.encoder import Outcome
from ..errors import GatewayError, backend_failed
from ..metrics import Metrics
from ..task import JsonObject, Task
from ..upstream import Chunk, Ending, EventStream
from .checks import Checker
from .streamed import StreamedText

Deliver: TypeAlias = Callable[[list[Event]], Awaitable[None]]
Notes: TypeAlias = dict[str, list[str]]
"""The response's `warnings`, and the schema keywords that are `unenforced`."""

_UNMARKED_OPENERS = ("{", "[", "<", "`")


class Retry(NamedTuple):
    attempt: "Attempt"
    """Its turn is the whole turn, with what was kept of the attempt before it."""

    reason: str
    offset: int
    """Where the new call begins in the raw text."""


class Attempt:
    """One request to the backend, and the turn that it gives. Closing its stream cancels it."""

    turn: Turn
    """Set by `finish`."""

    def __init__(self, stream: EventStream) -> None:
        self.stream = stream
        self.last: Chunk | None = None
        self.usage: JsonObject | None = None

    @property
    def ending(self) -> Ending:
        if self.last is None or self.last.ending is None:
            raise backend_failed("ended its stream in the middle of the turn")
        return self.last.ending

    def read(self, data: bytes) -> list[Event]:
        """The events that one event of the backend's stream decides."""
        raise NotImplementedError

    async def finish(self) -> list[Event]:
        raise NotImplementedError

    async def retry(
        self, invalid: dict[int, str], streamed: StreamedText, max_tokens: int | None
    ) -> Retry | None:
        """Ask for a call that failed once more. None if none did, or if it is too late for that.

        `invalid` says what is wrong with whole calls, by their position in the turn.
        """
        raise NotImplementedError

    def row(self, *, is_cut: bool) -> JsonObject:
        """What has arrived, as a row for `toolwire parse --jsonl`."""
        raise NotImplementedError


class Generation:
    """A turn that the backend has begun. Closing it cancels the backend's request.

    With `retries`, calls wait for the end of the turn, and one that failed is asked for again.
    """

    def __init__(
        self,
        task: Task,
        first: Attempt,
        checker: Checker,
        notes: Notes,
        metrics: Metrics,
        retries: int,
    ) -> None:
        self._task, self._checker, self._notes = task, checker, notes
        self._metrics, self._retries = metrics, retries
        self._attempt = first
        """The one whose turn the client gets."""
        self._discarded: list[Attempt] = []

    def close(self) -> None:
        self._attempt.stream.close()

    @property
    def usage(self) -> JsonObject | None:
        total = self._attempt.usage
        for attempt in self._discarded:
            total = _added(total, attempt.usage)
        return total

    @property
    def codes(self) -> list[str]:
        """Those of the diagnostics so far."""
        return [diagnostic.code for diagnostic in self._checker.diagnostics]

    def row(self, error: str | None) -> JsonObject:
        """The turn for a recording. `error` is the code of what ended it early."""
        attempt = self._attempt
        is_cut = attempt.last.ending != "stop" if attempt.last else error != "broken_call"
        row = attempt.row(is_cut=is_cut)
        if self._discarded:
            row["discarded"] = [each.row(is_cut=False)["text"] for each in self._discarded]
        return row

    async def run(self, deliver: Deliver | None = None) -> tuple[list[Event], Outcome]:
        """Deliver checked events as they come. The last ones are returned with the outcome."""
        if self._retries:
            return await self._finish(await self._run_with_retries(deliver))
        attempt = self._attempt
        await attempt.stream.relay(attempt.read, check=self._checker.check, deliver=deliver)
        return await self._finish(await attempt.finish())

    async def _run_with_retries(self, deliver: Deliver | None) -> list[Event]:
        """Deliver the text before the first call as it comes, and return the other events."""
        first, streamed = (
            self._attempt,
            StreamedText(is_holding=deliver is None, openers=_UNMARKED_OPENERS),
        )

        def read(data: bytes) -> list[Event]:
            return [*filter(streamed.passes, first.read(data))]

        await first.stream.relay(read, deliver=deliver)
        await first.finish()
        diagnostics = []
        for _ in range(self._retries):
            try:
                if (retry := await self._retry(streamed)) is None:
                    break
            except GatewayError as error:  # what the model wrote first is still an answer
                self._checker.warnings.append(f"a call could not be generated again: {error}")
                break
            message = f"{retry.reason}; it was generated again"
            diagnostics.append(Diagnostic("regenerated_call", message, retry.offset, retry.offset))
        self._attempt.turn.diagnostics += diagnostics
        return streamed.remaining_events(self._attempt.turn)

    async def _retry(self, streamed: StreamedText) -> Retry | None:
        attempt, left = self._attempt, self._task.max_tokens
        if left is not None:
            left -= (self.usage or {}).get("completion_tokens", 0)
        if attempt.ending != "stop" or (left is not None and left < 1):
            return None
        retry = await attempt.retry(await self._checker.invalid(attempt.turn), streamed, left)
        if retry is None:
            return None
        self._metrics.regenerations.inc()
        self._discarded.append(retry.attempt)
        await retry.attempt.stream.relay(retry.attempt.read)
        await retry.attempt.finish()
        if streamed.is_prefix_of(retry.attempt.turn):
            self._attempt, self._discarded[-1] = retry.attempt, attempt
        return retry

    async def _finish(self, events: list[Event]) -> tuple[list[Event], Outcome]:
        attempt = self._attempt
        ending, turn, stop_sequence = attempt.ending, attempt.turn, None
        await self._checker.check(events, by_length=ending == "length")
        if attempt.last and ending == "stop_sequence":
            turn.finish_reason = "tool_calls" if turn.tool_calls else "stop"
            stop_sequence = attempt.last.stop_sequence
        if ending != "length":
            await self._checker.check_turn(turn)
        self._notes["warnings"] += self._checker.warnings
        return events, Outcome(turn, self.usage, stop_sequence, self._notes)


def with_total(usage: JsonObject | None) -> JsonObject | None:
    match usage:
        case {"prompt_tokens": int() as read, "completion_tokens": int() as written}:
            return dict(usage or (), total_tokens=read + written)
    return None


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
