"""Users' text stays text in a grammar, and a model's text cannot become markup."""

from itertools import product
from types import SimpleNamespace

import llguidance
import pytest

from tests.support.checks import calls, tool, tool_with
from tests.support.extent import by_extent
from tests.support.grammar.cases import AWKWARD, call, holds_literally
from tests.support.grammar.walks import INTEGER, STRING, Guidance, record, vocabulary, walk
from tests.support.kinds import formats_of
from toolwire import GrammarError, build_grammar, get_format, parse, render


def lark(grammar):
    return Guidance(grammar.lark(added_tokens={}))


def gbnf(grammar):
    return Guidance(llguidance.grammar_from("gbnf", grammar.gbnf()))


@pytest.mark.parametrize("text", AWKWARD)
@pytest.mark.parametrize("matcher_for", by_extent(quick=[lark], full=[lark, gbnf]))
def test_names_keys_and_values_stay_literal(text, matcher_for):
    holds_literally(text, matcher_for)


def test_attributes_are_escaped_as_the_format_does():
    tools = [tool('a"&b', **{'k"': "integer"})]
    text = render(call({'k"': 1}, 'a"&b'), "kimi_k3", in_reasoning=False)
    assert "a&quot;&amp;b" in text
    assert lark(build_grammar("kimi_k3", tools)).accepts(text)


def test_llguidances_short_cut_changes_no_mask(monkeypatch):
    quote, opening = '<|"|>', "<|tool_call>call:f{x:"
    pieces = ["a", "é", "<", "<|", '"', "|>", '"|>', "a <|b", "\n"]
    tokens = [quote, *pieces, *sorted(set(opening) - set(pieces))]

    def written():
        return build_grammar("gemma4", [tool("f", x="string")]).lark(added_tokens={quote: 0})

    short = written()
    monkeypatch.setattr("toolwire._grammar.dialects.lark._with_short_cut", lambda text: text)
    plain = written()
    assert ['/[^"]/* | TEXT' in text for text in (short, plain)] == [True, False]
    matchers = [Guidance(text, tokens, added=[quote]) for text in (short, plain)]
    for value in product(pieces, repeat=2):
        if quote in "".join(value):
            continue
        for matcher in matchers:
            matcher.reset()
            assert all(matcher.accept(tokens.index(token)) for token in [*opening, quote, *value])
        assert matchers[0].allowed() == matchers[1].allowed()
        closes = "".join(value).endswith("<|")
        assert (tokens.index('"|>') in matchers[0].allowed()) != closes


# A key begins another, and comes with a rival, with another type, and beside undeclared keys.
SHARED_KEYS = [
    tool("sole", a="string", ab={"type": ["string", "null"]}, c={"type": "string", "maxLength": 2}),
    tool("typed", a="integer", ab={"type": ["string", "array"]}),
    tool_with("open", record(a=STRING, ab=STRING) | {"additionalProperties": STRING}),
    tool_with("either", {"anyOf": [record(["a"], a=STRING), record(["b"], a=INTEGER, b=INTEGER)]}),
]
SHARED_CALLS = [
    call({"a": "", "ab": None, "c": "\n>"}, "sole"),
    call({"a": 1, "ab": [1]}, "typed"),
    call({"a": "x", "ab": "y", "abc": "z"}, "open"),
    call({"a": "x"}, "either"),
    call({"a": 1, "b": 2}, "either"),
]
WITH_RAW_VALUES = by_extent(
    quick=["qwen3_coder", "deepseek_v32", "minimax_m2", "mimo"],
    full=[*formats_of("params-inline"), *formats_of("params-lines")],
)


@pytest.mark.parametrize("format", WITH_RAW_VALUES)
def test_a_value_that_is_lexed_with_its_opener_shuts_out_no_other(format):
    matcher = lark(build_grammar(format, SHARED_KEYS))
    for turn in SHARED_CALLS:
        assert matcher.accepts(render(turn, format, in_reasoning=False)), turn


@pytest.mark.parametrize("has_tokens", [True, False])
@pytest.mark.parametrize("name", WITH_RAW_VALUES)
def test_a_value_that_is_lexed_with_its_opener_changes_no_mask(name, has_tokens, monkeypatch):
    format = get_format(name)
    tokens = vocabulary(format)
    added = [marker for marker in format.controls if has_tokens and marker in tokens]

    def written():
        grammar = build_grammar(format, SHARED_KEYS, tool_choice="required", max_text_chars=2)
        return grammar.lark(added_tokens={marker: tokens.index(marker) for marker in added})

    early = written()
    monkeypatch.setattr("toolwire._grammar.dialects.lark._may_begin_early", lambda value: False)
    plain = written()
    assert early != plain or name not in ("qwen3_coder", "deepseek_v32", "minimax_m2")
    one, other = (Guidance(text, tokens, added) for text in (early, plain))

    def allowed():
        assert one.allowed() == other.allowed()
        return one.allowed()

    both = SimpleNamespace(allowed=allowed, accept=lambda id: one.accept(id) and other.accept(id))
    for seed in range(12):
        one.reset()
        other.reset()
        walk(format, both, seed)


def test_a_value_that_spells_a_control_is_not_named_as_a_token():
    text = build_grammar("qwen3", [tool("f", x={"const": "<think>"})]).lark()
    assert '"\\"<think>\\""' in text
    assert " <tool_call> " in text


@pytest.mark.parametrize(
    ("format", "name"),
    [
        ("dots", 'a"b'),
        ("glm47", "a<b"),
        ("pythonic", "a b"),
        ("muse", "self"),
        ("hermes", "\ud800"),
    ],
)
def test_a_name_that_would_be_misread_is_refused(format, name):
    with pytest.raises(GrammarError, match=f"{format} cannot carry the tool name"):
        build_grammar(format, [tool(name)])


def test_a_key_that_would_be_misread_is_left_out_or_refused():
    optional = build_grammar("minimax_m3", [tool("f", **{"a>b": "string"})])
    assert optional.unenforced("lark") == [("f", "#", "properties")]
    with pytest.raises(GrammarError, match="admits no arguments that minimax_m3 can carry"):
        build_grammar("minimax_m3", [tool_with("f", record(["a>b"], **{"a>b": STRING}))])


def test_json_stands_in_for_tags_that_cannot_carry_a_key():
    tools = [tool_with("f", record(['a"b'], **{'a"b': STRING}))]
    text = '<｜DSML｜function_calls>\n<｜DSML｜invoke name="f">\n{"a\\"b": "x"}\n</｜DSML｜invoke>'
    text += "\n</｜DSML｜function_calls>"
    assert lark(build_grammar("deepseek_v32", tools)).accepts(text)
    assert calls(parse(text, "deepseek_v32", tools=tools)) == [("f", {'a"b': "x"})]


@pytest.mark.parametrize("values", [["a", "</parameter>"], ['"a', []], ["a", "\ud800"]])
def test_a_listed_value_that_would_be_misread_is_reported(values):
    grammar = build_grammar("dots", [tool("f", x={"enum": values})])
    assert grammar.unenforced("lark") == [("f", "#/properties/x", "enum")]


@pytest.mark.parametrize(
    ("value", "is_allowed"),
    [
        ("<parameters>a < b</parameters>\n", True),
        ("</parameter", True),
        ("a <parameter", True),
        ("\n\n", True),
        ("<think>", True),
        ("a\n</parameter>", False),
        ('<parameter name="n">', False),
        ("</invoke>", False),
    ],
)
def test_markup_in_a_raw_value(value, is_allowed):
    text = render(call({"q": "VALUE"}), "dots").replace("VALUE", value)
    assert lark(build_grammar("dots", [tool("f", q="string")])).accepts(text) == is_allowed


@pytest.mark.parametrize("format", ["qwen3_coder", "dots"])
@pytest.mark.parametrize(
    ("schema", "is_free"),
    [(STRING, True), ({"type": ["string", "null"]}, True), ({**STRING, "minLength": 3}, False)],
)
def test_in_lark_only_free_text_can_do_without_the_line_break_after_it(format, schema, is_free):
    tools = [tool("f", q=schema)]
    matcher = lark(build_grammar(format, tools))
    text = render(call({"q": "a\nb"}), format, in_reasoning=False)
    short = text.replace("b\n</parameter>", "b</parameter>")
    assert (matcher.accepts(text), matcher.accepts(short)) == (True, is_free)
    turn = parse(short, format, tools=tools, in_reasoning=False)
    assert (calls(turn), turn.diagnostics) == ([("f", {"q": "a\nb"})], [])


@pytest.mark.parametrize("format", formats_of("params-lines"))
def test_a_value_without_its_line_break_is_offered_only_if_it_is_read(format):
    tools = [tool("f", a="string", b="string")]
    matcher = lark(build_grammar(format, tools))
    whole = render(call({"a": "AAA", "b": "BBB"}), format, in_reasoning=False)
    for old, value in product(["AAA", "BBB"], ["", "x", " ", 'x"', "`", "x\r", "</"]):
        text = whole.replace(f"{old}\n", value)
        turn = parse(text, format, tools=tools, in_reasoning=False)
        expected = {key: value if key == old[0].lower() else key.upper() * 3 for key in "ab"}
        is_read = (calls(turn), turn.diagnostics) == ([("f", expected)], [])
        assert is_read or not matcher.accepts(text), text


@pytest.mark.parametrize(
    ("format", "value", "if_closed"),
    [
        ("glm47", "<arg_value>a", False),
        ("glm47", "a <tool_call>b", True),
        ("qwen3_coder", "a <function=g> b", True),
        ("qwen3_coder", "a <parameter> b", True),
    ],
)
def test_an_opener_in_a_value_is_offered_only_before_declared_keys(format, value, if_closed):
    text = render(call({"q": "VALUE"}), format, in_reasoning=False).replace("VALUE", value)
    for is_open in False, True:
        tools = [tool_with("f", {**record(q=STRING), "additionalProperties": is_open})]
        assert lark(build_grammar(format, tools)).accepts(text) == (if_closed and not is_open)


@pytest.mark.parametrize("more", [{"additionalProperties": True}, {"required": ["q", "z"]}])
def test_a_value_keeps_its_line_break_where_an_undeclared_key_may_follow(more):
    tools = [tool("closed", q="string"), tool_with("f", {**record(q=STRING), **more})]
    matcher = lark(build_grammar("qwen3_coder", tools))
    text = render(call({"q": "a", "z": "b"}), "qwen3_coder")
    short = text.replace("a\n</parameter>", "a</parameter>")
    assert (matcher.accepts(text), matcher.accepts(short)) == (True, False)


@pytest.mark.parametrize(
    ("format", "content", "is_allowed"),
    [
        ("hermes", "a <b> and </tool_ and <tool_call", True),
        ("hermes", "a <tool_call> b", False),
        ("hermes", "a </tool_call> b", False),
        ("hermes", "a <|im_end|> b", False),
        ("granite", "Here it is.", True),
        ("granite", "Here is  my response: no", False),
        ("xlam", 'See:\n```json\n{"a": 1}\n```', True),
        ("xlam", "See:\n```json\n[", False),
        ("llama3_json", 'Say {"name": "g"}', True),
        ("llama3_json", '{"name": "g", "parameters": {}}', False),
        ("llama3_json", '\xa0{"name": "g", "parameters": {}}', False),
        ("pythonic", "[g(a=1)]", False),
        ("pythonic", "\u3000[g(a=1)]", False),
    ],
)
def test_markup_in_the_content(format, content, is_allowed):
    assert lark(build_grammar(format, [tool("f")])).accepts(content) == is_allowed
