"""Real SDKs, the gateway with only `--upstream`, and Granite in each real backend."""

import asyncio
import json
import re
import subprocess
from contextlib import contextmanager, nullcontext

import agents
import httpx2
import openai
import pytest

from tests.integration.support.llama import llama_server
from tests.integration.support.ollama import LEAKING_TEMPLATE, ollama
from tests.support.gateway.running import TOOLWIRE, as_command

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
GREEDY = {"model": "m", "temperature": 0, "max_tokens": 100}
COLD = {"extra_body": {"temperature": 0}}

CHOICES = {
    "llama-server": ("the backend is llamacpp", "the built-in format granite4"),
    "vllm": ("the backend is vllm", "the built-in format granite4"),
    "ollama": ("the backend is ollama", "for each turn"),
    "ollama-leaking": ("the backend is ollama", "for each turn"),
}


@contextmanager
def backend(name, request):
    if name == "vllm":
        server = nullcontext(request.getfixturevalue("vllm").url)
    elif name == "llama-server":
        server = llama_server()
    else:
        server = ollama(LEAKING_TEMPLATE) if name == "ollama-leaking" else ollama()
    with server as url:
        yield url


@pytest.fixture(scope="module", params=CHOICES)
def client(request):
    with (
        backend(request.param, request) as url,
        as_command("--upstream", url, timeout=300) as client,
    ):
        client.backend, client.upstream = request.param, url
        yield client


def test_it_says_what_it_chose_and_the_doctor_agrees(client):
    for choice in CHOICES[client.backend]:
        assert choice in client.process.stdout.readline()
    doctor = subprocess.run(
        [*TOOLWIRE, "doctor", "--upstream", client.upstream], capture_output=True, text=True
    )
    assert doctor.returncode == 0, doctor.stdout + doctor.stderr


def test_only_the_leaking_ollama_leaves_calls_in_its_content(client):
    request = GREEDY | {"messages": QUESTION, "tools": [WEATHER]}
    if client.backend == "vllm":  # started without a parser, it refuses tools
        assert client.http.post(f"{client.upstream}/v1/chat/completions", json=request).is_error
        return
    answer = client.http.post(f"{client.upstream}/v1/chat/completions", json=request).json()
    content = answer["choices"][0]["message"]["content"] or ""
    assert ("<tool_call>" in content) == (client.backend == "ollama-leaking")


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


def prompt_tokens(message):
    """Messages counts the cached ones apart."""
    return message.usage.input_tokens + (message.usage.cache_read_input_tokens or 0)


@pytest.mark.parametrize("streamed", [False, True])
def test_the_same_loop_in_messages(client, streamed):
    first = client.message(streamed, messages=QUESTION, **ANTHROPIC, **COLD)
    (call,) = [block for block in first.content if block.type == "tool_use"]
    assert (first.stop_reason, call.name, list(call.input)) == ("tool_use", "get_weather", ["city"])
    count = client.anthropic.messages.count_tokens(model="m", messages=QUESTION, **ANTHROPIC)
    assert count.input_tokens == prompt_tokens(first)

    result = {"type": "tool_result", "tool_use_id": call.id, "content": RESULT}
    turns = [{"role": "assistant", "content": first.content}, {"role": "user", "content": [result]}]
    second = client.message(streamed, messages=QUESTION + turns, **ANTHROPIC, **COLD)
    assert (second.stop_reason, [block.type for block in second.content]) == ("end_turn", ["text"])
    assert prompt_tokens(second) > prompt_tokens(first) + first.usage.output_tokens


@pytest.mark.parametrize("streamed", [False, True])
def test_the_same_loop_in_responses(client, streamed):
    tools = [{"type": "function", **FUNCTION}]
    first = client.response(streamed, input=QUESTION, tools=tools, **COLD)
    (call,) = [item for item in first.output if item.type == "function_call"]
    assert (call.name, list(json.loads(call.arguments))) == ("get_weather", ["city"])

    result = {"type": "function_call_output", "call_id": call.call_id, "output": RESULT}
    second = client.response(
        streamed, input=[*QUESTION, *first.output, result], tools=tools, **COLD
    )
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
            agent = agents.Agent(
                "weather",
                model=api("m", sdk),
                tools=[get_weather],
                model_settings=agents.ModelSettings(temperature=0, max_tokens=100),
            )
            if not streamed:
                return await agents.Runner.run(agent, QUESTION)
            result = agents.Runner.run_streamed(agent, QUESTION)
            assert [event async for event in result.stream_events()]
            return result

    result = asyncio.run(run())
    assert len(cities) == 1
    assert len(result.raw_responses) == 2
    assert result.final_output


def test_what_raw_completions_cannot_carry(client):
    request = {"messages": QUESTION, "tools": [WEATHER], "logprobs": True}
    for streamed in (False, True):
        (choice,) = turn(client, streamed, **request).choices
        assert choice.message.tool_calls[0].function.name == "get_weather"
        if client.backend != "ollama":  # which gives none for a call that it has parsed
            assert "Paris" in "".join(each.token for each in choice.logprobs.content)


def test_a_final_message_is_continued_up_to_a_stop_sequence(client):
    messages = [{"role": "user", "content": "Count from 1 to 9."}]
    messages.append({"role": "assistant", "content": "1, 2, 3,"})
    message = client.message(True, messages=messages, stop_sequences=["6"], **COLD)
    if "ollama" in client.backend:  # whose template decides, and which names no stop sequence
        assert "6" not in message.content[0].text
    else:
        assert (message.content[0].text, message.stop_sequence) == (" 4, 5, ", "6")
        assert message.usage.output_tokens == 8


def test_a_call_that_fails_its_schema_is_generated_again(client):
    """The model writes the city as the user did, which the schema does not allow."""
    city = {"type": "string", "pattern": "^[A-Z]{3}$"}
    tool = WEATHER | {
        "function": FUNCTION
        | {"parameters": FUNCTION["parameters"] | {"properties": {"city": city}}}
    }
    before = client.metric("toolwire_regenerations_total")
    answer = turn(client, False, messages=QUESTION, tools=[tool])
    assert client.metric("toolwire_regenerations_total") == before + 1
    with as_command("--upstream", client.upstream, "--regenerate", 0, timeout=300) as hasty:
        once = turn(hasty, False, messages=QUESTION, tools=[tool])
    assert answer.usage.prompt_tokens > once.usage.prompt_tokens * 1.9
    if "ollama" not in client.backend:  # which has no grammar, so the model may fail again
        (call,) = answer.choices[0].message.tool_calls
        assert re.fullmatch(city["pattern"], json.loads(call.function.arguments)["city"])
