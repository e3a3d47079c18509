"""Model-labelled slips and misreadings, written after public bug reports, and Ollama's cases."""

import json

import pytest

from tests.support import shared_data
from tests.support.checks import calls, codes, essence, parse, same_json, split, stream


def rows(name):
    lines = shared_data.read(f"cases/{name}.jsonl").split("\n")
    return [json.loads(line) | {"file": name} for line in lines if line]


def label(case):
    return f"{case['file']}:{case['id']}"


SLIPS = rows("slips")
CASES = [*SLIPS, *rows("misreads"), *rows("ollama")]
# What is only text by default may be a call at `eager`, but not among the slips.
RUNS = [
    pytest.param(case, level, id=f"{label(case)}-{level}")
    for case in CASES
    for level in ("safe", "eager")
    if level == "safe" or case["recovery"] != "safe" or case["file"] == "slips"
]


def options(case, level):
    return {
        "format": case["format"],
        "tools": case["tools"],
        "in_reasoning": case["starts_in_reasoning"],
        "finish_reason": case["finish_reason"],
        "recovery": level,
    }


def wanted(case):
    return [(call["name"], call["arguments"]) for call in case["expected"]["tool_calls"]]


def is_as_expected(turn, case):
    expected = case["expected"]
    return same_json(calls(turn), wanted(case)) and all(
        (getattr(turn, field) or "").strip() == (expected[field] or "").strip()
        for field in {"reasoning", "content"} & expected.keys()
    )


def is_refused(turn):
    return bool(turn.diagnostics) and not turn.tool_calls


def is_as_written(turn, case):
    """The expected calls, but for each name or value that is flagged and left as it stands."""

    def flagged(code):
        return [case["text"][d.start : d.end].strip() for d in turn.diagnostics if d.code == code]

    def is_value(key, members, meant):
        value = members[key]
        if key in meant and same_json(value, meant[key]):
            return True
        is_left_as_text = isinstance(value, str) and not isinstance(meant.get(key), str)
        return is_left_as_text and value.strip() in flagged("type_mismatch")

    def is_call(call, expected):
        (name, members), (meant_name, meant) = call, expected
        return (
            (name == meant_name or any(name in head for head in flagged("unknown_tool")))
            and meant.keys() <= members.keys()
            and all(is_value(key, members, meant) for key in members)
        )

    return (
        not {"type_mismatch", "unknown_tool"}.isdisjoint(codes(turn))
        and len(turn.tool_calls) == len(wanted(case))
        and all(map(is_call, calls(turn), wanted(case)))
    )


@pytest.mark.parametrize(("case", "level"), RUNS)
def test_case(case, level):
    text, given = case["text"], options(case, level)
    turn = parse(text, **given)
    is_optional = case["recovery"] not in ("safe", level)
    is_allowed = is_optional and (is_refused(turn) or is_as_written(turn, case))
    assert is_allowed or is_as_expected(turn, case), (text, case["expected"], turn)
    for cut in range(1, len(text)):
        assert essence(stream(split(text, [cut]), **given)[0]) == essence(turn), cut


@pytest.mark.parametrize("case", SLIPS, ids=label)
def test_with_no_recovery_nothing_else_is_delivered(case):
    turn = parse(case["text"], **options(case, "none"))
    if turn.tool_calls:
        assert same_json(calls(turn), calls(parse(case["text"], **options(case, "safe"))))
    elif wanted(case):
        assert turn.diagnostics
