"""One answer of a chat route, as a turn."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..._core.errors import RenderError
from ..._core.events import Event, ToolCall, Turn
from ..._core.markers import markers_of
from ..._formats.registry import get_format, list_formats
from ..._parsing import Start
from ..._rendering.render import render
from ..errors import backend_failed
from ..http.record import name_of, row_of
from ..offload import Helpers
from ..raw.backends import Piece, piece_of
from ..task import JsonObject, Task
from ..turn.attempt import Attempt, Retry, with_total
from ..turn.restart import BROKEN, Fault, first_broken
from ..turn.sent import Sent
from ..upstream import EventStream, read_event
from .leaks import Leak, LeakReader, best_reading, closes_unopened_reasoning
from .own_calls import OwnCalls

REASONING_FIELDS = ("reasoning_content", "reasoning")

_SMALL_TEXT = 2**12
_ENDED = ("tool_calls", "function_call", "content_filter", "eos")


class Route(NamedTuple):
    """What an attempt needs of its generator."""

    ask: Callable[[Task], Awaitable["ChatAttempt"]]
    saw_reasoning: Callable[[str, str], None]
    """Is told the model, and the field in which its reasoning came."""
    saw_start: Callable[[Task, bool], bool]
    """Is told whether a turn began inside reasoning, and says whether that can be."""
    missed_start: Callable[[], None]
    """Is told that such reasoning has been streamed as content."""
    helpers: Helpers


class ChatAttempt(Attempt):
    def __init__(self, stream: EventStream, task: Task, reader: LeakReader, route: Route) -> None:
        super().__init__(stream)
        self._task, self._reader, self._route = task, reader, route
        self._own_calls = OwnCalls()
        self._received: dict[str, list[str]] = {"reasoning": [], "content": []}
        self._leak: Leak | None = None
        self._own_faults: list[str] = []
        self._kept: Turn | None = None
        """The prose and the good calls of the attempts before this one."""
        self._before: ChatAttempt | None = None

    def read(self, data: bytes) -> list[Event]:
        event = read_event(data)
        self.usage = with_total(event.get("usage")) or self.usage
        match event.get("choices"):
            case [dict() as choice, *_] if isinstance(delta := choice.get("delta") or {}, dict):
                if "text" in choice and "delta" not in choice:
                    raise backend_failed("sent raw text; check --backend and --upstream")
            case [] | None:
                return []
            case _:
                raise backend_failed(
                    "sent an event without a delta; check --backend and --upstream"
                )
        if reason := choice.get("finish_reason"):
            self.last = Piece("", "stop") if reason in _ENDED else piece_of("", choice, None)
        if calls := delta.get("tool_calls"):
            self._own_calls.add(calls)
        events: list[Event] = []
        if field := next((name for name in REASONING_FIELDS if delta.get(name)), None):
            self._route.saw_reasoning(self._task.model, field)
            events += self._reader.reasoning(self._text("reasoning", delta[field]))
        if content := delta.get("content") or delta.get("refusal"):
            events += self._reader.content(self._text("content", content))
        return events

    def _text(self, kind: str, text: object) -> str:
        if not isinstance(text, str):
            raise backend_failed(f"sent {kind} that is not text")
        self._received[kind].append(text)
        return text

    async def finish(self) -> list[Event]:
        reader, is_cut = self._reader, self.ending != "stop"
        first = reader.leak(is_cut=is_cut)
        is_small = len(first.text) < _SMALL_TEXT
        if not reader.has_own_reasoning:
            first = await self._with_shown_start(first, is_small, is_cut)
        read = partial(
            best_reading,
            is_given=reader.is_given,
            is_whole=not reader.has_own_reasoning,
            is_cut=is_cut,
        )
        self._leak, turn = await self._route.helpers.run(
            is_small, read, first, reader.expected, reader.sent
        )
        own = self._own_calls.turn(first.reading, is_cut=is_cut)
        self._own_faults = [found.message for found in own.diagnostics if found.code in BROKEN]
        # A backend may parse a call and also leave its markup in the text.
        turn.tool_calls = _without(turn.tool_calls, own.tool_calls) + own.tool_calls
        turn.diagnostics += own.diagnostics
        turn.reasoning = (turn.reasoning or "") + "".join(reader.late_reasoning) or None
        if own.content:
            turn.content = turn.content + own.content if turn.content else own.content.lstrip()
        self.turn = self._with_kept(turn)
        if self.ending == "stop":
            self.turn.finish_reason = "tool_calls" if self.turn.tool_calls else "stop"
        return reader.sent.rest(self.turn)

    async def _with_shown_start(self, leak: Leak, is_small: bool, is_cut: bool) -> Leak:
        """A closer with no opener tells how the turn began. A stream may be past taking that."""
        bounds = markers_of(leak.reading.format).reasoning_bounds
        is_open = any(sides.closer in leak.text for sides in bounds[:1])
        is_open = is_open and await self._route.helpers.run(
            is_small, closes_unopened_reasoning, leak
        )
        if is_cut and not is_open:
            return leak
        if not self._route.saw_start(self._task, is_open):
            return leak
        if not self._reader.sent.has_content:
            return replace(leak, reading=replace(leak.reading, start=Start.OPEN))
        if leak.reading.start is not Start.OPEN:
            self._route.missed_start()
        return leak

    def _with_kept(self, turn: Turn) -> Turn:
        """The prose of a later attempt answers the gateway, so the client gets only its calls."""
        before, kept = self._before, self._kept
        if before is None or kept is None:
            return turn
        if not turn.tool_calls:
            self.last, self._leak, self._own_faults = before.last, before._leak, before._own_faults
            self._kept = before._kept
            return before.turn
        calls = kept.tool_calls + _without(turn.tool_calls, kept.tool_calls)
        return Turn(kept.reasoning, kept.content, calls, turn.finish_reason, turn.diagnostics)

    async def again(
        self, invalid: dict[int, str], sent: Sent, max_tokens: int | None
    ) -> Retry | None:
        leak, turn = self._leak, self.turn
        assert leak is not None
        broken = None
        if any(found.code in (*BROKEN, "unmarked_call") for found in turn.diagnostics):
            broken = await self._route.helpers.run(
                len(leak.text) < _SMALL_TEXT, _first_broken, leak
            )
        faults = [*self._own_faults, *([broken.reason] if broken else [])]
        if not (faults or invalid):
            return None
        prose = self._kept or leak.turn(end=broken.offset if broken else None)
        good = [call for position, call in enumerate(turn.tool_calls) if position not in invalid]
        kept = Turn(prose.reasoning, prose.content, good)
        if not sent.begins(kept) or (good and not self._task.parallel_tool_calls):
            return None
        messages = self._task.messages + _feedback(turn, invalid, faults, good)
        attempt = await self._route.ask(
            replace(self._task, messages=messages, max_tokens=max_tokens)
        )
        attempt._task, attempt._before, attempt._kept = self._task, self, kept
        return Retry(attempt, [*faults, *invalid.values()][0], broken.offset if broken else 0)

    def row(self, *, is_cut: bool) -> JsonObject:
        """Of what the backend parsed there is no raw text, so such a turn is rendered."""
        leak = self._leak or self._reader.leak(is_cut=is_cut)
        turn = self.turn if self._leak else leak.turn(is_cut=is_cut)
        received: JsonObject = {kind: "".join(texts) for kind, texts in self._received.items()}
        more = {"received": received | {"tool_calls": self._own_calls.received()}}
        at_stop_sequence = self.last is not None and self.last.ending == "stop_sequence"
        row = partial(row_of, is_cut=is_cut, at_stop_sequence=at_stop_sequence)
        reading = leak.reading
        if name_of(reading.format) and _said(reading.parse(leak.text, is_cut=is_cut)) == _said(
            turn
        ):
            return row(reading, leak.text) | more
        for format in (reading.format, get_format("qwen3"), *list_formats()):
            with suppress(RenderError):
                if name_of(format):
                    text = render(turn, format, in_reasoning=False, tools=reading.tools or None)
                    rendered = replace(reading, format=format, start=Start.UNDECIDED)
                    return row(rendered, text) | {"rendered": True} | more
        return row(reading, leak.text) | more


def _first_broken(leak: Leak) -> Fault | None:
    return first_broken(leak.reading, leak.text, leak.turn())


def _said(turn: Turn) -> tuple[object, ...]:
    return turn.reasoning, turn.content, [(call.name, call.arguments) for call in turn.tool_calls]


def _without(calls: list[ToolCall], others: list[ToolCall]) -> list[ToolCall]:
    def key(call: ToolCall) -> str:
        return json.dumps([call.name, json.loads(call.arguments, parse_int=float)], sort_keys=True)

    known = {*map(key, others)} if calls else ()
    return [call for call in calls if not known or key(call) not in known]


def _feedback(
    turn: Turn, invalid: dict[int, str], faults: list[str], good: list[ToolCall]
) -> list[JsonObject]:
    """The model's turn with the calls that failed, and why they did."""
    request = "Make the call again, correctly."
    if good:
        others = "; ".join(f"{call.name} {call.arguments[:200]}" for call in good)
        request += f" Do not repeat these calls, which will be run: {others}"
    failed = [turn.tool_calls[position] for position in invalid]
    said = Turn(turn.reasoning, turn.content or "", failed).to_openai()
    replies: list[JsonObject] = [
        {"role": "tool", "tool_call_id": call.id, "content": f"Error: {reason}."}
        for call, reason in zip(failed, invalid.values(), strict=True)
    ] or [{"role": "user", "content": ""}]
    lines = [replies[-1]["content"], *[f"Error: {fault}." for fault in faults], request]
    replies[-1]["content"] = "\n".join(lines).strip()
    return [said, *replies]
