"""Where in a turn's text a call failed, and the text from which the model can write it again."""

import re
from dataclasses import replace
from typing import NamedTuple

from ..._core.errors import RenderError
from ..._core.events import Diagnostic, Turn
from ..._core.markers import markers_of
from ..._core.template import each
from ..._rendering.render import render
from .markers import output_markers
from .parser_config import ParserConfig

BROKEN = ("malformed_call", "limit_exceeded")
FORBIDDEN = "a tool was called, and tool_choice allows none"

_MAX_BLOCKS = 8  # each costs a parse of the turn
_MAX_OPENER = 200
_PROBE = "toolwire_probe"
_PROBE_TOOL = {"type": "function", "function": {"name": _PROBE}}
_PROBE_CALL = {"id": "call00001", "function": {"name": _PROBE, "arguments": '{"a": "b"}'}}

# A line that belongs to a call without markup: a fence, a tag, brackets, or a member of an object.
_MARKUP_LINE = re.compile(r"""\s*(```\w*|<[^<>]*>|[\[{\s]+|["'].*[,{\[])\s*""")


class Fault(NamedTuple):
    offset: int
    reason: str


class Restart(NamedTuple):
    text: str
    """What is kept. A forced call can follow it."""

    reason: str
    kept: Turn


def find_restart(config: ParserConfig, text: str, invalid: dict[int, str]) -> Restart | None:
    """For the first call that is broken, or whose position in the turn is in `invalid`.

    A call that is missing has the position after the last.
    """
    parser = config.parser(keeps_roles=bool(invalid))
    parser.finish("stop", text)
    turn, first_call = parser.turn, parser.outline.calls_start
    assert turn is not None
    faults = [fault] if (fault := first_broken(config, text, turn)) else []
    if invalid:
        position = min(invalid)
        starts = [*[start for start, _ in parser.extents()], len(text)]
        faults.append(Fault(starts[position], invalid[position]))
    if not faults:
        return None
    offset, reason = min(faults)
    offset = len(text) - len(text[offset:].lstrip())
    known = {(found.code, found.start) for found in turn.diagnostics if found.end <= offset}
    is_unclosed = any(found.code == "unclosed_reasoning" for found in turn.diagnostics)
    # If the calls before it leave no place for another, they are written again too.
    offsets = [offset] if first_call is None else [offset, min(offset, first_call)]
    for end in sorted({end for at in offsets for end in _places(config, text, at)}, reverse=True):
        for kept in _endings(config, text[:end]):
            probed = _with_call(config, kept)
            new = {d.code for d in probed.diagnostics if (d.code, d.start) not in known}
            is_clean = not new or (is_unclosed and new == {"unclosed_reasoning"})
            adds_content = not (turn.content or "").startswith((probed.content or "").rstrip())
            if _ends_in_probe(probed) and is_clean and not adds_content:
                probed.tool_calls.pop()
                return Restart(kept, reason, probed)
    return None


def lacks_answer(turn: Turn) -> bool:
    """Whether calls that were not allowed have left nothing, or their markup, as the content."""
    codes = {found.code for found in turn.diagnostics}
    return not codes.isdisjoint(BROKEN) or ("unknown_tool" in codes and not turn.content)


def restart_before_calls(config: ParserConfig, text: str) -> Restart | None:
    parser = config.parser(keeps_roles=True)
    parser.finish("stop", text)
    assert parser.turn is not None
    broken = first_broken(config, text, parser.turn)
    starts = [parser.outline.calls_start, broken and broken.offset]
    if (start := min((at for at in starts if at is not None), default=None)) is None:
        return None
    return Restart(text[:start], FORBIDDEN, config.parse(text[:start], is_cut=True))


def _places(config: ParserConfig, text: str, offset: int) -> list[int]:
    """The offset, and then the markers just before it: they may have opened the call."""
    markers = "|".join(map(re.escape, output_markers(config.format))) or "(?!)"
    found = re.compile(markers).finditer(text, max(offset - _MAX_OPENER, 0), offset)
    return [offset, *[marker.start() for marker in found][: -_MAX_BLOCKS - 1 : -1]]


def first_broken(config: ParserConfig, text: str, turn: Turn) -> Fault | None:
    """The first attempt at a call that gave none."""
    attempts = [found for found in turn.diagnostics if found.code in (*BROKEN, "unmarked_call")]
    for found in attempts[:_MAX_BLOCKS]:
        if found.code == "unmarked_call":
            if not turn.tool_calls and _ends_in_markup(config, text):
                return Fault(_start_of_unmarked(text, found.start), found.message)
        else:
            start = _start_of_block(config, text, found)
            if start is not None:
                return Fault(start, found.message)
    return None


def _start_of_block(config: ParserConfig, text: str, broken: Diagnostic) -> int | None:
    """If only a closer is reported, the call began at the opener that starts a line before it."""
    styles = markers_of(config.format).styles
    sides = [each.stripped() for style in styles for each in (*style.sections, *style.calls)]
    span = text[broken.start : broken.end].strip()
    if not any(span in each.closer for each in sides) or any(span in e.opener for e in sides):
        return broken.start
    lines = "\n" + text[: broken.start]
    start = max((lines.rfind(f"\n{each.opener}") for each in sides if each.opener), default=-1)
    is_closed = any(
        each.closer in text[start : broken.start] for each in sides if span in each.closer
    )
    return None if start < 0 or is_closed else start


def _ends_in_markup(config: ParserConfig, text: str) -> bool:
    return text.rstrip().endswith(("}", "]", ")", ">", "```", *config.format.controls))


def _start_of_unmarked(text: str, name: int) -> int:
    """From the tool's name, back over the brackets and tags that lead up to it."""
    start = text.rfind("\n", 0, name) + 1
    opener = re.search(r"""[\[{<]|^\s*["']""", text[start:name])
    within = opener.start() if opener else name - start
    if text[start : start + within].strip():
        return start + within
    while start:
        above = text.rfind("\n", 0, start - 1) + 1
        if start - above > 200 or not _MARKUP_LINE.fullmatch(text[above:start]):
            break
        start = above
    return start


def _endings(config: ParserConfig, text: str) -> list[str]:
    """The text as it is, and with what is open at its end closed: a grammar begins a section."""
    format, endings = config.format, [text]
    for style, markers in zip(each(format.calls), markers_of(format).styles, strict=True):
        if closer := markers.sections[0].closer:
            endings.append(text.rstrip().removesuffix(style.separator.strip()) + closer)
    if format.messages:
        endings.append(text + each(format.messages.separator)[0])
    return endings


def _with_call(config: ParserConfig, before: str) -> Turn:
    """The turn that a whole call at the end of `before` would make."""
    message = {"role": "assistant", "tool_calls": [_PROBE_CALL]}
    try:
        call = render(message, config.format, in_reasoning=False)
    except RenderError:  # then no grammar could force one either
        return Turn()
    if not config.format.messages:  # a grammar lets the content's opener be left out
        call = call.removeprefix(markers_of(config.format).content[0].opener)
    return replace(config, tools=[*config.tools, _PROBE_TOOL]).parse(before + call)


def _ends_in_probe(turn: Turn) -> bool:
    return bool(turn.tool_calls) and turn.tool_calls[-1].name == _PROBE
