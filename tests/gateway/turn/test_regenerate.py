"""Generating a call again, with a backend for raw completions."""

import json
import re

import pytest

from tests.support.checks import tool_with
from tests.support.extent import by_extent
from tests.support.gateway.running import events_of
from tests.support.gateway.scripted import die, hang, in_turn
from tests.support.kinds import TRIED_WITH_CALLS, kind_of
from toolwire import CallAborted, Parser, get_format, parse, render
from toolwire._core.markers import markers_of
from toolwire._gateway.turn.parser_config import ParserConfig
from toolwire._gateway.turn.restart import find_restart
from toolwire._parsing import start_of

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [tool_with("weather", CITY)]


def call(arguments, name="weather"):
    return f'<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>'


OSLO, ROME, BROKEN = call('{"city": "Oslo"}'), call('{"city": "Rome"}'), call('{"city": Oslo}')
FAILED = {
    "broken": BROKEN,
    "invalid": call('{"town": "Oslo"}'),
    "undeclared": call("{}", "forecast"),
    "unclosed": '<tool_call>\n{"name": "weather", "arguments": {"city": "Os',
}


def said(completion):
    message = completion.choices[0].message
    cities = [json.loads(c.function.arguments).get("city") for c in message.tool_calls or ()]
    return getattr(message, "reasoning_content", None), message.content, cities


def generations(backend):
    return [body for path, body in backend.requests if "completion" in path]


@pytest.mark.parametrize("failed", FAILED.values(), ids=FAILED)
def test_a_failed_call_is_written_again_after_what_was_good(start, stream, failed):
    backend, client = start("vllm", "qwen3")
    before = f"<think>\nPlan.\n</think>\n\nLooking.\n{ROME}\n"
    backend.script = in_turn(re.findall(".{1,7}", before + failed, re.S), [OSLO])
    completion = client.ask(stream, tools=TOOLS, max_tokens=50)
    assert said(completion) == ("Plan.", "Looking.", ["Rome", "Oslo"])
    assert backend.prompt().endswith(before)
    assert (completion.usage.prompt_tokens, completion.usage.total_tokens) == (22, 36)
    assert [body["max_tokens"] for body in generations(backend)] == [50, 43]
    assert client.metric("toolwire_regenerations_total") == 1
    assert client.metric("toolwire_diagnostics_total") == 1
    assert client.metric("toolwire_diagnostics_total", code="regenerated_call") == 1


def test_every_backend_goes_on_under_a_grammar(start, kind):
    backend, client = start(kind)
    backend.script = in_turn(["So.\n", BROKEN], [OSLO])
    answer = client.post(tools=TOOLS).json()
    (diagnostic,) = answer["diagnostics"]
    assert diagnostic["message"].startswith("'weather' was not called: expected")
    first, second = generations(backend)
    field = "grammar" if kind == "llamacpp" else "response_format"
    assert field in second.keys() - first.keys()
    assert second["prompt"][: len(first["prompt"])] == first["prompt"]
    assert backend.prompt().endswith("]So.\n")


def test_every_protocol_sees_only_the_new_call(start, protocol):
    backend, client = start()
    backend.script = in_turn([*call('{"city": "Bergen", "days": two}')], [OSLO])
    events = events_of(client.send(protocol, "Hi", TOOLS, stream=True).text)
    assert "Oslo" in json.dumps(events)
    assert "Bergen" not in json.dumps(events)
    assert "regenerated_call" in json.dumps(events[-2:])


@pytest.mark.parametrize(
    "text",
    [
        OSLO,
        "Plain.",
        f"<think>Perhaps {BROKEN} but no.</think>Hi.",
        f"<think>Perhaps {FAILED['invalid']} but no.</think>Hi.",
        f"Not like this:\n```\n{BROKEN}\n```\nbut with quotes.",
        f"Avoid `{BROKEN}`",
        'Write {"name": "weather", "arguments": {}} to call it.',
        "An answer ends with</tool_call> at times.",
    ],
)
def test_what_is_no_failed_call_is_left_alone(start, stream, text):
    backend, client = start("vllm", "qwen3")
    backend.script = [*text]
    turn = parse(text, "qwen3", tools=TOOLS)
    assert said(client.ask(stream, tools=TOOLS))[:2] == (turn.reasoning, turn.content)
    assert len(generations(backend)) == 1


def test_a_call_without_markup_is_written_again_unless_the_client_has_it(start):
    backend, client = start()
    bare = '```json\n{\n  "name": "weather",\n  "arguments": {"city": "Oslo"}\n}\n```'
    backend.script = in_turn([*bare], [OSLO], [f"So:\n{bare}"], [OSLO], [*f"So:\n{bare}"])
    assert said(client.ask(True, tools=TOOLS)) == (None, None, ["Oslo"])
    assert said(client.ask(False, tools=TOOLS)) == (None, "So:", ["Oslo"])
    assert said(client.ask(True, tools=TOOLS)) == (None, f"So:\n{bare}", [])


def test_so_is_a_block_that_holds_only_words(start, stream):
    backend, client = start()
    backend.script = in_turn([*"<tool_call>\nweather Oslo\n</tool_call>"], [OSLO])
    assert said(client.ask(stream, tools=TOOLS)) == (None, None, ["Oslo"])


def test_the_limits_hold(start):
    backend, client = start(regenerate=2)
    backend.script = [BROKEN]

    def count(**request):
        backend.requests.clear()
        assert not client.ask(tools=TOOLS, **request).choices[0].message.tool_calls
        return len(generations(backend))

    assert [count(), count(max_tokens=14), count(tool_choice="none")] == [3, 2, 3]
    backend.ending = "length"
    assert count() == 1


def test_the_first_answer_stands_if_the_second_request_fails(start):
    backend, client = start()
    backend.script = in_turn([BROKEN], ["<tool_call>", die])
    answer = client.post(tools=TOOLS).json()
    assert answer["choices"][0]["message"]["content"] == BROKEN
    assert "could not be generated again" in answer["warnings"][0]


def test_text_streams_and_a_client_that_leaves_cancels_the_second_request(start):
    backend, client = start()
    backend.script = in_turn(["Looking.", BROKEN], [hang])
    with client.sdk.chat.completions.create(
        model="m", messages=[{"role": "user", "content": "Hi"}], tools=TOOLS, stream=True
    ) as chunks:
        assert next(chunks).choices[0].delta.content == "Looking."
        assert backend.waiting.wait(30)
    assert backend.left.wait(30)


@pytest.mark.parametrize("name", by_extent(quick=["kimi_k2", "gpt_oss"], full=TRIED_WITH_CALLS))
@pytest.mark.parametrize("good", [0, 1])
def test_every_format_has_a_place_to_go_on_from(name, good):
    format = get_format(name)

    def written(*arguments, **fields):
        calls = [{"function": {"name": "weather", "arguments": each}} for each in arguments]
        return render(
            {"role": "assistant", "tool_calls": calls, **fields}, format, in_reasoning=False
        )

    reasoning = "Plan." if format.reasoning else None
    text = written(*['{"city": "Rome"}'] * good, '{"town": "x"}', reasoning_content=reasoning)
    config = ParserConfig(format, start_of(format, None, False, None), TOOLS, True, "safe")
    for wrong, invalid in ((text, {good: "wrong"}), (text[: text.rindex("town") + 2], {})):
        restart = find_restart(config, wrong, invalid)
        if restart is None:  # what is left is read as text
            assert not invalid
            assert "malformed_call" not in [d.code for d in config.parse(wrong).diagnostics]
            continue
        opener = "" if format.messages else markers_of(format).content[0].opener
        turn = config.parse(restart.text + written('{"city": "Oslo"}').removeprefix(opener))
        cities = [json.loads(each.arguments)["city"] for each in turn.tool_calls]
        assert (turn.reasoning, turn.content, turn.diagnostics) == (reasoning, None, [])
        # In a list without markers, no call is whole until the list is.
        kept = good if invalid or kind_of(format) != "bare-list" else 0
        assert cities == ["Rome"] * kept + ["Oslo"]


def test_a_repaired_call_that_begins_again_fails_no_stream_that_has_none_of_it(start, protocol):
    backend, client = start(recovery="eager", stream_arguments=True)
    backend.script = [call('{"city": "Oslo", }') + "\n", *ROME]
    assert CallAborted(0) in Parser("hermes", tools=TOOLS, recovery="eager").feed(backend.script[0])
    assert client.outcome(protocol, "Hi", TOOLS, stream=True) == "ok"
    assert said(client.ask(True, tools=TOOLS)) == (None, None, ["Oslo", "Rome"])
