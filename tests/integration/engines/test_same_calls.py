"""Each format's sample gives the same calls in toolwire and in the engines' own parsers."""

import re

import pytest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from vllm.tool_parsers import ToolParserManager

import toolwire
from tests.integration.support.drivers import Sglang, Vllm, tokenizer_for
from tests.support.checks import calls, same_json
from tests.support.engine_coverage import ADJUSTED, COMPARED, LEFT_OUT, NOT_COMPARED
from tests.support.engines import NAMES, sample
from tests.support.samples import CALLS, TOOLS
from toolwire._core.markers import markers_of

ENGINES = {"vLLM": Vllm, "SGLang": Sglang}
PAIRS = [(name, parser) for name, parsers in COMPARED.items() for parser in parsers]

# Tokens that an engine looks up, beyond the format's controls.
MORE_TOKENS = dict.fromkeys(
    ("hy_v3", "hy_v4"), ("<tool_calls>", "</tool_calls>", "<tool_call>", "</tool_call>")
)


def one_call(opener):
    return lambda text: text[: text.rindex(opener)]


ADJUSTMENTS = {
    "vLLM gigachat3": one_call("<|function_call|>"),
    "SGLang gigachat3": one_call("<|function_call|>"),
    "vLLM internlm": one_call("<|action_start|>"),
    "SGLang interns1": lambda text: text.replace("<|plugin|>", " <|plugin|>"),
    "vLLM seed_oss": lambda text: text.replace("'", '"'),
    "SGLang gpt-oss": lambda text: (
        re.sub(r"( to=[\w.]+)(<\|channel\|>\w+)", r"\2\1", text) + "<|call|>"
    ),
    "SGLang beam": lambda text: f"{text}<|end|>",
}


def after_reasoning(name):
    """As much of the sample as a tool parser is given."""
    format, (text, is_open) = toolwire.get_format(name), sample(name)
    return text.partition(markers_of(format).reasoning_closer)[2] if is_open else text


def engines_calls(name, parser, text):
    engine, parser = parser.split()
    driver = ENGINES[engine](
        parser, None, tokenizer_for(name, *MORE_TOKENS.get(name, ())), tools=TOOLS
    )
    return driver.whole(text, toolwire.get_format(name).turn).calls


@pytest.mark.parametrize(("name", "parser"), PAIRS)
def test_same_calls(name, parser):
    text = ADJUSTMENTS.get(parser, str)(after_reasoning(name))
    ours = calls(toolwire.parse(text, name, tools=TOOLS, in_reasoning=False))
    assert same_json(ours, CALLS[:1] if ADJUSTED.get(parser) == "reads one call" else CALLS)
    assert same_json(engines_calls(name, parser, text), ours)


@pytest.mark.parametrize("parser", [*ADJUSTED, *LEFT_OUT])
def test_no_exception_is_needless(parser):
    name = toolwire.get_format(parser.split()[1]).name
    try:
        found = engines_calls(name, parser, after_reasoning(name))
    except (ValueError, NotImplementedError):
        found = None
    assert not same_json(found, CALLS)
    assert found is None or parser in ADJUSTED


def test_every_format_and_every_parser_is_accounted_for():
    assert sorted([*COMPARED, *NOT_COMPARED]) == NAMES
    assert ADJUSTED.keys() == ADJUSTMENTS.keys()
    names = {
        "vLLM": ToolParserManager.list_registered(),
        "SGLang": FunctionCallParser.ToolCallParserEnum,
    }
    for engine, parsers in names.items():
        for parser in parsers:
            if f"toolwire_{parser}" in parsers and f"{engine} {parser}" not in LEFT_OUT:
                assert f"{engine} {parser}" in COMPARED[toolwire.get_format(parser).name]
