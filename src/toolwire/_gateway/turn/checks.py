"""The model's output, held to the request's constraint. A backend can ignore a grammar silently."""

import json
from contextlib import suppress

import jsonschema  # noqa: F401 - loaded now, and not while streams wait
import regex

from ..._core.events import (
    ArgumentsDelta,
    CallAborted,
    CallEnd,
    CallStart,
    ContentDelta,
    Diagnostic,
    Event,
    ReasoningDelta,
    Turn,
)
from ..._protocols.encoder import custom_input
from ..._protocols.parts import broke_off
from ..._validation import InvalidValue, UnusableSchema, violation
from ..errors import GatewayError
from ..json_bytes import dump
from ..metrics import Metrics
from ..offload import HelperPool, TooCostlyError
from ..task import JsonObject
from .constraint import Constraint
from .restart import BROKEN

_SMALL_PRODUCT = (
    100_000  # of the lengths of text and schema: each part of one may meet each other's
)
_UNBOUNDED_KEYWORDS = (b'"pattern', b'Ref"', b'"$ref"', b'"unevaluated')


class Checker:
    """Raises rather than pass events that would let a client run a call that it must not."""

    def __init__(self, constraint: Constraint, helpers: HelperPool, metrics: Metrics) -> None:
        self._constraint, self._helpers, self._metrics = constraint, helpers, metrics
        self.warnings: list[str] = []
        self.diagnostics: list[Diagnostic] = []
        self._name = ""
        self._arguments: list[str] = []
        self._withdrawn = 0

    async def check(self, events: list[Event], *, by_length: bool = False) -> None:
        """Check the events that one piece of text decided. Some may be taken out."""
        if len(events) == 1:  # nearly always it only adds text
            event = events[0]
            if type(event) is ContentDelta or type(event) is ReasoningDelta:
                return
            if type(event) is ArgumentsDelta:
                self._arguments.append(event.text)
                event.index -= self._withdrawn
                return
        self._withdraw_repaired(events)
        for event in events:
            if type(event) is Diagnostic:
                self.diagnostics.append(event)
                self._metrics.diagnostics.labels(event.code).inc()
        for event in events:
            match event:
                case ArgumentsDelta(_, text):
                    self._arguments.append(text)
                case CallStart(index, _, name):
                    self._name, self._arguments = name, []
                    self._check_start(index, name)
                case CallEnd():
                    await self._check_call(self._name, "".join(self._arguments))
                    self._metrics.calls.inc()
                # No protocol can take a call back. Only `length` tells a client not to run it.
                case CallAborted() if not by_length:
                    raise self._error("broken_call", broke_off(self._name))

    def _withdraw_repaired(self, events: list[Event]) -> None:
        """A repair may begin a call again. If its first start is still here, no client needs it."""
        kept: list[Event] = []
        start = None
        for position, event in enumerate(events):
            if (
                isinstance(event, CallAborted)
                and start is not None
                and _is_repair(events, position)
            ):
                kept[start:] = [each for each in kept[start:] if type(each) is Diagnostic]
                self._withdrawn, start = self._withdrawn + 1, None
                continue
            if isinstance(event, CallStart):
                start = len(kept)
            if isinstance(event, CallStart | ArgumentsDelta | CallEnd | CallAborted):
                event.index -= self._withdrawn
            kept.append(event)
        events[:] = kept

    async def invalid(self, turn: Turn) -> dict[int, str]:
        """What is wrong with each call that a client could not run, by its position."""
        constraint, reasons = self._constraint, {}
        for position, call in enumerate(turn.tool_calls):
            if call.name not in constraint.choice.names:
                names = ", ".join(constraint.choice.names[:20])
                reasons[position] = f"{call.name!r} was not called: expected one of {names}"
                continue
            with suppress(TooCostlyError):
                fault = await self._violation(call.arguments, constraint.schemas[call.name])
                if isinstance(fault, InvalidValue):
                    reason = f"its arguments do not fit the schema {fault}"
                    reasons[position] = f"{call.name!r} was not called: {reason}"
        return reasons

    async def check_turn(self, turn: Turn) -> None:
        """For a turn that the model ended by itself."""
        schema = self._constraint.task.answer_schema
        if turn.tool_calls:
            return
        if self._constraint.choice.mode == "required":
            raise self._breach("it makes no call, and tool_choice requires one")
        if schema is not None:
            try:
                json.loads(turn.content or "", parse_constant=int)  # int refuses NaN and Infinity
            except (ValueError, RecursionError):
                raise self._breach("the answer is not JSON, as the request requires") from None
            await self._check_value("the answer", turn.content or "", schema)

    def _check_start(self, index: int, name: str) -> None:
        constraint = self._constraint
        if constraint.limits_calls and name not in constraint.choice.names:
            raise self._breach(f"it calls {name!r}, which tools and tool_choice do not allow")
        if index and not constraint.task.parallel_tool_calls:
            raise self._breach("it makes a second call, and parallel calls are forbidden")

    async def _check_call(self, name: str, arguments: str) -> None:
        alias = self._constraint.task.aliases.get(name)
        if alias and alias.is_custom and custom_input(arguments) is None:
            message = (
                f"the call to the custom tool {name!r} does not hold just its text, as `input`"
            )
            raise self._error("broken_call", message)
        if (schema := self._constraint.strict.get(name)) is not None:
            await self._check_value(f"the call to the strict tool {name!r}", arguments, schema)

    async def _violation(
        self, text: str, schema: JsonObject
    ) -> InvalidValue | UnusableSchema | None:
        written = dump(schema)
        is_small = len(text) * len(written) < _SMALL_PRODUCT and not any(
            keyword in written for keyword in _UNBOUNDED_KEYWORDS
        )
        return await self._helpers.run(is_small, violation, text, schema, _search)

    async def _check_value(self, what: str, text: str, schema: JsonObject) -> None:
        try:
            fault = await self._violation(text, schema)
        except TooCostlyError:
            raise self._breach(f"{what} takes too long to check against its schema") from None
        match fault:
            case InvalidValue():
                raise self._breach(f"{what} does not fit its schema {fault}")
            case UnusableSchema():
                self.warnings.append(f"{what} was not checked: {fault}")

    def _breach(self, fault: str) -> GatewayError:
        message = f"the model's output breaks the request's constraint: {fault}"
        return self._error("constraint_violated", message)

    def _error(self, code: str, message: str) -> GatewayError:
        return GatewayError(502, code, message, diagnostics=self.diagnostics)


def _is_repair(events: list[Event], aborted: int) -> bool:
    """Whether the call that is aborted there begins again at once."""
    for position in range(aborted + 1, len(events)):
        event = events[position]
        if not isinstance(event, Diagnostic) or event.code in BROKEN:
            return isinstance(event, CallStart)
    return False


def _search(pattern: str, text: str) -> object:
    """Schemas' patterns are JavaScript's, and `re` lacks `\\p{L}` and `(?<name>)`."""
    return regex.search(pattern, text)
