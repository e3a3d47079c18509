"""What toolwire's structural tags cost in xgrammar, beside its built-in tags for the same tools.

CPU time on one thread, the least of some rounds in which the two sides take turns. Building ends
with the tag's JSON text. A mask's time includes accepting the token, and is the mean along a turn,
as far as both sides accept it.
"""

import argparse
import gc
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import xgrammar

from benchmarks.grammar.workloads import (
    TURNS,
    Costs,
    Workload,
    least_of,
    print_ratios,
    read_options,
    tokenizer_for,
)
from benchmarks.timing import fastest, seconds_of
from tests.integration.support.xgrammars import BUILT_IN, THEIR_START, built_in_tag
from toolwire._grammar import cache


def our_tag(format: str, tools: list[dict[str, Any]]) -> str:
    return cache.cached_grammar(format, tools).structural_tag_json()


def forget_everything() -> None:
    cache._cache = cache.Cache(max_entries=16, max_bytes=64 << 20)
    for name, module in list(sys.modules.items()):
        if name.startswith("toolwire._grammar"):
            for function in vars(module).values():
                getattr(function, "cache_clear", lambda: None)()


def first_builds(format: str, workload: Workload, rounds: int) -> tuple[float, float]:
    """As in a server that has served other tools, and meets these for the first time."""
    times: dict[Callable[..., str], list[float]] = {our_tag: [], built_in_tag: []}
    for _ in range(rounds):
        forget_everything()
        for build, found in times.items():
            build(format, workload.other_tools or workload.tools[-1:])
            found.append(seconds_of(partial(build, format, workload.tools)))
    return min(times[our_tag]), min(times[built_in_tag])


def compiled(tag: str, info: xgrammar.TokenizerInfo) -> xgrammar.CompiledGrammar:
    """By a new compiler, with its cache on as the engines have it."""
    return xgrammar.GrammarCompiler(info, max_threads=1).compile_structural_tag(tag)


def mask_times(grammar: xgrammar.CompiledGrammar, ids: list[int], lead: str) -> list[float]:
    """After the text `lead`. Fewer than `ids` if one is refused."""
    mask = xgrammar.allocate_token_bitmask(1, grammar.tokenizer_info.vocab_size)
    matcher, times = xgrammar.GrammarMatcher(grammar), []
    matcher.accept_string(lead)
    for token in ids:
        start = time.thread_time()
        matcher.fill_next_token_bitmask(mask)
        if not matcher.accept_token(token):
            break
        times.append(time.thread_time() - start)
    return times


def measure(format: str, workload: Workload, options: argparse.Namespace) -> Costs:
    tokenizer, rounds = tokenizer_for(format, options.model), options.rounds
    info = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=len(tokenizer))
    gc.freeze()  # or each full collection would visit torch and transformers
    builds = {b: partial(b, format, workload.tools) for b in (our_tag, built_in_tag)}
    tags = [build() for build in builds.values()]
    sides = [(compiled(tags[0], info), ""), (compiled(tags[1], info), THEIR_START.get(format, ""))]
    compiles = {tag: partial(compiled, tag, info) for tag in tags}
    costs: dict[str, Any] = {
        "First build, ms": first_builds(format, workload, 3 * rounds),
        "Repeated build, ms": tuple(fastest(builds, rounds=rounds, budget=1).values()),
        "Compile, ms": tuple(fastest(compiles, rounds=rounds, budget=1).values()),
    }
    for kind in TURNS:
        ids = tokenizer.encode(workload.turn(format, kind), add_special_tokens=False)
        runs = [[mask_times(grammar, ids, lead) for grammar, lead in sides] for _ in range(rounds)]
        ours, theirs = map(least_of, zip(*runs, strict=True))
        if len(ours) < len(ids):
            sys.exit(f"{format}: toolwire's tag refuses the {kind} turn")
        if len(theirs) < len(ids):
            print(f"{format}: theirs takes {len(theirs)} of the {kind} turn's {len(ids)} tokens")
        costs[f"Mask, {kind}, µs"] = statistics.mean(ours[: len(theirs)]), statistics.mean(theirs)
    return costs


def is_converted(format: str, tool: dict[str, Any]) -> bool:
    try:
        xgrammar.Grammar.from_structural_tag(built_in_tag(format, [tool]))
    except RuntimeError:
        print(f"{format}: theirs cannot have {tool['function']['name']}, so neither side does")
        return False
    return True


def main() -> None:
    options, rows = read_options(__doc__, ",".join(BUILT_IN)), {}
    if unknown := set(options.formats) - set(BUILT_IN):
        sys.exit(f"xgrammar has no tag for {', '.join(sorted(unknown))}")
    for format in options.formats:
        workload = Workload(options.tools, options.count)
        workload.tools = [tool for tool in workload.tools if is_converted(format, tool)]
        rows[format] = measure(format, workload, options)
    print_ratios(rows)


if __name__ == "__main__":
    main()
