"""The state in which a prompt leaves the reasoning."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._core.description import Format
from .._core.errors import TokenizerError
from .._core.template import around, each
from .output import Output
from .plan import plan_for
from .reader import Start, TurnReader
from .tokens import Decoder


def start_of(
    format: Format, prompt: str | Sequence[int] | None, in_reasoning: bool | None, tokenizer: Any
) -> Start:
    """`in_reasoning` decides, else the prompt, else the default of the model's template."""
    start = None
    if in_reasoning is None and prompt is not None:
        text = prompt if isinstance(prompt, str) else _last_turn(format, prompt, tokenizer)
        start = _read_prompt(format, text)
    if not format.reasoning:
        return Start.CLOSED
    opened = format.starts_in_reasoning if in_reasoning is None else in_reasoning
    return start or (Start.OPEN if opened else Start.UNDECIDED)


def start_of_options(format: Format, options: Mapping[str, object]) -> Start:
    """The state in which the model's template leaves the reasoning, given these options."""
    for switches, start in ((format.closed_by, Start.CLOSED), (format.opened_by, Start.OPEN)):
        if any(key in options and options[key] in each(switches[key]) for key in switches):
            return start
    return start_of(format, None, None, None)


def _last_turn(format: Format, ids: Sequence[int], tokenizer: Any) -> str:
    """The end of a prompt, from its last assistant turn or earlier. Prompts are long."""
    if tokenizer is None:
        raise TokenizerError("a prompt is text, or token ids together with tokenizer=")
    length = 32
    while True:
        text = "".join(Decoder(format, tokenizer).pieces(ids[-length:]))
        if length >= len(ids) or any(marker in text for marker in (format.turn, *format.stops)):
            return text
        length *= 8


def _read_prompt(format: Format, prompt: str) -> Start | None:
    _, found, turn = prompt.rpartition(format.turn.rstrip()) if format.turn else ("", "", "")
    if found and not any(stop in turn for stop in format.stops):
        if not turn.strip():
            return Start.UNDECIDED
        reader = TurnReader(plan_for(format), Start.UNDECIDED, Output())
        reader.machine.push(f"{turn}.")  # any text after a marker shows that it is whole
        return Start.OPEN if reader.thinking else Start.CLOSED
    # Some templates resume after a tool's result without opening a turn.
    ending = prompt[-256:].rstrip()
    for template in each(format.reasoning):
        for marker, start in zip(around(template, "text"), (Start.OPEN, Start.CLOSED), strict=True):
            if marker.strip() and ending.endswith(marker.strip()):
                return start
    openers = [around(template, "text")[0].strip() for template in each(format.content)]
    return Start.CLOSED if ending.endswith(tuple(filter(None, openers))) else None
