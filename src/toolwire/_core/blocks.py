"""The content blocks of Anthropic's Messages API."""

import json
import math
import re
from typing import Any

SIGNATURE = "unsigned"
"""The field is required, and some clients forget thinking whose signature is empty."""

_NOT_IN_AN_ID = re.compile(r"[^A-Za-z0-9_-]")


def thinking_block(text: str, signature: str = SIGNATURE) -> dict[str, Any]:
    return {"type": "thinking", "thinking": text, "signature": signature}


def text_block(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def tool_use_block(id: str, name: str, arguments: str) -> dict[str, Any]:
    input = json.loads(arguments, parse_int=_integer, parse_float=_float)
    return {"type": "tool_use", "id": _NOT_IN_AN_ID.sub("_", id), "name": name, "input": input}


# A number that Python could not write as JSON again keeps its digits, as a string.


def _integer(digits: str) -> int | str:
    try:
        return int(digits)
    except ValueError:
        return digits


def _float(digits: str) -> float | str:
    return number if math.isfinite(number := float(digits)) else digits
