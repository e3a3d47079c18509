"""A JSON object that holds the tool's name beside its arguments."""

from ..._core import exact_json
from ..._core.description import Envelope
from ..call import BrokenCallError, Call, too_deep
from ..json_scan import CLOSED, TOO_DEEP, JsonScan
from ..machine import Edge, Machine, Reader
from ..patterns import BLANK, Hole, Pattern, Run, either
from ..sinks import Collector
from ..states import Expect
from .json_object import read_arguments, scan_arguments

_KEY: Pattern = (BLANK, '"', Hole("key", (Run(r'[^"\\]'),)), '"', BLANK, ":", BLANK)
_FIRST_KEY = Expect(Edge("key", (BLANK, "{", *_KEY)))
_NEXT_KEY = Expect(Edge("key", (BLANK, ",", *_KEY)), Edge("close", (BLANK, "}")))
_VALUE = Expect(Edge("opener", (Run(r'[\[{"]', 1, 1),)), Edge("word", (Run(r"[\w.+-]", 1),)))
_ARGUMENTS = Expect(
    Edge("object", ("{",)), Edge("empty", (either(("null",), ('""',), ("[]",), ('"{}"',)),))
)
_SYNONYMS = ("arguments", "parameters")
_HARMLESS_KEYS = ("type", "id")


class EnvelopeBody:
    def __init__(self, body: Envelope) -> None:
        keys = body.keys
        self._name_key, self._id_key = keys.get("name"), keys.get("id")
        self._argument_keys = (keys.get("json"), *_SYNONYMS)
        self._known_keys = {*keys.values(), *_HARMLESS_KEYS}
        self.start: Pattern = ("{", BLANK, '"')

    def read(self, machine: Machine, call: Call) -> Reader[bool]:
        found = yield _FIRST_KEY
        if found.kind != "key":
            return False
        if self._name_key is None:
            yield from _read_keyed(machine, call)
            return True
        members: dict[str | None, object] = {}
        early = Collector()  # arguments that come before the name
        arguments_key = None
        while found.kind == "key":
            key = machine.hole("key") or ""
            if key in self._argument_keys and arguments_key is None:
                arguments_key = key
                if self._name_key in members:
                    self._open(call, members)
                yield from _read_arguments(machine, call, early)
            elif key in members or key in (arguments_key, self._argument_keys[0]):
                raise BrokenCallError(f"the call gives its {key!r} twice")
            elif call.is_in_doubt and not call.name and key not in self._known_keys:
                raise BrokenCallError("the object is not a call")
            else:
                members[key] = yield from _read_value(machine)
            found = yield _NEXT_KEY
        if found.kind != "close":
            raise BrokenCallError("the call is not valid JSON")
        extras = members.keys() - self._known_keys
        if extras and arguments_key is None:
            raise BrokenCallError(f"the call has no {self._argument_keys[0]!r}")
        if not call.name:
            name = members.get(self._name_key)
            if call.is_in_doubt and arguments_key is None and not call.is_declared(name):
                raise BrokenCallError("the object is not a call")
            self._open(call, members)
            call.write_object(early.take())
        if misplaced := extras & {*_SYNONYMS, *call.shape.properties}:
            raise BrokenCallError(f"{min(map(str, misplaced))!r} stands beside the arguments")
        if extras:
            call.report("ignored_text", f"the call's member {min(map(str, extras))!r} is ignored")
        call.complete = True
        return True

    def _open(self, call: Call, members: dict[str | None, object]) -> None:
        name, id = members.get(self._name_key), members.get(self._id_key)
        if call.is_in_doubt and call.is_suspect and not call.is_declared(name):
            raise BrokenCallError("the object is not a call")
        call.open(name if type(name) is str else "", str(id) if isinstance(id, str) else None)


def _read_keyed(machine: Machine, call: Call) -> Reader[None]:
    """The rest of an object whose only key, just read, is the tool's name."""
    call.open(machine.hole("key") or "")
    yield from _read_arguments(machine, call, Collector())
    if (yield _NEXT_KEY).kind != "close":
        raise BrokenCallError("the call is not an object with one member")
    call.complete = True


def _read_arguments(machine: Machine, call: Call, early: Collector) -> Reader[None]:
    found = yield _ARGUMENTS
    if found.kind == "empty":
        return
    if found.kind != "object":
        raise BrokenCallError("the arguments are not a JSON object")
    if call.name:
        yield from read_arguments(machine, call)
    else:
        machine.sink = early
        yield from scan_arguments(machine, call)


def _read_value(machine: Machine) -> Reader[object]:
    found = yield _VALUE
    text = machine.matched() if found.kind in ("opener", "word") else ""
    if found.kind == "opener":
        machine.sink = inside = Collector()
        found = yield JsonScan(text)
        if found is TOO_DEEP:
            raise too_deep()
        text += inside.take() + (machine.text[machine.pos - 1] if found is CLOSED else "")
    try:
        value: object = exact_json.load(text)
    except ValueError:
        raise BrokenCallError("the call is not valid JSON") from None
    return value
