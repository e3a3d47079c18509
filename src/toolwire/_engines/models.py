"""What an engine's model and request say about the format and the state that a turn starts in."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from .._core.description import Format
from .._core.errors import UnknownFormatError
from .._formats.registry import get_format
from .._parsing import Start, last_turn, start_of_options, start_shown
from .auto import AUTO, learned_for

_LONGEST_TAIL = 8192
"""Tokens in which a prompt's last turn is sought. A prompt in another template has no such turn."""


def variant_for(format: Format, tokenizer: Any) -> Format:
    """The format as the served model writes it. Engines keep its name with its tokenizer."""
    if format is AUTO:
        return learned_for(tokenizer)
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


def tail_of(format: Format, ids: Sequence[int], tokenizer: Any) -> str:
    """The end of `ids` as text, reaching back to the start of their last turn."""

    def decode(ids: Sequence[int]) -> str:
        return str(tokenizer.decode(list(ids), skip_special_tokens=False))

    return last_turn(format, ids, decode, _LONGEST_TAIL)


def start_from(format: Format, options: Mapping[str, object] | None, prompt: str = "") -> Start:
    """The prompt decides, else the chat template's options, else its default."""
    return start_of_prompt(format, options, prompt) or start_of_options(format, options or {})


def start_of_prompt(
    format: Format, options: Mapping[str, object] | None, prompt: str
) -> Start | None:
    """None if the prompt does not end as the format's template ends it."""
    if not format.reasoning:
        return Start.CLOSED
    shown = start_shown(format, prompt) if prompt else None
    # Some templates turn thinking off with an instruction, and write no marker for it.
    if shown is Start.UNDECIDED and start_of_options(format, options or {}) is Start.CLOSED:
        return Start.CLOSED
    return shown
