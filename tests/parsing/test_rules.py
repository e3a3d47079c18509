"""Rules 6 to 12 and 14, in each of the five core formats."""

import json
from dataclasses import dataclass

import pytest

import toolwire
from tests.support.checks import calls, codes, is_json, parse, stream, strict_loads, text_of, tool
from tests.support.samples import CALLS, SAMPLES, TOOLS, dsml, k3, m3
from toolwire import ArgumentsDelta, CallAborted, CallEnd, CallStart


@dataclass
class Wire:
    """The pieces of one format's markup."""

    name: str
    think: str
    end_think: str
    opener: str
    head: str
    argument: str
    call_closer: str
    closer: str
    value_closer: str

    def call(self, name="find", **arguments):
        return self.unclosed_call(name, arguments.items()) + self.call_closer

    def unclosed_call(self, name, pairs):
        if self.argument:
            body = "".join(self.argument % pair + self.value_closer for pair in pairs)
        else:
            body = "{" + ", ".join(f'"{key}": {json.dumps(value)}' for key, value in pairs) + "}"
        return self.head % name + body

    def block(self, *calls):
        return self.opener + "".join(calls) + self.closer

    def parse(self, text, **options):
        return parse(text, self.name, **{"tools": TOOLS, "in_reasoning": False} | options)

    def stream(self, text, finish_reason="stop", **options):
        options = {"tools": TOOLS, "in_reasoning": False} | options
        return stream(list(text), self.name, finish_reason, **options)


K3 = ('‹think›', '‹/think›', '‹tools›', '‹call tool="%s" index="1"›',
      '‹argument key="%s" type="string"›%s', '‹/call›', '‹/tools›', '‹/argument›')  # fmt: skip
M3 = ('<mm:think>', '</mm:think>', '§<tool_call>\n', '§<invoke name="%s">',
      '§<%s>%s', '§</invoke>\n', '§</tool_call>', '§</q>')  # fmt: skip
DOTS = ('<think>', '</think>', '\n<dots_function_call>\n', '<invoke name="%s">\n',
        '<parameter name="%s">\n%s', '</invoke>\n', '</dots_function_call>',
        '\n</parameter>\n')  # fmt: skip
K2 = ('<think>', '</think>', '<|tool_calls_section_begin|>',
      '<|tool_call_begin|>functions.%s:0<|tool_call_argument_begin|>', '', '<|tool_call_end|>',
      '<|tool_calls_section_end|>', '}')  # fmt: skip
V32 = ('<think>', '</think>', '\n\n<Đfunction_calls>\n', '<Đinvoke name="%s">\n',
       '<Đparameter name="%s" string="true">%s', '</Đinvoke>\n', '</Đfunction_calls>',
       '</Đparameter>\n')  # fmt: skip
WIRES = [
    Wire("kimi_k3", *map(k3, K3)),
    Wire("minimax_m3", *map(m3, M3)),
    Wire("dots", *DOTS),
    Wire("kimi_k2", *K2),
    Wire("deepseek_v32", *map(dsml, V32)),
]
TEA = ("find", {"q": "tea"})


@pytest.fixture(params=WIRES, ids=lambda wire: wire.name)
def wire(request):
    return request.param


def kinds(events):
    return [event for event in events if isinstance(event, CallEnd | CallAborted)]


# Rule 6: markers inside values are data.


@pytest.mark.parametrize(
    "marker", ["think", "end_think", "opener", "call_closer", "closer", "value_closer"]
)
def test_a_marker_in_a_string_is_data(wire, marker):
    value = f"write {getattr(wire, marker).strip()} to end it"
    turn = wire.parse(wire.block(wire.call(q=value)))
    assert (calls(turn), turn.content, codes(turn)) == ([("find", {"q": value})], None, [])


def test_a_value_may_end_in_the_start_of_its_closer(wire):
    value = "a" + wire.value_closer.strip()[:-1]
    assert calls(wire.parse(wire.block(wire.call(q=value)))) == [("find", {"q": value})]


def test_a_stop_token_in_a_string_is_data(wire):
    value = f"a{toolwire.get_format(wire.name).stops[0]}"
    assert calls(wire.parse(wire.block(wire.call(q=value)))) == [("find", {"q": value})]


# Rule 7: a call is whole or it is not a call.


def test_arguments_are_never_valid_json_before_the_call_ends(wire):
    parser, sent = toolwire.Parser(wire.name, tools=TOOLS, in_reasoning=False), ""
    for events in [*map(parser.feed, wire.block(wire.call(q="tea"))), parser.finish()]:
        sent += text_of(events, ArgumentsDelta)
        if CallEnd(0) in events:
            break
        assert not is_json(sent)
    assert sent == '{"q": "tea"}'


def test_a_cut_call_is_aborted_and_earlier_ones_stay(wire):
    text = wire.opener + wire.call(q="tea") + wire.call(q="coffee").partition("fee")[0]
    turn, events = wire.stream(text, "length")
    assert (calls(turn), kinds(events)) == ([TEA], [CallEnd(0), CallAborted(1)])
    assert (turn.content, turn.finish_reason, codes(turn)) == (None, "length", ["truncated_call"])
    assert "cof" in text[turn.diagnostics[0].start : turn.diagnostics[0].end]


def test_held_back_calls_come_together_or_never(wire):
    text = wire.opener + wire.call(q="tea") + wire.call(q="coffee").partition("fee")[0]
    parser = toolwire.Parser(wire.name, tools=TOOLS, in_reasoning=False, stream_arguments=False)
    (batch,) = filter(None, map(parser.feed, text))
    assert [type(event) for event in batch] == [CallStart, ArgumentsDelta, CallEnd]
    assert [type(event) for event in parser.finish("length")] == [toolwire.Diagnostic]


def test_an_unclosed_call_counts_only_if_no_argument_can_be_missing(wire):
    text = wire.opener + wire.unclosed_call("find", [("q", "tea")])
    assert calls(wire.parse(text, tools=[tool("find", q="string")])) == [TEA]
    assert calls(wire.parse(text)) == ([] if wire.argument else [TEA])
    assert calls(wire.parse(text, tools=[tool("find", q="string")], finish_reason="length")) == []


def test_an_aborted_index_is_not_used_again(wire):
    broken = wire.head % "find" + "junk" + wire.call_closer
    turn, events = wire.stream(wire.block(broken, wire.call(q="tea")))
    assert (calls(turn), kinds(events)) == ([TEA], [CallAborted(0), CallEnd(1)])
    assert "junk" in turn.content


# Rule 8: cut by length, or broken at a stop.


def test_a_cut_thought_stays_reasoning(wire):
    turn = wire.parse("Let me", in_reasoning=True, finish_reason="length")
    assert (turn.reasoning, turn.content, turn.finish_reason) == ("Let me", None, "length")


def test_a_cut_marker_is_dropped_but_the_same_text_at_a_stop_is_kept(wire):
    text = "Ok." + wire.opener.strip()[:-2]
    turn = wire.parse(text, finish_reason="length")
    assert (turn.content, codes(turn)) == ("Ok.", ["truncated_marker"])
    assert wire.parse(text).content == text


def test_whole_calls_do_not_hide_a_cut(wire):
    turn = wire.parse(wire.block(wire.call(q="tea")), finish_reason="length")
    assert (calls(turn), turn.finish_reason) == ([TEA], "length")


def test_a_broken_block_comes_back_verbatim(wire):
    text = "A" + wire.block(wire.head % "find" + "junk" + wire.call_closer) + "B"
    turn = wire.parse(text)
    assert (turn.content, turn.finish_reason, codes(turn)) == (text, "stop", ["malformed_call"])


def test_a_broken_block_in_a_thought_that_goes_on_stays_reasoning(wire):
    thought = "A" + wire.block(wire.head % "find" + "..." + wire.call_closer) + "B"
    turn = wire.parse(f"{thought}{wire.end_think}Ok.", in_reasoning=True)
    assert (turn.reasoning, turn.content, turn.tool_calls) == (thought, "Ok.", [])


# Rule 9: recover, and say so.


def test_a_missing_section_opener(wire):
    turn = wire.parse(wire.call(q="tea") + wire.closer)
    assert (calls(turn), turn.content, codes(turn)) == ([TEA], None, ["missing_opener"])


@pytest.mark.parametrize("tools", [None, [], [tool("save")]])
def test_a_call_without_its_opener_must_name_a_declared_tool(wire, tools):
    text = wire.call(q="tea")
    turn = wire.parse(text, tools=tools)
    assert (turn.tool_calls, turn.content) == ([], text)


def test_a_closer_that_an_outer_one_implies(wire):
    turn = wire.parse(wire.block(wire.unclosed_call("find", [("q", "tea")])))
    assert (calls(turn), turn.content, codes(turn)) == ([TEA], None, ["missing_closer"])


def test_a_call_that_opens_in_reasoning(wire):
    turn = wire.parse("Plan." + wire.block(wire.call(q="tea")), in_reasoning=True)
    assert (turn.reasoning, calls(turn), codes(turn)) == ("Plan.", [TEA], ["unclosed_reasoning"])


@pytest.mark.parametrize(
    "sentence", ["Use `{0}` and `{1}`.", "Write {0} to open and {1} to close.", "It is {0}."]
)
def test_a_mention_is_text_and_a_call_after_it_is_read(wire, sentence):
    prose, block = sentence.format(wire.opener.strip(), wire.closer), wire.block(wire.call(q="tea"))
    turn = wire.parse(prose + block)
    assert (turn.content, calls(turn), codes(turn)) == (prose, [TEA], [])
    turn = wire.parse(prose + wire.end_think + block, in_reasoning=True)
    assert (turn.reasoning, calls(turn), codes(turn)) == (prose, [TEA], [])


def test_an_opener_of_the_answer_that_any_sentence_could_hold_leaves_the_reasoning_open():
    own = toolwire.Format(name="own", reasoning="<think>$text</think>", content="<a>$text</a>")
    turn = parse("<think>Use <a> for links.</think><a>Ok.</a>", own)
    assert (turn.reasoning, turn.content, codes(turn)) == ("Use <a> for links.", "Ok.", [])


def test_a_stray_closer_is_removed(wire):
    turn = wire.parse(f"Done.{wire.closer}")
    assert (turn.content, codes(turn)) == ("Done.", ["stray_marker"])


@pytest.mark.parametrize("name", ["kimi_k3", "minimax_m3", "kimi_k2", "deepseek_v32"])
def test_a_stray_call_closer_is_removed(name):
    (wire,) = [wire for wire in WIRES if wire.name == name]
    turn = wire.parse(f"Done.{wire.call_closer.strip()}")
    assert (turn.content, codes(turn)) == ("Done.", ["stray_marker"])


@pytest.mark.parametrize("marker", ["opener", "call_closer", "closer"])
def test_a_doubled_marker_is_removed(wire, marker):
    once = getattr(wire, marker)
    turn = wire.parse(wire.block(wire.call(q="tea")).replace(once, once * 2))
    assert (calls(turn), turn.content, codes(turn)) == ([TEA], None, ["stray_marker"])


# Rule 10: undeclared tools, and text around calls.


def test_an_undeclared_tool_is_delivered_or_dropped(wire):
    text = wire.block(wire.call("other", q="x"), wire.call(q="tea"))
    turn = wire.parse(text)
    assert (calls(turn), codes(turn)) == ([("other", {"q": "x"}), TEA], ["unknown_tool"])
    assert codes(wire.parse(text, tools=None)) == []
    turn, events = wire.stream(text, drop_unknown_tools=True)
    assert (calls(turn), turn.content, codes(turn)) == ([TEA], None, ["unknown_tool"])
    assert kinds(events) == [CallEnd(0)]


def test_a_turn_whose_calls_are_all_dropped_has_stopped(wire):
    turn = wire.parse(wire.block(wire.call(q="tea")), tools=None, drop_unknown_tools=True)
    assert (turn.tool_calls, turn.finish_reason, codes(turn)) == ([], "stop", ["unknown_tool"])


def test_text_around_calls_is_content_in_order(wire):
    block = wire.block(wire.call(q="tea"))
    turn = wire.parse(f"One.{block} Two.{block}\n\nThree.")
    assert (turn.content, calls(turn)) == ("One. Two.\n\nThree.", [TEA, TEA])


def test_whitespace_alone_beside_calls_is_framing(wire):
    block = wire.block(wire.call(q="tea"), " \n", wire.call(q="tea"))
    turn = wire.parse(f" \n{block}\n \n{block}\n")
    assert (turn.content, calls(turn), codes(turn)) == (None, [TEA] * 4, [])


# Rule 11: the start state.


def test_only_the_last_assistant_turn_of_a_prompt_counts(wire):
    format = toolwire.get_format(wire.name)
    opened, closed = format.turn + wire.think, format.turn + wire.think + wire.end_think
    text = f"A{wire.end_think}B"
    turn = wire.parse(text, in_reasoning=None, prompt=f"{closed}Hi{format.stops[0]}{opened}")
    assert (turn.reasoning, turn.content) == ("A", "B")
    turn = wire.parse(text, in_reasoning=None, prompt=f"{opened}Hi{format.stops[0]}{closed}")
    assert (turn.reasoning, turn.content) == (None, text)


def test_a_prompt_may_have_begun_the_thought_or_the_answer(wire):
    opened = toolwire.get_format(wire.name).turn + wire.think + "So"
    options = {"in_reasoning": None, "finish_reason": "length"}
    assert wire.parse(" on", prompt=opened, **options).reasoning == " on"
    assert wire.parse(" on", prompt=f"{opened}{wire.end_think}So", **options).content == " on"


def test_in_reasoning_overrides_the_prompt(wire):
    opened = toolwire.get_format(wire.name).turn + wire.think
    assert wire.parse("A", prompt=opened, in_reasoning=False).content == "A"
    assert wire.parse("A", prompt=opened + wire.end_think, in_reasoning=True).reasoning == "A"


def test_the_model_may_open_or_skip_a_thought_that_the_prompt_left_unopened(wire):
    turn = wire.parse(f"{wire.think}A{wire.end_think}B")
    assert (turn.reasoning, turn.content) == ("A", "B")
    turn = wire.parse(f"{wire.end_think}B")
    assert (turn.reasoning, turn.content) == (None, "B")


def test_reasoning_ends_once(wire):
    later = f"B{wire.think}C{wire.end_think}D"
    turn = wire.parse(f"A{wire.end_think}{later}", in_reasoning=True)
    assert (turn.reasoning, turn.content) == ("A", later)


def test_the_default_is_that_of_the_models_template(wire):
    thinks = toolwire.parse("A", wire.name).reasoning == "A"
    assert thinks == wire.name.startswith("kimi")


# Rule 12: repeated names.


def test_a_repeated_name(wire):
    first = "long " * 30
    call = wire.unclosed_call("find", [("q", first), ("q", "tea")]) + wire.call_closer
    turn, events = wire.stream(wire.block(call))
    final = {"q": [first, "tea"] if wire.name == "minimax_m3" else "tea"}
    assert (turn.tool_calls[0].arguments, codes(turn)) == (json.dumps(final), ["repeated_key"])
    streamed = text_of(events, ArgumentsDelta)
    assert (streamed.count('"q"'), strict_loads(streamed)) == (2, final)


# Rule 14: limits.


@pytest.mark.parametrize("name", ["kimi_k3", "dots", "kimi_k2", "deepseek_v32"])
@pytest.mark.parametrize("depth", [128, 129, 100_000])
def test_nesting(name, depth):
    value = '{"a": ' * (depth - 1) + "{}" + "}" * (depth - 1)
    text = SAMPLES[name].replace('{"a": {"b": 1}}', value)
    turn = toolwire.parse(text, name, tools=TOOLS, in_reasoning=True)
    if depth == 128:
        assert (turn.tool_calls[1].arguments, codes(turn)) == (f'{{"o": {value}}}', [])
    else:
        assert (calls(turn), codes(turn)) == (CALLS[:1], ["limit_exceeded"])


@pytest.mark.parametrize("length", [1000, 1025, 50_000])
def test_the_length_of_a_name(wire, length):
    text = wire.block(wire.call("x" * length))
    turn, _ = stream([text[:500], text[500:]], wire.name, in_reasoning=False)
    if length == 1000:
        assert (calls(turn), codes(turn)) == ([("x" * length, {})], [])
    else:
        assert (turn.tool_calls, turn.content) == ([], text)
        assert codes(turn) in (["limit_exceeded"], ["malformed_call"])


@pytest.mark.parametrize("length", [1024, 1025])
@pytest.mark.parametrize("part", ["name", "id"])
def test_the_length_of_a_name_or_an_id_in_json(part, length):
    envelope = toolwire.Envelope('{"id": $id, "name": $name, "arguments": $json}')
    format = toolwire.Format(name="own", calls=toolwire.Calls(call="<c>$body</c>", body=envelope))
    head = {"id": "1", "name": "find"} | {part: "x" * length}
    text = f"<c>{json.dumps(head | {'arguments': {}})}</c>"
    turn = parse(text, format)
    if length == 1024:
        assert [{"id": call.id, "name": call.name} for call in turn.tool_calls] == [head]
    else:
        assert (turn.tool_calls, turn.content, codes(turn)) == ([], text, ["limit_exceeded"])
