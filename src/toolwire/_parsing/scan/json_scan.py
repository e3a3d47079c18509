"""Finding where a JSON value ends. Inside its strings no marker is live.

Only strings and nesting are followed here. The standard library checks the rest, once, at the end.
"""

import re
from collections.abc import Callable
from enum import Enum, auto

from ..._core.exact_json import quote
from ..._core.limits import MAX_DEPTH
from .edges import OTHER, Kind
from .machine import MUST_PUSH, NEVER, NOTHING_KNOWN, Machine, Skimmed
from .states import MUST_ESCAPE

# Repeats are bounded because each costs the regex engine memory.
_IN_STRING = re.compile(r'[^"\\\0-\x1f]*+(?:\\[^\0-\x1f][^"\\\0-\x1f]*+){0,200}+')
_BETWEEN = r"[ \t\r\n,:0-9.+\-Eaeflnrstu]*+"
_OUTSIDE = re.compile(rf'{_BETWEEN}(?:"[^"\\\0-\x1f]{{0,200}}+"{_BETWEEN}){{0,200}}+')
_IS_PLAIN = frozenset(MUST_ESCAPE).isdisjoint


class JsonEnd(Kind, Enum):
    CLOSED = auto()
    TOO_DEEP = auto()


CLOSED, TOO_DEEP = JsonEnd.CLOSED, JsonEnd.TOO_DEEP


class JsonScan:
    """A state that begins after `{`, `[` or `"`, and consumes up to what closes it.

    The text between the two goes to the sink. It gives `CLOSED`, `TOO_DEEP`, or `OTHER` at a
    character that JSON cannot have there.
    """

    __slots__ = ("_depth", "_in_string", "_max_depth", "_repairs", "is_plain", "repaired")

    known = NOTHING_KNOWN

    def __init__(self, opener: str, *, is_body: bool = False) -> None:
        self._in_string = opener == '"'
        self._depth = 0 if self._in_string else 1
        self._max_depth = MAX_DEPTH + is_body  # the object that holds the arguments is no level
        self._repairs = is_body
        self.repaired = False  # whether a control character in a string had to be escaped
        self.is_plain: Callable[[str], bool] = NEVER

    def skim(self, text: str) -> Skimmed:
        """The sinks of JSON are always ready, so what passes here is taken, and is followed."""
        in_string, pos = self._in_string, 0
        while skipped := (_IN_STRING if in_string else _OUTSIDE).match(text, pos):
            rest = text[(pos := skipped.end()) : pos + 2]
            if not (rest and rest[0] == '"' and self._depth):
                break
            in_string, pos = not in_string, pos + 1
        if rest and not (rest == "\\" and in_string):
            return MUST_PUSH
        self._in_string, self.is_plain = in_string, _IS_PLAIN if in_string else NEVER
        passes = text[:pos]
        return passes, passes, rest

    def scan(self, machine: Machine) -> Kind | None:
        text, end = machine.text, machine.end
        start = pos = machine.pos
        found: Kind | None = None
        while found is None:
            skipped = (_IN_STRING if self._in_string else _OUTSIDE).match(text, pos, end)
            assert skipped is not None
            pos = skipped.end()
            if pos == end:
                break
            char = text[pos]
            if char == '"' and self._depth:
                self._in_string, pos = not self._in_string, pos + 1
            elif char == '"' or not self._in_string:
                found = self._follow(char)
                pos += found is None
            elif char != "\\" and self._repairs:
                machine.sink.write(text[start:pos] + quote(char)[1:-1])
                self.repaired, start, pos = True, pos + 1, pos + 1
            elif char == "\\" and pos + 1 == end:
                break
            elif char != "\\" or text[pos + 1] < " ":
                found = OTHER
        if pos > start:
            machine.sink.write(text[start:pos])
        if machine.roles is not None:
            machine.mark(machine.sink.role, machine.offset, machine.base + pos)
        machine.pos = pos + (found is CLOSED)
        self.is_plain = _IS_PLAIN if self._in_string else NEVER
        return found

    def _follow(self, char: str) -> Kind | None:
        """Take a quote, or what stands outside strings and is no part of a number or a word."""
        if char == '"':
            self._in_string = not self._in_string
        elif char in "{[]}":
            self._depth += 1 if char in "{[" else -1
        else:
            return OTHER
        if self._depth > self._max_depth:
            return TOO_DEEP
        return None if self._depth or self._in_string else CLOSED
