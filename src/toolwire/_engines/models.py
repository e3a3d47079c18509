"""What an engine's model and request say about the format and the state that a turn starts in."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from .._core.description import Format
from .._core.errors import UnknownFormatError
from .._core.template import around, each, holes
from .._parsing.prompt import _read_prompt, start_of_options
from .._parsing.reader import Start
from .._registry import get_format

_TAIL_LENGTHS = (32, 512, 8192)
"""Tokens in which a prompt's last turn is sought. A prompt in another template has no such turn."""


def variant_for(format: Format, tokenizer: Any) -> Format:
    """The format as the served model writes it. Engines keep its name with its tokenizer."""
    return _variant(format, str(getattr(tokenizer, "name_or_path", "")))


@lru_cache(maxsize=64)
def _variant(format: Format, model: str) -> Format:
    if format is not get_format(format.name):  # the parser's name chose a variant
        return format
    try:
        found = get_format(model)
    except UnknownFormatError:
        return format
    return found if found.name == format.name else format


def last_turn(format: Format, ids: Sequence[int], tokenizer: Any) -> str:
    """The end of `ids` as text, reaching back to the start of their last turn."""
    for length in _TAIL_LENGTHS:
        text: str = tokenizer.decode(list(ids[-length:]), skip_special_tokens=False)
        if length >= len(ids) or has_turns(format, text):
            break
    return text


def has_turns(format: Format, text: str) -> bool:
    return any(marker in text for marker in (format.turn.rstrip(), *format.stops) if marker)


def start_from(format: Format, options: Mapping[str, object] | None, prompt: str = "") -> Start:
    """The prompt decides, else the chat template's options, else its default."""
    told = start_of_options(format, options or {})
    shown = _read_prompt(format, prompt) if prompt and format.reasoning else None
    # Some templates turn thinking off with an instruction, and write no marker for it.
    return told if shown is None or (shown, told) == (Start.UNDECIDED, Start.CLOSED) else shown


@lru_cache(maxsize=256)
def thought_markers(format: Format) -> tuple[str, str]:
    """What opens and what closes the reasoning. Both are empty if the format has none."""
    if not format.reasoning:
        return "", ""
    return around(each(format.reasoning)[0], "text")[0].strip(), thought_closers(format)[0]


def thought_closers(format: Format) -> list[str]:
    """Every marker that closes the reasoning, the written one first."""
    closers = [around(template, "text")[1].strip() for template in each(format.reasoning)]
    if format.messages is not None:
        return [closer or each(format.messages.separator)[0] for closer in closers]
    return closers


@lru_cache(maxsize=256)
def call_opener(format: Format) -> str:
    """The marker with which a call ends unclosed reasoning, if it holds a control token."""
    if not format.calls or not format.calls_end_reasoning or format.messages is not None:
        return ""
    opener = around(each(each(format.calls)[0].section)[0], "calls", "call")[0].strip()
    is_sure = not holes(opener) and any(control in opener for control in format.controls)
    return opener if is_sure else ""
