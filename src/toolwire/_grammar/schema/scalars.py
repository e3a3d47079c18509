"""What one alternative of a schema asks of strings and numbers, in whatever syntax."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from itertools import chain
from typing import Any

from ..dialects.automaton import accepts, automaton
from ..nodes import NOTHING, Node, Text, any_of, lexeme, named
from .document import Variant
from .numbers import INTEGER, NUMBER, bounded, scientific
from .patterns import FORMATS, read_pattern
from .subschemas import type_of

STRING_KEYWORDS = ("minLength", "maxLength", "pattern", "format")
_CONTAINER_KEYWORDS = {
    "array": ("items", "prefixItems", "minItems", "maxItems"),
    "object": ("properties", "required", "additionalProperties"),
}
_BOUND_KEYWORDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_BESIDE_A_LIST = (*STRING_KEYWORDS, *_BOUND_KEYWORDS, *chain(*_CONTAINER_KEYWORDS.values()))


def string_of(variant: Variant, text: Text, spell: Callable[[Text], Text] = lambda t: t) -> Node:
    """The text, held to as many keywords as an automaton can bear. The others are reported.

    `spell` turns a value into what is written.
    """
    if not variant.has(*STRING_KEYWORDS):
        return text

    def narrow(**changes: Any) -> bool:
        nonlocal text
        written = spell(narrower := replace(text, **changes))
        is_only_counted = not (written.like or written.unlike or written.excludes)
        if not is_only_counted and variant.document.budget.automaton(written) is None:
            return False
        text = narrower
        return True

    for keyword in ("pattern", "format"):
        for part, value in variant.valid(keyword, str):
            pattern = value if keyword == "pattern" else FORMATS.get(value)
            node = None if pattern is None else read_pattern(pattern)
            if node is None or not narrow(like=(*text.like, node)):
                variant.document.report(part, keyword)
    least, most = variant.counts("minLength", "maxLength")
    if most is not None and most < least:
        return NOTHING
    if least and not narrow(least=least):
        variant.report("minLength")
    if most is not None:
        source = variant.sources("maxLength")[0]
        if not text.like and not text.unlike:  # most dialects count without an automaton
            text = replace(text, most=most, source=source)
        elif not narrow(most=most, source=source):
            variant.report("maxLength")
    written = spell(text)
    return NOTHING if written.like and automaton(written) == () else written


def number_of(variant: Variant, *, is_integer: bool) -> Node:
    if variant.bounds:
        text = bounded(tuple(variant.bounds), is_integer=is_integer)
        states = variant.document.budget.automaton(text)
        if states is not None:
            # Without an exponent to go on with, a model that means 1e-5 would be left with 1.
            others = NOTHING if is_integer else scientific(tuple(variant.bounds))
            return named("bounded", lexeme(any_of([text, others]))) if states else NOTHING
        variant.report(*_BOUND_KEYWORDS)
    return INTEGER if is_integer else NUMBER


def constants_of(variant: Variant) -> list[Any]:
    """The listed values that the keywords beside the list allow too."""
    if not variant.has(*_BESIDE_A_LIST):
        return variant.constants or []
    strings = string_of(variant, Text()) if "string" in variant.types else NOTHING

    def is_allowed(value: Any) -> bool:
        kind = type_of(value)
        if kind in ("integer", "number"):
            return all(bound.admits(Decimal(str(value))) for bound in variant.bounds)
        if kind != "string":
            variant.report(*_CONTAINER_KEYWORDS.get(kind, ()))
            return True
        if not isinstance(strings, Text):
            return False
        if strings.like:
            return accepts(automaton(strings) or (), value)
        return strings.least <= len(value) and (strings.most is None or len(value) <= strings.most)

    return [value for value in variant.constants or () if is_allowed(value)]
