"""`examples/rollout.py`, with Granite 4.0 350M in transformers."""

import runpy

import pytest
import transformers

import toolwire
from tests import ROOT
from tests.integration.support.llama import llama_folder

EXAMPLE = runpy.run_path(str(ROOT / "examples" / "rollout.py"))
CALL = '<tool_call>\n{"name": "tide_table", "arguments": {"port": "Brest"}}\n</tool_call>'


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(llama_folder() / "granite")


def test_the_model_is_rewarded_and_its_turn_is_written_back(capsys):
    transformers.set_seed(0)
    EXAMPLE["main"](str(llama_folder() / "granite"))
    printed = dict(line.split(": ", 1) for line in capsys.readouterr().out.splitlines())
    assert (printed["reward"], printed["written back unchanged"]) == ("1.0", "True")
    assert "'port'" in printed["in the loss"]
    assert "tool_call" not in printed["in the loss"]


@pytest.mark.parametrize(
    ("text", "reward", "trained"),
    [
        (CALL, 1, "tide_tableportBrest"),
        (f"Où? 🌊\n{CALL}".replace('"port": ', '"port":'), 1, "Où? 🌊tide_tableportBrest"),
        (CALL.replace("Brest", "Cork"), 0, "tide_tableportCork"),
        (CALL.replace("port", "town"), -0.5, "tide_tabletownBrest"),
        (CALL[:-20], -0.5, CALL[:-20]),
    ],
    ids=["right", "unusual spacing", "wrong value", "invalid", "broken"],
)
def test_a_rollout(tokenizer, text, reward, trained):
    options = {"tools": EXAMPLE["TOOLS"], "tokenize": False}
    chat = tokenizer.apply_chat_template
    prompt = chat([EXAMPLE["QUESTION"]], add_generation_prompt=True, **options)
    ids = tokenizer.encode(text + tokenizer.eos_token)
    format = toolwire.get_format("granite4")
    step = EXAMPLE["score"](ids, False, tokenizer.encode(prompt), tokenizer, format)
    kept = [id for id, bit in zip(ids, step.mask, strict=True) if bit]
    assert (step.reward, tokenizer.decode(kept)) == (reward, trained)
    assert chat(step.messages, **options) == f"{prompt}{text}{tokenizer.eos_token}\n"
