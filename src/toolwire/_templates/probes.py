"""Finding the shape that a template wants, by rendering a turn of known texts in each."""

import json
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from .._core.description import Format
from .._core.errors import RenderError
from .._core.events import ToolCall, Turn
from .._detection import detect
from .._parsing import parse
from .chat_template import SPECIAL_TOKENS, ChatTemplate, TemplateError
from .shapes import IN_PARTS, REASONING_FIELDS, Shape

# A line break tells a text that is written from the `repr` of a list that holds it.
_REASONING, _CONTENT = "probe-reasoning\nend", "probe-content\nend"
_KEY, _VALUES = "probe_key", ("probe-one", "probe-two")
_SCHEMA = {
    "type": "object",
    "properties": {_KEY: {"type": "string", "description": "A."}},
    "required": [_KEY],
}
_TOOLS = [
    {"type": "function", "function": {"name": "f", "description": "F.", "parameters": _SCHEMA}}
]
_QUESTION = {"role": "user", "content": "Why?"}
_THINKING = {"enable_thinking": True, "thinking": True}
"""Some templates write reasoning only on request."""


class Fit(NamedTuple):
    shape: Shape
    lost: tuple[str, ...] = ()
    """Which of the reasoning and the content the template leaves out."""
    fault: str = ""
    """Why the shape is of no use."""
    is_refused: bool = False
    """Whether the template raised, which says less about it than what it wrote."""

    def demerits(self) -> tuple[bool, bool, bool, int]:
        return self.is_refused, bool(self.fault), "content" in self.lost, len(self.lost)


@lru_cache(maxsize=16)
def _compiled(source: str) -> ChatTemplate:
    return ChatTemplate(source, dict.fromkeys(SPECIAL_TOKENS, " "), mutable=True)


@lru_cache(maxsize=128)
def best_fit(source: str, has_reasoning: bool, has_content: bool, calls: int) -> Fit:
    """Templates treat a turn by which parts it has, so the probe has the same ones."""
    made = [
        ToolCall(f"call0000{n}", "f", json.dumps({_KEY: value}))
        for n, value in enumerate(_VALUES[:calls])
    ]
    turn = Turn(_REASONING * has_reasoning or None, _CONTENT * has_content or None, made)
    probe = _Probe(_compiled(source), turn)
    fits = []
    for shape in _shapes(turn):
        fits.append(probe.fit(shape))
        if not any(fits[-1].demerits()):
            break
    best = min(fits, key=Fit.demerits)
    if (best.fault or "reasoning" in best.lost) and (format := detect("", source).format):
        usable = [fit.shape for fit in fits if not fit.fault and fit.shape.reasoning != IN_PARTS]
        shapes = usable or [Shape(has_calls_in_content=True)]
        for shape in dict.fromkeys(s._replace(markup=format, reasoning="") for s in shapes):
            if probe.reads_back(shape, format):
                best = Fit(shape)
                break
    if calls and not best.fault and probe.takes_text_too(best.shape):
        return best._replace(shape=best.shape._replace(arguments="either"))
    return best


def _shapes(turn: Turn) -> Iterator[Shape]:
    """The usual ones first."""
    arguments: Any = ("dict", "text") if turn.tool_calls else ("dict",)
    reasoning = (*REASONING_FIELDS, IN_PARTS) if turn.reasoning else REASONING_FIELDS[:1]
    content: Any = ("text", "parts") if turn.content else ("text", "null", "absent", "parts")
    return (Shape(*choice) for choice in product(arguments, reasoning, content))


class _Probe(NamedTuple):
    template: ChatTemplate
    turn: Turn

    def written(self, shape: Shape) -> str:
        messages, tools = deepcopy(([_QUESTION, shape.message(self.turn)], _TOOLS))
        return self.template.render_as_given(messages, tools, _THINKING, prompts=False)

    def fit(self, shape: Shape) -> Fit:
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
            if json.dumps(call.arguments) in text or repr(json.loads(call.arguments)) in text:
                return Fit(shape, fault="this chat template does not write arguments as they are")
        answer = text.rpartition(_QUESTION["content"])[2]
        if shape.content != "text" and ("None" in answer or "[]" in answer):
            return Fit(shape, fault="this chat template prints empty content as Python does")
        return Fit(shape, lost)

    def reads_back(self, shape: Shape, format: Format) -> bool:
        """Markup in the content may clash with what the template adds, so the text is parsed."""
        try:
            text = self.written(shape)
        except (TemplateError, RenderError):
            return False
        turns = text.split(format.turn) if format.turn else []
        own = next((turn for turn in turns[1:] if "probe-" in turn), "")
        found = parse(own.rstrip(), format, tools=_TOOLS, in_reasoning=False)
        return not found.diagnostics and _substance(found) == _substance(self.turn)

    def takes_text_too(self, shape: Shape) -> bool:
        with suppress(TemplateError):
            as_text = self.written(shape._replace(arguments="text"))
            return shape.arguments == "dict" and as_text == self.written(shape)
        return False


def _substance(turn: Turn) -> tuple[str, str, list[Any]]:
    arguments = [json.loads(call.arguments) for call in turn.tool_calls]
    return (turn.reasoning or "").strip(), (turn.content or "").strip(), arguments
