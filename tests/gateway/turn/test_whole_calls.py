"""With no flag, a client gets whole calls or none, and never an error in place of a turn."""

import json

import pytest

from tests.gateway.turn.test_regenerate import BROKEN, FAILED, OSLO, TOOLS, generations, said
from tests.support.gateway.running import HELLO, ROUTES, ending_of, events_of, request_for
from tests.support.gateway.scripted import PATIENCE, in_turn, own_call

STRICT = [{**TOOLS[0], "function": TOOLS[0]["function"] | {"strict": True}}]


def codes(client, completion, stream):
    return [each["code"] for each in (client.chunks[-2] if stream else completion).diagnostics]


@pytest.mark.parametrize("backend_kind", ["vllm", "chat"])
def test_no_part_of_a_cut_call_is_sent(start, protocol, backend_kind):
    backend, client = start(backend_kind)
    backend.ending = "length"
    for end in range(1, OSLO.index("}"), 7):
        backend.script = [*OSLO[:end]]
        text = client.send(protocol, tools=TOOLS, stream=True).text
        assert ending_of(text) == "length"
        assert not any(part in text for part in ('"tool_calls"', "tool_use", "function_call", "<"))


def test_a_call_that_is_held_gives_events_that_say_nothing(start, protocol, monkeypatch):
    monkeypatch.setattr("toolwire._protocols.stream.KeepAlive.SECONDS", 0)
    backend, client = start()
    request = request_for(protocol, tools=TOOLS, stream=True)
    backend.script = in_turn(until_set(backend.waiting), [OSLO])
    text = ""
    with client.http.stream("POST", ROUTES[protocol], json=request) as response:
        for piece in response.iter_text():
            text += piece
            if not backend.waiting.is_set() and text.count("data: {") > 5:
                assert "Oslo" not in text
                backend.waiting.set()
    assert (backend.waiting.is_set(), ending_of(text)) == (True, "ok")
    assert "Oslo" in json.dumps(events_of(text))


def until_set(enough):
    """A call that goes on until the client has had enough signs of life, and then breaks off."""
    yield OSLO[: OSLO.index("slo")]
    for _ in range(PATIENCE * 200):
        if not enough.wait(0.005):
            yield "o"


def test_an_answer_that_only_begins_like_a_call_streams(start):
    backend, client = start()
    code = "```python\n" + "print(1)\n" * 30
    was_in_time = []
    backend.script = [*code, lambda _: was_in_time.append(backend.waiting.wait(PATIENCE)), "```"]
    content = ""
    for chunk in client.sdk.chat.completions.create(
        model="m", messages=HELLO, tools=TOOLS, stream=True
    ):
        if content := content + (chunk.choices[0].delta.content or ""):
            backend.waiting.set()
    assert (was_in_time, content) == ([True], code + "```")


@pytest.mark.parametrize("tools", [TOOLS, STRICT])
def test_a_call_that_fails_twice_is_delivered_with_its_diagnostic(start, stream, tools):
    backend, client = start("chat", None)
    backend.script = [own_call("weather", '{"city": 1}')]
    completion = client.ask(stream, tools=tools)
    assert said(completion) == (None, None, [1])
    assert codes(client, completion, stream) == ["regenerated_call", "invalid_arguments"]
    assert len(generations(backend)) == 2


@pytest.mark.parametrize("backend_kind", ["vllm", "chat"])
def test_a_required_call_is_asked_for_again(start, stream, backend_kind):
    backend, client = start(backend_kind)
    backend.script = in_turn(["No.\n"], [OSLO], ["No."], [])
    assert said(client.ask(stream, tools=TOOLS, tool_choice="required"))[2] == ["Oslo"]
    completion = client.ask(stream, tools=TOOLS, tool_choice="required")
    assert said(completion) == (None, "No.", [])
    assert codes(client, completion, stream) == ["regenerated_call", "constraint_violated"]


def test_a_whole_call_stands_if_its_retry_is_cut(start):
    backend, client = start()

    def cut(connection):
        backend.ending = "length"

    backend.script = in_turn([FAILED["invalid"]], [OSLO[:30], cut])
    (choice,) = client.ask(tools=TOOLS).choices
    assert (choice.finish_reason, len(choice.message.tool_calls)) == ("tool_calls", 1)


@pytest.mark.parametrize("backend_kind", ["llamacpp", "chat"])
@pytest.mark.parametrize("written", [OSLO, BROKEN])
def test_under_tool_choice_none_the_model_answers_in_words(start, stream, backend_kind, written):
    backend, client = start(backend_kind, "qwen3")
    backend.script = in_turn([*f"<think>\nPlan.\n</think>\n\n{written}"], [*"It is cold."])
    completion = client.ask(stream, tools=STRICT, tool_choice="none")
    assert said(completion) == ("Plan.", "It is cold.", [])
    path = "/apply-template" if backend_kind == "llamacpp" else "/v1/chat/completions"
    assert ["tools" in body for asked, body in backend.requests if asked == path] == [True, False]
    assert not any("grammar" in body for body in generations(backend))
