"""What a request can ask of a grammar, in the library and on the command line."""

import json
import re
import sys

import llguidance
import pytest
from openai.types.chat import ChatCompletionNamedToolChoiceParam
from openai.types.responses import ResponseFormatTextJSONSchemaConfig, ToolChoiceFunction
from openai.types.shared import ResponseFormatJSONSchema

from tests import ROOT
from tests.cli.test_cli import run  # noqa: F401 - a fixture
from tests.support.checks import calls, tool
from tests.support.grammar.walks import ANSWER, TRIED, Guidance
from tests.support.samples import CALLS, TOOLS
from toolwire import GrammarError, build_grammar, parse, render

# Regions, a wrapped answer, no marker, content last, messages.
layouts = pytest.mark.parametrize(
    "format", ["qwen3", "kimi_k3", "llama3_json", "gemma4", "gpt_oss"]
)
FIND, SAVE = CALLS
NAMED = {"type": "function", "function": {"name": "find"}}
TURNS = {"text": ("Ok.", []), "find": (None, [FIND]), "save": (None, [SAVE])}
TURNS |= {"both": ("Ok.", CALLS), "twice": (None, [FIND, FIND])}


def text_of(format, content, called=(), reasoning=None, in_reasoning=False):
    tool_calls = [{"function": {"name": name, "arguments": members}} for name, members in called]
    message = {"reasoning_content": reasoning, "content": content, "tool_calls": tool_calls}
    return render(message, format, in_reasoning=in_reasoning)


def matcher_for(format, tools=TOOLS, **options):
    return Guidance(build_grammar(format, tools, **options).lark(added_tokens={}))


@layouts
@pytest.mark.parametrize(
    ("options", "accepted"),
    [
        ({}, "text find save both twice"),
        ({"tool_choice": "none"}, "text"),
        ({"tool_choice": "required"}, "find save both twice"),
        ({"tool_choice": NAMED}, "find twice"),
        ({"tool_choice": NAMED, "parallel_tool_calls": False}, "find"),
        ({"parallel_tool_calls": False}, "text find save"),
        (
            {"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [NAMED]}},
            "text find twice",
        ),
    ],
)
def test_tool_choice(format, options, accepted):
    matcher = matcher_for(format, **options)
    assert [n for n in TURNS if matcher.accepts(text_of(format, *TURNS[n]))] == accepted.split()


@pytest.mark.parametrize(
    ("choice", "same"),
    [
        (ChatCompletionNamedToolChoiceParam(**NAMED), {"tool_choice": NAMED}),
        (ToolChoiceFunction(type="function", name="find"), {"tool_choice": NAMED}),
        ({"type": "tool", "name": "find"}, {"tool_choice": NAMED}),
        (
            {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [NAMED]}},
            {"tool_choice": NAMED},
        ),
        ({"type": "any"}, {"tool_choice": "required"}),
        ({"type": "none"}, {"tool_choice": "none"}),
        ({"type": "auto", "disable_parallel_tool_use": True}, {"parallel_tool_calls": False}),
        (None, {}),
    ],
)
def test_each_apis_shape_of_tool_choice(choice, same):
    grammar = build_grammar("dots", TOOLS, tool_choice=choice)
    assert grammar.gbnf() == build_grammar("dots", TOOLS, **same).gbnf()


@layouts
def test_a_json_answer_beside_tools(format):
    matcher = matcher_for(format, response_format={"type": "json_schema", "schema": ANSWER})
    assert matcher.accepts(text_of(format, '{"text": "a < b", "n": 1}'))
    assert matcher.accepts(text_of(format, '{\n  "text": ""\n}'))
    assert matcher.accepts(text_of(format, None, CALLS))
    for content, called in ("Ok.", []), ('{"n": 1}', []), ("Ok.", CALLS):
        assert not matcher.accepts(text_of(format, content, called))


def test_a_json_answer_may_begin_as_a_bare_call_does():
    matcher = matcher_for("llama3_json", response_format={"type": "json_object"})
    for text in (
        '{"name": "Ada"}',
        '{"name": "find", "age": 3}',
        text_of("llama3_json", None, CALLS),
    ):
        assert matcher.accepts(text), text
    assert matcher_for("llama3_json", tool_choice="none").accepts('{"age": 3}')


def test_a_json_answer_holds_no_marker_unless_escaped():
    matcher = matcher_for("qwen3", None, response_format={"type": "json_object"})
    assert not matcher.accepts('{"a": "<tool_call>"}')
    assert matcher.accepts('{"a": "\\u003ctool_call>"}')
    assert not matcher.accepts("[]")
    listed = {"type": "json_schema", "schema": {"const": "<think>"}}
    assert matcher_for("qwen3", [], response_format=listed).accepts('"\\u003cthink>"')


@pytest.mark.parametrize(
    "response_format",
    [
        {"type": "json_schema", "json_schema": {"name": "a", "schema": ANSWER}},
        ResponseFormatJSONSchema(type="json_schema", json_schema={"name": "a", "schema": ANSWER}),
        ResponseFormatTextJSONSchemaConfig(type="json_schema", name="a", schema=ANSWER),
    ],
)
def test_each_apis_shape_of_response_format(response_format):
    matcher = matcher_for("dots", None, response_format=response_format)
    assert matcher.accepts('{"text": ""}')
    assert not matcher.accepts("{}")


@pytest.mark.parametrize("format", ["qwen3", "kimi_k3", "ling3", "gemma4", "gpt_oss", "muse"])
def test_coverage(format):
    texts = {
        False: text_of(format, "Ok.", CALLS),
        True: text_of(format, "Ok.", CALLS, "Plan.", in_reasoning=True),
        None: text_of(format, "Ok.", CALLS, "Plan."),
    }
    for in_reasoning, coverage, accepted in [
        (False, "final_output_only", [False]),
        (True, "from_token_zero", [True]),
        (None, "from_token_zero", [False, None]),
    ]:
        assert build_grammar(format, TOOLS, in_reasoning=in_reasoning).coverage == coverage
        matcher = matcher_for(format, in_reasoning=in_reasoning)
        # Inside the reasoning, an opener may be only text.
        rivals = [key for key in texts if not (in_reasoning and key is None)]
        assert [key for key in rivals if matcher.accepts(texts[key])] == accepted


@pytest.mark.parametrize(
    ("format", "closer"), [("minimax_m3", "</mm:think>"), ("qwen3", "</think>\n\n")]
)
def test_a_model_that_may_reason_may_begin_with_the_closer(format, closer):
    text = closer + text_of(format, "Ok.", CALLS)
    assert matcher_for(format, in_reasoning=None).accepts(text)
    assert parse(text, format, tools=TOOLS, in_reasoning=False).content == "Ok."
    assert not matcher_for(format, in_reasoning=None).accepts(closer + text)


@pytest.mark.parametrize(("format", "quote"), [("gemma4", '<|"|>'), ("functiongemma", "<escape>")])
def test_prose_cannot_hold_the_quote_of_raw_strings(format, quote):
    text, matcher = text_of(format, "Ok} so", CALLS), matcher_for(format)
    assert matcher.accepts(text)
    assert not matcher.accepts(text.replace("Ok", f"Ok{quote}"))


@pytest.mark.parametrize("format", ["qwen3", "kimi_k3", "deepseek_v32", "gemma4", "gpt_oss"])
@pytest.mark.parametrize("cap", [0, 5])
def test_the_text_beside_a_forced_call_is_capped(format, cap):
    matcher = matcher_for(format, tool_choice="required", max_text_chars=cap)
    assert matcher.accepts(text_of(format, "é" * cap, CALLS))
    assert not matcher.accepts(text_of(format, "é" * (cap + 1), CALLS))
    assert matcher_for(format, max_text_chars=cap).accepts(text_of(format, "é" * 9, CALLS))


@pytest.mark.parametrize(
    ("format", "tools", "options", "message"),
    [
        ("dots", TOOLS, {"tool_choice": "find"}, "tool_choice must be"),
        ("dots", TOOLS, {"tool_choice": {"type": ["auto"]}}, "tool_choice must be"),
        ("dots", TOOLS, {"tool_choice": {"type": "function"}}, "does not name a tool"),
        ("dots", TOOLS, {"tool_choice": {"type": "allowed_tools"}}, "needs a list"),
        ("dots", TOOLS[1:], {"tool_choice": NAMED}, "'find', which is not among the tools"),
        ("dots", [], {"tool_choice": "required"}, "no tool to call"),
        ("dots", TOOLS, {"response_format": "json"}, "response_format must be"),
        ("dots", TOOLS, {"response_format": {"type": "json_schema"}}, "needs a schema"),
        (
            "dots",
            [],
            {"response_format": {"type": "json_schema", "schema": {"enum": []}}},
            "no value",
        ),
        ("dots", TOOLS, {"max_text_chars": -1}, "max_text_chars must be"),
        ("kimi", TOOLS, {}, "kimi has no tool calls"),
    ],
)
def test_mistakes(format, tools, options, message):
    with pytest.raises(GrammarError, match=message):
        build_grammar(format, tools, **options)


def test_an_unknown_dialect():
    with pytest.raises(GrammarError, match="dialect must be one of"):
        build_grammar("dots", TOOLS).unenforced("ebnf")


def test_structure_info_of_deepseek():
    info = build_grammar("deepseek_v32", TOOLS).structure_info("find")
    assert info.begin == info.trigger == '<｜DSML｜invoke name="find">'
    assert info.end == "</｜DSML｜invoke>"


@pytest.mark.parametrize("format", TRIED, ids=lambda format: format.name)
def test_structure_info_frames_a_call_or_says_that_none_is_json(format):
    grammar, refusal = build_grammar(format, TOOLS), None
    try:
        begin, end, trigger = grammar.structure_info("find")
    except GrammarError as error:
        refusal = str(error)
    if refusal:
        assert "whose arguments are JSON" in refusal
        assert json.dumps(FIND[1]) not in text_of(format, "Ok.", [FIND])
    else:
        assert trigger
        assert begin.startswith(trigger)
        text = begin + json.dumps(FIND[1]) + end
        assert calls(parse(text, format, tools=TOOLS, in_reasoning=False)) == [FIND]


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--tool-choice required --only find", {"tool_choice": NAMED}),
        (
            "--tool-choice required --max-text-chars 9",
            {"tool_choice": "required", "max_text_chars": 9},
        ),
        (
            "--no-parallel-tool-calls --reasoning open",
            {"parallel_tool_calls": False, "in_reasoning": True},
        ),
        (
            "--answer-schema answer.json",
            {"response_format": {"type": "json_schema", "schema": ANSWER}},
        ),
    ],
)
def test_the_command_prints_each_dialect(run, flags, options):  # noqa: F811
    grammar, files = build_grammar("dots", TOOLS, **options), {"answer.json": json.dumps(ANSWER)}
    line = f"grammar --format dots --tools tools.json {flags}"
    assert run(line, files=files).json() == grammar.structural_tag()
    assert run(f"{line} --dialect gbnf").out == grammar.gbnf()
    assert run(f"{line} --dialect lark").out == grammar.lark()


def test_the_command_in_the_docs(run):  # noqa: F811
    root = ROOT
    [line] = re.findall(
        "^toolwire (grammar .*)", (root / "docs/grammars.md").read_text("utf-8"), re.M
    )
    result = run(
        line.replace("examples/tools.json", "-"),
        stdin=(root / "examples/tools.json").read_text("utf-8"),
    )
    assert (result.status, result.err) == (0, "")
    assert llguidance.LLMatcher.validate_grammar(llguidance.grammar_from("gbnf", result.out)) == ""


def test_the_command_lists_what_is_not_enforced(run):  # noqa: F811
    tools = [tool("f\x1b", x={"type": "integer", "multipleOf": 2})]
    result = run("grammar -f hermes -t - -d gbnf", stdin=json.dumps(tools))
    assert result.status == 0
    assert result.err == "toolwire: not enforced: tool 'f\\x1b': multipleOf at #/properties/x\n"
    assert "\x1b" not in result.out


@pytest.mark.parametrize(
    ("line", "data", "message"),
    [
        ("grammar -f dots", "", "give --tools"),
        ("grammar -f dots -t a.json", "[]", "a.json holds no tools"),
        ("grammar -f dots -t tools.json --only nope", "", "'nope', which is not among"),
        ("grammar -f dots --answer-schema a.json", "[]", "not a JSON Schema object"),
        ("replay a.json", "[]", 'has no "cases"'),
        ("replay a.json", '{"cases": {"a": {}}}', "give --format"),
        ("replay a.json -f dots", '{"cases": {"a": {}}}', "pip install '.[xgrammar]'"),
    ],
)
def test_the_commands_mistakes(run, monkeypatch, line, data, message):  # noqa: F811
    monkeypatch.setitem(sys.modules, "xgrammar", None)
    result = run(line, files={"a.json": data})
    assert result.status != 0
    assert message in result.err
    assert (result.out, result.err.count("\n")) == ("", 1)
