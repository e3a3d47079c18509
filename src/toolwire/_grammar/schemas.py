"""A JSON Schema as a list of plain alternatives at each place, and what they leave unenforced."""

import math
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from .._core import exact_json
from .._core.errors import GrammarError
from .._core.limits import MAX_DEPTH
from .._core.schema import Schema, Shape, resolve
from .budget import MAX_COUNT, MAX_PATH, MAX_VARIANTS, Budget
from .nodes import Unenforced
from .numbers import Bound

TYPES = ("string", "number", "integer", "boolean", "null", "array", "object")

# Keywords that no context-free grammar follows, by the type that they speak of.
_BEYOND_GRAMMARS = {
    None: "not if $dynamicRef $recursiveRef",
    "integer": "multipleOf",
    "array": "uniqueItems contains unevaluatedItems",
    "object": "minProperties maxProperties propertyNames patternProperties dependencies "
    "dependentRequired dependentSchemas unevaluatedProperties",
}


class Part(NamedTuple):
    schema: Any
    path: str

    def child(self, *steps: str | int) -> "Part":
        schema, path = self
        for step in steps:
            schema = schema[step]
            path += "/" + str(step).replace("~", "~0").replace("/", "~1")
        return Part(schema, path)

    def has(self, keyword: str, kind: Any) -> bool:
        return isinstance(self.schema.get(keyword), kind)


class Document:
    """One tool's schema, or the answer's."""

    def __init__(self, tool: str | None, schema: Schema, budget: Budget) -> None:
        self.tool, self.schema, self.budget = tool, schema, budget
        self.unenforced: dict[Unenforced, None] = {}
        self.untyped: list[tuple[Place, Shape]] = []
        """Where only the schema tells the parser a string from another value."""
        self._places: dict[tuple[str, ...], Place] = {}
        self.root = self.place([Part(schema, "#")])

    def place(self, parts: list[Part]) -> "Place":
        """The place at which all these schemas apply. The same schemas give the same object."""
        by_path = {part.path: part for part in parts if part.schema not in (True, {})}
        key = tuple(sorted(by_path))
        if key not in self._places:
            self._places[key] = Place(self, list(by_path.values()))
        return self._places[key]

    def report(self, part: Part, keyword: str) -> None:
        self.unenforced[Unenforced(self.tool, part.path, keyword)] = None

    def report_overlaps(self) -> None:
        """A `oneOf` is taken for an `anyOf`, which is the same if no value fits two branches."""
        for place in list(self._places.values()):
            holders: dict[str, tuple[Part, list[Variant]]] = {}
            for variant in place.variants:
                for part in variant.holders("oneOf"):
                    holders.setdefault(part.path, (part, []))[1].append(variant)
            for part, variants in holders.values():
                if not _are_disjoint(variants):
                    self.report(part, "oneOf")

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
                yield [way for item in items for way in self.expand([item], above)]

    def _target(self, part: Part) -> list[Part]:
        reference = part.schema["$ref"]
        target = resolve(self.schema, reference)
        if target is not None:
            return [Part(target, reference)]
        if str(reference).startswith("#/"):
            raise self.error(f"refers to {reference!r}, which is not in it")
        self.report(part, "$ref")
        return []


class Place:
    """A value that some schemas speak of."""

    def __init__(self, document: Document, parts: list[Part]) -> None:
        self.document, self.parts = document, parts

    @cached_property
    def variants(self) -> "list[Variant]":
        variants = [Variant(self.document, way) for way in self.document.expand(self.parts)]
        variants = [variant for variant in variants if variant.types]
        for variant in variants:
            variant.report_the_rest()
        return variants


class Variant:
    """One alternative at a place: schemas that all apply, with no choice left in them."""

    def __init__(self, document: Document, parts: list[Part]) -> None:
        self.document, self._parts = document, parts
        self._keywords = {keyword for part in parts for keyword in part.schema}
        stated = [Shape(_only(part, "type", "nullable")).types for part in self.holders("type")]
        stated = [types for types in stated if types]
        if not stated and not self.holders("enum", "const"):
            hints = ("properties", "additionalProperties", "items", "prefixItems")
            implied = frozenset().union(*[Shape(_only(part, *hints)).types for part in parts])
            stated = [implied] if implied else []
        shared = set(TYPES).intersection(*stated)
        self.types = [name for name in TYPES if name in shared]
        self.constants = self._listed_values()
        """The values that `enum` and `const` leave, if either is given."""
        if self.constants is not None:
            listed = set(map(type_of, self.constants))
            self.types = [name for name in self.types if name in listed]

    def holders(self, *keywords: str) -> list[Part]:
        if self._keywords.isdisjoint(keywords):
            return []
        return [part for part in self._parts if not part.schema.keys().isdisjoint(keywords)]

    def report(self, *keywords: str) -> None:
        for keyword in keywords:
            for part in self.holders(keyword):
                self.document.report(part, keyword)

    def report_closed(self) -> None:
        """Report that undeclared keys are left out, although the schema admits them."""
        holders = self.holders("additionalProperties") or self._parts
        if holders:
            self.document.report(holders[0], "additionalProperties")

    def report_the_rest(self) -> None:
        for kind, keywords in _BEYOND_GRAMMARS.items():
            for keyword in keywords.split() if kind is None or kind in self.types else ():
                for part in self.holders(keyword):
                    is_idle = keyword == "uniqueItems" and not part.schema[keyword]
                    if not is_idle:
                        self.document.report(part, keyword)
        for part in self.holders("type"):
            if not Shape(_only(part, "type")).types:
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
        try:
            keyed = [{_identity(value): value for value in values} for values in lists]
        except (TypeError, ValueError, RecursionError):
            raise self.document.error("lists a value that is not JSON") from None
        self.document.spend(sum(map(len, keyed)) // 10)
        if any(map(exact_json.is_too_deep, keyed[0])):
            raise self.document.error("lists a value that is nested too deeply")
        shared = [value for key, value in keyed[0].items() if all(key in other for other in keyed)]
        return [value for value in shared if type_of(value) in self.types]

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
        if not all(isinstance(key, str) for key in declared + required):
            raise self.document.error("has a property whose name is not a string")
        return dict.fromkeys(declared, False) | dict.fromkeys(required, True)

    def member(self, key: str | None) -> Place:
        """The place of a key's value. None is any key that is not declared."""
        self.document.spend(len(self._parts))
        parts = []
        for part in self._parts:
            declared = part.schema["properties"] if part.has("properties", dict) else {}
            is_patterned = bool(part.schema.get("patternProperties"))
            if key is not None and key in declared:
                parts.append(part.child("properties", key))
            elif part.has("additionalProperties", dict | bool) and not is_patterned:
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
    values = [_identity(value) for variant in variants for value in variant.constants or ()]
    return all(variant.constants for variant in variants) and len(set(values)) == len(values)


def type_of(value: object) -> str:
    is_whole = type(value) is int or (
        type(value) is float and math.isfinite(value) and not value % 1
    )
    return "integer" if is_whole else exact_json.type_of(value)


def _identity(value: Any) -> str:
    return exact_json.dump(int(value) if type_of(value) == "integer" else value)


def _only(part: Part, *keywords: str) -> Schema:
    return {keyword: part.schema[keyword] for keyword in keywords if keyword in part.schema}
