"""Like for like: vLLM and SGLang with toolwire's plug-in, against each with its own parsers.

Exits with 1 if the plug-in gets a result wrong.
"""

import argparse
import gc
import logging
import sys
from collections.abc import Callable
from functools import partial
from platform import python_version
from typing import Any

import cpuinfo
from sglang.srt.plugins import load_plugins
from vllm.parser import ParserManager
from vllm.plugins import load_general_plugins

from benchmarks import pages
from benchmarks.pages import figure, table
from benchmarks.speed import report
from benchmarks.speed.measure import MODES, Row, check, discard, job_of
from benchmarks.speed.parsers import SETUPS, Sglang, Vllm
from benchmarks.speed.workloads import SIZES, Output, workloads
from benchmarks.timing import fastest

Job = Callable[[], object]
OWN, PLUGGED = "own", "plug-in"


class PluggedVllm(Vllm):
    def __init__(self, output: Output) -> None:
        super().__init__(output)
        name = f"toolwire_{output.format}"
        self.kind = ParserManager.get_parser(name, name, enable_auto_tools=True)


class PluggedSglang(Sglang):
    def __init__(self, output: Output) -> None:
        super().__init__(output)
        self.names = (f"toolwire_{output.format}",) * 2


def measure(
    output: Output, mode: str, kinds: dict[str, Any], limit: float
) -> tuple[Row, dict[str, Job]]:
    """Check each result. The jobs are those still to be timed: all that met no limit."""
    row, jobs = Row(output.format, output.workload, mode, len(output.deltas)), {}
    for name, kind in kinds.items():
        job = job_of(parser := kind(output), output, mode)
        row.timings[name] = check(parser, job, row, limit if name == OWN else 0)
        if not row.timings[name].was_stopped:
            jobs[name] = partial(job, discard)
    return row, jobs


def compare(outputs: list[Output], kinds: dict[str, Any], rounds: int, limit: float) -> list[Row]:
    """The typical turn streamed and whole, then the short and the long argument streamed."""
    typical, short, long = outputs
    rows = []
    for mode in MODES:
        row, jobs = measure(typical, mode, kinds, limit)
        for name, seconds in fastest(jobs, rounds=rounds, budget=limit).items():
            row.timings[name].seconds = seconds
        rows.append(row)
    short_row, short_jobs = measure(short, MODES[0], {PLUGGED: kinds[PLUGGED]}, limit)
    long_row, jobs = measure(long, MODES[0], kinds, limit)
    # Runs of equal length meet a busy machine alike.
    repeats = long.workload.size // short.workload.size
    jobs["short"] = lambda: [short_jobs[PLUGGED]() for _ in range(repeats)]
    times = fastest(jobs, rounds=4, budget=limit)
    short_row.timings[PLUGGED].seconds = times.pop("short") / repeats
    for name, seconds in times.items():
        long_row.timings[name].seconds = seconds
    return [*rows, short_row, long_row]


def against(row: Row, unit: float) -> str:
    own, plugged = row.timings[OWN], row.timings[PLUGGED]
    ratio = "> " * own.was_stopped + figure(own.seconds / plugged.seconds)
    return f"{report.cell(plugged, unit)} / {report.cell(own, unit)} ({ratio}×)"


def setting() -> str:
    cpu = cpuinfo.get_cpu_info()
    return f"Measured on {cpu['brand_raw']} ({cpu['count']} cores), CPython {python_version()}."


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("-f", "--formats", nargs="+", choices=SETUPS, default=list(SETUPS))
    options.add_argument("--quick", action="store_true", help="fewer rounds, and 40 KB at most")
    options.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    chosen = options.parse_args()
    if chosen.write and (chosen.quick or chosen.formats != list(SETUPS)):
        options.error("--write needs a whole run: give no other option")
    logging.disable(logging.CRITICAL)
    load_general_plugins()
    load_plugins()
    sizes, rounds, limit = (SIZES[:2], 7, 1) if chosen.quick else (SIZES[1:], 25, 5)

    lines, is_right = [], True
    for format in chosen.formats:
        print(f"measuring {format}", file=sys.stderr)
        outputs = [Output(workload, format) for workload in workloads(("typical", "code"), sizes)]
        gc.collect()
        gc.freeze()
        for own, plugged in (Vllm, PluggedVllm), (Sglang, PluggedSglang):
            rows = compare(outputs, {OWN: own, PLUGGED: plugged}, rounds, limit)
            streamed, whole, short, long = rows
            before, after = (row.timings[PLUGGED].seconds / row.deltas for row in (short, long))
            cells = against(streamed, 1e-6 * streamed.deltas), against(whole, 1e-3)
            cells += against(long, 1e-6 * long.deltas), f"{after / before:.2f}"
            lines.append([own.name, f"`{format}`", *cells])
            is_right &= all(row.timings[PLUGGED].is_right for row in rows)
        gc.unfreeze()

    header = ["Engine", "Format", "Typical streamed, µs a delta", "Typical whole, ms"]
    header += [f"{sizes[1] // 1000} KB streamed, µs a delta", "Growth"]
    text = table(header, sorted(lines, key=lambda line: line[0] != Vllm.name))
    print(f"\nPlug-in / the engine's own parsers (speed-up)\n\n{text}")
    print(f"\nGrowth: the plug-in's time a delta, against that at {sizes[0] // 1000} KB")
    if not is_right:
        sys.exit("the plug-in got a result wrong")
    if chosen.write:
        pages.write_sections({"plugins": f"{text}\n\n{setting()}"})


if __name__ == "__main__":
    main()
