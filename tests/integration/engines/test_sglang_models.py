"""SGLang's handlers under each model's real architecture, so that its branches for them run."""

import json
import re

import pytest

import toolwire
from tests.integration.support.checkpoints import make_checkpoint, plain_template, script
from tests.integration.support.clients import Chat, Responses
from tests.integration.support.scripted_turns import BAD, GOOD, TOOLS, UNIT, Model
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
@pytest.mark.parametrize(
    "parsers", [("qwen", "toolwire_qwen3"), ("toolwire_qwen3", "qwen3"), ("toolwire_qwen3", None)]
)
def test_a_forced_call_with_only_one_of_toolwires_parsers(sglang, tmp_path, parsers, route):
    sglang.serve(make_checkpoint(tmp_path, "qwen3", plain_template("qwen3", "true")), *parsers)
    model = Model("qwen3", "open" if parsers[1] else "closed", bool(parsers[1]))
    tries = [model.says("No."), model.says(None, GOOD)]
    tries.append(re.sub(r"\n\n|(?<=:) ", "", tries[-1]))  # as SGLang's own grammar wants it
    reply = route(sglang.url, False, script(*tries), TOOLS).ask(choice="required")
    assert (reply.reasoning.strip(), reply.content, reply.calls) == (model.reasoning, "", [GOOD])
