"""Arguments as literals in Python's syntax, or in one with bare keys and raw strings.

(q='tea', n=2)        {q:<|"|>tea<|"|>,n:2}
"""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from ..._core import exact_json
from ..._core.description import Keywords, Struct
from ..._core.limits import MAX_DEPTH, MAX_HEADER
from ..scan import (
    END,
    MATCH,
    Collector,
    Edge,
    Expect,
    InString,
    Kind,
    Machine,
    Mark,
    Reader,
    Sink,
    Until,
    maybe,
)
from ..scan.patterns import BLANK, Hole, Pattern, Run, either, none_of, optional
from .call import AmbiguousCallError, BrokenCallError, Call, OpenValueError, too_deep
from .nesting import Nested
from .surroundings import Surroundings


@dataclass(slots=True)
class _Quote(Kind):
    inside: Until


@dataclass(slots=True)
class _Bracket(Kind):
    opener: str


class _Token(Kind, Enum):
    COMMA = auto()
    WORD = auto()
    ESCAPE = auto()
    ODD_QUOTE = auto()  # the quote of raw strings, before text
    TEXT = auto()  # a quote or a backslash that is part of its string


_BARE, _COMMA = _Token.WORD, _Token.COMMA
WORDS = {"None": "null", "True": "true", "False": "false"}

_ANY_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00[01][0-9a-fA-F]{5}|x[0-9a-f]{2}|.)", re.DOTALL)
_KNOWN_ESCAPES = "\\/\"'bfnrt"

_DRIVE = re.compile(r"\b[A-Za-z]:\\(?![\\nrt])")
_NUMBER = re.compile(r"(?:\+|(-))?(?=\.?[0-9])(0|[1-9][0-9]*)?(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_STRICT = re.compile("null|true|false|0|[1-9][0-9]*+")
_OTHER_BASE = re.compile(r"[-+]?0(?:[xX][0-9a-fA-F]+|[oO][0-7]+|[bB][01]+)")
_ESCAPES = dict(zip("\n\\'\"abfnrtv", ["", *"\\'\"\a\b\f\n\r\t\v"], strict=True))
_HEX: Pattern = (Run("[0-9a-fA-F]", 1, 1),)
_ESCAPE: Pattern = (
    "\\",
    either(
        *[(mark, *_HEX * n) for mark, n in (("x", 2), ("u", 4), ("U", 8))],
        ("N{", Run("[-A-Za-z0-9 ]", 1, 100), "}"),
        (Run("[0-7]", 1, 3),),
        (Run(r"[\s\S]", 1, 1),),
    ),
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_AFTER_ITEM = {
    opener: Expect(
        Edge(MATCH, (BLANK, optional(",", BLANK), closer)), Edge(_Token.COMMA, (BLANK, ","))
    )
    for opener, closer in _CLOSERS.items()
}
_EMPTY = {opener: maybe(BLANK, closer) for opener, closer in _CLOSERS.items()}
_WORD = Hole("value", (Run(r"[\w.+-]", 1),))
_MORE_OF_A_WORD = maybe(_WORD, ahead=(BLANK,))
_COLON = maybe(BLANK, Run("[:=]", 1, 1))


def _escaped_string(quote: str) -> Until:
    # Some templates leave an apostrophe unescaped.
    apostrophes = [Edge(_Token.TEXT, (quote,), (Run(r"\w", 1, 1),))] if quote == "'" else []
    return Until(Edge(_Token.ESCAPE, _ESCAPE), *apostrophes, Edge(MATCH, (quote,)), in_string=True)


def _raw_string(quote: str) -> Until:
    kept = Edge(_Token.TEXT, ("\\", Run(r"[\s\S]", 1, 1)))
    return Until(kept, Edge(MATCH, (quote,)), in_string=True)


class LiteralBody:
    def __init__(self, body: Keywords | Struct, surroundings: Surroundings | None = None) -> None:
        self.tags: tuple[Edge, ...] = ()
        strings = {quote: _escaped_string(quote) for quote in ('"""', "'''", '"', "'")}
        strings |= {f"r{quote}": _raw_string(quote) for quote in strings}
        self._takes_bare_words = isinstance(body, Struct)
        self.start: Pattern = ("(", BLANK, either((")",), (Run(r"[\w.$@-]", 1), BLANK, "=")))
        self._open = Expect(Edge(_Bracket("("), (BLANK, "(")))
        if isinstance(body, Struct):
            goes_on = Edge(MATCH, (body.quote,), (BLANK, either((Run(r"[,}\])]", 1, 1),), (None,))))
            raw = Until(goes_on, Edge(_Token.ODD_QUOTE, (body.quote,)), in_string=True)
            strings = {body.quote: raw, **strings}
            self.start = (Run("[{(]", 1, 1),)
            endings = either(
                *[ending for ending, _ in surroundings.endings] if surroundings else ()
            )
            self.tags = (
                Edge(Nested.CLOSER, (body.quote,), (BLANK, Run(r"[}\])\s]", 1), endings)),
                Edge(Nested.CLOSER, (body.quote,), (BLANK, ",", BLANK, Run(r"\w", 1), ":")),
                Edge(Nested.CLOSER_THEN_TEXT, (body.quote,), (BLANK, Run(r"[,}\])]", 1, 1))),
                *[Edge(Nested.OPENER, (char, body.quote)) for char in ":[,"],
            )
            self._open = Expect(*[Edge(_Bracket(char), (BLANK, char)) for char in "{("])

        def quotes(gap: Run = BLANK) -> list[Edge]:
            return [Edge(_Quote(state), (gap, q)) for q, state in strings.items()]

        def key(stops: str) -> Expect:
            stops += "'" * isinstance(body, Keywords)
            bare = Hole("key", (Run(none_of(f'{stops}{{}}<"\n'), 1),))
            return Expect(*quotes(), Edge(_Token.WORD, (BLANK, bare)))

        # Two strings with no space between, as in `"if x == "": y"`, are one that lacks escapes.
        self._adjacent = Expect(*quotes(Run(r"\s", 1))) if isinstance(body, Keywords) else None
        self._keys = {"{": key(":,"), "(": key(":,=()")}
        self._value = Expect(
            *quotes(),
            *[Edge(_Bracket(opener), (BLANK, opener)) for opener in _CLOSERS],
            Edge(_Token.WORD, (BLANK, _WORD), (BLANK,)),
        )

    def read(self, machine: Machine, call: Call) -> Reader[bool]:
        bracket = yield self._open
        if not isinstance(bracket, _Bracket):
            return False
        yield from self.read_arguments(machine, call, bracket.opener)
        call.complete = True
        return True

    def read_arguments(self, machine: Machine, call: Call, opener: str) -> Reader[None]:
        """Their opening bracket has been read."""
        found = yield _EMPTY[opener]
        try:
            while found is not MATCH:
                call.write_key((yield from self._read_key(machine, opener)))
                yield from self.read_value(machine, call, 1)
                found = yield from _after_item(opener)
        except BrokenCallError as fault:
            if self.tags and type(fault) is BrokenCallError and fault.code == "malformed_call":
                # A raw string may hold its own quote.
                raise AmbiguousCallError(fault.expected, found=fault.found) from None
            raise
        for word, start, end in call.bare_words:
            message = f"{word[:40]!r} has no quotes; it is read as a string"
            call.report("type_mismatch", message, start, end)

    def read_value(self, machine: Machine, sink: Sink, depth: int) -> Reader[None]:
        """Write the literal that stands here to `sink`, as JSON."""
        if type(found := (yield self._value)) is _Quote:
            sink.write('"')
            yield from _read_string(machine, sink, found.inside)
            # In a list, a second string more likely lacks its comma.
            adjacent = self._adjacent if depth == 1 else None
            while adjacent and isinstance(found := (yield adjacent), _Quote):
                yield from _read_string(machine, sink, found.inside)
            sink.write('"')
        elif found is _BARE:
            start, parts = machine.match_offset, [machine.hole("value") or ""]
            while len(parts[-1]) == MAX_HEADER and (yield _MORE_OF_A_WORD) is MATCH:
                parts.append(machine.matched())
            sink.write(self._word("".join(parts), sink, start, machine.offset))
        elif not isinstance(found, _Bracket):
            raise BrokenCallError("a literal value")
        elif found.opener == "(":
            yield from self._read_parenthesised(machine, sink, depth)
        else:
            yield from self._read_container(machine, sink, found.opener, depth)

    def _read_container(
        self, machine: Machine, sink: Sink, opener: str, depth: int
    ) -> Reader[bool]:
        """False if it holds just one item, and no comma."""
        if depth > MAX_DEPTH:
            raise too_deep()
        is_object = opener == "{"
        sink.write("{" if is_object else "[")
        keys: set[str] = set()
        found, count = (yield _EMPTY[opener]), 0
        while found is not MATCH:
            if count:
                sink.write(", ")
            if is_object:
                key = yield from self._read_key(machine, opener)
                if key in keys and isinstance(sink, Call):
                    sink.unchecked = True
                keys.add(key)
                sink.write(f"{exact_json.quote(key)}: ")
            yield from self.read_value(machine, sink, depth + 1)
            found, count = (yield from _after_item(opener)), count + 1
        sink.write("}" if is_object else "]")
        return count != 1 or "," in machine.matched()

    def _read_parenthesised(self, machine: Machine, sink: Sink, depth: int) -> Reader[None]:
        """A tuple, or one value in brackets. Only its end tells which, so it is not streamed."""
        inside = Collector("value")
        is_tuple = yield from self._read_container(machine, inside, "(", depth)
        sink.write(inside.take() if is_tuple else inside.take()[1:-1])
        if isinstance(sink, Call):
            sink.unchecked = True

    def _read_key(self, machine: Machine, opener: str) -> Reader[str]:
        key: str | None = None
        if (found := (yield self._keys[opener])) is _BARE:
            key = (machine.hole("key") or "").rstrip()
        elif isinstance(found, _Quote):
            text = Collector("key")
            yield from _read_string(machine, text, found.inside, "key")
            key = exact_json.load(f'"{text.take()}"')
        if key is None or (yield _COLON) is not MATCH:
            raise BrokenCallError("an argument's name")
        return key

    def _word(self, word: str, sink: Sink, start: int, end: int) -> str:
        if word in WORDS or _STRICT.fullmatch(word):
            return WORDS.get(word, word)
        if len(word) < MAX_HEADER and _OTHER_BASE.fullmatch(word):
            return str(int(word, 0))
        if number := _NUMBER.fullmatch(re.sub(r"(?<=\d)_(?=\d)", "", word)):
            sign, whole, fraction, exponent = number.groups("")
            return f"{sign}{whole or 0}{'.0' if fraction == '.' else fraction}{exponent}"
        if not (self._takes_bare_words and isinstance(sink, Call)):
            raise BrokenCallError("a literal value", found=repr(word[:40]))
        sink.bare_words.append((word, start, end))
        return exact_json.quote(word)


def _after_item(opener: str) -> Reader[Kind]:
    found = yield _AFTER_ITEM[opener]
    if found is not MATCH and found is not _COMMA:
        raise BrokenCallError(f"`,` or `{_CLOSERS[opener]}`")
    return found


def _read_string(machine: Machine, sink: Sink, state: Until, role: Mark = "value") -> Reader[None]:
    machine.sink = inside = InString(sink, role)
    start, is_unsure = machine.offset, False
    while (found := (yield state)) is not MATCH:
        if found is END:
            raise BrokenCallError("the end of a string")
        if found is _Token.ODD_QUOTE:
            if machine.recorded(machine.match_offset - 1)[0] not in ":[,":
                return
            if isinstance(sink, Call):
                sink.holds_markup = True
            machine.keep_match()  # it opens a string of a call that this one quotes
            if (yield state) is not END:
                machine.keep_match()
            continue
        text = machine.matched()
        machine.mark(role, machine.match_offset, machine.offset)
        if found is _Token.TEXT:
            if text == "'" and isinstance(sink, Call):
                sink.holds_markup = True
            inside.write(text)
        elif text[1] == "u" and len(text) > 2:
            sink.write(text)  # as it is, so that two halves of a character stay a pair
        elif char := _unescape(text):
            is_unsure |= char == text
            inside.write(char)
    if is_unsure and _has_two_readings(machine.recorded(start)):
        raise OpenValueError("each backslash in a string to be escaped", found="some that are not")


def _has_two_readings(text: str) -> bool:
    """Whether a backslash that escapes nothing suggests that others are text too.

    As in `\\d\\b`, `.\\dir\\new` or `C:\\My Files\\new`.
    """
    words = [text] if _DRIVE.search(text) else text.split()
    marks = [set(_ANY_ESCAPE.findall(word)) for word in words]
    unknown = {m for found in marks for m in found if len(m) == 1 and m not in _KNOWN_ESCAPES}
    return bool(unknown) and any(m & set("bf") or (m & unknown and m & set("nrt")) for m in marks)


def _unescape(escape: str) -> str:
    if escape[1] in "01234567":
        return chr(int(escape[1:], 8))
    if len(escape) == 2:
        return _ESCAPES.get(escape[1], escape)
    try:
        return escape.encode().decode("unicode_escape")
    except UnicodeDecodeError:
        raise BrokenCallError("the escape of a character", found=repr(escape)) from None


def from_loose(text: str) -> str | None:
    """`from_python`, where a backslash that escapes nothing is text. None if others may be too."""
    if _has_two_readings(text):
        return None

    def respelt(escape: re.Match[str]) -> str:
        is_text = len(escape[1]) == 1 and escape[1] not in _KNOWN_ESCAPES
        return "/" if escape[1] == "/" else "\\" * is_text + escape[0]

    return from_python(_ANY_ESCAPE.sub(respelt, text))


@cache
def _python() -> LiteralBody:
    return LiteralBody(Keywords())


def from_python(text: str) -> str | None:
    """The JSON for text that is one Python literal, else None."""
    json = Collector("value")
    machine = Machine(json)
    machine.start(_python().read_value(machine, json, 1))
    try:
        machine.finish(text, cut=False)
    except BrokenCallError as fault:
        if fault.code == "limit_exceeded":
            raise
        return None
    return None if machine.take_rest().strip() else json.take()
