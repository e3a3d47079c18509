"""How strings, keys and words are spelled in JSON, in Python and in a struct."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar, TypeAlias

from ..dialects.automaton import automaton
from ..nodes import (
    ANY_TEXT,
    EMPTY,
    NOTHING,
    Chars,
    Choice,
    Lexeme,
    Literal,
    Node,
    Repeat,
    Rule,
    Sequence,
    Text,
    Unenforced,
    any_text_of,
    between,
    choice,
    lexeme,
    named,
    one_of,
    optional,
    repeat,
    sequence,
)
from ..schema.document import Variant
from ..schema.patterns import regex
from ..schema.scalars import string_of
from .markers import has_surrogate, is_free_of, raw_text, telltales

Words: TypeAlias = dict[bool | None, tuple[str, ...]]

JSON_WORDS: Words = {True: ("true",), False: ("false",), None: ("null",)}
PYTHON_WORDS: Words = {value: (str(value), *words) for value, words in JSON_WORDS.items()}

_CONTROLS = between("\0", "\x1f")
_NEEDS_NO_ESCAPE = re.compile(r"[ !#-&(-\[\]-~]*")
_HEX = "[0-9a-fA-F]"
_NO_SURROGATE = f"u([0-9a-cA-CefEF]{_HEX}|[dD][0-7]){_HEX}{_HEX}"
_PAIR = rf"u[dD][89abAB]{_HEX}{_HEX}\\u[dD][c-fC-F]{_HEX}{_HEX}"
_JSON_ESCAPE = rf'(["\\/bfnrt]|{_NO_SURROGATE}|{_PAIR})'
_PYTHON_ESCAPE = rf"""(["'\\bfnrt]|x{_HEX}{_HEX}|{_NO_SURROGATE}|U00(0[1-9a-fA-F]|10){_HEX}{{4}})"""

MAX_INDENT = 40
SPACE = optional(named("space", lexeme(regex(rf" |\n[ \t]{{0,{MAX_INDENT}}}"))))

_KEY_CHARS = r"\w$@.+\-\u00c0-\u167f\u3040-\ud7ff"
_BARE_KEY = regex(f"[{_KEY_CHARS}/]+( [{_KEY_CHARS}/]+)*")
"""Words of which no markup can be made."""
ELEMENT_NAME = regex(f"[{_KEY_CHARS}]+([ /][{_KEY_CHARS}]+)*")
"""A slash at either end would close the element."""


def other_than(keys: list[str], like: Node = _BARE_KEY) -> Text:
    """An undeclared key. One that repeated a declared key would overrule its value."""
    for length in (None, 3, 1):  # with very many keys, it must differ from them early
        taken = [sequence(key[:length], ANY_TEXT if length and key else "") for key in keys]
        text = Text(like=(like,), unlike=(choice(*taken),) if keys else ())
        if automaton(text) is not None:
            break
    return text


class QuotedString(Rule):
    """A string of any characters, plain or escaped. Some engines need it in a form of their own."""

    def __init__(
        self, notation: "Quoted", length: Text, follows: Chars | None, sources: list[Unenforced]
    ) -> None:
        signs = _CONTROLS | telltales(notation.excludes)  # these can still be written as escapes
        self.plain = {quote: ~(signs | one_of(f"{quote}\\")) for quote in notation.quotes}
        self.escaped, self.least, self.most = notation.escaped, length.least, length.most
        self.sources = sources
        ways = [
            sequence(quote, repeat(choice(plain, notation.escaped), self.least, self.most), quote)
            for quote, plain in self.plain.items()
        ]
        super().__init__("string", lambda: lexeme(choice(*ways)), follows)


@dataclass(frozen=True, eq=False)
class Quoted:
    """JSON or Python: strings between quotes, with backslash escapes."""

    quotes: str
    escape: str
    """A pattern for what may follow a backslash."""
    words: Words
    excludes: tuple[Node, ...] = ()
    """Markers that are live even inside a string."""

    follows: Chars | None = None
    """The characters that can come after a string value, where that is known."""

    space: ClassVar[Node] = SPACE

    @cached_property
    def escaped(self) -> Node:
        return sequence("\\", regex(self.escape))

    def constant(self, text: str) -> Node:
        if not self.excludes and _NEEDS_NO_ESCAPE.fullmatch(text):
            if len(quote := self.quotes) == 1:
                return Lexeme(Literal(quote + text + quote))
            return Lexeme(any_text_of([quote + text + quote for quote in self.quotes]))
        spellings = [q + "".join(_spelled(char, q) for char in text) + q for q in self.quotes]
        if "'" in self.quotes:
            spellings += [
                q + "".join(_in_python(char, q) for char in text) + q for q in self.quotes
            ]
            spellings.append(repr(text))
        if not is_free_of(self.excludes, spellings[0]):
            signs = telltales(self.excludes)
            hidden = [f"\\u{ord(c):04x}" if c in signs else _spelled(c, '"') for c in text]
            spellings = [f'"{"".join(hidden)}"']
        return lexeme(choice(*spellings))

    def key(self, text: str) -> Node:
        return sequence(self.constant(text), ":")

    def other_key(self, keys: list[str]) -> Node:
        if not keys:
            return sequence(self._any_key, ":")

        def inside(quote: str) -> Node:
            text = self._written(other_than(keys, ANY_TEXT), quote)
            return text if automaton(text) else NOTHING

        return sequence(self._between_quotes("key", inside), ":")

    def string(self, variant: Variant) -> Node:
        value = string_of(variant, Text())
        if not isinstance(value, Text):
            return NOTHING
        if value.like:
            return self._between_quotes(
                "string", lambda q: string_of(variant, Text(), lambda t: self._written(t, q))
            )
        if not value.least and value.most is None:
            return self._any_string
        sources = variant.sources("minLength", "maxLength")
        return QuotedString(self, value, self.follows, sources)

    @cached_property
    def _any_string(self) -> Node:
        return self._unbounded(self.follows)

    @cached_property
    def _any_key(self) -> Node:
        return self._unbounded(one_of(":"))

    def _unbounded(self, follows: Chars | None) -> Node:
        if not self.excludes:
            return QuotedString(self, Text(), follows, [])

        def inside(quote: str) -> Node:
            unescaped = [*map(chr, range(32)), quote, "\\"]
            plain = Text((*map(Literal, unescaped), *self.excludes))
            return sequence(plain, repeat(sequence(self.escaped, plain)))

        return self._between_quotes("string", inside)

    def _between_quotes(self, hint: str, inside: Callable[[str], Node]) -> Node:
        return named(hint, lexeme(choice(*[sequence(q, inside(q), q) for q in self.quotes])))

    def _written(self, text: Text, quote: str) -> Text:
        """The text with one spelling for each character, so that "not" means what it did."""
        like = dict.fromkeys([*text.like, Repeat(ANY_TEXT.item, text.least, text.most)])
        return Text(
            self.excludes,
            like=tuple(_encoded(node, quote) for node in like),
            unlike=tuple(_encoded(node, quote) for node in text.unlike),
            follows=one_of(quote),
        )


@lru_cache(maxsize=1024)
def _spelled(char: str, quote: str) -> str:
    if char in "\"'":
        return f"\\{char}" if char == quote else char
    return json.dumps(char, ensure_ascii="\ud800" <= char <= "\udfff")[1:-1]


def _in_python(char: str, quote: str) -> str:
    return repr(char)[1:-1] if char in _CONTROLS else _spelled(char, quote)


@lru_cache(maxsize=512)
def _encoded(node: Node, quote: str) -> Node:
    if isinstance(node, Literal):
        return Literal("".join(_spelled(char, quote) for char in node.text))
    if isinstance(node, Chars):
        # Other control characters are left out, to keep the automaton small.
        escapes = [_spelled(char, quote)[1] for char in f"{quote}\\\n\r\t" if char in node]
        return choice(node & ~(_CONTROLS | one_of(f"{quote}\\")), sequence("\\", one_of(escapes)))
    if isinstance(node, Repeat):
        return repeat(_encoded(node.item, quote), node.least, node.most)
    assert isinstance(node, Sequence | Choice)
    build = sequence if isinstance(node, Sequence) else choice
    return build(*[_encoded(item, quote) for item in node.items])


@dataclass(frozen=True, eq=False)
class Fenced:
    """A struct: bare keys, no spaces, and raw strings between two markers."""

    quote: str
    can_be_key: Callable[[str], bool]

    words: ClassVar[Words] = JSON_WORDS
    space: ClassVar[Node] = EMPTY

    def constant(self, text: str) -> Node:
        if self.quote in text or has_surrogate(text):
            return NOTHING
        return sequence(self.quote, lexeme(text, is_open=True), self.quote)

    def key(self, text: str) -> Node:
        return lexeme(f"{text}:") if self.can_be_key(text) else NOTHING

    def other_key(self, keys: list[str]) -> Node:
        return sequence(other_than(keys), ":")

    def string(self, variant: Variant) -> Node:
        return sequence(
            self.quote, string_of(variant, raw_text([Literal(self.quote)], self.quote)), self.quote
        )


Notation: TypeAlias = Quoted | Fenced

JSON = Quoted('"', _JSON_ESCAPE, JSON_WORDS, follows=one_of(",]} \n"))
PYTHON = Quoted("\"'", _PYTHON_ESCAPE, PYTHON_WORDS, follows=one_of(",]}) \n"))
