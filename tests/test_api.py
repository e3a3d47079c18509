"""What the package promises by name."""

import copy
import dataclasses
import pickle
import subprocess
import sys

import pytest

import toolwire
from toolwire import ContentDelta, ReasoningDelta, ToolCall, Turn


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


def test_a_turn_that_the_first_release_pickled_opens():
    data = bytes.fromhex(
        "800495b6000000000000008c08746f6f6c77697265948c045475726e9493942981944e7d94288c0972656173"
        "6f6e696e67948c026162948c07636f6e74656e74948c026364948c0a746f6f6c5f63616c6c73945d9468008c"
        "08546f6f6c43616c6c9493942981944e7d94288c026964948c0161948c046e616d65948c0166948c09617267"
        "756d656e7473948c027b7d9475869462618c0d66696e6973685f726561736f6e948c0473746f70948c0b6469"
        "61676e6f7374696373945d94758694622e"
    )
    turn = pickle.loads(data)
    assert (turn._parts(), turn.spans) == (USUAL_ORDER, None)
    assert turn.to_template() == Turn("ab", "cd", [CALL]).to_template()
