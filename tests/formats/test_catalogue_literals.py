"""Calls that are written as literals, and those that only their shape tells from an answer."""

import pytest

from tests.support.checks import parse, tool
from tests.support.parsing.tables import Case, each_case, kept_as_text

TOOLS = [tool("find", q="string", n="integer"), tool("now")]
FIND, NOW = ("find", {"q": "tea"}), ("now", {})
CUT = {"finish_reason": "length"}


def answer(text, **options):
    """A row for text that is no call and no fault."""
    return kept_as_text(text, "", **options)


@pytest.mark.parametrize(
    ("literal", "json"),
    [
        (r"'a\n\x41\U0001F600\101\''", '"a\\nA😀A\'"'),
        (r'"\u00e9\ud83d\ude00"', r'"\u00e9\ud83d\ude00"'),
        (r'"\d"', r'"\\d"'),
        (r'r"\n\d"', r'"\\n\\d"'),
        (r'"\N{BULLET}"', '"•"'),
        ('"a\\\nb"', '"ab"'),
        ('"""a"b\nc"""', r'"a\"b\nc"'),
        ('"a" "b"', '"ab"'),
        ("'it's'", '"it\'s"'),
        ('"a)], now()"', '"a)], now()"'),
        ('("a")', '"a"'),
        ("(1)", "1"),
        ("(1,)", "[1]"),
        ("()", "[]"),
        ("-1_000", "-1000"),
        ("0x1F", "31"),
        ("[.5, 1., 1.10, 1e999, +2]", "[0.5, 1.0, 1.10, 1e999, 2]"),
        ("12345678901234567890123", "12345678901234567890123"),
        ("[True, false, None, null,]", "[true, false, null, null]"),
        ("{'a': {1: []}}", '{"a": {"1": []}}'),
    ],
)
def test_a_python_literal_keeps_its_value(literal, json):
    turn = parse(f"[f(x={literal})]", "pythonic")
    assert [call.arguments for call in turn.tool_calls] == [f'{{"x": {json}}}']
    assert (turn.content, turn.diagnostics) == (None, [])


PYTHONIC = {
    "spaces and a last comma": Case('[ find( q = "tea", ) ,\n now(), ]', FIND, NOW),
    "wrapped, after text": Case("Ok.<|python_start|>[now()]<|python_end|>", NOW, content="Ok."),
    "a keyword as key": Case("[now(from=1, _x=2)]", ("now", {"from": 1, "_x": 2})),
    "two lists": Case('[find(q="tea")]\n[now()]', FIND, NOW),
    "no closing bracket": Case('[find(q="tea")', FIND, codes="missing_closer"),
    "repeated key": Case('[find(q="a", q="tea")]', FIND, codes="repeated_key"),
    "list of numbers": answer("[1, 2]"),
    "empty list": answer("[]"),
    "link": answer("[docs](http://a.example)"),
    "comprehension": answer("[f(x) for x in y]"),
    "list after text": kept_as_text("Call [now()]", "unmarked_call"),
    "no tools": answer("[now()]", tools=[]),
    "a call among other items": kept_as_text("[now(), 2]"),
    "variable": kept_as_text("[find(q=tea)]"),
    "expression": kept_as_text("[find(n=1+2)]"),
    "set": kept_as_text("[find(q={1, 2})]"),
    "infinity": kept_as_text("[find(n=inf)]"),
    "positional after keyword": kept_as_text('[find(q="tea", 2)]'),
    "a cut list gives no call": Case('[now(), find(q="te', codes="truncated_call", **CUT),
    "cut answer": answer("[1, 2", **CUT),
}


@each_case(PYTHONIC)
def test_pythonic(case):
    case.check("pythonic", tools=TOOLS)


CALL = '{"name": "find", "parameters": {"q": "tea"}}'

LLAMA_JSON = {
    "name last": Case('{"parameters": {"q": "tea"}, "name": "find"}', FIND),
    "calls on lines": Case(f"{CALL}\n{CALL}", FIND, FIND),
    "a last semicolon": Case(f"{CALL};", FIND),
    "a tag before each": Case(f"Ok.<|python_tag|>{CALL}" * 2, FIND, FIND, content="Ok.Ok."),
    "declared name alone": Case('{"name": "now"}', NOW),
    "answer with a name": answer('{"name": "Ada", "age": 3}'),
    "answer that is only a name": answer('{"name": "Ada"}'),
    "the same with no tools known": answer('{"name": "Ada"}', tools=None),
    "answer that names a tool": answer('{"name": "find", "age": 3}'),
    "a tool's definition": answer('{"name": "find", "description": "d", "parameters": {}}'),
    "name that is no string": answer('{"name": 3}'),
    "not JSON": answer("{ x }"),
    "call after text": kept_as_text(f"Use {CALL}", "unmarked_call"),
    "built-in tool": kept_as_text('<|python_tag|>brave_search.call(query="tea")'),
    "last brace missing": kept_as_text(CALL[:-1]),
    "cut answer": answer('{"name": "Ada", "bio": "Born', **CUT),
    "cut call": Case(CALL[:-5], codes="truncated_call", **CUT),
}


@each_case(LLAMA_JSON)
def test_llama_json(case):
    case.check("llama3_json", tools=TOOLS)


def gemma(text):
    return text.replace("~", '<|"|>').replace("‹", "<|tool_call>call:").replace("›", "<tool_call|>")


THINK = "<|channel>thought\n"
RESULT = (
    f"<|turn>model\n{THINK}X\n<channel|>‹now{{}}›<|tool_response>response:now{{}}<tool_response|>"
)

GEMMA = {
    "strings are raw": Case('‹find{q:~"\\n}›‹~}›', ("find", {"q": '"\\n}›‹'})),
    "empty string": Case("‹find{q:~~}›", ("find", {"q": ""})),
    "digits are kept": Case("‹now{a:1e-05,b:1.0}›", ("now", '{"a": 1e-05, "b": 1.0}')),
    "quoted number": Case("‹find{n:~2~}›", ("find", {"n": "2"})),
    "quoted key": Case("‹find{~q~:~tea~}›", FIND),
    "odd keys": Case(
        "‹now{my key:{$ref:None}, a-b.c:[1, 2]}›",
        ("now", {"my key": {"$ref": None}, "a-b.c": [1, 2]}),
    ),
    "parentheses": Case("‹find(q=~tea~)›", FIND),
    "ordinary quotes": Case('‹find{q:"tea"}›', FIND),
    "no quotes": Case("‹find{q:tea}›", FIND, codes="type_mismatch"),
    "no word call": Case("<|tool_call>:now{}›", NOW),
    "no closer": Case("‹find{q:~tea~}", FIND, codes="missing_closer"),
    "open string": Case("‹find{q:~tea}›", ("find", {"q": "tea"}), codes="missing_marker"),
    "no last brace": kept_as_text("‹find{q:~tea~›"),
    "no value": kept_as_text("‹find{q:}›"),
    "call ends the thought": Case(
        f"{THINK}A‹now{{}}›", NOW, reasoning="A", codes="unclosed_reasoning"
    ),
    "prompt opens the thought after a result": Case(
        "A\n<channel|>B", reasoning="A", content="B", prompt=RESULT + THINK
    ),
    "model opens it after a result": Case(
        f"{THINK}A\n<channel|>B", reasoning="A", content="B", prompt=RESULT
    ),
}


@each_case(GEMMA)
def test_gemma4(case):
    case.check("gemma4", gemma, tools=TOOLS)


def lfm(calls):
    return f"<|tool_call_start|>[{calls}]<|tool_call_end|>"


ARRAY = '[{"name": "find", "arguments": {"q": "tea"}}]'

OTHERS = {
    "lfm2: text after the calls": Case(lfm("now()") + "B", NOW, content="B"),
    "lfm2: JSON": Case(lfm(ARRAY[1:-1]), FIND),
    "lfm2: raw newline": Case(lfm("find(q='a\nb')"), ("find", {"q": "a\nb"})),
    "lfm2: closer in a string": Case(lfm(f"find(q='{lfm('')}')"), ("find", {"q": lfm("")})),
    "lfm2: quotes that cannot be paired": kept_as_text(lfm("find(q='say 'hi' now')")),
    "olmo3: on lines": Case('<function_calls>\nnow()\nfind(q="tea")\n</function_calls>', NOW, FIND),
    "olmo3: mention": answer("Use <function_calls> for that."),
    "functiongemma: closer in a string": Case(
        "<start_function_call>call:find{q:<escape>}<end_function_call><escape>}<end_function_call>",
        ("find", {"q": "}<end_function_call>"}),
    ),
    "xlam: fenced": Case(f"Ok.```json\n{ARRAY}\n```", FIND, content="Ok."),
    "xlam: fenced with no language": Case(f"```\n{ARRAY}\n```", FIND),
    "xlam: tagged": Case(f"<tool_call>{ARRAY}</tool_call>", FIND),
    "xlam: prefixed": Case(f"[TOOL_CALLS] {ARRAY}", FIND),
    "xlam: fenced answer": answer('```json\n[{"name": "Ada", "age": 3}]\n```'),
    "xlam: fenced code": answer("```\n[1, 2]\n```"),
    "phi4_mini_json: nested array": Case(
        'functools[{"name": "now", "arguments": {"a": [[1]]}}]', ("now", {"a": [[1]]})
    ),
    "phi4_mini_json: its own tokens": Case(f"<|tool_call|>{ARRAY}<|/tool_call|>", FIND),
    "phi4_mini_json: the module": answer("import functools\nfunctools[0]"),
}


@pytest.mark.parametrize("row", OTHERS)
def test_others(row):
    OTHERS[row].check(row.partition(":")[0], tools=TOOLS)
