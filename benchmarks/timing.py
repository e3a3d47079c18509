"""CPU time, taken so that a busy machine disturbs the ratios little."""

import signal
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)

BATCH = 0.004
"""Seconds for which a quick job is repeated, to make one sample."""


class OverTime(BaseException):
    """Not an `Exception`, which the engines' parsers would catch."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise OverTime

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def seconds_of(job: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        job()
    return (time.process_time() - start) / repeats


def fastest(
    jobs: Mapping[Key, Callable[[], object]], *, rounds: int, budget: float
) -> dict[Key, float]:
    """Each job's least time. They take turns, and one sits out once it has used `budget`."""
    best = {key: seconds_of(job) for key, job in jobs.items()}
    spent = dict(best)
    for _ in range(rounds):
        for key, job in jobs.items():
            if spent[key] < budget:
                repeats = max(1, int(BATCH / max(best[key], 1e-6)))
                seconds = seconds_of(job, repeats)
                best[key], spent[key] = min(best[key], seconds), spent[key] + seconds * repeats
    return best
