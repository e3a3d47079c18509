"""Code, quotes and stop tokens in prose, and the calls that stand among them."""

from tests.support.parsing.corners import FIND, LS, check
from tests.support.parsing.tables import Case, each_case, kept_as_text

CASES = {
    "glm47: in quotes at the start": kept_as_text('"⟨ls⟩"', "quoted_call", about=["⟨ls⟩"]),
    "glm47: in curly quotes": kept_as_text("It says “a ⟨ls⟩” so.", "quoted_call", about=["⟨ls⟩"]),
    "glm47: in curly quotes, after a word": kept_as_text(
        "It says “a⟨ls⟩” so.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: after curly quotes": Case("It says “a”⟨ls⟩So.", LS, content="It says “a”So."),
    "glm47: on a quoted line, after a word": kept_as_text(
        "> a⟨ls⟩So.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: after a quoted line": Case("> a\nb⟨ls⟩So.", LS, content="> a\nbSo."),
    "glm47: in a fence of tildes, after a word": kept_as_text(
        "~~~\na⟨ls⟩\n~~~\nSo.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: on a new line of a fence of tildes": kept_as_text(
        "~~~\n⟨ls⟩\n~~~\nSo.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: after inline code": Case("`a`b⟨ls⟩So.", LS, content="`a`bSo."),
    "glm47: in inline code of the second paragraph": kept_as_text(
        "a\n\n`b⟨ls⟩`So.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: in double backticks": kept_as_text("``a⟨ls⟩``So.", "quoted_call", about=["⟨ls⟩"]),
    "glm47: two backticks open no fence": Case(
        "``\n\na⟨ls⟩\n``\nSo.", LS, content="``\n\na\n``\nSo."
    ),
    "glm47: a backtick in double backticks": Case("``a`b``c⟨ls⟩So.", LS, content="``a`b``cSo."),
    "glm47: three tildes under text open a fence": kept_as_text(
        "A\n~~~\n⟨ls⟩\n~~~\nSo.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: four tildes under text open a fence": kept_as_text(
        "A\n~~~~\n⟨ls⟩\n~~~~\nSo.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: five tildes under text open a fence": kept_as_text(
        "A\n~~~~~\n⟨ls⟩\n~~~~~\nSo.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: a fence of tildes that never closes": Case(
        "A\n~~~~~\n⟨ls⟩So.", LS, content="A\n~~~~~\nSo."
    ),
    "glm47: five tildes and a language open a fence": kept_as_text(
        "A\n~~~~~py\n⟨ls⟩\n~~~~~\nSo.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: five tildes under nothing open a fence": kept_as_text(
        "A\n\n~~~~~\n⟨ls⟩\n~~~~~\nSo.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: tildes in mid-line": Case("a ~~~\n⟨ls⟩\n~~~\nSo.", LS, content="a ~~~\n\n~~~\nSo."),
    "glm47: tildes on both sides of a word": Case("~~~a~~~\n⟨ls⟩So.", LS, content="~~~a~~~\nSo."),
    "glm47: tildes point at an error": Case("~~~^^\n⟨ls⟩So.", LS, content="~~~^^\nSo."),
    "glm47: tildes do not close backticks": kept_as_text(
        "```\n~~~\n⟨ls⟩\n```\nSo.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: a shorter fence does not close a longer": kept_as_text(
        "````\n```\n⟨ls⟩\n````\nSo.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: a fence with a language does not close one": kept_as_text(
        "```\n```py\na\n⟨ls⟩\n```\nSo.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: fences do not nest": Case(
        "```\n```py\na\n```\n⟨ls⟩\n```\nSo.", LS, content="```\n```py\na\n```\n\n```\nSo."
    ),
    "glm47: a closer too many opens a fence that never closes": Case(
        "```\n```py\na\n```\n```\n⟨ls⟩So.", LS, content="```\n```py\na\n```\n```\nSo."
    ),
    "glm47: a closed fence of tildes": Case("~~~\na\n~~~\n⟨ls⟩So.", LS, content="~~~\na\n~~~\nSo."),
    "glm47: a fence of Markdown closes as any other": Case(
        "```md\n```\n⟨ls⟩\n```\nSo.", LS, content="```md\n```\n\n```\nSo."
    ),
    "glm47: a closed fence of Markdown": Case(
        "```md\n```py\n```\nb\n\nc⟨ls⟩So.", LS, content="```md\n```py\n```\nb\n\ncSo."
    ),
    "glm47: a fence with more than a language": Case(
        "```md a b\n```\n⟨ls⟩So.", LS, content="```md a b\n```\nSo."
    ),
    "glm47: a quoted value opens no code": Case(
        '"<tool_call>find<arg_key>q</arg_key><arg_value>`</arg_value></tool_call>"\nb⟨ls⟩So.',
        LS,
        content=('"<tool_call>find<arg_key>q</arg_key><arg_value>`</arg_value></tool_call>"\nbSo.'),
        codes="quoted_call",
    ),
    "glm47: a broken call opens no code": Case(
        "<tool_call>{`</tool_call>b⟨ls⟩So.",
        LS,
        content="<tool_call>{`</tool_call>bSo.",
        codes="malformed_call",
        about=["<tool_call>{`</tool_call>"],
    ),
    "glm47: a closer after a quotation is kept": kept_as_text(
        '"⟨ls⟩"\nb</tool_call>', "quoted_call malformed_call", about=["⟨ls⟩", "</tool_call>"]
    ),
    "glm47: a closer after a broken call is kept": kept_as_text(
        "<tool_call>{</tool_call>b</tool_call>",
        "malformed_call malformed_call",
        about=["<tool_call>{</tool_call>", "</tool_call>"],
    ),
    "glm47: a fence, a call and a stop token": Case(
        "```\n⟨ls⟩\n```<|endoftext|>", LS, codes="fenced_call"
    ),
    "glm47: a fence's run on the next line closes no inline code": Case(
        "`a⟨ls⟩\n```", LS, content="`a\n```"
    ),
    "glm47: a stop token in a fence, and a call after it": kept_as_text(
        "```\n<|endoftext|>\n⟨ls⟩", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: a stop token in a closed fence, and a call in quotes": Case(
        '```\n<|endoftext|>\n```\n"⟨ls⟩', LS, content='```\n<|endoftext|>\n```\n"'
    ),
    "glm47: a stop token in a sentence": kept_as_text("It is <|endoftext|> here.", ""),
    "glm47: a stop token in quotes": kept_as_text("“So<|endoftext|>” here.", ""),
    "glm47: a stop token after a word, and a sentence": Case(
        "So<|endoftext|> here.", content="So", codes="ignored_text", about=[" here."]
    ),
    "glm47: a stop token after a space, and a line": Case(
        "So <|endoftext|>\nhere.", content="So ", codes="ignored_text", about=["\nhere."]
    ),
    "glm47: a quoted call is cut": Case(
        '"<tool_call>find<arg_key>q',
        content='"',
        codes="truncated_call",
        finish_reason="length",
        about=["<tool_call>find<arg_key>q"],
    ),
    "glm47: whitespace alone": kept_as_text("\n", ""),
    "glm47: whitespace before a cut": kept_as_text("a\n", "", finish_reason="length"),
    "mistral: a stop token that closes a tag": Case(
        "<s>a</s>b</s>c", content="<s>a</s>b", codes="ignored_text", about=["c"]
    ),
    "mistral: a stop token that closes nothing": Case(
        "a</s>\nb", content="a", codes="ignored_text", about=["\nb"]
    ),
    "mistral: a word after the opener": kept_as_text("Use [TOOL_CALLS] first.", ""),
    "mistral: the opener before a full stop": kept_as_text("Use [TOOL_CALLS].", ""),
    "hermes: whitespace that may lead a call, and a cut": kept_as_text(
        "a\n", "", finish_reason="length"
    ),
    "hermes: a call after a broken one with no values": Case(
        '<tool_call>{"name": a}</tool_call>⟨ls⟩So.',
        LS,
        content='<tool_call>{"name": a}</tool_call>So.',
        codes="malformed_call",
        about=['<tool_call>{"name": a}</tool_call>'],
    ),
    "hermes: a call after a broken value": kept_as_text(
        '<tool_call>{"name": "put", "arguments": {"any": a}}</tool_call>⟨ls⟩So.',
        "malformed_call quoted_call",
    ),
    "hermes: a broken call in quotes, then a slip": Case(
        '"<tool_call>a</tool_call>"\n<tool_call></think>⟨json⟩</tool_call>',
        FIND,
        content='"<tool_call>a</tool_call>"',
        codes="quoted_call stray_marker",
        about=["<tool_call>a</tool_call>", "</think>"],
    ),
    "hermes: a slip in quotes is not repaired": kept_as_text(
        '"<tool_call></think>⟨json⟩</tool_call>"',
        "quoted_call",
        about=["<tool_call></think>⟨json⟩</tool_call>"],
    ),
    "hermes: a broken call before a stop token": Case(
        '<tool_call>{"name": "find", "arguments": {"q": "a<|im_end|>',
        content='<tool_call>{"name": "find", "arguments": {"q": "a',
        codes="malformed_call",
    ),
    "qwen3_coder: a tag that closes nothing, before any call": kept_as_text("</function>a", ""),
    "qwen3_coder: a tag that closes nothing is the whole turn": Case(
        "</function>", codes="stray_marker"
    ),
    "qwen3_coder: a tag that closes nothing, after a call and between words": Case(
        "⟨ls⟩a</function>b", LS, content="a</function>b"
    ),
    "qwen3_coder: a tag that closes nothing ends the turn, after a call and a word": Case(
        "⟨ls⟩a</function>", LS, content="a", codes="stray_marker", about=["</function>"]
    ),
    "qwen3_coder: a closer with a slip is refused": kept_as_text(
        "<tool_call>\n<function=ls>\n</function>\n</function>So.", recovery="none"
    ),
    "qwen3_coder: a section that is not closed": kept_as_text(
        "<tool_call>\n<function=ls>\n</function>", recovery="none", says="the closer of the calls"
    ),
}


@each_case(CASES)
def test_case(case, request):
    check(case, request)
