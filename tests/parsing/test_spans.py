"""`spans=True`: what each character and each id was, and which call it belongs to."""

import dataclasses
import pickle
from itertools import pairwise

import pytest

import toolwire
from tests.support.checks import check_spans, codes, essence, stream, texts
from tests.support.extent import some
from tests.support.kinds import TRIED, TRIED_WITH_CALLS
from tests.support.parsing import slips
from tests.support.parsing.quotations import quotations
from tests.support.samples import SAMPLES, TOOLS
from tests.support.vocabularies import byte_fallback, byte_level, vocabulary

FIND = '<tool_call>\n{"name": "find", "arguments": {"q": "tea"}}\n</tool_call>'
SAVE = '<tool_call>\n{"name": "save", "arguments": {}}\n</tool_call>'


def parse(text, format, **options):
    """The turn, having checked all that holds of any turn's spans."""
    turn = toolwire.parse(text, format, spans=True, **options)
    assert essence(turn) == essence(toolwire.parse(text, format, **options))
    assert stream(text, format, spans=True, **options)[0].spans == turn.spans
    check_spans(text, format, turn)
    for index, call in enumerate(turn.tool_calls):
        # With no opener before it, a name has gone out as content by the time it is known.
        is_late = "missing_opener" in codes(turn) and call.name in (turn.content or "")
        assert is_late or call.name in "".join(texts(text, turn, "name", index)), text
    if not turn.diagnostics:
        assert [texts(text, turn, role) for role in ("name", "key", "value")] == [[], [], []], text
    return turn


def of_call(text, turn, call):
    return "".join(text[s.start : s.end] for s in turn.spans if s.call == call).strip()


@pytest.mark.parametrize("name", TRIED)
def test_samples(name):
    turn = parse(SAMPLES[name], name, tools=TOOLS, in_reasoning=True)
    assert {span.tokens for span in turn.spans} == {None}
    if turn.tool_calls:
        assert "tea" in texts(SAMPLES[name], turn, "value", 0)
        assert "o" in texts(SAMPLES[name], turn, "key", 1)


@pytest.mark.parametrize("name", TRIED_WITH_CALLS)
def test_damaged_and_quoted_calls(name):
    for text, options, _ in some(list(slips.slips(name)), 3, seed=1):
        parse(text, name, recovery="eager", **options)
    for one in some(list(quotations(name)), 2, seed=1):
        parse(one.text, name, tools=slips.TOOLS, in_reasoning=one.in_reasoning)


def test_a_call_has_its_own_markup():
    text = f"So.\n{FIND}\n{SAVE}<|im_end|>"
    turn = parse(text, "hermes")
    assert [of_call(text, turn, call) for call in (0, 1, None)] == [FIND, SAVE, "So.\n\n<|im_end|>"]


def test_a_dropped_call_keeps_its_roles_and_has_no_index():
    text = f"{FIND.replace('find', 'nope')}\n{SAVE}\n{FIND[:-18]}"
    turn = parse(text, "hermes", tools=TOOLS, drop_unknown_tools=True, finish_reason="length")
    assert (texts(text, turn, "name"), of_call(text, turn, 0)) == (["nope", "find"], SAVE)


def test_a_quoted_call_is_content():
    text = f"Not `{FIND}`, but:\n{SAVE}"
    assert of_call(text, parse(text, "hermes", tools=TOOLS), 0) == SAVE


def test_calls_that_are_repaired_together_are_told_apart():
    text = '<tool_call>[find(q="tea"); find(q="mug")]</tool_call>'
    turn = parse(text, "hermes", tools=TOOLS, recovery="eager")
    assert [texts(text, turn, "value", call) for call in (0, 1)] == [["tea"], ["mug"]]


@pytest.mark.parametrize("build", [byte_level, byte_fallback])
@pytest.mark.parametrize("name", ["hermes", "deepseek_v32"])
def test_tokens(name, build):
    words = vocabulary(name, build)
    text = SAMPLES[name].replace("tea", "tea 🍵緑 a")
    ids, options = words.ids(text), {"tools": TOOLS, "in_reasoning": True, "spans": True}
    turn = toolwire.parse(ids, name, tokenizer=words.tokenizer, **options)
    assert [s[:4] for s in turn.spans] == [
        s[:4] for s in toolwire.parse(text, name, **options).spans
    ]
    streamed, _ = stream([[id] for id in ids], name, tokenizer=words.tokenizer, **options)
    assert streamed.spans == turn.spans
    [value] = [span for span in turn.spans if "🍵" in text[span.start : span.end]]
    assert words.text(ids[value.tokens.start : value.tokens.stop]) == "tea 🍵緑 a"


@pytest.mark.parametrize("build", [byte_level, byte_fallback])
def test_a_span_has_just_the_ids_that_hold_any_of_it(build):
    words, text = vocabulary("minimax_m2", build), SAMPLES["minimax_m2"]
    ids = words.ids(text)
    offsets = [*pairwise(len(words.text(ids[:n])) for n in range(len(ids) + 1))]
    for span in toolwire.parse(ids, "minimax_m2", tokenizer=words.tokenizer, spans=True).spans:
        held = [
            n for n, (start, end) in enumerate(offsets) if start < span.end and end > span.start
        ]
        assert [*span.tokens] == held


def test_ids_that_end_inside_a_character_and_markers_in_ordinary_tokens():
    words = vocabulary("hermes")
    ids = words.spelled("<|im_end|>🍵")[:-1]
    turn, _ = stream([[id] for id in ids], "hermes", tokenizer=words.tokenizer, spans=True)
    assert turn.content == "<|im_end|>\ufffd"
    assert turn.spans == [toolwire.Span("content", 0, len(turn.content), None, range(len(ids)))]


def test_a_turn_that_is_partly_text_has_no_tokens():
    words = vocabulary("hermes")
    turn, _ = stream(["So", words.ids(FIND)], "hermes", tokenizer=words.tokenizer, spans=True)
    assert {span.tokens for span in turn.spans} == {None}


def test_spans_are_no_field_and_survive_a_pickle():
    turn, plain = toolwire.parse("So.", "hermes", spans=True), toolwire.parse("So.", "hermes")
    assert (turn, repr(turn)) == (plain, repr(plain))
    assert dataclasses.asdict(turn) == dataclasses.asdict(plain)
    assert pickle.loads(pickle.dumps(turn)).spans == [("content", 0, 3, None, None)]
    assert b"toolwire._" not in pickle.dumps(turn)
    assert pickle.loads(pickle.dumps(plain)).spans is None
    assert toolwire.parse("", "hermes", spans=True).spans == []


def test_a_finished_parser_refuses_more():
    parser = toolwire.Parser("hermes", spans=True)
    parser.finish()
    for again in (lambda: parser.feed("a"), parser.finish):
        with pytest.raises(toolwire.ToolwireError, match="has finished"):
            again()
