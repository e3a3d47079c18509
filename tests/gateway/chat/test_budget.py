"""A budget for reasoning on a chat route is passed on, or the client is told."""

import pytest

from tests.support.gateway.scripted import CHAT

THINKING = {"type": "enabled", "budget_tokens": 3}
IMAGE = [{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}]


def warnings_of(backend, client):
    backend.chat = ["So."]
    answer = client.send("messages", IMAGE, thinking=THINKING).json()
    assert answer["content"][0]["text"] == "So."
    return answer.get("toolwire", {}).get("warnings", [])


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("llamacpp", {"thinking_budget_tokens": 3}),
        ("vllm", {"thinking_token_budget": 3}),
        ("sglang", {"custom_params": {"thinking_budget": 3}}),
    ],
)
def test_an_engine_gets_it_in_its_own_spelling(start, kind, fields):
    backend, client = start(kind, "qwen3")
    backend.replies["/server_info"] = (200, {"enable_strict_thinking": True})
    assert warnings_of(backend, client) == []
    assert fields.items() <= backend.body(CHAT).items()
    client.post(n=2, reasoning={"max_tokens": 3})
    assert fields.items() <= backend.body(CHAT).items()


def test_so_does_openrouter(start, monkeypatch):
    monkeypatch.setattr("toolwire._gateway.chat.generator.urlsplit", lambda url: OpenRouter)
    backend, client = start("chat", None)
    client.message(thinking=THINKING)
    assert backend.body()["reasoning"] == {"max_tokens": 3}


class OpenRouter:
    """Only the table of providers sees this name."""

    hostname = "openrouter.ai"


@pytest.mark.parametrize("kind", ["vllm", "sglang", "trtllm", "chat"])
def test_a_route_that_takes_none_gives_a_warning(start, kind):
    backend, client = start(kind, "qwen3")
    backend.script = ["So."]
    backend.probe = [{"error": {"message": "thinking_token_budget is set but", "code": 400}}]
    for _ in range(2):
        (warning,) = warnings_of(backend, client)
        assert ("no budget" in warning, "budget" in str(backend.body(CHAT))) == (True, False)
    assert sum("thinking_token_budget" in probe for probe in backend.probes) == (kind == "vllm")


def test_an_unknown_provider_gets_a_chat_clients_own_field(start):
    backend, client = start("chat", None)
    assert "warnings" not in client.post(thinking=THINKING).json()
    assert backend.body()["thinking"] == THINKING
