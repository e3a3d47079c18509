"""`toolwire render` and `toolwire convert`."""

# ruff: noqa: F811

import json

import pytest
from samples import SAMPLES
from test_cli import run  # noqa: F401 - a fixture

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
