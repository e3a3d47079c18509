"""What the textual dialects share: names for rules, and escapes that keep text literal."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

from .nodes import LAST_CHAR, Chars, Repeat

T = TypeVar("T", bound=Hashable)

_SHORT_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_QUANTIFIERS = {(0, None): "*", (1, None): "+", (0, 1): "?"}


class Names(Generic[T]):
    """Distinct names. Iterating also yields whatever is named meanwhile."""

    def __init__(self, joiner: str, *reserved: str) -> None:
        self._joiner = joiner
        self._uses = Counter(("start", *reserved))  # llguidance renames `root` to `start`
        self._names: dict[T, str] = {}
        self._order: list[T] = []

    def of(self, thing: T, hint: str) -> str:
        if thing not in self._names:
            # Only a counter follows the last joiner with digits alone, so names cannot collide.
            words = re.findall("[a-z][a-z0-9]*", re.sub("[^\0-\x7f]", "", hint[:48]).lower())
            stem = self._joiner.join(words) or "rule"
            self._uses[stem] += 1
            count = self._uses[stem]
            self._names[thing] = stem if count == 1 else f"{stem}{self._joiner}{count}"
            self._order.append(thing)
        return self._names[thing]

    def __iter__(self) -> Iterator[tuple[T, str]]:
        return ((thing, self._names[thing]) for thing in self._order)


def _escaped(char: str) -> str:
    code = ord(char)
    # llguidance misreads `\u` with a leading zero, and `\U`.
    if char.isprintable() or 0x100 <= code < 0x1000 or code > 0xFFFF:
        return char
    return _SHORT_ESCAPES.get(char) or (f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}")


def quoted(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{text if text.isprintable() else "".join(map(_escaped, text))}"'


def class_text(chars: Chars) -> str:
    def spell(code: int) -> str:
        # Rust's regular expressions give `&&`, `--` and `~~` a meaning, and Lark ends one at `/`.
        return f"\\x{code:02x}" if chr(code) in "\\[]^-&~/" else _escaped(chr(code))

    if chars.ranges == ((0, LAST_CHAR),):
        return f"[\\x00-{chr(LAST_CHAR)}]"
    is_negated = chars.ranges[-1][1] == LAST_CHAR
    pieces = [
        spell(low) + ("-" if high > low + 1 else "") + (spell(high) if high > low else "")
        for low, high in (~chars if is_negated else chars).ranges
    ]
    return f"[{'^' * is_negated}{''.join(pieces)}]"


def quantifier(run: Repeat) -> str:
    if run.least == run.most:
        return f"{{{run.least}}}"
    return _QUANTIFIERS.get((run.least, run.most)) or f"{{{run.least},{run.most or ''}}}"
