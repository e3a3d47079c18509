"""Tool definitions in OpenAI chat, OpenAI Responses or Anthropic shape."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from .errors import ToolError
from .functions import as_definition
from .schema import Schema

_OBJECT_KEYWORDS = frozenset({
    "additionalProperties", "const", "default", "definitions", "dependencies", "dependentRequired",
    "dependentSchemas", "else", "example", "if", "not", "patternProperties", "propertyNames",
    "then", "unevaluatedProperties",
})  # fmt: skip
"""Those whose value may be an object."""

_SIGNS_OF_A_SCHEMA = (
    "type",
    "enum",
    "description",
    "properties",
    "items",
    "anyOf",
    "oneOf",
    "$ref",
)
_TYPES = {
    "str": "string", "int": "integer", "float": "number", "bool": "boolean", "list": "array",
    "tuple": "array", "set": "array", "dict": "object",
}  # fmt: skip
_TYPES |= {name: name for name in _TYPES.values()}
_HINT = re.compile(r"\s*(\w*)(?:\[(.*)\])?")
_MAX_HINT = 200


def read_tools(tools: Iterable[object]) -> dict[str, Schema]:
    """Each tool's parameter schema, by name. Tools are dicts, pydantic models or functions."""
    if type(tools) is list and (usual := _read_usual(tools)):
        return usual
    if isinstance(tools, str | bytes | Mapping) or not isinstance(tools, Iterable):
        raise ToolError(f"tools must be a list of tool definitions, not {type(tools).__name__}")
    schemas: dict[str, Schema] = {}
    for position, tool in enumerate(map(as_definition, tools)):
        function = field_of(tool, "function") or field_of(tool, "custom") or tool
        name = field_of(function, "name")
        if not isinstance(name, str) or not name:
            if name is None and _is_hosted(tool):
                continue
            raise ToolError(
                f"tools[{position}] has no name: expected "
                '{"type": "function", "function": {"name": ..., "parameters": ...}}'
            )
        schema = _schema(function)
        if not isinstance(schema, dict):
            raise ToolError(
                f"the parameters of tool {name!r} must be a JSON Schema object, "
                f"not {type(schema).__name__}"
            )
        schema = _with_properties(schema)
        if name in schemas and schemas[name] != schema:
            raise ToolError(f"tool {name!r} is defined twice, with different parameters")
        schemas[name] = schema
    return schemas


def _read_usual(tools: list[Any]) -> dict[str, Schema] | None:
    """Quickly, if all are whole OpenAI chat tools. A request may have hundreds."""
    schemas = {}
    try:
        for tool in tools:
            if type(tool) is dict:
                name, schema = tool["function"]["name"], tool["function"]["parameters"]
            else:
                name, schema = tool.function.name, tool.function.parameters
            if type(name) is not str or type(schema) is not dict:
                return None
            is_usual = "properties" in schema and schema.get("type") == "object"
            schemas[name] = schema if is_usual else _with_properties(schema)
    except (AttributeError, KeyError, TypeError):
        return None
    return schemas if len(schemas) == len(tools) and "" not in schemas else None


def _with_properties(schema: Schema) -> Schema:
    """Many data sets list the arguments right in `parameters`. Each would be read as a string."""
    listed = {key: found for key, value in schema.items() if (found := _argument(key, value))}
    properties = {key: value for key, value in listed.items() if key not in _OBJECT_KEYWORDS}
    if not properties or isinstance(schema.get("$ref"), str):  # its target may lie in any member
        return schema
    is_typed = isinstance(schema.get("type"), str)
    if "properties" in schema:  # the keyword, unless it describes one more argument in words
        words = [value for value in listed.get("properties", {}).values() if isinstance(value, str)]
        if is_typed or not words or len(properties) == 1:
            return schema
    if not is_typed:  # no schema at all, so `default` is a name too
        properties = listed
    others = {key: value for key, value in schema.items() if key not in properties}
    return others | {"properties": properties}


def _argument(key: object, value: object) -> Schema | None:
    """The schema of the argument that this member of `parameters` would be."""
    if str(key).startswith(("$", "x-")):
        return None
    if isinstance(value, dict) and any(sign in value for sign in _SIGNS_OF_A_SCHEMA):
        hint = value.get("type")
        return value | schema_of_hint(hint) if isinstance(hint, str) else value
    if isinstance(value, str) and key not in ("type", "title", "description"):
        return schema_of_hint(value) if _HINT.fullmatch(value.removesuffix(", optional")) else None
    return None


def schema_of_hint(hint: str) -> Schema:
    """For a type as data sets spell it, such as `List[int], optional`. Empty if it is unknown."""
    name, inside = _HINT.findall(hint[:_MAX_HINT].lower())[0]
    if name == "optional":
        return schema_of_hint(inside)
    schema: Schema = {"type": _TYPES[name]} if name in _TYPES else {}
    if name in ("list", "set") and (items := schema_of_hint(inside)):
        schema["items"] = items
    return schema


def field_of(holder: object, name: str) -> Any:
    if type(holder) is dict or isinstance(holder, Mapping):
        return holder.get(name)
    return getattr(holder, name, None)


def _schema(function: object) -> Any:
    # The last is MCP's spelling. Passing over it would silently turn every value into a string.
    for name in ("parameters", "input_schema", "inputSchema"):
        if (schema := field_of(function, name)) is not None:
            return schema
    return {}


def _is_hosted(tool: object) -> bool:
    """A tool that the provider runs, such as `{"type": "web_search"}`. It has no name to call."""
    kind = field_of(tool, "type")
    return isinstance(kind, str) and kind not in ("function", "custom", "object")
