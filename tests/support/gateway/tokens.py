"""A scripted backend that has control tokens, and tells the ids that it samples."""

import json
import re

from tests.support.gateway.scripted import Scripted

CONTROLS = [
    "<|im_start|>", "<|im_end|>", "<|endoftext|>", "<think>", "</think>", "<tool_call>",
    "</tool_call>", "<tool_response>", "</tool_response>", "<unused7>", "[AUDIO]", "§§turn§§",
]  # fmt: skip
FIRST = 0x110000
_TOKEN = re.compile("|".join(map(re.escape, CONTROLS)) + "|.", re.S)


def encode(text):
    return [FIRST + CONTROLS.index(t) if len(t) > 1 else ord(t) for t in _TOKEN.findall(text)]


def decode(ids):
    return "".join(CONTROLS[id - FIRST] if id >= FIRST else chr(id) for id in ids)


def controls(ids):
    return [CONTROLS[id - FIRST] for id in ids if id >= FIRST]


def spelled(text):
    """Ids in which every marker is ordinary tokens."""
    return [*map(ord, text)]


class Tokens(Scripted):
    """Its template trims each content, and loads the arguments of calls."""

    encode = staticmethod(encode)

    def render(self, body):
        shown = [body.get("tools"), body.get("chat_template_kwargs")]
        text = "§§turn§§" + json.dumps(shown, ensure_ascii=False)
        for message in body["messages"]:
            content = message["content"].strip()
            for call in message.get("tool_calls", ()):
                function = call["function"] | {
                    "arguments": json.loads(call["function"]["arguments"])
                }
                content += f"<tool_call>{json.dumps(function, ensure_ascii=False)}</tool_call>"
            is_result = message["role"] == "tool"  # results are joined with nothing between them
            text += content if is_result else f"<|im_start|>{message['role']}\n{content}<|im_end|>"
        return f"{text}<|im_start|>assistant\n{self.opening}"

    def answer(self, path, body):
        if path == "/detokenize":
            field = {"vllm": "prompt", "sglang": "text", "llamacpp": "content"}[self.kind]
            return {field: decode(body["tokens"])}
        return super().answer(path, body)

    def prompt_ids(self):
        prompt = self.body()["prompt"]
        return encode(prompt) if isinstance(prompt, str) else prompt

    def sampling(self, ids, size=1):
        """A script for these ids, so many to an event."""

        def script(body):
            groups = [ids[at : at + size] for at in range(0, len(ids), size)]
            return [self._event(group, body) for group in groups]

        return script

    def _event(self, ids, body):
        event = self.text_event(decode(ids))
        if self.kind == "llamacpp":
            return event | {"tokens": ids}
        (choice,) = event["choices"]
        choice["token_ids"] = ids if body.get("return_token_ids") else None
        if "logprobs" in body:
            tokens = [decode([id]) for id in ids]
            tops = [{token: -0.5, "best": -0.25} for token in tokens]
            values = [-0.5] * len(ids)
            choice["logprobs"] = {"tokens": tokens, "token_logprobs": values, "top_logprobs": tops}
        return event
