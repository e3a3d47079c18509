"""What toolwire's Lark costs in llguidance, beside llguidance's own conversion of the schemas.

That gives only JSON, so every format is set beside the same turn in Qwen 3's. CPU time, the
least of some rounds. llguidance compiles lazily, so each turn has a new matcher, as a request does.
"""

import argparse
import json
import statistics
import sys
import time
from functools import partial
from typing import Any

import llguidance
import llguidance.hf

import toolwire
from benchmarks.grammar.workloads import (
    KINDS,
    TURNS,
    Costs,
    Workload,
    least_of,
    print_ratios,
    read_options,
    tokenizer_for,
)
from benchmarks.timing import fastest

PEER_FORMAT = "qwen3"


def own_conversion(workload: Workload, opener: str, closer: str) -> str:
    """Text and calls, with the tools' schemas as one `%json`. The markers are token ids."""
    schema = json.dumps(workload.as_one_schema() | {"x-guidance": {"coerce_one_of": True}})
    return (
        f'start: (TEXT {opener} "\\n" call "\\n" {closer})* TEXT\n'
        f"TEXT: /(?s:.*)/\ncall: %json {schema}\n"
    )


class Side:
    """A grammar, and the turns of one format as token ids."""

    def __init__(self, format: str, workload: Workload, options: argparse.Namespace) -> None:
        tokenizer = tokenizer_for(format, options.model)
        self.added = tokenizer.get_added_vocab()
        self._tokenizer = llguidance.hf.from_tokenizer(tokenizer)
        self._turns = {
            kind: tokenizer.encode(workload.turn(format, kind), add_special_tokens=False)
            for kind in TURNS
        }
        self.grammar = toolwire.build_grammar(format, workload.tools).lark(added_tokens=self.added)

    def matcher(self) -> llguidance.LLMatcher:
        return llguidance.LLMatcher(self._tokenizer, self.grammar, log_level=0)

    def mask_times(self, kind: str) -> list[float]:
        matcher, times = self.matcher(), []
        for token in self._turns[kind]:
            start = time.thread_time()
            matcher.compute_bitmask()
            if not matcher.consume_token(token):
                sys.exit(f"the {kind} turn is refused: {matcher.get_error()[:500]}")
            times.append(time.thread_time() - start)
        return times


def measure(sides: tuple[Side, Side], rounds: int) -> Costs:
    compiles = {side: partial(Side.matcher, side) for side in sides}
    costs: dict[str, Any] = {
        "Compile, ms": tuple(fastest(compiles, rounds=rounds, budget=1).values())
    }
    for kind in TURNS:
        runs = [[side.mask_times(kind) for side in sides] for _ in range(rounds)]
        times = map(least_of, zip(*runs, strict=True))
        costs[f"Mask, {kind}, µs"] = tuple(map(statistics.mean, times))
    return costs


def main() -> None:
    options = read_options(__doc__, KINDS)
    workload = Workload(options.tools, options.count)
    peer = Side(PEER_FORMAT, workload, options)
    markers = [f"<[{peer.added[marker]}]>" for marker in ("<tool_call>", "</tool_call>")]
    peer.grammar = own_conversion(workload, *markers)
    print_ratios(
        {
            format: measure((Side(format, workload, options), peer), options.rounds)
            for format in options.formats
        }
    )


if __name__ == "__main__":
    main()
