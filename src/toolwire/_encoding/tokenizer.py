"""A tokenizer whose control tokens are written as marks, so that no text can spell one."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate, compress, count, groupby
from typing import Any

import tokenizers

from .._core.errors import RenderError, TokenizerError
from .._templates import JsonObject
from . import secret

_ID_DIGITS = 7
_BYTE = re.compile("<0x[0-9A-F]{2}>")


class MarkedTokenizer:
    """`spec` is what `tokenizer.json` holds."""

    def __init__(self, spec: JsonObject) -> None:
        self.original = _load(spec)
        self.controls: dict[str, int] = {
            token["content"]: self.original.token_to_id(token["content"])
            for token in spec["added_tokens"]
            if _is_control(token)
        }
        self.spelled = re.compile(_any_of(sorted(self.controls)) or "(?!)")
        """Finds a control's own spelling, the longest first, as the tokenizer would."""
        self._key = secret()
        self.marks = {text: self.mark_of(id) for text, id in self.controls.items()}
        self.marked = re.compile(rf"{self._key}\d{{{_ID_DIGITS}}}")
        self._spellings = {mark: text for text, mark in self.marks.items()}
        self._width = len(self.mark_of(0))
        self._copy = _load(_renamed(spec, self.marks))
        self._sizes = _sizes(self._copy.get_vocab(), spec)
        unknown = self.controls.get(spec["model"].get("unk_token"), spec["model"].get("unk_id"))
        self._control_ids = frozenset(self.controls.values()) - {unknown}

    def mark_of(self, id: int) -> str:
        return f"{self._key}{id:0{_ID_DIGITS}}"

    def mark(self, text: str) -> str:
        """For text whose controls are meant as controls."""
        return self.spelled.sub(lambda control: self.marks[control[0]], text)

    def unmark(self, text: str) -> str:
        return self.marked.sub(lambda mark: self._spellings[mark[0]], text)

    def encode(self, text: str) -> list[int]:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            half = ascii(text[error.start])
            raise RenderError(f"the text holds half a character, {half}") from None
        ids = self._ids(text)
        if sum(map(self._control_ids.__contains__, ids)) != text.count(self._key):
            raise TokenizerError("the tokenizer does not read each control of the template as one")
        return ids

    def _ids(self, text: str) -> list[int]:
        return list(self._copy.encode(text, add_special_tokens=False).ids)

    def locator(self, text: str, ids: list[int]) -> Callable[[int, int], slice]:
        """A function that gives the ids which hold any of `text[start:end]`.

        tokenizers 1.0 gives no offsets, so bytes are counted from the last control.
        """
        width = self._width
        marks = [-width, *[mark.start() for mark in self.marked.finditer(text)], len(text)]
        controls = [-1, *compress(count(), map(self._control_ids.__contains__, ids)), len(ids)]
        offsets = [0, *accumulate(map(self._sizes.__getitem__, ids))]

        def position(at: int, is_end: bool) -> int:
            number = bisect_left(marks, at)
            start, end = marks[number - 1] + width, marks[number]
            first, last = controls[number - 1] + 1, controls[number]
            if at in (start, end):
                return first if at == start else last
            size = len(text[start:at].encode())
            if size + len(text[at:end].encode()) != offsets[last] - offsets[first]:
                # The tokenizer has added or stripped a space, or normalized a character.
                before = self._ids(text[max(start - width, 0) : at])[start > 0 :]
                size = sum(map(self._sizes.__getitem__, before))
            if is_end:
                return bisect_left(offsets, offsets[first] + size, first, last)
            return bisect_right(offsets, offsets[first] + size, first, last + 1) - 1

        return lambda start, end: slice(position(start, False), position(end, True))


def _is_control(token: JsonObject) -> bool:
    """Many markers are not "special". But blanks, words and letters are ordinary vocabulary."""
    text = token["content"]
    if not text.replace("▁", " ").strip() or _BYTE.fullmatch(text):
        return False
    return bool(token.get("special")) or not re.fullmatch(r".|[\w\s▁]+", text)


def _any_of(texts: Iterable[str]) -> str:
    """A pattern for sorted texts, as a tree: a tokenizer may have thousands."""
    branches = []
    for first, group in groupby(texts, key=lambda text: text[:1]):
        same = list(group)
        rest = re.escape(same[0][1:]) if len(same) == 1 else _any_of(text[1:] for text in same)
        branches.append(re.escape(first) + rest)
    return f"(?:{'|'.join(reversed(branches))})" if len(branches) > 1 else "".join(branches)


def _renamed(spec: JsonObject, names: dict[str, str]) -> JsonObject:
    """In the model too, whose own pieces and merges could otherwise reach a control."""
    model = dict(spec["model"])
    if isinstance(model["vocab"], dict):
        model["vocab"] = {names.get(piece, piece): id for piece, id in model["vocab"].items()}
    else:
        model["vocab"] = [[names.get(piece, piece), score] for piece, score in model["vocab"]]
    if "merges" in model:
        pairs = (m.split(" ") if isinstance(m, str) else m for m in model["merges"])
        model["merges"] = [
            [a, b] for a, b in pairs if not (a in names or b in names or a + b in names)
        ]
    if model.get("unk_token") in names:
        model["unk_token"] = names[model["unk_token"]]
    added = [t | {"content": names.get(t["content"], t["content"])} for t in spec["added_tokens"]]
    return spec | {"model": model, "added_tokens": added}


def _load(spec: JsonObject) -> Any:
    unused = {"truncation": None, "padding": None, "post_processor": None}
    tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(spec | unused))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # from 1.0 on


def _sizes(vocabulary: dict[str, int], spec: JsonObject) -> list[int]:
    """How many bytes of text each id stands for."""
    is_byte_level = "ByteLevel" in json.dumps([spec.get("decoder"), spec.get("pre_tokenizer")])
    sizes = [0] * (max(vocabulary.values()) + 1)
    for piece, id in vocabulary.items():
        if is_byte_level:
            sizes[id] = len(piece)
        else:
            sizes[id] = 1 if _BYTE.fullmatch(piece) else len(piece.replace("▁", " ").encode())
    return sizes
