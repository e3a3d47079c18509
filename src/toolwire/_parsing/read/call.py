"""Reading one call, from just after its head to its closer, and checking that it ends there."""

import re

from ..._core.escapes import unescaped
from ..bodies.call import BrokenCallError, Call, NoCallError, OpenValueError
from ..bodies.nesting import Nested
from ..compile.calls import AfterBody, CallPlan, SectionPlan
from ..output import Output
from ..repairs import Repair
from ..scan import END, MATCH, NOWHERE, OTHER, Kind, Machine, Reader
from ..scan.misspelling import MASKS

_MAX_SURPLUS = 8  # brackets too many that are a slip; more are a model that loops
_ONLY_SPELLED = re.compile(rf"(?:\s*+[^\s{MASKS}]{{1,60}}+[{MASKS}])++\s*+")
_ANOTHER_LIST = re.compile(r"\s*\]\s*\[\s*\{")
_END_OF_A_STRING = re.compile(
    r"""\A\]?["']|\A[^{(]*["']\s*(?:[})]|,\s*"\w+"\s*:)|"\s*\}+[\]\s]*\Z"""
)


def name_in_head(machine: Machine, output: Output, plan: CallPlan) -> str:
    """The tool that the head names, which has just matched."""
    name = machine.hole("name")
    if name is not None:
        name = unescaped(plan.calls, name).strip()
        is_self_closing = name.endswith("/") and not output.declares(name)
        return name[:-1] if is_self_closing else name
    id, likeliest = (machine.hole("id") or "").strip(), ""
    for regex in plan.ids:
        if found := regex.fullmatch(id):
            if output.declares(found[1]):
                return found[1]
            likeliest = likeliest or found[1]
    return id if output.declares(id) else likeliest


def read_call(
    machine: Machine,
    output: Output,
    section: SectionPlan,
    plan: CallPlan,
    is_bare: bool = False,
    name: str = "",
    *,
    is_held: bool = False,
) -> Reader[Call]:
    """The whole call, not yet delivered. One that `is_bare` lacks its section's opener.

    A `name` is that of a head which was not matched whole.
    """
    has_no_marker = is_bare and not plan.head.pattern
    call = Call(machine, output, plan.calls, is_held, not section.is_tagged, has_no_marker)
    found: Kind = OTHER
    try:
        if name:
            call.open(name)
        elif plan.is_named_in_head:
            _open(machine, output, plan, call)
        for body in plan.bodies:
            if (yield from body.read(machine, call)):
                break
        else:
            if not call.name:
                raise BrokenCallError(f"a call such as {section.example!r}")
            if plan.bodies:
                yield from _read_after_repeated_head(machine, output, plan, call)
        if plan.bodies and (found := (yield plan.close)) is not MATCH:
            found = yield from _read_other_ending(machine, output, section, plan, call, found)
            if machine.cut and section.closers and output.has_repairs:
                raise BrokenCallError("the closer of the calls")  # a cut confirms no repaired turn
        call.seal(is_guess=has_no_marker or not plan.bodies)
        if has_no_marker:  # only now is it known to be a call
            call.repair(Repair.NO_OPENER, "a call with no opener")
    except BrokenCallError as fault:
        if call.may_be_text and not call.name:
            raise NoCallError(fault.expected) from None
        fault.call, fault.is_read_to_end = call, not plan.bodies or found is MATCH
        raise
    finally:
        machine.sink = NOWHERE
    return call


def check_end(
    machine: Machine, output: Output, section: SectionPlan, call: Call, *, is_closed: bool = False
) -> Reader[None]:
    """Raise if what follows a call shows that it is not whole. Otherwise nothing is consumed."""
    try:
        has_prose = section.value_tags and (
            call.may_end_later or (yield section.next_or_end) is not MATCH
        )
        takes_no_repair = call.missing or output.policy.recovery == "none"
        if (has_prose or takes_no_repair) and section.goes_on and not is_closed:
            is_closed = (yield section.goes_on) is MATCH or machine.cut  # a cut is no slip
            output.has_repairs |= not is_closed
        if has_prose:
            yield from _check_prose(machine, output, section, call)
        elif call.holds_markup and section.start_of_calls.search(machine.recorded(call.body_start)):
            raise OpenValueError("each quote in a string to be escaped", found="a call inside one")
        if takes_no_repair and section.goes_on and not is_closed:
            raise BrokenCallError("the closer of the calls")
        if takes_no_repair and output.is_repaired:
            raise BrokenCallError("a call with all its markers", found="a slip")
    except BrokenCallError as fault:
        fault.call = call
        fault.is_read_to_end = bool(fault.found) and not isinstance(fault, OpenValueError)
        raise


def _check_prose(
    machine: Machine, output: Output, section: SectionPlan, call: Call
) -> Reader[None]:
    """A raw value may spell the end of its own call. Then its real closer is still to come.

    The next call shows that it did not, unless this one holds loose markup or the start of a call.
    A cut shows it only in a turn that is exactly as the template writes it.
    """
    body = machine.recorded(call.body_start)
    is_unsure = call.may_end_later or section.start_of_calls.search(body)
    start, depth, may_open, machine.sink = machine.offset, 0, not is_unsure, NOWHERE
    while section.value_tags and (found := (yield section.value_tags)) is not END:
        if found is MATCH and (output.is_rest_checked or not is_unsure):
            break
        is_lone = found is Nested.CLOSER_THEN_TEXT and not machine.may_be_mention()
        if not depth and (found is Nested.CLOSER or is_lone):
            raise OpenValueError("one end of the call", found="a second, after text")
        may_open, machine.pos = may_open or found is MATCH, machine.pos + (found is MATCH)
        depth = depth + may_open if found is Nested.OPENER else max(depth - 1, 0)
    output.is_rest_checked |= found is END
    # As in `a = "</call>"` and `b = "<call>"`, where the next call is its text too.
    after = section.closer.sub("", machine.recorded(start), 1)[:1]
    is_quoted = after in ('"', "'", "`") and body.count(after) % 2
    # So it is, in ids, where the markers between the two are spelled in ordinary tokens.
    is_quoted |= bool(_ONLY_SPELLED.fullmatch(machine.recorded(start)))
    if machine.cut:
        is_at_closer = not depth and section.value_closer.match(machine.text, machine.pos)
        if is_unsure or is_quoted or is_at_closer or output.has_repairs:
            raise OpenValueError("the rest of the call")
    machine.read_again(start)
    if is_quoted and found is MATCH:
        raise OpenValueError("the end of the call", found="its closers between quotes")


def _open(machine: Machine, output: Output, plan: CallPlan, call: Call) -> None:
    id = machine.hole("id") if "id" in machine.holes else None
    name = name_in_head(machine, output, plan)
    tools = output.tools or ()
    # `to=findcommentary` has lost the marker between two words of the head.
    if name not in tools and any(name.removesuffix(word) in tools for word in plan.words):
        raise BrokenCallError("a marker after the tool's name", found=repr(name))
    call.open(name, id and id.strip())
    if plan.before_name and _names_another(machine.matched(), plan.before_name, name):
        raise BrokenCallError("one tool's name", found=repr(machine.matched()[:120]))
    if "number" in machine.holes and not (machine.hole("number") or "0").isdigit():
        call.repair(Repair.NOISE, "a call's number that is no number")


def _names_another(head: str, before_name: str, name: str) -> bool:
    """In `to=find to=remove`, the second is not just a word that means nothing."""
    return not all(later.lstrip().startswith(name) for later in head.split(before_name)[2:])


def _read_after_repeated_head(
    machine: Machine, output: Output, plan: CallPlan, call: Call
) -> Reader[None]:
    """No body follows the head. If the same head does, that is a stutter and not a second call."""
    if (yield plan.repeated_head) is not MATCH:
        return
    if name_in_head(machine, output, plan) != call.name:
        machine.unmatch()
        return
    call.repair(Repair.DOUBLED_MARKER, "the call's head twice", machine.match_offset)
    for body in plan.bodies:
        if (yield from body.read(machine, call)):
            return


def _read_other_ending(
    machine: Machine, output: Output, section: SectionPlan, plan: CallPlan, call: Call, found: Kind
) -> Reader[Kind]:
    """Raise unless what follows the arguments shows a whole call."""
    for _ in range(_MAX_SURPLUS if call.complete else 0):
        if found is not AfterBody.SURPLUS_BRACKET:
            break
        call.repair(Repair.SURPLUS_BRACKET, "a bracket too many", machine.match_offset)
        found = yield plan.close
    if found is AfterBody.CLOSER_ALONE:
        # Outside a section only the end may follow, so that wait is for required arguments alone.
        expected = call.shape.properties if section.closers else call.shape.required
        if not expected.issubset(call.keys) and (yield plan.more_arguments) is MATCH:
            raise BrokenCallError(f"all the arguments before {plan.after_body_text}")
        return MATCH
    if found is MATCH:
        return found
    if call.complete and not plan.closer.pattern:
        is_cut_at_comma = machine.cut and machine.text[machine.pos : machine.end].strip() == ","
        is_whole = found is not AfterBody.MORE_MEMBERS and (section.is_list or not is_cut_at_comma)
        is_alone = found is OTHER or (found is AfterBody.NEXT_CALL and section.closers)
        if call.has_no_marker and is_alone:
            raise BrokenCallError("a marker before or after the call")
        is_unmarked = found is OTHER or (found is AfterBody.LIST_END and call.ends_in_string)
        if is_unmarked and (yield from _string_goes_on(machine, output, section, call)):
            raise BrokenCallError("each quote in a string to be escaped")
    elif section.is_a_message and found in (AfterBody.STOP, AfterBody.OUTER_CLOSER):
        is_whole = plan.may_be_empty or call.is_complete()
    elif is_whole := _implies_closer(machine, plan, call, found):
        call.repair(Repair.NO_CLOSER, f"no closer after the call to {call.name!r}")
    if not is_whole:
        raise BrokenCallError(plan.after_body_text if call.has_values else plan.after_head_text)
    return found


def _string_goes_on(
    machine: Machine, output: Output, section: SectionPlan, call: Call
) -> Reader[bool]:
    """After `{"code": "if (c == "}`, the rest, `") x"}`, shows that the string had not ended."""
    start, machine.sink = machine.offset, NOWHERE
    yield section.up_to_markup if call.ends_in_string else section.rest_of_paragraph
    rest = machine.recorded(start)
    is_unsure = machine.cut and section.closers and ('"' in rest or output.has_repairs)
    goes_on = _END_OF_A_STRING.search(rest) and not _ANOTHER_LIST.match(rest)
    if not machine.go_back_within_limit(start) or is_unsure or goes_on:
        return True
    machine.cut = False  # it is met again, after this prose
    return False


def _implies_closer(machine: Machine, plan: CallPlan, call: Call, found: Kind) -> bool:
    closer = plan.closer.text
    if closer and not call.complete and closer in machine.recorded(call.body_start):
        return False  # it has changed places with a value's closer
    if found is AfterBody.NEXT_CALL:  # the model may have begun the call again
        return bool(call.keys) or call.is_complete()
    return found is AfterBody.OUTER_CLOSER or (found is AfterBody.STOP and call.is_complete())
