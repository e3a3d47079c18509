"""`toolwire render` and `toolwire convert`."""

# ruff: noqa: F811

import json

import pytest

from tests.cli.test_cli import calls, rows, run  # noqa: F401 - a fixture
from tests.support.samples import CALLS, SAMPLES
from toolwire._cli.render import print_raw

MESSAGE = json.dumps({"role": "assistant", "content": "Hé\r\n"})


def test_what_parse_prints_is_rendered_back(run):
    parsed = run("parse -f dots -t tools.json out.txt").out
    assert run("render -f dots --in-reasoning", parsed).out == SAMPLES["dots"]


@pytest.mark.parametrize(
    "document",
    [
        MESSAGE.encode(),
        f"\ufeff{MESSAGE}\r\n".encode(),
        MESSAGE.encode("utf-16"),
        f'{{"choices": [{{"message": {MESSAGE}}}]}}'.encode(),
    ],
)
def test_the_text_is_exact_however_the_message_was_saved(run, document):
    assert run("render -f hermes m.json", files={"m.json": document}).out == "Hé\r\n"


@pytest.mark.parametrize("target", ["kimi_k3", "minimax_m2", "deepseek_v4"])
def test_convert(run, target):
    result = run(f"convert --from dots --to {target} -t tools.json out.txt")
    assert (result.status, result.err) == (0, "")
    assert result.out.removeprefix("<think>") == SAMPLES[target]


def test_convert_loses_reasoning_only_when_told_to(run):
    line = "convert --from dots --to granite4 -t tools.json out.txt"
    assert "--drop-reasoning" in run(line).err
    assert run(f"{line} --drop-reasoning").out == SAMPLES["granite4"]


def test_convert_says_what_the_model_got_wrong(run):
    result = run("convert --from hermes --to mistral", '<tool_call>{"name": "f"}')
    assert (result.out, "missing_closer" in result.err) == ("[TOOL_CALLS]f[ARGS]{}", True)


@pytest.mark.parametrize(
    ("line", "stdin", "cause"),
    [
        ("render -f hermes", "{", "not valid JSON"),
        ("render -f hermes", "[]", "not list"),
        ("render -f hermes", '{"content": "\\ud83c"}', "half a character"),
        ("render -f hermes -t -", MESSAGE, "only one input"),
        ("convert --from dots --to nope out.txt", "", "unknown format 'nope'"),
    ],
)
def test_a_mistake_gets_one_line(run, line, stdin, cause):
    result = run(line, stdin)
    assert (result.out, result.err.count("\n"), bool(result.status)) == ("", 1, True)
    assert cause in result.err


def test_a_terminal_is_shown_control_characters(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    print_raw("a\x1b[2J\nb")
    assert capsys.readouterr().out == "a\\x1b[2J\nb\n"


def test_rows_are_parsed_rendered_and_read_back(run):
    parsed = run("parse -t tools.json --jsonl", rows({"id": "a", "text": SAMPLES["kimi_k2"]})).out
    assert '"format": "' in parsed
    result = run("render -f gemma4 --jsonl", parsed)
    assert result.json() == {
        "line": 1,
        "id": "a",
        "text": f"<|channel>thought\n{SAMPLES['gemma4']}",
    }
    assert calls(run("parse -f gemma4 --jsonl", result.out).json()) == CALLS


def test_render_takes_each_kind_of_row_and_reports_bad_ones_by_line(run):
    said = {"role": "assistant", "content": "a\r\n"}
    text = rows(
        said,
        {"role": "user", "content": "b"},
        {"id": 3, "choices": [{"message": said}]},
        "c",
        said | {"in_reasoning": False, "weight": 1},
        {"choices": [{"message": said}] * 2},
        said | {"tools": 3},
    )
    result = run("render -f glm47 --jsonl", f"\ufeff{text}".replace("\n", "\r\n"))
    assert result.lines() == [
        {"line": 1, "text": "</think>a\r\n"},
        {"line": 3, "id": 3, "text": "</think>a\r\n"},
        {"line": 5, "text": "a\r\n"},
    ]
    causes = {2: "'user'", 4: "not str", 5: "'weight' is not", 6: "several choices", 7: "a list"}
    for (number, cause), line in zip(causes.items(), result.err.splitlines(), strict=True):
        assert line.startswith(f"toolwire: <stdin>, line {number}: ")
        assert cause in line
    assert result.status == 1


def test_convert_rows(run):
    call = '<tool_call>{"name": "f"}'
    text = rows(
        {"id": 1, "text": call},
        {"text": "<think>a</think>b"},
        {"text": f"So.{call[:-3]}", "finish_reason": "length"},
        {"text": "[TOOL_CALLS]f[ARGS]{}", "format": "mistral"},
        {"text": "So", "finish_reason": "length"},
    )
    result = run("convert --from hermes --to functiongemma --jsonl", text)
    written = "<start_function_call>call:f{}<end_function_call>"
    assert result.lines() == [
        {"line": 1, "id": 1, "text": written},
        {"line": 4, "text": written},
        {"line": 5, "text": "So", "finish_reason": "length"},
    ]
    causes = "line 1: missing_closer", "line 2: functiongemma has no", "line 3: truncated_call"
    assert all(cause in line for cause, line in zip(causes, result.err.splitlines(), strict=True))
    assert result.status == 1


@pytest.mark.parametrize("line", ["render -f hermes in.json", "parse -f dots -t in.json out.txt"])
@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ("", "it is empty"),
        ("\ufeff \r\n", "it is empty"),
        ("```json\n{}\n```\n", "a Markdown fence"),
        ("Here it is:\n\n```\n{}\n```", "a Markdown fence"),
        ("// mine\n{}", "a comment on line 1"),
        ('{\n"a": 1, /* one */\n"b": 2}', "a comment on line 2"),
        ("{}\n\n# end", "a comment on line 3"),
        ('{"a": "http://b ```" "c"}', "Expecting ',' delimiter: line 1"),
    ],
)
def test_why_a_file_is_not_json(run, line, document, cause):
    result = run(line, files={"in.json": document.encode()})
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert result.err.startswith("toolwire: in.json is not valid JSON: ")
    assert cause in result.err


def test_a_file_of_rows_that_is_empty_fenced_or_commented(run):
    assert run("render -f hermes --jsonl", "\n").err == "toolwire: <stdin> is empty\n"
    result = run("render -f hermes --jsonl", f"```jsonl\n{MESSAGE}\n# end\n")
    fence, comment = result.err.splitlines()
    assert ("fence" in fence, "a comment" in comment, len(result.lines())) == (True, True, 1)


def test_rows_in_utf16(run):
    data = f"{MESSAGE}\r\n{MESSAGE}\r\n".encode("utf-16")
    result = run("render -f hermes --jsonl m", files={"m": data})
    assert result.lines() == [{"line": number, "text": "Hé\r\n"} for number in (1, 2)]
    assert "m is damaged UTF-16" in run("render -f hermes --jsonl m", files={"m": data[:-1]}).err
