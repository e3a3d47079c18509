"""`--backend chat`."""

import json
import threading

import pytest

from tests.gateway.turn.test_regenerate import BROKEN, OSLO, ROME, TOOLS, generations, said
from tests.support.extent import by_extent
from tests.support.gateway.running import full_only
from tests.support.gateway.scripted import PATIENCE, delta, in_turn, own_call
from tests.support.kinds import TRIED_WITH_CALLS
from toolwire import get_format, render

HELLO = [{"role": "user", "content": "Hi"}]
URL = "data:image/png;base64,AAAA"
IMAGE = {"type": "image_url", "image_url": {"url": URL}}


def thought(text, field="reasoning"):
    return [delta(**{field: char}) for char in text]


def test_its_own_calls_pass_through(start, stream):
    backend, client = start("chat", None)
    backend.script = [
        *thought("Plan.\n"),
        "\nSo.",
        own_call("weather", '{"city"', id="a"),
        own_call("weather", "", 1, "b"),
        own_call(None, ':"Oslo", "n":1.10}'),
        own_call(None, '{"city": "Rome"}', 1),
        own_call("weather", {"city": "Bern"}, 1, "c"),
    ]
    completion = client.ask(stream, tools=TOOLS)
    assert said(completion) == ("Plan.\n", "\nSo.", ["Oslo", "Rome", "Bern"])
    (choice,) = completion.choices
    assert [call.id for call in choice.message.tool_calls] == ["a", "b", "c"]
    assert choice.message.tool_calls[0].function.arguments == '{"city":"Oslo", "n":1.10}'
    assert (choice.finish_reason, completion.usage.total_tokens) == ("tool_calls", 18)
    assert backend.body()["tools"] == TOOLS


@pytest.mark.parametrize(
    ("arguments", "ending", "expected", "code"),
    [
        ('{"city": "Os\nlo"}', "stop", (None, ["Os\nlo"]), "unescaped_control"),
        ('"{\\"city\\": \\"Oslo\\"}"', "stop", (None, ["Oslo"]), "arguments_as_string"),
        ('{"city": "Oslo"', "stop", ('weather {"city": "Oslo"', []), "malformed_call"),
        ('{"city": "Oslo"', "length", (None, []), "truncated_call"),
        ("", "length", (None, []), "truncated_call"),
    ],
)
def test_its_own_bad_calls_do_not(start, arguments, ending, expected, code):
    backend, client = start("chat", None, regenerate=0)
    backend.script, backend.ending = [own_call("weather", arguments)], ending
    completion = client.ask(tools=TOOLS)
    assert (said(completion)[1:], completion.diagnostics[0]["code"]) == (expected, code)


@pytest.mark.parametrize("name", by_extent(quick=["gpt_oss"], full=TRIED_WITH_CALLS))
def test_a_leak_of_every_format_is_recovered(start, name):
    format = get_format(name)
    reasoning = "Plan." if format.reasoning else None
    call = {"function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    message = {"role": "assistant", "reasoning_content": reasoning, "tool_calls": [call]}
    text = render(message, format, in_reasoning=False)
    for given, models in ((name, ["m"]), (None, ["m", *format.models[:1]])):
        backend, client = start("chat", given)
        backend.script = [text[at : at + 3] for at in range(0, len(text), 3)]
        for model in models:
            thinks, content, cities = said(client.ask(True, tools=TOOLS, model=model))
            assert ((thinks or "").strip() or None, content, cities) == (reasoning, None, ["Oslo"])


QUOTED = f"Like this:\n```\n{OSLO}\n```\nand no more."
NAMED = '{"name": "Ada", "parameters": {"born": 1815}}'


@pytest.mark.parametrize("format", by_extent(quick=[None], full=[None, "hermes", "qwen3"]))
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ([*f"So.\n{OSLO}"], (None, "So.", ["Oslo"])),
        (thought(f"Plan.\n{OSLO}"), ("Plan.", None, ["Oslo"])),
        ([*thought(f"Not {ROME} now."), *OSLO], (f"Not {ROME} now.", None, ["Oslo"])),
        ([*OSLO, own_call("weather", '{"city":"Oslo"}')], (None, None, ["Oslo"])),
        ([*QUOTED], (None, QUOTED, [])),
        ([*NAMED], (None, NAMED, [])),
        ([*"<answer>42</answer>"], (None, "<answer>42</answer>", [])),
        ([*"a < b, [1] and <div>\n"], (None, "a < b, [1] and <div>\n", [])),
        ([*thought("A"), "B", *thought("C")], ("AC", "B", [])),
    ],
    ids=["content", "reasoning", "draft", "twice", "quoted", "json", "tag", "prose", "interleaved"],
)
def test_what_leaks_and_what_does_not(start, format, script, expected):
    backend, client = start("chat", format)
    backend.script = script
    assert [said(client.ask(stream, tools=TOOLS)) for stream in (False, True)] == [expected] * 2


@full_only
@pytest.mark.parametrize("format", [None, "gpt_oss"])
def test_a_message_that_leaks_into_reasoning(start, stream, format):
    backend, client = start("chat", format)
    header = "<|end|><|start|>assistant<|channel|>commentary to=functions.weather<|message|>"
    backend.script = thought(f'Plan.{header}{{"city": "Oslo"}}')
    assert said(client.ask(stream, tools=TOOLS)) == ("Plan.", None, ["Oslo"])


@pytest.mark.parametrize(
    ("format", "before"),
    [(None, []), (None, ["<think>a</think>"]), ("gpt_oss", []), ("glm47", thought("a"))],
)
def test_ordinary_content_does_not_wait(start, format, before):
    backend, client = start("chat", format)
    backend.probe = [*before, "ok"]
    has_arrived, was_in_time = threading.Event(), []
    backend.script = [*before, "It is", lambda _: was_in_time.append(has_arrived.wait(PATIENCE))]
    for chunk in client.sdk.chat.completions.create(
        model="m", messages=HELLO, tools=TOOLS, stream=True
    ):
        if chunk.choices[0].delta.content == "It is":
            has_arrived.set()
    assert was_in_time == [True]


def test_images_of_every_protocol_reach_it(start):
    backend, client = start("chat", None)
    text = {"type": "text", "text": "See"}
    block = {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"},
    }
    client.ask(messages=[{"role": "user", "content": [IMAGE, text]}])
    client.message(messages=[{"role": "user", "content": [block, text]}])
    client.response(
        input=[{"role": "user", "content": [{"type": "input_image", "image_url": URL}, text]}]
    )
    expected = [{"role": "user", "content": [IMAGE, text]}]
    assert [body["messages"] for body in generations(backend)] == [expected] * 3

    use = {"type": "tool_use", "id": "a", "name": "look", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": [text, block]}
    turns = [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    client.message(messages=HELLO + turns)
    *_, answer, shown = backend.body()["messages"]
    assert (answer["role"], answer["content"][:4], shown["content"][1]) == ("tool", "See\n", IMAGE)


def test_what_it_refuses_is_left_out(start):
    backend, client = start("chat", None)

    def answer(connection):
        body = backend.body()
        if "reasoning_effort" in body or URL in json.dumps(body):
            what = "thinking" if "reasoning_effort" in body else "images"
            connection.reply(400, {"error": {"message": f'"m" does not support {what}'}})
        else:
            connection.complete(["Fine."])

    backend.replies["/v1/chat/completions"] = answer
    completion = client.ask(messages=[{"role": "user", "content": [IMAGE]}], reasoning_effort="low")
    assert (said(completion)[1], len(completion.warnings)) == ("Fine.", 2)
    assert "an image was left out" in backend.body()["messages"][0]["content"]


def test_what_it_cannot_force_is_asked_for_and_checked(start, stream):
    backend, client = start("chat", None, regenerate=0)
    choice = {"type": "function", "function": {"name": "weather"}}
    outcome = client.outcome("chat", "Hi", TOOLS, tool_choice=choice, stream=stream)
    assert (outcome, backend.body()["tool_choice"]) == ("constraint_violated", choice)
    backend.script = [own_call("weather", "{}")]
    strict = [{**TOOLS[0], "function": TOOLS[0]["function"] | {"strict": True}}]
    assert client.outcome("chat", "Hi", strict, stream=stream) == "constraint_violated"
    assert said(client.ask(stream, tools=TOOLS, tool_choice="none"))[2] == []


@pytest.mark.parametrize(
    "failed", [BROKEN, own_call("weather", "{"), own_call("weather", "{}", id="a")]
)
def test_a_failed_call_is_handed_back_to_the_model(start, stream, failed):
    backend, client = start("chat", None)
    good = own_call("weather", '{"city": "Rome"}', 1)
    again = ["Sorry.", good, own_call("weather", '{"city": "Oslo"}')]
    backend.script = in_turn([*thought("Plan."), "So.", failed, good], again)
    completion = client.ask(stream, tools=TOOLS)
    assert said(completion) == ("Plan.", "So.", ["Rome", "Oslo"])
    assert completion.usage.total_tokens == 36
    _, written, reply = backend.body()["messages"]
    assert written["role"] == "assistant"
    assert reply["content"].startswith("Error: 'weather' was not called: ")


def test_a_model_that_does_not_call_again_leaves_its_first_answer(start):
    backend, client = start("chat", None, regenerate=2)
    backend.script = in_turn([BROKEN], ["Sorry."], ["No."])
    assert said(client.ask(tools=TOOLS)) == (None, BROKEN, [])
    assert len(generations(backend)) == 3


def test_its_faults_are_errors_and_tokens_are_counted(start):
    backend, client = start("chat", None)
    assert client.anthropic.messages.count_tokens(model="m", messages=HELLO).input_tokens == 11
    for event in (delta(content=[1]), delta(tool_calls=[1]), {"choices": [1]}, {"error": "no"}):
        backend.script = [event]
        assert client.outcome("chat") == "backend_error"
    backend.script, backend.ending = ["So"], None
    assert client.outcome("chat") == "backend_error"
    assert client.http.post("/v1/parse", json={"text": ""}).json()["error"]["param"] == "format"
