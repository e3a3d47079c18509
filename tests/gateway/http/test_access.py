"""Who gets in, and where keys do not get out."""

import json
import logging
import socket
from urllib.parse import quote, urlsplit

import pytest
from click.testing import CliRunner

from tests.gateway.turn.test_regenerate import BROKEN, TOOLS
from tests.support.gateway.running import HELLO, ROUTES, in_thread
from tests.support.gateway.scripted import PATIENCE, Scripted, scripted
from toolwire._cli import toolwire
from toolwire._gateway.http.access import Access
from toolwire._gateway.http.pass_through import POSTED_ROUTES

CHAT = ROUTES["chat"]
PAGE = "https://chat.example"
KEY = "sk-up/s3cret+0123456789=="


def post(client, path=CHAT, **headers):
    """As a page can without a preflight."""
    body = json.dumps({"messages": HELLO, "input": "Hi"})
    return client.http.post(path, content=body, headers={"Content-Type": "text/plain", **headers})


def preflight(client, origin, path=CHAT):
    asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-a, x-b"}
    return client.http.options(path, headers={"Origin": origin, **asks})


def connect(client):
    return socket.create_connection(("127.0.0.1", urlsplit(client.url).port), PATIENCE)


def test_a_page_of_another_site_is_refused(start):
    backend, client = start()
    names = ["a.example", "localhost.a.example", "127.0.0.1.a.example", "192.0.2.1:80", "[", ""]
    strangers = [{"Origin": f"http://{name}"} for name in names] + [{"Origin": "null"}]
    for headers in [*strangers, *[{"Host": name} for name in names]]:
        assert post(client, **headers).json()["error"]["code"] == "forbidden", headers
    for path in [*ROUTES.values(), *POSTED_ROUTES, "/v1/parse"]:
        assert post(client, path, Origin=PAGE).status_code == 403
    for path in ("/v1/models", "/v1/models/m", "/metrics"):
        assert client.http.get(path, headers={"Host": "a.example"}).status_code == 403
    assert preflight(client, PAGE).status_code == 403
    assert backend.requests == []


def test_this_machine_gets_in_by_any_of_its_names(start):
    _, client = start()
    for name in ("localhost:3000", "LOCALHOST.", "app.localhost", "127.0.0.2", "[::1]:8400"):
        response = post(client, Origin=f"http://{name}", Host=name)
        assert response.status_code == 200, name
        assert "access-control-allow-origin" not in response.headers


def test_with_a_key_only_the_key_counts(start):
    _, client = start(api_key="s3cret")
    headers = {"Origin": PAGE, "Host": "a.example"}
    assert post(client, **headers).status_code == 401
    assert post(client, **headers, Authorization="Bearer s3cret").status_code == 200
    assert preflight(client, PAGE).status_code == 403


@pytest.mark.parametrize("api_key", [None, "s3cret"])
def test_an_allowed_origin_has_its_preflight_and_can_read_answers(start, api_key):
    _, client = start(origins=(PAGE,), api_key=api_key)
    asked = preflight(client, PAGE)
    assert (asked.status_code, asked.headers["access-control-allow-headers"]) == (204, "x-a, x-b")
    assert preflight(client, PAGE, "/v1/models/m").headers["access-control-allow-methods"] == "GET"
    assert preflight(client, f"{PAGE}:8443").status_code == 403
    client.http.headers.update({"Origin": PAGE, "Authorization": "Bearer s3cret"})
    answers = [client.post(), client.post(stream=True), client.post(messages=[])]
    assert [answer.status_code for answer in answers] == [200, 200, 400]
    for answer in [asked, *answers]:
        assert answer.headers["access-control-allow-origin"] == PAGE
        assert "x-request-id" in answer.headers["access-control-expose-headers"]
    assert post(client, Host="chat.example:8400").status_code == 200


def test_a_star_admits_everyone(start):
    _, client = start(origins=("*",))
    answer = post(client, Origin=PAGE, Host="a.example")
    assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (200, "*")


@pytest.fixture
def serve(monkeypatch):
    """Runs the command only as far as building its application, so that it never listens."""
    monkeypatch.delenv("TOOLWIRE_API_KEY", raising=False)

    def serve(*flags):
        built = []

        def build_app(generator, *, access, **options):
            built.append(access)
            raise SystemExit

        monkeypatch.setattr("toolwire._gateway.http.server.build_app", build_app)
        with scripted(Scripted("vllm")) as backend:
            flags = ["-f", "hermes", "--backend", "vllm", "--upstream", backend.url, *flags]
            result = CliRunner().invoke(toolwire, ["serve", *flags], catch_exceptions=False)
        return built[0] if built else result.output

    return serve


@pytest.mark.parametrize("host", ["0.0.0.0", "", "0", "::", "192.0.2.1"])
def test_other_machines_are_served_only_with_a_key_or_on_request(serve, monkeypatch, host):
    assert "set TOOLWIRE_API_KEY, or give --no-key" in serve("--host", host)
    assert serve("--host", host, "--no-key") == Access(loopback_name=None)
    monkeypatch.setenv("TOOLWIRE_API_KEY", "s3cret")
    assert serve("--host", host) == Access(api_key="s3cret", loopback_name=None)
    assert "not both" in serve("--host", host, "--no-key")


def test_origins_are_spelled_as_browsers_spell_them(serve):
    access = serve("--allow-origin", " HTTPS://Chat.example:443/", "--allow-origin=http://a:8080")
    assert access == Access(origins=(PAGE, "http://a:8080"), loopback_name="127.0.0.1")
    for text in ("chat.example", f"{PAGE}/app", "https://*.example", ""):
        assert "--allow-origin must be" in serve("--allow-origin", text)
    assert "needs --record" in serve("--record-prompts")


def test_the_backends_key_is_removed_from_its_errors(start, protocol, stream, tmp_path):
    backend, client = start(upstream_key=KEY, record=tmp_path / "turns")
    quoted = [KEY, KEY.replace("/", "\\/"), quote(KEY, safe=""), KEY.replace("+", "\\u002B")]
    error = {"error": {"message": f"no credit for {' '.join(quoted)}"}}
    texts = []
    for status in (400, 402, 404, 429, 500):
        backend.replies["/v1/completions"] = (status, error)
        texts.append(client.send(protocol, stream=stream).text)
    backend.replies, backend.script = {}, ["Hel", error]
    texts.append(client.send(protocol, stream=stream).text)
    for text in [*texts, *(tmp_path / "turns").read_text().splitlines()]:
        assert "no credit for [key] [key] [key] [key]" in text
    backend.script = [{"error": {"message": "." * 985 + KEY}}]  # which is cut inside the key
    assert "s3cret" not in client.send(protocol, stream=stream).text


def test_and_from_warnings_and_the_list_of_models(start):
    backend, client = start(upstream_key=KEY, regenerate=1)

    def once(connection):
        backend.replies["/v1/completions"] = (402, {"error": f"no credit for {KEY}"})
        connection.complete([BROKEN])

    backend.replies = {"/v1/completions": once, "/v1/models": (200, {"data": [{"owner": KEY}]})}
    assert client.post(tools=TOOLS).json()["warnings"][0].endswith("no credit for [key]")
    assert client.http.get("/v1/models").json()["data"] == [{"owner": "[key]"}]


def test_a_password_in_the_backends_url_is_a_key_too():
    with scripted(Scripted("vllm")) as backend:
        backend.url = backend.url.replace("//", "//me:pass%40word@")
        backend.replies["/tokenize"] = lambda connection: connection.reply(
            400, f"{connection.headers['authorization']} is pass@word"
        )
        with in_thread(backend, "hermes") as client:
            assert client.post().json()["error"]["message"].endswith("Basic [key] is [key]")


def test_a_key_that_is_a_word_changes_no_answer(start):
    backend, client = start(upstream_key="x")
    backend.script, backend.replies["/infill"] = ["x = 1"], (400, "bad context for x")
    assert client.ask().choices[0].message.content == "x = 1"
    assert "x = 1" in client.http.post("/v1/completions", json={}).text
    assert client.http.post("/infill", json={}).text == "bad context for [key]"


@pytest.mark.parametrize("rest", ["\r", "\0", "\nb", "a" * 9000], ids=range(4))
def test_a_key_in_a_header_that_cannot_be_read_is_not_logged(start, caplog, rest):
    caplog.set_level(logging.DEBUG)
    _, client = start(api_key="s3cret")
    with connect(client) as connection:
        head = f"GET /v1/models HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer s3cret{rest}"
        connection.sendall(f"{head}\r\n\r\n".encode())
        assert b" 400 " in connection.recv(100)
    assert "not valid HTTP" in caplog.text
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize("before", [b"", b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"])
def test_headers_that_never_end_are_closed_at_the_timeout(start, before):
    _, client = start(timeout=0.3)
    with connect(client) as connection:
        connection.sendall(before + b"POST /v1/parse HTTP/1.1\r\nHost: local")
        assert connection.makefile("rb").read().count(b"HTTP/1.1") == bool(before)
