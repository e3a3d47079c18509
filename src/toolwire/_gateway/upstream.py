"""HTTP to the backend. Every way in which it fails becomes a `GatewayError`."""

import asyncio
import codecs
import json
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar
from urllib.parse import urlsplit

import aiohttp

from .._core.exact_json import quote
from .._protocols.stream import KeepAlive
from .backend_errors import failure, refusal
from .errors import GatewayError, backend_failed
from .json_bytes import dump, load
from .task import JsonObject

T = TypeVar("T")
Ending: TypeAlias = Literal["stop", "stop_sequence", "length"]

_CONNECT_SECONDS = 10
_HTTP_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, TimeoutError)
_MAX_EVENT_BYTES = 16 * 2**20  # a proxy may send a whole answer as one event
_scan_value = json.JSONDecoder(parse_int=str).raw_decode
_OBJECT_ARGUMENTS = re.compile(r'"arguments"\s*:\s*(?=\{)')


class Chunk(NamedTuple):
    """One event of a backend's stream."""

    text: str
    ending: Ending | None = None
    usage: JsonObject | None = None
    stop_sequence: str | None = None
    ids: Sequence[int] = ()
    """Those that were sampled, if the backend tells them."""


class Upstream:
    """A backend's address. `timeout` is the longest silence, in seconds, that is put up with."""

    def __init__(self, url: str, *, timeout: float, api_key: str | None = None) -> None:
        self.timeout, self.api_key = timeout, api_key
        self.url = url.rstrip("/").removesuffix("/v1")
        # Hosted providers have bases such as /api/paas/v4, which looks like a proxy's prefix.
        may_be_base = bool(urlsplit(self.url).path) and self.url == url.rstrip("/")
        self._api_prefixes = ["/v1", ""] if may_be_base else ["/v1"]
        self._sessions: dict[bool, aiohttp.ClientSession] = {}

    def _session(self, *, streams: bool) -> aiohttp.ClientSession:
        """Made on first use, since it belongs to a worker's event loop."""
        if streams not in self._sessions:
            # The backend does the queueing. It drops idle connections after 5 s, so go first.
            # llama-server hangs up unannounced after a stream, which would fail the next request.
            reuse: JsonObject = {"force_close": True} if streams else {"keepalive_timeout": 2}
            self._sessions[streams] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, **reuse),
                headers={"Authorization": f"Bearer {self.api_key}"} if self.api_key else {},
                timeout=aiohttp.ClientTimeout(sock_connect=min(self.timeout, _CONNECT_SECONDS)),
                cookie_jar=aiohttp.DummyCookieJar(),
            )
        return self._sessions[streams]

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    async def models(self) -> list[Any]:
        async def ask(path: str) -> list[Any]:
            answer = await self.ask(path)
            is_empty = answer.get("data", []) is None  # Ollama's, before it has a model
            return [] if is_empty else member(answer, "data", list)

        return await self._in_api("/models", ask)

    async def chat(self, body: JsonObject) -> "EventStream":
        return await self._in_api("/chat/completions", lambda path: self.stream(path, body))

    async def _in_api(self, route: str, send: Callable[[str], Awaitable[T]]) -> T:
        """Try each place where OpenAI's routes may be, and keep to the first that answers."""
        missing = []
        for prefix in self._api_prefixes:
            try:
                answer = await send(prefix + route)
            except GatewayError as error:
                if error.status != 404:
                    raise
                missing.append(str(error))  # either may be about the model, and not the route
            else:
                self._api_prefixes = [prefix]
                return answer
        raise GatewayError(404, "not_found", "; ".join(missing))

    async def ask(self, path: str, body: JsonObject | None = None) -> JsonObject:
        """POST the body, or GET without one."""
        return read_object(await self.fetch(path, body))

    async def fetch(self, path: str, body: JsonObject | None = None) -> bytes:
        with translated():
            async with asyncio.timeout(self.timeout), await self._send(path, body) as response:
                return await response.read()

    async def stream(self, path: str, body: JsonObject) -> "EventStream":
        response = await self.open(path, body)
        if not body["stream"] or response.content_type == "application/json":
            return _WholeAnswer(response, self.timeout)
        if response.content_type != "text/event-stream":
            response.close()
            raise backend_failed("did not answer with a stream; check --backend and --upstream")
        return EventStream(response, self.timeout)

    async def open(self, path: str, body: JsonObject) -> aiohttp.ClientResponse:
        """Returns once the backend has accepted the request."""
        with translated():
            async with asyncio.timeout(self.timeout):
                return await self._send(path, body, streams=True)

    async def forward(self, route: str, body: bytes | None) -> aiohttp.ClientResponse:
        """The response to a client's own body, whatever its status. Read it in `translated`."""
        paths = [route]
        if route.startswith("/v1/"):
            paths = [prefix + route.removeprefix("/v1") for prefix in self._api_prefixes]
        session = self._session(streams=True)
        timeout = aiohttp.ClientTimeout(
            sock_connect=session.timeout.sock_connect, sock_read=self.timeout
        )
        for path in paths:
            with translated():
                async with asyncio.timeout(self.timeout):
                    response = await session.request(
                        "GET" if body is None else "POST",
                        self.url + path,
                        data=body and aiohttp.BytesPayload(body, content_type="application/json"),
                        allow_redirects=False,
                        timeout=timeout,
                    )
            if response.status != 404 or path == paths[-1]:
                break
            response.close()
        return response

    async def _send(
        self, path: str, body: JsonObject | None, *, streams: bool = False
    ) -> aiohttp.ClientResponse:
        response = await self._session(streams=streams).request(
            "POST" if body else "GET",
            self.url + path,
            data=aiohttp.BytesPayload(dump(body), content_type="application/json")
            if body
            else None,
            allow_redirects=False,
        )
        if response.status >= 300:
            async with response:
                raise refusal(path, response.status, await response.read(), response.headers)
        return response


class EventStream:
    """A backend's server-sent events. Closing it cancels the request.

    It is read only as fast as its events are taken, so a slow client holds the backend back.
    """

    def __init__(self, response: aiohttp.ClientResponse, timeout: float) -> None:
        self._response, self._timeout = response, timeout
        self._line = bytearray()
        self._data: list[bytes] = []
        self._size, self._is_closed = 0, False
        self._is_first_line, self._is_after_cr = True, False
        self._loop = asyncio.get_running_loop()
        self._waiting_since: float | None = None
        self._timer = self._loop.call_later(timeout, self._check_silence)

    def close(self) -> None:
        """`relay` then ends after the events that have arrived."""
        self._is_closed = True
        self._timer.cancel()
        self._response.close()

    async def relay(
        self,
        read: Callable[[bytes], list[T]],
        *,
        check: Callable[[list[T]], Awaitable[None]] | None = None,
        deliver: Callable[[list[T]], Awaitable[None]] | None = None,
    ) -> None:
        """Take the stream to its end, and close it.

        `read` turns each event's data into items, which `check` may change or refuse. Those of
        all the events that arrived together go to `deliver` together. While events come that give
        none, it is given an empty list every few seconds, as a sign of life.
        """
        keep_alive = KeepAlive()
        with closing(self):
            while not self._is_closed:
                self._waiting_since = self._loop.time()
                try:
                    arrived = await self._response.content.readany()
                except _HTTP_ERRORS as error:
                    if not (arrived := self._unread(error)):
                        raise _translate(error) from None
                self._waiting_since = None
                ready: list[T] = []
                try:
                    for data in self.split(arrived):
                        items = read(data)
                        if items and check:
                            await check(items)
                        ready += items
                except GatewayError:
                    if ready and deliver:  # so that a client gets the same however the bytes came
                        await deliver(ready)
                    raise
                if deliver and (ready or keep_alive.is_due()):
                    keep_alive.silent_since = None
                    await deliver(ready)
                if not arrived:
                    return

    def _unread(self, error: Exception) -> bytes:
        """What arrived before the connection broke, which aiohttp hides behind its error."""
        content = self._response.content
        content.set_exception(None)  # type: ignore[arg-type]
        with suppress(*_HTTP_ERRORS):
            try:
                return content.read_nowait()
            finally:
                content.set_exception(error)
        return b""

    def split(self, data: bytes) -> list[bytes]:
        """The data of the events that these bytes complete. `data` is empty at the stream's end."""
        is_one_line = data.find(b"\n") == len(data) - 2 and b"\r" not in data
        is_between = not (self._line or self._data or self._is_after_cr)
        if is_one_line and is_between and data.startswith(b"data: {") and data[-1] == 10:
            return [data[6:-2]]  # one whole event, as is usual
        events = []
        for line in self.lines(data or b"\r\r"):
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif not line:
                event, self._data, self._size = b"\n".join(self._data).strip(), [], 0
                if event == b"[DONE]":  # a backend may keep the connection open, or reset it
                    self.close()
                    break
                if event:
                    events.append(event)
        return events

    def lines(self, data: bytes) -> list[bytes]:
        """Those that these bytes complete. A line ends in CR, LF or both."""
        if self._is_after_cr:
            data = data.removeprefix(b"\n")
        self._is_after_cr = data.endswith(b"\r")
        lines = data.splitlines()
        rest = lines.pop() if lines and not data.endswith((b"\r", b"\n")) else b""
        if lines:
            lines[0], self._line = bytes(self._line) + lines[0], bytearray()
            if self._is_first_line:
                lines[0], self._is_first_line = lines[0].removeprefix(codecs.BOM_UTF8), False
        self._line += rest
        self._size = (self._size if self._data or not lines else 0) + len(data)
        if self._size > _MAX_EVENT_BYTES:
            raise backend_failed(f"sent an event of over {_MAX_EVENT_BYTES >> 20} MiB")
        return lines

    def _check_silence(self) -> None:
        """One timer for the stream. A timeout around each read would cost one for each token."""
        since = self._waiting_since
        left = self._timeout - (0 if since is None else self._loop.time() - since)
        if left > 0:
            self._timer = self._loop.call_later(left, self._check_silence)
        else:
            self._response.content.set_exception(TimeoutError())


class _WholeAnswer(EventStream):
    """An answer that is not streamed, as one event."""

    def split(self, data: bytes) -> list[bytes]:
        self._line += data
        return [] if data else [bytes(self._line)]


def read_object(data: bytes) -> JsonObject:
    try:
        answer = load(data)
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise backend_failed("did not answer with a JSON object; check --backend and --upstream")
    return answer


def read_event(data: bytes) -> JsonObject:
    """A call's `arguments` are JSON text, even if they came as an object."""
    event = read_object(_with_quoted_arguments(data) if b'"arguments"' in data else data)
    if event.get("error") or event.get("object") == "error":
        raise failure(event)
    return event


def _with_quoted_arguments(data: bytes) -> bytes:
    """Loading them would round their numbers."""
    text, pieces, end = data.decode(errors="replace"), [], 0
    while found := _OBJECT_ARGUMENTS.search(text, end):
        pieces.append(text[end : found.end()])
        try:
            end = _scan_value(text, found.end())[1]
        except (ValueError, RecursionError):
            return data
        pieces.append(quote(text[found.end() : end]))
    return "".join([*pieces, text[end:]]).encode()


def chunk_of(text: str, choice: JsonObject, usage: JsonObject | None) -> Chunk:
    match choice.get("finish_reason"):
        case None:
            return Chunk(text, None, usage)
        case "length" | "repetition":
            return Chunk(text, "length", usage)
        case "stop":  # a stop sequence is named by its text, a stop token by its id
            matched = choice.get("stop_reason") or choice.get("matched_stop")
            if isinstance(matched, str):
                return Chunk(text, "stop_sequence", usage, matched)
            return Chunk(text, "stop", usage)
        case reason:
            raise backend_failed(f"gave up on the request: {str(reason)[:100]!r}")


def member(answer: JsonObject, key: str, kind: type[T]) -> T:
    """A field that the backend's answer must have."""
    value = answer.get(key)
    if not isinstance(value, kind):
        raise backend_failed(f"sent no {key!r}; check --backend and --upstream")
    return value


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except _HTTP_ERRORS as error:
        raise _translate(error) from None


def _translate(error: Exception) -> GatewayError:
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        why = "timed out" if isinstance(error, TimeoutError) else error.os_error
        return GatewayError(502, "backend_unreachable", f"the backend cannot be reached: {why}")
    if isinstance(error, TimeoutError):
        message = "the backend was silent for longer than --timeout"
        return GatewayError(504, "backend_timeout", message)
    return backend_failed(f"broke off: {type(error).__name__}")
