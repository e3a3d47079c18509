"""OpenAI's Responses, through its SDK."""

import json

import openai
import pydantic
import pytest

from tests.support.gateway.running import ending_of, events_of
from tests.support.gateway.scripted import CONTEXT, die
from tests.support.samples import CALLS, SAMPLES, TOOLS

FUNCTIONS = [{"type": "function", **tool["function"]} for tool in TOOLS]
PATCH = {"type": "custom", "name": "patch", "description": "Edit files."}
GROUP = {
    "type": "namespace",
    "name": "mcp__a",
    "description": "Of A.",
    "tools": [*FUNCTIONS, PATCH],
}
REQUIRED = """
    id object created_at completed_at status incomplete_details model previous_response_id
    instructions output error tools tool_choice truncation parallel_tool_calls text top_p
    presence_penalty frequency_penalty top_logprobs temperature reasoning usage max_output_tokens
    max_tool_calls store background service_tier metadata safety_identifier prompt_cache_key
"""
EVENT = pydantic.TypeAdapter(openai.types.responses.ResponseStreamEvent)


def call(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def test_a_turn_goes_out_and_comes_back(start, kind, stream):
    backend, client = start(kind, "kimi_k2", opening="<think>")
    backend.script = list(SAMPLES["kimi_k2"])
    response = client.response(stream, tools=FUNCTIONS, instructions="Be brief.")
    reasoning, _, *calls = response.output
    assert (reasoning.content[0].text, response.output_text) == ("Plan.", "Ok.")
    assert [(call.name, json.loads(call.arguments)) for call in calls] == CALLS
    assert (response.status, response.usage.total_tokens) == ("completed", 18)

    results = [{"type": "function_call_output", "call_id": c.call_id, "output": "x"} for c in calls]
    history = [{"role": "user", "content": "Hi"}, *response.output, *results]
    client.response(stream, tools=FUNCTIONS, input=history, instructions="Be brief.")
    system, _, turn, *rest = json.loads(backend.prompt().removesuffix("<think>"))
    assert system == {"role": "system", "content": "Be brief."}
    assert (turn["reasoning_content"], turn["content"]) == ("Plan.", "Ok.")
    assert [c["id"] for c in turn["tool_calls"]] == [result["tool_call_id"] for result in rest]


def test_every_event_is_valid_and_the_whole_response_is_the_last(start):
    backend, client = start()
    backend.script = list(f"A.\n{call('find')}\nB.\n{call('patch', input='x')}")
    request = {"input": "Hi", "tools": [*FUNCTIONS, PATCH]}
    events = events_of(client.http.post("/v1/responses", json=request | {"stream": True}).text)
    assert [EVENT.validate_python(event).sequence_number for event in events] == [
        *range(len(events))
    ]
    whole = client.http.post("/v1/responses", json=request).json()
    openai.types.responses.Response.model_validate(whole)
    for response in (events[-1]["response"],):
        kinds = [item["type"] for item in response["output"]]
        assert kinds == ["message", "function_call", "message", "custom_tool_call"]


def test_custom_and_namespaced_tools(start, stream):
    backend, client = start("llamacpp")
    patch = '*** a\n"é"\\'
    backend.script = list(f"{call('mcp__a__patch', input=patch)}\n{call('mcp__a__find', q='a')}")
    custom, function = client.response(stream, tools=[GROUP, PATCH]).output
    assert (custom.type, custom.namespace, custom.name) == ("custom_tool_call", "mcp__a", "patch")
    assert (function.type, function.namespace, function.name) == ("function_call", "mcp__a", "find")
    assert custom.input == patch
    shown = [tool["function"] for tool in backend.body("/apply-template")["tools"]]
    assert [f["name"] for f in shown] == ["mcp__a__find", "mcp__a__save", "mcp__a__patch", "patch"]
    assert "Of A." in shown[0]["description"]

    client.response(stream, tools=[GROUP], input=[custom, function])
    (turn,) = json.loads(backend.prompt())
    past = [
        (c["function"]["name"], json.loads(c["function"]["arguments"])) for c in turn["tool_calls"]
    ]
    assert past == [("mcp__a__patch", {"input": patch}), ("mcp__a__find", {"q": "a"})]


@pytest.mark.parametrize("arguments", [{}, {"patch": "a"}, {"input": 1}, {"input": "a", "b": 1}])
def test_a_custom_call_that_holds_anything_but_its_text_is_not_sent(start, stream, arguments):
    backend, client = start(regenerate=0)
    backend.script = [call("patch", **arguments)]
    response = client.http.post(
        "/v1/responses", json={"input": "Hi", "tools": [PATCH], "stream": stream}
    )
    assert "broken_call" in response.text
    assert "output_item.done" not in response.text


def test_by_default_it_is_generated_again_and_then_is_content(start, stream):
    backend, client = start()
    backend.script = [call("patch", text="a")]
    response = client.response(stream, tools=[PATCH])
    assert [item.type for item in response.output] == ["message"]
    assert (response.status, response.output_text) == ("completed", 'patch {"text": "a"}')


@pytest.mark.parametrize("name", ["find", "patch"])
def test_a_cut_call_is_never_done(start, stream, name):
    backend, client = start()
    backend.script, backend.ending = list("Ok.\n" + call(name, input="tea")[:-18]), "length"
    response = client.response(stream, tools=[*FUNCTIONS, PATCH])
    assert (response.status, response.incomplete_details.reason) == (
        "incomplete",
        "max_output_tokens",
    )
    assert [item.type for item in response.output] == ["message"]
    if stream:
        assert {e.output_index for e in client.events if e.type.endswith(".done")} == {0}


def test_a_broken_call_fails_the_response(start):
    backend, client = start(stream_arguments=True)
    backend.script = list(call("find", q="tea")[:-18])
    response = client.response(True, tools=FUNCTIONS)
    assert (response.status, response.error.code, response.output) == ("failed", "server_error", [])


SAVE = {"type": "function", "name": "save", "namespace": "mcp__a"}


@pytest.mark.parametrize(
    ("choice", "good", "bad"),
    [
        ("required", call("mcp__a__find"), "No."),
        (SAVE, call("mcp__a__save"), call("mcp__a__find")),
        ({"type": "custom", "name": "patch"}, call("patch", input=""), call("mcp__a__find")),
        ({"type": "allowed_tools", "mode": "auto", "tools": [SAVE]}, "No.", call("mcp__a__find")),
    ],
)
def test_tool_choice(start, choice, good, bad):
    backend, client = start(regenerate=0)
    request = {"input": "Hi", "tools": [GROUP, PATCH], "tool_choice": choice, "stream": True}
    for text, ending in ((good, "ok"), (bad, "constraint_violated")):
        backend.script = [text]
        assert ending_of(client.http.post("/v1/responses", json=request).text) == ending
        assert "response_format" in backend.body()


def test_the_sdk_parses_a_structured_answer(start):
    class Answer(pydantic.BaseModel):
        n: int

    backend, client = start(regenerate=0)
    backend.script = ['{"n": 1}']
    assert (
        client.sdk.responses.parse(model="m", input="Hi", text_format=Answer).output_parsed.n == 1
    )
    backend.script = ['{"n": "one"}']
    with pytest.raises(openai.InternalServerError, match="does not fit"):
        client.sdk.responses.parse(model="m", input="Hi", text_format=Answer)


def test_tools_that_the_history_declares(start):
    backend, client = start("llamacpp")
    newer = FUNCTIONS[0] | {"parameters": {"type": "object"}}
    items = [
        {"type": "additional_tools", "role": "developer", "tools": FUNCTIONS},
        {"type": "tool_search_output", "tools": [newer]},
        {"role": "user", "content": "Hi"},
    ]
    client.response(input=items, reasoning={"effort": "low", "summary": "auto"})
    body = backend.body("/apply-template")
    assert [tool["function"]["name"] for tool in body["tools"]] == ["find", "save"]
    assert body["tools"][0]["function"]["parameters"] == newer["parameters"]
    assert body["chat_template_kwargs"]["reasoning_effort"] == "low"


def test_a_response_has_what_open_responses_requires(start):
    backend, client = start()
    bare = {"type": "function", "name": "f"}
    plain = client.http.post("/v1/responses", json={"input": "Hi", "tools": [bare]}).json()
    assert plain.keys() >= set(REQUIRED.split())
    assert plain["completed_at"] >= plain["created_at"]
    assert plain["tools"] == [bare | {"description": None, "parameters": None, "strict": None}]
    assert (plain["temperature"], plain["text"]) == (1, {"format": {"type": "text"}})

    backend.script, backend.ending = ["{"], "length"
    format = {"type": "json_schema", "name": "n", "schema": {"type": "object"}}
    cut = client.response(temperature=0, reasoning={"effort": "low"}, text={"format": format})
    assert (cut.completed_at, cut.temperature, cut.reasoning.effort) == (None, 0, "low")
    assert (cut.text.format.schema_, cut.text.format.strict) == (format["schema"], False)


@pytest.mark.parametrize(
    ("script", "text", "last"),
    [(["Ok."], "Hi", "completed"), (["O", die], "Hi", "failed"), ([], "a" * CONTEXT, "failed")],
    ids=["whole", "broken", "too long"],
)
def test_a_stream_ends_in_done(start, script, text, last):
    backend, client = start()
    backend.script = script
    sent = client.send("responses", text, stream=True).text
    assert events_of(sent)[-1]["type"] == f"response.{last}"
    assert sent.partition("data: [DONE]")[2] == "\n\n"


@pytest.mark.parametrize(
    ("payload", "shown"),
    [("Fix it.", "Fix it."), ("gAAAAAB" + "x-_9" * 30 + "=", "an encrypted message was left out")],
)
def test_a_sub_agent_gets_its_task(start, payload, shown):
    backend, client = start()
    parts = [
        {"type": "input_text", "text": "Payload:"},
        {"type": "encrypted_content", "encrypted_content": payload},
    ]
    item = {"type": "agent_message", "author": "/root", "recipient": "/root/a", "content": parts}
    response = client.response(input=[item])
    (message,) = json.loads(backend.prompt())
    header, task = message["content"].split("\n")
    assert (message["role"], header) == ("user", "Payload:")
    assert shown in task
    assert hasattr(response, "warnings") == (shown != payload)


def test_the_client_searches_for_tools(start, stream):
    backend, client = start("llamacpp")
    parameters = {"type": "object", "properties": {"query": {"type": "string"}}}
    search = {"type": "tool_search", "execution": "client", "parameters": parameters}
    backend.script = list(call("tool_search", query="tea"))
    (item,) = client.response(stream, tools=[search]).output
    openai.types.responses.ResponseToolSearchCall.model_validate(item.to_dict())
    assert (item.execution, item.arguments) == ("client", {"query": "tea"})
    (shown,) = backend.body("/apply-template")["tools"]
    assert shown["function"] == {"name": "tool_search", "parameters": parameters}

    found = {"type": "tool_search_output", "call_id": item.call_id, "tools": [GROUP]}
    backend.script = list(call("mcp__a__find", q="tea"))
    history = [{"role": "user", "content": "Hi"}, item, found]
    (used,) = client.response(stream, tools=[search], input=history).output
    assert (used.namespace, used.name) == ("mcp__a", "find")
    _, turn, result = json.loads(backend.prompt())
    (past,) = turn["tool_calls"]
    assert (past["function"]["name"], past["id"]) == ("tool_search", result["tool_call_id"])
    assert result["content"].startswith("The tool mcp__a__find is available.\n")


def test_a_search_that_only_openai_runs_is_skipped(start):
    _, client = start()
    past = {"type": "tool_search_call", "execution": "server", "call_id": None, "arguments": {}}
    history = [{"role": "user", "content": "Hi"}, past]
    skipped, left = client.response(tools=[{"type": "tool_search"}], input=history).warnings
    assert ("was skipped" in skipped, "was left out" in left) == (True, True)


def test_the_namespace_functions_is_implicit(start, stream):
    backend, client = start("llamacpp")
    tools = [GROUP | {"name": "functions", "description": ""}]
    backend.script = list(call("patch", input="x"))
    (item,) = client.response(stream, tools=tools).output
    assert (item.type, item.namespace, item.name) == ("custom_tool_call", "functions", "patch")
    client.response(stream, tools=tools, input=[item])
    shown = backend.body("/apply-template")
    assert [tool["function"]["name"] for tool in shown["tools"]] == ["find", "save", "patch"]
    assert shown["messages"][0]["tool_calls"][0]["function"]["name"] == "patch"


REFUSED = [
    ("previous_response_id", {"previous_response_id": "resp_1"}),
    ("conversation", {"conversation": {"id": "conv_1"}}),
    ("prompt", {"prompt": {"id": "pmpt_1"}}),
    ("background", {"background": True}),
    ("input[0]", {"input": [{"type": "item_reference", "id": "msg_1"}]}),
    ("input[0]", {"input": [{"id": "msg_1"}]}),
    ("input[0].call_id", {"input": [{"type": "function_call", "name": "f"}]}),
    ("input", {"input": []}),
    ("tools[0].name", {"tools": [{"type": "function"}]}),
    ("tools", {"tools": [GROUP, FUNCTIONS[0] | {"name": "mcp__a__find"}]}),
    ("tool_choice", {"tools": FUNCTIONS, "tool_choice": {"type": "web_search"}}),
    ("text.format", {"text": {"format": {"type": "json_schema"}}}),
]


def test_what_needs_state_or_is_malformed_is_refused_by_name(start):
    backend, client = start()
    for field, request in REFUSED:
        response = client.http.post("/v1/responses", json={"input": "Hi"} | request)
        assert (response.status_code, response.json()["error"]["param"]) == (400, field)
    assert backend.requests == []
    response = client.response(store=True, background=False)
    assert response.warnings == ["store: nothing is stored"]


def test_a_full_context_is_told_as_codex_reads_it(start):
    _, client = start()
    response = client.response(True, input="a" * CONTEXT)
    assert (response.status, response.error.code) == ("failed", "context_length_exceeded")
    with pytest.raises(openai.BadRequestError) as raised:
        client.response(input="a" * CONTEXT)
    assert raised.value.code == "context_length_exceeded"
