"""One subschema with its path, and what it says by itself."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

from ..._core import exact_json
from ..._core.schema import Schema, Shape
from ..budget import MAX_PATH

TYPES = ("string", "number", "integer", "boolean", "null", "array", "object")
_TYPES_NAMED = {name: Shape({"type": name}).types for name in TYPES}

_PLAIN_KEYWORDS = frozenset({"type", "minimum", "maximum", "description", "title", "default"})
_COMBINERS = frozenset({"$ref", "allOf", "anyOf", "oneOf"})
_BOUND_TYPES = (int, float, type(None))


class Part(NamedTuple):
    schema: Any
    path: str

    def child(self, *steps: str | int) -> "Part":
        schema, path = self
        for step in steps:
            schema = schema[step]
            path += f"/{path_step(str(step))}"
        return Part(schema, path)

    def has(self, keyword: str, kind: Any) -> bool:
        return isinstance(self.schema.get(keyword), kind)


def is_simple(part: Part) -> bool:
    """Whether it is a sound schema that refers to no other, as most are."""
    schema, path = part
    return type(schema) is dict and _COMBINERS.isdisjoint(schema) and len(path) <= MAX_PATH


def path_step(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")


def if_plain(schema: Any) -> str:
    """What a schema says, if that is only a scalar's type and perhaps its bounds."""
    if type(schema) is not dict or not _PLAIN_KEYWORDS.issuperset(schema):
        return ""
    kind, low, high = schema.get("type"), schema.get("minimum"), schema.get("maximum")
    is_plain = kind in TYPES[:5] and type(low) in _BOUND_TYPES and type(high) in _BOUND_TYPES
    return f"{kind} {low} {high}" if is_plain else ""


def type_of(value: object) -> str:
    if type(value) is str:
        return "string"
    is_whole = type(value) is int or (
        type(value) is float and math.isfinite(value) and not value % 1
    )
    return "integer" if is_whole else exact_json.type_of(value)


def identity(value: Any) -> str:
    if type(value) is str:
        return exact_json.quote(value)
    return exact_json.dump(int(value) if type_of(value) == "integer" else value)


def stated_types(part: Part) -> frozenset[str]:
    name = part.schema["type"]
    if name in TYPES and "nullable" not in part.schema:
        return _TYPES_NAMED[name]
    return Shape(_only(part, "type", "nullable")).types


@lru_cache(maxsize=256)
def types_in_all(stated: frozenset[frozenset[str]]) -> tuple[str, ...]:
    return tuple(name for name in TYPES if all(name in types for types in stated))


def _only(part: Part, *keywords: str) -> Schema:
    return {keyword: part.schema[keyword] for keyword in keywords if keyword in part.schema}


def implied_types(part: Part) -> frozenset[str]:
    """What a schema without `type` is plainly about."""
    return Shape(_only(part, "properties", "additionalProperties", "items", "prefixItems")).types
