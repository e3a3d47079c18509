"""The shapes in which chat templates want an assistant message, and the probe that finds one."""

import json
import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import product
from typing import Any, Literal, NamedTuple

from .._core.errors import RenderError
from .._core.events import ToolCall, Turn
from . import JsonObject, Render, TemplateError

REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning", "thought", "tool_plan")
_IN_PARTS, _IN_BLOCKS = "parts", "blocks"

# A line break tells a text that is written from the `repr` of a list that holds it.
_REASONING, _CONTENT = "probe-reasoning\nend", "probe-content\nend"
_KEY, _VALUES = "probe_key", ("probe-one", "probe-two")
_SCHEMA = {
    "type": "object",
    "properties": {_KEY: {"type": "string", "description": "A."}},
    "required": [_KEY],
}
PROBE_TOOLS = [
    {"type": "function", "function": {"name": "f", "description": "F.", "parameters": _SCHEMA}}
]
QUESTION = {"role": "user", "content": "Why?"}
_THINKING = {"enable_thinking": True, "thinking": True}
"""Some templates write reasoning only on request."""

_UNDEFINED = re.compile(r"'(\w+)' is undefined")
_MOST_VARIABLES = 8


class Shape(NamedTuple):
    """By default, the one that transformers documents."""

    arguments: Literal["dict", "text", "either"] = "dict"
    reasoning: str = REASONING_FIELDS[0]
    """A field, or a place in the content: among its parts, or among its blocks."""
    content: Literal["text", "parts", "null", "absent"] = "text"
    """The last two are for a turn that has none."""
    calls: Literal["nested", "flat", "function_call"] = "nested"
    """With the name and the arguments under `function`, also beside it, or in the older field."""
    needs_reasoning: bool = False
    """Whether the field of the reasoning must be there even if it is empty."""

    def apply(self, message: JsonObject, load: Callable[[str], Any] = json.loads) -> JsonObject:
        """A copy in this shape, of an assistant message in chat's shape whose content is text."""
        message = dict(message)
        text, reasoning = message.get("content") or "", message.pop("reasoning_content", None)
        message["content"] = self._content(text, reasoning)
        if self.content == "absent" and message["content"] == "":
            del message["content"]
        if (reasoning or self.needs_reasoning) and self.reasoning in REASONING_FIELDS:
            message[self.reasoning] = reasoning or ""
        if calls := message.pop("tool_calls", None):
            calls = [self.call(call, load) for call in calls]
            flat = [call | call["function"] for call in calls]
            message["tool_calls"] = flat if self.calls == "flat" else calls
            if self.calls == "function_call":
                message["function_call"] = calls[0]["function"]
        return message

    def _content(self, text: str, reasoning: str | None) -> object:
        if self.reasoning == _IN_BLOCKS:
            blocks = {"thoughts": reasoning, "response": text}
            return {"blocks": [{"type": kind, "text": t} for kind, t in blocks.items() if t]}
        if self.reasoning == _IN_PARTS or self.content == "parts":
            parts = {"thinking": self.reasoning == _IN_PARTS and reasoning, "text": text}
            return [{"type": kind, kind: part} for kind, part in parts.items() if part]
        return None if self.content == "null" and not text else text

    def call(self, call: JsonObject, load: Callable[[str], Any] = json.loads) -> JsonObject:
        """A call in chat's shape, with its arguments in this one."""
        if self.arguments == "text":
            return call
        name, text = call["function"]["name"], call["function"]["arguments"]
        try:
            # Only text keeps spacing, escapes and digits that `tojson` would write in another way.
            if self.arguments == "either" and _respelled(text) != text:
                return call
            arguments = load(text)
        except (ValueError, RecursionError) as error:
            raise RenderError(f"the arguments of {name!r} cannot be loaded: {error}") from None
        return call | {"function": call["function"] | {"arguments": arguments}}


def unmixed(messages: list[JsonObject]) -> list[JsonObject]:
    """Shaped messages. A template that takes blocks wants them in every turn, if in any."""
    turns = [message for message in messages if message["role"] == "assistant"]
    if any(isinstance(turn.get("content"), dict) for turn in turns):
        for turn in turns:
            if isinstance(text := turn.get("content"), str):
                turn["content"] = Shape(reasoning=_IN_BLOCKS).apply({"content": text})["content"]
    return messages


def _respelled(arguments: str) -> str:
    return json.dumps(json.loads(arguments), ensure_ascii=False)


def message_of(turn: Turn) -> JsonObject:
    """As `Shape.apply` takes it."""
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        for c in turn.tool_calls
    ]
    return {
        "role": "assistant",
        "content": turn.content,
        "reasoning_content": turn.reasoning,
        "tool_calls": calls,
    }


def with_needs(render: Callable[[JsonObject], str], needed: JsonObject) -> str:
    """The text, with each variable that the template cannot do without left empty in `needed`."""
    while True:
        try:
            return render(needed)
        except TemplateError as error:
            if needed and "not callable" in str(error):
                raise TemplateError(f"it calls a macro that it lacks: {[*needed][-1]}") from None
            found = _UNDEFINED.search(str(error))
            if not found or found[1] in needed or len(needed) == _MOST_VARIABLES:
                raise
            needed[found[1]] = ""


class Fit(NamedTuple):
    """What a template makes of one shape."""

    shape: Shape
    lost: tuple[str, ...] = ()
    """Which of the reasoning and the content the template leaves out."""
    fault: str = ""
    """Why the shape is of no use."""
    is_refused: bool = False
    """Whether the template raised, which says less about it than what it wrote."""

    def demerits(self) -> tuple[bool, bool, bool, int]:
        return self.is_refused, bool(self.fault), "content" in self.lost, len(self.lost)


class ShapeProbe:
    """Renders a turn of known texts in one shape after another, until all of it is written.

    Templates treat a turn by which parts it has, so each kind of turn needs its own probe.
    `render` must pass messages on as they are. `calls` is 0, 1 or 2.
    """

    def __init__(self, render: Render, has_reasoning: bool, has_content: bool, calls: int) -> None:
        made = [
            ToolCall(f"call0000{n}", "f", json.dumps({_KEY: value}))
            for n, value in enumerate(_VALUES[:calls])
        ]
        self.turn = Turn(_REASONING * has_reasoning or None, _CONTENT * has_content or None, made)
        self._render = render
        self.fits: list[Fit] = []
        for shape in self._shapes():
            self.fits.append(self._fit(shape))
            if not any(self.fits[-1].demerits()):
                break
        self.best = min(self.fits, key=Fit.demerits)

    def written(self, shape: Shape, turn: Turn | None = None) -> str:
        """The template's text for a question, and for this turn or else the probe's own."""
        message = shape.apply(message_of(turn or self.turn))
        messages, tools = deepcopy(([QUESTION, message], PROBE_TOOLS))
        return with_needs(lambda own: self._render(messages, tools, own | _THINKING, False), {})

    def _shapes(self) -> Iterator[Shape]:
        """The usual ones first."""
        turn, places = self.turn, (*REASONING_FIELDS, _IN_PARTS, _IN_BLOCKS)
        arguments: Any = ("dict", "text") if turn.tool_calls else ("dict",)
        reasoning = places if turn.reasoning else places[:1]
        content: Any = ("text", "parts") if turn.content else ("text", "null", "absent", "parts")
        usual = [Shape(*choice) for choice in product(arguments, reasoning, content)]
        yield from usual
        if not all(fit.fault for fit in self.fits):
            return
        if not turn.reasoning and all(fit.is_refused for fit in self.fits):
            yield from (
                Shape(a, f, needs_reasoning=True) for a in arguments for f in REASONING_FIELDS
            )
        if turn.tool_calls:
            yield from (shape._replace(calls="flat") for shape in usual)
            yield from (shape._replace(calls="function_call") for shape in usual)

    def _fit(self, shape: Shape) -> Fit:
        try:
            text = self.written(shape)
        except TemplateError as error:
            return Fit(shape, fault=str(error), is_refused=True)
        parts = {"reasoning": self.turn.reasoning, "content": self.turn.content}
        lost = tuple(name for name, part in parts.items() if part and part not in text)
        values = _VALUES[: len(self.turn.tool_calls)]
        if missing := [value for value in values if value not in text]:
            how_many = "no tool calls" if len(missing) == len(values) else "only one call in a turn"
            return Fit(shape, fault=f"this chat template writes {how_many}")
        for call in self.turn.tool_calls:
            # A dict is printed on purpose if the whole call is written as Python does.
            is_printed = repr(json.loads(call.arguments)) in text and repr(call.name) not in text
            if json.dumps(call.arguments) in text or is_printed:
                return Fit(shape, fault="this chat template does not write arguments as they are")
        answer = text.rpartition(QUESTION["content"])[2]
        if shape.content != "text" and ("None" in answer or "[]" in answer):
            return Fit(shape, fault="this chat template prints empty content as Python does")
        return Fit(shape, lost)
