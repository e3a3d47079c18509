"""The command's processes: how they share the work, and how they stop."""

import asyncio
import os
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from urllib.parse import urlsplit

import pytest
import uvloop
from aiohttp import web

from tests.gateway.http.test_faults import flood, send
from tests.support.gateway.running import (
    FULL,
    ROUTES,
    Client,
    as_command,
    ending_of,
    full_only,
    request_for,
    until,
)
from tests.support.gateway.scripted import PATIENCE, Scripted, scripted
from toolwire._gateway.http.workers import listen, serve


@contextmanager
def gateway(workers, *flags, **environment):
    with scripted(Scripted("llamacpp")) as backend:
        flags = [*flags, "-f", "hermes", "--backend", "llamacpp", "--upstream", backend.url]
        with as_command(*flags, "--workers", workers, **environment) as client:
            yield backend, client


def is_listening(client):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(client.url).port)) == 0


@pytest.mark.parametrize("workers", [1, 2] if FULL else [2])
def test_sigterm_lets_streams_finish_and_waits_for_no_stalled_client(workers, tmp_path):
    stalled = ROUTES if FULL else ()  # dropping them takes seconds
    resume, floods = threading.Event(), []

    def script(body):
        if "Flood" in body["prompt"]:
            floods.append(sent := [])
            return flood(sent)
        return ["Hel", lambda _: resume.wait(PATIENCE), "lo."]

    with gateway(workers, TMPDIR=str(tmp_path)) as (backend, client), ExitStack() as stack:
        backend.script, streams = script, []
        for protocol in stalled:
            stack.enter_context(send(client, protocol, text="Flood", stream=True))
        for protocol, route in ROUTES.items():
            request = request_for(protocol, stream=True)
            streams.append(stack.enter_context(client.http.stream("POST", route, json=request)))
        until(lambda: len(floods) == len(stalled))
        client.process.send_signal(signal.SIGTERM)
        until(lambda: not is_listening(client))
        resume.set()
        for response in streams:
            text = response.read().decode()
            assert (ending_of(text), "lo." in text) == ("ok", True)
        log = client.process.communicate(timeout=PATIENCE)[0]
        assert all(" INFO route=" in line for line in log.splitlines()), log
        assert client.process.returncode == 0
    assert list(tmp_path.iterdir()) == []


def test_a_workers_copy_of_the_listener_cannot_make_it_block():
    with listen("127.0.0.1", 0) as listener, listener.dup():
        assert not os.get_blocking(listener.fileno())


@pytest.mark.parametrize("passes", range(-2, 4))
def test_a_client_that_connects_as_the_gateway_stops_does_not_hold_it(passes):
    async def race():
        listener, stop = listen("127.0.0.1", 0), asyncio.Event()
        served = asyncio.create_task(serve(web.Application(), listener, stop))
        await asyncio.sleep(0.05)
        with socket.socket() as client:
            steps = [partial(client.connect_ex, listener.getsockname()), stop.set]
            first, second = steps if passes >= 0 else steps[::-1]
            first()
            for _ in range(abs(passes)):
                await asyncio.sleep(0)
            second()
            done, _ = await asyncio.wait([served], timeout=5)
        return done == {served}

    assert uvloop.run(race())


def children(process):
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True)
    pairs = [[*map(int, line.split())] for line in listing.stdout.splitlines()]
    return {pid for pid, parent in pairs if parent == process.pid}


@full_only
def test_metrics_add_up_across_workers_and_outlive_them(tmp_path):
    def ask(protocol):
        fresh = Client(client.url)  # a new connection, which any worker may take
        with fresh.http:
            assert fresh.outcome(protocol) == "ok"

    def count():
        with (fresh := Client(client.url)).http:
            return fresh.metric("toolwire_requests_total", outcome="ok")

    with gateway(2, TMPDIR=str(tmp_path)) as (_, client):
        until(lambda: len(children(client.process)) == 2)
        workers = children(client.process)
        for total, paused in enumerate(workers, 1):  # so that each serves, and each is asked
            os.kill(paused, signal.SIGSTOP)
            try:
                for protocol in ROUTES:
                    ask(protocol)
                until(lambda total=total: count() == total * len(ROUTES))
            finally:
                os.kill(paused, signal.SIGCONT)

        os.kill(workers.pop(), signal.SIGKILL)
        until(lambda: len(children(client.process) - workers) == 1 and count() == 6)
        assert "is replaced" in next(line for line in client.process.stdout if "route=" not in line)
        assert client.metric("toolwire_active_requests") == 0

        client.process.kill()
        until(lambda: not is_listening(client))
