"""Events as the stream of Anthropic's Messages API."""

from .._core.blocks import SIGNATURE, text_block, thinking_block, tool_use_block
from .._core.events import CallStart, ContentDelta, ReasoningDelta, Turn
from .._core.items import new_id
from .._parsing import Parser
from .encoder import Chunk, Outcome
from .parts import Opener, PartEncoder
from .stream import Stream

_DELTAS = {
    "thinking": ("thinking_delta", "thinking"),
    "text": ("text_delta", "text"),
    "tool_use": ("input_json_delta", "partial_json"),
}
_STOP_REASONS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}


class MessagesStream(Stream):
    """Feeds a parser and gives the events of Anthropic's Messages API, as dicts.

    It is driven as `ChunkStream` is. Send each event with its `type` as the SSE event's name.
    The counts in `usage` are 0, for the caller to fill.

    Args:
        parser: A new parser, for this turn.
        model: The name to put in the message.
        id: The message's id. By default a random one.
        stream_arguments: By default a call is sent once it is whole, so no client sees one that
            was cut or broken. If true, arguments are sent as the parser gives them. Such a call
            then gets no `content_block_stop`, and a broken one ends the stream in an `error`.
    """

    def __init__(
        self,
        parser: Parser,
        *,
        model: str = "",
        id: str | None = None,
        stream_arguments: bool = False,
    ) -> None:
        super().__init__(parser, MessagesEncoder(model, id), stream_arguments)


class MessagesEncoder(PartEncoder):
    def __init__(self, model: str, id: str | None = None) -> None:
        super().__init__()
        self._header = {"id": id or new_id("msg_"), "type": "message", "model": model}
        self._index, self._kind = -1, ""

    def whole(self, outcome: Outcome) -> Chunk:
        """Each call's `input` is left empty, for the caller to write its arguments as they are."""
        message = outcome.turn._as_anthropic(lambda arguments: {})
        return self._header | message | _stop(outcome) | _totals(outcome)

    def _begin(self) -> None:
        usage = {"prompt_tokens": self.prompt_tokens}
        message = self.whole(Outcome(Turn(), usage)) | {"stop_reason": None}
        self._chunks.append({"type": "message_start", "message": message})

    def _open(self, event: Opener) -> None:
        match event:
            case ReasoningDelta():
                block = thinking_block("", signature="")
            case ContentDelta():
                block = text_block("")
            case CallStart(_, id, name):
                block = tool_use_block(id, name, {})
        self._index, self._kind = self._index + 1, block["type"]
        start = {"type": "content_block_start", "index": self._index, "content_block": block}
        self._chunks.append(start)

    def _grow(self, text: str) -> None:
        kind, field = _DELTAS[self._kind]
        self._delta({"type": kind, field: text})

    def _delta(self, delta: Chunk) -> None:
        self._chunks.append({"type": "content_block_delta", "index": self._index, "delta": delta})

    def _close(self, *, is_whole: bool) -> None:
        if self._kind == "thinking":
            self._delta({"type": "signature_delta", "signature": SIGNATURE})
        self._chunks.append({"type": "content_block_stop", "index": self._index})

    def _end(self, outcome: Outcome) -> None:
        delta = {"type": "message_delta", "delta": _stop(outcome), **_totals(outcome)}
        self._chunks += delta, {"type": "message_stop"}

    def _ping(self) -> None:
        self._chunks.append({"type": "ping"})

    def _error(self, kind: str | None, message: str) -> None:
        self._chunks.append(error_event(kind or "api_error", message))


def error_event(kind: str, message: str) -> Chunk:
    return {"type": "error", "error": {"type": kind, "message": message}}


def _stop(outcome: Outcome) -> Chunk:
    if outcome.is_filtered:
        return {"stop_reason": "refusal", "stop_sequence": None}
    if outcome.stop_sequence is not None and not outcome.turn.tool_calls:
        return {"stop_reason": "stop_sequence", "stop_sequence": outcome.stop_sequence}
    return {"stop_reason": _STOP_REASONS[outcome.turn.finish_reason], "stop_sequence": None}


def _totals(outcome: Outcome) -> Chunk:
    cached = outcome.tokens("prompt_tokens", "cached_tokens")
    usage = {
        "input_tokens": outcome.tokens("prompt_tokens") - cached,
        "cache_read_input_tokens": cached,
        "output_tokens": outcome.tokens("completion_tokens"),
    }
    # Under a name of their own, since a message's `diagnostics` means something else here.
    extensions = outcome.extensions()
    return {"usage": usage} | ({"toolwire": extensions} if extensions else {})
