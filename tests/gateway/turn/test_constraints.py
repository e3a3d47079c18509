"""Grammars go to the backend, and output that breaks them is not passed off as good."""

import json

import openai
import pytest

import toolwire
from tests.support.checks import tool, tool_with

FIND, SAVE = tool("find", q="string"), tool("save", n="integer")
STRICT = {"type": "function", "function": SAVE["function"] | {"strict": True}}
TOOLS = [FIND, SAVE]
NAMED = {"type": "function", "function": {"name": "find"}}
ALLOWED = {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [NAMED]}}
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
ANSWER = {"type": "json_schema", "json_schema": {"name": "answer", "schema": SCHEMA}}


def call(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


# A request, output that keeps to it, and output that does not.
CASES = {
    "required": ({"tools": TOOLS, "tool_choice": "required"}, call("save", n=1), "No."),
    "undeclared": ({"tools": TOOLS, "tool_choice": "required"}, call("find"), call("other")),
    "named": ({"tools": TOOLS, "tool_choice": NAMED}, call("find", q="a"), call("save", n=1)),
    "allowed": ({"tools": TOOLS, "tool_choice": ALLOWED}, "No.", call("save", n=1)),
    "single": (
        {"tools": TOOLS, "parallel_tool_calls": False},
        call("find", q="a"),
        call("find", q="a") + "\n" + call("save", n=1),
    ),
    "strict": ({"tools": [FIND, STRICT]}, call("save", n=1), call("save", n="one")),
    "object": ({"tools": [], "response_format": {"type": "json_object"}}, "{}", "[]"),
    "nan": ({"tools": [], "response_format": {"type": "json_object"}}, "{}", '{"n": NaN}'),
    "schema": ({"tools": [], "response_format": ANSWER}, '{"n": 1}', '{"n": "one"}'),
    "schema and tools": ({"tools": TOOLS, "response_format": ANSWER}, call("find"), "No."),
}


def grammar_sent(backend):
    return backend.body()["grammar" if backend.kind == "llamacpp" else "response_format"]


def in_dialect(kind, grammar):
    return grammar.gbnf() if kind == "llamacpp" else grammar.structural_tag()


def test_each_backend_gets_the_grammar_in_its_dialect(start, kind):
    backend, client = start(kind)
    for case, (request, good, _) in CASES.items():
        backend.script = [good]
        assert client.post(**request).is_success, case
        forced = request.get("tool_choice") in ("required", NAMED)
        options = request | {"in_reasoning": None, "max_text_chars": 0 if forced else None}
        expected = toolwire.build_grammar("hermes", **options)
        assert grammar_sent(backend) == in_dialect(kind, expected), case


@pytest.mark.parametrize(
    ("opening", "in_reasoning"), [("<think>", True), ("<think></think>", False), ("", None)]
)
def test_the_grammar_starts_where_the_prompt_ends(start, opening, in_reasoning):
    backend, client = start("vllm", "qwen3", opening="<|im_start|>assistant\n" + opening)
    client.post(tools=[STRICT])
    expected = toolwire.build_grammar("qwen3", [STRICT], in_reasoning=in_reasoning)
    assert grammar_sent(backend) == expected.structural_tag()


@pytest.mark.parametrize("flag", [{"regenerate": 0}, {"stream_arguments": True}])
def test_without_retries_a_breach_is_an_error(start, stream, flag):
    backend, client = start(**flag)
    for case, (request, good, bad) in CASES.items():
        backend.script = list(good)
        assert client.ask(stream, **request).choices[0].finish_reason != "length", case
        backend.script = list(bad)
        with pytest.raises(openai.APIError) as raised:
            client.ask(stream, **request)
        assert raised.value.code == "constraint_violated", case
        if stream:  # the offending call never becomes whole
            assert client.streamed_arguments().count("}") == (case == "single"), case


def test_by_default_it_is_delivered_with_a_diagnostic(start):
    backend, client = start()
    for case, (request, good, bad) in CASES.items():
        backend.script = list(good)
        assert "diagnostics" not in client.post(**request).json(), case
        backend.script = list(bad)
        code = client.post(**request).json()["diagnostics"][-1]["code"]
        assert code == ("invalid_arguments" if case == "strict" else "constraint_violated"), case


def test_a_call_under_tool_choice_none_is_dropped_and_reported(start, kind, stream):
    backend, client = start(kind)
    backend.script = ["No.", *call("find", q="a")]
    completion = client.ask(stream, tools=TOOLS, tool_choice="none")
    (choice,) = completion.choices
    assert (choice.message.content, choice.finish_reason) == ("No.", "stop")
    assert not choice.message.tool_calls
    (note,) = (client.chunks[-2] if stream else completion).diagnostics
    assert note["code"] == "unknown_tool"
    assert backend.body().keys().isdisjoint(["grammar", "response_format"])


def test_always_constrain_sends_a_grammar_and_promises_nothing(start):
    backend, client = start(always_constrain=True, regenerate=0)
    backend.script = [call("save", n="one")]
    assert client.ask(tools=TOOLS).choices[0].finish_reason == "tool_calls"
    expected = toolwire.build_grammar("hermes", TOOLS, in_reasoning=None)
    assert grammar_sent(backend) == expected.structural_tag()
    client.ask()
    assert "response_format" not in backend.body()


def test_a_cut_is_no_broken_constraint(start, stream):
    backend, client = start()
    backend.script, backend.ending = ['{"n'], "length"
    assert client.ask(stream, response_format=ANSWER).choices[0].finish_reason == "length"


def test_a_keyword_that_the_grammar_lacks_is_reported_and_checked(start, stream):
    backend, client = start("llamacpp", regenerate=0)
    unique = tool("save", ns={"type": "array", "uniqueItems": True})
    unique["function"]["strict"] = True
    backend.script = [call("save", ns=[1, 2])]
    completion = client.ask(stream, tools=[unique])
    (note,) = (client.chunks[-2] if stream else completion).unenforced
    assert "uniqueItems" in note
    backend.script = [call("save", ns=[1, 1])]
    with pytest.raises(openai.APIError, match="non-unique"):
        client.ask(stream, tools=[unique])


def strict_find(schema):
    declared = tool("find", q=schema)
    declared["function"]["strict"] = True
    return [declared]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "string", "pattern": r"^\p{L}+$"}, "é", "1"),
        (
            {"patternProperties": {r"^\p{Lu}": {}}, "additionalProperties": False},
            {"É": 1},
            {"é": 1},
        ),
        ({"type": "number", "multipleOf": 0.01}, 19.99, 19.999),
        ({"type": "array", "uniqueItems": True}, [[n] for n in range(20_000)], [[1], [1]]),
    ],
    ids=["pattern", "patternProperties", "multipleOf", "uniqueItems"],
)
def test_the_strict_check_knows_what_clients_write(start, schema, good, bad):
    backend, client = start(regenerate=0)
    for value, outcome in ((good, "ok"), (bad, "constraint_violated")):
        backend.script = [call("find", q=value)]
        assert client.outcome("chat", tools=strict_find(schema)) == outcome


def test_a_call_that_cannot_be_checked_comes_with_a_warning(start):
    backend, client = start()
    backend.script = [call("find", q="a")]
    completion = client.ask(tools=strict_find({"type": "string", "pattern": "("}))
    assert completion.choices[0].finish_reason == "tool_calls"
    assert "'find' was not checked" in completion.warnings[0]


def test_a_grammar_is_built_once(start, monkeypatch):
    backend, client = start()
    backend.script = [call("find", q="a")]
    assert client.outcome("chat", tools=TOOLS, tool_choice="required") == "ok"
    sent = grammar_sent(backend)
    monkeypatch.setattr("toolwire._gateway.turn.constraint._build", None)
    assert client.outcome("chat", "More.", tools=TOOLS, tool_choice="required") == "ok"
    assert grammar_sent(backend) == sent
    assert client.outcome("chat", tools=[FIND], tool_choice="required") == "internal_error"


def test_a_grammar_that_was_not_promised_is_done_without(start):
    backend, client = start()
    impossible = tool_with("a", {"properties": {"x": False}, "required": ["x"]})
    completion = client.ask(tools=[impossible], parallel_tool_calls=False)
    assert "without a grammar" in completion.warnings[0]
    assert "response_format" not in backend.body()


def test_a_schema_that_gives_no_grammar_is_a_400(start):
    backend, client = start()
    impossible = tool_with("a", {"properties": {"x": False}, "required": ["x"]})
    assert client.post(tools=[impossible], tool_choice="required").status_code == 400
    assert "/v1/completions" not in dict(backend.requests)
