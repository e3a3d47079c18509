"""The completions of vLLM's Kimi K3 grammar fixture."""

import json

import pytest

from tests.support import shared_data
from tests.support.checks import parse

CASES = json.loads(shared_data.read("data/kimi_k3_grammar_replay.json"))["cases"]
WEATHER = ("get_weather", '{"location": "Shanghai"}')
ADD = ("add", '{"y": 1.0, "x": 2, "items": ["left","right"]}')


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("auto", "I will call the tools.", [WEATHER, ADD]),
        ("required", None, [WEATHER, ADD]),
        ("named", None, [WEATHER]),
    ],
)
def test_completion(name, content, expected):
    turn = parse(CASES[name]["completion"], "kimi_k3")
    assert turn.reasoning == "Need call the weather and add tools."
    assert turn.content == content
    assert [(call.name, call.arguments) for call in turn.tool_calls] == expected
    assert turn.diagnostics == []
