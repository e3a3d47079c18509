"""Parsing token ids."""

import gc
import weakref
from array import array

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import toolwire
from tests.support.checks import calls, codes, essence, split, stream
from tests.support.extent import by_extent, some
from tests.support.kinds import TRIED, literals
from tests.support.samples import CALLS, SAMPLES, TOOLS, dsml, k3, m3
from tests.support.vocabularies import Vocabulary, byte_fallback, byte_level, vocabulary

each_kind = pytest.mark.parametrize("build", [byte_level, byte_fallback])
seeded = settings(
    derandomize=True, deadline=None, max_examples=by_extent(quick=60, full=200), database=None
)
OPTIONS = {"tools": TOOLS, "in_reasoning": True}


def parse_ids(ids, name, build=byte_level, **options):
    """The turn, having checked that it is the same one id at a time."""
    options["tokenizer"] = vocabulary(name, build).tokenizer
    turn = toolwire.parse(ids, name, **options)
    for deltas in ([[id] for id in ids], split(ids, range(1, len(ids), 3))):
        assert essence(stream(deltas, name, **options)[0]) == essence(turn)
    return turn


@each_kind
@pytest.mark.parametrize("name", TRIED)
def test_ids_give_the_turn_that_their_text_gives(name, build):
    text = SAMPLES[name].replace("tea", "thé 潮汐 🌊 b").replace("Ok.", "Ok 🌍 a.")
    turn = parse_ids(vocabulary(name, build).ids(text), name, build, **OPTIONS)
    assert essence(turn) == essence(toolwire.parse(text, name, **OPTIONS))


@each_kind
@seeded
@given(st.text(" \nabé潮汐水🌊🌍\ufffd", max_size=30))
def test_any_text_is_decoded_as_the_tokenizer_decodes_it(build, text):
    words = vocabulary("kimi_k2", build)
    ids = words.ids(text)
    assert (parse_ids(ids, "kimi_k2", build).reasoning or "") == words.text(ids)


@each_kind
@pytest.mark.parametrize(
    "text", ["é b", "🌊 a b", "   a", "\ufffd\ufffd🌊", "\ufffd" * 20 + "潮", "🌊🌍" * 20]
)
def test_spaces_and_characters_survive_beside_split_characters(build, text):
    words = vocabulary("kimi_k2", build)
    ids = words.ids(text)
    assert parse_ids(ids, "kimi_k2", build).reasoning == words.text(ids)


@seeded
@given(st.lists(st.integers(0, 264), max_size=40))
def test_invalid_bytes_become_replacement_characters(ids):
    assert (parse_ids(ids, "kimi_k2").reasoning or "") == vocabulary("kimi_k2").text(ids)


@each_kind
def test_a_character_is_sent_whole_and_at_once(build):
    words = vocabulary("kimi_k2", build)
    parser = toolwire.Parser("kimi_k2", tokenizer=words.tokenizer)
    *first, last = [parser.feed([id]) for id in words.ids("🦀")]
    assert first
    assert not any(first)
    assert last == [toolwire.ReasoningDelta("🦀")]


@each_kind
def test_a_cut_character_does_not_swallow_a_marker(build):
    words = vocabulary("kimi_k2", build)
    cut = words.ids("é")[:1]
    turn = parse_ids(cut + words.ids("</think>Ok") + cut, "kimi_k2", build)
    assert (turn.reasoning, turn.content) == ("\ufffd", "Ok\ufffd")


@each_kind
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("kimi_k3", k3('a‹/argument›‹argument key="x" type="string"›b‹/argument›‹/call›')),
        ("minimax_m3", m3("a§</q>§</invoke>\n§</tool_call>")),
        ("deepseek_v32", dsml("a</Đparameter>\n</Đinvoke>\n</Đfunction_calls>")),
    ],
)
def test_a_marker_in_ordinary_tokens_is_data_even_where_text_is_ambiguous(name, value, build):
    words = vocabulary(name, build)
    before, _, after = SAMPLES[name].partition("tea")
    ids = words.ids(before) + words.spelled(value) + words.ids(after)
    turn = parse_ids(ids, name, build, **OPTIONS)
    assert (calls(turn)[0], codes(turn)) == (("find", {"q": value, "n": 2}), [])
    assert calls(toolwire.parse(words.text(ids), name, **OPTIONS)) != calls(turn)


@pytest.mark.parametrize("name", ["kimi_k3", "kimi_k2", "dots", "deepseek_v32"])
def test_a_whole_turn_in_ordinary_tokens_is_prose(name):
    text = SAMPLES[name].replace("<invoke", "<invoked") + toolwire.get_format(name).stops[0]
    turn = parse_ids(vocabulary(name).spelled(text), name, finish_reason="length", **OPTIONS)
    assert (turn.reasoning, turn.content, turn.tool_calls) == (text, None, [])


@pytest.mark.parametrize("name", TRIED)
def test_a_marker_in_ordinary_tokens_is_neither_misspelt_nor_stray(name):
    format, words = toolwire.get_format(name), vocabulary(name)
    spellings = [text for text in literals(format) if text.strip() in format.controls]
    for marker in some(sorted({text.strip() for text in spellings}), 4, seed=name):
        ids = words.ids("Ok.") + words.spelled(marker) + words.ids("\nSo.")
        turn = parse_ids(ids, name, **OPTIONS)
        prose = (turn.reasoning or "") + (turn.content or "")
        assert (prose, turn.tool_calls) == (f"Ok.{marker}\nSo.", []), marker
        assert set(codes(turn)) <= {"unclosed_reasoning"}, marker


@pytest.mark.parametrize(
    ("name", "marker"),
    [
        ("kimi_k2", "</think>"),
        ("kimi_k2", "<|tool_calls_section_begin|>"),
        ("kimi_k2", "<|tool_call_argument_begin|>"),
        ("kimi_k2", "<|tool_call_end|>"),
        ("kimi_k3", k3("‹/think›")),
        ("kimi_k3", k3("‹tools›")),
        ("deepseek_v32", dsml("<Đfunction_calls>")),
        ("mistral", "[TOOL_CALLS]"),
    ],
)
def test_a_marker_in_ordinary_tokens_is_not_repaired_where_the_real_one_belongs(name, marker):
    words = vocabulary(name)
    before, _, after = SAMPLES[name].partition(marker)
    turn = parse_ids(words.ids(before) + words.spelled(marker) + words.ids(after), name, **OPTIONS)
    assert "misspelt_marker" not in codes(turn)
    assert marker in f"{turn.reasoning} {turn.content}"


def test_a_misspelt_marker_is_repaired_in_ids_too():
    text = SAMPLES["kimi_k2"].replace("section_begin", "section_begn")
    turn = parse_ids(vocabulary("kimi_k2").ids(text), "kimi_k2", **OPTIONS)
    assert (calls(turn), turn.content, codes(turn)) == (CALLS, "Ok.", ["misspelt_marker"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("kimi_k2", "<|tool_call_end|></think><|tool_calls_section_end|>"),
        ("deepseek_v32", dsml("<Đinvoke name='save'></think>")),
    ],
)
def test_a_real_marker_id_in_a_string_is_data(name, value):
    turn = parse_ids(vocabulary(name).ids(SAMPLES[name].replace("tea", value)), name, **OPTIONS)
    assert (calls(turn)[0], codes(turn)) == (("find", {"q": value, "n": 2}), [])


def test_the_text_on_both_sides_of_a_control_does_not_spell_another():
    call = toolwire.Calls(call="<@@s>$body</@@s>", body=toolwire.Envelope())
    own = toolwire.Format(name="own", calls=call, controls=("@@",), stops=("</s>",))
    words = Vocabulary(byte_level, ["@@", "</s>"])
    ids = words.ids('<@@s>{"name": "find", "arguments": {}}</@@s>')
    turn = toolwire.parse(ids, own, tokenizer=words.tokenizer)
    assert (calls(turn), turn.content, codes(turn)) == ([("find", {})], None, [])


def test_minimax_think_markers_count_in_pieces():
    ids = vocabulary("minimax_m3").spelled("<mm:think>Plan.</mm:think>Ok.")
    turn = parse_ids(ids, "minimax_m3")
    assert (turn.reasoning, turn.content) == ("Plan.", "Ok.")


def test_the_stop_id_is_framing():
    ids = vocabulary("kimi_k3").ids(SAMPLES["kimi_k3"] + "<|end_of_msg|>")
    turn = parse_ids(ids, "kimi_k3", tools=TOOLS)
    assert (turn.content, len(turn.tool_calls), codes(turn)) == ("Ok.", 2, [])


@pytest.mark.parametrize(("ending", "reasoning"), [("<think>", "A"), ("</think>", None)])
def test_a_prompt_may_be_ids(ending, reasoning):
    prompt = vocabulary("deepseek_v32").ids(f"{'Hello. ' * 500}<｜Assistant｜>{ending}")
    ids = vocabulary("deepseek_v32").ids("A")
    assert parse_ids(ids, "deepseek_v32", prompt=prompt).reasoning == reasoning


@pytest.mark.parametrize("container", [tuple, iter, lambda ids: array("q", ids)])
def test_ids_may_come_in_any_container(container):
    words = vocabulary("kimi_k2")
    turn = toolwire.parse(container(words.ids("A</think>B")), "kimi_k2", tokenizer=words.tokenizer)
    assert (turn.reasoning, turn.content) == ("A", "B")


def test_a_tokenizer_works_as_it_was_loaded():
    words = vocabulary("kimi_k2")
    turn = toolwire.parse(words.ids("A</think>B"), "kimi_k2", tokenizer=words.as_loaded)
    assert (turn.reasoning, turn.content) == ("A", "B")


class LikeTransformers:
    """The defaults of a pure-Python tokenizer of transformers 4, which would alter the text."""

    clean_up_tokenization_spaces = True

    def __init__(self, tokenizer):
        self._tokenizer = tokenizer

    def convert_tokens_to_ids(self, token):
        return self._tokenizer.token_to_id(token) or 0  # the unknown token

    def decode(
        self,
        ids,
        skip_special_tokens=False,
        clean_up_tokenization_spaces=True,
        spaces_between_special_tokens=True,
    ):
        text = self._tokenizer.decode(ids, skip_special_tokens=skip_special_tokens)
        if spaces_between_special_tokens:
            text = text.replace("think>", "think> ").removesuffix(" ")
        return text.replace(" .", ".") if clean_up_tokenization_spaces else text


def test_transformers_defaults_do_not_alter_the_text():
    words = vocabulary("kimi_k2")
    ids = words.ids("<think>A . b</think>Ok .")
    turn = toolwire.parse(ids, "kimi_k2", tokenizer=LikeTransformers(words.tokenizer))
    assert (turn.reasoning, turn.content) == ("A . b", "Ok .")


@pytest.mark.parametrize("wrap", [lambda tokenizer: tokenizer, LikeTransformers])
def test_missing_markers_are_named(wrap):
    tokenizer = wrap(Vocabulary(byte_level, ["<|open|>"]).tokenizer)
    message = r"lacks these markers of kimi_k3: <\|close\|>, <\|sep\|>$"
    with pytest.raises(toolwire.TokenizerError, match=message):
        toolwire.Parser("kimi_k3", tokenizer=tokenizer)
    with pytest.raises(toolwire.TokenizerError, match=message):
        toolwire.ReasoningTracker("kimi_k3", tokenizer)


@pytest.mark.parametrize(
    ("ids", "error", "message"),
    [
        ([-1], toolwire.TokenizerError, "below 0 .* is not a token id"),
        ([2**70], toolwire.TokenizerError, "is not a token id"),
        ([[1, 2]], TypeError, "flat sequence of integers"),
        ([1.0], TypeError, "flat sequence of integers"),
        (7, TypeError, "list of token ids"),
    ],
)
def test_bad_ids(ids, error, message):
    with pytest.raises(error, match=message):
        toolwire.parse(ids, "kimi_k2", tokenizer=vocabulary("kimi_k2").tokenizer)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs tokenizer="),
        ({"prompt": [1]}, "together with tokenizer="),
        ({"tokenizer": "moonshotai/Kimi-K2.5"}, "str is not a tokenizer"),
    ],
)
def test_ids_need_a_tokenizer(options, message):
    with pytest.raises(toolwire.TokenizerError, match=message):
        toolwire.parse([1], "kimi_k2", **options)


def test_a_message_quotes_a_spelled_marker_as_it_was_written():
    words = vocabulary("qwen3")
    ids = words.ids('<tool_call>\n{"name": "save", "arguments": x ') + words.spelled("<tool_call>")
    turn = parse_ids(ids + words.ids("}\n</tool_call>"), "qwen3", in_reasoning=False)
    assert "'x <tool_call>}" in turn.diagnostics[0].message


@pytest.mark.parametrize("spans", [False, True])
def test_a_spelled_marker_is_restored_in_a_value_and_a_name(spans):
    words = vocabulary("kimi_k2")
    ids = words.ids("<|tool_calls_section_begin|><|tool_call_begin|>") + words.spelled("f.a:0")
    ids += words.ids('<|tool_call_argument_begin|>{"q": "') + words.spelled('<|tool_call_end|>"}')
    turn = parse_ids(
        ids + words.ids("<|tool_call_end|>"), "kimi_k2", in_reasoning=False, spans=spans
    )
    assert calls(turn)[0][1] == {"q": "<|tool_call_end|>"}
    words = vocabulary("hermes")
    ids = words.ids("<tool_call>") + words.spelled('{"name": "<tool_call>", "arguments": {}}')
    turn = parse_ids(ids + words.ids("</tool_call>"), "hermes", spans=spans)
    assert calls(turn) == [("<tool_call>", {})]


@pytest.mark.parametrize("before", ["", "</think>", "🌊", "</think>🌊"])
def test_a_leading_space_is_kept_whichever_id_comes_first(before):
    words = Vocabulary(byte_fallback, toolwire.get_format("kimi_k2").controls)
    for text in f"{before} a b", f"{before}x a b a":
        ids = words.ids(text)
        turn = toolwire.parse(ids, "kimi_k2", tokenizer=words.tokenizer, in_reasoning=False)
        assert turn.content == words.text(ids).removeprefix("</think>")


def test_a_format_with_no_markers_in_the_vocabulary_reads_ids():
    format, words = toolwire.Format(name="plain", stops=("<e>",)), Vocabulary(byte_level, [])
    for tokenizer in words.tokenizer, LikeTransformers(words.tokenizer):
        assert toolwire.parse(words.ids("a<b"), format, tokenizer=tokenizer).content == "a<b"


def test_a_marker_spelled_a_character_at_a_time_is_text_when_its_ids_are_known():
    words = vocabulary("kimi_k2")
    text = "<|tool_call_argument_begin|> <|tool_calls_section_begin|>" * 2
    turn = parse_ids(words.spelled(text), "kimi_k2", in_reasoning=False, finish_reason="length")
    assert (turn.content, codes(turn)) == (text, [])


def test_a_tokenizer_must_be_able_to_find_a_token():
    class OnlyDecodes:
        def decode(self, ids, skip_special_tokens):
            return ""

    with pytest.raises(toolwire.TokenizerError, match="needs token_to_id"):
        toolwire.Parser("kimi_k2", tokenizer=OnlyDecodes())


def test_an_unknown_token_is_not_taken_for_a_stop_that_is_missing():
    words = Vocabulary(byte_level, toolwire.get_format("kimi_k2").controls)
    tokenizer = LikeTransformers(words.tokenizer)
    turn = toolwire.parse([0, *words.ids("a")], "kimi_k2", tokenizer=tokenizer)
    assert turn.reasoning == words.text([0]) + "a"


def test_tokenizers_that_are_no_longer_used_are_let_go():
    references = []
    for _ in range(20):
        tokenizer = LikeTransformers(vocabulary("kimi_k2").tokenizer)
        toolwire.Parser("kimi_k2", tokenizer=tokenizer).finish()
        references.append(weakref.ref(tokenizer))
    gc.collect()
    assert sum(reference() is not None for reference in references) <= 8


def test_a_value_that_spells_the_end_of_its_call_and_another_makes_no_call():
    """Qwen3-Coder's inner tags are no tokens, so only the outer ones show what is text."""
    words = vocabulary("qwen3_coder")
    call = "\n<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>\n"
    spelled = words.spelled(f"{call}</tool_call>\n<tool_call>{call}")
    ids = [*words.ids("<tool_call>"), *spelled, *words.ids("</tool_call>")]
    turn = parse_ids(ids, "qwen3_coder", in_reasoning=False)
    assert (turn.tool_calls, turn.diagnostics[0].code) == ([], "malformed_call")


def test_text_that_continues_a_prompts_call_has_no_mask_in_its_events():
    tokens = vocabulary("qwen3")
    head = '<|im_start|>assistant\n<tool_call>\n{"name": "find", "arguments": {"q": "'
    prompt = tokens.ids(head) + tokens.spelled("<think>")
    parser = toolwire.Parser("qwen3", prompt=prompt, tokenizer=tokens.tokenizer)
    events = [event for char in 'a"}}\n</tool_call>' for event in parser.feed(char)]
    pieces = [e.text for e in events + parser.finish() if isinstance(e, toolwire.ArgumentsDelta)]
    assert "".join(pieces) == parser.turn.tool_calls[0].arguments == '{"q": "<think>a"}'
