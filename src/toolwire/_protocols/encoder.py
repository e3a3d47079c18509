"""What the encoders share, and the stream that joins one to a parser."""

import json
from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from dataclasses import asdict
from typing import Any, NamedTuple, TypeAlias

from .._core.events import Event, Turn
from .._parsing import Parser

Chunk: TypeAlias = dict[str, Any]
Delta: TypeAlias = str | Sequence[int]
FinishReason: TypeAlias = str | Callable[[], str]


class Outcome(NamedTuple):
    """A finished turn, and what only a server knows of it."""

    turn: Turn
    usage: Mapping[str, Any] | None = None
    """In the shape of OpenAI chat."""

    stop_sequence: str | None = None
    notes: Mapping[str, list[str]] = {}

    def extensions(self) -> Chunk:
        """The fields that are toolwire's own, if they are not empty."""
        fields = {"diagnostics": [*map(asdict, self.turn.diagnostics)], **self.notes}
        return {name: value for name, value in fields.items() if value}

    def tokens(self, name: str, detail: str | None = None) -> int:
        """A count from `usage`, such as `prompt_tokens` or its `cached_tokens`. 0 if unknown."""
        usage = self.usage or {}
        holder = usage.get(f"{name}_details") if detail else usage
        count = holder.get(detail or name) if isinstance(holder, Mapping) else None
        return count if isinstance(count, int) else 0


class Alias(NamedTuple):
    """A client's tool that the model knows as a plain function, perhaps by another name."""

    name: str
    namespace: str | None = None
    is_custom: bool = False
    """It takes raw text, which the model writes as the function's one argument, `input`."""


def custom_input(arguments: str) -> str | None:
    """The text of a call to a custom tool, or None if the arguments hold anything else."""
    match json.loads(arguments, parse_int=float):
        case {"input": str() as text, **others} if not others:
            return text
    return None


class Encoder:
    """Encodes one turn: by `encode` and then `finish`, or by `whole` alone."""

    def encode(self, events: Iterable[Event]) -> list[Chunk]:
        raise NotImplementedError

    def finish(self, events: Iterable[Event], outcome: Outcome) -> list[Chunk]:
        """The end of the stream. `events` are those that finishing the parser gave."""
        raise NotImplementedError

    def whole(self, outcome: Outcome) -> Chunk:
        """The response to a request that is not streamed."""
        raise NotImplementedError


class Stream:
    """Feeds a parser, and encodes its events."""

    def __init__(self, parser: Parser, encoder: Encoder) -> None:
        self._parser, self._encoder = parser, encoder

    def feed(self, delta: Delta) -> list[Chunk]:
        """The chunks for the next text or token ids."""
        return self._encoder.encode(self._parser.feed(delta))

    def finish(self, finish_reason: str = "stop") -> list[Chunk]:
        """The last chunks. `finish_reason` is `"stop"` or `"length"`, as for `Parser.finish`."""
        events = self._parser.finish(finish_reason)
        return self._encoder.finish(events, Outcome(self._parser.turn))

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
