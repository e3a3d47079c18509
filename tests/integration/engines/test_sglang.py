"""What is particular to SGLang: its detectors' hooks, its grammar gate and its chat handler."""

import json
import sys
from functools import cache
from types import SimpleNamespace

import pytest
import sglang
from sglang.srt.entrypoints.openai.protocol import (
    ChatCompletionRequest,
    ResponsesRequest,
    Tool,
    ToolChoice,
)
from sglang.srt.function_call import core_types
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.plugins.hook_registry import HookRegistry

import toolwire
from tests.integration.support.drivers import (
    MESSAGES,
    Sglang,
    accepts,
    plugged,
    tokenizer_for,
)
from tests.support.engines import NAMES, prompt_for
from tests.support.samples import CALLS, SAMPLES, TOOLS, k3
from toolwire._engines import plugins

K2_PROMPT = prompt_for("kimi_k2", True)
K2_ANSWER = SAMPLES["kimi_k2"].removeprefix("Plan.</think>")
K2_FIND = K2_ANSWER[: K2_ANSWER.rindex("<|tool_call_begin|>")] + "<|tool_calls_section_end|>"
ONE, BOTH = K2_FIND.removeprefix("Ok."), K2_ANSWER.removeprefix("Ok.")


def calls_parser(name, *, strict=False):
    tools = [Tool(function=tool["function"] | {"strict": strict}) for tool in TOOLS]
    return FunctionCallParser(tools, f"toolwire_{name}")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("kimi_k2", "Ok, a < b.", False),
        ("kimi_k2", K2_ANSWER, True),
        ("kimi_k2", K2_ANSWER.replace("<|tool_calls_section_begin|>", ""), True),
        ("kimi_k3", k3("Ok.‹/response›"), True),
        ("llama3_json", "Ok.", False),
        ("llama3_json", SAMPLES["llama3_json"], True),
    ],
    ids=["prose", "calls", "no opener", "framing", "no marker", "bare JSON"],
)
def test_has_tool_call(name, text, expected):
    assert calls_parser(name).has_tool_call(text) is expected


def test_text_and_calls_keep_their_order():
    parts = calls_parser("kimi_k2").parse_stream_segments(f"{K2_ANSWER}Done.", finished=True)
    assert [(text, [call.name for call in calls]) for text, calls in parts] == [
        ("Ok.", ["find", "save"]),
        ("Done.", []),
    ]


def test_increments_and_the_flush():
    parser = calls_parser("kimi_k2")
    step = parser.detector.parse_streaming_increment(f"{K2_FIND}So a<", parser.tools)
    assert (step.normal_text, [call.name for call in step.calls]) == ("Ok.So a", ["find"])
    assert parser.parse_stream_end() == ("<", [])


@pytest.mark.parametrize(("streams_arguments", "incomplete"), [("", set()), ("1", {1})])
def test_a_cut_call_is_left_out_or_marked_incomplete(streams_arguments, incomplete, monkeypatch):
    monkeypatch.setenv("TOOLWIRE_STREAM_ARGUMENTS", streams_arguments)
    parser = calls_parser("kimi_k2")
    parts = parser.parse_stream_segments(K2_ANSWER.partition('{"b"')[0], finished=True)
    assert {call.tool_index for _, calls in parts for call in calls} == {0} | incomplete
    assert parser.detector.incomplete_tool_call_indices == incomplete


@pytest.mark.parametrize(
    ("strict", "options", "allowed"),
    [
        (True, {"tool_choice": "auto"}, ["Ok.", K2_FIND, K2_ANSWER, ONE, BOTH]),
        (False, {"tool_choice": "required"}, [ONE, BOTH]),
        (False, {"tool_choice": ToolChoice(function={"name": "find"})}, [ONE]),
        (False, {"tool_choice": "required", "parallel_tool_calls": False}, [ONE]),
    ],
    ids=["strict", "required", "named", "single"],
)
def test_the_grammar_follows_the_request(strict, options, allowed):
    kind, tag = calls_parser("kimi_k2", strict=strict).get_structure_constraint(**options)
    texts = ["Ok.", K2_FIND, K2_ANSWER, ONE, BOTH, ONE.replace(": 2", ': "two"')]
    assert kind == "structural_tag"
    assert [text for text in texts if accepts(tag.model_dump_json(), text)] == allowed


def test_plain_auto_has_no_grammar():
    assert calls_parser("kimi_k2").get_structure_constraint("auto") is None


def test_a_grammar_with_reasoning_takes_either_start():
    _, tag = calls_parser("kimi_k2").get_structure_constraint("required", thinking_mode=True)
    for before in "Plan.</think>", "<think>Plan.</think>", "":
        assert accepts(tag.model_dump_json(), before + ONE)


@pytest.mark.parametrize("name", NAMES)
def test_every_format_can_force_a_call(name):
    """SGLang only logs an error here, and then runs the request with another grammar."""
    kind, _ = calls_parser(name).get_structure_constraint("required")
    assert kind == ("structural_tag" if toolwire.get_format(name).calls else "json_schema")


def test_the_older_structural_tag():
    parser = calls_parser("qwen3", strict=True)
    info = parser.detector.structure_info()("find")
    text = f"{info.begin}{json.dumps(CALLS[0][1])}{info.end}"
    assert parser.get_legacy_structural_tag().triggers == [info.trigger]
    assert [call.name for call in parser.parse_non_stream(text)[1]] == ["find"]


def test_what_a_grammar_leaves_out_is_logged_once(caplog):
    schema = {"type": "object", "properties": {"a": {"type": "array", "uniqueItems": True}}}
    tools = [Tool(function={"name": "only_here", "parameters": schema})]
    for _ in range(2):
        FunctionCallParser(tools, "toolwire_qwen3").get_structure_constraint("required")
    assert ["uniqueItems" in record.message for record in caplog.records] == [True]


def test_the_grammar_is_told_the_markers_that_end_reasoning():
    detector, tokenizer = ReasoningParser("toolwire_kimi_k3").detector, tokenizer_for("kimi_k3")
    assert tokenizer.decode(detector.get_think_end_token_ids(tokenizer)) == k3("‹/think›")
    assert detector.tool_start_token == k3("‹tools›")
    assert ReasoningParser("toolwire_qwen4").detector.tool_start_token is None  # only text there


@pytest.mark.parametrize(
    ("name", "default"),
    [("kimi_k3", "thinking"), ("deepseek_v32", "explicit_thinking"), ("deepseek_r1", "always")],
)
def test_the_server_is_told_when_the_model_thinks(name, default):
    assert ReasoningParser(f"toolwire_{name}").detector.reasoning_default == default


@pytest.mark.parametrize("switch", ["thinking", "enable_thinking"])
def test_the_server_is_told_the_switch_that_the_template_reads(switch):
    tokenizer = SimpleNamespace(chat_template=f"{{% if {switch} != false %}}<think>{{% endif %}}")
    parser = ReasoningParser("toolwire_qwen35", tokenizer=tokenizer)
    assert parser.detector.reasoning_default == switch


@pytest.mark.parametrize(
    ("name", "effort", "thinks"),
    [
        ("hy_v3", None, False),
        ("hy_v3", "high", True),
        ("hy_v4", None, True),
        ("hy_v4", "high", True),
        ("hy_v4", "none", False),
    ],
)
def test_the_reasoning_effort_tells_the_start(name, effort, thinks):
    """For such templates, the server forces reasoning only under its own parser's name."""
    for request in (
        ChatCompletionRequest(model="m", messages=MESSAGES, reasoning_effort=effort),
        ResponsesRequest(model="m", input="Go.", reasoning={"effort": effort}),
    ):
        parser = ReasoningParser(f"toolwire_{name}", False, False, request)
        assert parser.parse_non_stream("Ok.") == (("Ok.", "") if thinks else ("", "Ok."))


def test_the_server_can_count_reasoning_that_the_model_opens():
    tokenizer = tokenizer_for("minimax_m3")
    ids = ReasoningParser("toolwire_minimax_m3").detector.get_self_opened_think_start_token_ids
    assert tokenizer.decode(ids(tokenizer)) == "<mm:think>"


def test_a_whole_turn_leaves_a_stream_alone():
    parser = ReasoningParser("toolwire_kimi_k2")
    assert parser.parse_stream_chunk("Plan.</th") == ("Plan.", "")
    assert parser.parse_non_stream("So.</think>No.") == ("So.", "No.")
    assert parser.parse_stream_chunk("ink>Ok.") == ("", "Ok.")


def test_reasoning_in_one_piece():
    parser = ReasoningParser("toolwire_kimi_k2", stream_reasoning=False)
    steps = [parser.parse_stream_chunk(text) for text in ("Pl", "an.", "</think>Ok", ".")]
    assert steps == [("", ""), ("", ""), ("Plan.", "Ok"), ("", ".")]


@pytest.mark.parametrize(("text", "content"), [("Plan.", "Plan."), ("Plan.</think>Ok.", "Ok.")])
def test_force_nonempty_content(text, content):
    driver = plugged(Sglang, "kimi_k2", chat_template_kwargs={"force_nonempty_content": True})
    assert {reply.content for reply in driver.replies(text, K2_PROMPT)} == {content}


@pytest.mark.parametrize(("said", "expected"), [("So", ("Ok.", "")), ("So</think>It", ("", "Ok."))])
def test_a_continued_message_tells_the_start(said, expected):
    messages = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": said}]
    request = ChatCompletionRequest(model="m", messages=messages, continue_final_message=True)
    parser = ReasoningParser("toolwire_kimi_k2", False, True, request)
    assert parser.parse_non_stream("Ok.") == expected


@pytest.fixture
def register(monkeypatch):
    """Loads the plug-in again, as a new process would."""
    load = plugins._load.__wrapped__
    monkeypatch.setattr(FunctionCallParser, "ToolCallParserEnum", {})
    monkeypatch.setattr(ReasoningParser, "DetectorMap", {})
    monkeypatch.setattr(HookRegistry, "register", lambda *hook: None)

    def register():
        monkeypatch.setattr(plugins, "_load", cache(load))
        plugins.register_sglang()

    return register


def assert_refused(detail):
    for choose in lambda: calls_parser("dots"), lambda: ReasoningParser("toolwire_dots"):
        with pytest.raises(ValueError, match=rf"SGLang 1\.0 and .*{detail}"):
            choose()


@pytest.mark.parametrize("version", ["0.5.23", "0.6.0", "1.1.0"])
def test_an_unknown_version_is_refused_unless_overridden(monkeypatch, register, version):
    monkeypatch.setattr(sglang, "__version__", version)
    register()
    assert_refused(f"{version}.* TOOLWIRE_ANY_ENGINE_VERSION=1")
    monkeypatch.setenv("TOOLWIRE_ANY_ENGINE_VERSION", "1")
    register()
    assert calls_parser("dots").has_tool_call(SAMPLES["dots"])


@pytest.mark.parametrize("version", ["1.0.0rc1", "1.0.1.post1", "1.0.7"])
def test_a_known_version_is_taken(monkeypatch, register, version):
    monkeypatch.setattr(sglang, "__version__", version)
    register()
    assert calls_parser("dots").has_tool_call(SAMPLES["dots"])


def test_a_version_that_does_not_fit_says_so_when_chosen(monkeypatch, register):
    monkeypatch.delattr(core_types, "ToolCallParseError")
    for module in "tools", "reasoning":
        monkeypatch.delitem(sys.modules, f"toolwire._engines.sglang.{module}")
    register()
    assert_refused("ToolCallParseError")
