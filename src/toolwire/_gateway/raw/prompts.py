"""A task's prompt, in the shape that the model's chat template takes.

The template may be the backend's, of which nothing is known but what it renders. So small probes
ask it what it takes, each only once a request has that shape.
"""

import asyncio
import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from cachetools import TTLCache

from ..._core.template import each
from ..._rendering.call_ids import with_native_ids
from ..._templates import TemplateError
from ..._templates.chat_template import ChatTemplate
from ..errors import GatewayError, Notice, backend_failed, invalid
from ..offload import HelperPool
from ..task import Task
from ..turn.breaks import Breaker
from ..turn.guard import MarkerGuard
from ..turn.markers import candidates_in, output_markers
from .backends import Backend, Prompt
from .rewrites import EVERY_ROLE, MARKS, PLAIN, QUESTION, REWRITES, Rewrite, as_transcript
from .spelling import masks_of
from .vocabulary import BREAK, Vocabulary

_EFFORTS = ("max", "xhigh", "high", "medium", "low", "minimal")
REFUSALS = ("invalid_request", "backend_rejected", "backend_error")  # llama-server's is a 500
_SMALL_BYTES = 2**14
_FEW_MESSAGES = 500
_REMEMBERED_SECONDS = 600  # the backend may be restarted with another template
_REMEMBERED_MODELS = 64


@dataclass
class _Findings:
    """What is known of one model's template."""

    takes: dict[Hashable, bool] = field(default_factory=dict)
    has_refused: bool = False


class PromptBuilder:
    def __init__(
        self,
        backend: Backend,
        template: ChatTemplate | None,
        helpers: HelperPool,
        guard: MarkerGuard,
    ) -> None:
        self._backend, self._template, self._helpers = backend, template, helpers
        self._guard = guard
        self._vocabularies: TTLCache[str, Vocabulary]
        self._vocabularies = TTLCache(_REMEMBERED_MODELS, _REMEMBERED_SECONDS)
        self._known: TTLCache[str, _Findings] = TTLCache(_REMEMBERED_MODELS, _REMEMBERED_SECONDS)

    async def prompt(self, task: Task) -> tuple[Prompt, tuple[str, ...]]:
        """The prompt, and the task's warnings with any that fitting it added."""
        _, prompt, warnings = await self.prepare(task)
        return prompt, warnings

    async def prepare(self, task: Task) -> tuple[Task, Prompt, tuple[str, ...]]:
        """The same, after the task that the model is shown: it may have invisible breaks."""
        format, vocabulary = self._backend.format, await self.vocabulary(task.model)
        guard = self._guard._replace(brackets=vocabulary.brackets)
        candidates = await guard.candidates(task, vocabulary.known)
        if not task.breaks and (markers := await vocabulary.markers_among(candidates)):
            if vocabulary.can_tokenize:
                broken = await guard.broken(task, format, markers, BREAK)
                prompt, warnings = await self._fitted(broken)
                count = (await self._text_of(task.model, prompt)).count(BREAK)
                if joined := await vocabulary.without_breaks(prompt, count) if count else prompt:
                    return task, joined, warnings
            task = await guard.broken(task, format, markers)
        return task, *await self._fitted(task)

    async def extend(self, model: str, prompt: Prompt, text: str) -> Prompt:
        """The prompt with the start of a turn, whose only tokens are the turn's own markers."""
        if not text or not (vocabulary := await self.vocabulary(model)).can_tokenize:
            return await self._backend.extend(model, prompt, text)
        format = self._backend.format
        broken = masks_of(format).unmask(text, before=BREAK)
        candidates = candidates_in(broken, vocabulary.known).difference(output_markers(format))
        broken = Breaker(await vocabulary.markers_among(candidates), BREAK).text(broken)
        longer = await self._backend.extend(model, prompt, broken)
        if broken == text:
            return longer
        if joined := await vocabulary.without_breaks(longer, broken.count(BREAK)):
            return joined
        raise backend_failed("did not tokenize the start of the turn")

    async def vocabulary(self, model: str) -> Vocabulary:
        if (found := self._vocabularies.get(model[:256])) is None:
            try:
                found = self._vocabularies[model[:256]] = await self._learn(model)
            except GatewayError as error:
                if error.code not in REFUSALS:
                    raise
        return found or Vocabulary(self._backend, model)

    async def _learn(self, model: str) -> Vocabulary:
        vocabulary = Vocabulary(self._backend, model)
        await vocabulary.learn()
        if vocabulary.tells_tokens or not vocabulary.can_tokenize:
            with suppress(GatewayError):  # the template may refuse the probe
                prompt, _ = await self._fitted(replace(EVERY_ROLE, model=model), _Findings())
                await vocabulary.learn_from(await self._text_of(model, prompt))
        return vocabulary

    async def _fitted(
        self, task: Task, known: _Findings | None = None
    ) -> tuple[Prompt, tuple[str, ...]]:
        if task.continues:  # the generator adds it, after the template has opened the turn
            task = replace(task, messages=task.messages[:-1], continues=False)
        known = known or self._findings(task.model)
        had_refused = known.has_refused
        fitted = await self._fit(task, known)
        try:
            return await self.render(fitted), fitted.warnings
        except GatewayError as error:
            if error.code not in REFUSALS:
                raise
            refusal = error
        known.has_refused = True
        if not had_refused:
            return await self._fitted(task, known)
        for attempt in _last_resorts(fitted):
            with suppress(GatewayError):
                return await self.render(attempt), attempt.warnings
        raise refusal

    async def render(self, task: Task) -> Prompt:
        """The prompt for just these messages."""
        task = replace(task, messages=with_native_ids(self._backend.format, task.messages))
        if template := self._template:
            try:
                arguments = task.messages, task.tools, task.variables()
                text = await self._helpers.run(
                    task.size < _SMALL_BYTES, template.render, *arguments
                )
            except TemplateError as error:
                raise invalid("messages", str(error)) from None
            return await self._backend.encode(task.model, text, lacks_bos=template.lacks_bos)
        try:
            return await self._backend.render(task)
        except GatewayError as error:
            if error.status != 404:
                raise
            message = f"{error} (if it lacks that route, the gateway needs --chat-template)"
            raise GatewayError(404, error.code, message) from None

    async def text(self, task: Task) -> str:
        return await self._text_of(task.model, await self.render(task))

    async def _text_of(self, model: str, prompt: Prompt) -> str:
        return prompt.tail if self._template else await self._backend.text_of(model, prompt.source)

    def _findings(self, model: str) -> _Findings:
        return self._known.setdefault(model[:256], _Findings())

    async def _fit(self, task: Task, known: _Findings) -> Task:
        for number, rewrite in enumerate(REWRITES):
            if (rewrite.is_dropped or known.has_refused) and not known.takes.get(number):
                task = await self._rewritten(task, known, number, rewrite)
        if known.has_refused and task.reasoning_effort:
            task = await self._with_known_effort(task, known, task.reasoning_effort)
        return self._with_switches(task)

    async def _rewritten(self, task: Task, known: _Findings, key: int, rewrite: Rewrite) -> Task:
        if len(task.messages) > _FEW_MESSAGES:
            await asyncio.sleep(0)  # other streams go on between rewrites
        changed = rewrite.apply(task)
        if changed == task or await self._takes(
            known, key, replace(rewrite.probe, model=task.model)
        ):
            return task
        return changed

    async def _with_known_effort(self, task: Task, known: _Findings, effort: str) -> Task:
        """Clients have more levels than any template. Of two that are as near, take the higher."""
        nearest = [effort[:20]]
        if effort in _EFFORTS:
            level = _EFFORTS.index(effort)
            nearest = sorted(_EFFORTS, key=lambda each: abs(_EFFORTS.index(each) - level))
        taken = None
        for candidate in nearest:
            probe = replace(PLAIN, model=task.model, reasoning_effort=candidate)
            if await self._takes(known, candidate if candidate in _EFFORTS else None, probe):
                taken = candidate
                break
        if taken == effort:
            return task
        used = repr(taken) if taken else "its default"
        warning = Notice(
            "effort_changed",
            f"the template refuses the reasoning effort {effort[:20]!r}, so {used} is used",
        )
        reasons = False if effort == "none" else task.reasons
        warnings = (*task.warnings, warning)
        return replace(task, reasoning_effort=taken, reasons=reasons, warnings=warnings)

    def _with_switches(self, task: Task) -> Task:
        """Turn reasoning on or off by the variables that this model's template reads."""
        if task.reasons is None:
            return task
        format = self._backend.format
        switches = format.opened_by if task.reasons else format.closed_by
        variables = {name: each(values)[0] for name, values in switches.items()}
        effort = task.reasoning_effort if task.reasons else None
        if effort:
            variables.pop("reasoning_effort", None)
        variables = {"enable_thinking": task.reasons, **variables, **task.template_variables}
        return replace(task, template_variables=variables, reasoning_effort=effort)

    async def _takes(self, known: _Findings, key: Hashable, probe: Task) -> bool:
        """Whether the template shows all of a probe. Without a `key` the answer is not kept."""
        if key in known.takes:
            return known.takes[key]
        text = await self._text_or_none(probe)
        if text is None and await self._text_or_none(replace(PLAIN, model=probe.model)) is None:
            return True  # it refuses everything for now, which tells nothing
        marks = ".*".join(mark for mark in MARKS if mark in str(probe.messages))
        takes = text is not None and (QUESTION not in text or bool(re.search(marks, text, re.S)))
        if key is not None:
            known.takes[key] = takes
        return takes

    async def _text_or_none(self, probe: Task) -> str | None:
        try:
            return await self.text(probe)
        except GatewayError as error:
            if error.code not in REFUSALS:
                raise
        return None


def _last_resorts(task: Task) -> list[Task]:
    """For a conversation that the template refuses although it took each probe."""
    warning = Notice(
        "history_joined",
        "the template refuses this history, so the model is shown it as one message",
    )
    transcript = replace(as_transcript(task), warnings=(*task.warnings, warning))
    return [_fully_rewritten(task), transcript, _fully_rewritten(transcript)]


def _fully_rewritten(task: Task) -> Task:
    for rewrite in REWRITES:
        task = rewrite.apply(task)
    return task
