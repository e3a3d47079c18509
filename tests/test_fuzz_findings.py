"""What fuzzing found, each at its smallest."""

import pytest
from oracle import check
from samples import TOOLS, m3
from support import codes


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
