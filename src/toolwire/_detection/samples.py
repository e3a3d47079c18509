"""Ranking formats by how well they read a sample of output.

Markers say which formats are worth trying. The real parser then reads the sample as each.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from .._core.description import Format
from .._core.events import Turn
from .._core.markers import BEFORE_A_MENTION
from .._parsing import parse
from .pieces import call_tags, find, has_tokens_for_prose, is_tag, pieces_of, reasoning_pairs

_WINDOW = 20_000
_MAX_REPEATS = 100
"""A sample is cut a window after its last new marker, if the rest holds more markers than this."""

_TOOL_NAME = re.compile(r"[^\s{}<>\[\]\"]+")
_CALL_FAULTS = ("malformed_call", "truncated_call", "limit_exceeded")

# Markup left in the text is worse than a recovery, but not as bad as text removed for no reason.
_LEAK_COST = 2
_COSTS = {"unknown_tool": 0, "quoted_call": 0, "stray_marker": 3}


class ScoredParse(NamedTuple):
    format: Format
    in_reasoning: bool
    turn: Turn
    has_calls: bool

    tries_to_call: bool
    """Whether it finds calls, be they whole, broken or cut."""

    fit: tuple[int, ...]
    """How much of the markup it accounts for. More is better, here and below."""

    exactness: tuple[int, ...]
    """How well the whitespace, and all that is never missed in reading, suits the format."""

    @property
    def substance(self) -> tuple[str, ...]:
        """The turn without its whitespace, of which formats remove more or less."""
        return tuple("".join(text.replace("\\n", "").split()) for text in _texts(self.turn))


class OutputSample:
    def __init__(self, text: str, formats: Sequence[Format], tools: list[object] | None) -> None:
        pieces = frozenset[str]().union(*[pieces_of(format).all for format in formats])
        firsts = {piece: at for piece in pieces if (at := find(piece, text)) >= 0}
        self._found = frozenset(firsts)
        self._tags = frozenset(filter(is_tag, firsts))
        self._formats, self._tools = formats, tools
        pairs = {pair for f in formats if not f.messages for pair in reasoning_pairs(f)}
        self._pairs = sorted(pair for pair in pairs if pair[1] in self._tags)
        self._turns: dict[object, Turn] = {}
        self._finish_reason, self._is_start_unknown = "stop", True
        end = max(firsts.values(), default=0) + _WINDOW
        if sum(text.count(tag, end) for tag in self._tags) > _MAX_REPEATS:
            text, self._finish_reason = text[:end], "length"
        in_calls = self._tags & call_tags(tuple(formats))
        prose_end = min((firsts[tag] for tag in in_calls), default=len(text))
        cuts = {0, prose_end, *[firsts[tag] for tag in self._tags if firsts[tag] < prose_end]}
        stretches = [_abridged(text[a:b]) for a, b in pairwise(sorted(cuts))]
        self._text = "".join([*stretches, text[prose_end:]])

    def best_parses(self, in_reasoning: bool | None) -> list[ScoredParse]:
        """The parses that account for the most markup, best first. None, if it is plain text."""
        self._is_start_unknown = in_reasoning is None
        parses = [r for format in self._formats for r in self._parses(format, in_reasoning)]
        best = max((scored.fit for scored in parses), default=None)
        parses = [scored for scored in parses if scored.fit == best]
        return sorted(parses, key=lambda scored: scored.exactness, reverse=True)

    def _parses(self, format: Format, in_reasoning: bool | None) -> Iterator[ScoredParse]:
        markers = pieces_of(format)
        may_call = any(map(self._may_hold, markers.styles))
        has_tags = not self._tags.isdisjoint(markers.all)
        opens = self._text.lstrip().startswith(tuple(o for o, _ in reasoning_pairs(format) if o))
        if not (may_call or has_tags or opens):
            return
        starts = [bool(in_reasoning and format.reasoning)]
        if in_reasoning is None and self._closes_a_thought(format, has_tags):
            starts.append(True)
        for start in starts:
            turn = self._parse(format, start, may_call)
            scored = self._judge(format, start, turn, opens)
            if scored.tries_to_call or ((has_tags or opens) and self._finds_markup(format, turn)):
                yield scored

    def _may_hold(self, style: frozenset[str]) -> bool:
        telling = set(filter(is_tag, style)) or style
        return not telling or not self._found.isdisjoint(telling)

    def _closes_a_thought(self, format: Format, has_tags: bool) -> bool:
        """Whether a closer stands with no opener before it, and not as a word in a sentence."""
        if format.messages and self._text.lstrip().startswith(tuple(pieces_of(format).prose)):
            return False
        return has_tags and _has_lone_closer(self._text, reasoning_pairs(format))

    def _parse(self, format: Format, in_reasoning: bool, may_call: bool) -> Turn:
        """Formats that differ only in markup that the sample lacks share one parse."""
        stops = self._found.intersection(format.stops)
        calls = (format.calls, format.calls_end_reasoning, format.controls) if may_call else None
        prose = None
        if in_reasoning or not self._found.isdisjoint(pieces_of(format).prose):
            prose = (format.reasoning, format.end)
        key = (in_reasoning, format.messages, format.content, prose, calls, stops)
        if key not in self._turns:
            self._turns[key] = parse(
                self._text,
                format,
                tools=self._tools,
                in_reasoning=in_reasoning,
                finish_reason=self._finish_reason,
            )
        return self._turns[key]

    def _finds_markup(self, format: Format, turn: Turn) -> bool:
        """A stray tag shows no format unless it is a last token: prose may be about XML."""
        strays = [d for d in turn.diagnostics if d.code == "stray_marker" and not turn.reasoning]
        if strays and not self._text.rstrip().endswith(format.controls):
            return False
        return self._text.strip() not in [text.strip() for text in _texts(turn)]

    def _judge(self, format: Format, in_reasoning: bool, turn: Turn, opens: bool) -> ScoredParse:
        markers, text, texts = pieces_of(format), self._text, _texts(turn)
        # Where a name runs up to a tag, another format's whole call can pass for one.
        misread = sum(not _TOOL_NAME.fullmatch(call.name) for call in turn.tool_calls)
        has_calls = len(turn.tool_calls) > misread
        faults = misread + sum(_COSTS.get(d.code, 1) for d in turn.diagnostics)
        attempts = (*_CALL_FAULTS, *["quoted_call"] * in_reasoning)
        starts = [d.start for d in turn.diagnostics if d.code in attempts]
        if len(markers.calls & self._found) < 2:  # one tag within a sentence is a mention
            starts = [start for start in starts if not text.endswith(BEFORE_A_MENTION, 0, start)]
        is_broken = bool(starts) and not has_calls
        leaks = sum(prose.count(tag) for prose in texts[:2] for tag in self._tags)
        for body in markers.parts[-1] if markers.parts else ():  # a value that ran past its end
            leaks += sum(value.count(tag) for value in texts[2:] for tag in self._tags & body)
        framing = [framed in text for framed in markers.framed if framed.split()[0] in text]
        known = (markers.calls | markers.prose) & self._found
        unusual = markers.written_calls ^ (markers.calls & self._found)
        may_be_open = bool(format.starts_in_reasoning or format.opened_by)
        return ScoredParse(
            format,
            in_reasoning,
            turn,
            has_calls,
            has_calls or is_broken,
            fit=(
                # Such a closer proves that the turn began in reasoning, even after a call.
                not (self._is_start_unknown and _has_lone_closer(texts[1], self._pairs)),
                has_calls,
                len(known) if is_broken or (format.messages and not has_calls) else 0,
                -(leaks * _LEAK_COST + faults),
                in_reasoning,
            ),
            exactness=(
                -len(unusual) if has_calls or is_broken else 0,
                framing.count(True) - framing.count(False),
                -sum(map(len, texts)),
                len(self._found.intersection(format.stops)),
                may_be_open if in_reasoning else not (opens and format.starts_in_reasoning),
                has_tokens_for_prose(format, self._found),
            ),
        )


def _has_lone_closer(text: str, pairs: Iterable[tuple[str, str]]) -> bool:
    for opener, closer in pairs:
        before, found, after = text.partition(closer)
        if found and not (opener and opener in before):
            is_quoted = before[-1:] + after[:1] in ("``", "''", '""')
            return not (is_quoted or (before[-1:] == " " and re.match(r"[.,]| [a-z]", after)))
    return False


def _abridged(prose: str) -> str:
    """Long prose without its middle. Calls that have no marker are not prose."""
    if len(prose) < _WINDOW or re.match(r"\S{0,40}?\s*[\[{]", prose.lstrip()):
        return prose
    return prose[:1000] + prose[-1000:]


def _texts(turn: Turn) -> list[str]:
    calls = [text for call in turn.tool_calls for text in (call.name, call.arguments)]
    return [turn.reasoning or "", turn.content or "", *calls]
