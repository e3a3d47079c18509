"""One request's life: its key, its body, its response, its client's silence and its log line."""

import asyncio
import hmac
import json
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import HttpVersion11, web

from ..errors import GatewayError
from ..json_bytes import dump
from ..metrics import Metrics
from ..requests.fields import MAX_BODY_BYTES
from ..requests.protocol import Protocol
from ..task import JsonObject

log = logging.getLogger("toolwire")

KEEP_ALIVE_SECONDS = 10.0
STOPPING_SECONDS = 5.0
"""How long a client may take nothing, once the gateway has been told to stop."""

_BUFFER_BYTES = 2**16
_FLUSH_SECONDS = 0.05
_STREAM_HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-store",
    "X-Accel-Buffering": "no",  # or nginx holds the events back
}


def json_response(
    body: bytes, status: int = 200, headers: dict[str, str] | None = None
) -> web.Response:
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


def error_response(protocol: type[Protocol], error: GatewayError) -> web.Response:
    return json_response(dump(protocol.error_body(error)), error.status, error.headers)


@dataclass
class LogEntry:
    """The log's line. It holds no key, and nothing that a user or the model wrote."""

    route: str
    model: str = ""
    usage: JsonObject | None = None
    codes: Iterable[str] = ()
    began: float = field(default_factory=time.monotonic)

    def write(self, outcome: str) -> None:
        usage = self.usage or {}
        log.info(
            "route=%s model=%s prompt_tokens=%s completion_tokens=%s seconds=%.3f outcome=%s "
            "diagnostics=%s",
            self.route,
            json.dumps(self.model[:100]),  # a client chose it
            usage.get("prompt_tokens", "-"),
            usage.get("completion_tokens", "-"),
            time.monotonic() - self.began,
            outcome,
            ",".join(dict.fromkeys(self.codes)) or "-",
        )


class Exchange:
    """The client's side of a request."""

    def __init__(self, request: web.Request, transport: asyncio.Transport, route: str) -> None:
        self.entry = LogEntry(route)
        self._request, self._transport = request, transport
        self._loop = asyncio.get_running_loop()
        self._is_chunked = request.version >= HttpVersion11
        self.protocol: Protocol | None = None
        """Set once the request is read."""
        self.response = web.StreamResponse(headers=_STREAM_HEADERS)
        self._writes = 0
        self._is_over = False

    async def read(self) -> bytes:
        try:
            if (self._request.content_length or 0) <= MAX_BODY_BYTES:
                return await self._request.read()
        except web.HTTPRequestEntityTooLarge:
            pass
        except web.RequestPayloadError as error:
            raise GatewayError(400, "invalid_request", "the body cannot be decoded") from error
        raise GatewayError(413, "body_too_large", f"the body is over {MAX_BODY_BYTES >> 20} MiB")

    async def send(self, data: bytes) -> None:
        """More of a stream, which begins now if it has not. Waits while the client is behind."""
        self._writes += 1
        if self._writes == 1:
            await self.response.prepare(self._request)
        if data:
            # Every stream encodes its token before any is written. That costs a third less than
            # `response.write`, since a write wakes the client, which empties the CPU's caches.
            self._loop.call_soon(self._write, data)
            if self._transport.get_write_buffer_size() > _BUFFER_BYTES:
                await self._request.writer.drain()

    def _write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(b"%x\r\n%b\r\n" % (len(data), data) if self._is_chunked else data)

    async def end(self, data: bytes) -> None:
        """The last of a stream."""
        self._is_over = True
        await self.send(b"")
        await asyncio.sleep(0)  # after the writes that are waiting
        await self._flush(data)

    async def reply(self, response: web.Response) -> None:
        """A response that is not a stream."""
        self._is_over, self.response = True, response
        await response.prepare(self._request)
        await self._flush()

    async def _flush(self, last: bytes = b"") -> None:
        """Wait until the system has all of the response, so that the process may then exit."""
        await self.response.write_eof(last)
        while not self._transport.is_closing() and self._transport.get_write_buffer_size():
            await asyncio.sleep(_FLUSH_SECONDS)

    async def fail(self, kind: type[Protocol], error: GatewayError) -> None:
        if self.protocol and (self._writes or self.protocol.streams_error(error)):
            await self.end(self.protocol.failure(error))
        else:
            await self.reply(error_response(kind, error))

    async def monitor(self, patience: Callable[[], float]) -> None:
        """Keep a silent stream alive, and drop a client that neither sends nor takes anything.

        It looks once a second, so that no token pays for a timer.
        """
        transport, body = self._transport, self._request.content
        seen, quiet = None, 0.0
        while True:
            await asyncio.sleep(tick := min(1, patience() / 4, KEEP_ALIVE_SECONDS / 4))
            if transport.is_closing():
                return
            unsent = transport.get_write_buffer_size()
            progress = self._writes, unsent, body.total_bytes
            seen, quiet = progress, quiet + tick if progress == seen else 0
            if unsent or not body.is_eof():
                if quiet >= patience():
                    transport.abort()
            elif quiet >= KEEP_ALIVE_SECONDS - tick:
                await self._keep_alive()

    async def _keep_alive(self) -> None:
        """Also before the backend has answered: it may queue a request for minutes."""
        if self.protocol and self.protocol.task.stream and not self._is_over:
            await self.send(self.protocol.keep_alive())


@dataclass
class Middleware:
    """What a route does around its handler: the key, errors, metrics and the log."""

    metrics: Metrics
    api_key: str | None
    timeout: float
    is_stopping: bool = False

    def wrap(
        self, route: str, protocol: type[Protocol], handle: Callable[[Exchange], Awaitable[None]]
    ) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
        """The handler is cancelled if its client leaves."""

        async def handler(request: web.Request) -> web.StreamResponse:
            if request.transport is None:  # the client has left already
                return web.Response()
            exchange, outcome = Exchange(request, request.transport, route), "cancelled"
            monitor = asyncio.create_task(exchange.monitor(self._patience))
            self.metrics.active.inc()
            try:
                with suppress(ConnectionError):
                    outcome = await self._serve(request, exchange, protocol, handle)
            finally:
                monitor.cancel()
                self.metrics.active.dec()
                self.metrics.requests.labels(route, outcome).inc()
                exchange.entry.write(outcome)
            return exchange.response

        return handler

    async def _serve(
        self,
        request: web.Request,
        exchange: Exchange,
        protocol: type[Protocol],
        handle: Callable[[Exchange], Awaitable[None]],
    ) -> str:
        try:
            self._authorise(request, protocol)
            await handle(exchange)
            return "ok"
        except ConnectionError:
            raise
        except GatewayError as failure:
            error = failure  # its message is not logged, since it may quote the model or the user
        except Exception:  # to an SDK, a stream that just ends is a success
            log.exception("a request failed")
            error = GatewayError(500, "internal_error", "the gateway failed; its log says why")
        await exchange.fail(protocol, error)
        return error.code

    def _patience(self) -> float:
        return min(self.timeout, STOPPING_SECONDS) if self.is_stopping else self.timeout

    def _authorise(self, request: web.Request, protocol: type[Protocol]) -> None:
        if self.api_key is None:
            return
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        keys = [bearer if scheme.lower() == "bearer" else ""]
        keys += [request.headers.get(protocol.key_header, "")] if protocol.key_header else []
        if not any(
            key.isascii() and hmac.compare_digest(key.strip(), self.api_key) for key in keys
        ):
            message = "the API key is missing or wrong"
            headers = {"WWW-Authenticate": "Bearer"}
            raise GatewayError(401, "invalid_api_key", message, headers=headers)
