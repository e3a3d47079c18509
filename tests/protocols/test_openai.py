"""Messages and chunks, as the openai SDK reads them."""

import asyncio
import json

import openai
import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionChunk, ChatCompletionMessage

import toolwire
from tests.support.checks import is_json, split, tool
from tests.support.samples import SAMPLES, TOOLS

OPTIONS = {"tools": TOOLS, "in_reasoning": True}
SAMPLE = SAMPLES["kimi_k2"]
BROKEN_THEN_WHOLE = SAMPLE.replace('"n": 2}', '"n": 2')


def chunk_stream(name="kimi_k2", **options):
    return toolwire.ChunkStream(toolwire.Parser(name, **OPTIONS), **options)


def strict(tools):
    return [{**each, "function": each["function"] | {"strict": True}} for each in tools]


def accumulate(chunks, tools=TOOLS):
    """The SDK's state and events, with each chunk sent as JSON and validated."""
    state, events = ChatCompletionStreamState(input_tools=tools), []
    for chunk in chunks:
        events += state.handle_chunk(ChatCompletionChunk.model_validate_json(json.dumps(chunk)))
    return state, events


def deltas_of(chunks):
    return [chunk["choices"][0]["delta"] for chunk in chunks]


def functions(message):
    return [(call.function.name, call.function.arguments) for call in message.tool_calls or []]


def test_a_turn_as_a_message():
    message = toolwire.parse(SAMPLE, "kimi_k2").to_openai()
    find = {"name": "find", "arguments": '{"q": "tea", "n": 2}'}
    save = {"name": "save", "arguments": '{"o": {"a": {"b": 1}}}'}
    assert message == {
        "role": "assistant",
        "content": "Ok.",
        "reasoning_content": "Plan.",
        "tool_calls": [
            {"id": "functions.find:0", "type": "function", "function": find},
            {"id": "functions.save:1", "type": "function", "function": save},
        ],
    }
    assert ChatCompletionMessage.model_validate(message).to_dict() == message


def test_an_empty_turn_as_a_message():
    message = toolwire.parse("", "dots").to_openai()
    assert message == {"role": "assistant", "content": None}
    assert ChatCompletionMessage.model_validate(message).tool_calls is None


@pytest.mark.parametrize(
    ("name", "size"), [*[(name, 40) for name in SAMPLES], ("dots", 1), ("kimi_k2", 10_000)]
)
@pytest.mark.parametrize("stream_arguments", [False, True])
def test_chunks_add_up_to_the_message(name, size, stream_arguments):
    text = SAMPLES[name]
    stream = chunk_stream(name, stream_arguments=stream_arguments)
    chunks = stream.chunks(split(text, range(size, len(text), size)))
    state, events = accumulate(chunks, strict(TOOLS))
    (choice,) = state.get_final_completion().choices
    turn = toolwire.parse(text, name, **OPTIONS)
    message = choice.message
    assert (message.role, choice.finish_reason) == ("assistant", turn.finish_reason)
    assert (message.model_extra.get("reasoning_content"), message.content) == (
        turn.reasoning,
        turn.content,
    )
    assert functions(message) == [(call.name, call.arguments) for call in turn.tool_calls]
    done = [event for event in events if event.type == "tool_calls.function.arguments.done"]
    assert [event.parsed_arguments for event in done] == [
        json.loads(call.arguments) for call in turn.tool_calls
    ]


def test_what_is_sent_once_is_sent_once():
    chunks = list(chunk_stream(model="m", id="chatcmpl-1").chunks(SAMPLE))
    deltas = deltas_of(chunks)
    assert [n for n, delta in enumerate(deltas) if "role" in delta] == [0]
    parts = [part for delta in deltas for part in delta.get("tool_calls", [])]
    heads = [(p["index"], p["id"], p["type"], p["function"]["name"]) for p in parts if "id" in p]
    assert heads == [
        (0, "functions.find:0", "function", "find"),
        (1, "functions.save:1", "function", "save"),
    ]
    assert sum("name" in part["function"] or "type" in part for part in parts) == 2
    reasons = [chunk["choices"][0]["finish_reason"] for chunk in chunks]
    assert reasons == [None] * (len(chunks) - 1) + ["tool_calls"]
    assert {(c["id"], c["model"], c["object"]) for c in chunks} == {
        ("chatcmpl-1", "m", "chat.completion.chunk")
    }
    assert all(value for delta in deltas[:-1] for value in delta.values())
    assert "diagnostics" not in chunks[-1]


def test_an_empty_stream_still_has_a_role_and_a_finish_reason():
    (choice,) = accumulate(chunk_stream().chunks([]))[0].get_final_completion().choices
    assert (choice.message.role, choice.finish_reason) == ("assistant", "stop")


def test_a_strict_tool_without_arguments_gets_an_object():
    chunks = chunk_stream().chunks(SAMPLE.replace('{"q": "tea", "n": 2}', "{}"))
    state, _ = accumulate(chunks, strict([tool("find"), tool("save")]))
    call = state.get_final_completion().choices[0].message.tool_calls[0]
    assert call.function.parsed_arguments == {}


def test_the_reasoning_field_is_an_option():
    message = toolwire.parse(SAMPLE, "kimi_k2").to_openai(reasoning_field="reasoning")
    assert (message["reasoning"], "reasoning_content" in message) == ("Plan.", False)
    state, _ = accumulate(chunk_stream(reasoning_field="reasoning").chunks(SAMPLE))
    assert state.get_final_completion().choices[0].message.model_extra == {"reasoning": "Plan."}


@pytest.mark.parametrize("tools", [TOOLS, strict(TOOLS)], ids=["plain", "strict"])
def test_a_cut_call_is_never_valid_and_the_sdk_says_length(tools):
    cut = SAMPLE[: SAMPLE.rindex("<|tool_call_end|>")]
    chunks = list(chunk_stream(stream_arguments=True).chunks(cut, finish_reason="length"))
    assert chunks[-1]["choices"][0]["finish_reason"] == "length"
    assert [found["code"] for found in chunks[-1]["diagnostics"]] == ["truncated_call"]
    message = accumulate(chunks[:-1], tools)[0].current_completion_snapshot.choices[0].message
    assert [is_json(arguments) for _, arguments in functions(message)] == [True, False]
    with pytest.raises(openai.LengthFinishReasonError):
        accumulate(chunks, tools)[0].get_final_completion()


def test_an_aborted_call_is_not_merged_with_the_next():
    state, _ = accumulate(chunk_stream(stream_arguments=True).chunks(BROKEN_THEN_WHOLE))
    message = state.get_final_completion().choices[0].message
    assert [(name, is_json(text)) for name, text in functions(message)] == [
        ("find", False),
        ("save", True),
    ]


def test_by_default_a_client_never_sees_an_aborted_call():
    chunks = chunk_stream().chunks(BROKEN_THEN_WHOLE)
    message = accumulate(chunks, strict(TOOLS))[0].get_final_completion().choices[0].message
    assert functions(message) == [("save", '{"o": {"a": {"b": 1}}}')]


def test_chunks_are_given_as_the_text_arrives():
    source = iter(SAMPLE)
    assert deltas_of([next(chunk_stream().chunks(source))]) == [
        {"role": "assistant", "reasoning_content": "P"}
    ]
    assert "".join(source) == SAMPLE[1:]


@pytest.mark.parametrize("reason", ["stop", "length"])
def test_async_gives_the_same_chunks_and_asks_for_the_finish_reason_last(reason):
    ended = []

    async def source():
        for char in SAMPLE:
            await asyncio.sleep(0)
            yield char
        ended.append(reason)

    async def collect():
        return [chunk async for chunk in chunk_stream().achunks(source(), finish_reason=ended.pop)]

    expected = chunk_stream().chunks(SAMPLE, finish_reason=lambda: reason)
    assert [c["choices"] for c in asyncio.run(collect())] == [c["choices"] for c in expected]


def test_a_failing_source_is_not_passed_off_as_a_finished_turn():
    def source():
        yield "Plan."
        raise ConnectionError

    chunks = chunk_stream().chunks(source())
    assert next(chunks)["choices"][0]["finish_reason"] is None
    with pytest.raises(ConnectionError):
        next(chunks)
