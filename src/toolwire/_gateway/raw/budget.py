"""A budget for reasoning. Once it is spent, the gateway closes the reasoning and asks again."""

from ..._core.description import Format
from ..._core.events import Event, ReasoningDelta
from ..._core.markers import markers_of
from ..._core.template import each
from ..._parsing import TurnParser
from ..task import JsonObject
from ..turn.generation import with_total


class Budget:
    def __init__(self, tokens: int, parser: TurnParser) -> None:
        self._left, self._parser = tokens, parser
        self._is_reasoning = is_reasoning(parser)

    def spend(self, tokens: int, events: list[Event]) -> bool:
        """Whether it is used up, after the parser has given these events for so many tokens."""
        was_reasoning, self._is_reasoning = self._is_reasoning, is_reasoning(self._parser)
        if was_reasoning or any(type(event) is ReasoningDelta for event in events):
            self._left -= tokens
        return self._is_reasoning and self._left <= 0


def is_reasoning(parser: TurnParser) -> bool:
    return parser.outline.in_reasoning and not parser.outline.is_past_reasoning


def end_of_reasoning(format: Format) -> str:
    """What the model would write to end it. After a message, another one begins."""
    closer = markers_of(format).reasoning[0].closer
    return closer + (each(format.messages.separator)[0] if format.messages else "")


def as_one_request(first: JsonObject, second: JsonObject) -> JsonObject | None:
    """The usage of two streams, if the second one's prompt holds the first one's output."""
    read = max(second["prompt_tokens"] - first["completion_tokens"], 0)
    written = first["completion_tokens"] + second["completion_tokens"]
    return with_total({"prompt_tokens": read} | first | {"completion_tokens": written})
