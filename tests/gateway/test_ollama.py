"""Ollama's native route, scripted after what version 0.24 sends."""

import json

import pytest

from tests.gateway.chat.test_chat_backend import IMAGE
from tests.gateway.chat.test_providers import history
from tests.gateway.test_discovery import found
from tests.gateway.turn.test_regenerate import OSLO, TOOLS, said
from tests.support.gateway.scripted import PROBE, Scripted
from toolwire._gateway.ollama.schemas import shown_tools

NATIVE = "/api/chat"
CALL = {"tool_calls": [{"function": {"name": "weather", "arguments": {"city": "Oslo"}}}]}


def turn(*messages, tokens=7):
    lines = [{"message": message, "done": False} for message in messages]
    last = {"done": True, "done_reason": "stop", "prompt_eval_count": 11, "eval_count": tokens}
    return [*lines, last]


@pytest.fixture
def ollama(start):
    """Its `turns` are the lines of each answer."""

    def answer(connection):
        is_probe = backend.body(NATIVE)["messages"] == PROBE
        lines = turn({"content": "ok"}) if is_probe else backend.turns.pop(0)
        connection.reply(200, "".join(json.dumps(line) + "\n" for line in lines))

    backend, client = start("ollama", None)
    backend.replies[NATIVE] = answer
    return backend, client


@pytest.mark.parametrize("models", [[{"id": "m:latest", "owned_by": "library"}], None])
def test_it_is_found_by_itself_even_before_it_has_a_model(models):
    backend = Scripted("ollama")
    backend.replies = {
        "/v1/models": (200, {"data": models}),
        "/api/version": (200, {"version": "0.24.0"}),
    }
    assert found(backend).backend == "ollama"
    assert [path for path, _ in backend.requests] == [*backend.replies]


def test_a_turn_and_its_history(ollama, stream):
    backend, client = ollama
    backend.turns = [turn({"thinking": "Plan."}, {"content": "So."}, CALL, CALL)]
    completion = client.ask(stream, messages=history(reasoning_content="Before."), tools=TOOLS)
    assert said(completion) == ("Plan.", "So.", ["Oslo", "Oslo"])
    assert completion.usage.total_tokens == 18
    _, past, result = backend.body(NATIVE)["messages"]
    assert (past["thinking"], past["tool_calls"][0]["function"]["arguments"]) == ("Before.", {})
    assert result["tool_name"] == "weather"


def test_only_what_the_client_set_overrides_the_modelfile(ollama):
    backend, client = ollama
    backend.turns = [turn({"content": "{}"})] * 2
    client.ask()
    assert backend.body(NATIVE)["options"] == {}
    assert "think" not in backend.body(NATIVE)
    fields = {"top_k": 1, "temperature": 0, "max_tokens": 9, "repetition_penalty": 1.5}
    fields |= {"reasoning_effort": "xhigh", "response_format": {"type": "json_object"}}
    (warning,) = client.post(logit_bias={"1": 1}, **fields).json()["warnings"]
    sent = backend.body(NATIVE)
    assert sent["options"] == {
        "top_k": 1,
        "temperature": 0,
        "num_predict": 9,
        "repeat_penalty": 1.5,
    }
    assert (sent["think"], sent["format"], warning.split()[-1]) == ("high", "json", "logit_bias")


def test_a_full_context_is_an_error_that_agents_know(ollama, protocol):
    backend, client = ollama
    backend.replies[NATIVE] = (400, {"error": "the input length exceeds the context length"})
    backend.replies["/api/ps"] = (200, {"models": [{"name": "m:latest", "context_length": 4096}]})
    error = client.send(protocol, model="m").json()["error"]
    assert (error["code"], "4096 tokens" in error["message"]) == ("context_length_exceeded", True)
    assert (backend.body(NATIVE)["truncate"], backend.body(NATIVE)["shift"]) == (False, False)


@pytest.mark.parametrize("before", [None, "So."])
def test_a_swallowed_call_is_generated_again(ollama, stream, before):
    backend, client = ollama
    backend.turns = [turn({"content": before}, tokens=25), turn(CALL)]
    assert said(client.ask(stream, tools=TOOLS)) == (None, before, ["Oslo"])


def test_a_leak_is_read_and_an_answer_is_left_alone(ollama):
    backend, client = ollama
    backend.turns = [turn({"content": OSLO}), turn({"content": "晴" * 20}, tokens=61)]
    assert said(client.ask(tools=TOOLS)) == (None, None, ["Oslo"])
    assert "diagnostics" not in client.post(tools=TOOLS).json()


def test_a_required_call_is_forced_by_a_schema(ollama):
    backend, client = ollama
    pieces = '{"name": "weather", "argum', 'ents": {"city": "Oslo", "n": 1.10}}'
    backend.turns = [turn({"content": "No."}), turn(*[{"content": piece} for piece in pieces])]
    (call,) = client.ask(tools=TOOLS, tool_choice="required").choices[0].message.tool_calls
    assert call.function.arguments == '{"city": "Oslo", "n": 1.10}'
    (schema,) = backend.body(NATIVE)["format"]["anyOf"]
    assert schema["properties"]["arguments"] == TOOLS[0]["function"]["parameters"]


def test_an_error_or_an_early_end_is_no_answer(ollama):
    backend, client = ollama
    backend.turns = [[{"message": CALL}, {"error": "out of memory"}], [{"message": CALL}]]
    assert [client.outcome("chat", "Hi", TOOLS) for _ in range(2)] == ["backend_error"] * 2


@pytest.mark.parametrize(("able", "images"), [(["vision"], ["AAAA"]), (["completion"], None)])
def test_an_image_arrives_or_is_said_to_be_left_out(ollama, able, images):
    backend, client = ollama
    backend.replies["/api/show"] = (200, {"capabilities": able})
    backend.turns = [turn({"content": "So."})]
    answer = client.post(messages=[{"role": "user", "content": [IMAGE]}]).json()
    assert backend.body(NATIVE)["messages"][0].get("images") == images
    assert ("warnings" in answer) == (not images)


def shown(schema):
    (tool,), _ = shown_tools([{"function": {"name": "f", "parameters": schema}}])
    return tool["function"]


def test_the_model_sees_whole_schemas(ollama):
    place = {"type": "object", "properties": {"zip": {"type": "string", "pattern": "^[0-9]+$"}}}
    properties = {
        "place": {"$ref": "#/$defs/place", "description": "Where."},
        "days": {"type": "array", "items": {"allOf": [{"$ref": "#/$defs/place"}]}},
        "unit": {"oneOf": [{"const": "C"}, {"type": "integer", "minimum": 1, "default": 2}]},
        "any": True,
        "old": {"required": True},
    }
    schema = {"type": "object", "$defs": {"place": place}, "properties": properties}
    backend, client = ollama
    backend.turns = [turn({"content": "So."})]
    tools = [{"type": "function", "function": {"name": "f", "parameters": schema}}]
    (warning,) = client.ask(tools=tools).warnings
    assert warning.endswith("default, minimum, pattern, required")
    zip_code = {"type": "string", "description": 'Schema: {"pattern": "^[0-9]+$"}'}
    count = {"type": "integer", "description": 'Schema: {"minimum": 1, "default": 2}'}
    assert backend.body(NATIVE)["tools"][0]["function"]["parameters"] == {
        "type": "object",
        "properties": {
            "place": {"type": "object", "properties": {"zip": zip_code}, "description": "Where."},
            "days": {"type": "array", "items": place},
            "unit": {"anyOf": [{"enum": ["C"]}, count]},
            "any": {},
            "old": {"description": 'Schema: {"required": true}'},
        },
    }


def test_references_that_recur_or_multiply_stay_references():
    node = {"properties": {"next": {"$ref": "#/$defs/node"}}}
    parameters = shown({"$ref": "#/$defs/node", "$defs": {"node": node}})["parameters"]
    assert "#/$defs/node" in parameters["properties"]["next"]["description"]
    assert parameters["$defs"] == {"node": node}
    levels = {
        f"d{n}": {"properties": {key: {"$ref": f"#/$defs/d{n + 1}"} for key in "abcd"}}
        for n in range(40)
    }
    assert len(json.dumps(shown({"$ref": "#/$defs/d0", "$defs": levels}))) < 300_000
