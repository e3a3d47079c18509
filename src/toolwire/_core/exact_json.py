"""Strict JSON whose numbers keep the digits they were written with."""

import json
import re
import warnings
from json.encoder import encode_basestring
from typing import Any, NoReturn

from .limits import MAX_DEPTH

_STRUCTURE = re.compile(r'[][{}]|"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_LEVELS = {"[": -1, "{": -1, "]": 1, "}": 1}


class Number(str):
    """A JSON number, as written."""

    __slots__ = ()


class _RepeatedKeyError(ValueError):
    pass


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _RepeatedKeyError
    return members


_EXACT: dict[str, Any] = {
    "parse_int": Number,
    "parse_float": Number,
    "parse_constant": _refuse_constant,
}

load_start = json.JSONDecoder(**_EXACT, object_pairs_hook=_refuse_repeats).raw_decode
"""The value at an offset, and its end. Raises ValueError if a key is repeated, too."""
load = json.JSONDecoder(**_EXACT).decode
quote = encode_basestring


def dump(value: object) -> str:
    """Spaced JSON, with non-ASCII characters unescaped, as chat templates write it."""
    if isinstance(value, Number):
        return str(value)
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, dict):
        return "{" + ", ".join([f"{quote(k)}: {dump(v)}" for k, v in value.items()]) + "}"
    if isinstance(value, list):
        return "[" + ", ".join([dump(item) for item in value]) + "]"
    return json.dumps(value, allow_nan=False)


def clean(text: str) -> str:
    """`text` itself, or a copy in which the last of each repeated key wins.

    Raises ValueError if it is not strict JSON, or begins with whitespace.
    """
    return clean_object(text)[0]


def clean_object(text: str) -> tuple[str, Any]:
    """`clean`, with the value that the text spells."""
    try:
        value, end = load_start(text)
    except _RepeatedKeyError:
        return dump(value := load(text)), value
    if end < len(text):
        load(text)  # it says what is wrong with the rest
    return text, value


def is_too_deep(text: str, levels: int = MAX_DEPTH) -> bool:
    """Whether would-be JSON nests deeper than this. Ask before `load`, which recurses."""
    if text.count("[") + text.count("{") <= levels:
        return False
    for found in _STRUCTURE.finditer(text):
        levels += _LEVELS.get(text[found.start()], 0)
        if levels < 0:
            return True
    return False


def type_of(value: object) -> str:
    """The JSON Schema name of a value's type, with `number` for integers too."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, Number | int | float):
        return "number"
    if isinstance(value, str):
        return "string"
    return "object" if isinstance(value, dict) else "array"


def load_plain(text: str) -> Any:
    """As `json.loads`, but a number that no int or float holds keeps its digits, as a string."""
    strings = []

    def integer(digits: str) -> int | str:
        try:
            return int(digits)
        except ValueError:
            strings.append(digits)
            return digits

    def real(digits: str) -> float | str:
        written = repr(number := float(digits))
        if written == digits or _is_same_number(written, digits):
            return number
        strings.append(digits)
        return digits

    value = json.loads(text, parse_int=integer, parse_float=real)
    if strings:
        message = "a number that no int or float holds exactly is given as a string of its digits"
        warnings.warn(f"{message}; ToolCall.arguments has it as JSON", stacklevel=2)
    return value


def _is_same_number(one: str, other: str) -> bool:
    from decimal import Decimal  # slow to import, and seldom needed

    try:
        return Decimal(one) == Decimal(other)
    except ArithmeticError:  # an exponent beyond even its range
        return False
