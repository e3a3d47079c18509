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
from ..scan import MATCH, NOWHERE, OTHER, Expect, Kind, Machine, Until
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
    machine = Machine(NOWHERE)
    machine.text, machine.end, machine.unended = text, len(text), False
    if isinstance(plan, RegionPlan):
        parts = _read_regions(plan, machine, start)
    else:
        parts = _read_messages(plan, machine, start)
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


def _find(state: Expect | Until, machine: Machine) -> Kind | None:
    """None for a misspelling."""
    found = state.scan(machine)
    return None if found is not OTHER and machine.edge.misspelt else found


def _read_prose(state: Until, machine: Machine) -> tuple[str, Kind | None]:
    """The text, and the marker that ends it, unless a quotation or a sentence could hold that."""
    start = machine.pos
    if (found := _find(state, machine)) is None:
        return "", None
    prose, matched = machine.text[start : machine.matched_from], machine.matched()
    is_in_sentence = prose.endswith((" ", "(")) and not matched[:1].isspace()
    return prose, None if is_in_sentence or not is_unquoted(prose, matched) else found


def _read_regions(plan: RegionPlan, machine: Machine, start: Start) -> Parts | None:
    inside, reasoning, begin, answer_start = None, "", 0, 0
    if start is Start.OPEN:
        if plan.after_prompt:
            plan.after_prompt.scan(machine)
        inside, begin = plan.reasoning, machine.pos
        plan.repeated_opener.scan(machine)
    elif start is Start.UNDECIDED and plan.format.reasoning:
        if isinstance(found := _find(plan.first, machine), ReasoningOpener):
            inside, begin = found.inside, machine.pos
        elif found is not OTHER:
            return None
    if inside is not None:
        if machine.pos > begin or plan.doubled_opener.scan(machine) is MATCH:
            return None
        reasoning, found = _read_prose(inside, machine)
        if not isinstance(found, ReasoningCloser):
            return None
        answer_start = machine.pos
        if found.trail:
            found.trail.scan(machine)
    if plan.answer and not _find(plan.answer, machine):
        return None
    if plan.at_start.scan(machine) is not OTHER:
        return None
    content, found = _read_prose(plan.content, machine)
    if found is InProse.END_OF_ANSWER:
        end, found = machine.pos, _find(plan.content, machine)
        found = found if machine.matched_from == end else None
    parts = Parts(reasoning, content, begin, answer_start, machine.matched_from, [])
    return parts if isinstance(found, Block) else None


def _read_messages(plan: MessagePlan, machine: Machine, start: Start) -> Parts | None:
    """At most one message of reasoning, and then one of content."""
    texts, begin, answer_start = dict[Kind, str](), 0, 0
    header: Kind | None = Header.REASONING if start is Start.OPEN else InProse.FRAMING
    while not isinstance(header, Block):
        is_first = not texts and start is not Start.CLOSED
        found: Kind | None = MATCH if header is InProse.FRAMING else None
        if header is Header.REASONING and is_first and plan.doubled_opener.scan(machine) is OTHER:
            begin = machine.pos
            texts[header], found = _read_prose(plan.reasoning, machine)
        elif header is Header.ANSWER and header not in texts:
            texts[header], found = _read_prose(plan.text, machine)
        if found is not MATCH:
            return None
        if is_first and header is not Header.ANSWER:
            answer_start = machine.pos
        header = _find(plan.header, machine)
        header = None if machine.edge in plan.unknown_headers else header
    reasoning, content = texts.get(Header.REASONING, ""), texts.get(Header.ANSWER, "")
    return Parts(reasoning, content, begin, answer_start, machine.matched_from, [])
