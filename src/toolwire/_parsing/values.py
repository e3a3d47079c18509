"""Raw argument text, typed by the wire or the schema, as JSON."""

import re
from collections.abc import Callable

from .._core import exact_json
from .._core.events import Event
from .._core.limits import MAX_DEPTH
from .._core.schema import Shape, Types
from .call import Call, too_deep
from .rope import Rope

STRING: Types = frozenset({"string"})
NOT_STRING: Types = frozenset({"null", "boolean", "integer", "number", "array", "object"})
ANY_JSON: Types = NOT_STRING | {"quoted"}
"""For a value that the wire marks as JSON, which may be a quoted string too."""

_WORDS = {"null": "null", "true": "boolean", "false": "boolean"}
_LOOSE_WORDS = {"null": "null", "none": "null", "true": "true", "false": "false"}
_DIGITS_AS_BOOLEANS = {"1": "true", "0": "false"}
_OPENERS = {"{": "object", "[": "array", '"': "quoted"}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*+)(\.[0-9]++)?(?:[eE]([-+]?[0-9]++))?")
_NUMERIC = re.compile(r"[-+.0-9eE]*")


def admits_string(types: Types) -> bool:
    return not types or "string" in types


def is_text(types: Types) -> bool:
    """Whether a value is a string whatever it says. One of unknown type is."""
    return types <= STRING


def literal(text: str, types: Types, levels: int = MAX_DEPTH) -> str | None:
    """`text` as JSON if it spells one of these types, else None.

    Where a string is admitted too, only the exact JSON spelling counts.
    """
    if "string" not in types:
        text = text.strip()
        text = _LOOSE_WORDS.get(text[:6].lower(), text)
        if "boolean" in types and "integer" not in types:
            text = _DIGITS_AS_BOOLEANS.get(text, text)
    if text in _WORDS:
        return text if _WORDS[text] in types else None
    if _OPENERS.get(text[:1]) in types and not text[-1].isspace():
        if exact_json.is_too_deep(text, levels):
            raise too_deep()
        try:
            return exact_json.clean(text)
        except ValueError:
            return None
    number = _NUMBER.fullmatch(text) if "integer" in types else None
    if number is None:
        return None
    is_whole = not (number[1] or "").strip(".0") and not (number[2] or "").startswith("-")
    return text if is_whole or "number" in types else None


def typed(call: Call, text: str, shape: Shape, types: Types, start: int, depth: int = 1) -> str:
    """The JSON for a raw value that began at `start`. One that does not fit stays a string."""
    if is_text(types):
        return exact_json.quote(text)
    value = literal(text, types, MAX_DEPTH + 1 - depth)
    if value is not None and not ("string" in types and shape.enumerates(text)):
        return value
    if "string" not in types:
        expected = "JSON" if types is ANY_JSON else " or ".join(sorted(types))
        call.report("type_mismatch", f"{text[:40]!r} is not {expected}; it stays a string", start)
    return exact_json.quote(text)


class RawValue:
    """The sink for one argument. It waits until the text can only be a string, then streams it."""

    __slots__ = ("_begin", "_call", "_patience", "_types", "event", "held", "is_ready", "streaming")

    escapes = True

    def __init__(
        self, call: Call, types: Types, patience: int = 0, begin: Callable[[], None] | None = None
    ) -> None:
        """Nothing is streamed before more than `patience` characters, and a call of `begin`."""
        self._call, self._types, self._begin = call, types, begin
        self._patience: int | None = None
        if admits_string(types):
            self._patience = patience if is_text(types) else max(patience, len("false"))
        self.held = Rope()
        self.streaming, self.is_ready = False, self._patience is None
        self.event: Callable[[str], Event] | None = None

    def write(self, text: str) -> None:
        if not self.streaming:
            self.held.add(text)
            if self._patience is None or len(self.held.tail) <= self._patience:
                return
            if not self._is_surely_text(self.held.tail[: self._patience + 1]):
                self._patience, self.is_ready = None, True
                return
            if self._begin is not None:
                self._begin()
            self._call.write('"')
            self.streaming = self.is_ready = True
            self.event, text = self._call.event, self.held.take()
        self._call.write(exact_json.quote(text)[1:-1])

    def keep(self, text: str) -> None:
        if self.streaming:
            self._call.keep(exact_json.quote(text)[1:-1])
        else:
            self.held.add(text)

    def _is_surely_text(self, beginning: str) -> bool:
        if self._begin is not None and beginning.isspace():
            return False
        if "integer" in self._types and _NUMERIC.fullmatch(beginning):
            return False
        return _OPENERS.get(beginning[0]) not in self._types
