"""What a stream has sent so far, and how little work an ordinary delta takes."""

import gc
import inspect
import sys

import pytest

import toolwire
from tests.support.checks import text_of
from tests.support.parsing.corners import TOOLS
from tests.support.samples import k3, m3
from tests.support.vocabularies import vocabulary
from toolwire import ArgumentsDelta, CallEnd, CallStart, ContentDelta, ReasoningDelta

JSON = '<tool_call>\n{"name": "find", "arguments": {"q": "'
RAW = "<tool_call>\n<function=put>\n<parameter=%s>\n"
ELEMENT = m3('§<tool_call>\n§<invoke name="put">§<%s>')
STRUCT = '<|tool_call>call:find{q:<|"|>'

# The format, the output so far, and the text or the arguments that have been sent of it.
SENT = {
    "prose": ("hermes", "a < b", "a < b"),
    "the start of a marker waits": ("hermes", "a <tool", "a "),
    "what may be a misspelt marker waits": ("hermes", "a <tools", "a "),
    "text that is no marker after all": ("hermes", "a <tools>", "a <tools>"),
    "a slip in the first two characters is none": ("hermes", "a <xool", "a <xool"),
    "a line break that may be framing waits": ("hermes", "a\n", "a"),
    "no more line breaks wait than the template writes": ("hermes", "a\n\n\n", "a\n\n"),
    "leading whitespace waits": ("hermes", "  ", ""),
    "a mention goes with the word after it": ("hermes", "a <tool_call> i", "a <tool_call> i"),
    "a call in code waits": ("hermes", f"`{JSON}a", "`"),
    "reasoning": ("qwen3", "<think>\na\n</thi", "a"),
    "a JSON string": ("hermes", f"{JSON}a<", '{"q": "a<'),
    "half an escape waits": ("hermes", f"{JSON}a\\", '{"q": "a'),
    "a whole escape": ("hermes", f"{JSON}a\\n", '{"q": "a\\n'),
    "the last brace waits": ("hermes", JSON + 'a"}}', '{"q": "a"'),
    "a JSON number": ("hermes", JSON + 'a", "n": 1', '{"q": "a", "n": 1'),
    "a call that may be wrapped waits": ("hermes", JSON.replace('"q"', '"input"') + "a", "{"),
    "a raw string": ("qwen3_coder", RAW % "text" + 'a"', '{"text": "a\\"'),
    "a raw value with no type": ("qwen3_coder", RAW % "any" + "1", '{"any": "1'),
    "a raw value that may be a word waits": ("qwen3_coder", RAW % "some" + "abcde", '{"some": '),
    "one that is longer than any word": (
        "qwen3_coder",
        RAW % "some" + "abcdef",
        '{"some": "abcdef',
    ),
    "one that may be a number waits": ("qwen3_coder", RAW % "some" + "1234567", '{"some": '),
    "digits and a letter": ("qwen3_coder", RAW % "some" + "12345x", '{"some": "12345x'),
    "a short element may be repeated": ("minimax_m3", ELEMENT % "text" + "a" * 64, "{"),
    "a long element": ("minimax_m3", ELEMENT % "text" + "a" * 65, '{"text": "' + "a" * 65),
    "a long element of spaces waits": ("minimax_m3", ELEMENT % "text" + " " * 70, "{"),
    "a long element of digits waits": ("minimax_m3", ELEMENT % "some" + "1" * 70, "{"),
    "an element goes when another opens": (
        "minimax_m3",
        ELEMENT % "text" + m3("a§</text>§<flag>t"),
        '{"text": "a"',
    ),
    "a Python string": ("lfm2", "<|tool_call_start|>[find(q='a\\n", '{"q": "a\\n'),
    "a string between quote tokens": ("gemma4", f'{STRUCT}a"', '{"q": "a\\"'),
    "a message": ("gpt_oss", "<|channel|>final<|message|>a<|en", "a"),
    "a wrapped answer": ("kimi_k3", k3("‹response›a"), "a"),
}


@pytest.mark.parametrize(("name", "text", "sent"), SENT.values(), ids=SENT)
def test_text_waits_only_while_it_may_be_markup(name, text, sent):
    for deltas in [text], list(text), [text[:-2], text[-2:]]:
        parser = toolwire.Parser(name, tools=TOOLS, in_reasoning=False)
        events = [event for delta in deltas for event in parser.feed(delta)]
        assert text_of(events, ReasoningDelta | ContentDelta | ArgumentsDelta) == sent, deltas


def test_a_call_starts_with_its_name_and_ends_with_its_closer():
    parser = toolwire.Parser("hermes", tools=TOOLS)
    head, rest = '<tool_call>\n{"name": "ls", "arguments": {', "}}\n</tool_call>"
    assert CallStart in [type(event) for char in head for event in parser.feed(char)]
    assert [parser.feed(char) for char in rest][-1][-1] == CallEnd(0)


@pytest.mark.parametrize(
    ("name", "head", "rest"),
    [
        ("qwen3_coder", "<tool_call>\n<function=ls>\n", "</function>\n</tool_call>"),
        ("glm47", "<tool_call>find<arg_key>", "q</arg_key><arg_value>a</arg_value></tool_call>"),
    ],
)
def test_a_call_with_raw_values_ends_at_the_next_head_or_with_the_turn(name, head, rest):
    parser = toolwire.Parser(name, tools=TOOLS, in_reasoning=False)

    def bounds(text):
        events = [event for char in text for event in parser.feed(char)]
        return [type(event) for event in events if isinstance(event, CallStart | CallEnd)]

    assert (bounds(head), bounds(f"{rest} And so.\n")) == ([CallStart], [])
    assert (bounds(head), bounds(rest)) == ([CallEnd, CallStart], [])
    assert CallEnd(1) in parser.finish()


def test_a_repaired_call_with_raw_values_ends_with_the_turn():
    parser = toolwire.Parser("glm47", tools=TOOLS, in_reasoning=False)
    assert CallEnd(0) not in parser.feed(
        "<tool_call>find<arg_key>q</arg_key>a</arg_value></tool_call>So."
    )
    assert CallEnd(0) in parser.finish()


def test_the_arguments_in_one_delta_are_one_event():
    parser = toolwire.Parser("qwen3_coder", tools=TOOLS)
    parser.feed(RAW % "text" + "a")
    assert parser.feed("b\n</parameter>\n<parameter=any>\nc") == [
        ArgumentsDelta(0, 'b", "any": "c')
    ]


def functions_run(parser, deltas):
    """The code of each Python function that the deltas enter, once caches are warm."""
    entered = []
    for delta in deltas * 3:
        parser.feed(delta)
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code))
    try:
        for delta in deltas:
            parser.feed(delta)
    finally:
        sys.setprofile(None)
    return entered


PLACES = {
    "reasoning": ("qwen3", "<think>\nSo"),
    "content": ("qwen3", "So"),
    "a message": ("gpt_oss", "<|channel|>final<|message|>So"),
    "a JSON string": ("hermes", f"{JSON}So"),
    "a raw string": ("qwen3_coder", RAW % "text" + "So"),
    "a raw value of several types": ("qwen3_coder", RAW % "some" + "So it is"),
    "an element": ("minimax_m3", ELEMENT % "text" + "So" * 40),
    "a Python string": ("lfm2", "<|tool_call_start|>[find(q='So"),
    "a string between quote tokens": ("gemma4", f"{STRUCT}So"),
}
every_place = pytest.mark.parametrize(("name", "start"), PLACES.values(), ids=PLACES)


@every_place
def test_a_plain_word_costs_no_more_than_its_event(name, start):
    parser = toolwire.Parser(name, tools=TOOLS, in_reasoning=False)
    parser.feed(start)
    assert len(functions_run(parser, [" it"])) <= 2


@every_place
def test_no_reader_runs_for_text_that_completes_no_marker(name, start):
    parser = toolwire.Parser(name, tools=TOOLS, in_reasoning=False)
    parser.feed(start)
    deltas = [" a <", " b", "<", "c"]
    entered = functions_run(parser, deltas)
    assert not [code for code in entered if code.co_flags & inspect.CO_GENERATOR]
    assert len(entered) <= 4 * len(deltas)
    parser.feed("<")
    assert len(functions_run(parser, [" it"])) <= 2


def test_an_id_that_was_seen_before_is_not_decoded_again():
    words, decoded = vocabulary("kimi_k2"), []

    class Counting:
        token_to_id = words.tokenizer.token_to_id

        def decode(self, ids, skip_special_tokens):
            decoded.append(ids)
            return words.text(ids)

    parser, ids = toolwire.Parser("kimi_k2", tokenizer=Counting()), words.ids("So it is. ")
    parser.feed(ids * 2)
    decoded.clear()
    events = [event for delta in [ids, *zip(ids)] for event in parser.feed(list(delta))]
    assert (text_of(events, ReasoningDelta), decoded) == ("So it is. " * 2, [])


@pytest.mark.parametrize(("name", "start"), [PLACES["content"], PLACES["a JSON string"]])
@pytest.mark.parametrize("deltas", [["a"], ["a<", "b"], ["\\n"]])
def test_quick_deltas_do_not_pile_up(name, start, deltas):
    parser = toolwire.Parser(name, tools=TOOLS, in_reasoning=False)
    parser.feed(start)
    before = sys.getallocatedblocks()
    for number in range(3000):
        for delta in deltas:
            parser.feed(f"{delta}{number % 50}")
    assert sys.getallocatedblocks() - before < 1000


def test_a_long_call_in_one_delta_is_sent_in_pieces_that_are_cheap_to_join():
    arguments = "".join(f"<parameter=k{n}>\na\n</parameter>\n" for n in range(400))
    events = toolwire.Parser("qwen3_coder").feed(f"<tool_call>\n<function=f>\n{arguments}")
    lengths = [len(event.text) for event in events if isinstance(event, ArgumentsDelta)]
    assert sum(lengths) > 4000
    assert max(lengths) < 2000


def test_numbers_and_escapes_in_json_take_a_quick_lane():
    parser = toolwire.Parser("hermes", tools=TOOLS)
    parser.feed(f"{JSON}a")
    entered = functions_run(parser, ["\\n", "a\\", "t"])
    parser.feed('", "n": [')
    entered += functions_run(parser, ["1", ", "])
    assert len(entered) <= 5 * 5


def test_what_is_known_of_markup_does_not_pile_up():
    gc.collect()
    before = sys.getallocatedblocks()
    for number in range(3000):
        parser = toolwire.Parser("qwen3_coder")
        assert parser.feed(f"<function=f{number}") == []
    gc.collect()
    assert sys.getallocatedblocks() - before < 2500
