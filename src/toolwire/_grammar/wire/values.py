"""The values that a schema admits, in a notation that has brackets: JSON, Python or a struct."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import starmap
from typing import Any, TypeAlias

from ..budget import Budget
from ..nodes import (
    NOTHING,
    Node,
    Rule,
    any_of,
    choice,
    joined,
    lexeme,
    named,
    optional,
    repeat,
    sequence,
    some_of,
)
from ..schema.document import Document, Place, Variant
from ..schema.numbers import numerals
from ..schema.scalars import constants_of, number_of
from ..schema.subschemas import type_of
from .notations import Notation

Order: TypeAlias = Callable[[Iterable[str]], list[str]]

_ANYTHING = Document(None, {}, Budget()).root


def kinds_of(variant: Variant) -> list[str]:
    """The types to write. Integers are among the numbers."""
    return [kind for kind in variant.types if kind != "integer" or "number" not in variant.types]


def constants_by_kind(variant: Variant) -> dict[str, list[Any]]:
    if variant.types == ("string",):
        return {"string": constants_of(variant)}
    groups: dict[str, list[Any]] = {}
    for value in constants_of(variant):
        groups.setdefault(type_of(value), []).append(value)
    return groups


def objects_of(place: Place) -> list[Variant]:
    """The variants that are objects, for a body in which none can be listed whole."""
    variants = [variant for variant in place.variants if "object" in variant.types]
    for variant in variants:
        variant.report("enum", "const")
    return variants


def members_of(
    variant: Variant,
    member: Callable[[str, Place], Node],
    others: Callable[[list[str], Place], Node],
    separator: Node | str,
    order: Order,
    *,
    at_least_one: bool = False,
) -> Node:
    """An object's members: the declared ones in order, then any others that are offered."""
    members = []
    for key in order(variant.keys):
        place = variant.member(key)
        node = member(key, place)
        if node is NOTHING and place.variants:  # the format cannot carry it
            variant.report("properties")
        members.append((node, variant.keys[key]))
    if variant.is_open:
        other = others(list(variant.keys), variant.member(None))
        members.append((joined(other, separator), False))
    return some_of(members, separator, at_least_one=at_least_one)


class Values:
    """Writes the values of one grammar, and keeps one rule for each place in a schema."""

    def __init__(self, notation: Notation, order: Order = list) -> None:
        self._notation, self._order = notation, order
        self._space = notation.space
        self._rules: dict[Place, Node] = {}
        self._members: dict[tuple[str, Place], Node] = {}

    def value(self, place: Place) -> Node:
        place = place if place.parts else _ANYTHING
        if place not in self._rules:
            if place.is_flat:
                node = self._options(place)
                self._rules[place] = node if isinstance(node, Rule) else named(place.hint, node)
            else:
                self._rules[place] = place.defer(lambda: self._options(place))
        return self._rules[place]

    def _options(self, place: Place) -> Node:
        return choice(*[node for v in place.variants for node in self.by_kind(v).values()])

    def by_kind(self, variant: Variant, *, but: tuple[str, ...] = ()) -> dict[str, Node]:
        """What the variant admits of each type."""
        if variant.constants is None:
            return {k: self._of_kind(variant, k) for k in kinds_of(variant) if k not in but}
        groups = constants_by_kind(variant).items()
        constant = partial(self._constant, with_fraction=variant.takes_fractions)
        return {
            kind: any_of([*map(constant, values)]) for kind, values in groups if kind not in but
        }

    def object(self, place: Place) -> Node:
        """Only the objects among the values."""
        others = ("string", "number", "integer", "boolean", "null", "array")
        return choice(*[self.by_kind(v, but=others).get("object", NOTHING) for v in place.variants])

    def _of_kind(self, variant: Variant, kind: str) -> Node:
        if kind == "string":
            return self._notation.string(variant)
        if kind in ("number", "integer"):
            return number_of(variant, is_integer=kind == "integer")
        if kind == "array":
            items = items_of(variant, lambda _, place: self._spaced(place), ",")
            return self._bracketed("[", items, "]")
        if kind == "object":
            members = members_of(variant, self._member, self._other, ",", self._order)
            return self._bracketed("{", members, "}")
        return choice(*map(self._constant, [True, False] if kind == "boolean" else [None]))

    def _member(self, key: str, place: Place) -> Node:
        if (member := self._members.get((key, place))) is None:
            member = named(
                key, sequence(self._space, self._notation.key(key), self._space, self.value(place))
            )
            self._members[key, place] = member
        return member

    def _other(self, keys: list[str], place: Place) -> Node:
        key = self._notation.other_key(keys)
        return named("member", sequence(self._space, key, self._spaced(place)))

    def _spaced(self, place: Place) -> Node:
        return sequence(self._space, self.value(place))

    def _bracketed(self, opener: str, inside: Node, closer: str) -> Node:
        return sequence(opener, inside, self._space, closer)

    def _constant(self, value: Any, *, with_fraction: bool = True) -> Node:
        if isinstance(value, str):
            return self._notation.constant(value)
        if value is None or isinstance(value, bool):
            return lexeme(choice(*self._notation.words[value]))
        if isinstance(value, dict):
            keys = self._order(value)
            items = [
                sequence(self._notation.key(key), self._space, self._constant(value[key]))
                for key in keys
            ]
        elif isinstance(value, list | tuple):
            items = list(map(self._constant, value))
        else:
            return lexeme(choice(*numerals(value, with_fraction=with_fraction)))
        opener, closer = "{}" if isinstance(value, dict) else "[]"
        return self._bracketed(
            opener, some_of([(sequence(self._space, item), True) for item in items], ","), closer
        )


def items_of(
    variant: Variant,
    item: Callable[[int, Place], Node],
    separator: Node | str,
    *,
    at_least_one: bool = False,
) -> Node:
    """An array's items, as many as it may have."""
    least, most = variant.counts("minItems", "maxItems")
    least = max(least, int(at_least_one))
    *leading, rest = starmap(item, enumerate(variant.items()))
    if most is not None and most < least:
        return NOTHING
    if not leading:
        return joined(rest, separator, least, most)
    leading = leading[:most]
    left = None if most is None else most - len(leading)
    tail = repeat(sequence(separator, rest), max(least - len(leading), 0), left)
    for position in reversed(range(len(leading))):
        tail = sequence(separator if position else "", leading[position], tail)
        tail = tail if position < least else named("items", optional(tail))
    return tail
