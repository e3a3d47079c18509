"""Whether prose has Markdown's inline code, a fence or a quotation open."""

import re

from ..scan.rope import Rope

_MARK = re.compile(r"(`{3,}|~{3,})([ \t]*\w)?|`+|\n[ \t]*\n")
_OPEN_QUOTATION = re.compile(r"""(?:(?:^|[\s(\[=:,])["']|[“‘]|(?:^|\n)> ?)\Z""")


def leaves_nothing_open(text: str) -> bool:
    """A quick look that clears nearly all prose. If it does not, `Code` decides."""
    if "~" in text or text[-1:] in "'“‘> \"" or text.count('"', text.rfind("\n") + 1) % 2:
        return not text
    return "`" not in text or not ("``" in text or text.count("`", text.rfind("\n\n") + 1) % 2)


class Code:
    """Follows the reasoning or the content. In doubt, it takes code to be open."""

    __slots__ = ("_fences", "_inline", "_line", "_read", "rope")

    def __init__(self, rope: Rope) -> None:
        self.rope, self._read = rope, 0
        self._fences: tuple[str, ...] = ()
        self._inline = ""
        self._line = 0
        """Where the innermost fence was opened, while its line goes on. Else 0."""

    @property
    def is_in_fence(self) -> bool:
        return bool(self._fences)

    @property
    def is_inline(self) -> bool:
        return bool(self._inline)

    def is_open(self) -> bool:
        """Read the new prose, and say whether it ends in code."""
        if self._read < self.rope.length():
            text = self.rope.since(self._read)
            if "``" in text or "~~~" in text or self._fences or len(self._inline) > 1:
                self._follow(text)
            else:
                _, blank_line, paragraph = text.rpartition("\n\n")
                was_open = bool(self._inline) and not blank_line
                self._inline = "`" * ((was_open + paragraph.count("`")) % 2)
            self._read += len(text)
        return bool(self._fences or self._inline)

    def is_after_quote(self) -> bool:
        tail = self.rope.tail
        return tail[-1:] in "\"'“‘> " and bool(_OPEN_QUOTATION.search(self.rope.last(4)[-4:]))

    def open_quote(self) -> str:
        """The quote that the last line has opened and not closed, after `is_open`."""
        line = self.rope.last(200).rpartition("\n")[2]
        if line.endswith(("'", "“", "‘")) and self.is_after_quote():
            return line[-1]
        return '"' if line.count('"') % 2 else self._inline[:1]

    def skip(self) -> None:
        """The newest text is a quoted call. What its values hold is no Markdown."""
        self._read = self.rope.length()

    def _follow(self, text: str) -> None:
        for mark in _MARK.finditer(text):
            if self._fences:
                self._follow_in_fence(text, mark)
            elif mark[0][0] == "\n" or (mark[1] or mark[0]) == self._inline:
                self._inline = ""
            elif mark[1] and (not self._inline or _starts_line(text, mark)):
                self._fences, self._inline, self._line = (mark[1],), "", mark.end()
            elif not self._inline and not mark[1]:
                self._inline = mark[0]
        self._line = 0

    def _follow_in_fence(self, text: str, mark: re.Match[str]) -> None:
        line, self._line = self._line, 0
        if not (mark[1] or "").startswith(self._fences[-1]):
            return
        is_on_one_line = line and text.find("\n", line, mark.start()) < 0
        if mark[2] and not is_on_one_line:  # a fence with a language opens, even inside another
            if _starts_line(text, mark) and len(self._fences) < 8:
                self._fences += (mark[1],)
        elif is_on_one_line or _starts_line(text, mark) or text.startswith("\n", mark.end()):
            self._fences = self._fences[:-1]


def _starts_line(text: str, mark: re.Match[str]) -> bool:
    return not text[max(mark.start() - 12, 0) : mark.start()].rpartition("\n")[2].strip()
