"""The state in which a prompt leaves the reasoning."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._core.description import Format
from .._core.errors import TokenizerError
from .._core.markers import markers_of
from .._core.template import each
from .outline import Start
from .tokens.decoder import Decoder
from .turn import TurnParser

_SHORTEST_TAIL = 32


def start_of(
    format: Format, prompt: str | Sequence[int] | None, in_reasoning: bool | None, tokenizer: Any
) -> Start:
    """`in_reasoning` decides, else the prompt, else the default of the model's template."""
    start = None
    if in_reasoning is None and prompt is not None:
        if not isinstance(prompt, str):
            if tokenizer is None:
                raise TokenizerError("a prompt is text, or token ids together with tokenizer=")
            limit = len(prompt) if format.turn else 0
            prompt = last_turn(format, prompt, lambda i: Decoder(format, tokenizer).text(i), limit)
        start = start_shown(format, prompt)
    if not format.reasoning:
        return Start.CLOSED
    opened = format.starts_in_reasoning if in_reasoning is None else in_reasoning
    return start or (Start.OPEN if opened else Start.UNDECIDED)


def start_of_options(format: Format, options: Mapping[str, object]) -> Start:
    """The state in which the model's template leaves the reasoning, given these options."""
    for switches, start in ((format.closed_by, Start.CLOSED), (format.opened_by, Start.OPEN)):
        for key in switches:
            if key in options and options[key] in each(switches[key]):
                return start
    return start_of(format, None, None, None)


def last_turn(
    format: Format, ids: Sequence[int], decode: Callable[[Sequence[int]], str], limit: int
) -> str:
    """The end of a long prompt as text, back to the start of its last turn, or `limit` ids."""
    length = _SHORTEST_TAIL
    while not has_turns(format, text := decode(ids[-length:])) and length < min(len(ids), limit):
        length *= 16
    return text


def has_turns(format: Format, text: str) -> bool:
    return any(marker in text for marker in (format.turn.rstrip(), *format.stops) if marker)


def start_shown(format: Format, prompt: str) -> Start | None:
    """None if the prompt does not end as the format's template ends it."""
    _, found, turn = prompt.rpartition(format.turn.rstrip()) if format.turn else ("", "", "")
    if found and not any(stop in turn for stop in format.stops):
        if not turn.strip():
            return Start.UNDECIDED
        if turn.strip() == markers_of(format).reasoning_opener and not format.messages:
            return Start.OPEN  # as nearly every prompt that opens it
        parser = TurnParser(format, Start.UNDECIDED)
        parser.push(f"{turn}.")  # any text after a marker shows that it is whole
        return Start.OPEN if parser.outline.in_reasoning else Start.CLOSED
    # Some templates resume after a tool's result without opening a turn.
    ending, markers = prompt[-256:].rstrip(), markers_of(format)
    for sides in markers.reasoning:
        for marker, start in zip(sides.stripped(), (Start.OPEN, Start.CLOSED), strict=True):
            if marker and ending.endswith(marker):
                return start
    openers = tuple(filter(None, [sides.opener.strip() for sides in markers.content]))
    return Start.CLOSED if ending.endswith(openers) else None
