"""Call ids in a conversation, spelled as the model would have spelled them."""

from collections import deque
from itertools import count
from typing import Any, TypeAlias

from .._core.description import Calls, Format
from .._core.template import around, each, fill

JsonObject: TypeAlias = dict[str, Any]


def with_native_ids(format: Format, messages: list[JsonObject]) -> list[JsonObject]:
    """Some templates refuse call ids that the model would not write, and models imitate them."""
    calls = next((calls for calls in each(format.calls) if calls.id or calls.id_length), None)
    if calls is None:
        return messages
    taken = {call["id"] for message in messages for call in message.get("tool_calls", ())}
    unused = count()
    awaited: dict[str | None, deque[str]] = {}
    renamed = [*map(dict, messages)]
    for message in renamed:
        if "tool_calls" in message:
            message["tool_calls"], awaited = [*map(dict, message["tool_calls"])], {}
        for call in message.get("tool_calls", ()):
            name, id = call["function"]["name"], call["id"]
            native = _spell(calls, name, next(unused))
            if not _is_native(calls, name, id):
                while native in taken:
                    native = _spell(calls, name, next(unused))
                call["id"] = native
            awaited.setdefault(id, deque()).append(call["id"])
        # Calls that share an id are answered in order.
        if ids := awaited.get(message.get("tool_call_id")):
            message["tool_call_id"] = ids.popleft() if len(ids) > 1 else ids[0]
    return renamed


def _spell(calls: Calls, name: str, index: int) -> str:
    """`index` counts through the whole conversation, so an id stays the same as it grows."""
    if calls.id:
        return fill(each(calls.id)[0], name=name, index=str(index))
    return str(index).zfill(calls.id_length)


def _is_native(calls: Calls, name: str, id: str) -> bool:
    if calls.id:
        before, after = (fill(part, name=name) for part in around(each(calls.id)[0], "index"))
        index = id.removeprefix(before).removesuffix(after)
        return id == before + index + after and index.isascii() and index.isdigit()
    return len(id) == calls.id_length and id.isascii() and id.isalnum()
