"""The reasoning and the content before the calls."""

from functools import lru_cache
from typing import NamedTuple

from ..._core.events import ToolCall
from ..._core.schema import Schema
from ..._core.template import each
from ..compile.kinds import Block, Header, InProse, ReasoningCloser, ReasoningOpener
from ..compile.messages import MessagePlan
from ..compile.plan import Plan
from ..compile.regions import RegionPlan
from ..outline import Start
from ..output import Policy
from ..quotation import is_unquoted
from ..repair.attempts import find_attempt
from ..scan import MATCH, OTHER, Kind
from ..scan.states import Found
from .calls import ExactCalls, NoLaneError


class Parts(NamedTuple):
    """A turn, with the offsets of its `Outline`."""

    reasoning: str
    content: str
    reasoning_start: int
    answer_start: int
    calls_start: int
    calls: list[ToolCall]


def read_exact(
    plan: RegionPlan | MessagePlan,
    text: str,
    start: Start,
    tools: dict[str, Schema] | None,
    policy: Policy,
) -> Parts | None:
    needs_reader = policy.validate or policy.open_call or policy.recovery == "eager"
    lane = None if needs_reader else _calls_of(plan)
    if lane is None or not text.endswith(lane.endings):
        return None
    if isinstance(plan, RegionPlan):
        parts = _read_regions(plan, text, start)
    else:
        parts = _read_messages(plan, text, start)
    if parts is None or (tools and find_attempt(parts.content, tools)):
        return None
    return parts if lane.read(text, parts.calls_start, tools, parts.calls) else None


@lru_cache(maxsize=256)
def _calls_of(plan: Plan) -> ExactCalls | None:
    format, section = plan.format, plan.sections[0] if plan.sections else None
    if not (section and section.is_marked and section.is_tagged) or section.is_list:
        return None
    style = section.calls[0].calls
    between = each(format.messages.separator)[0] if format.messages else style.separator
    ends = [end + stop for end in ("", format.end) for stop in ("", *format.stops)]
    try:
        return ExactCalls(style, between, ends)
    except NoLaneError:
        return None


def _ends(text: str, start: int, marker: Found) -> bool:
    """Whether the marker surely ends this prose: no quotation and no sentence could hold it."""
    prose, matched = text[start : marker.start], text[marker.start : marker.end]
    if prose.endswith((" ", "(")) and not matched[:1].isspace():
        return False
    return is_unquoted(prose, matched)


def _read_regions(plan: RegionPlan, text: str, start: Start) -> Parts | None:
    inside, reasoning, begin, answer_start, at = None, "", 0, 0, 0
    if start is Start.OPEN:
        inside, begin = plan.reasoning, plan.after_prompt.skip(text, 0) if plan.after_prompt else 0
        if plan.repeated_opener.skip(text, begin) > begin:
            return None
    elif start is Start.UNDECIDED and plan.format.reasoning and (found := plan.first.find(text, 0)):
        if not isinstance(found.kind, ReasoningOpener):
            return None
        inside, begin = found.kind.inside, found.end
    if inside is not None:
        found = None if plan.doubled_opener.find(text, begin) else inside.find(text, begin)
        if not (found and isinstance(found.kind, ReasoningCloser) and _ends(text, begin, found)):
            return None
        reasoning, answer_start = text[begin : found.start], found.end
        at = found.kind.trail.skip(text, found.end) if found.kind.trail else found.end
    if plan.answer and (found := plan.answer.find(text, at)):
        if found.kind is not MATCH:
            return None
        at = found.end
    found = None if plan.at_start.find(text, at) else plan.content.find(text, at)
    if not (found and _ends(text, at, found)):
        return None
    calls = plan.content.find(text, found.end) if found.kind is InProse.END_OF_ANSWER else found
    if not (calls and isinstance(calls.kind, Block) and calls.start in (found.start, found.end)):
        return None
    return Parts(reasoning, text[at : found.start], begin, answer_start, calls.start, [])


def _read_messages(plan: MessagePlan, text: str, start: Start) -> Parts | None:
    """At most one message of reasoning, and then one of content."""
    texts, begin, at, answer_start = dict[Kind, str](), 0, 0, 0
    kind: Kind | None = Header.REASONING if start is Start.OPEN else None
    while kind or (found := plan.header.find(text, at)):
        if not kind and found:
            answer_start = answer_start if texts or start is Start.CLOSED else at
            if isinstance(found.kind, Block):
                reasoning, content = texts.get(Header.REASONING, ""), texts.get(Header.ANSWER, "")
                return Parts(reasoning, content, begin, answer_start, at, [])
            kind, at = OTHER if found.edge in plan.unknown_headers else found.kind, found.end
        is_first = not texts and start is not Start.CLOSED
        if kind is Header.REASONING and is_first and not plan.doubled_opener.find(text, at):
            found, begin = plan.reasoning.find(text, at), at
            answer_start = found.end if found else 0
        elif kind is Header.ANSWER and kind not in texts:
            found = plan.text.find(text, at)
        elif kind is not InProse.FRAMING:
            return None
        if kind is not InProse.FRAMING:
            if not (found and found.kind is MATCH and _ends(text, at, found)):
                return None
            texts[kind], at = text[at : found.start], found.end
        kind = None
    return None
