"""The backend's own routes that clients may use. Its others load, pull and delete models.

The method and the path come from the table here. Of a request only the body is passed on, and
the id of a model, which is checked so that it cannot lead out of its route.
"""

import re

import aiohttp
from aiohttp import web

from ..backend_errors import is_about_key
from ..errors import GatewayError, backend_failed
from ..json_bytes import dump
from ..requests.protocol import Protocol
from ..upstream import Upstream, translated
from .exchange import Exchange
from .redaction import Redactor

POSTED_ROUTES = ("/v1/completions", "/v1/embeddings", "/v1/rerank", "/tokenize", "/infill")
MODEL_ROUTE = "/v1/models/{id:.+}"

# Nothing that a server or a proxy would decode again, or read as a dot segment or a query.
_SEGMENT = re.compile(r"(?![. ]+$)[\w.:@+~=,() -]+")
_HEADERS = ("Content-Type", "Retry-After")
_OUTCOMES = {404: "not_found", 429: "backend_busy", 503: "backend_busy"}


class PassThrough:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self.redactor = Redactor(upstream.url, upstream.api_key)

    async def post(self, route: str, exchange: Exchange) -> None:
        await self._forward(exchange, route, await exchange.read())

    async def model(self, exchange: Exchange) -> None:
        request = exchange.request
        # llama-server names a model by its file, whose path may begin with a slash.
        segments = request.match_info["id"].strip("/").split("/")
        if not all(map(_SEGMENT.fullmatch, segments)):
            raise GatewayError(404, "not_found", "this is not the id of a model")
        await self._forward(exchange, request.rel_url.raw_path.rstrip("/"), None)

    async def _forward(self, exchange: Exchange, route: str, body: bytes | None) -> None:
        response = await self._upstream.forward(route, body)
        try:
            await self._answer(exchange, response)
        finally:
            response.close()

    async def _answer(self, exchange: Exchange, response: aiohttp.ClientResponse) -> None:
        status = response.status
        if 300 <= status < 400:
            raise backend_failed(f"answered {status}; check --upstream")
        headers = {
            name: self.redactor.body(value.encode()).decode()
            for name in _HEADERS
            if (value := response.headers.get(name)) and value.isascii()
        }
        if status == 200 and response.content_length is None and response.method == "POST":
            exchange.response.headers.update(headers)
            await self._stream(exchange, response)
            return
        with translated():
            body = self.redactor.body(await response.read(), is_error=status >= 400)
        if status >= 400:
            if is_about_key(status, body.decode(errors="replace")):
                raise backend_failed(f"answered {status}; set TOOLWIRE_UPSTREAM_API_KEY to its key")
            other = "backend_rejected" if status < 500 else "backend_error"
            exchange.entry.outcome = _OUTCOMES.get(status, other)
            exchange.entry.error = body.decode(errors="replace")[:1000]
        await exchange.reply(web.Response(body=body, status=status, headers=headers))

    async def _stream(self, exchange: Exchange, response: aiohttp.ClientResponse) -> None:
        """By whole lines, so that no key is split."""
        if response.content_type == "text/event-stream":
            exchange.last_event = _error_event
        await exchange.send(b"")
        line = bytearray()
        while True:
            with translated():
                data = await response.content.readany()
            if not data:
                break
            lines, newline, rest = data.rpartition(b"\n")
            if newline:
                await exchange.send(self.redactor.body(bytes(line) + lines + newline))
                line.clear()
            line += rest
        await exchange.end(self.redactor.body(bytes(line)))


def _error_event(error: GatewayError) -> bytes:
    """After a blank line, which the event before it may still lack."""
    return b"\ndata: %b\n\n" % dump(Protocol.error_body(error))
