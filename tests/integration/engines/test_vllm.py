"""What is particular to vLLM: the request's adjustments, the grammar and when it starts."""

import itertools
import json
import sys
from types import SimpleNamespace

import pytest
import vllm
from vllm.entrypoints.generate.base.protocol import DeltaMessage
from vllm.entrypoints.openai.responses.protocol import ResponsesRequest
from vllm.parser import ParserManager
from vllm.reasoning import ReasoningParserManager
from vllm.tool_parsers import ToolParserManager
from vllm.v1.structured_output import StructuredOutputManager

import toolwire
from tests.integration.support.drivers import Vllm, accepts, plugged, token_deltas, tokenizer_for
from tests.support.checks import tool
from tests.support.engines import NAMES, damaged, one_pass, prompt_for, sample
from tests.support.samples import CALLS, SAMPLES, TOOLS, k3
from toolwire._engines import plugins
from toolwire._engines.vllm import tools as vllm_tools
from toolwire._engines.vllm.tools import text_message

K2_PROMPT = prompt_for("kimi_k2", True)
K2_ANSWER = SAMPLES["kimi_k2"].removeprefix("Plan.</think>")
K2_FIND = K2_ANSWER[: K2_ANSWER.rindex("<|tool_call_begin|>")] + "<|tool_calls_section_end|>"
ONE, BOTH = K2_FIND.removeprefix("Ok."), K2_ANSWER.removeprefix("Ok.")
STRICT = [{**each, "function": each["function"] | {"strict": True}} for each in TOOLS]
REFUSAL = r"written for vLLM 0\.35 and 0\.36 and do not fit the installed version"
OVERRIDE = "TOOLWIRE_ANY_ENGINE_VERSION"


def reasoner(name, tokenizer=None, **options):
    parser_type = ReasoningParserManager.get_reasoning_parser(f"toolwire_{name}")
    return parser_type(tokenizer=tokenizer or tokenizer_for(name), chat_template_kwargs=options)


def adjusted(name, **fields):
    driver = plugged(Vllm, name, **fields)
    return driver.parser().adjust_request(driver.request)


def grammar(name, **fields):
    constraint = adjusted(name, **fields).structured_outputs
    return constraint and constraint.structural_tag


@pytest.mark.parametrize("name", NAMES)
def test_start_up_accepts_any_tokenizer(name):
    plugin, tokenizer = f"toolwire_{name}", tokenizer_for("pythonic")
    parser = ParserManager.get_parser(plugin, plugin, True, tokenizer=tokenizer)(tokenizer)
    assert parser.count_reasoning_tokens(tokenizer.encode("")) == 0
    has_reasoning = bool(toolwire.get_format(name).reasoning)
    assert parser.is_reasoning_end(tokenizer.encode(prompt_for(name, True))) is not has_reasoning


def test_markers_are_kept_with_or_without_tools():
    for tools in TOOLS, None:
        request = adjusted("kimi_k3", tools=tools)
        assert (request.skip_special_tokens, request.spaces_between_special_tokens) == (
            False,
            False,
        )


def test_malformed_tools_fail_the_request_before_it_runs():
    with pytest.raises(ValueError, match="'find' is defined twice"):
        adjusted("kimi_k2", tools=[*TOOLS, tool("find", other="string")])


def test_plain_auto_and_none_have_no_grammar():
    assert grammar("kimi_k2", tools=TOOLS) is None
    assert grammar("kimi_k2", tools=STRICT, tool_choice="none") is None


def test_a_server_that_enforces_nothing_refuses_a_constraint(monkeypatch):
    monkeypatch.setenv("VLLM_ENFORCE_STRICT_TOOL_CALLING", "0")
    assert grammar("kimi_k2", tools=TOOLS) is None
    for fields in {"tools": STRICT}, {"tools": TOOLS, "tool_choice": "required"}:
        with pytest.raises(toolwire.GrammarError, match="this server cannot force a call"):
            grammar("kimi_k2", **fields)


def test_a_tool_parser_alone_is_refused_at_the_start():
    with pytest.raises(toolwire.ToolwireError, match="--reasoning-parser toolwire_qwen3"):
        ParserManager.get_parser("toolwire_qwen3", None, True, tokenizer=tokenizer_for("qwen3"))


def test_a_tool_parser_that_is_not_enabled_is_missed(caplog):
    name = "toolwire_minimax_m3"
    ParserManager.get_parser(name, name, False, tokenizer=tokenizer_for("minimax_m3"))
    assert "there is no tool parser" in caplog.text


def test_gpt_oss_takes_only_vllms_own_parsers():
    tokenizer, name = tokenizer_for("gpt_oss"), "toolwire_gpt_oss"
    with pytest.raises(TypeError, match="Harmony requires GptOss"):
        ParserManager.get_parser(name, name, True, is_harmony=True, tokenizer=tokenizer)


@pytest.mark.parametrize(
    ("fields", "allowed"),
    [
        ({"tools": STRICT}, ["Ok.", K2_FIND, K2_ANSWER, ONE, BOTH]),
        ({"tool_choice": "required"}, [ONE, BOTH]),
        ({"tool_choice": {"type": "function", "function": {"name": "find"}}}, [ONE]),
        ({"parallel_tool_calls": False}, ["Ok.", K2_FIND, ONE]),
    ],
    ids=["strict", "required", "named", "single"],
)
def test_the_grammar_follows_the_request(fields, allowed):
    tag = grammar("kimi_k2", **{"tools": TOOLS} | fields)
    texts = ["Ok.", K2_FIND, K2_ANSWER, ONE, BOTH, ONE.replace(": 2", ': "two"')]
    assert [text for text in texts if accepts(tag, text)] == allowed


@pytest.mark.parametrize("name", NAMES)
def test_a_single_call_keeps_all_its_arguments(name):
    """vLLM edits the tag to allow one call, which would cut an argument list of the wrong kind."""
    request = adjusted(name, tools=TOOLS, tool_choice="required", parallel_tool_calls=False)
    parser = ToolParserManager.get_tool_parser(f"toolwire_{name}")(tokenizer_for(name))
    unedited = parser.get_structural_tag(request)
    if toolwire.get_format(name).calls:
        assert json.loads(request.structured_outputs.structural_tag) == unedited.model_dump()
    else:
        assert unedited is request.structured_outputs.structural_tag is None


@pytest.mark.parametrize("choice", ["required", {"type": "function", "function": {"name": "find"}}])
def test_a_forced_call_is_read_in_the_models_format(choice):
    driver = plugged(Vllm, "kimi_k2", tools=TOOLS, tool_choice=choice)
    for reply in driver.replies(f"Plan.</think>{K2_FIND}", K2_PROMPT):
        assert reply.calls == CALLS[:1]


def test_tool_choice_none_gives_neither_calls_nor_markup():
    driver = plugged(Vllm, "kimi_k2", tools=TOOLS, tool_choice="none")
    for reply in driver.replies(SAMPLES["kimi_k2"], K2_PROMPT):
        assert (reply.reasoning, reply.content, reply.pieces) == ("Plan.", "Ok.", {})


def test_a_responses_request_with_a_namespace():
    find = {"type": "function", "name": "find", "parameters": TOOLS[0]["function"]["parameters"]}
    space = {"type": "namespace", "name": "shop", "description": "", "tools": [find]}
    request = ResponsesRequest(model="m", input="Go.", tools=[space], tool_choice="required")
    parser_type = ParserManager.get_parser("toolwire_dots", "toolwire_dots", True)
    parser = parser_type(tokenizer_for("dots"), request.tools)
    text = SAMPLES["dots"].partition("Ok.")[2].replace("find", "shop__find")
    text = text[: text.rindex("\n<dots_function_call>")]
    request = parser.adjust_request(request)
    assert not request.skip_special_tokens
    assert accepts(request.structured_outputs.structural_tag, text)
    (call,) = parser.parse(text, request, True)[2]
    assert (call.name, json.loads(call.arguments)) == ("shop__find", CALLS[0][1])


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_stream_is_read_exactly_as_in_one_pass(name):
    driver, is_open = plugged(Vllm, name, tools=TOOLS), sample(name)[1]
    for n, text in enumerate(damaged(name, 12)):
        reply = driver.stream(
            token_deltas(driver.tokenizer, text, 2 + 9 * n), prompt_for(name, is_open)
        )
        options = {"tools": TOOLS, "in_reasoning": is_open}
        ends = [one_pass(text, name, finish_reason=end, **options) for end in ("stop", "length")]
        # Not told how the output ended, it may drop what only the end breaks, and read the rest.
        (reasoning, content, calls), stopped = reply.essence(), ends[0]
        is_between = (reasoning, calls) == stopped[::2] and stopped[1].startswith(content)
        assert reply.essence() in ends or (is_between and content.startswith(ends[1][1])), text


@pytest.mark.parametrize("step", [1, 9, 10_000])
@pytest.mark.parametrize("reasoning", ["Plan.", "```\nPlan.</think>"])
def test_a_call_that_only_the_end_confirms_reaches_the_tool_parser(reasoning, step):
    driver = plugged(Vllm, "kimi_k2", tools=TOOLS)
    text = reasoning + K2_FIND.removeprefix("Ok.")
    reply = driver.stream(token_deltas(driver.tokenizer, text, step), K2_PROMPT)
    assert ([name for name, _ in reply.calls], reply.content) == (["find"], "")


def test_a_bare_call_to_no_tool_stays_reasoning():
    bare = K2_FIND[K2_FIND.index("<|tool_call_begin|>") : K2_FIND.index("<|tool_calls_section_end")]
    thought = f"Like {bare.replace('find', 'lose')}, say."
    for reply in plugged(Vllm, "kimi_k2", tools=TOOLS).replies(f"{thought}</think>Ok.", K2_PROMPT):
        assert (reply.reasoning, reply.content, reply.pieces) == (thought, "Ok.", {})


def test_a_call_comes_in_one_delta_and_empty_ones_come_before(monkeypatch):
    monkeypatch.setattr("toolwire._protocols.stream.monotonic", itertools.count().__next__)
    driver = plugged(Vllm, "kimi_k2", tools=TOOLS)
    deltas = token_deltas(driver.tokenizer, f"Plan.</think>{ONE}", 1)
    messages = [m.model_dump(exclude_unset=True) for m in driver.messages(deltas, K2_PROMPT)]
    (call,) = [call for message in messages for call in message.get("tool_calls", ())]
    assert call["function"] == {"name": "find", "arguments": '{"q": "tea", "n": 2}'}
    assert messages.count({}) > 10


def test_deltas_name_a_call_once_and_stream_its_arguments_if_asked(monkeypatch):
    monkeypatch.setenv("TOOLWIRE_STREAM_ARGUMENTS", "1")
    driver = plugged(Vllm, "kimi_k2", tools=TOOLS)
    deltas = token_deltas(driver.tokenizer, f"Plan.</think>{K2_FIND.removeprefix('Ok.')}", 1)
    messages = [m.model_dump(exclude_unset=True) for m in driver.messages(deltas, K2_PROMPT)]
    first, *rest = [call for message in messages for call in message.get("tool_calls", ())]
    assert (first["id"], first["type"]) == ("functions.find:0", "function")
    assert len(rest) > 10
    assert all(call.keys() == {"index", "function"} for call in rest)
    assert all(call["function"].keys() == {"arguments"} for call in rest)


@pytest.mark.parametrize("step", [1, 10_000])
@pytest.mark.parametrize(
    ("last", "fields", "is_marked"),
    [("<|im_end|>", {}, True), ("a", {"stop_token_ids": [97]}, True), ("a", {}, False)],
    ids=["stop", "the request's stop", "length"],
)
def test_a_streamed_call_that_breaks_off_says_so(last, fields, is_marked, step, monkeypatch):
    monkeypatch.setenv("TOOLWIRE_STREAM_ARGUMENTS", "1")
    driver = plugged(Vllm, "kimi_k2", tools=TOOLS, **fields)
    *deltas, (text, ids) = token_deltas(driver.tokenizer, SAMPLES["kimi_k2"].split("tea")[0], step)
    reply = driver.stream([*deltas, (text, ids + driver.encode(last))], K2_PROMPT)
    assert reply.pieces == {0: ["find", '{"q": "' + "\n<the call broke off>" * is_marked]}


@pytest.mark.parametrize(("thinking", "expected"), [(True, ("Ok.", "")), (False, ("", "Ok."))])
def test_kimi_k2_follows_its_thinking_option(thinking, expected):
    driver = plugged(Vllm, "kimi_k2", chat_template_kwargs={"thinking": thinking})
    for reply in driver.replies("Ok.", ""):
        assert (reply.reasoning, reply.content) == expected


def test_the_models_name_chooses_the_variant(monkeypatch):
    tokenizer = tokenizer_for("kimi_k2")
    assert reasoner("kimi_k2").extract_reasoning("Ok.", None) == ("Ok.", None)
    monkeypatch.setattr(tokenizer, "name_or_path", "/models/Kimi-K2-Instruct")
    assert reasoner("kimi_k2").extract_reasoning("Ok.", None) == (None, "Ok.")


@pytest.mark.parametrize(
    ("text", "ended"),
    [
        (K2_PROMPT, False),
        (f"{K2_PROMPT}</think>", True),
        (f"{K2_PROMPT}Plan.</think>Ok.<|im_end|>{K2_PROMPT}", False),
        (f"{K2_PROMPT}Plan.</think>{'Ok. ' * 300}", True),
        ("Plan.", False),
        ("Plan.</think>Ok.", True),
    ],
    ids=["open", "closed", "closed in an earlier turn", "long answer", "output", "closed output"],
)
def test_is_reasoning_end(text, ended):
    assert reasoner("kimi_k2").is_reasoning_end(tokenizer_for("kimi_k2").encode(text)) is ended


def test_content_ids_and_the_count_of_reasoning_tokens():
    encode = tokenizer_for("kimi_k3").encode
    answer = k3("‹response›Ok.") + "." * 100
    ids = encode(k3("Plan.‹/think›") + answer)
    assert reasoner("kimi_k3").extract_content_ids(ids) == encode(answer)
    assert reasoner("kimi_k3").extract_content_ids(encode("Plan.")) == []
    parser = reasoner("kimi_k3")
    counts = [parser.count_reasoning_tokens(ids[:n]) for n in (2, 5, 9, len(ids), 3)]
    assert counts == [2, 5, 5, 5, 3]


def test_the_count_follows_a_prompt_that_is_set_after_it_was_asked_about():
    """The order of vLLM's calls for a whole reply. By default this model does not think."""
    parser, encode = reasoner("deepseek_v32"), tokenizer_for("deepseek_v32").encode
    prompt = encode(prompt_for("deepseek_v32", True))
    assert not parser.is_reasoning_end(prompt)
    parser.set_prompt_token_ids(prompt)
    assert parser.count_reasoning_tokens(encode("Plan.</think>Ok.")) == 5


def test_content_ids_of_a_whole_output_leave_a_stream_alone():
    parser, encode = reasoner("kimi_k2"), tokenizer_for("kimi_k2").encode
    parser.extract_reasoning_streaming("", "", "Plan.<", [], [], encode("Plan.<"))
    assert parser.extract_content_ids(encode("Plan.</think>Ok.")) == encode("Ok.")
    assert parser.finish_streaming().reasoning == "<"


def given_to_the_grammar(name, text, step):
    """The text that vLLM's own gate feeds the grammar, with a draft taken back at every step."""
    tokenizer, given = tokenizer_for(name), []
    prompt, ids = tokenizer.encode(prompt_for(name, True)), tokenizer.encode(text)
    gate = StructuredOutputManager.__new__(StructuredOutputManager)
    gate.enable_in_reasoning, gate.reasoner_cls = False, object
    state = SimpleNamespace(reasoning_ended=None, reasoner=reasoner(name))
    state.grammar = SimpleNamespace(accept_tokens=lambda _, tokens: given.extend(tokens))
    request = SimpleNamespace(prompt_token_ids=prompt, _all_token_ids=list(prompt), request_id="")
    request.structured_output_request, request.use_structured_output = state, True
    draft = tokenizer.encode(state.reasoner.reasoning_end_str)
    for n in range(0, len(ids), step):
        gate._get_constraint_bounds(request, draft)
        request._all_token_ids += ids[n : n + step]
        gate.accept_tokens(request, ids[n : n + step])
    return tokenizer.decode(given)


@pytest.mark.parametrize("step", [1, 4])
@pytest.mark.parametrize(
    ("name", "reasoning", "rest"),
    [
        ("kimi_k2", "Plan.</think>", K2_ANSWER),
        ("kimi_k2", "Plan.", K2_ANSWER.removeprefix("Ok.")),
        ("kimi_k3", k3("Plan.‹/think›"), SAMPLES["kimi_k3"].partition("think<|sep|>")[2]),
        ("minimax_m3", "Plan.</mm:think>", "Ok.</mm:think>"),
        ("kimi_k3", k3('Plan.‹tools›‹call tool="f"›‹argument key="q" type="string"›‹/think›x'), ""),
        ("gpt_oss", "Plan.<|end|>", "<|start|>assistant<|channel|>final<|message|>Ok."),
    ],
    ids=["closer", "call", "closer in pieces", "spelled closer", "closer as data", "messages"],
)
def test_the_grammar_starts_where_reasoning_ends(name, reasoning, rest, step):
    assert given_to_the_grammar(name, reasoning + rest, step) == rest


@pytest.fixture
def choose(monkeypatch):
    """Loads the plug-in again, and chooses one of its parsers."""
    monkeypatch.setattr(plugins, "_load", plugins._load.__wrapped__)
    monkeypatch.setattr(ToolParserManager, "tool_parsers", {})
    monkeypatch.setattr(ReasoningParserManager, "reasoning_parsers", {})

    def choose(*names):
        plugins.register_vllm()
        return ParserManager.get_parser(*names, True, tokenizer=tokenizer_for("dots"))

    return choose


@pytest.mark.parametrize("names", [("toolwire_pythonic", None), (None, "toolwire_dots")])
@pytest.mark.parametrize("version", ["0.34.0", "0.37.0rc1", "1.35.0", "dev"])
def test_an_unknown_version_is_refused_unless_overridden(monkeypatch, choose, version, names):
    monkeypatch.setattr(vllm, "__version__", version)
    with pytest.raises(TypeError, match=rf"{REFUSAL} \({version}\).* {OVERRIDE}=1"):
        choose(*names)
    assert choose("pythonic", None)
    monkeypatch.setenv(OVERRIDE, "1")
    ToolParserManager.tool_parsers.clear()
    ReasoningParserManager.reasoning_parsers.clear()
    assert choose(*names)


@pytest.mark.parametrize("version", ["0.35.0", "0.35.1rc2+cu128", "0.36.12"])
def test_a_known_version_is_taken(monkeypatch, choose, version):
    monkeypatch.setattr(vllm, "__version__", version)
    assert choose("toolwire_dots", "toolwire_dots")


@pytest.mark.parametrize(
    ("module", "found"),
    [
        ("vllm.entrypoints.generate.base.protocol", None),
        ("vllm.tool_parsers.tool_strict_level", SimpleNamespace(ToolStrictLevel=object)),
    ],
    ids=["no module", "no attribute"],
)
def test_a_version_that_does_not_fit_says_so_when_chosen(monkeypatch, choose, module, found):
    monkeypatch.setitem(sys.modules, module, found)
    monkeypatch.delitem(sys.modules, vllm_tools.__name__)
    with pytest.raises(TypeError, match=REFUSAL):
        choose("toolwire_dots", None)


def test_registration_never_breaks_start_up(monkeypatch, caplog):
    monkeypatch.delattr(ToolParserManager, "register_lazy_module")
    plugins.register_vllm()
    assert "do not fit the installed version" in caplog.text


@pytest.mark.parametrize("field", ["reasoning", "content"])
def test_a_text_delta_is_the_one_that_vllm_would_validate(field):
    ours, theirs = text_message(field, "tea"), DeltaMessage(**{field: "tea"})
    assert ours.__getstate__() == theirs.__getstate__()
    assert ours.model_dump_json(exclude_unset=True) == theirs.model_dump_json(exclude_unset=True)
    assert ours.tool_calls is not text_message(field, "tea").tool_calls
