"""Whether a model's content begins inside reasoning, which a chat route does not tell.

Its prompt may open the reasoning, and a backend that does not parse then leaves that in the content
with only a closer. So the gateway asks each model a question of its own, once for each setting of
reasoning. Nothing that a client's turn holds bears on how another turn is read.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from cachetools import LRUCache, TTLCache

from ..._core.description import Format
from ..._core.markers import markers_of
from ..._detection import detect
from ..._parsing import Start, start_of_options
from ..errors import GatewayError
from ..json_bytes import dump
from ..task import Task
from ..upstream import EventStream, read_event
from .details import reasoning_in
from .markup import PLAIN, closes_unopened_reasoning
from .openers import openers_of
from .providers import ABOUT_REASONING

QUESTION = "Answer with the one word: ok"

_PROBE_TOKENS = 512
_REMEMBERED = 256
REMEMBERED_SECONDS = 600  # another model may take the name, and a chat route does not tell


class Beginning(NamedTuple):
    format: Format
    start: Start


class ReasoningProbes:
    def __init__(self, send: Callable[[Task], Awaitable[EventStream]]) -> None:
        self._send = send
        self.fingerprint = ""
        """The backend's `system_fingerprint`."""
        self._probes: TTLCache[int, asyncio.Task[Beginning | None]]
        self._probes = TTLCache(_REMEMBERED, REMEMBERED_SECONDS)
        self._fields: LRUCache[tuple[str, bool], str] = LRUCache(_REMEMBERED)

    def field(self, task: Task) -> str | None:
        """The one in which to send reasoning back: that in which the backend sends it."""
        return self._fields.get(_field_key(task))

    def note_field(self, task: Task, field: str) -> None:
        """A model can be asked to write markers, so they count only if nothing else was seen."""
        if field != "content" or self.field(task) is None:
            self._fields[_field_key(task)] = field

    async def beginning(self, task: Task, format: Format) -> Beginning:
        """How the content of this task's answer is to be read. `format` is the expected one."""
        default = Beginning(format, start_of_options(format, task.variables()))
        if not format.reasoning or format.messages:
            return default
        probe = _probe_for(task)
        key = hash(dump([probe.model, probe.reasons, probe.variables(), probe.reasoning_fields]))
        if (finding := self._probes.get(key)) is None:
            finding = self._probes[key] = asyncio.create_task(self._find(probe, default))
        found = await asyncio.shield(finding)  # other requests may wait for it too
        if found is None:
            self._probes.pop(key, None)
        return found or default

    async def _find(self, probe: Task, default: Beginning) -> Beginning | None:
        """None if the backend cannot answer for now."""
        answer = _Answer(markers_of(default.format).reasoning_opener)
        try:
            await answer.take(await self._send(probe))
        except GatewayError as error:
            return default if error.code == "backend_rejected" else None
        self.fingerprint = answer.fingerprint
        if answer.is_marked():
            self._fields[_field_key(probe)] = answer.field or "content"
        return answer.beginning(default)


class _Answer:
    def __init__(self, opener: str) -> None:
        self._opener, self._text, self._tokens, self._is_cut = opener, "", 0, False
        self.field: str | None = None
        self.fingerprint = ""

    async def take(self, stream: EventStream) -> None:
        """Up to where it shows that its reasoning is marked as such."""

        def read(data: bytes) -> list[None]:
            event = read_event(data)
            self.fingerprint = str(event.get("system_fingerprint") or self.fingerprint)[:256]
            match event:
                case {"choices": [{"delta": dict() as delta} as choice, *_]}:
                    if found := reasoning_in(delta):
                        self.field = found[0]
                    self._text += str(delta.get("content") or "")
                    self._tokens += 1
                    self._is_cut |= choice.get("finish_reason") == "length"
            if self.is_marked() or self._tokens > 2 * _PROBE_TOKENS:
                stream.close()
            return []

        await stream.relay(read)

    def is_marked(self) -> bool:
        return bool(self.field or (self._opener and self._text.lstrip().startswith(self._opener)))

    def beginning(self, default: Beginning) -> Beginning:
        format, text = default.format, self._text
        if self.is_marked():
            return Beginning(format, Start.UNDECIDED)
        is_empty = text.lstrip().startswith(markers_of(format).reasoning_closer)
        if is_empty or closes_unopened_reasoning(format, text, []):
            return Beginning(format, Start.OPEN)
        if format is PLAIN and any(closer in text for closer in openers_of(None).closers):
            found = detect(text)
            if found.in_reasoning and found.candidates:
                return Beginning(found.candidates[0], Start.OPEN)
        if self._is_cut:  # only reasoning spends so many tokens on one word
            return Beginning(format, Start.OPEN) if self._tokens > _PROBE_TOKENS / 2 else default
        return Beginning(format, Start.UNDECIDED)


def _field_key(task: Task) -> tuple[str, bool]:
    return task.model[:256], _is_split(task)


def _is_split(task: Task) -> bool:
    """MiniMax leaves reasoning in the content, unless it is asked not to."""
    return bool(task.reasoning_fields.get("reasoning_split"))


def _probe_for(task: Task) -> Task:
    """The gateway's question, with what the task says about reasoning."""
    variables = task.template_variables.items()
    return Task(
        model=task.model,
        messages=[{"role": "user", "content": QUESTION}],
        max_tokens=_PROBE_TOKENS,
        reasons=task.reasons,
        reasoning_effort=task.reasoning_effort,
        reasoning_fields={"reasoning_split": True} if _is_split(task) else {},
        template_variables={k: v for k, v in variables if ABOUT_REASONING.search(k)},
    )
