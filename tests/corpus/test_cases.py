"""Model-labelled cases written after public bug reports."""

import json

import pytest

from tests.support import shared_data
from tests.support.checks import calls, essence, parse, same_json, split, stream

CASES = [json.loads(line) for line in shared_data.read("cases/cases.jsonl").split("\n") if line]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case):
    text, expected = case["text"], case["expected"]
    options = {
        "tools": case["tools"],
        "in_reasoning": case["starts_in_reasoning"],
        "finish_reason": case["finish_reason"],
    }
    turn = parse(text, case["format"], **options)
    if len(text) >= 3000:  # too long for `parse` to try every split
        for cut in range(1, len(text)):
            assert essence(stream(split(text, [cut]), case["format"], **options)[0]) == essence(
                turn
            )
    if case.get("optional") and turn.diagnostics and not turn.tool_calls:
        return
    assert same_json(calls(turn), [(c["name"], c["arguments"]) for c in expected["tool_calls"]])
    for field in {"reasoning", "content"} & expected.keys():
        assert (getattr(turn, field) or "").strip() == (expected[field] or "").strip()
