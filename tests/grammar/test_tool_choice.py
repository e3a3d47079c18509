"""`tool_choice`, in each API's shape."""

import pytest

from toolwire import GrammarError
from toolwire._core.request import read_choice

B = {"type": "function", "function": {"name": "b"}}


@pytest.mark.parametrize(
    ("choice", "mode", "names", "forbids_parallel"),
    [
        (None, "auto", "ab", False),
        ("none", "none", "", False),
        ("required", "required", "ab", False),
        ({"type": "custom", "custom": {"name": "a"}}, "required", "a", False),
        ({"type": "none", "disable_parallel_tool_use": True}, "none", "", True),
        (B, "required", "b", False),
        ({"type": "any", "disable_parallel_tool_use": True}, "required", "ab", True),
        ({"type": "tool", "name": "a", "disable_parallel_tool_use": False}, "required", "a", False),
        ({"type": "allowed_tools", "tools": [B, {"type": "web_search"}, B]}, "auto", "b", False),
    ],
)
def test_a_choice_is_a_mode_and_names(choice, mode, names, forbids_parallel):
    assert read_choice(choice, iter("ab")) == (mode, tuple(names), forbids_parallel)


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("function", "must be"),
        ({"type": ["auto"]}, "must be"),
        ({"type": "other", "name": "a"}, "must be"),
        ({"type": "function"}, "does not name a tool"),
        ({"type": "allowed_tools", "mode": "required", "tools": []}, "no tool to call"),
    ],
)
def test_a_wrong_choice(choice, cause):
    with pytest.raises(GrammarError, match=cause):
        read_choice(choice, "ab")
