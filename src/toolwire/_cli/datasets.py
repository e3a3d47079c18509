"""A data set's row as a conversation in OpenAI chat's shape.

A row has OpenAI's `messages`, ShareGPT's `conversations`, or xLAM's `query` and `answers`. In
ShareGPT, Hermes writes calls and results as markup, and LLaMA-Factory gives them roles.
"""

import re
from functools import partial
from itertools import count
from typing import Any, NamedTuple, TypeAlias

from .._core import exact_json
from .._core.description import Format
from .._core.markers import markers_of
from .._core.schema import Shape
from .._core.tools import read_tools
from .._rendering.message import arguments_of
from .dataset_tools import loaded, split_system, tools_in, without_filling
from .exact_turn import notes_of, parse_exactly

JsonObject: TypeAlias = dict[str, Any]

THINKING = re.compile(r"\s*<think>\n*(.*?)\n*</think>\n*", re.DOTALL)
SHAPES = '"messages", "conversations", or "query" and "answers"'

_ROLES = {
    "human": "user", "gpt": "assistant", "chatgpt": "assistant", "model": "assistant",
    "observation": "tool", "function": "tool", "function_response": "tool",
}  # fmt: skip
_RESULTS = re.compile(
    r"\s*<tool_response>\n?(.*?)\n?</tool_response>\s*(?=<tool_response>|\Z)", re.S
)


class Conversation(NamedTuple):
    messages: list[JsonObject]
    tools: list[Any] | None
    columns: JsonObject
    """The row's others."""
    notes: list[str]


def is_conversation(row: object) -> bool:
    return isinstance(row, dict) and bool(_columns_of(row))


def _columns_of(row: JsonObject) -> tuple[str, ...]:
    shapes = ("messages",), ("conversations",), ("query", "answers")
    return next((s for s in shapes if all(row.get(column) is not None for column in s)), ())


def read_conversation(row: Any, options: JsonObject) -> Conversation:
    """Or ValueError. With a format among the `options` for `parse`, assistants' texts are raw."""
    row = {"messages": row} if isinstance(row, list) else row
    if not is_conversation(row):
        raise ValueError(f"expected a conversation: an object with {SHAPES}")
    own = _columns_of(row)
    given = _turns_of(row, own[0])
    is_filled = any(m.get("tool_calls", 0) is None and m.get("role") == "user" for m in given)
    is_sharegpt = any("from" in turn for turn in given)
    messages = [_message(turn, index) for index, turn in enumerate(given)]
    if (system := row.get("system")) and messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": system})
        own += ("system",)
    listed = row.get("tools") or row.get("functions")
    if is_sharegpt and messages[0]["role"] == "system":
        text, in_system = split_system(str(messages[0].get("content", "")))
        messages[:1], listed = [messages[0] | {"content": text}] * bool(text), listed or in_system
    tools = tools_in(listed, is_filled=is_filled) or options["tools"]
    reader = _Reader(options | {"tools": tools}, is_sharegpt, is_filled, bool(row.get("images")))
    messages = [found for message in messages for found in reader.read(message)]
    _link_results(messages)
    columns = {k: v for k, v in row.items() if k not in (*own, "tools", "functions")}
    return Conversation(messages, tools, columns, reader.notes)


def _turns_of(row: JsonObject, column: str) -> list[JsonObject]:
    if column == "query":
        asked = {"role": "user", "content": row["query"]}
        return [asked, {"role": "function_call", "content": row["answers"]}]
    turns = loaded(row[column], column)
    if not (turns and isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)):
        raise ValueError(f'"{column}" must be a list of one or more objects')
    return turns


def _message(turn: JsonObject, index: int) -> JsonObject:
    names = {"from": "role", "value": "content"}
    message = {names.get(key, key): value for key, value in turn.items() if value is not None}
    if not isinstance(role := message.get("role"), str):
        raise ValueError(f'message {index} has no "role" or "from"')
    if "from" in turn and "content" not in message:
        raise ValueError(f'message {index} has no "value"')
    if not re.fullmatch("[a-z][a-z0-9_-]*", name := role.strip().lower()):
        raise ValueError(f"message {index} has the role {role!r}, which is not one English word")
    return message | {"role": _ROLES.get(name, name)}


class _Reader:
    """Gives the messages that one entry of a row stands for."""

    def __init__(
        self, options: JsonObject, is_sharegpt: bool, is_filled: bool, has_images: bool
    ) -> None:
        self._options, self._schemas = options, read_tools(options["tools"] or ())
        self._is_sharegpt, self._is_filled, self._has_images = is_sharegpt, is_filled, has_images
        self.notes: list[str] = []

    def read(self, message: JsonObject) -> list[JsonObject]:
        role, text = message["role"], message.get("content")
        if role == "function_call":
            thinking, listed = _split_thinking(text) if isinstance(text, str) else ("", text)
            message, calls = (
                message | {"role": "assistant", "content": thinking},
                self._calls(listed),
            )
            return [message | {"tool_calls": calls} if calls else message]
        if role == "assistant":
            calls = message.pop("function_call", None) or message.pop("tool_calls", None)
            if calls:
                return [message | {"tool_calls": self._calls(calls)}]
            return [message | self._parsed(text) if isinstance(text, str) else message]
        if role not in ("system", "developer", "user", "tool", "ipython"):
            self.notes.append(f"the role {role!r} is unknown, and is not taken for the assistant's")
        if not isinstance(text, str):
            return [message]
        if role == "tool" and self._is_sharegpt and _RESULTS.match(text):
            if rest := _RESULTS.sub("", text):
                raise ValueError(f"text follows the last whole <tool_response>: {rest[:40]!r}")
            return [message | {"content": result} for result in _RESULTS.findall(text)]
        if role == "user" and self._has_images and "<image>" in text:
            return [message | {"content": [*map(_part, filter(None, re.split("(<image>)", text)))]}]
        return [message]

    def _parsed(self, text: str) -> JsonObject:
        options, thinking = self._options, ""
        if options["format"] is None:
            if not (self._is_sharegpt and "<tool_call>" in text):
                return {}
            options = options | {"format": "hermes", "in_reasoning": False}
            thinking, text = _split_thinking(text)
        elif options["in_reasoning"] is None:
            options = options | {"in_reasoning": _starts_in_reasoning(text, options["format"])}
        turn = parse_exactly(text, options)
        self.notes += notes_of(turn)
        return turn.to_openai() | {"content": thinking + (turn.content or "")}

    def _calls(self, listed: Any) -> list[JsonObject]:
        is_text = isinstance(listed, str)
        if is_text:
            loaded(listed, "tool_calls")  # it names the cause
            listed = exact_json.load(listed)
        return [self._call(c, is_text) for c in (listed if isinstance(listed, list) else [listed])]

    def _call(self, call: Any, is_from_text: bool) -> JsonObject:
        match call:
            case {"function": {"name": str() as name} as function}:
                pass
            case {"name": str() as name} as function:
                pass
            case _:
                raise ValueError('a call needs a "name" and "arguments"')
        arguments = arguments_of(function)
        if isinstance(arguments, dict) and is_from_text:
            arguments = exact_json.dump(arguments)
        elif isinstance(arguments, dict):
            shape = Shape(self._schemas.get(name))
            arguments = without_filling(arguments, shape, is_filled=self._is_filled)
        function = {"name": name, "arguments": arguments}
        return {"id": str(call.get("id") or ""), "type": "function", "function": function}


def _part(text: str) -> JsonObject:
    return {"type": "image"} if text == "<image>" else {"type": "text", "text": text}


def _split_thinking(text: str) -> tuple[str, str]:
    end = found.end() if (found := THINKING.match(text)) else 0
    return text[:end], text[end:]


def _starts_in_reasoning(text: str, format: Format) -> bool:
    """A row does not have the prompt, which may have opened it."""
    markers = markers_of(format)
    before, closer, _ = text.partition(markers.reasoning_closer or "\0")
    return bool(closer) and not format.messages and markers.reasoning_opener not in before


def _link_results(messages: list[JsonObject]) -> None:
    """Calls that have no id are numbered, and a result with none answers the first that fits."""
    numbers, awaited = count(), list[JsonObject]()
    for message in messages:
        if message["role"] == "assistant":
            awaited = list(message.get("tool_calls", ()))
            for call in awaited:
                call["id"] = call["id"] or f"call{next(numbers):05}"
        elif message["role"] == "tool" and awaited:
            call = max(awaited, key=partial(_fit, message))
            awaited.remove(call)
            if not message.get("tool_call_id"):
                message["tool_call_id"] = call["id"]
                message.setdefault("name", call["function"]["name"])


def _fit(result: JsonObject, call: JsonObject) -> tuple[bool, bool]:
    return result.get("tool_call_id") == call["id"], result.get("name") == call["function"]["name"]
