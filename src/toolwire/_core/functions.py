"""A Python function as a tool, with the definition that transformers gives a chat template."""

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from .errors import ToolError

_TYPES: dict[object, str] = {
    str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null",
    list: "array", tuple: "array", Sequence: "array", dict: "object", Mapping: "object",
}  # fmt: skip


def as_definition(tool: object) -> Any:
    """A function's definition, from its type hints and Google-style docstring. Else the tool."""
    if not (inspect.isfunction(tool) or inspect.ismethod(tool)):
        return tool
    try:
        return {"type": "function", "function": _describe(tool)}
    except (NameError, TypeError, ValueError) as error:
        raise ToolError(f"the function {tool.__name__} cannot be a tool: {error}") from None


def _describe(function: Callable[..., object]) -> dict[str, Any]:
    summary, *rest = re.split(r"(?m)^\s*(Args|Returns|Raises):", inspect.getdoc(function) or "")
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    hints, notes = get_type_hints(function), _notes(sections.get("Args", ""))
    properties, required = {}, []
    for name, parameter in inspect.signature(function).parameters.items():
        if name not in hints:
            raise TypeError(f"{name} has no type hint")
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise TypeError(f"{parameter} has no fixed name")
        properties[name] = _schema(hints[name]) | notes.get(name, {"description": ""})
        if parameter.default is parameter.empty:
            required.append(name)
    parameters = {"type": "object", "properties": properties} | _if_any(required=required)
    found = {"name": function.__name__, "description": summary.strip(), "parameters": parameters}
    with suppress(KeyError, TypeError):  # no model writes the result, so any type will do
        said = sections.get("Returns", "").strip()
        found["return"] = _schema(hints["return"]) | _if_any(description=said)
    return found


def _if_any(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _notes(section: str) -> dict[str, dict[str, Any]]:
    """What `Args:` says of each argument. A text may end in `(choices: ["a", "b"])`."""
    _, *entries = re.split(r"(?m)^(\w+)(?: *\(.*?\))?:", inspect.cleandoc(section))
    notes = {}
    for name, text in zip(entries[::2], entries[1::2], strict=True):
        text = re.sub(r"\s*\n\s*", " ", text.strip())
        choices = re.fullmatch(r"(.*?)\s*\(choices:(.*)\)", text, re.IGNORECASE)
        notes[name] = {"description": text}
        if choices:
            notes[name] = {"enum": json.loads(choices[2]), "description": choices[1]}
    return notes


def _schema(hint: Any) -> dict[str, Any]:
    origin, inside = get_origin(hint) or hint, get_args(hint)
    if hint is Any:
        return {}
    if origin in (Union, UnionType):
        return _union([_schema(one) for one in inside if one is not NoneType]) | _if_any(
            nullable=NoneType in inside
        )
    if origin is Literal or (isinstance(hint, type) and issubclass(hint, Enum)):
        values = list(inside) or [member.value for member in hint]
        types = list(dict.fromkeys(_schema(type(value))["type"] for value in values))
        return {"type": types[0] if len(types) == 1 else types, "enum": values}
    if origin not in _TYPES:
        raise TypeError(f"{hint!r} is not a JSON type; give the tool's definition as a dict")
    schema: dict[str, Any] = {"type": _TYPES[origin]}
    if origin is tuple and inside and ... not in inside:
        schema["prefixItems"] = [*map(_schema, inside)]
    elif inside and schema["type"] == "array":
        schema["items"] = _schema(inside[0])
    elif inside:
        schema["additionalProperties"] = _schema(inside[-1])
    return schema


def _union(schemas: list[dict[str, Any]]) -> dict[str, Any]:
    if len(schemas) == 1:
        return schemas[0]
    if any(schema.keys() != {"type"} for schema in schemas):
        return {"anyOf": schemas}
    types = sorted({schema["type"] for schema in schemas})
    return {"type": types[0] if len(types) == 1 else types}
