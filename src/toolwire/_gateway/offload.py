"""Work whose cost a client decides, done in helper processes.

A thread would not do: it shares the interpreter's lock with every stream, and cannot be stopped.
"""

import signal
from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process

from .errors import GatewayError

P = ParamSpec("P")
T = TypeVar("T")

_PROCESSES = 4


class TooCostlyError(GatewayError):
    def __init__(self, seconds: int) -> None:
        message = f"the request needs more than {seconds} s of CPU time, or too much memory"
        super().__init__(400, "invalid_request", message)


class HelperPool:
    """A queue for one kind of work, each piece of which may take `seconds` of CPU time."""

    def __init__(self, seconds: int) -> None:
        self._seconds, self._limiter = seconds, CapacityLimiter(_PROCESSES)

    async def run(
        self, is_small: bool, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Small work is done at once, in this process. Cancelling other work kills its process."""
        if is_small:
            return function(*args, **kwargs)
        work = partial(_within, self._seconds, partial(function, *args, **kwargs))
        try:
            return await to_process.run_sync(work, cancellable=True, limiter=self._limiter)
        except BrokenWorkerProcess as error:
            if error.args:  # it has a message only if the process could not start
                raise
            raise TooCostlyError(self._seconds) from error


def _within(seconds: int, work: Callable[[], T]) -> T:
    # Ctrl-C and systemd signal every process, and the gateway then finishes what is under way.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if not hasattr(signal, "setitimer"):  # on Windows only the client's leaving ends it
        return work()
    signal.setitimer(signal.ITIMER_PROF, seconds)  # nothing handles its signal, so that kills
    try:
        return work()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
