"""Raw argument text, typed by the wire or the schema, as JSON."""

import re

from ..._core import exact_json
from ..._core.limits import MAX_DEPTH, MAX_HEADER
from ..._core.schema import Shape, Types
from ..scan import Mark, Rope
from ..scan.sinks import NewEvent
from .call import AmbiguousCallError, BrokenCallError, Call, too_deep

STRING: Types = frozenset({"string"})
NOT_STRING: Types = frozenset({"null", "boolean", "integer", "number", "array", "object"})
ANY_JSON: Types = NOT_STRING | {"quoted"}
"""For a value that the wire marks as JSON, which may be a quoted string too."""

_WORDS = {"null": "null", "true": "boolean", "false": "boolean"}
_LONGEST_WORD = len("false")
_SHORT_ELEMENT = 64  # characters; an element with no more can still become a list
_LOOSE_WORDS = {"null": "null", "none": "null", "true": "true", "false": "false"}
_DIGITS_AS_BOOLEANS = {"1": "true", "0": "false"}
_OPENERS = {"{": "object", "[": "array", '"': "quoted"}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*+)(\.[0-9]++)?(?:[eE]([-+]?[0-9]++))?")
_INTEGER = re.compile("0|[1-9][0-9]*+").fullmatch
_NUMERIC = re.compile(r"[-+.0-9eE]*")
CLOSING_TAG = re.compile(r"</([^<>]*)>\Z")


def admits_string(types: Types) -> bool:
    return not types or "string" in types


def ambiguity(types: Types) -> type[BrokenCallError]:
    """The error for markup in a value. In a string it could be text, so nothing may remove it."""
    return AmbiguousCallError if admits_string(types) else BrokenCallError


def ends_in_markup(value: str) -> bool:
    """If it lacks its closer, that may be a wrong one. A tag that closes one of its own is not."""
    tag = CLOSING_TAG.search(value[-MAX_HEADER:])
    is_paired = tag and re.search(rf"(?i)<{re.escape(tag[1])}[\s>]", value)
    return value.endswith(">") and not is_paired


def literal(text: str, types: Types, levels: int = MAX_DEPTH) -> str | None:
    """`text` as JSON if it spells one of these types, else None.

    Where a string is admitted too, only the exact JSON spelling counts.
    """
    if "integer" in types and _INTEGER(text):
        return text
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
    if types <= STRING:  # one of unknown type is a string too
        return exact_json.quote(text)
    value = literal(text, types, MAX_DEPTH + 1 - depth)
    if value is not None and not ("string" in types and shape.enumerates(text)):
        return value
    if "string" not in types:
        expected = "JSON" if types is ANY_JSON else " or ".join(sorted(types))
        message = f"{text[:40]!r} is not {expected}; it stays a string"
        call.report("type_mismatch", message, start, start + len(text))
    return exact_json.quote(text)


def is_surely_text(beginning: str, types: Types) -> bool:
    """Whether a value that admits a string, and begins with more than any word has, is one."""
    if "integer" in types and _NUMERIC.fullmatch(beginning):
        return False
    return _OPENERS.get(beginning[0]) not in types


class RawValue:
    """The sink for one argument. It waits until the text can only be a string, then streams it."""

    __slots__ = ("_call", "_name", "_types", "held", "is_ready", "new_event", "streaming")

    role: Mark = "value"

    def __init__(self, call: Call, types: Types, held: Rope, name: str | None = None) -> None:
        """An element has a `name`. All its text is held, since a repeat of it makes a list."""
        self._call, self._types, self.held, self._name = call, types, held, name
        self.streaming, self.is_ready = False, not admits_string(types)
        self.new_event: NewEvent | None = None

    def write(self, text: str) -> None:
        if self.streaming:
            self._call.write(exact_json.quote(text)[1:-1])
        if self._name or not self.streaming:
            self.held.add(text)
        wait = _LONGEST_WORD if self._name is None else _SHORT_ELEMENT
        if self.is_ready or len(self.held.tail) <= wait:
            return
        self.is_ready, beginning = True, self.held.tail[: wait + 1]
        if is_surely_text(beginning, self._types) and not (self._name and beginning.isspace()):
            if self._name is not None:
                self._call.write_key(self._name)
            self._call.write(exact_json.quote(self.held.text())[:-1])
            self.streaming, self.new_event = True, self._call.new_event

    def keep(self, text: str) -> None:
        if self.streaming:
            self._call.keep(exact_json.quote(text)[1:-1])
        if self._name or not self.streaming:
            self.held.add(text)
