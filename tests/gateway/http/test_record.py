"""The log's line for each request, and `--record`."""

import json
import logging
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from tests.gateway.turn.test_regenerate import BROKEN, OSLO, TOOLS, call
from tests.support.gateway.running import as_command, full_only
from tests.support.gateway.scripted import Scripted, delta, in_turn, own_call, scripted
from toolwire._cli import toolwire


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
    for found in row["diagnostics"] if ending == "word" else ():  # a row does not name the sequence
        found["message"] = found["message"].replace("the length limit", "the stop sequence 'END'")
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
    backend.script = [call('{"city": ["private"]}')]
    strict = [{**TOOLS[0], "function": TOOLS[0]["function"] | {"strict": True}}]
    client.send("responses", "private", strict, model="m")
    client.http.get("/no%1Broute?key=secret")
    client.wait_until_idle()
    lines = [record.getMessage() for record in caplog.records if "route=" in record.getMessage()]
    assert sorted(re.sub(r"seconds=\d+\.\d{3} ", "", line) for line in lines) == [
        'route=/no%1Broute model="" prompt_tokens=- completion_tokens=- outcome=not_found '
        "diagnostics=-",
        r'route=/v1/messages model="a\n\"b\u001b" prompt_tokens=11 completion_tokens=7 outcome=ok '
        "diagnostics=malformed_call",
        'route=/v1/responses model="m" prompt_tokens=- completion_tokens=- '
        "outcome=constraint_violated diagnostics=-",
    ]
    assert not re.search("secret|private", caplog.text)
