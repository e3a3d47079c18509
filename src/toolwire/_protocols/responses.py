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
from .._core.exact_json import load_plain
from .._core.items import (
    custom_call_item,
    function_call_item,
    message_item,
    new_id,
    reasoning_item,
    search_call_item,
)
from .._parsing import Parser
from .encoder import FILTERED, Alias, Chunk, Outcome, custom_input
from .parts import Opener, PartEncoder
from .stream import Stream

# By the type of an item: what its events are called, and the field that its text fills.
_TEXTS = {
    "reasoning": ("reasoning_text", "text"),
    "message": ("output_text", "text"),
    "function_call": ("function_call_arguments", "arguments"),
    "custom_tool_call": ("custom_tool_call_input", "input"),
}

# Calls whose arguments are converted, which is done once they are whole.
_CONVERTED = ("custom_tool_call", "tool_search_call")


class ResponsesStream(Stream):
    """Feeds a parser and gives the events of OpenAI's Responses API, as dicts.

    It is driven as `ChunkStream` is. The response's `usage` is None, for the caller to fill.
    A server ends the stream with `data: [DONE]`.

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
        self.header = {
            "id": id or new_id("resp_"),
            "object": "response",
            "created_at": int(time.time()),
            "model": model,
            **_defaults(),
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
                item = _call_item(id, self._aliases.get(name) or Alias(name))
        self._item, self._pieces, self._index = item, [], self._index + 1
        self._place = {"item_id": item["id"], "output_index": self._index}
        added = item | {"status": "in_progress"}
        if "content" in item:
            added["content"], self._place["content_index"] = [], 0
        self._emit("output_item.added", {"output_index": self._index, "item": added})
        if "content" in item:
            self._emit("content_part.added", self._place | {"part": {**item["content"][0]}})

    def _grow(self, text: str) -> None:
        self._pieces.append(text)
        if self._item["type"] not in _CONVERTED:
            self._emit_text("delta", "delta", text)

    def _close(self, *, is_whole: bool) -> None:
        item, text = self._item, "".join(self._pieces)
        if item["type"] == "custom_tool_call":
            text = custom_input(text) or ""
            self._emit_text("delta", "delta", text)
        if item["type"] == "tool_search_call":
            item["arguments"] = load_plain(text)
        else:
            item = _filled(item, text)
            self._emit_text("done", _TEXTS[item["type"]][1], text)
        if "content" in item:
            self._emit("content_part.done", self._place | {"part": item["content"][0]})
        item["status"] = "completed" if is_whole else "incomplete"
        self._output.append(item)
        self._emit("output_item.done", {"output_index": self._index, "item": item})

    def _end(self, outcome: Outcome) -> None:
        fields = {"usage": outcome.usage and _usage(outcome), **outcome.extensions()}
        if outcome.turn.finish_reason == "length":
            reason = FILTERED if outcome.is_filtered else "max_output_tokens"
            fields["incomplete_details"] = {"reason": reason}
        else:
            fields["completed_at"] = int(time.time())
        status = "incomplete" if "incomplete_details" in fields else "completed"
        self._report(status, status, **fields)

    def _ping(self) -> None:
        """OpenAI's JavaScript SDK goes on from this response, so it has the open item too."""
        output = [*self._output]
        if self._growing:
            item = self._item | {"status": "in_progress"}
            is_sent = item["type"] not in _CONVERTED
            output.append(_filled(item, "".join(self._pieces)) if is_sent else item)
        self._report("in_progress", "in_progress", output=output)

    def _error(self, kind: str | None, message: str) -> None:
        self._report("failed", "failed", error={"code": kind or "server_error", "message": message})

    def _report(self, name: str, status: str, **fields: Any) -> None:
        response = {**self.header, "status": status, "output": [*self._output], **fields}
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


def _defaults() -> Chunk:
    """The fields that the Open Responses specification requires, with the API's own defaults."""
    return {
        "completed_at": None,
        "error": None,
        "incomplete_details": None,
        "usage": None,
        "instructions": None,
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "max_tool_calls": None,
        "max_output_tokens": None,
        "text": {"format": {"type": "text"}},
        "reasoning": None,
        "temperature": 1.0,
        "top_p": 1.0,
        "presence_penalty": 0.0,
        "frequency_penalty": 0.0,
        "top_logprobs": 0,
        "truncation": "disabled",
        "previous_response_id": None,
        "store": False,
        "background": False,
        "service_tier": "default",
        "metadata": {},
        "safety_identifier": None,
        "prompt_cache_key": None,
    }


def _call_item(id: str, alias: Alias) -> Chunk:
    if alias.is_search:
        return search_call_item(id)
    make = custom_call_item if alias.is_custom else function_call_item
    return make(id, alias.name, "") | ({"namespace": alias.namespace} if alias.namespace else {})


def _filled(item: Chunk, text: str) -> Chunk:
    filling = {_TEXTS[item["type"]][1]: text}
    return item | ({"content": [item["content"][0] | filling]} if "content" in item else filling)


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
