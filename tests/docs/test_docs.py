"""The examples in the README and the docs are run."""

import doctest
import os
import re
import subprocess
import sys

import pytest

from tests import ROOT
from tests.support.extent import some

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SESSIONS = {
    page.name: "\n".join(blocks)
    for page in PAGES
    if (blocks := re.findall(r"^```pycon\n(.*?)^```$", page.read_text("utf-8"), re.S | re.M))
}
COMMANDS = [
    example
    for page in PAGES
    for block in re.findall(r"^```console\n(.*?)^```$", page.read_text("utf-8"), re.S | re.M)
    for example in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M)
]


@pytest.mark.parametrize("page", SESSIONS)
def test_python_examples(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    examples = doctest.DocTestParser().get_doctest(SESSIONS[page], {}, page, page, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(examples).failed == 0


def comparable(text):
    return re.sub(r"call_[0-9a-f]{24}", "", text).rstrip("\n")


@pytest.mark.parametrize("number", [0, *some(range(1, len(COMMANDS)), 2)])
def test_commands_print_what_is_shown(number):
    command, shown = COMMANDS[number]
    script = f'toolwire() {{ "$PYTHON" -m toolwire "$@" 2>&1; }}; {command}'
    environment = os.environ | {"PYTHON": sys.executable}
    done = subprocess.run(["sh", "-c", script], cwd=ROOT, env=environment, stdout=subprocess.PIPE)
    assert comparable(done.stdout.decode()) == comparable(shown)


def test_the_readme_shows_the_bundled_example():
    example = (ROOT / "examples" / "deepseek_v32.txt").read_text("utf-8")
    assert example.rstrip() in PAGES[0].read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(`+).*?\1", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
