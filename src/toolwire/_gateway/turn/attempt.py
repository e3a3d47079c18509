"""One request to the backend, and the turn that it gives."""

from typing import NamedTuple

from ..._core.events import Event, Turn
from ..errors import backend_failed
from ..raw.backends import Ending, Piece
from ..task import JsonObject
from ..upstream import EventStream
from .sent import Sent


class Retry(NamedTuple):
    attempt: "Attempt"
    """Its turn is the whole turn, with what was kept of the attempt before it."""

    reason: str
    offset: int
    """Where the new call begins in the raw text."""


class Attempt:
    """Closing its stream cancels the backend's request."""

    turn: Turn
    """Set by `finish`."""

    def __init__(self, stream: EventStream) -> None:
        self.stream = stream
        self.last: Piece | None = None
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

    async def again(
        self, invalid: dict[int, str], sent: Sent, max_tokens: int | None
    ) -> Retry | None:
        """Ask for a call that failed once more. None if none did, or if it is too late for that.

        `invalid` says what is wrong with whole calls, by their position in the turn.
        """
        raise NotImplementedError

    def row(self, *, is_cut: bool) -> JsonObject:
        """What has arrived, as a row for `toolwire parse --jsonl`."""
        raise NotImplementedError


def with_total(usage: JsonObject | None) -> JsonObject | None:
    match usage:
        case {"prompt_tokens": int() as read, "completion_tokens": int() as written}:
            return dict(usage or (), total_tokens=read + written)
    return None
