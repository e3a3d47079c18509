"""One choice of a chat route's answer, in whichever spelling it comes."""

from typing import NamedTuple

from ..._core.events import Turn
from ..._protocols.encoder import Outcome
from ..errors import backend_failed
from ..task import JsonObject
from ..upstream import Chunk, Ending, chunk_of
from .backend_calls import BackendCalls
from .details import blocks_in, reasoning_in

_CALLED = ("tool_calls", "function_call", "tool_use")
_FILTERED = ("content_filter", "safety", "sensitive")
_ENDINGS: dict[str, Ending] = {
    **dict.fromkeys((*_CALLED, "eos", "eos_token", "end_turn", "stop_sequence"), "stop"),
    **dict.fromkeys((*_FILTERED, "max_tokens", "model_length"), "length"),
}
"""The finish reasons that a chat route has besides those of completions, in lower case."""

_OUTPUT_FIELDS = ("content", "refusal", "tool_calls", "function_call")
_FRAMING_TOKENS = 5  # an empty block of reasoning, and the stop token


class Texts(NamedTuple):
    reasoning: str
    content: str


class Answer:
    def __init__(self, tools: list[JsonObject]) -> None:
        self.calls = BackendCalls([tool["function"]["name"] for tool in tools])
        self.details: list[JsonObject] = []
        """The pieces of its `reasoning_details`."""
        self.reasoning_field: str | None = None
        self.last: Chunk | None = None
        self._texts: dict[str, list[str]] = {"reasoning": [], "content": []}
        self._reason, self._has_deltas = "", False

    @property
    def is_filtered(self) -> bool:
        return self._reason in _FILTERED

    @property
    def ends_in_calls(self) -> bool:
        return self._reason in _CALLED

    def read(self, choice: object) -> Texts:
        """The text that an event's choice adds. All else in it is noted."""
        if not (isinstance(choice, dict) and isinstance(delta := self._delta_of(choice), dict)):
            raise backend_failed("sent an event without a delta; check --backend and --upstream")
        if "text" in choice and "delta" not in choice:
            raise backend_failed("sent raw text; check --backend and --upstream")
        if reason := str(choice.get("finish_reason") or "").lower():
            self._reason = reason
            ending = _ENDINGS.get(reason, reason)  # beside any, a stop sequence may be named
            self.last = chunk_of("", choice | {"finish_reason": ending}, None)
        if calls := delta.get("tool_calls"):
            self.calls.add(calls)
        elif function := delta.get("function_call"):
            self.calls.add([{"function": function}])
        self.details += blocks_in(delta)
        field, reasoning = reasoning_in(delta) or (None, "")
        self.reasoning_field = self.reasoning_field or field
        content = delta.get("content") or delta.get("refusal") or ""
        return Texts(self._text("reasoning", reasoning), self._text("content", content))

    def shows_a_call(self, usage: JsonObject | None) -> bool:
        """Whether its finish reason does, or tokens that were written when no text has come."""
        tokens = Outcome(Turn(), usage).tokens
        written = tokens("completion_tokens") - tokens("completion_tokens", "reasoning_tokens")
        has_text = any(text.strip() for texts in self._texts.values() for text in texts)
        return self.ends_in_calls or (written > _FRAMING_TOKENS and not has_text)

    def received(self) -> JsonObject:
        texts = {kind: "".join(texts) for kind, texts in self._texts.items()}
        return {**texts, "tool_calls": self.calls.received()}

    def _delta_of(self, choice: JsonObject) -> object:
        """A `message` stands in for deltas, or after them repeats them all."""
        if delta := choice.get("delta"):
            self._has_deltas = self._has_deltas or not isinstance(delta, dict) or _has_output(delta)
        return (delta if self._has_deltas else choice.get("message") or delta) or {}

    def _text(self, kind: str, text: object) -> str:
        if not isinstance(text, str):
            raise backend_failed(f"sent {kind} that is not text")
        if text:
            self._texts[kind].append(text)
        return text


def _has_output(delta: JsonObject) -> bool:
    return any(map(delta.get, _OUTPUT_FIELDS)) or reasoning_in(delta) is not None
