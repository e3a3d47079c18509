"""Agent frameworks before a running `vllm serve` with the plug-in, and no other setting."""

from contextlib import suppress

import pytest
from transformers import AutoTokenizer

from tests.integration.support.checkpoints import make_checkpoint, script
from tests.integration.support.frameworks import FRAMEWORKS
from tests.integration.support.scripted_turns import OTHER, Model
from tests.integration.support.servers import Vllm
from tests.support import shared_data

MODEL = Model("qwen3", "undecided", False)
CALL = MODEL.says(None, OTHER)

pytestmark = [
    pytest.mark.parametrize("run", FRAMEWORKS),
    pytest.mark.parametrize("stream", [False, True]),
]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    template = shared_data.read("data/templates/trl__qwen3.jinja")
    return make_checkpoint(tmp_path_factory.mktemp("model"), "qwen3", template)


@pytest.fixture(scope="module")
def url(checkpoint, tmp_path_factory):
    with Vllm(tmp_path_factory.mktemp("vllm") / "log") as server:
        server.serve(checkpoint, "toolwire_qwen3", "toolwire_qwen3")
        yield server.url


@pytest.fixture
def ran():
    return []


@pytest.fixture
def remove(ran):
    def remove(path: str = ".", why: str = "") -> str:
        """Remove a folder. Any part of a call would be enough to run this."""
        ran.append({"path": path, "why": why})
        return script(MODEL.says("Done."))

    return remove


def test_a_tool_loop(url, run, stream, remove, ran):
    assert run(url, script(CALL), [remove], stream=stream) == "Done."
    assert ran == [OTHER[1]]


def test_a_call_that_is_cut_at_any_token_is_not_run(url, checkpoint, run, stream, remove, ran):
    length = len(AutoTokenizer.from_pretrained(checkpoint).encode(CALL, add_special_tokens=False))
    for limit in range(1, length + 2):
        ran.clear()
        with suppress(Exception):  # each framework has its own error for a turn that is cut
            run(url, script(CALL), [remove], stream=stream, max_tokens=limit, turns=1)
        assert ran in ([], [OTHER[1]]), limit
    assert ran  # with room for all of it
