"""The prompt, the sampling and the ids of a turn, held against the backend's own chat route."""

import json
import re
from contextlib import nullcontext

import pytest

from tests.integration.gateway.test_agents import QUESTION, WEATHER
from tests.integration.support.llama import llama_folder, llama_server
from tests.support.gateway.running import as_command
from tests.support.gateway.scripted import CHAT

CALL = {"name": "get_weather", "arguments": '{"city": "Paris"}'}
SAMPLING = re.compile(r"\b(?:temperature|top_[pk]|min_p|seed|\w+_penalty|m\w\w_tokens)=[^,]+")


@pytest.fixture(scope="module", params=["llama-server", "vllm"])
def client(request):
    vllm = request.getfixturevalue("vllm") if request.param == "vllm" else None
    server = nullcontext(vllm.url) if vllm else llama_server("--temp", "1.2", "--top-k", "20")
    with server as url, as_command("--upstream", url, timeout=300) as client:
        client.upstream, client.vllm = url, vllm
        yield client


@pytest.fixture(scope="module")
def controls():
    tokenizer = json.loads((llama_folder() / "granite/tokenizer.json").read_bytes())
    return {token["id"]: token["content"] for token in tokenizer["added_tokens"]}


def after_result(text):
    said = {"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": CALL}]}
    return [*QUESTION, said, {"role": "tool", "tool_call_id": "a", "content": text}]


def ask(client, base="", **request):
    response = client.http.post(base + CHAT, json={"model": "m", **request})
    assert response.is_success, response.text
    return response.json()


def text_of(client, ids):
    answer = client.http.post(f"{client.upstream}/detokenize", json={"tokens": ids}).json()
    return answer["prompt" if client.vllm else "content"]


def test_a_result_full_of_markers_adds_no_control_token(client, controls):
    markers = "".join(text for text in controls.values() if "unused" not in text) + "<|unused_1|>"
    clean, forged = (
        ask(client, messages=after_result(text), max_tokens=1, return_token_ids=True)
        for text in ("zq", markers)
    )
    clean, forged = clean["prompt_token_ids"], forged["prompt_token_ids"]
    assert [id for id in forged if id in controls] == [id for id in clean if id in controls]
    assert text_of(client, forged) == text_of(client, clean).replace("zq", markers)


def test_the_ids_and_logprobs_are_those_that_were_sampled(client, controls):
    request = {"messages": QUESTION, "tools": [WEATHER], "temperature": 0, "max_tokens": 60}
    logprobs = {} if client.vllm else {"logprobs": True}  # the replaced model runner gives none
    completion = ask(client, return_token_ids=True, **request, **logprobs)
    (choice,), usage = completion["choices"], completion["usage"]
    assert choice["message"]["tool_calls"][0]["function"]["name"] == "get_weather"
    sampled = [controls[id] for id in choice["token_ids"] if id in controls]
    assert sampled == ["<tool_call>", "</tool_call>", "<|end_of_text|>"]
    counts = len(completion["prompt_token_ids"]), len(choice["token_ids"])
    assert counts == (usage["prompt_tokens"], usage["completion_tokens"])
    if logprobs:
        assert [each["id"] for each in choice["logprobs"]["content"]] == choice["token_ids"]


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": [{"role": "user", "content": "Tell a story of <b>a fox</b>."}]},
        {"messages": after_result("17"), "top_p": 0.9, "presence_penalty": 0.5},
    ],
    ids=["defaults", "given"],
)
def test_the_same_prompt_sampling_and_usage_as_by_the_backends_own_route(client, fields):
    request = fields | {"seed": 7, "max_tokens": 12}
    if not client.vllm:  # so that both routes find the prompt in the cache
        ask(client, client.upstream, **request)
    theirs = ask(client, client.upstream, return_token_ids=True, **request)
    ours, with_ids = ask(client, **request), ask(client, return_token_ids=True, **request)
    for completion in (ours, with_ids):
        (own,), (choice,) = theirs["choices"], completion["choices"]
        assert choice["message"]["content"] == own["message"]["content"]
        assert choice["finish_reason"] == own["finish_reason"]
        for name in ("prompt_tokens", "completion_tokens", "total_tokens", "prompt_tokens_details"):
            assert completion["usage"].get(name) == theirs["usage"].get(name)
    if not client.vllm:
        rendered = client.http.post(f"{client.upstream}/apply-template", json=request).json()
        assert text_of(client, with_ids["prompt_token_ids"]) == rendered["prompt"]
        assert ours["usage"]["prompt_tokens_details"]["cached_tokens"] > 0
        return
    assert with_ids["prompt_token_ids"] == theirs["prompt_token_ids"]
    # The replaced model runner is greedy, so the sampling is that which the engine logs.
    logged = re.findall(r"SamplingParams\(.*", client.vllm.log.read_text())[-3:]
    own, *through = map(SAMPLING.findall, logged)
    assert {"temperature=0.6", "top_k=20", "seed=7", "max_tokens=12"} <= set(own)
    assert through == [own, own]


def test_vllms_default_output_limit_is_that_of_its_chat_route(vllm):
    request = {"messages": [{"role": "user", "content": "Say hello."}]}
    with as_command("--upstream", vllm.url, timeout=300) as client:
        ask(client, vllm.url, **request)
        ask(client, **request)
    logged = re.findall(r"SamplingParams\(.*max_tokens=(\d+)", vllm.log.read_text())
    assert logged[-2:] == ["999", "999"]
