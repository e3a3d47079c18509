"""What a client gets, through the real SDK."""

import json
import re

import openai
import pytest

import toolwire
from tests.support.checks import calls
from tests.support.gateway.running import FULL, HELLO, events_of
from tests.support.samples import CALLS, SAMPLES, TOOLS
from toolwire._core.template import around, each

FIND = '<tool_call>\n{"name": "find", "arguments": {"q": "tea"}}\n</tool_call>'
CUT = FIND[: FIND.index("ea")]


def calls_of(message):
    return [(c.function.name, json.loads(c.function.arguments)) for c in message.tool_calls or ()]


def test_a_turn_arrives_from_every_backend(start, kind, stream):
    backend, client = start(kind, "kimi_k3", opening="<|open|>think<|sep|>")
    backend.script = list(SAMPLES["kimi_k3"])
    completion = client.ask(stream, tools=TOOLS)
    (choice,) = completion.choices
    assert (choice.message.reasoning_content, choice.message.content) == ("Plan.", "Ok.")
    assert (calls_of(choice.message), choice.finish_reason) == (CALLS, "tool_calls")
    usage = completion.usage
    assert (usage.prompt_tokens, usage.completion_tokens, usage.total_tokens) == (11, 7, 18)
    assert completion.model == "m"


def test_a_whole_completion_is_valid(start):
    backend, client = start()
    backend.script = ["Ok.\n", FIND]
    openai.types.chat.ChatCompletion.model_validate(client.post(tools=TOOLS).json(), strict=True)


def test_a_stream_is_valid_and_has_usage_only_on_request(start):
    backend, client = start()
    backend.script = ["Ok.\n", FIND]
    response = client.post(tools=TOOLS, stream=True)
    assert response.headers["content-type"].startswith("text/event-stream")
    *events, done = [line.removeprefix("data: ") for line in response.text.split("\n\n") if line]
    chunks = [openai.types.chat.ChatCompletionChunk.model_validate_json(e) for e in events]
    assert done == "[DONE]"
    assert len({chunk.id for chunk in chunks}) == 1
    assert chunks[-1].choices[0].finish_reason == "tool_calls"


@pytest.mark.parametrize(
    ("opening", "reasoning", "content"),
    [("<think>", "a", "b"), ("<think></think>", None, "a</think>b")],
)
def test_the_prompt_tells_whether_reasoning_is_open(start, kind, opening, reasoning, content):
    backend, client = start(kind, "deepseek_v32", opening="<｜Assistant｜>" + opening)
    backend.script = ["a</think>b"]
    message = client.post().json()["choices"][0]["message"]
    assert (message.get("reasoning_content"), message["content"]) == (reasoning, content)


def test_diagnostics_reach_the_client_and_the_metrics(start, stream):
    backend, client = start(regenerate=0)
    backend.script = [FIND.replace("find", "other")]
    completion = client.ask(stream, tools=TOOLS)
    carrier = client.chunks[-2] if stream else completion
    assert [diagnostic["code"] for diagnostic in carrier.diagnostics] == ["unknown_tool"]
    client.wait_until_idle()
    assert client.metric("toolwire_diagnostics_total", code="unknown_tool") == 1
    assert client.metric("toolwire_tool_calls_total") == 1
    assert client.metric("toolwire_requests_total", route="/v1/chat/completions", outcome="ok") == 1


def test_without_tools_a_call_is_text(start, stream):
    backend, client = start()
    backend.script = [FIND]
    (choice,) = client.ask(stream).choices
    assert (choice.message.content, choice.message.tool_calls) == (FIND, None)


@pytest.mark.parametrize(
    "format", toolwire.list_formats()[:: 1 if FULL else 7], ids=lambda format: format.name
)
def test_every_format_with_tools_and_without(start, format):
    opened = around((*each(format.reasoning), "")[0], "text")[0]
    backend, client = start("llamacpp", format, opening=format.turn + opened)
    backend.script = re.findall("(?s).{1,40}", SAMPLES[format.name])
    expected = toolwire.parse(SAMPLES[format.name], format, tools=TOOLS, in_reasoning=True)
    message = client.ask(True, tools=TOOLS if format.calls else []).choices[0].message
    assert (message.content, calls_of(message)) == (expected.content, calls(expected))
    message = client.post().json()["choices"][0]["message"]
    assert message.get("reasoning_content") == expected.reasoning
    assert (expected.content or "") in (message["content"] or "")
    assert "tool_calls" not in message


def test_a_call_cut_by_length_is_not_runnable(start, kind, stream):
    backend, client = start(kind, stream_arguments=True)
    backend.script, backend.ending = [CUT], "length"
    (choice,) = client.ask(stream, tools=TOOLS).choices
    assert (choice.finish_reason, choice.message.content) == ("length", None)
    if stream:
        assert client.streamed_arguments() == '{"q": "t'
    else:
        assert choice.message.tool_calls is None


BROKEN = {
    "the model stops": ([CUT], "stop"),
    "a stop sequence": ([CUT], "word"),
    "bad JSON, then a good call": ([FIND.replace('"tea"', "tea"), "\n", FIND], "stop"),
    "bad JSON, then the length limit": ([FIND.replace('"tea"', "tea"), "\nSo"], "length"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_streamed_call_that_breaks_is_an_error(start, case):
    backend, client = start(stream_arguments=True)
    script, backend.ending = BROKEN[case]
    backend.script = list("".join(script))
    with pytest.raises(openai.APIError, match="'find' broke off") as raised:
        client.ask(True, tools=TOOLS)
    assert raised.value.code == "broken_call"
    assert not client.streamed_arguments().endswith("}")
    assert not any(chunk.choices[0].finish_reason for chunk in client.chunks)


@pytest.mark.parametrize("case", BROKEN)
def test_with_whole_calls_a_stream_equals_the_whole_answer(start, case):
    backend, client = start(regenerate=0)
    script, backend.ending = BROKEN[case]
    backend.script = list("".join(script))
    whole, streamed = (client.ask(stream, tools=TOOLS).choices[0] for stream in (False, True))
    assert calls_of(streamed.message) == calls_of(whole.message)
    assert len(calls_of(whole.message)) == script.count(FIND)
    assert streamed.message.content == whole.message.content
    assert streamed.finish_reason == whole.finish_reason


def test_a_broken_call_that_was_never_sent_is_content(start):
    backend, client = start(regenerate=0)
    backend.script = [broken := FIND.replace('"tea"', "tea")]
    (choice,) = client.ask(tools=TOOLS).choices
    assert (choice.message.content, choice.message.tool_calls) == (broken, None)


def test_any_text_survives(start, stream):
    backend, client = start()
    backend.script = ["é🙂\u2028\r\n\ndata: [DONE]\n\n\0", "\ud83d", "."]
    assert client.ask(stream).choices[0].message.content == "".join(backend.script)
    assert client.message(stream).content[0].text == "".join(backend.script)
    assert client.response(stream).output_text == "".join(backend.script)
    assert "\u2028" not in client.post(stream=stream).text  # some clients split lines at it


def test_history_is_taken_as_the_sdk_echoes_it(start, kind, stream):
    backend, client = start(kind, "kimi_k2", opening="<think>")
    backend.script = [SAMPLES["kimi_k2"]]
    message = client.ask(stream, tools=TOOLS).choices[0].message
    results = [{"role": "tool", "tool_call_id": c.id, "content": "x"} for c in message.tool_calls]
    for echo in (message, message.model_dump()):
        client.ask(stream, tools=TOOLS, messages=[*HELLO, echo, *results])
        _, assistant, *seen = json.loads(backend.prompt().removesuffix("<think>"))
        assert seen == results
        assert assistant["reasoning_content"] == "Plan."
        assert [c["id"] for c in assistant["tool_calls"]] == [
            "functions.find:0",
            "functions.save:1",
        ]
        assert list(assistant["tool_calls"][0]) == ["id", "type", "function"]
        assert None not in assistant.values()


def exchange(*ids):
    calls = [{"id": id, "function": {"name": "find", "arguments": ""}} for id in ids]
    results = [{"role": "tool", "tool_call_id": id, "content": "x"} for id in ids]
    return [{"role": "assistant", "content": None, "tool_calls": calls}, *results]


@pytest.mark.parametrize(
    ("format", "turns", "native"),
    [
        ("kimi_k2", [["call_a", "call_b"], ["call_a"]], [0, 1, 2]),
        ("kimi_k2", [["", ""], ["7"], ["find:0"]], [0, 1, 2, 3]),
        ("kimi_k2", [["functions.find:7"], ["functions.save:0"]], [7, 1]),
        ("kimi_k2", [["call_a"], ["functions.find:0"]], [1, 0]),
        ("mistral", [["call_a", "abcDEF123"]], ["000000000", "abcDEF123"]),
        ("hermes", [["call_a"]], ["call_a"]),
    ],
)
def test_ids_reach_the_model_in_their_native_form(start, format, turns, native):
    backend, client = start("llamacpp", format)
    client.ask(messages=HELLO + [message for ids in turns for message in exchange(*ids)])
    messages = json.loads(backend.prompt())
    native = [f"functions.find:{id}" if isinstance(id, int) else id for id in native]
    assert [call["id"] for m in messages for call in m.get("tool_calls", ())] == native
    assert [m["tool_call_id"] for m in messages if m["role"] == "tool"] == native


PATCH = {"name": "patch", "format": {"grammar": {"syntax": "lark", "definition": "start: /.+/"}}}


def test_a_custom_tool(start, stream):
    backend, client = start("llamacpp")
    backend.script = list(
        '<tool_call>\n{"name": "patch", "arguments": {"input": "a\\nb"}}\n</tool_call>'
    )
    tools = [{"type": "custom", "custom": PATCH}]
    response = client.post(tools=tools, stream=stream)
    choice = (events_of(response.text)[0] if stream else response.json())["choices"][0]
    (call,) = choice["delta" if stream else "message"]["tool_calls"]
    assert (call["type"], call["custom"]) == ("custom", {"name": "patch", "input": "a\nb"})
    assert "start: /.+/" in backend.body("/apply-template")["tools"][0]["function"]["description"]

    client.post(tools=tools, messages=[*HELLO, {"role": "assistant", "tool_calls": [call]}])
    function = json.loads(backend.prompt())[1]["tool_calls"][0]["function"]
    assert function == {"name": "patch", "arguments": '{"input": "a\\nb"}'}


@pytest.mark.parametrize(
    ("fields", "variables"),
    [
        ({"thinking": {"type": "disabled"}}, {"thinking": False, "enable_thinking": False}),
        ({"reasoning": {"enabled": True}}, {"thinking": True, "enable_thinking": True}),
        ({"reasoning": {"effort": "low"}}, {"reasoning_effort": "low", "enable_thinking": True}),
    ],
)
def test_other_providers_ways_to_ask_for_reasoning(start, fields, variables):
    backend, client = start("llamacpp", "deepseek_v32")
    client.post(**fields)
    assert variables.items() >= backend.body("/apply-template")["chat_template_kwargs"].items()
    assert backend.body("/apply-template")["chat_template_kwargs"].keys() >= {"enable_thinking"}


def test_models_and_health(start, kind):
    backend, client = start(kind)
    assert [model.id for model in client.sdk.models.list()] == ["m"]
    assert client.http.get("/health").json() == {"status": "ok"}
    backend.replies["/v1/models"] = (503, {"error": {"message": "Loading model"}})
    assert client.http.get("/v1/models").status_code == 503
    assert client.http.get("/health").status_code == 200


def test_parse(start):
    _, client = start()

    def parse(**body):
        return client.http.post("/v1/parse", json=body).json()

    answer = parse(text=FIND + CUT, tools=TOOLS, finish_reason="length")
    assert answer["message"]["tool_calls"][0]["function"]["arguments"] == '{"q": "tea"}'
    assert answer["finish_reason"] == "length"
    assert client.metric("toolwire_diagnostics_total", code="truncated_call") == 1
    message = parse(text="a</think>b", format="deepseek_v32", in_reasoning=True)["message"]
    assert message == {"role": "assistant", "content": "b", "reasoning_content": "a"}
    assert parse(text="", format="nope")["error"]["param"] == "format"
    assert parse(text="", tools=[{}])["error"]["param"] == "tools"
    assert parse(tools=[])["error"]["param"] == "text"
