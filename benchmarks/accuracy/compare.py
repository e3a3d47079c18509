"""How two versions of the parser differ on seeded turns: well-formed, damaged and quoting.

Exits with 1 if the new one has a wrong call, a silent loss or an exception that the old one has
not. Needs only git.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks import ROOT, pages

Record = dict[str, Any]

KINDS = ("well-formed", "damaged", "quoting")
DIFFERENCES = ("same", "diagnostics", "text", "calls")
OUTCOMES = (
    "right",
    "right calls, other text",
    "refused with a diagnostic",
    "lost in silence",
    "altered or extra call",
    "raised",
)
"""From best to worst."""
RIGHT, MOVED, REFUSED, SILENT, WRONG, RAISED = OUTCOMES


def unpack(ref: str | None, folder: Path) -> Path:
    """The sources at a ref, or a copy of the working tree's, which may change during the run."""
    if ref is None:
        return shutil.copytree(ROOT / "src", folder / "src")
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", ref, "src"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder / "src"


def run(source: Path, task: str, **arguments: object) -> list[Record]:
    """What a function of `compare_worker` returns under this version of toolwire."""
    done = subprocess.run(
        [sys.executable, "-m", f"{__package__}.compare_worker", task],
        input=json.dumps(arguments).encode(),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": f"{source}{os.pathsep}{ROOT}"},
    )
    if done.returncode:
        print(f"the {source.parent.name} version could not be run", file=sys.stderr)
        sys.exit(2)
    return json.loads(done.stdout)


def difference(old: Record, new: Record) -> str:
    parts = (name for name in ("calls", "text", "diagnostics") if old[name] != new[name])
    return next(parts, "same")


def outcome(result: Record, meant: Record) -> str:
    if result["calls"] is None:
        return RAISED
    made, left = result["calls"], iter(meant["calls"])
    if not all(call in left for call in made):
        return WRONG
    if len(made) < meant["whole"] or made != meant["calls"][: len(made)]:
        return REFUSED if result["diagnostics"] else SILENT
    is_moved = meant["text"] and squeezed(meant["text"]) != squeezed(result["text"])
    return MOVED if is_moved else RIGHT


def squeezed(texts: list[str | None]) -> list[str]:
    return ["".join((text or "").split()) for text in texts]


def judged(case: Record, old: Record, new: Record) -> Record:
    before, after = outcome(old, case["meant"]), outcome(new, case["meant"])
    is_fault = after in (SILENT, WRONG, RAISED) and after != before
    if before == after == WRONG:
        is_fault = bool({*new["calls"]} - {*old["calls"], *case["meant"]["calls"]})
    return case | {
        "old": old,
        "new": new,
        "difference": difference(old, new),
        "change": (before, after),
        "is_fault": is_fault,
        "is_worse": is_fault or OUTCOMES.index(after) > OUTCOMES.index(before),
    }


def print_tables(rows: list[Record]) -> None:
    counts = Counter((row["kind"], row["difference"]) for row in rows)
    lines = [[kind, *[f"{counts[kind, name]:,}" for name in DIFFERENCES]] for kind in KINDS]
    print(pages.table(["Turns", "Same", "Other diagnostics", "Other text", "Other calls"], lines))
    counts = Counter((row["change"], row["kind"]) for row in rows)
    worse = Counter(row["change"] for row in rows if row["is_worse"])
    lines = [
        [*change, *[f"{counts[change, kind]:,}" for kind in KINDS], f"{worse[change] or ''}"]
        for change in ((before, after) for before in OUTCOMES for after in OUTCOMES)
        if any(counts[change, kind] for kind in KINDS)
    ]
    print(f"\n{pages.table(['Old', 'New', *map(str.capitalize, KINDS), 'Worse'], lines)}")


def print_examples(rows: list[Record], most: int) -> None:
    """The shortest of each change for the worse, no two of them alike in shape."""
    groups: dict[tuple[str, ...], dict[str, Record]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: len(row["text"])):
        if row["is_worse"]:
            groups[row["kind"], *row["change"]].setdefault(row["shape"], row)
    for (kind, before, after), shapes in sorted(groups.items()):
        for row in [*shapes.values()][:most]:
            print(f"\n{kind}, {row['shape']}: {before} -> {after}")
            print(f"  {row['format']} {row['options']}\n  {row['text']!r}")
            for side in "meant", "old", "new":
                print(f"  {side:<6}{row[side]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", nargs="?", default="HEAD", help="a git ref (default: HEAD)")
    parser.add_argument("--new", metavar="REF", help="a git ref (default: the working tree)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=int, default=30_000, help="about how many turns")
    parser.add_argument("--recovery", choices=("none", "safe", "eager"), default="safe")
    parser.add_argument("--show", type=int, default=3, help="examples of each change for the worse")
    parser.add_argument("--dump", type=Path, help="write each turn that differs, as JSON lines")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        old, new = unpack(chosen.old, Path(folder, "old")), unpack(chosen.new, Path(folder, "new"))
        cases = run(old, "make", seed=chosen.seed, size=chosen.size, recovery=chosen.recovery)
        results = pool.map(lambda source: run(source, "read", cases=cases), (old, new))
        rows = [judged(*row) for row in zip(cases, *results, strict=True)]
    print_tables(rows)
    print_examples(rows, chosen.show)
    if chosen.dump:
        lines = (f"{json.dumps(row)}\n" for row in rows if row["difference"] != "same")
        chosen.dump.write_text("".join(lines), encoding="utf-8")
    faults = sum(row["is_fault"] for row in rows)
    print(f"\n{len(rows):,} turns; {faults:,} new wrong calls, silent losses or exceptions")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
