"""Noticing where markup may begin, in text whose format is not known for sure."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ..._core.description import Format
from ..._core.markers import markers_of
from ..._core.template import HOLE, each
from ..._formats.registry import every_format
from ..turn.streamed import NAME_WITHIN

_TAG = re.compile(r"<[^<>\s]{2,}>?|\[[A-Z_]{4,}\]")
_MAX_HELD_BREAKS = 4


class Openers(NamedTuple):
    tags: re.Pattern[str]
    """What opens reasoning, a message or a call, wherever it stands."""

    starts: tuple[str, ...]
    """Words and brackets that do so only at the start of the content."""

    closers: tuple[str, ...]
    """Those of reasoning, which a prompt may have opened."""

    partial: re.Pattern[str]
    """Matches an end of text that may become a tag, with the line breaks before it."""

    def occur_in(self, text: str) -> bool:
        is_closed = any(closer in text for closer in self.closers)
        return is_closed or bool(self.tags.search(text)) or text.lstrip().startswith(self.starts)


@lru_cache(maxsize=256)
def openers_of(format: Format | None) -> Openers:
    """Those of one format, or of all."""
    formats = [format] if format else every_format()
    literals = {HOLE.split(text)[0].strip() for each in formats for text in _openers(each)} - {""}
    controls = {control for each in formats for control in each.controls if _TAG.search(control)}
    found = {text: _first_tag(text, controls) for text in literals}
    tags = sorted({tag for tag in found.values() if tag})
    starts = {text.partition(tag)[0] + tag if tag else text for text, tag in found.items()} - {
        *tags
    }
    if any(not style.is_marked for format in formats for style in each(format.calls)):
        starts |= {"{", "["}
    closers = {sides.closer for each in formats for sides in markers_of(each).reasoning_bounds}
    prefixes = sorted({re.escape(tag[:end]) for tag in tags for end in range(len(tag))})
    return Openers(
        re.compile("|".join(map(re.escape, tags)) or "(?!)"),
        tuple(sorted(starts)),
        tuple(sorted(closers - {""})),
        re.compile(rf"(?=[\n<\[\]])\n{{0,{_MAX_HELD_BREAKS}}}(?:{'|'.join(prefixes)})\Z"),
    )


def _first_tag(text: str, controls: set[str]) -> str:
    """With any brackets around it that are part of its token."""
    found = _TAG.search(text)
    if found is None:
        return ""
    around = (each for each in controls if each.find(found[0]) > 0 and text.startswith(each))
    return max(around, key=len, default=found[0])


def _openers(format: Format) -> Iterable[str]:
    markers = markers_of(format)
    for sides in (*markers.reasoning, *markers.content, *markers.preamble):
        yield sides.opener
    # Where the prompt has opened the content, its closer is the first sign of a call.
    yield from (sides.closer for sides in markers.content if "<|" in sides.closer)
    for style in markers.styles:
        for section in style.sections:
            has_own = section.opener.strip()
            yield from [section.opener] if has_own else [call.opener for call in style.calls]
    if format.messages:
        yield from each(format.messages.separator)
        yield from (sides.closer for sides in (*markers.reasoning, *markers.content))


class OpenerScanner:
    """Passes text on until an opener appears in it."""

    def __init__(self, openers: Openers, names: list[str], *, is_content: bool) -> None:
        self._openers, self._names = openers, names
        self._is_at_start = is_content
        self.held = ""
        self.has_found = False

    def feed(self, text: str) -> str:
        text = self.held + text
        if self._is_at_start and self._may_open(text):
            self.held = text
            return ""
        self._is_at_start = False
        if tag := self._openers.tags.search(text):
            self.has_found, self.held = True, ""
            return text[: tag.start()].rstrip()
        partial = self._openers.partial.search(text)
        end = partial.start() if partial else len(text)
        self.held = text[end:]
        return text[:end]

    def _may_open(self, text: str) -> bool:
        """An answer may begin with a bracket too. A call soon names its tool."""
        start, starts = text.lstrip(), self._openers.starts
        if len(text) > NAME_WITHIN:
            is_call = not start.startswith(("{", "[", "`")) or any(n in text for n in self._names)
            self.has_found = start.startswith(starts) and is_call
            return self.has_found
        if start.startswith(("{", "[")) and not self._names:
            return False
        return start.startswith(starts) or any(opener.startswith(start) for opener in starts)
