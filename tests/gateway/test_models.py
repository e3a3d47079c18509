"""One gateway, many models."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.gateway.test_commands import Model
from tests.gateway.turn.test_regenerate import TOOLS, said
from tests.support.gateway.running import serving
from tests.support.gateway.scripted import CHAT, Scripted, own_call, scripted
from toolwire import get_format
from toolwire._cli.backend_options import set_up
from toolwire._gateway import models
from toolwire._gateway.discovery import Discovery, FoundFormat
from toolwire._gateway.doctor import CALL_HISTORY

WRITES = {
    "hermes": Model.writes,
    "mistral": "[TOOL_CALLS]{name}[ARGS]{arguments}",
    None: "",
}
OSLO = (None, None, ["Oslo"])


class Several(Model):
    """`formats` has each model's, by its name."""

    def __init__(self, kind, formats, **card):
        super().__init__(kind)
        self.formats, self.card = formats, {"owned_by": kind} | card
        self.chat = [own_call("weather", '{"city": "Oslo"}')]

    def answer(self, path, body):
        if path == "/v1/models":
            return {"data": [{"id": name, **self.card} for name in self.formats]}
        return super().answer(path, body)

    def writes_of(self, body):
        return WRITES[self.formats.get(body["model"], "hermes")]

    def render(self, body):
        return Model(self.kind, writes=self.writes_of(body)).render(body)

    def generate(self, body):
        return [self.writes_of(body).format(name="weather", arguments='{"city": "Oslo"}')]


@pytest.fixture
def serve():
    """A gateway with only `--upstream`."""
    with ExitStack() as stack:

        def serve(backend):
            flags = {"format": None, "backend": None, "chat_template": None, "timeout": 30}
            setup = set_up(upstream=stack.enter_context(scripted(backend)).url, **flags)
            return stack.enter_context(serving(setup.generator))

        yield serve


@pytest.fixture
def searches(monkeypatch):
    """The models whose format is looked for. It is then looked up, since learning is slow."""

    def look_up(discovery, kind):
        searched.append(discovery.model)
        return FoundFormat(get_format(look_up.formats.get(discovery.model, "hermes")), "a format")

    searched = []
    monkeypatch.setattr(Discovery, "format", look_up)
    return searched


def with_formats(kind, formats, **card):
    Discovery.format.formats = formats
    return Several(kind, formats, **card)


def test_each_has_its_own_format_or_the_chat_route(serve):
    backend = Several("llamacpp", {"a": "hermes", "b": "mistral", "c": None}, status={})
    client = serve(backend)
    assert [path for path, _ in backend.requests] == ["/v1/models"]  # so none was loaded
    for model, route in zip("abca", ["/completion"] * 2 + [CHAT, "/completion"], strict=True):
        assert said(client.ask(model=model, tools=TOOLS)) == OSLO
        assert backend.requests[-1][0] == route
    assert ("/props?model=b", None) in backend.requests


@pytest.mark.parametrize("kind", ["vllm", "sglang", "llamacpp"])
def test_a_format_is_found_once_and_again_when_the_model_changes(serve, searches, kind):
    backend = with_formats(kind, {"m": "hermes"})
    client = serve(backend)
    for format, count in (("hermes", 1), ("mistral", 2), ("hermes", 2)):
        backend.formats["m"] = format
        with ThreadPoolExecutor(3) as pool:
            answers = pool.map(lambda _: said(client.ask(tools=TOOLS)), range(3))
            assert ([*answers], len(searches)) == ([OSLO] * 3, count)


def test_names_that_clients_make_up_cost_no_search_and_little_memory(serve, searches, monkeypatch):
    monkeypatch.setattr(models, "MAX_NAMES", 2)
    backend = with_formats("llamacpp", {"m": "hermes"})
    client = serve(backend)
    for name in "abcda":
        assert said(client.ask(model=name, tools=TOOLS)) == OSLO
    listings = [path for path, _ in backend.requests if path == "/v1/models"]
    assert (searches, len(listings)) == (["m"], 1 + 5)  # `a` had been forgotten


@pytest.mark.parametrize(
    ("status", "words", "code"),
    [(503, "Loading model", "backend_busy"), (500, "model name=a failed to load", "backend_error")],
)
def test_a_model_that_is_not_loaded_settles_nothing(serve, searches, status, words, code):
    backend = with_formats("llamacpp", {"a": "mistral"}, status={})
    client = serve(backend)
    backend.replies["/apply-template"] = (status, {"error": words})
    assert (client.outcome("chat", model="a"), searches) == (code, [])
    backend.replies.clear()
    assert said(client.ask(model="a", tools=TOOLS)) == OSLO


def test_behind_llama_swap_the_kind_waits_for_first_use_too(serve, searches):
    backend = with_formats("vllm", {"a": "mistral"}, owned_by="llama-swap")
    client = serve(backend)
    assert len(backend.requests) == 1
    assert said(client.ask(model="a", tools=TOOLS)) == OSLO
    assert backend.requests[-1][0] == "/v1/completions"


def test_a_backend_that_renders_nothing_is_served_by_its_chat_route(serve):
    backend = Scripted("chat")
    backend.replies["/v1/models"] = (200, {"data": [{"id": "m", "owned_by": "vllm"}]})
    assert said(serve(backend).ask())[1] == "Hello."


@pytest.mark.parametrize("card", [{}, {"status": {}}], ids=["at the start", "on first use"])
def test_a_failure_during_the_search_settles_nothing(serve, monkeypatch, card):
    def render(connection):
        body = backend.body("/apply-template")
        if is_failing and body["messages"] != CALL_HISTORY:  # all but the fingerprint
            return connection.reply(500, {"error": "Out of memory"})
        return connection.reply(200, {"prompt": backend.render(body)})

    monkeypatch.setattr(models, "UNSETTLED_SECONDS", 0)
    backend, is_failing = Several("llamacpp", {"m": "hermes"}, **card), True
    backend.replies["/apply-template"] = render
    client = serve(backend)
    assert (said(client.ask(tools=TOOLS)), backend.requests[-1][0]) == (OSLO, CHAT)
    is_failing = False
    assert (said(client.ask(tools=TOOLS)), backend.requests[-1][0]) == (OSLO, "/completion")
    backend.requests.clear()
    client.ask(tools=TOOLS)
    assert ("/props?model=m", None) not in backend.requests
