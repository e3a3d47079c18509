"""The content blocks of Anthropic's Messages API."""

import re
from typing import Any

SIGNATURE = "unsigned"
"""The field is required, and some clients forget thinking whose signature is empty."""

_NOT_IN_AN_ID = re.compile(r"[^A-Za-z0-9_-]")


def thinking_block(text: str, signature: str = SIGNATURE) -> dict[str, Any]:
    return {"type": "thinking", "thinking": text, "signature": signature}


def text_block(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def tool_use_block(id: str, name: str, input: object) -> dict[str, Any]:
    return {"type": "tool_use", "id": _NOT_IN_AN_ID.sub("_", id), "name": name, "input": input}
