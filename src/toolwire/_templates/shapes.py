"""The shapes in which chat templates want an assistant message."""

import json
from typing import Any, Literal, NamedTuple

from .._core.description import Format
from .._core.errors import RenderError
from .._core.events import ToolCall, Turn

REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning", "thought", "tool_plan")
IN_PARTS = "parts"


class Shape(NamedTuple):
    """By default, the one that transformers documents."""

    arguments: Literal["dict", "text", "either"] = "dict"
    reasoning: str = REASONING_FIELDS[0]
    """A field, or `IN_PARTS` for a part of the content."""
    content: Literal["text", "parts", "null", "absent"] = "text"
    """The last two are for a turn that has none."""
    markup: Format | None = None
    """If the template has no place for the reasoning, the format that writes it in the content."""
    has_calls_in_content: bool = False

    def message(self, turn: Turn) -> dict[str, Any]:
        if self.markup is not None:
            turn = self._with_markup(turn, self.markup)
        message: dict[str, Any] = {"role": "assistant", "content": turn.content or ""}
        if self.content == "parts" or self.reasoning == IN_PARTS:
            message["content"] = [{"type": "text", "text": turn.content}] if turn.content else []
        elif self.content == "null":
            message["content"] = turn.content or None
        elif self.content == "absent" and not turn.content:
            del message["content"]
        if turn.reasoning and self.reasoning == IN_PARTS:
            message["content"].insert(0, {"type": "thinking", "thinking": turn.reasoning})
        elif turn.reasoning:
            message[self.reasoning] = turn.reasoning
        if turn.tool_calls:
            message["tool_calls"] = [self._call(call) for call in turn.tool_calls]
        return message

    def _with_markup(self, turn: Turn, format: Format) -> Turn:
        from .._rendering.render import render

        if self.has_calls_in_content:
            return Turn(content=render(turn, format, in_reasoning=False))
        text = render(Turn(turn.reasoning, turn.content), format, in_reasoning=False)
        return Turn(content=text, tool_calls=turn.tool_calls)

    def _call(self, call: ToolCall) -> dict[str, Any]:
        function = {"name": call.name, "arguments": self._arguments(call)}
        return {"id": call.id, "type": "function", "function": function}

    def _arguments(self, call: ToolCall) -> Any:
        if self.arguments == "text":
            return call.arguments
        try:
            arguments = json.loads(call.arguments)
        except (ValueError, RecursionError) as error:
            raise RenderError(f"the arguments of {call.name!r} cannot be loaded: {error}") from None
        # Only text keeps spacing, escapes and digits that `tojson` would write in another way.
        if (
            self.arguments == "either"
            and json.dumps(arguments, ensure_ascii=False) != call.arguments
        ):
            return call.arguments
        return arguments
