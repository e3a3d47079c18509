"""The pages on parsing say what the package does."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from toolwire._core.events import Code

ROOT = Path(__file__).parents[1]
USAGE, RULES = [(ROOT / "docs" / name).read_text("utf-8") for name in ("usage.md", "rules.md")]
COMMANDS = re.findall(r"^```console\n\$ (.*?)\n(.*?)^```$", USAGE, re.S | re.M)


def test_the_rules_list_every_diagnostic_code_and_no_other():
    table = RULES.partition("## Diagnostics")[2]
    assert sorted(re.findall(r"^\| `(\w+)` \|", table, re.M)) == sorted(get_args(Code))


def without_ids(text):
    return re.sub(r"call_[0-9a-f]{24}", "", text)


@pytest.mark.parametrize(("command", "shown"), COMMANDS, ids=range(len(COMMANDS)))
def test_commands_print_what_is_shown(command, shown):
    script = f'toolwire() {{ "$PYTHON" -m toolwire "$@" 2>&1; }}; {command}'
    environment = os.environ | {"PYTHON": sys.executable}
    done = subprocess.run(["sh", "-c", script], cwd=ROOT, env=environment, stdout=subprocess.PIPE)
    assert without_ids(done.stdout.decode()) == without_ids(shown)
