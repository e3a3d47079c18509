"""toolwire against the parsers of vLLM, SGLang, transformers and deepseek-recipe, in one run.

docs/benchmarks.md gives the method. Exits with 1 if toolwire gets a result wrong.
"""

import argparse
import gc
import logging
import sys

from benchmarks.pages import write_sections
from benchmarks.speed import footprint, report
from benchmarks.speed.measure import Row, measure
from benchmarks.speed.parsers import SETUPS
from benchmarks.speed.targets import Scores, footprint_scores, speed_scores
from benchmarks.speed.workloads import SIZES, WORKLOADS, Output, workloads

EVERYTHING = [*WORKLOADS, "footprint"]


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-w", "--workloads", nargs="+", choices=EVERYTHING, default=EVERYTHING)
    parser.add_argument("-f", "--formats", nargs="+", choices=SETUPS, default=list(SETUPS))
    parser.add_argument(
        "--quick", action="store_true", help="fewer rounds, no 400 KB, a limit of 1 s and not 3"
    )
    parser.add_argument("--alone", action="store_true", help="time no peers")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md and .svg")
    chosen = parser.parse_args()
    is_whole_run = (chosen.workloads, chosen.formats) == (EVERYTHING, list(SETUPS))
    if chosen.write and (chosen.quick or chosen.alone or not is_whole_run):
        parser.error("--write needs a whole run: give no other option")
    return chosen


def tables(rows: list[Row]) -> dict[str, tuple[str, list[Row]]]:
    """Each table's title and rows, by its name on the page."""
    rows = sorted(rows, key=lambda row: (WORKLOADS.index(row.workload.name), row.workload.size))
    streamed = [row for row in rows if row.mode == "streamed"]
    whole = [row for row in rows if row.mode == "whole"]
    return {
        "streamed": ("Streamed, µs a delta", streamed),
        "whole": ("Whole, ms a turn", whole),
    }


def main() -> None:
    chosen = options()
    logging.disable(logging.CRITICAL)
    sizes, rounds, limit = (SIZES[:2], 7, 1) if chosen.quick else (SIZES, 25, 3)
    timed = [name for name in chosen.workloads if name in WORKLOADS]
    has_footprint = "footprint" in chosen.workloads
    if has_footprint:
        sglang_seconds, _ = footprint.start_of(footprint.SGLANG, runs=1 if chosen.quick else 3)

    rows: list[Row] = []
    scores = Scores()
    for format in chosen.formats:
        print(f"measuring {format}", file=sys.stderr)
        needed = dict.fromkeys(timed + ["typical", "code", "html"] * has_footprint)
        outputs = [Output(workload, format) for workload in workloads(needed, sizes)]
        # Otherwise a collection walks the engines' modules, at the cost of whoever set it off.
        gc.collect()
        gc.freeze()
        to_time = [output for output in outputs if output.workload.name in timed]
        measured = measure(to_time, rounds=rounds, limit=limit, peers=not chosen.alone)
        found = list(speed_scores(measured))
        if has_footprint:
            typical = next(output for output in outputs if output.workload.name == "typical")
            long = [output for output in outputs if output.workload.size]
            found += footprint_scores(typical, long, sglang_seconds)
        for target, value in found:
            scores.add(target, format, value)
        rows += measured
        gc.unfreeze()

    sections = {"targets": scores.table(chosen.formats)}
    for name, (title, shown) in tables(rows).items():
        if shown:
            print(f"\n{title}\n\n{report.timings(shown, per_delta=name == 'streamed')}")
        # The chart shows the smaller arguments.
        on_page = [row for row in shown if row.workload.size in (0, sizes[-1])]
        sections[name] = report.timings(on_page, per_delta=name == "streamed")
    print(f"\n† wrong result; > stopped after {limit} s\n\n{sections['targets']}")
    if not all(row.timings["toolwire"].is_right for row in rows):
        sys.exit("toolwire got a result wrong")
    if chosen.write:
        write_sections(sections | {"setting": report.setting()})
        report.draw_chart(rows)


if __name__ == "__main__":
    main()
