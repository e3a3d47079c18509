"""One tag per argument, with a raw value."""

from ..._core.description import Params
from ..._core.schema import Shape, Types
from ..._core.template import around, holes
from ..call import BrokenCallError, Call, unescape
from ..json_scan import CLOSED, MUST_ESCAPE, JsonScan
from ..machine import END, Edge, Expect, Machine, Reader, Until
from ..patterns import BLANK, Run, either
from ..sinks import Collector
from ..values import ANY_JSON, NOT_STRING, STRING, RawValue, admits_string, is_text, literal, typed
from .literals import WORDS, from_python
from .surroundings import Surroundings

_JSON_OPENER = Expect(Edge("opener", (BLANK, Run(r'[\[{"]', 1, 1))))
_GUESSED: Types = NOT_STRING | STRING
_MARKS = dict.fromkeys(("string", "str", "true"), STRING) | dict.fromkeys(
    (*NOT_STRING, "false"), ANY_JSON
)


class ParamsBody:
    def __init__(self, body: Params, surroundings: Surroundings) -> None:
        markup = surroundings.markup
        head, closer = map(markup.marker, around(body.template, "value"))
        self.start = head.opening
        self._guesses = "is_string" in holes(body.template)
        self._as_python = body.as_python
        self._next = Expect(Edge("param", (BLANK, *head.pattern)))
        self._guard = self._guarded = None
        if body.guard:
            opener, guard_closer = around(body.guard, "value")
            self._guard = Expect(Edge("guard", (opener,)))
            self._guarded = Until(
                Edge("close", (guard_closer,), closer.pattern), special=MUST_ESCAPE
            )

        follows = (BLANK, either(head.opening, *surroundings.after, markup.end))
        lead = closer.lead or closer.trail or body.separator

        def recoveries() -> list[Edge]:
            """Ways for a value to end without its closer."""
            return [
                Edge("param", head.pattern, lead=lead),
                *[Edge("ending", *ending, lead=lead, peek=True) for ending in surroundings.endings],
            ]

        self._inline = Until(
            Edge("close", closer.pattern, follows, closer.lead), *recoveries(), special=MUST_ESCAPE
        )

        # A value that opens on a line of its own closes on one, so tags within its lines are data
        # unless the call plainly goes on or ends there.
        self._own_line = self._in_lines = None
        if head.trail and closer.lead:
            closes = (closer.lead + str(closer.pattern[0]), *closer.pattern[1:])
            self._own_line = Expect(
                Edge("empty", ahead=(*closes, *follows)), Edge("line", (head.trail,))
            )
            call_ends = either(*[ending[0] for ending in surroundings.endings])
            self._in_lines = Until(
                Edge("close", closes, follows),
                Edge(
                    "close",
                    closer.pattern,
                    (BLANK, call_ends, BLANK, either(*surroundings.after, markup.end)),
                ),
                Edge("closer and param", (*closer.pattern, BLANK, *head.pattern)),
                *recoveries(),
                special=MUST_ESCAPE,
            )

    def read(self, machine: Machine, call: Call) -> Reader[bool]:
        found = yield self._next
        if found.kind != "param":
            return False
        while found.kind.endswith("param"):
            found = yield from self._read_param(machine, call)
            if found.kind == "close":
                found = yield self._next
        return True

    def _read_param(self, machine: Machine, call: Call) -> Reader[Edge]:
        """Read the value of the head just matched, and return the edge that ended it."""
        key = unescape(call.style, machine.hole("key") or "")
        shape = call.member(key)
        types = self._types(machine, call, shape)
        call.write_key(key)
        state = self._inline
        if self._own_line and self._in_lines and (yield self._own_line).kind == "line":
            state = self._in_lines
        start = machine.offset
        if self._guard and self._guarded and (yield self._guard).kind == "guard":
            types = STRING if admits_string(types) else types
            machine.sink = value = RawValue(call, types)
            yield self._guarded
        else:
            value = RawValue(call, types)
        if not types.isdisjoint(("array", "object")) and (text := (yield from _json(machine))):
            value.write(text)
        machine.sink = value
        while True:
            found = yield state
            if found is END:
                raise BrokenCallError(f"the value of {key!r} is not closed")
            if not found.kind.endswith("param") or self._begins_param(machine, call, found, state):
                break
            value.write(machine.matched())
        if found.kind in ("param", "ending"):
            call.report("missing_closer", f"the value of {key!r} is not closed", start)
        if value.streaming:
            call.write('"')
        else:
            text = value.held.take()
            call.write(self._python(text, shape, types) or typed(call, text, shape, types, start))
        return found

    def _python(self, text: str, shape: Shape, types: Types) -> str | None:
        """The JSON for a value of an admitted type that is spelled the Python way."""
        if not self._as_python or is_text(types) or shape.enumerates(text):
            return None
        if text in WORDS:
            return literal(WORDS[text], types.intersection(self._as_python))
        bare = text if "string" in types else text.strip()
        if bare[:1] not in ("[", "{") or bare[-1].isspace() or literal(bare, types):
            return None
        kind = "array" if bare[0] == "[" else "object"
        if kind not in types or (kind not in self._as_python and "string" in types):
            return None
        return literal(from_python(bare) or "", types)

    def _types(self, machine: Machine, call: Call, shape: Shape) -> Types:
        mark = machine.hole("type") or machine.hole("is_string")
        if mark is None or mark == "any":
            return shape.types or (_GUESSED if self._guesses else STRING)
        mark = mark.partition("[")[0]  # as in `array[string]`
        if mark.lower() not in _MARKS:
            call.report("ignored_text", f"{mark[:40]!r} is no type", machine.match_offset)
        return _MARKS.get(mark.lower(), ANY_JSON)

    def _begins_param(self, machine: Machine, call: Call, found: Edge, state: Until) -> bool:
        """Whether a head inside an open value starts the next argument, or is only text."""
        key = unescape(call.style, machine.hole("key") or "")
        apart = found.kind == "closer and param" or machine.matched()[0].isspace()
        if key in call.keys:
            return False
        if key in call.shape.properties:
            return apart or state is self._inline
        if apart and call.shape.properties:
            message = f"the tag for {key!r}, which is not declared, is read as part of a value"
            call.report("ambiguous_value", message, machine.match_offset)
            return False
        return apart


def _json(machine: Machine) -> Reader[str]:
    """Read the JSON value that begins here, so that markers in its strings are data.

    If it turns out not to be JSON, consume nothing.
    """
    if (yield _JSON_OPENER).kind != "opener":
        return ""
    opener = machine.matched()
    machine.sink = inside = Collector()
    found = yield JsonScan(opener[-1])
    if found is CLOSED:
        return opener + inside.take() + machine.text[machine.pos - 1]
    machine.unread(opener + inside.take())
    return ""
