"""A JSON Schema as a list of plain alternatives at each place, and what they leave unenforced."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cached_property
from itertools import repeat
from typing import Any

from ..._core import exact_json
from ..._core.errors import GrammarError
from ..._core.limits import MAX_DEPTH
from ..._core.schema import Schema, Shape, resolve
from ..budget import MAX_COUNT, MAX_PATH, MAX_VARIANTS, Budget
from ..nodes import NOTHING, Node, Rule, Unenforced
from ..traversal import without_dead_ends
from .numbers import Bound
from .subschemas import (
    TYPES,
    Part,
    identity,
    if_plain,
    implied_types,
    is_simple,
    path_step,
    stated_types,
    type_of,
    types_in_all,
)

# Keywords that no context-free grammar follows, by the type that they speak of.
_BEYOND_GRAMMARS = {
    None: "not if $dynamicRef $recursiveRef",
    "integer": "multipleOf",
    "array": "uniqueItems contains unevaluatedItems",
    "object": "minProperties maxProperties propertyNames patternProperties dependencies "
    "dependentRequired dependentSchemas unevaluatedProperties",
}

_ANY_BEYOND_GRAMMARS = frozenset(" ".join(_BEYOND_GRAMMARS.values()).split())
_NO_DEMANDS: tuple[object, ...] = (True, {})


class Document:
    """One tool's schema, or the answer's."""

    def __init__(self, tool: str | None, schema: Schema, budget: Budget) -> None:
        self.tool, self.schema, self.budget = tool, schema, budget
        self.unenforced: dict[Unenforced, None] = {}
        self.untyped: list[tuple[Place, Shape]] = []
        """Where only the schema tells the parser a string from another value."""
        self._places: dict[tuple[str, ...], Place] = {}
        self._twins: list[tuple[Part, Place]] = []
        self.deferred: list[Rule] = []
        self._has_unions = self._has_refs = False
        self.root = self.place([Part(schema, "#")])

    def place(self, parts: list[Part]) -> "Place":
        """The place at which all these schemas apply. The same schemas give the same object."""
        if len(parts) == 1 and not self._has_unions and (said := if_plain(parts[0].schema)):
            return self._twin(parts[0], said)
        by_path = {part.path: part for part in parts if part.schema not in _NO_DEMANDS}
        key = tuple(sorted(by_path))
        if key not in self._places:
            self._places[key] = Place(self, list(by_path.values()))
        return self._places[key]

    def _twin(self, part: Part, said: str) -> "Place":
        """Most arguments say no more than a type, and all that say the same share one place.

        Not inside a union, where the other branches bear on how a value is read.
        """
        if (place := self.budget.plain_places.get(said)) is None:
            place = Place(Document(None, {}, self.budget), [Part(part.schema, "#")])
            place.hint, self.budget.plain_places[said] = part.schema["type"], place
        self._twins.append((part, place))
        return place

    def report(self, part: Part, keyword: str) -> None:
        self.unenforced[Unenforced(self.tool, part.path, keyword)] = None

    def leave_out(self, keyword: str) -> None:
        """The grammar has no call to this tool, so nothing else is to be said of its schema."""
        self.unenforced = {Unenforced(self.tool, "#", keyword): None}
        self._twins, self.untyped, self._has_unions = [], [], False

    def finish_reports(self) -> None:
        """What shows only once the grammar is written."""
        for part, place in self._twins:
            for note in place.document.unenforced:
                self.report(part, note.keyword)
        if self._has_unions:
            self._report_overlaps()

    def _report_overlaps(self) -> None:
        """A `oneOf` is taken for an `anyOf`, which is the same if no value fits two branches."""
        for place in list(self._places.values()):
            holders: dict[str, tuple[Part, list[Variant]]] = {}
            for variant in place.variants:
                for part in variant.holders("oneOf"):
                    holders.setdefault(part.path, (part, []))[1].append(variant)
            for part, variants in holders.values():
                if not _are_disjoint(variants):
                    self.report(part, "oneOf")

    def without_dead_ends(self, node: Node) -> Node:
        """Defines the rules that were put off. Only an empty one or a `$ref` can lead nowhere."""
        is_empty = [rule.body is NOTHING for rule in self.deferred]  # each may put off more
        return without_dead_ends(node) if self._has_refs or any(is_empty) else node

    def listed_strings(self) -> set[str]:
        variants = [variant for place in self._places.values() for variant in place.variants]
        return {value for v in variants for value in v.constants or () if isinstance(value, str)}

    def spend(self, parts: int) -> None:
        self.budget.parts -= parts
        if self.budget.parts < 0:
            raise self.error("makes the grammar too large")

    def error(self, fault: str) -> GrammarError:
        owner = "response_format" if self.tool is None else f"tool {self.tool!r}"
        return GrammarError(f"the schema of {owner} {fault}")

    def expand(self, parts: list[Part], above: tuple[str, ...] = ()) -> list[list[Part]]:
        """The ways to satisfy all the parts, each a list of schemas that hold no choice."""
        if len(above) > MAX_DEPTH:
            raise self.error(f"nests $ref and unions more than {MAX_DEPTH} deep")
        if len(parts) == 1 and not above and is_simple(parts[0]):
            self.spend(1)
            return [parts]
        ways: list[list[Part]] = [[]]
        for part in parts:
            for options in self._factors(part, above):
                if len(ways) * len(options) > MAX_VARIANTS:
                    raise self.error(f"has more than {MAX_VARIANTS} alternatives at {part.path}")
                ways = [way + option for way in ways for option in options]
                self.spend(sum(map(len, ways)))
        return ways

    def _factors(self, part: Part, above: tuple[str, ...]) -> Iterator[list[list[Part]]]:
        if part.schema is False or part.path in above:
            yield []
            return
        if part.schema is True:
            return
        if not isinstance(part.schema, dict):
            raise self.error(f"has {part.schema!r:.40} at {part.path}, where a schema should be")
        if part.path.count("/") > MAX_PATH:
            raise self.error("is nested too deeply")
        above = (*above, part.path)
        yield [[part]]
        if "$ref" in part.schema:
            yield self.expand(self._target(part), above)
        for keyword in ("allOf", "anyOf", "oneOf"):
            if keyword not in part.schema:
                continue
            if not part.has(keyword, list):
                raise self.error(f"has {keyword} at {part.path}, but not as a list")
            items = [part.child(keyword, n) for n in range(len(part.schema[keyword]))]
            if keyword == "allOf":
                yield self.expand(items, above)
            else:
                self._has_unions = True
                yield [way for item in items for way in self.expand([item], above)]

    def _target(self, part: Part) -> list[Part]:
        reference = part.schema["$ref"]
        target = resolve(self.schema, reference)
        if target is not None:
            self._has_refs = True
            return [Part(target, reference)]
        if str(reference).startswith("#/"):
            raise self.error(f"refers to {reference!r}, which is not in it")
        self.report(part, "$ref")
        return []


class Place:
    """A value that some schemas speak of."""

    def __init__(self, document: Document, parts: list[Part]) -> None:
        self.document, self.parts = document, parts
        self.hint = parts[0].path.rpartition("/")[2] if parts else "any"
        self._variants: list[Variant] | None = None

    @property
    def variants(self) -> "list[Variant]":
        if self._variants is None:
            ways = self.document.expand(self.parts)
            self._variants = [v for way in ways if (v := Variant(self.document, way)).types]
            for variant in self._variants:
                variant.report_the_rest()
        return self._variants

    @property
    def is_flat(self) -> bool:
        return not any("array" in v.types or "object" in v.types for v in self.variants)

    def defer(self, define: Callable[[], Node]) -> Rule:
        """A rule that is defined later, since it may hold itself or be nested very deeply."""
        rule = Rule(self.hint, define)
        if self.parts:  # otherwise any value will do, and the place may be shared
            self.document.deferred.append(rule)
        return rule


class Variant:
    """One alternative at a place: schemas that all apply, with no choice left in them."""

    def __init__(self, document: Document, parts: list[Part]) -> None:
        self.document, self._parts = document, parts
        if len(parts) == 1:
            self._holders: dict[str, list[Part]] = dict.fromkeys(parts[0].schema, parts)
        else:
            self._holders = {}
            for part in parts:
                for keyword in part.schema:
                    self._holders.setdefault(keyword, []).append(part)
        self.types = self._stated_types()
        self.takes_fractions = "number" in self.types
        self.constants = self._listed_values() if self.has("enum", "const") else None
        """The values that `enum` and `const` leave, if either is given."""
        if self.constants is not None:
            listed = set(map(type_of, self.constants))
            self.types = tuple(name for name in self.types if name in listed)

    def _stated_types(self) -> tuple[str, ...]:
        stated = [types for part in self.holders("type") if (types := stated_types(part))]
        if not stated and not self.has("enum", "const"):
            implied = frozenset().union(*map(implied_types, self._parts))
            stated = [implied] if implied else []
        return types_in_all(frozenset(stated))

    def has(self, *keywords: str) -> bool:
        return not self._holders.keys().isdisjoint(keywords)

    def holders(self, keyword: str) -> list[Part]:
        return self._holders.get(keyword, [])

    def sources(self, *keywords: str) -> list[Unenforced]:
        """What to report if these keywords are left out."""
        tool = self.document.tool
        return [Unenforced(tool, part.path, k) for k in keywords for part in self.holders(k)]

    def report(self, *keywords: str) -> None:
        if self.has(*keywords):
            self.document.unenforced |= dict.fromkeys(self.sources(*keywords))

    def report_open(self) -> None:
        """Report that undeclared keys are not followed exactly."""
        for part in (self.holders("additionalProperties") or self._parts)[:1]:
            self.document.report(part, "additionalProperties")

    def report_the_rest(self) -> None:
        has_any = not _ANY_BEYOND_GRAMMARS.isdisjoint(self._holders)
        for kind, keywords in _BEYOND_GRAMMARS.items() if has_any else ():
            for keyword in keywords.split() if kind is None or kind in self.types else ():
                for part in self.holders(keyword):
                    is_idle = keyword == "uniqueItems" and not part.schema[keyword]
                    if not is_idle:
                        self.document.report(part, keyword)
        for part in self.holders("type"):
            if not stated_types(part):
                self.document.report(part, "type")

    def valid(self, keyword: str, kind: Any) -> Iterator[tuple[Part, Any]]:
        """Each use of the keyword that has a value of this kind. Any other use is reported."""
        for part in self.holders(keyword):
            if part.has(keyword, kind):
                yield part, part.schema[keyword]
            elif part.schema[keyword] is not None:
                self.document.report(part, keyword)

    def _listed_values(self) -> list[Any] | None:
        lists = [values for _, values in self.valid("enum", list | tuple)]
        lists += [[part.schema["const"]] for part in self.holders("const")]
        if not lists:
            return None
        if len(lists) == 1 and set(map(type, lists[0])) == {str}:  # as most lists are
            self.document.spend(len(lists[0]) // 10)
            return list(dict.fromkeys(lists[0])) if "string" in self.types else []
        try:
            keyed = [{identity(value): value for value in values} for values in lists]
        except (TypeError, ValueError, RecursionError):
            raise self.document.error("lists a value that is not JSON") from None
        self.document.spend(sum(map(len, keyed)) // 10)
        if exact_json.is_too_deep(" ".join(keyed[0])):
            raise self.document.error("lists a value that is nested too deeply")
        shared = set(keyed[0]).intersection(*keyed[1:])
        return [v for key, v in keyed[0].items() if key in shared and type_of(v) in self.types]

    def counts(self, least_keyword: str, most_keyword: str) -> tuple[int, int | None]:
        found: dict[str, list[int]] = {least_keyword: [], most_keyword: []}
        for keyword, counts in found.items():
            for part, count in self.valid(keyword, int | float):
                if 0 <= count <= MAX_COUNT:
                    counts.append(int(count))
                else:
                    self.document.report(part, keyword)
        return max(found[least_keyword], default=0), min(found[most_keyword], default=None)

    @cached_property
    def bounds(self) -> list[Bound]:
        bounds = []
        for plain, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            for keyword in (plain, exclusive):
                for part, value in self.valid(keyword, int | float):
                    if not abs(value) < 10**40 or 0 < abs(value) < 1e-20:
                        self.document.report(part, keyword)
                    elif not isinstance(value, bool):  # draft 4 marks `minimum` with a boolean
                        is_exclusive = keyword == exclusive or part.schema.get(exclusive) is True
                        bounds.append(Bound(Decimal(str(value)), plain == "minimum", is_exclusive))
        return bounds

    @cached_property
    def keys(self) -> dict[str, bool]:
        """Each key that is declared or required, in order, and whether it is required."""
        declared = [key for _, properties in self.valid("properties", dict) for key in properties]
        required = [key for _, keys in self.valid("required", list | tuple) for key in keys]
        if not all(map(isinstance, declared + required, repeat(str))):
            raise self.document.error("has a property whose name is not a string")
        return dict.fromkeys(declared, False) | dict.fromkeys(required, True)

    def member(self, key: str | None) -> Place:
        """The place of a key's value. None is any key that is not declared."""
        self.document.spend(len(self._parts))
        parts = []
        for part in self._parts:
            declared = part.schema.get("properties")
            if isinstance(declared, dict) and key is not None and key in declared:
                parts.append(Part(declared[key], f"{part.path}/properties/{path_step(key)}"))
            elif part.schema.get("patternProperties"):
                continue
            elif part.has("additionalProperties", dict | bool):
                parts.append(part.child("additionalProperties"))
        return self.document.place(parts)

    @property
    def is_open(self) -> bool:
        """Whether other keys are offered: if the schema asks for them, or declares none."""
        others = [p.schema["additionalProperties"] for p in self.holders("additionalProperties")]
        if self.holders("patternProperties"):
            return True
        if others:
            return False not in others
        is_top = any(part.path == "#" for part in self._parts)
        return not self.keys and not (is_top and self.holders("properties"))

    def items(self) -> list[Place]:
        """The places of an array's leading items, and last the place of all the others."""
        tuples = []
        for part in self._parts:
            is_old = part.has("items", list)  # before 2020, `items` could be a list
            leading, rest = ("items", "additionalItems") if is_old else ("prefixItems", "items")
            length = len(part.schema[leading]) if part.has(leading, list) else 0
            others = part.child(rest) if part.schema.get(rest) is not None else Part(True, "")
            tuples.append([*[part.child(leading, n) for n in range(length)], others])
        longest = max(map(len, tuples), default=1)
        if longest > MAX_VARIANTS:
            raise self.document.error(f"has a tuple of {MAX_VARIANTS} items or more")
        return [
            self.document.place([parts[min(n, len(parts) - 1)] for parts in tuples])
            for n in range(longest)
        ]


def _are_disjoint(variants: list[Variant]) -> bool:
    """Whether types, listed values or one required key plainly tell the variants apart."""
    for kind in TYPES:
        rivals = [variant for variant in variants if kind in variant.types]
        if len(rivals) > 1 and not _list_other_values(rivals):
            keys = rivals[0].keys if kind == "object" else {}
            if not any(
                all(rival.keys.get(key) for rival in rivals)
                and _list_other_values([v for rival in rivals for v in rival.member(key).variants])
                for key in keys
            ):
                return False
    return True


def _list_other_values(variants: list[Variant]) -> bool:
    values = [identity(value) for variant in variants for value in variant.constants or ()]
    return all(variant.constants for variant in variants) and len(set(values)) == len(values)
