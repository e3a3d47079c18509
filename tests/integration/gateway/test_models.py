"""What the gateway sends and reads, held against vLLM's and SGLang's own models."""

import json

import pytest
import xgrammar
from sglang.srt.entrypoints.openai import protocol as sglang
from transformers import AutoTokenizer
from vllm.entrypoints.openai.completion import protocol as vllm_completion
from vllm.entrypoints.serve.tokenize import protocol as vllm_tokenize

from tests.integration.support.llama import llama_folder
from tests.support.gateway.running import HELLO, in_thread
from tests.support.gateway.scripted import Scripted, scripted
from tests.support.samples import TOOLS
from toolwire._gateway.raw.dialects import BACKENDS
from toolwire._templates.chat_template import ChatTemplate
from toolwire._templates.checkpoints import read_template

REQUESTS = {
    "vllm": {
        "chat": vllm_tokenize.TokenizeChatRequest,
        "/tokenize": vllm_tokenize.TokenizeCompletionRequest,
        "/detokenize": vllm_tokenize.DetokenizeRequest,
        "/v1/completions": vllm_completion.CompletionRequest,
    },
    "sglang": {
        "chat": sglang.TokenizeRequest,
        "/tokenize": sglang.TokenizeRequest,
        "/detokenize": sglang.DetokenizeRequest,
        "/v1/completions": sglang.CompletionRequest,
    },
}
STREAM_OPTIONS = {"vllm": vllm_completion.StreamOptions, "sglang": sglang.StreamOptions}
RESPONSES = {
    "vllm": (vllm_tokenize, vllm_completion),
    "sglang": (sglang, sglang),
}

CALL = {"id": "a", "type": "function", "function": {"name": "find", "arguments": '{"q": "é<"}'}}
HISTORY = [
    *HELLO,
    {"role": "assistant", "content": "", "reasoning_content": "Plan.", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "a", "content": "Found."},
]
EVERYTHING = {
    "messages": HISTORY,
    "tools": TOOLS,
    "tool_choice": "required",
    "chat_template_kwargs": {"thinking": True},
    "reasoning_effort": "low",
    "max_tokens": 50,
    "temperature": 0.5,
    "top_p": 0.9,
    "top_k": 0,
    "min_p": 0.1,
    "seed": 1,
    "presence_penalty": 1,
    "frequency_penalty": 1,
    "repetition_penalty": 1.1,
    "stop": ["END"],
    "logit_bias": {"5": -1},
}


@pytest.mark.parametrize("template", [None, "{{ messages }}"])
@pytest.mark.parametrize("kind", REQUESTS)
def test_requests_validate_and_lose_nothing(kind, template):
    with (
        scripted(Scripted(kind)) as backend,
        in_thread(backend, "kimi_k3", template=template) as client,
    ):
        client.post(model="m")
        client.post(model="m", **EVERYTHING)
    posted = [(path, body) for path, body in backend.requests if body]
    assert len(posted) == (6 if template else 8)  # two look for the model's control tokens
    for path, body in posted:
        model = REQUESTS[kind]["chat" if "messages" in body else path]
        # Both engines accept unknown fields, and ignore them.
        assert body.keys() <= model.model_fields.keys()
        request = model.model_validate(body)
        assert body.get("stream_options", {}).keys() <= STREAM_OPTIONS[kind].model_fields.keys()
        if path == "/v1/completions":
            assert request.max_tokens == body["max_tokens"] > 16
    tags = request.response_format.model_dump(by_alias=True), body["response_format"]
    kept, sent = (str(xgrammar.Grammar.from_structural_tag(json.dumps(tag))) for tag in tags)
    assert kept == sent


def test_sglangs_chat_route_takes_a_prompts_ids_and_applies_the_defaults(tmp_path):
    with scripted(Scripted("sglang")) as backend, in_thread(backend, "kimi_k3") as client:
        backend.replies["/model_info"] = (200, {"model_path": str(tmp_path / "elsewhere")})
        client.post(model="m", tools=TOOLS, tool_choice="required", top_p=0.5)
    body = backend.body("/v1/chat/completions")
    assert body.keys() <= sglang.ChatCompletionRequest.model_fields.keys()
    request = sglang.ChatCompletionRequest.model_validate(body)
    sampling = request.to_sampling_params([], {"temperature": 0.6, "top_p": 0.95})
    assert (sampling["temperature"], sampling["top_p"]) == (0.6, 0.5)
    assert (sampling["skip_special_tokens"], sampling["spaces_between_special_tokens"]) == (0, 0)
    assert "structural_tag" in sampling


@pytest.mark.parametrize("kind", REQUESTS)
def test_the_fields_that_are_passed_on_are_the_engines_own(kind):
    assert BACKENDS[kind].own_fields <= REQUESTS[kind]["/v1/completions"].model_fields.keys()


@pytest.mark.parametrize("kind", RESPONSES)
def test_the_scripted_backend_answers_as_the_engine_would(kind):
    tokenizing, completing = RESPONSES[kind]
    backend = Scripted(kind)
    backend.ending = "word"
    tokenizing.TokenizeResponse.model_validate(backend.answer("/tokenize", {"prompt": "a"}))
    tokenizing.DetokenizeResponse.model_validate(backend.answer("/detokenize", {"tokens": [97]}))
    for event in (backend.text_event("a"), *backend.last_events()[:-1]):
        completing.CompletionStreamResponse.model_validate(event | {"id": "a", "model": "m"})
        for choice in event["choices"]:
            assert choice.keys() <= completing.CompletionResponseStreamChoice.model_fields.keys()


def test_a_template_renders_as_in_transformers():
    folder = llama_folder() / "granite"
    with (folder / "chat_template.jinja").open("rb") as file:
        found = read_template(file)
    template = ChatTemplate(found.template, found.special_tokens)
    messages = json.loads(json.dumps(HISTORY))
    messages[1]["tool_calls"][0]["function"]["arguments"] = {"q": "é<"}
    expected = AutoTokenizer.from_pretrained(folder).apply_chat_template(
        messages, tools=TOOLS, add_generation_prompt=True, tokenize=False
    )
    assert template.render(HISTORY, TOOLS) == expected
