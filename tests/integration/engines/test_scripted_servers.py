"""A running `vllm serve`, and SGLang's handlers, as the SDKs see a model that tries to disobey."""

import json
from functools import cache

import openai
import pytest
from transformers import AutoTokenizer

from tests.integration.support.checkpoints import make_checkpoint, plain_template, script
from tests.integration.support.clients import ROUTES, Chat, Messages, Responses
from tests.integration.support.scripted_turns import (
    BAD,
    GOOD,
    NAMED,
    OTHER,
    STRICT,
    TOOLS,
    UNIT,
    Model,
)
from tests.integration.support.servers import Sglang, Vllm
from tests.support import shared_data

TEMPLATES = {
    "qwen3": "trl__qwen3.jinja",
    "mistral": "lcpp__unsloth-mistral-Devstral-Small-2507.jinja",
    "deepseek_v4": "ik__deepseek-ai-DeepSeek-V4.jinja",
}
MODELS = [
    Model("kimi_k3", "open", True),
    Model("kimi_k3", "closed", False, thinking=False),
    Model("qwen3", "undecided", True),
    Model("qwen3", "undecided", False),
    Model("mistral", "undecided", False),
    Model("deepseek_v4", "open", True, thinking=True),
]
CASES = [(engine, model) for engine in (Vllm, Sglang) for model in MODELS]
SPECULATES = "kimi_k3"

on_every_route = pytest.mark.parametrize(("route", "stream"), ROUTES)
whole_and_streamed = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    @cache
    def checkpoint(name):
        file = TEMPLATES.get(name)
        template = shared_data.read(f"data/templates/{file}") if file else plain_template(name)
        return make_checkpoint(tmp_path_factory.mktemp("model"), name, template)

    return checkpoint


@pytest.fixture(scope="module", params=CASES, ids=lambda case: f"{case[0].__name__}-{case[1]}")
def case(request):
    return request.param


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    with Vllm(logs / "vllm") as vllm, Sglang(logs / "sglang") as sglang:
        yield {Vllm: vllm, Sglang: sglang}


@pytest.fixture
def model(case):
    return case[1]


@pytest.fixture
def server(case, model, engines, checkpoints):
    server, name = engines[case[0]], model.format.name
    parser = f"toolwire_{name}"
    server.serve(checkpoints(name), parser, parser, speculates=name == SPECULATES)
    return server


@pytest.fixture
def ask(server, model):
    def ask(route, stream, *texts, tools=TOOLS, **fields):
        if route is Messages and isinstance(server, Sglang) and model.options:
            fields["thinking"] = {"type": "adaptive" if model.thinks else "disabled"}
        return route(server.url, stream, script(*texts), tools).ask(**model.options, **fields)

    return ask


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def seen(reply):
    return reply.reasoning.strip(), reply.content.strip(), reply.calls, reply.finish


@on_every_route
def test_a_turn_comes_back_as_written(ask, model, route, stream):
    reply = ask(route, stream, model.says("Ok.", GOOD, OTHER))
    assert seen(reply) == (model.reasoning, "Ok.", [GOOD, OTHER], "tool_calls")


@on_every_route
@pytest.mark.parametrize("choice", ["required", NAMED], ids=["required", "named"])
def test_a_forced_call_follows_the_reasoning_at_once(ask, model, route, stream, choice):
    tries = [model.says("No."), model.says("Well.", GOOD), model.says(None, BAD)]
    tries += [model.says(None, OTHER)] * (choice is NAMED)
    reply = ask(route, stream, *tries, model.says(None, GOOD), choice=choice)
    assert seen(reply)[:3] == (model.reasoning, "", [GOOD])


@on_every_route
def test_a_strict_tool_keeps_to_its_enum(ask, model, route, stream):
    reply = ask(route, stream, model.says("Ok.", BAD), model.says("Ok.", GOOD), tools=STRICT)
    assert seen(reply) == (model.reasoning, "Ok.", [GOOD], "tool_calls")


@on_every_route
def test_a_structured_answer_keeps_to_its_schema(ask, model, route, stream):
    answers = "No.", compact(BAD[1]), compact(GOOD[1])
    reply = ask(route, stream, *map(model.says, answers), tools=None, schema=UNIT)
    assert seen(reply) == (model.reasoning, answers[-1], [], "stop")


@on_every_route
def test_a_call_under_none_leaves_no_trace(ask, model, route, stream):
    reply = ask(route, stream, model.says("Ok.", GOOD), choice="none")
    assert (seen(reply), reply.pieces) == ((model.reasoning, "Ok.", [], "stop"), {})


@on_every_route
def test_with_no_tools_a_quoted_call_stays_in_the_answer(ask, model, route, stream):
    call = Model(model.format, "closed", False).says(None, GOOD)
    call = call[call.index(("<|open|>tools", "")["kimi" not in model.format.name]) :]
    call = call.removesuffix(model.format.end).strip()
    text = model.says("Like § here.").replace("§", call)
    reply = ask(route, stream, text, tools=None)
    assert seen(reply) == (model.reasoning, f"Like {call} here.", [], "stop")


@on_every_route
def test_a_cut_at_any_token_shows_no_markup_and_no_altered_call(
    ask, checkpoints, model, route, stream
):
    text = model.says("Ok.", OTHER)
    tokenizer = AutoTokenizer.from_pretrained(checkpoints(model.format.name))
    for limit in range(1, len(tokenizer.encode(text, add_special_tokens=False)) + 1):
        reply = ask(route, stream, text, limit=limit)
        reasoning, content, calls, finish = seen(reply)
        assert model.reasoning.startswith(reasoning), limit
        assert "Ok.".startswith(content), limit
        assert finish == "length" or calls == [OTHER], limit
        assert calls in ([], [OTHER]), limit
        assert len(reply.pieces) == len(calls), limit


@whole_and_streamed
def test_a_forced_call_cannot_be_skipped_from_inside_the_reasoning(ask, model, stream):
    text = model.says(None, GOOD)
    reply = ask(Chat, stream, model.stops_early(text), text, choice="required")
    assert seen(reply)[:3] == (model.reasoning, "", [GOOD])


@whole_and_streamed
def test_a_call_that_ends_the_reasoning_is_constrained_too(ask, model, stream):
    tries = model.says_without_closing(BAD), model.says_without_closing(GOOD)
    assert seen(ask(Chat, stream, *tries, choice="required"))[:3] == (model.reasoning, "", [GOOD])


@pytest.mark.parametrize("route", [Chat, Responses])
@pytest.mark.parametrize("include_reasoning", [False, True])
def test_a_structured_answer_is_not_lost_in_the_reasoning(ask, model, route, include_reasoning):
    text = model.says(compact(GOOD[1]))
    fields = {"tools": None, "schema": UNIT, "include_reasoning": include_reasoning}
    reply = ask(route, False, model.stops_early(text), text, **fields)
    assert json.loads(reply.content) == GOOD[1]


@pytest.mark.parametrize("answers", [False, True])
@pytest.mark.parametrize("route", [Chat, Responses, Messages])
def test_a_strict_tool_beside_a_structured_answer(ask, model, route, answers):
    tries = [model.says("No."), model.says(None, BAD), model.says(None, GOOD)][
        : 1 if answers else 3
    ]
    reply = ask(route, False, *tries, model.says(compact(GOOD[1])), tools=STRICT, schema=UNIT)
    expected = (compact(GOOD[1]), []) if answers else ("", [GOOD])
    assert seen(reply)[:3] == (model.reasoning, *expected)


def test_one_call_at_most(ask, model):
    tries = model.says("Ok.", GOOD, OTHER), model.says("Ok.", GOOD)
    assert ask(Chat, True, *tries, parallel_tool_calls=False).calls == [GOOD]


@whole_and_streamed
def test_allowed_tools(ask, server, model, stream):
    allowed = [{"type": "function", "name": "weather"}]
    choice = {"type": "allowed_tools", "mode": "required", "tools": allowed}
    tries = model.says("No."), model.says(None, OTHER), model.says(None, GOOD)
    if isinstance(server, Sglang):
        with pytest.raises(openai.BadRequestError, match="allowed_tools"):
            ask(Responses, stream, *tries, choice=choice)
    else:
        assert seen(ask(Responses, stream, *tries, choice=choice))[1:3] == ("", [GOOD])


@whole_and_streamed
def test_a_custom_tool_gets_its_input(ask, model, stream):
    call = "patch", {"input": '*** Begin\n+ "a" < b\n'}
    tools = [{"type": "custom", "custom": {"name": "patch"}}]
    assert ask(Responses, stream, model.says(None, call), tools=tools).calls == [call]


@on_every_route
def test_a_call_that_breaks_off_cannot_be_run(ask, model, route, stream):
    """The model stops by itself inside the last value."""
    reply = ask(route, stream, model.says("Ok.", OTHER).partition("old")[0] + "ol")
    assert (reply.content.strip(), reply.pieces) == ("Ok.", {})


def test_a_grammar_that_cannot_be_built_is_an_error(ask, model):
    impossible = {"type": "function", "function": {"name": "f", "parameters": {"enum": []}}}
    with pytest.raises(openai.BadRequestError, match="'f'"):
        ask(Chat, False, model.says("No."), tools=[impossible], choice="required")


def test_diagnostics_reach_the_log(ask, server, model):
    ask(Chat, False, model.says("Ok.", OTHER), tools=TOOLS[:1])
    assert f"toolwire_{model.format.name}: unknown_tool: 'remove'" in server.log.read_text()
