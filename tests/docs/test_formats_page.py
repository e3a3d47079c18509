"""docs/formats.md says what the descriptions say."""

import re

import toolwire
from docs.scripts import write_formats as script
from tests import ROOT
from tests.support.checks import calls
from tests.support.samples import CALLS, TOOLS
from toolwire._formats.evidence import EVIDENCE

DOCS = ROOT / "docs"


def test_the_page_is_current():
    assert script.PAGE.read_text("utf-8") == script.page(), (
        "run python -m docs.scripts.write_formats"
    )


def test_the_notes_and_the_lengths_are_about_the_formats_that_exist():
    assert {*script.LIMITS, *script.SOURCES} <= set(script.NAMES)
    assert sorted(name for kind in EVIDENCE for name in kind.names.split()) == script.NAMES
    assert sorted(script.description_lines()) == script.NAMES


def test_each_sample_on_the_page_is_read_as_the_page_says():
    samples = re.findall(r"^### (\w+)\n\n(`+)text\n(.*?)\n\2$", script.page(), re.S | re.M)
    assert [name for name, _, _ in samples] == script.NAMES
    for name, _, text in samples:
        turn = toolwire.parse(text, name, tools=TOOLS, in_reasoning=False)
        assert calls(turn) == CALLS[: bool(toolwire.get_format(name).calls)], name
        assert turn.diagnostics == [], name


def test_markup_on_the_page_stays_text():
    prose = re.sub(r"(`+).*?(?<!`)\1(?!`)|<!--.*?-->", "", script.page(), flags=re.S)
    assert "<" not in prose
