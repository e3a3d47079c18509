"""`toolwire parse` and `toolwire formats`."""

import io
import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

import toolwire
from tests.support.samples import CALLS, SAMPLES, TOOLS
from toolwire._cli import main

DOTS = "<think>\n" + SAMPLES["dots"]
COMMAND = [sys.executable, "-m", "toolwire", "parse", "--format", "dots"]


@dataclass
class Result:
    status: int
    out: str
    err: str

    def json(self):
        assert (self.status, self.err) == (0, "")
        return json.loads(self.out)

    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command line in a folder that holds `out.txt`, `tools.json` and the given files."""
    monkeypatch.chdir(tmp_path)

    def run(line, stdin="", files=()):
        for name, data in {"out.txt": DOTS, "tools.json": json.dumps(TOOLS), **dict(files)}.items():
            Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
        monkeypatch.setattr(sys, "argv", ["toolwire", *line.split()])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as exit:
            main()
        return Result(exit.value.code or 0, *capsys.readouterr())

    return run


def calls(result):
    functions = [call["function"] for call in result["message"].get("tool_calls", [])]
    return [(function["name"], json.loads(function["arguments"])) for function in functions]


def codes(result):
    return [diagnostic["code"] for diagnostic in result["diagnostics"]]


def rows(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def test_formats_lists_every_format(run):
    result = run("formats")
    first_words = {line.split()[0] for line in result.out.splitlines() if line[:1].strip()}
    assert result.status == 0
    assert first_words >= {format.name for format in toolwire.list_formats()}
    rows = {line.split()[0]: line.rstrip() for line in result.out.splitlines() if line.strip()}
    assert rows["beam"].endswith("parsers only")
    assert rows["minimax_m3"].endswith("template, run")


@pytest.mark.parametrize("source", ["out.txt", "-", ""])
def test_a_file_or_standard_input(run, source):
    result = run(f"parse --format dots --tools tools.json {source}", DOTS).json()
    assert list(result) == ["message", "finish_reason", "diagnostics"]
    assert (result["message"]["reasoning_content"], result["message"]["content"]) == (
        "Plan.",
        "Ok.",
    )
    assert (calls(result), result["finish_reason"], codes(result)) == (CALLS, "tool_calls", [])


@pytest.mark.parametrize("mode", ["", "--stream"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text + "\n",
        lambda text: text + "<|endofassistant|>\n",
        lambda text: f"\ufeff{text}<|endoftext|>\n\n".replace("\n", "\r\n"),
    ],
    ids=["byte-order mark", "final newline", "stop token", "all of them and CRLF"],
)
def test_text_as_an_editor_saves_it(run, save, mode):
    text = save(DOTS.replace("tea", "thé\nvert") + "Bye.")
    output = run(f"parse --format dots --tools tools.json {mode}", text)
    result = output.lines()[-1] if mode else output.json()
    assert calls(result) == [("find", {"q": "thé\nvert", "n": 2}), CALLS[1]]
    assert (result["message"]["reasoning_content"], codes(result)) == ("Plan.", [])
    assert result["message"]["content"] == "Ok.Bye."


def test_text_and_rows_in_utf16(run):
    files = {"a.txt": "Thé.\r\n".encode("utf-16"), "a.jsonl": '"Thé."\r\n'.encode("utf-16")}
    assert run("parse -f dots a.txt", files=files).json()["message"]["content"] == "Thé."
    assert run("parse -f dots --jsonl a.jsonl").lines()[0]["message"]["content"] == "Thé."


def test_a_row_that_is_not_utf8_fails_alone(run):
    result = run("parse -f dots --jsonl a", files={"a": b'"a"\n"caf\xe9"\n\xef\xbb\xbf"b"'})
    assert [row["message"]["content"] for row in result.lines()] == ["a", "b"]
    assert (result.status, "line 2: not UTF-8" in result.err) == (1, True)


def test_characters_and_line_ends_may_straddle_reads(run):
    text = "é\r\n🌊" * 30_000
    result = run("parse --format dots out.txt", files={"out.txt": text}).json()
    assert result["message"]["content"] == text.replace("\r", "")


@pytest.mark.parametrize(
    "tools",
    [
        json.dumps(TOOLS[0]),
        json.dumps(TOOLS[0]["function"]),
        json.dumps({"model": "m", "messages": [], "tools": TOOLS}),
        json.dumps({"functions": [TOOLS[0]["function"]]}),
        json.dumps([{"name": "find", "input_schema": TOOLS[0]["function"]["parameters"]}]),
        "\ufeff" + json.dumps(TOOLS, indent=1).replace("\n", "\r\n"),
        json.dumps(TOOLS).encode("utf-16"),
    ],
    ids=["one tool", "one function", "request", "old request", "anthropic", "notepad", "utf-16"],
)
def test_shapes_of_a_tools_file(run, tools):
    result = run("parse --format dots --tools t.json out.txt", files={"t.json": tools}).json()
    assert calls(result)[0] == CALLS[0]


@pytest.mark.parametrize(
    ("options", "message", "finish_reason"),
    [
        ("", {"content": "A</think>B"}, "stop"),
        ("--in-reasoning", {"content": "B", "reasoning_content": "A"}, "stop"),
        ("--prompt p.txt", {"content": "B", "reasoning_content": "A"}, "stop"),
        ("--prompt p.txt --no-in-reasoning", {"content": "A</think>B"}, "stop"),
        ("--in-reasoning --reasoning-field why", {"content": "B", "why": "A"}, "stop"),
        ("--finish-reason length", {"content": "A</think>B"}, "length"),
    ],
)
def test_options(run, options, message, finish_reason):
    files = {"p.txt": "<｜User｜>Hi<｜Assistant｜><think>\r\n"}
    result = run(f"parse --format deepseek_v32 {options}", "A</think>B", files).json()
    assert result["message"] == {"role": "assistant", **message}
    assert result["finish_reason"] == finish_reason


def test_validation_and_dropping(run):
    files = {"tools.json": json.dumps({"name": "find", "parameters": {"required": ["x"]}})}
    line = "parse --format dots --tools tools.json --validate --drop-unknown-tools out.txt"
    result = run(line, files=files).json()
    assert (len(calls(result)), codes(result)) == (1, ["invalid_arguments", "unknown_tool"])


def test_broken_output_is_a_result_and_not_a_mistake(run):
    text = DOTS.partition("tea")[0] + "t"
    (diagnostic,) = run("parse --format dots", text).json()["diagnostics"]
    assert list(diagnostic) == ["code", "message", "start", "end"]
    assert (diagnostic["code"], diagnostic["end"]) == ("malformed_call", len(text))


def test_model_text_cannot_act_on_the_terminal(run):
    text = "\x1b[2J\x9b\u202e\0é"
    result = run("parse --format dots", text)
    assert result.json()["message"]["content"] == text
    assert result.out.replace("\n", "").isprintable()
    assert "é" in result.out


def test_stream_prints_events_and_then_the_turn(run):
    *events, turn = run("parse --format dots --tools tools.json --stream out.txt").lines()
    assert events[:2] == [
        {"event": "ReasoningDelta", "text": "Plan."},
        {"event": "ContentDelta", "text": "Ok."},
    ]
    assert [e["name"] for e in events if e["event"] == "CallStart"] == ["find", "save"]
    assert events[-1] == {"event": "CallEnd", "index": 1}
    assert (turn["event"], calls(turn)) == ("Turn", CALLS)


@pytest.mark.parametrize(("mode", "first"), [("--stream", b"Hello"), ("--jsonl", b'"Hello"\n')])
def test_results_come_before_the_input_ends(mode, first):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, mode], **pipes) as process:
        process.stdin.write(first)
        process.stdin.flush()
        assert b'"Hello"' in process.stdout.readline()
        process.communicate()
    assert process.returncode == 0


def test_jsonl_rows(run):
    text = "\ufeff" + rows(
        {"id": "a", "text": DOTS},
        "a\r\nb\n",
        {"completion": "A</think>B", "format": "kimi_k2", "tools": None},
        {"choices": [{"text": "A", "finish_reason": "length"}], "in_reasoning": True},
        {"text": DOTS, "tools": []},
        "\ud83c",
    ).replace("\n", "\r\n\r\n")
    result = run("parse --format dots --tools tools.json --jsonl", text)
    assert (result.status, result.err) == (0, "")
    first, exact, other, cut, undeclared, half = result.lines()
    assert (first["line"], first["id"], calls(first)) == (1, "a", CALLS)
    assert (exact["line"], exact["message"]["content"]) == (3, "a\r\nb\n")
    assert (other["message"]["reasoning_content"], other["message"]["content"]) == ("A", "B")
    assert (cut["message"]["reasoning_content"], cut["finish_reason"]) == ("A", "length")
    assert codes(undeclared) == ["unknown_tool"] * 2
    assert half["message"]["content"] == "\ud83c"


def test_a_recorded_request_that_failed_keeps_its_error(run):
    text = rows(
        {"outcome": "not_found", "error": "there is no GET /", "text": ""},
        {"outcome": "backend_error", "error": "it went away", "text": "At", "gateway": {}},
        {"outcome": "ok", "text": "At noon.", "gateway": {}},
        {"error": "a column of the user's", "text": "At noon."},
    )
    errors = [row.get("error") for row in run("parse --format dots --jsonl", text).lines()]
    assert errors == ["there is no GET /", "it went away", None, None]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"{oops", "not one whole JSON value"),
        (b'"caf\xe9"', "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[]", 'the string "text"'),
        (b'{"text": 3}', 'the string "text"'),
        (b'{"choices": [{"text": "a"}, {"text": "b"}]}', "several choices"),
        (b'{"text": "", "format": "nope"}', "unknown format 'nope'"),
        (b'{"text": "", "tools": [3]}', "tools[0] has no name"),
        (b'{"text": "", "in_reasoning": "no"}', '"in_reasoning" must be true or false'),
        (b'{"text": "", "finish_reason": "abort"}', "not 'abort'"),
    ],
    ids=range(10),
)
def test_a_bad_row_is_reported_by_line_and_stops_nothing(run, row, cause):
    files = {"rows.jsonl": b'"a"\n' + row + b'\n"b"'}
    result = run("parse --format dots --jsonl rows.jsonl", files=files)
    assert (result.status, [line["line"] for line in result.lines()]) == (1, [1, 3])
    (complaint,) = result.err.splitlines()
    assert complaint.startswith("toolwire: rows.jsonl, line 2: ")
    assert cause in complaint


def on_a_terminal(arguments, *, results_too):
    """What the terminal was sent, and what went to standard output otherwise."""
    screen, device = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, *arguments],
        stdout=device if results_too else subprocess.PIPE,
        stderr=device,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "80"},
    )
    os.close(device)
    shown = b""
    with open(screen, "rb", buffering=0) as reader, suppress(OSError):  # EIO marks the end
        while data := reader.read(4096):
            shown += data
    return shown.decode(), process.communicate()[0]


def test_the_progress_bar_keeps_out_of_the_results(tmp_path):
    file = tmp_path / "rows.jsonl"
    file.write_text(rows("a", "b"))
    shown, out = on_a_terminal(["--jsonl", file], results_too=False)
    assert "Parsing" in shown
    assert [json.loads(line)["line"] for line in out.splitlines()] == [1, 2]
    shown, _ = on_a_terminal(["--jsonl", file], results_too=True)
    results = [line for line in shown.split("\n") if '"line"' in line]
    assert "Parsing" in shown
    assert [line for line in results if "Parsing" not in line] == results != []


@pytest.mark.parametrize(
    ("arguments", "bad", "cause"),
    [
        ("--format nope out.txt", "", "unknown format 'nope'"),
        ("--format kimi_k33 out.txt", "", "did you mean 'kimi_k3'"),
        ("--format dots missing.txt", "", "'missing.txt': No such file"),
        ("--format dots .", "", "Is a directory"),
        ("--format dots bad", b"caf\xe9 noir", "bad is not UTF-8"),
        ("--format dots bad", DOTS.encode("utf-16")[:-1], "bad is damaged UTF-16"),
        ("--format dots --stream bad", b"\xf0\x9f", "bad is not UTF-8"),
        ("--format dots --tools missing.json out.txt", "", "'missing.json': No such file"),
        ("--format dots --tools bad out.txt", "[{},\n]", "bad is not valid JSON"),
        ("--format dots --tools bad out.txt", "", "bad is not valid JSON"),
        ("--format dots --tools bad out.txt", "[" * 100_000, "nested too deeply"),
        ("--format dots --tools bad out.txt", "3", "bad: tools must be a list"),
        ("--format dots --tools bad out.txt", "{}", "bad: tools[0] has no name"),
        ("--format dots --tools -", "", "only one input can come from standard input"),
        ("--format dots --tools - --prompt - out.txt", "", "only one input"),
        ("--format dots --stream --jsonl out.txt", "", "cannot be used together"),
        ("--format dots --finish-reason eos out.txt", "", "'eos' is not one of"),
        ("--format dots --nope", "", "--nope"),
        ("--format dots \x1b[2J", "", r"\x1b[2J"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_mistake_gets_one_line(run, arguments, bad, cause):
    result = run(f"parse {arguments}", files={"bad": bad})
    (line,) = result.err.splitlines()
    assert (bool(result.status), result.out) == (True, "")
    assert line.startswith("toolwire: ")
    assert cause in line


def test_a_reader_that_goes_away_causes_no_noise(tmp_path):
    file = tmp_path / "rows.jsonl"
    file.write_text(rows("a" * 1000) * 2000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "--jsonl", file], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    "command", ["parse -f qwen3", "explain -f qwen3", "convert --from qwen3 --to glm47"]
)
def test_commands_take_a_level_of_recovery(run, command):
    text = '<tool_call>{"name": "f", "arguments": "{\\"a\\": 1}"}</tool_call>'
    results = [run(f"{command} --recovery {level}", text) for level in ("safe", "none")]
    assert ["arguments_as_string" in result.out + result.err for result in results] == [True, False]


def test_the_list_of_commands_cuts_no_summary(run):
    result = run("--help")
    summaries = result.out.partition("Commands:\n")[2].splitlines()
    assert (len(summaries), [line for line in summaries if line.endswith("...")]) == (11, [])
