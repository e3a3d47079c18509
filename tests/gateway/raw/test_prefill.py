"""A final message of the assistant's is continued, and the client gets only the rest."""

import json

import pytest

from tests.gateway.turn.test_regenerate import BROKEN, OSLO, TOOLS, said
from tests.support.extent import by_extent
from tests.support.gateway.running import HELLO
from tests.support.gateway.scripted import in_turn
from tests.support.kinds import TRIED_WITH_CALLS
from toolwire import get_format, render
from toolwire._core.markers import markers_of

CONTINUE = {"extra_body": {"continue_final_message": True, "add_generation_prompt": False}}


def after(content, **fields):
    return [*HELLO, {"role": "assistant", "content": content, **fields}]


def test_on_every_backend(start, kind, stream):
    backend, client = start(kind)
    backend.script = [*" blue."]
    assert client.message(stream, messages=after("It is")).content[0].text == " blue."
    assert backend.prompt() == json.dumps(HELLO) + "It is"
    assert said(client.ask(stream, messages=after("It is"), **CONTINUE))[1] == " blue."
    assert backend.prompt() == json.dumps(HELLO) + "It is"


def test_on_a_chat_route(start, stream):
    backend, client = start("chat", "glm47")
    backend.script = [*" blue."]
    assert client.message(stream, messages=after("It is")).content[0].text == " blue."
    assert CONTINUE["extra_body"].items() <= backend.body().items()
    assert backend.body()["messages"] == after("It is")


@pytest.mark.parametrize(
    "name", by_extent(quick=["kimi_k3", "gpt_oss", "llama3_json"], full=TRIED_WITH_CALLS)
)
def test_in_the_formats_own_markup(start, name):
    format = get_format(name)
    is_open = bool(format.starts_in_reasoning)
    opening = format.turn + (markers_of(format).reasoning[0].opener if is_open else "")
    backend, client = start("llamacpp", name, opening=opening)
    for given, rest in (("It is", " blue."), ("{", '"n": 1}')):
        whole = render({"role": "assistant", "content": given + rest}, format, in_reasoning=is_open)
        before, _, closer = whole.partition(rest)
        backend.script = [*rest, closer]
        for stream in (False, True):
            completion = client.ask(stream, messages=after(given), tools=TOOLS, **CONTINUE)
            assert said(completion) == (None, rest, [])
            assert backend.prompt().endswith(opening + before)


@pytest.mark.parametrize(
    ("message", "rest", "expected"),
    [
        (after("<think>\nFirst"), " this.\n</think>\n\nSo.", (" this.", "So.", [])),
        (after("", reasoning="First"), " this.\n</think>\n\nSo.", (" this.", "So.", [])),
        (after("It is", reasoning="Plan."), " so.", (None, " so.", [])),
        (after("a <"), " b", (None, " b", [])),
        (after("Looking.\n"), OSLO, (None, None, ["Oslo"])),
        (after(OSLO[:25]), OSLO[25:], (None, None, ["Oslo"])),
        (after("As in:\n```\n"), f"{OSLO}\n```\nSee?", (None, f"{OSLO}\n```\nSee?", [])),
    ],
)
def test_the_parser_knows_where_the_message_ends(start, stream, message, rest, expected):
    backend, client = start("vllm", "qwen3")
    backend.script = [*rest]
    assert said(client.ask(stream, messages=message, tools=TOOLS, **CONTINUE)) == expected


def test_what_follows_it_is_checked_with_it(start, stream):
    backend, client = start()
    backend.script = in_turn([*BROKEN], [OSLO], ['"n": 1}'])
    completion = client.ask(stream, messages=after("Looking.\n"), tools=TOOLS, **CONTINUE)
    assert (said(completion), backend.prompt()[-10:]) == ((None, None, ["Oslo"]), "]Looking.\n")
    request = {"response_format": {"type": "json_object"}, "continue_final_message": True}
    assert "diagnostics" not in client.post(messages=after("{"), **request).json()
    assert client.post(messages=after(OSLO), tools=TOOLS, continue_final_message=True).is_error
