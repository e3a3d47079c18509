"""Whether prose has Markdown's inline code, a fence or a quotation open."""

import re
from typing import NamedTuple

from .rope import Rope

_MARK = re.compile(r"``*|~~~~*|\n[ \t]*\n")  # `re` skips quickly only to a literal start
_BEFORE_A_FENCE = re.compile(r"[\s>]*(?:[-*+] |\d+[.)] )?")
_BEFORE_A_CLOSER = re.compile(r"[\s>]*")
_BLANK = re.compile(r"\s*")
_UNDERLINE = re.compile(r"\S[ \t\r]*\n[ \t]*\Z")
_LANGUAGE = re.compile(r"([ \t]*+)([\w+#.-]{0,30})[ \t\r]*+(?:\n|\Z)")
_QUOTED_LINE = re.compile(r">|(?: {4}|\t)\s*\Z")
_BEFORE_A_QUOTE = re.compile(r"[\s(\[=:,]?")
_NO_OPEN_QUOTE = re.compile(
    r"""(?: [^`"'“„‘]++ | `[^`]*+` | `
          | (?<=\d)" | "[^"]*+" | “[^”]*+” | „[^“”]*+[“”] | ‘[^’]*+’
          | (?<=[^\s(\[=:,])' | '(?=\d\ds) | '(?:[^']++|'(?=\w))*+'
        )*+""",
    re.VERBOSE,
)
"""Passes closed quotes, inches and apostrophes."""
_LINE = 300
"""Characters of a line that are looked at for its start or its rest."""


class _Fence(NamedTuple):
    run: str
    margin: str
    """What stands before it on its line."""


_ENDLESS = _Fence("\0", "")


class Markdown(Rope):
    """The reasoning or the content. It is read only when asked, and in doubt code is open."""

    __slots__ = ("_fences", "_holds_markdown", "_inline", "_quote", "_read")

    def __init__(self) -> None:
        Rope.__init__(self)
        self._fences: tuple[_Fence, ...] = ()
        self._inline = self._quote = ""
        self._read, self._holds_markdown = 0, False

    def is_in_code(self) -> bool:
        if self._read < self._length + len(self.tail):
            self._follow(self.since(self._read))
        return bool(self._fences or self._inline)

    def is_in_fence(self) -> bool:
        return self.is_in_code() and bool(self._fences)

    def is_quoting(self) -> bool:
        """Whether it ends in code, inside quotes, or on a quoted or indented line."""
        if self.is_in_code() or self._quote:
            return True
        line = self.last(_LINE).rpartition("\n")[2]
        if line.endswith(("'", "`")) and _BEFORE_A_QUOTE.fullmatch(line[-2:-1]):
            return True  # an earlier one may have been a slip
        return line.endswith(("<code>", "<pre>")) or bool(_QUOTED_LINE.match(line))

    def open_quote(self) -> str:
        """The quote or backtick that is open at the end."""
        if self.tail.endswith(("'", "`")) and self.is_quoting():
            return self.tail[-1]
        return self._inline[:1] if self.is_in_code() and not self._quote else self._quote

    def skip(self) -> None:
        """The newest text is a quoted call. What its values hold is no Markdown."""
        self._read = self.length()

    def _follow(self, text: str) -> None:
        self._read += len(text)
        line = text[start:] if (start := text.rfind("\n") + 1) else self._quote + text
        has_quotes = '"' in line or "'" in line or not line.isascii()
        closed = _NO_OPEN_QUOTE.match(line) if has_quotes else None
        self._quote = line[closed.end() : closed.end() + 1] if closed else ""
        start = 0
        if not (self._fences or "~" in text or "```" in text):  # only the last paragraph counts
            if start := text.rfind("\n\n") + 1:
                self._inline = ""
            if not self._inline and text.find("`", start) < 0:
                return
        for mark in _MARK.finditer(text, start):
            (self._follow_in_fence if self._fences else self._follow_mark)(text, mark)

    def _follow_mark(self, text: str, mark: re.Match[str]) -> None:
        run = mark[0]
        if run[0] == "\n":
            self._inline = ""
        elif len(run) > 2 and self._opens_fence(text, mark):
            rest = _LANGUAGE.match(text, mark.end())
            self._fences, self._inline = (_Fence(run, _margin(text, mark)),), ""
            self._holds_markdown = bool(rest and rest[2].lower() in ("md", "markdown"))
        elif run == self._inline:
            self._inline = ""
        elif run[0] == "`" and text[mark.start() - 1 : mark.start()] != "\\":
            self._inline = self._inline or run

    def _opens_fence(self, text: str, mark: re.Match[str]) -> bool:
        starts_line = bool(_BEFORE_A_FENCE.fullmatch(_margin(text, mark)))
        info = text[mark.end() : mark.end() + _LINE].partition("\n")[0].strip()
        if mark[0][0] == "~":  # tildes also underline a title, and point at an error
            is_under_text = _UNDERLINE.search(text, max(mark.start() - 24, 0), mark.start())
            is_underline = len(mark[0]) > 4 and is_under_text and not info
            return starts_line and not (is_underline or "^" in info or "~" in info)
        if starts_line:
            return mark[0] not in info
        rest = _LANGUAGE.match(text, mark.end())  # models also write "Like this: ```json"
        return bool(rest and not (rest[1] and rest[2]) and not self._inline)

    def _follow_in_fence(self, text: str, mark: re.Match[str]) -> None:
        fence = self._fences[-1]
        if not mark[0].startswith(fence.run):
            return
        margin, rest = _margin(text, mark), _LANGUAGE.match(text, mark.end())
        if not _BEFORE_A_CLOSER.fullmatch(margin):
            if rest and not rest[2] and not margin[-1].isspace():
                # "ls```" may or may not close it, so a later fence may open or close.
                self._fences = (_ENDLESS,)
        elif rest and rest[2]:  # one with a language opens, even inside another
            self._fences = (*self._fences[:8], _Fence(mark[0], margin))
        elif len(margin) < len(fence.margin) + 4 and margin.count(">") <= fence.margin.count(">"):
            self._fences = self._fences[:-1]
            if self._holds_markdown and not self._fences and _BLANK.fullmatch(text, mark.end()):
                self._inline = mark[0]  # it may as well open the fence of an example


def _margin(text: str, mark: re.Match[str]) -> str:
    return text[max(mark.start() - 24, 0) : mark.start()].rpartition("\n")[2]
