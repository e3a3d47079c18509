"""A format's openers and closers, cut from its templates once.

`<think>\\n$text\\n</think>` has the sides `<think>\\n` and `\\n</think>`.
"""

from functools import lru_cache
from typing import NamedTuple

from .description import Calls, Elements, Format, Json, Params
from .template import Templates, around, each, holes

BEFORE_A_MENTION = tuple(" (`'\"“‘")
"""What a sentence has before a marker that it only talks about."""


class Sides(NamedTuple):
    """What a template writes before and after its main hole, whitespace and other holes too."""

    opener: str
    closer: str

    def stripped(self) -> "Sides":
        return Sides(self.opener.strip(), self.closer.strip())


class CallMarkers(NamedTuple):
    """The alternatives for one way of writing calls. The first of each is written."""

    sections: tuple[Sides, ...]
    calls: tuple[Sides, ...]


class Markers(NamedTuple):
    """The alternatives for each part of a turn. The first of each is written."""

    reasoning: tuple[Sides, ...]
    content: tuple[Sides, ...]
    preamble: tuple[Sides, ...]
    ignored: tuple[Sides, ...]
    styles: tuple[CallMarkers, ...]

    reasoning_bounds: tuple[Sides, ...]
    """Without whitespace. A message that has no closer of its own ends at the separator."""

    call_opener: str
    """The marker with which a call ends unclosed reasoning, if it holds a control token."""

    @property
    def reasoning_opener(self) -> str:
        return self.reasoning_bounds[0].opener if self.reasoning_bounds else ""

    @property
    def reasoning_closer(self) -> str:
        return self.reasoning_bounds[0].closer if self.reasoning_bounds else ""


@lru_cache(maxsize=256)
def markers_of(format: Format) -> Markers:
    messages = format.messages
    reasoning = _cut(format.reasoning, "text")
    separator = each(messages.separator)[0] if messages else ""
    styles = tuple(map(call_markers, each(format.calls)))
    opener = ""
    if styles and format.calls_end_reasoning and not messages:
        opener = styles[0].sections[0].opener.strip()
    is_sure = not holes(opener) and any(control in opener for control in format.controls)
    return Markers(
        reasoning=reasoning,
        content=_cut(format.content, "text"),
        preamble=_cut(messages.preamble, "text") if messages else (),
        ignored=_cut(messages.ignored, "text") if messages else (),
        styles=styles,
        reasoning_bounds=tuple(Sides(a.strip(), b.strip() or separator) for a, b in reasoning),
        call_opener=opener if is_sure else "",
    )


@lru_cache(maxsize=256)
def call_markers(style: Calls) -> CallMarkers:
    return CallMarkers(_cut(style.section, "calls", "call"), _cut(style.call, "body"))


@lru_cache(maxsize=256)
def last_markers(format: Format) -> tuple[str, ...]:
    """What a turn with calls ends in."""
    closers = [format.end, *format.stops]
    for sections, calls in markers_of(format).styles:
        for section in sections:
            closers += [section.closer] if section.closer else [call.closer for call in calls]
    return stripped(closers)


def stripped(markers: list[str]) -> tuple[str, ...]:
    """Without their whitespace, and without any that is then a mere bracket."""
    return tuple(marker.strip() for marker in markers if len(marker.strip()) > 1)


def value_sides(body: Json | Params | Elements) -> Sides:
    """What surrounds the JSON object, or each value."""
    return _cut(body.template, "json", "value")[0]


def guard_sides(body: Params) -> Sides:
    return _cut(body.guard, "value")[0]


def _cut(templates: Templates, *names: str) -> tuple[Sides, ...]:
    return tuple(Sides(*around(template, *names)) for template in each(templates))
