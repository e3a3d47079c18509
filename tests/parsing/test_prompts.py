"""A prompt that ends inside a call, and what a batch or a runaway model leaves in an output."""

import pytest

import toolwire
from tests.support.checks import calls, codes, parse, split, stream
from tests.support.kinds import TRIED_WITH_CALLS
from tests.support.parsing.slips import CALLS, TOOLS, written
from tests.support.parsing.tables import Case
from toolwire._core.markers import markers_of
from toolwire._core.template import each

SEARCH, WRITE = CALLS[:2]
WITH_MARKED_TURNS = [
    name
    for name in TRIED_WITH_CALLS
    if toolwire.get_format(name).turn and each(toolwire.get_format(name).calls)[0].is_marked
]


def continued(name, text, at):
    prompt = f"{toolwire.get_format(name).turn}{text[:at]}"
    turn = toolwire.parse(text[at:], name, tools=TOOLS, prompt=prompt)
    deltas = split(text[at:], range(2, len(text) - at, 5))
    streamed, _ = stream(deltas, name, tools=TOOLS, prompt=prompt, spans=True)
    assert (calls(streamed), streamed.diagnostics) == (calls(turn), turn.diagnostics)
    assert (streamed.spans[0].start, streamed.spans[-1].end) == (0, len(text) - at)
    return turn


@pytest.mark.parametrize("name", WITH_MARKED_TURNS)
@pytest.mark.parametrize("word", ["search", "query", "mugs"])
def test_a_prompt_that_ends_inside_a_call_is_continued(name, word):
    content = None if toolwire.get_format(name).writes_content_last else "One moment."
    text = written(name, [SEARCH, WRITE], content=content)
    turn = continued(name, text, text.index(word) + 2)
    assert (calls(turn), turn.content, codes(turn)) == ([SEARCH, WRITE], None, [])


@pytest.mark.parametrize("name", [name for name in WITH_MARKED_TURNS if name != "gpt_oss"])
def test_a_call_that_is_whole_in_the_prompt_is_not_given_again(name):
    text = written(name, [SEARCH, WRITE])
    turn = continued(name, text, text.index("notes"))
    assert (calls(turn), turn.content, codes(turn)) == ([WRITE], None, [])


@pytest.mark.parametrize("name", ["llama3_json", "llama4_json", "llama4_pythonic"])
@pytest.mark.parametrize("word", ["query", "mugs"])
def test_a_call_with_no_marker_is_continued_once_it_names_a_tool(name, word):
    text = written(name, [SEARCH])
    turn = continued(name, text, text.index(word))
    assert (calls(turn), turn.content, codes(turn)) == ([SEARCH], None, [])


@pytest.mark.parametrize("start", ['{"name": "', '{"name": "Bo', '{"hobby": "search", "a": "'])
def test_an_answer_in_json_is_not_continued_as_a_call(start):
    assert continued("llama3_json", start + 'b"}', len(start)).content == 'b"}'


def test_a_prompt_may_hold_only_the_opener():
    text = written("qwen3", [SEARCH])
    assert calls(continued("qwen3", text, text.index("{"))) == [SEARCH]


@pytest.mark.parametrize("before", ["```\n", "It is `", "<think>\nPerhaps "])
def test_a_quoted_call_in_the_prompt_is_not_continued(before):
    text = before + written("qwen3", [SEARCH])
    assert calls(continued("qwen3", text, text.index("mugs"))) == []


def test_a_diagnostic_counts_from_the_start_of_the_output():
    text = written("qwen3", [SEARCH]).replace("}}", "}}}")
    turn = continued("qwen3", text, at := text.index("mugs"))
    assert [text[at:][found.start : found.end] for found in turn.diagnostics] == ["}"]


@pytest.mark.parametrize("pad", ["<|pad|>", "[PAD]", "<｜▁pad▁｜>", "<|finetune_right_pad_id|>"])
@pytest.mark.parametrize("name", ["qwen3", "qwen3_coder", "kimi_k3"])
def test_padding_after_the_stop_is_framing(name, pad):
    text = written(name, [SEARCH], content="Ok.") + toolwire.get_format(name).stops[0] + pad * 3
    turn = parse(text, name, tools=TOOLS, in_reasoning=False)
    assert (calls(turn), turn.content, codes(turn)) == ([SEARCH], "Ok.", [])


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("qwen3", "<|im_start|>user\n"),
        ("granite4", "<|start_of_role|>system<|end_of_role|>"),
        ("deepseek_v32", "<｜User｜>"),
        ("gemma4", "<|turn>model\n"),
        ("minimax_m2", "]~b]ai\n"),
    ],
)
def test_a_header_in_the_output_is_reported_unless_it_is_quoted(name, header):
    text = f"Ok.\n{header}Go on."
    Case(text, content=text, codes="role_header").check(name, in_reasoning=False)
    text = f"It begins with `{header.strip()}`."
    Case(text, content=text).check(name, in_reasoning=False)


@pytest.mark.parametrize("name", ["lfm2", "deepseek_v32", "kimi_k2", "minimax_m3"])
@pytest.mark.parametrize("more", [0, 2, 10])
def test_a_prompt_may_end_in_the_head_of_a_later_call(name, more):
    text = written(name, [SEARCH, WRITE])
    turn = continued(name, text, text.index("write_file") + more)
    assert (calls(turn), turn.content, codes(turn)) == ([WRITE], None, [])


def test_a_prompt_whose_section_is_closed_opens_no_other():
    text = written("deepseek_v32", [SEARCH])
    turn = continued("deepseek_v32", f"{text}So.", len(text))
    assert (calls(turn), turn.content, codes(turn)) == ([], "So.", [])


def test_a_prompt_whose_section_is_left_open_before_a_result_opens_no_other():
    call = toolwire.ToolCall("", "find", '{"q": "a"}')
    text = toolwire.render(toolwire.Turn(tool_calls=[call]), "deepseek_r1", in_reasoning=False)
    result = "<｜tool▁outputs▁begin｜>x<｜tool▁outputs▁end｜>"
    prompt = f"<｜Assistant｜>{text.removesuffix('<｜tool▁calls▁end｜>')}{result}"
    turn = toolwire.parse("Hi", "deepseek_r1", prompt=prompt)
    assert (turn.content, turn.diagnostics) == ("Hi", [])


RESULTS = {
    "mistral": "</s>[TOOL_RESULTS]{}[/TOOL_RESULTS]",
    "deepseek_r1": "<｜end▁of▁sentence｜><｜tool▁outputs▁begin｜>{}<｜tool▁outputs▁end｜>",
    "deepseek_v31": "<｜end▁of▁sentence｜><｜tool▁output▁begin｜>{}<｜tool▁output▁end｜>",
    "deepseek_v32": "<｜end▁of▁sentence｜>\n\n<function_results>\n{}\n</function_results>\n\n",
    "gemma4": "<|tool_response>{}<tool_response|>",
}
"""As the templates write them, with no new turn after them."""


def after_result(name, result):
    return toolwire.get_format(name).turn + written(name, [SEARCH]) + RESULTS[name].format(result)


@pytest.mark.parametrize("name", RESULTS)
def test_a_call_that_the_prompt_begins_after_a_result_is_continued(name):
    before, word, rest = written(name, [WRITE]).partition("notes")
    turn = parse(word + rest, name, tools=TOOLS, prompt=after_result(name, "ok") + before)
    assert (calls(turn), turn.content, codes(turn)) == ([WRITE], None, [])


@pytest.mark.parametrize("name", RESULTS)
@pytest.mark.parametrize("is_opened", [False, True])
def test_a_result_that_spells_a_turn_does_not_set_the_start(name, is_opened):
    format = toolwire.get_format(name)
    opener, closer = markers_of(format).reasoning[0]
    result = f"{format.turn}Hi.{written(name, [WRITE]).partition('notes')[0]}"
    prompt = after_result(name, result) + opener * is_opened
    text = f"{opener * (not is_opened)}Perhaps {written(name, [SEARCH])} No.{closer}Done."
    turn = parse(text, name, tools=TOOLS, prompt=prompt)
    assert (calls(turn), turn.content, codes(turn)) == ([], "Done.", ["quoted_call"])
