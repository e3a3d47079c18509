"""The rules of quotation and of lost markup that hold in every format."""

import json
import re

import pytest

import toolwire
from tests.support.checks import calls, codes, parse
from tests.support.extent import some
from tests.support.kinds import TRIED_WITH_CALLS, kind_of
from tests.support.parsing import quotations
from tests.support.parsing.slips import TOOLS, markers_in, outcome, written
from toolwire._core.description import without_tools
from toolwire._core.markers import markers_of

LS, SEARCH = ("bash", {"command": "ls"}), ("search", {"query": "tea", "limit": 4})
PLACE = ("bash", {"command": "VALUE"})
OPTIONS = {"tools": TOOLS, "in_reasoning": False}
FORMATS = [toolwire.get_format(name) for name in TRIED_WITH_CALLS]


def each_format(fits=lambda format: True):
    formats = [format for format in FORMATS if fits(format)]
    return pytest.mark.parametrize("format", formats, ids=lambda format: format.name)


def is_marked(format):
    return not kind_of(format).startswith("bare")


def has_regions(format):
    return format.reasoning and not format.messages


def after(content, format, *made):
    """A turn of this content, and then calls."""
    if format.writes_content_last:
        return content + written(format, made)
    return written(format, made, content="HERE").replace("HERE", content)


@each_format(is_marked)
@pytest.mark.parametrize(
    "shape", ["Not `§`, I think.", "So:\n```\n§\n```\nNo."], ids=["code", "fence"]
)
def test_a_quoted_call_is_reported_as_one_whether_it_is_whole_or_half(format, shape):
    call = quotations.section(format, [PLACE])
    for part in call, call.partition("VALUE")[0]:
        content = shape.replace("§", part)
        turn = toolwire.parse(after(content, format, SEARCH), format, **OPTIONS)
        assert (turn.content, calls(turn), codes(turn)) == (content, [SEARCH], ["quoted_call"])


@each_format(lambda format: is_marked(format) and not format.messages)
def test_an_answer_that_is_only_calls_in_a_fence(format):
    fence = f"```\n{quotations.section(format, [LS, SEARCH])}\n```"
    turn = parse(after(fence, format), format, **OPTIONS)
    assert (turn.content, calls(turn), codes(turn)) == (None, [LS, SEARCH], ["fenced_call"])
    turn = toolwire.parse(after(fence, format), format, recovery="none", **OPTIONS)
    assert (turn.content, calls(turn), set(codes(turn))) == (fence, [], {"quoted_call"})


@each_format(has_regions)
@pytest.mark.parametrize("level", ["none", "safe"])
def test_a_call_that_ends_the_reasoning_and_the_turn(format, level):
    reasoning = f"I will send this.\n{quotations.section(format, [LS])}"
    text = reasoning + markers_of(format).reasoning[0].closer
    turn = toolwire.parse(text, format, tools=TOOLS, in_reasoning=True, recovery=level)
    if level == "safe" and format.calls_end_reasoning:
        assert (calls(turn), codes(turn)) == ([LS], ["unclosed_reasoning"])
    else:
        assert (turn.reasoning, calls(turn), codes(turn)) == (reasoning, [], ["quoted_call"])


@each_format(lambda format: kind_of(format) != "bare-list")
@pytest.mark.parametrize("content", ["", "Go get 'em"])
def test_a_whole_call_stays_when_a_later_one_is_cut(format, content):
    text = after(content if is_marked(format) else "", format, LS, SEARCH)
    turn = toolwire.parse(text.rpartition("tea")[0], format, finish_reason="length", **OPTIONS)
    assert (calls(turn), codes(turn)) == ([LS], ["truncated_call"])


@each_format(lambda format: kind_of(format).startswith(("params", "elements")))
def test_a_call_had_not_ended_if_the_closer_of_its_value_follows(format):
    text = quotations.section(format, [PLACE])
    turn = parse(f"{text}\nmore{text.partition('VALUE')[2]}", format, **OPTIONS)
    assert (calls(turn), "malformed_call" in codes(turn)) == ([], True)


@each_format(lambda format: has_regions(format))
def test_a_doubled_opener_of_the_reasoning_is_removed(format):
    text = markers_of(format).reasoning[0].opener * 2 + written(format, [], "Plan.", "Ok.")
    turn = toolwire.parse(text, format, **OPTIONS)
    assert (turn.reasoning, turn.content, codes(turn)) == ("Plan.", "Ok.", ["stray_marker"])


@each_format(is_marked)
def test_a_misspelt_marker_gives_the_right_call_or_a_diagnostic(format):
    text = written(format, [SEARCH])
    tags = [range(start + 2, end) for start, end in markers_in(format, text)]
    own = [range(*word.span()) for word in re.finditer("search|query|limit", text)]
    letters = {at for tag in tags for at in tag if text[at].isalpha()}.difference(*own)
    slips = [(at, new) for at in sorted(letters) for new in ("", "j", text[at] * 2)]
    for at, new in some(slips, 12, seed=format.name):
        turn = toolwire.parse(damaged := text[:at] + new + text[at + 1 :], format, **OPTIONS)
        assert outcome(turn, [SEARCH]) in ("right", "refused"), damaged
        assert turn.content is None or turn.diagnostics, damaged


def has_bars(format):
    """But not in a section's opener that is also a message's header. That is not repaired."""
    is_in_header = format.messages and markers_of(format).styles[0].sections[0].opener
    return is_marked(format) and re.search("[|｜]", written(format, [LS])) and not is_in_header


@each_format(has_bars)
@pytest.mark.parametrize("is_doubled", [False, True], ids=["look-alike", "doubled"])
def test_other_bars_in_every_marker_of_a_call(format, is_doubled):
    text = (
        written(format, [SEARCH]).strip()
        if format.messages
        else quotations.section(format, [SEARCH])
    )
    bars = {"|": "||", "｜": "｜｜"} if is_doubled else {"|": "｜", "｜": "|"}
    turn = toolwire.parse(text.translate(str.maketrans(bars)), format, **OPTIONS)
    assert (turn.content, calls(turn), set(codes(turn))) == (None, [SEARCH], {"misspelt_marker"})


@each_format()
@pytest.mark.parametrize(
    "attempt",
    ['{"name": "bash", "arguments": {"command": "ls"}}', 'bash(command="ls")', "<function=bash>"],
    ids=["json", "python", "tag"],
)
def test_an_attempt_at_a_declared_tool_is_delivered_or_reported(format, attempt):
    turn = toolwire.parse(after(f"So.\n{attempt}\nDone.", format), format, **OPTIONS)
    assert turn.diagnostics


@each_format(lambda format: not format.messages)
def test_a_request_without_tools_is_told_of_an_answer_that_is_only_calls(format):
    section, plain = quotations.section(format, [LS]), without_tools(format)
    for content, expected in (section, ["unknown_tool"]), (f"Like so: {section} Ok.", []):
        turn = toolwire.parse(after(content, format), plain, in_reasoning=False)
        assert (turn.content, turn.tool_calls, codes(turn)) == (content, [], expected)


@each_format()
def test_a_repair_at_eager_does_not_depend_on_how_the_json_is_spaced(format):
    call = {"name": "search", "arguments": SEARCH[1]}
    for spacing in {}, {"separators": (",", ":")}, {"separators": (" , ", " : ")}, {"indent": 2}:
        text = after(f"So.\n{json.dumps(call, **spacing)}", format)
        turn = toolwire.parse(text, format, recovery="eager", **OPTIONS)
        plain = after(f"So.\n{json.dumps(call)}", format)
        usual = toolwire.parse(plain, format, recovery="eager", **OPTIONS)
        assert (calls(turn), codes(turn)) == (calls(usual), codes(usual)), text
