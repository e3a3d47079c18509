"""Token ids as text, in which a marker spelled in ordinary tokens is not a marker."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import Any

from ..._core.description import Format
from ..._core.errors import TokenizerError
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
    """Decodes each id by itself, so that it cannot matter how the ids are grouped.

    A control spelled in ordinary tokens has its last character masked, which keeps it from
    matching and leaves every offset as it is. `masks` restores it.
    """

    def __init__(self, format: Format, tokenizer: Any) -> None:
        self._vocabulary = vocabulary_for(format, tokenizer)
        self._recent = ""
        self.masks, self.masked = self._vocabulary.masks, False
        # Decoders drop the first token's leading space, so ids are decoded behind a known one.
        self._anchor: list[int] = []
        self._anchor_length = 0
        self._is_anchored = False
        self._known: dict[int, str] = {}
        """The vocabulary's texts, whenever they hold for the next id."""
        self._pending: list[int] = []
        self._sent = self._pending_length = 0

    def text(self, ids: Iterable[int]) -> str:
        """The text that these ids complete."""
        if type(ids) is list and len(ids) == 1 and type(ids[0]) is int:  # nearly every delta
            text = self._known.get(ids[0])
            if text is None:
                return self._other(as_ids(ids)[0])
            if not self._vocabulary.ends_no_control(text):
                return self._mask(text)
            self._recent = self._recent[-self._vocabulary.reach :] + text
            return text
        pieces: list[str] = []
        run: list[str] = []
        known = self._known.get
        for id in as_ids(ids):
            if (text := known(id)) is not None:
                run.append(text)
                continue
            if run:
                pieces.append(self._mask("".join(run)))
                run = []
            pieces.append(self._other(id))
            known = self._known.get
        return "".join(pieces) + self._mask("".join(run))

    def flush(self) -> str:
        """Bytes that never became a character, as replacement characters."""
        if not self._pending:
            return ""
        text = self._pending_text()[self._sent :]
        self._pending, self._sent = [], 0
        return self._mask(text)

    def _other(self, id: int) -> str:
        """The text of a control, or of a token that is new or is part of a character."""
        vocabulary = self._vocabulary
        if id in vocabulary.controls:
            text, self._recent = self.flush() + vocabulary.controls[id], ""
            self._set_anchor([id])
        else:
            text = self._mask(self._piece(id))
        self._known = vocabulary.texts if self._is_anchored and not self._pending else {}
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
        self._recent = window[-vocabulary.reach :]
        start = len(window) - len(text)
        if not vocabulary.spelled.search(window, start):
            return text
        self.masked = True
        return vocabulary.spelled.sub(lambda last: self.masks.of[last[0]], window)[start:]


class TokenOffsets:
    """Where each token id lies in the decoded text."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self.ids = array("I")
        self._starts = array("q")  # the ids of one character share theirs
        self.length = 0

    def text(self, ids: Sequence[int]) -> str:
        """Decode more ids."""
        ids = as_ids(ids)
        pieces = [self._decoder.text([id]) for id in ids]
        self.ids.extend(ids)
        for piece in pieces:
            self._starts.append(self.length)
            self.length += len(piece)
        return "".join(pieces)

    def covering(self, start: int, end: int | None = None) -> range:
        """The positions of the ids that hold any of `text[start:end]`."""
        starts = self._starts
        first = bisect_left(starts, start)
        if (starts[first] if first < len(starts) else self.length) > start:
            first = bisect_left(starts, starts[bisect_right(starts, start) - 1])
        return range(first, len(starts) if end is None else bisect_left(starts, end))
