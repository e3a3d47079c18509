"""The state in which a prompt leaves the turn: in its reasoning or not, and perhaps in a call."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._core.description import Format
from .._core.errors import TokenizerError
from .._core.events import ArgumentsDelta, CallStart
from .._core.markers import call_markers, markers_of
from .._core.schema import Schema
from .._core.template import each
from .outline import Start
from .quotation import is_unquoted
from .tokens.decoder import Decoder
from .turn import TurnParser, plan_for

_SHORTEST_TAIL, _LONGEST_HEAD = 32, 200


def start_of(
    format: Format, prompt: str | Sequence[int] | None, in_reasoning: bool | None, tokenizer: Any
) -> Start:
    """`in_reasoning` decides, else the prompt, else the default of the model's template."""
    start = None
    if in_reasoning is None and prompt is not None:
        start = start_shown(format, prompt_text(format, prompt, tokenizer))
    if not format.reasoning:
        return Start.CLOSED
    opened = format.starts_in_reasoning if in_reasoning is None else in_reasoning
    return start or (Start.OPEN if opened else Start.UNDECIDED)


def prompt_text(format: Format, prompt: str | Sequence[int], tokenizer: Any) -> str:
    """Of ids, only as much as holds the last turn."""
    if isinstance(prompt, str):
        return prompt
    if tokenizer is None:
        raise TokenizerError("a prompt is text, or token ids together with tokenizer=")
    limit = len(prompt) if format.turn else 0
    return last_turn(format, prompt, lambda ids: Decoder(format, tokenizer).text(ids), limit)


def open_call(format: Format, prompt: str, tools: dict[str, Schema] | None) -> str:
    """The unfinished call in which the prompt ends, with its section's opener. Mostly nothing."""
    plan, turn = plan_for(format), open_turn(format, prompt) or ""
    section = next((one for one in plan.sections if one.start_of_calls.search(turn)), None)
    if section is None and not (format.messages and turn):
        needs_marker = all(one.is_marked for one in plan.sections)
        return turn if tools and not needs_marker and _is_unmarked_call(format, turn, tools) else ""
    parser = TurnParser(format, Start.UNDECIDED, keeps_roles=True)
    parser.finish("length", turn)
    assert parser.turn is not None
    cut = next((one for one in parser.turn.diagnostics if one.code.startswith("truncated")), None)
    call = turn[cut.start :] if cut else ""
    if parser.outline.in_reasoning or not is_unquoted(parser.turn.content or "", call):
        return ""
    is_a_message = format.messages and (
        not section or section.wraps_each_call or not section.openers
    )
    if is_a_message or not section or section.opener.match(call.lstrip()):
        return call
    is_call = cut and (cut.code == "truncated_call" or section.start_of_calls.search(call))
    style = section.calls[0].calls
    is_between_calls = parser.has_calls and section.closers and not section.wraps_each_call
    if is_between_calls:  # a section that other text follows has only lost its closer
        rest = turn[parser.extents()[-1][1] : cut.start if cut else None]
        is_between_calls = rest.strip() in ("", style.separator.strip())
    opener = call_markers(style).sections[0].opener
    return opener + call.lstrip(", ") if is_call or is_between_calls else ""


def _is_unmarked_call(format: Format, turn: str, tools: dict[str, Schema]) -> bool:
    """Until it names a declared tool, it may be the start of an answer in JSON."""
    if tools.keys().isdisjoint(re.findall(r"[\w.-]+", turn[:_LONGEST_HEAD])):
        return False
    parser = TurnParser(format, Start.UNDECIDED, tools)
    is_held = all(isinstance(event, CallStart | ArgumentsDelta) for event in parser.push(turn))
    parser.finish("length")
    return is_held and not parser.has_calls


def open_turn(format: Format, prompt: str) -> str | None:
    """What the prompt has of the assistant's turn. None if it does not end in one."""
    turn = prompt
    for opener in filter(None, (format.turn.rstrip(), *format.result_ends)):
        turn = turn.rpartition(opener)[2]
    return None if turn == prompt or any(stop in turn for stop in format.stops) else turn


def start_of_options(format: Format, options: Mapping[str, object]) -> Start:
    """The state in which the model's template leaves the reasoning, given these options."""
    for switches, start in ((format.closed_by, Start.CLOSED), (format.opened_by, Start.OPEN)):
        for key in switches:
            if key in options and options[key] in each(switches[key]):
                return start
    return start_of(format, None, None, None)


def last_turn(
    format: Format, ids: Sequence[int], decode: Callable[[Sequence[int]], str], limit: int
) -> str:
    """The end of a long prompt as text, back to the start of its last turn, or `limit` ids."""
    length = _SHORTEST_TAIL
    while not has_turns(format, text := decode(ids[-length:])) and length < min(len(ids), limit):
        length *= 16
    return text


def has_turns(format: Format, text: str) -> bool:
    markers = format.turn.rstrip(), *format.result_ends, *format.stops
    return any(marker in text for marker in markers if marker)


def start_shown(format: Format, prompt: str) -> Start | None:
    """None if the prompt does not end as the format's template ends it."""
    if (turn := open_turn(format, prompt)) is not None:
        if not turn.strip():
            return Start.UNDECIDED
        if turn.strip() == markers_of(format).reasoning_opener and not format.messages:
            return Start.OPEN  # as nearly every prompt that opens it
        parser = TurnParser(format, Start.UNDECIDED)
        parser.push(f"{turn}.")  # any text after a marker shows that it is whole
        return Start.OPEN if parser.outline.in_reasoning else Start.CLOSED
    # The prompt may be only an end, or its template may differ from the format's own.
    ending, markers = prompt[-256:].rstrip(), markers_of(format)
    for sides in markers.reasoning:
        for marker, start in zip(sides.stripped(), (Start.OPEN, Start.CLOSED), strict=True):
            if marker and ending.endswith(marker):
                return start
    openers = tuple(filter(None, [sides.opener.strip() for sides in markers.content]))
    if ending.endswith(openers):
        return Start.CLOSED
    resumes = any(stop in prompt for stop in format.stops) and not ending.endswith(format.stops)
    return Start.UNDECIDED if format.turn and resumes else None
