"""What each level of recovery makes of damaged turns and of quotations, over every format.

Exits with 1 if a slip is altered or lost in silence, if a quotation gives a wrong call, or if under
85% of the slips are read right at `safe`. Needs only toolwire.
"""

import argparse
import sys
from collections import Counter

import toolwire
from benchmarks import pages
from tests.support.parsing import quotations, slips

LEVELS = ("none", "safe", "eager")
LEAST_RIGHT = 0.85
SLIPS = {
    "right": "exactly the right calls",
    "refused": "a call refused, with a diagnostic",
    "altered": "a call altered, with a diagnostic",
    "silent": "a call lost or altered in silence",
}
QUOTATIONS = {
    "as meant": "as meant",
    "changed": "text moved or a call lost",
    "wrong call": "a wrong call",
}


def rows(title: str, labels: dict[str, str], tallies: list[Counter[str]]) -> list[list[str]]:
    return [
        [f"{tallies[LEVELS.index('safe')].total():,} {title}" * (not n), label]
        + [f"{tally[outcome] / tally.total():.1%}" for tally in tallies]
        for n, (outcome, label) in enumerate(labels.items())
    ]


def faults(damaged: list[Counter[str]], quoted: list[Counter[str]]) -> list[str]:
    found = []
    for level, slipped, cited in zip(LEVELS, damaged, quoted, strict=True):
        counts = {SLIPS[outcome]: slipped[outcome] for outcome in ("altered", "silent")}
        counts["a wrong call from a quotation"] = cited["wrong call"]
        found += [f"{level}: {label} in {n:,} turns" for label, n in counts.items() if n]
        if level == "safe" and slipped["right"] < LEAST_RIGHT * slipped.total():
            found.append(f"{level}: under {LEAST_RIGHT:.0%} of the slips are read right")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    chosen = parser.parse_args()
    formats = [format for format in toolwire.list_formats() if format.calls]
    damaged = [slips.tally(formats, recovery=level) for level in LEVELS]
    quoted = [quotations.tally(formats, recovery=level) for level in LEVELS]
    lines = rows("slips", SLIPS, damaged) + rows("quotations", QUOTATIONS, quoted)
    text = pages.table(["Turns", "Result", *[f"`{level}`" for level in LEVELS]], lines)
    print(text)
    if chosen.write:
        pages.write_sections({"recovery": text})
    if found := faults(damaged, quoted):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
