"""Values that stand bare between tags, where only the schema or a mark tells text from JSON."""

from collections.abc import Iterator
from dataclasses import dataclass

from .._core.schema import Shape
from .._core.template import around
from .markers import BLANK, is_free_of
from .nodes import (
    ANY_TEXT,
    Literal,
    Node,
    Text,
    choice,
    lexeme,
    one_of,
    sequence,
)
from .notations import PYTHON_WORDS
from .patterns import regex
from .scalars import string_of
from .schemas import Place
from .values import constants_by_kind

CONTAINERS = ("array", "object")

_OPENS_JSON = sequence(BLANK, one_of('[{"'), ANY_TEXT)
_NUMERAL = regex(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?")
_LOOKS = {
    "null": choice(*PYTHON_WORDS[None]),
    "boolean": choice(*PYTHON_WORDS[True], *PYTHON_WORDS[False]),
    "integer": _NUMERAL,
    "number": _NUMERAL,
}


@dataclass(frozen=True)
class RawStrings:
    """How one body writes a string."""

    excludes: tuple[Node, ...]
    guard: str = ""
    guarded: str = ""

    def of(self, place: Place, shape: Shape | None) -> list[tuple[str, Node, str]]:
        """Each way to write the place's strings: markup, a lexeme that is open, and markup.

        With a `shape`, the parser types the value by it, and some text is no string.
        """
        unlike = () if shape is None else tuple(dict.fromkeys(_misread(place, shape)))
        excludes = (*map(Literal, self.guarded), *self.excludes)
        ways = [("", _strings(place, Text(excludes, unlike=unlike)), "")]
        if self.guard:
            opener, closer = around(self.guard, "value")
            ways.append((opener, _strings(place, Text((Literal(closer),))), closer))
        return ways

    def report_losses(self, place: Place) -> None:
        excludes = (Literal(around(self.guard, "value")[1]),) if self.guard else self.excludes
        for variant in place.variants:
            if not all(
                is_free_of(excludes, s) for s in constants_by_kind(variant).get("string", ())
            ):
                variant.report("enum", "const")


def _strings(place: Place, text: Text) -> Node:
    options: list[Node | str] = []
    for variant in place.variants:
        if variant.constants is not None:
            listed = constants_by_kind(variant).get("string", ())
            options += [value for value in listed if is_free_of(text.excludes, value)]
        elif "string" in variant.types:
            options.append(string_of(variant, text))
    return choice(*options)


def _misread(place: Place, shape: Shape) -> Iterator[Node]:
    """Text that the parser would take for a value which the place may not admit."""
    plain = [v for v in place.variants if v.constants is None and not v.bounds]
    for kind in sorted(shape.types - {"string"}):
        if kind in CONTAINERS:
            yield _OPENS_JSON
        elif not any(kind in variant.types for variant in plain):
            yield _LOOKS[kind]


def closed(options: Node, closer: str) -> Node:
    """Text or scalars, and the markup that ends them."""
    return sequence(options if isinstance(options, Text) else lexeme(options, is_open=True), closer)
