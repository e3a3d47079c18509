"""Checkpoints that hold only a chat template and a small tokenizer that knows its markers."""

import json
import re
import string

from tests.support.vocabularies import _LETTERS

MARKER = re.compile(
    r"""<\|[\w"]+\|?>|<\w+\|>|<｜[^<>｜]+｜>|\[\|\w+\|\]|\[/?[A-Z][A-Z_]{2,}\]|\[gMASK\]|<sop>
    |</?(?:think|tool_call|tool_response|arg_key|arg_value|assistant|seed:\w+)>|<SPECIAL_\d+>
    |<\w+_of_(?:sentence|turn|utterance)>|\]~!?b[\[\]]|\[e~\[|｜DSML｜""",
    re.VERBOSE,
)
_WORDS = ["the", "tool", "user", "assistant", "name", "think", "call", "function", "end"]


def _merges(words):
    return list(dict.fromkeys((word[:n], word[n]) for word in words for n in range(1, len(word))))


def _bpe(alphabet, words, **options):
    merges = _merges(words)
    pieces = dict.fromkeys([*alphabet, *map("".join, merges)])
    vocab = {piece: id for id, piece in enumerate(pieces)}
    return {"type": "BPE", "vocab": vocab, "merges": merges, **options}


def byte_level(markers):
    """As Qwen and Llama 3. Some tokens straddle a turn's start."""
    step = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": False,
        "use_regex": True,
    }
    model = _bpe(_LETTERS, [*_WORDS, *[f"Ġ{word}" for word in _WORDS], "ĊĊ", '":', '{"'])
    return {"model": model, "normalizer": {"type": "NFC"}, "pre_tokenizer": step, "decoder": step}


def sentencepiece(markers):
    """As Llama 2 and T5. Its model has the markers too, and each run of text gains a space."""
    pieces = [(text, 0.0) for text in ("<unk>", *markers)]
    pieces += [(f"<0x{byte:02X}>", -20.0) for byte in range(256)]
    pieces += [(text, -5.0) for text in ("▁", *string.printable[:94], *_WORDS, "▁the", "▁a")]
    decoders = [
        {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
        {"type": "ByteFallback"},
        {"type": "Fuse"},
        {"type": "Strip", "content": " ", "start": 1, "stop": 0},
    ]
    spaces = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": False}
    return {
        "model": {"type": "Unigram", "unk_id": 0, "vocab": pieces, "byte_fallback": True},
        "pre_tokenizer": spaces,
        "decoder": {"type": "Sequence", "decoders": decoders},
    }


def write_checkpoint(folder, template, kind=byte_level, markers=(), **config):
    """Half of the markers are not "special", as `<think>` and `<tool_call>` often are not."""
    markers = list(dict.fromkeys(["<s>", "</s>", "<pad>", *MARKER.findall(template), *markers]))
    spec = {"version": "1.0", **kind(markers)}
    first = 1 if kind is sentencepiece else len(spec["model"]["vocab"])
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    spec["added_tokens"] = [
        {"id": first + n, "content": text, "special": n % 2 == 0, **flags}
        for n, text in enumerate(markers)
    ]
    named = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps(spec))
    (folder / "tokenizer_config.json").write_text(json.dumps(named | config))
    if template:
        (folder / "chat_template.jinja").write_text(template, "utf-8")
    return folder
