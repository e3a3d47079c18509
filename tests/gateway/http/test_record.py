"""What is noted of each request: its id, its line in the log, its row and its metrics."""

import json
import logging
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import anthropic
import openai
import pytest
from click.testing import CliRunner

from tests.gateway.http.test_faults import send
from tests.gateway.turn.test_regenerate import BROKEN, OSLO, TOOLS, call
from tests.support.gateway.running import HELLO, as_command, full_only, until
from tests.support.gateway.scripted import Scripted, delta, die, hang, in_turn, own_call, scripted
from toolwire._cli import toolwire
from toolwire._gateway.metrics import MAX_MODELS


def parsed(path):
    result = CliRunner().invoke(toolwire, ["parse", "--jsonl", str(path)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def essence(message, finish_reason):
    functions = [each["function"] for each in message.pop("tool_calls", ())]
    return message, [(f["name"], json.loads(f["arguments"])) for f in functions], finish_reason


@pytest.mark.parametrize(
    ("options", "text", "ending", "fields"),
    [
        ({}, f"<think>a</think>b\ud83d\r\n{OSLO}{BROKEN}", "stop", {"tools": TOOLS}),
        ({"opening": "<|im_start|>assistant\n<think>"}, "a</think>b", "stop", {}),
        ({"opening": "<|im_start|>assistant\n<think></think>"}, "<think>a</think>b", "stop", {}),
        ({}, OSLO, "stop", {}),
        ({}, OSLO, "stop", {"tools": TOOLS, "tool_choice": "none"}),
        ({}, OSLO + OSLO[:30], "length", {"tools": TOOLS}),
        ({}, OSLO + OSLO[:30], "word", {"tools": TOOLS}),
        ({"recovery": "eager"}, call("{'city': 'Oslo'}"), "stop", {"tools": TOOLS}),
        ({"recovery": "none"}, call('"{}"'), "stop", {"tools": TOOLS}),
    ],
)
def test_a_row_is_parsed_to_the_same_result(start, tmp_path, options, text, ending, fields):
    backend, client = start("vllm", "qwen3", record=tmp_path / "turns", regenerate=0, **options)
    backend.script, backend.ending = [text], ending
    answer = client.post(**fields).json()
    ((choice,), (row,)) = answer["choices"], parsed(tmp_path / "turns")
    assert (row["id"], row["diagnostics"]) == (answer["id"], answer.get("diagnostics", []))
    assert essence(row["message"], row["finish_reason"]) == essence(
        choice["message"], choice["finish_reason"]
    )


@pytest.mark.parametrize(
    ("kind", "scripts"),
    [
        ("vllm", [["So.\n", BROKEN], [OSLO]]),
        ("chat", [["So.\n", BROKEN], [OSLO]]),
        ("chat", [["<think>a</think>", OSLO]]),
        ("chat", [[delta(reasoning="a"), "b", own_call("weather", '{"city":"Oslo"}')]]),
        ("chat", [["Plain."]]),
    ],
)
def test_so_is_a_turn_that_was_put_together(start, tmp_path, kind, scripts):
    format = None if kind == "chat" else "hermes"
    backend, client = start(kind, format, record=tmp_path / "turns")
    backend.script = in_turn(*scripts)
    ((choice,), (row,)) = client.post(tools=TOOLS).json()["choices"], parsed(tmp_path / "turns")
    assert essence(row["message"], row["finish_reason"]) == essence(
        choice["message"], choice["finish_reason"]
    )
    discarded = json.loads((tmp_path / "turns").read_text()).get("discarded", [])
    assert discarded == ["So.\n" + BROKEN] * (len(scripts) - 1)


def test_reading_a_recording_needs_none_of_the_gateways_packages():
    code = "import sys, toolwire._cli.parse, toolwire._cli.explain; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"aiohttp", "msgspec", "pydantic_core", "prometheus_client"}.isdisjoint(loaded)


def test_a_filter_is_not_explained_as_the_length_limit(start, tmp_path):
    backend, client = start("chat", "hermes", record=(path := tmp_path / "turns"))
    backend.script, backend.ending = [OSLO[:30]], "content_filter"
    client.post(tools=TOOLS)
    shown = CliRunner().invoke(toolwire, ["explain", "--jsonl", str(path)]).output
    assert ("(content_filter) cut a call" in shown, "length limit" in shown) == (True, False)


def test_each_choice_has_a_row(start, tmp_path, stream):
    backend, client = start("chat", "hermes", record=(path := tmp_path / "turns"), regenerate=0)
    texts = ["So.", BROKEN, OSLO]
    backend.ending = None
    backend.script = [
        {"choices": [{"index": index, "delta": {"content": text}, "finish_reason": "stop"}]}
        for index, text in enumerate(texts)
    ] + [{"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 9}}]
    id, rows = client.ask(stream, n=3, tools=TOOLS).id, rows_of(path)
    assert [(row["id"], row["choice"]) for row in parsed(path)] == [(id, 0), (id, 1), (id, 2)]
    assert [(row["text"], row["diagnostics"], "usage" in row) for row in rows] == [
        ("So.", [], True),
        (BROKEN, ["malformed_call"], False),
        (OSLO, [], False),
    ]


def test_a_failed_turn_is_recorded_in_a_private_file(start, tmp_path):
    (path := tmp_path / "turns").write_text('"half a row')
    path.chmod(0o644)
    backend, client = start(record=path, stream_arguments=True)
    backend.script = [*BROKEN, "x"]
    assert client.outcome("chat", "Hi", TOOLS, stream=True) == "broken_call"
    row = json.loads(path.read_text().splitlines()[1])
    assert (row["outcome"], row["text"][: len(BROKEN)]) == ("broken_call", BROKEN)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_full_disk_fails_no_request_and_leaves_no_half_row(start, tmp_path, monkeypatch, caplog):
    _, client = start(record=(path := tmp_path / "turns"))
    write = os.write

    def write_a_little(file, data):
        if not os.path.samestat(os.fstat(file), path.stat()):
            return write(file, data)
        if not data.startswith(b'{"id"'):
            raise OSError(28, "No space left on device")
        return write(file, data[:10])

    assert client.outcome("chat") == "ok"
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write_a_little)
        assert [client.outcome("chat") for _ in range(2)] == ["ok"] * 2
    assert client.outcome("chat") == "ok"
    assert len(parsed(path)) == 2
    assert caplog.text.count("No space left") == 1


@full_only
def test_workers_write_whole_rows(tmp_path):
    flags = ["--format", "hermes", "--backend", "vllm", "--workers", 3, "--record", tmp_path / "t"]
    with (
        scripted(Scripted("vllm")) as backend,
        as_command(*flags, "--upstream", backend.url) as client,
        ThreadPoolExecutor(8) as pool,
    ):
        backend.script = ["word " * 40_000]
        assert {*pool.map(lambda _: client.outcome("chat"), range(40))} == {"ok"}
    assert [row["message"]["content"] for row in parsed(tmp_path / "t")] == backend.script * 40


def test_a_request_is_one_line_without_keys_or_text(start, caplog):
    caplog.set_level(logging.INFO, "toolwire")
    backend, client = start(api_key="secret", regenerate=0)
    client.http.headers["Authorization"] = "Bearer secret"
    backend.script = [call('{"city": private}')]
    client.send("messages", "private", TOOLS, model='a\n"b\x1b')
    backend.script = ["private", die]
    client.send("responses", [{"type": "private"}], model="m", stream=True, store=True)
    client.http.get("/no%1Broute?key=secret")
    client.wait_until_idle()
    assert sorted(re.sub(r"(id|seconds)=\S+ ", "", line) for line in lines_of(caplog)) == [
        'route=/no%1Broute model="" prompt_tokens=- completion_tokens=- status=404 '
        "finish_reason=- outcome=not_found diagnostics=- warnings=-",
        r'route=/v1/messages model="a\n\"b\u001b" prompt_tokens=11 completion_tokens=7 status=200 '
        "finish_reason=stop outcome=ok diagnostics=malformed_call warnings=-",
        'route=/v1/responses model="m" prompt_tokens=- completion_tokens=- status=200 '
        "finish_reason=- outcome=backend_error diagnostics=- warnings=not_stored,part_left_out",
    ]
    assert not re.search("secret|private", caplog.text)


def lines_of(caplog):
    return [record.getMessage() for record in caplog.records if "route=" in record.getMessage()]


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_an_image_that_was_left_out_is_logged(start, caplog):
    caplog.set_level(logging.INFO, "toolwire")
    _, client = start()  # whose backend has no chat route
    client.send("chat", [{"type": "image_url", "image_url": {"url": "data:,"}}])
    client.wait_until_idle()
    assert lines_of(caplog)[0].endswith("outcome=ok diagnostics=- warnings=image_left_out")


def test_a_response_has_the_id_of_its_line_and_its_row(start, protocol, stream, tmp_path, caplog):
    caplog.set_level(logging.INFO, "toolwire")
    _, client = start(record=tmp_path / "turns")
    before = datetime.now(UTC).replace(microsecond=0)
    response = client.send(protocol, stream=stream)
    client.wait_until_idle()
    id = response.headers["x-request-id"]
    (row,), (line,) = rows_of(tmp_path / "turns"), lines_of(caplog)
    assert (row["id"], f" id={id} " in line, f'"id":"{id}"' in response.text) == (id, True, True)
    assert before <= datetime.fromisoformat(row["time"]) <= datetime.now(UTC)
    assert "Hi" not in json.dumps(row)


def test_a_clients_error_leads_to_its_line_and_its_row(start, tmp_path, caplog):
    caplog.set_level(logging.INFO, "toolwire")
    backend, client = start(record=(path := tmp_path / "turns"))

    def error_of(ask, **request):
        with pytest.raises((openai.APIError, anthropic.APIError)) as raised:
            ask(**request)
        return raised.value

    backend.script, backend.replies["/v1/embeddings"] = ["Hel", die], (400, {"error": "No."})
    ids = [
        error_of(client.ask, messages=[]).request_id,
        error_of(client.ask, extra_headers={"Origin": "https://a.example"}).request_id,
        error_of(client.message).request_id,
        re.search(r"\(request (\S+)\)", error_of(client.ask, stream=True).message)[1],
        error_of(client.sdk.embeddings.create, model="m", input="a").request_id,
        error_of(client.sdk.files.list).request_id,
    ]
    client.wait_until_idle()
    assert sorted(re.search(r" id=(\S+)", line)[1] for line in lines_of(caplog)) == sorted(ids)
    assert [row["id"] for row in parsed(path)] == ids
    assert [(row["status"], row["outcome"], row["text"]) for row in rows_of(path)] == [
        (400, "invalid_request", ""),
        (403, "forbidden", ""),
        (502, "backend_error", "Hel"),
        (200, "backend_error", "Hel"),
        (400, "backend_rejected", ""),
        (404, "not_found", ""),
    ]
    for id, row in zip(ids, rows_of(path), strict=True):
        shown = CliRunner().invoke(toolwire, ["explain", "--jsonl", str(path), "--id", id]).output
        assert [each for each in ids if each in shown] == [id]
        assert row["error"] in shown


def test_a_client_that_leaves_has_a_row(start, tmp_path):
    backend, client = start(record=(path := tmp_path / "turns"))
    backend.replies["/tokenize"] = hang
    with send(client, "chat"):
        until(backend.waiting.is_set)
    until(path.read_text)
    assert [(row["status"], row["outcome"]) for row in rows_of(path)] == [(None, "cancelled")]


@pytest.mark.parametrize("kind", ["vllm", "sglang", "trtllm", "llamacpp", "chat"])
def test_prompts_are_recorded_whole_on_request(start, tmp_path, kind):
    options = {"record": tmp_path / "turns", "record_prompts": True}
    backend, client = start(kind, "qwen3", opening="<|im_start|>assistant\n", **options)
    backend.script, messages = ["<think>a</think>b"], HELLO * 50
    (choice,) = client.post(messages=messages).json()["choices"]
    (row,) = rows_of(tmp_path / "turns")
    assert row["messages"] == messages
    assert kind == "chat" or row["prompt"] == backend.prompt()
    assert parsed(tmp_path / "turns")[0]["message"] == choice["message"]


def test_metrics_have_tokens_and_latency_for_a_bounded_number_of_models(start):
    _, client = start("llamacpp")
    assert client.post(model="refused", messages=[]).status_code == 400
    for model in [*range(MAX_MODELS + 3), 0]:
        client.post(model=f'"{model}\n')
    client.wait_until_idle()
    for model, turns in {'"0\n': 2, "other": 3, "refused": 0}.items():
        assert client.metric("toolwire_tokens_total", model=model, kind="prompt") == 11 * turns
        assert client.metric("toolwire_tokens_total", model=model, kind="completion") == 7 * turns
        assert client.metric("toolwire_turn_duration_seconds_count", model=model) == turns
    assert client.metric("toolwire_turn_duration_seconds_sum", model="other") > 0


def test_a_warning_keeps_its_kind_whatever_it_quotes(start, caplog):
    caplog.set_level("INFO", "toolwire")
    _, client = start()
    client.post(tools=[{"type": "without a grammar"}])
    client.wait_until_idle()
    assert lines_of(caplog)[0].endswith("warnings=tool_skipped")
