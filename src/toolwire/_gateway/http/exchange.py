"""One request's life: its body, its response, its client's silence, and what is noted of it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import quote

from aiohttp import HttpVersion11, web

from ..errors import GatewayError
from ..json_bytes import dump
from ..metrics import Metrics
from ..requests.fields import MAX_BODY_BYTES
from ..requests.protocol import Protocol
from .access import Access
from .record import Recorder
from .redaction import Redactor
from .request_log import LogEntry

log = logging.getLogger("toolwire")

KEEP_ALIVE_SECONDS = 10.0
STOPPING_SECONDS = 5.0
"""How long a client may take nothing, once the gateway has been told to stop."""

_BUFFER_BYTES = 2**16
_FLUSH_SECONDS = 0.05
_ID_HEADERS = ("x-request-id", "request-id")  # where OpenAI's SDKs look, and Anthropic's
_STREAM_HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-store",
    "X-Accel-Buffering": "no",  # or nginx holds the events back
}


def json_response(
    body: bytes, status: int = 200, headers: dict[str, str] | None = None
) -> web.Response:
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


class Exchange:
    """The client's side of a request."""

    def __init__(
        self, request: web.Request, transport: asyncio.Transport, middleware: "Middleware"
    ) -> None:
        self.entry = LogEntry(quote(request.path[:100], errors="replace"))
        self.request, self._transport, self._middleware = request, transport, middleware
        self._loop = asyncio.get_running_loop()
        self._is_chunked = request.version >= HttpVersion11
        self.protocol: Protocol | None = None
        """Set once the request is read."""
        self.last_event: Callable[[GatewayError], bytes] | None = None
        """Ends a stream that failed. Without it, the connection is broken off."""
        self.response = web.StreamResponse(headers=_STREAM_HEADERS)
        self._writes = 0
        self._is_over = self._is_recorded = self.is_answered = False

    async def read(self) -> bytes:
        try:
            if (self.request.content_length or 0) <= MAX_BODY_BYTES:
                return await self.request.read()
        except web.HTTPRequestEntityTooLarge:
            pass
        except web.RequestPayloadError as error:
            raise GatewayError(400, "invalid_request", "the body cannot be decoded") from error
        raise GatewayError(413, "body_too_large", f"the body is over {MAX_BODY_BYTES >> 20} MiB")

    async def send(self, data: bytes) -> None:
        """More of a stream, which begins now if it has not. Waits while the client is behind."""
        self._writes += 1
        if self._writes == 1:
            await self._begin()
        if data:
            # Every stream encodes its token before any is written. That costs a third less than
            # `response.write`, since a write wakes the client, which empties the CPU's caches.
            self._loop.call_soon(self._write, data)
            if self._transport.get_write_buffer_size() > _BUFFER_BYTES:
                await self.request.writer.drain()

    def _write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(b"%x\r\n%b\r\n" % (len(data), data) if self._is_chunked else data)

    async def end(self, data: bytes) -> None:
        """The last of a stream."""
        self._is_over = True
        await self.send(b"")
        await self.record()
        await asyncio.sleep(0)  # after the writes that are waiting
        await self._flush(data)

    async def reply(self, response: web.Response) -> None:
        """A response that is not a stream."""
        self._is_over, self.response, self.entry.status = True, response, response.status
        await self.record()
        await self._begin()
        await self._flush()

    async def record(self) -> None:
        """Each choice, or a failure, has one row, which is there before the client's answer."""
        entry, recorder = self.entry, self._middleware.recorder
        if recorder and not self._is_recorded and (entry.turn or entry.outcome != "ok"):
            self._is_recorded = True
            await recorder.append(replace(entry).rows)  # a copy, since another thread reads it

    async def _begin(self) -> None:
        self.entry.status = self.response.status
        ids = dict.fromkeys(_ID_HEADERS, self.entry.id)
        self.response.headers.update(ids | self._middleware.access.cors_headers(self.request))
        await self.response.prepare(self.request)

    async def _flush(self, last: bytes = b"") -> None:
        """Wait until the system has all of the response, so that the process may then exit."""
        self.is_answered = True  # a client may leave as soon as it has read the last event
        await self.response.write_eof(last)
        while not self._transport.is_closing() and self._transport.get_write_buffer_size():
            await asyncio.sleep(_FLUSH_SECONDS)

    async def fail(self, kind: type[Protocol], error: GatewayError) -> None:
        message = self._middleware.redactor.message(str(error))
        self.entry.outcome, self.entry.error = error.code, message
        # An SDK that raises in the middle of a stream shows no header.
        error.args = (f"{message} (request {self.entry.id})" if self._writes else message,)
        if not (self._writes or (self.protocol and self.protocol.streams_error(error))):
            body = dump(kind.error_body(error))
            await self.reply(json_response(body, error.status, error.headers))
        elif self.last_event:
            await self.end(self.last_event(error))
        else:
            self._transport.abort()

    async def monitor(self, patience: Callable[[], float]) -> None:
        """Keep a silent stream alive, and drop a client that neither sends nor takes anything.

        It looks once a second, so that no token pays for a timer.
        """
        transport, body = self._transport, self.request.content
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


Handle = Callable[[Exchange], Awaitable[None]]


@dataclass
class Middleware:
    """What a route does around its handler: access, errors, metrics, the log and the recording."""

    access: Access
    redactor: Redactor
    metrics: Metrics
    recorder: Recorder | None
    timeout: float
    is_stopping: bool = False

    def wrap(
        self, route: str, protocol: type[Protocol], handle: Handle, *, needs_key: bool = True
    ) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
        """The handler is cancelled if its client leaves. `route` is its label in the metrics."""

        async def handler(request: web.Request) -> web.StreamResponse:
            if request.transport is None:  # the client has left already
                return web.Response()
            exchange = Exchange(request, request.transport, self)
            monitor = asyncio.create_task(exchange.monitor(self._patience))
            self.metrics.active.inc()
            try:
                with suppress(ConnectionError):
                    await self._serve(exchange, protocol, handle, needs_key)
                    exchange.is_answered = True
            finally:
                monitor.cancel()
                if not exchange.is_answered and exchange.entry.outcome == "ok":
                    exchange.entry.outcome = "cancelled"
                self._count(route, exchange.entry)
                exchange.entry.write()
                await exchange.record()
            return exchange.response

        return handler

    async def _serve(
        self, exchange: Exchange, protocol: type[Protocol], handle: Handle, needs_key: bool
    ) -> None:
        try:
            if refusal := self.access.refusal(exchange.request):
                raise refusal
            if needs_key:
                self.access.check_key(exchange.request, protocol.key_header)
            await handle(exchange)
            return
        except ConnectionError:
            raise
        except GatewayError as failure:
            error = failure  # its message is not logged, since it may quote the model or the user
        except Exception:  # to an SDK, a stream that just ends is a success
            log.exception("request %s failed", exchange.entry.id)
            error = GatewayError(500, "internal_error", "the gateway failed; its log says why")
        await exchange.fail(protocol, error)

    def _count(self, route: str, entry: LogEntry) -> None:
        self.metrics.active.dec()
        self.metrics.requests.labels(route, entry.outcome).inc()
        if entry.turn:  # so a name that the backend refuses takes no label
            self.metrics.count_turn(entry.model, entry.usage or {}, entry.seconds)

    def _patience(self) -> float:
        return min(self.timeout, STOPPING_SECONDS) if self.is_stopping else self.timeout
