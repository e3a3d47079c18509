"""`tool_choice`, in each API's shape."""

import pytest

from toolwire._core.request import read_choice

B = {"type": "function", "function": {"name": "b"}}


@pytest.mark.parametrize(
    ("choice", "mode", "names", "forbids_parallel"),
    [
        (None, "auto", "ab", False),
        ("none", "none", "", False),
        ("required", "required", "ab", False),
        (B, "required", "b", False),
        ({"type": "any", "disable_parallel_tool_use": True}, "required", "ab", True),
        ({"type": "tool", "name": "a", "disable_parallel_tool_use": False}, "required", "a", False),
        ({"type": "allowed_tools", "tools": [B, {"type": "web_search"}, B]}, "auto", "b", False),
    ],
)
def test_a_choice_is_a_mode_and_names(choice, mode, names, forbids_parallel):
    assert read_choice(choice, iter("ab")) == (mode, tuple(names), forbids_parallel)
