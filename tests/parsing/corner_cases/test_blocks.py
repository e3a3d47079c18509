"""Blocks of calls that lack their opener, or follow a quotation or damage."""

from tests.support.parsing.corners import FIND, LS, check
from tests.support.parsing.tables import Case, each_case, kept_as_text

CASES = {
    "qwen35: a call with no opener, after reasoning that left code open": Case(
        "`a</think><function=ls>\n</function>\n</tool_call>So.",
        LS,
        reasoning="`a",
        content="So.",
        codes="missing_opener",
        in_reasoning=True,
        about=["<function=ls>"],
    ),
    "qwen35: a call with no opener, in code": kept_as_text(
        "`a<function=ls>\n</function>\n</tool_call>` So.",
        "quoted_call",
        about=["<function=ls>\n</function>\n</tool_call>"],
    ),
    "qwen35: a call in a fence, a stop token and text": Case(
        "~~~\n⟨ls⟩\n<|im_end|>a",
        reasoning="~~~\n⟨ls⟩\n<|im_end|>a",
        codes="quoted_call unclosed_reasoning",
        in_reasoning=True,
        about=["\n⟨ls⟩", 66],
    ),
    "qwen3: a call in the reasoning, a stop token and text": Case(
        "a⟨ls⟩<|im_end|>b",
        LS,
        reasoning="a",
        codes="unclosed_reasoning ignored_text",
        in_reasoning=True,
        about=[1, "b"],
    ),
    "qwen3: a section with no call in the reasoning": Case(
        "<tool_call>a</tool_call> No.</think>Ok.",
        reasoning="<tool_call>a</tool_call> No.",
        content="Ok.",
        codes="quoted_call",
        in_reasoning=True,
        about=["<tool_call>a</tool_call>"],
    ),
    "granite: a quoted call breaks at the end of the reasoning": Case(
        '\'<|tool_call|>[{"name": "ls", "arguments": {a',
        reasoning="'",
        content='<|tool_call|>[{"name": "ls", "arguments": {a',
        codes="unclosed_reasoning malformed_call",
        in_reasoning=True,
        about=[1, '<|tool_call|>[{"name": "ls", "arguments": {a'],
    ),
    "pythonic: an empty string needs no repair": Case(
        '<|python_start|>[find(q="", n=2), ls()]<|python_end|>',
        ("find", {"q": "", "n": 2}),
        LS,
        recovery="none",
    ),
    "kimi_k2: a whole call after a refused one": Case(
        ("⟨calls⟩⟨call⟩functions.ls:0⟨args⟩{}}⟨/call⟩⟨call⟩functions.ls:1⟨args⟩{}⟨/call⟩⟨/calls⟩"),
        LS,
        content="⟨calls⟩⟨call⟩functions.ls:0⟨args⟩{}}⟨/call⟩",
        codes="stray_marker malformed_call",
        recovery="none",
        about=["}", "⟨calls⟩⟨call⟩functions.ls:0⟨args⟩{}}⟨/call⟩"],
    ),
    "kimi_k2: a quoted section whose first call breaks": kept_as_text(
        '"⟨calls⟩⟨call⟩⟨/call⟩⟨call⟩functions.ls:1⟨args⟩{}⟨/call⟩⟨/calls⟩" So.',
        "quoted_call",
    ),
    "kimi_k2: a quoted section whose second call has no opener": kept_as_text(
        '"⟨calls⟩⟨call⟩⟨/call⟩functions.ls:1⟨args⟩{}⟨/call⟩⟨/calls⟩" So.',
        "quoted_call unmarked_call",
        about=["⟨calls⟩⟨call⟩⟨/call⟩", "ls"],
    ),
    "kimi_k2: after a broken value, a call with no opener is text": kept_as_text(
        (
            '⟨calls⟩⟨call⟩functions.put:0⟨args⟩{"any": a}⟨/call⟩functions.ls:1⟨args⟩{}'
            "⟨/call⟩⟨/calls⟩"
        ),
        "malformed_call malformed_call malformed_call",
    ),
    "kimi_k2: a call with no opener, then a broken one": Case(
        (
            "⟨calls⟩⟨call⟩functions.ls:0⟨args⟩{}⟨/call⟩functions.ls:1⟨args⟩{}⟨/call⟩"
            "⟨call⟩a⟨/call⟩⟨/calls⟩"
        ),
        LS,
        LS,
        content="⟨call⟩a⟨/call⟩",
        codes="missing_marker malformed_call",
        about=[108, "⟨call⟩a⟨/call⟩"],
    ),
    "kimi_k2: a call with no opener holds the closer of reasoning": Case(
        (
            '⟨calls⟩⟨call⟩functions.ls:0⟨args⟩{}⟨/call⟩functions.find:1⟨args⟩{"q": "'
            '</think>"}⟨/call⟩⟨/calls⟩'
        ),
        LS,
        ("find", {"q": "</think>"}),
        codes="missing_marker",
        about=[108],
    ),
    "kimi_k2: no section, and the first call lacks an argument": Case(
        "⟨call⟩functions.find:0⟨args⟩{}⟨/call⟩⟨call⟩functions.ls:1⟨args⟩{}⟨/call⟩",
        LS,
        content="⟨call⟩functions.find:0⟨args⟩{}⟨/call⟩",
        codes="missing_opener malformed_call",
    ),
    "kimi_k2: a broken call and the section's closer, then a whole one": Case(
        "⟨calls⟩⟨call⟩a⟨/call⟩⟨/calls⟩ ⟨ls⟩",
        LS,
        content="⟨calls⟩⟨call⟩a⟨/call⟩⟨/calls⟩ ",
        codes="malformed_call",
        about=["⟨calls⟩⟨call⟩a⟨/call⟩⟨/calls⟩"],
    ),
    "kimi_k2: a cut in a later call, after a broken value": Case(
        '⟨calls⟩⟨call⟩functions.put:0⟨args⟩{"any": a}⟨/call⟩⟨call⟩functions.ls:1⟨args⟩{',
        content='⟨calls⟩⟨call⟩functions.put:0⟨args⟩{"any": a}⟨/call⟩',
        codes="malformed_call truncated_call",
        finish_reason="length",
    ),
    "kimi_k2: a cut in the first head": Case(
        "⟨calls⟩⟨call⟩", codes="truncated_marker", finish_reason="length"
    ),
    "deepseek_v32: no section, and the gap is framing": Case(
        'So.\n\n<Đinvoke name="ls">\n</Đinvoke>\n</Đfunction_calls>',
        LS,
        content="So.",
        codes="missing_opener",
        about=['\n\n<Đinvoke name="ls">'],
    ),
    "qwen3_coder: no section, after text": Case(
        "So.\n\n<function=ls>\n</function>\n</tool_call>",
        LS,
        content="So.",
        codes="missing_opener",
        about=["\n\n<function=ls>"],
    ),
    "dots: no section, and the line break is framing": Case(
        'So.\n<invoke name="ls">\n</invoke>\n</dots_function_call>',
        LS,
        content="So.",
        codes="missing_opener",
        about=['\n<invoke name="ls">'],
    ),
    "dots: JSON with no opener is the whole answer": Case("⟨json⟩", FIND, codes="missing_opener"),
}


@each_case(CASES)
def test_case(case, request):
    check(case, request)
