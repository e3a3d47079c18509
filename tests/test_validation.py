"""Schemas as tools' authors write them."""

import json

import pytest

import toolwire
from tests.support.checks import tool
from tests.support.parsing.degenerate_cases import branching
from toolwire._validation import InvalidValue, UnusableSchema, violation

PAIR = [{"type": "string"}, {"type": "integer"}]
DRAFTS = [
    {},
    {"$schema": "http://json-schema.org/draft-04/schema#"},
    {"$schema": "http://json-schema.org/draft-07/schema#"},
]

# A schema, values that fit it, and values that do not.
CASES = [
    ({"type": "string", "nullable": True}, [None, "a"], [1]),
    ({"enum": ["a"], "nullable": True}, [None], ["b"]),
    ({"allOf": [{"type": "object"}], "nullable": True}, [None], [1]),
    ({"type": "string", "nullable": False}, ["a"], [None]),
    ({"enum": [1, "a", [0], {"b": None}]}, [1.0, "a", [0], {"b": None}], [True, [False], "1"]),
    ({"multipleOf": 0.01}, [19.99, 0.07, 3, 1e30, "a"], [19.999, 1e-30]),
    ({"minimum": 0, "exclusiveMinimum": True}, [0.5], [0]),
    ({"maximum": 9, "exclusiveMaximum": True}, [8.5], [9]),
    (
        {"minimum": -1, "exclusiveMinimum": False, "maximum": 9, "exclusiveMaximum": False},
        [-1, 9],
        [10],
    ),
    ({"minimum": 0, "exclusiveMaximum": 5}, [0, 4], [-1, 5]),
    ({"items": PAIR}, [["a", 1], ["a", 1, None]], [[1, "a"]]),
    ({"items": PAIR, "additionalItems": False}, [["a", 1]], [["a", 1, 2]]),
    ({"prefixItems": PAIR, "items": {"type": "null"}}, [["a", 1, None]], [[1], ["a", 1, 2]]),
    ({"items": {"type": "integer"}, "additionalItems": False}, [[1, 2]], [["a"]]),
    (
        {"uniqueItems": True},
        [[1, True], [0, False, None], [[1], [True]], [{}, []]],
        [[1, 1.0], [{"a": [1], "b": 2}, {"b": 2, "a": [1]}]],
    ),
    (
        {"patternProperties": {"^a": {"type": "integer"}}, "additionalProperties": False},
        [{"ab": 1}],
        [{"ab": "x"}, {"b": 1}],
    ),
]


@pytest.mark.parametrize("draft", DRAFTS, ids=["none", "4", "7"])
@pytest.mark.parametrize(("schema", "good", "bad"), CASES)
def test_keywords_of_any_draft(draft, schema, good, bad):
    def fault(value):
        return violation(json.dumps({"v": value}), draft | {"properties": {"v": schema}})

    assert [fault(value) for value in good] == [None] * len(good)
    assert [type(fault(value)) for value in bad] == [InvalidValue] * len(bad)


def test_a_schema_that_cannot_be_applied_is_no_fault_of_the_value():
    assert isinstance(violation('"a"', {"pattern": "("}), UnusableSchema)


BAD_PARTS = [
    {"$ref": "#/$defs/missing"},
    {"$ref": "other.json"},
    {"$ref": "#/properties/a"},
    {"pattern": "("},
    {"pattern": "((a{999}){999}){999}"},
    {"type": "text"},
    "string",
]


@pytest.mark.parametrize("bad", BAD_PARTS)
def test_one_bad_part_leaves_the_rest_checked(bad):
    schema = {"properties": {"a": bad, "n": {"type": "integer"}}, "required": ["n"]}
    assert violation('{"a": "x", "n": "2"}', schema).path == "$.n"
    assert isinstance(violation('{"a": "x"}', schema), InvalidValue)
    assert isinstance(violation('{"a": "x", "n": 2}', schema), UnusableSchema)
    assert violation('{"n": 2}', schema) is None


@pytest.mark.parametrize(
    "schema",
    [
        {"not": BAD_PARTS[0]},
        {"oneOf": [BAD_PARTS[0], {"type": "string"}]},
        {"anyOf": [BAD_PARTS[0], {"type": "null"}]},
        {"if": BAD_PARTS[0], "then": False},
    ],
)
def test_a_part_that_is_passed_over_makes_no_value_invalid(schema):
    assert isinstance(violation('"a"', schema), UnusableSchema)


def diagnostics_of(schema, value):
    text = f"<tool_call>{json.dumps({'name': 'f', 'arguments': {'v': value}})}</tool_call>"
    turn = toolwire.parse(text, "hermes", tools=[tool("f", v=schema)], validate=True)
    assert len(turn.tool_calls) == 1
    return [found.message for found in turn.diagnostics]


@pytest.mark.parametrize("draft", DRAFTS, ids=["none", "4", "7"])
def test_patterns_are_javascripts(draft):
    schema = draft | {"pattern": r"^(?<word>\p{L}+)$"}
    assert diagnostics_of(schema, "thé") == []
    assert "does not match" in diagnostics_of(schema, "2")[0]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"items": {"pattern": "^(a|aa)+$"}}, ["a" * 99 + "b"] * 1000),
        (DRAFTS[2] | {"not": DRAFTS[2] | {"pattern": "^(a|aa)+$"}}, "a" * 99 + "b"),
        (
            {"unevaluatedProperties": False, "patternProperties": {"^(a|aa)+$": {}}},
            {"a" * 99 + "b": 1},
        ),
    ],
    ids=["many values", "a subschema with a draft", "keys"],
)
def test_a_pattern_that_would_never_end_is_stopped(schema, value, monkeypatch):
    monkeypatch.setattr("toolwire._validation._PATTERN_SECONDS", 0.01)
    assert "could not be applied" in diagnostics_of(schema, value)[0]


@pytest.mark.parametrize("keyword", ["allOf", "anyOf"])
def test_references_that_branch_at_every_level_are_checked_in_full(keyword):
    schema = branching(keyword, 50)
    assert violation('{"count": 1}', schema) is None
    assert isinstance(violation('{"count": "1"}', schema), InvalidValue)


def test_the_path_of_an_error_leads_through_references():
    schema = {"properties": {"n": {"type": "integer"}, "rows": {"items": {"$ref": "#"}}}}
    assert violation('{"rows": [{}, {"rows": [{"n": ""}]}]}', schema).path == "$.rows[1].rows[0].n"
