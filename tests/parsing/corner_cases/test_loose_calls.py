"""What eager recovery reads, and calls that are only attempted."""

from tests.support.parsing.corners import FIND, LS, check
from tests.support.parsing.tables import Case, each_case, kept_as_text

CASES = {
    "hermes: an escape that JSON lacks": Case(
        '<tool_call>{"name": "find", "arguments": {"q": "\\d+ a\\nb \\/"}}</tool_call>',
        ("find", {"q": "\\d+ a\nb /"}),
        codes="loose_json",
        recovery="eager",
        about=['{"name": "find", "arguments": {"q": "\\d+ a\\nb \\/"}}'],
    ),
    "hermes: an escape that JSON lacks, and a unicode escape": Case(
        '<tool_call>{"name": "find", "arguments": {"q": "\\d\\u0041"}}</tool_call>',
        ("find", {"q": "\\dA"}),
        codes="loose_json",
        recovery="eager",
        about=['{"name": "find", "arguments": {"q": "\\d\\u0041"}}'],
    ),
    "hermes: Python's quotes and a backspace": Case(
        "<tool_call>{'name': 'find', 'arguments': {'q': 'a\\b\\n'}}</tool_call>",
        ("find", {"q": "a\x08\n"}),
        codes="loose_json",
        recovery="eager",
        about=["{'name': 'find', 'arguments': {'q': 'a\\b\\n'}}"],
    ),
    "hermes: braces doubled": Case(
        '<tool_call>{{"name": "ls", "arguments": {}}}</tool_call>',
        LS,
        codes="loose_json",
        recovery="eager",
        about=['{{"name": "ls", "arguments": {}}}'],
    ),
    "hermes: loose JSON with an undeclared argument": Case(
        '<tool_call>{"name": "find", "arguments": {"q": "a", "k": 1,}}</tool_call>',
        ("find", {"q": "a", "k": 1}),
        codes="loose_json",
        recovery="eager",
        about=['{"name": "find", "arguments": {"q": "a", "k": 1,}}'],
    ),
    "hermes: with no tools, loose JSON fits no schema": kept_as_text(
        "<tool_call>{'name': 'ls', 'arguments': {}}</tool_call>", recovery="eager", tools=None
    ),
    "hermes: with no tools, a name is taken as it is": Case(
        '<tool_call>{"name": "functions.ls", "arguments": {}}</tool_call>',
        ("functions.ls", {}),
        recovery="eager",
        tools=None,
    ),
    "hermes: a loose name, and arguments that do not fit": kept_as_text(
        '<tool_call>{"name": "functions.find", "arguments": {"q": 1}}</tool_call>',
        "inexact_name malformed_call",
        recovery="eager",
        says="fit the tool's schema",
    ),
    "hermes: a loose name in loose JSON": Case(
        "<tool_call>{'name': 'functions.ls', 'arguments': {}}</tool_call>",
        LS,
        codes="loose_json inexact_name",
        recovery="eager",
    ),
    "hermes: a slip, and arguments that do not fit": Case(
        '<tool_call>{"name": "find", "arguments": {"q": 1}}}</tool_call>',
        ("find", {"q": 1}),
        codes="stray_marker",
        about=["}"],
    ),
    "hermes: the arguments as a string, which do not fit": Case(
        '<tool_call>{"name": "find", "arguments": "{\\"q\\": 1}"}</tool_call>',
        ("find", {"q": 1}),
        codes="arguments_as_string",
        about=['"{\\"q\\": 1}"'],
    ),
    "hermes: a string that is only the start of the arguments": kept_as_text(
        '<tool_call>{"name": "find", "arguments": "{\\"q\\": \\"a\\""}}</tool_call>'
    ),
    "glm47: with no tools, a lost marker is put back": Case(
        "<tool_call>find<arg_key>q</arg_key>a</arg_value></tool_call>",
        FIND,
        codes="missing_marker",
        tools=None,
        about=[35],
    ),
    "glm47: with no tools, a stray marker after the name": Case(
        "<tool_call>find</arg_value><arg_key>q</arg_key><arg_value>a</arg_value></tool_call>",
        FIND,
        codes="stray_marker",
        tools=None,
        about=["</arg_value>"],
    ),
    "glm47: a stray marker after the name": Case(
        "<tool_call>find</arg_value><arg_key>q</arg_key><arg_value>a</arg_value></tool_call>",
        FIND,
        codes="stray_marker",
        about=["</arg_value>"],
    ),
    "glm47: a stray marker before a value's opener": Case(
        "<tool_call>put<arg_key>some</arg_key></think><arg_value>a</arg_value></tool_call>",
        ("put", {"some": "a"}),
        codes="stray_marker",
        about=["</think>"],
    ),
    "glm47: a repair would leave markup in a value": kept_as_text(
        "<tool_call>find<arg_key>q</arg_key>a<arg_key>b</arg_value></tool_call>"
    ),
    "glm47: another family's tags": Case(
        "So. <function=find><parameter=q>a</parameter></function>",
        FIND,
        content="So. ",
        codes="foreign_call",
        recovery="eager",
        about=["<function=find><parameter=q>a</parameter></function>"],
    ),
    "glm47: an invoke tag": Case(
        'So. <invoke name="ls"></invoke>',
        LS,
        content="So. ",
        codes="foreign_call",
        recovery="eager",
        about=['<invoke name="ls"></invoke>'],
    ),
    "glm47: a list of calls in tools tags": Case(
        "So. <tools>[⟨json⟩]</tools>",
        FIND,
        content="So. ",
        codes="foreign_call",
        recovery="eager",
        about=["<tools>[⟨json⟩]</tools>"],
    ),
    "glm47: a fenced call ends the turn": Case(
        "So.\n```json\n⟨json⟩\n```",
        FIND,
        content="So.\n",
        codes="foreign_call",
        recovery="eager",
        about=["```json\n⟨json⟩\n```"],
    ),
    "glm47: a name alone, after text": Case(
        'So.\n{"name": "ls"}\n\n',
        LS,
        content="So.\n",
        codes="foreign_call",
        recovery="eager",
        about=['{"name": "ls"}\n\n'],
    ),
    "glm47: a call of two paragraphs": Case(
        '{"name": "find",\n\n"arguments": {"q": "a"}}', FIND, codes="foreign_call", recovery="eager"
    ),
    "glm47: Python's call": Case(
        'find(q="a\\n")', ("find", {"q": "a\n"}), codes="foreign_call", recovery="eager"
    ),
    "glm47: a bare call, then prose": kept_as_text(
        "⟨json⟩\n\nSo.", "unmarked_call", recovery="eager", about=["find"]
    ),
    "glm47: a bare call that is closed, then a whole one": Case(
        "So. ⟨json⟩</tool_call>⟨ls⟩",
        FIND,
        LS,
        content="So. ",
        codes="foreign_call",
        recovery="eager",
        about=["⟨json⟩</tool_call>"],
    ),
    "glm47: a bare call, then a whole one": Case(
        "So. ⟨json⟩\n⟨ls⟩",
        LS,
        content="So. ⟨json⟩\n",
        codes="unmarked_call",
        recovery="eager",
        about=["find"],
    ),
    "glm47: a bare call after reasoning that left a fence open": Case(
        "```\n</think>So. ⟨json⟩",
        FIND,
        reasoning="```\n",
        content="So. ",
        codes="foreign_call",
        recovery="eager",
        in_reasoning=True,
        about=["⟨json⟩"],
    ),
    "glm47: a bare call that does not fit": kept_as_text(
        'So. {"name": "find", "arguments": {"q": 1}}',
        "unmarked_call",
        recovery="eager",
        about=["find"],
    ),
    "glm47: with no tools, a bare call is text": kept_as_text(
        "⟨json⟩", "", recovery="eager", tools=None
    ),
    "glm47: with an empty list of tools, a name alone is a call": Case(
        "<tool_call>ls</tool_call>", LS, codes="unknown_tool", tools=[]
    ),
    "glm47: a mention of a call to no tool": kept_as_text(
        "Use <tool_call>lose</tool_call> so.", about=["</tool_call>"]
    ),
    "hermes: another family's tags without their closer": Case(
        "<tool_call>find<arg_key>q</arg_key><arg_value>a</arg_value></tool_call>",
        FIND,
        codes="foreign_call",
        recovery="eager",
        about=["find<arg_key>q</arg_key><arg_value>a</arg_value>"],
    ),
    "kimi_k3: a bare call ends the answer": Case(
        "‹response›⟨json⟩‹/response›‹/message›",
        FIND,
        codes="foreign_call",
        recovery="eager",
        about=["⟨json⟩"],
    ),
    "kimi_k2: with no tools, a marker twice": Case(
        "⟨calls⟩⟨call⟩functions.ls:0⟨args⟩⟨args⟩{}⟨/call⟩⟨/calls⟩",
        LS,
        codes="stray_marker",
        tools=None,
        about=["⟨args⟩"],
    ),
    "kimi_k2: brackets are no call": kept_as_text("⟨calls⟩[]⟨/calls⟩", recovery="eager"),
    "pythonic: a cut word is text": kept_as_text(
        "find(", "", recovery="eager", finish_reason="length"
    ),
    "deepseek_v32: an attempt as JSON": kept_as_text(
        'So find{"q": "a"}', "unmarked_call", about=["find"]
    ),
    "deepseek_v32: an attempt as Python": kept_as_text(
        'So find(q="a")', "unmarked_call", about=["find"]
    ),
    "deepseek_v32: an attempt with an undeclared key": kept_as_text('So find(k="a")', ""),
    "deepseek_v32: an attempt in a sentence": kept_as_text('So find(q="a") is it.', ""),
    "deepseek_v32: an attempt with its name in JSON": kept_as_text(
        '"find", "arguments": 1', "unmarked_call", about=["find"]
    ),
    "deepseek_v32: an attempt in tags": kept_as_text(
        "find<arg_key>q</arg_key>", "unmarked_call", about=["find"]
    ),
    "deepseek_v32: an attempt after closed code": kept_as_text(
        '`a` find{"q": "a"}', "unmarked_call", about=["find"]
    ),
    "deepseek_v32: an attempt in open code": kept_as_text('`find{"q": "a"}', ""),
    "deepseek_v32: the end of a longer word": kept_as_text('refind(q="a") re_find(q="a")', ""),
    "deepseek_v32: the start of a longer word": kept_as_text("<function=finder>", ""),
    "deepseek_v32: a method": kept_as_text('text.find(q="a")', ""),
    "deepseek_v32: the second mention is the attempt": kept_as_text(
        'find it: find(q="a")', "unmarked_call", about=["find"]
    ),
    "deepseek_v32: an attempt, then a call": Case(
        'find(q="a")\n\n⟨ls⟩', LS, content='find(q="a")', codes="unmarked_call", about=["find"]
    ),
    "gpt_oss: an attempt in the answer": Case(
        '⟨final⟩find(q="a")', content='find(q="a")', codes="unmarked_call", about=["find"]
    ),
    "gpt_oss: an attempt with no header": kept_as_text('find(q="a")', "missing_opener"),
    "gpt_oss: a marker after the arguments": Case(
        'to=functions.find⟨body⟩{"q": "a"}<|channel|>',
        FIND,
        codes="stray_marker",
        about=["<|channel|>"],
    ),
}


@each_case(CASES)
def test_case(case, request):
    check(case, request)
