"""The only judge of code and quotes: which of them are open in prose, and where they close.

A quote or backtick lasts to the end of its line. A fence lasts until it closes, as in CommonMark.
Three quotes or `<pre>` are a fence for a marker that begins the very next line.
"""

import re
from typing import NamedTuple

from ..scan import Rope
from .verdict import Place

_QUOTES = {
    "“": "”", "”": "”", "„": "“", "‘": "’", "‚": "‘", "«": "»", "»": "«", "‹": "›",
    "「": "」", "｢": "｣", "『": "』", "《": "》", "〝": "〞", "＂": "＂",
}  # fmt: skip
_CLOSERS = {'"': '"', "'": "'", **_QUOTES, '\\"': '\\"', "<code>": "</code>", "<pre>": "</pre>"}
CLOSING_MARKS = (*dict.fromkeys(_CLOSERS.values()), "`", "~~~", "</CODE>", "</PRE>")

_ELISION = r"(?:em|til|till|tis|twas|cause|bout|\d0s)(?![a-z])"  # `get 'em`
# Each option begins with a literal, which lets `re` skip plain text.
_MARK = re.compile(
    rf"""``*|"|\\"|'(?!{_ELISION})|’(?!{_ELISION})|</?(?i:code|pre)(?: [^<>\n]{{0,80}})?>|"""
    + "|".join(sorted({*_QUOTES, *_QUOTES.values()} - {"’"}))
)
_UNSPACED = "\u0e00"  # from here on, as in Thai and Chinese, a quote touches words on both sides
_OPENERS = "`\"'" + "".join(_QUOTES)
_MAY_OPEN = re.compile(f"[{_OPENERS}>](?<![A-Za-z]'(?=[A-Za-z]))")
_FENCE_LINE = re.compile(r"^(?P<margin>.*?)(?P<run>```+|~~~+)(?P<info>.*)", re.MULTILINE)
_MARGIN = r"[\s\u200e\u200f]*(?:[-*+] +|\d+[.)] +)?"
_BEFORE_A_FENCE = re.compile(f"…?{_MARGIN}")
_BLOCK_QUOTE = re.compile(rf"{_MARGIN}>")
_LANGUAGE = re.compile(r"(\w[\w+#.-]*)?\s*")
_JUST_OPENED = re.compile(rf"(?:[{_OPENERS}]|<code>|<pre>|(?:```|~~~).{{0,30}}\s+)\Z")
_BLOCK_OPENER = re.compile(r"""(?:""{2}\w*|''{2}\w*|<(?i:pre|code)\b[^<>\n]*>)\Z""")
_LINE_BREAK = re.compile(r"\s*\n").match
_MAX_OPEN, _MAX_LINE = 8, 200


class Fence(NamedTuple):
    run: str  # how its closer begins, as a regular expression
    indent: int
    holds_stop: bool = False


class Quotation(NamedTuple):
    """What is open where a marker stands."""

    place: Place
    marks: tuple[str, ...] = ()
    """Those that would close the open quotes and inline code, outermost first."""
    fence: Fence | None = None
    is_empty: bool = False  # whether it opens right before the marker


UNQUOTED = Quotation(Place.PROSE)


class Markdown:
    """Follows the reasoning or the content from where it is now. It reads only when asked."""

    __slots__ = ("_block", "_fence", "_line", "_marks", "_offset", "_rope")

    def __init__(self, rope: Rope, line: str = "") -> None:
        self._rope, self._offset = rope, rope.length()
        self._fence: Fence | None = None
        self._block: Fence | None = None  # what the last line opens for a marker on the next
        self._marks: tuple[str, ...] = ()
        self._line = line  # as far as it has been read, with `…` for a call

    def quotation(self, matched: str = "") -> Quotation:
        """At a marker that comes next. What was `matched` of it may begin with a line break."""
        text = self._rope.since(self._offset)
        self._offset += len(text)
        if text := text + "\n" if _LINE_BREAK(matched) else text:
            self._read(text)
        line, marks, fence = self._line, self._marks, self._fence
        if not (marks or fence or self._block or ">" in line or "~" in line):
            return UNQUOTED
        if (fence := _after_line(fence, line)) is None and self._fence is not None:
            return UNQUOTED
        fence = fence or (None if line.strip() else self._block)
        places = [Place.QUOTES if marks else Place.PROSE]
        if fence:
            places.append(Place.AFTER_STOP if fence.holds_stop else Place.FENCE)
        if _BLOCK_QUOTE.match(line):
            is_joined = not (line[-1].isspace() or line[-1] == "：") and line.strip("> ")
            places.append(Place.END_OF_BLOCK_QUOTE if is_joined else Place.BLOCK_QUOTE)
        return Quotation(max(places), marks, fence, bool(_JUST_OPENED.search(self._rope.last(60))))

    def note_stop(self) -> bool:
        """A stop token comes next. True if it is in a fence, which may only have been left open."""
        fence = self.quotation().fence
        self._fence = self._fence and self._fence._replace(holds_stop=True)
        return fence is not None

    def skip(self, call: str) -> None:
        """The newest text is a call that was not delivered. Its values are no Markdown."""
        self._offset = self._rope.length() - len(call) + len(call.rstrip())
        self._line += "…" if self._line.strip() else ""

    def _read(self, text: str) -> None:
        before = self._line[-1:] or " "
        lines, line_break, text = text.rpartition("\n")
        if line_break:
            lines, before = self._line + lines, " "
            if "~" in lines or "```" in lines:
                for line in lines.split("\n"):
                    self._fence = _after_line(self._fence, line)
            if lines := lines.strip():
                is_closer = self._block and len(lines) == 3
                tag = not is_closer and _BLOCK_OPENER.search(lines[-80:])
                self._block = Fence(tag[0][0].replace("<", "</(?i:pre|code)"), 0) if tag else None
            self._line, self._marks = "", ()
        self._line = line = self._line + text
        if len(line) > _MAX_LINE:
            self._line = f"{line[: _MAX_LINE // 2]}…{line[-_MAX_LINE // 2 :]}"
        for mark in _MARK.finditer(f"{before}{text}X", 1) if text else ():  # a marker is a word
            self._marks = _after_mark(self._marks, mark)


def is_unquoted(prose: str, matched: str) -> bool:
    """Whether a marker that follows all of this prose stands in no quotation."""
    line = prose[prose.rfind("\n") + 1 :]
    if line.strip() and not ("~" in prose or "```" in prose or _MAY_OPEN.search(line)):
        return True  # as in nearly every turn
    markdown = Markdown(rope := Rope())
    rope.add(prose)
    return markdown.quotation(matched).place is Place.PROSE


class Closing:
    """Follows the text after a marker, to see whether the quotation around it closes."""

    def __init__(self, quotation: Quotation) -> None:
        self._fence, self._marks = quotation.fence, quotation.marks
        self._depth = len(quotation.marks)

    def find(self, before: str, text: str, after: str, *, ends_lines: bool = True) -> int | None:
        """Where in the next text it does, given the character on each side of that text."""
        end = text.find("\n") if ends_lines else -1
        line = f"{before}{text + after if end < 0 else text[:end]} "
        for mark in _MARK.finditer(line, 1) if self._depth else ():
            if mark.start() > len(text):
                break
            self._marks = _after_mark(self._marks, mark)
            if len(self._marks) < self._depth:
                return mark.start() - 1
        if end >= 0:
            self._depth = 0
        # Any line that begins as the fence does will do: at worst, a call is lost.
        found = self._fence and re.search(rf"\n[ \t]*({self._fence.run})", before + text)
        return found.start(1) - 1 if found else None


def _after_mark(marks: tuple[str, ...], found: re.Match[str]) -> tuple[str, ...]:
    mark, before, after = found[0], found.string[found.start() - 1], found.string[found.end()]
    mark = mark.lower().partition(" ")[0].rstrip(">") + ">" if mark[0] == "<" else mark
    mark = "“" if mark == "”" and marks[-1:] == ("“",) else mark  # „so” in Polish, „so“ in German
    is_apostrophe = mark in "'’" and before.isalnum() and before < _UNSPACED
    is_in_word = is_apostrophe and after.isalnum() and after < _UNSPACED
    begins_word = after.isascii() and after.isalnum() and (before.isspace() or before in "([{=:,")
    if mark in marks and not (begins_word or is_in_word):
        at = len(marks) - 1 - marks[::-1].index(mark)
        return marks[:at] if mark[0] == "`" else marks[:at] + marks[at + 1 :]
    is_apostrophe &= found.end() < len(found.string) - 1  # `r'` right before the marker is none
    is_inch = mark in '"”' and before.isnumeric() and not before.isalpha()
    is_lone_closer = mark in "»”" and not after.isalnum()
    closer = mark if mark[0] == "`" else _CLOSERS.get(mark)
    if not closer or is_apostrophe or is_inch or is_lone_closer or before == "\\":
        return marks
    return marks if len(marks) > _MAX_OPEN else (*marks, closer)


def _after_line(fence: Fence | None, line: str) -> Fence | None:
    if not (found := ("```" in line or "~~~" in line) and _FENCE_LINE.match(line)):
        return fence
    margin, run, info = found.groups()
    if fence:
        is_closer = run.startswith(fence.run) and not (margin + info).strip()
        return None if is_closer and len(margin.expandtabs(4)) < fence.indent + 4 else fence
    if _BEFORE_A_FENCE.fullmatch(margin):
        return None if run[0] == "`" and "`" in info else Fence(run, len(margin.expandtabs(4)))
    # Models also write "Like this: ```json".
    language = run[0] == "`" and margin.lstrip()[0] != ">" and _LANGUAGE.fullmatch(info)
    is_opener = language and (language[1] or margin.rstrip("* ").endswith((":", "：")))
    return Fence(run, 0) if is_opener else None
