"""What fuzzing found, each at its smallest."""

import pytest

import toolwire
from tests.support.checks import codes
from tests.support.parsing.oracle import check
from tests.support.samples import TOOLS, m3


@pytest.mark.parametrize("rest", ["", "a,", "("])
def test_a_cut_bare_list_gives_no_call(rest):
    text = f'[find(q=""){rest}'
    for cut in range(len(text)):
        turn = check(text, "pythonic", cut=cut, finish_reason="length")
        assert (turn.tool_calls, codes(turn)) == ([], ["truncated_call"])


@pytest.mark.parametrize(
    "body", ["§<§", "§<a§x§</a]<]minimax[>§</invoke>\n§</tool_call>"], ids=["cut", "closed"]
)
def test_a_name_that_runs_into_a_marker_is_read_the_same_in_any_split(body):
    """The marker holds `>`, which ends a name until the marker's last character arrives."""
    text = m3(f'§<tool_call>\n§<invoke name="find">{body}')
    assert check(text, "minimax_m3", step=1, tools=TOOLS).tool_calls == []


def test_text_that_is_read_twice_is_given_back_once():
    text = "<function=save><parameter=o>\n{\n\n<p"
    assert check(text, "qwen3_coder", step=1, tools=TOOLS).content == text


@pytest.mark.parametrize("rest", ["", "a>"])
@pytest.mark.parametrize("finish_reason", ["stop", "length"])
def test_a_short_value_has_the_same_diagnostics_whole_and_in_pieces(rest, finish_reason):
    text = f"<tool_call><function=find><parameter=n>\nx\n</parameter><parameter={rest}"
    turn = check(text, "qwen3_coder", step=1, tools=TOOLS, finish_reason=finish_reason)
    assert {text[d.start : d.end] for d in turn.diagnostics if d.code == "type_mismatch"} <= {"x"}


@pytest.mark.parametrize("tools", [None, [{"name": "ls"}]])
@pytest.mark.parametrize("content", ['"', "Now ", "Run `ls`"])
def test_a_call_with_no_arguments_may_follow_any_text(content, tools):
    turn = check(f"{content}<tool_call>ls</tool_call>", "glm47", in_reasoning=False, tools=tools)
    assert (turn.content, len(turn.tool_calls)) == (content, 1)


def test_a_bare_list_is_not_rendered_for_a_request_with_no_tools():
    turn = check('<|python_start|>d(q="")', "llama4_pythonic", tools=[])
    with pytest.raises(toolwire.RenderError):
        toolwire.render(turn, "llama4_pythonic", tools=[])


def test_a_call_in_a_list_stands_at_its_comma_and_falls_if_more_members_follow():
    text, options = "<|python_start|>[find(n=2),", {"finish_reason": "length", "tools": TOOLS}
    assert len(check(text, "llama4_pythonic", **options).tool_calls) == 1
    assert check(f'{text}"', "llama4_pythonic", cut=len(text), **options).tool_calls == []


def test_a_misspelt_closer_in_code_does_not_end_the_reasoning():
    assert check("<think>a` b</thknk>`", "lfm2", in_reasoning=False).content is None


@pytest.mark.parametrize(
    ("format", "kept", "rest"),
    [
        ("minicpm5", '\':<function name="find"><param name="q"></param></function>', "'"),
        (
            "qwen35",
            "\"<function=find><parameter=n>'</tool_call><|endoftext|>'\""
            "<tool_call><function=d><parameter=q></parameter>\n</function>",
            "",
        ),
        (
            "glm47",
            "<tool_call>find<arg_key>q</arg_key>a</arg_value></tool_call>"
            "<tool_call>save<arg_key>o</arg_key><arg_value>{}</arg_value></tool_call>",
            "</arg_value>",
        ),
    ],
    ids=["in quotes", "in a value", "after a repair"],
)
def test_a_cut_confirms_no_call_that_later_text_could_disown(format, kept, rest):
    check(kept + rest, format, cut=len(kept), tools=TOOLS, in_reasoning=False)


def test_a_cut_confirms_no_repaired_call_whose_closer_has_not_come():
    kept = '<tool_call{"name": "e", "arguments": {}}'
    check(f'{kept}"', "ernie45", cut=len(kept), in_reasoning=False, finish_reason="length")


def test_a_cut_in_text_confirms_no_repaired_call_whose_closer_has_not_come():
    kept = '<|tools_prefix|.[{"find": {"n": 2}},a'
    options = {"tools": TOOLS, "in_reasoning": False, "finish_reason": "length"}
    assert not check(f'{kept}"', "apertus", cut=len(kept), **options).tool_calls


def test_a_call_whose_section_lacks_its_closer_is_refused_with_what_follows_it():
    text, options = "<function_calls>d()t<", {"recovery": "none", "finish_reason": "length"}
    check(text, "olmo3", cut=len(text) - 1, in_reasoning=False, **options)


def test_a_call_that_lacks_its_closer_is_refused_with_what_follows_it():
    text = "<|tool_call_start|>[d(), save;]<|tool_call_end|>"
    turn = check(text, "lfm2", cut=text.index(";"), in_reasoning=False, recovery="none")
    assert (turn.content, codes(turn)) == (text, ["malformed_call"])
