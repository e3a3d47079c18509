"""The calls that the backend parsed itself."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context
from typing import Any

from ..._core.description import Calls, Format, Json
from ..._core.events import Diagnostic, ToolCall, Turn
from ..._core.items import new_id
from ..._core.schema import Shape
from ..._parsing import Start
from ..errors import backend_failed
from ..json_bytes import load_strictly
from ..task import JsonObject
from ..turn.parser_config import ParserConfig

# Arguments that are not a JSON object are put in this, for the parser to repair or refuse.
_OPENER, _CLOSER = "<|call|>tool<|arguments|>", "<|end|>"
_WRAPPER = Format(
    name="arguments", calls=Calls(call=f"<|call|>$name<|arguments|>$body{_CLOSER}", body=Json())
)
_EXACT = Context(prec=MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    """Those of its arguments. None is empty."""

    before: "_Call | None" = None
    """The call that had its index until it began."""

    @property
    def text(self) -> str:
        return "".join(self.pieces)


class BackendCalls:
    """Gathers their deltas. They may interleave, so a call is whole only when the turn ends.

    Backends give every call one index or none, every delta a new id or all calls the same, and a
    name once, in pieces or in every delta. So where a call begins is told by what has come of the
    one before. In doubt, deltas go to the same call: that may break it, but makes up no other.
    """

    def __init__(self, names: Sequence[str]) -> None:
        """`names` are those of the declared tools."""
        self._names = names
        self._calls: list[_Call] = []
        self._by_index: dict[int | None, _Call] = {}
        self._by_id: dict[str, _Call] = {}

    def add(self, deltas: Any) -> None:
        for delta in deltas if isinstance(deltas, list) else [None]:
            if not isinstance(delta, dict) or not isinstance(delta.get("function") or {}, dict):
                raise backend_failed("sent a tool call that is not an object")
            function, index = delta.get("function") or {}, delta.get("index")
            id, name = (str(text or "") for text in (delta.get("id"), function.get("name")))
            call = self._call_for(index if isinstance(index, int) else None, id, name)
            call.id = call.id or id
            if name != call.name:
                call.name += name
            if (arguments := function.get("arguments")) not in (None, ""):
                call.pieces.append(arguments if type(arguments) is str else json.dumps(arguments))

    def _call_for(self, index: int | None, id: str, name: str) -> _Call:
        call = self._by_index.get(index)
        if index is None or (call is None and not name):
            call = self._by_id.get(id, call)
        if call is None or self._begins_another(call, id, name):
            call = _Call(before=call)
            self._calls.append(call)
        self._by_index[index] = call
        if id:
            self._by_id[id] = call
        return call

    def _begins_another(self, call: _Call, id: str, name: str) -> bool:
        if not (name and call.name):
            return False
        if name == call.name:
            is_closed = bool(call.pieces) and call.pieces[-1].rstrip()[-1:] in ("", "}")
            return is_closed and _is_object(call.text)
        if any(each.startswith(call.name + name) for each in self._names):
            return False
        return bool(call.pieces or name in self._names or (id and call.id and id != call.id))

    def received(self) -> list[dict[str, str]]:
        return [{"name": call.name, "arguments": call.text} for call in self._calls]

    def turn(self, config: ParserConfig, *, is_cut: bool, may_be_cut: bool) -> Turn:
        """The whole calls, and as content those that are broken. Diagnostics have no span."""
        turn, ids, calls = Turn(), {""}, _without_repeats(self._calls)
        # Arguments may still have been coming, or have come apart from their name.
        may_be_empty = not (is_cut or may_be_cut) and all(call.name for call in calls)
        for call in calls:
            was_cut = is_cut and (call is calls[-1] or not call.text.strip())
            arguments, notes = _read_arguments(call, config, was_cut, may_be_empty)
            turn.diagnostics += notes
            if arguments is None:
                if not was_cut:
                    turn.content = f"{turn.content or ''}\n{call.name} {call.text}"
                continue
            if call.name not in self._names:
                fate = "delivered" if self._names else "dropped"
                message = f"{call.name!r} is not a declared tool; the call is {fate}"
                turn.diagnostics.append(Diagnostic("unknown_tool", message, 0, 0))
            if self._names:
                ids.add(call_id := new_id("call_") if call.id in ids else call.id)
                turn.tool_calls.append(ToolCall(call_id, call.name, arguments))
        return turn


def without(calls: list[ToolCall], others: list[ToolCall]) -> list[ToolCall]:
    """The calls that differ from all the others, in more than their spelling."""

    def key(call: ToolCall) -> str:
        value = json.loads(call.arguments, parse_int=number, parse_float=number)
        return json.dumps([call.name, value], sort_keys=True, default=repr)

    def number(digits: str) -> object:
        return _EXACT.create_decimal(digits).normalize(_EXACT)

    known = {*map(key, others)} if calls else ()
    return [call for call in calls if not known or key(call) not in known]


def _without_repeats(calls: list[_Call]) -> list[_Call]:
    """A backend may announce a call with `{}`, and end it with its name or all of it again."""
    repeats = set()
    for call in calls:
        if (before := call.before) is None or before.name != call.name:
            continue
        has_own_id = call.id not in ("", before.id)
        if not call.text.strip() or (call.text == before.text and not has_own_id):
            repeats.add(id(call))
        elif before.text.strip() == "{}" and not has_own_id:
            repeats.add(id(before))
    return [call for call in calls if id(call) not in repeats]


def _is_object(text: str) -> bool:
    try:
        return isinstance(load_strictly(text.encode(errors="backslashreplace"))[0], dict)
    except ValueError:
        return False


def _read_arguments(
    call: _Call, config: ParserConfig, is_cut: bool, may_be_empty: bool
) -> tuple[str | None, list[Diagnostic]]:
    name, text = call.name, call.text
    if name and _is_object(text):
        return text, []
    if is_cut:
        return None, [
            Diagnostic("truncated_call", "the length limit cut a call; it is dropped", 0, 0)
        ]
    if not name:
        message = "no tool was called: expected a tool's name, found none"
        return None, [Diagnostic("malformed_call", message, 0, 0)]
    declared = (tool["function"] for tool in config.tools if tool["function"]["name"] == name)
    function: JsonObject = next(declared, {})
    if text.strip():
        tools = [{"type": "function", "function": function | {"name": "tool"}}]
        wrapper = ParserConfig(_WRAPPER, Start.CLOSED, tools, True, config.recovery)
        turn = wrapper.parse(_OPENER + text + _CLOSER)
        if len(turn.tool_calls) == 1 and not turn.content and turn.diagnostics:
            notes = [replace(found, start=0, end=0) for found in turn.diagnostics]
            return turn.tool_calls[0].arguments, notes
    elif may_be_empty and not Shape(function.get("parameters")).required:
        return "{}", []
    message = (
        f"{name!r} was not called: expected the arguments as a JSON object, found {text[:200]!r}"
    )
    return None, [Diagnostic("malformed_call", message, 0, 0)]
