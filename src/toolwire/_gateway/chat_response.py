"""A generation as OpenAI's chat completion, whole or in chunks."""

import os
import time
from collections.abc import AsyncIterator, Iterable
from dataclasses import asdict

from .._core.events import Diagnostic
from .._openai import ChunkStream
from .errors import GatewayError
from .generation import Generation
from .task import JsonObject


async def completion(generation: Generation, model: str, reasoning_field: str) -> JsonObject:
    parser = generation.parser
    async for delta in generation.deltas():
        parser.feed(delta)
    parser.finish(generation.ending)
    turn = parser.turn
    message = turn.to_openai(reasoning_field=reasoning_field)
    return {
        "id": f"chatcmpl-{os.urandom(12).hex()}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": turn.finish_reason}],
        "usage": generation.usage,
        **_diagnostics(turn.diagnostics),
        **_unenforced(generation),
    }


async def chunks(
    generation: Generation, model: str, reasoning_field: str, *, include_usage: bool
) -> AsyncIterator[JsonObject]:
    stream = ChunkStream(generation.parser, model=model, reasoning_field=reasoning_field)
    async for delta in generation.deltas():
        for chunk in stream.feed(delta):
            yield chunk
    *rest, last = stream.finish(generation.ending)
    for chunk in rest:
        yield chunk
    yield last | _unenforced(generation)
    if include_usage:
        header = {key: last[key] for key in ("id", "object", "created", "model")}
        yield header | {"choices": [], "usage": generation.usage}


def error_body(error: GatewayError) -> JsonObject:
    """Nested, because in a stream the SDK raises on no other shape."""
    kind = "invalid_request_error" if error.status < 500 else "server_error"
    fields = {"message": str(error), "type": kind, "param": error.param, "code": error.code}
    return {"error": fields | _diagnostics(error.diagnostics)}


def _diagnostics(diagnostics: Iterable[Diagnostic]) -> JsonObject:
    return {"diagnostics": [*map(asdict, diagnostics)]} if diagnostics else {}


def _unenforced(generation: Generation) -> JsonObject:
    return {"unenforced": generation.unenforced} if generation.unenforced else {}
