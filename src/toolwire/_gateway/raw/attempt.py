"""Reading one turn from a backend's raw completions, and asking for a failed call again."""

from contextlib import suppress
from functools import partial
from os.path import commonprefix
from typing import NamedTuple, Protocol

from ..._core.events import Diagnostic, Event, ToolCall, Turn
from ..._core.markers import markers_of
from ..errors import GatewayError
from ..json_bytes import load
from ..offload import HelperPool
from ..task import JsonObject, Task
from ..turn.constraint import Constraint
from ..turn.generation import Attempt, Retry, with_total
from ..turn.parser_config import ParserConfig, row_of
from ..turn.resources import Policies
from ..turn.restart import BROKEN, Restart, find_restart, lacks_answer, restart_before_calls
from ..turn.streamed import StreamedText
from ..upstream import Chunk, EventStream, read_event
from .backends import Backend, Prompt
from .budget import Budget, as_one_request, end_of_reasoning, is_reasoning
from .prefill import Prefill
from .sampled import read_sampled, top_logprobs
from .spelling import Spelling, masks_of
from .stops import StopMatcher

_SMALL_TEXT = 2**12
_SPELLED_CALL = "a call's markers were spelled in ordinary tokens"


class Request(NamedTuple):
    """What the attempts at one turn share."""

    constraint: Constraint
    prompt: Prompt
    config: ParserConfig
    prefill: Prefill | None


class Opened(NamedTuple):
    stream: EventStream
    prompt: Prompt
    """With the start of the turn, as it was sent."""
    controls: dict[int, str]
    """The markers that count only as these tokens. Empty if the stream is read as text."""
    has_grammar: bool


class Source(Protocol):
    """What an attempt needs of its generator."""

    backend: Backend
    policies: Policies
    helpers: HelperPool

    async def after_reasoning(
        self, request: Request, text: str, max_tokens: int | None, *, has_grammar: bool
    ) -> Opened: ...

    async def force_call(
        self, constraint: Constraint, prompt: Prompt, text: str, max_tokens: int | None
    ) -> Opened: ...

    async def force_answer(self, task: Task, text: str, max_tokens: int | None) -> Opened: ...

    async def length_of(self, model: str, prompt: Prompt) -> int: ...


class RawAttempt(Attempt):
    tells_tokens = True

    def __init__(
        self,
        generator: Source,
        opened: Opened,
        request: Request,
        kept: str,
        budget: int | None = None,
    ) -> None:
        """`kept` is the start of the turn, from which the backend goes on."""
        super().__init__(opened.stream, request.constraint)
        self._generator, self._backend, self._request = generator, generator.backend, request
        task, policies, format = self.constraint.task, generator.policies, self._backend.format
        self._parser = request.config.parser(
            stream_arguments=task.stream and policies.stream_arguments
        )
        self._masks, self._has_grammar = masks_of(format), opened.has_grammar
        self._spelling = Spelling(format, opened.controls) if opened.controls else None
        self._has_masks = self._masks.unmask(kept) != kept
        self._may_hold, self._is_holding = policies.holds_calls and bool(task.tools), False
        """Calls wait for the end of the turn, and so does what follows a spelled opener."""
        self._has_spelled_call = self._took_spelled_call = False
        self._stops = None
        if self._backend.matches_stops(task):
            self._stops = StopMatcher(task.sampling["stop"], self._masks.unmask)
        self._budget = None if budget is None else Budget(budget, self._parser)
        self._is_over_budget = False
        self._earlier_usage: JsonObject | None = None
        """That of the stream which the budget ended."""
        is_read_again = policies.records or task.tools or self._budget
        self._texts = [kept] if is_read_again else []
        """Left empty if nothing will read the text again."""
        self._unread, self._tokens, self._wants_ids = kept, 0, task.wants_ids
        if task.wants_ids and not isinstance(opened.prompt.source, str):
            self.prompt_ids = load(bytes(opened.prompt.source))

    async def prompt_tokens(self) -> int | None:
        with suppress(GatewayError):
            return await self._backend.count(self.constraint.task.model, self._request.prompt)
        return None

    def read(self, data: bytes) -> list[Event]:
        if self._is_over_budget or (self._stops and self._stops.matched):
            return []  # it arrived before the stream was closed
        chunk = self._backend.read(data)
        tokens = len(chunk.ids) or bool(chunk.text)
        self._tokens += tokens
        if self._wants_ids and not self.last:
            self._note_tokens(chunk, data)
        if spelling := self._spelling:
            text = spelling.feed(chunk.text, chunk.ids)
            if chunk.ending or text is not chunk.text:
                chunk = self._with_masks(spelling, chunk, text)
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
        if self._budget and self._budget.spend(tokens, events):
            self._end_at_budget(data)
        if self._has_masks:
            if self._is_holding:
                return []
            self._masks.unmask_events(events)
        return prefill.filter(events) if (prefill := self._request.prefill) else events

    def _note_tokens(self, chunk: Chunk, data: bytes) -> None:
        top = top_logprobs(self.constraint.task.chat_fields)
        sampled = read_sampled(read_event(data), top or 0)
        self.token_ids += chunk.ids
        self.logprobs += sampled.logprobs
        self.prompt_ids = self.prompt_ids or sampled.prompt_ids

    def _with_masks(self, spelling: Spelling, chunk: Chunk, text: str) -> Chunk:
        if masked := spelling.masked:
            self._has_masks = True
            self._is_holding |= self._may_hold and self._may_open_call(masked)
            masked.clear()
        return chunk._replace(text=text + spelling.flush() if chunk.ending else text)

    def _may_open_call(self, markers: list[str]) -> bool:
        styles = markers_of(self._backend.format).styles
        openers = [sides.opener for style in styles for sides in (*style.sections, *style.calls)]
        is_opener = any(marker in opener for marker in markers for opener in openers)
        return is_opener and not is_reasoning(self._parser)

    def _up_to_stop(self, stops: StopMatcher, chunk: Chunk, data: bytes) -> Chunk:
        text = stops.feed(chunk.text, is_last=chunk.ending is not None)
        if not stops.matched:
            return chunk._replace(text=text)
        self.stream.close()
        return Chunk(text, "stop_sequence", self._backend.usage_at(data), stops.matched)

    def _end_at_budget(self, data: bytes) -> None:
        """Unless the stream ends anyway."""
        limit = self.constraint.task.max_tokens
        if self.last or (limit is not None and self._tokens >= limit):
            return
        counted = {"completion_tokens": self._tokens}
        if length := self._request.prompt.length:
            counted["prompt_tokens"] = length
        self._earlier_usage = with_total(self._backend.usage_at(data)) or counted
        self._is_over_budget = True
        self.stream.close()

    async def resume(self) -> bool:
        if not self._is_over_budget:
            return False
        format, limit = self._backend.format, self.constraint.task.max_tokens
        held = self._spelling.flush() if self._spelling else ""
        held = self._stops.feed(held, is_last=True) if self._stops else held
        self._unread = held + end_of_reasoning(format)
        self._texts.append(self._unread)
        opened = await self._generator.after_reasoning(
            self._request,
            "".join(self._texts),
            limit and limit - self._tokens,
            has_grammar=self._has_grammar,
        )
        self._spelling = Spelling(format, opened.controls) if opened.controls else None
        self.stream, self._budget, self._is_over_budget = opened.stream, None, False
        self.usage, self._tokens = None, 0
        return True

    async def finish(self) -> list[Event]:
        # A stop sequence cuts the output as the length limit does.
        events = self._parser.finish("stop" if self.ending == "stop" else "length")
        turn = self._parser.turn
        assert turn is not None
        if self._has_masks:
            self._masks.unmask_events(events)
            turn = await self._with_spelled_call(turn, events)
        self.turn = self._for_client(turn)
        if self.usage is None and self._stops and self._stops.matched:
            await self._count_usage()
        if self._earlier_usage and self.usage:
            self.usage = as_one_request(self._earlier_usage, self.usage)
        return prefill.filter(events) if (prefill := self._request.prefill) else events

    async def _with_spelled_call(self, turn: Turn, events: list[Event]) -> Turn:
        """A whole call that is only spelled, and ends the turn, is a slip. `eager` takes it."""
        config, text = self._request.config, self._masks.unmask("".join(self._texts))
        has_call = self._parser.outline.calls_start is not None
        if has_call or self.ending != "stop" or not config.tools:
            return turn
        as_text = await self._generator.helpers.run(len(text) < _SMALL_TEXT, config.parse, text)
        if not (as_text.tool_calls and isinstance(as_text._parts()[-1], ToolCall)):
            return turn
        if config.recovery == "eager" and self._is_holding:
            as_text.diagnostics.append(Diagnostic("misspelt_marker", _SPELLED_CALL, 0, len(text)))
            self._took_spelled_call = True
            return as_text
        self._has_spelled_call = True
        if all(found.code != "unmarked_call" for found in turn.diagnostics):
            events.append(Diagnostic("unmarked_call", _SPELLED_CALL, 0, len(text)))
            turn.diagnostics.append(Diagnostic("unmarked_call", _SPELLED_CALL, 0, len(text)))
        return turn

    async def _count_usage(self) -> None:
        """For a stream that was closed before the backend told it."""
        constraint, prompt = self._request[:2]
        with suppress(GatewayError):
            length = await self._generator.length_of(constraint.task.model, prompt)
            self.usage = with_total({"prompt_tokens": length, "completion_tokens": self._tokens})

    def _for_client(self, turn: Turn) -> Turn:
        if self._has_masks:
            self._masks.unmask_turn(turn)
        return prefill.trim(turn) if (prefill := self._request.prefill) else turn

    async def retry(
        self, invalid: dict[int, str], streamed: StreamedText, max_tokens: int | None
    ) -> Retry | None:
        generator, (constraint, prompt, _, _) = self._generator, self._request
        restart = await self._restart(invalid)
        if restart is None or not streamed.is_prefix_of(self._for_client(restart.kept)):
            return None
        if restart.kept.tool_calls and not constraint.task.parallel_tool_calls:
            return None
        if constraint.offered:
            opened = await generator.force_call(constraint, prompt, restart.text, max_tokens)
        else:
            opened = await generator.force_answer(constraint.task, restart.text, max_tokens)
        attempt = RawAttempt(generator, opened, self._request, restart.text)
        return Retry(attempt, restart.reason, len(restart.text))

    async def _restart(self, invalid: dict[int, str]) -> Restart | None:
        config, codes = self._request.config, {found.code for found in self.turn.diagnostics}
        text = masked = "".join(self._texts)
        if self._has_spelled_call:
            text, invalid = self._masks.unmask(masked), {0: _SPELLED_CALL}
        if self.constraint.offered:
            is_failed = bool(invalid) or not codes.isdisjoint([*BROKEN, "unmarked_call"])
            find = partial(find_restart, config, text, invalid)
        else:
            is_failed = lacks_answer(self.turn)
            find = partial(restart_before_calls, config, text)
        helpers = self._generator.helpers
        restart = await helpers.run(len(text) < _SMALL_TEXT, find) if is_failed else None
        if restart is None or not self._has_spelled_call:
            return restart
        same = len(commonprefix([text, restart.text]))  # noqa: RUF071 - they are no paths
        return restart._replace(text=masked[:same] + restart.text[same:])

    def row(self, *, is_cut: bool) -> JsonObject:
        text = "".join(self._texts)
        return row_of(
            self._request.config,
            self._masks.unmask(text) if self._has_masks else text,
            is_cut=is_cut,
            stop_sequence=self.stop_sequence,
            spelled=self._masks.offsets(text)
            if self._has_masks and not self._took_spelled_call
            else (),
            prompt=self._request.prompt.tail,
        )
