"""Arguments as one JSON object, passed on as written."""

from dataclasses import dataclass

from ..._core.description import Json
from ..._core.markers import value_sides
from ..repairs import Repair
from ..scan import END, MATCH, Edge, Expect, Kind, Machine, Reader, maybe
from ..scan.json_scan import CLOSED, TOO_DEEP, JsonScan
from ..scan.patterns import BLANK, Atom, Hole, Pattern, Run, optional
from .call import WRAPPER_KEYS, BrokenCallError, Call, too_deep
from .surroundings import Surroundings


@dataclass(slots=True)
class Brace(Kind):
    wrapper: str = ""  # its first key, if that is one which may wrap the rest


def braces(*before: Atom) -> list[Edge]:
    """The edges that open the arguments."""
    wrapped = [Edge(Brace(key), (*before, "{"), (BLANK, f'"{key}"')) for key in WRAPPER_KEYS]
    return [*wrapped, Edge(Brace(), (*before, "{"))]


class JsonBody:
    tags: tuple[Edge, ...] = ()

    def __init__(self, body: Json, surroundings: Surroundings) -> None:
        opener, closer = map(surroundings.markup.marker, value_sides(body))
        self.start: Pattern = opener.pattern or ("{",)
        self._open = Expect(*braces(BLANK, *opener.pattern, BLANK))
        surplus = optional(Hole("surplus", (Run(r"[}\]]", 1, 2),)), BLANK)
        self._close = maybe(BLANK, surplus, *closer.pattern) if closer.pattern else None

    def read(self, machine: Machine, call: Call) -> Reader[bool]:
        if type(brace := (yield self._open)) is not Brace:
            return False
        yield from read_arguments(machine, call, brace)
        call.complete = True
        if self._close is None:
            return True
        if (found := (yield self._close)) is END:
            raise BrokenCallError("the closer of the JSON")
        if found is not MATCH:
            call.repair(Repair.NO_CLOSER, "no closer after the JSON")
        elif machine.hole("surplus"):
            call.repair(Repair.SURPLUS_BRACKET, "a bracket too many", machine.match_offset)
        return True


def read_arguments(machine: Machine, call: Call, brace: Brace) -> Reader[None]:
    """Stream the arguments object, whose `{` has been read."""
    if brace.wrapper:
        call.hold_if_wrapper(brace.wrapper)
    call.unchecked = True
    machine.sink = call
    return scan_arguments(machine, call)


def scan_arguments(machine: Machine, call: Call) -> Reader[None]:
    """Send the inside of the arguments object to the machine's sink."""
    scan = JsonScan("{", is_body=True)
    found = yield scan
    if found is TOO_DEEP:
        raise too_deep()
    if found is not CLOSED or machine.text[machine.pos - 1] != "}":
        raise BrokenCallError("arguments in valid JSON")
    if scan.repaired:
        call.repair(Repair.RAW_CONTROL, "a raw control character in a JSON string")
