"""One step of reinforcement learning: from sampled ids to a reward, a loss mask and a longer chat.

python examples/rollout.py ibm-granite/granite-4.0-350m

It needs torch and transformers.
"""

import json
import sys
from pathlib import Path
from typing import Any, NamedTuple

from transformers import AutoModelForCausalLM, AutoTokenizer

import toolwire

TOOLS = json.loads(Path(__file__).with_name("tools.json").read_text("utf-8"))
QUESTION = {"role": "user", "content": "When is high water in Brest?"}


class Step(NamedTuple):
    reward: float
    mask: list[int]
    """1 for each sampled id that was the model's own choice, and 0 for markup."""
    messages: list[dict[str, Any]]


def score(
    ids: list[int], is_cut: bool, prompt: list[int], tokenizer: Any, format: toolwire.Format
) -> Step:
    turn = toolwire.parse(
        ids,
        format,
        tokenizer=tokenizer,
        prompt=prompt,
        finish_reason="length" if is_cut else "stop",
        tools=TOOLS,
        validate=True,
        recovery="none",  # a repaired call would be rewarded for its slip
        spans=True,
    )
    ports = [json.loads(call.arguments).get("port") for call in turn.tool_calls]
    reward = (ports == ["Brest"]) - 0.5 * bool(turn.diagnostics)
    mask = [0] * len(ids)
    for span in turn.spans:
        if span.role != "framing":
            for position in span.tokens:
                mask[position] = 1
    return Step(reward, mask, [QUESTION, turn.to_template(tokenizer)])


def main(checkpoint: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    model = AutoModelForCausalLM.from_pretrained(checkpoint)
    format = toolwire.learn_format(checkpoint)

    inputs = tokenizer.apply_chat_template(
        [QUESTION], tools=TOOLS, add_generation_prompt=True, return_dict=True, return_tensors="pt"
    )
    prompt, limit = inputs["input_ids"][0].tolist(), 256
    output = model.generate(**inputs, max_new_tokens=limit, do_sample=True, temperature=0.7)
    ids = output[0, len(prompt) :].tolist()

    step = score(ids, len(ids) == limit, prompt, tokenizer, format)
    trained = [tokenizer.decode([id]) for id, bit in zip(ids, step.mask, strict=True) if bit]
    history = tokenizer.apply_chat_template(step.messages, tools=TOOLS, tokenize=False)
    print("sampled:", repr(tokenizer.decode(ids)))
    print("reward:", step.reward)
    print("in the loss:", trained)
    print("written back unchanged:", history.startswith(tokenizer.decode(prompt + ids)))


if __name__ == "__main__":
    main(sys.argv[1])
