"""Each backend is sent exactly the fields that it takes."""

import json

import openai
import pytest

from tests.support.gateway.running import HELLO
from tests.support.gateway.scripted import CONTEXT, Scripted, encode
from tests.support.samples import TOOLS

PROMPT = json.dumps(HELLO)
OPENAI = {
    "model": "m",
    "stream": True,
    "stream_options": {"include_usage": True},
    "skip_special_tokens": False,
}
EXACT = {"add_special_tokens": False, "spaces_between_special_tokens": False}
IDS = {"prompt": encode(PROMPT), "max_tokens": CONTEXT - len(PROMPT)}
BODIES = {
    "vllm": OPENAI | IDS | EXACT,
    "sglang": OPENAI | IDS,
    "trtllm": OPENAI | EXACT | {"prompt": PROMPT},
    "llamacpp": {
        "model": "m",
        "prompt": PROMPT,
        "stream": True,
        "n_predict": -1,
        "reasoning_budget_start_tag": "<think>",
        "reasoning_budget_end_tag": "</think>",
        "reasoning_budget_message": "",
        "generation_prompt": "",
        "preserved_tokens": ["<think>", "</think>", "<tool_call>", "</tool_call>"],
        "response_fields": [
            *("content", "stop", "stop_type", "tokens_evaluated", "tokens_predicted"),
            "timings/cache_n",
        ],
    },
}


def test_a_plain_request_may_fill_the_context(start, kind):
    backend, client = start(kind)
    client.ask(tools=TOOLS, user="ann", n=1, logprobs=False, temperature=None, stop=[])
    assert backend.body() == BODIES[kind]
    client.ask(extra_body={"prompt_cache_options": {}})
    assert backend.body() == BODIES[kind]


def test_sampling_fields(start, kind):
    backend, client = start(kind)
    same = {"temperature": 0, "top_p": 0.5, "top_k": 3, "min_p": 0.1, "seed": 0}
    same |= {"presence_penalty": 1, "frequency_penalty": -1, "logit_bias": {"5": -100}}
    client.post(model="m", max_tokens=9, max_completion_tokens=8, repetition_penalty=1.1, **same)
    renamed = {"max_tokens": 8, "repetition_penalty": 1.1}
    if kind == "llamacpp":
        renamed = {"n_predict": 8, "repeat_penalty": 1.1}
    assert backend.body() == BODIES[kind] | same | renamed


def test_a_backends_own_fields_are_passed_on_and_others_logged_once(start, kind, protocol, caplog):
    backend, client = start(kind)
    for _ in range(2):
        client.send(protocol, model="m", cache_prompt=False, min_tokens=2, **{"a\nb": 1})
    own = {"cache_prompt": False} if kind == "llamacpp" else {"min_tokens": 2}
    assert backend.body() == BODIES[kind] | own
    assert caplog.text.count("'a\\nb', which is ignored") == 1
    assert next(iter(own)) not in caplog.text


@pytest.mark.parametrize("kind", ["vllm", "sglang"])
def test_a_limit_beyond_the_context_is_lowered(start, kind):
    backend, client = start(kind)
    (warning,) = client.ask(max_tokens=CONTEXT).warnings
    assert backend.body()["max_tokens"] == IDS["max_tokens"]
    assert f"lowered to {IDS['max_tokens']} tokens" in warning


@pytest.mark.parametrize(
    ("refusal", "lowered"),
    [
        (
            "Requested token count exceeds the model's maximum context length of 8192 tokens. You "
            "requested a total of 32100 tokens: 100 tokens from the input messages and 32000 ...",
            8092,
        ),
        ("maximum context length is 8192 tokens ... contains at least 1 input tokens", 4096),
    ],
)
def test_behind_a_router_a_limit_is_lowered_once_it_is_refused(start, refusal, lowered):
    def complete(connection):
        if backend.body()["max_tokens"] > lowered:
            return connection.reply(400, {"message": refusal})
        return connection.complete(["Hello."])

    backend, client = start("sglang", template="{{ messages }}")
    backend.replies = {"/tokenize": (404, ""), "/v1/completions": complete}
    assert client.ask(max_tokens=32000).choices[0].message.content == "Hello."
    assert backend.body()["max_tokens"] == lowered


@pytest.mark.parametrize(("kind", "given", "sent"), [("sglang", 0, -1), ("trtllm", -1, 0)])
def test_top_k_is_switched_off_in_the_backends_own_way(start, kind, given, sent):
    backend, client = start(kind)
    client.post(top_k=given)
    assert backend.body()["top_k"] == sent


@pytest.mark.parametrize("kind", ["vllm", "sglang"])
def test_engines_render_to_ids(start, kind):
    backend, client = start(kind)
    options = {"tools": TOOLS, "chat_template_kwargs": {"a": False}, "reasoning_effort": "low"}
    thought = {"role": "assistant", "content": "b", "reasoning": "a"}
    client.post(model="m", messages=[thought, *HELLO], **options)
    messages = [thought | {"reasoning_content": "a"}, *HELLO]
    assert backend.body("/tokenize") == {"model": "m", "messages": messages, **options}


def test_llama_server_renders_to_text(start):
    backend, client = start("llamacpp")
    client.post(model="m", tools=TOOLS, chat_template_kwargs={"a": 1}, reasoning_effort="none")
    assert backend.body("/apply-template") == {
        "model": "m",
        "messages": HELLO,
        "tools": TOOLS,
        "tool_choice": "none",
        "chat_template_kwargs": {"a": 1, "reasoning_effort": "none", "enable_thinking": False},
    }


def test_a_template_of_ones_own_gets_no_second_bos(start, kind):
    backend, client = start(kind, template="<s>{{ messages[0].content }}")
    client.ask()
    assert backend.prompt() == "<s>Hi"
    told = backend.body() if kind == "trtllm" else backend.body("/tokenize")
    assert told["add_special" if kind == "llamacpp" else "add_special_tokens"] is False


@pytest.mark.parametrize("status", [404, 405, 501])
@pytest.mark.parametrize("kind", ["vllm", "sglang"])
def test_with_a_template_the_completions_route_is_enough(start, kind, status):
    backend, client = start(kind, template="{{ messages[0].content }}")
    backend.replies["/tokenize"] = backend.replies["/server_info"] = (status, "No")
    assert client.ask().choices[0].message.content == "Hello."
    assert (backend.body()["prompt"], backend.body()["max_tokens"]) == ("Hi", 4096)


def test_vllm_stopping_a_repetition_is_a_cut(start):
    backend, client = start("vllm")
    backend.ending = "repetition"
    assert client.ask().choices[0].finish_reason == "length"


def test_llama_server_behind_a_router_of_openais_routes(start, stream):
    def complete(connection):
        connection.backend = Scripted("vllm")
        connection.complete(["Hel", "lo."])

    backend, client = start("llamacpp")
    backend.replies = {"/completion": (404, "Not Found"), "/v1/completions": complete}
    completion = client.ask(stream)
    assert (completion.choices[0].message.content, completion.usage.total_tokens) == ("Hello.", 18)
    assert backend.body("/v1/completions") == BODIES["llamacpp"]


@pytest.mark.parametrize("kind", ["vllm", "sglang", "llamacpp"])
def test_a_backend_that_cannot_render_asks_for_a_template(start, kind):
    backend, client = start(kind)
    backend.replies = dict.fromkeys(("/tokenize", "/apply-template"), (404, "Not Found"))
    with pytest.raises(openai.NotFoundError, match="--chat-template"):
        client.ask()


@pytest.mark.parametrize(
    ("kind", "last"),
    [
        ("vllm", {"choices": [{"text": None, "finish_reason": "length"}]}),
        ("llamacpp", {"content": "", "stop": True, "stop_type": "limit"}),
    ],
)
def test_a_last_event_needs_only_its_reason(start, kind, last):
    backend, client = start(kind)
    backend.script, backend.ending = ["Hel", last], None
    (choice,) = client.ask().choices
    assert (choice.message.content, choice.finish_reason) == ("Hel", "length")


def test_a_long_answer_in_one_event(start):
    backend, client = start()
    backend.script = ["a" * 2**21]
    assert client.ask().choices[0].message.content == backend.script[0]
