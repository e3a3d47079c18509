"""What the tables of corner cases share. A row is named `format: what it shows`.

In a row, `⟨find⟩` and `⟨ls⟩` are whole calls as its format writes them. `SHORT` has the other
shorthand, beside that of `samples`.
"""

from functools import cache

import toolwire
from tests.support.checks import tool
from tests.support.samples import dsml, k3, m3

_FIND = tool("find", q="string", n="integer")
_FIND["function"]["parameters"]["required"] = ["q"]
_PUT = tool(
    "put",
    text="string",
    flag="boolean",
    list={"type": "array", "items": {"type": "string"}},
    pair={"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "string"}}},
    free="object",
    some={"type": ["string", "integer", "array", "null"]},
    any={},
)
TOOLS = [_FIND, _PUT, tool("ls")]
FIND, LS = ("find", {"q": "a"}), ("ls", {})

SHORT = {
    "⟨long⟩": "more than is held back, " * 3,
    "⟨deep⟩": "[" * 2000 + "]" * 2000,
    "⟨json⟩": '{"name": "find", "arguments": {"q": "a"}}',
    "⟨analysis⟩": "<|channel|>analysis<|message|>",
    "⟨final⟩": "<|channel|>final<|message|>",
    "⟨body⟩": "<|channel|>commentary<|message|>",
    "⟨next⟩": "<|end|><|start|>assistant",
    "⟨calls⟩": "<|tool_calls_section_begin|>",
    "⟨/calls⟩": "<|tool_calls_section_end|>",
    "⟨call⟩": "<|tool_call_begin|>",
    "⟨args⟩": "<|tool_call_argument_begin|>",
    "⟨/call⟩": "<|tool_call_end|>",
}


@cache
def shorthand(format):
    short = dict(SHORT)
    for name, arguments in ("find", '{"q": "a"}'), ("ls", "{}"):
        turn = toolwire.Turn(tool_calls=[toolwire.ToolCall("", name, arguments)])
        short[f"⟨{name}⟩"] = toolwire.render(turn, format, in_reasoning=False).strip()
    return short


def spelled(text, format):
    for short, long in shorthand(format).items():
        text = text.replace(short, long)
    return m3(k3(dsml(text)))


def check(case, request):
    format = request.node.callspec.id.partition(":")[0]
    case.check(format, lambda text: spelled(text, format), tools=TOOLS, in_reasoning=False)
