"""Token ids as text, in which a marker spelled in ordinary tokens is not a marker."""

import operator
import re
from collections.abc import Iterable
from functools import partial
from typing import Any

from .._core.description import Format
from .._core.errors import TokenizerError

_INCOMPLETE = "\ufffd"
_MAX_PENDING = 8
_FIRST_MASK = 0xD800  # a lone surrogate, which no decoded text can hold
_ID_LIMIT = 2**32


def as_ids(ids: Iterable[int]) -> list[int]:
    """Token ids as plain integers, from a list, an array or a tensor."""
    try:
        checked = [operator.index(id) for id in ids]
    except TypeError:
        raise TypeError("token ids must be a flat sequence of integers") from None
    for id in checked:
        if not 0 <= id < _ID_LIMIT:
            raise TokenizerError(f"{id} is not a token id")
    return checked


class Decoder:
    """Decodes one id at a time, so that it cannot matter how the ids are grouped.

    A control spelled in ordinary tokens has its last character masked, which keeps it from
    matching and leaves every offset as it is. `unmask` restores it.
    """

    def __init__(self, format: Format, tokenizer: Any) -> None:
        if not hasattr(tokenizer, "decode") and hasattr(tokenizer, "compile"):
            tokenizer = tokenizer.compile()  # from tokenizers 1.0 on, only the result decodes
        options = {"skip_special_tokens": False}
        if getattr(tokenizer, "clean_up_tokenization_spaces", False):
            options["clean_up_tokenization_spaces"] = False
        if not hasattr(tokenizer, "decode"):
            raise TokenizerError(
                f"{type(tokenizer).__name__} is not a tokenizer: it has no decode()"
            )
        self._decode = partial(tokenizer.decode, **options)
        self._controls = self._find_controls(format, tokenizer)
        self._stop_added_spaces(tokenizer)
        spellings = list(self._controls.values())
        self._spelled = re.compile("|".join(map(re.escape, spellings)) or "(?!)")
        self._reach = max(map(len, spellings), default=1)
        self._masks = {text[-1]: chr(_FIRST_MASK + n) for n, text in enumerate(spellings)}
        self._recent = ""
        self.masked = False
        # Decoders drop the first token's leading space, so ids are decoded behind a known one.
        self._anchor: list[int] = []
        self._anchor_length = 0
        self._pending: list[int] = []
        self._sent = self._pending_length = 0

    def _find_controls(self, format: Format, tokenizer: Any) -> dict[int, str]:
        find = getattr(tokenizer, "token_to_id", None) or getattr(
            tokenizer, "convert_tokens_to_ids", None
        )
        if find is None:
            raise TokenizerError("the tokenizer needs token_to_id() or convert_tokens_to_ids()")
        ids = {text: find(text) for text in (*format.controls, *format.stops)}
        # For a token that it lacks, a tokenizer may answer with the id of its unknown token.
        found = {id: text for text, id in ids.items() if id is not None and self._is(id, text)}
        if missing := [text for text in format.controls if text not in found.values()]:
            raise TokenizerError(
                f"the tokenizer lacks these markers of {format.name}: {', '.join(missing)}"
            )
        return found

    def _is(self, id: int, text: str) -> bool:
        # SentencePiece decoders turn ▁ into a space, in markers too.
        return self._decode([id]).strip() in (text.strip(), text.replace("▁", " ").strip())

    def _stop_added_spaces(self, tokenizer: Any) -> None:
        """transformers 4's pure-Python tokenizers put spaces round added tokens by default."""
        id = next(iter(self._controls), None)
        if id is None or not hasattr(tokenizer, "clean_up_tokenization_spaces"):
            return
        if self._decode([id, id]) != self._decode([id]) * 2:
            self._decode = partial(self._decode, spaces_between_special_tokens=False)

    def pieces(self, ids: Iterable[int]) -> list[str]:
        """The text that each id completes."""
        return [self._piece(id) for id in as_ids(ids)]

    def flush(self) -> str:
        """Bytes that never became a character, as replacement characters."""
        text = self._pending_text()[self._sent :] if self._pending else ""
        self._pending, self._sent = [], 0
        return self._mask(text)

    def unmask(self, text: str) -> str:
        for char, mask in self._masks.items():
            text = text.replace(mask, char)
        return text

    def _piece(self, id: int) -> str:
        if id in self._controls:
            text, self._recent = self.flush() + self._controls[id], ""
            self._set_anchor([id])
            return text
        self._pending.append(id)
        text, sent = self._pending_text(), self._sent
        # Byte tokens give one U+FFFD each until they are whole, so shrinking shows a real one.
        has_shrunk = len(self._pending) > 1 and len(text) < self._pending_length
        self._pending_length = len(text)
        if has_shrunk or not text.endswith(_INCOMPLETE):
            self._set_anchor(self._pending)
            self._pending, self._sent = [], 0
            return self._mask(text[sent:])
        if len(self._pending) <= _MAX_PENDING:
            return ""
        # Tokens that keep ending inside a character: a character has at most four bytes.
        del self._pending[:-4]
        self._pending_length = len(self._pending_text())
        self._sent = self._pending_length - 1
        return self._mask(text[sent:-1])

    def _set_anchor(self, ids: list[int]) -> None:
        """Any text serves, until one token that has text of its own comes by."""
        if len(self._anchor) != 1 or not self._anchor_length:
            self._anchor, self._anchor_length = ids, len(self._decode(ids))

    def _pending_text(self) -> str:
        text: str = self._decode(self._anchor + self._pending)
        return text[self._anchor_length :]

    def _mask(self, text: str) -> str:
        window = self._recent + text
        for spelled in self._spelled.finditer(window):
            last = spelled.end() - 1
            window = window[:last] + self._masks[window[last]] + window[last + 1 :]
            self.masked = True
        text, self._recent = window[len(self._recent) :], window[-self._reach :]
        return text
