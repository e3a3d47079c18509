"""Where reasoning ends, and messages that are out of shape."""

from tests.support.parsing.corners import FIND, LS, check
from tests.support.parsing.tables import Case, each_case, kept_as_text

CASES = {
    "qwen3: a leading closer and its line breaks are framing": Case(
        "</think>\n\nSo.", content="So."
    ),
    "qwen3: a closer in backticks never closes": Case(
        "`</think>`",
        reasoning="`</think>`",
        codes="unclosed_reasoning",
        in_reasoning=True,
        about=["</think>"],
        says="this closer was read as a quotation",
    ),
    "qwen3: a closer between apostrophes": Case(
        "It is '</think>' so.</think>Ok.",
        reasoning="It is '</think>' so.",
        content="Ok.",
        in_reasoning=True,
    ),
    "qwen3: a closer after a word's apostrophe": Case(
        "the dogs'</think>It's so.", reasoning="the dogs'", content="It's so.", in_reasoning=True
    ),
    "qwen3: a closer in a raw string": Case(
        "split(r'</think>')</think>So.",
        reasoning="split(r'</think>')",
        content="So.",
        in_reasoning=True,
    ),
    "qwen3: a closer on a new line ends an open quote": Case(
        '"a\n</think>" so.', reasoning='"a', content='" so.', in_reasoning=True
    ),
    "qwen3: a quote that holds the opener, the closer and a call": Case(
        '"<think>a</think>⟨ls⟩" No.</think>So.',
        reasoning='"<think>a</think>⟨ls⟩" No.',
        content="So.",
        codes="quoted_call",
        in_reasoning=True,
    ),
    "qwen3: a quote that holds the opener and never closes": Case(
        '"<think>a</think>⟨ls⟩So.', LS, reasoning='"<think>a', content="So.", in_reasoning=True
    ),
    "qwen3: an open quote ends with the reasoning": Case(
        '"a</think>⟨ls⟩So.', LS, reasoning='"a', content="So.", in_reasoning=True
    ),
    "qwen3: open code ends with the reasoning": Case(
        "`a</think>⟨ls⟩So.", LS, reasoning="`a", content="So.", in_reasoning=True
    ),
    "qwen3: code that holds the closer and a call": Case(
        "`a</think>⟨ls⟩` No.</think>So.",
        reasoning="`a</think>⟨ls⟩` No.",
        content="So.",
        codes="quoted_call",
        in_reasoning=True,
        about=["</think>⟨ls⟩"],
    ),
    "qwen3: open code ends with its line": Case(
        "`a\n</think>⟨ls⟩So.", LS, reasoning="`a", content="So.", in_reasoning=True
    ),
    "qwen3: an open fence ends with the reasoning": Case(
        "```\na\n</think>⟨ls⟩So.", LS, reasoning="```\na", content="So.", in_reasoning=True
    ),
    "qwen3: a fence that holds the closer and a call": Case(
        "```\na\n</think>⟨ls⟩\n```\nNo.</think>So.",
        reasoning="```\na\n</think>⟨ls⟩\n```\nNo.",
        content="So.",
        codes="quoted_call",
        in_reasoning=True,
    ),
    "qwen3: a closer in mid-sentence, a call and another closer": Case(
        "a </think> ends it.\n⟨ls⟩No.</think>So.",
        reasoning="a </think> ends it.\n⟨ls⟩No.",
        content="So.",
        codes="quoted_call",
        in_reasoning=True,
        about=["\n⟨ls⟩"],
    ),
    "qwen3: a closer after a space, and a new sentence": Case(
        "a </think>Ok.\n⟨ls⟩So.", LS, reasoning="a ", content="Ok.So.", in_reasoning=True
    ),
    "qwen3: a closer after a word, and more of the sentence": Case(
        "`a`b</think> ends it.\n⟨ls⟩So.",
        LS,
        reasoning="`a`b",
        content=" ends it.So.",
        in_reasoning=True,
    ),
    "qwen3: a closer after a space and a line break": Case(
        "`a` \n</think>, so.\n⟨ls⟩So.", LS, reasoning="`a` ", content=", so.So.", in_reasoning=True
    ),
    "qwen3: after the reasoning, bare JSON that prose follows is text": Case(
        "`a</think>⟨json⟩ So.",
        reasoning="`a",
        content="⟨json⟩ So.",
        codes="malformed_call",
        in_reasoning=True,
        about=["⟨json⟩ So."],
    ),
    "qwen3: code in the reasoning is not open in the answer": Case(
        '`a`\n`b\n</think>"⟨ls⟩"',
        reasoning="`a`\n`b",
        content='"⟨ls⟩"',
        codes="quoted_call",
        in_reasoning=True,
        about=["⟨ls⟩"],
    ),
    "qwen3: a call in open code, and the closer": Case(
        "`a⟨ls⟩</think>",
        LS,
        reasoning="`a",
        codes="unclosed_reasoning",
        in_reasoning=True,
        about=[2],
    ),
    "qwen3: a call in open code, the closer and an answer": Case(
        "`a⟨ls⟩</think>So.",
        reasoning="`a⟨ls⟩",
        content="So.",
        codes="quoted_call",
        in_reasoning=True,
        about=["⟨ls⟩"],
    ),
    "qwen3: a call in a fence, and the closer of no reasoning": kept_as_text(
        "```\n⟨ls⟩</think>\n```", "quoted_call", about=["\n⟨ls⟩"]
    ),
    "qwen3: a call in quotes, and the closer of no reasoning": kept_as_text(
        '"a⟨ls⟩</think>"', "quoted_call", about=["⟨ls⟩"]
    ),
    "qwen3: a call, text and the closer": Case(
        "a⟨ls⟩b</think>", reasoning="a⟨ls⟩b", codes="quoted_call", in_reasoning=True, about=["⟨ls⟩"]
    ),
    "qwen3: an opener ends the reasoning": Case(
        "a<tool_call>",
        reasoning="a",
        content="<tool_call>",
        codes="unclosed_reasoning malformed_call",
        in_reasoning=True,
        about=[1, "<tool_call>"],
    ),
    "qwen3: a broken call casts no doubt from the reasoning": Case(
        '<tool_call>{"name": "put", "arguments": {"any": a}}</tool_call> No.</think>⟨ls⟩So.',
        LS,
        reasoning='<tool_call>{"name": "put", "arguments": {"any": a}}</tool_call> No.',
        content="So.",
        codes="quoted_call",
        in_reasoning=True,
    ),
    "qwen3: a stop token in the reasoning": Case(
        "a<|im_end|>\nb",
        reasoning="a",
        codes="ignored_text unclosed_reasoning",
        in_reasoning=True,
        about=["\nb", 13],
    ),
    "qwen3: a stop token and no reasoning": Case("<|im_end|>", in_reasoning=True),
    "qwen3: a slip in the reasoning": Case(
        "a<tool_call></think>",
        reasoning="a<tool_call>",
        codes="quoted_call",
        in_reasoning=True,
        about=["<tool_call>"],
    ),
    "minimax_m2: the prompt has written the opener's line break": Case(
        "\n\na</think>", reasoning="\n\na", in_reasoning=True
    ),
    "hunyuan_a13b: the answer's opener ends reasoning that has no closer": Case(
        "a\n<answer>\n<tool_calls>[⟨json⟩]</tool_calls>So.",
        FIND,
        reasoning="a\n",
        content="So.",
        codes="unclosed_reasoning",
        in_reasoning=True,
        about=[2],
    ),
    "hunyuan_a13b: the answer's opener and a call, before the closer": Case(
        "a\n<answer>\n<tool_calls>[⟨json⟩]</tool_calls>No.\n</think>\n<answer>\nSo.",
        reasoning="a\n<answer>\n<tool_calls>[⟨json⟩]</tool_calls>No.",
        content="So.",
        codes="quoted_call",
        in_reasoning=True,
        about=["<tool_calls>[⟨json⟩]</tool_calls>"],
    ),
    "kimi_k3: the answer's opener ends the reasoning": Case(
        "a‹response›b",
        reasoning="a",
        content="b",
        codes="unclosed_reasoning",
        in_reasoning=True,
        about=[1],
    ),
    "kimi_k3: the answer's closer ends the reasoning, which is also the answer": Case(
        "a‹/response›",
        reasoning="a",
        content="a",
        codes="unclosed_reasoning",
        in_reasoning=True,
        about=[1],
    ),
    "kimi_k3: an opener and a control": kept_as_text("‹tools›‹", says="a call such as"),
    "gemma4: a channel with no label": Case("<|channel>a<channel|>b", reasoning="a", content="b"),
    "gemma4: a channel's opener after text": Case(
        "a<|channel>", content="a", codes="stray_marker", about=["<|channel>"]
    ),
    "gemma4: a mention of a call in the reasoning": Case(
        "<|tool_call>\n`a`<channel|>⟨ls⟩", LS, reasoning="<|tool_call>\n`a`", in_reasoning=True
    ),
    "gemma4: reopened reasoning mentions a call": Case(
        "a<|channel>thought\nUse <|tool_call> so.<channel|>b",
        reasoning="Use <|tool_call> so.",
        content="ab",
    ),
    "gemma4: a call ends reopened reasoning": Case(
        "a<|channel>thought\nb⟨ls⟩", LS, reasoning="b", content="a", codes="unclosed_reasoning"
    ),
    "gemma4: a call and text stay in reopened reasoning": Case(
        "a<|channel>thought\nb⟨ls⟩c",
        reasoning="b⟨ls⟩c",
        content="a",
        codes="quoted_call unclosed_reasoning",
        about=["⟨ls⟩", 54],
    ),
    "gemma4: a draft in reopened reasoning, and an answer": Case(
        "a<|channel>thought\nb⟨ls⟩<channel|>c", reasoning="b⟨ls⟩", content="ac", codes="quoted_call"
    ),
    "gpt_oss: the opener of the prompt again": Case(
        "⟨analysis⟩a⟨next⟩⟨final⟩b", reasoning="a", content="b", in_reasoning=True
    ),
    "gpt_oss: a stop token before any message": Case(
        "<|return|>⟨final⟩a", codes="ignored_text", about=["⟨final⟩a"]
    ),
    "gpt_oss: a header with no name": kept_as_text("to=functions."),
    "gpt_oss: a call's header ends the reasoning": Case(
        "a\nto=functions.ls⟨body⟩{}",
        LS,
        reasoning="a",
        codes="unclosed_reasoning",
        in_reasoning=True,
        about=[2],
    ),
    "gpt_oss: a call's header ends the reasoning, and text follows": Case(
        "a\nto=functions.ls⟨body⟩{} So.",
        reasoning="a",
        content="to=functions.ls⟨body⟩{} So.",
        codes="unclosed_reasoning malformed_call",
        in_reasoning=True,
        about=[2, "to=functions.ls⟨body⟩{} So."],
    ),
    "gpt_oss: a call in a fence of the reasoning, then a real one": Case(
        "```\n to=functions.put⟨body⟩{}\n```⟨next⟩ to=functions.ls⟨body⟩{}",
        LS,
        reasoning="```\n to=functions.put⟨body⟩{}\n```",
        codes="quoted_call",
        in_reasoning=True,
        about=["\n to=functions.put⟨body⟩{}"],
    ),
    "gpt_oss: the answer's header ends the reasoning": Case(
        "a⟨final⟩b",
        reasoning="a",
        content="b",
        codes="unclosed_reasoning",
        in_reasoning=True,
        about=[1],
    ),
    "gpt_oss: a message lacks its closer": Case(
        "⟨final⟩a<|start|>assistant to=functions.ls⟨body⟩{}", LS, content="a"
    ),
    "gpt_oss: a message lacks its closer, and text follows the call": Case(
        "⟨final⟩a<|start|>assistant to=functions.ls⟨body⟩{} So.",
        content="a to=functions.ls⟨body⟩{} So.",
        codes="malformed_call",
        about=[" to=functions.ls⟨body⟩{} So."],
    ),
    "gpt_oss: a closer after a space, and text follows the call": Case(
        "⟨final⟩a ⟨next⟩ to=functions.ls⟨body⟩{} So.",
        content="a  to=functions.ls⟨body⟩{} So.",
        codes="malformed_call",
        about=[" to=functions.ls⟨body⟩{} So."],
    ),
    "gpt_oss: a closer in code, then a call": Case(
        "⟨final⟩`a⟨next⟩ to=functions.ls⟨body⟩{}", LS, content="`a"
    ),
    "gpt_oss: a closer and a header in code, then a call and text": Case(
        "⟨final⟩`a⟨next⟩⟨final⟩b`⟨next⟩ to=functions.ls⟨body⟩{} So.",
        content="`a⟨next⟩⟨final⟩b` to=functions.ls⟨body⟩{} So.",
        codes="malformed_call",
        about=[" to=functions.ls⟨body⟩{} So."],
    ),
    "gpt_oss: a broken call before a stop token": Case(
        'to=functions.put⟨body⟩{"any": <|call|>',
        content='to=functions.put⟨body⟩{"any": ',
        codes="malformed_call",
    ),
    "gpt_oss: a call with a broken value, then a whole one": Case(
        'to=functions.put⟨body⟩{"any": a}<|start|>assistant to=functions.ls⟨body⟩{}',
        LS,
        content='to=functions.put⟨body⟩{"any": a}',
        codes="malformed_call",
    ),
    "gpt_oss: a header in open code breaks": Case(
        "⟨final⟩```\n⟨next⟩ to=functions.",
        content="```\n to=functions.",
        codes="malformed_call",
        about=[" to=functions."],
    ),
    "muse: a message with no header ends the turn": Case(
        "a<|eom|>", content="a", codes="missing_opener"
    ),
    "muse: a header with no name, and a whole call": Case(
        (
            'to=<atem:function_calls>\n<atem:invoke name="ls">\n</atem:invoke>\n'
            "</atem:function_calls>"
        ),
        LS,
        content="to=<atem:function_calls>\n",
        codes="malformed_call",
    ),
    "muse: a message's call lacks its closers": Case(
        'to=ls<|message|><atem:function_calls>\n<atem:invoke name="ls">',
        LS,
        codes="missing_closer missing_closer",
    ),
    "beam: a header is cut": Case(
        "to=put<|channel|>analysis <|constrain|>xml\na",
        codes="truncated_call",
        finish_reason="length",
    ),
    "inkling: the opener of the prompt again": Case(
        "<|content_thinking|>a<|end_message|>", reasoning="a", in_reasoning=True
    ),
    "inkling: a fence is left open": Case(
        "<|content_text|>```\na<|end_message|>", content="```\na"
    ),
    "inkling: a message lacks its closer, and text follows the call": Case(
        (
            '<|content_text|>a<|message_model|>ls<|content_invoke_tool_json|>{"name":"ls"'
            ',"args":{}}b'
        ),
        content='a<|message_model|>ls<|content_invoke_tool_json|>{"name":"ls","args":{}}b',
        codes="quoted_call",
    ),
}


@each_case(CASES)
def test_case(case, request):
    check(case, request)
