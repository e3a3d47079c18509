"""One call, from its head to its confirmation. Its JSON is written forward only."""

import os
from collections.abc import Callable

from ..._core import exact_json
from ..._core.description import Calls
from ..._core.events import ArgumentsDelta, CallAborted, CallEnd, CallStart, Code, Event, ToolCall
from ..._core.limits import MAX_DEPTH, MAX_HEADER
from ..._core.schema import UNKNOWN, Shape
from ..._validation import violation
from ..output import Output
from ..scan.deltas import arguments_deltas
from ..scan.machine import Machine
from ..scan.roles import Mark
from ..scan.rope import Rope

WRAPPER_KEYS = ("arguments", "input")
"""Undeclared keys under which models put all of a call's arguments."""

_ALPHANUMERIC = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


class BrokenCallError(Exception):
    """What is being read cannot be a whole call."""

    def __init__(self, reason: str, code: Code = "malformed_call") -> None:
        super().__init__(reason)
        self.code = code
        self.is_read_to_end = False


class NoCallError(BrokenCallError):
    """What looked like the start of a call is ordinary text."""


def too_deep() -> BrokenCallError:
    return BrokenCallError(f"a value is nested more than {MAX_DEPTH} deep", "limit_exceeded")


class Call:
    """Gathers a call's arguments, and is the sink for text that is already JSON."""

    __slots__ = (
        "_id", "_index", "_is_held", "_json", "_machine", "_members", "_output", "_start",
        "_wrapper", "complete", "event", "is_in_doubt", "is_suspect", "keys", "name", "shape",
        "style", "unchecked",
    )  # fmt: skip

    is_ready, escapes = True, False
    role: Mark = "json"

    def __init__(
        self, machine: Machine, output: Output, style: Calls, is_held: bool, is_in_doubt: bool
    ) -> None:
        """A held call sends no event until it is delivered. One in doubt may be ordinary text."""
        self._machine, self._output, self.style = machine, output, style
        self._is_held, self.is_in_doubt = is_held, is_in_doubt
        self._start = machine.base + machine.matched_from
        self._members = Rope("{")
        self._index: int | None = None
        self._wrapper: str | None = None
        self._id = self._json = self.name = ""
        self.shape = UNKNOWN
        self.keys: dict[str, None] = {}
        self.event: Callable[[str], Event] | None = None
        self.complete = False
        """Whether the body itself shows that no argument can be missing."""
        self.is_suspect = False
        """Whether it was read by a guess, which a missing required argument would prove wrong."""
        self.unchecked = False
        """Whether the arguments may be invalid JSON, or repeat a key."""

    def is_complete(self) -> bool:
        """Whether, with no closer to say so, it is still certain that no argument is missing."""
        declared = self.shape.properties
        if not declared:
            return self.complete or (not self.keys and self._output.declares(self.name))
        return self.complete or declared <= self.keys.keys()

    def written_last(self, length: int) -> str:
        return self._members.last(length)

    def report(
        self, code: Code, message: str, start: int | None = None, end: int | None = None
    ) -> None:
        """A diagnostic from `start`, or the call's start, to `end`, or to here."""
        start = self._start if start is None else start
        self._output.report(code, message, start, self._machine.offset if end is None else end)

    def open(self, name: str, id: str | None = None) -> None:
        if not name:
            raise BrokenCallError("the call names no tool")
        if len(name) > MAX_HEADER or (id and len(id) > MAX_HEADER):
            raise BrokenCallError(f"a name is over {MAX_HEADER} characters", "limit_exceeded")
        self.name, self._id = name, id or _new_id(self.style.id_length)
        self.shape = self._output.shape(name)
        if self._output.policy.stream_arguments and not (self._is_held or self._is_dropped()):
            # The brace goes at once: some clients would run a call whose arguments are empty.
            self.event = arguments_deltas(self._announce("{"))

    def is_declared(self, name: object) -> bool:
        return isinstance(name, str) and self._output.declares(name)

    def may_wrap(self, key: str) -> bool:
        return key in WRAPPER_KEYS and bool(self.shape) and not self.shape.member(key)

    def hold_for_unwrapping(self, key: str) -> None:
        """The first key is one that may wrap the rest, so nothing is sent until that is known."""
        self._wrapper, self.event = key, None

    def member(self, key: str) -> Shape:
        """The shape of an argument."""
        return self.shape if key in WRAPPER_KEYS and self.may_wrap(key) else self.shape.member(key)

    def write_key(self, key: str, value: str = "") -> None:
        """Begin an argument, with as much of its value as is known."""
        keys = self.keys
        if key in keys:
            self.unchecked = True
        elif key in WRAPPER_KEYS and not keys and self.may_wrap(key):
            self.hold_for_unwrapping(key)
        self.write(f"{', ' if keys else ''}{exact_json.quote(key)}: {value}")
        keys[key] = None

    def write_object(self, inside: str) -> None:
        """All the arguments at once: what stands between the braces of a JSON object."""
        for key in WRAPPER_KEYS:
            if inside.lstrip().startswith(f'"{key}"') and self.may_wrap(key):
                self.hold_for_unwrapping(key)
        self.unchecked = True
        if inside:
            self.write(inside)

    def write(self, text: str) -> None:
        self._members.add(text)
        if self.event is not None:
            events = self._output.events
            if events and type(last := events[-1]) is ArgumentsDelta and len(last.text) < 1024:
                last.text += text
            else:
                events.append(self.event(text))

    def keep(self, text: str) -> None:
        self._members.add(text)

    def seal(self) -> None:
        """The call has been read to its end. Raises if its arguments will not do."""
        self._json = self._arguments()
        required = self.shape.required if self.is_suspect else None
        if required and (missing := required - exact_json.load(self._json).keys()):
            raise BrokenCallError(f"the markup is damaged, and {min(missing)!r} is missing")

    def deliver(self) -> None:
        output, arguments = self._output, self._json
        if output.tools is not None and self.name not in output.tools:
            fate = "the call is dropped" if self._is_dropped() else "the call is delivered"
            self.report("unknown_tool", f"{self.name!r} is not a declared tool; {fate}")
            if self._is_dropped():
                return
        elif output.policy.validate:
            self._validate()
        output.add_call(ToolCall(self._id, self.name, arguments))
        if self._index is None:
            output.events.append(CallEnd(self._announce(arguments)))
        else:
            rest = "}" if self.event else arguments[1:]
            output.events += ArgumentsDelta(self._index, rest), CallEnd(self._index)

    def abort(self) -> None:
        if self._index is not None:
            self._output.events.append(CallAborted(self._index))

    def _validate(self) -> None:
        if reason := violation(self._json, (self._output.tools or {})[self.name]):
            self.report("invalid_arguments", f"arguments of {self.name!r}: {reason}")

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
        written = arguments = self._members.take() + "}"
        if self.unchecked:
            try:
                arguments = exact_json.clean(written)
            except ValueError as error:
                reason = getattr(error, "msg", error)
                raise BrokenCallError(f"the arguments are not valid JSON: {reason}") from None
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
        if len(members) > 1 or not isinstance(inner, dict):
            return arguments
        if inner and self.shape.properties.isdisjoint(inner):
            return arguments
        self.report("unwrapped_arguments", f"the arguments were wrapped in an undeclared {key!r}")
        return exact_json.dump(inner)


def _new_id(length: int) -> str:
    if not length:
        return f"call_{os.urandom(12).hex()}"
    return "".join([_ALPHANUMERIC[byte % len(_ALPHANUMERIC)] for byte in os.urandom(length)])
