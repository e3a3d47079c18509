"""Kimi K2."""

import pytest

import toolwire
from tests.support.checks import parse, tool
from tests.support.parsing.tables import Case, each_case, kept_as_text

TOOLS = [tool("f", s="string"), tool("g", n="integer"), tool("my-app.v2.run")]
BEGIN, END = "<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"
ASSISTANT = "<|im_assistant|>assistant<|im_middle|>"
OFF = f"{ASSISTANT}<think></think>"


def call(arguments='{"s": "tea"}', id="functions.f:0"):
    return f"<|tool_call_begin|>{id}<|tool_call_argument_begin|>{arguments}<|tool_call_end|>"


def section(*calls):
    return f"{BEGIN}{''.join(calls)}{END}"


F_TEA = ("f", {"s": "tea"})
UNCLOSED_CALL = call().removesuffix("<|tool_call_end|>")

REASONING = {
    "starts inside": Case("Plan.</think>Ok.", reasoning="Plan.", content="Ok."),
    "nothing is trimmed": Case(" Plan.\n</think>\nOk. ", reasoning=" Plan.\n", content="\nOk. "),
    "empty content": Case("Plan.</think>", reasoning="Plan."),
    "opener at the start": Case("<think>Plan.</think>Ok.", reasoning="Plan.", content="Ok."),
    "opener later": Case("A<think>B</think>Ok.", reasoning="A<think>B", content="Ok."),
    "never closed": Case("Plan.", reasoning="Plan.", codes="unclosed_reasoning"),
    "cut": Case("Plan.", reasoning="Plan.", finish_reason="length"),
    "the first closer counts": Case("A</think>B</think>C", reasoning="A", content="B</think>C"),
    "never reopened": Case("A</think>B<think>C", reasoning="A", content="B<think>C"),
    "a section ends it": Case(
        f"Plan.{section(call())}", F_TEA, reasoning="Plan.", codes="unclosed_reasoning"
    ),
    "the earliest ending wins": Case(
        "Plan." + section(call('{"s": "</think><think>"}')),
        ("f", {"s": "</think><think>"}),
        reasoning="Plan.",
        codes="unclosed_reasoning",
    ),
    "thinking on": Case("A</think>B", reasoning="A", content="B", prompt=f"{ASSISTANT}<think>"),
    "thinking off": Case("<think>A</think>B", content="<think>A</think>B", prompt=OFF),
    "an earlier closer does not count": Case(
        "A</think>B", reasoning="A", content="B", prompt=f"{OFF}Hi<|im_end|>{ASSISTANT}<think>"
    ),
}

CALLS = {
    "no arguments": Case(section(call("{}")), ("f", "{}")),
    "arguments pass through": Case(
        section(call(r'{"s":"\u00e9",  "n":1.50}')), ("f", r'{"s":"\u00e9",  "n":1.50}')
    ),
    "markers in a string": Case(
        section(call('{"s": "\\"}<|tool_call_end|>' + END + '"}')),
        ("f", {"s": '"}<|tool_call_end|>' + END}),
    ),
    "raw newline in a string": Case(
        section(call('{"s": "a\nb"}')), ("f", {"s": "a\nb"}), codes="unescaped_control"
    ),
    "whitespace": Case(
        section("\n", call(' \n{"s": "tea"}\n ', " functions.f:0\n"), "\n", call(), " "),
        F_TEA,
        F_TEA,
    ),
    "no prefix": Case(section(call(id="f:0")), F_TEA),
    "dots and hyphens": Case(
        section(call("{}", "functions.my-app.v2.run:3")), ("my-app.v2.run", "{}")
    ),
    "dots and no prefix": Case(section(call("{}", "my-app.v2.run:3")), ("my-app.v2.run", "{}")),
    "a bare counter is not guessed at": kept_as_text(section(call(id="0"))),
    "singular section": Case(section(call()).replace("calls_section", "call_section"), F_TEA),
    "noise before the first call": Case(section("oops", call()), F_TEA, codes="ignored_text"),
    "text between calls": Case(section(call(), "and", call()), F_TEA, F_TEA, content="and"),
    "empty section": Case(f"Ok.{section()}", content="Ok.", codes="stray_marker"),
    "no call end": Case(section(UNCLOSED_CALL), F_TEA, codes="missing_closer"),
    "no call end before the next": Case(
        section(UNCLOSED_CALL, call()), F_TEA, F_TEA, codes="missing_closer"
    ),
    "no section end": Case(BEGIN + call(), F_TEA, codes="missing_closer"),
    "no section": Case(call(), F_TEA, codes="missing_opener"),
    "text after the section": Case(f"A{section(call())} B", F_TEA, content="A B"),
    "stop token": Case(section(call()) + "<|im_end|>", F_TEA),
    "unfinished JSON": kept_as_text(section(call('{"s": "tea"'))),
    "invalid JSON": kept_as_text(section(call("{'s': 'tea'}"))),
    "NaN": kept_as_text(section(call('{"n": NaN}'))),
    "not an object": kept_as_text(section(call('["tea"]'))),
}


@each_case(REASONING)
def test_reasoning(case):
    case.check("kimi_k2", tools=TOOLS)


@each_case(CALLS)
def test_calls(case):
    case.check("kimi_k2", tools=TOOLS, prompt=OFF)


def test_ids_are_returned_unchanged():
    ids = ["functions.f:7", "functions.g:8", "f:9"]
    turn = parse(section(*[call("{}", id) for id in ids]), "kimi_k2", tools=TOOLS, prompt=OFF)
    assert [call.id for call in turn.tool_calls] == ids


@pytest.mark.parametrize(
    ("model", "text", "reasoning"),
    [
        ("Kimi-K2.5", "Plan.</think>Ok.", "Plan."),
        ("Kimi-K2.6", "Plan.</think>Ok.", "Plan."),
        ("Kimi-K2-Thinking", "<think>Plan.</think>Ok.", "Plan."),
        ("Kimi-K2-Instruct", "Ok.", None),
        ("Kimi-K2-Instruct-0905", "Ok.", None),
    ],
)
def test_each_model_starts_as_its_template_does(model, text, reasoning):
    turn = parse(text + section(call()), f"moonshotai/{model}", tools=TOOLS)
    assert (turn.reasoning, turn.content, len(turn.tool_calls)) == (reasoning, "Ok.", 1)


def test_a_delta_is_split_at_the_closer_and_markers_emit_nothing():
    parser = toolwire.Parser("kimi_k2")
    assert parser.feed("<think>") == []
    assert parser.feed("Plan.</think>Ok") == [
        toolwire.ReasoningDelta("Plan."),
        toolwire.ContentDelta("Ok"),
    ]
    assert parser.feed(".") == [toolwire.ContentDelta(".")]
