"""One request's life: its key, its client's departure, its errors and its count."""

import hmac
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

import anyio
from sse_starlette import EventSourceResponse
from sse_starlette.sse import SendTimeoutError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from .bodies import read_body
from .chat_response import error_body
from .errors import GatewayError
from .metrics import Metrics
from .task import JsonObject

log = logging.getLogger("toolwire")


def json_response(
    body: JsonObject, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    # In ASCII, so that a lone surrogate from a model or a client can be sent too.
    return Response(json.dumps(body), status, headers, "application/json")


def error_response(error: GatewayError) -> Response:
    return json_response(error_body(error), error.status, error.headers)


@dataclass
class Exchange:
    body: bytes = b""
    outcome: str = "cancelled"
    cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)
    """Closed when the response is over, however it ends."""

    def reply(self, body: JsonObject) -> Response:
        self.outcome = "ok"
        return json_response(body)

    def stream(self, events: AsyncIterator[JsonObject], *, timeout: float) -> Response:
        """A client that takes nothing for `timeout` seconds is dropped."""
        return EventSourceResponse(self._data(events), sep="\n", send_timeout=timeout)

    def failed(self, error: Exception) -> GatewayError:
        if not isinstance(error, GatewayError):
            log.error("a request failed", exc_info=error)
            error = GatewayError(500, "internal_error", "the gateway failed; its log says why")
        elif error.status >= 500:
            log.warning("%s: %r", error.code, str(error))
        self.outcome = error.code
        return error

    async def _data(self, events: AsyncIterator[JsonObject]) -> AsyncIterator[str]:
        try:
            async for event in events:
                yield json.dumps(event, separators=(",", ":"))
        except Exception as error:  # noqa: BLE001 - to an SDK, a stream that just ends is a success
            yield json.dumps(error_body(self.failed(error)))
        else:
            self.outcome = "ok"
            yield "[DONE]"


@dataclass(eq=False)
class Endpoint:
    """An ASGI application around a handler."""

    route: str
    handle: Callable[[Exchange], Awaitable[Response]]
    metrics: Metrics
    api_key: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange()
        self.metrics.active.inc()
        try:
            async with exchange.cleanup:
                if response := await self._respond(Request(scope, receive), exchange):
                    await response(scope, receive, send)
        except SendTimeoutError:
            exchange.outcome = "cancelled"
        finally:
            self.metrics.active.dec()
            self.metrics.requests.labels(self.route, exchange.outcome).inc()

    async def _respond(self, request: Request, exchange: Exchange) -> Response | None:
        """None if the client left first."""
        try:
            self._authorise(request)
            exchange.body = await read_body(request)
        except GatewayError as error:
            return error_response(exchange.failed(error))
        except ClientDisconnect:
            return None

        async def cancel_on_departure() -> None:
            await request.receive()  # after the body, the only message is the disconnect
            tasks.cancel_scope.cancel()

        response = None
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(cancel_on_departure)
            try:
                response = await self.handle(exchange)
            except Exception as error:  # noqa: BLE001 - logged, and answered in OpenAI's shape
                response = error_response(exchange.failed(error))
            tasks.cancel_scope.cancel()
        return response

    def _authorise(self, request: Request) -> None:
        if self.api_key is None:
            return
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(key.strip().encode("latin-1"), self.api_key.encode())
        if not matches or scheme.lower() != "bearer":
            message = "the API key is missing or wrong"
            raise GatewayError(
                401, "invalid_api_key", message, headers={"WWW-Authenticate": "Bearer"}
            )
