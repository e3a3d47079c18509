"""Whether prose has Markdown's inline code, a fence or a quotation open."""

import re

from .rope import Rope

_MARK = re.compile(r"``*|~~~~*|\n[ \t]*\n")  # `re` skips quickly only to a literal start
_BEFORE_A_FENCE = re.compile(r"[\s>]*(?:[-*+] |\d+[.)] )?")
_BEFORE_A_CLOSER = re.compile(r"[\s>]*")
_BLANK = re.compile(r"\s*")
_UNDERLINE = re.compile(r"\S[ \t\r]*\n[ \t]*\Z")
_NO_OPEN_QUOTE = re.compile(r'(?<!\d)"[^"]*"|\d"')
_LANGUAGE = re.compile(r"[ \t]*+([\w+#.-]{0,30})[ \t\r]*+(?:\n|\Z)")
_QUOTED_LINE = re.compile(r">|(?: {4}|\t)\s*\Z")
_BEFORE_A_QUOTE = re.compile(r"[\s(\[=:,]?")
_LINE = 300
"""Characters of the last line that are looked at."""


class Markdown(Rope):
    """The reasoning or the content. It is read only when asked, and in doubt code is open."""

    __slots__ = ("_fences", "_holds_markdown", "_inline", "_is_quoting", "_judged", "_read")

    def __init__(self) -> None:
        Rope.__init__(self)
        self._fences: tuple[str, ...] = ()
        self._inline = ""
        self._read = self._judged = 0
        self._holds_markdown = self._is_quoting = False

    def is_in_code(self) -> bool:
        if text := self.since(self._read):
            self._read += len(text)
            start = 0
            if not (self._fences or "~" in text or "```" in text):  # only the last paragraph counts
                if start := text.rfind("\n\n") + 1:
                    self._inline = ""
                if not self._inline and text.find("`", start) < 0:
                    return False
            for mark in _MARK.finditer(text, start):
                (self._follow_in_fence if self._fences else self._follow)(text, mark)
        return bool(self._fences or self._inline)

    def is_in_fence(self) -> bool:
        return self.is_in_code() and bool(self._fences)

    def is_quoting(self) -> bool:
        """Whether it ends in code, inside quotes, or on a quoted or indented line."""
        if self._judged != (length := self.length()):
            self._judged, self._is_quoting = length, self.is_in_code() or _is_quoted(self._line())
        return self._is_quoting

    def open_quote(self) -> str:
        """The quote that the last line has opened and not closed, after `is_in_code`."""
        line = self._line()
        if line.endswith(("'", "“", "‘", "`")) and _is_quoted(line):
            return line[-1]
        return '"' if _has_open_quote(line) else self._inline[:1]

    def skip(self) -> None:
        """The newest text is a quoted call. What its values hold is no Markdown."""
        self._read = self.length()

    def _line(self) -> str:
        return self.last(_LINE).rpartition("\n")[2]

    def _follow(self, text: str, mark: re.Match[str]) -> None:
        run = mark[0]
        if run[0] == "\n":
            self._inline = ""
        elif run[0] == "~":
            self._fences, self._holds_markdown = (run,) * _opens_tilde_fence(text, mark), False
        elif len(run) > 2 and self._opens_fence(text, mark):
            rest = _LANGUAGE.match(text, mark.end())
            self._fences, self._inline = (run,), ""
            self._holds_markdown = bool(rest and rest[1].lower() in ("md", "markdown"))
        elif run == self._inline:
            self._inline = ""
        else:
            self._inline = self._inline or run

    def _opens_fence(self, text: str, mark: re.Match[str]) -> bool:
        if not _starts_line(text, mark):  # models also write "Like this: ```json"
            return not self._inline and bool(_LANGUAGE.match(text, mark.end()))
        return mark[0] not in _rest_of_line(text, mark)

    def _follow_in_fence(self, text: str, mark: re.Match[str]) -> None:
        if mark[0].startswith(self._fences[-1]) and _starts_line(text, mark, _BEFORE_A_CLOSER):
            rest = _LANGUAGE.match(text, mark.end())
            if rest and rest[1]:  # one with a language opens, even inside another
                self._fences = (*self._fences[:8], mark[0])
            else:
                self._fences = self._fences[:-1]
                if self._holds_markdown and not self._fences and _BLANK.fullmatch(text, mark.end()):
                    self._inline = mark[0]  # it may as well open the fence of an example


def _is_quoted(line: str) -> bool:
    if _has_open_quote(line) or ("“" in line and line.count("“") > line.count("”")):
        return True
    if line.endswith(("'", "`")) and _BEFORE_A_QUOTE.fullmatch(line[-2:-1]):
        return True
    return line.endswith(("‘", "<code>", "<pre>")) or bool(_QUOTED_LINE.match(line))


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
