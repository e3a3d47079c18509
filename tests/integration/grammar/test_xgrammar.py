"""Every format's structural tag and GBNF, under xgrammar."""

import pytest
import xgrammar
from hypothesis import given, settings
from hypothesis import strategies as st
from vllm.tool_parsers.structural_tag_registry import limit_to_single_tool_call

from tests.integration.support.xgrammars import XGrammar
from tests.support.grammar.cases import AWKWARD, CASES, NOTATIONS, agrees, holds_literally
from tests.support.grammar.walks import (
    CUT_IN,
    REQUESTS,
    TOOLS,
    WITH_CALLS,
    check_walks,
    renders,
    vocabulary,
)
from tests.support.samples import SAMPLES
from tests.support.samples import TOOLS as SAMPLE_TOOLS
from toolwire import build_grammar, parse, render
from toolwire._grammar.cache import cached_grammar

every_format = pytest.mark.parametrize("format", WITH_CALLS, ids=lambda format: format.name)
DIALECTS = {
    "structural_tag": lambda grammar: XGrammar(grammar.structural_tag()),
    "gbnf": lambda grammar: XGrammar(grammar.gbnf()),
}


@every_format
def test_random_walks_give_whole_valid_calls(format):
    tokens, calls = vocabulary(format), 0
    for request in REQUESTS:
        tag = build_grammar(format, TOOLS, **request).structural_tag()
        calls += check_walks(format, request, XGrammar(tag, tokens), seeds=range(5))
    assert calls >= 8


@every_format
def test_random_walks_in_which_a_call_may_end_the_reasoning(format):
    request = CUT_IN[WITH_CALLS.index(format) % len(CUT_IN)]
    tag = cached_grammar(format, TOOLS, **request).structural_tag()
    check_walks(format, request, XGrammar(tag, vocabulary(format)), seeds=range(3))


@every_format
def test_random_walks_through_gbnf(format):
    request = REQUESTS[WITH_CALLS.index(format) % len(REQUESTS)]
    gbnf = build_grammar(format, TOOLS, **request).gbnf()
    check_walks(format, request, XGrammar(gbnf, vocabulary(format)), seeds=range(3))


@every_format
@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_the_grammar_accepts_what_render_writes(format, data):
    text, grammar = data.draw(renders(format))
    for matcher_for in DIALECTS.values():
        assert matcher_for(grammar).accepts(text), text


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("format", NOTATIONS)
def test_schemas_agree_with_a_validator(format, dialect):
    for case in CASES.values():
        agrees(case, format, dialect, DIALECTS[dialect])


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_stays_literal(text, dialect):
    holds_literally(text, DIALECTS[dialect])


@pytest.mark.parametrize("format", ["kimi_k3", "deepseek_v32", "minimax_m3", "dots", "gemma4"])
def test_vllms_rewriting_limits_the_calls_and_not_the_arguments(format):
    tag = build_grammar(format, SAMPLE_TOOLS, in_reasoning=True).structural_tag()
    limited = limit_to_single_tool_call(xgrammar.StructuralTag.model_validate(tag))
    matcher = XGrammar(limited.model_dump())
    turn = parse(SAMPLES[format], format, tools=SAMPLE_TOOLS, in_reasoning=True)
    assert not matcher.accepts(SAMPLES[format])
    del turn.tool_calls[1:]
    assert matcher.accepts(render(turn, format, in_reasoning=True))
