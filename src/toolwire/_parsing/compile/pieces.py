"""The pieces of a format's calls that a model may drop or double, and what stands beside each."""

import re
from itertools import pairwise, product
from typing import NamedTuple

from ..._core.description import Body, Calls, Elements, Json, Keywords, Params, Struct
from ..._core.exact_json import quote
from ..._core.markers import call_markers, value_sides
from ..._core.template import HOLE
from ..scan.misspelling import misspellings
from ..scan.patterns import either, to_regex

_TAG = r"<[^\s<>$]+>|\[/?[A-Z_]+\]"
_LITERAL = re.compile(r"<[^<>\0\n]+(?:>|(?=\0))")  # a tag, up to its first hole
_BESIDE = re.compile(r"([^\w\s])\$(?:name|key)([^\w\s$]?)")


class Neighbour(NamedTuple):
    text: str
    gap: str  # the whitespace that the template writes between the two


class Pieces:
    def __init__(self, styles: list[Calls], controls: tuple[str, ...]) -> None:
        control = "".join(f"{re.escape(c)}|" for c in sorted(controls, key=len, reverse=True))
        part = "|".join(re.escape(c) for c in controls if not c.endswith((">", "]"))) or "(?!)"
        tag = rf"(?!</?(?:{part}))(?:{_TAG})"
        rest = rf"{HOLE.pattern}|```\w*|\w+:?|</|\S"
        splits = f"{control}{tag}|{rest}", rf"(?:{part})?(?:{_TAG})|{control}{rest}"
        before: dict[str, dict[Neighbour, None]] = {}
        after: dict[str, dict[Neighbour, None]] = {}
        texts = [text.replace("$id", "$name") for style in styles for text in _wire_texts(style)]
        texts = [text.replace("${value}", "$value") for text in texts]
        for text, split in product(texts, splits):
            for left, right in pairwise(re.finditer(split, text)):
                gap = text[left.end() : right.start()]
                before.setdefault(right[0], {})[Neighbour(left[0], gap)] = None
                after.setdefault(left[0], {})[Neighbour(right[0], gap)] = None

        def known(neighbours: dict[Neighbour, None]) -> list[Neighbour]:
            return [one for one in neighbours if one.text == "$name" or not HOLE.match(one.text)]

        # The reader of raw values does without their closers, and knows when it must not.
        bodies = [body for style in styles for body in style.bodies if isinstance(body, Params)]
        closers = [value_sides(body).closer.strip() for body in bodies]
        self.neighbours = [
            (piece, known(before[piece]), known(after.get(piece, {})))
            for piece in before
            if not HOLE.match(piece) and (len(piece) > 1 or piece in "<>") and piece not in closers
        ]
        self._before_values = {one.text for one in before.get("$value", ()) if not one.gap}
        self._attributes = set(re.findall(r' \w+="|<[^\s<>$]+=', "".join(texts)))
        self._markers = [p for p in {*before, *after} if p in controls or re.fullmatch(_TAG, p)]
        bare = {marker.replace(c, "") for marker in self._markers for c in controls if c != marker}
        self._remains = {text for text in bare if re.fullmatch(_TAG, text)}
        markers = "|".join(map(re.escape, sorted(self._markers, key=len, reverse=True))) or "(?!)"
        any_tag = rf"(?:{part})?<[^<>\n]{{1,200}}>"
        self.marker = re.compile(rf"(?:{part})?</[^<>\n]{{1,200}}>|{markers}")
        self.doubled = re.compile(rf"({markers})\s*(?=\1)|({any_tag})\s*(?=\2)")
        self.outer = markers
        self.quotes = {b.quote for style in styles for b in style.bodies if isinstance(b, Struct)}
        """Those of raw strings. One too many may be a string's text, so none is ever removed."""
        self.are_nested = any(isinstance(b, Elements) for style in styles for b in style.bodies)
        bars = [rf"{re.escape(c[0])}?{re.escape(c)}{re.escape(c[-1])}? ?" for c in controls]
        self.in_tags = re.compile(rf"(?:(?<=<)|(?<=</))(?:{'|'.join(bars) or '(?!)'})(?=\w)")
        """A control that begins each tag's name, even with its outer characters doubled."""
        literals = {piece for text in texts for piece in _LITERAL.findall(HOLE.sub("\0", text))}
        self._spelt = sorted({*literals, *self._markers}, key=lambda text: (-len(text), text))
        near = [misspellings(text, (), intact=0) or (either(),) for text in self._spelt]
        groups = "|".join(f"({to_regex(pattern, unended=False)})" for pattern in near)
        self._misspelt = "|".join([*map(re.escape, self._spelt), groups])
        self.beside_names = sorted({pair for text in texts for pair in _BESIDE.findall(text)})
        """The characters that the templates write on the two sides of a name or a key."""

    def misspelt(self, text: str) -> list[tuple[re.Match[str], str]]:
        """Each misspelling in the text, with its marker.

        Before a value, a last character that seems wrong may as well be the value's first.
        """
        found = re.finditer(self._misspelt, text)
        pairs = [(one, self._spelt[one.lastindex - 1]) for one in found if one.lastindex]
        return [(a, m) for a, m in pairs if m not in self._before_values or a[0][:-1] != m[:-1]]

    def count_in(self, text: str) -> int:
        return sum(map(text.count, (*self._markers, *self._attributes)))

    def is_in(self, json: str) -> bool:
        return any(
            quote(marker)[1:-1] in json
            for marker in (*self._markers, *self._remains, *self._attributes)
        )


def _wire_texts(style: Calls) -> list[str]:
    """Sections of two calls, with no argument or two."""
    opener, closer = call_markers(style).sections[0]
    return [
        f"{opener}{(head + arguments + end) * 2}{closer}"
        for head, end in call_markers(style).calls
        for body in style.bodies
        for arguments in _arguments(body)
    ]


def _arguments(body: Body) -> list[str]:
    match body:
        case Params() | Elements():
            return ["", body.template * 2]
        case Json():
            return [body.template.replace("$json", "{$json}")]
        case Struct():
            string = f"${{key}}:{body.quote}${{value}}{body.quote}"
            return [f"{{{string},{string}}}", f"[{body.quote}${{value}}{body.quote}]"]
    return ["($json)" if isinstance(body, Keywords) else "{$json}"]
