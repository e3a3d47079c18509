"""The routes."""

from collections.abc import Awaitable, Callable
from functools import partial
from urllib.parse import quote

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from ..._core.events import Event
from ..errors import GatewayError
from ..json_bytes import dump
from ..requests.chat import ChatProtocol
from ..requests.fields import MAX_BODY_BYTES
from ..requests.messages import MessagesProtocol
from ..requests.parse_request import answer_parse
from ..requests.protocol import Protocol
from ..requests.responses import ResponsesProtocol
from ..task import JsonObject
from ..turn.generation import Generation
from ..turn.generator import Generator
from .exchange import Exchange, LogEntry, Middleware, error_response, json_response
from .record import Recorder

_SMALL_REQUEST_BYTES = 2**18
_SMALL_PARSE_BYTES = 2**14


class _Routes:
    def __init__(
        self, generator: Generator, reasoning_field: str, recorder: Recorder | None
    ) -> None:
        self._generator, self._reasoning_field = generator, reasoning_field
        self._recorder = recorder

    async def generate(self, read: Callable[..., Protocol], exchange: Exchange) -> None:
        protocol = exchange.protocol = await self._read(read, exchange)

        def deliver(events: list[Event]) -> Awaitable[None]:
            return exchange.send(protocol.events(events))

        generation, error = await self._generator.start(protocol.task), "cancelled"
        try:
            if protocol.task.stream:
                await deliver([])
            events, outcome = await generation.run(deliver if protocol.task.stream else None)
            error = ""
        except GatewayError as failure:
            error = failure.code
            raise
        finally:
            generation.close()
            exchange.entry.usage, exchange.entry.codes = generation.usage, generation.codes
            if self._recorder:
                await self._recorder.append(partial(_row, protocol, generation, error))
        if protocol.task.stream:
            await exchange.end(protocol.last_events(events, outcome))
        else:
            await exchange.reply(json_response(protocol.whole(outcome)))

    async def count_tokens(self, exchange: Exchange) -> None:
        count = await self._generator.count((await self._read(MessagesProtocol, exchange)).task)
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
        await exchange.reply(json_response(dump({"object": "list", "data": listed})))

    async def health(self, request: web.Request) -> web.Response:
        # Not the backend's: replicas share it, and restarting them would not bring it back.
        return json_response(dump({"status": "ok"}))

    async def metrics(self, request: web.Request) -> web.Response:
        body = self._generator.metrics.exposition()
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _read(self, read: Callable[..., Protocol], exchange: Exchange) -> Protocol:
        generator, body = self._generator, await exchange.read()
        protocol = await generator.helpers.run(
            len(body) < _SMALL_REQUEST_BYTES, read, body, keeps_images=generator.keeps_images
        )
        exchange.entry.model = protocol.task.model
        return protocol


def _row(protocol: Protocol, generation: Generation, error: str) -> JsonObject:
    about = {"id": protocol.id, "model": protocol.task.model, "outcome": error or "ok"}
    return about | generation.row(error)


class _AnyClient(Protocol):
    """For a route that Anthropic's clients share with OpenAI's."""

    key_header = MessagesProtocol.key_header


def build_app(
    generator: Generator,
    *,
    api_key: str | None,
    reasoning_field: str,
    recorder: Recorder | None = None,
) -> web.Application:
    upstream, routes = generator.upstream, _Routes(generator, reasoning_field, recorder)
    middleware = Middleware(generator.metrics, api_key, upstream.timeout)
    read_chat = partial(ChatProtocol, reasoning_field=reasoning_field)
    wrapped: list[tuple[str, str, type[Protocol], Callable[[Exchange], Awaitable[None]]]] = [
        ("POST", "/v1/chat/completions", ChatProtocol, partial(routes.generate, read_chat)),
        ("POST", "/v1/responses", ResponsesProtocol, partial(routes.generate, ResponsesProtocol)),
        ("POST", "/v1/messages", MessagesProtocol, partial(routes.generate, MessagesProtocol)),
        ("POST", "/v1/messages/count_tokens", MessagesProtocol, routes.count_tokens),
        ("POST", "/v1/parse", Protocol, routes.parse),
        ("GET", "/v1/models", _AnyClient, routes.models),
    ]

    async def stopping(app: web.Application) -> None:
        middleware.is_stopping = True

    async def stopped(app: web.Application) -> None:
        await upstream.close()

    app = web.Application(client_max_size=MAX_BODY_BYTES)
    served = [web.get("/health", routes.health), web.get("/metrics", routes.metrics)]
    for method, path, protocol, handle in wrapped:
        served.append(web.route(method, path, middleware.wrap(path, protocol, handle)))
    served += [web.route(route.method, f"{route.path}/", route.handler) for route in served]
    app.add_routes(served)
    methods = {route.path: route.method for route in served}
    app.router.add_route("*", "/{path:.*}", partial(_no_route, methods))
    app.on_shutdown.append(stopping)
    app.on_cleanup.append(stopped)
    return app


async def _no_route(methods: dict[str, str], request: web.Request) -> web.Response:
    allowed = methods.get(request.path)
    message = f"there is no {request.method} {request.path[:200]}"
    headers = {"Allow": allowed} if allowed else None
    error = GatewayError(405 if allowed else 404, "not_found", message, headers=headers)
    LogEntry(quote(request.path[:100], errors="replace")).write(error.code)
    return error_response(
        MessagesProtocol if request.path.startswith("/v1/messages") else Protocol, error
    )
