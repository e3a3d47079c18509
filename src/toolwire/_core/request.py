"""Reading `tool_choice` and `response_format`, in the shapes that the APIs give them."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from .errors import GrammarError
from .schema import Schema
from .tools import field_of, read_tools

Mode: TypeAlias = Literal["auto", "required", "none"]

_MODES: dict[str, Mode] = {"auto": "auto", "required": "required", "any": "required"}


class ToolChoice(NamedTuple):
    mode: Mode
    """A named tool is `required`, with that one name."""
    names: tuple[str, ...]
    """The tools that may be called."""
    forbids_parallel: bool
    """Anthropic says so inside the choice."""


def read_parameters(tools: Iterable[object]) -> dict[str, Schema]:
    """Each tool's schema. A function without one takes no arguments; a custom tool takes any."""
    tools = list(tools) if isinstance(tools, Iterator) else tools
    schemas = read_tools(tools)
    custom = {_name(tool) for tool in tools if field_of(tool, "type") == "custom"}
    return {
        name: schema if schema or name in custom else {"properties": {}}
        for name, schema in schemas.items()
    }


def read_choice(choice: object, declared: Iterable[str]) -> ToolChoice:
    """A `tool_choice` of OpenAI chat, OpenAI Responses or Anthropic, among the declared names."""
    known = dict.fromkeys(declared)
    forbids_parallel = field_of(choice, "disable_parallel_tool_use") is True
    kind = _kind(choice)
    if kind == "none":
        return ToolChoice("none", (), forbids_parallel)
    if kind == "allowed_tools":
        kind, names = _allowed(field_of(choice, "allowed_tools") or choice)
    elif kind in ("function", "custom", "tool") and not isinstance(choice, str):
        kind, names = "required", [_name(choice)]
    else:
        names = list(known)
    if not isinstance(kind, str) or kind not in _MODES:
        raise GrammarError(
            f'tool_choice must be "auto", "required", "none", a named tool or allowed_tools, '
            f"not {choice!r:.100}"
        )
    for name in names:
        if name not in known:
            raise GrammarError(f"tool_choice names {name!r:.100}, which is not among the tools")
    if _MODES[kind] == "required" and not names:
        raise GrammarError("tool_choice requires a call, but there is no tool to call")
    return ToolChoice(_MODES[kind], tuple(dict.fromkeys(names)), forbids_parallel)


def _kind(choice: object) -> object:
    if choice is None:
        return "auto"
    return choice if isinstance(choice, str) else field_of(choice, "type")


def _allowed(holder: object) -> tuple[object, list[str]]:
    """The mode and the names of `allowed_tools`. Tools that the provider runs have no name."""
    listed = field_of(holder, "tools")
    if not isinstance(listed, list | tuple):
        raise GrammarError("tool_choice of type allowed_tools needs a list of tools")
    named = [tool for tool in listed if field_of(tool, "type") in (None, "function", "custom")]
    return field_of(holder, "mode") or "auto", [*map(_name, named)]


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
