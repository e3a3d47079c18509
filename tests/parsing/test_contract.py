"""The rules that hold for every format: any split, any cut, any junk."""

import random
import re

import pytest

import toolwire
from tests.support.checks import calls, codes, essence, parse, split, stream, text_of
from tests.support.extent import by_extent, some
from tests.support.kinds import TRIED, TRIED_WITH_CALLS
from tests.support.samples import CALLS, SAMPLES, TOOLS, turn_of
from toolwire import ArgumentsDelta, CallEnd

every_format = pytest.mark.parametrize("name", TRIED)
with_calls = pytest.mark.parametrize("name", TRIED_WITH_CALLS)
EXAMPLES = by_extent(quick=20, full=200)
OPTIONS = {"tools": TOOLS, "in_reasoning": True}
JUNK = [*'{}[]"\\<>|/:,= \n\t\0', "null", "NaN", "1e999", "é", "🌊", "\ud83c", "\n\n", "arguments"]

MEANINGLESS = re.compile(
    r'<\|channel\|>.*?(?=<\|message\|>)|(?<="tool_call_id": )"\d"|\w+(?=<\|content_invoke)'
    r"|(?<= to=)(find|save)(?=<\|message\|>)"
)
"""Parts of a header that carry nothing: a channel beside a recipient, a count, a name's copy."""


def pieces(name):
    """The sample cut into markers and words, and whatever else may upset a parser."""
    found = re.findall(r"<[^<>]*>|\w+|.", SAMPLES[name], re.DOTALL)
    return found, [*found, *toolwire.get_format(name).stops, *JUNK]


def any_text(draw):
    limits = [draw.choice([0x80, 0x800, 0x110000]) for _ in range(draw.randint(0, 3))]
    return "".join(chr(draw.randrange(limit)) for limit in limits)


def damaged(draw, name):
    """The sample after a few deletions, insertions and repeats."""
    parts, spares = pieces(name)
    for _ in range(draw.randint(0, 4)):
        start = draw.randint(0, len(parts))
        end = start + draw.randint(0, 6)
        new = draw.choices([*draw.sample(spares, 3), any_text(draw)], k=draw.randint(0, 3))
        parts[start:end] = new + parts[start:end] * draw.randint(0, 2)
    text = "".join(parts)
    return text[: draw.choice([None, draw.randint(0, len(text))])]


def soup(draw, name):
    return "".join(draw.choices(pieces(name)[1], k=draw.randint(0, 40)))


def beginnings(sample):
    """Each start of the sample as deltas. Some come a character at a time, the rest at once."""
    cuts = range(len(sample) + 1)
    slow = some(cuts, 8)
    return [list(sample[:cut]) if cut in slow else [sample[:cut]] for cut in cuts]


@pytest.mark.parametrize("name", [format.name for format in toolwire.list_formats()])
def test_sample(name):
    turn = parse(SAMPLES[name], name, **OPTIONS)
    assert (turn.reasoning, turn.content, calls(turn)) == turn_of(name)
    assert turn.finish_reason == ("tool_calls" if turn.tool_calls else "stop")
    assert turn.diagnostics == []


@every_format
def test_any_split_of_any_junk_gives_the_same_turn(name):
    draw = random.Random(name)
    for _ in range(EXAMPLES):
        text = draw.choice([damaged, soup])(draw, name)
        options = {
            "tools": draw.choice([TOOLS, None]),
            "in_reasoning": draw.choice([True, False]),
            "finish_reason": draw.choice(["stop", "length"]),
        }
        turn = toolwire.parse(text, name, **options)
        assert all(0 <= d.start <= d.end <= len(text) for d in turn.diagnostics), text
        cuts = draw.choices(range(len(text) + 1), k=draw.randint(0, 12))
        for deltas in (split(text, cuts), list(text)):
            streamed, _ = stream(deltas, name, stream_arguments=draw.random() < 0.5, **options)
            assert essence(streamed) == essence(turn), (deltas, options)


@every_format
def test_no_character_is_silently_lost(name):
    draw, length = random.Random(name), len(SAMPLES[name])
    for _ in range(EXAMPLES):
        at = draw.randint(0, length)
        end = draw.choice([None, draw.randint(at + 1, length + 1)])
        check_a_foreign_character(name, at, end, draw.choice(["stop", "length"]))


def check_a_foreign_character(name, at, end, finish_reason):
    sample = SAMPLES[name]
    text = f"{sample[:at]}Ж{sample[at:]}"[:end]
    turn = toolwire.parse(text, name, finish_reason=finish_reason, **OPTIONS)
    kept = "Ж" in repr((turn.reasoning, turn.content, turn.tool_calls))
    is_framing = any(m.start() <= at <= m.end() for m in MEANINGLESS.finditer(sample))
    # A header's field that runs on into a damaged marker ends where that is reported as missing.
    is_in_marker = any(
        d.code == "missing_marker" and re.fullmatch(r"Ж[\w|]*>", text[at : d.start])
        for d in turn.diagnostics
    )
    is_reported = is_in_marker or any(d.start <= at < d.end for d in turn.diagnostics)
    assert kept or is_framing or is_reported, (text, finish_reason)


@with_calls
def test_any_cut_keeps_whole_calls_only_and_leaks_no_markup(name):
    sample = SAMPLES[name]
    counts = []
    for deltas in beginnings(sample):
        turn, _ = stream(deltas, name, "length", **OPTIONS)
        assert turn.finish_reason == "length"
        assert calls(turn) == CALLS[: len(turn.tool_calls)]
        assert "Plan.".startswith((turn.reasoning or "").rstrip())
        assert "Ok.".startswith((turn.content or "").rstrip())
        counts.append(len(turn.tool_calls))
    assert counts == sorted(counts)
    # A last call with no closer may have been cut, and a bare list is whole only at its end.
    is_bare_list = re.search(r"(^|</think>)\[\W*(name|find)", sample)
    assert set(counts) == ({0, 2} if is_bare_list else {0, 1, *counts[-1:]})


@with_calls
def test_a_model_that_stops_anywhere_never_gives_part_of_a_call(name):
    for deltas in beginnings(SAMPLES[name]):
        if name == "beam" and "".join(deltas).rstrip().endswith(("parameter>", "<|message|>")):
            continue  # its calls end with the message, so this is a whole call with fewer arguments
        turn, _ = stream(deltas, name, **OPTIONS)
        assert calls(turn) == CALLS[: len(turn.tool_calls)]


@with_calls
def test_a_broken_call_comes_back_verbatim(name):
    text = SAMPLES[name].partition("tea")[0] + "te"
    turn = parse(text, name, **OPTIONS)
    assert (turn.tool_calls, codes(turn)) == ([], ["malformed_call"])
    start, end = turn.diagnostics[0].start, turn.diagnostics[0].end
    assert (turn.content, end) == ("Ok." * ("Ok." in text) + text[start:end], len(text))
    assert "find" in turn.content


@with_calls
def test_a_long_string_streams_as_it_arrives(name):
    value = "if a < b and c[0]: pass # é " * 300
    before, _, after = SAMPLES[name].partition("tea")
    parser = toolwire.Parser(name, **OPTIONS)
    deltas = [before, *split(value, range(4, len(value), 4))]
    sent = text_of([event for delta in deltas for event in parser.feed(delta)], ArgumentsDelta)
    assert value[:-8] in sent
    assert CallEnd(0) in parser.feed(after)


@every_format
def test_a_trailing_stop_token_is_framing(name):
    for stop in toolwire.get_format(name).stops:
        for ending in (stop, f"{stop}\n", stop * 3):
            turn = parse(SAMPLES[name] + ending, name, **OPTIONS)
            assert (turn.reasoning, turn.content, calls(turn)) == turn_of(name)
            assert turn.diagnostics == []
