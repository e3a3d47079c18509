"""What the textual dialects share: names for rules, and escapes that keep text literal."""

import re
import string
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from typing import Generic, TypeVar

from ..nodes import LAST_CHAR, Chars, Repeat

T = TypeVar("T", bound=Hashable)

_WORD = re.compile("[a-z][a-z0-9]*")
_SHORT_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_QUANTIFIERS = {(0, None): "*", (1, None): "+", (0, 1): "?"}


class Names(Generic[T]):
    """Distinct names. Iterating also yields whatever is named meanwhile.

    Each ends in a number, so that none is a word of a dialect, such as `root`, `start` or `true`.
    """

    def __init__(self, joiner: str) -> None:
        self._joiner = joiner
        self._uses: dict[str, int] = {}
        self._names: dict[T, str] = {}
        self._order: list[T] = []

    def of(self, thing: T, hint: str) -> str:
        if (name := self._names.get(thing)) is None:
            stem = _stem(hint[:48], self._joiner)
            count = self._uses[stem] = self._uses.get(stem, 0) + 1
            name = self._names[thing] = f"{stem}{count}"
            self._order.append(thing)
        return name

    def __iter__(self) -> Iterator[tuple[T, str]]:
        return ((thing, self._names[thing]) for thing in self._order)


@lru_cache(maxsize=1024)
def _stem(hint: str, joiner: str) -> str:
    return joiner.join(
        [*(_WORD.findall(hint.encode("ascii", "ignore").decode().lower()) or ["rule"]), ""]
    )


def _escaped(chars: Iterable[str], special: str = "") -> Iterator[str]:
    is_after_hex = False
    for char in chars:
        code = ord(char)
        # xgrammar reads as many digits after `\x` as it finds.
        is_after_hex = char in special or (is_after_hex and char in string.hexdigits)
        # llguidance misreads `\U`, and `\u` with a leading zero.
        if not is_after_hex and (char.isprintable() or 0x100 <= code < 0x1000 or code > 0xFFFF):
            yield char
        elif char in _SHORT_ESCAPES:
            yield _SHORT_ESCAPES[char]
        else:
            is_after_hex = code < 0x100
            yield f"\\x{code:02x}" if is_after_hex else f"\\u{code:04x}"


def quoted(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{text if text.isprintable() else "".join(_escaped(text))}"'


@lru_cache(maxsize=1024)
def class_text(chars: Chars) -> str:
    if chars.ranges == ((0, LAST_CHAR),):
        return f"[\\x00-{chr(LAST_CHAR)}]"
    is_negated = chars.ranges[-1][1] == LAST_CHAR
    ranges = (~chars if is_negated else chars).ranges
    # Rust's regular expressions give `&&`, `--` and `~~` a meaning, and Lark ends one at `/`.
    ends = _escaped((chr(end) for pair in ranges for end in sorted(set(pair))), "\\[]^-&~/")
    pieces = [next(ends) + (f"-{next(ends)}" if high > low else "") for low, high in ranges]
    return f"[{'^' * is_negated}{''.join(pieces)}]"


def quantifier(run: Repeat) -> str:
    if run.least == run.most:
        return f"{{{run.least}}}"
    return _QUANTIFIERS.get((run.least, run.most)) or f"{{{run.least},{run.most or ''}}}"
