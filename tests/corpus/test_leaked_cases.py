"""Each shared case, left in the content by a chat backend, gives what `parse` gives."""

import pytest

from tests.corpus.test_cases import CASES
from tests.support.gateway.running import in_thread
from tests.support.gateway.scripted import Scripted, scripted
from toolwire import get_format, parse
from toolwire._core.markers import markers_of
from toolwire._core.template import each


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case):
    format, text, is_open = get_format(case["format"]), case["text"], case["starts_in_reasoning"]
    options = {"tools": case["tools"], "in_reasoning": is_open}
    turn = parse(text, format, finish_reason=case["finish_reason"], **options)
    # A chat backend does not show its prompt, so the request has to say what that opens.
    request = {"reasoning_effort": "none"} if format.starts_in_reasoning and not is_open else {}
    if is_open and not format.starts_in_reasoning:
        switches = {name: each(values)[0] for name, values in format.opened_by.items()}
        request = {"extra_body": {"chat_template_kwargs": switches}}
    with scripted(Scripted("chat")) as backend, in_thread(backend, format) as client:
        backend.script = [text[at : at + 5] for at in range(0, len(text), 5)]
        backend.ending = "length" if case["finish_reason"] == "length" else "stop"
        if is_open:  # then so it is when the gateway asks its own question
            backend.probe = [f"One word.{markers_of(format).reasoning_closer}ok"]
        for stream in (False, True):
            (choice,) = client.ask(stream, tools=case["tools"] or [], **request).choices
            message = choice.message
            calls = [(c.function.name, c.function.arguments) for c in message.tool_calls or ()]
            assert calls == [(call.name, call.arguments) for call in turn.tool_calls]
            assert getattr(message, "reasoning_content", None) == turn.reasoning
            assert (message.content, choice.finish_reason) == (turn.content, turn.finish_reason)
