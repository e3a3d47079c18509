"""Raw completions or the chat route, chosen for each request."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from cachetools import TTLCache

from .chat.generator import ChatGenerator
from .chat.request import REFUSALS
from .errors import GatewayError, Notice
from .raw.generator import RawGenerator
from .requests.conversation import without_media
from .task import JsonObject, Task
from .turn.constraint import Constraint
from .turn.generation import Attempt, Notes
from .turn.generator import Generator
from .turn.resources import Resources

T = TypeVar("T")

_ABOUT_MEDIA = re.compile(r"image|vision|video|audio|multi-?modal", re.I)


class Router(Generator):
    """A task goes by raw completions if the backend has them and they can carry all of it."""

    def __init__(self, resources: Resources, chat: ChatGenerator, raw: RawGenerator | None) -> None:
        super().__init__(resources, chat.format)
        self.chat, self.raw, self.own_fields = chat, raw, (raw or chat).own_fields
        self._defaults: TTLCache[str, JsonObject] = TTLCache(64, 60)

    async def for_model(self, model: str) -> "Router":
        """This one, where flags or the kind of backend have settled the format."""
        return self

    async def begin(self, constraint: Constraint, notes: Notes) -> Attempt:
        def send(generator: Generator, task: Task) -> Awaitable[Attempt]:
            notes["warnings"].clear()  # those of a request that was refused
            is_same = task is constraint.task
            return generator.begin(constraint if is_same else Constraint(task), notes)

        return await self._route(constraint.task, send)

    async def count(self, task: Task) -> int:
        return await self._route(task, lambda generator, task: generator.count(task))

    async def default_sampling(self, model: str) -> JsonObject:
        if (defaults := self._defaults.get(model[:256])) is None:
            defaults = {}
            with suppress(GatewayError):
                source = self.raw.backend if self.raw else self.chat
                defaults = await source.default_sampling(model)
            self._defaults[model[:256]] = defaults
        return defaults

    async def _route(self, task: Task, send: Callable[[Generator, Task], Awaitable[T]]) -> T:
        """A model that takes no media does without. An agent would send them with every turn."""
        has_media = any(isinstance(message["content"], list) for message in task.messages)
        raw = self.raw if self.raw and self.raw.carries(task) else None
        if not has_media:
            return await send(raw or self.chat, task)
        try:
            return await send(self.chat, task)
        except GatewayError as error:
            # Raw completions also take what only the chat route refuses.
            is_for_raw = raw is not None and error.code in ("backend_rejected", "not_found")
            if not (is_for_raw or (error.code in REFUSALS and _ABOUT_MEDIA.search(str(error)))):
                raise
            warning = Notice(
                "image_left_out", f"images and other media were left out, since {error}"
            )
        messages = [each | {"content": without_media(each["content"])} for each in task.messages]
        task = replace(task, messages=messages, warnings=(*task.warnings, warning))
        return await send(raw or self.chat, task)
