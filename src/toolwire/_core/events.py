"""What a parser gives: events as the text arrives, and the turn that they add up to."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal, NamedTuple, TypeAlias

from .blocks import text_block, thinking_block, tool_use_block
from .exact_json import load_plain
from .items import function_call_item, message_item, reasoning_item

Code: TypeAlias = Literal[
    "truncated_call",
    "truncated_marker",
    "malformed_call",
    "limit_exceeded",
    "missing_opener",
    "missing_closer",
    "unclosed_reasoning",
    "stray_marker",
    "ignored_text",
    "unknown_tool",
    "type_mismatch",
    "repeated_key",
    "ambiguous_value",
    "unwrapped_arguments",
    "unescaped_control",
    "invalid_arguments",
    "quoted_call",
    "unmarked_call",
    "missing_marker",
    "arguments_as_string",
    "foreign_call",
    "loose_json",
    "empty_value",
    "inexact_name",
    "regenerated_call",
    "misspelt_marker",
    "fenced_call",
    "unopened_reasoning",
    "role_header",
    "constraint_violated",
]

# Events are not frozen: one is made per token, and frozen ones cost half as much again.


@dataclass(slots=True)
class ReasoningDelta:
    """More of the reasoning."""

    text: str
    """Never empty."""


@dataclass(slots=True)
class ContentDelta:
    """More of the answer."""

    text: str
    """Never empty."""


@dataclass(slots=True)
class CallStart:
    """A call begins. It ends in `CallEnd` or `CallAborted`, before the next one begins."""

    index: int
    """Counts from 0, and is never used again, even if the call is aborted."""
    id: str
    """The model's own where the format has one, else a random one."""
    name: str
    """The tool's name."""


@dataclass(slots=True)
class ArgumentsDelta:
    """More of a call's arguments, as JSON text. The last `}` comes only with `CallEnd`."""

    index: int
    """That of the call's `CallStart`."""
    text: str
    """The next piece of the JSON text."""


@dataclass(slots=True)
class CallEnd:
    """The call is whole and may be run."""

    index: int
    """That of the call's `CallStart`."""


@dataclass(slots=True)
class CallAborted:
    """The call was cut or broken. Discard what arrived of it."""

    index: int
    """That of the call's `CallStart`."""


@dataclass(slots=True)
class Diagnostic:
    """Something the model got wrong, at `raw_text[start:end]`."""

    code: Code
    """The kind of fault, such as `truncated_call`. Programs should match on this."""
    message: str
    """The fault in words, fit to hand back to the model. The wording may change."""
    start: int
    """The offset of the fault in the raw text. For token ids, in their decoded text."""
    end: int
    """The offset just after it."""


Event: TypeAlias = (
    ReasoningDelta | ContentDelta | CallStart | ArgumentsDelta | CallEnd | CallAborted | Diagnostic
)


@dataclass(slots=True)
class ToolCall:
    """A whole call."""

    id: str
    """The model's own where the format has one, else a random one."""
    name: str
    """The tool's name."""
    arguments: str
    """The JSON text of an object. Numbers keep the digits that the model wrote."""


Role: TypeAlias = Literal["framing", "reasoning", "content", "name", "key", "value"]


class Span(NamedTuple):
    """What `raw_text[start:end]` was to the parser."""

    role: Role
    """`framing`, `reasoning`, `content`, or a call's `name`, `key` or `value`."""
    start: int
    """The offset of its first character."""
    end: int
    """The offset just after its last one."""
    call: int | None = None
    """The index in `tool_calls` of the call that it is part of, or None."""
    tokens: range | None = None
    """The positions of the ids that hold any of it, or None if text was parsed. One id may hold
    parts of several spans.
    """


Kind: TypeAlias = Literal["reasoning", "content", "call"]
Order: TypeAlias = list[tuple[Kind, int]]
"""What the model wrote, in runs of so many characters or calls."""


class _Extras:
    """Gives a turn slots that are no fields, so that they stay out of `repr`, `==` and `asdict`."""

    __slots__ = ("_order", "_spans")

    _order: Order
    """Unset in a turn that no parser made."""

    _spans: list[Span]
    """Unset unless they were asked for."""


@dataclass(slots=True)
class Turn(_Extras):
    """One assistant turn."""

    reasoning: str | None = None
    """The reasoning without its markers, or None if there is none."""
    content: str | None = None
    """The answer, or None if there is none."""
    tool_calls: list[ToolCall] = field(default_factory=list)
    """The whole calls. One that was cut or broken is not among them."""
    finish_reason: Literal["stop", "tool_calls", "length"] = "stop"
    """`"length"` if the output was cut, else `"tool_calls"` if there is a call, else `"stop"`."""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    """What the model got wrong, and what was repaired."""

    @property
    def spans(self) -> list[Span] | None:
        """The whole raw text in order, by role. None unless it was parsed with `spans=True`."""
        return getattr(self, "_spans", None)

    def to_openai(self, *, reasoning_field: str = "reasoning_content") -> dict[str, Any]:
        """The turn as an OpenAI assistant message.

        Args:
            reasoning_field: The field that holds the reasoning. Servers disagree on its name.
        """
        message: dict[str, Any] = {"role": "assistant", "content": self.content}
        if self.reasoning:
            message[reasoning_field] = self.reasoning
        if self.tool_calls:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments},
                }
                for call in self.tool_calls
            ]
        return message

    def to_anthropic(self) -> dict[str, Any]:
        """The turn as an Anthropic assistant message, with blocks in the model's order.

        A number that no `int` or `float` holds exactly, such as `1e999`, becomes a string of its
        digits, with a warning.
        """
        return self._as_anthropic(load_plain)

    def to_responses(self) -> list[dict[str, Any]]:
        """The turn as the output items of an OpenAI response, in the model's order."""
        items = []
        for part in self._parts():
            match part:
                case ReasoningDelta(text):
                    items.append(reasoning_item(text))
                case ContentDelta(text):
                    items.append(message_item(text))
                case ToolCall(id, name, arguments):
                    items.append(function_call_item(id, name, arguments))
        if items and "content" in items[-1] and self._is_cut_in_text():
            items[-1]["status"] = "incomplete"
        return items

    def to_template(self, template: Any = None) -> dict[str, Any]:
        """The turn as a message for `apply_chat_template`.

        Where the template takes arguments as a dict, numbers are as in `to_anthropic`.

        Args:
            template: A chat template's source, or a transformers tokenizer. The message then has
                the shape that this template writes back. Without it, the usual shape.

        Raises:
            RenderError: The template refuses such a turn, or cannot write its calls.
        """
        from .._templates.to_template import to_template

        return to_template(self, template)

    def _as_anthropic(self, load: Callable[[str], object]) -> dict[str, Any]:
        blocks = []
        for part in self._parts():
            match part:
                case ReasoningDelta(text):
                    blocks.append(thinking_block(text))
                case ContentDelta(text):
                    blocks.append(text_block(text))
                case ToolCall(id, name, arguments):
                    blocks.append(tool_use_block(id, name, load(arguments)))
        return {"role": "assistant", "content": blocks}

    def _is_cut_in_text(self) -> bool:
        in_call = any(found.code == "truncated_call" for found in self.diagnostics)
        return self.finish_reason == "length" and not in_call

    def _parts(self) -> list[ReasoningDelta | ContentDelta | ToolCall]:
        """The turn in the model's order if that is known, else reasoning, content and calls."""
        reasoning, content, calls = self.reasoning or "", self.content or "", self.tool_calls
        totals: dict[Kind, int] = {
            "reasoning": len(reasoning),
            "content": len(content),
            "call": len(calls),
        }
        order = getattr(self, "_order", [])
        if any(sum(n for each, n in order if each == kind) != totals[kind] for kind in totals):
            order = list(totals.items())  # the turn was made or edited by hand
        parts: list[ReasoningDelta | ContentDelta | ToolCall] = []
        taken = dict.fromkeys(totals, 0)
        for kind, runs in groupby((run for run in order if run[1]), key=itemgetter(0)):
            span = slice(taken[kind], taken[kind] + sum(length for _, length in runs))
            taken[kind] = span.stop
            if kind == "reasoning":
                parts.append(ReasoningDelta(reasoning[span]))
            elif kind == "content":
                parts.append(ContentDelta(content[span]))
            else:
                parts += calls[span]
        return parts


def as_result(turn: Turn, reasoning_field: str) -> dict[str, Any]:
    """What `toolwire parse` prints, and the gateway's parse route answers."""
    return {
        "message": turn.to_openai(reasoning_field=reasoning_field),
        "finish_reason": turn.finish_reason,
        "diagnostics": [asdict(diagnostic) for diagnostic in turn.diagnostics],
    }
