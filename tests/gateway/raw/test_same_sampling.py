"""A request is sampled, limited and counted as on the backend's own chat route."""

import json

import pytest

from tests.support.gateway.running import HELLO, events_of
from tests.support.gateway.scripted import CHAT, CONTEXT, delta, encode, in_turn
from tests.support.samples import TOOLS

DEFAULTS = {"temperature": 0.6, "top_p": 0.95, "top_k": 20}
THINKING = {"type": "enabled", "budget_tokens": 3}


def test_sglang_is_sent_the_defaults_of_its_checkpoint(start, tmp_path):
    (tmp_path / "generation_config.json").write_text(json.dumps(DEFAULTS | {"do_sample": True}))
    backend, client = start("sglang")
    backend.replies["/model_info"] = (200, {"model_path": str(tmp_path)})
    client.ask(top_p=0.5)
    assert (DEFAULTS | {"top_p": 0.5}).items() <= backend.body().items()
    assert "do_sample" not in backend.body()

    backend, client = start("sglang")
    backend.replies["/model_info"] = (200, {"model_path": str(tmp_path)})
    backend.replies["/server_info"] = (200, {"sampling_defaults": "openai"})
    client.ask()
    assert "temperature" not in backend.body()


def test_without_the_checkpoint_sglangs_chat_route_applies_them(start, tmp_path):
    backend, client = start("sglang")
    backend.replies["/model_info"] = (200, {"model_path": str(tmp_path / "elsewhere")})
    chunk = {"object": "chat.completion.chunk"}
    last = {"choices": [{"delta": {}, "finish_reason": "stop"}]}
    events = [delta(content="<think>a</think>"), delta(content="b"), last]
    backend.chat = [
        *[chunk | event for event in events],
        lambda connection: connection.event("[DONE]"),
    ]
    message = client.ask().choices[0].message
    assert (message.reasoning_content, message.content) == ("a", "b")
    assert backend.body(CHAT)["input_ids"] == encode(json.dumps(HELLO))
    assert "temperature" not in backend.body(CHAT)


@pytest.mark.parametrize(("default", "sent"), [(2048, 2048), (CONTEXT - 5, CONTEXT - 35)])
def test_vllm_is_sent_the_output_limit_of_its_chat_route(start, default, sent):
    backend, client = start("vllm")
    backend.limit = default
    client.ask()
    assert backend.body()["max_tokens"] == sent
    client.ask(max_tokens=3000)
    assert backend.body()["max_tokens"] == 3000
    client.ask()
    assert backend.limit_probes == 1


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("vllm", {"priority": 1, "thinking_token_budget": 4}),
        ("sglang", {"lora_path": "a", "priority": 1}),
        ("trtllm", {"lora_request": {"lora_name": "a", "lora_int_id": 1}}),
        ("llamacpp", {"lora": [{"id": 0, "scale": 0.5}]}),
    ],
)
def test_adapters_and_the_like_are_passed_on(start, kind, fields):
    backend, client = start(kind)
    client.post(**fields)
    assert fields.items() <= backend.body().items()


@pytest.mark.parametrize("opening", ["", "<think>\n"])
def test_reasoning_is_closed_at_its_budget_and_the_turn_goes_on(start, kind, opening, stream):
    backend, client = start(kind, "qwen3", opening=opening)
    backend.script = in_turn(["" if opening else "<think>\n", *"abcdef"], ["So."])
    message = client.message(stream, thinking=THINKING)
    assert (message.content[0].thinking, message.content[1].text) == ("abc", "So.")
    assert backend.prompt().rpartition("<think>")[2].lstrip() == "abc\n</think>\n\n"
    used = 3 if opening else 4
    assert backend.body().get("max_tokens", backend.body().get("n_predict")) == 99 - used
    assert (message.stop_reason, message.usage.output_tokens) == ("end_turn", used + 7)
    if kind in ("vllm", "sglang"):  # the prompt counts once
        assert message.usage.input_tokens == len(json.dumps(HELLO) + opening)


@pytest.mark.parametrize(
    "fields",
    [{"thinking": THINKING}, {"reasoning": {"max_tokens": 3}}, {"thinking_budget_tokens": 3}],
)
def test_a_budget_in_a_format_of_messages(start, fields):
    backend, client = start("llamacpp", "gpt_oss")
    backend.script = in_turn(
        ["<|channel|>analysis<|message|>", *"abcdef"], ["<|channel|>final<|message|>So."]
    )
    message = client.post(**fields).json()["choices"][0]["message"]
    assert (message["reasoning_content"], message["content"]) == ("abc", "So.")
    assert backend.prompt().endswith("abc<|end|><|start|>assistant")


def test_a_grammar_holds_after_the_budget_and_an_answer_has_no_budget(start):
    backend, client = start("llamacpp", "qwen3", opening="<think>\n")
    backend.script = in_turn([*"abcdef"], ["{}"], ["a</think>", *"bcdefg"])
    client.post(thinking=THINKING, response_format={"type": "json_object"})
    first, second = [body["grammar"] for path, body in backend.requests if path == "/completion"]
    assert ("</think>" in first, "</think>" in second) == (True, False)
    assert client.message(thinking=THINKING).content[1].text == "bcdefg"


def test_llama_server_is_told_where_its_own_budget_begins(start):
    backend, client = start("llamacpp", "qwen3", opening="<think>\n")
    client.ask()
    assert backend.body()["generation_prompt"] == "<think>"
    client.message(messages=[*HELLO, {"role": "assistant", "content": "So"}])  # past its reasoning
    assert "reasoning_budget_end_tag" not in backend.body()


def test_llama_servers_cached_tokens(start, stream):
    backend, client = start("llamacpp")
    last = backend.last_events()[0] | {"timings/cache_n": 10, "tokens_cached": 17}
    backend.script, backend.ending = ["So.", last], None
    usage = client.message(stream).usage
    assert (usage.input_tokens, usage.cache_read_input_tokens) == (1, 10)
    counts = {"tokens_evaluated": 11, "tokens_predicted": 1, "timings": {"cache_n": 9}}
    backend.script = [backend.text_event("So.") | counts]
    assert client.ask(stream, stop=".").usage.prompt_tokens_details.cached_tokens == 9


@pytest.mark.parametrize("kind", ["vllm", "sglang", "llamacpp"])
def test_message_start_tells_the_prompts_tokens(start, kind):
    backend, client = start(kind)
    first, *_ = events_of(client.send("messages", "Hi", TOOLS, stream=True).text)
    assert first["message"]["usage"]["input_tokens"] == len(backend.prompt())


def test_a_response_states_the_sampling_that_the_backend_used(start, tmp_path, stream):
    (tmp_path / "generation_config.json").write_text(json.dumps(DEFAULTS))
    settings = {"params": DEFAULTS | {"temperature": 0.6000000238418579}}
    for kind, path, answer in [
        ("llamacpp", "/props?model=m", {"default_generation_settings": settings}),
        ("sglang", "/model_info", {"model_path": str(tmp_path)}),
        ("ollama", "/api/show", {"parameters": 'stop    "a"\ntemperature    0.6\ntop_p    0.95'}),
    ]:
        backend, client = start(kind)
        backend.replies = {path: (200, answer), "/api/chat": (200, {"done": True})}
        response = client.response(stream)
        assert (response.temperature, response.top_p) == (0.6, 0.95)
        assert client.response(stream, temperature=0).temperature == 0
