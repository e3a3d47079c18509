"""Work whose cost a client decides, done in helper processes.

A thread would not do: it shares the interpreter's lock with every stream, and cannot be stopped.

Clients cannot be told apart, since they share a key and often an address. So it is the work that
is sorted: each piece first gets a short trial, and one that needs more begins again in a queue that
may use only half of the processes. However much slow work a client sends, quick work goes on.
"""

import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import ParamSpec, TypeVar

from anyio import BrokenWorkerProcess, CapacityLimiter, Semaphore, to_process

from .errors import GatewayError

P = ParamSpec("P")
T = TypeVar("T")

_PROCESSES = 4
_TRIAL = 1 / 30
"""As a share of the time that a piece of work may take."""


class TooCostlyError(GatewayError):
    def __init__(self, seconds: int) -> None:
        message = f"the request needs more than {seconds} s of CPU time, or too much memory"
        super().__init__(400, "invalid_request", message)


class _Interrupted(BaseException):
    """Not an `Exception`, which the work might catch."""


class HelperPool:
    """A queue for one kind of work, each piece of which may take `seconds` of CPU time."""

    def __init__(self, seconds: int) -> None:
        self._seconds, self._limiter = seconds, CapacityLimiter(_PROCESSES)
        self._slow_work = Semaphore(_PROCESSES // 2)

    async def run(
        self, is_small: bool, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Small work is done at once, in this process. Cancelling other work kills its process."""
        if is_small:
            return function(*args, **kwargs)
        work = partial(function, *args, **kwargs)
        with suppress(_Interrupted):
            return await self._in_process(work, self._seconds * _TRIAL)
        async with self._slow_work:
            return await self._in_process(work, 0)

    async def _in_process(self, work: Callable[[], T], trial: float) -> T:
        timed = partial(_within, self._seconds, trial, work)
        try:
            return await to_process.run_sync(timed, cancellable=True, limiter=self._limiter)
        except BrokenWorkerProcess as error:
            if error.args:  # it has a message only if the process could not start
                raise
            raise TooCostlyError(self._seconds) from error


def _within(seconds: int, trial: float, work: Callable[[], T]) -> T:
    """The work is interrupted after `trial` seconds, unless that is 0, and killed at `seconds`."""
    # Ctrl-C and systemd signal every process, and the gateway then finishes what is under way.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if not hasattr(signal, "setitimer"):  # on Windows only the client's leaving ends it
        return work()
    signal.setitimer(signal.ITIMER_PROF, seconds)  # nothing handles its signal, so that kills
    signal.signal(signal.SIGVTALRM, _interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, trial, trial)
    try:
        return work()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Only the work itself, and not while it imports: a module must not be left half loaded."""
    names = [each.f_code.co_name for each, _ in traceback.walk_stack(frame)]
    if _within.__name__ in names[1:] and "_find_and_load" not in names:
        raise _Interrupted
