"""Backends that fail, and clients that leave or dawdle."""

import asyncio
import json
import signal
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import urlsplit

import anyio
import openai
import pytest
import uvloop

from tests.support.checks import tool
from tests.support.gateway.processes import is_running, spin, work
from tests.support.gateway.running import (
    ROUTES,
    ending_of,
    events_of,
    full_only,
    in_thread,
    request_for,
    until,
)
from tests.support.gateway.scripted import PATIENCE, Scripted, die, hang
from tests.support.samples import TOOLS
from toolwire._gateway.offload import HelperPool

COMPLETIONS = "/v1/completions"


def failure(client, stream):
    with pytest.raises(openai.APIError) as raised:
        client.ask(stream, tools=TOOLS)
    assert not isinstance(raised.value, openai.APIConnectionError)
    return raised.value


def test_a_backend_that_is_down(kind, stream):
    backend = Scripted(kind)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        backend.url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        with in_thread(backend, "hermes") as client:
            error = failure(client, stream)
            assert (error.status_code, error.code) == (502, "backend_unreachable")
            assert client.http.get("/health").status_code == 200


@pytest.mark.parametrize("path", ["/tokenize", COMPLETIONS, None])
def test_a_backend_that_is_silent(start, stream, path):
    backend, client = start(timeout=0.3)
    backend.replies, backend.script = {path: hang}, ["Hel", hang]
    assert failure(client, stream).code == "backend_timeout"
    assert backend.left.wait(PATIENCE)


REFUSALS = [
    (400, {"error": {"message": "bad seed"}}, 400, "backend_rejected", "bad seed"),
    (400, {"object": "error", "message": "bad seed"}, 400, "backend_rejected", "bad seed"),
    (400, {"message": "maximum context length is 8"}, 400, "context_length_exceeded", "is 8"),
    (404, {"error": {"message": "no model `m`"}}, 404, "not_found", "no model `m`"),
    (401, {"error": "bad key s3cret"}, 502, "backend_error", "TOOLWIRE_UPSTREAM_API_KEY"),
    (429, {"detail": "queue full"}, 429, "backend_busy", "queue full"),
    (500, "<html>oops", 502, "backend_error", "oops"),
    (302, "", 502, "backend_error", "302"),
]


def test_a_backend_that_refuses(start, stream):
    backend, client = start()
    for status, body, *expected, words in REFUSALS:
        backend.replies[COMPLETIONS] = (status, body, {"Retry-After": "3"})
        error = failure(client, stream)
        assert [error.status_code, error.code] == expected
        assert words in error.message
        assert "s3cret" not in error.message
        assert error.response.headers.get("retry-after") == ("3" if status == 429 else None)


@pytest.mark.parametrize("path", ["/tokenize", COMPLETIONS])
def test_a_server_that_is_no_backend(start, stream, path):
    backend, client = start()
    for body in ("<html>", [], {"tokens": "x"}, '{"tokens":' + "[" * 5000):
        backend.replies[path] = (200, body)
        assert failure(client, stream).code == "backend_error"


DEATHS = {
    "the connection drops": ([die], "stop"),
    "the stream just ends": ([], None),
    "[DONE] comes early": ([lambda connection: connection.event("[DONE]")], None),
    "a nested error": ([{"error": {"message": "out of memory", "code": 500}}], "stop"),
    "a flat error": ([{"object": "error", "message": "out of memory"}], "stop"),
    "an abort": ([], "abort"),
    "not JSON": ([lambda connection: connection.event('{"choi')], "stop"),
    "deep nesting": ([lambda connection: connection.event('{"a":' * 5000)], "stop"),
    "another shape": ([{"choices": [{"delta": {}}]}], "stop"),
}


def test_a_backend_that_dies_in_mid_stream(start, kind, stream):
    backend, client = start(kind, stream_arguments=True)
    for case, (steps, backend.ending) in DEATHS.items():
        backend.script = ['<tool_call>\n{"name": "find", "arguments": {"q": "t', *steps]
        assert failure(client, stream).code == "backend_error", case
        if stream:
            assert client.streamed_arguments() == '{"q": "t', case
    client.wait_until_idle()
    assert client.metric("toolwire_requests_total", outcome="backend_error") == len(DEATHS)


CLOSINGS = ('"finish_reason":"', "content_block_stop", "message_stop", ".done", ".completed")


def test_a_backends_death_never_looks_like_a_whole_call(start, protocol):
    backend, client = start(stream_arguments=True)
    for case, (steps, backend.ending) in DEATHS.items():
        backend.script = ['<tool_call>\n{"name": "find", "arguments": {"q": "t', *steps]
        text = client.send(protocol, tools=TOOLS, stream=True).text
        assert ending_of(text) == "backend_error", case
        assert "find" in text
        assert not any(closing in text for closing in CLOSINGS), case
        assert client.outcome(protocol, tools=TOOLS) == "backend_error", case


def test_a_backend_that_hangs_up_after_a_stream_fails_no_other_request(start):
    backend, client = start("llamacpp")

    def complete_and_hang_up(connection):
        connection.complete(["Hello."])
        hang(connection)

    backend.replies["/completion"] = complete_and_hang_up
    for _ in range(2):
        assert client.ask().choices[0].message.content == "Hello."


def test_a_fault_of_the_gateway_is_an_error_too(start, stream, monkeypatch, caplog):
    _, client = start()
    monkeypatch.setattr("toolwire._gateway.raw.backends.Backend.read", None)
    assert failure(client, stream).code == "internal_error"
    assert "TypeError" in caplog.text


def send(client, protocol, missing=0, **request):
    """A request on a socket that nobody reads. Its last `missing` bytes are not sent."""
    body = json.dumps(request_for(protocol, **request)).encode()
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.connect(("127.0.0.1", urlsplit(client.url).port))
    head = f"POST {ROUTES[protocol]} HTTP/1.1\r\nHost: localhost\r\n"
    connection.sendall(f"{head}Content-Length: {len(body) + missing}\r\n\r\n".encode() + body)
    return connection


def test_a_client_that_leaves_cancels_its_request(start, protocol, stream):
    backend, client = start(timeout=10 * PATIENCE)
    for count, path in enumerate(["/tokenize", COMPLETIONS, None], 1):
        backend.replies, backend.script = {path: hang}, ["Hel", hang]
        backend.waiting.clear(), backend.left.clear()
        with send(client, protocol, stream=stream):
            assert backend.waiting.wait(PATIENCE)
        assert backend.left.wait(PATIENCE / 2)
        client.wait_until_idle()
        labels = {"route": ROUTES[protocol], "outcome": "cancelled"}
        assert client.metric("toolwire_requests_total", **labels) == count


def flood(sent):
    """Far more than the sockets between the backend and a client can hold."""
    while sum(sent) < 200_000_000:
        sent.append(100_000)
        yield "a" * sent[-1]


def test_a_slow_client_holds_the_backend_back(start):
    backend, client = start()
    backend.script = flood(sent := [])

    def has_stalled():
        before = sum(sent)
        time.sleep(0.3)
        return 0 < before == sum(sent)

    with send(client, "chat", stream=True) as connection:
        until(has_stalled)
        stalled_at = sum(sent)
        assert stalled_at < 100_000_000
        while sum(sent) == stalled_at:  # and it goes on once the client reads
            assert connection.recv(1 << 20)
    assert backend.left.wait(PATIENCE)


def test_a_client_that_stops_reading_is_dropped(start, protocol):
    backend, client = start(timeout=0.5)
    backend.script = flood([])
    with send(client, protocol, stream=True):
        assert backend.left.wait(PATIENCE)
        client.wait_until_idle()
        assert client.metric("toolwire_requests_total", outcome="cancelled") == 1


def test_a_client_that_stops_sending_is_dropped(start):
    _, client = start(timeout=0.2)
    with send(client, "chat", missing=1):
        until(lambda: client.metric("toolwire_requests_total", outcome="cancelled") == 1)


KEEP_ALIVES = {
    "chat": '"delta":{}',
    "messages": "event: ping",
    "responses": "event: response.in_prog",
}


@pytest.mark.parametrize("has_answered", [False, True])
def test_a_silent_stream_is_kept_alive(start, protocol, has_answered, monkeypatch):
    monkeypatch.setattr("toolwire._gateway.http.exchange.KEEP_ALIVE_SECONDS", 0.02)
    backend, client = start()
    resume = threading.Event()

    def queue(body):
        assert has_answered or resume.wait(PATIENCE)
        return ["Hel", lambda _: resume.wait(PATIENCE), "lo."]

    backend.script, text = queue, ""
    with client.http.stream(
        "POST", ROUTES[protocol], json=request_for(protocol, stream=True)
    ) as got:
        for piece in got.iter_text():
            text += piece
            if text.count(KEEP_ALIVES[protocol]) > 2:
                resume.set()
    assert resume.is_set()
    assert ending_of(text) == "ok"
    assert events_of(text)[0].get("type") in (None, "message_start", "response.created")


def test_a_stream_for_a_proxy_that_speaks_http_1_0(start):
    _, client = start()
    body = json.dumps(request_for("chat", stream=True))
    with socket.create_connection(("127.0.0.1", urlsplit(client.url).port), PATIENCE) as connection:
        head = f"POST {ROUTES['chat']} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall((head + body).encode())
        events = connection.makefile(newline="").read().partition("\r\n\r\n")[2]
    assert [event[:6] for event in events.split("\n\n")] == ["data: "] * 3 + [""]


def test_events_may_be_framed_and_split_in_any_way(start):
    def complete(connection):
        data = b': hi\r\n\r\nevent: x\r\ndata:{"choices":\r\ndata: [{"text": "\xc3\xa9"}]}\r\n\r\n'
        data += b'data: {"choices": [{"text": "a", "finish_reason": "stop"}]}\n\n'
        connection.begin(200, {"Content-Type": "text/event-stream", "Content-Length": len(data)})
        for at in range(0, len(data), size):
            connection.wfile.write(data[at : at + size])
            time.sleep(0.0005)

    backend, client = start()
    backend.replies[COMPLETIONS] = complete
    for size in (1, 7, 500):
        assert client.ask().choices[0].message.content == "éa", size


def strict(**properties):
    declared = tool("find", **properties)
    declared["function"]["strict"] = True
    return declared


@full_only
def test_a_costly_pattern_holds_up_no_other_request(start):
    backend, client = start()
    call = json.dumps({"name": "find", "arguments": {"q": "a" * 99 + "!"}})
    tools = [strict(q={"type": "string", "pattern": "^(a|aa)+$"})]
    backend.script = lambda body: (
        [f"<tool_call>\n{call}\n</tool_call>", lambda _: backend.waiting.set()]
        if "response_format" in body
        else ["Hello."]
    )
    with ThreadPoolExecutor(1) as pool:
        costly = pool.submit(client.post, tools=tools)
        assert backend.waiting.wait(PATIENCE)
        assert [client.outcome("chat", stream=True) for _ in range(3)] == ["ok"] * 3
        assert not costly.done()
        (warning,) = costly.result().json()["warnings"]
    assert "was not checked" in warning


@full_only
def test_slow_work_cannot_take_every_helper():
    async def race():
        helpers = HelperPool(3)
        slow = [asyncio.create_task(helpers.run(False, spin, 99)) for _ in range(5)]
        await asyncio.sleep(0)  # so that they are first in the queue
        assert await helpers.run(False, spin, 0) == 0
        ended = [task for task in slow if task.done()]
        for task in slow:
            task.cancel()
        await asyncio.wait(slow)
        return ended, await helpers.run(False, spin, 0.2)  # which is longer than its trial

    assert uvloop.run(race()) == ([], 0.2)


@full_only
def test_parsing_stops_when_its_client_leaves(start, monkeypatch, tmp_path):
    _, client = start()
    monkeypatch.setattr(
        "toolwire._gateway.http.server.answer_parse", partial(work, tmp_path / "pid")
    )
    body = json.dumps({"text": "a" * 100_000})
    with socket.create_connection(("127.0.0.1", urlsplit(client.url).port)) as connection:
        head = f"POST /v1/parse HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall((head + body).encode())
        until((tmp_path / "pid").exists)
    until(lambda: not is_running(int((tmp_path / "pid").read_text())))


@full_only
def test_a_helper_that_cannot_start_is_not_the_requests_fault(monkeypatch, tmp_path):
    (main := tmp_path / "main.py").write_text("raise OSError")
    monkeypatch.setattr(sys.modules["__main__"], "__file__", str(main), raising=False)
    with pytest.raises(anyio.BrokenWorkerProcess):
        uvloop.run(HelperPool(1).run(False, int))


@full_only
def test_a_signal_to_every_process_lets_a_helper_finish():
    async def signalled():
        helpers, numbers = HelperPool(PATIENCE), (signal.SIGINT, signal.SIGTERM)
        return [await helpers.run(False, signal.raise_signal, number) for number in numbers]

    assert uvloop.run(signalled()) == [None, None]


def test_concurrent_streams_stay_apart(start):
    backend, client = start("llamacpp")
    everyone = threading.Barrier(20, timeout=PATIENCE)
    backend.script = lambda body: [*body["prompt"], lambda _: everyone.wait(), "."]

    def ask(number):
        messages = [{"role": "user", "content": str(number)}]
        chunks = client.sdk.chat.completions.create(model="m", messages=messages, stream=True)
        return "".join(c.choices[0].delta.content or "" for c in chunks), json.dumps(messages) + "."

    with ThreadPoolExecutor(20) as pool:
        for got, expected in pool.map(ask, range(20)):
            assert got == expected
