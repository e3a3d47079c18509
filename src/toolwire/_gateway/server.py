"""The routes, and the server that runs them."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sse_starlette.sse import AppStatus
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from .chat_request import read_chat
from .chat_response import chunks, completion
from .errors import GatewayError
from .exchange import Endpoint, Exchange, error_response, json_response
from .generation import Generator
from .parse_request import answer_parse
from .upstream import member

_IDLE_SECONDS = 75  # longer than SDKs and load balancers keep a connection, so they close it
_THREAD_BYTES = 2**16  # reading a larger request would hold up the other streams


def build_app(generator: Generator, *, api_key: str | None, reasoning_field: str) -> Starlette:
    upstream, metrics = generator.backend.upstream, generator.metrics

    async def chat(exchange: Exchange) -> Response:
        if len(exchange.body) < _THREAD_BYTES:
            request, task = read_chat(exchange.body)
        else:
            request, task = await anyio.to_thread.run_sync(read_chat, exchange.body)
        generation = await generator.start(task, exchange.cleanup, streamed=request.stream)
        if not request.stream:
            return exchange.reply(await completion(generation, request.model, reasoning_field))
        include_usage = request.stream_options.include_usage
        events = chunks(generation, request.model, reasoning_field, include_usage=include_usage)
        return exchange.stream(events, timeout=upstream.timeout)

    async def parse(exchange: Exchange) -> Response:
        arguments = exchange.body, generator.format, reasoning_field
        answer = await anyio.to_thread.run_sync(answer_parse, *arguments)
        metrics.calls.inc(len(answer["message"].get("tool_calls", ())))
        for diagnostic in answer["diagnostics"]:
            metrics.diagnostics.labels(diagnostic["code"]).inc()
        return exchange.reply(answer)

    async def models(exchange: Exchange) -> Response:
        listed = member(await upstream.ask("/v1/models"), "data", list)
        return exchange.reply({"object": "list", "data": listed})

    async def health(request: Request) -> Response:
        # Not the backend's: replicas share it, and restarting them would not bring it back.
        return json_response({"status": "ok"})

    async def exposition(request: Request) -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        await upstream.close()

    guarded = [
        ("POST", "/v1/chat/completions", chat),
        ("POST", "/v1/parse", parse),
        ("GET", "/v1/models", models),
    ]
    routes = [
        Route(path, Endpoint(path, handle, metrics, api_key), methods=[method])
        for method, path, handle in guarded
    ]
    routes += Route("/health", health), Route("/metrics", exposition)
    return Starlette(
        routes=routes, lifespan=lifespan, exception_handlers={HTTPException: _no_route}
    )


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=2048)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or small chunks wait 40 ms
    return listener


def run(app: Starlette, listener: socket.socket) -> None:
    """Serve until a signal, and then until the requests under way are done."""
    AppStatus.disable_automatic_graceful_drain()  # type: ignore[no-untyped-call]
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_keep_alive=_IDLE_SECONDS)
    uvicorn.Server(config).run([listener])


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    message = f"there is no {request.method} {request.url.path[:200]}"
    headers = dict(error.headers or {})
    return error_response(GatewayError(error.status_code, "not_found", message, headers=headers))
