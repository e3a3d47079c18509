"""A call's arguments, in each kind of body."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

from .._core.description import Body, Calls, Elements, Envelope, Format, Json, Keywords, Params
from .._core.schema import Shape
from .._core.template import around, holes
from .markers import after_arguments, exclusions
from .nodes import (
    EMPTY,
    NOTHING,
    Node,
    Rule,
    choice,
    lexeme,
    named,
    sequence,
)
from .notations import JSON, PYTHON, Fenced, other_than
from .patterns import regex
from .raw import CONTAINERS, RawStrings, closed
from .schemas import Document, Place, Variant
from .templates import escaped, filled
from .values import Values, hint_for, items_of, members_of

_IDENTIFIER = regex(r"[A-Za-z_]\w*")


class Arguments(Protocol):
    def __call__(self, document: Document, /) -> Node: ...


def arguments_for(
    format: Format, style: Calls, body: Body, can_be_key: Callable[[str], bool]
) -> Arguments:
    if isinstance(body, Params):
        return _Params(format, style, body, can_be_key)
    if isinstance(body, Elements):
        return _Elements(format, style, body, can_be_key)
    if isinstance(body, Keywords):
        return _Keywords(style, can_be_key)
    notation = JSON if isinstance(body, Json | Envelope) else Fenced(body.quote, can_be_key)
    values = Values(notation, style.in_order)

    def arguments(document: Document) -> Node:
        node = named(f"{document.tool} arguments", values.object(document.root))
        return filled(body.template, json=node) if isinstance(body, Json) else node

    return arguments


def _objects(place: Place) -> list[Variant]:
    """The variants that are objects. Where each member is a tag, none can be listed whole."""
    variants = [variant for variant in place.variants if "object" in variant.types]
    for variant in variants:
        variant.report("enum", "const")
    return variants


class _Keywords:
    def __init__(self, style: Calls, can_be_key: Callable[[str], bool]) -> None:
        self._values = Values(PYTHON, style.in_order)
        self._style, self._can_be_key = style, can_be_key

    def __call__(self, document: Document) -> Node:
        members = partial(
            members_of,
            member=self._member,
            others=self._other,
            separator=self._values.comma,
            order=self._style.in_order,
        )
        inside = choice(*map(members, _objects(document.root)))
        return named(f"{document.tool} arguments", sequence("(", inside, ")"))

    def _member(self, key: str, place: Place) -> Node:
        if not self._can_be_key(key):
            return NOTHING
        return sequence(lexeme(f"{key}="), self._values.value(place))

    def _other(self, keys: list[str], place: Place) -> Node:
        return sequence(other_than(keys, _IDENTIFIER), "=", self._values.value(place))


class _Params:
    def __init__(
        self, format: Format, style: Calls, body: Params, can_be_key: Callable[[str], bool]
    ) -> None:
        self._style, self._body, self._can_be_key = style, body, can_be_key
        self._head, self._closer = around(body.template, "value")
        self._is_typed = not {"type", "is_string"}.isdisjoint(holes(body.template))
        live = [self._head, self._closer, *after_arguments(format, style)]
        self._strings = RawStrings(exclusions(format, live), body.guard, body.guarded)
        self._json = Values(JSON, style.in_order)
        # The parser knows JSON's strings while it looks for the closer, but not Python's.
        python = replace(PYTHON, excludes=self._strings.excludes)
        self._python = Values(python, style.in_order)

    def __call__(self, document: Document) -> Node:
        shape = Shape(document.schema)

        def member(key: str, place: Place) -> Node:
            if not self._can_be_key(key):
                return NOTHING
            return self._param(sequence(escaped(self._style, key)), place, shape.member(key))

        def others(keys: list[str], place: Place) -> Node:
            taken = list(dict.fromkeys([*keys, *sorted(shape.properties)]))
            unheard_of = "".join(taken) + "?"
            node = self._param(other_than(taken), place, shape.member(unheard_of))
            return named("other", node, is_markup=True)

        separator, order = self._body.separator, self._style.in_order
        variants = _objects(document.root)
        return choice(*[members_of(v, member, others, separator, order=order) for v in variants])

    def _param(self, key: Node, place: Place, shape: Shape) -> Node:
        """One tag, with a choice of types."""
        self._strings.report_losses(place)
        (_, text, _), *guarded = self._strings.of(place, None if self._is_typed else shape)
        # Each value is with those that have the same head, and scalars with scalars.
        scalars: dict[Node, list[Node]] = {self._head_for(key, "string"): [text]}
        ends: dict[Node, list[Node]] = {
            self._head_for(key, "string"): [
                sequence(opener, closed(node, closer + self._closer))
                for opener, node, closer in guarded
            ]
        }
        for kind, node in self._others(place, shape):
            head = self._head_for(key, kind)
            if kind in CONTAINERS:
                ends.setdefault(head, []).append(
                    sequence(named(hint_for(place), node), self._closer)
                )
            else:
                scalars.setdefault(head, []).append(node)
        for head, nodes in scalars.items():
            ends.setdefault(head, []).insert(0, closed(choice(*nodes), self._closer))
        return choice(*[sequence(head, choice(*nodes)) for head, nodes in ends.items()])

    def _others(self, place: Place, shape: Shape) -> list[tuple[str, Node]]:
        """The values that are not strings, as far as the parser would see that they are not."""
        found = []
        for variant in place.variants:
            as_json = self._json.by_kind(variant, but=("string", *self._body.as_python))
            as_python = self._python.by_kind(variant, but=("string", *as_json))
            found += [*as_json.items(), *as_python.items()]
        return found if self._is_typed else _readable(found, shape)

    def _head_for(self, key: Node, kind: str) -> Node:
        is_string = "true" if kind == "string" else "false"
        wire_type = "number" if kind == "integer" else kind
        return filled(self._head, key=key, type=wire_type, is_string=is_string)


def _readable(values: list[tuple[str, Node]], shape: Shape) -> list[tuple[str, Node]]:
    return [(kind, node) for kind, node in values if kind in shape.types]


class _Elements:
    def __init__(
        self, format: Format, style: Calls, body: Elements, can_be_key: Callable[[str], bool]
    ) -> None:
        self._style, self._body, self._can_be_key = style, body, can_be_key
        live = [*around(body.template, "value"), *after_arguments(format, style)]
        self._strings = RawStrings(exclusions(format, live))
        self._json = Values(JSON)
        self._rules: dict[object, Node] = {}

    def __call__(self, document: Document) -> Node:
        return choice(*[self._members(v, Shape(document.schema)) for v in _objects(document.root)])

    def _element(self, key: str, place: Place, shape: Shape) -> Node:
        opener, closer = (
            side.replace("$key", key) for side in around(self._body.template, "value")
        )
        self._strings.report_losses(place)
        [(_, text, _)] = self._strings.of(place, shape)
        found = [self._json.by_kind(v, but=("string", *CONTAINERS)).items() for v in place.variants]
        scalars = _readable([pair for pairs in found for pair in pairs], shape)
        leaves = [text, *[node for _, node in scalars]]
        if self._can_be_empty(place, shape):
            leaves.append(EMPTY)
        children = sequence(self._children(place, shape), closer)
        return sequence(opener, choice(closed(choice(*leaves), closer), children))

    def _can_be_empty(self, place: Place, shape: Shape) -> bool:
        """Whether the place admits the one thing that the parser takes an empty element for."""
        if not shape.types or "string" in shape.types:
            return False
        for kind in (*CONTAINERS, "null"):
            if kind in shape.types:
                return any(_admits_empty(variant, kind) for variant in place.variants)
        return False

    def _children(self, place: Place, shape: Shape) -> Node:
        """One child element or more."""
        if all(set(CONTAINERS).isdisjoint(variant.types) for variant in place.variants):
            return NOTHING
        members = [shape.member(key).types for key in sorted(shape.properties)]
        identity = place, shape.types, shape.item(0).types, *members
        if identity not in self._rules:
            define = partial(self._define_children, place, shape)
            self._rules[identity] = Rule(hint_for(place), define)
        return self._rules[identity]

    def _define_children(self, place: Place, shape: Shape) -> Node:
        def item(position: int, place: Place) -> Node:
            return named("item", self._element(self._body.item, place, shape.item(position)))

        options = [self._members(v, shape, at_least_one=True) for v in _objects(place)]
        for variant in place.variants:
            if "array" in variant.types:
                variant.report("enum", "const")
                options.append(items_of(variant, item, "", at_least_one=True))
        return choice(*options)

    def _members(self, variant: Variant, shape: Shape, *, at_least_one: bool = False) -> Node:
        may_be_list = at_least_one and ("array" in shape.types or "object" not in shape.types)

        def member(key: str, place: Place) -> Node:
            if not self._can_be_key(key) or (may_be_list and key == self._body.item):
                return NOTHING
            return self._element(key, place, shape.member(key))

        def others(keys: list[str], place: Place) -> Node:
            # A closer repeats its key, which no context-free grammar can do for every key.
            variant.report_closed()
            return NOTHING

        order = self._style.in_order
        return members_of(variant, member, others, "", order=order, at_least_one=at_least_one)


def _admits_empty(variant: Variant, kind: str) -> bool:
    if kind not in variant.types:
        return False
    if variant.constants is not None:
        return {"array": [], "object": {}, "null": None}[kind] in variant.constants
    if kind == "array":
        return not variant.counts("minItems", "maxItems")[0]
    return kind == "null" or not any(variant.keys.values())
