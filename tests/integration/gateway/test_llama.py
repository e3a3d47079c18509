"""The real SDK, the gateway, a real llama-server and Granite. Its wording varies, its form not."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Literal

import anthropic
import openai
import pydantic
import pytest

from tests.integration.gateway.test_agents import ANTHROPIC, GREEDY, QUESTION, WEATHER, turn
from tests.integration.support.frameworks import with_langchain, with_pydantic_ai
from tests.integration.support.llama import llama_folder, llama_server
from tests.support.gateway.running import MANUAL, TOOLWIRE, as_command, documented


@pytest.fixture(scope="module")
def flags():
    """Those of the manual's recipe. The probe sets neither a temperature nor a limit."""
    _, _, rest = " ".join(documented("llama-server")).partition("--port 8080")
    assert documented("toolwire doctor") == documented("toolwire serve")
    with llama_server(*rest.split(), "--temp", "0", "-n", "200") as url:
        yield [*documented("toolwire serve"), "--upstream", url]


@pytest.fixture(scope="module")
def client(flags):
    with as_command(*flags, timeout=300) as client:
        yield client


def test_limits_in_messages_and_responses(client):
    stopped = client.message(messages=QUESTION, stop_sequences=["zq", "city"], **ANTHROPIC)
    assert (stopped.stop_reason, stopped.stop_sequence) == ("stop_sequence", "city")
    with pytest.raises(anthropic.BadRequestError, match=r"too long: \d+ tokens > 4096 maximum"):
        client.message(True, messages=[{"role": "user", "content": "a " * 5000}])
    assert client.response(True, input="a " * 5000).error.code == "context_length_exceeded"


@pytest.mark.parametrize("example", re.findall(r"^```python\n(.*?)^```", MANUAL, re.S | re.M))
def test_the_manuals_agents(client, capsys, example):
    def get_weather(city: str) -> str:
        """Get the current weather in a city."""
        return "17 degrees, foggy"

    exec(example.replace("http://127.0.0.1:8400", client.url), {"get_weather": get_weather})
    assert "17" in capsys.readouterr().out


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("run", [with_langchain, with_pydantic_ai])
def test_a_frameworks_tool_loop(client, run, streamed):
    cities = []

    def get_weather(city: str) -> str:
        """Get the current weather in a city."""
        cities.append(city)
        return "17 degrees, foggy"

    assert "17" in run(client.url, QUESTION[0]["content"], [get_weather], stream=streamed)
    assert cities == ["Paris"]


def test_several_choices_under_a_clients_own_grammar():
    fields = {"n": 2, "extra_body": {"grammar": 'root ::= "zq"', "max_tokens": -1}}
    with llama_server("-np", "2") as url, as_command("--upstream", url) as client:
        for streamed in (False, True):
            completion = client.ask(streamed, **fields)
            assert [choice.message.content for choice in completion.choices] == ["zq", "zq"]


def test_tool_choice_overrules_the_model(client):
    refused = turn(client, True, messages=QUESTION, tools=[WEATHER], tool_choice="none").choices[0]
    assert not refused.message.tool_calls
    assert "<" not in refused.message.content
    joke = [{"role": "user", "content": "Tell me a joke."}]
    options = {"tool_choice": "required", "parallel_tool_calls": False}
    forced = turn(client, True, messages=joke, tools=[WEATHER], **options).choices[0]
    assert [call.function.name for call in forced.message.tool_calls] == ["get_weather"]


class Forecast(pydantic.BaseModel):
    sky: Literal["zq-clear", "zq-cloudy"]


def test_the_sdk_parses_structured_output_and_strict_calls(client):
    parse = client.sdk.chat.completions.parse
    answer = parse(**GREEDY, messages=QUESTION, response_format=Forecast)
    assert isinstance(answer.choices[0].message.parsed, Forecast)
    tools = [openai.pydantic_function_tool(Forecast)]
    choice = {"type": "function", "function": {"name": "Forecast"}}
    called = parse(**GREEDY, messages=QUESTION, tools=tools, tool_choice=choice)
    assert isinstance(called.choices[0].message.tool_calls[0].function.parsed_arguments, Forecast)


def test_limits(client):
    request = {"messages": QUESTION, "tools": [WEATHER]}
    for limit, reason in (({"max_tokens": 14}, "length"), ({"stop": "city"}, "stop")):
        (choice,) = turn(client, False, **request, **limit).choices
        assert (choice.finish_reason, choice.message.content) == (reason, None)
        assert not choice.message.tool_calls
    with pytest.raises(openai.BadRequestError) as raised:
        turn(client, True, messages=[{"role": "user", "content": "a " * 5000}])
    assert raised.value.code == "context_length_exceeded"


def test_a_limit_inside_a_character(client):
    bias = {"9468": 100}  # the first two bytes of an emoji
    for streamed in (False, True):
        (choice,) = client.ask(streamed, max_tokens=1, logit_bias=bias).choices
        assert choice.finish_reason == "length"


def test_the_models_template_file_gives_the_same_prompt(flags, client):
    request = {"messages": QUESTION, "tools": [WEATHER]}
    template = llama_folder() / "granite/chat_template.jinja"
    with as_command(*flags, "--chat-template", template, timeout=300) as own:
        ours, theirs = turn(own, False, **request), turn(client, False, **request)
    assert ours.usage.prompt_tokens == theirs.usage.prompt_tokens
    assert ours.choices[0].message.tool_calls[0].function.name == "get_weather"


def test_doctor(flags):
    def doctor(*more):
        return subprocess.run([*TOOLWIRE, "doctor", *flags, *more], capture_output=True, text=True)

    right, wrong = doctor(), doctor("--format", "llama3_json")
    assert [line.split()[0] for line in right.stdout.splitlines()] == ["ok"] * 4
    assert (right.returncode, wrong.returncode) == (0, 1)
    assert "granite4" in wrong.stdout.partition("Fix: Use --format")[2]


def test_canitoolcall_finds_only_the_models_own_mistake(flags):
    probe = [Path(sys.executable).with_name("canitoolcall"), "probe", "--model", "granite"]
    probe += ["--concurrency=1", "--timeout=300", "--json=-"]
    with as_command(*flags, "--always-constrain") as client:
        report = subprocess.run([*probe, f"--base-url={client.url}/v1"], capture_output=True)
    outcomes = json.loads(report.stdout)["outcomes"]
    assert len(outcomes) == 27
    for outcome in outcomes:
        assert not outcome["warnings"], outcome
        # Granite writes other words than it was given, through llama-server's chat route too.
        if outcome["status"] != "pass":
            assert outcome["scenario_id"] == "unicode-args", outcome
            assert outcome["detail"].startswith("argument values lost"), outcome
