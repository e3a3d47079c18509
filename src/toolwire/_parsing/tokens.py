"""Token ids as text, in which a marker spelled in ordinary tokens is not a marker."""

from array import array
from collections.abc import Iterable
from typing import Any

from .._core.description import Format
from .._core.errors import TokenizerError
from .vocabulary import vocabulary_for

_INCOMPLETE = "\ufffd"
_MAX_PENDING = 8


def as_ids(ids: Iterable[int]) -> "array[int]":
    """Token ids as plain integers, from a list, an array or a tensor."""
    try:
        return array("I", ids)
    except TypeError:
        raise TypeError("token ids must be a flat sequence of integers") from None
    except OverflowError:
        raise TokenizerError("a number below 0 or over 32 bits is not a token id") from None


class Decoder:
    """Decodes one id at a time, so that it cannot matter how the ids are grouped.

    A control spelled in ordinary tokens has its last character masked, which keeps it from
    matching and leaves every offset as it is. `unmask` restores it.
    """

    def __init__(self, format: Format, tokenizer: Any) -> None:
        self._vocabulary = vocabulary_for(format, tokenizer)
        self._recent = ""
        self.masked = False
        # Decoders drop the first token's leading space, so ids are decoded behind a known one.
        self._anchor: list[int] = []
        self._anchor_length = 0
        self._is_anchored = False
        self._pending: list[int] = []
        self._sent = self._pending_length = 0

    def pieces(self, ids: Iterable[int]) -> list[str]:
        """The text that each id completes."""
        vocabulary, pieces = self._vocabulary, []
        for id in as_ids(ids):
            if id in vocabulary.controls:
                pieces.append(self._control(id))
                continue
            text = vocabulary.texts.get(id) if self._is_anchored and not self._pending else None
            pieces.append(self._mask(self._piece(id) if text is None else text))
        return pieces

    def flush(self) -> str:
        """Bytes that never became a character, as replacement characters."""
        if not self._pending:
            return ""
        text = self._pending_text()[self._sent :]
        self._pending, self._sent = [], 0
        return self._mask(text)

    def unmask(self, text: str) -> str:
        for char, mask in self._vocabulary.masks.items():
            text = text.replace(mask, char)
        return text

    def _control(self, id: int) -> str:
        text, self._recent = self.flush() + self._vocabulary.controls[id], ""
        self._set_anchor([id])
        return text

    def _piece(self, id: int) -> str:
        self._pending.append(id)
        text, sent = self._pending_text(), self._sent
        # Byte tokens give one U+FFFD each until they are whole, so shrinking shows a real one.
        has_shrunk = len(self._pending) > 1 and len(text) < self._pending_length
        self._pending_length = len(text)
        if has_shrunk or not text.endswith(_INCOMPLETE):
            if self._is_anchored and len(self._pending) == 1:
                self._vocabulary.remember(id, text)
            self._set_anchor(self._pending)
            self._pending, self._sent = [], 0
            return text[sent:]
        if len(self._pending) <= _MAX_PENDING:
            return ""
        # Tokens that keep ending inside a character: a character has at most four bytes.
        del self._pending[:-4]
        self._pending_length = len(self._pending_text())
        self._sent = self._pending_length - 1
        return text[sent:-1]

    def _set_anchor(self, ids: list[int]) -> None:
        """Any text serves, until one token that has text of its own comes by."""
        if not self._is_anchored:
            self._anchor, self._anchor_length = ids, len(self._vocabulary.decode(ids))
            self._is_anchored = len(ids) == 1 and self._anchor_length > 0

    def _pending_text(self) -> str:
        text: str = self._vocabulary.decode(self._anchor + self._pending)
        return text[self._anchor_length :]

    def _mask(self, text: str) -> str:
        vocabulary, window = self._vocabulary, self._recent + text
        if not vocabulary.ends_no_control(text):
            for spelled in vocabulary.spelled.finditer(window):
                last = spelled.end() - 1
                window = window[:last] + vocabulary.masks[window[last]] + window[last + 1 :]
                self.masked = True
            text = window[len(self._recent) :]
        self._recent = window[-vocabulary.reach :]
        return text
