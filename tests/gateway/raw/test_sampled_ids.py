"""A marker that the model spells is text, and a client can have the ids."""

import json

import pytest
from click.testing import CliRunner

from tests.gateway.http.test_record import essence, parsed
from tests.support.checks import tool
from tests.support.gateway.running import events_of
from tests.support.gateway.scripted import CHAT, delta
from tests.support.gateway.tokens import controls, decode, encode, spelled
from toolwire._cli import toolwire

TOOLS = [tool("write", text="string")]
OPEN = "<tool_call>\n<function=write>\n<parameter=text>\n"
CLOSE = "\n</parameter>\n</function>\n</tool_call>"
CALL = f"{OPEN}a{CLOSE}"
FILE = f"One{CLOSE}\n{OPEN}two <|im_end|> </think>"


def written(completion):
    calls = completion.choices[0].message.tool_calls or ()
    return [json.loads(call.function.arguments)["text"] for call in calls]


def in_order(backend, *turns):
    scripts = [*map(backend.sampling, turns)]
    backend.script = lambda body: scripts.pop(0)(body)


@pytest.mark.parametrize(("size", "file"), [(1, FILE), (5, FILE), (999, FILE), (1, f"a{CLOSE}")])
def test_a_file_that_spells_its_calls_closers_is_written_whole(with_tokens, tokenizing, size, file):
    backend, client = with_tokens(tokenizing)
    backend.script = backend.sampling(encode(OPEN) + spelled(file) + encode(CLOSE), size)
    assert written(client.ask(True, tools=TOOLS)) == [file]


def test_streamed_arguments_and_recordings_have_no_masks(with_tokens, tmp_path):
    backend, client = with_tokens(stream_arguments=True, record=tmp_path / "rows")
    backend.script = backend.sampling(encode(OPEN) + spelled(FILE) + encode(CLOSE))
    assert written(client.ask(True, tools=TOOLS)) == [FILE]
    assert json.loads((tmp_path / "rows").read_text())["text"] == OPEN + FILE + CLOSE


@pytest.mark.parametrize(
    ("ids", "options"),
    [
        (spelled(f"Like {CALL} so."), {}),
        (encode(OPEN) + spelled(FILE) + encode(CLOSE), {}),
        (spelled(f"So.\n{CALL}"), {"regenerate": 0}),
        (spelled(f"So.\n{CALL}"), {"recovery": "eager"}),
    ],
)
def test_a_recording_is_read_as_the_turn_was(with_tokens, tmp_path, ids, options):
    backend, client = with_tokens(record=(path := tmp_path / "rows"), **options)
    backend.script = backend.sampling(ids)
    ((choice,), (row,)) = client.post(tools=TOOLS).json()["choices"], parsed(path)
    has_call = "tool_calls" in choice["message"]
    assert essence(row["message"], row["finish_reason"]) == essence(
        choice["message"], choice["finish_reason"]
    )
    shown = CliRunner().invoke(toolwire, ["explain", "--jsonl", "--all", str(path)]).output
    assert ("\ncall write" in shown, "hint:" in shown) == (has_call, False)


@pytest.mark.parametrize("offsets", [[1], [-1], ["0"], 1])
def test_a_row_whose_offsets_do_not_fit_is_refused(offsets):
    row = json.dumps({"text": "a", "gateway": {"spelled": offsets}})
    result = CliRunner().invoke(toolwire, ["parse", "--jsonl"], row)
    assert (result.exit_code, "offsets in the text" in result.output) == (1, True)


def test_an_answer_about_markers_is_all_content(with_tokens, tokenizing, stream):
    backend, client = with_tokens(tokenizing)
    answer = f"Write </think> and then\n{CALL}\nto call it."
    backend.script = backend.sampling(
        encode("<think>") + spelled("a</think>b") + encode("</think>") + spelled(answer)
    )
    message = client.ask(stream, tools=TOOLS).choices[0].message
    assert (message.reasoning_content, message.content) == ("a</think>b", answer)
    assert not message.tool_calls


def test_a_stop_sequence_matches_a_spelled_marker(with_tokens):
    backend, client = with_tokens()
    backend.script = backend.sampling(spelled("a</think>b"))
    assert client.ask(stop="</think>").choices[0].message.content == "a"


def test_under_a_grammar_a_spelled_marker_counts(with_tokens, tokenizing):
    backend, client = with_tokens(tokenizing)
    backend.script = backend.sampling(spelled(CALL))
    completion = client.ask(tools=TOOLS, tool_choice="required")
    assert (written(completion), completion.usage.completion_tokens) == (["a"], 7)


def test_a_spelled_call_that_ends_the_turn_is_generated_again(with_tokens, tokenizing, stream):
    backend, client = with_tokens(tokenizing)
    in_order(backend, spelled(f"No </think> here.\n{CALL}"), spelled(f"{OPEN}b{CLOSE}"))
    completion = client.ask(stream, tools=TOOLS)
    assert (completion.choices[0].message.content, written(completion)) == (
        "No </think> here.",
        ["b"],
    )
    assert decode(backend.prompt_ids()).rstrip().endswith("assistant\nNo </think> here.")
    assert "</think>" not in controls(backend.prompt_ids())


@pytest.mark.parametrize(
    ("options", "calls", "code"),
    [
        ({"recovery": "eager"}, ["a"], "misspelt_marker"),
        ({"recovery": "eager", "regenerate": 0}, ["a"], "misspelt_marker"),
        ({"regenerate": 0}, [], "unmarked_call"),
    ],
)
def test_without_another_attempt_only_eager_takes_it(with_tokens, stream, options, calls, code):
    backend, client = with_tokens(**options)
    backend.script = backend.sampling(spelled(f"So.\n{CALL}"))
    completion = client.ask(stream, tools=TOOLS)
    diagnostics = (client.chunks[-2] if stream else completion).diagnostics
    assert (written(completion), [found["code"] for found in diagnostics]) == (calls, [code])
    assert completion.choices[0].message.content == ("So." if calls else f"So.\n{CALL}")


@pytest.mark.parametrize("kind", ["vllm", "sglang"])
def test_ids_and_logprobs_as_vllm_spells_them(with_tokens, kind):
    backend, client = with_tokens(kind)
    ids = encode(f"So.\n{CALL}")
    backend.script = backend.sampling(ids, 2)
    request = {"tools": TOOLS, "return_token_ids": True, "logprobs": True, "top_logprobs": 1}
    whole = client.post(**request).json()
    (choice,) = whole["choices"]
    assert (whole["prompt_token_ids"], choice["token_ids"]) == (backend.prompt_ids(), ids)
    assert choice["finish_reason"] == "tool_calls"
    entries = choice["logprobs"]["content"]
    best = {"token": "best", "logprob": -0.25, "bytes": [*b"best"]}
    assert entries[0] == {"token": "S", "logprob": -0.5, "bytes": [83], "top_logprobs": [best]}
    assert [entry["token"] for entry in entries] == [decode([id]) for id in ids]

    chunks = events_of(client.post(stream=True, **request).text)
    assert [c.get("prompt_token_ids") for c in chunks[:2]] == [backend.prompt_ids(), None]
    choices = [chunk["choices"][0] for chunk in chunks]
    assert [id for choice in choices for id in choice.get("token_ids", ())] == ids
    assert [e for c in choices if "logprobs" in c for e in c["logprobs"]["content"]] == entries


def test_llama_server_is_asked_for_its_ids_whole(with_tokens):
    backend, client = with_tokens("llamacpp")
    answer = {"content": "é", "tokens": [1, 2], "stop": True, "stop_type": "eos"}
    backend.replies["/completion"] = (200, answer)
    whole = client.post(return_token_ids=True).json()
    assert (whole["prompt_token_ids"], whole["choices"][0]["token_ids"]) == (
        backend.body()["prompt"],
        [1, 2],
    )
    assert (backend.body()["stream"], backend.body()["return_tokens"]) == (False, True)


def test_a_chat_route_is_asked_for_them_too(start):
    backend, client = start("chat")
    assert client.post(return_token_ids=True).json()["warnings"] == [
        "the backend gave no token ids"
    ]
    event = delta(content="a") | {"prompt_token_ids": [1]}
    event["choices"][0]["token_ids"] = [2]
    backend.script = [event]
    whole = client.post(return_token_ids=True).json()
    assert (whole["prompt_token_ids"], whole["choices"][0]["token_ids"]) == ([1], [2])
    assert backend.body(CHAT)["return_token_ids"] is True


@pytest.mark.parametrize("options", [{}, {"regenerate": 0}, {"stream_arguments": True}])
def test_no_call_goes_unchecked_beside_its_ids(with_tokens, options):
    backend, client = with_tokens("vllm", "hermes", **options)
    request = {"tools": [tool("write", text="string")], "extra_body": {"return_token_ids": True}}
    call = '<tool_call>\n{"name": "write", "arguments": {"text": "a"}}\n</tool_call>'
    backend.script = backend.sampling(encode(call + call.replace("}}", " oops")))
    (whole,) = client.ask(True, **request).choices[0].message.tool_calls
    assert whole.function.arguments == '{"text": "a"}'


def test_a_model_that_replaces_another_keeps_its_markers(with_tokens, monkeypatch):
    backend, client = with_tokens("llamacpp")
    for first in (0x110000, 0x120000):
        monkeypatch.setattr("tests.support.gateway.tokens.FIRST", first)
        backend.script = backend.sampling(encode(f"<think>a</think>{CALL}"))
        completion = client.post(tools=TOOLS).json()
        message = completion["choices"][0]["message"]
        assert (message["reasoning_content"], len(message["tool_calls"])) == ("a", 1)
        assert "diagnostics" not in completion
