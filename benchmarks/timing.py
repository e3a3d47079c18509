"""CPU time, taken so that a busy machine disturbs the ratios little."""

import signal
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)

TURN = 0.005
"""Seconds for which a quick job is repeated before the next has its turn."""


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


def seconds_of(job: Callable[[], object]) -> float:
    start = time.thread_time()
    job()
    return time.thread_time() - start


def fastest(
    jobs: Mapping[Key, Callable[[], object]], *, rounds: int, budget: float
) -> dict[Key, float]:
    """Each job's least time. They take turns, and one sits out once it has used `budget`."""
    times: dict[Key, list[float]] = {key: [] for key in jobs}
    for _ in range(rounds):
        for key, job in jobs.items():
            if sum(times[key]) < budget:
                turn = [seconds_of(job)]
                while sum(turn) < TURN:
                    turn.append(seconds_of(job))
                times[key] += turn
    return {key: min(seconds) for key, seconds in times.items()}
