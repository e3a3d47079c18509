"""Each dialect takes the valid calls to real tools, and no invalid one without a report."""

import json
from collections import defaultdict

import pytest

from tests.integration.support.real_schemas import FAULTS, Calls
from tests.support import shared_data
from tests.support.extent import by_extent

ROWS = [json.loads(line) for line in shared_data.read("data/tools.jsonl").split("\n") if line]
FORMATS = [
    "hermes", "qwen3_coder", "glm47", "kimi_k3", "minimax_m3", "deepseek_v32", "gemma4", "gpt_oss",
    "dots", "minicpm5", "olmo3", "llama3_json",
]  # fmt: skip
EVERY = by_extent(quick=4, full=1)
"""By default each tool meets a quarter of the formats."""


@pytest.mark.parametrize("format", FORMATS)
def test_real_schemas(format):
    rows, found = ROWS[FORMATS.index(format) % EVERY :: EVERY], defaultdict(list)
    for row in rows:
        for outcome, text in Calls(row, format).outcomes():
            found[outcome].append((row["origin"], text))
    assert {fault: found[fault][:3] for fault in FAULTS if found[fault]} == {}
    excused = found["corner case"] + found["keys not as declared"] + found["reported"]
    assert len(excused) < len(found["accepted"]) / 20
    assert len(found["invalid reported"]) < len(found["invalid rejected"]) / 4
    assert len(found["admits nothing"]) < len(rows) / 50
