"""A scripted MiniMax M3 with its real template, served with no word of which format it writes."""

import pytest

from tests.integration.support import servers
from tests.integration.support.checkpoints import make_checkpoint, script
from tests.integration.support.clients import ROUTES, Chat
from tests.integration.support.scripted_turns import BAD, GOOD, OTHER, TOOLS, Model
from tests.support import shared_data
from tests.support.gateway.running import as_command

MODEL = Model("minimax_m3", "undecided", True)
LEARNED = "uses the built-in format minimax_m3, which reads all"


@pytest.fixture(scope="module")
def vllm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    template = shared_data.read("data/hard_templates/lcpp__MiniMax-M3.jinja")
    with servers.Vllm(folder / "log") as server:
        checkpoint = make_checkpoint(folder / "checkpoint", "minimax_m3", template)
        server.serve(checkpoint, "toolwire_auto", "toolwire_auto")
        yield server


@pytest.fixture(scope="module")
def gateway(vllm):
    with as_command("--upstream", vllm.url) as client:
        client.start_up = client.process.stdout.readline() + client.process.stdout.readline()
        yield client


@pytest.fixture(params=["vllm", "gateway"])
def url(request):
    return request.getfixturevalue(request.param).url


def test_both_say_what_they_have_learned(vllm, gateway):
    assert LEARNED in vllm.log.read_text()
    assert LEARNED in gateway.start_up


@pytest.mark.parametrize(("route", "stream"), ROUTES)
def test_a_turn_comes_back_as_written(url, route, stream):
    reply = route(url, stream, script(MODEL.says("Ok.", GOOD, OTHER)), TOOLS).ask()
    assert (reply.reasoning, reply.content) == ("Plan.", "Ok.")
    assert (reply.calls, reply.finish) == ([GOOD, OTHER], "tool_calls")


def test_a_required_call_keeps_to_its_schema(url):
    tries = script(MODEL.says("No."), MODEL.says(None, BAD), MODEL.says(None, GOOD))
    assert Chat(url, True, tries, TOOLS).ask(choice="required").calls == [GOOD]
