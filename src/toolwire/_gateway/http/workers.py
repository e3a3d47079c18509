"""The processes that serve an application, and how they stop."""

import asyncio
import gc
import multiprocessing
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from aiohttp import web
from prometheus_client.multiprocess import mark_process_dead

from .request_log import log, server_log

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    import resource

    from uvloop import new_event_loop

TIMEOUT = web.AppKey("timeout", float)
"""How long an application waits for the headers of a request."""

_ACCEPTS = 16
_BACKLOG = 2048
_IDLE_SECONDS = 75  # longer than SDKs and load balancers keep a connection, so they close it
_OPEN_FILES = 65_536
_PASSES_TO_READ = 4
_RESTART_SECONDS = 0.5
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    listener.setblocking(False)  # or `dup` makes it block, in every worker, since they share it
    return listener


async def serve(app: web.Application, listener: socket.socket, stop: asyncio.Event) -> None:
    """Serve until `stop` is set, and then until the requests under way are done."""
    runner = web.AppRunner(
        app,
        handler_cancellation=True,
        access_log=None,
        logger=server_log,
        # To aiohttp a connection is idle until the last header of a request has come.
        keepalive_timeout=min(_IDLE_SECONDS, app.get(TIMEOUT, _IDLE_SECONDS)),
        shutdown_timeout=0,  # no limit
    )
    await runner.setup()
    # In one pass of its loop, which is long when it is busy, libuv accepts once for each socket.
    for each in [listener, *(listener.dup() for _ in range(_ACCEPTS - 1))]:
        await web.SockSite(runner, each, backlog=_BACKLOG).start()
    await stop.wait()
    for site in runner.sites:
        await site.stop()
    # aiohttp would wait for ever on a connection that it has accepted and not begun to read.
    for _ in range(_PASSES_TO_READ):
        await asyncio.sleep(0)
    await runner.cleanup()


def run(app: web.Application, listener: socket.socket, supervisor: int | None = None) -> None:
    """Serve until a signal, or until the pipe `supervisor` closes. Ctrl-C then exits at once."""

    async def main() -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()

        def on_signal(number: int, frame: object) -> None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            loop.call_soon_threadsafe(stop.set)

        def on_hangup(pipe: int) -> None:
            loop.remove_reader(pipe)
            stop.set()

        for number in _SIGNALS:
            signal.signal(number, on_signal)
        if supervisor is not None:
            loop.add_reader(supervisor, on_hangup, supervisor)
        await serve(app, listener, stop)

    _allow_many_connections()
    gc.freeze()  # or every full collection walks all that was imported, while streams wait
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        runner.run(main())


def _allow_many_connections() -> None:
    """A stream takes two files, and a shell's usual limit is 1,024."""
    if sys.platform != "win32":
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def run_workers(app: web.Application, listener: socket.socket, count: int) -> None:
    """`run` in several processes that share the listener. One that dies is replaced.

    They stop when a pipe closes, so they also stop if this process is killed.
    """
    theirs, ours = os.pipe()
    is_stopping = False

    def work() -> None:
        os.close(ours)
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        run(app, listener, theirs)

    def start() -> BaseProcess:
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        return worker

    def stop(number: int, frame: object) -> None:
        nonlocal is_stopping
        if not is_stopping:
            is_stopping = True
            listener.close()
            os.close(ours)

    workers = [start() for _ in range(count)]
    for number in _SIGNALS:
        signal.signal(number, stop)
    while workers:
        ended = wait([worker.sentinel for worker in workers])
        for worker in [worker for worker in workers if worker.sentinel in ended]:
            worker.join()
            workers.remove(worker)
            mark_process_dead(worker.pid)  # type: ignore[no-untyped-call]
            if not is_stopping:
                time.sleep(_RESTART_SECONDS)
            if not is_stopping:
                log.warning("a worker ended with status %s, and is replaced", worker.exitcode)
                workers.append(start())
