"""Reading one call, from just after its head to its closer."""

from ..._core.escapes import unescaped
from ..bodies.call import BrokenCallError, Call, NoCallError
from ..compile.calls import AfterBody, CallPlan, SectionPlan
from ..output import Output
from ..scan.edges import MATCH, OTHER, Kind
from ..scan.machine import Machine, Reader
from ..scan.sinks import NOWHERE


def name_in_head(machine: Machine, output: Output, plan: CallPlan) -> str:
    """The tool that the head names, which has just matched."""
    name = machine.hole("name")
    if name is not None:
        name = unescaped(plan.calls, name).strip()
        is_self_closing = name.endswith("/") and not output.declares(name)
        return name[:-1] if is_self_closing else name
    id = (machine.hole("id") or "").strip()
    for name in plan.names_in(id):
        if output.declares(name):
            return name
    return id if output.declares(id) else next(plan.names_in(id), "")


def read_call(
    machine: Machine,
    output: Output,
    section: SectionPlan,
    plan: CallPlan,
    *,
    is_held: bool = False,
    is_bare: bool = False,
) -> Reader[Call]:
    """The whole call, not yet delivered. One that `is_bare` lacks its section's opener."""
    has_no_marker = is_bare and not plan.head.pattern
    call = Call(machine, output, plan.calls, is_held, not section.is_tagged or has_no_marker)
    call.is_suspect = is_bare or not plan.bodies
    found: Kind = OTHER
    try:
        if plan.is_named_in_head:
            _open(machine, output, plan, call)
        for body in plan.bodies:
            if (yield from body.read(machine, call)):
                break
        if not call.name:
            raise BrokenCallError("the call is not readable")
        if plan.bodies and (found := (yield plan.close)) is not MATCH:
            found = yield from _read_other_ending(machine, section, plan, call, found)
        call.seal()
        if has_no_marker:  # only now is it known to be a call
            call.report("missing_opener", "the call has no opener")
    except BrokenCallError as fault:
        call.abort()
        if call.is_in_doubt and not call.name:
            raise NoCallError(str(fault)) from None
        fault.is_read_to_end = not plan.bodies or found is MATCH
        raise
    finally:
        machine.sink = NOWHERE
    return call


def _open(machine: Machine, output: Output, plan: CallPlan, call: Call) -> None:
    id = machine.hole("id") if "id" in machine.edge.holes else None
    call.open(name_in_head(machine, output, plan), id and id.strip())
    if "number" in machine.edge.holes and not (machine.hole("number") or "0").isdigit():
        call.report("ignored_text", "the call's number is no number")


def _read_other_ending(
    machine: Machine, section: SectionPlan, plan: CallPlan, call: Call, found: Kind
) -> Reader[Kind]:
    """Raise unless what follows the arguments, instead of a closer, shows a whole call."""
    while found is AfterBody.SURPLUS_BRACE and call.complete:
        call.is_suspect = True
        call.report("stray_marker", "a surplus brace is removed", machine.match_offset)
        found = yield plan.close
    if found is MATCH:
        return found
    if call.complete and not plan.closer.pattern:
        is_cut_at_comma = machine.cut and machine.text[machine.pos : machine.end].strip() == ","
        is_whole = found is not AfterBody.MORE_MEMBERS and (section.is_list or not is_cut_at_comma)
    elif section.is_a_message and found in (AfterBody.STOP, AfterBody.OUTER_CLOSER):
        is_whole = plan.may_be_empty or call.is_complete()
    elif is_whole := _implies_closer(call, found):
        call.report("missing_closer", f"the call to {call.name!r} is not closed")
    if not is_whole:
        raise BrokenCallError("the call is not closed where its arguments end")
    return found


def _implies_closer(call: Call, found: Kind) -> bool:
    match found:
        case AfterBody.OUTER_CLOSER:
            return True
        case AfterBody.NEXT_CALL:
            call.is_suspect = True  # the model may have begun the call again
            return bool(call.keys) or call.is_complete()
        case AfterBody.STOP:
            return call.is_complete()
    return False
