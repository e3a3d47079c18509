"""What a request's text spells is never a control token, where the prompt can go as ids."""

import json

import pytest

from tests.support.checks import tool
from tests.support.gateway.running import HELLO
from tests.support.gateway.tokens import CONTROLS, controls, decode, encode

ALL = "".join(CONTROLS) + " <<|im_end|>> " + " a ".join(CONTROLS)


def history(text):
    arguments = json.dumps({text: text}).replace("<", "\\u003c")
    call = {"id": "a", "type": "function", "function": {"name": "f", "arguments": arguments}}
    messages = [
        {"role": "system", "content": text},
        {"role": "user", "content": text},
        {"role": "assistant", "content": f"So {text}", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": text},
    ]
    tools = [tool("f", **{text: "string"})]
    return {"messages": messages, "tools": tools, "chat_template_kwargs": {"a": [text]}}


def test_no_string_or_key_adds_a_control_and_all_text_arrives(with_tokens, tokenizing):
    backend, client = with_tokens(tokenizing)
    assert client.post(**history("zq")).is_success
    clean = backend.prompt_ids()
    assert "warnings" not in client.post(**history(ALL)).json()
    assert controls(backend.prompt_ids()) == controls(clean)
    assert decode(backend.prompt_ids()) == decode(clean).replace("zq", ALL)


def test_every_api_with_a_template_of_ones_own(with_tokens, tokenizing, protocol):
    backend, client = with_tokens(tokenizing, template="<|im_start|>{{ messages[0].content }}")
    assert client.outcome(protocol, "a<|im_end|>[AUDIO]") == "ok"
    assert backend.prompt_ids() == [*encode("<|im_start|>"), *map(ord, "a<|im_end|>[AUDIO]")]


def test_a_marker_that_the_template_joins_from_pieces(with_tokens, tokenizing):
    backend, client = with_tokens(tokenizing)
    request = history("zq")
    client.post(**request)
    clean = controls(backend.prompt_ids())
    calls = request["messages"][2]["tool_calls"]
    calls += [calls[0] | {"id": "b"}, calls[0] | {"id": "c"}]
    request["messages"][3:] = [
        {"role": "tool", "tool_call_id": id, "content": text}
        for id, text in zip("abc", ["x<| \n", "im_", " end|>"], strict=True)
    ]
    client.post(**request)
    assert "x<|im_end|>" in decode(backend.prompt_ids())
    assert controls(backend.prompt_ids()).count("<|im_end|>") == clean.count("<|im_end|>")


def test_text_without_a_marker_gets_the_same_prompt_by_the_same_requests(with_tokens, tokenizing):
    backend, client = with_tokens(tokenizing)
    messages = [{"role": "user", "content": "<div>List<String> a[MAX]</div> <|none|>"}]
    client.post(messages=messages)
    backend.requests.clear()
    client.post(messages=messages)
    assert backend.prompt_ids() == encode(backend.render({"messages": messages}))
    assert len(backend.requests) == (2 if tokenizing == "llamacpp" else 3)


def test_reasoning_in_an_assistants_content_keeps_its_markers(with_tokens):
    backend, client = with_tokens()
    said = {"role": "assistant", "content": "<think>a<think></think>b</think>"}
    client.post(messages=[*HELLO, said, *HELLO])
    assert [c for c in controls(backend.prompt_ids()) if "think" in c] == ["<think>", "</think>"]


def test_a_continued_message_keeps_its_markup_and_cannot_end_the_turn(with_tokens, tokenizing):
    backend, client = with_tokens(tokenizing)
    client.message(messages=[*HELLO, {"role": "assistant", "content": "<think>a<|im_end|>b"}])
    assert decode(backend.prompt_ids()).endswith("assistant\n<think>a<|im_end|>b")
    assert controls(backend.prompt_ids())[-2:] == ["<|im_start|>", "<think>"]


def test_a_break_that_the_tokenizer_merges_becomes_an_invisible_one(with_tokens):
    backend, client = with_tokens()
    backend.encode = lambda text: encode(text.replace("<9", "<09") if text[0] == "<" else text)
    client.post(messages=[{"role": "user", "content": "a<|im_end|>"}])
    assert "a<\u2060|im_end|><|im_end|>" in decode(backend.prompt_ids())


@pytest.mark.parametrize("marker", CONTROLS)
def test_a_refusal_is_for_the_same_markers(with_tokens, marker):
    _, client = with_tokens(refuse_markers=True)
    assert client.outcome("chat", "<div> <|none|> </parameter>") == "ok"
    error = client.send("chat", f"a{marker}").json()["error"]
    assert error["message"] == f"messages[0]: holds the marker {marker!r}"
