"""One tag per argument, with a raw value."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from .._core.description import Calls, Format, Params
from .._core.escapes import escaped
from .._core.schema import Shape
from .._core.template import around, holes
from .markers import after_arguments, exclusions
from .nodes import NOTHING, Literal, Node, choice, named, sequence
from .notations import JSON, PYTHON, other_than
from .raw import CONTAINERS, closed, report_lost_strings, strings_of
from .schemas import Document, Place
from .templates import filled
from .values import Values, hint_for, members_of, objects_of


class ParamsBody:
    def __init__(
        self, format: Format, style: Calls, body: Params, can_be_key: Callable[[str], bool]
    ) -> None:
        self._style, self._body, self._can_be_key = style, body, can_be_key
        self._head, self._closer = around(body.template, "value")
        self._is_typed = not {"type", "is_string"}.isdisjoint(holes(body.template))
        live = [self._head, self._closer, *after_arguments(format, style)]
        self._excludes = exclusions(format, live)
        self._json = Values(JSON, style.in_order)
        # The parser knows JSON's strings while it looks for the closer, but not Python's.
        self._python = Values(replace(PYTHON, excludes=self._excludes), style.in_order)

    def __call__(self, document: Document) -> Node:
        shape = Shape(document.schema)

        def member(key: str, place: Place) -> Node:
            if not self._can_be_key(key):
                return NOTHING
            return self._param(Literal(escaped(self._style, key)), place, shape.member(key))

        def others(keys: list[str], place: Place) -> Node:
            taken = list(dict.fromkeys([*keys, *sorted(shape.properties)]))
            undeclared = shape.member("".join(taken) + "?")
            return named("other", self._param(other_than(taken), place, undeclared), is_markup=True)

        separator, order = self._body.separator, self._style.in_order
        variants = objects_of(document.root)
        return choice(*[members_of(v, member, others, separator, order) for v in variants])

    def _param(self, key: Node, place: Place, shape: Shape) -> Node:
        """One tag. Its head may differ by type, and all scalars under one head are one lexeme."""
        excludes = (*map(Literal, self._body.guarded), *self._excludes)
        typed_by = None if self._is_typed else shape
        text = strings_of(place, excludes, typed_by)
        scalars: defaultdict[Node, list[Node]] = defaultdict(list)
        delimited: defaultdict[Node, list[Node]] = defaultdict(list)
        scalars[self._head_for(key, "string")].append(text)
        if self._body.guard:
            opener, closer = around(self._body.guard, "value")
            excludes, typed_by = (Literal(closer),), None
            guarded = closed(strings_of(place, excludes), closer + self._closer)
            delimited[self._head_for(key, "string")].append(sequence(opener, guarded))
        report_lost_strings(place, excludes, typed_by)
        for kind, node in self._not_strings(place):
            head = self._head_for(key, kind)
            if not self._is_typed and kind not in shape.types:
                continue  # the parser would leave it a string
            if kind in CONTAINERS:
                delimited[head].append(sequence(named(hint_for(place), node), self._closer))
            else:
                scalars[head].append(node)
        return choice(
            *[
                sequence(
                    head, choice(closed(choice(*scalars[head]), self._closer), *delimited[head])
                )
                for head in scalars | delimited
            ]
        )

    def _not_strings(self, place: Place) -> Iterator[tuple[str, Node]]:
        for variant in place.variants:
            as_json = self._json.by_kind(variant, but=("string", *self._body.as_python))
            yield from as_json.items()
            yield from self._python.by_kind(variant, but=("string", *as_json)).items()

    def _head_for(self, key: Node, kind: str) -> Node:
        is_string = "true" if kind == "string" else "false"
        wire_type = "number" if kind == "integer" else kind
        return filled(self._head, key=key, type=wire_type, is_string=is_string)
