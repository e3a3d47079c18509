"""A parser's events as OpenAI `chat.completion.chunk` objects."""

import os
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any, Protocol, TypeAlias

from ._core.events import ArgumentsDelta, CallStart, ContentDelta, Event, ReasoningDelta, Turn

Chunk: TypeAlias = dict[str, Any]
Delta: TypeAlias = str | Sequence[int]
FinishReason: TypeAlias = str | Callable[[], str]


class Parser(Protocol):
    """What a stream needs of `toolwire.Parser`."""

    @property
    def turn(self) -> Turn: ...
    def feed(self, delta: Delta) -> list[Event]: ...
    def finish(self, finish_reason: str = "stop") -> list[Event]: ...


class ChunkStream:
    """Feeds a parser and gives `chat.completion.chunk` dicts.

    Iterate `chunks(deltas)` or `achunks(deltas)`, or drive it with `feed` and `finish`. The last
    chunk holds the finish reason and, if there are any, the turn's `diagnostics`.
    """

    def __init__(
        self,
        parser: Parser,
        *,
        model: str = "",
        id: str | None = None,
        reasoning_field: str = "reasoning_content",
    ) -> None:
        self._parser, self._reasoning_field = parser, reasoning_field
        self._header = {
            "id": id or f"chatcmpl-{os.urandom(12).hex()}",
            "object": "chat.completion.chunk",
            "created": int(time.time()),
            "model": model,
        }
        self._role = {"role": "assistant"}  # sent once: clients concatenate repeats

    def feed(self, delta: Delta) -> list[Chunk]:
        """The chunks for the next text or token ids."""
        return self._chunks(self._parser.feed(delta))

    def finish(self, finish_reason: str = "stop") -> list[Chunk]:
        """The last chunks. `finish_reason` is `"stop"` or `"length"`, as for `Parser.finish`."""
        chunks = self._chunks(self._parser.finish(finish_reason))
        turn = self._parser.turn
        last = self._chunk({}, turn.finish_reason)
        if turn.diagnostics:
            last["diagnostics"] = [asdict(diagnostic) for diagnostic in turn.diagnostics]
        return [*chunks, last]

    def chunks(
        self, deltas: Iterable[Delta], *, finish_reason: FinishReason = "stop"
    ) -> Iterator[Chunk]:
        """Every chunk of the turn. A callable `finish_reason` is asked once `deltas` has ended."""
        for delta in deltas:
            yield from self.feed(delta)
        yield from self.finish(finish_reason() if callable(finish_reason) else finish_reason)

    async def achunks(
        self, deltas: AsyncIterable[Delta], *, finish_reason: FinishReason = "stop"
    ) -> AsyncIterator[Chunk]:
        """`chunks`, for an async iterable."""
        async for delta in deltas:
            for chunk in self.feed(delta):
                yield chunk
        for chunk in self.finish(finish_reason() if callable(finish_reason) else finish_reason):
            yield chunk

    def _chunks(self, events: list[Event]) -> list[Chunk]:
        return [self._chunk(delta) for event in events if (delta := self._delta(event))]

    def _delta(self, event: Event) -> dict[str, Any] | None:
        match event:
            case ReasoningDelta(text):
                return {self._reasoning_field: text}
            case ContentDelta(text):
                return {"content": text}
            case CallStart(index, id, name):
                function = {"name": name, "arguments": ""}
                call = {"index": index, "id": id, "type": "function", "function": function}
                return {"tool_calls": [call]}
            case ArgumentsDelta(index, text):
                return {"tool_calls": [{"index": index, "function": {"arguments": text}}]}
        return None

    def _chunk(self, delta: dict[str, Any], finish_reason: str | None = None) -> Chunk:
        delta, self._role = self._role | delta, {}
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return {**self._header, "choices": [choice]}
