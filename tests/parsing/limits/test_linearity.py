"""Four times the output takes about four times the work, and never the 16 of a quadratic."""

import json
import subprocess
import sys

import pytest

from tests import ROOT
from tests.support.extent import by_extent, some
from tests.support.kinds import TYPICAL
from tests.support.parsing.degenerate_cases import long_values, outputs

COUNT_WORK = "-m", "tests.support.parsing.count_work"
SIZE = 4000
"""Well past the 1,024 characters that may be held back and read again."""
MAX_GROWTH = {"whole": 1.4, "eager": 1.4, "streamed": 2, "ids": 2}
"""Of the work for each character: 1 if linear, 4 if quadratic. A stream's held start is cheaper."""
NEGLIGIBLE = {"lines": 0.05, "scanned": 0.5, "allocated": 8}
"""For each character. Below this, one more pass or copy would look like growth."""


def labels_for(name):
    """In a full run, every case in every way."""
    is_tried_further = name in by_extent(quick=("hermes", "qwen3_coder"), full=TYPICAL.values())
    always = ["a long file", *["many calls", "many keys"] * is_tried_further]
    others = [case for case in outputs(name) | long_values(name) if case not in always]
    cases = always + some(others, 1, seed=name)
    labels = [f"{way}: {case}" for case in cases for way in ("whole", "streamed")]
    return labels + [f"ids: {case}" for case in some(long_values(name), 2) if is_tried_further]


@pytest.fixture(scope="module")
def counter():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *COUNT_WORK], cwd=ROOT, **pipes) as process:
        yield process


@pytest.mark.parametrize("name", TYPICAL.values(), ids=TYPICAL)
def test_the_work_for_each_character_does_not_grow(name, counter):
    check_growth(name, labels_for(name), counter)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("hermes", "eager: JSON in the answer"),
        ("inkling", "whole: its own loop"),
        ("mistral_v11", "whole: its own loop"),
    ],
)
def test_looking_ahead_in_vain_is_not_repeated_without_end(name, label, counter):
    check_growth(name, [label], counter)


def check_growth(name, labels, counter):
    print(json.dumps([name, SIZE, *labels]), file=counter.stdin, flush=True)
    counts = json.loads(counter.stdout.readline())
    assert list(counts) == labels
    grown = []
    for measure, floor in NEGLIGIBLE.items():
        assert any(large[measure] for _, large in counts.values()), f"{measure} is not counted"
        for label, sizes in counts.items():
            small, large = (work[measure] / work["length"] for work in sizes)
            if large > MAX_GROWTH[label.partition(":")[0]] * max(small, floor):
                grown.append(f"{label}: {measure} per character, {small:.1f} to {large:.1f}")
    assert not grown, "\n".join(grown)
