"""docs/formats.md says what the descriptions say."""

import importlib
import re
from pathlib import Path

import pytest
from samples import CALLS, TOOLS
from support import calls

import toolwire

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(DOCS)
    return importlib.import_module("write_formats")


def test_the_page_is_current(script):
    assert script.PAGE.read_text("utf-8") == script.page(), "run python docs/write_formats.py"


def test_the_notes_and_the_lengths_are_about_the_formats_that_exist(script):
    assert {*script.LIMITS, *" ".join(script.EVIDENCE.values()).split()} <= set(script.NAMES)
    assert sorted(script.description_lines()) == script.NAMES


def test_each_sample_on_the_page_is_read_as_the_page_says(script):
    samples = re.findall(r"^### (\w+)\n\n(`+)text\n(.*?)\n\2$", script.page(), re.S | re.M)
    assert [name for name, _, _ in samples] == script.NAMES
    for name, _, text in samples:
        turn = toolwire.parse(text, name, tools=TOOLS, in_reasoning=False)
        assert calls(turn) == CALLS[: bool(toolwire.get_format(name).calls)], name
        assert turn.diagnostics == [], name


def test_markup_on_the_page_stays_text(script):
    prose = re.sub(r"(`+).*?(?<!`)\1(?!`)|<!--.*?-->", "", script.page(), flags=re.S)
    assert "<" not in prose
