"""What the encoders share."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any, NamedTuple, TypeAlias

from .._core.events import Event, Turn

Chunk: TypeAlias = dict[str, Any]

FILTERED = "content_filter"
"""The gateway's diagnostic for a turn that a provider's filter cut, and OpenAI's reason for it."""


class Outcome(NamedTuple):
    """A finished turn, and what only a server knows of it."""

    turn: Turn
    usage: Mapping[str, Any] | None = None
    """In the shape of OpenAI chat."""

    stop_sequence: str | None = None
    notes: Mapping[str, list[str]] = {}

    @property
    def is_filtered(self) -> bool:
        codes: list[str] = [found.code for found in self.turn.diagnostics]
        return FILTERED in codes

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

    is_search: bool = False
    """It finds more tools. The Responses API has an item of its own for such a call."""


def custom_input(arguments: str) -> str | None:
    """The text of a call to a custom tool, or None if the arguments hold anything else."""
    match json.loads(arguments, parse_int=float):
        case {"input": str() as text, **others} if not others:
            return text
    return None


class Encoder:
    """Encodes one turn: by `encode` and then `finish`, or by `whole` alone."""

    prompt_tokens = 0
    """For a stream that opens with their number."""

    def encode(self, events: Iterable[Event]) -> list[Chunk]:
        raise NotImplementedError

    def finish(self, events: Iterable[Event], outcome: Outcome) -> list[Chunk]:
        """The end of the stream. `events` are those that finishing the parser gave."""
        raise NotImplementedError

    def keep_alive(self) -> list[Chunk]:
        """An event that says nothing, for a client that gives up on a silent stream."""
        raise NotImplementedError

    def whole(self, outcome: Outcome) -> Chunk:
        """The response to a request that is not streamed."""
        raise NotImplementedError
