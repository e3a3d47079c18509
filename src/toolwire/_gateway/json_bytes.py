"""JSON to and from bytes, quickly. No other module imports the libraries that do it.

A model can write half of a surrogate pair. The quick libraries refuse that, and `json` does not.
"""

import json
import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct
from pydantic_core import from_json

from .._core.exact_json import is_too_deep

__all__ = ["Raw", "Struct", "dump", "load", "load_strictly", "loader_of"]

S = TypeVar("S", bound=Struct)

# An escaped backslash and a whole pair are matched only so that they are passed over.
_LONE_SURROGATE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.I)

_encode = msgspec.json.Encoder().encode

# Some clients split a stream's lines at these too.
_LINE_BREAKS = [(char.encode(), b"\\u%04x" % ord(char)) for char in "\x85\u2028\u2029"]


def dump(value: object) -> bytes:
    """On one line. A `Raw` in it is written as it is."""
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


def load_strictly(data: bytes) -> tuple[Any, bool]:
    """Strict JSON, and whether lone surrogates in it were replaced. Raises ValueError.

    JavaScript makes one by cutting a string, and no tokenizer takes it.
    """
    try:
        return from_json(data, allow_inf_nan=False), False
    except ValueError:
        mended = _LONE_SURROGATE.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)
        return from_json(mended, allow_inf_nan=False), True


def loader_of(kind: type[S]) -> Callable[[bytes], S]:
    """Loads only the fields that `kind` declares. It raises ValueError or RecursionError."""
    return msgspec.json.Decoder(kind).decode
