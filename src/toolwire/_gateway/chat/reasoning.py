"""Whether a model's content begins inside reasoning, which a chat route does not tell.

Its prompt may open the reasoning, and a backend that does not parse then leaves that in the content
with only a closer. So the gateway asks each model a question of its own, once for each setting of
reasoning. Nothing that a client's turn holds bears on how another turn is read.
"""

import asyncio
from typing import NamedTuple

from cachetools import LRUCache

from ..._core.description import Format
from ..._core.markers import markers_of
from ..._detection import detect
from ..._parsing import Start, start_of_options
from ..errors import GatewayError
from ..json_bytes import dump
from ..task import Task
from ..turn.constraint import Constraint
from ..upstream import EventStream, Upstream, read_event
from .markup import PLAIN, closes_unopened_reasoning
from .openers import openers_of
from .request import ABOUT_REASONING, chat_body

REASONING_FIELDS = ("reasoning_content", "reasoning")
QUESTION = "Answer with the one word: ok"

_PROBE_TOKENS = 512
_REMEMBERED = 256


class Beginning(NamedTuple):
    format: Format
    start: Start


class ReasoningProbes:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._probes: LRUCache[int, asyncio.Task[Beginning | None]] = LRUCache(_REMEMBERED)
        self._fields: LRUCache[str, str] = LRUCache(_REMEMBERED)

    def field(self, task: Task) -> str:
        """The one in which to send reasoning back: that in which the backend sends it."""
        return self._fields.get(task.model[:256], REASONING_FIELDS[0])

    def note_field(self, task: Task, field: str) -> None:
        self._fields[task.model[:256]] = field

    async def beginning(self, task: Task, format: Format) -> Beginning:
        """How the content of this task's answer is to be read. `format` is the expected one."""
        default = Beginning(format, start_of_options(format, task.variables()))
        if not format.reasoning or format.messages:
            return default
        probe = _probe_for(task)
        key = hash(dump([probe.model, probe.reasons, probe.variables()]))
        if key not in self._probes:
            self._probes[key] = asyncio.create_task(self._find(probe, default))
        found = await asyncio.shield(self._probes[key])  # other requests may wait for it too
        if found is None:
            self._probes.pop(key, None)
        return found or default

    async def _find(self, probe: Task, default: Beginning) -> Beginning | None:
        """None if the backend cannot answer for now."""
        answer = _Answer(markers_of(default.format).reasoning_opener)
        try:
            body = chat_body(probe, Constraint(probe), REASONING_FIELDS[0])
            await answer.take(await self._upstream.chat(body))
        except GatewayError as error:
            return default if error.code == "backend_rejected" else None
        if answer.field:
            self.note_field(probe, answer.field)
        return answer.beginning(default)


class _Answer:
    def __init__(self, opener: str) -> None:
        self._opener, self._text, self._tokens, self._is_cut = opener, "", 0, False
        self.field: str | None = None

    async def take(self, stream: EventStream) -> None:
        """Up to where it shows that its reasoning is marked as such."""

        def read(data: bytes) -> list[None]:
            match read_event(data):
                case {"choices": [{"delta": dict() as delta} as choice, *_]}:
                    fields = (name for name in REASONING_FIELDS if delta.get(name))
                    self.field = next(fields, self.field)
                    self._text += str(delta.get("content") or "")
                    self._tokens += 1
                    self._is_cut |= choice.get("finish_reason") == "length"
            if self._is_marked() or self._tokens > 2 * _PROBE_TOKENS:
                stream.close()
            return []

        await stream.relay(read)

    def _is_marked(self) -> bool:
        return bool(self.field or (self._opener and self._text.lstrip().startswith(self._opener)))

    def beginning(self, default: Beginning) -> Beginning:
        format, text = default.format, self._text
        if self._is_marked():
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


def _probe_for(task: Task) -> Task:
    """The gateway's question, with what the task says about reasoning."""
    variables = task.template_variables.items()
    return Task(
        model=task.model,
        messages=[{"role": "user", "content": QUESTION}],
        max_tokens=_PROBE_TOKENS,
        reasons=task.reasons,
        reasoning_effort=task.reasoning_effort,
        template_variables={k: v for k, v in variables if ABOUT_REASONING.search(k)},
    )
