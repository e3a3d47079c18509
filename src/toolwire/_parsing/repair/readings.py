"""Choosing among the repairs of a broken call.

The strict reader reads each edited text. A reading counts if it needs no other repair, and all that
it names is declared. If two differ, neither does.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from heapq import nsmallest
from typing import NamedTuple, TypeAlias

from ..._core.events import Diagnostic, Span
from ..._core.exact_json import dump, load
from ..bodies.call import BrokenCallError, Call
from ..compile.calls import CallPlan, InSection, SectionPlan
from ..output import Output
from ..repairs import Repair
from ..scan import MATCH, NOWHERE, Machine, Reader, Roles
from . import edits, foreign
from .edits import Broken, Edit

_ROUNDS: tuple[dict[Repair, Callable[[Broken], Iterable[Edit]]], ...] = (
    {Repair.MISSPELT: edits.misspelt_markers},
    {
        Repair.AS_STRING: edits.string_arguments,
        Repair.DOUBLED_MARKER: edits.doubled_markers,
        Repair.STRAY_MARKER: edits.stray_markers,
        Repair.DROPPED_MARKER: edits.dropped_markers,
    },
    {Repair.DROPPED_MARKER: edits.dropped_words},
    {Repair.ENVELOPE: foreign.envelope},
    {Repair.MISSPELT_NAME: edits.misspelt_names},
    {Repair.LOOSE_JSON: edits.loose_json},
    {Repair.FOREIGN: foreign.any_call},
)
"""The repairs of a round compete. A later round is tried only if the earlier ones find nothing."""

_MAX_EDITS = 40  # of one kind, for one call: those nearest to the fault

_ADDING = Repair.MISSPELT, Repair.MISSPELT_NAME, Repair.DROPPED_MARKER, Repair.LOOSE_JSON
_HARMLESS = ("unescaped_control", "inexact_name", "empty_value")


class Reading(NamedTuple):
    repair: Repair
    edit: Edit
    calls: list[Call]
    end: int  # how much of the broken text they take
    diagnostics: list[Diagnostic]
    text: str
    spans: list[Span]

    def copy_roles(self, roles: Roles, raw: str, start: int, end: int) -> None:
        """Onto the `raw` text. The edited one holds the same pieces in order, but for a few."""
        roles.forget(start)
        ends, respelt, position = [(0, start)], None, 0
        for span in self.spans:
            piece = self.text[span.start : span.end]
            piece = piece.rstrip() if respelt else piece
            reach = len(piece) + 8 if span.role == "framing" and not respelt else self.end
            if (at := raw.find(piece, position, min(position + reach, self.end))) >= 0:
                roles.mark(respelt or "framing", start + position, start + at)
                position, respelt = at + len(piece), None
                roles.mark(span.role, start + at, start + position)
                ends.append((span.end, start + position))
            elif span.role == "value":
                respelt = span.role
        for call in self.calls:
            own_end = ends[bisect_left(ends, (call.extent[1] + 1, 0)) - 1][1]
            call.extent = start, end if call is self.calls[-1] else own_end
            start = own_end


CallReader: TypeAlias = Callable[[Machine, Output, SectionPlan, CallPlan], Reader[Call]]


def only_reading(broken: Broken, read_call: CallReader) -> Reading | None:
    for repairs in _ROUNDS[-1:] if broken.fault is None else _ROUNDS:
        readings = [
            reading
            for repair, propose in repairs.items()
            if broken.output.allows(repair) and (repair in _ADDING or not broken.is_ambiguous)
            for edit in nsmallest(_MAX_EDITS, propose(broken), key=lambda e: _distance(e, broken))
            if (reading := _read(broken, repair, edit, read_call))
        ]
        if readings:
            results = {
                dump([[call.name, load(call.json)] for call in one.calls]) for one in readings
            }
            is_sure = len(results) == 1 and not _may_swallow(readings[0])
            return readings[0] if is_sure else None
    return None


def _may_swallow(reading: Reading) -> bool:
    """Whether a marker that it adds may belong earlier, as for the value `ls,wait:5`."""
    return reading.repair is Repair.DROPPED_MARKER and any(
        key in call.shape.properties and key not in call.keys
        for call in reading.calls
        for key in re.findall(r", ?(\w+)[:=]", call.json)
    )


def _distance(edit: Edit, broken: Broken) -> tuple[int, int]:
    return abs(edit.start - (broken.fault or 0)), edit.start


def _read(broken: Broken, repair: Repair, edit: Edit, read_call: CallReader) -> Reading | None:
    output, rest = broken.output.for_trial(), "" if edit.section else broken.text[edit.end :]
    text = broken.text[: edit.start] + edit.text + rest
    section, calls = edit.section or broken.section, list[Call]()
    machine = Machine(NOWHERE, roles := Roles())

    def read() -> Reader[None]:
        while isinstance(found := (yield section.inside), CallPlan):
            calls.append((yield from read_call(machine, output, section, found)))
            if edit.section is None:
                if (yield section.after_call) is MATCH:
                    return
                break
        if found is not InSection.CLOSER or machine.pos < machine.end:
            raise BrokenCallError("a whole call")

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
    if section.is_a_message and not (broken.text[edit.end :].strip() or calls[-1].is_complete()):
        return None  # the model stopped in a marker, and no closer says that the call was over
    spans = roles.spans(text)
    old, quotes = broken.text[edit.start : edit.end], broken.section.pieces.quotes
    if old.strip() in quotes or (edit.text in quotes and not calls[0].shape.properties):
        return None
    if _may_alter_a_value(old, repair, edit, text, spans):
        return None
    end = machine.offset - len(edit.text) + edit.end - edit.start
    return Reading(repair, edit, calls, end, output.diagnostics, text, spans)


def _may_alter_a_value(old: str, repair: Repair, edit: Edit, text: str, spans: list[Span]) -> bool:
    """What is added must not join a value, nor leave what remains of a marker at a value's end."""
    start, end = edit.start, edit.start + len(edit.text)
    values = [span for span in spans if span.role == "value"]
    after = "".join([text[s.start : s.end][:40] for s in values if s.start == end])
    before = "".join([text[s.start : s.end][-40:] for s in values if s.end == start])
    # In `<key|tea`, the bar may be the value's first character or the marker's last.
    if after and edit.text == f"{old}>":
        return True
    closer = not edit.text and re.search(r"</([^<>]+)>", old)
    if closer and text[:start].rstrip().removesuffix(old.strip()).rstrip().endswith(
        f"<{closer[1]}>"
    ):
        return True  # a value that would be blank may be this closer
    roles = {span.role for span in spans if span.start < end and span.end > start}
    is_insertion = edit.text and (not old or repair is Repair.MISSPELT_NAME)
    edges = (before[-1:] + after[:1]).replace("'", '"')
    remains = {"<", ">"} & {*before, *after} or {'"', "|"} & {*edit.text} & {*edges}
    return bool(is_insertion and (roles != {"framing"} or remains))


def _is_sound(call: Call, broken: Broken, repair: Repair, output: Output) -> bool:
    if repair.level == "eager" and call.violation():
        return False
    if output.tools is not None and call.name not in output.tools:
        return False
    members, shape = call.keys, call.shape
    if call.missing:
        return False
    if repair in (Repair.AS_STRING, Repair.ENVELOPE, Repair.FOREIGN):
        return True
    # A marker in the wrong place can leave markup in a name, a key or a value.
    is_declared = (
        repair.level == "eager" or not shape.properties or members.keys() <= shape.properties
    )
    return is_declared and not broken.section.pieces.is_in(f"{call.name} {call.json}")
