"""Providers' reasoning and fields, before backends that answer in their published words."""

import pytest

from tests.gateway.turn.test_regenerate import TOOLS, generations, said
from tests.support.gateway.running import HELLO
from tests.support.gateway.scripted import CHAT, delta, own_call
from toolwire._gateway.chat.providers import provider_of, reasoning_fields
from toolwire._gateway.task import Task

CALL = {"id": "a", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "Sleet."}
DEEPSEEK = "The `reasoning_content` in the thinking mode must be passed back to the API."
MOONSHOT = "thinking is enabled but reasoning_content is missing in assistant tool call message"


def history(**fields):
    return [*HELLO, {"role": "assistant", "content": "", "tool_calls": [CALL], **fields}, RESULT]


def refusing(backend, fault, script=("So.",)):
    """`fault` gives the words of a refusal, for a request that gets one."""

    def answer(connection):
        if words := fault(backend.body()):
            return connection.reply(400, {"error": {"message": words}})
        return connection.complete(script)

    backend.replies[CHAT] = answer


def test_an_empty_reasoning_is_kept_but_shown_to_no_template(start):
    backend, client = start("chat", None)
    client.ask(messages=history(reasoning_content=""))
    assert backend.body()["messages"] == history(reasoning_content="")
    backend, client = start("llamacpp")
    client.ask(messages=history(reasoning_content="", reasoning_details=[{"text": "a"}]))
    assert "reasoning" not in backend.prompt()


@pytest.mark.parametrize(("words", "filler"), [(DEEPSEEK, ""), (MOONSHOT, " ")])
def test_missing_reasoning_is_added_and_the_rest_is_kept(start, words, filler):
    def fault(body):
        turns = [message for message in body["messages"] if "tool_calls" in message]
        return any(t.get("reasoning_content") not in ("Plan.", filler) for t in turns) and words

    backend, client = start("chat", None)
    refusing(backend, fault)
    messages = history(reasoning_content="Plan.") + history()
    assert "warnings" not in client.post(messages=messages, thinking={"type": "enabled"}).json()
    sent = backend.body()
    assert sent["messages"] == messages[:3] + history(reasoning_content=filler)
    assert (sent["thinking"], len(generations(backend))) == ({"type": "enabled"}, 2)


def test_a_refusal_that_nothing_cures_is_passed_on(start):
    backend, client = start("chat", None)
    refusing(backend, lambda body: DEEPSEEK)
    assert DEEPSEEK in client.post(messages=history(reasoning_content="Plan.") + history()).text
    assert all("Plan." in str(body) for body in generations(backend))


def test_a_clients_own_switches_arrive(start):
    backend, client = start("chat", None)
    for fields in (
        {"thinking": {"type": "enabled", "keep": "all"}},
        {"reasoning": {"enabled": True, "max_tokens": 99}},
        {"reasoning_split": True},
    ):
        client.post(**fields)
        assert {k: v for k, v in backend.body().items() if "ing" in k} == fields
    client.message(thinking={"type": "disabled"})
    sent = backend.body()
    assert (sent["thinking"], sent["reasoning"]) == ({"type": "disabled"}, {"enabled": False})


def test_only_the_switch_that_is_refused_is_left_out(start):
    backend, client = start("chat", None)
    words = "thinking options type cannot be disabled when reasoning_effort is set"
    refusing(backend, lambda body: "reasoning_effort" in body and words)
    client.message(thinking={"type": "disabled"})
    assert backend.body()["thinking"] == {"type": "disabled"}


@pytest.mark.parametrize(
    ("host", "task", "expected"),
    [
        ("api.deepseek.com", {"reasoning_effort": "none"}, {"thinking": {"type": "disabled"}}),
        ("api.moonshot.ai", {"reasons": True}, {"thinking": {"type": "enabled"}}),
        (
            "openrouter.ai",
            {"reasons": True, "reasoning_effort": "low"},
            {"reasoning": {"enabled": True, "effort": "low"}},
        ),
    ],
)
def test_a_known_provider_gets_only_its_own_switch(host, task, expected):
    provider = provider_of(host, "m", "")
    assert reasoning_fields(Task(model="m", messages=[], **task), provider) == expected


def test_reasoning_that_came_in_the_content_goes_back_there(start, stream):
    backend, client = start("chat", None)
    text = "<think>\nPlan.\n</think>\n\nSo."
    backend.script = [*text]
    message = client.ask(stream).choices[0].message
    assert (message.reasoning_content.strip(), message.content.strip()) == ("Plan.", "So.")
    client.ask(messages=[*HELLO, message, *HELLO])
    assert backend.body()["messages"][1] == {"role": "assistant", "content": text}


def test_reasoning_details_go_both_ways(start, stream):
    def block(**fields):
        return {"type": "reasoning.text", "index": 0, **fields}

    secret = {"type": "reasoning.encrypted", "index": 1, "data": "AAAA"}
    pieces = [block(text="Pl"), block(text="an.", signature=None), block(signature="s"), secret]
    backend, client = start("chat", None)
    backend.script = [delta(reasoning_details=[piece]) for piece in pieces]
    backend.script.append(own_call("weather", '{"city": "Oslo"}', id="a"))
    completion = client.ask(stream, tools=TOOLS)
    assert said(completion) == ("Plan.", None, ["Oslo"])
    client.ask(messages=[*HELLO, completion.choices[0].message, RESULT])
    sent = backend.body()["messages"][1]
    assert sent["reasoning_details"] == [block(text="Plan.", signature="s"), secret]
    assert "reasoning_content" not in sent


def test_lm_studio_gets_a_choice_and_a_format_that_it_takes(start):
    def fault(body):
        if isinstance(body.get("tool_choice"), dict):
            return "Invalid tool_choice type: 'object'. Supported string values: none, auto"
        is_refused = body.get("response_format") == {"type": "json_object"}
        return is_refused and "'response_format.type' must be 'json_schema' or 'text'"

    backend, client = start("chat", None)
    refusing(backend, fault, [own_call("weather", '{"city": "Oslo"}')])
    tools = [*TOOLS, {"type": "function", "function": {"name": "other"}}]
    choice = {"type": "function", "function": {"name": "weather"}}
    assert said(client.ask(tools=tools, tool_choice=choice))[2] == ["Oslo"]
    assert (backend.body()["tools"], backend.body()["tool_choice"]) == (TOOLS, "required")
    refusing(backend, fault, ["{}"])
    assert said(client.ask(response_format={"type": "json_object"}))[1] == "{}"
    assert backend.body()["response_format"]["json_schema"]["schema"]["type"] == "object"


def test_only_mlx_lm_is_sent_a_limit(start):
    backend, client = start("chat", None)
    client.ask()
    assert "max_tokens" not in backend.body()
    client.ask(model="mlx-community/Qwen3-8B-4bit")
    assert backend.body()["max_tokens"] > 512
    backend.probe = [delta(content="ok") | {"system_fingerprint": "0.30.0-0.30.1-macOS-15.5-arm64"}]
    client.ask(model="other")
    assert backend.body()["max_tokens"] > 512
