import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage

import toolwire
from tests.support.checks import calls, same_json, tool
from tests.support.conformance import FIXTURES, prompt_of
from tests.support.extent import by_extent
from tests.support.kinds import TRIED
from tests.support.samples import SAMPLES, TOOLS
from tests.support.turns import turns
from toolwire import RenderError, render
from toolwire._parsing import Start, start_of

every_format = pytest.mark.parametrize("name", [format.name for format in toolwire.list_formats()])

RENDERS = [
    fixture
    for fixture in FIXTURES
    if fixture.provenance.kind == "template_render" and fixture.expected and not fixture.truncated
]
# gpt-oss has two official renderers, which differ. toolwire writes what the Harmony library does
# for spaced JSON with `<|constrain|>json`.
OTHER_SPELLINGS = {
    "gpt-oss/harmony-compact-json",
    "gpt-oss/harmony-content-type-json-text",
    "gpt-oss/harmony-no-content-type",
    "gpt-oss/hf-template-empty-arguments",
    "gpt-oss/hf-template-no-reasoning",
    "gpt-oss/hf-template-single-call",
    "gpt-oss/hf-template-unicode-nested",
}
SECOND_CALL = "1</arg_value></tool_call><tool_call>g<arg_key>k</arg_key><arg_value>2"


def message(*called, content=None, reasoning=None):
    tool_calls = [
        {"function": {"name": name, "arguments": arguments}} for name, arguments in called
    ]
    return {"content": content, "reasoning_content": reasoning, "tool_calls": tool_calls}


@every_format
def test_a_sample_is_written_byte_for_byte(name):
    turn = toolwire.parse(SAMPLES[name], name, tools=TOOLS, in_reasoning=True)
    assert render(turn, name, in_reasoning=True) == SAMPLES[name]


@pytest.mark.parametrize("name", TRIED)
@settings(derandomize=True, deadline=None, max_examples=by_extent(quick=10, full=20), database=None)
@given(data=st.data())
def test_what_is_rendered_parses_back(name, data):
    turn, tools = data.draw(turns(name))
    in_reasoning = data.draw(st.sampled_from([None, True, False]))
    text = render(turn, name, in_reasoning=in_reasoning)
    back = toolwire.parse(text, name, tools=tools, in_reasoning=in_reasoning)
    assert (back.reasoning, back.content, back.diagnostics) == (turn.reasoning, turn.content, [])
    assert same_json(calls(back), calls(turn))


def test_there_are_as_many_official_renders_as_the_docs_say():
    assert len(RENDERS) == 275


@pytest.mark.parametrize("fixture", RENDERS, ids=lambda fixture: fixture.id)
def test_an_official_render_is_reproduced(fixture):
    format, expected = toolwire.get_format(fixture.reference_model), fixture.expected
    is_open = start_of(format, prompt_of(fixture), None, None) is Start.OPEN
    called = [(call.name, call.arguments) for call in expected.tool_calls]
    turn = message(*called, content=expected.content, reasoning=expected.reasoning_content)
    # Ids count through the conversation, and a fixture's expected calls have none.
    parsed = toolwire.parse(fixture.raw_output, format, in_reasoning=is_open)
    for call, found in zip(turn["tool_calls"], parsed.tool_calls, strict=True):
        call["id"] = found.id
    text = render(turn, format, in_reasoning=is_open)
    assert (text == fixture.raw_output) == (fixture.id not in OTHER_SPELLINGS), text


@pytest.mark.parametrize(
    ("name", "turn", "reason"),
    [
        ("minimax_m3", message(("f", {"a": None})), "'a' of 'f': 'null' would be lost"),
        ("minimax_m3", message(("f", {"a>b": 1})), "argument|call"),
        ("gemma4", message(("f", {"a": 'x<|"|>y'})), "the call to 'f'"),
        ("gemma4", message(("f", {"a:b": 1})), "the call to 'f'"),
        ("pythonic", message(("f", {"a b,c": 1})), "the call to 'f'"),
        ("glm47", message(("a<b", {})), "the call to 'a<b'"),
        ("qwen3_coder", message(("f ", {})), "the name 'f ': 'f ' would be read as 'f'"),
        ("glm47", message(("f", {"a": SECOND_CALL})), "another call"),
        ("dots", message(("f", {"a": 'x\n</parameter>\n<parameter name="b">\ny'})), "'a' of 'f'"),
        ("qwen3", message(content="Ok.", reasoning="a</think>b"), "this reasoning"),
        ("qwen3", message(content='<tool_call>{"name": "f"}</tool_call>'), "this content"),
        ("llama3_json", message(content='{"name": "f", "parameters": {}}'), "this content"),
        ("llama3_json", message(content="Ok.", reasoning="Plan."), "has no reasoning"),
        ("kimi", message(("f", {})), "has no tool calls"),
    ],
)
def test_what_would_change_is_refused(name, turn, reason):
    with pytest.raises(RenderError, match=reason):
        render(turn, name)


def test_with_tools_a_value_must_survive_their_schema():
    turn, tools = message(("f", {"a": "null"})), [tool("f", a={"type": ["string", "null"]})]
    assert "<arg_value>null</arg_value>" in render(turn, "glm47")
    assert '"a": "null"' in render(turn, "hermes", tools=tools)
    with pytest.raises(RenderError, match="would be read as 'null'"):
        render(turn, "glm47", tools=tools)


def test_two_calls_to_one_tool_may_differ_in_type():
    assert render(message(("f", {"a": "1"}), ("f", {"a": 1})), "glm47").count(">1<") == 2


@pytest.mark.parametrize("name", ["hermes", "kimi_k3", "minimax_m3", "gemma4", "pythonic"])
def test_digits_stay_as_written(name):
    text = render(message(("f", '{"a": 1.10, "b": [123456789012345678901234567890]}')), name)
    assert "1.10" in text
    assert "123456789012345678901234567890" in text


def test_a_native_id_keeps_its_count_and_any_other_is_replaced():
    turn = message(("f", {}), ("g2", {}))
    turn["tool_calls"][0]["id"], turn["tool_calls"][1]["id"] = "call_9", "functions.g2:7"
    text = render(turn, "kimi_k2")
    assert [call.id for call in toolwire.parse(text, "kimi_k2").tool_calls] == [
        "functions.f:0",
        "functions.g2:7",
    ]


def test_calls_with_no_marker_get_one_after_content():
    assert render(message(("f", {})), "llama3_json") == '{"name": "f", "parameters": {}}'
    assert render(message(("f", {}), content="Ok."), "llama3_json").startswith("Ok.<|python_tag|>")


def test_blank_content_beside_calls_is_framing():
    assert render(message(("f", {}), content="\n\n"), "mistral") == "[TOOL_CALLS]f[ARGS]{}"


def test_messages_come_in_the_shapes_that_clients_hold():
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": ""}}
    shapes = [
        ChatCompletionMessage(
            role="assistant", content="Ok.", reasoning="Plan.", tool_calls=[call]
        ),
        {"content": [{"type": "text", "text": "Ok."}], "thinking": "Plan.", "tool_calls": [call]},
    ]
    for shape in shapes:
        assert render(shape, "glm47") == "Plan.</think>Ok.<tool_call>f</tool_call>"


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ("Ok.", "not str"),
        ({"role": "user", "content": "Hi"}, "'user'"),
        ({"text": "Hi"}, "expected an assistant message"),
        ({"content": [{"type": "image_url"}]}, "content must be text"),
        ({"content": None, "refusal": "No."}, "'refusal'"),
        ({"tool_calls": [{"name": "f"}]}, r"tool_calls\[0\] needs"),
        (message(("f", '{"a": ')), "not valid JSON"),
        (message(("f", {"a": float("nan")})), "not valid JSON"),
        (message(("f", "[1]")), "must be a JSON object"),
        (message(("f", json.dumps({"a": 1}).replace("1", "[" * 9999 + "]" * 9999))), "128 deep"),
    ],
)
def test_a_malformed_message_gets_an_error_that_says_why(bad, reason):
    with pytest.raises(RenderError, match=reason):
        render(bad, "hermes")


@pytest.mark.parametrize(
    "fields", [{"thinking_blocks": [{"thinking": "A"}]}, {"reasoning": "A", "thinking": "B"}]
)
def test_output_in_a_field_that_is_not_rendered_is_refused(fields):
    with pytest.raises(toolwire.RenderError, match="thinking"):
        toolwire.render({"content": "Hi", **fields}, "qwen3")


def test_any_other_field_that_is_left_out_is_named():
    with pytest.warns(UserWarning, match="'sources' is not rendered"):
        assert toolwire.render({"content": "Hi", "sources": ["a"], "extra": None}, "qwen3") == "Hi"
