"""Arguments as nested elements, typed by the schema."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..._core.description import Calls, Elements, Format
from ..._core.markers import value_sides
from ..._core.schema import Shape
from ..dialects.automaton import accepts, automaton
from ..nodes import EMPTY, NOTHING, Node, Repeat, Text, any_of, choice, named, options_of, sequence
from ..schema.document import Document, Place, Variant
from .markers import after_arguments, exclusions, raw_text
from .notations import ELEMENT_NAME, JSON, other_than
from .raw import CONTAINERS, closed, strings_of
from .templates import filled
from .values import Values, items_of, members_of, objects_of


class ElementsBody:
    def __init__(
        self, format: Format, style: Calls, body: Elements, can_be_key: Callable[[str], bool]
    ) -> None:
        self._style, self._body, self._can_be_key = style, body, can_be_key
        self._sides = value_sides(body)
        excludes = exclusions(format, [*self._sides, *after_arguments(format, style)])
        self._text = raw_text(excludes, self._sides.closer)
        self._insides: dict[tuple[Place, Shape], tuple[Node, Node]] = {}
        self._declared: dict[tuple[str, Place, Shape], Node] = {}
        self._json = Values(JSON)
        self._rules: dict[object, Node] = {}

    def __call__(self, document: Document) -> Node:
        shape = Shape(document.schema)
        members = [self._members(variant, shape) for variant in objects_of(document.root)]
        return named(f"{document.tool} arguments", choice(*members))

    def _element(self, key: Node | str, place: Place, shape: Shape) -> Node:
        if (place, shape) not in self._insides:
            self._insides[place, shape] = self._inside(place, shape)
        leaf, children = self._insides[place, shape]
        opener, closer = (filled(side, key=key) for side in self._sides)
        return sequence(opener, any_of([closed(leaf, closer), sequence(children, closer)]))

    def _inside(self, place: Place, shape: Shape) -> tuple[Node, Node]:
        """What only the closer ends, and child elements."""
        text, empty = strings_of(place, self._text, shape), _empty(place, shape)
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
            return choice(text, *scalars, empty), NOTHING
        return choice(text, *scalars), choice(children, empty)

    def _children(self, place: Place, shape: Shape) -> Node:
        """One child element or more."""
        if place.is_flat:
            return NOTHING
        members = [shape.member(key).types for key in sorted(shape.properties)]
        identity = place, shape.types, shape.item(0).types, *members
        if identity not in self._rules:
            self._rules[identity] = place.defer(partial(self._define_children, place, shape))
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
        item = self._body.item
        may_be_list = is_nested and ("array" in shape.types or "object" not in shape.types)

        def member(key: str, place: Place) -> Node:
            if not self._can_be_key(key) or (may_be_list and key == item):
                return NOTHING
            known = key, place, shape.member(key)
            if known not in self._declared:
                self._declared[known] = named(key, self._element(*known))
            return self._declared[known]

        def others(keys: list[str], place: Place) -> Node:
            # A closer repeats its key, and no context-free grammar can see that it is the same.
            variant.report_open()
            taken = list(dict.fromkeys([*keys, *sorted(shape.properties), *[item] * may_be_list]))
            undeclared = shape.member("".join(taken) + "?")
            return named("other", self._element(other_than(taken, ELEMENT_NAME), place, undeclared))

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
