"""What a JSON Schema says about the type of a value, at any depth."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

from .exact_json import type_of
from .limits import MAX_DEPTH

Schema: TypeAlias = dict[str, Any]
Types: TypeAlias = frozenset[str]
T = TypeVar("T")

_TYPES: dict[str, Types] = {
    spelling: frozenset(types.split())
    for spellings, types in {
        "string str text": "string",
        "integer int": "integer",
        "number float double": "number integer",
        "boolean bool": "boolean",
        "null": "null",
        "array list tuple": "array",
        "object dict": "object",
    }.items()
    for spelling in spellings.split()
}
_NO_TYPES: Types = frozenset()
_COMBINERS = frozenset({"$ref", "allOf", "anyOf", "oneOf"})
_REFINERS = _COMBINERS | {"const", "enum", "nullable"}


def resolve(root: Schema, reference: object) -> object:
    """The target of a `$ref` inside `root`, or None. Nothing is ever fetched."""
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return None
    if "%" in reference:
        from urllib.parse import unquote  # slow to import and seldom needed

        reference = unquote(reference)
    target: object = root
    for step in reference.split("/")[1:]:
        if isinstance(target, list):
            index = int(step) if re.fullmatch("0|[1-9][0-9]{0,8}", step) else len(target)
            target = {step: target[index]} if index < len(target) else None
        if not isinstance(target, dict):
            return None
        target = target.get(step.replace("~1", "/").replace("~0", "~"))
    return target


class Shape:
    """One place in a schema, with `$ref`, `allOf`, `anyOf` and `oneOf` seen through."""

    __slots__ = (
        "_children", "_owners", "_properties", "_required", "_root", "_schema", "_strings",
        "_tuple_length", "_types",
    )  # fmt: skip

    def __init__(self, schema: Schema | None, root: Schema | None = None) -> None:
        self._schema = schema
        self._root = root or schema or {}
        self._types: Types | None = None
        self._properties: frozenset[str] | None = None
        self._required: frozenset[str] | None = None
        self._strings: frozenset[str] | None = None
        self._tuple_length: int | None = None
        self._children: dict[str | int, Shape] = {}
        self._owners: dict[str | None, list[Schema]] | None = None

    def __bool__(self) -> bool:
        """Whether the schema speaks of this place at all."""
        return self._schema is not None

    @property
    def types(self) -> Types:
        """The types admitted here; empty if the schema does not say. `number` brings `integer`."""
        if self._types is None:
            claim = self._fold(_claim, _all_claims, _any_claim)
            self._types = claim.types if claim else _NO_TYPES
        return self._types

    def enumerates(self, text: str) -> bool:
        """Whether `enum` or `const` lists this string."""
        if self._strings is None:
            self._strings = self._fold(_strings, _any_types, _any_types) or _NO_TYPES
        return text in self._strings

    def member(self, key: str) -> "Shape":
        """The shape of an object's member."""
        if key in self._children:
            return self._children[key]
        schema = self._schema
        if schema and _COMBINERS.isdisjoint(schema):
            try:  # most arguments are plain scalars
                if _REFINERS.isdisjoint(member := schema["properties"][key]):
                    shape = self._children[key] = _SCALARS[member["type"]]
                    return shape
            except (KeyError, TypeError):
                pass
        elif schema and len(owners := self._owners_of(key)) < 2:
            self._children[key] = Shape(_member(owners[0], key) if owners else None, self._root)
        return self._child(key, lambda schema: _member(schema, key))

    def _owners_of(self, key: str) -> list[Schema]:
        """The first few branches that speak of a key. A union may have thousands that do not."""
        if self._owners is None:
            owners = self._owners = dict[str | None, list[Schema]]()

            def note(schema: Schema) -> None:
                takes_others = _member({**schema, "properties": None}, "") is not None
                for name in (*(_properties(schema) or ()), *[None] * takes_others):
                    owners.setdefault(name, []).append(schema)

            self._fold(note, _nothing, _nothing)
        return self._owners.get(key, [])[:2] + self._owners.get(None, [])[:2]

    def item(self, index: int) -> "Shape":
        """The shape of an array's item."""
        if self._tuple_length is None:
            self._tuple_length = self._fold(_tuple_length, _longest, _longest) or 0
        index = min(index, self._tuple_length)
        return self._child(index, lambda schema: _item(schema, index))

    @property
    def properties(self) -> frozenset[str]:
        """Every property that the schema names here."""
        if self._properties is None:
            self._properties = self._fold(_properties, _any_types, _any_types) or frozenset()
        return self._properties

    @property
    def required(self) -> frozenset[str]:
        """The properties that must be given, whichever branch applies."""
        if self._required is None:
            self._required = self._fold(_required, _any_types, _common) or frozenset()
        return self._required

    def _child(self, step: str | int, pick: Callable[[Schema], Schema | None]) -> "Shape":
        if self._schema is None or self in _SCALARS.values():  # these are shared, and stay small
            return UNKNOWN
        child = self._children.get(step)
        if child is None:
            schema = self._fold(pick, _all_of, _any_of)
            child = self._children[step] = Shape(schema, self._root)
        return child

    def _fold(
        self,
        own: Callable[[Schema], T | None],
        conjoin: Callable[[list[T]], T],
        disjoin: Callable[[list[T]], T],
    ) -> T | None:
        """Ask `own` of each schema that applies here, once, and combine the answers given."""
        if self._schema is None:
            return None
        if _COMBINERS.isdisjoint(self._schema):
            return own(self._schema)
        seen: dict[int, T | None] = {}

        def combine(how: Callable[[list[T]], T], answers: list[T | None]) -> T | None:
            given = [answer for answer in answers if answer is not None]
            return how(given) if len(given) > 1 else given[0] if given else None

        def visit(schema: object, depth: int) -> T | None:
            if not isinstance(schema, dict) or depth > MAX_DEPTH:
                return None
            if id(schema) not in seen:
                seen[id(schema)] = None  # a cycle adds nothing
                required = [resolve(self._root, schema.get("$ref")), *_list(schema.get("allOf"))]
                answers = [own(schema), *[visit(part, depth + 1) for part in required]]
                for keyword in ("anyOf", "oneOf"):
                    options = [visit(option, depth + 1) for option in _list(schema.get(keyword))]
                    answers.append(combine(disjoin, options))
                seen[id(schema)] = combine(conjoin, answers)
            return seen[id(schema)]

        return visit(self._schema, 0)


UNKNOWN = Shape(None)
_SCALARS = {name: Shape({"type": name}) for name in ("string", "integer", "number", "boolean")}


def _list(value: object) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else []


def _as_schema(value: object) -> Schema | None:
    return value if isinstance(value, dict) else {} if value is True else None


def _all_of(schemas: list[Schema]) -> Schema:
    return {"allOf": schemas}


def _any_of(schemas: list[Schema]) -> Schema:
    return {"anyOf": schemas}


def _nothing(answers: list[None]) -> None:
    return None


def _longest(lengths: list[int]) -> int:
    return max(lengths)


def _any_types(sets: list[Types]) -> Types:
    return _NO_TYPES.union(*sets)


class _Claim(NamedTuple):
    """Types that a schema states, or only implies by keywords such as `items`."""

    types: Types
    stated: bool


def _claim(schema: Schema) -> _Claim | None:
    stated = _stated_types(schema)
    types = stated or _implied_types(schema)
    return _Claim(types, stated is not None) if types else None


def _any_claim(claims: list[_Claim]) -> _Claim:
    return _Claim(_any_types([c.types for c in claims]), any(c.stated for c in claims))


def _all_claims(claims: list[_Claim]) -> _Claim:
    stated = [claim.types for claim in claims if claim.stated]
    if not stated:
        return _any_claim(claims)
    return _Claim(stated[0].intersection(*stated) or stated[0], stated=True)


def _constants(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else _list(schema.get("enum"))


def _strings(schema: Schema) -> frozenset[str]:
    return frozenset(constant for constant in _constants(schema) if isinstance(constant, str))


def _stated_types(schema: Schema) -> Types | None:
    names = schema.get("type")
    if isinstance(names, str):
        types = _TYPES.get(names.lower())
    else:
        names = _list(names) or [type_of(constant) for constant in _constants(schema)]
        types = _any_types([_TYPES.get(str(name).lower(), _NO_TYPES) for name in names]) or None
    return types | {"null"} if types and schema.get("nullable") is True else types


def _implied_types(schema: Schema) -> Types | None:
    if "items" in schema or "prefixItems" in schema:
        return _TYPES["array"]
    if "properties" in schema or "additionalProperties" in schema:
        return _TYPES["object"]
    return None


def _required(schema: Schema) -> frozenset[str]:
    return frozenset([key for key in _list(schema.get("required")) if isinstance(key, str)])


def _common(sets: list[Types]) -> Types:
    return sets[0].intersection(*sets)


def _properties(schema: Schema) -> frozenset[str] | None:
    properties = schema.get("properties")
    return frozenset(properties) if isinstance(properties, dict) else None


def _member(schema: Schema, key: str) -> Schema | None:
    properties = schema.get("properties")
    if isinstance(properties, dict) and key in properties:
        return _as_schema(properties[key])
    others = _as_schema(schema.get("additionalProperties"))
    patterned = schema.get("patternProperties")
    # Any pattern may apply: running a client's regex on a model's key could take forever.
    return {"anyOf": [*patterned.values(), others]} if isinstance(patterned, dict) else others


def _tuple(schema: Schema) -> list[Any]:
    return _list(schema.get("prefixItems") or schema.get("items"))  # drafts before 2020 use `items`


def _tuple_length(schema: Schema) -> int | None:
    return len(_tuple(schema))


def _item(schema: Schema, index: int) -> Schema | None:
    leading = _tuple(schema)
    if index < len(leading):
        return _as_schema(leading[index])
    return _as_schema(schema.get("items")) or _as_schema(schema.get("additionalItems"))
