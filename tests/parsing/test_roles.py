"""The roles that `toolwire explain` shows are the parser's own."""

import random

import pytest

import toolwire
from tests.support.checks import answer_in_reasoning
from tests.support.conformance import FIXTURES
from tests.support.kinds import TRIED
from tests.support.samples import SAMPLES, TOOLS, m3
from toolwire._core.tools import read_tools
from toolwire._parsing import ROLES, TurnParser, start_of


def roles(text, name, *, tools=TOOLS, in_reasoning=True, cut=False):
    """The texts of each role, having checked that they agree with the turn."""
    format = toolwire.get_format(name)
    start = start_of(format, None, in_reasoning, None)
    parser = TurnParser(format, start, read_tools(tools), keeps_roles=True)
    parser.finish("length" if cut else "stop", text)
    spans = parser.spans(text)
    streamed = TurnParser(format, start, read_tools(tools), keeps_roles=True)
    for char in text:
        streamed.feed(char)
    streamed.finish("length" if cut else "stop")
    assert streamed.spans(text) == spans, text
    assert "".join(text[span.start : span.end] for span in spans) == text
    found = {role: [text[s.start : s.end] for s in spans if s.role == role] for role in ROLES}
    options = {"in_reasoning": in_reasoning, "finish_reason": "length" if cut else "stop"}
    turn = toolwire.parse(text, format, tools=tools, spans=True, **options)
    assert "".join(found["reasoning"]) == (turn.reasoning or ""), text
    content = answer_in_reasoning(text, format, turn) + "".join(found["content"])
    assert content == (turn.content or ""), text
    return found


@pytest.mark.parametrize("name", SAMPLES)
def test_names_keys_and_values(name):
    found = roles(SAMPLES[name], name)
    if "find" not in SAMPLES[name]:
        assert found["name"] == found["key"] == found["value"] == []
        return
    names = [text.removeprefix("functions.").partition(":")[0] for text in found["name"]]
    assert list(dict.fromkeys(names)) == ["find", "save"]
    assert (set(found["key"]), sorted(found["value"])) in (
        (set("abnoq"), ["1", "2", "tea"]),
        (set("noq"), ["2", "tea", "{'a': {'b': 1}}"]),  # a raw value that is not JSON is one piece
    )


@pytest.mark.parametrize("name", SAMPLES)
def test_cut_and_damaged_samples_agree_with_the_turn(name):
    text, draw = SAMPLES[name], random.Random(name)
    for _ in range(12 if name in TRIED else 1):
        start, end = sorted(draw.sample(range(len(text)), 2))
        roles(text[:end], name, cut=True)
        roles(text[:start] + text[end:], name)
        roles(f"{text[:end]} \n{text[start:]}\n ", name, in_reasoning=False)


def test_the_conformance_fixtures_agree_with_the_turn():
    for fixture in FIXTURES:
        options = {"tools": fixture.tools, "in_reasoning": None, "cut": fixture.truncated}
        roles(fixture.raw_output, fixture.reference_model, **options)


@pytest.mark.parametrize(
    ("name", "text", "keys", "values"),
    [
        (
            "qwen3_coder",
            "<tool_call><function=find><parameter=q>\na</parameter>b<parameter=q>c\n</parameter>"
            "</function></tool_call>",
            ["q"],
            ["a</parameter>b<parameter=q>c"],
        ),
        (
            "deepseek_v32",
            '<｜DSML｜function_calls><｜DSML｜invoke name="find"><｜DSML｜parameter name="string" '
            'string="true">{"a": 1}</｜DSML｜parameter></｜DSML｜invoke></｜DSML｜function_calls>',
            ["string"],
            ['{"a": 1}'],
        ),
        (
            "hermes",
            r'<tool_call>{"arguments": {"name": "a\": b"}, "id": "7", "name": "find"}</tool_call>',
            ["name"],
            [r"a\": b"],
        ),
        (
            "pythonic",
            r"""[find(q='it\'s', o={"k": [None, "v"]})]""",
            ["q", "o", "k"],
            [r"it\'s", "None", "v"],
        ),
        (
            "minimax_m3",
            m3('§<tool_call>§<invoke name="find">§<q>a§<b>c§</q>§</invoke>§</tool_call>'),
            ["q", "q"],
            [m3("a§<b>c")],
        ),
    ],
)
def test_what_only_looks_like_markup_is_a_value(name, text, keys, values):
    found = roles(text, name, in_reasoning=False)
    assert (found["name"], found["key"], found["value"]) == (["find"], keys, values)


def test_spaces_at_the_edges_of_a_value_belong_to_it():
    text = "<tool_call>find<arg_key>q</arg_key><arg_value>a b </arg_value></tool_call>"
    assert roles(text, "glm47", in_reasoning=False)["value"] == ["a b "]


def test_a_broken_call_is_content_and_a_cut_one_keeps_its_roles():
    text = '<tool_call>\n{"name": "find", "arguments": {"q": "te'
    assert roles(text, "hermes", in_reasoning=False)["content"] == [text]
    found = roles(text, "hermes", in_reasoning=False, cut=True)
    assert (found["name"], found["key"], found["value"]) == (["find"], ["q"], ["te"])
