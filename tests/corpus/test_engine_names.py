"""Every parser name of vLLM and SGLang selects a format, or the formats page says why not."""

import json

import pytest

import toolwire
from tests import ROOT
from tests.support.shared_data import read

NAMES = json.loads(read("formats/names.json"))
PAGE = ROOT / "docs" / "formats.md"


def is_known(name):
    try:
        toolwire.get_format(name)
    except toolwire.UnknownFormatError:
        return False
    return True


@pytest.mark.parametrize(
    ("role", "count"),
    [("vllm_tool", 60), ("vllm_reasoning", 41), ("sglang_tool", 51), ("sglang_reasoning", 41)],
)
def test_engine_names(role, count):
    left_out = PAGE.read_text("utf-8").partition("## Engine names left out")[2].partition("##")[0]
    unknown = [name for name in NAMES[role] if not is_known(name)]
    assert [name for name in unknown if f"`{name}`" not in left_out] == []
    assert len(NAMES[role]) - len(unknown) == count


def test_the_names_of_vllm_0_36_and_of_tensorrt_llm():
    names = ("ergo", "qwen4", "glm4", "qwen3_5", "glm_moe_dsa")
    formats = ["ergo", "qwen4", "glm45", "qwen35", "glm47"]
    assert [toolwire.get_format(name).name for name in names] == formats
