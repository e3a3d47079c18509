"""The time that ten times as much degenerate output, or awkward schema, takes to parse.

Needs only toolwire. Exits with 1 if a case grows faster than its input.
"""

import argparse
import gc
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import toolwire
from benchmarks.pages import figure, table, write_sections
from benchmarks.timing import OverTime, fastest, time_limit
from tests.support.checks import tool_with
from tests.support.kinds import TYPICAL
from tests.support.parsing.degenerate_cases import TOOLS, outputs, schemas, written

MAX_GROWTH = 13
TIME_LIMIT = 3
QUICK = 0.002
"""Seconds under which a case counts as handled at once, however it grew."""

Job = Callable[[], object]


class Result(NamedTuple):
    case: str
    growth: float
    seconds: float

    @property
    def is_linear(self) -> bool:
        return self.growth <= MAX_GROWTH or self.seconds < QUICK


def stream(deltas: list[str], format: str, **options: Any) -> None:
    parser = toolwire.Parser(format, **options)
    for delta in deltas:
        parser.feed(delta)
    parser.finish()


def job_of(mode: str, text: str, format: str, **options: Any) -> Job:
    if mode == "whole":
        return partial(toolwire.parse, text, format, in_reasoning=False, **options)
    deltas = [text[start : start + 4] for start in range(0, len(text), 4)]
    return partial(stream, deltas, format, in_reasoning=False, **options)


def measure(case: str, small: Job, large: Job) -> Result:
    try:
        with time_limit(TIME_LIMIT):
            large()
    except OverTime:
        return Result(case, float("inf"), TIME_LIMIT)
    # Noise on a busy machine only adds time, so a case that narrowly misses gets more rounds.
    for rounds in (1, 5, 15):
        seconds = fastest({"small": small, "large": large}, rounds=rounds, budget=1)
        result = Result(case, seconds["large"] / seconds["small"], seconds["large"])
        if result.is_linear or result.growth > 3 * MAX_GROWTH:
            break
    return result


def output_results(format: str, mode: str, size: int, words: str) -> Iterator[Result]:
    for case, build in outputs(format).items():
        if words in case:
            jobs = (job_of(mode, build(n), format, tools=TOOLS) for n in (size // 10, size))
            yield measure(case, *jobs)


def schema_results(format: str, validate: bool, words: str) -> Iterator[Result]:
    small, large = schemas(1_000), schemas(10_000)
    for case in small:
        if words in case:
            jobs = (
                job_of("whole", written(format, *calls), format, tools=tools, validate=validate)
                for schema, calls in (small[case], large[case])
                for tools in [[tool_with("find", schema)]]
            )
            yield measure(case, *jobs)


def shown(title: str, results: Iterator[Result], verbose: bool) -> Iterator[Result]:
    for result in results:
        if verbose or not result.is_linear:
            case, growth, seconds = result
            how = "stopped at" if growth == float("inf") else f"{growth:.1f}×,"
            print(f"{title}, {case}: {how} {figure(seconds * 1000)} ms", file=sys.stderr)
        yield result


def summary(title: str, results: list[Result]) -> list[str]:
    growth = max((result.growth for result in results if result.seconds >= QUICK), default=0)
    slowest = max(results, key=lambda result: result.seconds)
    return [
        title,
        f"{sum(result.is_linear for result in results)} of {len(results)}",
        "stopped" if growth == float("inf") else f"{growth:.1f}×" if growth else "",
        f"{figure(slowest.seconds * 1000)} ms, {slowest.case.replace('<', '`<`')}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-f", "--formats", nargs="*", default=list(TYPICAL.values()))
    parser.add_argument("-k", default="", metavar="WORDS", help="only cases with these in the name")
    parser.add_argument("--size", type=int, default=50_000, help="characters in the larger output")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every case")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    chosen = parser.parse_args()
    if chosen.write and sys.argv[1:] != ["--write"]:
        parser.error("--write needs a whole run: give no other option")

    gc.freeze()
    groups = {
        f"`{format}`, {mode}": output_results(format, mode, chosen.size, chosen.k)
        for format in chosen.formats
        for mode in ("streamed", "whole")
    }
    # Elements are typed by the schema at every depth, so they ask the most of it.
    for validate, title in enumerate(("Schemas", "Schemas, with `validate`")):
        groups[title] = schema_results(TYPICAL["elements"], bool(validate), chosen.k)
    rows, is_linear = [], True
    for title, group in groups.items():
        if results := list(shown(title, group, chosen.verbose)):
            rows.append(summary(title, results))
            is_linear &= all(result.is_linear for result in results)
    if not rows:
        parser.error(f"no case has {chosen.k!r} in its name")
    text = table(["Input", "Linear cases", "Worst growth", "Slowest case"], rows)
    print(text)
    if chosen.write:
        write_sections({"degenerate": text})
    sys.exit(not is_linear)


if __name__ == "__main__":
    main()
