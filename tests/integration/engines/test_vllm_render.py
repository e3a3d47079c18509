"""A real `vllm launch render` server, which makes prompts and parses output but runs no model."""

import re

import httpx2
import pytest
from transformers import AutoTokenizer

from tests.integration.support import servers
from tests.integration.support.drivers import accepts
from tests.integration.support.llama import llama_folder
from tests.support.engines import Reply, documented_command
from tests.support.samples import CALLS, SAMPLES, TOOLS

# Granite's tokenizer has Qwen3's markers, so both parsers have work to do.
FORMAT = "qwen3"
OUTPUT = "<think>\n" + SAMPLES[FORMAT].replace("tea", "</think>")
EXPECTED = ("Plan.", "Ok."), [("find", {"q": "</think>", "n": 2}), CALLS[1]]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("vllm") / "log"


@pytest.fixture(scope="module")
def server(log):
    _, _, *flags = documented_command("vllm")
    flags = [flag.replace("kimi_k2", FORMAT) for flag in flags if flag != "--trust-remote-code"]
    with (
        servers.vllm("launch", "render", llama_folder() / "granite", *flags, log=log) as url,
        httpx2.Client(base_url=url, timeout=60, trust_env=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def output_ids():
    return AutoTokenizer.from_pretrained(llama_folder() / "granite").encode(OUTPUT)


def chat(**fields):
    return {
        "model": "m",
        "messages": [{"role": "user", "content": "Find tea."}],
        "tools": TOOLS,
    } | fields


def post(server, route, body):
    response = server.post(f"/v1/chat/completions/{route}", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def derender(server, request, ids):
    generated = {"choices": [{"index": 0, "token_ids": ids, "finish_reason": "stop"}]}
    body = {"generate_response": generated, "chat_request": request}
    body["prompt_token_ids"] = post(server, "render", request)["token_ids"]
    return post(server, "derender", body)["choices"][0]


def test_render_returns_toolwires_grammar(server):
    sampling = post(server, "render", chat(tool_choice="required"))["sampling_params"]
    tag = sampling["structured_outputs"]["structural_tag"]
    assert sampling["skip_special_tokens"] is False
    turn = "<think>\n" + SAMPLES[FORMAT]
    assert accepts(tag, turn.replace("Ok.\n", ""))
    assert not accepts(tag, turn)


def test_malformed_tools_are_the_clients_mistake(server):
    broken = [{"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}]
    response = server.post("/v1/chat/completions/render", json=chat(tools=[*TOOLS, *broken]))
    assert response.status_code == 400
    assert "'find' is defined twice" in response.text


def test_whole_output_is_parsed(server, output_ids):
    choice = derender(server, chat(), output_ids)
    reply = Reply.of_chat([{"choices": [choice]}])
    assert (reply.essence()[:2], reply.calls) == EXPECTED
    assert choice["finish_reason"] == "tool_calls"


def test_streamed_output_is_parsed(server, output_ids):
    request, chunks = chat(stream=True), []
    body = {"stream": True, "chat_request": request}
    body["prompt_token_ids"] = post(server, "render", request)["token_ids"]
    for n, id in enumerate(output_ids, 1):
        reason = "stop" if n == len(output_ids) else None
        body["generate_chunk"] = {
            "choices": [{"index": 0, "token_ids": [id], "finish_reason": reason}]
        }
        answer = post(server, "derender", body)
        body["stream_state"] = answer["stream_state"]
        chunks.append(answer["chunk"])
    reply = Reply.of_chat(chunks)
    assert (reply.essence()[:2], reply.calls) == EXPECTED
    assert reply.finish == "tool_calls"


def test_diagnostics_reach_the_servers_log(server, output_ids, log):
    derender(server, chat(tools=TOOLS[:1]), output_ids)
    assert re.search(r"WARNING .*toolwire_qwen3: unknown_tool: 'save'", log.read_text())
