"""A backend's errors as the gateway's. From these an agent decides to compact, wait or give up."""

import re
from collections.abc import Mapping
from typing import Any

from .errors import ContextError, GatewayError, backend_failed
from .json_bytes import load
from .task import JsonObject

_REJECTED = (400, 413, 422)
_NO_ROUTE = (404, 405, 501)
_KEPT = {402: "insufficient_quota", 403: "content_filter", 429: "backend_busy", 503: "backend_busy"}
"""The statuses that a client gets as they are, with their codes."""

# A 403 is about the gateway's key, unless it says otherwise.
_FILTERED = re.compile(r"moderat|flagged|guardrail|request blocked|content.(?:policy|filter)", re.I)

# How backends say that the context is full, and how large it is.
_CONTEXT = re.compile(
    r"(?:context[ _]length|context size|model length"  # the engines, Ollama, OpenRouter, DeepSeek
    r"|exceeded model token limit"  # Moonshot
    r"|context window exceeds|exceeds the context window)"  # MiniMax, OpenAI
    r"(?:(?: is | of | \(|: )(\d{1,9}))?"
)
# The engines tell the prompt's length. Providers tell a total, and the output's share of it.
_PROMPT = re.compile(
    r"(?:request|[Ii]nput|length) \((\d{1,9}) tokens\) (?:exceeds|is longer)"
    r"|(?<!least) (\d{1,9}) (?:input tokens|tokens from the input)"
)
_TOTAL = re.compile(r"(\d{1,9}) tokens \([^()]* (\d{1,9}) in the (?:output|completion)\)")


def refusal(path: str, status: int, body: bytes, headers: Mapping[str, str]) -> GatewayError:
    """For a response whose status is no success."""
    try:
        message = _message(load(body))
    except ValueError:
        message = _message(body.decode(errors="replace"))
    if is_about_key(status, message):  # the body may quote the key
        return backend_failed(f"answered {status}; set TOOLWIRE_UPSTREAM_API_KEY to its key")
    reason = f"answered {path} with {status}: {message}"
    if status in _NO_ROUTE:
        return GatewayError(404, "not_found", f"the backend {reason}")
    error = _error(status, message, reason)
    wait = headers.get("retry-after", "")
    if error.code == "backend_busy" and wait.isascii() and wait.isdigit():
        error.headers = {"Retry-After": wait}
    return error


def failure(event: JsonObject) -> GatewayError:
    """For an error in a stream, whose `code` may be the status that it would have had."""
    inner, message = event.get("error"), _message(event)
    code = str((inner if isinstance(inner, dict) else event).get("code"))
    status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502
    if code == "context_length_exceeded":
        status = 400
    return _error(502 if is_about_key(status, message) else status, message, f"failed: {message}")


def is_about_key(status: int, message: str) -> bool:
    return status == 401 or (status == 403 and not _FILTERED.search(message))


def _error(status: int, message: str, reason: str) -> GatewayError:
    if status in _REJECTED:
        return _rejection(message)
    if status in _KEPT:
        return GatewayError(status, _KEPT[status], f"the backend {reason}")
    return backend_failed(reason)


def _message(body: Any) -> str:
    match body:
        case {"error": {"message": text, "metadata": {"raw": cause}}}:  # OpenRouter's provider's
            body = f"{text}: {cause}"
        case {"error": {"message": text}} | {"error": text} | {"message": text} | {"detail": text}:
            body = text
    return str(body)[:1000]


def _rejection(reason: str) -> GatewayError:
    """The request's own fault. Agents shorten their history when told that it is too long."""
    message = f"the backend rejected the request: {reason}"
    if not (sizes := _CONTEXT.findall(reason)):
        return GatewayError(400, "backend_rejected", message)
    context = next((int(size) for size in sizes if size), None)
    return ContextError(message, _prompt_length(reason), context)


def _prompt_length(reason: str) -> int | None:
    if found := _PROMPT.search(reason):
        return int(found[1] or found[2])
    found = _TOTAL.search(reason)
    return int(found[1]) - int(found[2]) if found else None
