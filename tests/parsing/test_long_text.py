"""Long text is stored in pieces. No result may depend on where one of them ends."""

import sys

import pytest
from samples import TOOLS
from support import codes, stream

import toolwire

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
