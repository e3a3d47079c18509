"""Arguments as nested elements, typed by the schema."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from .._core.description import Calls, Elements, Format
from .._core.schema import Shape
from .._core.template import around, fill
from .automaton import accepts, automaton
from .markers import after_arguments, exclusions
from .nodes import EMPTY, NOTHING, Node, Repeat, Rule, Text, choice, named, options_of, sequence
from .notations import JSON
from .raw import CONTAINERS, closed, report_lost_strings, strings_of
from .schemas import Document, Place, Variant
from .values import Values, hint_for, items_of, members_of, objects_of


class ElementsBody:
    def __init__(
        self, format: Format, style: Calls, body: Elements, can_be_key: Callable[[str], bool]
    ) -> None:
        self._style, self._body, self._can_be_key = style, body, can_be_key
        self._sides = around(body.template, "value")
        self._excludes = exclusions(format, [*self._sides, *after_arguments(format, style)])
        self._json = Values(JSON)
        self._rules: dict[object, Node] = {}

    def __call__(self, document: Document) -> Node:
        shape = Shape(document.schema)
        return choice(*[self._members(variant, shape) for variant in objects_of(document.root)])

    def _element(self, key: str, place: Place, shape: Shape) -> Node:
        opener, closer = (fill(side, key=key) for side in self._sides)
        report_lost_strings(place, self._excludes, shape)
        text, empty = strings_of(place, self._excludes, shape), _empty(place, shape)
        children = self._children(place, shape)
        if children != NOTHING:  # a lexer would take a child's marker for the end of empty text
            text, empty_text = _split_off_empty(text)
            empty = choice(empty, empty_text)
        scalars = [
            node
            for variant in place.variants
            for kind, node in self._json.by_kind(variant, but=("string", *CONTAINERS)).items()
            if kind in shape.types
        ]
        if children == NOTHING:
            return sequence(opener, closed(choice(text, *scalars, empty), closer))
        leaf = closed(choice(text, *scalars), closer)
        return sequence(opener, choice(leaf, sequence(choice(children, empty), closer)))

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

        options = [self._members(variant, shape, is_nested=True) for variant in objects_of(place)]
        for variant in place.variants:
            if "array" in variant.types:
                variant.report("enum", "const")
                options.append(items_of(variant, item, "", at_least_one=True))
        return choice(*options)

    def _members(self, variant: Variant, shape: Shape, *, is_nested: bool = False) -> Node:
        may_be_list = is_nested and ("array" in shape.types or "object" not in shape.types)

        def member(key: str, place: Place) -> Node:
            if not self._can_be_key(key) or (may_be_list and key == self._body.item):
                return NOTHING
            return self._element(key, place, shape.member(key))

        def others(keys: list[str], place: Place) -> Node:
            # A closer repeats its key, which no context-free grammar can do for every key.
            variant.report_closed()
            return NOTHING

        return members_of(variant, member, others, "", self._style.in_order, at_least_one=is_nested)


def _empty(place: Place, shape: Shape) -> Node:
    """No text, if the place admits the one thing that the parser takes an empty element for."""
    if "string" not in shape.types:
        for kind in (*CONTAINERS, "null"):
            if kind in shape.types:
                return EMPTY if any(_admits_empty(v, kind) for v in place.variants) else NOTHING
    return NOTHING


def _admits_empty(variant: Variant, kind: str) -> bool:
    if kind not in variant.types:
        return False
    if variant.constants is not None:
        return {"array": [], "object": {}, "null": None}[kind] in variant.constants
    if kind == "array":
        return not variant.counts("minItems", "maxItems")[0]
    return kind == "null" or not any(variant.keys.values())


def _split_off_empty(strings: Node) -> tuple[Node, Node]:
    """The strings that are not empty, and the empty one if it is among them."""
    has_empty = isinstance(strings, Repeat) or strings == EMPTY
    options = []
    for option in options_of(strings.item if isinstance(strings, Repeat) else strings):
        if isinstance(option, Text):
            has_empty |= accepts(automaton(replace(option, most=None)) or (), "")
            longer = replace(option, least=max(option.least, 1))
            option = longer if automaton(replace(longer, most=None)) and longer.most != 0 else EMPTY
        if option != EMPTY:
            options.append(option)
    return choice(*options), EMPTY if has_empty else NOTHING
