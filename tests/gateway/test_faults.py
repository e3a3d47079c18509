"""Backends that fail, and clients that leave or dawdle."""

import json
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import openai
import pytest
from gateway.running import HELLO, as_command, in_thread, until
from gateway.scripted import PATIENCE, Scripted, die, hang, scripted
from samples import TOOLS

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
    for body in ("<html>", [], {"tokens": "x"}):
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
    "another shape": ([{"choices": [{"delta": {}}]}], "stop"),
}


def test_a_backend_that_dies_in_mid_stream(start, kind, stream):
    backend, client = start(kind)
    for case, (steps, backend.ending) in DEATHS.items():
        backend.script = ['<tool_call>\n{"name": "find", "arguments": {"q": "t', *steps]
        assert failure(client, stream).code == "backend_error", case
        if stream:
            assert client.streamed_arguments() == '{"q": "t', case
    client.wait_until_idle()
    assert client.metric("toolwire_requests_total", outcome="backend_error") == len(DEATHS)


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
    monkeypatch.setattr("toolwire._gateway.backends.Backend.read", None)
    assert failure(client, stream).code == "internal_error"
    assert "TypeError" in caplog.text


def send(client, **request):
    """A request on a socket that nobody reads."""
    body = json.dumps({"messages": HELLO, **request}).encode()
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.connect(("127.0.0.1", urlsplit(client.url).port))
    head = b"POST /v1/chat/completions HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n"
    connection.sendall(head % len(body) + body)
    return connection


@pytest.mark.parametrize("path", ["/tokenize", COMPLETIONS, None])
def test_a_client_that_leaves_cancels_its_request(start, stream, path):
    backend, client = start(timeout=10 * PATIENCE)
    backend.replies, backend.script = {path: hang}, ["Hel", hang]
    with send(client, stream=stream):
        assert backend.waiting.wait(PATIENCE)
    assert backend.left.wait(PATIENCE / 2)
    client.wait_until_idle()
    assert client.metric("toolwire_requests_total", outcome="cancelled") == 1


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
        time.sleep(0.5)
        return 0 < before == sum(sent)

    with send(client, stream=True) as connection:
        until(has_stalled)
        stalled_at = sum(sent)
        assert stalled_at < 100_000_000
        while sum(sent) == stalled_at:  # and it goes on once the client reads
            assert connection.recv(1 << 20)
    assert backend.left.wait(PATIENCE)


def test_a_client_that_stops_reading_is_dropped(start):
    backend, client = start(timeout=1)
    backend.script = flood([])
    with send(client, stream=True):
        assert backend.left.wait(PATIENCE)
        client.wait_until_idle()
        assert client.metric("toolwire_requests_total", outcome="cancelled") == 1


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


def test_shutdown_lets_streams_finish():
    resume = threading.Event()
    with (
        scripted(Scripted("vllm")) as backend,
        as_command("-f", "hermes", "--backend", "vllm", "--upstream", backend.url) as client,
    ):
        backend.script = ["Hel", lambda _: resume.wait(PATIENCE), "lo."]
        chunks = client.sdk.chat.completions.create(model="m", messages=HELLO, stream=True)
        assert next(chunks).choices[0].delta.content == "Hel"
        client.process.send_signal(signal.SIGTERM)
        time.sleep(1.2)  # long enough for a server that cuts its streams to have done so
        resume.set()
        rest = [(c.choices[0].delta.content, c.choices[0].finish_reason) for c in chunks]
        assert rest == [("lo.", None), (None, "stop")]
        assert client.process.communicate(timeout=PATIENCE)[0] == ""
