"""The generation loop: a task becomes a prompt, a backend's stream, and a parser's events."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import replace
from typing import TypeAlias

from msgspec import Raw

from .._chat_template import ChatTemplate
from .._core.description import without_tools
from .._core.events import Event
from .._parser import Parser
from .._parsing import Recovery
from .._protocols.encoder import Outcome
from .backends import FALLBACK_MAX_TOKENS, Backend, Piece, Prompt
from .checks import Checker
from .constraint import Constraint, Grammars
from .errors import ContextError, GatewayError, backend_failed, invalid
from .metrics import Metrics
from .offload import Helpers
from .prompts import Prompter
from .task import JsonObject, Task
from .upstream import EventStream

log = logging.getLogger("toolwire")

Deliver: TypeAlias = Callable[[list[Event]], Awaitable[None]]

_MAX_LOGGED_FIELDS = 256
_REQUEST_SECONDS, _CHECK_SECONDS = 30, 3


class Generation:
    """A turn that the backend has begun. Closing it cancels the backend's request."""

    def __init__(
        self,
        backend: Backend,
        stream: EventStream,
        parser: Parser,
        checker: Checker,
        notes: dict[str, list[str]],
    ) -> None:
        self._backend, self._stream = backend, stream
        self._parser, self._checker, self._notes = parser, checker, notes
        self._last: Piece | None = None
        self._usage: JsonObject | None = None

    def close(self) -> None:
        self._stream.close()

    async def run(self, deliver: Deliver | None = None) -> tuple[list[Event], Outcome]:
        """Deliver checked events as they come. The last ones are returned with the outcome."""
        while (arrived := await self._stream.read()) is not None:
            checked: list[Event] = []
            try:
                for data in arrived:
                    events = self._feed(data)
                    if len(events) != 1 or not self._checker.passes(events[0]):
                        await self._checker.check(events)
                    checked += events
            except GatewayError:
                if checked and deliver:  # so that a client gets the same however the bytes came
                    await deliver(checked)
                raise
            if checked and deliver:
                await deliver(checked)
        return await self._finish()

    def _feed(self, data: bytes) -> list[Event]:
        piece = self._backend.read(data)
        if piece.ending:
            self._last = piece
        if piece.usage:
            self._usage = _with_total(piece.usage) or self._usage
        return self._parser.feed(piece.text) if piece.text else []

    async def _finish(self) -> tuple[list[Event], Outcome]:
        if self._last is None:
            raise backend_failed("ended its stream in the middle of the turn")
        ending = self._last.ending
        # A stop sequence cuts the output as the length limit does, but the turn is over.
        events = self._parser.finish("stop" if ending == "stop" else "length")
        turn = self._parser.turn
        await self._checker.check(events, by_length=ending == "length")
        if ending == "stop_sequence":
            turn.finish_reason = "tool_calls" if turn.tool_calls else "stop"
        if ending != "length":
            await self._checker.check_turn(turn)
        self._notes["warnings"] += self._checker.warnings
        stop_sequence = self._last.stop_sequence if ending == "stop_sequence" else None
        return events, Outcome(turn, self._usage, stop_sequence, self._notes)


class Generator:
    """Starts generations. Of one request it keeps only what makes the next one cheaper."""

    def __init__(
        self,
        backend: Backend,
        template: ChatTemplate | None = None,
        *,
        always_constrain: bool = False,
        refuse_markers: bool = False,
        whole_calls: bool = False,
        recovery: Recovery = "safe",
    ) -> None:
        self.backend, self.format, self.recovery = backend, backend.format, recovery
        self.metrics = Metrics()
        self.helpers = Helpers(_REQUEST_SECONDS)
        self._checks = Helpers(_CHECK_SECONDS)  # apart, so no stream waits behind new requests
        self.prompter = Prompter(backend, template, self.helpers, refuse_markers=refuse_markers)
        self._grammars = Grammars(self.format, backend.dialect, self.helpers)
        self._always_constrain, self._whole_calls = always_constrain, whole_calls
        self._logged_fields: set[str] = set()

    async def start(self, task: Task) -> Generation:
        """Returns once the backend has accepted the request."""
        if task.tools and not self.format.calls:
            raise invalid("tools", f"the format {self.format.name} has no tool calls")
        self._log_ignored(task)
        prompt, warnings = await self.prompter.prompt(task)
        notes = {"unenforced": [], "warnings": [*warnings]}
        constraint = Constraint(task)
        grammar = await self._grammar(constraint, prompt, notes)
        offered = [] if constraint.choice.mode == "none" else task.tools
        parser = Parser(
            self.format if task.tools else without_tools(self.format),
            tools=offered,
            prompt=prompt.tail,
            stream_arguments=task.stream and not self._whole_calls,
            drop_unknown_tools=not offered,
            recovery=self.recovery,
        )
        checker = Checker(constraint, self._checks, self.metrics)
        stream = await self._open(task, prompt, grammar, notes["warnings"])
        return Generation(self.backend, stream, parser, checker, notes)

    async def count(self, task: Task) -> int:
        """The tokens of a task's prompt."""
        prompt, _ = await self.prompter.prompt(task)
        if (count := await self.backend.count(task.model, prompt)) is not None:
            return count
        shortest = Task(model=task.model, messages=[], max_tokens=1)
        for piece in await self.complete(shortest, prompt):
            if usage := _with_total(piece.usage):
                return int(usage["prompt_tokens"])
        raise GatewayError(404, "not_found", "the backend does not count tokens")

    async def complete(self, task: Task, prompt: Prompt, grammar: Raw | None = None) -> list[Piece]:
        """The backend's raw output, neither parsed nor checked."""
        pieces: list[Piece] = []
        with closing(
            await self.backend.generate(self.backend.body(task, prompt, grammar))
        ) as stream:
            while (arrived := await stream.read()) is not None:
                pieces += map(self.backend.read, arrived)
        return pieces

    async def _grammar(
        self, constraint: Constraint, prompt: Prompt, notes: dict[str, list[str]]
    ) -> Raw | None:
        is_wanted = constraint.limits_calls or (self._always_constrain and constraint.task.tools)
        if not (is_wanted or constraint.shapes_output):
            return None
        try:
            options = constraint.grammar_options(self.format, prompt.tail)
            grammar, notes["unenforced"] = await self._grammars.get(options)
        except GatewayError as error:
            if constraint.shapes_output:
                raise
            # One odd schema among an agent's tools would otherwise fail its every request.
            notes["warnings"].append(f"the model wrote without a grammar: {error}")
            return None
        return grammar

    async def _open(
        self, task: Task, prompt: Prompt, grammar: Raw | None, warnings: list[str]
    ) -> EventStream:
        """Agents ask for more output than many contexts hold, and SGLang refuses that."""
        if (room := prompt.room) is not None and room < 1:
            limit = f"this model's maximum context length is {prompt.context} tokens"
            message = f"{limit}, and the prompt has {prompt.length}"
            raise ContextError(message, prompt.length, prompt.context)
        if room is None or (task.max_tokens or 0) <= room:
            try:
                return await self.backend.generate(self.backend.body(task, prompt, grammar))
            except ContextError as error:  # behind a router, only a refusal tells what fits
                room = FALLBACK_MAX_TOKENS
                if error.prompt and error.context:
                    room = error.context - error.prompt
                if not 0 < room < (task.max_tokens or FALLBACK_MAX_TOKENS):
                    raise
        warnings.append(f"the limit on output was lowered to {room} tokens, to fit the context")
        lowered = replace(task, max_tokens=room)
        return await self.backend.generate(self.backend.body(lowered, prompt, grammar))

    def _log_ignored(self, task: Task) -> None:
        for name in task.extras.keys() - self.backend.own_fields:
            name = name[:100]
            if name not in self._logged_fields and len(self._logged_fields) < _MAX_LOGGED_FIELDS:
                self._logged_fields.add(name)
                log.warning("requests have %r, which is ignored", name)


def _with_total(usage: JsonObject | None) -> JsonObject | None:
    match usage:
        case {"prompt_tokens": int() as read, "completion_tokens": int() as written}:
            return dict(usage or (), total_tokens=read + written)
    return None
