"""Structural tags for the point of the turn at which an engine starts to apply them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from .._core.description import Format
from .._core.markers import Sides, markers_of
from .._core.request import read_choice
from .._core.template import HOLE, each, holes, is_marker
from .._core.tools import read_tools
from .._grammar.cache import cached_grammar
from .._parsing import Start
from .extractors import Log

Tag: TypeAlias = dict[str, Any]
"""The `format` of one of xgrammar's structural tags."""

_IN_REASONING = {Start.OPEN: True, Start.CLOSED: False, Start.UNDECIDED: None}


def calls_tag(
    format: Format,
    tools: Sequence[object],
    start: Start | None,
    log: Log,
    tool_choice: object = "auto",
    parallel_tool_calls: bool = True,
) -> Tag:
    """The rest of a turn from `start`. None allows each start that the model's template has."""
    starts = [start or Start.UNDECIDED]
    if start is None and (format.starts_in_reasoning or format.opened_by):
        starts.insert(0, Start.OPEN)
    must_call = read_choice(tool_choice, read_tools(tools)).mode == "required"
    grammars = [
        cached_grammar(
            format,
            tools,
            tool_choice=tool_choice,
            parallel_tool_calls=parallel_tool_calls,
            in_reasoning=_IN_REASONING[one],
            # A model that may not stop, and does not want to call, would talk to its limit.
            max_text_chars=0 if must_call else None,
            calls_end_reasoning=start is not None,
        )
        for one in starts
    ]
    if notes := grammars[0].unenforced("structural_tag"):
        more = f" and {len(notes) - 1} more" if len(notes) > 1 else ""
        _log_once(
            log, f"toolwire_{format.name}: the grammar leaves out {str(notes[0])!r:.200}{more}"
        )
    return _one_of([grammar.structural_tag()["format"] for grammar in grammars])


def answer_tag(format: Format, start: Start, answer: Tag) -> Tag:
    """A whole turn, whose answer is held to an engine's own JSON Schema, regex or grammar."""
    opener, closer = markers_of(format).content[0]
    closer = "" if closer in format.stops else closer
    # The prompt may have opened the answer, but it never holds a message's header.
    opening = _text(opener) if format.messages else _optional(opener)
    framed = _sequence(opening, answer, _optional(closer), _optional(format.end))
    return after_reasoning(format, start, framed)


def after_reasoning(format: Format, start: Start, rest: Tag) -> Tag:
    """`rest`, behind the reasoning that the prompt has opened or that the model may open."""
    if start is Start.CLOSED:
        return rest
    written = [sides for sides in markers_of(format).reasoning if not holes(sides.opener)]
    reasoning = _one_of([_reasoning(format, sides, start) for sides in written])
    return _sequence(reasoning if start is Start.OPEN else _optional(reasoning), rest)


def _reasoning(format: Format, sides: Sides, start: Start) -> Tag:
    markers, (opener, closer) = markers_of(format), sides.stripped()
    separator = each(format.messages.separator)[0] if format.messages else ""
    ends = [bounds.closer for bounds in markers.reasoning_bounds]
    ends += separator, markers.content[0].opener.strip()
    for style in markers.styles if format.calls_end_reasoning else ():
        starts = [(s.opener or call.opener) for s in style.sections for call in style.calls]
        ends += filter(is_marker, [HOLE.split(start)[0].strip() for start in starts])
    opening = _text(opener)
    if format.messages is None:
        opening = _sequence(_optional(sides.opener.partition(opener)[0]), opening)
    elif sides.opener != opener:  # a header's space is no framing
        opening = _text(sides.opener)
    return _sequence(
        None if start is Start.OPEN else opening,
        {"type": "any_text", "excludes": sorted(set(ends) - {""})},
        _text(closer + separator),
        _optional(sides.closer.rpartition(closer)[2] if closer else ""),
    )


def _text(text: str) -> Tag:
    return {"type": "const_string", "value": text}


def _optional(part: Tag | str) -> Tag | None:
    content = _text(part) if isinstance(part, str) else part
    return {"type": "optional", "content": content} if part else None


def _sequence(*parts: Tag | None) -> Tag:
    return {"type": "sequence", "elements": [part for part in parts if part]}


def _one_of(tags: list[Tag]) -> Tag:
    return tags[0] if len(tags) == 1 else {"type": "or", "elements": tags}


@lru_cache(maxsize=256)
def _log_once(log: Log, message: str) -> None:
    """An agent sends the same tools with every request."""
    log(message)


def structure_info(format: Format, make: Callable[..., Any]) -> Callable[[str], Any]:
    """The older hook of SGLang and TensorRT-LLM: what surrounds one tool's JSON arguments."""

    def info_for(name: str) -> Any:
        info = cached_grammar(format, [{"name": name}]).structure_info(name)
        return make(begin=info.begin, end=info.end, trigger=info.trigger)

    return info_for
