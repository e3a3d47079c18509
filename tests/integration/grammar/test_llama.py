"""A real model under toolwire's GBNF. llama-server ignores a grammar that it cannot read."""

import json
import urllib.request

import pytest
from jsonschema import validate

from tests.integration.support.llama import llama_server
from tests.support.checks import calls, tool_with
from tests.support.grammar.cases import AWKWARD
from tests.support.grammar.walks import (
    INTEGER,
    REQUESTS,
    STRING,
    TOOLS,
    WITH_CALLS,
    list_of,
    record,
)
from toolwire import build_grammar, parse, render

SCHEMA = record(["city", "days", "unit"], city=STRING, days=INTEGER, unit={"enum": ["C", "F"]})
WEATHER = [tool_with("forecast", SCHEMA)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    log = tmp_path_factory.mktemp("llama") / "log"
    with llama_server(log=log) as url:

        def complete(prompt, grammar, tokens):
            body = {"prompt": prompt, "grammar": grammar, "n_predict": tokens, "temperature": 0}
            request = urllib.request.Request(
                f"{url}/completion", json.dumps(body).encode(), {"Content-Type": "application/json"}
            )
            with urllib.request.urlopen(request, timeout=300) as response:
                return json.load(response)

        yield complete


def message(role, text):
    return f"<|start_of_role|>{role}<|end_of_role|>{text}"


@pytest.mark.parametrize("format", ["kimi_k3", "minimax_m3", "dots", "kimi_k2", "deepseek_v32"])
def test_the_model_writes_a_forced_call(server, format):
    """Granite knows none of these formats, so a call to another tool shows how values end."""
    example = {"name": "weather", "arguments": {"city": "Oslo", "days": 2, "unit": "C"}}
    turns = [
        message("user", "Forecast for Oslo, 2 days, in Celsius?"),
        message(
            "assistant", render({"tool_calls": [{"function": example}]}, format, in_reasoning=False)
        ),
        message("user", "Forecast for Paris, 3 days, in Fahrenheit?"),
        message("assistant", ""),
    ]
    grammar = build_grammar(
        format, WEATHER, tool_choice="required", parallel_tool_calls=False, max_text_chars=0
    )
    result = server("<|end_of_text|>\n".join(turns), grammar.gbnf(), 250)
    turn = parse(result["content"], format, tools=WEATHER, in_reasoning=False)
    assert (result["stop_type"], turn.content, turn.diagnostics) == ("eos", None, [])
    [(name, arguments)] = calls(turn)
    assert (name, arguments["city"]) == ("forecast", "Paris")
    validate(arguments, SCHEMA)


def reads(server, gbnf):
    """Whether the server obeys the grammar, which is made to begin with an unlikely character."""
    return server("Hello", gbnf.replace("root ::=", 'root ::= "~" turn\nturn ::=', 1), 1)[
        "content"
    ].startswith("~")


def test_a_faulty_grammar_is_noticed(server):
    assert not reads(server, 'root ::= "a"{0,5000}\n')


def test_every_formats_grammar_is_read(server):
    for position, format in enumerate(WITH_CALLS):
        grammar = build_grammar(format, TOOLS, **REQUESTS[position % len(REQUESTS)])
        assert reads(server, grammar.gbnf()), format.name


def test_long_runs_and_awkward_text_are_read(server):
    schema = record(
        a={**STRING, "minLength": 1200, "maxLength": 50_000},
        b=list_of(record(c=list_of(INTEGER, maxItems=900)), maxItems=900),
        d={**STRING, "pattern": "^(a*)*(b?){3}$"},
        e={"enum": AWKWARD},
    )
    for format in "hermes", "minimax_m3":
        options = {"tool_choice": "required", "max_text_chars": 5000}
        assert reads(server, build_grammar(format, [tool_with("f", schema)], **options).gbnf())
