"""A marker that the model spells in ordinary tokens is text. The sampled ids tell which it was.

As when the library reads ids, such a marker has its last character masked by a lone surrogate.
That keeps the parser from matching it, and leaves every offset as it is.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ..._core.description import Format
from ..._core.markers import markers_of
from ..._parsing import Masks
from ..turn.markers import output_markers

_GAP, _MAX_HELD = r"\s{0,8}", 256


@lru_cache(maxsize=256)
def masks_of(format: Format) -> Masks:
    return Masks(marker[-1] for marker in ("<", *output_markers(format), *format.stops))


class _Neighbours:
    """Tags that are no tokens, such as `</function>`, are text too beside a spelled marker."""

    def __init__(self, format: Format, controls: frozenset[str]) -> None:
        self._masks = masks = masks_of(format).of
        tags = [m for m in output_markers(format) if not any(each in m for each in controls)]
        closers = [tag for tag in tags if tag.startswith("</")]
        calls = [sides for style in markers_of(format).styles for sides in style.calls]
        heads = [re.split(r"[$\s]", sides.opener.strip())[0] for sides in calls]
        heads = [h for h in heads if h.startswith("<") and not any(c in h for c in controls)]
        masked = _any_of(each[:-1] + masks[each[-1]] for each in controls)
        begun = _any_of(m[:n] for m in (*closers, *heads, *controls) for n in range(1, len(m)))
        self.exist = bool(closers or heads)
        self.first_chars = {marker[0] for marker in (*closers, *heads, *controls)}
        self._closer = re.compile(_any_of(closers))
        self._before = re.compile(rf"(?:{_any_of(closers)}{_GAP}){{1,4}}(?={masked})")
        self._after = re.compile(rf"({masked}{_GAP})(?={_any_of(heads)})<")
        self._open = re.compile(rf"(?:(?:{_any_of(closers)}|{masked}){_GAP}){{0,5}}{begun}?\Z")

    def split(self, text: str) -> tuple[str, str]:
        """The text with such tags masked, and apart from it the end that must wait for more."""
        text = self._before.sub(lambda run: self._closer.sub(self._masked, run[0]), text)
        text = self._after.sub(lambda found: found[1] + self._masks["<"], text)
        found = self._open.search(text, max(len(text) - _MAX_HELD, 0))
        end = found.start() if found else len(text)
        return text[:end], text[end:]

    def _masked(self, tag: re.Match[str]) -> str:
        return tag[0][:-1] + self._masks[tag[0][-1]]


_neighbours_of = lru_cache(maxsize=256)(_Neighbours)


class Spelling:
    """Follows one stream. `controls` has the markers that are tokens, by their ids."""

    def __init__(self, format: Format, controls: dict[int, str]) -> None:
        self._controls, self._masks, self._stops = controls, masks_of(format).of, format.stops
        markers = frozenset(controls.values())
        self._pattern, self._reach = re.compile(_any_of(markers)), max(map(len, markers))
        self._neighbours = _neighbours_of(format, markers)
        self._is_plain = frozenset([*self._masks, *self._neighbours.first_chars]).isdisjoint
        self._has_no_control = frozenset(controls).isdisjoint
        self._recent = self._held = ""
        self._awaited: Counter[str] = Counter()
        """Controls that were sampled. Their text may come later, after half a character."""
        self.masked: list[str] = []
        """The markers that have been masked, for the caller to take."""

    def feed(self, text: str, ids: Sequence[int]) -> str:
        """What can be read now, given one event's text and its ids, if it has any."""
        recent = self._recent[-self._reach :]
        self._recent = recent + text
        if not self._held and self._is_plain(text) and self._has_no_control(ids):
            return text
        # One id for a whole marker is its token, also in a model that has replaced the known one.
        if ids and not (len(ids) == 1 and self._pattern.fullmatch(text)):
            text = self._mask(recent, text, [self._controls.get(id) for id in ids])
        if self._neighbours.exist:
            text, self._held = self._neighbours.split(self._held + text)
        return text

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held

    def _mask(self, recent: str, text: str, sampled: list[str | None]) -> str:
        self._awaited.update(filter(None, sampled))
        offset = 0 if sampled[0] else len(recent)
        starts = defaultdict(list)
        for found in self._pattern.finditer(recent[:offset] + text):
            if found.end() > offset:
                starts[found[0]].append(found.start() - offset)
        chars = list(text)
        for marker, places in starts.items():
            for start in set(places) - self._real(marker, places, sampled):
                chars[start + len(marker) - 1] = self._masks[marker[-1]]
                self.masked.append(marker)
        return "".join(chars)

    def _real(self, marker: str, starts: list[int], sampled: list[str | None]) -> set[int]:
        """If one event has it both ways, and not at an end, all count, as they would in text."""
        count = self._awaited[marker]
        real = [start for start in starts if start >= 0] if count else []
        self._awaited[marker] = max(count - len(real), 0)
        if count == 1 and sampled[0] == marker:
            return set(real[:1])
        if count == 1 and [each for each in sampled if each not in self._stops][-1:] == [marker]:
            return set(real[-1:])
        return set(real)


def _any_of(texts: Iterable[str]) -> str:
    """A pattern that tries the longest first."""
    ranked = sorted(set(texts), key=lambda text: (-len(text), text))
    return f"(?:{'|'.join(map(re.escape, ranked)) or '(?!)'})"
