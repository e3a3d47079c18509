"""Templates as patterns for the `regex` module, with which transformers reads them."""

import re
from collections.abc import Iterable, Mapping

from ..._core.template import HOLE

NAME = r"[\w.:/@-]+"
_HOLES = {
    "name": rf"\s*(?P<name>{NAME})\s*",
    "id": rf"\s*(?P<id>{NAME})\s*",
    "key": r"(?P<key>[^<>\n]+?)",
    "type": r"(?P<type>\w+)",
    "is_string": r"(?P<type>\w+)",
    "number": r"\d+",
    "index": r"\d+",
}


def markup(template: str, holes: Mapping[str, str] | None = None) -> str:
    """Without the whitespace at its ends. Inside it and between tags, any will do."""
    text, known = template.strip(), {**_HOLES, **(holes or {})}
    last = _literal(HOLE.split(text)[-1]) or "<"
    known["any"] = rf"(?:(?!{last})[^\n]){{0,64}}?"  # never past the marker that ends the piece
    pattern, position = "", 0
    for hole in HOLE.finditer(text):
        pattern += _literal(text[position : hole.start()]) + known[hole[1] or hole[2]]
        position = hole.end()
    return pattern + _literal(text[position:])


def _literal(text: str) -> str:
    return r"\s*".join(map(re.escape, re.split(r"\s+|(?<=>)(?=<)", text)))


def beside_text(template: str) -> str:
    """Only the whitespace that the template writes goes with it, since any more is the text's."""
    return lead(template) + markup(template) + trail(template)


def lead(template: str) -> str:
    return _optional(template[: len(template) - len(template.lstrip())])


def trail(template: str) -> str:
    return _optional(template[len(template.rstrip()) :]) if template.strip() else ""


def _optional(blank: str) -> str:
    return "".join(f"{char.encode('unicode_escape').decode()}?" for char in blank)


def either(patterns: Iterable[str]) -> str:
    """Of no patterns, one that matches nothing."""
    distinct = [*dict.fromkeys(filter(None, patterns))]
    return f"(?:{'|'.join(distinct)})" if distinct else "(?!)"


def uncaptured(pattern: str) -> str:
    return re.sub(r"\(\?P<\w+>", "(?:", pattern)
