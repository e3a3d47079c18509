"""One tag per argument, with a raw value."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from ..._core.description import Calls, Format, Params
from ..._core.escapes import escaped
from ..._core.markers import guard_sides, value_sides
from ..._core.schema import Shape
from ..._core.template import HOLE, fill, holes
from ..nodes import NOTHING, Literal, Node, Text, any_of, choice, named, sequence
from ..schema.document import Document, Place
from .markers import after_arguments, exclusions, last_of_head, openers_in_value, raw_text
from .notations import JSON, PYTHON, other_than
from .raw import CONTAINERS, closed, strings_of
from .templates import filled
from .values import Values, members_of, objects_of


class ParamsBody:
    def __init__(
        self,
        format: Format,
        style: Calls,
        body: Params,
        can_be_key: Callable[[str], bool],
        *,
        reads_unframed: bool,
    ) -> None:
        self._style, self._body, self._can_be_key = style, body, can_be_key
        self._head, self._closer = value_sides(body)
        self._is_typed = not {"type", "is_string"}.isdisjoint(holes(body.template))
        markup = [self._head, *last_of_head(self._head), self._closer]
        excludes = exclusions(format, [*markup, *after_arguments(format, style)])
        self._text = raw_text([*map(Literal, body.guarded), *excludes], self._closer)
        # Before a declared key a closer always counts. Before any other, the parser is warier.
        self._before_declared = replace(self._text, needs_framing=not reads_unframed)
        # Some markup must stay after a key, to tell it from the start of a longer one.
        has_spare = len(HOLE.split(self._head)[-1]) > 1
        self._in_sole_variant = replace(self._before_declared, may_begin_early=has_spare)
        wary = dict.fromkeys([*self._text.excludes, *openers_in_value(format, self._head)])
        self._before_undeclared = replace(self._text, excludes=tuple(wary))
        self._params: dict[tuple[str, Place, Shape, Text], Node] = {}
        self._values: dict[tuple[Place, Shape, Text], dict[str, Node]] = {}
        self._json = Values(JSON, style.in_order)
        # The parser knows JSON's strings while it looks for the closer, but not Python's.
        self._python = Values(replace(PYTHON, excludes=excludes, follows=None), style.in_order)

    def __call__(self, document: Document) -> Node:
        shape, variants = Shape(document.schema), objects_of(document.root)
        text = self._before_declared
        if any(v.is_open or not shape.properties.issuperset(v.keys) for v in variants):
            text = self._before_undeclared if shape.properties else self._text
        elif len(variants) == 1:  # of several, each may have its own value after the same opener
            text = self._in_sole_variant

        def member(key: str, place: Place) -> Node:
            known = key, place, shape.member(key), text
            if known not in self._params:
                self._params[known] = self._declared(*known)
            return self._params[known]

        def others(keys: list[str], place: Place) -> Node:
            taken = list(dict.fromkeys([*keys, *sorted(shape.properties)]))
            undeclared = shape.member("".join(taken) + "?")
            return named("other", self._param(other_than(taken), place, undeclared, text))

        separator, order = self._body.separator, self._style.in_order
        members = [members_of(v, member, others, separator, order) for v in variants]
        return named(f"{document.tool} arguments", choice(*members))

    def _declared(self, key: str, place: Place, shape: Shape, text: Text) -> Node:
        if not self._can_be_key(key):
            return NOTHING
        spelled = Literal(escaped(self._style, key))
        return named(key, self._param(spelled, place, shape, text))

    def _param(self, key: Node, place: Place, shape: Shape, text: Text) -> Node:
        """One tag. Its head may differ by type."""
        known = place, shape, text
        if (values := self._values.get(known)) is None:
            values = self._values[known] = self._values_by_head(*known)
        return any_of([filled(f"{head}$value", key=key, value=v) for head, v in values.items()])

    def _values_by_head(self, place: Place, shape: Shape, text: Text) -> dict[str, Node]:
        """Each with its closer. All scalars under one head are one lexeme."""
        typed_by = None if self._is_typed else shape
        scalars: defaultdict[str, list[Node]] = defaultdict(list)
        delimited: defaultdict[str, list[Node]] = defaultdict(list)
        strings = strings_of(place, text, typed_by, has_fallback=bool(self._body.guard))
        scalars[self._head_for("string")].append(strings)
        if self._body.guard:
            opener, closer = guard_sides(self._body)
            strings = strings_of(place, raw_text([Literal(closer)], closer))
            guarded = sequence(opener, closed(strings, closer + self._closer))
            delimited[self._head_for("string")].append(guarded)
        for kind, node in self._not_strings(place):
            if not self._is_typed and kind not in shape.types:
                continue  # the parser would leave it a string
            if kind in CONTAINERS:
                delimited[self._head_for(kind)].append(sequence(node, self._closer))
            else:
                scalars[self._head_for(kind)].append(node)
        values = {
            head: choice(closed(choice(*scalars[head]), self._closer), *delimited[head])
            for head in scalars | delimited
        }
        return {head: named(place.hint, node) for head, node in values.items() if node != NOTHING}

    def _not_strings(self, place: Place) -> Iterator[tuple[str, Node]]:
        for variant in place.variants:
            if variant.types == ("string",):
                continue
            as_json = self._json.by_kind(variant, but=("string", *self._body.as_python))
            yield from as_json.items()
            if self._body.as_python:
                yield from self._python.by_kind(variant, but=("string", *as_json)).items()

    def _head_for(self, kind: str) -> str:
        """The head's template, with only the key left to fill."""
        if not self._is_typed:
            return self._head
        is_string = "true" if kind == "string" else "false"
        wire_type = "number" if kind == "integer" else kind
        return fill(self._head, key="${key}", type=wire_type, is_string=is_string)
