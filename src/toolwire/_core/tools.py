"""Tool definitions in OpenAI chat, OpenAI Responses or Anthropic shape."""

from collections.abc import Iterable, Mapping
from typing import Any

from .errors import ToolError
from .schema import Schema


def read_tools(tools: Iterable[object]) -> dict[str, Schema]:
    """Each tool's parameter schema, by name. Tools are dicts or pydantic models."""
    is_list = type(tools) is list
    if not is_list and (
        isinstance(tools, str | bytes | Mapping) or not isinstance(tools, Iterable)
    ):
        raise ToolError(f"tools must be a list of tool definitions, not {type(tools).__name__}")
    schemas: dict[str, Schema] = {}
    for position, tool in enumerate(tools):
        function = tool.get("function") if type(tool) is dict else None
        if type(function) is dict:  # the usual shape, of which a request may have hundreds
            name, schema = function.get("name"), function.get("parameters")
            if type(name) is str and type(schema) is dict and name and name not in schemas:
                schemas[name] = schema
                continue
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
        if name in schemas and schemas[name] != schema:
            raise ToolError(f"tool {name!r} is defined twice, with different parameters")
        schemas[name] = schema
    return schemas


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
