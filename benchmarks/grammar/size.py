"""How a grammar's size and building time grow with the number of tools.

    python -m benchmarks.grammar.size [FORMAT ...]

Fails if 128 tools cost more per tool than `LIMIT` times what 32 do.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import toolwire
from benchmarks.timing import fastest

FORMATS = ["kimi_k3", "minimax_m3", "dots", "kimi_k2", "deepseek_v32"]
COUNTS = (8, 32, 128)
LIMIT = 1.5
DIALECTS: dict[str, Callable[[toolwire.Grammar], str]] = {
    "structural tag": lambda grammar: json.dumps(grammar.structural_tag()),
    "GBNF": toolwire.Grammar.gbnf,
    "Lark": toolwire.Grammar.lark,
}


def tool(number: int) -> dict[str, Any]:
    """Five arguments, one of them recursive. No two tools share a name, a key or a value."""
    n = f"{number:03}"
    children = {"type": "array", "items": {"$ref": "#/$defs/filter"}}
    parameters = {
        "type": "object",
        "properties": {
            f"query_{n}": {"type": "string"},
            f"limit_{n}": {"type": ["integer", "null"]},
            f"order_{n}": {"enum": [f"up_{n}", f"down_{n}"]},
            f"tags_{n}": {"type": "array", "items": {"type": "string"}},
            f"filter_{n}": {"$ref": "#/$defs/filter"},
        },
        "required": [f"query_{n}"],
        "$defs": {"filter": {"properties": {f"field_{n}": {"type": "string"}, "any": children}}},
    }
    return {"name": f"search_{n}", "parameters": parameters}


def written(format: str, dialect: str, tools: list[dict[str, Any]]) -> str:
    return DIALECTS[dialect](toolwire.build_grammar(format, tools))


def main() -> None:
    few, many = COUNTS[-2:]
    counts = " / ".join(map(str, COUNTS))
    print(f"| Format | Dialect | ms for {counts} tools | kB | Time per tool | Size per tool |")
    print("|---|---|---|---|---|---|")
    worst = 0.0
    for format in sys.argv[1:] or FORMATS:
        for dialect in DIALECTS:
            jobs = {n: partial(written, format, dialect, [*map(tool, range(n))]) for n in COUNTS}
            sizes = {count: len(job().encode()) for count, job in jobs.items()}
            seconds = fastest(jobs, rounds=5, budget=1.5)
            growths = [cost[many] / many / (cost[few] / few) for cost in (seconds, sizes)]
            worst = max(worst, *growths)
            cells = [
                " / ".join(f"{seconds[count] * 1e3:.0f}" for count in COUNTS),
                " / ".join(f"{sizes[count] / 1e3:.0f}" for count in COUNTS),
                *[f"{growth:.2f}x" for growth in growths],
            ]
            print(f"| `{format}` | {dialect} | {' | '.join(cells)} |", flush=True)
    if worst > LIMIT:
        sys.exit(f"not linear: {many} tools cost {worst:.2f} times as much per tool as {few}")


if __name__ == "__main__":
    main()
