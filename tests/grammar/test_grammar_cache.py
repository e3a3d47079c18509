"""The cache gives what `build_grammar` gives, and builds it once."""

import json
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace

import pytest
from openai.types.responses import FunctionTool, ToolChoiceFunction

from tests.support.checks import tool, tool_with
from tests.support.samples import TOOLS
from toolwire import GrammarError, build_grammar, get_format
from toolwire._grammar import cache as caching
from toolwire._grammar.cache import Cache, cached_grammar


@pytest.fixture(autouse=True)
def builds(monkeypatch):
    """Starts with an empty cache, and lists the grammars that are built."""
    built, build = [], caching.grammar_for
    monkeypatch.setattr(caching, "_cache", Cache(1000, 1 << 24))
    monkeypatch.setattr(caching, "grammar_for", lambda *a: built.append(a) or build(*a))
    return built


def all_of(grammar):
    return [
        grammar.structural_tag(),
        grammar.gbnf(),
        grammar.lark(),
        grammar.lark(added_tokens={}),
        grammar.lark(added_tokens={"<tool_call>": 7}),
        *map(grammar.unenforced, ("structural_tag", "gbnf", "lark")),
        grammar.structure_info("find"),
        grammar.coverage,
        repr(grammar),
    ]


def test_a_second_request_builds_nothing(builds):
    expected = all_of(build_grammar("qwen3", TOOLS))
    for tools in TOOLS, json.loads(json.dumps(TOOLS)), iter(TOOLS):
        grammar = cached_grammar("qwen3", tools)
        assert all_of(grammar) == expected
        assert json.loads(grammar.structural_tag_json()) == expected[0]
    assert len(builds) == 1


def test_models_share_an_entry_with_dicts(builds):
    schema = {"properties": {"a": {"type": "string"}}}
    model = FunctionTool(type="function", name="f", parameters=schema, strict=False)
    cached_grammar("qwen3", [model], tool_choice=ToolChoiceFunction(type="function", name="f"))
    cached_grammar("qwen3", [tool_with("f", schema)], tool_choice="required")
    assert len(builds) == 1


def test_requests_that_differ_do_not_share_an_entry(builds):
    hermes = get_format("hermes")
    requests = [
        *[(hermes, [tool("f", x={"const": value})], {}) for value in (1, 1.0, True, "1", [1])],
        (hermes, [tool("f", a="string", b="string")], {}),
        (hermes, [tool("f", b="string", a="string")], {}),
        (hermes, TOOLS, {}),
        (hermes, TOOLS[::-1], {}),
        (replace(hermes, end="<end>"), TOOLS, {}),
        (hermes, TOOLS, {"tool_choice": "required"}),
        (hermes, TOOLS, {"tool_choice": "required", "max_text_chars": 3}),
        (hermes, TOOLS, {"parallel_tool_calls": False}),
        (hermes, TOOLS, {"in_reasoning": None}),
        (hermes, TOOLS, {"response_format": {"type": "json_object"}}),
    ]
    for format, tools, options in requests * 2:
        expected = build_grammar(format, tools, **options)
        assert all_of(cached_grammar(format, tools, **options)) == all_of(expected)
    assert len(builds) == len(requests)


def test_a_caller_cannot_change_what_others_get():
    tools = [tool("find", x={"type": "integer", "multipleOf": 2})]
    expected, own = all_of(build_grammar("qwen3", tools)), deepcopy(tools)
    cached_grammar("qwen3", tools)
    grammar = cached_grammar("qwen3", own)
    own[0]["function"]["parameters"].clear()
    grammar.structural_tag()["format"].clear()
    grammar.unenforced("gbnf").clear()
    grammar.coverage = "from_token_zero"
    assert all_of(cached_grammar("qwen3", tools)) == expected


def test_a_schema_that_is_not_plain_data_is_built_each_time(builds):
    tools = [tool_with("f", {"properties": OrderedDict(a={"type": "string"})})]
    for _ in range(2):
        assert all_of(cached_grammar("qwen3", tools)) == all_of(build_grammar("qwen3", tools))
    assert len(builds) == 2


def test_a_faulty_request_raises_at_once_each_time():
    cached_grammar("qwen3", [tool_with("f", {"properties": {"1": {}}})])
    for _ in range(2):
        with pytest.raises(GrammarError, match="name is not a string"):
            cached_grammar("qwen3", [tool_with("f", {"properties": {1: {}}})])


@pytest.mark.parametrize(("max_entries", "max_bytes"), [(2, 10_000), (100, 2500)])
def test_what_was_used_longest_ago_is_dropped(max_entries, max_bytes):
    cache, made = Cache(max_entries, max_bytes), []
    for key in "abacab":
        cache.get(key, 500, lambda key=key: made.append(key) or key * 500)
    assert "".join(made) == "abcb"


def test_an_entry_too_large_to_keep_drops_no_other():
    cache = Cache(10, 1000)
    cache.get("small", 0, lambda: "first")
    assert cache.get("large", 0, lambda: "x" * 2000) == "x" * 2000
    assert cache.get("large", 0, lambda: "again") == "again"
    assert cache.get("small", 0, lambda: "again") == "first"


def test_threads_get_their_own_grammars_from_a_cache_that_overflows(monkeypatch):
    monkeypatch.setattr(caching, "_cache", Cache(5, 1 << 24))
    requests = [[tool(f"f{n % 7}", x="string")] for n in range(100)]
    with ThreadPoolExecutor(8) as pool:
        texts = list(pool.map(lambda tools: cached_grammar("qwen3", tools).gbnf(), requests))
    assert texts == [build_grammar("qwen3", tools).gbnf() for tools in requests]
