"""What the package promises by name."""

import pickle
import subprocess
import sys

import toolwire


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
