"""Turns and streams in the Messages and Responses APIs, as their SDKs read them."""

import copy
import json
import pickle
import random
import re

import anthropic
import openai
import pydantic
import pytest
from anthropic.lib.streaming._messages import accumulate_event
from openai.lib.streaming.responses import ResponseStreamState

import toolwire
from tests.support.checks import split
from tests.support.kinds import TRIED
from tests.support.samples import CALLS, SAMPLES, TOOLS
from toolwire import MessagesStream, ResponsesStream
from toolwire._protocols.stream import KeepAlive

OPTIONS = {"tools": TOOLS, "in_reasoning": True}
SAMPLE = SAMPLES["kimi_k2"]
CUT = SAMPLE[: SAMPLE.rindex("<|tool_call_end|>")]
BROKEN_THEN_WHOLE = SAMPLE.replace('"n": 2}', '"n": 2')
FIND = '<tool_call>\n{"name": "find", "arguments": {"q": 1}}\n</tool_call>'

MESSAGE_EVENT = pydantic.TypeAdapter(anthropic.types.RawMessageStreamEvent)
RESPONSE_EVENT = pydantic.TypeAdapter(openai.types.responses.ResponseStreamEvent)


def stream(kind, pieces, name="kimi_k2", finish_reason="stop", stream_arguments=False, **options):
    """The events, as they are once all have been made, and the turn."""
    parser = toolwire.Parser(name, **OPTIONS | options)
    encoded = kind(parser, model="m", stream_arguments=stream_arguments)
    events = list(encoded.chunks(pieces, finish_reason=finish_reason))
    return json.loads(json.dumps(events)), parser.turn


def message_of(events):
    message, buffers = None, {}
    for event in map(MESSAGE_EVENT.validate_python, events):
        message = accumulate_event(event=event, current_snapshot=message, json_bufs=buffers)
    return message


def response_of(events):
    state = ResponseStreamState(input_tools=openai.omit, text_format=openai.omit)
    for event in events:
        state.handle_event(RESPONSE_EVENT.validate_python(event))
    return events[-1]["response"]


def without_ids(items):
    return [{name: value for name, value in item.items() if name != "id"} for item in items]


def test_a_turn_as_an_anthropic_message():
    assert toolwire.parse(SAMPLE, "kimi_k2").to_anthropic() == {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "Plan.", "signature": "unsigned"},
            {"type": "text", "text": "Ok."},
            {"type": "tool_use", "id": "functions_find_0", "name": "find", "input": CALLS[0][1]},
            {"type": "tool_use", "id": "functions_save_1", "name": "save", "input": CALLS[1][1]},
        ],
    }


def test_a_turn_as_response_items():
    items = toolwire.parse(SAMPLE, "kimi_k2").to_responses()
    adapter = pydantic.TypeAdapter(list[openai.types.responses.ResponseOutputItem])
    reasoning, message, find, _ = adapter.validate_python(items)
    assert (reasoning.content[0].text, message.content[0].text) == ("Plan.", "Ok.")
    assert (find.call_id, find.name, json.loads(find.arguments)) == ("functions.find:0", *CALLS[0])
    assert len({item["id"] for item in items}) == 4


def test_a_part_is_added_before_its_text_and_done_after_it():
    events, _ = stream(ResponsesStream, ["Plan.</think>"])
    assert [event["type"].removeprefix("response.") for event in events[2:-1]] == [
        "output_item.added",
        "content_part.added",
        "reasoning_text.delta",
        "reasoning_text.done",
        "content_part.done",
        "output_item.done",
    ]
    parts = [event["part"] for event in events if "part" in event]
    assert parts == [{"type": "reasoning_text", "text": text} for text in ("", "Plan.")]


def test_a_keep_alive_has_all_that_was_sent(monkeypatch):
    monkeypatch.setattr(KeepAlive, "SECONDS", 0)
    events, _ = stream(ResponsesStream, SAMPLE)
    texts, statuses = [], []
    for event in events:
        match event["type"].removeprefix("response."):
            case "output_item.added":
                texts.append("")
                statuses.append("in_progress")
            case "output_item.done":
                statuses[-1] = "completed"
            case "in_progress":
                items = event["response"]["output"]
                assert [i.get("arguments") or i["content"][0]["text"] for i in items] == texts
                assert [item["status"] for item in items] == statuses
            case _:
                texts[-1:] = [text + event.get("delta", "") for text in texts[-1:]]
    reports = [event["response"] for event in events if "response" in event]
    assert any(item["status"] == "in_progress" for r in reports for item in r["output"])


def test_an_empty_turn():
    turn = toolwire.Turn()
    assert (turn.to_anthropic()["content"], turn.to_responses()) == ([], [])
    assert message_of(stream(MessagesStream, [], in_reasoning=False)[0]).stop_reason == "end_turn"
    assert response_of(stream(ResponsesStream, [], in_reasoning=False)[0])["status"] == "completed"


@pytest.mark.parametrize(
    "digits", ["1e999", "1e-999", f"1e{'9' * 30}", "0.12345678901234567890", "9" * 5000], ids=len
)
def test_a_number_that_python_cannot_hold_keeps_its_digits(digits):
    turn = toolwire.parse(FIND.replace("1", digits), "hermes")
    with pytest.warns(UserWarning, match="string of its digits"):
        assert turn.to_anthropic()["content"][0]["input"] == {"q": digits}
    with pytest.warns(UserWarning, match="string of its digits"):
        assert turn.to_template()["tool_calls"][0]["function"]["arguments"] == {"q": digits}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("digits", ["0.1", "1.10", "1E3", "-0.0", "9" * 40])
def test_any_other_number_stays_one(digits):
    turn = toolwire.parse(FIND.replace("1", digits), "hermes")
    assert turn.to_anthropic()["content"][0]["input"] == {"q": json.loads(digits)}


@pytest.mark.parametrize("name", TRIED)
@pytest.mark.parametrize("stream_arguments", [False, True])
def test_streams_add_up_to_the_turn(name, stream_arguments):
    pieces = split(SAMPLES[name], range(25, len(SAMPLES[name]), 25))
    events, turn = stream(MessagesStream, pieces, name, stream_arguments=stream_arguments)
    blocks = [block.to_dict(exclude_none=True) for block in message_of(events).content]
    assert blocks == turn.to_anthropic()["content"]
    events, turn = stream(ResponsesStream, pieces, name, stream_arguments=stream_arguments)
    assert without_ids(response_of(events)["output"]) == without_ids(turn.to_responses())
    assert [event["sequence_number"] for event in events] == [*range(len(events))]


def test_blocks_and_items_keep_the_models_order():
    text = f"A.\n{FIND}\nB.\n{FIND}"
    events, turn = stream(MessagesStream, text, "hermes", in_reasoning=False)
    assert [block.type for block in message_of(events).content] == ["text", "tool_use"] * 2
    assert [block["type"] for block in turn.to_anthropic()["content"]] == ["text", "tool_use"] * 2
    assert [item["type"] for item in turn.to_responses()] == ["message", "function_call"] * 2


def test_the_order_survives_a_copy_and_gives_way_to_an_edit():
    turn = toolwire.parse(f"{FIND}\nB.", "hermes")
    for same in (copy.deepcopy(turn), pickle.loads(pickle.dumps(turn))):
        assert [item["type"] for item in same.to_responses()] == ["function_call", "message"]
    turn.content = "Something else."
    text, call = turn.to_anthropic()["content"]
    assert (text["text"], call["name"]) == ("Something else.", "find")


def test_text_that_is_cut_is_incomplete():
    events, turn = stream(ResponsesStream, "Plan.</think>O", finish_reason="length")
    for items in (response_of(events)["output"], turn.to_responses()):
        assert [item["status"] for item in items] == ["completed", "incomplete"]


def test_a_cut_call_is_never_closed():
    events, _ = stream(MessagesStream, CUT, finish_reason="length", stream_arguments=True)
    assert [e["index"] for e in events if e["type"] == "content_block_stop"] == [0, 1, 2]
    assert message_of(events).stop_reason == "max_tokens"
    assert events[-2]["toolwire"]["diagnostics"][0]["code"] == "truncated_call"
    events, _ = stream(ResponsesStream, CUT, finish_reason="length", stream_arguments=True)
    response = response_of(events)
    assert (response["status"], len(response["output"])) == ("incomplete", 3)
    assert max(e["output_index"] for e in events if e["type"].endswith(".done")) == 2


def test_a_broken_call_ends_the_stream_in_an_error():
    for kind, last in ((MessagesStream, "error"), (ResponsesStream, "response.failed")):
        events, _ = stream(kind, BROKEN_THEN_WHOLE, stream_arguments=True)
        assert events[-1]["type"] == last
        assert "save" not in json.dumps(events)


def test_with_whole_calls_a_broken_call_is_no_error():
    events, _ = stream(MessagesStream, BROKEN_THEN_WHOLE)
    assert [block.name for block in message_of(events).content if block.type == "tool_use"] == [
        "save"
    ]


@pytest.mark.parametrize("name", TRIED)
def test_whatever_the_damage_only_the_turns_calls_are_closed(name):
    chance, text = random.Random(name), SAMPLES[name]
    for _ in range(8):
        start, reason = chance.randrange(len(text)), chance.choice(["stop", "length"])
        damaged = text[:start] + text[start + chance.choice([1, 5, len(text)]) :]
        pieces = split(damaged, range(5, len(damaged), 5))
        events, turn = stream(ResponsesStream, pieces, name, reason, stream_arguments=True)
        done = [e["item"] for e in events if e["type"] == "response.output_item.done"]
        closed = [item["arguments"] for item in done if "arguments" in item]
        calls = [call.arguments for call in turn.tool_calls]
        if events[-1]["type"] == "response.failed":
            assert closed == calls[: len(closed)], damaged
        else:
            assert closed == calls, damaged
            assert without_ids(done) == without_ids(turn.to_responses()), damaged


def test_only_text_that_the_cut_ended_is_incomplete():
    for text, statuses in {
        "": [],
        f"A.\n{FIND}": ["completed", "completed"],
        f"A.\n{FIND[:-20]}": ["completed"],
        f"{FIND}\nB.<tool": ["completed", "incomplete"],
    }.items():
        items = toolwire.parse(text, "hermes", finish_reason="length").to_responses()
        assert [item["status"] for item in items] == statuses


@pytest.mark.parametrize(
    ("name", "text", "kinds"),
    [
        ("hermes", f"{FIND}{FIND}A.{FIND}", "call call text call"),
        ("qwen3", f"<think>A.</think>{FIND}B.", "thinking call text"),
        ("gemma4", "A.<|channel>thought\nB.<channel|>C.", "text thinking text"),
        (
            "gpt_oss",
            "<|channel|>commentary<|message|>A.<|end|><|start|>assistant<|channel|>analysis"
            "<|message|>B.<|end|><|start|>assistant<|channel|>final<|message|>C.",
            "text thinking text",
        ),
    ],
)
def test_reasoning_text_and_calls_may_come_in_any_order(name, text, kinds):
    blocks = toolwire.parse(text, name, in_reasoning=False).to_anthropic()["content"]
    assert " ".join(block["type"].replace("tool_use", "call") for block in blocks) == kinds
    texts = [block.get("text") or block.get("thinking") for block in blocks]
    assert "".join(filter(None, texts)) == "".join(re.findall(r"[ABC]\.", text))


def test_items_have_ids_of_their_own():
    items = toolwire.parse(f"<think>A.</think>B.{FIND}", "qwen3").to_responses()
    assert [re.sub("[0-9a-f]{24}$", "", item["id"]) for item in items] == ["rs_", "msg_", "fc_"]


def test_text_that_the_model_ended_is_complete():
    assert [item["status"] for item in toolwire.parse("A.", "hermes").to_responses()] == [
        "completed"
    ]


def test_reasoning_that_is_opened_again_keeps_its_place():
    turn = toolwire.parse("A.<|channel>thought\nB.<channel|>C.", "gemma4", in_reasoning=False)
    blocks = turn.to_anthropic()["content"]
    assert [block.get("thinking") or block["text"] for block in blocks] == ["A.", "B.", "C."]
