"""With no option set, the three streams send a call only when it is whole."""

import itertools
import json
import random

import pytest

import toolwire
from tests.support.kinds import TRIED
from tests.support.samples import SAMPLES, TOOLS
from toolwire import ChunkStream, MessagesStream, ResponsesStream

SAMPLE = SAMPLES["kimi_k2"]
on_every_stream = pytest.mark.parametrize("kind", [ChunkStream, MessagesStream, ResponsesStream])


def parser_for(name="kimi_k2", **options):
    return toolwire.Parser(name, tools=TOOLS, in_reasoning=True, **options)


def arguments_in(chunks):
    """Each piece of arguments that is sent, in any of the APIs."""
    pieces = []
    for chunk in chunks:
        if "choices" in chunk:
            calls = chunk["choices"][0]["delta"].get("tool_calls", ())
            pieces += [call["function"]["arguments"] for call in calls]
        elif chunk["type"] == "content_block_delta":
            pieces.append(chunk["delta"].get("partial_json"))
        elif chunk["type"] == "response.function_call_arguments.delta":
            pieces.append(chunk["delta"])
    return [piece for piece in pieces if piece]


@on_every_stream
@pytest.mark.parametrize("stream_arguments", [False, True])
def test_no_cut_shows_part_of_a_call_whatever_the_parser_streams(kind, stream_arguments):
    for end in range(0, len(SAMPLE), 3):
        parser = parser_for(stream_arguments=stream_arguments)
        chunks = list(kind(parser).chunks([SAMPLE[:end]], finish_reason="length"))
        assert arguments_in(chunks) == [call.arguments for call in parser.turn.tool_calls]


@on_every_stream
@pytest.mark.parametrize("name", TRIED)
def test_damage_gives_the_turns_calls_and_no_error(kind, name):
    chance, text = random.Random(name), SAMPLES[name]
    for _ in range(4):
        start, parser = chance.randrange(len(text)), parser_for(name)
        chunks = list(kind(parser).chunks(text[:start] + text[start + chance.choice([1, 5]) :]))
        assert arguments_in(chunks) == [call.arguments for call in parser.turn.tool_calls]
        assert chunks[-1].get("type") not in ("error", "response.failed")


def test_a_broken_call_takes_no_index():
    chunks = ChunkStream(parser_for()).chunks(SAMPLE.replace('"n": 2}', '"n": 2'))
    calls = [
        call for chunk in chunks for call in chunk["choices"][0]["delta"].get("tool_calls", ())
    ]
    assert {call["index"] for call in calls} == {0}


@on_every_stream
def test_arguments_stream_if_asked(kind):
    pieces = arguments_in(kind(parser_for(), stream_arguments=True).chunks(SAMPLE))
    assert len(pieces) > 20
    assert "".join(pieces) == '{"q": "tea", "n": 2}{"o": {"a": {"b": 1}}}'


@pytest.mark.parametrize(
    ("kind", "sign"),
    [
        (ChunkStream, '"delta": {}, "finish_reason": null'),
        (MessagesStream, '"type": "ping"'),
        (ResponsesStream, '"type": "response.in_progress"'),
    ],
)
def test_a_client_that_waits_for_a_long_call_gets_events(kind, sign, monkeypatch):
    monkeypatch.setattr("toolwire._protocols.stream.monotonic", itertools.count().__next__)
    stream = kind(parser_for())
    stream.feed(SAMPLE.partition("tea")[0])
    waiting = [chunk for _ in range(21) for chunk in stream.feed("tea ")]  # one a second
    assert [sign in json.dumps(chunk) for chunk in waiting] == [True] * 10
