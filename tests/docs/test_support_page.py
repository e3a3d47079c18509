"""The table of environment variables is that of the source."""

import re

from tests import ROOT

OWN = r"\bTOOLWIRE_[A-Z_]*[A-Z]\b"
READ = r"""(?:environ\[|environ\.get\(|getenv\(|envvar=)"([A-Z_]+)"|"([A-Z_]+)" (?:not )?in os\."""
READ_BY_RICH = {"NO_COLOR", "FORCE_COLOR"}


def source(*folders):
    files = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    return "\n".join(path.read_text("utf-8") for path in files)


def test_the_table_has_every_variable_and_no_other():
    page = (ROOT / "docs" / "support.md").read_text("utf-8")
    table = page.partition("## Environment variables")[2]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|.*?\|", table, re.M)))
    code = source("src")
    used = {*re.findall(OWN, code), *map("".join, re.findall(READ, code))}
    assert sorted(listed) == sorted(used | READ_BY_RICH)


def test_contributors_are_told_the_variables_of_the_tests():
    used = set(re.findall(OWN, source("tests", "benchmarks"))) - set(re.findall(OWN, source("src")))
    assert used <= set(re.findall(OWN, (ROOT / "CONTRIBUTING.md").read_text("utf-8")))
