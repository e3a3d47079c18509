"""Schemas as tools' authors write them."""

import json

import pytest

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
