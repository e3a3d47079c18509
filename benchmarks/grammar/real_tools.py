"""How many valid and invalid calls to real tools a structural tag accepts: ours and xgrammar's own.

Each tool has a tag to itself, which requires a call. The JSON Schema Test Suite is left out, and so
is a tool for which either side has no tag. Calls are written by `render`.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

import toolwire
from benchmarks.pages import table
from tests.integration.support.real_schemas import Calls, acceptor, is_corner_case, tag_acceptor
from tests.integration.support.xgrammars import BUILT_IN, THEIR_END, THEIR_START, built_in_tag

COLUMNS = (
    "Tools", "No tag: ours", "No tag: theirs", "Valid", "Valid: ours", "Valid: theirs",
    "Invalid", "Invalid: ours", "Of those, unreported", "Invalid: theirs",
)  # fmt: skip


def count(row: dict[str, Any], format: str) -> dict[str, int]:
    calls = Calls(row, format)
    try:
        grammar = calls.grammar()
    except toolwire.GrammarError:
        grammar = None
    try:
        tools = [{"type": "function", "function": calls.tool}]
        theirs = tag_acceptor(built_in_tag(format, tools, "required"))
    except RuntimeError:
        theirs = None
    if grammar is None or theirs is None:
        return {"Tools": 1, "No tag: ours": grammar is None, "No tag: theirs": theirs is None}
    ours = acceptor(grammar, "structural_tag")
    lead, end = THEIR_START.get(format, ""), THEIR_END.get(format, "")
    counts = {"Tools": 1}
    for kind, texts in ("Valid", [text for _, text in calls.valid]), ("Invalid", calls.invalid):
        counts[kind] = len(texts)
        counts[f"{kind}: ours"] = sum(map(ours, texts))
        # Whitespace before the first call is no reason to count a call as refused.
        counts[f"{kind}: theirs"] = sum(
            any(theirs(lead + space + text.lstrip() + end) for space in ("", " ", "\n", "\n\n"))
            for text in texts
        )
    is_reported = bool(grammar.unenforced("structural_tag"))
    return counts | {"Of those, unreported": 0 if is_reported else counts["Invalid: ours"]}


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("tools", type=Path, help="JSON lines: `origin`, `tool`, `valid`, `invalid`")
    cli.add_argument("--formats", default=",".join(BUILT_IN), type=lambda names: names.split(","))
    options = cli.parse_args()
    if unknown := set(options.formats) - set(BUILT_IN):
        cli.error(f"xgrammar has no tag for {', '.join(sorted(unknown))}")
    with options.tools.open(encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if not is_corner_case(row)]
    counts = {f"`{format}`": Counter[str]() for format in options.formats}
    for format in options.formats:
        for row in rows:
            counts[f"`{format}`"].update(count(row, format))
    counts["All"] = sum(counts.values(), Counter())
    lines = [[name, *[f"{found[c]:,}" for c in COLUMNS]] for name, found in counts.items()]
    print(table(["Format", *COLUMNS], lines))


if __name__ == "__main__":
    main()
