"""Tools as data sets hold them."""

import re
from typing import Any

from .._core.schema import Shape
from .._core.text_files import load_json
from .._core.tools import read_tools, schema_of_hint

_BLOCK = re.compile(r"<(tools|tool_call|tool_response)>\s*([\[{].*?)\s*</\1>", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[.!?] )|(?<=\n)")


def loaded(value: Any, column: str) -> Any:
    """A column may hold JSON as text, since Arrow has no type for objects of any shape."""
    if not isinstance(value, str):
        return value
    try:
        return load_json(value) if value.strip() else None
    except ValueError as error:
        raise ValueError(f'"{column}" is not valid JSON: {error}') from None


def tools_in(value: Any, *, is_filled: bool) -> list[Any] | None:
    """`is_filled` says that Arrow gave each object the keys of all rows, as nulls."""
    tools = loaded(value, "tools")
    if not tools:
        return None
    tools = [tools] if isinstance(tools, dict) else tools
    if isinstance(tools, list):
        is_filled = is_filled and not isinstance(value, str)
        tools = [_without_nulls(loaded(tool, "tools"), is_filled) for tool in tools]
        tools = [*map(_with_schema, tools)]
    read_tools(tools)
    return list(tools)


def _without_nulls(value: Any, is_filled: bool) -> Any:
    if isinstance(value, list):
        return [_without_nulls(item, is_filled) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _without_nulls(item, is_filled)
        for key, item in value.items()
        if item is not None or (key in ("default", "const") and not is_filled)
    }


def _with_schema(tool: Any) -> Any:
    """xLAM lists the arguments in `parameters`, with types such as `List[int], optional`."""
    match tool:
        case {"parameters": dict() as listed} if all(isinstance(v, dict) for v in listed.values()):
            if "properties" in listed and not isinstance(listed["properties"].get("type"), str):
                return tool
        case _:
            return tool
    properties, required = {}, []
    for name, argument in listed.items():
        hint = str(argument.get("type", ""))
        others = {key: value for key, value in argument.items() if key not in ("type", "required")}
        properties[name] = schema_of_hint(hint) | others
        is_optional = "optional" in hint.lower() or "default" in hint
        required += [name] * bool(argument.get("required", not is_optional))
    return tool | {"parameters": {"type": "object", "properties": properties, "required": required}}


def split_system(text: str) -> tuple[str, str | list[str] | None]:
    """A Hermes system message's own words, and its tools. The template will say how to call."""
    listed = next((body for tag, body in _BLOCK.findall(text) if tag == "tools"), None)
    if listed is None:
        return text, None
    sentences = _SENTENCE_END.split(_BLOCK.sub(r"<\1>", text))
    own = "".join(s for s in sentences if not re.search("</?tool(s|_call|_response)>", s))
    return own.strip(), listed.splitlines() if listed.startswith("{") else listed


def without_filling(value: Any, shape: Shape, *, is_filled: bool) -> Any:
    """Arguments without the nulls that stand for other rows' keys, as the schema shows."""
    if isinstance(value, list):
        return [without_filling(v, shape.item(n), is_filled=is_filled) for n, v in enumerate(value)]
    if not isinstance(value, dict):
        return value

    def is_own_null(key: str) -> bool:
        if not shape.properties:
            return not is_filled
        return key in shape.required or "null" in shape.member(key).types

    return {
        key: without_filling(item, shape.member(key), is_filled=is_filled)
        for key, item in value.items()
        if item is not None or is_own_null(key)
    }
