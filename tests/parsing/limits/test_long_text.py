"""Long text is stored in pieces. No result may depend on where one of them ends."""

import sys

import pytest

import toolwire
from tests.support.checks import codes, essence, split, stream
from tests.support.samples import TOOLS

LENGTHS = range(1000, 1040)
"""Around 1,024, where the second piece begins."""


def streamed(length, before, after, format):
    """The turn for a long run that comes at once, between two texts that come by the character."""
    deltas = [*before, "x" * length, *after]
    return "".join(deltas), stream(deltas, format, tools=TOOLS, in_reasoning=False)[0]


@pytest.mark.parametrize("length", [1023, 1024, 1025, 5000])
def test_a_quote_is_seen_at_the_end_of_long_text(length):
    text, turn = streamed(length, "", "`</tool_call>`", "hermes")
    assert (turn.content, codes(turn)) == (text, [])


def test_a_fence_is_seen_at_the_end_of_long_text():
    for length in LENGTHS:
        deltas = ["x" * length, "\n``", "`xml", "\n", "</tool_call>\n```"]
        turn, _ = stream(deltas, "hermes", tools=TOOLS, in_reasoning=False)
        assert (turn.content, codes(turn)) == ("".join(deltas), []), length


def test_a_misspelt_closer_is_seen_at_the_end_of_a_long_value():
    before, after = "<tool_call><function=find><parameter=q>", "</q>\n</function></tool_call>"
    for length in LENGTHS:
        text, turn = streamed(length, before, after, "qwen3_coder")
        assert (turn.content, turn.tool_calls, codes(turn)) == (text, [], ["malformed_call"])


def test_a_stream_keeps_no_object_for_each_delta():
    parser, delta = toolwire.Parser("hermes", tools=TOOLS), "Close with `</tool_call>`. "
    parser.feed(delta)
    before = sys.getallocatedblocks()
    for _ in range(2000):
        parser.feed(delta)
    assert sys.getallocatedblocks() - before < 500
    parser.finish()
    assert parser.turn.content == delta * 2001


@pytest.mark.parametrize("size", [1, 700, 1024, 1500])
@pytest.mark.parametrize("before", ["", "`", "<think>"])
def test_a_long_call_that_is_read_twice_comes_back_whole(before, size):
    value = "".join(f"{number} " for number in range(900))
    call = '<tool_call>\n{"name": "find", "arguments": {"q": "' + value + '"}}\n</tool_call>'
    for text in f"{before}{call}", f"{before}{call} So.", f"{before}{call[:-15]}{call[-13:]}":
        deltas = split(text, range(size, len(text), size))
        turn, _ = stream(deltas, "qwen3", tools=TOOLS, in_reasoning=False)
        assert essence(turn) == essence(toolwire.parse(text, "qwen3", tools=TOOLS))
        assert value in repr(turn)


def test_a_fence_stays_open_through_long_text():
    call = '<tool_call>\n{"name": "save", "arguments": {}}\n</tool_call>'
    deltas = ["```\n", *["x\n" * 300] * 5, call, "\n```\nSo."]
    turn, _ = stream(deltas, "hermes", tools=TOOLS)
    assert (turn.content, codes(turn)) == ("".join(deltas), ["quoted_call"])


def test_a_long_wait_ends_within_a_step_and_at_the_end():
    text = '<tool_call>\n{"name": "find",' + " " * 600 + '"arguments": {"q": "' + "a" * 130
    parser = toolwire.Parser("hermes")
    events = [event for char in text for event in parser.feed(char)]
    assert isinstance(events[0], toolwire.CallStart)
    parser.finish()
    with pytest.raises(toolwire.ToolwireError, match="finished"):
        parser.feed("a")


@pytest.mark.parametrize(("count", "repaired"), [(200, 1), (600, 0)])
def test_a_broken_call_with_too_many_markers_is_not_repaired(count, repaired):
    arguments = "".join(f"<arg_key>k{n}</arg_key><arg_value>a</arg_value>" for n in range(count))
    text = f"<tool_call>find<arg_key>q</arg_key>tea</arg_value>{arguments}</tool_call>"
    assert len(toolwire.parse(text, "glm47", in_reasoning=False).tool_calls) == repaired
