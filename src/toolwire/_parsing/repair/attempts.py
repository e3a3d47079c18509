"""Finding text in the content that was meant as a call, and has none of the format's markers."""

import re

from ..._core.schema import Schema, Shape

_BEFORE = re.compile(
    r"""(?:<[^\s<>]*(?:=|(?:invoke|function|call|tool)\s+(?:name|tool)=)["']*|call:|functions\.)\Z"""
    r"|<[^\s<>/]*(?:call|tool)[^\s<>]*>\s*\Z"
)
_AFTER = re.compile(
    r"""["']\s*,\s*["'](?:arguments|parameters|args)["']\s*:"""
    r"""|\s*(?:<[^/\s<>]*(?:arg|param|sep|content|channel|message)[^\s<>]*>|\[[A-Z_]+\]\s*\{)"""
)
_FIRST_KEY = re.compile(r"""(?:["']\s*:)?\s*\{\s*["'](\w+)["']|\(\s*["']?(\w+)["']?\s*=""")
_FIRST_IN_LIST = re.compile(r"\s*+[\[,]?\s*+")
_NAME_MEMBER = re.compile(r"""\{\s*["']name["']\s*:\s*["']\Z""")
_NEXT_MEMBER = re.compile(r"""["']\s*,\s*["'](\w+)["']""")
_IN_A_SENTENCE = re.compile(r"\([^()\n]*\),? \w")


def find_attempt(text: str, tools: dict[str, Schema]) -> tuple[int, str] | None:
    """Where a declared tool is first named as in a call, outside inline code."""
    if not any(map(text.__contains__, ("{", "(", "<", "=", '":'))):
        return None
    names = filter(text.__contains__, tools)
    places = [(at, name) for name in names if (at := _find(text, name, tools[name])) >= 0]
    return min(places, default=None)


def _find(text: str, name: str, schema: Schema) -> int:
    at = -1
    while (at := text.find(name, at + 1)) >= 0:
        line, end = text[max(at - 80, 0) : at].rpartition("\n")[2], at + len(name)
        if line.count("`") % 2 or line[-1:].isalnum() or line.endswith("_"):
            continue
        is_whole_word = not text[end : end + 1].isalnum()
        if (is_whole_word and _BEFORE.search(line)) or _AFTER.match(text, end, end + 80):
            return at
        is_mention = line.endswith(".") or _IN_A_SENTENCE.match(text, end, end + 200)
        is_first = at < 80 and _FIRST_IN_LIST.fullmatch(text, 0, at)
        if is_first and text.startswith("(", end) and not is_mention:
            return at
        first_key = _NEXT_MEMBER if _NAME_MEMBER.search(line) else _FIRST_KEY
        key = None if is_mention else first_key.match(text, end, end + 80)
        if key and key[key.lastindex or 0] in Shape(schema).properties:
            return at
    return -1
