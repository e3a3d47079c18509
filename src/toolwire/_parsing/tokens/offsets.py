"""Where each token id lies in the decoded text."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from .decoder import Decoder, as_ids


class TokenOffsets:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self.ids = array("I")
        self._starts = array("q")  # the ids of one character share theirs
        self._length = 0

    def text(self, ids: Sequence[int]) -> str:
        """Decode more ids."""
        ids = as_ids(ids)
        pieces = [self._decoder.text([id]) for id in ids]
        self.ids.extend(ids)
        for piece in pieces:
            self._starts.append(self._length)
            self._length += len(piece)
        return "".join(pieces)

    def covering(self, start: int, end: int | None = None) -> range:
        """The positions of the ids that hold any of `text[start:end]`."""
        starts = self._starts
        first = bisect_left(starts, start)
        if (starts[first] if first < len(starts) else self._length) > start:
            first = bisect_left(starts, starts[bisect_right(starts, start) - 1])
        return range(first, len(starts) if end is None else bisect_left(starts, end))
