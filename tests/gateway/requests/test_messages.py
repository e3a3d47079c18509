"""Anthropic's Messages, through its SDK."""

import json

import anthropic
import pytest

import toolwire
from tests.support.gateway.running import HELLO, ending_of, events_of
from tests.support.gateway.scripted import CONTEXT
from tests.support.samples import CALLS, SAMPLES, TOOLS

OWN_TOOLS = [
    {"name": tool["function"]["name"], "input_schema": tool["function"]["parameters"]}
    for tool in TOOLS
]
FIND = '<tool_call>\n{"name": "find", "arguments": {"q": "tea"}}\n</tool_call>'
CUT = FIND[: FIND.index("ea")]


def uses(message):
    return [(block.name, block.input) for block in message.content if block.type == "tool_use"]


def test_a_turn_goes_out_and_comes_back(start, kind, stream):
    backend, client = start(kind, "kimi_k2", opening="<think>")
    backend.script = list(SAMPLES["kimi_k2"])
    message = client.message(stream, tools=OWN_TOOLS, system="Be brief.")
    thinking, text, *calls = message.content
    assert (thinking.thinking, text.text, uses(message)) == ("Plan.", "Ok.", CALLS)
    assert (message.stop_reason, message.model) == ("tool_use", "m")
    assert (message.usage.input_tokens, message.usage.output_tokens) == (11, 7)

    results = [{"type": "tool_result", "tool_use_id": call.id, "content": "x"} for call in calls]
    results[1] |= {"is_error": True, "content": [{"type": "text", "text": "No."}]}
    history = [
        *HELLO,
        {"role": "assistant", "content": message.content},
        {"role": "user", "content": [*results, {"type": "text", "text": "Go on."}]},
    ]
    client.message(stream, tools=OWN_TOOLS, messages=history)
    _, turn, *rest = json.loads(backend.prompt().removesuffix("<think>"))
    ids = ["functions.find:0", "functions.save:1"]
    assert (turn["reasoning_content"], turn["content"]) == ("Plan.", "Ok.")
    assert [call["id"] for call in turn["tool_calls"]] == ids
    assert rest == [
        {"role": "tool", "content": "x", "tool_call_id": ids[0]},
        {"role": "tool", "content": "Error: No.", "tool_call_id": ids[1]},
        {"role": "user", "content": "Go on."},
    ]


def test_blocks_keep_the_models_order(start, stream):
    backend, client = start()
    backend.script = ["A.\n", FIND, "\nB.\n", FIND]
    message = client.message(stream, tools=OWN_TOOLS)
    assert [block.type for block in message.content] == ["text", "tool_use"] * 2


def test_a_whole_message_is_valid_and_keeps_every_digit(start):
    backend, client = start(regenerate=0)
    backend.script = [FIND.replace('"tea"', number := "0.1000000000000000000001"), CUT]
    response = client.send("messages", tools=TOOLS)
    anthropic.types.Message.model_validate_json(response.text, strict=True)
    assert number in response.text
    assert response.json()["toolwire"]["diagnostics"]


def test_cached_tokens_are_not_input_tokens(start, stream):
    backend, client = start()
    usage = {
        "prompt_tokens": 9,
        "completion_tokens": 1,
        "prompt_tokens_details": {"cached_tokens": 6},
    }
    backend.script = [{"choices": [{"text": "a", "finish_reason": "stop"}], "usage": usage}]
    backend.ending = None
    usage = client.message(stream).usage
    assert (usage.input_tokens, usage.cache_read_input_tokens) == (3, 6)
    usage = client.response(stream).usage
    assert (usage.input_tokens, usage.input_tokens_details.cached_tokens) == (9, 6)


def test_a_cut_call_is_left_open_or_out(start):
    backend, client = start(stream_arguments=True)
    backend.script, backend.ending = [FIND, "\n", CUT], "length"
    whole, streamed = (client.message(stream, tools=OWN_TOOLS) for stream in (False, True))
    assert (whole.stop_reason, streamed.stop_reason) == ("max_tokens", "max_tokens")
    assert uses(whole) == [("find", {"q": "tea"})]
    assert [event.index for event in client.events if event.type == "content_block_stop"] == [0]


@pytest.mark.parametrize("ending", ["stop", "word"])
def test_a_broken_call_is_an_error(start, ending):
    backend, client = start(stream_arguments=True)
    backend.script, backend.ending = list(CUT), ending
    with pytest.raises(anthropic.APIStatusError, match="'find' broke off"):
        client.message(True, tools=OWN_TOOLS)
    assert uses(client.message(tools=OWN_TOOLS)) == []


@pytest.mark.parametrize(
    ("choice", "good", "bad"),
    [
        ({"type": "any"}, FIND, "No."),
        ({"type": "tool", "name": "save"}, FIND.replace("find", "save"), FIND),
        ({"type": "auto", "disable_parallel_tool_use": True}, FIND, f"{FIND}\n{FIND}"),
    ],
)
def test_tool_choice(start, choice, good, bad):
    backend, client = start(regenerate=0)
    backend.script = [good]
    assert client.message(tools=OWN_TOOLS, tool_choice=choice).stop_reason == "tool_use"
    forced = None if choice["type"] == "auto" else 0
    options = {"tool_choice": choice, "in_reasoning": None, "max_text_chars": forced}
    grammar = toolwire.build_grammar("hermes", OWN_TOOLS, **options)
    assert backend.body()["response_format"] == grammar.structural_tag()
    backend.script = [bad]
    assert client.outcome("messages", tools=TOOLS, tool_choice=choice) == "constraint_violated"


def test_auto_needs_no_grammar_and_none_gives_no_call(start):
    backend, client = start()
    backend.script = [FIND]
    assert uses(client.message(tools=OWN_TOOLS, tool_choice={"type": "auto"}))
    assert "response_format" not in backend.body()
    assert not uses(client.message(tools=OWN_TOOLS, tool_choice={"type": "none"}))


def test_a_structured_answer(start):
    backend, client = start(regenerate=0)
    config = {"format": {"type": "json_schema", "schema": {"type": "object", "required": ["n"]}}}
    for backend.script, outcome in ((['{"n": 1}'], "ok"), (["{}"], "constraint_violated")):
        assert client.outcome("messages", output_config=config) == outcome
        assert backend.body()["response_format"]["type"] == "structural_tag"


@pytest.mark.parametrize(
    ("format", "kind", "variables"),
    [
        ("qwen3", "adaptive", {"enable_thinking": True, "reasoning_effort": "high"}),
        ("qwen3", "disabled", {"enable_thinking": False}),
        ("minimax_m3", "enabled", {"thinking_mode": "enabled"}),
        ("minimax_m3", "disabled", {"thinking_mode": "disabled"}),
    ],
)
def test_thinking_is_switched_as_the_models_template_wants(start, format, kind, variables):
    backend, client = start("llamacpp", format)
    client.send("messages", thinking={"type": kind}, output_config={"effort": "high"})
    sent = backend.body("/apply-template")["chat_template_kwargs"]
    assert variables.items() <= sent.items()
    assert ("reasoning_effort" in sent) == (kind != "disabled")


def test_claude_codes_attribution_stays_out_of_the_prompt(start):
    backend, client = start("llamacpp")
    texts = ["x-anthropic-billing-header: cc_version=1;", "Be brief."]
    client.message(system=[{"type": "text", "text": text} for text in texts])
    assert json.loads(backend.prompt())[0] == {"role": "system", "content": "Be brief."}


def test_system_blocks_add_and_remove_tools(start):
    backend, client = start("llamacpp")
    changes = [
        {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "find"}},
        {"type": "tool_addition", "tool": {"definition": {"name": "new", "input_schema": {}}}},
    ]
    client.message(tools=OWN_TOOLS, messages=[*HELLO, {"role": "system", "content": changes}])
    tools = backend.body("/apply-template")["tools"]
    assert [tool["function"]["name"] for tool in tools] == ["save", "new"]


def test_count_tokens(start, kind):
    backend, client = start(kind)
    count = client.anthropic.messages.count_tokens(model="m", messages=HELLO).input_tokens
    assert count == (11 if kind == "trtllm" else len(json.dumps(HELLO)))
    assert any("completion" in path for path, _ in backend.requests) == (kind == "trtllm")


def test_a_full_context_has_the_words_that_make_claude_code_compact(start, stream):
    _, client = start()
    length = CONTEXT + len(json.dumps(HELLO))
    words = f"prompt is too long: {length} tokens > {CONTEXT} maximum"
    with pytest.raises(anthropic.BadRequestError, match=words):
        client.message(stream, messages=[{"role": "user", "content": "Hi" + "a" * CONTEXT}])

    backend, client = start("llamacpp")
    refusal = "request (5000 tokens) exceeds the available context size (4096 tokens), try again"
    backend.replies["/completion"] = (400, {"error": {"message": refusal}})
    with pytest.raises(anthropic.BadRequestError, match="too long: 5000 tokens > 4096 maximum"):
        client.message(stream)


def test_errors_have_anthropics_shape(start):
    backend, client = start()

    def error(response):
        body = response.json()
        assert body["type"] == "error"
        return response.status_code, body["error"]["type"]

    for fields in ({"container": "c"}, {"messages": [{"role": "tool", "content": ""}]}):
        assert error(client.send("messages", **fields)) == (400, "invalid_request_error")
    assert error(client.http.post("/v1/messages/batches")) == (404, "not_found_error")
    kinds = {429: "rate_limit_error", 503: "overloaded_error", 502: "api_error"}
    for status, kind in kinds.items():
        backend.replies["/v1/completions"] = (status, "No.")
        assert error(client.send("messages", stream=True)) == (status, kind)


def test_each_event_is_named(start):
    _, client = start()
    text = client.send("messages", stream=True).text
    names = [line.removeprefix("event: ") for line in text.split("\n") if line.startswith("event")]
    assert names == [event["type"] for event in events_of(text)]
    assert ending_of(text) == "ok"
