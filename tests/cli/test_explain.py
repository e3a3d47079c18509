"""`toolwire explain`, and `toolwire parse` without a format."""

import json
import re

import pytest

import toolwire
from docs.scripts import draw_explain
from tests import ROOT
from tests.cli.test_cli import calls, rows, run  # noqa: F401 - `run` is a fixture
from tests.support.samples import CALLS, HERMES, MISTRAL, SAMPLES
from toolwire._formats.registry import variants_of

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def plain_screen(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


def message(result):
    assert result.status == 0
    return json.loads(result.out)["message"]


def test_parse_says_what_it_detected(run):
    result = run("parse --tools tools.json", SAMPLES["kimi_k3"])
    assert result.err == "toolwire: detected kimi_k3, starting inside reasoning\n"
    assert (message(result)["reasoning_content"], calls(json.loads(result.out))) == ("Plan.", CALLS)


def test_parse_names_the_other_formats_that_fit(run):
    said = run("parse", HERMES).err
    assert re.search(r"detected hermes, starting outside reasoning \(also fits: .*qwen3", said)


def test_parse_says_when_it_is_unsure(run):
    said = run("parse", f"{HERMES}\n{MISTRAL}").err
    assert re.match("toolwire: unsure; using hermes.*mistral.*; choose with --format", said)


@pytest.mark.parametrize("text", ["", "Tea <b>is</b> `</think>` a drink.", '{"a": 1}'])
def test_plain_text_is_content(run, text):
    result = run("parse", text)
    assert message(result) == {"role": "assistant", "content": text or None}
    assert result.err == "toolwire: found no markup; the text is content\n"


@pytest.mark.parametrize(
    ("options", "text", "reasoning"),
    [
        ("--in-reasoning", "Plan", "Plan"),
        ("--prompt open.txt", "Plan", "Plan"),
        ("--prompt begun.txt", "Plan", "Plan"),
        ("--prompt closed.txt", "Ok.", None),
        ("--prompt open.txt", f"Plan\n{HERMES}", "Plan"),
        ("--prompt open.txt --no-in-reasoning", "Ok.", None),
        ("--no-in-reasoning", f"A</think>B\n{HERMES}", None),
    ],
)
def test_what_is_known_of_the_start_counts(run, options, text, reasoning):
    prompt = "<|im_start|>assistant\n<think>\n"
    files = {"open.txt": prompt, "begun.txt": f"{prompt}So", "closed.txt": f"{prompt}\n</think>"}
    assert message(run(f"parse {options}", text, files)).get("reasoning_content") == reasoning


def test_tools_help_to_detect_a_call_without_its_opener(run):
    text = "<function=find>\n<parameter=q>\ntea\n</parameter>\n</function>"
    assert calls(json.loads(run("parse -t tools.json", text).out)) == [("find", {"q": "tea"})]


def test_stream_detects_before_it_prints(run):
    result = run("parse --stream", SAMPLES["kimi_k3"])
    assert result.lines()[0] == {"event": "ReasoningDelta", "text": "Plan."}
    assert calls(result.lines()[-1]) == CALLS
    assert "detected kimi_k3" in result.err


def test_each_row_is_detected_on_its_own(run):
    text = rows(SAMPLES["kimi_k3"], MISTRAL, "Ok.", {"text": HERMES, "format": "qwen3"}, MISTRAL, 3)
    result = run("parse --jsonl", text)
    assert [(line.get("format"), line.get("in_reasoning")) for line in result.lines()] == [
        ("kimi_k3", True),
        ("mistral", False),
        (None, False),
        (None, None),
        ("mistral", False),
    ]
    assert result.status == 1
    assert result.err.endswith("rows by detected format: mistral 2, kimi_k3 1, no markup 1\n")


@pytest.mark.parametrize(
    ("format", "text", "part", "other"),
    [
        ("hermes", SAMPLES["qwen3_coder"], "content", "qwen3_coder"),
        ("minimax_m2", HERMES, "reasoning", "hermes"),
        ("deepseek_v31", SAMPLES["deepseek_v4"], "content", "deepseek_v4"),
        ("hermes", SAMPLES["gpt_oss"], "content", "gpt_oss"),
        ("hermes", MISTRAL[:30], "content", "mistral"),
        ("kimi_k2", MISTRAL, "reasoning", "mistral"),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("mode", ["", "--stream", "--jsonl"])
def test_another_formats_calls_are_pointed_out(run, format, text, part, other, mode):
    result = run(f"parse --format {format} {mode}", rows(text) if mode == "--jsonl" else text)
    assert result.status == 0
    assert f"the {part} holds call markup of {other}" in result.err
    assert result.err.endswith(f"; try --format {other}\n")


@pytest.mark.parametrize("name", SAMPLES)
def test_a_formats_own_broken_call_is_blamed_on_no_other(run, name):
    text = SAMPLES[name].partition("tea")[0]
    assert run(f"parse --format {name} --in-reasoning", text).err == ""


def test_formats_lists_the_names_of_every_variant(run):
    variants = [variant for format in toolwire.list_formats() for variant in variants_of(format)]
    names = {name for format in variants for name in (*format.aliases, *format.models)}
    assert names <= set(run("formats").out.split())


def test_roles_are_letters_without_colour(run):
    assert run("explain -f mistral", '[THINK]茶[/THINK]Ok\n[TOOL_CALLS]f[ARGS]{"q": 12}').out == (
        "<stdin>: mistral, starting outside reasoning\n"
        "r reasoning  c content  n name  k key  v value  . framing\n\n"
        "1 │ [THINK]茶[/THINK]Ok↵\n"
        "  │ .......rr........ccc\n"
        '2 │ [TOOL_CALLS]f[ARGS]{"q": 12}\n'
        "  │ ............n........k...vv.\n\n"
        'call f {"q": 12}\n'
        "finish reason: tool_calls\n"
    )


def test_carets_stand_under_the_span_after_wide_and_escaped_characters(run):
    shown = run("explain -f qwen3", "Ok.\n茶\u200b\t</tool_call>.").out
    assert (
        "<stdin>:2:4: stray_marker: this marker belongs to nothing; it is removed\n"
        "2 │ 茶‹U+200B›␉</tool_call>.\n"
        f"  │ {' ' * 11}{'^' * 12}\n"
    ) in shown


def test_a_diagnostic_at_the_very_end_has_a_caret(run):
    assert "1 │ Plan\n  │     ^\n" in run("explain -f kimi_k2", "Plan").out


def test_long_lines_are_folded_and_long_spans_shortened(run):
    text = '<tool_call>\n{"name": "find", "arguments": {"q": "' + "é茶" * 1000
    listing, _, excerpt = run("explain -f hermes", text).out.partition("malformed_call")
    assert listing.count("茶") == 1000
    assert max(len(line) + line.count("茶") for line in listing.splitlines()) == 80
    assert (excerpt.count("⋮"), len(re.findall(r"\^\n", excerpt))) == (1, 4)


@pytest.mark.parametrize("colour", [False, True])
def test_model_text_cannot_act_on_the_terminal(run, monkeypatch, colour):
    if colour:
        monkeypatch.setenv("FORCE_COLOR", "1")
        monkeypatch.setenv("TERM", "xterm")
    bad = "\x1b[2J\x1b]0;x\x07\x9b\u202e\0\r\x7f\ud83c"
    call = f"<tool_call><function=f{bad}><parameter=k{bad}>{bad}</parameter></function></tool_call>"
    shown = run("explain -f qwen3_coder -t tools.json --jsonl", rows(f"{bad}[red]{call}")).out
    plain = re.sub(r"\x1b\[\d+m", "", shown)
    assert (plain != shown) == colour
    assert plain.replace("\n", "").isprintable()
    assert "␛[2J␛]0;x␇‹U+009B›‹U+202E›␀␍‹U+007F›‹U+D83C›[red]" in plain
    assert "unknown_tool" in plain


def test_no_color_is_respected(run, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in run("explain out.txt").out


@pytest.mark.parametrize(
    ("options", "text", "shown"),
    [
        ("", "", "found no markup"),
        ("-f hermes", MISTRAL, "hint: the content holds call markup of mistral"),
        ("--finish-reason length", MISTRAL[:-3], "truncated_call"),
        ("-t tools.json --validate", MISTRAL.replace("2", "[]"), "invalid_arguments"),
        ("--drop-unknown-tools", MISTRAL, "the call is dropped"),
        ("--jsonl --all", rows("a", "b\r\n"), "<stdin>[2]: found no markup"),
    ],
)
def test_explain_takes_the_options_of_parse(run, options, text, shown):
    result = run(f"explain {options}", text)
    assert (result.status, result.err) == (0, "")
    assert shown in result.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-f nope out.txt", "unknown format 'nope'"),
        ("missing.txt", "No such file"),
        ("bad", "bad is not UTF-8"),
        ("--tools - --prompt - out.txt", "only one input"),
    ],
)
def test_a_mistake_gets_one_line(run, arguments, cause):
    result = run(f"explain {arguments}", files={"bad": b"caf\xe9 noir"})
    (line,) = result.err.splitlines()
    assert (bool(result.status), result.out, cause in line) == (True, "", True)


def test_the_picture_is_current():
    picture = draw_explain.picture()
    assert (ROOT / "docs" / "explain.svg").read_text("utf-8") == picture, (
        "run python -m docs.scripts.draw_explain"
    )
