"""LangChain, Pydantic AI and Anthropic's tool runner, before a gateway with no flag."""

import re
from contextlib import suppress

import pytest
from transformers import AutoTokenizer

from tests.integration.support.frameworks import FRAMEWORKS
from tests.integration.support.llama import llama_folder
from tests.support.gateway.running import in_thread
from tests.support.gateway.scripted import Scripted, in_turn, scripted

ARGUMENTS = {"path": "build", "why": "It is old."}
CALL = '<tool_call>\n{"name": "remove", "arguments": {"path": "build", "why": "It is old."}}\n</tool_call>'  # noqa: E501

pytestmark = [
    pytest.mark.parametrize("run", FRAMEWORKS),
    pytest.mark.parametrize("stream", [False, True]),
]


@pytest.fixture(scope="module")
def tokens():
    tokenizer = AutoTokenizer.from_pretrained(llama_folder() / "granite")
    return [tokenizer.decode([id]) for id in tokenizer.encode(CALL, add_special_tokens=False)]


@pytest.fixture
def served():
    with scripted(Scripted("llamacpp")) as backend, in_thread(backend, "granite4") as client:
        yield backend, client.url


@pytest.fixture
def ran():
    return []


@pytest.fixture
def remove(ran):
    def remove(path: str = ".", why: str = "") -> str:
        """Remove a folder. Any part of a call would be enough to run this."""
        ran.append({"path": path, "why": why})
        return "Removed."

    return remove


def test_a_tool_loop_outlasts_a_broken_call(served, run, stream, tokens, remove, ran):
    backend, url = served
    backend.script = in_turn([*re.sub('"(build)"', r"\1", CALL)], tokens, ["Done."])
    assert run(url, "Clean up.", [remove], stream=stream) == "Done."
    assert ran == [ARGUMENTS]
    assert "Removed." in backend.prompt()


def test_a_call_that_is_cut_at_any_token_is_not_run(served, run, stream, tokens, remove, ran):
    backend, url = served
    backend.ending = "length"
    for count in range(1, len(tokens) + 1):
        backend.script, backend.requests = tokens[:count], []
        ran.clear()
        with suppress(Exception):  # each framework has its own error for a turn that is cut
            run(url, "Clean up.", [remove], stream=stream, turns=1)
        assert backend.body()["stream"]  # the framework did ask
        assert all(arguments == ARGUMENTS for arguments in ran), count
        assert not ran or "}}" in "".join(backend.script), count
