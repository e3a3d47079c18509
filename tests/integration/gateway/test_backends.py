"""A real llama-server in router mode and a real Ollama, with only `--upstream`."""

import json

import anthropic
import openai
import pytest

from tests.integration.gateway.test_agents import GREEDY, QUESTION, WEATHER
from tests.integration.support.llama import llama_folder, llama_server
from tests.integration.support.ollama import ollama
from tests.support.gateway.running import as_command

OTHER_TEMPLATE = (
    "{% if tools %}{{ tools | tojson }}{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}"
    "{% for c in m.tool_calls or [] %}[USE]{{ c.function.name }}[WITH]"
    "{{ c.function.arguments | tojson }}[USED]{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def tool_with(city, **more):
    parameters = WEATHER["function"]["parameters"] | {"properties": {"city": city}, **more}
    return WEATHER | {"function": WEATHER["function"] | {"parameters": parameters}}


def test_a_router_serves_two_models_with_different_templates(tmp_path):
    (template := tmp_path / "other.jinja").write_text(OTHER_TEMPLATE)
    weights = f"model = {llama_folder() / 'granite.gguf'}\n"
    presets, record = tmp_path / "models.ini", tmp_path / "turns.jsonl"
    presets.write_text(f"[other]\n{weights}chat-template-file = {template}\n[own]\n{weights}")
    tools = [tool_with({"enum": ["Paris"]}, additionalProperties=False)]
    request = GREEDY | {"messages": QUESTION, "tools": tools, "parallel_tool_calls": False}
    with (
        llama_server(presets=presets) as url,
        as_command("--upstream", url, "--record", record, timeout=90) as client,
    ):
        assert {model.status["value"] for model in client.sdk.models.list()} == {"unloaded"}
        # Granite has never seen the other format, so a grammar makes it write that.
        for fields in ({"model": "other", "tool_choice": "required"}, {"model": "own"}):
            (call,) = client.ask(**request | fields).choices[0].message.tool_calls
            assert json.loads(call.function.arguments) == {"city": "Paris"}
        assert client.outcome("chat", model="none") == "backend_rejected"
    other, own, _ = (json.loads(line)["text"] for line in record.read_text().splitlines())
    assert ("[USE]get_weather[WITH]" in other, "<tool_call>" in own) == (True, True)


@pytest.fixture(scope="module")
def client():
    with (
        ollama(temperature=0, num_ctx=512) as url,
        as_command("--upstream", url, timeout=300) as client,
    ):
        client.upstream = url
        yield client


def test_ollama_keeps_its_modelfiles_sampling(client):
    def answers(**fields):
        request = {"messages": [{"role": "user", "content": "Invent a word."}], "max_tokens": 10}
        turns = (client.ask(seed=seed, **request, **fields) for seed in (1, 2, 3))
        return {turn.choices[0].message.content for turn in turns}

    answers()  # so that the next ones all find the same cache
    assert len(greedy := answers()) == 1
    assert len(answers(temperature=2)) > 1
    assert answers(temperature=2, extra_body={"top_k": 1}) == greedy


def test_ollama_refuses_a_history_that_does_not_fit(client):
    past = [{"role": "user", "content": "a " * 600}, {"role": "assistant", "content": "Yes."}]
    with pytest.raises(openai.BadRequestError, match="512 tokens") as raised:
        client.ask(messages=past + QUESTION)
    assert raised.value.code == "context_length_exceeded"
    with pytest.raises(anthropic.BadRequestError, match="prompt is too long"):
        client.message(True, messages=past + QUESTION)


def test_ollama_is_made_to_call_a_tool_whose_schema_has_references(client):
    tools = [tool_with({"$ref": "#/$defs/city"}, **{"$defs": {"city": {"const": "zq"}}})]
    joke = [{"role": "user", "content": "Say hello. Use no tool."}]
    answer = client.ask(**GREEDY, messages=joke, tools=tools, tool_choice="required")
    (call,) = answer.choices[0].message.tool_calls
    assert json.loads(call.function.arguments) == {"city": "zq"}
    assert [found["code"] for found in answer.diagnostics] == ["regenerated_call"]
