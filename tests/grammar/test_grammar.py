"""Every format's grammar: it takes what `render` writes, and writes only what `parse` reads."""

import llguidance
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.extent import by_extent, some
from tests.support.grammar.walks import (
    CUT_IN,
    REQUESTS,
    TOOLS,
    TRIED,
    WITH_CALLS,
    Guidance,
    check_walks,
    renders,
    vocabulary,
)
from tests.support.samples import SAMPLES
from tests.support.samples import TOOLS as SAMPLE_TOOLS
from toolwire import build_grammar, parse, render
from toolwire._grammar.cache import cached_grammar

every_format = pytest.mark.parametrize("format", TRIED, ids=lambda format: format.name)


@every_format
def test_llguidance_takes_both_dialects(format):
    grammar = build_grammar(format, SAMPLE_TOOLS, in_reasoning=True)
    sample = SAMPLES[format.name]
    for text in grammar.lark(added_tokens={}), llguidance.grammar_from("gbnf", grammar.gbnf()):
        matcher = Guidance(text)
        assert matcher.accepts(sample)
        assert not matcher.accepts(sample.replace("save", "sane"))
    for request in some(REQUESTS, 1, seed=format.name):
        grammar = build_grammar(format, SAMPLE_TOOLS, **request)
        for text in grammar.lark(), llguidance.grammar_from("gbnf", grammar.gbnf()):
            assert llguidance.LLMatcher.validate_grammar(text) == ""


@every_format
@settings(max_examples=by_extent(quick=3, full=5), deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_the_grammar_accepts_what_render_writes(format, data):
    text, grammar = data.draw(renders(format))
    assert Guidance(grammar.lark(added_tokens={})).accepts(text), text


@every_format
def test_walks_through_lark_with_control_tokens(format):
    tokens = vocabulary(format)
    added = [marker for marker in (*format.controls, *format.stops) if marker in tokens]
    request = REQUESTS[WITH_CALLS.index(format) % len(REQUESTS)]
    grammar = build_grammar(format, TOOLS, **request)
    lark = grammar.lark(added_tokens={marker: tokens.index(marker) for marker in added})
    check_walks(format, request, Guidance(lark, tokens, added), seeds=range(3))


@every_format
def test_walks_in_which_a_call_may_end_the_reasoning(format):
    request = CUT_IN[WITH_CALLS.index(format) % len(CUT_IN)]
    lark = cached_grammar(format, TOOLS, **request).lark(added_tokens={})
    check_walks(format, request, Guidance(lark, vocabulary(format)), seeds=range(3))


@pytest.mark.parametrize("options", some(CUT_IN, 3), ids=str)
@pytest.mark.parametrize(
    ("format", "opener", "closer", "marker"),
    [
        ("qwen3", "<think>", "</think>", "<tool_call>"),
        ("kimi_k3", "<|open|>think<|sep|>", "<|close|>think<|sep|>", "<|open|>tools"),
    ],
)
def test_a_call_may_end_the_reasoning_on_request(format, opener, closer, marker, options):
    call = {"function": {"name": "ping_zq", "arguments": {}}}
    output = render({"tool_calls": [call]}, format, in_reasoning=False)
    thought = ("" if options["in_reasoning"] else opener) + "Plan."
    cut_in = thought + output[output.index(marker) :]
    assert parse(cut_in, format, in_reasoning=bool(options["in_reasoning"])).tool_calls
    for is_on in True, False:
        grammar = cached_grammar(format, TOOLS, **{**options, "calls_end_reasoning": is_on})
        matcher = Guidance(grammar.lark(added_tokens={}))
        assert matcher.accepts(thought + closer + output)
        assert matcher.accepts(cut_in) == is_on
        assert matcher.accepts(thought) == (is_on and len(options) == 2)
