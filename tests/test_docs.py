"""The Python examples in the README and the docs are run."""

import doctest
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SESSIONS = {
    page.name: "\n".join(blocks)
    for page in PAGES
    if (blocks := re.findall(r"^```pycon\n(.*?)^```$", page.read_text("utf-8"), re.S | re.M))
}


@pytest.mark.parametrize("page", SESSIONS)
def test_python_examples(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    examples = doctest.DocTestParser().get_doctest(SESSIONS[page], {}, page, page, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(examples).failed == 0
