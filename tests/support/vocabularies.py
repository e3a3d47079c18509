"""Real tokenizers, small enough to build in a test, that hold a format's markers.

They are written as `tokenizer.json`, which every release of `tokenizers` reads.
"""

import json
from functools import cache

from tokenizers import AddedToken, Tokenizer

import toolwire

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_SHIFTED = [byte for byte in range(256) if byte not in _PRINTABLE]
_LETTERS = [chr(b if b in _PRINTABLE else 256 + _SHIFTED.index(b)) for b in range(256)]


def _bpe(alphabet, merges, *, byte_fallback=False, **components):
    vocab = {piece: id for id, piece in enumerate([*alphabet, *map("".join, merges)])}
    model = {"type": "BPE", "vocab": vocab, "merges": merges, "byte_fallback": byte_fallback}
    return Tokenizer.from_str(json.dumps({"version": "1.0", "model": model, **components}))


def byte_level():
    """As GPT-2, Kimi and DeepSeek: tokens are runs of bytes."""
    # Some straddle markers, and some end one character and begin the next.
    pairs = [(b"\n", b"\n"), (b'"', b">"), (b'">', b"\n"), (b" ", b"a"), (b"t", b"h")]
    pairs += [(b"\x8a", b"\xf0"), (b"\x8d", b"\xf0"), (b"\xae", b"\xe6"), (b" ", b"\xe6")]
    merges = [["".join(_LETTERS[byte] for byte in side) for side in pair] for pair in pairs]
    step = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    return _bpe(_LETTERS, merges, pre_tokenizer=step | {"use_regex": False}, decoder=step)


def byte_fallback():
    """As Llama 2 and Mistral: rare characters are byte tokens, and a leading space is dropped."""
    decoders = [
        {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
        {"type": "ByteFallback"},
        {"type": "Fuse"},
        {"type": "Strip", "content": " ", "start": 1, "stop": 0},
    ]
    return _bpe(
        [*[f"<0x{byte:02X}>" for byte in range(256)], "▁", *map(chr, range(33, 127))],
        [["▁", "a"], ["▁", "b"], ["O", "k"], ["t", "e"], ["te", "a"]],
        byte_fallback=True,
        normalizer={"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        decoder={"type": "Sequence", "decoders": decoders},
    )


def _ready(tokenizer):
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # from 1.0 on


class Vocabulary:
    def __init__(self, build, markers):
        self.as_loaded = build()
        self.as_loaded.add_special_tokens([AddedToken(text, normalized=False) for text in markers])
        self._plain, self.tokenizer = _ready(build()), _ready(self.as_loaded)

    def ids(self, text):
        """As the model writes it: each marker is its own token."""
        return list(self.tokenizer.encode(text).ids)

    def spelled(self, text):
        """In ordinary tokens only."""
        return list(self._plain.encode(text).ids)

    def text(self, ids):
        return self.tokenizer.decode(ids, skip_special_tokens=False)


@cache
def vocabulary(name, build=byte_level):
    format = toolwire.get_format(name)
    return Vocabulary(build, (*format.controls, *format.stops))
