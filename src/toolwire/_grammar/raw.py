"""Values that stand bare between tags, where only the schema or a mark tells text from JSON."""

from collections.abc import Iterator

from .._core.schema import Shape
from .markers import BLANK, is_free_of
from .nodes import ANY_TEXT, Node, Text, choice, lexeme, one_of, sequence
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


def strings_of(place: Place, excludes: tuple[Node, ...], shape: Shape | None = None) -> Node:
    """The place's strings. With a `shape`, the parser types by it, and some text is no string."""
    unlike = () if shape is None else tuple(dict.fromkeys(_misread(place, shape)))
    options: list[Node | str] = []
    for variant in place.variants:
        if variant.constants is not None:
            listed = constants_by_kind(variant).get("string", ())
            options += [value for value in listed if _can_stand(value, excludes, shape)]
        elif "string" in variant.types:
            options.append(string_of(variant, Text(excludes, unlike=unlike)))
    return choice(*options)


def report_lost_strings(place: Place, excludes: tuple[Node, ...], shape: Shape | None) -> None:
    for variant in place.variants:
        listed = constants_by_kind(variant).get("string", ())
        if not all(_can_stand(value, excludes, shape) for value in listed):
            variant.report("enum", "const")


def _can_stand(listed: str, excludes: tuple[Node, ...], shape: Shape | None) -> bool:
    """Where JSON may stand, the parser reads on past the closer while a quote is open."""
    may_be_json = shape is not None and not shape.types.isdisjoint(CONTAINERS)
    opens_string = listed.lstrip().startswith(("[", "{", '"')) and '"' in listed
    return is_free_of(excludes, listed) and not (may_be_json and opens_string)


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
