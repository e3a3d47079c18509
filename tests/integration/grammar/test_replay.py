"""vLLM's Kimi K3 grammar fixture: `toolwire replay`, and toolwire's grammars beside its own."""

import copy
import json
import re

import pytest

from tests import ROOT
from tests.cli.test_cli import run  # noqa: F401 - a fixture
from tests.integration.support.xgrammars import XGrammar
from tests.support import shared_data
from tests.support.checks import tool_with
from tests.support.grammar.walks import STRING, list_of, record
from tests.support.samples import k3
from toolwire import build_grammar

FIXTURE = json.loads(shared_data.read("data/kimi_k3_grammar_replay.json"))
NUMBER = {"type": "number"}
TOOLS = [
    tool_with("get_weather", record(["location"], location=STRING)),
    tool_with("add", record(["y", "x", "items"], y=NUMBER, x=NUMBER, items=list_of(STRING))),
]
CHOICES = {
    "auto": "auto",
    "required": "required",
    "named": {"type": "function", "function": {"name": "get_weather"}},
}
EVERY = "auto required named"
LOCATION = '‹argument key="location" type="string"›Shanghai‹/argument›'
WEATHER = f'‹call tool="get_weather" index="1"›{LOCATION}‹/call›'
Y, X = (f'‹argument key="{key}" type="number"›1.0‹/argument›' for key in "yx")
ADD = f'‹call tool="add" index="2"›{Y}{X}‹argument key="items" type="array"›["a"]‹/argument›‹/call›'


def turn(*calls):
    return f"‹response›Ok.‹/response›‹tools›{''.join(calls)}‹/tools›‹/message›"


def as_json(text):
    return turn(WEATHER.replace(LOCATION, f'‹json type="object"›{text}‹/json›'))


# Each text, and the choices under which it is accepted.
VARIANTS = {
    "one call": (turn(WEATHER), EVERY),
    "two tools": (turn(WEATHER, ADD), "auto required"),
    "a repeated call": (turn(WEATHER, WEATHER), EVERY),
    "no call": ("‹response›Ok.‹/response›‹/message›", "auto"),
    "an empty section": (turn(), ""),
    "no response opener": (turn(WEATHER).removeprefix("‹response›"), EVERY),
    "no response closer": (turn(WEATHER).replace("‹/response›", ""), ""),
    "no message closer": (turn(WEATHER).removesuffix("‹/message›"), EVERY),
    "text after the calls": (turn(WEATHER).replace("‹/tools›", "‹/tools›Ok."), ""),
    "wrong tool": (turn(WEATHER.replace("get_weather", "get_time")), ""),
    "wrong key": (turn(WEATHER.replace("location", "city")), ""),
    "a missing key": (turn(ADD.replace(X, "")), ""),
    "a repeated key": (turn(WEATHER.replace(LOCATION, LOCATION * 2)), ""),
    "keys out of order": (turn(ADD.replace(Y + X, X + Y)), ""),
    "wrong type mark": (turn(WEATHER.replace("string", "number")), ""),
    "wrong type of value": (turn(ADD.replace("1.0", "one")), ""),
    "wrong type of item": (turn(ADD.replace('["a"]', "[1]")), ""),
    "spaced items": (turn(ADD.replace('["a"]', '["a", "b"]')), "auto required"),
    "another index": (turn(WEATHER.replace('"1"', '"17"')), EVERY),
    "index 0": (turn(WEATHER.replace('"1"', '"0"')), ""),
    "index 01": (turn(WEATHER.replace('"1"', '"01"')), ""),
    "a word as index": (turn(WEATHER.replace('"1"', '"a"')), ""),
    "the JSON body": (as_json('{"location": "Shanghai"}'), EVERY),
    "the JSON body, indented": (as_json('{\n  "location":"Shanghai"\n}'), EVERY),
    "the JSON body, wrong key": (as_json('{"city": "Shanghai"}'), ""),
    "the JSON body, wrong type": (as_json('{"location": 1}'), ""),
    "a closer in a value": (turn(WEATHER.replace("Shanghai", "a‹/call›b")), ""),
}


@pytest.mark.parametrize("case", CHOICES)
def test_toolwires_grammar_accepts_the_completion(case):
    completion = FIXTURE["cases"][case]["completion"]
    answer = completion.partition(k3("‹/think›"))[2]
    for in_reasoning, accepted, refused in (True, completion, answer), (False, answer, completion):
        grammar = build_grammar(
            "kimi_k3", TOOLS, tool_choice=CHOICES[case], in_reasoning=in_reasoning
        )
        matcher = XGrammar(grammar.structural_tag())
        assert matcher.accepts(accepted)
        assert not matcher.accepts(refused)


@pytest.mark.parametrize("case", CHOICES)
def test_toolwires_grammar_agrees_with_the_fixtures(case):
    theirs = {"type": "structural_tag", "format": FIXTURE["cases"][case]["grammar"]["format"]}
    ours = build_grammar("kimi_k3", TOOLS, tool_choice=CHOICES[case]).structural_tag()
    expected = {name: case in cases.split() for name, (_, cases) in VARIANTS.items()}
    for matcher in map(XGrammar, (theirs, ours)):
        assert {name: matcher.accepts(k3(text)) for name, (text, _) in VARIANTS.items()} == expected


def replayed(run, change=lambda case: None):  # noqa: F811
    fixture = copy.deepcopy(FIXTURE)
    change(fixture["cases"]["required"])
    return run("replay fixture.json", files={"fixture.json": json.dumps(fixture)})


def test_replay_passes_the_fixture(run):  # noqa: F811
    result = replayed(run)
    assert (result.status, result.err) == (0, "")
    found = [(r["case"], r["passed"], len(r["message"]["tool_calls"])) for r in result.lines()]
    assert found == [("auto", True, 2), ("required", True, 2), ("named", True, 1)]


def test_the_fixture_in_the_docs(run):  # noqa: F811
    page = (ROOT / "docs/grammars.md").read_text("utf-8")
    [fixture] = re.findall("^```json\n(.*?)^```", page, re.S | re.M)
    result = run("replay -", stdin=fixture).json()
    assert (result["passed"], result["message"]["content"]) == (True, "Hi")


COMPLETION = FIXTURE["cases"]["required"]["completion"]


@pytest.mark.parametrize(
    ("change", "offset"),
    [
        (
            lambda case: case["grammar"].update(coverage="from_token_zero"),
            COMPLETION.index("think"),
        ),
        (
            lambda case: case.update(completion=COMPLETION.replace("1.0", "é")),
            COMPLETION.index("1.0"),
        ),
        (lambda case: case.update(completion=COMPLETION[:-30]), len(COMPLETION) - 30),
    ],
)
def test_replay_says_where_the_grammar_refuses(run, change, offset):  # noqa: F811
    result = replayed(run, change)
    assert result.status == 1
    assert [row["rejected_at"] for row in result.lines()] == [None, offset, None]


def test_replay_fails_what_the_grammar_allows_and_the_parser_faults(run):  # noqa: F811
    grammar = {"format": {"type": "any_text"}, "coverage": "from_token_zero"}
    result = replayed(run, lambda case: case.update(grammar=grammar, completion=COMPLETION[:-99]))
    row = result.lines()[1]
    assert (result.status, row["passed"], row["rejected_at"]) == (1, False, None)
    assert row["diagnostics"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda case: case.pop("completion"), 'expected "completion"'),
        (lambda case: case["grammar"].pop("coverage"), '"coverage" must be'),
        (lambda case: case["grammar"].update(format={"type": "x"}), "cannot compile the grammar"),
    ],
)
def test_a_faulty_case_is_named_and_the_others_are_replayed(run, change, message):  # noqa: F811
    result = replayed(run, change)
    assert (result.status, len(result.lines()), result.err.count("\n")) == (1, 2, 1)
    assert "case 'required'" in result.err
    assert message in result.err
