"""A real `vllm launch render` server, which makes prompts and parses output but runs no model."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import pytest
from drivers import accepts
from engine_support import Reply, documented_command
from llama import free_port, llama_folder
from samples import CALLS, SAMPLES, TOOLS
from transformers import AutoTokenizer
from xgrammar import StructuralTag

import toolwire

# Granite's tokenizer has Qwen3's markers, so both halves have work to do.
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
    port = str(free_port())
    command = [
        Path(sys.executable).with_name("vllm"),
        "launch",
        "render",
        llama_folder() / "granite",
    ]
    command += ["--served-model-name", "m", "--host", "127.0.0.1", "--port", port, *flags]
    with (
        log.open("wb") as output,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):
        process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 240
            while "Application startup complete" not in log.read_text():
                assert process.poll() is None, log.read_text()[-3000:]
                assert time.monotonic() < deadline, log.read_text()[-3000:]
                time.sleep(0.3)
            yield client
        finally:
            process.kill()
            process.wait()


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
    own = toolwire.build_grammar(FORMAT, TOOLS, tool_choice="required").structural_tag()
    assert json.loads(tag) == StructuralTag.model_validate(own).model_dump()
    assert sampling["skip_special_tokens"] is False
    assert accepts(tag, SAMPLES[FORMAT].partition("</think>")[2])
    assert not accepts(tag, "Ok.")


def test_malformed_tools_are_the_clients_mistake(server):
    broken = [{"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}]
    response = server.post("/v1/chat/completions/render", json=chat(tools=[*TOOLS, *broken]))
    assert response.status_code == 400
    assert "'find' is defined twice" in response.text


def test_whole_output_is_parsed(server, output_ids):
    choice = derender(server, chat(), output_ids)
    reply = Reply().add(choice["message"]["reasoning"], choice["message"]["content"])
    for index, call in enumerate(choice["message"]["tool_calls"]):
        reply.add_call(index, **call["function"])
    assert (reply.essence()[:2], reply.calls) == EXPECTED
    assert choice["finish_reason"] == "tool_calls"


def test_streamed_output_is_parsed(server, output_ids):
    request, reply = chat(stream=True), Reply()
    body = {"stream": True, "chat_request": request}
    body["prompt_token_ids"] = post(server, "render", request)["token_ids"]
    for n, id in enumerate(output_ids, 1):
        reason = "stop" if n == len(output_ids) else None
        body["generate_chunk"] = {
            "choices": [{"index": 0, "token_ids": [id], "finish_reason": reason}]
        }
        answer = post(server, "derender", body)
        body["stream_state"] = answer["stream_state"]
        for choice in answer["chunk"]["choices"]:
            reply.add(choice["delta"].get("reasoning"), choice["delta"].get("content"))
            for call in choice["delta"].get("tool_calls") or ():
                reply.add_call(call["index"], *map(call["function"].get, ("name", "arguments")))
    assert (reply.essence()[:2], reply.calls) == EXPECTED
    assert choice["finish_reason"] == "tool_calls"


def test_diagnostics_reach_the_servers_log(server, output_ids, log):
    derender(server, chat(tools=TOOLS[:1]), output_ids)
    assert re.search(r"WARNING .*toolwire_qwen3: unknown_tool: 'save'", log.read_text())
