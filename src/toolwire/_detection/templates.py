"""Ranking formats by the markup that a chat template spells. The template is read, never run."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .._core.description import Format
from .pieces import Pieces, has_tokens_for_prose, is_tag, pieces_of, reasoning_pairs

_GENERATION_PROMPT = "add_generation_prompt"
_LOOPS_OVER_MESSAGES = re.compile(r"\{%[^%]{0,200}messages")
_PRINTS_A_VARIABLE = re.compile(r"\{\{-?\s*\w|[+~]\s*\w")


class Match(NamedTuple):
    format: Format
    in_reasoning: bool | None

    is_whole: bool
    """Whether the template spells all that the format needs for a call."""

    fit: tuple[int, ...]
    """How much of the format's markup it spells. More is better, here and below."""

    exactness: tuple[int, ...]


class TemplateText:
    """The Jinja source of a chat template, or a prompt that one rendered."""

    def __init__(self, text: str) -> None:
        self._is_source = _LOOPS_OVER_MESSAGES.search(text) is not None
        if self._is_source:
            text = text.replace("\\n", "\n").replace('\\"', '"')
        self._text = text
        self._spelled: dict[str, bool] = {}

    def best_matches(self, formats: Sequence[Format]) -> list[Match]:
        matches = [match for match in map(self.match, formats) if any(match.fit)]
        best = max((match.fit for match in matches), default=None)
        matches = [match for match in matches if match.fit == best]
        return sorted(matches, key=lambda match: match.exactness, reverse=True)

    def match(self, format: Format) -> Match:
        markers = pieces_of(format)
        found = frozenset(filter(self._spells, markers.all))
        is_whole = _is_whole(format, found)
        score = sum(map(is_tag, found.difference(format.stops)))
        if is_whole:
            written = markers.written_calls | markers.turn
            score = len(written & found) + sum(map(is_tag, found - written))
            score -= 2 * len(written - found)  # a word may be there by chance, but not be missing
            # A JSON key may come from the message, and a call's tag only from the template.
            score -= 3 * sum(map(is_tag, markers.written_calls - found))
        in_reasoning = self._opens_reasoning(format)
        return Match(
            format,
            in_reasoning,
            is_whole,
            fit=(is_whole, score),
            exactness=(
                format.starts_in_reasoning == (in_reasoning is not False),
                has_tokens_for_prose(format, found),
            ),
        )

    def _spells(self, piece: str) -> bool:
        if piece not in self._spelled:
            # A template may join a suffix on before a tag's end.
            stem = re.sub(r"(?<=\w)>$", "", piece) if piece.startswith("<") else piece
            before = rf"(?<!\w{re.escape(stem)})" if stem[0].isalnum() else ""
            after = r"(?![\w|])" if stem[-1].isalnum() else ""
            self._spelled[piece] = bool(re.search(re.escape(stem) + before + after, self._text))
        return self._spelled[piece]

    def _opens_reasoning(self, format: Format) -> bool | None:
        """Whether the prompt ends inside reasoning. None if that takes running the template."""
        pairs = [pair for pair in reasoning_pairs(format) if pair[0]]
        if not self._is_source:
            turn = self._text.rpartition(format.turn.strip() or "\n")[2]
            return self._text.rstrip().endswith(tuple(opener for opener, _ in pairs)) or any(
                turn.lstrip().startswith(opener) and closer not in turn for opener, closer in pairs
            )
        _, found, ending = self._text.rpartition(_GENERATION_PROMPT)
        for opener, closer in pairs if found else ():
            if any(not rest.lstrip().startswith(closer) for rest in ending.split(opener)[1:]):
                return None if re.search(r"\bif\b", ending) else True
        return None if pairs and found and _PRINTS_A_VARIABLE.search(ending) else False


def _is_whole(format: Format, found: Pieces) -> bool:
    def has_tags_of(pieces: Pieces) -> bool:
        return not any(map(is_tag, pieces - found))

    markers = pieces_of(format)
    has_turn = bool(markers.turn) and markers.turn <= found
    prose_will_do = any(map(is_tag, markers.written_prose)) or not markers.turn
    if not has_turn and not (prose_will_do and has_tags_of(markers.written_prose)):
        return False
    if not markers.parts:
        return bool(markers.written_prose) and markers.written_prose <= found
    for part in markers.parts:
        if not any(map(has_tags_of, part)):
            return False
    if any(map(is_tag, markers.written_calls)):
        return True
    return has_turn and found.issuperset(markers.written_calls or markers.calls)
