"""What vLLM is told about the reasoning in token ids, so that its grammar starts in time."""

import pytest

import toolwire
from tests.support.samples import k3
from tests.support.vocabularies import vocabulary
from toolwire._engines.models import start_from
from toolwire._engines.vllm.reasoning_ids import ReasoningIds

SECTION = "<|tool_calls_section_begin|>"
CALL = "<|tool_call_begin|>functions.find:0<|tool_call_argument_begin|>{"
ANALYSIS = "<|channel|>analysis<|message|>Plan."


class EngineTokenizer:
    """A vocabulary with the methods of a transformers tokenizer."""

    def __init__(self, name):
        self._vocabulary = vocabulary(name)

    def encode(self, text, add_special_tokens=False):
        return self._vocabulary.ids(text)

    def decode(self, ids, skip_special_tokens=False):
        return self._vocabulary.text(ids)


def ids_of(name):
    format = toolwire.get_format(name)
    return ReasoningIds(format, EngineTokenizer(name), None, start_from(format, None, None))


@pytest.mark.parametrize(
    ("rest", "is_by_a_call"),
    [("", False), (f"</think>Ok.{SECTION}", False), (f"{SECTION}</think>", True)],
)
def test_the_first_closer_or_opener_of_calls_ends_the_reasoning(rest, is_by_a_call):
    ids = vocabulary("kimi_k2").ids
    assert ids_of("kimi_k2").find_end(ids(f"Plan.{rest}")) == (len(ids("Plan.")), is_by_a_call)


def test_a_closer_of_several_tokens_ends_the_reasoning_at_its_last_one():
    answers, ids = ids_of("kimi_k3"), vocabulary("kimi_k3").ids
    output = ids(k3("Plan.‹/think›Ok.‹/think›"))
    assert answers.find_end(output) is None
    ends = [end for end in range(1, len(output) + 1) if answers.closes(output[:end], 1)]
    assert ends == [len(ids(k3("Plan.‹/think›")))]


def test_the_count_of_reasoning_tokens_follows_a_draft_that_is_taken_back():
    answers, ids = ids_of("kimi_k2"), vocabulary("kimi_k2").ids
    for reasoning in ("Plan.", "Plan. More.", "P"):
        output = ids(f"{reasoning}</think>Ok.")
        assert answers.count(output) == len(ids(reasoning))
        assert answers.content_ids(output) == ids("Ok.")


@pytest.mark.parametrize(
    ("name", "output", "waits"),
    [
        ("kimi_k2", "<think>Plan.", True),
        ("kimi_k2", "<think>Plan.</thi", True),
        ("kimi_k2", "<think>Plan.</think>", False),
        ("kimi_k2", f"<think>Plan.{SECTION}{CALL}", False),
        ("kimi_k2", f"<think>Use {SECTION} for calls.\nSo", True),
        ("gpt_oss", ANALYSIS, True),
        ("gpt_oss", f"{ANALYSIS}<|end|><|start|>assistant<|channel|>final<|message|>Ok.", False),
    ],
)
def test_the_grammar_waits_while_the_reasoning_is_open(name, output, waits):
    ids = vocabulary(name).ids(toolwire.get_format(name).turn + output)
    assert ids_of(name).must_wait(ids) == waits


@pytest.mark.parametrize(
    ("name", "opener"), [("kimi_k2", SECTION), ("qwen3", "<tool_call>"), ("gpt_oss", "")]
)
def test_the_tokens_that_end_reasoning_without_its_closer(name, opener):
    tokens = opener + "".join(toolwire.get_format(name).stops)
    assert ids_of(name).ending_ids == set(vocabulary(name).ids(tokens))
