"""The real SDK, the gateway, a real llama-server and Granite. Its wording varies, its form not."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Literal

import agents
import anthropic
import httpx2
import openai
import pydantic
import pytest
from gateway.running import MANUAL, TOOLWIRE, as_command, documented
from llama import llama_folder, llama_server

WEATHER = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Get the current weather in a city.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string"}},
            "required": ["city"],
        },
    },
}
QUESTION = [{"role": "user", "content": "What is the weather in Paris?"}]
GREEDY = {"model": "granite", "temperature": 0, "max_tokens": 100}


@pytest.fixture(scope="module")
def flags():
    """Those of the manual's recipe. The probe sets neither a temperature nor a limit."""
    _, _, rest = " ".join(documented("llama/env/bin/llama-server")).partition("--port 8080")
    assert documented("toolwire doctor") == documented("toolwire serve")
    with llama_server(*rest.split(), "--temp", "0", "-n", "200") as url:
        yield [*documented("toolwire serve"), "--upstream", url]


@pytest.fixture(scope="module")
def client(flags):
    with as_command(*flags, timeout=300) as client:
        yield client


def turn(client, streamed, **request):
    if not streamed:
        return client.sdk.chat.completions.create(**GREEDY | request)
    options = {"stream_options": {"include_usage": True}}
    with client.sdk.chat.completions.stream(**GREEDY | request | options) as stream:
        return stream.get_final_completion()


@pytest.mark.parametrize("streamed", [False, True])
def test_an_agent_calls_a_tool_and_answers_from_its_result(client, streamed):
    first = turn(client, streamed, messages=QUESTION, tools=[WEATHER])
    (call,) = first.choices[0].message.tool_calls
    assert first.choices[0].finish_reason == "tool_calls"
    assert call.function.name == "get_weather"
    assert json.loads(call.function.arguments) == {"city": "Paris"}

    result = {"role": "tool", "tool_call_id": call.id, "content": "It is 17 degrees and foggy."}
    history = [*QUESTION, first.choices[0].message, result]
    second = turn(client, streamed, messages=history, tools=[WEATHER])
    assert second.choices[0].finish_reason == "stop"
    assert "17" in second.choices[0].message.content
    assert second.usage.prompt_tokens > first.usage.total_tokens > first.usage.prompt_tokens > 0


FUNCTION = WEATHER["function"]
RESULT = "It is 17 degrees and foggy."
ANTHROPIC = {
    "tools": [
        {
            "name": FUNCTION["name"],
            "description": FUNCTION["description"],
            "input_schema": FUNCTION["parameters"],
        }
    ]
}


@pytest.mark.parametrize("streamed", [False, True])
def test_the_same_loop_in_messages(client, streamed):
    first = client.message(streamed, messages=QUESTION, **ANTHROPIC)
    (call,) = [block for block in first.content if block.type == "tool_use"]
    assert (first.stop_reason, call.name, list(call.input)) == ("tool_use", "get_weather", ["city"])
    count = client.anthropic.messages.count_tokens(model="m", messages=QUESTION, **ANTHROPIC)
    assert count.input_tokens == first.usage.input_tokens

    result = {"type": "tool_result", "tool_use_id": call.id, "content": RESULT}
    turns = [{"role": "assistant", "content": first.content}, {"role": "user", "content": [result]}]
    second = client.message(streamed, messages=QUESTION + turns, **ANTHROPIC)
    assert (second.stop_reason, [block.type for block in second.content]) == ("end_turn", ["text"])
    assert second.usage.input_tokens > first.usage.input_tokens + first.usage.output_tokens


@pytest.mark.parametrize("streamed", [False, True])
def test_the_same_loop_in_responses(client, streamed):
    tools = [{"type": "function", **FUNCTION}]
    first = client.response(streamed, input=QUESTION, tools=tools)
    (call,) = [item for item in first.output if item.type == "function_call"]
    assert (call.name, list(json.loads(call.arguments))) == ("get_weather", ["city"])

    result = {"type": "function_call_output", "call_id": call.call_id, "output": RESULT}
    second = client.response(streamed, input=[*QUESTION, *first.output, result], tools=tools)
    assert (second.status, [item.type for item in second.output]) == ("completed", ["message"])
    assert second.usage.input_tokens > first.usage.total_tokens


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("api", [agents.OpenAIResponsesModel, agents.OpenAIChatCompletionsModel])
def test_the_same_loop_in_openai_agents(client, api, streamed):
    agents.set_tracing_disabled(True)
    cities = []

    @agents.function_tool
    def get_weather(city: str) -> str:
        """Get the current weather in a city."""
        cities.append(city)
        return RESULT

    async def run():
        http = httpx2.AsyncClient(trust_env=False, timeout=300)
        async with openai.AsyncOpenAI(
            base_url=f"{client.url}/v1", api_key="-", http_client=http
        ) as sdk:
            agent = agents.Agent("weather", model=api("granite", sdk), tools=[get_weather])
            if not streamed:
                return await agents.Runner.run(agent, QUESTION)
            result = agents.Runner.run_streamed(agent, QUESTION)
            assert [event async for event in result.stream_events()]
            return result

    result = asyncio.run(run())
    assert len(cities) == 1
    assert len(result.raw_responses) == 2
    assert result.final_output


def test_limits_in_messages_and_responses(client):
    stopped = client.message(messages=QUESTION, stop_sequences=["zq", "city"], **ANTHROPIC)
    assert (stopped.stop_reason, stopped.stop_sequence) == ("stop_sequence", "city")
    with pytest.raises(anthropic.BadRequestError, match=r"too long: \d+ tokens > 4096 maximum"):
        client.message(True, messages=[{"role": "user", "content": "a " * 5000}])
    assert client.response(True, input="a " * 5000).error.code == "context_length_exceeded"


def test_the_manuals_agent(client, capsys):
    (example,) = re.findall(r"^```python\n(.*?)^```", MANUAL, re.S | re.M)
    exec(example.replace("http://127.0.0.1:8400", client.url), {})
    assert "17" in capsys.readouterr().out


def test_tool_choice_overrules_the_model(client):
    refused = turn(client, True, messages=QUESTION, tools=[WEATHER], tool_choice="none").choices[0]
    assert not refused.message.tool_calls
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
