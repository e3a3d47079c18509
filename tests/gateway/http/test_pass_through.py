"""The backend's own routes."""

import http.client
import threading
from urllib.parse import urlsplit

import httpx2
import openai
import pytest

from tests.gateway.http.test_access import KEY
from tests.support.gateway.running import in_thread
from tests.support.gateway.scripted import PATIENCE, Scripted, die, hang, scripted

LISTED = ["/v1/embeddings", "/v1/completions", "/v1/rerank", "/tokenize", "/infill"]


def chunks(*steps, kind="text/event-stream"):
    def reply(connection):
        connection.begin(200, {"Content-Type": kind, "Transfer-Encoding": "chunked"})
        for step in [*steps, ""]:
            if callable(step):
                step(connection)
            else:
                connection.wfile.write(b"%x\r\n%b\r\n" % (len(step), step.encode()))

    return reply


@pytest.mark.parametrize("kind", ["llamacpp", "chat"])
def test_the_listed_routes_pass_behind_the_gateways_key(start, kind):
    backend, client = start(kind, api_key="front", upstream_key=KEY)
    headers = {"Authorization": "Bearer front", "Cookie": "a=b", "X-HTTP-Method-Override": "PUT"}
    for path in [*LISTED, "/v1/models/m", "/v1/models/org/m:8b", "/v1/models/org%2Fm"]:
        method, body = ("POST", {"input": "é"}) if path in LISTED else ("GET", None)
        backend.requests.clear()
        backend.replies[path] = (200, '{"n": 1.10}', {"Content-Type": "a/b", "Set-Cookie": "c=d"})
        assert client.http.request(method, path, json=body).status_code == 401
        answer = client.http.request(method, f"{path}?action=erase", json=body, headers=headers)
        assert (answer.text, answer.headers["content-type"]) == ('{"n": 1.10}', "a/b")
        assert "set-cookie" not in answer.headers
        assert backend.requests == [(path, body)]
        sent = [backend.headers[-1][name] for name in headers]
        assert sent == [f"Bearer {KEY}", None, None]


def test_no_other_route_is_reached(start):
    backend, client = start()
    ids = ["..", "../../slots", "%2e%2e/x", "..%2fx", "%252e%252e/x", "a/../../x", "..;/x"]
    ids += ["..%5cx", "m%3fa", "m%23", "m%0d%0aa:b", "m%00", ".%20./x", "a//b", "/"]
    requests = [("GET", f"/v1/models/{id}") for id in ids]
    requests += [("DELETE", "/v1/models/m"), ("POST", "/v1/models/load"), ("GET", "/tokenize")]
    paths = ["/api/pull", "/slots", "/tokenize/../slots", "/infill%2f..%2fslots", "/infill/x"]
    for method, path in [*requests, *[("POST", path) for path in paths]]:
        connection = http.client.HTTPConnection(urlsplit(client.url).netloc)  # it keeps the path
        connection.request(method, path)
        assert connection.getresponse().status in (404, 405), path
        connection.close()
    assert backend.requests == []


def test_a_base_without_v1_is_found():
    with scripted(Scripted("chat")) as backend:
        backend.url += "/api/v4"
        backend.replies["/api/v4/embeddings"] = (200, {"data": []})
        with in_thread(backend, None) as client:
            assert client.http.post("/v1/embeddings", json={}).json() == {"data": []}


def test_a_stream_is_passed_on_as_it_comes_and_without_the_key(start):
    backend, client = start(upstream_key=KEY)
    resume = threading.Event()
    first, last = f"data: 1\n\ndata: {KEY[:9]}", f"{KEY[9:]}\n\n: {KEY}"
    backend.replies["/infill"] = chunks(first, lambda _: resume.wait(PATIENCE), last)
    with client.http.stream("POST", "/infill", json={}) as answer:
        pieces = answer.iter_text()
        assert next(pieces) == "data: 1\n\n"
        resume.set()
        assert "".join(pieces) == "data: [key]\n\n: [key]"


def test_the_backends_errors_pass_without_its_key(start):
    backend, client = start(upstream_key=KEY)
    for status in (400, 402, 404, 429, 500):
        backend.replies["/infill"] = (status, {"error": KEY}, {"Retry-After": "3", "X-Key": KEY})
        answer = client.http.post("/infill", json={})
        assert (answer.status_code, answer.json()) == (status, {"error": "[key]"})
        assert (answer.headers["retry-after"], answer.headers.get("x-key")) == ("3", None)
    for status in (307, 401):
        backend.replies["/infill"] = (status, KEY, {"Location": "/slots"})
        assert client.http.post("/infill", json={}).json()["error"]["code"] == "backend_error"
    assert {path for path, _ in backend.requests} == {"/infill"}


@pytest.mark.parametrize(("fault", "code"), [(die, "backend_error"), (hang, "backend_timeout")])
def test_a_stream_that_breaks_does_not_look_whole(start, fault, code):
    backend, client = start(timeout=0.5)
    backend.script = ["Hel", fault]
    with pytest.raises(openai.APIError) as raised:
        list(
            client.sdk.post(
                "/completions",
                body={},
                cast_to=object,
                stream=True,
                stream_cls=openai.Stream[object],
            )
        )
    assert raised.value.code == code
    backend.replies["/infill"] = chunks("{}\n", fault, kind="application/x-ndjson")
    with pytest.raises(httpx2.TransportError):
        client.http.post("/infill", json={})


def test_a_client_that_leaves_cancels_the_backends_request(start):
    backend, client = start(timeout=10 * PATIENCE)
    backend.script = ["Hel", hang]
    with client.http.stream("POST", "/v1/completions", json={}):
        assert backend.waiting.wait(PATIENCE)
    assert backend.left.wait(PATIENCE / 2)
