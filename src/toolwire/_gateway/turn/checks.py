"""The model's output, held to the request's constraint. A backend can ignore a grammar silently."""

import json

import jsonschema  # noqa: F401 - loaded now, and not while streams wait

from ..._core.events import (
    ArgumentsDelta,
    CallAborted,
    CallEnd,
    CallStart,
    Code,
    ContentDelta,
    Diagnostic,
    Event,
    ReasoningDelta,
    Turn,
)
from ..._protocols.encoder import custom_input
from ..._protocols.parts import broke_off
from ..._validation import InvalidValue, UnusableSchema, violation
from ..errors import GatewayError, Notice
from ..json_bytes import dump
from ..offload import TooCostlyError
from ..task import JsonObject
from .constraint import Constraint
from .resources import Resources
from .restart import BROKEN

_SMALL_PRODUCT = (
    100_000  # of the lengths of text and schema: each part of one may meet each other's
)
_UNBOUNDED_KEYWORDS = (b'"pattern', b'Ref"', b'"$ref"', b'"unevaluated')
_VIOLATED: Code = "constraint_violated"
_NO_CALL = "no tool was called, and tool_choice requires a call"
_TOO_COSTLY = UnusableSchema("it takes too long to check against its schema")


class Checker:
    """If it `refuses`, a breach raises before the client could run the call.

    Otherwise the model has had another chance, and the client gets what it wrote with a diagnostic.
    """

    def __init__(self, constraint: Constraint, resources: Resources, *, refuses: bool) -> None:
        self._constraint, self._refuses = constraint, refuses
        self._helpers, self._metrics = resources.check_helpers, resources.metrics
        self.warnings: list[str] = []
        self.diagnostics: list[Diagnostic] = []
        self.breaches: list[Diagnostic] = []
        """Those of the diagnostics that are the checker's own."""
        self._violations: dict[tuple[str, int], InvalidValue | UnusableSchema | None] = {}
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
                self._note(event)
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
        if constraint.choice.mode == "required" and not turn.tool_calls:
            return {0: _NO_CALL}
        for position, call in enumerate(turn.tool_calls):
            if call.name not in constraint.choice.names:
                names = ", ".join(constraint.choice.names[:20])
                reasons[position] = f"{call.name!r} was not called: expected one of {names}"
                continue
            fault = await self._violation(call.arguments, constraint.schemas[call.name])
            if isinstance(fault, InvalidValue):
                reason = f"its arguments do not fit the schema {fault}"
                reasons[position] = f"{call.name!r} was not called: {reason}"
        return reasons

    def withhold_unsendable(self, turn: Turn) -> None:
        """A call that its API has no shape for becomes content, as a malformed one does."""
        for call in [*turn.tool_calls]:
            if fault := self._unsendable(call.name, call.arguments):
                turn.tool_calls.remove(call)
                turn.content = f"{turn.content or ''}\n{call.name} {call.arguments}".removeprefix(
                    "\n"
                )
                turn.diagnostics.append(Diagnostic("malformed_call", fault, 0, 0))
        if turn.finish_reason == "tool_calls" and not turn.tool_calls:
            turn.finish_reason = "stop"

    async def check_turn(self, turn: Turn) -> None:
        """For a turn that the model ended by itself."""
        task = self._constraint.task
        if turn.tool_calls:
            return
        if self._constraint.choice.mode == "required":
            self._breach(_NO_CALL)
        elif task.answer_schema is not None:
            answer = (task.messages[-1]["content"] if task.continues else "") + (turn.content or "")
            try:
                json.loads(answer, parse_constant=int)  # int refuses NaN and Infinity
            except (ValueError, RecursionError):
                self._breach("the answer is not JSON, as the request requires")
            else:
                await self._check_value("the answer", answer, task.answer_schema, _VIOLATED)

    def _check_start(self, index: int, name: str) -> None:
        constraint = self._constraint
        if constraint.limits_calls and name not in constraint.choice.names:
            self._breach(f"{name!r} is called, which tools and tool_choice do not allow")
        if index and not constraint.task.parallel_tool_calls:
            self._breach("there is a second call, and parallel calls are forbidden")

    async def _check_call(self, name: str, arguments: str) -> None:
        constraint, what = self._constraint, f"the call to {name!r}"
        if fault := self._unsendable(name, arguments):
            raise self._error("broken_call", fault)
        if name in constraint.strict:
            await self._check_value(what, arguments, constraint.strict[name], "invalid_arguments")
        elif not self._refuses and name in constraint.schemas:
            found = await self._violation(arguments, constraint.schemas[name])
            if isinstance(found, InvalidValue):
                self._breach(f"{what} does not fit its schema {found}", "invalid_arguments")

    def _unsendable(self, name: str, arguments: str) -> str | None:
        alias = self._constraint.task.aliases.get(name)
        if alias and alias.is_custom and custom_input(arguments) is None:
            return f"the call to the custom tool {name!r} does not hold just its text, as `input`"
        return None

    async def _violation(
        self, text: str, schema: JsonObject
    ) -> InvalidValue | UnusableSchema | None:
        """A call is looked at before each retry and once more at the end, but checked once."""
        if (key := (text, id(schema))) not in self._violations:
            written = dump(schema)
            is_small = len(text) * len(written) < _SMALL_PRODUCT and not any(
                keyword in written for keyword in _UNBOUNDED_KEYWORDS
            )
            try:
                fault = await self._helpers.run(is_small, violation, text, schema)
            except TooCostlyError:
                fault = _TOO_COSTLY
            self._violations[key] = fault
        return self._violations[key]

    async def _check_value(self, what: str, text: str, schema: JsonObject, code: Code) -> None:
        fault = await self._violation(text, schema)
        if isinstance(fault, InvalidValue):
            self._breach(f"{what} does not fit its schema {fault}", code)
        elif fault is _TOO_COSTLY:
            self._breach(f"{what} takes too long to check against its schema")
        elif fault:
            self.warnings.append(Notice("not_checked", f"{what} was not checked: {fault}"))

    def _breach(self, fault: str, code: Code = _VIOLATED) -> None:
        if self._refuses:
            message = f"the model's output breaks the request's constraint: {fault}"
            raise self._error("constraint_violated", message)
        self.breaches.append(Diagnostic(code, fault, 0, 0))
        self._note(self.breaches[-1])

    def _note(self, diagnostic: Diagnostic) -> None:
        self.diagnostics.append(diagnostic)
        self._metrics.diagnostics.labels(diagnostic.code).inc()

    def _error(self, code: str, message: str) -> GatewayError:
        return GatewayError(502, code, message, diagnostics=self.diagnostics)


def _is_repair(events: list[Event], aborted: int) -> bool:
    """Whether the call that is aborted there begins again at once."""
    for position in range(aborted + 1, len(events)):
        event = events[position]
        if not isinstance(event, Diagnostic) or event.code in BROKEN:
            return isinstance(event, CallStart)
    return False
