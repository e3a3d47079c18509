"""A backend's models, each with its own format.

Before a turn the backend renders one short conversation for the model. That fingerprint names its
template, so a format is found once for each template, however many names clients have for it, and
again as soon as the model behind a name has changed.
"""

import asyncio
import json
import logging
import math
import time
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import LRUCache

from .._core.errors import ToolwireError
from .chat.generator import ChatGenerator
from .chat.providers import engine
from .discovery import Fingerprints, FoundFormat, card_of, discovering
from .errors import GatewayError
from .raw.dialects import BACKENDS
from .raw.generator import RawGenerator
from .router import Router
from .turn.resources import Resources
from .upstream import Upstream

T = TypeVar("T")

log = logging.getLogger("toolwire")

MAX_NAMES, MAX_TEMPLATES = 256, 32
UNSETTLED_SECONDS = 5.0
_MAX_NAME = 1024


class _Found(NamedTuple):
    router: Router
    since: float
    seconds: float
    """After so many, the format is looked for again."""


class ModelRouter(Router):
    """By itself it is the backend's chat route, for any model that the backend does not render."""

    def __init__(
        self, resources: Resources, connect: Callable[[], Upstream], kind: str | None
    ) -> None:
        """Without a `kind`, each model may have a server of another kind."""
        chat = ChatGenerator(resources, None, engine(kind) if kind else None)
        super().__init__(resources, chat, None)
        self._connect, self._kind = connect, kind
        self._fingerprints = Fingerprints(self.upstream, kind)
        self._by_name: LRUCache[str, tuple[str, str]] = LRUCache(MAX_NAMES)
        self._by_template: LRUCache[tuple[str, str], _Found] = LRUCache(MAX_TEMPLATES)
        self._checks: _Shared[Router] = _Shared()
        self._searches: _Shared[Router] = _Shared()

    def add(self, template: tuple[str, str], kind: str, found: FoundFormat) -> Router:
        """`template` is the id of a model that the backend lists, and its fingerprint."""
        format, raw = found.format, None
        if format:
            raw = RawGenerator(self._resources, BACKENDS[kind](self.upstream, format), None)
        chat = ChatGenerator(self._resources, format, engine(kind) if kind in BACKENDS else None)
        router, seconds = Router(self._resources, chat, raw), math.inf
        if not found.is_settled:  # ever more rarely, since a template may always fail so
            earlier = self._by_template.get(template)
            seconds = 2 * earlier.seconds if earlier else UNSETTLED_SECONDS
        self._by_template[template] = _Found(router, time.monotonic(), seconds)
        return router

    async def for_model(self, model: str) -> Router:
        if len(model) > _MAX_NAME:
            return self
        return await self._checks.run(model, lambda: self._check(model))

    async def _check(self, model: str) -> Router:
        if (fingerprint := await self._fingerprints.of(model)) is None:
            return self
        template = self._by_name.get(model)
        if template is None or template[1] != fingerprint:
            template = self._by_name[model] = await self._listed_id(model), fingerprint
        found = self._by_template.get(template)
        if found and time.monotonic() - found.since < found.seconds:
            return found.router
        return await self._searches.run(template, lambda: self._search(model, template))

    async def _listed_id(self, model: str) -> str:
        return str(card_of(await self.upstream.models(), model).get("id", ""))

    async def _search(self, model: str, template: tuple[str, str]) -> Router:
        kind, found = await asyncio.to_thread(self._discover, model)
        level = logging.INFO if found.format else logging.WARNING
        log.log(level, "%s uses %s", json.dumps(model[:100]), json.dumps(found.why)[1:-1])
        return self.add(template, kind, found)

    def _discover(self, model: str) -> tuple[str, FoundFormat]:
        """The learner asks for one prompt after another, and cannot await them."""
        try:
            with discovering(self._connect, model) as discovery:
                kind = self._kind or discovery.kind_by_routes()[0]
                return kind, discovery.format(kind)
        except GatewayError:
            raise
        except ToolwireError as error:
            raise GatewayError(502, "backend_error", str(error)) from None


class _Shared(Generic[T]):
    """Requests that need the same work at the same time wait for one run of it."""

    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Task[T]] = {}

    async def run(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        def forget(task: asyncio.Task[T]) -> None:
            del self._running[key]
            if not task.cancelled():
                task.exception()  # all who waited for it may have left

        if key not in self._running:
            self._running[key] = asyncio.create_task(work())
            self._running[key].add_done_callback(forget)
        return await asyncio.shield(self._running[key])
