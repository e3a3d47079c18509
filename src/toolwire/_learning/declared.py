"""The markers that a checkpoint declares in transformers' `response_template`.

That says how to read and not how to write, so it only judges a format, and shows reasoning that the
history hides. Its patterns may come from anyone, so they are never run. Only the literal text with
which one starts is used.
"""

import re
from typing import NamedTuple

from .._core.description import Format
from .._core.markers import Sides, markers_of
from .._core.template import each
from .._templates import JsonObject
from .._templates.shapes import REASONING_FIELDS
from .tags import TAG

_BLANK = re.compile(r"\\[sn][*+?]|\\[AZ]|^\^")
_LITERAL = re.compile(r"(?:(?:\\[^\w]|\\n|[^\\.^$*+?{\[()|])(?![*+?{]))*")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_LONGEST_PATTERN = 2000


class Declared(NamedTuple):
    """For each marker, the ways in which it may be spelled."""

    reasoning_openers: tuple[str, ...] = ()
    reasoning_closers: tuple[str, ...] = ()
    call_openers: tuple[str, ...] = ()

    @property
    def reasoning(self) -> Sides | None:
        if self.reasoning_openers and self.reasoning_closers:
            return Sides(self.reasoning_openers[0], self.reasoning_closers[0]).stripped()
        return None

    def unknown_to(self, format: Format) -> str:
        """A declared marker that the format lacks in that place, if there is one."""
        markers = markers_of(format)
        openers = [opener for opener, _ in markers.reasoning]
        closers = [*(closer for _, closer in markers.reasoning), *format.stops]
        closers += each(format.messages.separator) if format.messages else ()
        calls = [text for s in each(format.calls) for text in (*each(s.section), *each(s.call))]
        for spellings, texts in zip(self, (openers, closers, calls), strict=True):
            tags = [tag[0] for tag in map(TAG.search, spellings) if tag]
            if tags and not any(tag in text for tag in tags for text in texts):
                return tags[0]
        return ""


def declared_in(response_template: JsonObject | None) -> Declared:
    fields = (response_template or {}).get("fields")
    if not isinstance(fields, dict):
        return Declared()
    reasoning = next((fields[name] for name in REASONING_FIELDS if name in fields), None)
    return Declared(
        _spellings(reasoning, "open"),
        _spellings(reasoning, "close"),
        _spellings(fields.get("tool_calls"), "open"),
    )


def _spellings(field: object, side: str) -> tuple[str, ...]:
    if not isinstance(field, dict):
        return ()
    found = field.get(side) or _literal_start(field.get(f"{side}_pattern"))
    texts = found if isinstance(found, list) else [found]
    return tuple(text for text in texts if isinstance(text, str) and text.strip())


def _literal_start(pattern: object) -> str:
    """Nothing, if the pattern has alternatives."""
    if not isinstance(pattern, str) or len(pattern) > _LONGEST_PATTERN:
        return ""
    start = _LITERAL.match(_BLANK.sub("", pattern))
    if not start or "|" in _ESCAPE.sub("", pattern):
        return ""
    return _ESCAPE.sub(lambda escape: "\n" if escape[1] == "n" else escape[1], start[0])
