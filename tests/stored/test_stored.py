"""What users stored with a release opens, whole, and works.

Each folder is named after a release's version or commit, and holds bytes that its code wrote on
Python 3.11. Never write them again: add a folder for each new release.

- `turn.pickle`: `parse(TEXT, "qwen3", tools=TOOLS, finish_reason="length")`.
- `spans.pickle`: the same from ids, one for each marker and each other character, with spans.
- `formats.pickle`: built-in formats of every kind, each with what `render` wrote for a call.
- `parsed.jsonl`: what `toolwire parse --jsonl completions.jsonl` printed.
- `record.jsonl`: what the gateway recorded before a scripted backend. `record_parsed.jsonl` is
  what `parse --jsonl` printed for it.
- `learned_*.txt`: what `toolwire learn` printed for `examples/acme.jinja` and two real templates.
"""

import dataclasses
import json
import pickle
from pathlib import Path

import pytest
from click.testing import CliRunner

import toolwire
from tests.support.checks import tool
from tests.support.kinds import TYPICAL, kind_of
from toolwire._cli import toolwire as command

HERE = Path(__file__).parent
FIRST, SECOND, THIRD = RELEASES = HERE / "127c548", HERE / "e7fcbcd", HERE / "0.2.0"

TOOLS = [tool("find", q="string", n="integer")]
CALL = '<tool_call>\n{"name": "find", "arguments": {"q": "thé", "n": 2}}\n</tool_call>'
TEXT = f"<think>Plan.</think>{CALL}Ok.{CALL[:40]}"

from_each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
from_later_releases = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)


def unpickled(path):
    return pickle.loads(path.read_bytes())


def run(*arguments, input=None):
    result = CliRunner().invoke(command, [*map(str, arguments)], input, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def rows_of(text):
    """Without what may differ: the random ids of calls, and the wording of diagnostics."""
    rows = [json.loads(line) for line in text.splitlines()]
    for row in rows:
        for call in row["message"].get("tool_calls", ()):
            del call["id"]
        row["diagnostics"] = [found["code"] for found in row["diagnostics"]]
    return rows


@pytest.mark.parametrize(
    ("path", "blocks"),
    [
        (FIRST / "turn.pickle", "thinking text tool_use"),  # that release kept no order
        (SECOND / "turn.pickle", "thinking tool_use text"),
        (SECOND / "spans.pickle", "thinking tool_use text"),
        (THIRD / "turn.pickle", "thinking tool_use text"),
        (THIRD / "spans.pickle", "thinking tool_use text"),
    ],
)
def test_a_turn(path, blocks):
    turn = unpickled(path)
    (call,), (found,) = turn.tool_calls, turn.diagnostics
    assert (turn.reasoning, turn.content, turn.finish_reason) == ("Plan.", "Ok.", "length")
    assert (call.id[:5], call.name, call.arguments) == ("call_", "find", '{"q": "thé", "n": 2}')
    assert (found.code, TEXT[found.start : found.end]) == ("truncated_call", CALL[:40])
    assert [block["type"] for block in turn.to_anthropic()["content"]] == blocks.split()
    assert turn.to_template()["tool_calls"][0]["function"]["arguments"] == {"q": "thé", "n": 2}
    assert (turn.spans is None) == (path.name == "turn.pickle")
    assert pickle.loads(pickle.dumps(turn)) == turn


@from_later_releases
def test_spans(release):
    spans = unpickled(release / "spans.pickle").spans
    assert "".join(TEXT[span.start : span.end] for span in spans) == TEXT
    assert [span for span in spans if span.role == "value"] == [
        toolwire.Span("value", 69, 72, call=0, tokens=range(46, 49)),
        toolwire.Span("value", 80, 81, call=0, tokens=range(57, 58)),
    ]


@from_each_release
def test_every_kind_of_format_is_stored(release):
    kinds = {kind_of(format) for format, _ in unpickled(release / "formats.pickle")}
    assert kinds >= TYPICAL.keys()


@from_each_release
def test_a_format_parses_renders_and_builds_a_grammar(release):
    for format, text in unpickled(release / "formats.pickle"):
        assert dataclasses.replace(format) == format  # it has every field, and passes the checks
        turn = toolwire.parse(text, format, tools=TOOLS, in_reasoning=False)
        calls = [(call.name, json.loads(call.arguments)) for call in turn.tool_calls]
        assert (calls, turn.diagnostics) == ([("find", {"n": 2, "q": "thé"})], []), format
        assert toolwire.render(turn, format, tools=TOOLS, in_reasoning=False) == text
        grammar = toolwire.build_grammar(format, TOOLS, tool_choice="required")
        assert "find" in grammar.gbnf()
        assert "find" in json.dumps(grammar.structural_tag())


@pytest.mark.parametrize(
    ("rows", "parsed"),
    [
        (HERE / "completions.jsonl", FIRST / "parsed.jsonl"),
        (HERE / "completions.jsonl", SECOND / "parsed.jsonl"),
        (SECOND / "record.jsonl", SECOND / "record_parsed.jsonl"),
        (HERE / "completions.jsonl", THIRD / "parsed.jsonl"),
        (THIRD / "record.jsonl", THIRD / "record_parsed.jsonl"),
    ],
)
def test_rows_are_parsed_as_they_were(rows, parsed):
    assert rows_of(run("parse", "--jsonl", rows)) == rows_of(parsed.read_text("utf-8"))


@from_each_release
def test_a_parsed_row_is_rendered(release):
    first = (release / "parsed.jsonl").read_text("utf-8").splitlines()[0]
    assert CALL in run("render", "--format", "qwen3", "-", input=first)


@pytest.mark.parametrize(
    ("rows", "codes"),
    [
        (HERE / "completions.jsonl", ["truncated_call"]),
        (SECOND / "record.jsonl", ["truncated_call", "malformed_call", "loose_json"]),
        (THIRD / "record.jsonl", ["truncated_call", "malformed_call", "loose_json"]),
    ],
)
def test_rows_are_explained(rows, codes):
    shown = run("explain", "--jsonl", rows)
    assert [code for code in codes if code in shown] == codes


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("acme", 'Plan.<|/muse|><|act|><use tool="find"><arg name="n">2</arg></use><|/act|>'),
        (
            "qwen3",
            '<think>Plan.</think><tool_call>{"name": "find", "arguments": {"n": 2}}</tool_call>',
        ),
        (
            "gpt_oss",
            "<|channel|>analysis<|message|>Plan.<|end|><|start|>assistant to=functions.find"
            '<|channel|>commentary json<|message|>{"n": 2}',
        ),
    ],
)
@from_later_releases
def test_a_learned_file_is_a_format(release, name, text):
    path, row = release / f"learned_{name}.txt", json.dumps({"text": text, "tools": TOOLS})
    (parsed,) = rows_of(run("parse", "--jsonl", "--format", path, input=row))
    (call,) = parsed["message"]["tool_calls"]
    assert call["function"] == {"name": "find", "arguments": '{"n": 2}'}
    assert (parsed["message"]["reasoning_content"], parsed["diagnostics"]) == ("Plan.", [])
    module = {}
    exec(path.read_text("utf-8"), module)  # it is Python too
    assert toolwire.parse(text, module[name.upper()]).tool_calls[0].name == "find"
