"""`toolwire encode`, and whole conversations in `convert` and `render`."""

# ruff: noqa: F811

import gzip
import json

import pytest

import toolwire
from tests.cli.test_cli import calls, rows, run  # noqa: F401 - a fixture
from tests.support.chat_checkpoints import write_checkpoint
from tests.support.chat_templates import CHATML
from tests.support.messages import assistant, said, user

PROPERTIES = {"q": {"type": "string"}, "n": {"type": "integer"}}
FIND = {
    "name": "find",
    "description": "Finds.",
    "parameters": {"type": "object", "properties": PROPERTIES, "required": ["q"]},
}
TOOLS = [{"type": "function", "function": FIND}]
CALL = '{"name": "find", "arguments": {"q": "<|im_end|>"}}'
MESSAGES = [user("Tea?"), assistant("", {"q": "<|im_end|>"}), said("tool", "1"), assistant("Yes.")]
HERMES_SYSTEM = (
    "You are provided with function signatures within <tools> </tools> XML tags.\n"
    f"<tools>\n{json.dumps(TOOLS)}\n</tools>\nReturn each call within <tool_call> tags:\n"
    '<tool_call>\n{"name": <function-name>}\n</tool_call>'
)


def sharegpt(**turns):
    return [{"from": role.rstrip("_"), "value": text} for role, text in turns.items()]


def filled(message):
    """As Arrow gives it back, with the keys of other messages and rows."""
    message = json.loads(json.dumps(message).replace('{"q":', '{"n": null, "city": null, "q":'))
    return {"tool_calls": None, "name": None} | message


HERMES = sharegpt(
    system=HERMES_SYSTEM,
    human="Tea?",
    gpt=f"<tool_call>\n{CALL}\n</tool_call>\n",
    tool="<tool_response>\n1\n</tool_response>\n",
    gpt_="Yes.",
)
SHAPES = {
    "OpenAI": {"messages": MESSAGES, "tools": TOOLS},
    "columns as text": {"messages": json.dumps(MESSAGES), "tools": json.dumps(TOOLS)},
    "Arrow": {
        "messages": [*map(filled, MESSAGES)],
        "tools": json.loads(json.dumps(TOOLS).replace('{"q":', '{"city": null, "q":')),
    },
    "Hermes": {"conversations": HERMES},
    "LLaMA-Factory": {
        "conversations": sharegpt(human="Tea?", function_call=CALL, observation="1", gpt="Yes."),
        "tools": json.dumps([FIND]),
    },
}
XLAM = {
    "query": "Tea?",
    "answers": f"[{CALL}]",
    "tools": json.dumps(
        [FIND | {"parameters": {"q": {"type": "str"}, "n": {"type": "int, optional"}}}]
    ),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("model"), CHATML)


def expected(model, messages, tools=TOOLS):
    encoded = toolwire.ChatTokenizer(model, tools=tools, format="qwen3").encode(messages)
    return {"input_ids": encoded.ids, "assistant_masks": encoded.mask}


def test_each_shape_gives_the_same_ids_and_keeps_its_other_columns(run, model):
    given = [{"id": name, **row} for name, row in SHAPES.items()]
    result = run(f"encode {model}", rows(*given, XLAM | {"line": "mine"}))
    assert (result.status, result.err) == (0, "")
    assert result.lines() == [
        *[{"id": name, **expected(model, MESSAGES)} for name in SHAPES],
        {"line": "mine", **expected(model, MESSAGES[:2])},
    ]


def test_what_a_row_says_of_itself(run, model):
    weighted = [user("a"), assistant("b", weight=0), user("c"), assistant("d")]
    template = "{{ note }}" + CHATML
    given = rows(
        {"messages": weighted},
        {"system": "S", "messages": weighted[2:], "chat_template_kwargs": {"note": "N"}},
    )
    line = f'encode {model} -f qwen3 --chat-template t.jinja --chat-template-kwargs {{"note":"M"}}'
    first, second = run(line, given, {"t.jinja": template}).lines()
    assert (first["input_ids"][0], sum(first["assistant_masks"])) == (ord("M"), 2)
    messages = [said("system", "S"), *weighted[2:]]
    assert second["input_ids"] == [ord("N"), *expected(model, messages, None)["input_ids"]]


def test_bad_rows_are_reported_by_line(run, model):
    bad = {
        'an object with "messages"': {"text": "a"},
        "one or more objects": {"messages": []},
        'no "role"': {"messages": [{"content": "a"}]},
        "not one English word": {"messages": [said("assistant.", "a")]},
        'no "value"': {"conversations": [{"from": "human"}]},
        '"tools" is not valid JSON': {"messages": MESSAGES, "tools": "[{"},
        "tools[0] has no name": {"messages": MESSAGES, "tools": [{}]},
        "malformed_call": {"conversations": sharegpt(gpt="<tool_call>{]</tool_call>")},
        'a call needs a "name"': XLAM | {"answers": "[1]"},
        "has 'q', but no": XLAM | {"answers": '[{"name": "find", "q": "tea"}]'},
        "follows the last whole": {
            "conversations": sharegpt(tool="<tool_response>1</tool_response><tool_response>2")
        },
        "no 'image' part": {"conversations": sharegpt(human="<image>?"), "images": ["a.png"]},
    }
    result = run(f"encode {model} -f qwen3", rows(*bad.values(), XLAM, {"messages": MESSAGES[:1]}))
    assert (result.status, len(result.lines())) == (1, 2)
    *complaints, note = result.err.splitlines()
    for number, (cause, complaint) in enumerate(zip(bad, complaints, strict=True), 1):
        assert (f"line {number}: " in complaint, cause in complaint) == (True, True)
    assert "line 14: the mask is all 0" in note


@pytest.mark.parametrize("command", ["convert --to glm47", "render -f glm47"])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_assistant_turn_is_rewritten(run, command, shape):
    row = run(command, json.dumps(SHAPES[shape] | {"split": "train"})).json()
    call = "<tool_call>find<arg_key>q</arg_key><arg_value><|im_end|></arg_value></tool_call>"
    assert [m["content"] for m in row["messages"]] == [
        "Tea?",
        f"</think>{call}",
        "1",
        "</think>Yes.",
    ]
    assert (row["split"], len(row["tools"])) == ("train", 1)


def test_a_converted_conversation_reads_back(run, model):
    messages = [user("a"), assistant("<think>\nHm.\n</think>\n\n", {"q": "2", "n": 2})]
    converted = run("convert --to glm47 --jsonl", rows({"messages": messages, "tools": TOOLS})).out
    row = run(f"encode {model} -f qwen3 --from glm47", converted).json()
    assert row == {"line": 1, **expected(model, messages)}


def test_a_null_that_the_tool_takes_is_kept(run):
    tool = {"name": "find", "parameters": {"properties": {"q": {"type": ["string", "null"]}}}}
    given = {"messages": [assistant("", {"q": None, "n": None})]}
    texts = [
        run("convert --to hermes", json.dumps(row)).json()["messages"][0]["content"]
        for row in (given | {"tools": [tool]}, given)
    ]
    assert ['{"q": null}' in texts[0], '{"q": null, "n": null}' in texts[1]] == [True, True]


def test_each_run_writes_the_same_ids(run):
    given = rows({"text": f"<tool_call>{CALL}</tool_call>", "split": 1}, SHAPES["Hermes"])
    one, other = (run("convert --from hermes --to kimi_k2 --jsonl", given) for _ in "12")
    assert (one.out, one.lines()[0]["split"]) == (other.out, 1)
    _, call, result, _ = one.lines()[1]["messages"]
    assert result["tool_call_id"] in call["content"]


def glm_call(value):
    return f"</think><tool_call>find<arg_key>n</arg_key><arg_value>{value}</arg_value></tool_call>"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *[(glm_call(value), "give --tools") for value in ("2", "true", "None", "[1]", '{"a": 1}')],
        (glm_call("2").replace("</arg_key>", "")[:-30], "malformed_call"),
    ],
)
def test_what_cannot_be_converted_exactly_is_not_written(run, text, cause):
    for result in (
        run("convert --from glm47 --to hermes", text),
        run("convert --from glm47 --to hermes --jsonl", rows(text)),
    ):
        assert (result.status, result.out, cause in result.err) == (1, "", True)


def test_types_that_are_no_guess(run):
    assert '"n": 2' in run("convert --from glm47 --to hermes -t tools.json", glm_call(2)).out
    assert '"n": "a 2"' in run("convert --from glm47 --to hermes", glm_call("a 2")).out


@pytest.mark.parametrize("mode", ["", "--stream"])
@pytest.mark.parametrize("value", ["a\r\nb", "a\rb", "a\r\n" * 9000 + "b"], ids="123")
def test_line_ends_in_a_value_are_kept_unless_every_line_has_them(run, mode, value):
    result = run(f"parse -f glm47 {mode} a", files={"a": glm_call(value) + "\n"})
    assert calls(result.lines()[-1] if mode else result.json()) == [("find", {"n": value})]


def test_a_file_whose_lines_all_end_in_cr(run):
    assert run("parse -f dots", "a\rb\r").json()["message"]["content"] == "a\nb"


def test_a_row_whose_calls_the_template_would_drop_is_not_written(run, model):
    files = {"t": CHATML.replace("in m.tool_calls", "in []")}
    result = run(f"encode {model} -f qwen3 --chat-template t", rows(XLAM), files)
    assert (result.status, result.out, "writes no tool calls" in result.err) == (1, "", True)


TWO = [{"text": "a"}, {"text": "b"}]


@pytest.mark.parametrize(
    ("arguments", "data", "numbers"),
    [
        ("a.jsonl", rows(*TWO), [1, 2]),
        ("a.jsonl.gz", gzip.compress(rows(*TWO).encode()), [1, 2]),
        ("--jsonl a", json.dumps(TWO), [1, 1]),
        ("--jsonl a", "\n" + json.dumps(TWO, indent=1), [3, 6]),
    ],
    ids=["no flag", "gzip", "array", "indented array"],
)
def test_ways_to_save_rows(run, arguments, data, numbers):
    for command in ("parse -f dots", "convert --from dots --to dots"):
        result = run(f"{command} {arguments}", files={arguments.split()[-1]: data})
        assert ([row["line"] for row in result.lines()], result.err) == (numbers, "")


@pytest.mark.parametrize(
    ("arguments", "data", "cause"),
    [
        ("--jsonl", gzip.compress(b'"a"')[:-9], "a is a damaged gzip file"),
        ("--jsonl", b"PAR1\x15\x04", "a is a Parquet file"),
        ("--jsonl", json.dumps(TWO, indent=1)[:-1], "a is not valid JSON"),
        ("--jsonl", json.dumps([XLAM, 3]), "line 1: row 2: expected"),
        ("", json.dumps([XLAM]), "holds many conversations: add --jsonl"),
        ("", "So.", "give its format with --from"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_gets_one_line(run, arguments, data, cause):
    result = run(f"convert --to hermes {arguments} a", files={"a": data})
    assert (result.status, result.err.count("\n"), cause in result.err) == (1, 1, True)


def test_arguments_under_another_name_are_kept(run):
    turn = {"role": "assistant", "tool_calls": [{"name": "find", "args": {"q": "tea"}}]}
    row = run("convert --to hermes", json.dumps({"messages": [turn]})).json()
    assert '"arguments": {"q": "tea"}' in row["messages"][0]["content"]


def test_a_result_with_no_id_answers_the_call_that_it_fits(run):
    made = [{"id": id, "name": name} for id, name in ("1a", "2b", "3c")]
    results = [said("tool", "", tool_call_id="3"), said("tool", "", name="b"), said("tool", "")]
    messages = [{"role": "assistant", "tool_calls": made}, *results]
    row = run("convert --to hermes", json.dumps({"messages": messages})).json()
    assert [result["tool_call_id"] for result in row["messages"][1:]] == ["3", "2", "1"]
