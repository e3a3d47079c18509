import json
from functools import cache

import pytest
from tokenizers import Tokenizer

import toolwire
from tests.support.chat_checkpoints import byte_level, write_checkpoint

FORMATS = "qwen3", "glm47", "gpt_oss"
MARKERS = ["<|system|>", "<|user|>", "<|assistant|>", "<|observation|>", "<|end|>", "<think>"]
for _format in map(toolwire.get_format, FORMATS):
    MARKERS += [*_format.controls, *_format.stops]


class Chat:
    """A `ChatTokenizer`, with the tokenizer itself to read its ids."""

    def __init__(self, folder, format, **options):
        self.folder, self.chat = folder, toolwire.ChatTokenizer(folder, format=format, **options)
        self.encode, self.rollout = self.chat.encode, self.chat.rollout
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        added = json.loads((folder / "tokenizer.json").read_text())["added_tokens"]
        self.markers = {token["id"]: token["content"] for token in added}

    def ids(self, text):
        return list(self.tokenizer.encode(text).ids)

    def text(self, ids):
        return self.tokenizer.decode(ids, skip_special_tokens=False)

    def controls(self, ids):
        return [self.markers[id] for id in ids if id in self.markers]

    def owned(self, messages, **options):
        """The text of each message's ids."""
        encoded = self.encode(messages, **options)
        pairs = list(zip(encoded.ids, encoded.message_indices, strict=True))
        assert encoded.mask == [
            int(n >= 0 and messages[n]["role"] == "assistant") for _, n in pairs
        ]
        return [self.text([id for id, n in pairs if n == index]) for index in range(len(messages))]


@pytest.fixture(scope="session")
def chat_of(tmp_path_factory):
    @cache
    def folder_of(template, kind):
        return write_checkpoint(tmp_path_factory.mktemp("model"), template, kind, MARKERS)

    def chat_of(template, format="qwen3", kind=byte_level, **options):
        return Chat(folder_of(template, kind), format, **options)

    return chat_of
