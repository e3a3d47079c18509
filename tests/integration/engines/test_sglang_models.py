"""SGLang's handlers under each model's real architecture, so that its branches for them run."""

import json
import re

import openai
import pytest

import toolwire
from tests.integration.support.checkpoints import PAUSE, make_checkpoint, plain_template, script
from tests.integration.support.clients import Chat, Messages, Responses
from tests.integration.support.scripted_turns import BAD, GOOD, STRICT, TOOLS, UNIT, Model
from tests.integration.support.servers import Sglang
from tests.support.engines import documented_command

MODELS = {
    "kimi_k3": ("KimiK3ForConditionalGeneration", "kimi_k3"),
    "kimi_k2": ("KimiK25ForConditionalGeneration", "kimi_k25"),
    "minimax_m3": ("MiniMaxM3SparseForConditionalGeneration", "minimax_m3_vl"),
    "gemma4": ("Gemma4ForConditionalGeneration", "gemma4"),
    "gpt_oss": ("GptOssForCausalLM", "gpt_oss"),
    "glm47": ("Glm4MoeForCausalLM", "glm4_moe"),
    "qwen4": ("Qwen4ExpForConditionalGeneration", "qwen4_exp"),
    "k2_horizon": ("K2HorizonForCausalLM", "k2_horizon"),
    "muse": ("MuseGlimmerForConditionalGeneration", "muse_glimmer"),
    "deepseek_v32": ("DeepseekV32ForCausalLM", "deepseek_v32"),
}


@pytest.fixture(scope="module")
def sglang(tmp_path_factory):
    with Sglang(tmp_path_factory.mktemp("sglang") / "log", SGLANG_DEFAULT_THINKING="1") as server:
        yield server


@pytest.fixture(scope="module", params=MODELS)
def model(request, sglang, tmp_path_factory):
    format, (architecture, kind) = toolwire.get_format(request.param), MODELS[request.param]
    template = plain_template(format, "false" if format.messages else "true")
    if format.name == "deepseek_v32":  # SGLang renders its prompt, and thinks by the setting above
        template = None
    folder, config = tmp_path_factory.mktemp("model"), {"model_type": kind}
    make_checkpoint(folder, format, template, architectures=[architecture], **config)
    flags = [flag.replace("kimi_k2", format.name) for flag in documented_command("sglang")]
    parsers = (flags[flags.index(f"--{kind}-parser") + 1] for kind in ("tool-call", "reasoning"))
    sglang.serve(folder, *parsers)
    return Model(format, "undecided" if format.messages else "open", True)


@pytest.mark.parametrize("stream", [False, True])
class TestEachModel:
    def test_a_turn(self, sglang, model, stream):
        reply = Chat(sglang.url, stream, script(model.says("Ok.", GOOD)), TOOLS).ask()
        assert (reply.reasoning, reply.content, reply.calls) == ("Plan.", "Ok.", [GOOD])
        assert reply.finish == "tool_calls"

    def test_no_tools(self, sglang, model, stream):
        reply = Chat(sglang.url, stream, script(model.says("Ok."))).ask()
        assert (reply.reasoning, reply.content) == ("Plan.", "Ok.")

    def test_none(self, sglang, model, stream):
        reply = Chat(sglang.url, stream, script(model.says("Ok.", GOOD)), TOOLS).ask(choice="none")
        assert (reply.reasoning, reply.content, reply.pieces) == ("Plan.", "Ok.", {})

    def test_required(self, sglang, model, stream):
        tries = model.says("No."), model.says(None, BAD), model.says(None, GOOD)
        # In gpt-oss the answer's header has begun with a channel, so the recipient must follow it.
        tries = [re.sub(r"( to=[\w.]+)(<\|channel\|>\w+)", r"\2\1", text) for text in tries]
        reply = Chat(sglang.url, stream, script(*tries), TOOLS).ask(choice="required")
        assert (reply.reasoning, reply.content, reply.calls) == ("Plan.", "", [GOOD])

    def test_a_structured_answer(self, sglang, model, stream):
        tries = [model.says(text) for text in ("No.", json.dumps(BAD[1]), json.dumps(GOOD[1]))]
        reply = Chat(sglang.url, stream, script(*tries)).ask(schema=UNIT)
        assert (reply.reasoning, json.loads(reply.content)) == ("Plan.", GOOD[1])


@pytest.mark.parametrize("route", [Chat, Responses])
@pytest.mark.parametrize("parsers", [("qwen", "toolwire_qwen3"), ("toolwire_qwen3", "qwen3")])
def test_a_forced_call_with_only_one_of_toolwires_parsers(sglang, tmp_path, parsers, route):
    sglang.serve(make_checkpoint(tmp_path, "qwen3", plain_template("qwen3", "true")), *parsers)
    model = Model("qwen3", "open", True)
    tries = [model.says("No."), model.says(None, GOOD)]
    tries.append(re.sub(r"\n\n|(?<=:) ", "", tries[-1]))  # as SGLang's own grammar wants it
    reply = route(sglang.url, False, script(*tries), TOOLS).ask(choice="required")
    assert (reply.reasoning.strip(), reply.content, reply.calls) == (model.reasoning, "", [GOOD])
    assert f"{parsers[0]} and {parsers[1]} may lose a grammar" in sglang.log.read_text()


def test_a_tool_parser_alone_is_refused_at_the_start(sglang, tmp_path):
    folder = make_checkpoint(tmp_path, "qwen3", plain_template("qwen3", "true"))
    with pytest.raises(AssertionError, match="toolwire_qwen3 needs a reasoning parser"):
        sglang.serve(folder, "toolwire_qwen3", None)


def test_a_reasoning_parser_alone_refuses_tools(sglang, tmp_path):
    folder = make_checkpoint(tmp_path, "qwen3", plain_template("qwen3", "true"))
    sglang.serve(folder, None, "toolwire_qwen3")
    assert "there is no tool parser" in sglang.log.read_text()
    text = script(Model("qwen3", "open", True).says("Ok."))
    assert Chat(sglang.url, False, text).ask().content == "Ok."
    with pytest.raises(openai.BadRequestError, match="--tool-call-parser toolwire_qwen3"):
        Chat(sglang.url, False, text, TOOLS).ask()


def test_two_grammars_that_cannot_be_joined_are_refused(sglang, tmp_path):
    folder = make_checkpoint(tmp_path, "qwen3", plain_template("qwen3", "true"))
    sglang.serve(folder, "toolwire_qwen3", "qwen3")
    with pytest.raises(openai.BadRequestError, match="both the calls and the answer"):
        Chat(sglang.url, False, script("No."), STRICT).ask(schema=UNIT)


def test_a_client_that_waits_for_a_call_gets_an_empty_delta(sglang, tmp_path):
    folder = make_checkpoint(tmp_path, "qwen3", plain_template("qwen3", "true"))
    sglang.serve(folder, "toolwire_qwen3", "toolwire_qwen3")
    call = "remove", {"path": "/tmp/a", "why": f"very {PAUSE} written"}
    text = script(Model("qwen3", "open", True).says(None, call))
    with openai.OpenAI(base_url=f"{sglang.url}/v1", api_key="none") as client:
        request = {"messages": [{"role": "user", "content": text}], "tools": TOOLS, "stream": True}
        *_, waiting, whole, _ = client.chat.completions.create(model="m", **request)
    assert waiting.choices[0].delta.model_dump(exclude_none=True) == {}
    assert json.loads(whole.choices[0].delta.tool_calls[0].function.arguments) == call[1]
    for route in Responses, Messages:
        assert route(sglang.url, True, text, TOOLS).ask().calls == [call]


CHECKS_IDS = """{% for message in messages %}{% for call in message.tool_calls or [] %}
{% if call.id != "functions.weather:0" %}{{ raise_exception(call.id) }}{% endif %}{% endfor %}
{% if message.role == "tool" and message.tool_call_id != "functions.weather:0" %}
{{ raise_exception(message.tool_call_id) }}{% endif %}{% endfor %}"""


def test_kimi_is_shown_its_own_spelling_of_ids(sglang, tmp_path):
    folder = make_checkpoint(tmp_path, "kimi_k2", CHECKS_IDS + plain_template("kimi_k2", "true"))
    sglang.serve(folder, "toolwire_kimi_k2", "toolwire_kimi_k2")
    model = Model("kimi_k2", "open", True)
    for route in Chat, Responses, Messages:
        conversation = route(sglang.url, False, script(model.says(None, GOOD)), TOOLS)
        assert conversation.ask().calls == [GOOD]
        conversation.answer_calls(script(model.says("Mild.")))
        assert conversation.ask().content == "Mild."
