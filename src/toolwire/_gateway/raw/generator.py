"""Generating from a backend's raw completions: a prompt and a grammar in, text out."""

from dataclasses import replace

from ..._core.events import Event
from ..._parsing import start_of
from ..._templates.chat_template import ChatTemplate
from ..errors import ContextError, GatewayError, invalid
from ..json_bytes import Raw
from ..task import JsonObject, Task
from ..turn.constraint import Constraint, Grammars
from ..turn.generation import Attempt, Notes, Retry, with_total
from ..turn.generator import Generator, Resources
from ..turn.parser_config import ParserConfig, row_of
from ..turn.restart import BROKEN, find_restart
from ..turn.streamed import StreamedText
from ..upstream import Chunk, EventStream
from .backends import FALLBACK_MAX_TOKENS, Backend, Prompt
from .prompts import PromptBuilder

_SMALL_TEXT = 2**12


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
        grammar = await self._grammar(constraint, prompt, notes)
        start = start_of(format, prompt.tail, None, None)
        config = ParserConfig(
            format, start, constraint.offered, bool(task.tools), self.policies.recovery
        )
        stream = await self._open(task, prompt, grammar, notes["warnings"])
        return _RawAttempt(self, stream, constraint, prompt, config)

    async def force_call(
        self, constraint: Constraint, prompt: Prompt, text: str, max_tokens: int | None
    ) -> EventStream:
        """Go on from the start of a turn, under a grammar that allows only calls."""
        task = replace(constraint.task, max_tokens=max_tokens)
        grammar, _ = await self._grammars.get(constraint.forced_call_options())
        longer = await self.backend.extend(task.model, prompt, text)
        return await self._open(task, longer, grammar, [])

    async def count(self, task: Task) -> int:
        """The tokens of a task's prompt."""
        prompt, _ = await self.prompts.prompt(task)
        if (count := await self.backend.count(task.model, prompt)) is not None:
            return count
        shortest = Task(model=task.model, messages=[], max_tokens=1)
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
        self, task: Task, prompt: Prompt, grammar: Raw | None, warnings: list[str]
    ) -> EventStream:
        """Agents ask for more output than many contexts hold, and SGLang refuses that."""
        if (room := prompt.room) is not None and room < 1:
            limit = f"this model's maximum context length is {prompt.context} tokens"
            message = f"{limit}, and the prompt has {prompt.length}"
            raise ContextError(message, prompt.length, prompt.context)
        lowered = task.with_lower_limit(room or 0)
        if lowered is None:
            try:
                return await self.backend.generate(self.backend.body(task, prompt, grammar))
            except ContextError as error:  # behind a router, only a refusal tells what fits
                room = FALLBACK_MAX_TOKENS if error.room is None else error.room
                if (lowered := task.with_lower_limit(room, FALLBACK_MAX_TOKENS)) is None:
                    raise
        task, warning = lowered
        warnings.append(warning)
        return await self.backend.generate(self.backend.body(task, prompt, grammar))


class _RawAttempt(Attempt):
    def __init__(
        self,
        generator: RawGenerator,
        stream: EventStream,
        constraint: Constraint,
        prompt: Prompt,
        config: ParserConfig,
        kept: str = "",
    ) -> None:
        super().__init__(stream)
        self._generator, self._backend = generator, generator.backend
        self._constraint, self._prompt, self._config = constraint, prompt, config
        policies = generator.policies
        holds_calls = policies.whole_calls or policies.regenerate
        self._parser = config.parser(stream_arguments=constraint.task.stream and not holds_calls)
        self._texts = [kept] if policies.records or policies.regenerate else []
        """Left empty if nothing will read the text again."""
        if kept:
            self._parser.feed(kept)

    def read(self, data: bytes) -> list[Event]:
        chunk = self._backend.read(data)
        if chunk.ending:
            self.last = chunk
        if chunk.usage:
            self.usage = with_total(chunk.usage) or self.usage
        if self._texts:
            self._texts.append(chunk.text)
        return self._parser.feed(chunk.text) if chunk.text else []

    async def finish(self) -> list[Event]:
        # A stop sequence cuts the output as the length limit does.
        events = self._parser.finish("stop" if self.ending == "stop" else "length")
        assert self._parser.turn is not None
        self.turn = self._parser.turn
        return events

    async def retry(
        self, invalid: dict[int, str], streamed: StreamedText, max_tokens: int | None
    ) -> Retry | None:
        codes = {diagnostic.code for diagnostic in self.turn.diagnostics}
        if not invalid and codes.isdisjoint([*BROKEN, "unmarked_call"]):
            return None
        generator, constraint, text = self._generator, self._constraint, "".join(self._texts)
        restart = await generator.helpers.run(
            len(text) < _SMALL_TEXT, find_restart, self._config, text, invalid
        )
        if restart is None or not streamed.is_prefix_of(restart.kept):
            return None
        if restart.kept.tool_calls and not constraint.task.parallel_tool_calls:
            return None
        stream = await generator.force_call(constraint, self._prompt, restart.text, max_tokens)
        attempt = _RawAttempt(
            generator, stream, constraint, self._prompt, self._config, restart.text
        )
        return Retry(attempt, restart.reason, len(restart.text))

    def row(self, *, is_cut: bool) -> JsonObject:
        return row_of(
            self._config,
            "".join(self._texts),
            is_cut=is_cut,
            at_stop_sequence=self.last is not None and self.last.ending == "stop_sequence",
            prompt=self._prompt.tail,
        )
