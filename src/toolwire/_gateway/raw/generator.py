"""Generating from a backend's raw completions: a prompt and a grammar in, text out."""

from dataclasses import replace
from functools import partial

from ..._parsing import start_of
from ..._templates.chat_template import ChatTemplate
from ..errors import ContextError, GatewayError, Notice, invalid
from ..json_bytes import Raw
from ..task import JsonObject, Task
from ..turn.constraint import Constraint, Grammars
from ..turn.generation import Attempt, Notes, with_total
from ..turn.generator import Generator
from ..turn.parser_config import ParserConfig
from ..turn.resources import Resources
from ..upstream import Chunk
from .attempt import Opened, RawAttempt, Request
from .backends import FALLBACK_MAX_TOKENS, Backend, Prompt
from .prefill import Prefill, prefill_text
from .prompts import PromptBuilder
from .sampled import TOKEN_FIELDS

_SPECIAL_TOKENS = 8  # the most that a backend adds to a prompt


class RawGenerator(Generator):
    def __init__(
        self, resources: Resources, backend: Backend, template: ChatTemplate | None
    ) -> None:
        super().__init__(resources, backend.format)
        self.backend, self.own_fields = backend, backend.own_fields
        self.prompts = PromptBuilder(backend, template, self.helpers, self.guard)
        self._grammars = Grammars(backend.format, backend.dialect, self.helpers)

    def carries(self, task: Task) -> bool:
        """Whether raw completions can give all that the task's fields ask for."""
        has_ids = task.wants_ids and self.backend.gives_ids
        return not task.chat_fields or (has_ids and task.chat_fields.keys() <= TOKEN_FIELDS)

    async def begin(self, constraint: Constraint, notes: Notes) -> Attempt:
        task, format = constraint.task, self.backend.format
        if task.tools and not format.calls:
            raise invalid("tools", f"the format {format.name} has no tool calls")
        task, prompt, warnings = await self.prompts.prepare(task)
        notes["warnings"] += warnings
        if task.wants_ids and task.reasoning_budget is not None:
            task = replace(task, reasoning_budget=None)
            notes["warnings"].append(
                Notice("no_budget", "the reasoning has no budget, since its ids were asked for")
            )
        if task is not constraint.task:
            constraint = Constraint(task)
        start = start_of(format, prompt.tail, None, None)
        config = ParserConfig(
            format, start, constraint.offered, bool(task.tools), self.policies.recovery
        )
        given = self._given(task, prompt)
        prefill = Prefill(config, given) if given else None
        # A grammar begins with the turn. What goes on from the client's text is only checked.
        grammar = None if given else await self._grammar(constraint, prompt, notes)
        if task.wants_ids and isinstance(prompt.source, str):
            encoded = self.backend.encode(task.model, prompt.source, lacks_bos=prompt.lacks_bos)
            prompt = replace(await encoded, tail=prompt.tail)
        opened = await self._open(task, prompt, given, grammar, notes["warnings"])
        request = Request(constraint, prompt, config, prefill)
        budget = task.reasoning_budget if format.reasoning else None
        return RawAttempt(self, opened, request, given, budget)

    async def after_reasoning(
        self, request: Request, text: str, max_tokens: int | None, *, has_grammar: bool
    ) -> Opened:
        """Go on from the start of a turn, whose reasoning the gateway has closed."""
        constraint, grammar = request.constraint, None
        if has_grammar:
            options = constraint.grammar_options(self.backend.format, request.prompt.tail)
            grammar, _ = await self._grammars.get(options | {"in_reasoning": False})
        task = replace(constraint.task, max_tokens=max_tokens)
        return await self._open(task, request.prompt, text, grammar, [])

    async def force_call(
        self, constraint: Constraint, prompt: Prompt, text: str, max_tokens: int | None
    ) -> Opened:
        """Go on from the start of a turn, under a grammar that allows only calls."""
        task = replace(constraint.task, max_tokens=max_tokens)
        grammar, _ = await self._grammars.get(constraint.forced_call_options())
        return await self._open(task, prompt, text, grammar, [])

    async def force_answer(self, task: Task, text: str, max_tokens: int | None) -> Opened:
        """Go on from the start of a turn, after a prompt that shows no tools."""
        task = replace(task, tools=[], max_tokens=max_tokens)
        prompt, _ = await self.prompts.prompt(task)
        return await self._open(task, prompt, text, None, [])

    async def count(self, task: Task) -> int:
        """The tokens of a task's prompt."""
        prompt, _ = await self.prompts.prompt(task)
        longer = await self.prompts.extend(task.model, prompt, self._given(task, prompt))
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
            notes["warnings"].append(
                Notice("no_grammar", f"the model wrote without a grammar: {error}")
            )
            return None
        return grammar

    async def _open(
        self, task: Task, prompt: Prompt, text: str, grammar: Raw | None, warnings: list[str]
    ) -> Opened:
        """Agents ask for more output than many contexts hold, and SGLang refuses that."""
        is_free = not (text or grammar) and task.reasoning_budget is None
        send = partial(self._send, self.backend.budget_fields(prompt) if is_free else {}, grammar)
        prompt = await self.prompts.extend(task.model, prompt, text)
        if task.max_tokens is None and self.backend.needs_limit:
            prompt = await self._measured(task.model, prompt)
            default = await self.backend.default_limit(task.model)
            if default and default < (prompt.room or FALLBACK_MAX_TOKENS):
                task = replace(task, max_tokens=default)
            elif prompt.room is None:
                limit = f"output is limited to {FALLBACK_MAX_TOKENS} tokens"
                warnings.append(
                    Notice(
                        "limit_assumed",
                        f"{limit}, since the backend does not tell its context's size",
                    )
                )
        if (room := prompt.room) is not None and room < 1:
            limit = f"this model's maximum context length is {prompt.context} tokens"
            message = f"{limit}, and the prompt has {prompt.length}"
            raise ContextError(message, prompt.length, prompt.context)
        lowered = task.with_lower_limit(room or 0)
        if lowered is None:
            try:
                return await send(task, prompt)
            except ContextError as error:  # behind a router, the room was not known
                if (room := error.room) is None:
                    room = (await self._measured(task.model, prompt)).room
                room = FALLBACK_MAX_TOKENS if room is None else room
                if (lowered := task.with_lower_limit(room, FALLBACK_MAX_TOKENS)) is None:
                    raise
        task, warning = lowered
        warnings.append(warning)
        return await send(task, prompt)

    async def _send(
        self, fields: JsonObject, grammar: Raw | None, task: Task, prompt: Prompt
    ) -> Opened:
        body = self.backend.body(task, prompt, grammar) | fields
        # A grammar is one of text, so under it a model may spell a marker that it means. And a
        # backend that looks for stop sequences holds text back from its ids.
        is_text = grammar is not None or "stop" in body
        controls = {} if is_text else (await self.prompts.vocabulary(task.model)).controls
        if controls or task.wants_ids:
            body |= self.backend.token_fields(task)
        stream = await self.backend.generate(body, needs_ids=task.wants_ids)
        return Opened(stream, prompt, controls, has_grammar=grammar is not None)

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
