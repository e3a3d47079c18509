"""The two extractors that engines call must give together what the parser gives in one pass."""

import re

import pytest

import toolwire
from tests.support.checks import split
from tests.support.engines import NAMES, Reply, damaged, one_pass, sample
from tests.support.extent import some
from tests.support.kinds import TRIED, TRIED_WITH_CALLS
from tests.support.parsing import quotations
from tests.support.samples import CALLS, SAMPLES, TOOLS, k3
from toolwire._core.markers import markers_of
from toolwire._engines.extractors import CallExtractor, ReasoningExtractor, read_calls
from toolwire._engines.models import start_from
from toolwire._parsing import Start

K2_CALL = (
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.find:0<|tool_call_argument_begin|>"
    '{"q": "</think>"}<|tool_call_end|><|tool_calls_section_end|>'
)
K2_BARE_CALL = K2_CALL.partition("section_begin|>")[2].partition("<|tool_calls_section_end")[0]
ENDS_A_SENTENCE = re.compile(r"\s*(<|to|functools|Here[ a-z]*:?)?\s*$")
"""Starts of markers that are no sign of a cut, since prose can end in them."""


def pair(deltas, name, in_reasoning, log=lambda message: None, tools=TOOLS, both_know_tools=False):
    format = toolwire.get_format(name)
    start = Start.OPEN if in_reasoning else Start.UNDECIDED
    first = ReasoningExtractor(format, start, log, tools if both_know_tools else None)
    second, reply = CallExtractor(format, tools, log), Reply()
    segments = []
    for thought, rest in [*map(first.read, deltas), first.end()]:
        reply.add(thought)
        segments += second.read(rest)
    for segment in segments + second.end():
        reply.add(content=segment.content)
        for piece in segment.calls:
            reply.add_call(piece.index, piece.name, piece.arguments)
    return reply


def check_pair(text, name, in_reasoning, finish_reason="stop"):
    options = {"tools": TOOLS, "in_reasoning": in_reasoning, "finish_reason": finish_reason}
    expected = one_pass(text, name, **options)
    for deltas in [text], list(text), split(text, range(3, len(text), 7)):
        assert pair(deltas, name, in_reasoning).essence() == expected, deltas


@pytest.mark.parametrize("streams_arguments", ["", "1"])
@pytest.mark.parametrize("name", NAMES)
def test_the_pair_reads_every_sample(name, streams_arguments, monkeypatch):
    monkeypatch.setenv("TOOLWIRE_STREAM_ARGUMENTS", streams_arguments)
    text, in_reasoning = sample(name)
    check_pair(text, name, in_reasoning)


def test_a_broken_call_casts_no_doubt_on_one_before_it_in_the_same_delta():
    call = '<tool_call>{"name": "find", "arguments": {"q": "tea"}}</tool_call>'
    check_pair(call + call.replace('"tea"', "tea"), "hermes", False)


def test_an_extractor_without_tools_passes_on_the_closer_of_a_call_with_no_opener():
    check_pair('Ok.\n{"name": "find", "arguments": {"q": "tea"}}\n</tool_call>', "hermes", False)


@pytest.mark.parametrize("name", TRIED)
def test_the_pair_reads_damaged_turns_as_one_pass_does(name):
    format, in_reasoning = toolwire.get_format(name), sample(name)[1]
    options = {"tools": TOOLS, "in_reasoning": in_reasoning}
    for text in damaged(name, 40):
        logged, found = [], toolwire.parse(text, name, **options).diagnostics
        # Only an extractor that knows the tools can judge these as one pass does.
        needs_tools = any(d.code in ("unmarked_call", "quoted_call") for d in found)
        deltas = split(text, range(2, len(text), 5))
        reply = pair(deltas, name, in_reasoning, logged.append, both_know_tools=needs_tools)
        if found and (found[0].code, found[0].start) == ("stray_marker", 0):
            text = text[found[0].end :]  # the call extractor never sees it
        reasoning, content, calls = one_pass(text, name, **options)
        is_cut = "truncated" in str(logged)
        assert reply.reasoning == reasoning or (is_cut and reasoning.startswith(reply.reasoning))
        if format.messages and any(control in content for control in format.controls):
            continue  # without its header, such content may read as a message of its own
        assert reply.essence()[2] == calls or (is_cut and calls.startswith(reply.essence()[2][:-1]))
        if is_cut:
            assert content.startswith(reply.content.rstrip()), text
        elif "stray_marker" in str(logged):  # whitespace that stood before it now leads a call
            assert "".join(reply.content.split()) == "".join(content.split()), text
        else:
            assert reply.content == content, text


@pytest.mark.parametrize("name", TRIED)
def test_a_cut_turn_gives_only_whole_calls(name):
    text, in_reasoning = sample(name)
    for end in range(0, len(text), 3):
        reply = pair([text[:end]], name, in_reasoning)
        assert reply.calls == CALLS[: len(reply.pieces)], text[:end]  # no piece of another


@pytest.mark.parametrize(
    "text",
    [
        f"Plan.</think>Ok.{K2_CALL}",
        f"Plan.{K2_CALL}",
        f"Plan.{K2_CALL}</think>Done.",
        f"Plan.{K2_BARE_CALL}",
        "It takes <|tool_calls_section_begin|> first.</think>Ok.",
        K2_CALL.replace('{"q": "</think>"}', "oops") + " No.</think>Ok.",
        K2_CALL.partition("</think>")[0] + " No.</think>Ok.",
        "Plan.</think>It ends in </think>, or <",
    ],
)
def test_the_pair_agrees_on_where_reasoning_ends(text):
    check_pair(text, "kimi_k2", True)


def test_without_the_tools_a_whole_call_ends_the_reasoning_whatever_it_names():
    """One pass needs the tool of a call with no opener to be declared."""
    call = K2_BARE_CALL.replace("find", "lose")
    reply = pair([f"Plan.{call}"], "kimi_k2", True)
    assert (reply.reasoning, reply.content, reply.calls) == ("Plan.", call, [])


@pytest.mark.parametrize("before", ["Plan.</think>Ok.", "Plan."])
def test_a_call_that_the_end_breaks_counts_as_cut(before):
    logged = []
    reply = pair([before, K2_CALL.partition("</think>")[0]], "kimi_k2", True, logged.append)
    assert (reply.reasoning, reply.content, reply.calls) == ("Plan.", before[13:], [])
    assert "toolwire_kimi_k2: truncated_call: the output ends inside a call" in logged[-1]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("kimi_k3", "Plan.<|close|>think", ("Plan.", "")),
        ("kimi_k3", k3("Plan.‹/think›‹response›Ok.<|close|>"), ("Plan.", "Ok.")),
        ("kimi_k3", k3("Plan.‹/think›‹response›Ok.‹/response›<|open|>tools"), ("Plan.", "Ok.")),
        ("gpt_oss", "Plan.<|end|><|start|>assistant<|channel|>fin", ("Plan.", "")),
        ("gpt_oss", "Plan.<|end|><|start|>", ("Plan.", "")),
        ("muse", "Plan.<|eom|><|start|>assist", ("Plan.", "")),
        ("minimax_m3", "Plan.</mm:think>Ok.]<]minimax[>[", ("Plan.", "Ok.")),
        ("deepseek_v32", "Plan.</think>Ok.\n\n<｜DSML｜function", ("Plan.", "Ok.")),
    ],
)
def test_a_marker_that_ends_after_its_control_token_counts_as_cut(name, text, expected):
    for deltas in [text], list(text):
        logged = []
        reply = pair(deltas, name, True, logged.append)
        assert (reply.reasoning, reply.content) == expected
        assert "truncated_marker" in logged[-1]


@pytest.mark.parametrize("ending", ["<|clo", "<|close|> closes it", "`<|close|>`"])
def test_other_text_that_was_held_back_is_released(ending):
    text = k3("Plan.‹/think›‹response›Ok. ") + ending
    assert pair(list(text), "kimi_k3", True).content == f"Ok. {ending}"


def test_a_broken_call_that_the_model_closed_stays_text():
    broken = K2_CALL.replace('"}', "}")
    assert pair([broken], "kimi_k2", False).content == broken


def test_a_call_with_complete_arguments_needs_no_closer():
    text = K2_CALL.partition("<|tool_call_end|>")[0]
    assert pair([text], "kimi_k2", False).calls == [("find", {"q": "</think>"})]


def test_without_a_tool_parser_the_content_has_no_framing():
    extractor = ReasoningExtractor(toolwire.get_format("kimi_k3"), Start.OPEN, pytest.fail)
    text = k3("Plan.‹/think›‹response›Ok.‹/response›‹/message›")
    assert extractor.read_whole(text) == ("Plan.", "Ok.")


def test_arguments_stream_through_both_extractors_if_asked(monkeypatch):
    monkeypatch.setenv("TOOLWIRE_STREAM_ARGUMENTS", "1")
    format = toolwire.get_format("kimi_k2")
    first, second = (
        ReasoningExtractor(format, Start.OPEN, print),
        CallExtractor(format, TOOLS, print),
    )
    second.read(first.read(f"Plan.</think>{K2_CALL.partition('</think>')[0]}")[1])
    assert second.read(first.read("tea")[1])[0].calls[0].arguments == "tea"


def test_each_kind_of_diagnostic_is_logged_once():
    logged = []
    pair(["Plan.", K2_CALL.replace("find", "lose") * 3], "kimi_k2", True, logged.append)
    assert [line.split(": ")[1] for line in logged] == ["unclosed_reasoning", "unknown_tool"]


@pytest.mark.parametrize(
    ("name", "options", "ending", "start"),
    [
        ("kimi_k2", None, None, Start.OPEN),
        ("kimi_k2", {"thinking": False}, None, Start.CLOSED),
        ("kimi_k2", {"thinking": False}, "<think>", Start.OPEN),
        ("kimi_k2", {"thinking": True}, "<think></think>", Start.CLOSED),
        ("kimi_k2", {"thinking": True}, "", Start.UNDECIDED),
        ("kimi_k2", {"thinking": False}, "", Start.CLOSED),
        ("minimax_m3", {"thinking_mode": "enabled"}, None, Start.OPEN),
        ("minimax_m3", {"thinking_mode": ["enabled"]}, None, Start.UNDECIDED),
    ],
)
def test_the_prompt_decides_the_start_and_else_the_options(name, options, ending, start):
    format = toolwire.get_format(name)
    assert start_from(format, options, "" if ending is None else format.turn + ending) is start


@pytest.mark.parametrize("name", NAMES)
def test_engines_are_told_a_closer_if_the_format_reasons(name):
    format = toolwire.get_format(name)
    closer = markers_of(format).reasoning_closer
    assert bool(closer) == bool(format.reasoning)
    assert closer in SAMPLES[name] or "Plan." not in SAMPLES[name]


@pytest.mark.parametrize("name", TRIED)
def test_a_turn_cut_at_any_token_shows_no_markup(name):
    format, (text, in_reasoning) = toolwire.get_format(name), sample(name)
    whole = pair([text], name, in_reasoning)
    controls = "".join(f"{re.escape(control)}|" for control in (*format.controls, *format.stops))
    tokens = re.findall(rf"(?s){controls}</|[a-zA-Z]+|.", text)
    for count in range(len(tokens)):
        reply = pair(tokens[:count], name, in_reasoning)
        reasoning, content = (ENDS_A_SENTENCE.sub("", p) for p in (reply.reasoning, reply.content))
        assert whole.reasoning.startswith(reasoning), tokens[:count]
        assert whole.content.startswith(content), tokens[:count]


@pytest.mark.parametrize("ending", ["\n\n<", "\n</"])
def test_the_start_of_a_tag_on_a_new_line_counts_as_cut(ending):
    assert pair(["Ok.", ending], "deepseek_v4", False).content.strip() == "Ok."


@pytest.mark.parametrize("after", ["", " Done.", '[TOOL_CALLS]find{"q": "t'])
def test_a_whole_call_that_is_still_held_back_is_not_cut(after):
    reply = pair(['[TOOL_CALLS]find{"q": "tea"}', after], "mistral", False)
    assert (reply.calls, "[" in reply.content) == ([("find", {"q": "tea"})], False)


@pytest.mark.parametrize(("level", "count"), [("none", 0), ("", 1), (" Safe ", 1)])
def test_the_environment_sets_the_level_of_recovery(monkeypatch, level, count):
    monkeypatch.setenv("TOOLWIRE_RECOVERY", level)
    assert len(pair([K2_BARE_CALL], "kimi_k2", False).calls) == count


@pytest.mark.parametrize("variable", ["TOOLWIRE_RECOVERY", "TOOLWIRE_STREAM_ARGUMENTS"])
def test_an_unknown_value_names_its_variable(monkeypatch, variable):
    monkeypatch.setenv(variable, "all")
    with pytest.raises(toolwire.ToolwireError, match=f"{variable} must be"):
        pair([K2_CALL], "kimi_k2", False)


@pytest.mark.parametrize("name", TRIED_WITH_CALLS)
def test_the_pair_delivers_no_quoted_call(name):
    for one in some(quotations.quotations(name), 5, seed=name):
        deltas = split(one.text, range(2, len(one.text), 5))
        reply = pair(deltas, name, one.in_reasoning, tools=quotations.TOOLS)
        assert all(call in one.calls for call in reply.calls), one.text


@pytest.mark.parametrize(("rest", "count"), [(" and so on", 1), ("\n```\nNo.</think>Ok.", 0)])
def test_the_reasoning_extractor_alone_decides_whether_a_closer_is_quoted(rest, count):
    text = f"```\n<think>a</think>{K2_CALL}{rest}"
    check_pair(text, "kimi_k2", True)
    assert len(pair([text], "kimi_k2", True).calls) == count


def test_a_whole_turn_is_read_once_if_both_extractors_have_the_same_tools():
    format = toolwire.get_format("kimi_k2")
    _, rest = ReasoningExtractor(format, Start.OPEN, print, TOOLS).read_whole(
        f"A</think>B{K2_CALL}"
    )
    assert read_calls(format, TOOLS, print, rest) is rest.turn
    again = read_calls(format, TOOLS[1:], print, rest)
    assert (again.content, [found.code for found in again.diagnostics]) == ("B", ["unknown_tool"])
