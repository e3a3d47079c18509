"""Generating from a backend's raw completions: a prompt and a grammar in, text out."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..._core.events import Event, Turn
from ..._parsing import start_of
from ..._templates.chat_template import ChatTemplate
from ..errors import ContextError, GatewayError, invalid
from ..json_bytes import Raw
from ..task import JsonObject, Task
from ..turn.constraint import Constraint, Grammars
from ..turn.generation import Attempt, Notes, Retry, with_total
from ..turn.generator import Generator
from ..turn.parser_config import ParserConfig, row_of
from ..turn.resources import Resources
from ..turn.restart import BROKEN, find_restart, lacks_answer, restart_before_calls
from ..turn.streamed import StreamedText
from ..upstream import Chunk, EventStream
from .backends import FALLBACK_MAX_TOKENS, Backend, Prompt
from .prefill import Prefill, prefill_text
from .prompts import PromptBuilder
from .stops import StopMatcher, are_matched_here

_SMALL_TEXT = 2**12
_SPECIAL_TOKENS = 8  # the most that a backend adds to a prompt


class RawGenerator(Generator):
    def __init__(
        self, resources: Resources, backend: Backend, template: ChatTemplate | None
    ) -> None:
        super().__init__(resources, backend.format)
        self.backend, self.own_fields = backend, backend.own_fields
        self.prompts = PromptBuilder(
            backend, template, self.helpers, refuse_markers=self.policies.refuse_markers
        )
        self._grammars = Grammars(backend.format, backend.dialect, self.helpers)

    async def begin(self, constraint: Constraint, notes: Notes) -> Attempt:
        task, format = constraint.task, self.backend.format
        if task.tools and not format.calls:
            raise invalid("tools", f"the format {format.name} has no tool calls")
        prompt, warnings = await self.prompts.prompt(task)
        notes["warnings"] += warnings
        start = start_of(format, prompt.tail, None, None)
        config = ParserConfig(
            format, start, constraint.offered, bool(task.tools), self.policies.recovery
        )
        given = self._given(task, prompt)
        prefill = Prefill(config, given) if given else None
        # A grammar begins with the turn. What goes on from the client's text is only checked.
        grammar = None if given else await self._grammar(constraint, prompt, notes)
        stream = await self._open(task, prompt, given, grammar, notes["warnings"])
        return _RawAttempt(self, stream, _Request(constraint, prompt, config, prefill), given)

    async def force_call(
        self, constraint: Constraint, prompt: Prompt, text: str, max_tokens: int | None
    ) -> EventStream:
        """Go on from the start of a turn, under a grammar that allows only calls."""
        task = replace(constraint.task, max_tokens=max_tokens)
        grammar, _ = await self._grammars.get(constraint.forced_call_options())
        return await self._open(task, prompt, text, grammar, [])

    async def force_answer(self, task: Task, text: str, max_tokens: int | None) -> EventStream:
        """Go on from the start of a turn, after a prompt that shows no tools."""
        task = replace(task, tools=[], max_tokens=max_tokens)
        prompt, _ = await self.prompts.prompt(task)
        return await self._open(task, prompt, text, None, [])

    async def count(self, task: Task) -> int:
        """The tokens of a task's prompt."""
        prompt, _ = await self.prompts.prompt(task)
        longer = await self.backend.extend(task.model, prompt, self._given(task, prompt))
        return await self.length_of(task.model, longer)

    async def length_of(self, model: str, prompt: Prompt) -> int:
        """Without the backend's `/tokenize`, this generates one token."""
        if (count := await self.backend.count(model, prompt)) is not None:
            return count
        shortest = Task(model=model, messages=[], max_tokens=1)
        for chunk in await self.complete(shortest, prompt):
            if usage := with_total(chunk.usage):
                return int(usage["prompt_tokens"])
        raise GatewayError(404, "not_found", "the backend does not count tokens")

    async def complete(self, task: Task, prompt: Prompt, grammar: Raw | None = None) -> list[Chunk]:
        """The backend's raw output, neither parsed nor checked."""
        chunks: list[Chunk] = []

        async def keep(arrived: list[Chunk]) -> None:
            chunks.extend(arrived)

        stream = await self.backend.generate(self.backend.body(task, prompt, grammar))
        await stream.relay(lambda data: [self.backend.read(data)], deliver=keep)
        return chunks

    def _given(self, task: Task, prompt: Prompt) -> str:
        """The raw text of the turn's start, if the client has written that."""
        if not task.continues:
            return ""
        return prefill_text(task.messages[-1], self.backend.format, prompt.tail)

    async def _grammar(self, constraint: Constraint, prompt: Prompt, notes: Notes) -> Raw | None:
        is_wanted = constraint.limits_calls or (
            self.policies.always_constrain and constraint.task.tools
        )
        if not (is_wanted or constraint.shapes_output):
            return None
        try:
            options = constraint.grammar_options(self.backend.format, prompt.tail)
            grammar, notes["unenforced"] = await self._grammars.get(options)
        except GatewayError as error:
            if constraint.shapes_output:
                raise
            # One odd schema among an agent's tools would otherwise fail its every request.
            notes["warnings"].append(f"the model wrote without a grammar: {error}")
            return None
        return grammar

    async def _open(
        self, task: Task, prompt: Prompt, text: str, grammar: Raw | None, warnings: list[str]
    ) -> EventStream:
        """Agents ask for more output than many contexts hold, and SGLang refuses that."""
        prompt = await self.backend.extend(task.model, prompt, text)
        if task.max_tokens is None and self.backend.needs_limit:
            prompt = await self._measured(task.model, prompt)
            if prompt.room is None:
                limit = f"output is limited to {FALLBACK_MAX_TOKENS} tokens"
                warnings.append(f"{limit}, since the backend does not tell its context's size")
        if (room := prompt.room) is not None and room < 1:
            limit = f"this model's maximum context length is {prompt.context} tokens"
            message = f"{limit}, and the prompt has {prompt.length}"
            raise ContextError(message, prompt.length, prompt.context)
        lowered = task.with_lower_limit(room or 0)
        if lowered is None:
            try:
                return await self.backend.generate(self.backend.body(task, prompt, grammar))
            except ContextError as error:  # behind a router, the room was not known
                if (room := error.room) is None:
                    room = (await self._measured(task.model, prompt)).room
                room = FALLBACK_MAX_TOKENS if room is None else room
                if (lowered := task.with_lower_limit(room, FALLBACK_MAX_TOKENS)) is None:
                    raise
        task, warning = lowered
        warnings.append(warning)
        return await self.backend.generate(self.backend.body(task, prompt, grammar))

    async def _measured(self, model: str, prompt: Prompt) -> Prompt:
        """The prompt with its room, for a backend whose router hides the routes that tell it."""
        if prompt.room is not None:
            return prompt
        if (context := await self.backend.listed_context(model)) is None:
            return prompt
        length = prompt.length
        if length is None and isinstance(prompt.source, str):
            length = len(prompt.source.encode()) + _SPECIAL_TOKENS  # no token is under a byte
            if length > context / 8:  # too much to give away
                length = await self.length_of(model, prompt)
        return replace(prompt, length=length, context=context)


class _Request(NamedTuple):
    """What the attempts at one turn share."""

    constraint: Constraint
    prompt: Prompt
    config: ParserConfig
    prefill: Prefill | None


class _RawAttempt(Attempt):
    def __init__(
        self, generator: RawGenerator, stream: EventStream, request: _Request, kept: str
    ) -> None:
        """`kept` is the start of the turn, from which the backend goes on."""
        super().__init__(stream)
        self._generator, self._backend, self._request = generator, generator.backend, request
        task, policies = request.constraint.task, generator.policies
        self._parser = request.config.parser(
            stream_arguments=task.stream and policies.stream_arguments
        )
        stops = task.sampling.get("stop", [])
        self._stops = StopMatcher(stops) if are_matched_here(stops) else None
        self._texts = [kept] if policies.records or (policies.retries and task.tools) else []
        """Left empty if nothing will read the text again."""
        self._unread, self._tokens = kept, 0

    def read(self, data: bytes) -> list[Event]:
        chunk = self._backend.read(data)
        if self._stops:
            chunk = self._up_to_stop(self._stops, chunk, data)
        if chunk.ending:
            self.last = chunk
        if chunk.usage:
            self.usage = with_total(chunk.usage) or self.usage
        if self._texts:
            self._texts.append(chunk.text)
        text, self._unread = self._unread + chunk.text, ""
        events = self._parser.feed(text) if text else []
        return prefill.filter(events) if (prefill := self._request.prefill) else events

    def _up_to_stop(self, stops: StopMatcher, chunk: Chunk, data: bytes) -> Chunk:
        if stops.matched:
            return Chunk("")
        self._tokens += bool(chunk.text)
        text = stops.feed(chunk.text, is_last=chunk.ending is not None)
        if not stops.matched:
            return chunk._replace(text=text)
        self.stream.close()
        return Chunk(text, "stop_sequence", self._backend.usage_at(data), stops.matched)

    async def finish(self) -> list[Event]:
        # A stop sequence cuts the output as the length limit does.
        events = self._parser.finish("stop" if self.ending == "stop" else "length")
        assert self._parser.turn is not None
        self.turn = self._for_client(self._parser.turn)
        if self.usage is None and self._stops and self._stops.matched:
            await self._count_usage()
        return prefill.filter(events) if (prefill := self._request.prefill) else events

    async def _count_usage(self) -> None:
        """For a stream that was closed before the backend told it."""
        constraint, prompt = self._request[:2]
        with suppress(GatewayError):
            length = await self._generator.length_of(constraint.task.model, prompt)
            self.usage = with_total({"prompt_tokens": length, "completion_tokens": self._tokens})

    def _for_client(self, turn: Turn) -> Turn:
        return prefill.trim(turn) if (prefill := self._request.prefill) else turn

    async def retry(
        self, invalid: dict[int, str], streamed: StreamedText, max_tokens: int | None
    ) -> Retry | None:
        generator, (constraint, prompt, config, _) = self._generator, self._request
        text, codes = "".join(self._texts), {found.code for found in self.turn.diagnostics}
        if constraint.offered:
            is_failed = bool(invalid) or not codes.isdisjoint([*BROKEN, "unmarked_call"])
            find = partial(find_restart, config, text, invalid)
        else:
            is_failed = lacks_answer(self.turn)
            find = partial(restart_before_calls, config, text)
        restart = await generator.helpers.run(len(text) < _SMALL_TEXT, find) if is_failed else None
        if restart is None or not streamed.is_prefix_of(self._for_client(restart.kept)):
            return None
        if restart.kept.tool_calls and not constraint.task.parallel_tool_calls:
            return None
        if constraint.offered:
            stream = await generator.force_call(constraint, prompt, restart.text, max_tokens)
        else:
            stream = await generator.force_answer(constraint.task, restart.text, max_tokens)
        attempt = _RawAttempt(generator, stream, self._request, restart.text)
        return Retry(attempt, restart.reason, len(restart.text))

    def row(self, *, is_cut: bool) -> JsonObject:
        return row_of(
            self._request.config,
            "".join(self._texts),
            is_cut=is_cut,
            at_stop_sequence=self.last is not None and self.last.ending == "stop_sequence",
            prompt=self._request.prompt.tail,
        )
