"""Finding text in the content that was meant as a call, and has none of the format's markers."""

import re
from collections.abc import Iterable

_BEFORE = re.compile(r"""(?:<[^\s<>]*(?:=|\s\w+=)["']?|call:|functions\.)\Z""")
_AFTER = re.compile(
    r"""["']\s*(?:,\s*["'](?:arguments|parameters|args)["']\s*:|:\s*\{)"""
    r"""|\s*(?:\{\s*["']|<[^/\s<>]*(?:arg|param|sep|content|channel|message)[^\s<>]*>|\[[A-Z_]+\]\s*\{)"""
)
_KEYWORDS = re.compile(r"\(\s*\w+\s*=")


def find_attempt(text: str, names: Iterable[str]) -> tuple[int, str] | None:
    """Where the first of these tools is named as in a call, outside inline code."""
    if "{" not in text and '":' not in text and "=" not in text and "</" not in text:
        return None
    return min(((at, name) for name in names if (at := _find(text, name)) >= 0), default=None)


def _find(text: str, name: str) -> int:
    at = -1
    while (at := text.find(name, at + 1)) >= 0:
        line, end = text[max(at - 80, 0) : at].rpartition("\n")[2], at + len(name)
        if line.count("`") % 2 or line[-1:].isalnum() or line.endswith("_"):
            continue
        is_whole_word = not text[end : end + 1].isalnum()
        if (is_whole_word and _BEFORE.search(line)) or _AFTER.match(text, end, end + 80):
            return at
        if _KEYWORDS.match(text, end, end + 80) and (not line or line[-1] in "[.>"):
            return at
    return -1
