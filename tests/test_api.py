"""What the package promises by name."""

import copy
import dataclasses
import importlib.metadata
import inspect
import pickle
import subprocess
import sys

import pytest

import toolwire
from toolwire import ContentDelta, ReasoningDelta, ToolCall, Turn
from toolwire._core.tools import read_tools


def test_every_public_name_exists():
    assert [name for name in toolwire.__all__ if not hasattr(toolwire, name)] == []


def test_a_pickle_names_no_private_module():
    turn = toolwire.parse('<tool_call>{"name": "f"}', "hermes")
    assert turn.tool_calls
    assert turn.diagnostics
    for value in (turn, toolwire.get_format("gpt_oss"), toolwire.get_format("kimi_k3")):
        assert b"toolwire._" not in pickle.dumps(value)


def test_parsing_loads_only_the_standard_library():
    script = (
        "import sys; before = set(sys.modules); import toolwire; toolwire.parse('a', 'dots');"
        "print({m.partition('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "{'toolwire'}\n"


CALL = ToolCall("a", "f", "{}")
USUAL_ORDER = [ReasoningDelta("ab"), ContentDelta("cd"), CALL]


def interleaved():
    turn = Turn("ab", "cd", [CALL])
    turn._order = [("reasoning", 1), ("content", 1), ("call", 1), ("reasoning", 1), ("content", 1)]
    return turn


def test_the_order_of_a_turn_is_no_field():
    turn, plain = interleaved(), Turn("ab", "cd", [CALL])
    assert (turn, repr(turn)) == (plain, repr(plain))
    assert dataclasses.asdict(turn) == dataclasses.asdict(plain)
    assert plain._parts() == USUAL_ORDER


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t))]
)
def test_the_order_of_a_turn_survives_a_copy(clone):
    first, second = (
        [ReasoningDelta("a"), ContentDelta("c")],
        [ReasoningDelta("b"), ContentDelta("d")],
    )
    assert clone(interleaved())._parts() == [*first, CALL, *second]


def test_an_edited_turn_has_the_usual_order():
    turn = interleaved()
    turn.content = "c"
    assert turn._parts() == [ReasoningDelta("ab"), ContentDelta("c"), CALL]


def test_the_version_is_that_of_the_distribution():
    assert toolwire.__version__ == importlib.metadata.version("toolwire")


@pytest.mark.parametrize("name", ["Parser", "ChunkStream", "ReasoningTracker", "Unenforced"])
def test_the_source_of_a_class_can_be_found(name):
    assert inspect.getsource(getattr(toolwire, name)).startswith(f"class {name}")


def test_errors_show_their_public_name():
    with pytest.raises(toolwire.UnknownFormatError) as raised:
        toolwire.get_format("none")
    assert raised.exconly().startswith("toolwire.UnknownFormatError: ")


@pytest.mark.parametrize(
    "parameters",
    [
        {"items": {"type": "array"}, "type": {"type": "integer"}},
        {"items": "array", "type": {"enum": [2]}},
        {
            "required": ["type"],
            "$defs": {"type": {}},
            "items": "array",
            "type": {"type": "integer"},
        },
    ],
)
@pytest.mark.parametrize("is_nested", [False, True])
def test_parameters_that_lack_properties_are_the_arguments(parameters, is_nested):
    function = {"name": "f", "parameters": parameters}
    tools = [{"type": "function", "function": function} if is_nested else function]
    tags = "<parameter=items>\n[1]\n</parameter>\n<parameter=type>\n2\n</parameter>"
    text = f"<tool_call>\n<function=f>\n{tags}\n</function>\n</tool_call>"
    turn = toolwire.parse(text, "qwen3_coder", tools=tools, validate=True)
    assert (turn.tool_calls[0].arguments, turn.diagnostics) == ('{"items": [1], "type": 2}', [])
    assert "items" in toolwire.build_grammar("qwen3_coder", tools).gbnf()


@pytest.mark.parametrize(
    "schema",
    [
        {},
        {"type": "object", "title": "object", "additionalProperties": {"type": "integer"}},
        {"$ref": "#/$defs/type", "$defs": {"type": {}}, "x-kind": {"type": "a"}},
    ],
)
def test_a_schema_without_properties_stays_as_it_is(schema):
    assert read_tools([{"name": "f", "parameters": schema}]) == {"f": schema}
