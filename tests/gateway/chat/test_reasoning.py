"""Reasoning that the prompt opened, on a chat route. No client's turn bears on another's."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gateway.chat.test_chat_backend import thought
from tests.gateway.turn.test_regenerate import OSLO, TOOLS, said
from tests.support.gateway.scripted import PATIENCE, die, hang

OPENED = [*"One word.</think>ok"]


@pytest.mark.parametrize("format", [None, "qwen3", "glm47"])
@pytest.mark.parametrize("probe", [OPENED, ["</think>ok"]])
def test_the_first_turn_is_read_as_rightly_as_the_rest(start, stream, format, probe):
    backend, client = start("chat", format)
    backend.probe, backend.script = probe, [*f"Not {OSLO} now.</think>So."]
    assert said(client.ask(stream, tools=TOOLS)) == (f"Not {OSLO} now.", "So.", [])
    backend.script = [*"So."]
    assert said(client.ask(stream)) == (None, "So.", [])
    assert len(backend.probes) == 1


def test_so_it_is_with_a_closer_that_only_the_probe_shows(start):
    backend, client = start("chat", None)
    backend.probe, backend.script = ["One word.</seed:think>ok"], [*"Plan.</seed:think>So."]
    assert said(client.ask(True)) == ("Plan.", "So.", [])


@pytest.mark.parametrize("other", [[*"Plan.</think>So."], [*"Say </think> so."], thought("A")])
@pytest.mark.parametrize(
    ("probe", "expected"), [(["ok"], (None, "It is", [])), (OPENED, ("It is", None, []))]
)
def test_no_turn_changes_how_the_next_is_read(start, stream, other, probe, expected):
    backend, client = start("chat", None)
    backend.probe, backend.script = probe, other
    client.ask(stream)
    backend.script, backend.ending = [*"It is"], "length"
    assert said(client.ask(stream)) == expected


def test_a_whole_answer_is_also_read_by_what_it_shows_itself(start):
    backend, client = start("chat", None)
    backend.script = [*"Plan.</think>So."]
    assert said(client.ask()) == ("Plan.", "So.", [])
    backend.script = [*"End with `</think>` there."]
    assert said(client.ask()) == (None, "End with `</think>` there.", [])


def test_each_model_and_setting_is_asked_once_and_shown_nothing_of_a_client(start):
    backend, client = start("chat", None)
    variables = {"enable_thinking": False, "user_name": "Ada"}
    requests = [{"model": "a"}, {"model": "b"}, {"model": "a", "chat_template_kwargs": variables}]
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(lambda fields: client.post(**fields).is_success, requests * 2))
    assert len(backend.probes) == 3
    assert "Ada" not in str(backend.probes)


def test_a_probe_ends_at_reasoning_that_is_marked(start):
    backend, client = start("chat", None)
    backend.probe = [*thought("A"), hang]
    past = {"role": "assistant", "content": "So.", "reasoning_content": "Plan."}
    client.ask(messages=[past, {"role": "user", "content": "Hi"}])
    assert backend.body()["messages"][0]["reasoning"] == "Plan."
    assert backend.left.wait(PATIENCE)


def test_a_probe_that_fails_fails_no_turn_and_is_made_again(start):
    backend, client = start("chat", None)
    backend.probe = [die]
    assert said(client.ask(True)) == (None, "Hello.", [])
    backend.probe, backend.script = OPENED, [*"Plan.</think>So."]
    assert said(client.ask(True)) == ("Plan.", "So.", [])


def test_a_model_is_asked_again_since_another_may_have_its_name(start, monkeypatch):
    monkeypatch.setattr("toolwire._gateway.chat.reasoning.REMEMBERED_SECONDS", 0)
    backend, client = start("chat", None)
    assert said(client.ask(True)) == (None, "Hello.", [])
    backend.probe, backend.script = OPENED, [*"Plan.</think>So."]
    assert said(client.ask(True)) == ("Plan.", "So.", [])
