"""Pieces that many families share."""

from dataclasses import replace
from typing import Any

from .._core.description import Format

THINK = "<think>$text</think>"
THINK_IN_LINES = "<think>\n$text\n</think>\n\n"
THINK_TOKENS = ("<think>", "</think>")
CALL_TOKENS = ("<tool_call>", "</tool_call>")

# Templates know one of these two options, and the engines take either for it.
ON = {"thinking": True, "enable_thinking": True}
OFF = {"thinking": False, "enable_thinking": False}


def variant(format: Format, *models: str, **changes: Any) -> Format:
    """The same format under the same name, as these models write it."""
    return replace(format, **{"aliases": (), "models": models, **changes})
