"""Providers' errors, in their published words, keep their meaning."""

import pytest

from tests.gateway.turn.test_regenerate import said
from tests.support.gateway.scripted import CHAT

LIMIT = "This endpoint's maximum context length is 131072 tokens. However, you requested "


@pytest.mark.parametrize(
    "words",
    [
        "about 132463 tokens (1463 of text input, 131000 in the output).",
        "about 132463 tokens (1000 of text input, 463 of tool input, 131000 in the output).",
        "132463 tokens (1463 in the messages, 131000 in the completion).",
    ],
)
def test_a_limit_that_does_not_fit_is_lowered(start, words):
    def answer(connection):
        if backend.body()["max_tokens"] + 1463 > 131072:
            return connection.reply(400, {"error": {"message": LIMIT + words}})
        return connection.complete(["So."])

    backend, client = start("chat", None)
    backend.replies[CHAT] = answer
    assert said(client.ask(max_tokens=131000))[1] == "So."
    assert backend.body()["max_tokens"] == 131072 - 1463


FULL = 400, "context_length_exceeded"
ERRORS = [
    (400, "Your request exceeded model token limit: 262144 (requested: 265424)", *FULL),
    (400, "invalid params, context window exceeds limit (2013)", *FULL),
    (402, "Insufficient credits", 402, "insufficient_quota"),
    (403, "m requires moderation. Your input was flagged for violence", 403, "content_filter"),
    (403, "Request blocked: prompt injection patterns detected", 403, "content_filter"),
    (403, "Invalid key", 502, "backend_error"),
    (429, "Rate limit exceeded", 429, "backend_busy"),
]


@pytest.mark.parametrize("is_in_stream", [False, True])
def test_an_error_keeps_its_meaning(start, is_in_stream):
    backend, client = start("chat", None)
    for status, message, *expected in ERRORS:
        backend.script = [body := {"error": {"code": status, "message": message}}]
        backend.replies = {} if is_in_stream else {CHAT: (status, body)}
        response = client.post()
        assert [response.status_code, response.json()["error"]["code"]] == expected, message


def test_so_does_one_that_a_router_wraps(start):
    backend, client = start("chat", None)
    error = {"message": "Provider returned error", "metadata": {"raw": ERRORS[0][1]}}
    backend.replies[CHAT] = (400, {"error": error})
    assert "prompt is too long" in client.send("messages").json()["error"]["message"]
