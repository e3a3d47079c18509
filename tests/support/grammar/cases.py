"""Schemas and awkward text that both tiers try, each with the engines that it has."""

from jsonschema import Draft202012Validator

from tests.support.checks import tool_with
from tests.support.grammar.walks import INTEGER, NULL, STRING, list_of, record
from toolwire import RenderError, build_grammar, render

# JSON, typed tags, untyped tags, elements, Python in tags with CDATA, Python, a struct.
NOTATIONS = ["kimi_k2", "kimi_k3", "dots", "minimax_m3", "minicpm5", "olmo3", "gemma4"]

NODE = record(["id"], id=INTEGER, kids=list_of({"$ref": "#/$defs/node"}))
CAT, DOG = (
    record(["kind"], kind={"const": kind}, size=s)
    for kind, s in [("cat", INTEGER), ("dog", STRING)]
)
NUMBERS = [-100, -13, -12, -1.51, -1.5, -1, -0.25, 0, 0.05, 0.5, 1, 9, 10, 19.99, 20, 20.5, 99, 345]
NUMBERS += [1e-05, -2.5e-07, 1.5e-12, 3e21, -1e16]

# A schema for the argument `x`, and values of which the validator accepts only some.
CASES = {
    "integer": (INTEGER, [0, -7, 10**30, 1.5, "x", True]),
    "number": ({"type": "number"}, [0, 1.0, -2.5e-07, "x", [1]]),
    "boolean": ({"type": "boolean"}, [True, False, 2, "x"]),
    "enum": ({"enum": ["a", "ab", "a<b", 3, True]}, ["a", "ab", "a<b", 3, True, "b", 30, False]),
    "typed enum": ({"type": "string", "enum": ["a", "bb", 1], "minLength": 2}, ["a", "bb", 1]),
    "whole float": ({"enum": [2.0, 3]}, [2, 2.0, 3, 3.0, 2.5, 20]),
    "const": ({"const": 2.5}, [2.5, 2, "x"]),
    "required": (
        record(["b"], a=INTEGER, b=INTEGER, c=INTEGER),
        [{"b": 1}, {"a": 1, "b": 2, "c": 3}, {"a": 1, "c": 1}, {"b": "x"}],
    ),
    "optional": (
        record(a=INTEGER, b=INTEGER, c=INTEGER),
        [{}, {"b": 1}, {"a": 1, "c": 2}, {"c": "x"}],
    ),
    "closed": ({**record(a=INTEGER), "additionalProperties": False}, [{"a": 1}, {"a": 1, "b": 1}]),
    "forbidden": (record(a=INTEGER, b=False), [{"a": 1}, {"a": 1, "b": 1}]),
    "array": (list_of(INTEGER, minItems=1, maxItems=2), [[], [1], [1, 2], [1, 2, 3], ["x"]]),
    "matrix": (list_of(list_of(INTEGER)), [[], [[]], [[1], [2, 3]], [1], [["x"]]]),
    "tuple": (
        {"prefixItems": [STRING, INTEGER], "items": False, "minItems": 1},
        [["a"], ["a", 1], [], ["a", "b"], ["a", 1, 2]],
    ),
    "recursion": (
        {"$ref": "#/$defs/node"},
        [
            {"id": 1, "kids": [{"id": 2, "kids": [{"id": 3}]}]},
            {"id": 1, "kids": [{"id": 2, "kids": [{"id": "x"}]}]},
        ],
    ),
    "nullable": ({"anyOf": [INTEGER, NULL]}, [1, None, "x"]),
    "string or list": ({"anyOf": [STRING, list_of(INTEGER)]}, ["a b", "", [1], ["a"]]),
    "string or bounded": ({"anyOf": [STRING, {**INTEGER, "minimum": 10}]}, ["3 kg", 10, 3]),
    "tagged union": (
        {"oneOf": [CAT, DOG]},
        [
            {"kind": "cat", "size": 1},
            {"kind": "dog", "size": "l"},
            {"kind": "cat", "size": "l"},
            {"kind": "dog", "size": 1},
        ],
    ),
    "all of": (
        {"allOf": [record(["a"], a=INTEGER), record(["b"], a={"minimum": 2}, b=INTEGER)]},
        [{"a": 2, "b": 1}, {"a": 1, "b": 1}, {"a": 2}],
    ),
    "range": ({**INTEGER, "minimum": -12, "exclusiveMaximum": 99}, NUMBERS),
    "fraction": ({"type": "number", "exclusiveMinimum": -1.5, "maximum": 20}, NUMBERS),
    "positive": ({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.5}, NUMBERS),
    "not negative": ({"type": "number", "minimum": 0}, NUMBERS),
    "negative": ({"type": "number", "minimum": -13, "exclusiveMaximum": 0}, NUMBERS),
    "not positive": ({"type": "number", "maximum": 0}, NUMBERS),
    "far below": ({"type": "number", "maximum": -1.5}, NUMBERS),
    "length": ({**STRING, "minLength": 2, "maxLength": 3}, ["", "a", "é😀", 'a"\n', "abcd"]),
    "not empty": ({**STRING, "minLength": 1}, ["", "a", "<", "<b>", "\n", 'a"é']),
    "two or more": ({**STRING, "minLength": 2}, ["", "é", "\n", "\n\n", "ab", "a" * 50]),
    "escapes in a long one": ({**STRING, "maxLength": 20}, ["\n" * 20, "é" * 19 + '"', "a" * 21]),
    "free form": ({"type": "object"}, [{}, {"a": "b", "c d": {"e": ["f", "g"]}}, "x"]),
    "long": ({**STRING, "maxLength": 2500}, ["", "a" * 2500, "a" * 2501]),
    "pattern": (
        {**STRING, "pattern": r'^[a-c]{2}(-\d+|\.")?$'},
        ["ab", "ab-12", 'ab."', "abc", "ab-"],
    ),
    "search": ({**STRING, "pattern": "b+c"}, ["abbcd", "bc", "ac", ""]),
    "date": (
        {**STRING, "format": "date"},
        ["2024-02-29", "2023-02-29", "2023-12-31", "2023-04-31", "x"],
    ),
    "uuid": ({**STRING, "format": "uuid"}, ["123e4567-e89b-12d3-a456-426614174000", "123e4567"]),
    "map": ({"additionalProperties": INTEGER}, [{}, {"a": 1, "b c": 2, "src/a.py": 3}, {"a": "x"}]),
    "extras": (
        {**record(a=STRING), "additionalProperties": INTEGER},
        [{"a": "x", "ab": 1}, {"b": 1}, {"b": "x"}],
    ),
}


def tools_for(schema):
    return [tool_with("f", {**record(["x"], x=schema), "$defs": {"node": NODE}})]


def call(arguments, name="f"):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}}]}


def agrees(case, format, dialect, matcher_for):
    """The grammar accepts the valid values, and no others unless it reports their length."""
    schema, values = case
    tools = tools_for(schema)
    validator = Draft202012Validator(
        tools[0]["function"]["parameters"], format_checker=Draft202012Validator.FORMAT_CHECKER
    )
    grammar = build_grammar(format, tools)
    notes = {note.keyword for note in grammar.unenforced(dialect)}
    excused = {"additionalProperties"} if format == "minimax_m3" else set()
    assert notes <= excused | ({"maxLength"} if dialect != "lark" else set())
    matcher, verdicts = matcher_for(grammar), set()
    for value in values:
        try:
            text = render(call({"x": value}), format, in_reasoning=False, tools=tools)
        except RenderError:  # as it is written, the value would be another
            continue
        verdicts.add(is_valid := validator.is_valid({"x": value}))
        if is_valid or "maxLength" not in notes:
            assert matcher.accepts(text) == is_valid, (schema, text)
    assert True in verdicts


AWKWARD = [
    'a"b', "a\\b", "a\\", "a'b", "x\ny ::= z", "a\r\tb", "\0a", "\x01f", "\x7f", "\x85", "\xadA",
    "\u0600", "\u2028", "é中😀", "\U000e0001", "[a-z]*", "/.*/", "a|b", "# c", "// c", "$name",
    "<think>", "<[1]>", "%json", "root", "start", "true", "False", "{0,5}",
    "TagDispatch",
]  # fmt: skip


def holds_literally(text, matcher_for):
    """As a name, a key and a listed value in JSON, and as a listed value between tags."""
    for format, name, key in ("hermes", text, text), ("dots", "f", "k"), ("olmo3", "f", "k"):
        tools = [tool_with(name, record([key], **{key: {"enum": [text]}}))]
        matcher = matcher_for(build_grammar(format, tools, tool_choice="required"))
        assert matcher.accepts(render(call({key: text}, name), format, tools=tools))
        assert not matcher.accepts(render(call({key: "a"}, name), format, tools=[{"name": name}]))
