"""The markers that engines are told of."""

import pytest

import toolwire
from toolwire._core.markers import markers_of


@pytest.mark.parametrize(
    ("name", "opener"),
    [("kimi_k2", "<|tool_calls_section_begin|>"), ("pythonic", ""), ("mistral", ""), ("olmo3", "")],
)
def test_only_an_opener_that_holds_a_control_surely_ends_the_reasoning(name, opener):
    assert markers_of(toolwire.get_format(name)).call_opener == opener
