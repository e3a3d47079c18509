"""The examples in the README and the docs are run, and what they point to exists."""

import doctest
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from functools import cache

import pytest

from tests import ROOT
from tests.support.extent import some
from toolwire._cli import toolwire

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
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


def blocks_of(language):
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    blocks = re.findall(r"^(```+)(\w*)\n(.*?)^\1$", text, re.S | re.M)
    return [block for _, found, block in blocks if found == language]


def test_commands_with_no_output_shown_have_valid_options(monkeypatch):
    """Most need a backend, and the tests of the gateway run them."""
    monkeypatch.chdir(ROOT)
    lines = re.findall(r"(?:^|bin/)toolwire (.*)", "".join(blocks_of("sh")), re.M)
    assert lines
    for name, *arguments in map(shlex.split, lines):
        toolwire.get_command(None, name).make_context(name, arguments).close()


@pytest.mark.parametrize(("language", "load"), [("json", json.loads), ("toml", tomllib.loads)])
def test_files_that_are_shown_are_valid(language, load):
    assert blocks_of(language)
    assert all(map(load, blocks_of(language)))


@cache
def without_blocks(page):
    return re.sub(r"^(```+).*?^\1$", "", page.read_text("utf-8"), flags=re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_blocks(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_lead_somewhere(page):
    prose = re.sub(r"(`+).*?\1", "", without_blocks(page), flags=re.S)
    links = re.findall(r"\]\((?!https?:)([^)]+)", prose)
    assert [link for link in links if not resolves(page, link)] == []


def test_the_files_and_modules_that_are_named_exist():
    text = "\n".join(page.read_text("utf-8") for page in PAGES if page.name != "CHANGELOG.md")
    folders = r"\.ci|benchmarks|docs|examples|src|tests"
    paths = re.findall(rf"(?<![\w/])(?:{folders})/[\w/.-]*\w", text)
    modules = re.findall(r"python -m ((?:benchmarks|docs|fuzz)\.[\w.]*\w)", text)
    paths += [f"{module.replace('.', '/')}.py" for module in modules]
    walk = (ROOT / "docs" / "architecture.md").read_text("utf-8").partition("### Three calls")[2]
    paths += [f"src/toolwire/_parsing/{path}" for path in re.findall(r"`(\w+/\w+\.py)`", walk)]
    assert [path for path in paths if not (ROOT / path).exists()] == []
