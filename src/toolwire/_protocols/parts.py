"""A turn as parts that open, grow and close one at a time, as Messages and Responses need."""

from collections.abc import Iterable
from typing import TypeAlias

from .._core.events import (
    ArgumentsDelta,
    CallAborted,
    CallEnd,
    CallStart,
    ContentDelta,
    Event,
    ReasoningDelta,
)
from .encoder import Chunk, Encoder, Outcome

Opener: TypeAlias = ReasoningDelta | ContentDelta | CallStart


class PartEncoder(Encoder):
    """A call that is not whole is never closed, since clients run a call when it closes.

    If the length limit cut it, the stream's end says so. If it broke, the stream ends in an error.
    """

    def __init__(self) -> None:
        self._chunks: list[Chunk] = []
        self._growing: type[Event] | None = None
        """The kind of event that adds to the open part."""
        self._call_name = ""
        self._has_begun = self._has_failed = self._is_cut = False

    def encode(self, events: Iterable[Event]) -> list[Chunk]:
        self._add(events)
        return self._take()

    def finish(self, events: Iterable[Event], outcome: Outcome) -> list[Chunk]:
        self._is_cut = outcome.turn.finish_reason == "length"
        self._add(events)
        if not self._has_failed:
            self._close_text(is_whole=not outcome.turn._is_cut_in_text())
            self._end(outcome)
        return self._take()

    def keep_alive(self) -> list[Chunk]:
        self._add(())
        self._ping()
        return self._take()

    def fail(self, kind: str, message: str) -> list[Chunk]:
        """End the stream in an error, whose `kind` is one of the protocol's."""
        self._add(())
        self._error(kind, message)
        return self._take()

    def _take(self) -> list[Chunk]:
        chunks, self._chunks = self._chunks, []
        return chunks

    def _add(self, events: Iterable[Event]) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._begin()
        for event in events:
            if type(event) is self._growing:
                self._grow(event.text)  # type: ignore[union-attr]
            elif not self._has_failed:
                self._change_part(event)

    def _change_part(self, event: Event) -> None:
        match event:
            case ReasoningDelta(text) | ContentDelta(text):
                self._close_text()
                self._growing = type(event)
                self._open(event)
                self._grow(text)
            case CallStart():
                self._close_text()
                self._growing, self._call_name = ArgumentsDelta, event.name
                self._open(event)
            case CallEnd():
                self._growing = None
                self._close(is_whole=True)
            case CallAborted():
                self._growing, self._has_failed = None, not self._is_cut
                if self._has_failed:
                    self._error(None, broke_off(self._call_name))

    def _close_text(self, *, is_whole: bool = True) -> None:
        if self._growing in (ReasoningDelta, ContentDelta):
            self._close(is_whole=is_whole)

    # Each of these appends to `_chunks`.

    def _begin(self) -> None:
        raise NotImplementedError

    def _open(self, event: Opener) -> None:
        raise NotImplementedError

    def _grow(self, text: str) -> None:
        raise NotImplementedError

    def _close(self, *, is_whole: bool) -> None:
        raise NotImplementedError

    def _end(self, outcome: Outcome) -> None:
        raise NotImplementedError

    def _ping(self) -> None:
        raise NotImplementedError

    def _error(self, kind: str | None, message: str) -> None:
        """Without a `kind`, it is the protocol's for a fault of the server."""
        raise NotImplementedError


def broke_off(name: str) -> str:
    return f"the call to {name!r} broke off after part of it was sent"
