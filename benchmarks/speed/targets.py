"""What toolwire sets out to achieve, and whether a run shows it."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchmarks.pages import figure, table
from benchmarks.speed import footprint
from benchmarks.speed.measure import MODES, Row
from benchmarks.speed.workloads import Output

RELATIONS = {"≥": operator.ge, ">": operator.gt, "≤": operator.le, "<": operator.lt}
TARGETS = {
    "streamed": ("Speed-up, typical turn streamed", "≥", 10),
    "recipe streamed": ("The same, over deepseek-recipe", ">", 1),
    "whole": ("Speed-up, typical turn whole", "≥", 1.5),
    "recipe whole": ("The same, over deepseek-recipe", ">", 1),
    "calls": ("Speed-up, 100 calls whole", "≥", 1),
    "any whole": ("Least speed-up, any text whole", "≥", 1),
    "growth streamed": ("Time for 10× the input, streamed", "≤", 13),
    "growth whole": ("Time for 10× the input, whole", "≤", 13),
    "early": ("% of an argument sent before its closer", "≥", 99),
    "start": ("SGLang's import over import and first parse", ">", 50),
    "process": ("MB of that process", "<", 25),
    "idle": ("KB held by a parser waiting in a call", "<", 5),
    "peak": ("Peak memory over the text's size", "≤", 5),
}


@dataclass
class Scores:
    """Each target's worst figure for each format."""

    worst: dict[str, dict[str, float]] = field(default_factory=dict)

    def add(self, target: str, format: str, value: float) -> None:
        values = self.worst.setdefault(target, {})
        worse = min if TARGETS[target][1] in "≥>" else max
        values[format] = worse(value, values.get(format, value))

    def table(self, formats: list[str]) -> str:
        lines = []
        for target, (title, relation, bound) in TARGETS.items():
            if values := self.worst.get(target):
                missed = [f for f in values if not RELATIONS[relation](values[f], bound)]
                cells = {f: f"{v:.1f}" if 10 <= v <= 100 else figure(v) for f, v in values.items()}
                cells |= {format: f"**{cells[format]}**" for format in missed}
                verdict = [title, f"{relation} {bound}", "**missed**" if missed else "met"]
                lines.append(verdict + [cells.get(format, "") for format in formats])
        return table(["Figure", "Target", "Result", *(f"`{name}`" for name in formats)], lines)


def speed_scores(rows: list[Row]) -> Iterator[tuple[str, float]]:
    """The scores of one format's rows."""
    for row in rows:
        if "vLLM" not in row.timings:
            continue
        if row.workload.name == "typical":
            yield row.mode, row.speedup
            if recipe := row.timings.get("deepseek-recipe"):
                yield f"recipe {row.mode}", recipe.seconds / row.ours
        if (row.workload.name, row.mode) == ("calls", "whole"):
            yield "calls", row.speedup
        if row.mode == "whole" and row.workload.name != "ids":
            yield "any whole", row.speedup
    seconds = {(row.workload.name, row.workload.size, row.mode): row.ours for row in rows}
    for name, size in {key[:2] for key in seconds if key[1]}:
        for mode in MODES:
            if larger := seconds.get((name, size * 10, mode)):
                yield f"growth {mode}", larger / seconds[name, size, mode]


def footprint_scores(
    typical: Output, long: list[Output], sglang_seconds: float
) -> Iterator[tuple[str, float]]:
    seconds, size = footprint.start_of(footprint.first_parse(typical), runs=5)
    yield "start", sglang_seconds / seconds
    yield "process", size / 1e6
    yield "idle", footprint.idle_bytes(long[0]) / 1e3
    for output in long:
        yield "early", 100 * footprint.share_sent_early(output)
        if output.workload.size == long[-1].workload.size:
            yield "peak", footprint.peak_over_text(output)
