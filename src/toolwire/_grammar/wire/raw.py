"""Values that stand bare between tags, where only the schema or a mark tells text from JSON."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..._core.schema import Shape
from ..nodes import ANY_TEXT, Node, Text, any_text_of, choice, lexeme, one_of, sequence
from ..schema.document import Document, Place
from ..schema.patterns import regex
from ..schema.scalars import string_of
from ..schema.subschemas import type_of
from .markers import BLANK, is_free_of
from .notations import PYTHON_WORDS
from .values import constants_by_kind

CONTAINERS = ("array", "object")

_OPENS_JSON = sequence(BLANK, one_of('[{"'), ANY_TEXT)
_NUMBER = r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?"
_NUMERAL = regex(_NUMBER)
_WORD_TYPES = {word: type_of(value) for value, words in PYTHON_WORDS.items() for word in words}
_SCALAR = re.compile("|".join([*_WORD_TYPES, _NUMBER]))
_LOOKS = {
    "null": choice(*PYTHON_WORDS[None]),
    "boolean": choice(*PYTHON_WORDS[True], *PYTHON_WORDS[False]),
    "integer": _NUMERAL,
    "number": _NUMERAL,
}


def strings_of(
    place: Place, text: Text, shape: Shape | None = None, *, has_fallback: bool = False
) -> Node:
    """The place's strings. With a `shape`, the parser types by it, and some text is no string.

    Listed strings that cannot stand here are reported, unless there is another way to write them.
    """
    if shape is not None and len(shape.types) > 1 and "string" in shape.types and not has_fallback:
        place.document.untyped.append((place, shape))
    options: list[Node] = []
    for variant in place.variants:
        if variant.constants is not None:
            listed = constants_by_kind(variant).get("string", [])
            standing = _that_can_stand(listed, text, shape)
            if len(standing) < len(listed) and not has_fallback:
                variant.report("enum", "const")
            options.append(any_text_of(standing))
        elif "string" in variant.types:
            unlike = () if shape is None else tuple(dict.fromkeys(_misread(place, shape)))
            options.append(string_of(variant, replace(text, unlike=unlike)))
    return choice(*options)


def report_hidden_scalars(document: Document) -> None:
    """The parser sees all branches at once, so the "true" that one lists hides another's true."""
    if not document.untyped:
        return
    listed = [text for text in document.listed_strings() if _SCALAR.fullmatch(text)]
    for place, shape in document.untyped if listed else ():
        own = [value for variant in place.variants for value in variant.constants or ()]
        if any(v.constants is None and "string" in v.types for v in place.variants):
            continue
        for text in [text for text in listed if text not in own and shape.enumerates(text)]:
            for variant in place.variants:
                if _WORD_TYPES.get(text, "integer") in variant.types:
                    variant.report("type", "enum", "const")


def _that_can_stand(listed: list[str], text: Text, shape: Shape | None) -> list[str]:
    if shape is not None and not shape.types.isdisjoint(CONTAINERS):
        # Where JSON may stand, the parser reads on past the closer while a quote is open.
        listed = [v for v in listed if not (v.lstrip().startswith(("[", "{", '"')) and '"' in v)]
    if is_free_of(text.excludes, "".join(listed)):  # as nearly always
        return listed
    return [value for value in listed if is_free_of(text.excludes, value)]


def _misread(place: Place, shape: Shape) -> Iterator[Node]:
    """Text that the parser would take for a value which the place may not admit."""
    plain = [v for v in place.variants if v.constants is None and not v.bounds]
    for kind in sorted(shape.types - {"string"}):
        if kind in CONTAINERS:
            yield _OPENS_JSON
        elif not any(kind in variant.types for variant in plain):
            yield _LOOKS[kind]


def closed(options: Node, closer: Node | str) -> Node:
    """Text or scalars, and the markup that ends them."""
    return sequence(options if isinstance(options, Text) else lexeme(options, is_open=True), closer)
