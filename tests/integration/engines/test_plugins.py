"""What must hold in vLLM and SGLang alike, with toolwire loaded by the engine's own loader."""

import json

import pytest

from tests.integration.support.drivers import Sglang, Vllm, plugged, tokenizer_for
from tests.support import shared_data
from tests.support.engines import NAMES, check_case, one_pass, prompt_for, sample
from tests.support.samples import CALLS, SAMPLES, TOOLS, k3

CASES = [json.loads(line) for line in shared_data.read("cases/cases.jsonl").split("\n") if line]

pytestmark = pytest.mark.parametrize("engine", [Vllm, Sglang])

# The engine's names for its own tool parser and reasoning parser.
OWN = {
    Vllm: {
        "kimi_k3": ("kimi_k3", "kimi_k3"),
        "minimax_m3": ("minimax_m3", "minimax_m3"),
        "dots": ("dots", "qwen3"),
        "kimi_k2": ("kimi_k2", "kimi_k2"),
        "deepseek_v32": ("deepseek_v32", "deepseek_v3"),
        "qwen3": ("hermes", "qwen3"),
        "qwen35": ("qwen3_coder", "deepseek_r1"),
    },
    Sglang: {
        "kimi_k3": ("kimi_k3", "kimi_k3"),
        "minimax_m3": ("minimax-m3", "minimax-m3"),
        "dots": ("dots", "dots"),
        "kimi_k2": ("kimi_k2", "kimi_k2"),
        "deepseek_v32": ("deepseekv32", "deepseek-v3"),
        "qwen3": ("qwen", "qwen3"),
        "qwen35": ("qwen3_coder", "deepseek-r1"),
    },
}
THINKING = {"thinking": True, "enable_thinking": True, "thinking_mode": "enabled"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(engine, case):
    driver = plugged(engine, case["format"], tools=case["tools"])
    prompt = prompt_for(case["format"], case["starts_in_reasoning"])
    replies = driver.replies(case["text"], prompt)
    for reply in replies:
        check_case(reply, case)
        assert reply.essence() == replies[0].essence()


@pytest.mark.parametrize("name", NAMES)
def test_sample(engine, name):
    text, is_open = sample(name)
    expected = one_pass(text, name, tools=TOOLS, in_reasoning=is_open)
    for reply in plugged(engine, name, tools=TOOLS).replies(text, prompt_for(name, is_open)):
        assert reply.essence() == expected


@pytest.mark.parametrize("ours", ["tool parser", "reasoning parser"])
@pytest.mark.parametrize("name", OWN[Vllm])
def test_each_parser_beside_the_engines_other_parser(engine, name, ours):
    tools, reasoning = OWN[engine][name]
    plugin = f"toolwire_{name}"
    names = (plugin, reasoning) if ours == "tool parser" else (tools, plugin)
    tokenizer = tokenizer_for(name, "<mm:think>", "</mm:think>")
    driver = engine(*names, tokenizer, tools=TOOLS, chat_template_kwargs=THINKING)
    text = SAMPLES[name].removeprefix("<think>\n")
    for reply in driver.replies(text, prompt_for(name, True), steps=(1, 3)):
        assert (reply.reasoning.strip(), reply.content.strip()) == ("Plan.", "Ok.")
        assert reply.calls == CALLS


def test_a_reasoning_parser_alone_removes_the_framing(engine):
    driver = engine(None, "toolwire_kimi_k3", tokenizer_for("kimi_k3"))
    text = k3("Plan.‹/think›‹response›a <‹/response›‹/message›")
    for reply in driver.replies(text, prompt_for("kimi_k3", True)):
        assert (reply.reasoning, reply.content) == ("Plan.", "a <")


def test_a_tool_parser_alone_leaves_the_reasoning_in_the_content(engine):
    driver = engine("toolwire_kimi_k2", None, tokenizer_for("kimi_k2"), tools=TOOLS)
    for reply in driver.replies(SAMPLES["kimi_k2"], prompt_for("kimi_k2", True)):
        assert (reply.reasoning, reply.content, reply.calls) == ("", "Plan.</think>Ok.", CALLS)


@pytest.mark.parametrize(
    "text",
    [
        SAMPLES["kimi_k2"].replace("tea", "</think>"),
        SAMPLES["kimi_k2"].replace("</think>Ok.", "").replace("tea", "</think>") + "</think>Done.",
        "Plan.</think>Held back: <",
        "Held back: </thi",
    ],
    ids=["closer in an argument", "closer after the calls", "flush content", "flush reasoning"],
)
def test_the_pair_gives_what_one_pass_gives(engine, text):
    expected = one_pass(text, "kimi_k2", tools=TOOLS, in_reasoning=True)
    for reply in plugged(engine, "kimi_k2", tools=TOOLS).replies(text, prompt_for("kimi_k2", True)):
        assert reply.essence() == expected


@pytest.mark.parametrize("ending", ["<|close|>resp", k3("‹/response›<|close|>message")])
def test_a_cut_marker_does_not_reach_the_content(engine, ending):
    driver = plugged(engine, "kimi_k3", tools=TOOLS)
    for reply in driver.replies(
        k3("Plan.‹/think›‹response›Ok.") + ending, prompt_for("kimi_k3", True)
    ):
        assert (reply.reasoning, reply.content) == ("Plan.", "Ok.")


def test_reasoning_may_follow_content_and_calls_in_a_series_of_messages(engine):
    again = "<|end|><|start|>assistant<|channel|>analysis<|message|>More.<|end|>"
    text = f"<|channel|>commentary<|message|>Ok.{again}<|start|>assistant to=functions.find"
    text += f'<|channel|>commentary json<|message|>{{"q": "tea"}}{again}'
    for reply in plugged(engine, "gpt_oss", tools=TOOLS).replies(text, "<|start|>assistant"):
        assert reply.essence() == one_pass(text, "gpt_oss", tools=TOOLS)
        assert (reply.reasoning, reply.calls) == ("More.More.", [("find", {"q": "tea"})])


@pytest.mark.parametrize(
    ("mode", "expected"), [("enabled", ("Ok.", "")), ("disabled", ("", "Ok."))]
)
def test_chat_template_options_tell_the_start(engine, mode, expected):
    driver = plugged(engine, "minimax_m3", chat_template_kwargs={"thinking_mode": mode})
    for reply in driver.replies("Ok.", "A prompt in another template."):
        assert (reply.reasoning, reply.content) == expected


def test_aliases_are_registered_too(engine):
    driver = engine("toolwire_deepseekv32", None, tokenizer_for("deepseek_v32"), tools=TOOLS)
    assert driver.whole(SAMPLES["deepseek_v32"], "").calls == CALLS
