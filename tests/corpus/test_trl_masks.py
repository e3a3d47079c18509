"""Masks against the `{% generation %}` blocks with which TRL has marked its training templates."""

import json
import re
from collections import Counter
from functools import partial
from importlib.metadata import files
from itertools import groupby

import pytest
from tokenizers import Tokenizer

import toolwire
from tests.corpus.test_template_history import MUTABLE
from tests.support.chat_checkpoints import write_checkpoint
from tests.support.conversations import conversation, tools_with
from tests.support.messages import parts

SOURCES = {
    path.stem.removesuffix("_training"): path.read_text("utf-8")
    for path in files("trl")
    if path.name.endswith("_training.jinja")
}
SEED = 29  # two questions, single calls, and reasoning in some turns
BLOCK = re.compile(r"\{%(-?) *(?:end)?generation *(-?)%\}")


JINJA = MUTABLE.overlay()
JINJA.filters = MUTABLE.filters | {"tojson": partial(json.dumps, ensure_ascii=False)}


def marked_by_trl(source, messages, tools):
    """The text of each run of blocks. An `if` has a block's effect on the whitespace around it."""
    source = BLOCK.sub(r"{%\1 if true %}{{ '\\0' }}{% endif \2%}", source)
    if "message['content'][0]" in source and "is string" not in source:
        messages = [m | {"content": parts(m["content"])} for m in messages]
    messages = [
        m | {"thinking": m["reasoning_content"]} if "reasoning_content" in m else m
        for m in messages
    ]
    names = {"bos_token": "<s>", "eos_token": "</s>"}
    text = JINJA.from_string(source).render(messages=messages, tools=tools, **names)
    return text.replace("\0\0", "").split("\0")[1::2]


def masked(folder, source, messages, tools):
    format = toolwire.detect_format(template=source).format  # quicker than learning it
    write_checkpoint(folder, source, markers=format.stops if format else ())
    encoded = toolwire.ChatTokenizer(folder, tools=tools, format=format).encode(messages)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    runs = groupby(zip(encoded.ids, encoded.mask, strict=True), key=lambda pair: pair[1])
    turns = [[id for id, _ in run] for bit, run in runs if bit]
    return [tokenizer.decode(ids, skip_special_tokens=False) for ids in turns]


def difference(folder, source):
    """Apart from whitespace around a turn, which TRL often marks after the stop token."""
    tools = tools_with() if "tool_calls" in source else None
    messages = json.loads(json.dumps(conversation(SEED)).replace("e\\u0301", "e"))
    messages = [m for m in messages if tools or m.keys().isdisjoint({"tool_calls", "name"})]
    try:
        turns = masked(folder, source, messages, tools)
    except toolwire.RenderError as error:
        return f"refused: {str(error).rpartition(': ')[2]}"
    for turn, block in zip(turns, marked_by_trl(source, messages, tools), strict=True):
        ours, theirs = turn.strip(), block.strip()
        if ours == theirs:
            continue
        if theirs in (f"<think>{ours}", f"<|channel>thought\n{ours}"):
            return "TRL has the opener of the reasoning, which the prompt wrote"
        if ours == f"<|turn>model\n{theirs}":
            return "TRL leaves out a header that no prompt wrote"
        if theirs.removeprefix(ours).strip() in ("</s>", "<|END_OF_TURN_TOKEN|>"):
            return "TRL has a second end token"
        if re.fullmatch(r"(?s)(<think>\n)?r\dx.*</think>\s*", ours.removesuffix(theirs)):
            return "TRL leaves out reasoning that the prompt had turned off"
        return f"{ours!r} against {theirs!r}"
    return "none"


@pytest.mark.filterwarnings("ignore:this chat template")
def test_the_figures_in_the_docs(tmp_path):
    found = Counter(difference(tmp_path / name, source) for name, source in SOURCES.items())
    assert found == {
        "none": 77,
        "TRL has a second end token": 5,
        "TRL has the opener of the reasoning, which the prompt wrote": 5,
        "TRL leaves out reasoning that the prompt had turned off": 3,
        "TRL leaves out a header that no prompt wrote": 1,
        "refused: no stop token ends it": 3,
    }
