"""The calls that the backend parsed itself."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from ..._core.description import Calls, Format, Json
from ..._core.events import Diagnostic, ToolCall, Turn
from ..._core.items import new_id
from ..._parsing import Start
from ..errors import backend_failed
from ..json_bytes import load_strictly
from ..turn.parser_config import ParserConfig

# Arguments that are not a JSON object are put in this, for the parser to repair or refuse.
_OPENER, _CLOSER = "<|call|>tool<|arguments|>", "<|end|>"
_WRAPPER = Format(
    name="arguments", calls=Calls(call=f"<|call|>$name<|arguments|>$body{_CLOSER}", body=Json())
)


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)


class BackendCalls:
    """Gathers their deltas. They may interleave, so a call is whole only when the turn ends."""

    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._by_index: dict[int | None, _Call] = {}

    def add(self, deltas: Any) -> None:
        for delta in deltas if isinstance(deltas, list) else [None]:
            if not isinstance(delta, dict) or not isinstance(delta.get("function") or {}, dict):
                raise backend_failed("sent a tool call that is not an object")
            function, index = delta.get("function") or {}, delta.get("index")
            id, name = (str(text or "") for text in (delta.get("id"), function.get("name")))
            index = index if isinstance(index, int) else None
            call = self._by_index.get(index)
            if call is None or _begins_another(call, id, name):
                call = self._by_index[index] = _Call()
                self._calls.append(call)
            call.id, call.name = call.id or id, call.name or name
            if (arguments := function.get("arguments")) is not None:
                is_text = isinstance(arguments, str)
                call.pieces.append(
                    arguments if is_text else json.dumps(arguments, ensure_ascii=False)
                )

    def received(self) -> list[dict[str, str]]:
        return [{"name": call.name, "arguments": "".join(call.pieces)} for call in self._calls]

    def turn(self, config: ParserConfig, *, is_cut: bool) -> Turn:
        """The whole calls, and as content those that are broken. Diagnostics have no span."""
        turn = Turn()
        names = [tool["function"]["name"] for tool in config.tools]
        for call in self._calls:
            text, is_last = "".join(call.pieces), call is self._calls[-1]
            arguments, notes = _read_arguments(call.name, text, config, is_cut and is_last)
            turn.diagnostics += notes
            if arguments is None:
                if not (is_cut and is_last):
                    turn.content = f"{turn.content or ''}\n{call.name} {text}"
                continue
            if call.name not in names:
                fate = "delivered" if names else "dropped"
                message = f"{call.name!r} is not a declared tool; the call is {fate}"
                turn.diagnostics.append(Diagnostic("unknown_tool", message, 0, 0))
            if names:
                turn.tool_calls.append(ToolCall(call.id or new_id("call_"), call.name, arguments))
        return turn


def _begins_another(call: _Call, id: str, name: str) -> bool:
    """Some backends give every call the same index, and some repeat the name in every delta."""
    if not (name and call.name):
        return False
    if id and call.id:
        return id != call.id
    return name != call.name or _is_object("".join(call.pieces))


def _is_object(text: str) -> bool:
    try:
        return isinstance(load_strictly(text.encode(errors="backslashreplace"))[0], dict)
    except ValueError:
        return False


def _read_arguments(
    name: str, text: str, config: ParserConfig, is_cut: bool
) -> tuple[str | None, list[Diagnostic]]:
    if name and _is_object(text):
        return text, []
    if is_cut:
        return None, [
            Diagnostic("truncated_call", "the length limit cut a call; it is dropped", 0, 0)
        ]
    if not name:
        message = "no tool was called: expected a tool's name, found none"
        return None, [Diagnostic("malformed_call", message, 0, 0)]
    if not text.strip():
        return "{}", []
    declared = [tool["function"] for tool in config.tools if tool["function"]["name"] == name]
    tool = {"type": "function", "function": (*declared, {})[0] | {"name": "tool"}}
    wrapper = replace(config, format=_WRAPPER, start=Start.CLOSED, tools=[tool], reads_calls=True)
    turn = wrapper.parse(_OPENER + text + _CLOSER)
    if len(turn.tool_calls) == 1 and not turn.content and turn.diagnostics:
        return turn.tool_calls[0].arguments, [replace(d, start=0, end=0) for d in turn.diagnostics]
    message = (
        f"{name!r} was not called: expected the arguments as a JSON object, found {text[:200]!r}"
    )
    return None, [Diagnostic("malformed_call", message, 0, 0)]
