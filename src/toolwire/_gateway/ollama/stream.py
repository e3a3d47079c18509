"""Ollama's lines of JSON, as the events of a chat route."""

from contextlib import suppress

import aiohttp

from ..._core import exact_json
from ..errors import backend_failed
from ..json_bytes import dump
from ..task import JsonObject
from ..upstream import EventStream, read_event

_FRAMING_TOKENS = 16  # the most that markers and headers take in a turn without calls


class OllamaStream(EventStream):
    def __init__(self, response: aiohttp.ClientResponse, timeout: float, *, is_call: bool) -> None:
        """`is_call` says that the content is held to `call_schema`."""
        super().__init__(response, timeout)
        self._call: list[str] | None = [] if is_call else None
        self._calls = self._text_bytes = 0

    def split(self, data: bytes) -> list[bytes]:
        return [dump(self._event(read_event(line))) for line in self.lines(data or b"\r") if line]

    def _event(self, line: JsonObject) -> JsonObject:
        if not isinstance(message := line.get("message", {}), dict):
            raise backend_failed("sent a line without a message; check --backend and --upstream")
        thinking, content = (str(message.get(key) or "") for key in ("thinking", "content"))
        self._text_bytes += len((thinking + content).encode(errors="replace"))
        calls = message.get("tool_calls") or []
        if self._call is not None:
            self._call.append(content)
            content = ""
            if line.get("done"):
                content, calls = _as_call("".join(self._call))
        delta = {"reasoning_content": thinking, "content": content}
        choice = {"index": 0, "delta": delta | {"tool_calls": [*map(self._numbered, calls)]}}
        choice["logprobs"] = {"content": line.get("logprobs")}
        if not line.get("done"):
            return {"choices": [choice]}
        self.close()
        read, written = line.get("prompt_eval_count", 0), line.get("eval_count", 0)
        choice["finish_reason"] = line.get("done_reason") or "stop"
        # No token is under a byte. So more were written than were sent: Ollama kept back a call.
        if choice["finish_reason"] == "stop" and written > self._text_bytes + _FRAMING_TOKENS:
            choice["finish_reason"] = "tool_calls"
        return {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": written}}

    def _numbered(self, call: JsonObject) -> JsonObject:
        """Each call comes whole."""
        self._calls += 1
        return call | {"index": self._calls}


def _as_call(text: str) -> tuple[str, list[JsonObject]]:
    """The content that is left, and the calls."""
    with suppress(ValueError, RecursionError):
        match exact_json.load(text):
            case {"name": str() as name, "arguments": dict() as arguments}:
                return "", [{"function": {"name": name, "arguments": exact_json.dump(arguments)}}]
    return text, []
