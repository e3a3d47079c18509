"""Arguments are held to their schema: each dialect against a validator, in each kind of body."""

import pytest
from jsonschema import Draft4Validator

from tests.support.checks import tool_with
from tests.support.extent import some
from tests.support.grammar.cases import CASES, NOTATIONS, agrees, call, tools_for
from tests.support.grammar.walks import INTEGER, NULL, STRING, Guidance, list_of, record
from toolwire import GrammarError, build_grammar, render


@pytest.mark.parametrize(
    ("case", "format"),
    [(case, format) for case in CASES for format in some(NOTATIONS, 2, seed=case)],
)
def test_lark_agrees_with_a_validator(case, format):
    agrees(CASES[case], format, "lark", lambda grammar: Guidance(grammar.lark(added_tokens={})))


@pytest.mark.parametrize(
    ("schema", "keyword"),
    [
        (list_of(INTEGER, uniqueItems=True), "uniqueItems"),
        (list_of(INTEGER, contains={"const": 1}), "contains"),
        ({**INTEGER, "multipleOf": 3}, "multipleOf"),
        ({**INTEGER, "minimum": "3"}, "minimum"),
        ({**STRING, "not": {"const": "a"}}, "not"),
        ({**STRING, "pattern": "^(?!a)"}, "pattern"),
        ({**STRING, "pattern": r"(a)\1"}, "pattern"),
        ({**STRING, "pattern": "a.{30}$"}, "pattern"),
        ({**STRING, "pattern": "^(a{999999}){999999}$"}, "pattern"),
        ({**STRING, "format": "email"}, "format"),
        ({**STRING, "maxLength": 2**31 - 1}, "maxLength"),
        ({"oneOf": [INTEGER, {"type": "number"}]}, "oneOf"),
        ({"if": STRING, "then": {"minLength": 1}}, "if"),
        ({"type": "object", "minProperties": 1}, "minProperties"),
        ({"type": "object", "patternProperties": {"^a": STRING}}, "patternProperties"),
        ({"type": "object", "dependentRequired": {"a": ["b"]}}, "dependentRequired"),
        ({"$ref": "other.json"}, "$ref"),
        ({"type": "date"}, "type"),
    ],
)
def test_what_is_not_enforced_is_reported(schema, keyword):
    grammar = build_grammar("kimi_k3", tools_for(schema))
    for dialect in ("structural_tag", "gbnf", "lark"):
        assert grammar.unenforced(dialect) == [("f", "#/properties/x", keyword)]


def test_annotations_and_idle_keywords_are_not_reported():
    schema = list_of({**STRING, "title": "t", "multipleOf": 2}, uniqueItems=False, default=[])
    assert build_grammar("dots", tools_for(schema)).unenforced("gbnf") == []


def test_a_large_tagged_union_is_enforced():
    branches = [record(["kind"], kind={"const": n}, size=INTEGER) for n in range(300)]
    assert build_grammar("hermes", tools_for({"oneOf": branches})).unenforced("lark") == []
    overlapping = build_grammar("hermes", tools_for({"oneOf": [*branches, branches[0]]}))
    assert [note.keyword for note in overlapping.unenforced("lark")] == ["oneOf"]


@pytest.mark.parametrize(
    ("format", "bounds", "by_dialect"),
    [
        ("dots", {"maxLength": 3}, {}),
        ("dots", {"maxLength": 80}, {"gbnf": ["maxLength"], "structural_tag": ["maxLength"]}),
        ("hermes", {"minLength": 2, "maxLength": 16}, {}),
        ("hermes", {"minLength": 1, "maxLength": 17}, {"structural_tag": ["maxLength"]}),
        ("hermes", {"minLength": 17}, {"structural_tag": ["minLength"]}),
    ],
)
def test_a_dialect_reports_the_lengths_that_it_does_not_count(format, bounds, by_dialect):
    grammar = build_grammar(format, tools_for({**STRING, **bounds}))
    for dialect in ("structural_tag", "gbnf", "lark"):
        expected = [f"tool 'f': {word} at #/properties/x" for word in by_dialect.get(dialect, [])]
        assert list(map(str, grammar.unenforced(dialect))) == expected


def test_elements_report_that_an_undeclared_keys_closer_is_not_checked():
    notes = build_grammar("minimax_m3", tools_for({"type": "object"})).unenforced("lark")
    assert notes == [("f", "#/properties/x", "additionalProperties")]


@pytest.mark.parametrize("format", ["hermes", "dots", "minimax_m3"])
def test_arguments_with_the_same_schema_are_each_reported(format):
    huge = {**INTEGER, "minimum": 10**50}
    tools = [tool_with(name, record(a=huge, b=INTEGER, c=huge)) for name in "fg"]
    assert build_grammar(format, tools).unenforced("lark") == [
        (name, f"#/properties/{key}", "minimum") for name in "fg" for key in "ac"
    ]


def test_an_integer_is_listed_without_a_fraction():
    grammar = build_grammar("hermes", tools_for({**INTEGER, "enum": [2]}))
    matcher = Guidance(grammar.lark(added_tokens={}))
    assert [matcher.accepts(render(call({"x": n}), "hermes")) for n in (2, 2.0)] == [True, False]


@pytest.mark.parametrize("format", ["hermes", "dots", "minimax_m3", "llama3_json", "gpt_oss"])
@pytest.mark.parametrize(
    ("bad", "keyword"),
    [
        (tool_with("f", record(["x"], y={"not": {}}, x={"enum": []})), "parameters"),
        (tool_with("f", record(["x"], x={"$ref": "#"})), "parameters"),
        (tool_with("f\ud800", {}), "name"),
    ],
)
def test_a_tool_that_cannot_be_called_is_left_out(format, bad, keyword):
    good, name = tool_with("g", record(a=INTEGER)), bad["function"]["name"]
    grammar = build_grammar(format, [bad, good], tool_choice="required")
    assert grammar.gbnf() == build_grammar(format, [good], tool_choice="required").gbnf()
    assert grammar.unenforced("gbnf") == [(name, "#", keyword)]
    with pytest.raises(GrammarError, match=r"can(not)? carry"):
        build_grammar(format, [bad, good], tool_choice={"type": "function", "name": name})


def test_an_undeclared_key_cannot_overrule_a_declared_one():
    tools = tools_for({**record(a=STRING), "additionalProperties": INTEGER})
    matcher = Guidance(build_grammar("hermes", tools).lark())
    text = '<tool_call>\n{"name": "f", "arguments": {"x": {"a": "s", "%s": 1}}}\n</tool_call>'
    assert [matcher.accepts(text % key) for key in ("b", "a", r"\u0061")] == [True, False, False]


def nested(depth, wrap):
    schema = INTEGER
    for _ in range(depth):
        schema = wrap(schema)
    return schema


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (False, "admits no arguments"),
        ({"enum": []}, "admits no arguments"),
        ({**INTEGER, "minimum": 1.2, "maximum": 1.8}, "admits no arguments"),
        ({"$ref": "#"}, "admits no arguments"),
        ({"$ref": "#/properties/x"}, "admits no arguments"),
        ({"$ref": "#/$defs/none"}, "refers to '#/\\$defs/none'"),
        ("string", "has 'string' at #/properties/x"),
        ({"anyOf": STRING}, "not as a list"),
        ({"enum": [float("nan")]}, "not JSON"),
        ({"allOf": [{"anyOf": [STRING, INTEGER]}] * 40}, "more than 1000 alternatives"),
        (nested(1100, list_of), "nested too deeply"),
        (nested(500, lambda inner: {"allOf": [inner]}), "more than 128 deep"),
    ],
)
@pytest.mark.parametrize("format", ["kimi_k2", "dots", "minimax_m3"])
def test_a_faulty_schema_is_refused(format, schema, message):
    with pytest.raises(GrammarError, match=f"the schema of tool 'f' .*{message}"):
        build_grammar(format, tools_for(schema))


@pytest.mark.parametrize("format", NOTATIONS)
def test_depth_and_shared_definitions_cost_no_more_than_their_length(format):
    twice = {
        f"d{n}": record(a={"$ref": f"#/$defs/d{n + 1}"}, b={"$ref": f"#/$defs/d{n + 1}"})
        for n in range(40)
    }
    schema = {
        **record(x=nested(100, list_of), y={"$ref": "#/$defs/d0"}),
        "$defs": twice | {"d40": NULL},
    }
    grammar = build_grammar(format, [tool_with("f", schema)])
    assert len(grammar.gbnf() + grammar.lark() + str(grammar.structural_tag())) < 400_000


@pytest.mark.parametrize(
    ("numeral", "is_valid"),
    {"1e-5": 1, "9.9E-06": 1, "9e-7": 0, "2e1": 1, "2e+01": 1, "6e2": 0, "-1e-5": 0}.items(),
)
def test_a_bounded_number_may_have_an_exponent(numeral, is_valid):
    tools = tools_for({"type": "number", "minimum": 1e-6, "maximum": 500})
    text = render(call({"x": 123}), "hermes").replace("123", numeral)
    assert Guidance(build_grammar("hermes", tools).lark(added_tokens={})).accepts(text) == is_valid


@pytest.mark.parametrize(
    ("flags", "accepted"),
    [
        ({"exclusiveMinimum": True}, [6, 7]),
        ({"exclusiveMaximum": True}, [5, 6]),
        ({"exclusiveMinimum": False, "exclusiveMaximum": False}, [5, 6, 7]),
    ],
)
def test_draft_4_makes_a_bound_exclusive_with_a_boolean(flags, accepted):
    grammar = build_grammar("hermes", tools_for({**INTEGER, "minimum": 5, "maximum": 7, **flags}))
    matcher = Guidance(grammar.lark(added_tokens={}))
    assert [
        n for n in range(-1, 9) if matcher.accepts(render(call({"x": n}), "hermes"))
    ] == accepted
    assert grammar.unenforced("lark") == []


@pytest.mark.parametrize("format", ["hermes", "dots", "minimax_m3"])
def test_a_draft_4_schema_agrees_with_its_validator(format):
    share = {"type": "number", "minimum": 0, "exclusiveMinimum": True, "maximum": 1}
    pair = list_of([STRING, {"$ref": "#/definitions/share"}], additionalItems=False)
    schema = {
        "$schema": "http://json-schema.org/draft-04/schema#",
        "definitions": {"share": share},
        **record(["x"], x=pair),
    }
    tools = [tool_with("f", schema)]
    grammar = build_grammar(format, tools)
    matcher = Guidance(grammar.lark(added_tokens={}))
    values = [["a"], ["a", 0.5], ["a", 1], ["a", 0], ["a", 2], ["a", "b"], ["a", 1, 1]]
    verdicts = [Draft4Validator(schema).is_valid({"x": value}) for value in values]
    texts = [render(call({"x": value}), format, in_reasoning=False) for value in values]
    assert [*map(matcher.accepts, texts)] == verdicts == [True] * 3 + [False] * 4
    assert grammar.unenforced("lark") == []


@pytest.mark.parametrize("format", ["kimi_k2", "dots", "minimax_m3"])
@pytest.mark.parametrize("stuck", [record(["b"], b=False), {"$ref": "#/$defs/endless"}])
def test_an_argument_that_cannot_be_finished_is_not_offered(format, stuck):
    def gbnf(**more):
        definitions = {"endless": record(["b"], b={"$ref": "#/$defs/endless"})}
        schema = {**record(["a"], a=INTEGER, **more), "$defs": definitions}
        return build_grammar(format, [tool_with("f", schema)]).gbnf()

    assert "deep" in gbnf(deep=record(["c"], c=record(["b"], b=INTEGER)))
    assert "deep" not in gbnf(deep=record(["c"], c=stuck))


@pytest.mark.parametrize("format", ["kimi_k2", "dots", "olmo3", "gemma4"])
@pytest.mark.parametrize(
    ("tool", "takes_any"),
    [
        ({"type": "function", "function": {"name": "f"}}, False),
        (tool_with("f", {}), False),
        (tool_with("f", record()), False),
        (tool_with("f", {"type": "object"}), True),
        ({"type": "custom", "custom": {"name": "f"}}, True),
    ],
)
def test_a_function_without_parameters_takes_no_arguments(format, tool, takes_any):
    matcher = Guidance(build_grammar(format, iter([tool])).lark(added_tokens={}))
    assert matcher.accepts(render(call({}), format, in_reasoning=False))
    assert matcher.accepts(render(call({"a": "b"}), format, in_reasoning=False)) == takes_any


@pytest.mark.parametrize(("listed", "kind"), [("true", "boolean"), ("1.5", "number")])
def test_a_value_that_another_branch_lists_as_a_string_is_reported(listed, kind):
    branches = [record(["a", "x"], a=STRING, x={"enum": [listed]}), record(x={"type": kind})]
    tools = [tool_with("f", {"anyOf": branches})]
    for format in "dots", "minimax_m3":
        notes = build_grammar(format, tools).unenforced("lark")
        assert notes == [("f", "#/anyOf/1/properties/x", "type")]
    assert build_grammar("kimi_k3", tools).unenforced("lark") == []  # its tags give the type
    assert build_grammar("dots", tools_for({"enum": [listed, True, 1.5]})).unenforced("lark") == []
