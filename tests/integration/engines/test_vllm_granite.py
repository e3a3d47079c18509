"""A running `vllm serve` with the real Granite weights, started by the README's command."""

import jsonschema
import pytest

from tests.integration.support import servers
from tests.integration.support.clients import ROUTES, Chat
from tests.integration.support.llama import llama_folder
from tests.support.checks import tool_with
from tests.support.engines import documented_command

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = tool_with("get_weather", CITY)
ZONE = {"type": "object", "properties": {"zone": {"enum": ["UTC", "CET"]}}, "required": ["zone"]}
TIME = tool_with("get_time", ZONE | {"additionalProperties": False})


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    _, model, *flags = documented_command("vllm", "README.md")
    assert model == "ibm-granite/granite-4.0-350m"  # which `.ci/setup-llama` has downloaded
    log = tmp_path_factory.mktemp("vllm") / "log"
    with servers.vllm_serve(llama_folder() / "granite", *flags, log=log) as url:
        yield url


@pytest.mark.parametrize(("route", "stream"), ROUTES)
def test_a_two_step_agent_loop(url, route, stream):
    conversation = route(url, stream, "What is the weather in Paris?", [WEATHER])
    first = conversation.ask()
    assert (first.calls, first.finish) == ([("get_weather", {"city": "Paris"})], "tool_calls")
    conversation.answer_calls('{"temperature": 17, "sky": "cloudy"}')
    second = conversation.ask()
    assert (second.pieces, second.finish) == ({}, "stop")
    assert "17" in second.content


@pytest.mark.parametrize(
    ("text", "choice", "strict"),
    [
        ("Say hello.", "required", False),
        ("Say hello.", {"type": "function", "function": {"name": "get_time"}}, False),
        ("What time is it in Tokyo? Use the zone JST.", "auto", True),
    ],
    ids=["required", "named", "strict"],
)
def test_a_constraint_gives_a_valid_call(url, text, choice, strict):
    tools = [{**TIME, "function": TIME["function"] | {"strict": strict}}]
    reply = Chat(url, True, text, tools).ask(choice=choice)
    assert reply.calls
    assert len(reply.calls) == len(reply.pieces)
    for name, arguments in reply.calls:
        assert name == "get_time"
        jsonschema.validate(arguments, TIME["function"]["parameters"])
