"""Hypothesis strategies for turns, with the tools that they call."""

import json

from hypothesis import strategies as st

import toolwire
from tests.support.checks import schema_of, tool_with

# Awkward text that is the markup of no format.
_AWKWARD = [*"\"'\\&<>{}[](),:=$ \n\t", "null", "None", "007", "1.0", "é", "🌊", "a < b", "&amp;"]
strings = st.lists(st.sampled_from(_AWKWARD) | st.sampled_from(["tea", "x"]), max_size=6).map(
    "".join
)
prose = strings.map(lambda text: f"So {text} it is.")
keys = st.sampled_from(["q", "n", "name", "type", "_limit", "item2", "x_y"])
names = st.sampled_from(["find", "get-weather", "ns.save", "f2"])
scalars = (
    strings
    | st.booleans()
    | st.integers(-(10**20), 10**20)
    | st.sampled_from([1.0, -0.5, 1e-05, 1e30, 3.14])
)


def values(nullable):
    return st.recursive(
        scalars | st.none() if nullable else scalars,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=6,
    )


@st.composite
def turns(draw, format):
    """A turn that the format can carry, and its tools."""
    format = toolwire.get_format(format)
    styles = format.calls if isinstance(format.calls, tuple) else (format.calls,)
    omits_null = any(isinstance(style.bodies[0], toolwire.Elements) for style in styles)
    arguments = st.dictionaries(keys, values(not omits_null), max_size=4)
    called = draw(st.dictionaries(names, arguments, max_size=3)) if styles else {}
    calls = [
        toolwire.ToolCall(f"call_{index}", name, json.dumps(members, ensure_ascii=False))
        for index, (name, members) in enumerate(called.items())
    ]
    reasoning = draw(st.none() | prose) if format.reasoning else None
    content = draw(st.none() | prose) if calls else draw(prose)
    turn = toolwire.Turn(reasoning, content, calls, "tool_calls" if calls else "stop")
    return turn, [tool_with(name, schema_of(members)) for name, members in called.items()]
