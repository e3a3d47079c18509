"""Raw text, or each assistant turn of a conversation, as another model's text."""

import warnings
from typing import Any, NamedTuple

from .._core.description import Format
from .._core.errors import RenderError
from .._core.events import Turn
from .._rendering.call_ids import with_native_ids
from .._rendering.message import REASONING_FIELDS
from .._rendering.render import render
from .datasets import THINKING, JsonObject, read_conversation

_NOT_WRITTEN: tuple[str, ...] = ("name", "weight")


class Conversion(NamedTuple):
    target: Format
    drops_reasoning: bool = False
    in_reasoning: bool | None = None

    def text(self, message: Turn | JsonObject, tools: list[Any] | None) -> str:
        message = message.to_openai() if isinstance(message, Turn) else message
        if self.drops_reasoning:
            message = {key: value for key, value in message.items() if key not in REASONING_FIELDS}
        elif not self.target.reasoning and any(map(message.get, REASONING_FIELDS)):
            name = self.target.name
            raise RenderError(f"{name} has no reasoning; use convert with --drop-reasoning")
        return render(message, self.target, tools=tools, in_reasoning=self.in_reasoning)

    def conversation(self, row: Any, options: JsonObject) -> tuple[JsonObject, list[str]]:
        """The row in OpenAI's shape, in which each assistant's content is all of its raw text."""
        messages, tools, columns, notes = read_conversation(row, options)
        messages = [*with_native_ids(self.target, messages)]
        with warnings.catch_warnings(record=True, action="always") as caught:
            for index, message in enumerate(messages):
                if message["role"] == "assistant":
                    kept = {key: message.pop(key) for key in _NOT_WRITTEN if key in message}
                    try:
                        text = self.text(_with_reasoning_apart(message), tools)
                    except RenderError as error:
                        raise RenderError(f"message {index}: {error}") from None
                    messages[index] = {"role": "assistant", "content": text, **kept}
        notes += [str(warning.message) for warning in caught or ()]
        return columns | {"messages": messages} | ({"tools": tools} if tools else {}), notes


def _with_reasoning_apart(message: JsonObject) -> JsonObject:
    text = message.get("content")
    found = THINKING.match(text) if isinstance(text, str) else None
    if not found or any(map(message.get, REASONING_FIELDS)):
        return message
    return message | {"reasoning_content": found[1], "content": found.string[found.end() :]}
