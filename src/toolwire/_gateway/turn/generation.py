"""The generation loop: a backend's stream becomes checked events, and then an outcome."""

import logging
from dataclasses import dataclass

from ..._core.description import Format
from ..._core.events import Event
from ..._parsing import Recovery
from ..._protocols.encoder import Outcome
from ..errors import GatewayError
from ..http.metrics import Metrics
from ..offload import Helpers
from ..task import JsonObject, Task
from ..upstream import Upstream
from .attempt import Attempt
from .checks import Checker
from .constraint import Constraint
from .regeneration import Deliver, Regeneration

log = logging.getLogger("toolwire")

Notes = dict[str, list[str]]

_MAX_LOGGED_FIELDS = 256
_REQUEST_SECONDS, _CHECK_SECONDS = 30, 3


@dataclass(frozen=True, kw_only=True)
class Policies:
    """The flags of `toolwire serve` that bear on a turn."""

    always_constrain: bool = False
    refuse_markers: bool = False
    whole_calls: bool = False
    recovery: Recovery = "safe"
    regenerate: int = 0
    records: bool = False


class Generation:
    """A turn that the backend has begun. Closing it cancels the backend's request."""

    def __init__(
        self, first: Attempt, checker: Checker, notes: Notes, regeneration: Regeneration | None
    ) -> None:
        self._first, self._notes, self._regeneration = first, notes, regeneration
        self._checker = checker

    def close(self) -> None:
        self._first.stream.close()

    @property
    def usage(self) -> JsonObject | None:
        return (self._regeneration or self._first).usage

    @property
    def codes(self) -> list[str]:
        """Those of the diagnostics so far."""
        return [diagnostic.code for diagnostic in self._checker.diagnostics]

    def row(self, error: str | None) -> JsonObject:
        """The turn for a recording. `error` is the code of what ended it early."""
        attempt = self._regeneration.attempt if self._regeneration else self._first
        is_cut = attempt.last.ending != "stop" if attempt.last else error != "broken_call"
        row = attempt.row(is_cut=is_cut)
        if self._regeneration and self._regeneration.discarded:
            discarded = self._regeneration.discarded
            row["discarded"] = [each.row(is_cut=False)["text"] for each in discarded]
        return row

    async def run(self, deliver: Deliver | None = None) -> tuple[list[Event], Outcome]:
        """Deliver checked events as they come. The last ones are returned with the outcome."""
        if regeneration := self._regeneration:
            events = await regeneration.run(deliver)
            return await self._finish(regeneration.attempt, events)
        attempt, checker = self._first, self._checker
        while (arrived := await attempt.stream.read()) is not None:
            checked: list[Event] = []
            try:
                for data in arrived:
                    events = attempt.read(data)
                    if len(events) != 1 or not checker.passes(events[0]):
                        await checker.check(events)
                    checked += events
            except GatewayError:
                if checked and deliver:  # so that a client gets the same however the bytes came
                    await deliver(checked)
                raise
            if checked and deliver:
                await deliver(checked)
        return await self._finish(attempt, await attempt.finish())

    async def _finish(self, attempt: Attempt, events: list[Event]) -> tuple[list[Event], Outcome]:
        ending, turn, stop_sequence = attempt.ending, attempt.turn, None
        await self._checker.check(events, by_length=ending == "length")
        if attempt.last and ending == "stop_sequence":
            turn.finish_reason = "tool_calls" if turn.tool_calls else "stop"
            stop_sequence = attempt.last.stop_sequence
        if ending != "length":
            await self._checker.check_turn(turn)
        self._notes["warnings"] += self._checker.warnings
        return events, Outcome(turn, self.usage, stop_sequence, self._notes)


class Generator:
    """Starts generations. Of one request it keeps only what makes the next one cheaper."""

    keeps_images = False
    own_fields: frozenset[str]
    """Fields of a request that only the backend knows, and that are passed on to it."""

    def __init__(self, upstream: Upstream, format: Format | None, policies: Policies) -> None:
        self.upstream, self.format, self.policies = upstream, format, policies
        self.metrics = Metrics()
        self.helpers = Helpers(_REQUEST_SECONDS)
        self._checks = Helpers(_CHECK_SECONDS)  # apart, so no stream waits behind new requests
        self._logged_fields: set[str] = set()

    async def start(self, task: Task) -> Generation:
        """Returns once the backend has accepted the request."""
        self._log_ignored(task)
        constraint = Constraint(task)
        notes: Notes = {"unenforced": [], "warnings": []}
        checker = Checker(constraint, self._checks, self.metrics)
        attempt = await self.begin(constraint, notes)
        limit = self.policies.regenerate if constraint.offered else 0
        regeneration = Regeneration(attempt, task, checker, self.metrics, limit) if limit else None
        return Generation(attempt, checker, notes, regeneration)

    async def begin(self, constraint: Constraint, notes: Notes) -> Attempt:
        raise NotImplementedError

    async def count(self, task: Task) -> int:
        """The tokens of a task's prompt."""
        raise NotImplementedError

    def _log_ignored(self, task: Task) -> None:
        for name in task.extras.keys() - self.own_fields:
            name = name[:100]
            if name not in self._logged_fields and len(self._logged_fields) < _MAX_LOGGED_FIELDS:
                self._logged_fields.add(name)
                log.warning("requests have %r, which is ignored", name)
