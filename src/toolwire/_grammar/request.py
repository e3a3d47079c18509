"""Reading `tool_choice` and `response_format`, in the shapes that the APIs give them."""

from collections.abc import Iterable, Iterator

from .._core.errors import GrammarError
from .._core.schema import Schema
from .._core.tools import field_of, read_tools

_MUST_CALL = {"auto": False, "required": True, "any": True}


def read_parameters(tools: Iterable[object]) -> dict[str, Schema]:
    """Each tool's schema. A function without one takes no arguments; a custom tool takes any."""
    tools = list(tools) if isinstance(tools, Iterator) else tools
    schemas = read_tools(tools)
    custom = {_name(tool) for tool in tools if field_of(tool, "type") == "custom"}
    return {
        name: schema if schema or name in custom else {"properties": {}}
        for name, schema in schemas.items()
    }


def read_choice(choice: object, declared: list[str]) -> tuple[list[str], bool]:
    """The tools that may be called, and whether one of them must be."""
    kind = (
        "auto"
        if choice is None
        else choice
        if isinstance(choice, str)
        else field_of(choice, "type")
    )
    if kind == "none":
        return [], False
    if kind == "allowed_tools":
        holder = field_of(choice, "allowed_tools") or choice
        kind, listed = field_of(holder, "mode") or "auto", field_of(holder, "tools")
        if not isinstance(listed, list | tuple):
            raise GrammarError("tool_choice of type allowed_tools needs a list of tools")
        names = [
            _name(tool) for tool in listed if field_of(tool, "type") in (None, "function", "custom")
        ]
    elif kind in ("function", "custom", "tool") and not isinstance(choice, str):
        kind, names = "required", [_name(choice)]
    else:
        names = declared
    if not isinstance(kind, str) or kind not in _MUST_CALL:
        raise GrammarError(
            f'tool_choice must be "auto", "required", "none", a named tool or allowed_tools, '
            f"not {choice!r:.100}"
        )
    known = set(declared)
    for name in names:
        if name not in known:
            raise GrammarError(f"tool_choice names {name!r}, which is not among the tools")
    if _MUST_CALL[kind] and not names:
        raise GrammarError("tool_choice requires a call, but there is no tool to call")
    return list(dict.fromkeys(names)), _MUST_CALL[kind]


def forbids_parallel_calls(choice: object) -> bool:
    """Anthropic says so inside the choice."""
    return field_of(choice, "disable_parallel_tool_use") is True


def read_response_format(response_format: object) -> Schema | None:
    """The schema of the answer, or None if that is text."""
    kind = "text" if response_format is None else field_of(response_format, "type")
    if kind == "text":
        return None
    if kind == "json_object":
        return {"type": "object"}
    if kind != "json_schema":
        raise GrammarError(
            "response_format must be an object whose type is text, json_object or json_schema, "
            f"not {response_format!r:.100}"
        )
    holder = field_of(response_format, "json_schema") or response_format
    # In pydantic `schema` is a method, so models give the field another name.
    for name in ("schema_", "json_schema", "schema"):
        if isinstance(schema := field_of(holder, name), dict):
            return schema
    raise GrammarError("response_format of type json_schema needs a schema, as an object")


def _name(tool: object) -> str:
    name = field_of(field_of(tool, "function") or field_of(tool, "custom") or tool, "name")
    if not isinstance(name, str):
        raise GrammarError(f"tool_choice does not name a tool in {tool!r:.100}")
    return name
