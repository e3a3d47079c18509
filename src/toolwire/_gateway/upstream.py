"""HTTP to the backend. Every way in which it fails becomes a `GatewayError`."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeVar

import httpx2

from .errors import GatewayError, backend_failed
from .task import JsonObject

T = TypeVar("T")

_CONNECT_SECONDS = 10
_CLIENT_ERRORS = (400, 413, 422)
_NO_ROUTE = (404, 405, 501)
_MAX_EVENT_BYTES = 16 * 2**20  # a proxy may send a whole answer as one event


class Upstream:
    """A backend's address. `timeout` is the longest silence, in seconds, that is put up with."""

    def __init__(self, url: str, *, timeout: float, api_key: str | None = None) -> None:
        self.timeout = timeout
        self._client = httpx2.AsyncClient(
            base_url=url.rstrip("/").removesuffix("/v1"),
            headers={"Authorization": f"Bearer {api_key}"} if api_key else None,
            timeout=httpx2.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            # The backend does the queueing. It drops idle connections after 5 s, so go first.
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=2),
            trust_env=False,
        )

    async def close(self) -> None:
        await self._client.aclose()

    async def ask(self, path: str, body: JsonObject | None = None) -> JsonObject:
        """POST the body, or GET without one."""
        with _translated():
            response = await self._client.request("POST" if body else "GET", path, json=body)
        if not response.is_success:
            raise _refusal(path, response)
        return _load(response.content)

    @asynccontextmanager
    async def stream(self, path: str, body: JsonObject) -> AsyncIterator[AsyncIterator[JsonObject]]:
        """The events of a stream that the backend accepted. Leaving cancels the request."""
        # llama-server hangs up after a stream, unannounced, which would fail the next request.
        headers = {"Connection": "close"}
        with _translated():
            request = self._client.build_request("POST", path, json=body, headers=headers)
            response = await self._client.send(request, stream=True)
        try:
            if not response.is_success:
                with _translated():
                    await response.aread()
                raise _refusal(path, response)
            yield _events(response)
        finally:
            await response.aclose()


def member(answer: JsonObject, key: str, kind: type[T]) -> T:
    """A field that the backend's answer must have."""
    value = answer.get(key)
    if not isinstance(value, kind):
        raise backend_failed(f"sent no {key!r}; check --backend and --upstream")
    return value


async def _events(response: httpx2.Response) -> AsyncIterator[JsonObject]:
    with _translated():
        async for event in httpx2.EventSource(response, _MAX_EVENT_BYTES):
            if event.data and event.data != "[DONE]":
                data = _load(event.data)
                if data.get("error") or data.get("object") == "error":
                    raise _failure(data)
                yield data


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
        message = f"the backend cannot be reached: {str(error) or 'timed out'}"
        raise GatewayError(502, "backend_unreachable", message) from None
    except httpx2.TimeoutException:
        message = "the backend was silent for longer than --timeout"
        raise GatewayError(504, "backend_timeout", message) from None
    except httpx2.RequestError as error:
        raise backend_failed(f"broke off: {str(error) or type(error).__name__}") from None


def _load(text: str | bytes) -> JsonObject:
    try:
        data = json.loads(text)
    except ValueError:
        data = None
    if not isinstance(data, dict):
        raise backend_failed("did not answer with a JSON object; check --backend and --upstream")
    return data


def _message(body: Any) -> str:
    match body:
        case {"error": {"message": text}} | {"error": text} | {"message": text} | {"detail": text}:
            body = text
    return str(body)[:1000]


def _rejection(message: str) -> GatewayError:
    """The request's own fault. Agents shorten their history on OpenAI's code for a long prompt."""
    too_long = any(words in message for words in ("context length", "context size", "model length"))
    code = "context_length_exceeded" if too_long else "backend_rejected"
    return GatewayError(400, code, f"the backend rejected the request: {message}")


def _failure(event: JsonObject) -> GatewayError:
    match event:
        case {"error": {"code": 400}} | {"code": 400}:
            return _rejection(_message(event))
    return backend_failed(f"failed: {_message(event)}")


def _refusal(path: str, response: httpx2.Response) -> GatewayError:
    status = response.status_code
    if status in (401, 403):  # the body may quote the key
        return backend_failed(f"answered {status}; set TOOLWIRE_UPSTREAM_API_KEY to its key")
    try:
        message = _message(response.json())
    except ValueError:
        message = _message(response.text)
    if status in _CLIENT_ERRORS:
        return _rejection(message)
    reason = f"answered {path} with {status}: {message}"
    if status in _NO_ROUTE:
        return GatewayError(404, "not_found", f"the backend {reason}")
    if status in (429, 503):
        wait = response.headers.get("retry-after", "")
        headers = {"Retry-After": wait} if wait.isascii() and wait.isdigit() else None
        return GatewayError(status, "backend_busy", f"the backend {reason}", headers=headers)
    return backend_failed(reason)
