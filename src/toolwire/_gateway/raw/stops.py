"""Stop sequences, matched in the gateway. Behind a router no backend tells that it met one."""

from bisect import bisect_left
from collections.abc import Callable

_MAX_SEQUENCES, _MAX_LENGTH = 64, 256


def are_matched_here(sequences: list[str]) -> bool:
    """Each token is held against them all, so many or long ones are left to the backend."""
    return 0 < len(sequences) <= _MAX_SEQUENCES and max(map(len, sequences)) <= _MAX_LENGTH


class StopMatcher:
    """Passes text on up to the sequence that is whole first, however the text is split."""

    def __init__(self, sequences: list[str], unmask: Callable[[str], str] = str) -> None:
        """`unmask` gives a text as the client would see it, which is just as long."""
        self._unmask = unmask
        self._sequences, self._longest = sorted(sequences), max(map(len, sequences))
        self._held = ""
        self.matched: str | None = None

    def feed(self, text: str, *, is_last: bool) -> str:
        text = self._held + text
        seen = self._unmask(text)
        starts = [(seen.find(sequence), sequence) for sequence in self._sequences]
        if found := [(at + len(sequence), at, sequence) for at, sequence in starts if at >= 0]:
            _, end, self.matched = min(found)
            return text[:end]
        end = len(text) if is_last else max(len(text) - self._longest, 0)
        while end < len(text) and not self._begins_one(seen[end:]):
            end += 1
        self._held = text[end:]
        return text[:end]

    def _begins_one(self, text: str) -> bool:
        position = bisect_left(self._sequences, text)
        return position < len(self._sequences) and self._sequences[position].startswith(text)
