"""A JSON object that holds the tool's name beside its arguments.

{"name": "find", "arguments": {"q": "tea"}}
"""

from enum import Enum, auto

from ..._core import exact_json
from ..._core.description import Envelope, Keywords
from ..repairs import Repair
from ..scan import MATCH, Collector, Edge, Expect, Kind, Machine, Mark, Reader, maybe
from ..scan.json_scan import CLOSED, TOO_DEEP, JsonScan
from ..scan.patterns import BLANK, Hole, Pattern, Run, either
from .call import BrokenCallError, Call, too_deep
from .json_object import Brace, braces, read_arguments, scan_arguments
from .literals import LiteralBody
from .surroundings import Surroundings


class _Next(Kind, Enum):
    BRACE = auto()
    NO_ARGUMENTS = auto()
    WORD = auto()


def _quoted(quote: str) -> Pattern:
    return (quote, Hole("member", (Run(rf"[^{quote}\\]"),)), quote)


def _keys(quotes: str) -> tuple[Expect, Expect]:
    """The first key, and the next or the object's end."""
    keys = [(BLANK, *_quoted(quote), BLANK, ":", BLANK) for quote in quotes]
    firsts, nexts = ([Edge(MATCH, (BLANK, mark, *key)) for key in keys] for mark in "{,")
    return Expect(*firsts), Expect(*nexts, Edge(_Next.BRACE, (BLANK, "}")))


_FIRST_KEY, _NEXT_KEY = _keys('"')
_VALUE = Expect(Edge(MATCH, (Run(r'[\[{"]', 1, 1),)), Edge(_Next.WORD, (Run(r"[\w.+-]", 1),)))
_EMPTY = either(("null",), ('""',), ('"{}"',))
_ARGUMENTS = Expect(*braces(), Edge(_Next.NO_ARGUMENTS, (_EMPTY,)))
_SYNONYMS = ("arguments", "parameters")
_HARMLESS_KEYS = ("type", "id")

Members = dict[str | None, object]


class EnvelopeBody:
    tags: tuple[Edge, ...] = ()
    _first_key, _next_key = _FIRST_KEY, _NEXT_KEY

    def __init__(self, body: Envelope, surroundings: Surroundings) -> None:
        keys = body.keys
        self._name_key, self._id_key = keys.get("name"), keys.get("id")
        self._head_keys = {self._name_key, self._id_key} - {None}  # what a call's first event needs
        self._argument_keys = (keys.get("json"), *_SYNONYMS)
        self._known_keys = {*keys.values(), *_HARMLESS_KEYS}
        self.start: Pattern = ("{", BLANK, '"')
        known = [(quote + key + quote,) for key in sorted(self._known_keys) for quote in "\"'"]
        after = *surroundings.after, ("]",), (",", BLANK, "{", BLANK, either(*known))
        self._after = maybe(ahead=(BLANK, either(*after)))

    def read(self, machine: Machine, call: Call) -> Reader[bool]:
        if (yield self._first_key) is not MATCH:
            return False
        yield from (self._read_members if self._name_key else _read_keyed)(machine, call)
        call.complete = True
        return True

    def _read_members(self, machine: Machine, call: Call) -> Reader[None]:
        members: Members = {}
        early = Collector("json")  # arguments that come before the name or the id
        arguments_key = None
        found: Kind = MATCH
        while found is MATCH:
            key = machine.hole("member") or ""
            if key in self._argument_keys and arguments_key is None:
                arguments_key = key
                if self._head_keys <= members.keys():
                    self._open(call, members)
                yield from self._read_arguments(machine, call, early)
            elif key in members or key in (arguments_key, self._argument_keys[0]):
                raise BrokenCallError(f"one {key!r}", found="two")
            elif call.may_be_text and not call.name and key not in self._known_keys:
                raise BrokenCallError("a call")
            else:
                role: Mark = "name" if key == self._name_key else "framing"
                members[key] = yield from self._read_value(machine, role)
            found = yield self._next_key
        if found is not _Next.BRACE:
            is_guess = call.has_no_marker or (call.may_be_text and not call.is_declared(call.name))
            if arguments_key is None or is_guess or (yield self._after) is not MATCH:
                raise BrokenCallError("`,` or `}` in the call's JSON")
            call.repair(Repair.ENVELOPE_BRACE, "no `}` after the arguments", machine.offset)
        self._finish(call, members, None if arguments_key is None else early.take())

    def _read_arguments(self, machine: Machine, call: Call, early: Collector) -> Reader[None]:
        return _read_arguments(machine, call, early)

    def _read_value(self, machine: Machine, role: Mark) -> Reader[object]:
        found = yield _VALUE
        text = machine.matched() if found is MATCH or found is _Next.WORD else ""
        if found is MATCH:
            machine.sink = inside = Collector(role)
            found = yield JsonScan(text)
            if found is TOO_DEEP:
                raise too_deep()
            text += inside.take() + (machine.text[machine.pos - 1] if found is CLOSED else "")
        try:
            value: object = exact_json.load(text)
        except ValueError:
            raise BrokenCallError("a value in valid JSON") from None
        return value

    def _finish(self, call: Call, members: Members, arguments: str | None) -> None:
        extras = members.keys() - self._known_keys
        if extras and arguments is None:
            raise BrokenCallError(repr(self._argument_keys[0]), found=repr(min(map(str, extras))))
        if not call.name:
            name = members.get(self._name_key)
            is_bare = call.has_no_marker or not call.is_declared(name)
            if call.may_be_text and arguments is None and is_bare:
                raise BrokenCallError("a call")
            self._open(call, members)
            call.write_object(arguments or "")
        call.take_id(members.get("id"))
        if misplaced := extras & {*_SYNONYMS, *call.shape.properties}:
            expected = f"{min(map(str, misplaced))!r} inside the arguments"
            raise BrokenCallError(expected, found="it beside them")
        if extras:
            call.repair(Repair.NOISE, f"a member {min(map(str, extras))!r} beside the name")

    def _open(self, call: Call, members: Members) -> None:
        name, id = members.get(self._name_key), members.get(self._id_key)
        if call.has_no_marker and not call.is_declared(name):
            raise BrokenCallError("a call")
        call.open(name if type(name) is str else "", str(id) if isinstance(id, str) else None)


class PythonEnvelopeBody(EnvelopeBody):
    """`{'name': 'find', 'arguments': {'q': 'tea'}}`. JSON is read too."""

    _first_key, _next_key = _keys("'\"")
    _string = Expect(*[Edge(MATCH, _quoted(quote)) for quote in "'\""])
    _brace = maybe("{")

    def __init__(self, body: Envelope, surroundings: Surroundings) -> None:
        super().__init__(body, surroundings)
        self.start, self._literals = ("{", BLANK, Run("['\"]", 1, 1)), LiteralBody(Keywords())

    def _read_arguments(self, machine: Machine, call: Call, early: Collector) -> Reader[None]:
        if call.name and (yield self._brace) is MATCH:
            yield from self._literals.read_arguments(machine, call, "{")
            return
        yield from self._literals.read_value(machine, value := Collector("value"), 1)
        if not (arguments := value.take()).startswith("{"):
            raise BrokenCallError("the arguments as a dict")
        early.write(arguments[1:-1])

    def _read_value(self, machine: Machine, role: Mark) -> Reader[object]:
        if (yield self._string) is not MATCH:
            raise BrokenCallError("a string without escapes")
        machine.mark(role, *machine.hole_span("member"))
        return machine.hole("member")


def _read_keyed(machine: Machine, call: Call) -> Reader[None]:
    """The rest of `{"find": {"q": "tea"}}`, whose only key has just been read."""
    machine.mark("name", *machine.hole_span("member"))
    if call.may_be_text and not call.is_declared(machine.hole("member")):
        raise BrokenCallError("a call")
    call.open(machine.hole("member") or "")
    yield from _read_arguments(machine, call, Collector("json"))
    if (yield _NEXT_KEY) is not _Next.BRACE:
        raise BrokenCallError("`}` after the arguments")


def _read_arguments(machine: Machine, call: Call, early: Collector) -> Reader[None]:
    found = yield _ARGUMENTS
    if not isinstance(found, Brace):
        if found is not _Next.NO_ARGUMENTS:
            raise BrokenCallError("the arguments as a JSON object")
    elif call.name:
        yield from read_arguments(machine, call, found)
    else:
        machine.sink = early
        yield from scan_arguments(machine, call)
