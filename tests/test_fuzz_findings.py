"""What fuzzing found, each at its smallest."""

import pytest
from oracle import check
from support import codes


@pytest.mark.parametrize("rest", ["", "a,", "("])
def test_a_cut_bare_list_gives_no_call(rest):
    text = f'[find(q=""){rest}'
    for cut in range(len(text)):
        turn = check(text, "pythonic", cut=cut, finish_reason="length")
        assert (turn.tool_calls, codes(turn)) == ([], ["truncated_call"])
