"""Model-labelled slips and quotations, written after public bug reports."""

import json

import pytest
import shared_data
from support import calls, codes, parse, same_json

CASES = [json.loads(line) for line in shared_data.read("cases/slips.jsonl").split("\n") if line]


def read(case, **options):
    options |= {"tools": case["tools"], "in_reasoning": case["starts_in_reasoning"]}
    return parse(case["text"], case["format"], finish_reason=case["finish_reason"], **options)


def is_as_expected(turn, expected):
    wanted = [(call["name"], call["arguments"]) for call in expected["tool_calls"]]
    return same_json(calls(turn), wanted) and all(
        (getattr(turn, field) or "").strip() == (expected[field] or "").strip()
        for field in {"reasoning", "content"} & expected.keys()
    )


def is_refused_or_flagged(turn):
    if turn.tool_calls:
        return not {"type_mismatch", "unknown_tool"}.isdisjoint(codes(turn))
    return bool(turn.diagnostics)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
@pytest.mark.parametrize("level", ["safe", "eager"])
def test_slip(case, level):
    turn = read(case, recovery=level)
    is_optional = case["recovery"] not in ("safe", level)
    assert is_as_expected(turn, case["expected"]) or (is_optional and is_refused_or_flagged(turn))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_with_no_recovery_nothing_else_is_delivered(case):
    turn = read(case, recovery="none")
    if turn.tool_calls:
        assert same_json(calls(turn), calls(read(case)))
    elif case["expected"]["tool_calls"]:
        assert turn.diagnostics
