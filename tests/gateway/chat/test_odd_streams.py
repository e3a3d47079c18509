"""However a chat route spells its stream, no call is made up and no text is lost."""

import json
import time

import pytest

from tests.gateway.turn.test_regenerate import OSLO, TOOLS, generations, said
from tests.support.checks import tool
from tests.support.extent import by_extent
from tests.support.gateway.scripted import CHAT, PATIENCE, delta, die, hang, in_turn, own_call
from tests.support.kinds import TRIED_WITH_CALLS
from toolwire import get_format, render

BOTH = [*TOOLS, tool("reset", hard={"type": "boolean"})]
A, B = '{"city": "Oslo"}', '{"city": "Rome"}'
HARD = '{"hard": true}'


def calls_in(completion):
    calls = completion.choices[0].message.tool_calls or ()
    assert len({call.id for call in calls}) == len(calls)
    return [(call.function.name, call.function.arguments) for call in calls]


def ending(reason, **choice):
    return {"choices": [{"index": 0, "delta": {}, "finish_reason": reason, **choice}]}


def done(connection):
    connection.event("[DONE]")


# Each delta is a name, arguments, an index and an id.
DELTAS = {
    "a name in pieces": ([("res", ""), ("et", ""), (None, HARD)], [("reset", HARD)]),
    "pieces with new ids": ([("res", "", 0, "a"), ("et", HARD, 0, "b")], [("reset", HARD)]),
    "a new id on each delta": (
        [("reset", piece, 0, f"c{at}") for at, piece in enumerate(["", HARD[:5], HARD[5:], ""])],
        [("reset", HARD)],
    ),
    "the name once more": ([("reset", HARD), ("reset", "")], [("reset", HARD)]),
    "all once more": ([("reset", HARD, 0, "a")] * 2, [("reset", HARD)]),
    "announced as empty": ([("reset", "{}", 0, "a"), ("reset", HARD, 0, "a")], [("reset", HARD)]),
    "a new index on each delta": ([("reset", "", 0, "a"), (None, HARD, 1, "a")], [("reset", HARD)]),
    "arguments apart from their name": ([("reset", "", 0), (None, HARD, 1)], []),
    "one id and index": (
        [("weather", A, 0, "a"), ("weather", "", 0, "a"), (None, B, 0, "a")],
        [("weather", A), ("weather", B)],
    ),
    "no index": (
        [("weather", "", None, "a"), ("reset", HARD, None, "b"), (None, A, None, "a")],
        [("weather", A), ("reset", HARD)],
    ),
    "no arguments needed": ([("reset", ""), ("weather", A)], [("reset", "{}"), ("weather", A)]),
    "no arguments given": ([("weather", "")], []),
    "the same call twice": ([("weather", A, 0, "a"), ("weather", A, 0, "b")], [("weather", A)] * 2),
}


def test_deltas_give_the_calls_that_were_made(start, stream):
    backend, client = start("chat", None)
    for case, (deltas, expected) in DELTAS.items():
        backend.script = in_turn([own_call(*each) for each in deltas], ["No."])
        assert calls_in(client.ask(stream, tools=BOTH)) == expected, case


def test_a_filter_cuts_a_call_and_is_named(start, stream):
    backend, client = start("chat", None)
    backend.script, backend.ending = ["So.", own_call("reset", "")], "content_filter"
    completion = client.ask(stream, tools=BOTH)
    assert (said(completion), len(generations(backend))) == ((None, "So.", []), 1)
    assert completion.choices[0].finish_reason == "content_filter"
    assert client.message(stream).stop_reason == "refusal"
    assert client.response(stream).incomplete_details.reason == "content_filter"
    assert "length limit" not in client.post(tools=BOTH).text


@pytest.mark.parametrize("fields", [{}, {"logprobs": True}])
def test_arguments_as_an_object_keep_their_digits(start, fields):
    backend, client = start("chat", None)
    arguments = '{"city": "é", "n": 1.10, "arguments": {"m": 0.10000000000000000001}}'
    event = json.dumps(own_call("weather", None)).replace(
        '"arguments": null', f'"arguments": {arguments}'
    )
    backend.script = [lambda connection: connection.event(event)]
    assert calls_in(client.ask(tools=TOOLS, **fields)) == [("weather", arguments)]


@pytest.mark.parametrize(
    ("leaked", "own", "count"), [("9007199254740993", "9007199254740992", 2), ("1.10", "1.1", 1)]
)
def test_calls_are_the_same_only_if_their_numbers_are(start, leaked, own, count):
    backend, client = start("chat", None)
    markup = OSLO.replace('"Oslo"', f'"Oslo", "n": {leaked}')
    backend.script = [markup, own_call("weather", f'{{"city": "Oslo", "n": {own}}}')]
    assert len(calls_in(client.ask(tools=TOOLS))) == count


@pytest.mark.parametrize("line_end", ["\n", "\r", "\r\n"])
def test_a_byte_order_mark_and_any_line_end(start, line_end):
    def complete(connection):
        connection.begin(200, {"Content-Type": "text/event-stream", "Content-Length": len(data)})
        for at in range(0, len(data), size):
            connection.wfile.write(data[at : at + size])
            time.sleep(0.0002)

    events = [delta(content="a"), delta(content="b"), ending("stop")]
    text = "\n\n".join(f"data: {json.dumps(event)}" for event in events)
    data = ("\ufeff" + text.replace(": [", ":\ndata: [")).replace("\n", line_end).encode()
    backend, client = start("chat", None)
    backend.replies[CHAT] = complete
    for size in (1, 500):
        assert said(client.ask()) == (None, "ab", []), size


def test_other_shapes_of_an_answer(start, stream):
    backend, client = start("chat", None)
    message = {"content": "So.", "function_call": {"name": "weather", "arguments": A}}
    whole = ending("function_call", message=message)
    pieces = [delta(content="So.", function_call={"name": "weather"})]
    pieces.append(delta(function_call={"arguments": A}))
    for backend.script in ([whole], [delta(role="assistant"), whole], pieces, [*pieces, whole]):
        assert said(client.ask(stream, tools=TOOLS)) == (None, "So.", ["Oslo"])
    backend.replies[CHAT] = (200, whole, {"Content-Type": "application/json"})
    assert said(client.ask(stream, tools=TOOLS)) == (None, "So.", ["Oslo"])


def test_done_ends_the_turn_whatever_becomes_of_the_connection(start):
    backend, client = start("chat", None, timeout=10 * PATIENCE)
    for after in [hang, *[die] * 10]:
        backend.script = ["So.", ending("stop"), done, after]
        assert said(client.ask()) == (None, "So.", [])


def test_finish_reasons_of_other_servers(start):
    backend, client = start("chat", None)
    reasons = dict.fromkeys(["eos_token", "end_turn", "STOP"], "stop")
    reasons |= dict.fromkeys(["max_tokens", "model_length", "MAX_TOKENS"], "length")
    for reason, expected in reasons.items():
        backend.script = ["So.", ending(reason), done]
        assert client.ask().choices[0].finish_reason == expected, reason


def test_a_swallowed_call_is_generated_again(start, stream):
    backend, client = start("chat", None)
    for first in ([], ["So.", ending("tool_calls"), done]):
        backend.script = in_turn(first, [own_call("weather", A)])
        completion = client.ask(stream, tools=TOOLS)
        assert said(completion) == (None, "So." if first else None, ["Oslo"])
    backend.script = []
    assert client.ask(tools=TOOLS).diagnostics[0]["code"] == "malformed_call"


def test_an_empty_answer_is_not_taken_for_one(start):
    backend, client = start("chat", None)
    usage = {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}
    backend.script = in_turn([ending("stop"), usage, done], [], [])
    for fields in ({"tools": TOOLS}, {"tools": TOOLS, "stop": "a"}, {}):
        assert "diagnostics" not in client.post(**fields).json()


@pytest.mark.parametrize(
    "name", by_extent(quick=["minimax_m3", "kimi_k3", "glm45"], full=TRIED_WITH_CALLS)
)
def test_a_leak_after_text_is_a_call_whole_or_streamed(start, name):
    backend, client = start("chat", None)
    call = {"function": {"name": "weather", "arguments": A}}
    message = {"role": "assistant", "content": "So.", "tool_calls": [call]}
    backend.script = [*render(message, get_format(name), in_reasoning=False)]
    whole, streamed = (said(client.ask(stream, tools=TOOLS)) for stream in (False, True))
    assert (streamed[1].strip(), streamed[2]) == (whole[1].strip(), whole[2])
    assert whole[2] == ["Oslo"] or name not in ("minimax_m3", "kimi_k3", "glm45")


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ({"finish_reason": "stop"}, "malformed_call"),
        ({"finish_reason": "tool_calls", "stop_reason": "END"}, "truncated_call"),
        ({"finish_reason": "tool_calls", "matched_stop": "END"}, "truncated_call"),
    ],
)
@pytest.mark.parametrize("arguments", ["", '{"path": "a"', '{"path": "a",'])
def test_a_call_that_a_stop_sequence_cut_is_not_completed(start, ending, code, arguments):
    backend, client = start("chat")
    last = {"choices": [{"index": 0, "delta": {}, **ending}]}
    backend.script, backend.ending = [own_call("clean", arguments), last], None
    tools = [{"type": "function", "function": {"name": "clean"}}]
    completion = client.post(tools=tools, stop="END").json()
    assert "tool_calls" not in completion["choices"][0]["message"]
    assert completion["diagnostics"][0]["code"] == code
