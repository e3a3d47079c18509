"""One step of reinforcement learning: an episode of several turns, a reward, and a gradient.

python examples/rollout.py ibm-granite/granite-4.0-350m

It needs torch and transformers.
"""

import json
import sys
from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoModelForCausalLM

import toolwire

HIGH_WATER = {"Brest": "06:12", "Cork": "07:45"}
MAX_TURNS = 3
"""For each question."""


def tide_table(port: str) -> str:
    """The time of high water.

    Args:
        port: The port's name.
    """
    return HIGH_WATER.get(port, "unknown port")


def result_of(call: toolwire.ToolCall) -> dict[str, str]:
    port = str(json.loads(call.arguments).get("port"))
    content = tide_table(port) if call.name == "tide_table" else "unknown tool"
    return {"role": "tool", "tool_call_id": call.id, "content": content}


def play(
    chat: toolwire.ChatTokenizer, sample: Callable[[list[int]], list[int]]
) -> tuple[Any, float]:
    """The rollout and its reward: 1 for each right answer, and -0.5 for each faulty turn."""
    rollout, reward = None, 0.0
    for port, time in HIGH_WATER.items():
        new = [{"role": "user", "content": f"When is high water in {port}?"}]
        for _ in range(MAX_TURNS):
            if rollout is None:
                rollout = chat.rollout(new)
            else:
                rollout.add(new)
            # A repaired call would be rewarded for its slip.
            turn = rollout.add_sampled(sample(rollout.ids), recovery="none", validate=True)
            reward -= 0.5 * bool(turn.diagnostics)
            if not (new := [*map(result_of, turn.tool_calls)]):
                break
        reward += time.lstrip("0") in (turn.content or "")
    return rollout, reward


def loss_of(model: Any, ids: list[int], mask: list[int]) -> torch.Tensor:
    """Over every sampled id. Markers count too: they are the decisions to call and to stop."""
    labels = [id if bit else -100 for id, bit in zip(ids, mask, strict=True)]
    return model(torch.tensor([ids]), labels=torch.tensor([labels])).loss


def main(checkpoint: str) -> None:
    chat = toolwire.ChatTokenizer(checkpoint, tools=[tide_table])
    model = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)

    def sample(prompt: list[int]) -> list[int]:
        options = {"do_sample": True, "temperature": 0.7, "eos_token_id": chat.stop_ids}
        output = model.generate(torch.tensor([prompt]), max_new_tokens=96, **options)
        return output[0, len(prompt) :].tolist()

    rollout, reward = play(chat, sample)
    advantage = reward - len(HIGH_WATER) / 2  # a real loop subtracts the mean of several episodes
    loss = loss_of(model, rollout.ids, rollout.mask)
    (advantage * loss).backward()
    torch.optim.SGD(model.parameters(), lr=1e-5).step()

    print("roles:", *[message["role"] for message in rollout.messages])
    print("reward:", reward)
    print("ids in the loss:", sum(rollout.mask), "of", len(rollout.ids))
    print("loss:", f"{loss.item():.3f}")
    print("matches the template:", rollout.matches_template)


if __name__ == "__main__":
    main(sys.argv[1])
