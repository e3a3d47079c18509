"""The generation loop: a task becomes a prompt, a backend's stream, and a parser's events."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from anyio import to_thread

from .._core.description import Format
from .._core.events import (
    ArgumentsDelta,
    CallAborted,
    CallEnd,
    CallStart,
    Diagnostic,
    Event,
    ToolCall,
    Turn,
)
from .._parser import Parser
from .backends import Backend, Ending, Prompt
from .constraint import Constraint
from .errors import GatewayError, backend_failed, invalid
from .history import with_native_ids
from .markers import refuse_markers, turn_markers
from .metrics import Metrics
from .task import JsonObject, Task
from .template import ChatTemplate


class CheckedParser:
    """Raises rather than give events that would let a client run a call that it must not."""

    def __init__(
        self,
        format: Format,
        task: Task,
        prompt: str,
        constraint: Constraint,
        metrics: Metrics,
        stream_arguments: bool,
    ) -> None:
        offered = [] if constraint.mode == "none" else task.tools
        self._parser = Parser(
            format,
            tools=offered,
            prompt=prompt,
            stream_arguments=stream_arguments,
            drop_unknown_tools=not offered,
        )
        self._constraint, self._metrics = constraint, metrics
        self._diagnostics: list[Diagnostic] = []
        self._name = ""
        self._arguments: list[str] = []

    @property
    def turn(self) -> Turn:
        return self._parser.turn

    def feed(self, delta: str | Sequence[int]) -> list[Event]:
        return self._checked(self._parser.feed(delta), by_length=False)

    def finish(self, finish_reason: str = "stop") -> list[Event]:
        """Also takes `"stop_sequence"`, which cuts the output as a length limit does."""
        events = self._parser.finish("stop" if finish_reason == "stop" else "length")
        self._checked(events, by_length=finish_reason == "length")
        if finish_reason == "stop_sequence":
            self.turn.finish_reason = "tool_calls" if self.turn.tool_calls else "stop"
        if finish_reason != "length":
            self._refuse(self._constraint.fault_of_turn(self.turn))
        return events

    def _checked(self, events: list[Event], *, by_length: bool) -> list[Event]:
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
                    self._refuse(self._constraint.fault_of_start(index, name))
                case CallEnd():
                    call = ToolCall("", self._name, "".join(self._arguments))
                    self._refuse(self._constraint.fault_of_call(call))
                    self._metrics.calls.inc()
                # No protocol can take a call back. Only `length` tells a client not to run it.
                case CallAborted() if not by_length:
                    message = f"the call to {self._name!r} broke off after part of it was sent"
                    raise GatewayError(502, "broken_call", message, diagnostics=self._diagnostics)
        return events

    def _refuse(self, fault: str | None) -> None:
        if fault:
            message = f"the model's output breaks the request's constraint: {fault}"
            raise GatewayError(502, "constraint_violated", message, diagnostics=self._diagnostics)


class Generation:
    """A turn under way. Feed `deltas()` to `parser`, then finish it with `ending`."""

    def __init__(
        self,
        parser: CheckedParser,
        backend: Backend,
        events: AsyncIterator[JsonObject],
        unenforced: list[str],
    ) -> None:
        self.parser = parser
        self.unenforced = unenforced
        """The schema keywords that the backend's grammar leaves out."""
        self.ending: Ending = "stop"
        self.usage: JsonObject | None = None
        self._backend, self._events = backend, events

    async def deltas(self) -> AsyncIterator[str]:
        """The raw text. It is read only as fast as it is taken, so a slow client costs nothing."""
        ended = False
        async for event in self._events:
            text, ending, usage = self._backend.read(event)
            match usage:
                case {"prompt_tokens": int() as read, "completion_tokens": int() as written}:
                    self.usage = dict(usage or (), total_tokens=read + written)
            if ending:
                self.ending, ended = ending, True
            if text:
                yield text
        if not ended:
            raise backend_failed("ended its stream in the middle of the turn")


class Generator:
    """Starts generations. It holds nothing of one request for the next."""

    def __init__(
        self,
        backend: Backend,
        template: ChatTemplate | None = None,
        *,
        always_constrain: bool = False,
        refuse_markers: bool = False,
        whole_calls: bool = False,
    ) -> None:
        self.backend, self.format, self.template = backend, backend.format, template
        self.metrics = Metrics()
        self._markers = turn_markers(self.format) if refuse_markers else None
        self._always_constrain, self._whole_calls = always_constrain, whole_calls
        # A client that offers no tools expects no calls. Their markup is then text, unless each
        # is a message of its own, which is dropped.
        self._without_calls = (
            self.format if self.format.messages else replace(self.format, calls=())
        )

    async def prompt(self, task: Task) -> Prompt:
        if self._markers:
            await to_thread.run_sync(refuse_markers, self._markers, task)
        task = replace(task, messages=with_native_ids(self.format, task.messages))
        if self.template:
            text = await to_thread.run_sync(self.template.render, task)
            return await self.backend.encode(task.model, text, lacks_bos=self.template.lacks_bos)
        try:
            return await self.backend.render(task)
        except GatewayError as error:
            if error.status != 404:
                raise
            message = f"{error} (if it lacks that route, the gateway needs --chat-template)"
            raise GatewayError(404, error.code, message) from None

    async def start(self, task: Task, cleanup: AsyncExitStack, *, streamed: bool) -> Generation:
        """Returns once the backend has accepted the request. Closing `cleanup` cancels it."""
        if task.tools and not self.format.calls:
            raise invalid("tools", f"the format {self.format.name} has no tool calls")
        backend, constraint = self.backend, Constraint(task, always=self._always_constrain)
        prompt = await self.prompt(task)

        def constrained() -> tuple[JsonObject, list[str]]:
            grammar = constraint.grammar(self.format, prompt.tail)
            unenforced = [*map(str, grammar.unenforced(backend.dialect))]
            return backend.body(task, prompt, grammar), unenforced

        if constraint.needs_grammar:  # in a thread: a large one would hold up every other stream
            body, unenforced = await to_thread.run_sync(constrained)
        else:
            body, unenforced = backend.body(task, prompt, None), []
        format = self.format if task.tools else self._without_calls
        piecemeal = streamed and not self._whole_calls
        parser = CheckedParser(format, task, prompt.tail, constraint, self.metrics, piecemeal)
        return Generation(parser, backend, await backend.generate(body, cleanup), unenforced)
