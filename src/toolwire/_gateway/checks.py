"""The model's output, held to the request's constraint. A backend can ignore a grammar silently."""

import json

import jsonschema  # noqa: F401 - loaded now, and not while streams wait
import regex

from .._core.events import (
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
from .._protocols.encoder import custom_input
from .._protocols.parts import broke_off
from .._validation import InvalidValue, UnusableSchema, violation
from .constraint import Constraint
from .errors import GatewayError
from .json_bytes import dump
from .metrics import Metrics
from .offload import Helpers, TooCostlyError
from .task import JsonObject

_SMALL_PRODUCT = (
    100_000  # of the lengths of text and schema: each part of one may meet each other's
)
_UNBOUNDED_KEYWORDS = (b'"pattern', b'Ref"', b'"$ref"', b'"unevaluated')


class Checker:
    """Raises rather than pass events that would let a client run a call that it must not."""

    def __init__(self, constraint: Constraint, helpers: Helpers, metrics: Metrics) -> None:
        self._constraint, self._helpers, self._metrics = constraint, helpers, metrics
        self.warnings: list[str] = []
        self._diagnostics: list[Diagnostic] = []
        self._name = ""
        self._arguments: list[str] = []

    def passes(self, event: Event) -> bool:
        """Take an event that only adds text, as nearly all do. Any other needs `check`."""
        if type(event) is ArgumentsDelta:
            self._arguments.append(event.text)
            return True
        return type(event) is ContentDelta or type(event) is ReasoningDelta

    async def check(self, events: list[Event], *, by_length: bool = False) -> None:
        for event in events:
            if type(event) is Diagnostic:
                self._diagnostics.append(event)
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

    async def _check_value(self, what: str, text: str, schema: JsonObject) -> None:
        written = dump(schema)
        is_small = len(text) * len(written) < _SMALL_PRODUCT and not any(
            keyword in written for keyword in _UNBOUNDED_KEYWORDS
        )
        try:
            fault = await self._helpers.run(is_small, violation, text, schema, _search)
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
        return GatewayError(502, code, message, diagnostics=self._diagnostics)


def _search(pattern: str, text: str) -> object:
    """Schemas' patterns are JavaScript's, and `re` lacks `\\p{L}` and `(?<name>)`."""
    return regex.search(pattern, text)
