"""What happens at the bounds that the rules name, and to what a caller has been sent."""

import pytest

import toolwire
from tests.support.checks import calls, codes, parse, stream, text_of, texts, tool, tool_with
from tests.support.parsing.corners import TOOLS, spelled
from toolwire import ArgumentsDelta, CallStart

HOPELESS = "<tool_call>{</tool_call>"
SLIP = '<tool_call></think>{"name": "ls", "arguments": {}}</tool_call>'
OPTIONS = {"tools": TOOLS, "in_reasoning": False}


def read(text, name, **options):
    return toolwire.parse(spelled(text, name), name, **OPTIONS | options)


@pytest.mark.parametrize(("count", "is_repaired"), [(23, True), (24, False)])
def test_after_24_second_readings_in_vain_there_are_no_more(count, is_repaired):
    assert bool(read(HOPELESS * count + SLIP, "hermes").tool_calls) == is_repaired
    broken, whole = "⟨call⟩{⟨/call⟩", "⟨call⟩functions.ls:0⟨args⟩{}⟨/call⟩"
    headless = f"⟨calls⟩{broken * count}{whole}{whole.removeprefix('⟨call⟩')}⟨/calls⟩"
    assert len(read(headless, "kimi_k2").tool_calls) == 1 + is_repaired


@pytest.mark.parametrize(("count", "is_repaired"), [(10, True), (24, False)])
def test_text_that_only_looks_like_a_call_counts_as_a_second_reading(count, is_repaired):
    text = '{"name": "ls", "a": 1} So.\n\n<tool_call>ls</tool_call>' * count + "⟨json⟩"
    turn = read(text, "glm47", recovery="eager")
    assert len(turn.tool_calls) == count + is_repaired


def test_second_readings_that_succeed_are_not_counted():
    assert len(read(SLIP * 30, "hermes").tool_calls) == 30


@pytest.mark.parametrize(
    ("name", "call"),
    [("pythonic", "[put(any=%s)]"), ("gemma4", "<|tool_call>call:put{any:%s}<tool_call|>")],
)
def test_a_literal_may_be_nested_128_deep(name, call):
    for depth, expected in (128, []), (129, ["limit_exceeded"]):
        assert codes(read(call % ("[" * depth + "]" * depth), name)) == expected


def test_a_word_may_be_longer_than_a_name():
    assert read(f"[put(any={'1' * 1024}, text='a')]", "pythonic").tool_calls[0].arguments == (
        f'{{"any": {"1" * 1024}, "text": "a"}}'
    )
    assert codes(read(f"[put(any=0x{'f' * 5000})]", "pythonic")) == ["malformed_call"]


def test_a_generated_id_has_24_hexadecimal_digits():
    ids = [call.id for call in read("⟨ls⟩" * 70, "hermes").tool_calls]
    assert {(id[:5], len(bytes.fromhex(id[5:]))) for id in ids} == {("call_", 12)}


def test_spaces_around_an_id_are_framing():
    text = "⟨calls⟩⟨call⟩ functions.ls:0 ⟨args⟩{}⟨/call⟩⟨/calls⟩"
    turn = read(text, "kimi_k2", spans=True)
    assert turn.tool_calls[0].id == "functions.ls:0"
    assert texts(spelled(text, "kimi_k2"), turn, "name", 0) == ["functions.ls:0"]


@pytest.mark.parametrize(
    ("count", "expected"), [(0, "no call"), (2, "t0, t1"), (21, "t18, t19")], ids=str
)
def test_a_dropped_call_sends_nothing_and_lists_20_tools(count, expected):
    tools = [tool(f"t{n}") for n in range(count)]
    text = spelled("⟨find⟩", "hermes")
    _, [event] = stream(list(text), "hermes", tools=tools, drop_unknown_tools=True)
    assert event.message.endswith(expected)


def test_a_declared_call_streams_when_others_would_be_dropped():
    parser = toolwire.Parser("hermes", drop_unknown_tools=True, **OPTIONS)
    assert type(parser.feed(spelled("⟨find⟩", "hermes")[:-20])[0]) is CallStart


def test_an_empty_value_that_is_required_is_not_left_out():
    tools = [tool_with("f", {"properties": {"n": {"type": "integer"}}, "required": ["n"]})]
    text = "<tool_call>f<arg_key>n</arg_key><arg_value></arg_value></tool_call>"
    turn = parse(text, "glm47", tools=tools, in_reasoning=False, recovery="eager")
    assert (calls(turn), codes(turn)) == ([("f", {"n": ""})], ["type_mismatch"])


@pytest.mark.parametrize("name", ["hermes", "qwen3_coder", "lfm2"])
def test_a_declared_input_keeps_its_own_type_and_streams(name):
    tools = [tool("f", input="string", q="string")]
    call = toolwire.ToolCall("", "f", '{"input": "more than a word"}')
    text = toolwire.render(toolwire.Turn(tool_calls=[call]), name, in_reasoning=False)
    parser = toolwire.Parser(name, tools=tools, in_reasoning=False)
    events = parser.feed(text[: text.index("word")])
    assert text_of(events, ArgumentsDelta).rstrip() == '{"input": "more than a'


def test_a_word_that_the_schema_lists_stays_a_string():
    tools = [tool("f", v={"enum": ["None", "['a']", None, ["a"]]})]
    for value in "None", "['a']":
        text = f'<function name="f"><param name="v">{value}</param></function>'
        turn = parse(text, "minicpm5", tools=tools, in_reasoning=False)
        assert calls(turn) == [("f", {"v": value})]


def test_a_name_and_a_key_that_are_declared_may_look_like_markup():
    tools = [tool("f/", **{"a</b": "string"})]
    text = '<minimax:tool_call><invoke name="f/"><parameter name="a</b">c</parameter></invoke>'
    turn = parse(f"{text}</minimax:tool_call>", "minimax_m2", tools=tools, in_reasoning=False)
    assert (calls(turn), codes(turn)) == ([("f/", {"a</b": "c"})], [])


@pytest.mark.parametrize(
    ("name", "text", "keys", "values"),
    [
        (
            "glm47",
            '<tool_call>put<arg_key>free</arg_key><arg_value>{"k": 1}</arg_value></tool_call>',
            ["free", "k"],
            ["1"],
        ),
        ("glm47", "<tool_call>find<arg_key>q</arg_key>a</arg_value></tool_call>", ["q"], ["a"]),
        (
            "glm47",
            "<tool_call>find<arg_key>q</arg_key></arg_key><arg_value>a</arg_value></tool_call>",
            ["q"],
            ["a"],
        ),
        (
            "qwen3_coder",
            "<function=find>\n<parameter=q>\na\n</parameter>\n<tool_call></function>",
            ["q"],
            ["a"],
        ),
    ],
)
def test_the_keys_and_values_of_a_call_that_is_read_twice(name, text, keys, values):
    turn = read(text, name, spans=True)
    assert (texts(text, turn, "key", 0), texts(text, turn, "value", 0)) == (keys, values)


def test_calls_in_one_loose_list_each_have_their_own_text():
    text = '[{"name": "find", "arguments": {"q": "a"}}; {"name": "find", "arguments": {"q": "b"}}]'
    turn = read(text, "glm47", recovery="eager", spans=True)
    assert [texts(text, turn, "value", call) for call in (0, 1)] == [["a"], ["b"]]
    assert [texts(text, turn, "name", call) for call in (0, 1)] == [["find"], ["find"]]
