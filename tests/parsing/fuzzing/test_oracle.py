"""The fuzzer's oracle holds on damaged turns, and fails for a faulty parser or renderer."""

import random
from dataclasses import replace

import pytest

import toolwire
from tests.support.engines import damaged, sample
from tests.support.extent import by_extent
from tests.support.kinds import TRIED
from tests.support.parsing.oracle import TOOL_SETS, check
from tests.support.parsing.refusals import reason_to_refuse
from tests.support.samples import HERMES, TOOLS, k3

BROKEN = "<tool_call>\n{oops}\n</tool_call>"


@pytest.mark.parametrize("name", TRIED)
def test_damaged_turns_keep_the_rules(name):
    chance = random.Random(name)
    for text in damaged(name, by_extent(quick=25, full=100)):
        check(
            text,
            name,
            cut=chance.randint(0, len(text)),
            step=chance.randint(1, 16),
            tools=chance.choice(TOOL_SETS),
            in_reasoning=sample(name)[1],
            finish_reason=chance.choice(["stop", "length"]),
        )


@pytest.mark.parametrize("name", TRIED)
def test_there_is_no_reason_to_refuse_a_sample(name):
    text, in_reasoning = sample(name)
    turn = toolwire.parse(text, name, tools=TOOLS, in_reasoning=in_reasoning)
    assert reason_to_refuse(turn, toolwire.get_format(name), TOOLS) is None


@pytest.fixture
def refusing_renderer(monkeypatch):
    def refuse(*arguments, **options):
        raise toolwire.RenderError("no")

    monkeypatch.setattr(toolwire, "render", refuse)


@pytest.mark.usefixtures("refusing_renderer")
def test_a_refusal_needs_a_reason():
    with pytest.raises(AssertionError, match="refused for no reason"):
        check(HERMES, "hermes", tools=TOOLS)


@pytest.mark.usefixtures("refusing_renderer")
def test_a_turn_that_may_be_refused_must_render_in_plain_words():
    with pytest.raises(toolwire.RenderError):
        check(BROKEN, "hermes", tools=TOOLS)


def test_a_completed_call_is_not_excused_by_a_broken_one_elsewhere(monkeypatch):
    parse, text = toolwire.parse, f"{HERMES}\n{BROKEN}"
    cut = text.index("1}") + 2

    def complete(output, format, **options):
        turn = parse(output, format, **options)
        made_up = [toolwire.ToolCall("1", "save", "{}")] if output == text[:cut] else []
        return replace(turn, tool_calls=turn.tool_calls + made_up)

    check(text, "hermes", cut=cut, tools=TOOLS)
    monkeypatch.setattr(toolwire, "parse", complete)
    with pytest.raises(AssertionError, match="a cut call was completed"):
        check(text, "hermes", cut=cut, tools=TOOLS)


def test_only_reasoning_that_the_answers_closer_ends_may_be_given_twice(monkeypatch):
    parse, answer = toolwire.parse, "It is tea. " * 9
    turn = check(k3(f"{answer}‹/response›"), "kimi_k3", in_reasoning=True)
    assert turn.reasoning == turn.content == answer

    def twice(output, format, **options):
        return replace(parse(output, format, **options), content=answer)

    monkeypatch.setattr(toolwire, "parse", twice)
    for ending in "", "‹/think›":
        with pytest.raises(AssertionError, match="text was made up"):
            check(k3(answer + ending), "kimi_k3", in_reasoning=True)


@pytest.mark.parametrize("tools", TOOL_SETS, ids=range(len(TOOL_SETS)))
def test_a_call_that_came_as_json_in_a_format_that_writes_raw_values(tools):
    call = '{"name": "find", "arguments": {"q": 1, "n": "2"}}'
    turn = check(f"<dots_function_call>{call}</dots_function_call>", "dots", tools=tools)
    assert [call.arguments for call in turn.tool_calls] == ['{"q": 1, "n": "2"}']
