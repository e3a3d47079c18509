"""The tools and turns on which grammars are measured in each engine."""

import argparse
import json
import random
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import toolwire
from benchmarks.pages import figure, table

CALLED = ("create_pull_request", "list_issues", "search_code")
PROSE = "I will look at the repository first, and then open an issue about the tide tables."
CODE = 40 * (
    'def high_water(port):\n    """The next one."""\n    return tides[port]["high"][0]\n\n\n'
)
TURNS = ("typical", "code")

# JSON, JSON in a section, three kinds of tags, elements, a struct, messages, Python, no marker.
KINDS = "qwen3,kimi_k2,qwen3_coder,deepseek_v32,kimi_k3,minimax_m3,gemma4,gpt_oss,olmo3,llama3_json"

_ONE_CALL = ("gpt_oss", "llama3_json")
"""Formats in which one call, without text, is the only turn that every grammar allows."""


def read_options(description: str, formats: str) -> argparse.Namespace:
    cli = argparse.ArgumentParser(description=description)
    cli.add_argument("tools", type=Path, help="JSON lines with `origin`, `tool` and `valid`")
    cli.add_argument("model", type=Path, help="the folder that .ci/setup-llama built")
    cli.add_argument("--formats", default=formats, type=lambda names: names.split(","))
    cli.add_argument("--count", type=int, default=30, help="how many of GitHub's tools")
    cli.add_argument("--rounds", type=int, default=5)
    return cli.parse_args()


class Workload:
    """Some of GitHub's MCP tools, picked with a fixed seed, and turns that call them."""

    def __init__(self, file: Path, count: int) -> None:
        with file.open(encoding="utf-8") as lines:
            rows = [row for row in map(json.loads, lines) if row["origin"].startswith("github/")]
        rows = list({row["tool"]["name"]: row for row in rows if row["valid"]}.values())
        random.Random(0).shuffle(rows)
        rows.sort(key=lambda row: row["tool"]["name"] not in CALLED)
        tools = [{"type": "function", "function": row["tool"]} for row in rows]
        self.tools, self.other_tools = tools[:count], tools[count:][:count]
        self._arguments = {
            row["tool"]["name"]: max(row["valid"], key=lambda value: len(json.dumps(value)))
            for row in rows[: len(CALLED)]
        }

    def turn(self, format: str, kind: str, *, required_first: bool = False) -> str:
        """A sentence and three calls, or a sentence and one call that holds a file of code."""
        arguments = self._arguments
        if kind == "code":
            arguments = {CALLED[0]: {**arguments[CALLED[0]], "body": CODE}}
        if required_first:
            arguments = {name: self._required_first(name, a) for name, a in arguments.items()}
        calls = [{"function": {"name": n, "arguments": a}} for n, a in arguments.items()]
        message = {"content": PROSE, "tool_calls": calls}
        if format in _ONE_CALL:
            message = {"tool_calls": calls[:1]}
        return toolwire.render(message, format, in_reasoning=False, tools=self.tools)

    def _required_first(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        [tool] = [tool["function"] for tool in self.tools if tool["function"]["name"] == name]
        required = tool["parameters"]["required"]
        return dict(sorted(arguments.items(), key=lambda item: item[0] not in required))

    def as_one_schema(self) -> dict[str, Any]:
        """Of the JSON that Qwen 3 writes for a call, for an engine to convert."""
        calls = [
            {
                "type": "object",
                "properties": {"name": {"const": tool["name"]}, "arguments": tool["parameters"]},
                "required": ["name", "arguments"],
                "additionalProperties": False,
            }
            for tool in [tool["function"] for tool in self.tools]
        ]
        return {"anyOf": calls}


def tokenizer_for(format: str, model: Path) -> Any:
    """Granite's, with the format's control tokens added, as its own model would have them."""
    from transformers import AutoTokenizer  # slow to import, and llama.cpp has no need of it

    tokenizer = AutoTokenizer.from_pretrained(model / "granite")
    tokenizer.add_tokens(list(toolwire.get_format(format).controls))
    return tokenizer


def least_of(runs: Iterable[Sequence[float]]) -> list[float]:
    """Each token's least time in the runs."""
    return [min(times) for times in zip(*runs, strict=True)]


Costs = Mapping[str, tuple[float, float]]
"""Seconds for toolwire and for the peer, by a heading that ends in `ms` or `µs`."""


def print_ratios(rows: Mapping[str, Costs]) -> None:
    """Each cell is `toolwire / peer = ratio`, so above 1 toolwire costs more."""
    headings = list(max(rows.values(), key=len))

    def cell(heading: str, costs: Costs) -> str:
        if heading not in costs:
            return "-"
        (ours, theirs), scale = costs[heading], 1e3 if heading.endswith("ms") else 1e6
        return f"{figure(ours * scale)} / {figure(theirs * scale)} = {ours / theirs:.2f}"

    lines = [[f"`{name}`", *[cell(h, costs) for h in headings]] for name, costs in rows.items()]
    ratios = [[c[h][0] / c[h][1] for c in rows.values() if h in c] for h in headings]
    for name, summary in ("Geometric mean", statistics.geometric_mean), ("Worst", max):
        lines.append([name, *[f"{summary(column):.2f}" for column in ratios]])
    print(table(["Format", *headings], lines))
