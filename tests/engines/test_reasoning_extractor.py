"""What the reasoning extractor tells an engine in mid-turn, and makes of an end with no reason."""

import sys

import pytest

import toolwire
from tests.support.parsing.corners import TOOLS
from tests.support.samples import k3
from toolwire._core.markers import markers_of
from toolwire._engines.extractors import CallExtractor, ReasoningExtractor, read_calls
from toolwire._parsing import Start

HEAD = '<tool_call>\n{"name": "find", "arguments": {"q": "a'
CALL = HEAD + '"}}\n</tool_call>'
ANALYSIS = "<|channel|>analysis<|message|>A"
NEXT = "<|end|><|start|>assistant"


def extractor_for(name, log=print):
    return ReasoningExtractor(toolwire.get_format(name), Start.UNDECIDED, log, TOOLS)


@pytest.mark.parametrize(
    ("name", "text", "is_past", "held"),
    [
        ("qwen3", "", False, ""),
        ("qwen3", "<thi", False, "<thi"),
        ("qwen3", "<think>A", False, ""),
        ("qwen3", "<think>A</thi", False, "</thi"),
        ("qwen3", "<think>A</think>", False, ""),
        ("qwen3", "<think>A</think>\n\n\n", False, "\n"),
        ("qwen3", "<think>A</think>B", True, ""),
        ("qwen3", "<think>A</think><tool", True, "<tool"),
        ("qwen3", f"<think>A</think>{HEAD}", True, ""),
        ("qwen3", f"<think>A</think>{CALL}", True, ""),
        ("qwen3", f"<think>A{HEAD}", True, HEAD),
        ("qwen3", f"<think>A{CALL} No.", False, ""),
        ("qwen3", f"B `{HEAD}", True, HEAD),
        ("gpt_oss", ANALYSIS, False, ""),
        ("gpt_oss", f"{ANALYSIS}{NEXT}{ANALYSIS}<", False, "<"),
        ("gpt_oss", f"{ANALYSIS}{NEXT}<|channel|>final<|message|>B", True, ""),
    ],
)
def test_whether_the_answer_has_begun_and_what_is_held(name, text, is_past, held):
    for deltas in [text], list(text):
        extractor = extractor_for(name)
        for delta in deltas:
            extractor.read(delta)
        assert (extractor.outline.is_past_reasoning, extractor.held()) == (is_past, held)


@pytest.mark.parametrize(
    ("name", "text", "content", "codes"),
    [
        ("hermes", "a <", "a <", ""),
        ("qwen3", "a <tool_", "a <tool_", ""),
        ("hermes", "a\n", "a\n", ""),
        ("hermes", "<tool_call>", None, "truncated_marker"),
        ("hermes", f"{CALL}\n<tool_call>\n{{", None, "truncated_marker"),
        ("hermes", HEAD, None, "truncated_call"),
        ("hermes", f"{HEAD}</tool_call>", f"{HEAD}</tool_call>", "malformed_call"),
        ("hermes", f"{HEAD}<|im_end|>", HEAD, "malformed_call"),
        ("qwen3_coder", "a <func", "a ", "truncated_marker"),
        ("qwen3_coder", "a </func", "a ", "truncated_marker"),
        ("qwen3_coder", "<tool_call>\n<function=ls>\n</func", None, "truncated_call"),
        ("qwen3_coder", "<tool_call>\n<function=ls>\n</function>", None, "missing_closer"),
        (
            "qwen3_coder",
            "<tool_call>\n<function=find>\n<parameter=q>\na\n</parameter>\n<parameter=n>\n2"
            "\n</parameter>",
            None,
            "missing_closer missing_closer",
        ),
        ("kimi_k3", k3("‹response›a‹/response›"), "a", ""),
        ("llama3_json", "{", None, "truncated_marker"),
        ("pythonic", "[", None, "truncated_marker"),
        ("mistral", "find", "find", ""),
        ("gpt_oss", "<|channel|>final<|message|>a<|end|>", "a", ""),
    ],
)
def test_the_text_tells_whether_the_output_was_cut(name, text, content, codes):
    turn = read_calls(toolwire.get_format(name), TOOLS, print, text)
    assert (turn.content, [found.code for found in turn.diagnostics]) == (content, codes.split())


@pytest.mark.parametrize(
    ("name", "closer", "opener"),
    [
        ("qwen3", "</think>", "<tool_call>"),
        ("kimi_k2", "</think>", "<|tool_calls_section_begin|>"),
        ("muse", "<|eom|><|start|>assistant", ""),
        ("pythonic", "", ""),
    ],
)
def test_the_markers_that_engines_are_told_of(name, closer, opener):
    markers = markers_of(toolwire.get_format(name))
    assert (markers.reasoning_closer, markers.call_opener) == (closer, opener)


@pytest.mark.parametrize(
    "text",
    [f"A{CALL} No.</think>B", '"</think>" A</think>B', '"A</think>B\nC', f"A</think>`{CALL}` B"],
)
def test_nothing_is_held_once_a_quotation_is_over(text):
    extractor = extractor_for("qwen3")
    extractor.read(f"<think>{text}")
    assert extractor.held() == ""


def test_the_outline_has_the_offsets_of_the_parts():
    text, extractor = f"<think>Plan.</think>Ok.{CALL}", extractor_for("qwen3")
    for char in text:
        extractor.read(char)
    outline = extractor.outline
    assert text[slice(*outline.reasoning_span)] == "Plan."
    assert text[outline.answer_start :] == f"Ok.{CALL}"


def test_plain_deltas_do_not_pile_up():
    extractor = CallExtractor(toolwire.get_format("hermes"), TOOLS, print)
    extractor.read("So")
    before = sys.getallocatedblocks()
    for number in range(3000):
        extractor.read(f" {number}")
    assert sys.getallocatedblocks() - before < 1000
