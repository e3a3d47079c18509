"""Whether prose has Markdown's inline code, a fence or a quotation open."""

import re

from ..scan.rope import Rope

_MARK = re.compile(r"`+|~{3,}|\n[ \t]*\n")
_BEFORE_A_FENCE = re.compile(r"[\s>]*(?:[-*+] |\d+[.)] )?")
_BEFORE_A_CLOSER = re.compile(r"[\s>]*")
_BLANK = re.compile(r"\s*")
_UNDERLINE = re.compile(r"\S[ \t\r]*\n[ \t]*\Z")
_NO_OPEN_QUOTE = re.compile(r'(?<!\d)"[^"]*"|\d"')
_LANGUAGE = re.compile(r"[ \t]*+([\w+#.-]{0,30})[ \t\r]*+(?:\n|\Z)")
_QUOTED_LINE = re.compile(r">|(?: {4}|\t)\s*\Z")
_OPENS_A_QUOTE = re.compile(r"(?:(?<![^\s(\[=:,])['`]|‘|<code>|<pre>)\Z")
_LINE = 300
"""Characters of the last line that are looked at."""


def leaves_nothing_open(text: str) -> bool:
    """A quick look that clears nearly all prose. If it does not, `Code` decides."""
    line = text[max(text.rfind("\n") + 1, len(text) - _LINE) :]
    if "~" in text or '"' in line or line[-1:] in "'`‘> \t" or line[0] == ">" or "“" in line:
        return not (line or "~" in text or "`" in text)
    return "`" not in text or not ("``" in text or text.count("`", text.rfind("\n\n") + 1) % 2)


class Code:
    """Follows the reasoning or the content. In doubt, it takes code to be open."""

    __slots__ = ("_fences", "_inline", "_is_markdown", "_read", "rope")

    def __init__(self, rope: Rope) -> None:
        self.rope, self._read = rope, 0
        self._fences: tuple[str, ...] = ()
        self._inline = ""
        self._is_markdown = False

    @property
    def is_in_fence(self) -> bool:
        return bool(self._fences)

    def is_open(self) -> bool:
        """Read the new prose, and say whether it ends in code."""
        if self._read < self.rope.length():
            text = self.rope.since(self._read)
            self._read += len(text)
            for mark in _MARK.finditer(text):
                (self._follow_in_fence if self._fences else self._follow)(text, mark)
        return bool(self._fences or self._inline)

    def is_in_quotation(self) -> bool:
        line = self._last_line()
        is_open = _has_open_quote(line) or line.count("“") > line.count("”")
        near_end = max(len(line) - len("<code>"), 0)
        return bool(is_open or _QUOTED_LINE.match(line) or _OPENS_A_QUOTE.search(line, near_end))

    def open_quote(self) -> str:
        """The quote that the last line has opened and not closed, after `is_open`."""
        line = self._last_line()
        if line.endswith(("'", "“", "‘", "`")) and self.is_in_quotation():
            return line[-1]
        return '"' if _has_open_quote(line) else self._inline[:1]

    def skip(self) -> None:
        """The newest text is a quoted call. What its values hold is no Markdown."""
        self._read = self.rope.length()

    def _last_line(self) -> str:
        return self.rope.last(_LINE).rpartition("\n")[2]

    def _follow(self, text: str, mark: re.Match[str]) -> None:
        run, rest = mark[0], _LANGUAGE.match(text, mark.end())
        if run[0] == "\n":
            self._inline = ""
        elif run[0] == "~":
            self._fences, self._is_markdown = (run,) * _opens_tilde_fence(text, mark), False
        elif len(run) > 2 and self._opens_fence(text, mark, ends_line=bool(rest)):
            self._fences, self._inline = (run,), ""
            self._is_markdown = bool(rest and rest[1].lower() in ("md", "markdown"))
        elif run == self._inline:
            self._inline = ""
        else:
            self._inline = self._inline or run

    def _opens_fence(self, text: str, mark: re.Match[str], *, ends_line: bool) -> bool:
        if not _starts_line(text, mark):  # models also write "Like this: ```json"
            return ends_line and not self._inline
        return mark[0] not in _rest_of_line(text, mark)

    def _follow_in_fence(self, text: str, mark: re.Match[str]) -> None:
        if mark[0].startswith(self._fences[-1]) and _starts_line(text, mark, _BEFORE_A_CLOSER):
            rest = _LANGUAGE.match(text, mark.end())
            if rest and rest[1]:  # one with a language opens, even inside another
                self._fences = (*self._fences[:8], mark[0])
            else:
                self._fences = self._fences[:-1]
                if self._is_markdown and not self._fences and _BLANK.fullmatch(text, mark.end()):
                    self._inline = mark[0]  # it may as well open the fence of an example


def _has_open_quote(line: str) -> bool:
    return '"' in line and '"' in _NO_OPEN_QUOTE.sub("", line)


def _opens_tilde_fence(text: str, mark: re.Match[str]) -> bool:
    """Tildes also underline a title, and point at an error in a traceback."""
    info = _rest_of_line(text, mark).strip()
    is_under_text = _UNDERLINE.search(text, max(mark.start() - 24, 0), mark.start())
    is_underline = len(mark[0]) > 4 and is_under_text and not info
    return _starts_line(text, mark) and not (is_underline or "^" in info or "~" in info)


def _rest_of_line(text: str, mark: re.Match[str]) -> str:
    return text[mark.end() : mark.end() + _LINE].partition("\n")[0]


def _starts_line(text: str, mark: re.Match[str], after: re.Pattern[str] = _BEFORE_A_FENCE) -> bool:
    before = text[max(mark.start() - 24, 0) : mark.start()].rpartition("\n")[2]
    return bool(after.fullmatch(before))
