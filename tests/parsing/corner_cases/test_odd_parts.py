"""Names, keys, members and headers that are out of the ordinary."""

from tests.support.parsing.corners import FIND, LS, check
from tests.support.parsing.tables import Case, each_case, kept_as_text

CASES = {
    "dots: an empty string is kept, and an empty number left out": Case(
        (
            '<dots_function_call><invoke name="find"><parameter name="q">\n\n</parameter>'
            '<parameter name="n">\n\n</parameter></invoke></dots_function_call>'
        ),
        ("find", {"q": ""}),
        codes="empty_value",
        recovery="eager",
        about=["\n</parameter>"],
    ),
    "dots: a name in single quotes, and a key in none": Case(
        (
            "<dots_function_call><invoke name='find'><parameter name=q>a</parameter>"
            "</invoke></dots_function_call>"
        ),
        FIND,
    ),
    "dots: spaces around a name": Case(
        '<dots_function_call><invoke name=" ls "></invoke></dots_function_call>', LS
    ),
    "qwen3_coder: a name and a key in quotes": Case(
        (
            "<tool_call>\n<function=\"find\">\n<parameter='q'>\na\n</parameter>\n"
            "</function>\n</tool_call>"
        ),
        FIND,
    ),
    "qwen3_coder: a key with one quote": Case(
        ('<tool_call>\n<function=ls>\n<parameter="k>\na\n</parameter>\n</function>\n</tool_call>'),
        ("ls", {'"k': "a"}),
    ),
    "qwen3_coder: a head alone is an attempt": kept_as_text(
        "<function=put>", "unmarked_call", about=["put"]
    ),
    "glm47: a key in quotes keeps them": Case(
        '<tool_call>ls<arg_key>"k"</arg_key><arg_value>a</arg_value></tool_call>',
        ("ls", {'"k"': "a"}),
    ),
    "glm47: a value's tag in another's empty value": Case(
        (
            "<tool_call>put<arg_key>text</arg_key><arg_value><arg_key>any</arg_key>"
            "<arg_value>a</arg_value></tool_call>"
        ),
        ("put", {"text": "", "any": "a"}),
        codes="missing_closer",
        about=["<arg_key>any</arg_key><arg_value>"],
    ),
    "glm47: a closer in a key is refused": kept_as_text(
        "<tool_call>find<arg_key>q</q>a</arg_key><arg_value>a</arg_value></tool_call>"
    ),
    "glm47: no opener, and a name that is no tool": Case(
        "So lose<arg_key>k</arg_key><arg_value>a</arg_value></tool_call>",
        content="So lose<arg_key>k</arg_key><arg_value>a</arg_value>",
        codes="stray_marker",
        about=["</tool_call>"],
    ),
    "glm47: a call in the reasoning, then a fence": Case(
        "a⟨ls⟩\n```",
        reasoning="a⟨ls⟩\n```",
        codes="quoted_call unclosed_reasoning",
        in_reasoning=True,
        about=["⟨ls⟩", 30],
    ),
    "glm47: neither a shorter fence nor one with a language closes a fence": kept_as_text(
        "````md\n```\n````py\n⟨ls⟩\n````\nSo.", "quoted_call", about=["⟨ls⟩"]
    ),
    "glm47: a paragraph ends inline code": Case("`a\n\n`b`⟨ls⟩So.", LS, content="`a\n\n`b`So."),
    "glm47: a bare call after a paragraph that names no tool": Case(
        '{"a": 1}\n\n⟨json⟩',
        FIND,
        content='{"a": 1}\n\n',
        codes="foreign_call",
        recovery="eager",
        about=["⟨json⟩"],
    ),
    "glm47: a name alone, and a closer": Case(
        '{"name": "ls"}</tool_call>', LS, codes="foreign_call", recovery="eager"
    ),
    "hermes: loose JSON after text, and a closer": Case(
        "So. {'name': 'ls', 'arguments': {}}</tool_call>",
        LS,
        content="So. ",
        codes="foreign_call",
        recovery="eager",
        about=["{'name': 'ls', 'arguments': {}}</tool_call>"],
    ),
    "hermes: a member beside the name is nested too deep": kept_as_text(
        '<tool_call>{"name": "ls", "id": ⟨deep⟩, "arguments": {}}</tool_call>', "limit_exceeded"
    ),
    "hermes: a wrapper's string is nested too deep to read": Case(
        '<tool_call>{"name": "find", "arguments": {"input": "⟨deep⟩"}}</tool_call>',
        ("find", {"input": "⟨deep⟩"}),
    ),
    "hermes: a name that is a list, with no opener": kept_as_text('{"name": ["ls"]}', ""),
    "hermes: a raw line break after a backslash": kept_as_text(
        '<tool_call>{"name": "find", "arguments": {"q": "a\\\n"}}</tool_call>'
    ),
    "hermes: a raw line break in the name": kept_as_text(
        '<tool_call>{"name": "l\ns", "arguments": {}}</tool_call>'
    ),
    "hermes: a mistake at the start is quoted": kept_as_text(
        '<tool_call>{"name": "find", "arguments": {"q" "a"}}</tool_call>',
        says='found \'{"q" "a"}\'',
    ),
    "hermes: the arguments as a string, with no space": Case(
        '<tool_call>{"name": "find", "arguments":"{\\"q\\": \\"a\\"}"}</tool_call>',
        FIND,
        codes="arguments_as_string",
        about=['"{\\"q\\": \\"a\\"}"'],
    ),
    "llama3_json: a member that no call has comes first": kept_as_text(
        '{"age": 3, "name": "ls", "parameters": {}}', "", tools=None
    ),
    "llama3_json: two braces too many": Case(
        "⟨json⟩}}", FIND, codes="stray_marker stray_marker", about=["}", "}"]
    ),
    "llama3_json: a cut in what may be text": Case(
        '{"name": "Ada", "age', codes="truncated_call", finish_reason="length"
    ),
    "mistral: the marker of arguments after no name": kept_as_text(
        "[ARGS]", "", finish_reason="length"
    ),
    "mistral: a repair leaves the next call alone": Case(
        '[TOOL_CALLS]find[ARGS][ARGS]{"q": "a"}⟨ls⟩',
        FIND,
        LS,
        codes="stray_marker",
        about=["[ARGS]"],
    ),
    "mistral: a tool's name in a sentence after the opener": kept_as_text(
        "Use [TOOL_CALLS] ls now.", ""
    ),
    "gemma4: a head that is cut short": Case(
        "<|tool_call>1call", codes="truncated_call", finish_reason="length"
    ),
    "gemma4: two calls with no opener": Case(
        "call:ls{}<tool_call|>call:ls{}<tool_call|>",
        LS,
        LS,
        codes="missing_opener missing_opener",
        about=["call:ls", "call:ls"],
    ),
    "gemma4: reopened reasoning ends in a stop token": Case(
        "a<|channel>thought\nb<turn|>c",
        reasoning="b",
        content="a",
        codes="ignored_text unclosed_reasoning",
        about=["c", 28],
    ),
    "gemma4: a closer twice, and the end of reasoning": Case(
        "⟨ls⟩<tool_call|><channel|>",
        LS,
        codes="unclosed_reasoning stray_marker stray_marker",
        in_reasoning=True,
        about=[0, "<tool_call|>", "<channel|>"],
    ),
    "gemma4: round brackets": Case("<|tool_call>call:ls()<tool_call|>", LS),
    "pythonic: numbers in Python's other spellings": Case(
        '[put(any=0x1F, free={"k": 1_0})]', ("put", {"any": 31, "free": {"k": 10}})
    ),
    "pythonic: a call with no closer is whole at its bracket": Case(
        '<|python_start|>[find(q="a")', FIND, codes="missing_closer", tools=None
    ),
    "pythonic: an apostrophe before one letter": Case("[find(q='a'b')]", ("find", {"q": "a'b"})),
    "minicpm5: text between the head and a tag": kept_as_text(
        '<function name="find">(<param name="q">a</param></function>',
        "unmarked_call malformed_call",
        about=["find", "</function>"],
    ),
    "minicpm5: Python's list is nested too deep": kept_as_text(
        '<function name="put"><param name="list">[\'a\', ⟨deep⟩]</param></function>',
        "limit_exceeded",
    ),
    "minicpm5: a tag in a list, outside its strings": kept_as_text(
        '<function name="put"><param name="list">["a" <param name="k">b</param>]</param></function>'
    ),
    "minimax_m2: a head straight after a closer, and no closer": Case(
        (
            '<minimax:tool_call>\n<invoke name="put">\n<parameter name="any">a'
            '</parameter><parameter name="text">b\n</invoke>\n</minimax:tool_call>'
        ),
        ("put", {"any": "a", "text": "b"}),
        codes="missing_closer",
        about=["b\n</invoke>"],
    ),
    "minimax_m2: a name that ends in a slash": Case(
        '<minimax:tool_call><invoke name="ls/"></invoke></minimax:tool_call>', LS
    ),
    "minimax_m3: a string holds the element of another argument": Case(
        '§<tool_call>§<invoke name="find">§<q>§<n>2§</n>§</q>§</invoke>§</tool_call>',
        ("find", {"q": "§<n>2§</n>"}),
    ),
    "minimax_m3: a string holds a call with no closer of its own": kept_as_text(
        '§<tool_call>§<invoke name="find">§<q>a§<invoke name="ls">§</invoke>'
    ),
    "minimax_m3: a value holds a call's head and a tag": Case(
        (
            '§<tool_call>§<invoke name="put">§<any>a§<invoke name="ls">§<k>§</any>'
            "§</invoke>§</tool_call>"
        ),
        ("put", {"any": 'a§<invoke name="ls">§<k>'}),
    ),
    "minimax_m3: a boolean holds the closer of nothing": kept_as_text(
        '§<tool_call>§<invoke name="put">§<flag>a§</k>§</flag>§</invoke>§</tool_call>'
    ),
    "minimax_m3: a list's children may have any name": Case(
        (
            '§<tool_call>§<invoke name="put">§<some>§<item>1§</item>§<k>2§</k>§</some>'
            "§</invoke>§</tool_call>"
        ),
        ("put", {"some": ["1", "2"]}),
    ),
    "kimi_k3: the answer's closer in the reasoning, then a call": Case(
        'a‹/response›‹tools›‹call tool="ls" index="1"›‹/call›‹/tools›',
        LS,
        reasoning="a",
        content="a",
        codes="unclosed_reasoning",
        in_reasoning=True,
        about=[1],
    ),
    "kimi_k3: a stray closer after a call in the reasoning": Case(
        'a‹tools›‹call tool="ls" index="1"›‹/call›‹/tools›‹/tools›',
        LS,
        reasoning="a",
        codes="unclosed_reasoning stray_marker",
        in_reasoning=True,
        about=[1, "‹/tools›"],
    ),
    "gpt_oss: a later message with no header": Case(
        "⟨final⟩a⟨next⟩b", content="ab", codes="missing_opener", about=["b"]
    ),
    "gpt_oss: a closer after a space, and a message": Case(
        "⟨final⟩a ⟨next⟩⟨final⟩b", content="a b"
    ),
    "gpt_oss: code that a message leaves open does not quote later calls": Case(
        "⟨final⟩`a⟨next⟩⟨final⟩b⟨next⟩ to=functions.ls⟨body⟩{}<|call|>So.",
        LS,
        content="`ab",
        codes="ignored_text",
        about=["So."],
    ),
    "gpt_oss: code that holds a closer and a call": Case(
        "⟨final⟩`a⟨next⟩ to=functions.ls⟨body⟩{}<|call|>` So.",
        content="`a⟨next⟩ to=functions.ls⟨body⟩{}<|call|>` So.",
        codes="quoted_call",
    ),
    "gpt_oss: a broken value, a call and text": Case(
        ('to=functions.put⟨body⟩{"any": a}<|start|>assistant to=functions.ls⟨body⟩{}<|call|>So.'),
        content='to=functions.put⟨body⟩{"any": a} to=functions.ls⟨body⟩{}<|call|>So.',
        codes="malformed_call quoted_call",
    ),
    "gpt_oss: a stop token in an answer": Case(
        "⟨final⟩a<|return|>b", content="a", codes="ignored_text", about=["b"]
    ),
    "inkling: a call's header in the reasoning, and a cut": Case(
        'a<|content_invoke_tool_json|>{"name":"ls","args":{}}',
        reasoning="a",
        codes="truncated_call",
        in_reasoning=True,
        finish_reason="length",
        about=['<|content_invoke_tool_json|>{"name":"ls","args":{}}'],
    ),
    "muse: reasoning that leaves code open, then a call and text": Case(
        "`a<|eom|><|start|>assistant to=user<|message|>b<|eom|><|start|>assistant ⟨ls⟩So.",
        LS,
        reasoning="`a",
        content="bSo.",
        codes="missing_opener",
        in_reasoning=True,
        about=["So."],
    ),
}


@each_case(CASES)
def test_case(case, request):
    check(case, request)
