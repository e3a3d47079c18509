"""Choosing among the repairs of a broken call.

The strict reader reads each edited text. A reading counts if it needs no other repair, and all that
it names is declared. If two differ, neither does.
"""

from collections.abc import Callable, Iterable
from heapq import nsmallest
from typing import NamedTuple

from ...._core import exact_json
from ...._core.events import Diagnostic, Span
from ...bodies.call import BrokenCallError, Call
from ...compile.calls import CallPlan, InSection
from ...output import Output
from ...repairs import Repair
from ...scan.edges import MATCH
from ...scan.machine import Machine, Reader
from ...scan.roles import Roles
from ...scan.sinks import NOWHERE
from ..calls import read_call
from . import edits, foreign
from .edits import Broken, Edit

_ROUNDS: tuple[dict[Repair, Callable[[Broken], Iterable[Edit]]], ...] = (
    {
        Repair.AS_STRING: edits.string_arguments,
        Repair.DOUBLED_MARKER: edits.doubled_markers,
        Repair.STRAY_MARKER: edits.stray_markers,
        Repair.DROPPED_MARKER: edits.dropped_markers,
    },
    {Repair.DROPPED_MARKER: edits.dropped_words},
    {Repair.ENVELOPE: foreign.envelope},
    {Repair.LOOSE_JSON: edits.loose_json},
    {Repair.FOREIGN: foreign.any_call},
)
"""The repairs of a round compete. A later round is tried only if the earlier ones find nothing."""

_MAX_EDITS = 40
"""Of one kind, for one call: those nearest to the fault."""

_HARMLESS = ("unescaped_control", "inexact_name", "empty_value")


class Reading(NamedTuple):
    repair: Repair
    edit: Edit
    calls: list[Call]
    end: int
    """How much of the broken text they take."""
    diagnostics: list[Diagnostic]
    text: str
    spans: list[Span]


def only_reading(broken: Broken, output: Output) -> Reading | None:
    for repairs in _ROUNDS if broken.is_marked else _ROUNDS[-1:]:
        readings = [
            reading
            for repair, propose in repairs.items()
            if output.allows(repair)
            for edit in nsmallest(_MAX_EDITS, propose(broken), key=lambda e: _distance(e, broken))
            if (reading := _read(broken, repair, edit, output.for_trial()))
        ]
        if readings:
            results = {str([(call.name, call.json) for call in one.calls]) for one in readings}
            return readings[0] if len(results) == 1 else None
    return None


def _distance(edit: Edit, broken: Broken) -> tuple[int, int]:
    return abs(edit.start - broken.fault), edit.start


def _read(broken: Broken, repair: Repair, edit: Edit, output: Output) -> Reading | None:
    text = broken.text[: edit.start] + edit.text + broken.text[edit.end :]
    section, calls = edit.section or broken.section, list[Call]()
    machine = Machine(NOWHERE, roles := Roles())

    def read() -> Reader[None]:
        while isinstance(found := (yield section.inside), CallPlan):
            calls.append((yield from read_call(machine, output, section, found)))
            if edit.section is None and (yield section.after_call) is MATCH:
                return
            if edit.section is None:
                break
        if found is not InSection.CLOSER or machine.pos < machine.end:
            raise BrokenCallError("a whole call")

    machine.record(0)
    machine.start(read())
    try:
        machine.finish(text, cut=False)
    except BrokenCallError:
        return None
    is_clean = all(found.code in _HARMLESS for found in output.diagnostics)
    if not (calls and is_clean and machine.offset >= edit.start + len(edit.text)):
        return None
    if not all(_is_sound(call, broken, repair, output) for call in calls):
        return None
    spans, added = roles.spans(text), range(edit.start, edit.start + len(edit.text))
    roles_of_added = {s.role for s in spans if s.start < added.stop and s.end > added.start}
    is_insertion = edit.text and edit.start == edit.end
    if is_insertion and roles_of_added != {"framing"}:  # it must not become part of a value
        return None
    end = machine.offset - len(text) + len(broken.text)
    return Reading(repair, edit, calls, end, output.diagnostics, text, spans)


def _is_sound(call: Call, broken: Broken, repair: Repair, output: Output) -> bool:
    if repair.level == "eager" and not call.fits_schema():
        return False
    if output.tools is not None and call.name not in output.tools:
        return False
    members, shape = exact_json.load(call.json), call.shape
    if not shape.required <= members.keys():
        return False
    if repair in (Repair.AS_STRING, Repair.ENVELOPE, Repair.FOREIGN):
        return True
    # A marker in the wrong place can leave markup in a name, a key or a value.
    is_declared = (
        repair.level == "eager" or not shape.properties or members.keys() <= shape.properties
    )
    return is_declared and not broken.section.pieces.is_in(f"{call.name} {call.json}")
