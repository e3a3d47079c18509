"""Arguments as one JSON object, passed on as written."""

from ..._core.description import Json
from ..._core.template import around
from ..call import WRAPPER_KEYS, BrokenCallError, Call, too_deep
from ..json_scan import CLOSED, TOO_DEEP, JsonScan
from ..machine import END, Edge, Machine, Reader
from ..patterns import BLANK, Pattern
from ..states import Expect
from .surroundings import Surroundings

_FIRST_KEY = Expect(*[Edge("wrapper", ahead=(BLANK, f'"{k}"'), target=k) for k in WRAPPER_KEYS])


class JsonBody:
    def __init__(self, body: Json, surroundings: Surroundings) -> None:
        opener, closer = map(surroundings.markup.marker, around(body.template, "json"))
        self.start: Pattern = opener.pattern or ("{",)
        self._open = Expect(Edge("open", (BLANK, *opener.pattern, BLANK, "{")))
        self._close = None
        if closer.pattern:
            self._close = Expect(Edge("close", (BLANK, *closer.pattern)))

    def read(self, machine: Machine, call: Call) -> Reader[bool]:
        if (yield self._open).kind != "open":
            return False
        yield from read_arguments(machine, call)
        call.complete = True
        if self._close is not None and (found := (yield self._close)).kind != "close":
            if found is END:
                raise BrokenCallError("the JSON element is not closed")
            call.report("missing_closer", "the JSON element is not closed")
        return True


def read_arguments(machine: Machine, call: Call) -> Reader[None]:
    """Stream the arguments object, whose `{` has been read."""
    if call.shape and (found := (yield _FIRST_KEY)).target and call.may_wrap(found.target):
        call.hold_for_unwrapping(found.target)
    call.unchecked = True
    machine.sink = call
    yield from scan_arguments(machine, call)


def scan_arguments(machine: Machine, call: Call) -> Reader[None]:
    """Send the inside of the arguments object to the machine's sink."""
    scan = JsonScan("{", is_body=True)
    found = yield scan
    if found is TOO_DEEP:
        raise too_deep()
    if found is not CLOSED or machine.text[machine.pos - 1] != "}":
        raise BrokenCallError("the arguments are not valid JSON")
    if scan.repaired:
        call.report("unescaped_control", "a control character in a JSON string was escaped")
