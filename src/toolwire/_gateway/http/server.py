"""The routes."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from ..._core.events import Event
from ..errors import GatewayError, Notice
from ..json_bytes import dump
from ..requests.chat import ChatProtocol
from ..requests.fields import MAX_BODY_BYTES
from ..requests.messages import MessagesProtocol
from ..requests.parse_request import answer_parse
from ..requests.protocol import Protocol
from ..requests.responses import ResponsesProtocol
from ..router import Router
from ..task import JsonObject, Task
from .access import Access
from .exchange import Exchange, Handle, Middleware, json_response
from .pass_through import MODEL_ROUTE, POSTED_ROUTES, PassThrough
from .record import Recorder
from .request_log import kind_of
from .workers import TIMEOUT

_SMALL_REQUEST_BYTES = 2**18
_SMALL_PARSE_BYTES = 2**14


class _Routes:
    def __init__(self, generator: Router, reasoning_field: str, middleware: Middleware) -> None:
        self._generator, self._reasoning_field = generator, reasoning_field
        self._redactor = middleware.redactor
        self._records_prompts = bool(middleware.recorder and middleware.recorder.keeps_prompts)

    async def generate(self, read: Callable[..., Protocol], exchange: Exchange) -> None:
        protocol, entry = await self._read(read, exchange), exchange.entry
        exchange.protocol, exchange.last_event = protocol, protocol.failure
        entry.id, entry.warnings = protocol.id, protocol.task.warnings
        router = await self._generator.for_model(protocol.task.model)
        if protocol.unset_sampling:
            protocol.state_sampling(await router.default_sampling(protocol.task.model))
        if self._records_prompts:
            entry.prompt = await self._prompt(router, protocol.task)

        def deliver(events: list[Event]) -> Awaitable[None]:
            return exchange.send(protocol.events(events))

        generation = await router.start(protocol.task)
        entry.turn = generation.rows
        try:
            if protocol.task.stream:
                if protocol.opens_with_usage:
                    protocol.encoder.prompt_tokens = await generation.prompt_tokens() or 0
                await deliver([])
            events, outcome = await generation.run(deliver if protocol.task.stream else None)
        finally:
            generation.close()
            entry.usage, entry.codes = generation.usage, generation.codes
        entry.finish_reason = outcome.turn.finish_reason
        entry.codes = [*entry.codes, *(found.code for found in outcome.turn.diagnostics)]
        warnings = outcome.notes.get("warnings", [])
        entry.warnings = [Notice(kind_of(each), self._redactor.message(each)) for each in warnings]
        warnings[:] = map(str, entry.warnings)  # every choice holds this list
        if protocol.task.stream:
            await exchange.end(protocol.last_events(events, outcome))
        else:
            await exchange.reply(json_response(protocol.whole(outcome)))

    async def _prompt(self, router: Router, task: Task) -> JsonObject:
        """The messages, and the text that they are rendered to, if the gateway can have it."""
        found: JsonObject = {"messages": task.messages}
        is_text = all(isinstance(message["content"], str) for message in task.messages)
        if is_text and (raw := router.raw):
            with suppress(GatewayError):  # starting the turn reports it
                prompt, _ = await raw.prompts.prompt(task)
                found["prompt"] = await raw.backend.text_of(task.model, prompt.source)
        return found

    async def count_tokens(self, exchange: Exchange) -> None:
        task = (await self._read(MessagesProtocol, exchange)).task
        count = await (await self._generator.for_model(task.model)).count(task)
        exchange.entry.usage = {"prompt_tokens": count}
        await exchange.reply(json_response(dump({"input_tokens": count})))

    async def parse(self, exchange: Exchange) -> None:
        generator, body = self._generator, await exchange.read()
        arguments = body, generator.format, generator.policies.recovery, self._reasoning_field
        answer = await generator.helpers.run(
            len(body) < _SMALL_PARSE_BYTES, answer_parse, *arguments
        )
        exchange.entry.codes = answer.diagnostics
        generator.metrics.calls.inc(answer.calls)
        for code, count in answer.diagnostics.items():
            generator.metrics.diagnostics.labels(code).inc(count)
        await exchange.reply(json_response(answer.json))

    async def models(self, exchange: Exchange) -> None:
        listed = await self._generator.upstream.models()
        body = self._redactor.body(dump({"object": "list", "data": listed}))
        await exchange.reply(json_response(body))

    async def health(self, request: web.Request) -> web.Response:
        # Not the backend's: replicas share it, and restarting them would not bring it back.
        return json_response(dump({"status": "ok"}))

    async def _read(self, read: Callable[..., Protocol], exchange: Exchange) -> Protocol:
        generator, body = self._generator, await exchange.read()
        protocol = await generator.helpers.run(len(body) < _SMALL_REQUEST_BYTES, read, body)
        exchange.entry.model = protocol.task.model
        return protocol


class _AnyClient(Protocol):
    """For a route that Anthropic's clients share with OpenAI's."""

    key_header = MessagesProtocol.key_header


def build_app(
    generator: Router,
    *,
    access: Access,
    reasoning_field: str,
    recorder: Recorder | None = None,
) -> web.Application:
    upstream, passed = generator.upstream, PassThrough(generator.upstream)
    middleware = Middleware(access, passed.redactor, generator.metrics, recorder, upstream.timeout)
    routes = _Routes(generator, reasoning_field, middleware)
    read_chat = partial(ChatProtocol, reasoning_field=reasoning_field)
    wrapped: list[tuple[str, str, type[Protocol], Handle]] = [
        ("POST", "/v1/chat/completions", ChatProtocol, partial(routes.generate, read_chat)),
        ("POST", "/v1/responses", ResponsesProtocol, partial(routes.generate, ResponsesProtocol)),
        ("POST", "/v1/messages", MessagesProtocol, partial(routes.generate, MessagesProtocol)),
        ("POST", "/v1/messages/count_tokens", MessagesProtocol, routes.count_tokens),
        ("POST", "/v1/parse", Protocol, routes.parse),
        ("GET", "/v1/models", _AnyClient, routes.models),
        *[("POST", path, Protocol, partial(passed.post, path)) for path in POSTED_ROUTES],
    ]

    async def metrics(request: web.Request) -> web.StreamResponse:
        if access.refusal(request):  # only then is a scrape logged and counted
            return await other(request)
        body = generator.metrics.exposition()
        headers = {"Content-Type": CONTENT_TYPE_LATEST} | access.cors_headers(request)
        return web.Response(body=body, headers=headers)

    async def other(request: web.Request) -> web.StreamResponse:
        protocol = MessagesProtocol if request.path.startswith("/v1/messages") else Protocol
        handle = partial(_no_route, methods, access)
        return await middleware.wrap("other", protocol, handle, needs_key=False)(request)

    async def stopping(app: web.Application) -> None:
        middleware.is_stopping = True

    async def stopped(app: web.Application) -> None:
        await upstream.close()

    app = web.Application(client_max_size=MAX_BODY_BYTES)
    app[TIMEOUT] = upstream.timeout
    served = [web.get("/health", routes.health), web.get("/metrics", metrics)]
    for method, path, protocol, handle in wrapped:
        served.append(web.route(method, path, middleware.wrap(path, protocol, handle)))
    served += [web.route(route.method, f"{route.path}/", route.handler) for route in served]
    app.add_routes(served)
    methods = {route.path: route.method for route in served}
    app.router.add_get(MODEL_ROUTE, middleware.wrap("/v1/models/ID", _AnyClient, passed.model))
    app.router.add_route("*", "/{path:.*}", other)
    app.on_shutdown.append(stopping)
    app.on_cleanup.append(stopped)
    return app


async def _no_route(methods: dict[str, str], access: Access, exchange: Exchange) -> None:
    """Any request that no route takes, which a browser's preflight is too."""
    request = exchange.request
    allowed = methods.get(request.path, "GET" if request.path.startswith("/v1/models/") else None)
    if allowed and request.method == "OPTIONS" and "origin" in request.headers:
        await exchange.reply(access.preflight(request, allowed))
        return
    message = f"there is no {request.method} {request.path[:200]}"
    headers = {"Allow": allowed} if allowed else None
    raise GatewayError(405 if allowed else 404, "not_found", message, headers=headers)
