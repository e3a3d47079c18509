"""One tag per argument, with a raw value: `<parameter=q>tea</parameter>`."""

import re
from itertools import product

from ..._core.description import Params
from ..._core.escapes import unescaped
from ..._core.exact_json import quote
from ..._core.schema import UNKNOWN, Shape, Types
from ..._core.template import holes
from ..repairs import Repair
from ..scan import MATCH, OTHER, Collector, InString, Kind, Machine, Reader, Rope, maybe
from ..scan.json_scan import CLOSED, JsonScan
from ..scan.patterns import BLANK, Run
from .call import AmbiguousCallError, BrokenCallError, Call
from .literals import WORDS, from_loose, from_python
from .param_states import InValue, LineBreak, ParamStates
from .surroundings import Surroundings
from .value_end import ValueEnd
from .values import ANY_JSON, NOT_STRING, STRING, RawValue, admits_string, literal, typed

_JSON_OPENER = maybe(BLANK, Run(r'[\[{"]', 1, 1))
_MARKUP_IN_A_KEY = re.compile(r"</|\n|<.*>")
_WHOLE, _CLOSER, _NEXT, _LF = InValue.WHOLE, InValue.CLOSER, InValue.NEXT, LineBreak.LF
_HEADS = (_WHOLE, InValue.NEXT, InValue.HEAD, InValue.NEXT_IN_LINE)
_CLOSERS = (InValue.CLOSER, InValue.CLOSER_IN_LINE)
_CONTAINERS = frozenset({"array", "object"})
MARKS = dict.fromkeys(("string", "str", "true"), STRING) | dict.fromkeys(
    (*NOT_STRING, "false"), ANY_JSON
)


class ParamsBody:
    def __init__(self, body: Params, surroundings: Surroundings) -> None:
        self._states = ParamStates(body, surroundings)
        self.start = self._states.head.opening
        self.tags, self.closer = self._states.outside, self._states.closer.pattern
        self._mark = next((h for h in holes(body.template) if h in ("type", "is_string")), None)
        self._as_python = body.as_python
        self._untyped = NOT_STRING | STRING if self._mark == "is_string" else STRING

    def read(self, machine: Machine, call: Call) -> Reader[bool]:
        found = yield self._states.next
        if found not in _HEADS:
            return False
        while found in _HEADS:
            key = _key(machine, call)
            mark = machine.hole(self._mark) if self._mark else None
            if mark is None or mark == "any":
                shape = call.member(key)
                types = shape.types or self._untyped
            else:
                types = MARKS.get(mark) or self._loosely_marked(machine, call, mark)
                shape = UNKNOWN if types is STRING else call.member(key)
            if found is _WHOLE:
                text = machine.hole("value") or ""
                if types <= STRING:
                    call.write_key(key, quote(text))
                else:
                    start = machine.hole_span("value")[0]
                    call.write_key(key, self._typed(call, text, shape, types, start))
                found = yield self._states.next
                continue
            found = yield from self._read_value(machine, call, key, shape, types)
            if found in _CLOSERS:
                found = yield self._states.next
        if call.loose_ends:
            self._check_loose_ends(call)
        return True

    def _read_value(
        self, machine: Machine, call: Call, key: str, shape: Shape, types: Types
    ) -> Reader[Kind]:
        """Read the value of the head just matched, and return what follows it."""
        states, head = self._states, machine.match_span
        state = states.inline
        if states.lines and machine.text.startswith(states.head.trail, machine.pos):
            state, machine.pos = states.lines[_LF], machine.pos + len(states.head.trail)
        elif states.lines and type(found := (yield states.line_break)) is LineBreak:
            if found is LineBreak.AFTER_SIGN:
                raise AmbiguousCallError("a line break after a tag", found=repr(machine.matched()))
            state = states.lines[found]
            if found is not _LF:
                call.repair(Repair.NOISE, "more than a line feed after a tag", machine.match_offset)
        start = machine.offset
        is_guarded = states.guard is not None and (yield states.guard[0]) is MATCH
        is_string = types <= STRING or (is_guarded and admits_string(types))
        is_optional = not is_string and call.may_leave_out(key, shape)
        if not is_optional:
            call.write_key(key, '"' if is_string else "")
        value = InString(call) if is_string else RawValue(call, types, Rope())
        if states.guard and is_guarded:
            machine.sink = value
            yield states.guard[1]
        elif not (is_string or _CONTAINERS.isdisjoint(shape.types or types)):
            value.write((yield from _read_json(machine)))
        machine.sink = value
        if (found := (yield state)) is _CLOSER:
            found = OTHER  # before a head it would have been `NEXT`
        elif found is not _NEXT:
            end = ValueEnd(machine, call, states, state, key, range(*head))
            found = yield from end.find(found, start)
            if end.holds_markup and isinstance(value, RawValue) and not admits_string(types):
                text = value.held.text()
                if not (literal(text, types) or from_python(text.strip())):
                    raise BrokenCallError(f"the value of {key!r}", found="markup inside it")
        if type(value) is not RawValue or value.streaming:
            call.write('"')
        elif not is_optional:
            call.write(self._typed(call, value.held.take(), shape, types, start))
        elif (text := value.held.take()).strip():
            call.write_key(key, self._typed(call, text, shape, types, start))
        else:
            call.repair(Repair.EMPTY_VALUE, f"no value for the optional {key!r}", start)
        return found

    def _check_loose_ends(self, call: Call) -> None:
        """In `<k>tea</>2</>`, the `2` may be an argument that has lost its head."""
        missing = sorted(call.shape.properties - call.keys.keys())
        for text, key in product(call.loose_ends, missing):
            types, states = call.shape.member(key).types, self._states
            # Of a head with several markers, the rest would still be there.
            is_text = admits_string(types) and not states.last_of_head
            fits = text.startswith(states.gap) and (is_text or literal(text, types))
            if fits or re.search(rf"\b{re.escape(key)}\b[\"'<>]", text[: len(key) + 60]):
                expected = f"one {self._states.closer_text!r} for each argument's tag"
                raise AmbiguousCallError(expected, found=f"a second, after {text[-40:]!r}")

    def _typed(self, call: Call, text: str, shape: Shape, types: Types, start: int) -> str:
        json = self._python(text, shape, types) if self._as_python else None
        return json or typed(call, text, shape, types, start)

    def _python(self, text: str, shape: Shape, types: Types) -> str | None:
        """The JSON for a value of an admitted type that is spelled the Python way."""
        if text in WORDS and not shape.enumerates(text):
            return literal(WORDS[text], types.intersection(self._as_python))
        bare = text if "string" in types else text.strip()
        if bare[:1] not in ("[", "{") or bare[-1].isspace() or literal(bare, types):
            return None
        kind = "array" if bare[0] == "[" else "object"
        if kind not in types or (kind not in self._as_python and "string" in types):
            return None
        return None if shape.enumerates(text) else literal(from_loose(bare) or "", types)

    def _loosely_marked(self, machine: Machine, call: Call, mark: str) -> Types:
        mark = mark.partition("[")[0]  # as in `array[string]`
        if mark.lower() not in MARKS:
            span = machine.hole_span(self._mark or "")
            call.repair(Repair.NOISE, f"{mark[:40]!r} for a type", *span)
        return MARKS.get(mark.lower(), ANY_JSON)


def _key(machine: Machine, call: Call) -> str:
    key = machine.hole("key") or ""
    if call.style.escapes:
        key = unescaped(call.style, key)
    if key.isidentifier() or key in call.shape.properties:
        return key
    if key.strip() in call.shape.properties:
        call.repair(Repair.NOISE, "spaces around a key", *machine.hole_span("key"))
        return key.strip()
    # It has run on into its value, or taken in a sign that its tag has twice.
    runs_on = re.split(r"""[\s<=:"']""", key.lstrip(">="))[0] in call.shape.properties
    if not key or runs_on or _MARKUP_IN_A_KEY.search(key):
        machine.unmatch()  # it may hold the start of the next call
        raise BrokenCallError("an argument's name", found=repr(key[:40]))
    return key


def _read_json(machine: Machine) -> Reader[str]:
    """Read the JSON value that begins here, so that markers in its strings are data.

    If it turns out not to be JSON, consume nothing.
    """
    if (yield _JSON_OPENER) is not MATCH:
        return ""
    opener, start = machine.matched(), machine.match_offset
    machine.sink = inside = Collector("json")
    found = yield JsonScan(opener[-1])
    if found is CLOSED:
        machine.mark("json", start, machine.offset)
        return opener + inside.take() + machine.text[machine.pos - 1]
    machine.go_back(start)
    return ""
