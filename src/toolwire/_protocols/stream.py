"""An encoder joined to a parser: what the three public streams share."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator, Sequence
from time import monotonic
from typing import TypeAlias

from .._core.events import ArgumentsDelta, CallAborted, CallEnd, CallStart, Event
from .._parsing import Parser
from .encoder import Chunk, Encoder, Outcome

Delta: TypeAlias = str | Sequence[int]
FinishReason: TypeAlias = str | Callable[[], str]


class KeepAlive:
    """Says when a client needs a sign of life, since the model writes what is held back."""

    SECONDS = 2.0

    def __init__(self) -> None:
        self.silent_since: float | None = None
        """Set it to None whenever something is sent. Only silence then reads the clock."""

    def is_due(self) -> bool:
        """Asked for each delta that gives the client nothing."""
        now = monotonic()
        if self.silent_since is None:
            self.silent_since = now
        if now - self.silent_since < self.SECONDS:
            return False
        self.silent_since = now
        return True


class WholeCalls:
    """Holds a call's events until its end. An aborted call leaves no event and takes no index."""

    def __init__(self) -> None:
        self._start = CallStart(0, "", "")
        self._arguments: list[str] = []
        self._count = 0

    def filter(self, events: list[Event]) -> list[Event]:
        passed: list[Event] = []
        for event in events:
            if type(event) is ArgumentsDelta:
                self._arguments.append(event.text)
            elif type(event) is CallStart:
                self._start, self._arguments = event, []
            elif type(event) is CallEnd:
                index, arguments = self._count, "".join(self._arguments)
                start = CallStart(index, self._start.id, self._start.name)
                passed += start, ArgumentsDelta(index, arguments), CallEnd(index)
                self._count += 1
            elif type(event) is not CallAborted:
                passed.append(event)
        return passed


class Stream:
    """Feeds a parser, and encodes its events."""

    def __init__(self, parser: Parser, encoder: Encoder, stream_arguments: bool) -> None:
        self._parser, self._encoder, self._keep_alive = parser, encoder, KeepAlive()
        self._filter: Callable[[list[Event]], list[Event]]
        self._filter = list if stream_arguments else WholeCalls().filter

    def feed(self, delta: Delta) -> list[Chunk]:
        """The chunks that the next text or token ids decide.

        While the model writes what is held back, such as a long call, the API's keep-alive event
        comes every two seconds.

        Args:
            delta: Text, or token ids if the parser has a tokenizer.
        """
        if chunks := self._encoder.encode(self._filter(self._parser.feed(delta))):
            self._keep_alive.silent_since = None
        elif self._keep_alive.is_due():
            return self._encoder.keep_alive()
        return chunks

    def finish(self, finish_reason: str = "stop") -> list[Chunk]:
        """The last chunks.

        Args:
            finish_reason: `"stop"` if the model stopped by itself, `"length"` if it was cut.
        """
        events = self._filter(self._parser.finish(finish_reason))
        return self._encoder.finish(events, Outcome(self._parser.turn))

    def chunks(
        self, deltas: Iterable[Delta], *, finish_reason: FinishReason = "stop"
    ) -> Iterator[Chunk]:
        """Every chunk of the turn: `feed` for each delta, and then `finish`.

        Args:
            deltas: The model's output, as pieces of text or lists of token ids.
            finish_reason: As for `finish`, or a function that gives it once `deltas` has ended.
        """
        for delta in deltas:
            yield from self.feed(delta)
        yield from self.finish(finish_reason() if callable(finish_reason) else finish_reason)

    async def achunks(
        self, deltas: AsyncIterable[Delta], *, finish_reason: FinishReason = "stop"
    ) -> AsyncIterator[Chunk]:
        """The same as `chunks`, for an async iterable.

        Args:
            deltas: The model's output, as pieces of text or lists of token ids.
            finish_reason: As for `finish`, or a function that gives it once `deltas` has ended.
        """
        async for delta in deltas:
            for chunk in self.feed(delta):
                yield chunk
        for chunk in self.finish(finish_reason() if callable(finish_reason) else finish_reason):
            yield chunk
