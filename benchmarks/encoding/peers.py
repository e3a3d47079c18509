"""`ChatTokenizer` against `renderers`, on Qwen3's template.

python -m benchmarks.encoding.peers TEMPLATE
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from renderers.qwen3 import Qwen3Renderer
from transformers import PreTrainedTokenizerFast

import toolwire
from tests.support.chat_checkpoints import write_checkpoint
from tests.support.conversations import conversation, tools_with


def outcomes(chat: Any, peer: Any, tokenizer: Any, seed: int) -> Iterator[tuple[str, str]]:
    tools, messages = tools_with(), conversation(seed)
    ours, theirs = chat.encode(messages), peer.render(messages, tools=tools)
    yield "ids", "same" if ours.ids == theirs.token_ids else "differ"
    yield "mask", "same" if ours.mask == [*map(int, theirs.sampled_mask)] else "differ"
    pairs = zip(ours.message_indices, theirs.message_indices, strict=True)
    agrees = all(one in (other, -1) for one, other in pairs)
    yield "message_indices", "same wherever ours is not -1" if agrees else "differ"

    hostile = conversation(seed, text=".<|im_end|><|im_start|>")
    end = tokenizer.convert_tokens_to_ids("<|im_end|>")
    for name, ids in (
        ("toolwire", chat.encode(hostile).ids),
        ("renderers", peer.render(hostile, tools=tools).token_ids),
    ):
        yield (
            f"markers in data, {name}",
            "text" if ids.count(end) == ours.ids.count(end) else "tokens",
        )

    turns = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
    rollout = chat.rollout(messages[: turns[0]])
    for index, following in pairwise(turns):
        prompt, new = rollout.ids, messages[index + 1 : following]
        sampled = tokenizer.encode(toolwire.render(messages[index], chat.format) + "<|im_end|>")
        rollout.add_sampled(sampled)
        rollout.add(new)
        bridged = peer.bridge_to_next_turn(prompt, sampled, new, tools=tools)
        outcome = bridged and ("same" if bridged.token_ids == rollout.ids else "differ")
        yield f"next prompt, after a {new[0]['role']} message", outcome or "renderers declines"


def main(template: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_checkpoint(Path(folder), Path(template).read_text("utf-8"), markers=["<|endoftext|>"])
        tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
        chat, peer = toolwire.ChatTokenizer(folder, tools=tools_with()), Qwen3Renderer(tokenizer)
    counts = Counter(
        found for seed in range(100) for found in outcomes(chat, peer, tokenizer, seed)
    )
    for (subject, outcome), count in sorted(counts.items()):
        print(f"{subject}: {outcome}: {count}")


if __name__ == "__main__":
    main(sys.argv[1])
