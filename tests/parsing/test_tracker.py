"""The questions that engines ask about reasoning, in token ids."""

import pytest

import toolwire
from tests.support.samples import SAMPLES, TOOLS, dsml, k3
from tests.support.vocabularies import Vocabulary, byte_fallback, byte_level, vocabulary

ASSISTANT = "<|im_assistant|>assistant<|im_middle|>"
SECTION = "<|tool_calls_section_begin|>"
CALL = '<|tool_call_begin|>functions.find:0<|tool_call_argument_begin|>{"q": "</think>"}'
INVOKE = dsml('<Đfunction_calls>\n<Đinvoke name="find">\n')


def tracker_for(name, build=byte_level, **options):
    return toolwire.ReasoningTracker(name, vocabulary(name, build).tokenizer, **options)


def answers(tracker):
    return tracker.ended, tracker.reasoning_count, tracker.content_ids


@pytest.mark.parametrize("build", [byte_level, byte_fallback])
@pytest.mark.parametrize(
    ("name", "opener", "thought", "closer", "rest"),
    [
        ("kimi_k2", "", "Plan.", "</think>", "Ok."),
        ("kimi_k2", "<think>", "🦀 é", "</think>", "🦀"),
        ("kimi_k2", "", "", "</think>", "Ok."),
        ("kimi_k2", "", "Plan.", "</think>", ""),
        ("kimi_k2", "", "A", "</think>", "B</think>C<think>D"),
        ("kimi_k2", "", "Plan.", "", SECTION),
        ("kimi_k2", "", "Plan.", "", SECTION + CALL),
        ("kimi_k2", "", "Plan.", "", f"{SECTION}{CALL}<|tool_call_end|>"),
        ("kimi_k3", "", "Plan.", k3("‹/think›"), k3("‹response›Ok.")),
        ("kimi_k3", "", "Plan.", "", k3("‹tools›")),
        ("kimi_k3", "", "", "", k3("‹response›Ok.")),
        ("minimax_m3", "<mm:think>", "Plan", "</mm:think>", "Ok."),
        ("minimax_m3", "", "", "</mm:think>", "Ok."),
        ("minimax_m3", "", "", "", "Ok."),
        ("dots", "<think>\n", "Plan", "\n</think>", "\n\nOk."),
        ("deepseek_v32", "<think>", "Plan", "", f"\n\n{INVOKE}"),
    ],
)
def test_where_reasoning_ends(name, opener, thought, closer, rest, build):
    parts = [vocabulary(name, build).ids(part) for part in (opener, thought, closer, rest)]
    ids = [id for part in parts for id in part]
    whole, stepwise = tracker_for(name, build), tracker_for(name, build)
    whole.feed(iter(ids))
    for id in ids:
        stepwise.feed([id])
    assert answers(whole) == answers(stepwise) == (True, len(parts[1]), parts[3])


@pytest.mark.parametrize(("name", "closer"), [("kimi_k2", "</think>"), ("kimi_k3", k3("‹/think›"))])
def test_it_ends_at_the_closers_last_id(name, closer):
    tracker, ids = tracker_for(name), vocabulary(name).ids(f"Plan.{closer}")
    assert [tracker.feed([id]) for id in ids] == [False] * (len(ids) - 1) + [True]


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_agrees_with_the_parser(name):
    words = vocabulary(name)
    tracker = tracker_for(name, tools=TOOLS, in_reasoning=True)
    steps = [tracker.feed([id]) for id in words.ids(SAMPLES[name])]
    assert steps == sorted(steps)
    assert steps[-1]
    turn = toolwire.parse(SAMPLES[name], name, tools=TOOLS, in_reasoning=True)
    assert bool(tracker.reasoning_count) == bool(turn.reasoning)
    assert SAMPLES[name].endswith(words.text(tracker.content_ids))
    assert (turn.content or "find") in words.text(tracker.content_ids)
    assert not turn.reasoning or turn.reasoning not in words.text(tracker.content_ids)


def test_an_open_thought():
    tracker, ids = tracker_for("kimi_k2"), vocabulary("kimi_k2").ids("Still planning")
    assert answers(tracker) == (False, 0, [])
    assert not tracker.feed([])
    tracker.feed(ids)
    assert answers(tracker) == (False, len(ids), [])


def test_a_spelled_closer_ends_nothing():
    tracker, ids = tracker_for("kimi_k2"), vocabulary("kimi_k2").spelled("A</think>B")
    tracker.feed(ids)
    assert answers(tracker) == (False, len(ids), [])


def test_an_opener_that_was_only_mentioned_is_taken_back():
    tracker, words = tracker_for("kimi_k2"), vocabulary("kimi_k2")
    first, second = words.ids(f"Use {SECTION}"), words.ids(" for calls.\nSo")
    assert tracker.feed(first)
    assert not tracker.feed(second)
    assert answers(tracker) == (False, len(first + second), [])


def test_a_token_that_holds_the_end_of_the_thought_and_more_is_content():
    words = Vocabulary(byte_level, [*toolwire.get_format("minimax_m3").controls, ">O"])
    tracker = toolwire.ReasoningTracker("minimax_m3", words.tokenizer, in_reasoning=True)
    tracker.feed(words.ids("Plan</mm:think>Ok"))
    assert words.text(tracker.content_ids) == ">Ok"


@pytest.mark.parametrize("as_ids", [False, True])
@pytest.mark.parametrize(
    ("prompt", "ended"),
    [
        (f"{ASSISTANT}<think>", False),
        (f"{ASSISTANT}<think></think>", True),
        (ASSISTANT, False),
        (f"{ASSISTANT}<think>A</think>B{SECTION}<|im_end|>{ASSISTANT}<think>", False),
        (f"{ASSISTANT}<think>{'A long thought. ' * 200}", False),
        (f"{ASSISTANT}<think>A</think>{'A long answer. ' * 200}", True),
        ("", False),
    ],
    ids=range(7),
)
def test_what_a_prompt_says(prompt, ended, as_ids):
    words = vocabulary("kimi_k2")
    tracker = tracker_for("kimi_k2", prompt=words.ids(prompt) if as_ids else prompt)
    assert tracker.ended == ended
    ids = words.ids("Hello")
    tracker.feed(ids)
    assert bool(tracker.content_ids) == (ended or prompt == ASSISTANT)


def test_with_thinking_off_every_id_is_content():
    tracker = tracker_for("kimi_k2", prompt=f"{ASSISTANT}<think></think>")
    ids = vocabulary("kimi_k2").ids("<think>A</think>B")
    tracker.feed(ids)
    assert answers(tracker) == (True, 0, ids)


def test_each_step_decodes_a_bounded_number_of_ids():
    words, sizes = vocabulary("kimi_k2"), []

    class Counting:
        token_to_id = words.tokenizer.token_to_id

        def decode(self, ids, skip_special_tokens):
            sizes.append(len(ids))
            return words.tokenizer.decode(ids, skip_special_tokens=skip_special_tokens)

    tracker = toolwire.ReasoningTracker("kimi_k2", Counting())
    ids = words.ids("Plan 🌊. " * 200) + words.ids("é")[:1] * 500
    for id in ids:
        tracker.feed([id])
    assert max(sizes) <= 16
    assert len(sizes) <= 2 * len(ids)


def test_of_several_messages_the_first_is_counted():
    words, next = vocabulary("gpt_oss"), "<|end|><|start|>assistant"
    header, tracker = "<|channel|>analysis<|message|>", tracker_for("gpt_oss")
    tracker.feed(words.ids(f"{header}Plan.{next}{header}More"))
    assert answers(tracker)[:2] == (True, len(words.ids("Plan.")))


def test_a_call_in_the_reasoning_is_counted_once_it_proves_a_quotation():
    tracker, words = tracker_for("kimi_k2"), vocabulary("kimi_k2")
    first = words.ids(f"Plan.{SECTION}{CALL}")
    second = words.ids("<|tool_call_end|><|tool_calls_section_end|> No.")
    tracker.feed(first)
    assert answers(tracker)[:2] == (True, len(words.ids("Plan.")))
    tracker.feed(second)
    assert answers(tracker) == (False, len(first + second), [])


def test_an_answer_that_has_not_begun_is_no_reasoning():
    tracker = tracker_for("kimi_k2", in_reasoning=False)
    tracker.feed(vocabulary("kimi_k2").spelled(" "))
    assert answers(tracker) == (False, 0, [])
