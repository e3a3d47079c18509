"""The page of rules names every diagnostic."""

import re
from pathlib import Path
from typing import get_args

from toolwire._core.events import Code

RULES = (Path(__file__).parents[2] / "docs" / "rules.md").read_text("utf-8")


def test_the_rules_list_every_diagnostic_code_and_no_other():
    table = RULES.partition("## Diagnostics")[2]
    assert sorted(re.findall(r"^\| `(\w+)` \|", table, re.M)) == sorted(get_args(Code))
