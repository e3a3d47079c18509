"""Events as OpenAI `chat.completion.chunk` objects."""

import time
from collections.abc import Collection, Iterable
from dataclasses import fields

from .._core.events import (
    ArgumentsDelta,
    CallEnd,
    CallStart,
    ContentDelta,
    Event,
    ReasoningDelta,
    Turn,
)
from .._core.items import new_id
from .._parsing import Parser
from .encoder import FILTERED, Chunk, Encoder, Outcome, custom_input
from .stream import Stream


class ChunkStream(Stream):
    """Feeds a parser and gives `chat.completion.chunk` dicts.

    Iterate `chunks(deltas)` or `achunks(deltas)`, or drive it with `feed` and `finish`. The last
    chunk holds the finish reason and, if there are any, the turn's `diagnostics`.

    Args:
        parser: A new parser, for this turn.
        model: The name to put in each chunk.
        id: The completion's id. By default a random one.
        reasoning_field: The field of a delta that holds the reasoning.
        stream_arguments: By default a call is sent once it is whole, so no client sees one that
            was cut or broken. If true, arguments are sent as the parser gives them. Such a call
            then stays in the client's message, with arguments that are not JSON.
    """

    def __init__(
        self,
        parser: Parser,
        *,
        model: str = "",
        id: str | None = None,
        reasoning_field: str = "reasoning_content",
        stream_arguments: bool = False,
    ) -> None:
        super().__init__(parser, ChatEncoder(model, id, reasoning_field), stream_arguments)


class DetailedTurn(Turn):
    """A turn with a provider's `reasoning_details`, which the client must send back."""

    def __init__(self, turn: Turn, details: list[Chunk]) -> None:
        super().__init__(*[getattr(turn, field.name) for field in fields(turn)])
        self._order, self.details = getattr(turn, "_order", []), details

    def to_openai(self, *, reasoning_field: str = "reasoning_content") -> Chunk:
        message = super().to_openai(reasoning_field=reasoning_field)
        return message | {"reasoning_details": self.details}


class ChatEncoder(Encoder):
    """`custom` names the tools that take raw text. A call to one is sent once it is whole."""

    def __init__(
        self, model: str, id: str | None, reasoning_field: str, custom: Collection[str] = ()
    ) -> None:
        self._reasoning_field, self._custom = reasoning_field, custom
        self.header = {
            "id": id or new_id("chatcmpl-"),
            "object": "chat.completion.chunk",
            "created": int(time.time()),
            "model": model,
        }
        self._has_role = False
        self._held: CallStart | None = None
        self._arguments: list[str] = []

    def encode(self, events: Iterable[Event]) -> list[Chunk]:
        return [self._chunk(delta) for event in events if (delta := self._delta(event))]

    def finish(self, events: Iterable[Event], outcome: Outcome) -> list[Chunk]:
        chunks = self.encode(events)
        if isinstance(outcome.turn, DetailedTurn):  # whole, so no client need join its blocks
            chunks.append(self._chunk({"reasoning_details": outcome.turn.details}))
        return [*chunks, self._chunk({}, _finish_reason(outcome)) | outcome.extensions()]

    def keep_alive(self) -> list[Chunk]:
        return [self._chunk({})]

    def whole(self, outcome: Outcome) -> Chunk:
        turn = outcome.turn
        message = turn.to_openai(reasoning_field=self._reasoning_field)
        for position, call in enumerate(turn.tool_calls):
            if call.name in self._custom:
                message["tool_calls"][position] = _custom_call(call.id, call.name, call.arguments)
        return {
            **self.header,
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, "finish_reason": _finish_reason(outcome)}],
            "usage": outcome.usage,
            **outcome.extensions(),
        }

    def _delta(self, event: Event) -> Chunk | None:
        # Not `match`, whose class patterns cost more than parsing the token did.
        if type(event) is ContentDelta:
            return {"content": event.text}
        if type(event) is ReasoningDelta:
            return {self._reasoning_field: event.text}
        call = self._call(event)
        return call and {"tool_calls": [call]}

    def _call(self, event: Event) -> Chunk | None:
        if type(event) is ArgumentsDelta:
            if not self._held:
                return {"index": event.index, "function": {"arguments": event.text}}
            self._arguments.append(event.text)
        elif type(event) is CallStart:
            self._held, self._arguments = event if event.name in self._custom else None, []
            if not self._held:
                function = {"name": event.name, "arguments": ""}
                return {
                    "index": event.index,
                    "id": event.id,
                    "type": "function",
                    "function": function,
                }
        elif type(event) is CallEnd and (held := self._held):
            return {"index": held.index} | _custom_call(
                held.id, held.name, "".join(self._arguments)
            )
        return None

    def _chunk(self, delta: Chunk, finish_reason: str | None = None) -> Chunk:
        if not self._has_role:  # sent once: clients concatenate repeats
            delta, self._has_role = {"role": "assistant"} | delta, True
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return {**self.header, "choices": [choice]}


def _finish_reason(outcome: Outcome) -> str:
    return FILTERED if outcome.is_filtered else outcome.turn.finish_reason


def _custom_call(id: str, name: str, arguments: str) -> Chunk:
    return {"id": id, "type": "custom", "custom": {"name": name, "input": custom_input(arguments)}}
