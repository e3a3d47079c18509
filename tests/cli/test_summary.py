"""`toolwire explain --jsonl`, in the terminal and as a page."""

import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from tests.cli.test_cli import rows, run  # noqa: F401 - `run` is a fixture
from tests.cli.test_explain import plain_screen  # noqa: F401 - so is this

# ruff: noqa: F811

CUT = '<tool_call>\n{"name": "find", "arguments": {"q": "t'


def row(id, text, outcome="ok", **fields):
    return {"id": id, "model": "m", "outcome": outcome, "text": text, "format": "hermes"} | fields


RECORDING = rows(
    row("fine-1", "Yes."),
    row("fine-2", "No."),
    row("limit", CUT, finish_reason="length"),
    row("dead", CUT, "backend_error", finish_reason="length"),
    row("breach", CUT, "constraint_violated", finish_reason="length", model="茶"),
    row("word", CUT, finish_reason="length", gateway={"stop_sequence": True}),
    row("again", "So.", discarded=[CUT]),
    row("refused", "", "invalid_request", format="kimi_k2", error="messages: field required"),
)


def test_a_recording_opens_with_a_table_and_shows_what_failed(run):
    shown = run("explain --jsonl", RECORDING).out
    assert shown.startswith(
        "<stdin>: 8 turns, 6 with an error or a diagnostic\n\n"
        "turns  model  outcome              diagnostics\n"
        "    2  m      ok                   -\n"
        "    1  m      backend_error        truncated_call\n"
        "    1  m      invalid_request      -\n"
        "    1  m      length               truncated_call\n"
        "    1  m      ok                   regenerated_call\n"
        "    1  m      ok                   truncated_call\n"
        "    1  茶     constraint_violated  truncated_call\n\n"
        "--all also shows the other 2.\n"
    )
    assert re.findall(r"^<stdin>\[(\d)\]: ", shown, re.M) == [*"345678"]
    everything = run("explain --jsonl --all", RECORDING).out
    assert re.findall(r"^<stdin>\[(\d)\]: ", everything, re.M) == [*"12345678"]


@pytest.mark.parametrize(
    ("id", "words"),
    [
        ("fine-2", "No."),
        ("limit", "the length limit cut a call"),
        ("dead", "outcome: backend_error (the backend failed)"),
        ("breach", "the output broke the request's constraint"),
        ("word", "a stop sequence cut a call"),
        ("refused", "error: messages: field required"),
    ],
)
def test_an_id_shows_its_turn_and_what_ended_it(run, id, words):
    shown = run(f"explain --jsonl --id {id}", RECORDING).out
    assert words in shown
    assert ("length" in shown) == (id == "limit")
    assert len(re.findall(r"^<stdin>\[\d\]: ", shown, re.M)) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--jsonl r --id fine", "no row with the id 'fine'"),
        ("r --id limit", "--id needs --jsonl"),
        ("--jsonl r --html ./r", "would overwrite"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(run, arguments, cause):
    result = run(f"explain {arguments}", files={"r": RECORDING})
    (line,) = result.err.splitlines()
    assert (bool(result.status), result.out, cause in line) == (True, "", True)
    assert Path("r").read_text("utf-8") == RECORDING


def test_bad_rows_and_odd_fields_hide_no_others(run):
    odd = {"text": "a", "model": [1], "outcome": {}, "warnings": 3, "discarded": [None]}
    result = run("explain --jsonl --all", f'{RECORDING}{{"half\n{rows(odd)}')
    assert (result.status, "line 9" in result.err, "9 turns" in result.out) == (1, True, True)


def test_a_call_that_the_prompt_began_is_read_as_parse_reads_it(run):
    text = rows(row(1, 'ea"}}\n</tool_call>', prompt=f"<|im_start|>assistant\n{CUT}"))
    shown = run("explain --jsonl --id 1", text).out
    assert '1 │ ea"}}↵\n  │ vv....\n' in shown
    assert 'call find {"q": "tea"}' in shown


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, attributes))

    def handle_data(self, data):
        self.text += data


def test_the_page_is_private_loads_nothing_and_has_the_same_turns(run):
    assert run("explain --jsonl --html p.html", RECORDING).out.endswith("Wrote p.html\n")
    page = Page("p.html")
    assert Path("p.html").stat().st_mode & 0o777 == 0o600
    assert (page.text.count(CUT), "fine-1" in page.text) == (5, False)
    links = [value for _, pairs in page.tags for name, value in pairs if name in ("href", "src")]
    ids = [value for _, pairs in page.tags for name, value in pairs if name == "id"]
    assert links == [f"#{id}" for id in ids if id != "fold"]
    assert not re.search(r"url\(|@import|://", Path("p.html").read_text("utf-8"))


def test_text_stays_text_on_the_page(run):
    def page_with(text):
        notes = dict.fromkeys(("model", "time", "route", "error", "prompt", "messages"), text)
        notes |= {name: [text] for name in ("warnings", "discarded", "diagnostics")}
        run("explain --jsonl --html p.html", rows(row(text, text, text, **notes)))
        return Page("p.html")

    markup = "</pre></script><img src=x onerror='a()'><!-- &lt; \" {style}"
    page = page_with(f"{markup}\u202e\0\ud83c")
    assert page.tags == page_with("plain").tags
    assert page.text.count(f"{markup}‹U+202E›␀‹U+D83C›") >= 12
