"""Markup does not leak, and nothing is lost in silence."""

from tests.support.parsing.corners import FIND, LS, check
from tests.support.parsing.tables import Case, each_case, kept_as_text


def stray(text, *calls, count=1, **expected):
    return Case(text, *calls, codes="stray_marker " * count, **expected)


def misspelt(text, *calls, **expected):
    return Case(text, *calls, codes="misspelt_marker", **expected)


def also_the_answer(closer):
    return Case(
        f"a{closer}", reasoning="a", content="a", codes="unclosed_reasoning", in_reasoning=True
    )


STRAY = {
    "glm47: the reasoning's opener twice": stray(
        "<think><think>a</think>b", reasoning="a", content="b", about=["<think>"]
    ),
    "glm47: the prompt's opener twice more": stray(
        "<think><think>a</think>b", reasoning="a", content="b", in_reasoning=True
    ),
    "glm47: a second closer before a call": stray(
        "a</think>b</think>⟨ls⟩", LS, reasoning="a", content="b", in_reasoning=True
    ),
    "glm47: a second closer before text": Case(
        "a</think>b</think>c", reasoning="a", content="b</think>c", in_reasoning=True
    ),
    "glm47: the closer of no reasoning before a call": Case(
        "b</think>⟨ls⟩", LS, content="b</think>"
    ),
    "glm47: a late opener": Case(
        "a</think>b<think>c", reasoning="a", content="b<think>c", in_reasoning=True
    ),
    "glm47: closers with no call": stray("a</arg_value></tool_call>b", count=2, content="ab"),
    "glm47: closers with no call, in the reasoning": stray(
        "a</arg_value></tool_call>b</think>c",
        count=2,
        reasoning="ab",
        content="c",
        in_reasoning=True,
    ),
    "glm47: a value's closer in code": kept_as_text("Use `</arg_value>`.", ""),
    "glm47: a value's closer in a sentence": kept_as_text("Use </arg_value> here.", ""),
    "qwen3_coder: an XML closer between words": kept_as_text("a</parameter>b", ""),
    "qwen3_coder: an XML closer ends the turn": stray("a</parameter>", content="a"),
    "qwen3_coder: a row of closers": stray(
        "a</parameter></function></tool_call>b", count=3, content="ab"
    ),
    "qwen3_coder: an XML closer of what the text opened": kept_as_text(
        "<function=x>a</function>", ""
    ),
    "cohere_command4: a sibling's answer": stray(
        "<|START_RESPONSE|>a<|END_RESPONSE|>", count=2, content="a"
    ),
    "cohere_command3: a sibling's answer": stray(
        "<|START_TEXT|>a<|END_TEXT|>", count=2, content="a"
    ),
    "deepseek_v4: a sibling's opener, and no call": stray("a<Đfunction_calls>b", content="ab"),
    "deepseek_v4: a sibling's closer": stray("a</Đfunction_calls>", content="a"),
    "deepseek_v4: a sibling's opener in code": kept_as_text("Use `<Đfunction_calls>`.", ""),
    "deepseek_v4: a sibling's opener in a sentence": kept_as_text(
        "Use <Đfunction_calls> here.", ""
    ),
    "deepseek_v32: a sibling's opener before a call": misspelt(
        '<Đtool_calls>\n<Đinvoke name="ls">\n</Đinvoke>\n</Đfunction_calls>',
        LS,
        about=["<Đtool_calls>"],
    ),
    "deepseek_v32: a sibling's section": Case(
        '<Đtool_calls>\n<Đinvoke name="ls">\n</Đinvoke>\n</Đtool_calls>',
        LS,
        codes="misspelt_marker stray_marker missing_closer",
    ),
}

MISSPELT = {
    "hermes: a character of the opener is wrong": misspelt(
        "So.<tool-call>⟨json⟩</tool_call>", FIND, content="So.", about=["<tool-call>"]
    ),
    "hermes: one is missing": misspelt("<tool_cal>⟨json⟩</tool_call>", FIND, about=["<tool_cal>"]),
    "hermes: one is doubled": misspelt("<tool_calll>⟨json⟩</tool_call>", FIND),
    "hermes: the last is missing": misspelt("<tool_call\n⟨json⟩</tool_call>", FIND),
    "hermes: a misspelt closer, and text": misspelt(
        "<tool_call>⟨json⟩</toolcall>So.", FIND, content="So."
    ),
    "hermes: two characters are missing": kept_as_text("<tol_cal>⟨json⟩", "unmarked_call"),
    "hermes: the second character is wrong": kept_as_text("So. <xool_call>⟨json⟩", "unmarked_call"),
    "hermes: a misspelt opener in a sentence": kept_as_text("Use <tool_cal> so.", ""),
    "hermes: a misspelt call in code": kept_as_text(
        "`<tool_cal>⟨json⟩</tool_call>`", "quoted_call"
    ),
    "glm47: a misspelt opener of the reasoning": misspelt(
        "<thnk>a</think>b", reasoning="a", content="b"
    ),
    "glm47: a tag like that opener, and no closer": kept_as_text("<thing>a", ""),
    "glm47: a misspelt closer of the reasoning": misspelt(
        "a</thnk>b", reasoning="a", content="b", in_reasoning=True
    ),
    "glm47: a longer tag is no misspelt closer": Case(
        "a</thinking>b", reasoning="a</thinking>b", codes="unclosed_reasoning", in_reasoning=True
    ),
    "kimi_k3: the reasoning's closer lacks a control": misspelt(
        "a‹/think‹response›b‹/response›",
        reasoning="a",
        content="b",
        in_reasoning=True,
        about=["‹/think"],
    ),
    "kimi_k3: the reasoning's closer has a control twice": misspelt(
        "a‹/‹/think›‹response›b‹/response›", reasoning="a", content="b", in_reasoning=True
    ),
}

REASONING = {
    "kimi_k3: an answer in open reasoning": also_the_answer("‹/response›‹/message›"),
    "cohere_command4: an answer in open reasoning": also_the_answer("<|END_TEXT|>"),
    "ernie45: an answer in open reasoning": also_the_answer("\n</response>\n"),
    "hunyuan_a13b: an answer in open reasoning": also_the_answer("\n</answer>"),
    "kimi_k3: reasoning with a draft is no answer": Case(
        'a‹tools›‹call tool="ls" index="1"›‹/call›‹/tools›b‹/response›',
        reasoning='a‹tools›‹call tool="ls" index="1"›‹/call›‹/tools›b',
        codes="quoted_call unclosed_reasoning",
        in_reasoning=True,
    ),
    "qwen3: a lone closer, and nothing is known of the prompt": kept_as_text(
        "a</think>b</think>c",
        "unopened_reasoning",
        in_reasoning=None,
        about=["</think>"],
        says="give prompt= or in_reasoning=",
    ),
    "qwen3: a lone closer after a call": Case(
        "a⟨ls⟩</think>b", LS, content="a</think>b", codes="unopened_reasoning", in_reasoning=None
    ),
    "qwen3: a lone closer, and the start is given": kept_as_text("a</think>b", ""),
    "qwen3: a lone closer, and the prompt is given": kept_as_text(
        "a</think>b", "", in_reasoning=None, prompt="<|im_start|>assistant\n"
    ),
    "qwen3: a closer in a sentence is not lone": kept_as_text(
        "Use </think> so.", "", in_reasoning=None
    ),
    "qwen3: a second closer is not lone": Case(
        "<think>a</think>b</think>c", reasoning="a", content="b</think>c", in_reasoning=None
    ),
}


@each_case(STRAY | MISSPELT | REASONING)
def test_case(case, request):
    check(case, request)
