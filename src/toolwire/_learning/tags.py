"""Cutting wire text between its tags, never inside one."""

import re
from collections.abc import Iterable, Iterator

_PAIRS = (
    "⟦⟧",
    "⟨⟩",
    "⟪⟫",
    "«»",
    "‹›",
    "〈〉",
    "《》",
    "【】",
    "〔〕",
    "〖〗",
    "「」",
    "『』",
    "＜＞",
    "◁▷",
)
TAG = re.compile(
    r"<+[^<>\n]{1,80}>+"
    r"|\[+[|/｜]*[^\W\d][\w /|｜▁:.-]{0,60}\]+"
    + "".join(rf"|{a}[^{a}{b}\n]{{1,80}}{b}" for a, b in map(tuple, (*_PAIRS, "§§")))
    + "".join(rf"|{sign}{{2}}[^\s{sign}]{{1,60}}{sign}{{2}}" for sign in "@#%~")
)


def cuts(text: str, before: str = "", after: str = "") -> list[int]:
    """Where the text can be cut, in order. A tag may begin in `before` or end in `after`."""
    whole, start = before + text + after, len(before)
    spans = [m.span() for pattern in (TAG, r"\$?\w+") for m in re.finditer(pattern, whole)]
    inside = {position - start for a, b in spans for position in range(a + 1, b)}
    return [n for n in range(len(text) + 1) if n not in inside or n in (0, len(text))]


def common_start(first: str, second: str) -> str:
    shared = set(cuts(first)).intersection(cuts(second))
    return first[: max(n for n in shared if first[:n] == second[:n])]


def unspaced(text: str) -> str:
    return "".join(text.split())


def with_start(start: str, text: str) -> str:
    """The text, beginning as `start` does if only whitespace tells them apart."""
    if not unspaced(text).startswith(unspaced(start)):
        return text
    ends = [0, *(character.end() for character in re.finditer(r"\S", text))]
    return start.rstrip() + text[ends[len(unspaced(start))] :]


def first_marker(text: str) -> str:
    """The first tag, or else the first run of characters between whitespace."""
    tag = TAG.match(text.lstrip())
    return tag[0] if tag else (*text.split(), "")[0]


def last_marker(text: str) -> str:
    text = text.rstrip()
    tags = [tag[0] for tag in TAG.finditer(text) if tag.end() == len(text)]
    return ("", *text.split(), *tags)[-1]


def until_first(text: str, markers: Iterable[str]) -> tuple[str, str]:
    """The text before the first of these markers, and that marker if there is one."""
    found = [(text.index(marker), marker) for marker in markers if marker in text]
    position, marker = min(found, default=(len(text), ""))
    return text[:position], marker


def leading_space(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def splits(before: str, between: str, after: str) -> Iterator[tuple[str, str, str]]:
    """What is between two items, as closer, separator and opener, the likeliest first.

    The opener also stands `before` the first item, and the closer `after` the last.
    """
    # What follows the second item's opener is what follows the first's, and may end its tag.
    places = cuts(between, after='x">')
    closers = [n for n in places if after.startswith(between[:n])]
    openers = [n for n in places if before.endswith(between[n:])]
    pairs = [(a, b) for a in closers for b in openers if a <= b]
    for a, b in sorted(
        pairs, key=lambda p: (len(between[p[0] : p[1]].strip()), p[1] - p[0], -p[0])
    ):
        yield between[:a], between[a:b], between[b:]
