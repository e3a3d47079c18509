"""Events as the stream of OpenAI's Responses API."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from .._core.events import (
    ArgumentsDelta,
    CallEnd,
    CallStart,
    ContentDelta,
    Event,
    ReasoningDelta,
    ToolCall,
    Turn,
)
from .._core.items import custom_call_item, function_call_item, message_item, new_id, reasoning_item
from .._parsing import Parser
from .encoder import Alias, Chunk, Outcome, custom_input
from .parts import Opener, PartEncoder
from .stream import Stream

# By the type of an item: what its events are called, and the field that its text fills.
_TEXTS = {
    "reasoning": ("reasoning_text", "text"),
    "message": ("output_text", "text"),
    "function_call": ("function_call_arguments", "arguments"),
    "custom_tool_call": ("custom_tool_call_input", "input"),
}


class ResponsesStream(Stream):
    """Feeds a parser and gives the events of OpenAI's Responses API, as dicts.

    It is driven as `ChunkStream` is. The response's `usage` is None, for the caller to fill.

    Args:
        parser: A new parser, for this turn.
        model: The name to put in the response.
        id: The response's id. By default a random one.
        stream_arguments: By default a call is sent once it is whole, so no client sees one that
            was cut or broken. If true, arguments are sent as the parser gives them. Such a call
            then gets no `done` event, and a broken one ends the stream in `response.failed`.
    """

    def __init__(
        self,
        parser: Parser,
        *,
        model: str = "",
        id: str | None = None,
        stream_arguments: bool = False,
    ) -> None:
        super().__init__(parser, ResponsesEncoder(model, id), stream_arguments)


class ResponsesEncoder(PartEncoder):
    """`echo` holds the fields of the request that a response repeats."""

    def __init__(
        self,
        model: str,
        id: str | None = None,
        echo: Mapping[str, Any] | None = None,
        aliases: Mapping[str, Alias] | None = None,
    ) -> None:
        super().__init__()
        self._header = {
            "id": id or new_id("resp_"),
            "object": "response",
            "created_at": int(time.time()),
            "model": model,
            "tools": [],
            "tool_choice": "auto",
            "parallel_tool_calls": True,
            "error": None,
            "incomplete_details": None,
            "usage": None,
            **(echo or {}),
        }
        self._aliases = aliases or {}
        self._sequence = self._index = -1
        self._output: list[Chunk] = []
        self._item: Chunk = {}
        self._pieces: list[str] = []
        self._place: Chunk = {}
        """The fields by which an event names the open item."""

    def whole(self, outcome: Outcome) -> Chunk:
        response: Chunk = self.finish(_events(outcome.turn), outcome)[-1]["response"]
        return response

    def _begin(self) -> None:
        self._report("created", "in_progress")
        self._ping()

    def _open(self, event: Opener) -> None:
        match event:
            case ReasoningDelta():
                item = reasoning_item("")
            case ContentDelta():
                item = message_item("")
            case CallStart(_, id, name):
                alias = self._aliases.get(name) or Alias(name)
                make = custom_call_item if alias.is_custom else function_call_item
                item = make(id, alias.name, "")
                if alias.namespace:
                    item["namespace"] = alias.namespace
        self._item, self._pieces, self._index = item, [], self._index + 1
        self._place = {"item_id": item["id"], "output_index": self._index}
        added = item | {"status": "in_progress"}
        if "content" in item:
            added["content"], self._place["content_index"] = [], 0
        self._emit("output_item.added", {"output_index": self._index, "item": added})
        if item["type"] == "message":
            self._emit("content_part.added", self._place | {"part": {**item["content"][0]}})

    def _grow(self, text: str) -> None:
        self._pieces.append(text)
        if self._item["type"] != "custom_tool_call":  # its text is known once the call is whole
            self._emit_text("delta", "delta", text)

    def _close(self, *, is_whole: bool) -> None:
        item, text = self._item, "".join(self._pieces)
        if item["type"] == "custom_tool_call":
            text = custom_input(text) or ""
            self._emit_text("delta", "delta", text)
        field = _TEXTS[item["type"]][1]
        holder = item["content"][0] if "content" in item else item
        holder[field] = text
        self._emit_text("done", field, text)
        if item["type"] == "message":
            self._emit("content_part.done", self._place | {"part": holder})
        item["status"] = "completed" if is_whole else "incomplete"
        self._output.append(item)
        self._emit("output_item.done", {"output_index": self._index, "item": item})

    def _end(self, outcome: Outcome) -> None:
        fields = {"usage": outcome.usage and _usage(outcome), **outcome.extensions()}
        if outcome.turn.finish_reason == "length":
            fields["incomplete_details"] = {"reason": "max_output_tokens"}
        status = "incomplete" if "incomplete_details" in fields else "completed"
        self._report(status, status, **fields)

    def _ping(self) -> None:
        self._report("in_progress", "in_progress")

    def _error(self, kind: str | None, message: str) -> None:
        self._report("failed", "failed", error={"code": kind or "server_error", "message": message})

    def _report(self, name: str, status: str, **fields: Any) -> None:
        response = {**self._header, "status": status, "output": [*self._output], **fields}
        self._emit(name, {"response": response})

    def _emit_text(self, step: str, field: str, text: str) -> None:
        fields = {**self._place, field: text}
        kind = self._item["type"]
        if kind == "message":
            fields["logprobs"] = []
        self._emit(f"{_TEXTS[kind][0]}.{step}", fields)

    def _emit(self, name: str, fields: Chunk) -> None:
        self._sequence += 1
        self._chunks.append(
            {"type": f"response.{name}", "sequence_number": self._sequence, **fields}
        )


def _events(turn: Turn) -> Iterator[Event]:
    for index, part in enumerate(turn._parts()):
        if isinstance(part, ToolCall):
            yield CallStart(index, part.id, part.name)
            yield ArgumentsDelta(index, part.arguments)
            yield CallEnd(index)
        else:
            yield part


def _usage(outcome: Outcome) -> Chunk:
    read, written = outcome.tokens("prompt_tokens"), outcome.tokens("completion_tokens")
    cached = outcome.tokens("prompt_tokens", "cached_tokens")
    # SGLang gives this count beside the others, and not among the details.
    reasoning = outcome.tokens("completion_tokens", "reasoning_tokens")
    return {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
        "output_tokens": written,
        "output_tokens_details": {
            "reasoning_tokens": reasoning or outcome.tokens("reasoning_tokens")
        },
        "total_tokens": read + written,
    }
