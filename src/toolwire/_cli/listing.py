"""Raw text laid out for a terminal, with its roles, and with carets under a span."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import click
from rich.cells import cell_len

from .._core.events import Span

_STYLES: dict[str, dict[str, Any]] = {
    "reasoning": {"fg": "magenta"},
    "content": {},
    "name": {"fg": "yellow", "bold": True},
    "key": {"fg": "cyan"},
    "value": {"fg": "green"},
    "framing": {"fg": "bright_black"},
    "gutter": {"fg": "blue"},
    "fault": {"fg": "red", "bold": True},
    "heading": {"bold": True},
}
LEGEND = ("reasoning", "content", "name", "key", "value", "framing")
_CONTEXT_ROWS = 2


class Row(NamedTuple):
    """As much of a line as fits on the screen."""

    start: int
    end: int
    line: int
    line_start: int


@lru_cache(maxsize=4096)
def glyph(char: str) -> tuple[str, int]:
    """How a character is shown, so that none can act on the terminal or hide, and its width."""
    if char == "\n":
        char = "↵"
    elif char < " ":
        char = chr(0x2400 + ord(char))  # Unicode's pictures of the controls
    elif not char.isprintable():
        char = f"‹U+{ord(char):04X}›"
    return char, cell_len(char)


def _mark(role: str) -> str:
    return "." if role == "framing" else role[0]


def styled(text: str, style: str, *, colour: bool) -> str:
    return click.style(text, **_STYLES[style]) if colour and _STYLES[style] else text


def legend(*, colour: bool) -> str:
    labels = [role if colour else f"{_mark(role)} {role}" for role in LEGEND]
    return "  ".join(styled(a, b, colour=colour) for a, b in zip(labels, LEGEND, strict=True))


class Listing:
    """Without colour, a line of letters under each row gives the roles."""

    def __init__(self, text: str, spans: list[Span], *, width: int, colour: bool) -> None:
        self._text, self._colour = text, colour
        self._roles = [span.role for span in spans for _ in range(span.start, span.end)]
        self._digits = len(str(text.count("\n") + 1))
        self._rows = list(_rows(text, max(width - self._digits - 3, 20)))

    def lines(self) -> Iterator[str]:
        for row in self._rows if self._text else ():
            yield self._row(row, is_numbered=row.start == row.line_start)
            if not self._colour:
                marks = [_mark(self._roles[at]) * self._width(at, at + 1) for at in range(*row[:2])]
                yield self._gutter("") + "".join(marks)

    def place(self, offset: int) -> str:
        """The line and column, from 1."""
        row = self._rows[self._row_at(offset)]
        return f"{row.line}:{offset - row.line_start + 1}"

    def excerpt(self, start: int, end: int) -> Iterator[str]:
        """The rows of a span with carets under it; of a long one, the first and the last."""
        first, last = self._row_at(start), self._row_at(max(start, end - 1))
        numbers: list[int | None] = [*range(first, min(last, first + 2 * _CONTEXT_ROWS) + 1)]
        if last - first > 2 * _CONTEXT_ROWS:
            numbers[_CONTEXT_ROWS:] = [None, *range(last - _CONTEXT_ROWS + 1, last + 1)]
        for number in numbers:
            if number is None:
                yield self._gutter("", "⋮").rstrip()
                continue
            row = self._rows[number]
            begin = max(start, row.start)
            carets = "^" * max(self._width(begin, min(end, row.end)), 1)
            indent = " " * self._width(row.start, begin)
            yield self._row(row, is_numbered=True)
            yield self._gutter("") + indent + styled(carets, "fault", colour=self._colour)

    def _row_at(self, offset: int) -> int:
        return bisect_right(self._rows, offset, key=lambda row: row.start) - 1

    def _width(self, start: int, end: int) -> int:
        return sum(glyph(char)[1] for char in self._text[start:end])

    def _gutter(self, label: str, bar: str = "│") -> str:
        return styled(f"{label:>{self._digits}} {bar}", "gutter", colour=self._colour) + " "

    def _row(self, row: Row, *, is_numbered: bool) -> str:
        pieces = [self._gutter(str(row.line) if is_numbered else "")]
        for role, offsets in groupby(range(row.start, row.end), self._roles.__getitem__):
            shown = "".join([glyph(self._text[at])[0] for at in offsets])
            pieces.append(styled(shown, role, colour=self._colour))
        return "".join(pieces)


def _rows(text: str, width: int) -> Iterator[Row]:
    start = line_start = used = 0
    line = 1
    for at, char in enumerate(text):
        cells = glyph(char)[1]
        if used + cells > width:
            yield Row(start, at, line, line_start)
            start, used = at, 0
        used += cells
        if char == "\n" and at + 1 < len(text):
            yield Row(start, at + 1, line, line_start)
            start = line_start = at + 1
            line, used = line + 1, 0
    yield Row(start, len(text), line, line_start)
