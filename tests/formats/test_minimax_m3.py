"""MiniMax M3. In the tables, § is ]<]minimax[>[."""

from tests.support.checks import tool, tool_with
from tests.support.parsing.tables import Case, each_case, kept_as_text
from tests.support.samples import m3

INTEGER, STRING = {"type": "integer"}, {"type": "string"}
INTEGERS = {"type": "array", "items": INTEGER}
TOOLS = [tool("f", s="string", n="integer"), tool("g", n="string")]
SYSTEM = "]~b]system\nThink in <mm:think></mm:think> tags.[e~[\n]~b]user\nHi[e~[\n"


def element(name, *inside):
    return f"§<{name}>{''.join(inside)}§</{name}>"


def items(*values):
    return "".join(element("item", value) for value in values)


def invoke(body="", name='"f"'):
    return f"§<invoke name={name}>{body}§</invoke>\n"


def block(*invokes):
    return f"§<tool_call>\n{''.join(invokes)}§</tool_call>"


def value(schema, inside, expected, **rest):
    """The argument `v` under this schema, or under none."""
    tools = [tool("f") if schema is None else tool("f", v=schema)]
    text = block(invoke(element("v", inside)))
    return Case(text, ("f", f'{{"v": {expected}}}'), tools=tools, **rest)


def nested(depth):
    return block(invoke("§<a>" * depth + "x" + "§</a>" * depth))


TEA, F_TEA = invoke(element("s", "tea")), ("f", {"s": "tea"})
A1 = element("a", "1")

REASONING = {
    "adaptive, opened": Case("<mm:think>Plan.</mm:think>Ok.", reasoning="Plan.", content="Ok."),
    "adaptive, bare closer": Case("</mm:think>Ok.", content="Ok."),
    "adaptive, neither": Case("Ok.", content="Ok."),
    "enabled": Case(
        "Plan.</mm:think>Ok.",
        reasoning="Plan.",
        content="Ok.",
        prompt=f"{SYSTEM}]~b]ai\n<mm:think>",
    ),
    "disabled": Case("Ok.", content="Ok.", prompt=f"{SYSTEM}]~b]ai\n</mm:think>"),
    "markers in the system text": Case(
        "<mm:think>Plan.</mm:think>Ok.",
        reasoning="Plan.",
        content="Ok.",
        prompt=f"{SYSTEM}]~b]ai\n",
    ),
    "an opener in the user's text": Case(
        "Ok.", content="Ok.", prompt="]~b]user\n<mm:think>[e~[\n]~b]ai\n"
    ),
}

CALLS = {
    "no arguments": Case(block(invoke()), ("f", "{}")),
    "single-quoted name": Case(block(invoke(name="'f'")), ("f", "{}")),
    "bare name": Case(block(invoke(name="f")), ("f", "{}")),
    "padded name": Case(block(invoke(element("n", "2"), '" f "')), ("f", {"n": 2})),
    "unknown tool": Case(block(invoke(A1, '"h"')), ("h", {"a": "1"}), codes="unknown_tool"),
    "identical bodies get their own types": Case(
        block(invoke(element("n", "2")), invoke(element("n", "2"), '"g"')),
        ("f", {"n": 2}),
        ("g", {"n": "2"}),
    ),
    "content keeps its whitespace": Case(f" Ok.\n\n{block(TEA)}", F_TEA, content=" Ok.\n\n"),
    "text between and after": Case(f"A{block(TEA, 'B', TEA)}C", F_TEA, F_TEA, content="A\nBC"),
    "declared tool with no block": Case(TEA.strip(), F_TEA, codes="missing_opener"),
    "undeclared tool with no block": Case(
        'Write §<invoke name="h"> first.', content='Write §<invoke name="h"> first.'
    ),
    "whitespace between elements": Case(
        block(invoke(f"\n  {element('s', 'tea')}\n  {element('o', ' ', A1, ' ')}\n")),
        ("f", {"s": "tea", "o": {"a": "1"}}),
    ),
    "whitespace after the namespace": Case(block(TEA).replace("§", "§ "), F_TEA),
    "any element name": Case(
        block(invoke(element("a b/é:c.d", "x") + element("tool", "y"))),
        ("f", {"a b/é:c.d": "x", "tool": "y"}),
    ),
    "stop token": Case(block(TEA) + "[e~[\n", F_TEA),
}

MALFORMED = {
    "blank name": kept_as_text(block(invoke(A1 + element(" ", "x")))),
    "closer of nothing": kept_as_text(block(invoke(A1 + "§</b>"))),
    "wrong closer": kept_as_text(block(invoke(A1 + "§<b>x§</c>"))),
    "wrong inner closer": kept_as_text(block(invoke("§<o>§<b>x§</c>§</o>"))),
    "namespace without a tag": kept_as_text(block(invoke(A1 + "§x" + element("b", "2")))),
    "text between arguments": kept_as_text(block(invoke(A1 + "junk" + element("b", "2")))),
    "closer that the call's closer implies": Case(
        block(invoke("§<s>tea")), F_TEA, codes="missing_closer"
    ),
    "depth 128": Case(nested(128), ("f", '{"a": ' * 128 + '"x"' + "}" * 128)),
    "depth 129": kept_as_text(nested(129), "limit_exceeded"),
}

CONTAINERS = {
    "list": value(INTEGERS, items("1", "2"), "[1, 2]"),
    "list of one": value(INTEGERS, items("1"), "[1]"),
    "list of lists": value({"items": INTEGERS}, items(items("1"), ""), "[[1], []]"),
    "list of objects": value(
        {"items": {"properties": {"a": INTEGER}}}, items(A1, A1), '[{"a": 1}, {"a": 1}]'
    ),
    "list without a schema": value(None, items("a", "b"), '["a", "b"]'),
    "list of one without a schema": value(None, items("a"), '["a"]'),
    "names in a list are ignored": value(INTEGERS, A1 + element("b", "2"), "[1, 2]"),
    "null item": value({"items": {"type": ["integer", "null"]}}, items("1", ""), "[1, null]"),
    "a member named item": value({"properties": {"item": INTEGER}}, items("1"), '{"item": 1}'),
    "array wins over object": value({"type": ["object", "array"]}, items("x"), '["x"]'),
    "additionalProperties": value(
        {"properties": {"b": STRING}, "additionalProperties": INTEGER},
        A1 + element("b", "2"),
        '{"a": 1, "b": "2"}',
    ),
    "anyOf container": value({"anyOf": [{"type": "null"}, INTEGERS]}, A1, "[1]"),
    "oneOf container": value({"oneOf": [STRING, {"properties": {"a": INTEGER}}]}, A1, '{"a": 1}'),
    "empty list": value("array", "", "[]"),
    "blank object": value("object", " \n", "{}"),
    "empty string": value("string", "", '""'),
    "empty where a string is admitted": value({"type": ["array", "string"]}, "", '""'),
    "text beside children": value("object", f" x {A1}y ", '{"a": 1, "$text": " x y "}'),
    "$text is taken": value(
        "object",
        element("$text", "a") + "x" + element("$$text", "b"),
        '{"$text": "a", "$$text": "b", "$$$text": "x"}',
    ),
    "text in a list": value("array", "x" + items("a"), '["a", "x"]'),
    "$ref": Case(
        block(invoke(element("n", "2") + element("l", items("3")))),
        ("f", {"n": 2, "l": [3]}),
        tools=[
            tool_with(
                "f",
                {
                    "properties": {"n": {"$ref": "#/$defs/n"}, "l": {"$ref": "#/$defs/l"}},
                    "$defs": {"n": INTEGER, "l": INTEGERS},
                },
            )
        ],
    ),
}

LONG = "long " * 20
REPEATS = {
    "repeated argument": Case(
        block(invoke(element("n", "1") + element("n", "2") + element("n", "3"))),
        ("f", {"n": [1, 2, 3]}),
    ),
    "repeated member": value("object", A1 + element("b", "2") + A1, '{"a": [1, 1], "b": 2}'),
    "repeated lists nest": Case(
        block(invoke(element("v", items("1", "2")) + element("v", items("3")))),
        ("f", {"v": [[1, 2], [3]]}),
        tools=[tool("f", v=INTEGERS)],
    ),
    "repeated after another was sent": Case(
        block(invoke(element("n", "1") + element("s", "x") + element("n", "2"))),
        ("f", {"n": [1, 2], "s": "x"}),
        codes="repeated_key",
    ),
    "repeated after it was streamed": Case(
        block(invoke(element("s", LONG) + element("s", "x"))),
        ("f", {"s": [LONG, "x"]}),
        codes="repeated_key",
    ),
}

LEAVES = {
    "verbatim": value("string", "\n <b>é</b> &amp; \n", r'"\n <b>é</b> &amp; \n"'),
    "own closer without the namespace": value("string", "a</v></invoke>", '"a</v></invoke>"'),
    "no schema": value(None, "12", '"12"'),
    "1.0": value("number", "1.0", "1.0"),
    "null in any case": value({"type": ["integer", "null"]}, "NULL", "null"),
    "boolean in any case": value("boolean", "True", "true"),
    "1 as a boolean": value("boolean", "1", "true"),
    "0 as a boolean": value("boolean", "0", "false"),
    "integer before boolean": value({"type": ["boolean", "integer"]}, "1", "1"),
    "integer before string": value({"type": ["string", "integer"]}, "1", "1"),
    "enum": value({"enum": [1, 2]}, "2", "2"),
    "allOf": value({"allOf": [INTEGER]}, "2", "2"),
    "JSON object": value("object", '{"a": 1}', '{"a": 1}'),
    "JSON array": value("array", "[1, 2]", "[1, 2]"),
    "infinity": value("number", "inf", '"inf"', codes="type_mismatch"),
    "JSON of another type": value("integer", "[1]", '"[1]"', codes="type_mismatch"),
}


@each_case(REASONING | CALLS | MALFORMED | CONTAINERS | REPEATS | LEAVES)
def test_minimax_m3(case):
    case.check("minimax_m3", m3, tools=TOOLS)
