"""One call, from its head to its confirmation. Its JSON is written forward only."""

import re
from collections.abc import Callable

from ..._core import exact_json
from ..._core.description import Calls
from ..._core.events import ArgumentsDelta, CallAborted, CallEnd, CallStart, Code, ToolCall
from ..._core.exact_json import quote
from ..._core.limits import MAX_DEPTH, MAX_HEADER
from ..._core.schema import UNKNOWN, Shape
from ..._validation import violation
from ..output import Output
from ..repairs import Repair
from ..scan import Machine, Mark, Rope
from ..scan.sinks import NewEvent, arguments_deltas
from .ids import new_id

WRAPPER_KEYS = ("arguments", "input")
"""Undeclared keys under which models put all of a call's arguments."""

_JSON_IN_A_NAME = re.compile(r'\{\s*["}]')
_NAMESPACE_END = re.compile(r"[.:/]|__")
_AFTER_A_NAME = re.compile(r"(?:json|:\d+|\(\)|[\s<].*)\Z", re.DOTALL)


class BrokenCallError(Exception):
    """What is being read cannot be a whole call. By default, what was `found` is the next text."""

    def __init__(self, expected: str, code: Code = "malformed_call", *, found: str = "") -> None:
        super().__init__(expected)
        self.expected, self.code, self.found = expected, code, found
        self.call: Call | None = None
        self.is_read_to_end = False


class NoCallError(BrokenCallError):
    """What looked like the start of a call is ordinary text."""


class AmbiguousCallError(BrokenCallError):
    """It could also be read as written, so a repair may add a marker but take nothing out."""


class OpenValueError(BrokenCallError):
    """A value had not ended where its call seemed to. No repair can tell where it does."""


def too_deep() -> BrokenCallError:
    expected = f"values nested at most {MAX_DEPTH} deep"
    return BrokenCallError(expected, "limit_exceeded", found="a deeper one")


class Call:
    """Gathers a call's arguments, and is the sink for text that is already JSON."""

    __slots__ = (
        "_id", "_index", "_is_held", "_is_loose", "_machine", "_members", "_output", "_sent",
        "_start", "_wrapper", "bare_words", "body_start", "complete", "extent",
        "has_no_marker", "holds_markup", "is_guess", "json", "keep", "keys", "last_heads",
        "loose_ends", "may_be_text", "may_end_later", "missing", "name", "new_event", "shape",
        "style", "unchecked",
    )  # fmt: skip

    is_ready = True
    role: Mark = "json"

    def __init__(
        self,
        machine: Machine,
        output: Output,
        style: Calls,
        is_held: bool,
        is_untagged: bool,
        has_no_marker: bool,
    ) -> None:
        """A held call sends no event until it is delivered."""
        self._machine, self._output, self.style, self._is_held = machine, output, style, is_held
        self.has_no_marker = has_no_marker  # whether it lacks the markers that its format has
        self.may_be_text = is_untagged or has_no_marker
        self._start = machine.base + machine.matched_from
        self.body_start = machine.base + machine.pos
        self._members = Rope("{")
        self.keep: Callable[[str], None] = self._members.add
        self._index: int | None = None
        self._wrapper: str | None = None
        self._id = self.json = self.name = ""
        self.shape = UNKNOWN
        self.keys: dict[str, object] = {}
        self.new_event: NewEvent | None = None
        self.complete = False  # whether the body itself shows that no argument can be missing
        self.holds_markup = False  # whether a value holds markup that does not pair up
        self.may_end_later = False  # whether a value may go on after what seems the call's end
        self.last_heads: dict[str, int] | None = None
        """Where each key is last given, if that had to be looked up."""
        self.loose_ends: list[str] = []  # what values hold after a closer that they never opened
        self.bare_words: list[tuple[str, int, int]] = []
        """With their spans. They are reported at the end, since one may only lack its quote."""
        self._sent, self._is_loose = 1, False
        self.unchecked = False  # whether the arguments may be invalid JSON, or repeat a key

    def is_complete(self) -> bool:
        """Whether, with no closer to say so, it is still certain that no argument is missing."""
        declared = self.shape.properties
        if not declared:
            return self.complete or (not self.keys and self._output.declares(self.name))
        return self.complete or declared <= self.keys.keys()

    def report(
        self, code: Code, message: str, start: int | None = None, end: int | None = None
    ) -> None:
        """A diagnostic from `start`, or the call's start, to `end`, or to here."""
        start = self._start if start is None else start
        self._output.report(code, message, start, self._machine.offset if end is None else end)

    def repair(
        self, repair: Repair, found: str, start: int | None = None, end: int | None = None
    ) -> None:
        self._is_loose |= repair.level == "eager"
        self.may_end_later |= repair is Repair.NO_CLOSER
        start = self._start if start is None else start
        self._output.repair(repair, found, start, self._machine.offset if end is None else end)

    def open(self, name: str, id: str | None = None) -> None:
        if len(name) > MAX_HEADER or (id and len(id) > MAX_HEADER):
            expected = f"a name of at most {MAX_HEADER} characters"
            raise BrokenCallError(expected, "limit_exceeded", found="a longer one")
        output = self._output
        if name not in (output.tools or ()):
            name = self._undeclared(name)
        self.name, self._id = name, id or new_id(self.style.id_length)
        self.shape = output.shape(name)
        if output.policy.stream_arguments and not (self._is_held or self._is_dropped()):
            # The brace goes at once: some clients would run a call whose arguments are empty.
            self.new_event = arguments_deltas(self._announce("{"))

    def take_id(self, id: object) -> None:
        """One that the model may add, in the form that its ids have, unless another is sent."""
        if isinstance(id, str) and id.isascii() and id.isalnum():
            is_sent = self._output.policy.stream_arguments
            self._id = id if len(id) == self.style.id_length and not is_sent else self._id

    def _undeclared(self, name: str) -> str:
        if self.may_be_text and self._output.tools is not None:
            raise BrokenCallError("a declared tool")
        if not name or _JSON_IN_A_NAME.search(name):
            raise BrokenCallError("a tool's name", found=repr(name[:60]) if name else "none")
        if self._output.allows(Repair.INEXACT_NAME):
            bare = _AFTER_A_NAME.sub("", name)
            starts = [0, *[found.end() for found in _NAMESPACE_END.finditer(bare)]]
            meant = {bare[start:] for start in starts} & (self._output.tools or {}).keys()
            if len(meant) == 1:
                self.repair(Repair.INEXACT_NAME, f"the name {name!r} for {min(meant)!r}")
                return min(meant)
        return name

    def may_leave_out(self, key: str, shape: Shape) -> bool:
        """Whether an empty value stands for an argument that is not given."""
        if self._output.policy.recovery != "eager" or key in self.shape.required:
            return False
        return bool(shape.types) and "string" not in shape.types

    def violation(self) -> object:
        """Why the arguments do not fit the tool's schema, if they do not."""
        schema = (self._output.tools or {}).get(self.name)
        return "there is no such tool" if schema is None else violation(self.json, schema)

    def is_declared(self, name: object) -> bool:
        return isinstance(name, str) and self._output.declares(name)

    def may_wrap(self, key: str) -> bool:
        return key in WRAPPER_KEYS and bool(self.shape) and not self.shape.member(key)

    def hold_if_wrapper(self, key: str) -> None:
        """If the first key may wrap the rest, nothing is sent until that is known."""
        if self.may_wrap(key):
            self._wrapper, self.new_event = key, None

    def member(self, key: str) -> Shape:
        """The shape of an argument."""
        return self.shape if key in WRAPPER_KEYS and self.may_wrap(key) else self.shape.member(key)

    def write_key(self, key: str, value: str = "") -> None:
        """Begin an argument, with as much of its value as is known."""
        keys = self.keys
        if key in keys:
            self.unchecked = True
        elif key in WRAPPER_KEYS and not keys:
            self.hold_if_wrapper(key)
        self.write(f", {quote(key)}: {value}" if keys else f"{quote(key)}: {value}")
        keys[key] = None

    def write_object(self, inside: str) -> None:
        """All the arguments at once: what stands between the braces of a JSON object."""
        for key in WRAPPER_KEYS:
            if inside.lstrip().startswith(f'"{key}"'):
                self.hold_if_wrapper(key)
        self.unchecked = True
        if inside:
            self.write(inside)

    def write(self, text: str) -> None:
        self._members.add(text)
        if self.new_event and self._index is not None:
            events = self._output.events
            if events and type(last := events[-1]) is ArgumentsDelta and len(last.text) < 1024:
                last.text += text
            else:
                events.append(ArgumentsDelta(self._index, text))

    def seal(self, *, is_guess: bool) -> None:
        """The call has been read to its end. Raises if its arguments will not do."""
        self.json = self._arguments()
        if self._machine.roles is not None:
            self.extent = self._start, self._machine.offset
        self.is_guess = is_guess or self.holds_markup or self._output.is_repaired
        self.may_end_later |= self.holds_markup
        self.missing = self.shape.required.difference(self.keys)
        if self.is_guess and self.missing:
            raise BrokenCallError(f"the argument {min(self.missing)!r}", found="damaged markup")
        if self._is_loose and self.violation():
            raise BrokenCallError("arguments that fit the tool's schema", found="others")

    def take_over(
        self, broken: "Call | None", machine: Machine, output: Output, start: int
    ) -> None:
        """This second reading stands for a call that broke. Clients may have the start of that."""
        self._machine, self._output, self._start = machine, output, start
        if broken is None:
            return
        sent = broken._members.text() if broken.new_event else "{"
        if broken.name == self.name and self.json.startswith(sent) and broken._index is not None:
            self._index, self._id, self._sent = broken._index, broken._id, len(sent)
        else:
            broken.abort()

    @property
    def has_values(self) -> bool:
        return self._members.length() > 1

    @property
    def ends_in_string(self) -> bool:
        return self._members.last(200).rstrip("}] \t\r\n").endswith('"')

    def deliver(self) -> None:
        output, arguments = self._output, self.json
        output.has_met_calls = True
        if output.tools is not None and self.name not in output.tools:
            fault = f"{self.name!r} is not a declared tool"
            if self._is_dropped():
                names = ", ".join(list(output.tools)[:20]) or "no call"
                self.report("unknown_tool", f"{fault}; the call is dropped: expected {names}")
                output.content.drop_blank(self._machine.roles)
                return
            self.report("unknown_tool", f"{fault}; the call is delivered")
        elif output.policy.validate and (reason := self.violation()):
            self.report("invalid_arguments", f"arguments of {self.name!r}: {reason}")
        output.add_call(ToolCall(self._id, self.name, arguments))
        output.content.drop_blank(self._machine.roles)
        if self._machine.roles is not None:
            self._machine.roles.calls.append((output.calls[-1], *self.extent))
        if self._index is not None:
            rest = "}" if self.new_event else arguments[self._sent :]
            output.events += ArgumentsDelta(self._index, rest), CallEnd(self._index)
        elif output.policy.call_events:
            output.events.append(CallEnd(self._announce(arguments)))

    def abort(self) -> None:
        if self._index is not None:
            self._output.events.append(CallAborted(self._index))

    def _is_dropped(self) -> bool:
        output = self._output
        return output.policy.drop_unknown_tools and not output.declares(self.name)

    def _announce(self, arguments: str) -> int:
        output = self._output
        self._index = index = output.next_index
        output.next_index += 1
        output.events += CallStart(index, self._id, self.name), ArgumentsDelta(index, arguments)
        return index

    def _arguments(self) -> str:
        written = arguments = self._members.text() + "}"
        if self.unchecked:
            try:
                arguments, self.keys = exact_json.clean_object(written)
            except ValueError as error:
                at = max(getattr(error, "pos", 0) - 10, 0)
                found = f"{written[at : at + 40]!r} ({getattr(error, 'msg', error)})"
                raise BrokenCallError("arguments in valid JSON", found=found) from None
            if arguments is not written and self._output.is_repaired:
                raise OpenValueError("each argument once", found="one twice, in damaged markup")
            if arguments is not written:
                self.report("repeated_key", "a key is repeated; its last value stands")
        return arguments if self._wrapper is None else self._unwrapped(arguments, self._wrapper)

    def _unwrapped(self, arguments: str, key: str) -> str:
        members = exact_json.load(arguments)
        inner = members[key]
        if isinstance(inner, str) and not exact_json.is_too_deep(inner):
            try:
                inner = exact_json.load(inner)
            except ValueError:
                return arguments
        is_object = len(members) == 1 and isinstance(inner, dict)
        if not is_object or (inner and self.shape.properties.isdisjoint(inner)):
            return arguments
        self.repair(Repair.WRAPPED, f"all the arguments inside an undeclared {key!r}")
        self.keys = inner
        return exact_json.dump(inner)
