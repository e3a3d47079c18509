"""Dots."""

import toolwire
from tests.support.checks import tool, tool_with
from tests.support.parsing.tables import Case, each_case, kept_as_text

TOOLS = [tool("f", s="string", n="integer"), tool("g")]
INTEGER, NULL = {"type": "integer"}, {"type": "null"}


def parameter(name, value):
    return f'<parameter name="{name}">\n{value}\n</parameter>\n'


def invoke(body="", name="f"):
    return f'<invoke name="{name}">\n{body}</invoke>'


def wrapper(*bodies):
    return "\n<dots_function_call>\n" + "\n".join(bodies) + "\n</dots_function_call>"


def value(schema, text, expected, **rest):
    parameters = {
        "properties": {"v": {"type": schema} if isinstance(schema, str) else schema},
        "$defs": {"n": INTEGER, "again": {"$ref": "#/$defs/n"}, "loop": {"$ref": "#/$defs/loop"}},
    }
    call = ("f", f'{{"v": {expected}}}')
    return Case(
        wrapper(invoke(parameter("v", text))), call, tools=[tool_with("f", parameters)], **rest
    )


TEA, F_TEA, G = invoke(parameter("s", "tea")), ("f", {"s": "tea"}), ("g", "{}")

REASONING = {
    "the model opens it": Case(
        "<think>\nPlan.\n</think>\n\nOk.", reasoning="Plan.", content="Ok.", prompt="<|assistant|>"
    ),
    "switched off": Case("Ok.", content="Ok.", prompt="<|assistant|><think>\n\n</think>\n\n"),
    "empty": Case(f"<think>\n\n</think>\n\n{wrapper(TEA)}", F_TEA),
    "none": Case("Ok.<|endofassistant|>", content="Ok."),
}

LAYOUT = {
    "several wrappers": Case(wrapper(TEA) + wrapper(invoke(name="g")), F_TEA, G),
    "several invokes": Case(wrapper(TEA, invoke(name="g")), F_TEA, G),
    "no framing": Case(
        '<dots_function_call><invoke name="f"><parameter name="s">tea</parameter></invoke>'
        "</dots_function_call>",
        F_TEA,
    ),
    "more whitespace": Case(
        wrapper('\n  <invoke  name = "f" >\n  <parameter name\t=\n"s" >tea</parameter> </invoke> '),
        F_TEA,
    ),
    "single quotes": Case(wrapper(TEA.replace('"', "'")), F_TEA),
    "bare names": Case(wrapper(TEA.replace('"', "")), F_TEA),
    "the last repeat wins": Case(
        wrapper(invoke(parameter("s", "x") + parameter("s", "tea"))), F_TEA, codes="repeated_key"
    ),
    "undeclared tool": Case(wrapper(invoke(name="h")), ("h", "{}"), codes="unknown_tool"),
    "no tools": Case(wrapper(invoke(parameter("n", 2))), ("f", {"n": "2"}), tools=None),
    "undeclared parameter": Case(wrapper(invoke(parameter("x", 2))), ("f", {"x": "2"})),
}

JSON_BODIES = {
    "arguments": Case(wrapper('{"name": "f", "arguments": {"s": "tea"}}'), F_TEA),
    "parameters": Case(wrapper('{"name": "f", "parameters": {"s": "tea"}}'), F_TEA),
    "the name last": Case(wrapper('{"arguments": {"s": "tea"}, "name": "f"}'), F_TEA),
    "missing arguments": Case(wrapper('{"name": "g"}'), G),
    "null arguments": Case(wrapper('{"name": "g", "arguments": null}'), G),
    "empty arguments": Case(wrapper('{"name": "g", "arguments": ""}'), G),
    "no typing": Case(
        wrapper('{"name": "f", "arguments": {"s": 1.0, "n": "2"}}'), ("f", '{"s": 1.0, "n": "2"}')
    ),
    "closer in a string": Case(
        wrapper('{"name": "f", "arguments": {"s": "</dots_function_call>"}}'),
        ("f", {"s": "</dots_function_call>"}),
    ),
    "both forms": Case(wrapper('{"name": "g"}') + wrapper(TEA), G, F_TEA),
    "arguments as a string": Case(
        wrapper(r'{"name": "f", "arguments": "{\"n\": 1}"}'),
        ("f", {"n": 1}),
        codes="arguments_as_string",
    ),
    "arguments as a list": kept_as_text(wrapper('{"name": "f", "arguments": [1]}')),
    "no name": kept_as_text(wrapper('{"arguments": {}}')),
    "invalid JSON": kept_as_text(wrapper('{"name": "f", "arguments": {"s": tea}}')),
    "neither form": kept_as_text(wrapper("f(s='tea')")),
}

TEXT = {
    "before, between and after": Case(
        f" A {wrapper(TEA)} B {wrapper(TEA)} C ", F_TEA, F_TEA, content=" A  B  C "
    ),
    "one newline is framing": Case(f"Ok.\n{wrapper(TEA)}", F_TEA, content="Ok.\n"),
    "a partial opener is text": Case("See\n<dots_func", content="See\n<dots_func"),
    "stray closer": Case("A</dots_function_call>B", content="AB", codes="stray_marker"),
    "unclosed wrapper": Case(f"<dots_function_call>\n{TEA}", F_TEA, codes="missing_closer"),
    "unclosed value": kept_as_text(
        '<dots_function_call>\n<invoke name="f">\n<parameter name="s">t'
    ),
    "a broken wrapper between good ones": Case(
        wrapper(TEA) + wrapper('{"name": 1}') + wrapper(TEA),
        F_TEA,
        F_TEA,
        content=wrapper('{"name": 1}'),
        codes="malformed_call",
    ),
}

VALUES = {
    "indentation": value("string", "  a\n    b\n", r'"  a\n    b\n"'),
    "only newlines": value("string", "\n\n", r'"\n\n"'),
    "empty string": value("string", "", '""'),
    "closer in a line": value("string", "a </parameter> b", '"a </parameter> b"'),
    "closer on a line": value("string", "a\n</parameter>\nb", r'"a\n</parameter>\nb"'),
    "null as a string": value("string", "null", '"null"'),
    "NULL as a string": value("string", "NULL", '"NULL"'),
    "null where admitted": value({"type": ["string", "null"]}, "null", "null"),
    "null where not admitted": value("integer", "null", '"null"', codes="type_mismatch"),
    "false": value("boolean", "false", "false"),
    "1 as a boolean": value("boolean", "1", "true"),
    "yes is not false": value("boolean", "yes", '"yes"', codes="type_mismatch"),
    "1.0": value("number", "1.0", "1.0"),
    "large integer": value("number", "9007199254740993", "9007199254740993"),
    "nan": value("number", "nan", '"nan"', codes="type_mismatch"),
    "failed number": value("integer", "two", '"two"', codes="type_mismatch"),
    "failed JSON": value("object", "{a}", '"{a}"', codes="type_mismatch"),
    "array": value("array", '[1, "é"]', '[1, "é"]'),
    "type list": value({"type": ["null", "integer"]}, "2", "2"),
    "$ref": value({"$ref": "#/$defs/again"}, "2", "2"),
    "unresolved $ref": value({"$ref": "#/$defs/none"}, "2", '"2"'),
    "$ref to itself": value({"$ref": "#/$defs/loop"}, "2", '"2"'),
    "anyOf": value({"anyOf": [NULL, {"$ref": "#/$defs/n"}]}, "2", "2"),
    "oneOf": value({"oneOf": [NULL, INTEGER]}, "2", "2"),
    "allOf": value({"allOf": [{"minimum": 0}, INTEGER]}, "2", "2"),
    "INTEGER": value("INTEGER", "2", "2"),
    "int": value("int", "2", "2"),
    "float": value("float", "2.50", "2.50"),
    "bool": value("bool", "true", "true"),
    "str": value("str", "2", '"2"'),
    "text": value("text", "2", '"2"'),
}


@each_case(REASONING | LAYOUT | JSON_BODIES | TEXT | VALUES)
def test_dots(case):
    case.check("dots", tools=TOOLS)


def test_indexes_run_across_wrappers_and_ids_differ():
    parser = toolwire.Parser("dots-studio/dots3-note-prev", tools=TOOLS)
    events = parser.feed(wrapper(TEA, TEA) + wrapper('{"name": "g"}')) + parser.finish()
    starts = [event for event in events if isinstance(event, toolwire.CallStart)]
    assert [start.index for start in starts] == [0, 1, 2]
    assert len({start.id for start in starts}) == 3
