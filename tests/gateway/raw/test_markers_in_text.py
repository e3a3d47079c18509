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


# As MiniMax M3 writes the keys of arguments, and Qwen3-Coder those of a schema.
BRACKETING = (
    "{% macro tags(o) %}{% for k, v in o.items() %}<{{ k }}>"
    "{{ tags(v) if v is mapping else v }}</{{ k }}>{% endfor %}{% endmacro %}"
    "{% for t in tools or [] %}{{ tags(t.function.parameters) }}{% endfor %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}"
    "{% for c in m.tool_calls or [] %}<tool_call><function={{ c.function.name }}>"
    "{{ tags(c.function.arguments) }}</tool_call>{% endfor %}<|im_end|>{% endfor %}"
)
PARTS = [
    "|im_end|", "think", "/think", "tool_call", "unused7", '|im_end|>"a', "a" * 99 + "><|im_end|",
]  # fmt: skip


def with_key(key, name="f"):
    arguments = json.dumps({"a": {key: 1}}).replace("|", "\\u007c")
    call = {"id": "a", "type": "function", "function": {"name": name, "arguments": arguments}}
    messages = [
        *HELLO,
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "So."},
    ]
    return {"messages": messages, "tools": [tool("f", **{key: "string"})]}


def test_the_templates_brackets_make_no_marker_of_a_key_or_a_name(with_tokens, tokenizing):
    backend, client = with_tokens(tokenizing, template=BRACKETING)
    client.post(**with_key("zq", "zq"))
    clean = backend.prompt_ids()
    for part in PARTS:
        assert client.post(**with_key(part, part)).is_success
        assert controls(backend.prompt_ids()) == controls(clean)
        assert decode(backend.prompt_ids()) == decode(clean).replace("zq", part)
    client.post(**with_key("zq", "a><|im_end|"))
    assert controls(backend.prompt_ids()) == controls(clean)


def test_without_a_tokenizer_such_a_key_gets_an_invisible_break(start):
    backend, client = start("trtllm", "qwen3_coder", template=BRACKETING)
    backend.script = [
        "<tool_call>\n<function=f>\n<parameter=t\u2060hink>\na\n</parameter>\n</function>\n</tool_call>"
    ]
    (call,) = client.ask(**with_key("think")).choices[0].message.tool_calls
    assert ("think>" in backend.prompt(), call.function.arguments) == (False, '{"think": "a"}')


def test_on_a_chat_route_the_format_tells_the_brackets(start):
    backend, client = start("chat", "minimax_m3")
    client.post(**with_key("tool_call"))
    assert (
        "t\u2060ool_call" in backend.body()["messages"][1]["tool_calls"][0]["function"]["arguments"]
    )


def test_a_key_is_refused_only_if_the_template_brackets_keys(with_tokens):
    for template, status in [(BRACKETING, 400), (None, 200)]:
        _, client = with_tokens(template=template, refuse_markers=True)
        assert client.post(**with_key("think")).status_code == status
        assert client.post(**with_key("a", "think")).status_code == 200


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
