"""The page of rules names every diagnostic and every repair."""

import re
from typing import get_args

from tests import ROOT
from toolwire._core.events import Code
from toolwire._parsing import Repair

RULES = (ROOT / "docs" / "rules.md").read_text("utf-8")


def test_the_rules_list_every_repair_and_no_other():
    rows = re.findall(r"^\| (.*) \| (safe|eager) \| `(\w+)` \|$", RULES, re.M)
    assert rows == [(repair.looks_for, repair.level, repair.code) for repair in Repair]


def test_the_rules_list_every_other_diagnostic_code_once():
    table = RULES.partition("## Diagnostics")[2]
    others = set(get_args(Code)) - {repair.code for repair in Repair}
    assert sorted(re.findall(r"^\| `(\w+)` \|", table, re.M)) == sorted(others)
