"""Generating from a chat route, which takes no grammar."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast
from urllib.parse import urlsplit

from ..._core.description import Format
from ..._core.errors import RenderError
from ..._core.events import Code, Diagnostic, Event, Turn
from ..._core.markers import markers_of
from ..._formats.registry import format_of_model, get_format, list_formats
from ..._parsing import Start, TurnParser, start_of_options
from ..._protocols.chat import DetailedTurn
from ..._protocols.encoder import FILTERED
from ..._rendering.render import render
from ..errors import ContextError, GatewayError, Notice
from ..requests.protocol import budget_in
from ..task import JsonObject, Task
from ..turn.breaks import BreakRemover
from ..turn.constraint import Constraint
from ..turn.generation import Attempt, Notes, Retry, with_total
from ..turn.generator import Generator
from ..turn.parser_config import ParserConfig, name_cause, name_of, row_of
from ..turn.resources import Resources
from ..turn.restart import BROKEN, FORBIDDEN, Fault, first_broken, lacks_answer
from ..turn.streamed import StreamedText
from ..upstream import EventStream, read_event
from .answer import Answer
from .backend_calls import without
from .budget import BudgetFields
from .details import joined_blocks
from .markup import PLAIN, MarkupReader, RawText, best_parse, closes_unopened_reasoning
from .openers import openers_of
from .providers import WORKAROUNDS, Provider, Workaround, provider_of
from .reasoning import ReasoningProbes
from .request import OWN_FIELDS, REFUSALS, Dialect, chat_body, feedback

_SMALL_TEXT = 2**12
_FILTER = "the backend's content filter"
_NO_BUDGET = "the reasoning has no budget, since the backend's chat route is not known to take one"
_SWALLOWED = "no tool was called: the backend could not read what the model wrote"


class ChatGenerator(Generator):
    own_fields = OWN_FIELDS

    def __init__(
        self, resources: Resources, format: Format | None, provider: Provider | None = None
    ) -> None:
        """Without a `provider`, the table of providers is asked."""
        super().__init__(resources, format)
        self._provider, self._host = provider, urlsplit(self.upstream.url).hostname or ""
        self.probes = ReasoningProbes(lambda probe: self.send(probe, Constraint(probe), []))
        self._budget_fields = BudgetFields(self.upstream)
        openers_of(format)  # slow, so not while a stream waits

    async def begin(self, constraint: Constraint, notes: Notes) -> Attempt:
        constraint = await self.guard.for_chat(constraint, self._format_for(constraint.task))
        notes["warnings"] += constraint.task.warnings
        task = await self._with_budget(constraint, notes["warnings"])
        unused = [*WORKAROUNDS]
        while True:
            warnings: list[str] = []
            try:
                attempt = await self.ask(task, constraint, warnings)
            except GatewayError as error:
                if (lesser := self._without_refused(task, constraint, error, unused)) is None:
                    raise
                task, warning = lesser
                notes["warnings"] += filter(None, [warning])
            else:
                notes["warnings"] += warnings
                return attempt

    async def _with_budget(self, constraint: Constraint, warnings: list[str]) -> Task:
        """The task with its budget for reasoning in the route's own fields, or else a warning."""
        task = constraint.task
        is_off = task.reasons is False or (self.format and not self.format.reasoning)
        if task.reasoning_budget is None or is_off:
            return task
        provider = self._dialect(task).provider.name
        if fields := await self._budget_fields.of(task, provider):
            return replace(task, chat_fields=task.chat_fields | fields)
        # An unknown provider gets a chat client's own spelling, which may be the right one.
        if provider or budget_in(self.body(task, constraint)) is None:
            warnings.append(Notice("no_budget", _NO_BUDGET))
        return task

    def _without_refused(
        self, task: Task, constraint: Constraint, error: GatewayError, unused: list[Workaround]
    ) -> tuple[Task, str] | None:
        """The task without what the backend has refused, and a warning if anything is lost."""
        if isinstance(error, ContextError):
            assumed = self._dialect(task).provider.max_tokens
            return task.with_lower_limit(error.room or 0, assumed or 0)
        for workaround in unused if error.code in REFUSALS else ():
            if re.search(workaround.words, str(error)):
                changed = workaround.apply(task)
                if self.body(changed, constraint) != self.body(task, constraint):
                    unused.remove(workaround)
                    return changed, workaround.warning
        return None

    async def count(self, task: Task) -> int:
        shortest = Constraint(replace(task, max_tokens=1, stream=False))
        attempt = await self.begin(shortest, {"warnings": []})
        await attempt.stream.relay(attempt.read)
        if attempt.usage is None:
            raise GatewayError(404, "not_found", "the backend does not count tokens")
        return int(attempt.usage["prompt_tokens"])

    async def ask(
        self,
        task: Task,
        constraint: Constraint,
        warnings: list[str],
        earlier: "_Earlier | None" = None,
    ) -> Attempt:
        """`task` is the constraint's, perhaps with less in it or with feedback added."""
        format, start = await self._beginning(task)
        reads_calls, recovery = bool(constraint.task.tools), self.policies.recovery
        config = ParserConfig(format, start, constraint.offered, reads_calls, recovery)
        stream = await self.send(task, constraint, warnings, is_retry=earlier is not None)
        return _ChatAttempt(
            self, stream, earlier.task if earlier else task, constraint, config, earlier
        )

    async def send(
        self, task: Task, constraint: Constraint, warnings: list[str], *, is_retry: bool = False
    ) -> EventStream:
        """Adds to `warnings` what the route cannot take as it is."""
        return await self.upstream.chat(self.body(task, constraint))

    def body(self, task: Task, constraint: Constraint) -> JsonObject:
        return chat_body(task, constraint, self._dialect(task))

    def _dialect(self, task: Task) -> Dialect:
        provider = self._provider or provider_of(self._host, task.model, self.probes.fingerprint)
        format, field = self._format_for(task), self.probes.field(task)
        if field == "content" and (format.messages or not provider.takes_markup):
            field = None
        return Dialect(provider, format, field or "reasoning_content")

    async def _beginning(self, task: Task) -> tuple[Format, Start]:
        format = self._format_for(task)
        if not task.continues:
            return await self.probes.beginning(task, format)
        parser = TurnParser(format, Start.UNDECIDED)
        parser.push(task.messages[-1]["content"][:_SMALL_TEXT] + ".")  # which ends any marker
        return format, Start.OPEN if parser.outline.in_reasoning else Start.CLOSED

    def _format_for(self, task: Task) -> Format:
        return self.format or format_of_model(task.model) or PLAIN


class _Result(NamedTuple):
    """Besides its turn, what a retry needs of a finished attempt."""

    raw_text: RawText
    faults: list[str]
    """What is wrong with the calls that the backend parsed."""
    kept: Turn | None
    """The prose and the good calls of the attempts before it."""


class _Earlier(NamedTuple):
    """What an attempt hands to its retry."""

    task: Task
    """Without feedback, so that a further retry gives only its own."""
    kept: Turn
    attempt: Attempt
    result: _Result
    breaks: tuple[str, ...]
    """Those that the feedback got."""


class _ChatAttempt(Attempt):
    def __init__(
        self,
        generator: ChatGenerator,
        stream: EventStream,
        task: Task,
        constraint: Constraint,
        config: ParserConfig,
        earlier: _Earlier | None,
    ) -> None:
        super().__init__(stream, constraint)
        self._generator, self._task, self._constraint = generator, task, constraint
        self._config, self._earlier = config, earlier
        is_given = generator.format is not None
        self._reader = MarkupReader(config, is_given=is_given, streams=task.stream)
        self._answer = Answer(config.tools)
        self._result: _Result | None = None

    def next_choice(self) -> Attempt:
        request = self._task, self._constraint, self._config
        return _ChatAttempt(self._generator, self.stream, *request, None)

    def read(self, data: bytes) -> list[Event]:
        event = read_event(data)
        self.usage = with_total(event.get("usage")) or self.usage
        if (choices := event.get("choices")) in (None, []):
            return []
        choice, answer = choices[0] if isinstance(choices, list) else None, self._answer
        reasoning, content = answer.read(choice)
        self.last = answer.last
        match choice:
            case {"logprobs": {"content": list() as tokens}}:
                self.logprobs += tokens
        events = self._reader.reasoning(reasoning) if reasoning else []
        return events + self._reader.content(content) if content else events

    async def finish(self) -> list[Event]:
        reader, is_cut = self._reader, self.ending != "stop"
        first = reader.raw_text(is_cut=is_cut)
        is_small = len(first.text) < _SMALL_TEXT
        if self._may_have_begun_in_reasoning(first.config):
            first = await self._with_shown_start(first, is_small)
        read = partial(
            best_parse,
            is_given=reader.is_given,
            is_whole=not reader.has_own_reasoning,
            is_cut=is_cut,
        )
        raw_text, turn = await self._generator.helpers.run(
            is_small, read, first, reader.expected, reader.streamed
        )
        # Most backends do not tell a stop sequence from the end of the turn.
        may_be_cut = "stop" in self._task.sampling and not self._answer.ends_in_calls
        own = self._answer.calls.turn(first.config, is_cut=is_cut, may_be_cut=may_be_cut)
        if self._has_swallowed_call(turn, own):
            own.diagnostics.append(Diagnostic("malformed_call", _SWALLOWED, 0, 0))
        if self._answer.is_filtered:
            for part in (turn, own):
                name_cause(part, _FILTER)
            message = f"{_FILTER} cut the output"
            own.diagnostics.append(Diagnostic(cast(Code, FILTERED), message, 0, 0))
        faults = [found.message for found in own.diagnostics if found.code in BROKEN]
        self._result = _Result(raw_text, faults, self._earlier.kept if self._earlier else None)
        # A backend may parse a call and also leave its markup in the text.
        turn.tool_calls = without(turn.tool_calls, own.tool_calls) + own.tool_calls
        turn.diagnostics += own.diagnostics
        turn.reasoning = (turn.reasoning or "") + "".join(reader.late_reasoning) or None
        if own.content:
            turn.content = turn.content + own.content if turn.content else own.content.lstrip()
        self._note_reasoning_field(raw_text)
        self.turn = self._with_kept(turn)
        if self._answer.details and not isinstance(self.turn, DetailedTurn):
            self.turn = DetailedTurn(self.turn, joined_blocks(self._answer.details))
        if self.ending == "stop":
            self.turn.finish_reason = "tool_calls" if self.turn.tool_calls else "stop"
        return reader.streamed.remaining_events(self.turn)

    def _has_swallowed_call(self, *parts: Turn) -> bool:
        """Ollama and mlx-lm drop a call that they cannot parse, and send nothing in its place."""
        has_failed = any(found.code in BROKEN for part in parts for found in part.diagnostics)
        if has_failed or any(part.tool_calls for part in parts):
            return False
        # A stop sequence leaves tokens without text too.
        usage = None if "stop" in self._task.sampling else self.usage
        may_call = self.ending == "stop" and bool(self._constraint.offered)
        return may_call and self._answer.shows_a_call(usage)

    def _note_reasoning_field(self, raw_text: RawText) -> None:
        opener = markers_of(raw_text.config.format).reasoning_opener
        is_in_content = opener and raw_text.text.lstrip().startswith(opener)
        if field := self._answer.reasoning_field or (is_in_content and "content"):
            self._generator.probes.note_field(self._task, field)

    def _may_have_begun_in_reasoning(self, config: ParserConfig) -> bool:
        """Although the probe did not. A stream may be past taking that."""
        task, reader = self._task, self._reader
        is_closed = start_of_options(config.format, task.variables()) is Start.CLOSED
        is_off = is_closed or task.reasons is False or task.reasoning_effort == "none"
        is_past = reader.has_own_reasoning or reader.streamed.has_content or task.continues
        return not (is_off or is_past or config.start is Start.OPEN)

    async def _with_shown_start(self, raw_text: RawText, is_small: bool) -> RawText:
        """A closer with no opener tells how this turn began."""
        config, text = raw_text.config, raw_text.text
        is_open = markers_of(config.format).reasoning_closer in text and (
            await self._generator.helpers.run(
                is_small, closes_unopened_reasoning, config.format, text, config.tools
            )
        )
        return replace(raw_text, config=replace(config, start=Start.OPEN)) if is_open else raw_text

    def _with_kept(self, turn: Turn) -> Turn:
        """The prose of a later attempt answers the gateway, so the client gets only its calls."""
        if (earlier := self._earlier) is None:
            return turn
        kept = earlier.kept
        if earlier.breaks:
            BreakRemover(earlier.breaks).turn(turn)
        if not self._constraint.offered:  # the prose is what was asked for
            content = "\n\n".join(filter(None, [kept.content, turn.content])) or None
            return Turn(kept.reasoning, content, [], turn.finish_reason, turn.diagnostics)
        if not turn.tool_calls:
            self.last, self._result = earlier.attempt.last, earlier.result
            return earlier.attempt.turn
        calls = kept.tool_calls + without(turn.tool_calls, kept.tool_calls)
        return Turn(kept.reasoning, kept.content, calls, turn.finish_reason, turn.diagnostics)

    async def retry(
        self, invalid: dict[int, str], streamed: StreamedText, max_tokens: int | None
    ) -> Retry | None:
        result = self._result
        assert result is not None
        raw_text, turn, broken = result.raw_text, self.turn, None
        if any(found.code in (*BROKEN, "unmarked_call") for found in turn.diagnostics):
            broken = await self._generator.helpers.run(
                len(raw_text.text) < _SMALL_TEXT, _first_broken, raw_text
            )
        faults = [*result.faults, *([broken.reason] if broken else [])]
        if missing := invalid.pop(len(turn.tool_calls), None):
            faults.append(missing)
        if not self._constraint.offered:
            faults = [FORBIDDEN] if lacks_answer(turn) else []
        if not (faults or invalid):
            return None
        prose = result.kept or raw_text.turn(end=broken.offset if broken else None)
        good = [call for position, call in enumerate(turn.tool_calls) if position not in invalid]
        kept = Turn(prose.reasoning, prose.content, good)
        if not streamed.is_prefix_of(kept) or (good and not self._task.parallel_tool_calls):
            return None
        fields = {name: value for name, value in self._task.chat_fields.items() if name != "n"}
        task = replace(self._task, max_tokens=max_tokens, chat_fields=fields)
        if self._constraint.offered:
            messages = task.messages + feedback(turn, invalid, faults, good)
            task = replace(task, messages=messages, continues=False)
        else:
            task = replace(task, tools=[])
        task = await self._generator.guard.for_feedback(task, raw_text.config.format)
        earlier = _Earlier(self._task, kept, self, result, task.breaks)
        attempt = await self._generator.ask(task, self._constraint, [], earlier)
        return Retry(attempt, [*faults, *invalid.values()][0], broken.offset if broken else 0)

    def row(self, *, is_cut: bool) -> JsonObject:
        """Of what the backend parsed there is no raw text, so such a turn is rendered."""
        raw_text = self._result.raw_text if self._result else self._reader.raw_text(is_cut=is_cut)
        turn = self.turn if self._result else raw_text.turn(is_cut=is_cut)
        more = {"received": self._answer.received()}
        row = partial(row_of, is_cut=is_cut, stop_sequence=self.stop_sequence)
        config = raw_text.config
        replayed = config.parse(raw_text.text, is_cut=is_cut)
        if name_of(config.format) and _said(replayed) == _said(turn):
            return row(config, raw_text.text) | more
        for format in (config.format, get_format("qwen3"), *list_formats()):
            with suppress(RenderError):
                if name_of(format):
                    text = render(turn, format, in_reasoning=False, tools=config.tools or None)
                    rendered = replace(config, format=format, start=Start.UNDECIDED)
                    return row(rendered, text) | {"rendered": True} | more
        return row(config, raw_text.text) | more


def _first_broken(raw_text: RawText) -> Fault | None:
    return first_broken(raw_text.config, raw_text.text, raw_text.turn())


def _said(turn: Turn) -> tuple[object, ...]:
    return turn.reasoning, turn.content, [(call.name, call.arguments) for call in turn.tool_calls]
