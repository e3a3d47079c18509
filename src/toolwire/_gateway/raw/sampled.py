"""The ids and logprobs in an event of a backend's completions, in the shapes of vLLM's chat."""

from typing import Any, NamedTuple

from ..task import JsonObject

TOKEN_FIELDS = frozenset({"return_token_ids", "logprobs", "top_logprobs"})
"""The fields of a chat request that ask for them."""


class Sampled(NamedTuple):
    logprobs: list[JsonObject]
    prompt_ids: list[int] | None


def top_logprobs(fields: JsonObject) -> int | None:
    """How many alternatives a request wants for each token. None if it wants no logprobs."""
    return fields.get("top_logprobs", 0 if fields.get("logprobs") else None)


def read_sampled(event: JsonObject, top: int) -> Sampled:
    match event:
        case {"completion_probabilities": list() as tokens}:  # llama-server's own route
            entries = [each | {"top_logprobs": each["top_logprobs"][:top]} for each in tokens]
            return Sampled(entries, None)
        case {"choices": [dict() as choice]}:
            return Sampled(_entries(choice.get("logprobs"), top), choice.get("prompt_token_ids"))
    return Sampled([], None)


def _entries(logprobs: Any, top: int) -> list[JsonObject]:
    match logprobs:
        case {"tokens": list() as tokens, "token_logprobs": list() as values}:
            others = logprobs.get("top_logprobs") or [None] * len(tokens)
            return [
                _entry(token, value) | {"top_logprobs": _likeliest(alternatives or {}, top)}
                for token, value, alternatives in zip(tokens, values, others, strict=False)
            ]
    return []


def _likeliest(logprobs: dict[str, float], count: int) -> list[JsonObject]:
    ranked = sorted(logprobs.items(), key=lambda item: -item[1])
    return [_entry(token, value) for token, value in ranked[:count]]


def _entry(token: str, logprob: float) -> JsonObject:
    return {"token": token, "logprob": logprob, "bytes": [*token.encode(errors="replace")]}
