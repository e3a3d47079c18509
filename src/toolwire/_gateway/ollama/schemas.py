"""Tools' schemas in the few keywords that Ollama keeps. It drops the others without a word.

References are replaced by their targets, and any other keyword goes into the nearest description.
So the model still sees all of a schema, and its call is checked against the original.
"""

import json
from collections.abc import Callable
from typing import Any

from ..._core.schema import resolve
from ..json_bytes import dump
from ..task import JsonObject

_MAX_INLINED_BYTES = 2**16  # for one tool, since references can multiply its size
_MAX_DEPTH = 32
_DEFINITIONS = ("$defs", "definitions")
_NOTES = ("$schema", "$id", "$comment", "title")  # they say nothing about a value
_HOLD_SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


# What Ollama keeps, and in which type. Any other type fails the request.
_Kept = dict[str, Callable[[Any], bool]]
_AT_THE_TOP: _Kept = {
    "type": lambda value: isinstance(value, str),
    "properties": lambda value: isinstance(value, dict),
    "required": _is_texts,
    "items": lambda value: True,
    "$defs": lambda value: True,
}
_IN_A_PROPERTY: _Kept = {
    **{name: _AT_THE_TOP[name] for name in ("properties", "required", "items")},
    "type": lambda value: isinstance(value, str) or _is_texts(value),
    "anyOf": lambda value: isinstance(value, list),
    "enum": lambda value: isinstance(value, list),
}


def shown_tools(tools: list[JsonObject]) -> tuple[list[JsonObject], set[str]]:
    """The tools, and the keywords that went into descriptions."""
    moved: set[str] = set()
    shown = []
    for function in (tool["function"] for tool in tools):
        schema = {"type": "object", "properties": {}} | inlined(function.get("parameters", {}))
        parameters = _shown(schema, _AT_THE_TOP, moved)
        texts = function.get("description"), parameters.pop("description", None)
        description = "\n".join(dict.fromkeys(filter(None, texts)))
        declared = {"name": function["name"], "description": description, "parameters": parameters}
        shown.append({"type": "function", "function": declared})
    return shown, moved


def inlined(root: JsonObject) -> JsonObject:
    """The definitions stay only if a reference does, such as a recursive one."""
    budget = _MAX_INLINED_BYTES

    def visit(schema: Any, inside: tuple[object, ...], depth: int) -> Any:
        nonlocal budget
        if isinstance(schema, list):
            return [visit(each, inside, depth + 1) for each in schema]
        if not isinstance(schema, dict) or depth > _MAX_DEPTH:
            return schema
        result = dict(schema)
        for key in schema.keys() & _HOLD_SCHEMAS:
            result[key] = visit(schema[key], inside, depth + 1)
        if isinstance(members := schema.get("properties"), dict):
            result["properties"] = {k: visit(v, inside, depth + 1) for k, v in members.items()}
        reference, parts = schema.get("$ref"), result.get("allOf", [])
        target = None if reference in inside or budget < 0 else resolve(root, reference)
        if isinstance(target, dict) and isinstance(parts, list):
            budget -= len(dump(target))
            result["allOf"] = [visit(target, (*inside, reference), depth + 1), *parts]
            del result["$ref"]
        return _merged(result)

    whole: JsonObject = visit(root, ("#",), 0)
    bare = {key: value for key, value in whole.items() if key not in _DEFINITIONS}
    return whole if b'"$ref"' in dump(bare) else bare


def _merged(schema: JsonObject) -> JsonObject:
    """With the parts of its `allOf` in it, unless two of them set one thing differently."""
    parts = schema.get("allOf")
    if not (isinstance(parts, list) and all(isinstance(part, dict) for part in parts)):
        return schema
    merged = {key: value for key, value in schema.items() if key != "allOf"}
    for key, value in (member for part in parts for member in part.items()):
        match key, merged.setdefault(key, value), value:
            case _, known, _ if known == value or key in _NOTES:
                pass
            case "description", str() as known, str():
                merged[key] = f"{known}\n{value}"
            case "required", list() as known, list():
                merged[key] = known + [name for name in value if name not in known]
            case "properties", dict() as known, dict() if known.keys().isdisjoint(value):
                merged[key] = known | value
            case _:
                return schema
    return merged


def _shown(schema: object, kept: _Kept, moved: set[str]) -> JsonObject:
    if not isinstance(schema, dict):
        return {"description": "Leave this out."} if schema is False else {}
    rest = {key: value for key, value in schema.items() if key not in _NOTES}
    if "enum" in kept:
        if "const" in rest:
            rest["enum"] = [rest.pop("const")]
        if "oneOf" in rest and "anyOf" not in rest:
            rest["anyOf"] = rest.pop("oneOf")
    shown = {key: rest.pop(key) for key in [*rest] if key in kept and kept[key](rest[key])}
    if members := shown.get("properties"):
        shown["properties"] = {k: _shown(v, _IN_A_PROPERTY, moved) for k, v in members.items()}
    if branches := shown.get("anyOf"):
        shown["anyOf"] = [_shown(each, _IN_A_PROPERTY, moved) for each in branches]
    texts = [rest.pop("description")] if isinstance(rest.get("description"), str) else []
    if rest:
        moved.update(rest)
        texts.append(f"Schema: {json.dumps(rest, ensure_ascii=False)}")
    return shown | ({"description": " ".join(texts)} if texts else {})
