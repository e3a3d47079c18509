"""The `pattern` and `format` of a string: ECMA-262 regular expressions as nodes."""

import re
from functools import lru_cache

from ..nodes import ANY_TEXT, Chars, Node, between, choice, one_of, repeat, sequence

_MAX_PATTERN = 2000
_MAX_NESTING = 20

DIGIT = between("0", "9")
_CLASSES = {
    "d": DIGIT,
    "w": DIGIT | between("a", "z") | between("A", "Z") | one_of("_"),
    "s": one_of("\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff")
    | between("\u2000", "\u200a"),
}
_CLASSES |= {name.upper(): ~chars for name, chars in _CLASSES.items()}
_CLASSES |= {name: one_of(char) for name, char in zip("tnvfr", "\t\n\v\f\r", strict=True)}
_SURROGATES = between("\ud800", "\udfff")
_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}

_DATE = (
    r"(\d{3}[1-9]|\d\d[1-9]0|\d[1-9]00|[1-9]000)-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])"
    r"|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
    r"|(\d\d(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)-02-29"
)
_TIME = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)"
_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
FORMATS = {
    "date": f"^({_DATE})$",
    "time": f"^{_TIME}$",
    "date-time": f"^({_DATE})T{_TIME}$",
    "uuid": r"^[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}$",
    "ipv4": rf"^{_OCTET}(\.{_OCTET}){{3}}$",
}


class _UnsupportedError(Exception):
    pass


@lru_cache(maxsize=512)
def read_pattern(pattern: str) -> Node | None:
    """The texts in which the pattern is found. None if it looks around or back, or is faulty."""
    if len(pattern) > _MAX_PATTERN:
        return None
    reader = _Reader(pattern)
    try:
        node = reader.alternatives(0)
    except _UnsupportedError:
        return None
    return node if reader.take(r"\Z") else None


def regex(pattern: str) -> Node:
    """The texts that one of this package's own patterns matches whole."""
    node = read_pattern(f"^({pattern})$")
    assert node is not None
    return node


class _Reader:
    def __init__(self, pattern: str) -> None:
        self._pattern, self._position = pattern, 0

    def take(self, expected: str) -> re.Match[str] | None:
        found = re.compile(expected, re.DOTALL).match(self._pattern, self._position)
        if found:
            self._position = found.end()
        return found

    def alternatives(self, depth: int) -> Node:
        if depth > _MAX_NESTING:
            raise _UnsupportedError
        options = [self._alternative(depth)]
        while self.take(r"\|"):
            options.append(self._alternative(depth))
        return choice(*options)

    def _alternative(self, depth: int) -> Node:
        items: list[Node] = [] if depth or self.take(r"\^") else [ANY_TEXT]
        while not self.take(r"(?=[|)]|\Z)"):
            if not depth and self.take(r"\$(?=\||\Z)"):
                return sequence(*items)
            items.append(self._quantified(self._atom(depth)))
        return sequence(*items, "" if depth else ANY_TEXT)

    def _quantified(self, atom: Node) -> Node:
        if found := self.take(r"([*+?])\??"):
            return repeat(atom, *_QUANTIFIERS[found[1]])
        if found := self.take(r"\{([0-9]{1,9})(,([0-9]{0,9}))?\}\??"):
            most = found[3] if found[2] else found[1]
            return repeat(atom, int(found[1]), int(most) if most else None)
        return atom

    def _atom(self, depth: int) -> Node:
        if self.take(r"\((\?:|\?P?<\w+>|(?!\?))"):
            group = self.alternatives(depth + 1)
            if not self.take(r"\)"):
                raise _UnsupportedError
            return group
        if self.take(r"\."):
            return ~one_of("\n\r\u2028\u2029")
        if found := self.take(r"\[(\^?)(?!\])"):
            chars = self._class()
            return ~chars if found[1] else chars
        if self.take(r"[\^$*+?(\[]|\{[,0-9]"):
            raise _UnsupportedError
        chars = self._char()
        single = _only_char(chars)
        return chars if single is None else sequence(single)

    def _class(self) -> Chars:
        chars = Chars(())
        while not self.take(r"\]"):
            member = self._char()
            if (first := _only_char(member)) and self.take(r"-(?!\]|\\[dswDSW])"):
                last = _only_char(self._char())
                if last is None or last < first:
                    raise _UnsupportedError
                member = between(first, last)
            chars |= member
        return chars

    def _char(self) -> Chars:
        if found := self.take(r"\\([dswDSWtnvfr])"):
            return _CLASSES[found[1]]
        if found := self.take(r"\\x([0-9a-fA-F]{2})|\\u([0-9a-fA-F]{4})"):
            char = chr(int(found[1] or found[2], 16))
        elif found := self.take(r"\\([^0-9A-Za-z])|([^\\])"):
            char = found[1] or found[2]
        if not found or char in _SURROGATES:
            raise _UnsupportedError
        return one_of(char)


def _only_char(chars: Chars) -> str | None:
    (low, high), *others = chars.ranges
    return chr(low) if low == high and not others else None
