"""A turn under way: one attempt or several become checked events, and then an outcome."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeAlias

from ..._core.events import Diagnostic, Event, Turn
from ..._protocols.encoder import Outcome
from ..choices import ChoiceEvents, Outcomes
from ..errors import GatewayError, Notice, backend_failed
from ..task import JsonObject
from ..upstream import Chunk, Ending, EventStream
from .breaks import BreakRemover
from .checks import Checker
from .constraint import Constraint
from .parser_config import end_at_stop_sequence
from .resources import Resources
from .streamed import StreamedText

Deliver: TypeAlias = Callable[[list[Event]], Awaitable[None]]
"""An empty list is a sign of life, while the model writes what is held back."""
Notes: TypeAlias = dict[str, list[str]]
"""The response's `warnings`, and the schema keywords that are `unenforced`."""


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

    tells_tokens = False
    """Its stream has no other choice, and `read` itself notes the ids."""

    def __init__(self, stream: EventStream, constraint: Constraint) -> None:
        self.stream, self.constraint = stream, constraint
        self.last: Chunk | None = None
        self.usage: JsonObject | None = None
        self.logprobs: list[JsonObject] = []
        self.token_ids: list[int] = []
        self.prompt_ids: list[int] | None = None

    @property
    def ending(self) -> Ending:
        if self.last is None or self.last.ending is None:
            raise backend_failed("ended its stream in the middle of the turn")
        return self.last.ending

    @property
    def stop_sequence(self) -> str | bool:
        """The one that ended it. True if the backend did not say which."""
        if self.last is None or self.last.ending != "stop_sequence":
            return False
        return self.last.stop_sequence or True

    def read(self, data: bytes) -> list[Event]:
        """The events that one event of the backend's stream decides."""
        raise NotImplementedError

    async def resume(self) -> bool:
        """Open another stream for the rest of the turn, if the attempt itself ended this one."""
        return False

    async def prompt_tokens(self) -> int | None:
        """The prompt's length, if that can be had before the backend tells the usage."""
        return None

    async def finish(self) -> list[Event]:
        raise NotImplementedError

    async def retry(
        self, invalid: dict[int, str], streamed: StreamedText, max_tokens: int | None
    ) -> Retry | None:
        """Ask for a call that failed once more. None if none did, or if it is too late for that.

        `invalid` says what is wrong with whole calls, by their position in the turn. A call that
        is missing has the position after the last.
        """
        raise NotImplementedError

    def next_choice(self) -> "Attempt":
        """An attempt for another choice in the same stream."""
        raise NotImplementedError

    def row(self, *, is_cut: bool) -> JsonObject:
        """What has arrived, as a row for `toolwire parse --jsonl`."""
        raise NotImplementedError


class Generation:
    """A turn that the backend has begun. Closing it cancels the backend's request.

    With retries, calls wait for the end of the turn, and one that failed is asked for again.
    """

    def __init__(self, first: Attempt, notes: Notes, resources: Resources) -> None:
        constraint = first.constraint
        task, retries = constraint.task, resources.policies.retries
        self._task, self._notes, self._metrics = task, notes, resources.metrics
        self._checker = Checker(constraint, resources, refuses=not retries)
        # Logprobs and ids are those of the first attempt.
        self._retries = 0 if task.wants_logprobs or task.wants_ids else retries
        self._streamed: StreamedText | None = None
        # A stream with ids is shared out among choices unchecked, so its calls wait too.
        if (resources.policies.holds_calls or task.wants_ids) and task.tools:
            self._streamed = StreamedText(is_holding=not task.stream, names=constraint.choice.names)
        self._attempt = first
        """The one whose turn the client gets."""
        self._discarded: list[Attempt] = []

    def close(self) -> None:
        self._attempt.stream.close()

    async def prompt_tokens(self) -> int | None:
        return await self._attempt.prompt_tokens()

    @property
    def usage(self) -> JsonObject | None:
        return self._own_usage()

    def _own_usage(self) -> JsonObject | None:
        """Without that of other choices."""
        total = self._attempt.usage
        for attempt in self._discarded:
            total = added(total, attempt.usage)
        return total

    @property
    def codes(self) -> list[str]:
        """Those of the diagnostics so far."""
        return [diagnostic.code for diagnostic in self._checker.diagnostics]

    def rows(self, error: str | None) -> list[JsonObject]:
        """Each choice for a recording. `error` is the code of what ended them early."""
        return [self._row(error)]

    def _row(self, error: str | None) -> JsonObject:
        attempt = self._attempt
        is_cut = attempt.last.ending != "stop" if attempt.last else error != "broken_call"
        row = attempt.row(is_cut=is_cut)
        if self._discarded:
            row["discarded"] = [each.row(is_cut=False)["text"] for each in self._discarded]
        return row

    async def run(self, deliver: Deliver | None = None) -> tuple[list[Event], Outcome]:
        """Deliver checked events as they come. The last ones are returned with the outcome."""
        if not (breaks := self._task.breaks):
            return await self._generate(deliver)
        removers: defaultdict[int, BreakRemover] = defaultdict(lambda: BreakRemover(breaks))

        def deliver_restored(events: list[Event]) -> Awaitable[None]:
            assert deliver is not None
            choice = events.choice if isinstance(events, ChoiceEvents) else 0
            events[:] = removers[choice].events(events)
            return deliver(events)

        events, outcome = await self._generate(deliver and deliver_restored)
        for own, _ in outcome.choices if isinstance(outcome, Outcomes) else [(outcome, [])]:
            removers[0].turn(own.turn)
        return removers[0].events(events), outcome

    async def _generate(self, deliver: Deliver | None) -> tuple[list[Event], Outcome]:
        check = None if self._streamed else self._checker.check
        await self._attempt.stream.relay(self.read, check=check, deliver=deliver)
        if await self._attempt.resume():
            await self._attempt.stream.relay(self.read, check=check, deliver=deliver)
        return await self.finish(deliver)

    def read(self, data: bytes) -> list[Event]:
        events = self._attempt.read(data)
        return self._streamed.filter(events) if self._streamed else events

    async def finish(self, deliver: Deliver | None) -> tuple[list[Event], Outcome]:
        """Once the first attempt's stream has ended."""
        checker, events = self._checker, await self._attempt.finish()
        if streamed := self._streamed:
            await self._retry_failed_calls(streamed, deliver)
            checker.withhold_unsendable(self._attempt.turn)
            events = streamed.remaining_events(self._attempt.turn)
        attempt = self._attempt
        ending, turn, stop_sequence = attempt.ending, attempt.turn, None
        if attempt.last and ending == "stop_sequence":
            matched = attempt.last.stop_sequence
            stop_sequence = matched and BreakRemover(self._task.breaks).text(matched)
            end_at_stop_sequence(turn, stop_sequence)
        await checker.check(events, by_length=ending == "length")
        if ending != "length":
            await checker.check_turn(turn)
        turn.diagnostics += checker.breaches
        self._notes["warnings"] += checker.warnings
        return events, Outcome(turn, self.usage, stop_sequence, self._notes)

    async def _retry_failed_calls(self, streamed: StreamedText, deliver: Deliver | None) -> None:
        diagnostics = []
        for _ in range(self._retries):
            try:
                if (retry := await self._retry(streamed, deliver)) is None:
                    break
            except GatewayError as error:  # what the model wrote first is still an answer
                self._checker.warnings.append(
                    Notice("not_regenerated", f"a call could not be generated again: {error}")
                )
                break
            message = f"{retry.reason}; it was generated again"
            diagnostics.append(Diagnostic("regenerated_call", message, retry.offset, retry.offset))
        self._attempt.turn.diagnostics += diagnostics

    async def _retry(self, streamed: StreamedText, deliver: Deliver | None) -> Retry | None:
        attempt, left = self._attempt, self._task.max_tokens
        if left is not None:
            left -= (self._own_usage() or {}).get("completion_tokens", 0)
        if attempt.ending != "stop" or (left is not None and left < 1):
            return None
        retry = await attempt.retry(await self._checker.invalid(attempt.turn), streamed, left)
        if retry is None:
            return None
        self._metrics.regenerations.inc()
        self._discarded.append(again := retry.attempt)

        def hold(data: bytes) -> list[Event]:
            again.read(data)
            return []

        await again.stream.relay(hold, deliver=deliver)
        await again.finish()
        has_fewer = len(again.turn.tool_calls) < len(attempt.turn.tool_calls)
        if streamed.is_prefix_of(again.turn) and not (has_fewer and again.ending != "stop"):
            self._attempt, self._discarded[-1] = again, attempt
        return retry


def with_total(usage: JsonObject | None) -> JsonObject | None:
    match usage:
        case {"prompt_tokens": int() as read, "completion_tokens": int() as written}:
            return dict(usage or (), total_tokens=read + written)
    return None


def added(usage: JsonObject | None, more: JsonObject | None) -> JsonObject | None:
    if usage is None or more is None:
        return usage or more
    total = more | usage
    for name in usage.keys() & more.keys():
        match usage[name], more[name]:
            case int() | float() as first, int() | float() as second:
                total[name] = first + second
            case dict() as details, dict() as more_details:
                total[name] = added(details, more_details)
    return total
