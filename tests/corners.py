"""The tools for tables of corner cases, whose rows are named `format: what it shows`."""

from support import tool

FIND = tool("find", q="string", n="integer")
FIND["function"]["parameters"]["required"] = ["q"]
PUT = tool(
    "put",
    text="string",
    flag="boolean",
    list={"type": "array", "items": {"type": "string"}},
    pair={"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "string"}}},
    free="object",
    some={"type": ["string", "integer", "array", "null"]},
    any={},
)
TOOLS = [FIND, PUT, tool("ls")]
