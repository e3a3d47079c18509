"""Messages and tools as callers hold them, copied as plain JSON."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._core.errors import RenderError
from .._core.events import Turn
from .._core.functions import as_definition
from .._core.tools import read_tools
from .._templates import JsonObject


def read_messages(messages: object) -> list[JsonObject]:
    """Copies made of JSON's types, without null fields."""
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise RenderError(f"expected a list of messages, not {type(messages).__name__}")
    found = []
    for index, given in enumerate(messages):
        try:
            message = _plain(given.to_openai() if isinstance(given, Turn) else given)
        except RecursionError:
            raise RenderError(f"messages[{index}] is nested too deeply") from None
        role = message.get("role") if isinstance(message, dict) else None
        if not isinstance(role, str) or not role.replace("-", "_").isidentifier():
            raise RenderError(f'messages[{index}] needs a "role" of one word, such as "user"')
        found.append({key: value for key, value in message.items() if value is not None})
    return found


def chat_tools(tools: Iterable[object] | None) -> list[JsonObject] | None:
    """In OpenAI chat's shape, which is what templates read."""
    if tools is None:
        return None
    if isinstance(tools, Iterable) and not isinstance(tools, str | bytes | Mapping):
        tools = [_plain(as_definition(tool)) for tool in tools]
    schemas, found = read_tools(tools), []
    for tool in map(_plain, tools):
        if "function" not in tool and tool.get("name") in schemas:
            said = {key: tool[key] for key in ("name", "description") if key in tool}
            tool = {"type": "function", "function": said | {"parameters": schemas[tool["name"]]}}
        found.append(tool)
    return found or None


def read_variables(variables: JsonObject) -> JsonObject:
    """Text that is hidden in any other type than JSON's would pass for the template's own."""

    def refuse(value: object) -> object:
        kind = type(value).__name__
        raise RenderError(f"a template variable holds a {kind}: give text, numbers, lists or dicts")

    return {
        name: value if callable(value) else _plain(value, refuse)
        for name, value in variables.items()
    }


class _Opaque:
    """Stands for an image or any other object, whose methods a template must not reach."""

    def __init__(self, value: object) -> None:
        self._value = value  # the sandbox hides a name with an underscore

    def __repr__(self) -> str:
        raise TypeError(f"a {type(self._value).__name__} cannot be written as text")


def _plain(value: Any, other: Callable[[object], object] = _Opaque) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, dict | Mapping):
        return {key: _plain(item, other) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, other) for item in value]
    if hasattr(value, "model_dump"):
        return _plain(value.model_dump(exclude_unset=True), other)
    return other(value)


def with_objects(value: Any) -> Any:
    """A copy of what `read_messages` gave, with the caller's images back in their places."""
    if isinstance(value, dict):
        return {key: with_objects(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(with_objects, value)]
    return value._value if isinstance(value, _Opaque) else value
