"""JSON to and from bytes, quickly.

A model can write half of a surrogate pair. The quick libraries refuse that, and `json` does not.
"""

import json
from typing import Any

import msgspec
from pydantic_core import from_json

from .._core.exact_json import is_too_deep

_encode = msgspec.json.Encoder().encode

# Some clients split a stream's lines at these too.
_LINE_BREAKS = [(char.encode(), b"\\u%04x" % ord(char)) for char in "\x85\u2028\u2029"]


def dump(value: object) -> bytes:
    """On one line. A `msgspec.Raw` in it is written as it is."""
    try:
        data = _encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, default=lambda raw: json.loads(bytes(raw))).encode()
    if not data.isascii():
        for char, escape in _LINE_BREAKS:
            data = data.replace(char, escape)
    return data


def load(data: bytes) -> Any:
    """Raises ValueError, also for nesting too deep to be written again."""
    try:
        return from_json(data)
    except ValueError:
        if is_too_deep(text := data.decode(errors="replace")):
            raise
        return json.loads(text)
