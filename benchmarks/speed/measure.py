"""Every parser on every output of one format: checked once, then timed in turns."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from benchmarks.speed.parsers import Client, Floor, Send, Toolwire, peers_of
from benchmarks.speed.workloads import SIZES, Output, Workload, detokenized
from benchmarks.timing import OverTime, fastest, time_limit

MODES = ("streamed", "whole")
ENGINES = ("vLLM", "SGLang")

discard: Send = deque(maxlen=0).append


@dataclass
class Timing:
    seconds: float
    is_right: bool = True
    was_stopped: bool = False
    """Whether it met the time limit, so that its real time is longer."""


@dataclass
class Row:
    format: str
    workload: Workload
    mode: str
    deltas: int
    timings: dict[str, Timing] = field(default_factory=dict)

    @property
    def ours(self) -> float:
        return self.timings["toolwire"].seconds

    @property
    def engine(self) -> Timing:
        """The faster of vLLM and SGLang."""
        return min((self.timings[name] for name in ENGINES), key=lambda timing: timing.seconds)

    @property
    def speedup(self) -> float:
        return self.engine.seconds / self.ours


def job_of(parser: Any, output: Output, mode: str) -> Callable[[Send], object]:
    """One request. Given ids, toolwire decodes them itself, and a peer's server does it first."""
    text, ids, tokenizer = output.text, output.ids, output.tokenizer
    *deltas, last = output.deltas
    if output.workload.name != "ids":
        if mode == "whole":
            return lambda send: send(parser.parse(text, ids))
        return partial(parser.stream, deltas, last)
    groups = [[id] for id in ids]
    if isinstance(parser, Toolwire):
        if mode == "whole":
            return lambda send: send(parser.parse_ids(ids))
        return partial(parser.stream_ids, groups)
    if mode == "whole":
        decode = partial(tokenizer.backend_tokenizer.decode, skip_special_tokens=False)
        return lambda send: send(parser.parse(decode(ids), ids))
    return lambda send: parser.stream(
        detokenized(tokenizer, islice(groups, len(deltas))), last, send
    )


def check(parser: Any, job: Callable[[Send], object], row: Row, limit: float) -> Timing:
    """The first run. A limit of 0 is none."""
    is_ours, results, client = isinstance(parser, Toolwire), list[Any](), Client()
    start = time.thread_time()
    try:
        with time_limit(limit):
            job(results.append)
    except OverTime:
        return Timing(limit, was_stopped=True)
    seconds = time.thread_time() - start
    for result in results:
        (parser.read if row.mode == "whole" else parser.add)(result, client)
    return Timing(seconds, client.has(row.workload, exactly=is_ours))


def measure(outputs: list[Output], *, rounds: int, limit: float, peers: bool) -> list[Row]:
    rows, jobs = [], {}
    for output in outputs:
        parsers = [Toolwire(output), *(peers_of(output) if peers else ())]
        for mode in MODES:
            row = Row(output.format, output.workload, mode, len(output.deltas))
            for parser in parsers:
                job = job_of(parser, output, mode)
                is_limited = output.workload.size > SIZES[0] and not isinstance(parser, Toolwire)
                timing = row.timings[parser.name] = check(parser, job, row, limit * is_limited)
                if not is_limited or timing.seconds < limit / 6:
                    jobs[len(rows), parser.name] = partial(job, discard)
            if (output.workload.name, mode) == ("typical", "streamed"):
                row.timings[Floor.name] = Timing(0)
                jobs[len(rows), Floor.name] = partial(job_of(Floor(), output, mode), discard)
            rows.append(row)
    for (number, name), seconds in fastest(jobs, rounds=rounds, budget=limit / 3).items():
        rows[number].timings[name].seconds = seconds
    return rows
