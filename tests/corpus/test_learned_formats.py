"""Learning from real chat templates, as they are and with markers that no format has."""

import json
from functools import cache

import pytest

import toolwire
from tests.support.checks import calls, schema_of, tool_with
from tests.support.grammar.walks import Guidance
from tests.support.respelling import respelled
from tests.support.shared_data import SHARED
from toolwire._learning.api import learn
from toolwire._learning.probes import READ_ONLY, tools_for
from toolwire._learning.source import read_source, write_source
from toolwire._parsing import Start, start_of
from toolwire._templates.chat_template import ChatTemplate

SOURCES = {path.stem: path.read_text("utf-8") for path in SHARED.glob("data/*templates/*.jinja")}
REFUSED = "lcpp__meetkai-functionary-medium-v3.2"
UNPROVEN = "lcpp__ibm-granite-granite-3.3-2B-Instruct"
COMMAND_R_PLUS = "lcpp__CohereForAI-c4ai-command-r-plus-tool_use"
PROVEN = sorted(SOURCES.keys() - {REFUSED, UNPROVEN})
CASES = [(name, spell) for name in PROVEN for spell in (str, respelled)]

# docs/benchmarks.md says why. The built-in formats' differences go when the markers are respelled.
NOT_ACCEPTED = {respelled: {"axo__llama4", "lcpp__google-gemma-4-31B-it-interleaved"}}
NOT_ACCEPTED[str] = NOT_ACCEPTED[respelled] | {
    "ik__deepseek-ai-DeepSeek-V4",
    "lcpp__mistralai-Mistral-Nemo-Instruct-2407",
    "lcpp__openai-gpt-oss-120b",
    "minja__Qwen-Qwen3-Coder-30B-A3B-Instruct",
    "mrs__mistral_nemo_tool_call",
}
PADDED = {
    "axo__command_a_tool_use",
    "lcpp__Kimi-K2-Thinking",
    "lcpp__Reka-Edge",
    COMMAND_R_PLUS,
    "mrs__deepseek_tool_call",
    "trl__nemotron_3_super",
}
WRITTEN_OTHERWISE = {spell: names | PADDED for spell, names in NOT_ACCEPTED.items()}
WRITTEN_OTHERWISE[str] |= {
    "lcpp__Apriel-1.6-15b-Thinker-fixed",
    "lcpp__Mistral-Small-3.2-24B-Instruct-2506",
}

every_case = pytest.mark.parametrize(("name", "spell"), CASES)


@cache
def learned(name, spell):
    return learn(None, spell(SOURCES[name]), ["</s>"])


def test_the_figures_in_the_docs():
    assert len(SOURCES) == 53
    known = [spell for name, spell in CASES if learned(name, spell).is_known]
    assert (known.count(str), known.count(respelled)) == (46, 2)


@pytest.mark.parametrize("spell", [str, respelled])
def test_a_call_that_no_marker_opens_is_refused(spell):
    with pytest.raises(toolwire.LearnError, match=r"a call; two calls; .*writes 'zqfind\\n"):
        learned(REFUSED, spell)


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("lcpp__MiniMax-M3", "minimax_m3"),
        ("lcpp__IFM-K2-Horizon", "k2_horizon"),
        ("lcpp__upstage-Solar-Open-100B", "solar_open"),
        ("lcpp__NVIDIA-Nemotron-Nano-v2", "nemotron_json"),
        ("lcpp__MiniMax-M1", "minimax_m1"),
        ("lcpp__Apriel-1.6-15b-Thinker-fixed", "apriel"),
        ("lcpp__meetkai-functionary-medium-v3.1", "llama3_function"),
        ("lcpp__mistralai-Mistral-Nemo-Instruct-2407", "mistral_v3"),
    ],
)
def test_a_built_in_format_is_found(name, format):
    assert learned(name, str).format.name == format


def test_a_template_that_writes_no_call_is_known_by_its_prompt_alone():
    found = learned(UNPROVEN, str)
    text = '<think>A</think><|tool_call|>[{"name": "now", "arguments": {}}]'
    turn = toolwire.parse(text, found.format, recovery="none")
    assert (turn.reasoning, calls(turn), turn.diagnostics) == ("A", [("now", {})], [])
    assert "granite, which is not proven" in found.summary
    with pytest.raises(toolwire.LearnError, match="writes no tool call"):
        learned(UNPROVEN, respelled)


@pytest.mark.parametrize("spell", [str, respelled])
def test_the_closer_of_the_reasoning_is_no_stop(spell):
    text = spell("<|think|>A<|end|><|begin|>assistant<|content|>B<|end|>")
    turn = toolwire.parse(text, learned("lcpp__upstage-Solar-Open-100B", spell).format)
    assert (turn.reasoning, turn.content, turn.diagnostics) == ("A", "B", [])


def test_an_answer_is_not_reasoning_where_the_prompt_resumes_without_opening_any():
    prompt = "<｜Assistant｜>…<｜end▁of▁sentence｜><｜tool▁outputs▁begin｜>…<｜tool▁outputs▁end｜>"
    assert toolwire.parse("B", "deepseek_r1", prompt=prompt).content == "B"


def test_each_effort_has_its_own_reasoning_markers():
    format = learned("lcpp__IFM-K2-Horizon", respelled).format
    prompt = f"{format.turn}<zzifm|think_fast>\n"
    turn = toolwire.parse("A</zzifm|think_fast>B", format, prompt=prompt)
    assert (turn.reasoning, turn.content, turn.diagnostics) == ("A", "B", [])


def test_mistrals_ids_go_back_into_the_history():
    source = SOURCES["lcpp__mistralai-Mistral-Nemo-Instruct-2407"]
    format = toolwire.detect_format(template=source).format
    turn = toolwire.parse('[TOOL_CALLS][{"name": "f", "arguments": {}, "id": "abcDEF123"}]', format)
    assert format.name == "mistral_v3"
    assert turn.to_template(source)["tool_calls"][0]["id"] == "abcDEF123"


@every_case
def test_a_turn_that_was_no_probe_is_read_back(name, spell):
    format = read_source(write_source(learned(name, spell).format))
    arguments = {"days": [1, 2], "path": "src/a b.py", "strict": False, "text": "x = {1: 2}; y"}
    tools = [tool_with("edit_file", schema_of(arguments))]
    tools[0]["function"]["description"] = "Edits."
    for schema in tools[0]["function"]["parameters"]["properties"].values():
        schema["description"] = "A value."
    function = {"name": "edit_file", "arguments": json.dumps(arguments)}
    call = {"id": "abcdefghi", "type": "function", "function": function}
    question = {"role": "user", "content": "Please?"}
    template = ChatTemplate(
        spell(SOURCES[name]), {"bos_token": "<s>", "eos_token": "</s>"}, mutable=True
    )
    turn = {"role": "assistant", "content": "", "tool_calls": [call]}
    whole = template.render([question, turn], tools, prompts=False).partition("Please?")[2]
    text = whole[whole.index(format.turn) + len(format.turn) :]
    if name == COMMAND_R_PLUS:  # instructions follow its last turn, with no stop before them
        text = text.partition(spell("<|START_OF_TURN_TOKEN|>"))[0]
    for stop in format.stops:
        text = text.partition(stop)[0]
    found = toolwire.parse(text, format, tools=tools, in_reasoning=False, recovery="none")
    assert (calls(found), found.content, found.diagnostics) == (
        [("edit_file", arguments)],
        None,
        [],
    )


@every_case
def test_render_writes_what_the_template_writes(name, spell):
    assert bool(learned(name, spell).unwritten) == (name in WRITTEN_OTHERWISE[spell])


@every_case
def test_the_grammar_accepts_what_the_template_writes(name, spell):
    format, refused = learned(name, spell).format, []

    @cache
    def matcher(tools, start):
        is_open = {Start.OPEN: True, Start.CLOSED: False}.get(start)
        grammar = toolwire.build_grammar(format, json.loads(tools), in_reasoning=is_open)
        return Guidance(grammar.lark(added_tokens={}))

    for sample in learned(name, spell).samples.by_name.values():
        start = start_of(format, sample.prompt, None, None)
        if sample.probe.name not in READ_ONLY and not matcher(
            json.dumps(tools_for(sample.probe)), start
        ).accepts(sample.text):
            refused.append((sample.probe.name, sample.text))
    assert bool(refused) == (name in NOT_ACCEPTED[spell]), (len(refused), refused[:1])
