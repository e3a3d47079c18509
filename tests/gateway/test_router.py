"""What raw completions cannot carry goes by the backend's chat route, and all of it comes back."""

import pytest

from tests.gateway.chat.test_chat_backend import IMAGE, URL
from tests.gateway.turn.test_regenerate import BROKEN, OSLO, ROME, TOOLS, generations, said
from tests.support.checks import tool
from tests.support.gateway.scripted import CHAT, delta, in_turn, own_call

SEE = [{"role": "user", "content": [IMAGE, {"type": "text", "text": "See"}]}]
SOUND = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}


def of_choice(index, text=None, ending=None):
    return {"choices": [{"index": index, "delta": {"content": text}, "finish_reason": ending}]}


def token(text):
    logprob = {"token": text, "logprob": -0.5, "bytes": [*text.encode()], "top_logprobs": []}
    return {"choices": [delta(content=text)["choices"][0] | {"logprobs": {"content": [logprob]}}]}


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": SEE},
        {"messages": [{"role": "user", "content": [SOUND]}]},
        {"max_tokens": -1},
        {"grammar": 'root ::= "a"'},
        {"json_schema": {}},
        {"structured_outputs": {"regex": "a"}},
        {"response_format": {"type": "structural_tag", "format": {}}},
        {"logprobs": True, "top_logprobs": 0},
        {"add_generation_prompt": False},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_it_is_sent_as_it_came_and_its_markup_is_read(start, fields, caplog):
    backend, client = start("llamacpp")
    backend.chat = ["So.\n", OSLO]
    message = client.post(tools=TOOLS, **fields).json()["choices"][0]["message"]
    assert (message["content"], len(message["tool_calls"])) == ("So.", 1)
    assert [path for path, _ in backend.requests] == [CHAT]
    assert fields.items() <= backend.body(CHAT).items()
    assert "ignored" not in caplog.text


def test_an_image_reaches_every_backend_from_every_protocol(start, kind):
    backend, client = start(kind)
    backend.chat = ["A cat."]
    block = {"type": "image", "source": {"type": "url", "url": URL}}
    see = [{"role": "user", "content": [block]}]
    assert client.message(messages=see).content[0].text == "A cat."
    assert client.anthropic.messages.count_tokens(model="m", messages=see).input_tokens == 11
    see = [{"role": "user", "content": [{"type": "input_image", "image_url": URL}]}]
    assert client.response(input=see).output_text == "A cat."
    assert [body["messages"][0]["content"] for body in generations(backend)] == [[IMAGE]] * 3
    assert client.ask().choices[0].message.content == "Hello."  # by raw completions


def test_only_a_refusal_leaves_an_image_out(start):
    backend, client = start("llamacpp")
    backend.replies[CHAT] = (500, {"error": {"message": "image input is not supported"}})
    (warning,) = client.ask(messages=SEE).warnings
    assert "image input is not supported" in warning
    assert "an image was left out" in backend.prompt()
    for status in (500, 503):
        backend.replies[CHAT] = (status, {"error": {"message": "out of memory"}})
        assert client.post(messages=SEE).status_code > 500


def test_what_the_backend_does_not_serve_gets_its_answer(start):
    backend, client = start()
    backend.replies[CHAT] = (400, {"error": {"message": "max_tokens must be at least 1"}})
    assert "at least 1" in client.post(max_tokens=-1).json()["error"]["message"]


def test_each_choice_is_read_and_retried_on_its_own(start, stream):
    backend, client = start()
    first = [of_choice(1, "Two."), of_choice(0, ROME[:9]), of_choice(2, BROKEN)]
    first += [of_choice(0, ROME[9:]), of_choice(1, ending="length"), of_choice(2, ending="stop")]
    backend.chat = in_turn(first, [OSLO])
    completion = client.ask(stream, tools=TOOLS, n=3)
    assert [choice.index for choice in completion.choices] == [0, 1, 2]
    endings = [choice.finish_reason for choice in completion.choices]
    assert endings == ["tool_calls", "length", "tool_calls"]
    turns = [said(completion.model_copy(update={"choices": [c]})) for c in completion.choices]
    assert turns == [(None, None, ["Rome"]), (None, "Two.", []), (None, None, ["Oslo"])]
    assert [body.get("n") for body in generations(backend)] == [3, None]
    assert completion.usage.total_tokens == 36


def test_a_backend_that_gives_other_choices(start):
    backend, client = start("chat")
    assert client.ask(n=2).warnings == ["the backend gave 1 of the 2 choices"]
    backend.script = [of_choice(2, "Three.")]
    assert client.outcome("chat", n=2) == "backend_error"


def test_every_tokens_logprobs_come_back(start, stream):
    backend, client = start()
    tokens = ["So", ".\n", OSLO[:20], OSLO[20:]]
    backend.chat = [*map(token, tokens)]
    completion = client.ask(stream, tools=TOOLS, logprobs=True)
    assert said(completion) == (None, "So.", ["Oslo"])
    assert [each.token for each in completion.choices[0].logprobs.content] == tokens

    backend.chat = [*map(token, ["It", " is."])]
    (item,) = client.response(stream, include=["message.output_text.logprobs"]).output
    assert [each.token for each in item.content[0].logprobs] == ["It", " is."]
    if stream:
        deltas = [event for event in client.events if event.type == "response.output_text.delta"]
        assert [event.logprobs[0].token for event in deltas] == ["It", " is."]


def test_vllm_needs_no_parser_of_its_own(start):
    def answer(connection):
        if backend.body(CHAT).get("tool_choice") == "none":
            return connection.as_chat_route([OSLO])
        message = '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'
        return connection.reply(400, {"error": {"message": message}})

    backend, client = start("vllm")
    backend.replies[CHAT] = answer
    assert said(client.ask(messages=SEE, tools=TOOLS)) == (None, None, ["Oslo"])
    assert (backend.body(CHAT)["tools"], backend.body(CHAT)["messages"]) == (TOOLS, SEE)


def test_what_llama_server_does_not_stream_is_asked_for_whole(start, stream):
    def answer(connection):
        if backend.body(CHAT)["stream"]:
            message = "logprobs is not supported with tools + stream"
            return connection.reply(400, {"error": {"message": message}})
        (choice,) = token("So.")["choices"]
        choice |= {"message": choice.pop("delta"), "finish_reason": "stop"}
        return connection.reply(200, {"choices": [choice]})

    backend, client = start("llamacpp")
    backend.replies[CHAT] = answer
    (choice,) = client.ask(stream, tools=TOOLS, logprobs=True).choices
    assert (choice.message.content, choice.logprobs.content[0].token) == ("So.", "So.")


def test_the_tokens_of_other_choices_do_not_use_up_the_first_ones_limit(start):
    def choice(index, arguments):
        (own,) = own_call("write", arguments)["choices"]
        return {"choices": [own | {"index": index, "finish_reason": "tool_calls"}]}

    backend, client = start("chat")
    good = '{"text": "a"}'
    backend.script = in_turn([choice(0, "{oops"), choice(1, good)], [choice(0, good)])
    completion = client.ask(n=2, max_tokens=5, tools=[tool("write", text="string")])
    calls = [call for each in completion.choices for call in each.message.tool_calls or ()]
    assert [call.function.arguments for call in calls] == [good, good]
