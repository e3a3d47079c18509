"""What an engine's model and request say about the format and the state that a turn starts in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from .._core.description import Format
from .._core.errors import UnknownFormatError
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


@lru_cache(maxsize=256)
def without_tools(format: Format) -> Format:
    """With no tools nothing is a call, so its markup is text, unless it is a message of its own."""
    return format if format.messages else replace(format, calls=())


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
    return start_shown(format, options, prompt) or start_of_options(format, options or {})


def start_shown(format: Format, options: Mapping[str, object] | None, prompt: str) -> Start | None:
    """None if the prompt does not end as the format's template ends it."""
    if not format.reasoning:
        return Start.CLOSED
    shown = _read_prompt(format, prompt) if prompt else None
    # Some templates turn thinking off with an instruction, and write no marker for it.
    if shown is Start.UNDECIDED and start_of_options(format, options or {}) is Start.CLOSED:
        return Start.CLOSED
    return shown
