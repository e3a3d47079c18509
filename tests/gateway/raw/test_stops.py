"""Stop sequences, and the limit on output, also behind a router that hides an engine's routes."""

import pytest

from tests.gateway.turn.test_regenerate import OSLO, TOOLS
from tests.support.gateway.scripted import PATIENCE, Scripted, hang
from toolwire._gateway.raw.stops import StopMatcher


@pytest.mark.parametrize(
    ("text", "before", "matched"),
    [
        ("a ENx ENEND b", "a ENx EN", "END"),
        ("a abcd", "a a", "bc"),
        ("abd EN", "abd EN", None),
    ],
)
def test_every_split_gives_the_same_match(text, before, matched):
    for size in range(1, len(text) + 1):
        stops, passed = StopMatcher(["END", "abcd", "bc"]), ""
        for at in range(0, len(text), size):
            if not stops.matched:
                passed += stops.feed(text[at : at + size], is_last=at + size >= len(text))
        assert (passed, stops.matched) == (before, matched)


def test_a_match_ends_the_turn_and_the_backends_request(start, kind, stream):
    backend, client = start(kind, template="{{ messages[0].content }}")
    backend.script = ["One E", "NDLESS", " two", hang]
    if kind == "trtllm":  # it tells the usage as it goes, and cannot count a prompt
        usage = {"prompt_tokens": 2, "completion_tokens": 2}
        backend.script[1] = backend.text_event("NDLESS") | {"usage": usage}
    message = client.message(stream, stop_sequences=["STOP", "END"])
    assert (message.stop_reason, message.stop_sequence) == ("stop_sequence", "END")
    assert message.content[0].text == "One "
    assert (message.usage.input_tokens, message.usage.output_tokens) == (2, 2)
    assert "stop" not in backend.body()
    assert backend.left.wait(PATIENCE)


def test_so_it_does_where_llama_servers_own_route_is_hidden(start):
    def complete(connection):
        connection.backend = Scripted("vllm")
        connection.complete(["One END two"])

    backend, client = start("llamacpp")
    backend.replies = {"/completion": (404, "Not Found"), "/v1/completions": complete}
    assert client.message(stop_sequences=["END"]).stop_sequence == "END"


def test_a_call_that_it_cuts_is_dropped_and_the_sequence_named(start, kind):
    backend, client = start(kind)
    backend.script = ["Ok.", *OSLO]
    completion = client.ask(tools=TOOLS, stop="slo")
    (choice,), (diagnostic,) = completion.choices, completion.diagnostics
    assert (choice.message.content, choice.message.tool_calls) == ("Ok.", None)
    assert (choice.finish_reason, diagnostic["code"]) == ("stop", "truncated_call")
    assert diagnostic["message"].startswith("the stop sequence 'slo' cut a call")


def test_too_many_are_left_to_the_backend(start, kind):
    backend, client = start(kind)
    backend.ending, sequences = "word", ["END", *map(str, range(64))]
    assert client.message(stop_sequences=sequences).stop_sequence == "END"
    assert backend.body()["stop"] == sequences


@pytest.mark.parametrize(
    ("kind", "hidden", "text", "limit"),
    [
        ("sglang", "/server_info", "Hi", 32_768 - 2),
        ("vllm", "/tokenize", "Hi", 32_768 - 2 - 8),
        ("vllm", "/tokenize", "a" * 40_000, 32_768 - 11),
    ],
    ids=["counted", "bounded", "generated"],
)
def test_the_list_of_models_tells_the_context(start, kind, hidden, text, limit):
    backend, client = start(kind, template="{{ messages[0].content }}")
    backend.replies[hidden], backend.context = (404, ""), 32_768
    assert "warnings" not in client.send("chat", text, model="m").json()
    assert backend.body()["max_tokens"] == limit


def test_a_limit_that_had_to_be_assumed_is_told(start):
    backend, client = start("vllm", template="{{ messages[0].content }}")
    backend.replies["/tokenize"] = (404, "")
    assert "limited to 4096 tokens" in client.ask().warnings[0]
