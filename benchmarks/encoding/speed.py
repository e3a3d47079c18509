"""`ChatTokenizer` against `apply_chat_template`, by the length of the conversation.

python -m benchmarks.encoding.speed CHECKPOINT [TEMPLATE...]

Each template is used with the checkpoint's tokenizer, to which its markers are added.
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer

import toolwire
from benchmarks.pages import figure, table
from benchmarks.timing import fastest
from tests.support.chat_checkpoints import MARKER
from tests.support.python_tools import tide_table

LENGTHS = (4, 100, 1000)
TEXT = "High water at Brest is at 06:12, and the coefficient is 94. " * 5


def conversation(length: int) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    for number in range(length // 4):
        id, function = f"call{number:05}", {"name": "tide_table", "arguments": {"port": "Brest"}}
        call = {"id": id, "type": "function", "function": function}
        messages += [
            {"role": "user", "content": f"{number}. {TEXT}"},
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": id, "content": TEXT},
            {"role": "assistant", "content": TEXT},
        ]
    return messages


def step(rollout: Any, sampled: list[int]) -> None:
    rollout.add_sampled(sampled)
    rollout.add([{"role": "user", "content": TEXT}])


def measure(tokenizer: Any) -> list[str]:
    chat, jobs = toolwire.ChatTokenizer(tokenizer, tools=[tide_table]), {}
    sampled = [*tokenizer.encode(TEXT, add_special_tokens=False), chat.stop_ids[0]]
    for length in LENGTHS:
        messages = conversation(length)
        theirs = partial(tokenizer.apply_chat_template, messages, [tide_table], return_dict=False)
        if chat.encode(messages).ids != theirs():
            raise SystemExit(f"the ids of {length} messages differ")
        jobs["theirs", length], jobs["ours", length] = theirs, partial(chat.encode, messages)
        jobs["step", length] = partial(step, chat.rollout(messages[:-1]), sampled)
    seconds = fastest(jobs, rounds=5, budget=1.0)
    return [
        *[figure(seconds["ours", n] / seconds["theirs", n]) for n in LENGTHS],
        " / ".join(figure(1e6 * seconds["ours", n] / n) for n in LENGTHS[1:]),
        " / ".join(figure(1e3 * seconds["step", n]) for n in LENGTHS),
    ]


def main(checkpoint: str, *templates: str) -> None:
    rows = [[Path(checkpoint).name, *measure(AutoTokenizer.from_pretrained(checkpoint))]]
    for path in map(Path, templates):
        tokenizer = AutoTokenizer.from_pretrained(checkpoint, chat_template=path.read_text("utf-8"))
        tokenizer.add_tokens(
            sorted({*MARKER.findall(tokenizer.chat_template)}), special_tokens=True
        )
        rows.append([path.stem.partition("__")[2] or path.stem, *measure(tokenizer)])
    ratios = [f"Ratio at {length:,}" for length in LENGTHS]
    print(table(["Template", *ratios, "µs a message at 100 / 1,000", "Step, ms"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
