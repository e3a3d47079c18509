"""Slips that could alter a key or a value give the right call or none."""

from tests.support.parsing.corners import FIND, check
from tests.support.parsing.tables import Case, each_case, kept_as_text


def put(arguments):
    return f"<tool_call>\n<function=put>\n{arguments}\n</function>\n</tool_call>"


def refused(text, **options):
    return kept_as_text(text, recovery="eager", **options)


def framed(text, value="a", **expected):
    return Case(text, ("put", {"text": value}), codes="ignored_text", **expected)


CASES = {
    "qwen3_coder: a closer twice after a blank value": refused(
        put("<parameter=text>\n \n</parameter></parameter>")
    ),
    "qwen3_coder: a closer twice after a tag": refused(
        put("<parameter=text>\n<b>a</b>\n</parameter></parameter>")
    ),
    "qwen3_coder: a tag's sign twice before a key": kept_as_text(
        put("<parameter==text>\na\n</parameter>")
    ),
    "glm47: a tag's sign twice before a key": kept_as_text(
        "<tool_call>put<arg_key>>text</arg_key><arg_value>a</arg_value></tool_call>"
    ),
    "qwen3_coder: a tag's sign twice before a value": kept_as_text(
        put("<parameter=text>>\nls -l\n</parameter>")
    ),
    "qwen3_coder: a tag's sign twice before a CRLF": kept_as_text(
        put("<parameter=text>> \r\nls -l\r\n</parameter>")
    ),
    "glm47: a value's first word stands for its opener's last character": refused(
        "<tool_call>put<arg_key>text</arg_key><arg_valueI am</arg_value></tool_call>"
    ),
    "glm47: a whole value stands for its opener's last character": refused(
        "<tool_call>put<arg_key>text</arg_key><arg_value5</arg_value></tool_call>"
    ),
    "gemma4: a value's first word stands for its quote's last character": refused(
        '<|tool_call>call:put{text:<|"|$ ls<|"|>}<tool_call|>'
    ),
    "gemma4: a plain quote may be what remains of a closing one": kept_as_text(
        '<|tool_call>call:put{any:<|"|>a",text:<|"|>b<|"|>}<tool_call|>'
    ),
    "qwen3_coder: a key runs into its value through a sign": kept_as_text(
        put("<parameter=text=a>\n</parameter>")
    ),
    "glm47: a key holds its value": kept_as_text(
        "<tool_call>put<arg_key>text:a</arg_key><arg_value></arg_value></tool_call>"
    ),
    "qwen3_coder: a value with no closer ends in another argument's element": kept_as_text(
        put("<parameter=text>\na\n<flag>true</flag>")
    ),
    "gpt_oss: the reasoning ends as a call does": Case(
        '⟨analysis⟩Go. to=functions.find json{"q":"a"}<|call|>',
        reasoning='Go. to=functions.find json{"q":"a"}',
        codes="unclosed_reasoning",
    ),
    "qwen3_coder: a value whose first line is that sign": Case(
        put("<parameter=text>\n>\na\n</parameter>"), ("put", {"text": ">\na"})
    ),
    "minimax_m3: a call's closer with no slash is no argument": Case(
        '§<tool_call>§<invoke name="put">§<text>a§</text>§<invoke>\n§</tool_call>',
        ("put", {"text": "a"}),
        codes="misspelt_marker",
    ),
    "mistral: a misspelt opener runs into the name": kept_as_text(
        '[TOOL_CALLS_find[ARGS]{"q": "a"}', "unmarked_call"
    ),
    "minicpm5: a quote twice before the name": kept_as_text(
        '<function name=""ls"></function>', "unmarked_call"
    ),
    "qwen3_coder: a key runs into its value": kept_as_text(
        put("<parameter=text\nnorth -> south\n</parameter>")
    ),
    "qwen3_coder: a key runs into its value, at eager": Case(
        put("<parameter=text\nnorth -> south\n</parameter>"),
        ("put", {"text": "north -> south"}),
        codes="misspelt_marker",
        recovery="eager",
    ),
    "qwen3_coder: a key runs into a tag of its value": kept_as_text(
        put("<parameter=text<b>a</b>\n</parameter>")
    ),
    "glm47: a key holds a line break": refused(
        "<tool_call>put<arg_key>a\nb</arg_key><arg_value>c</arg_value></tool_call>"
    ),
    "glm47: a key holds a tag": refused(
        "<tool_call>put<arg_key>a<b></arg_key><arg_value>c</arg_value></tool_call>"
    ),
    "qwen3_coder: spaces around a declared key": framed(
        put("<parameter= text >\na\n</parameter>"), about=[" text "]
    ),
    "glm47: spaces around a declared key": framed(
        "<tool_call>put<arg_key> text </arg_key><arg_value>a</arg_value></tool_call>"
    ),
    "qwen3_coder: spaces around another key are part of it": Case(
        put("<parameter= k >\na\n</parameter>"), ("put", {" k ": "a"})
    ),
    "qwen3_coder: spaces after a head": framed(
        put("<parameter=text>  \na\n</parameter>"), about=["  \n"]
    ),
    "qwen3_coder: CRLF throughout": framed(
        put("<parameter=text>\na\nb\n</parameter>").replace("\n", "\r\n"), "a\r\nb", about=["\r\n"]
    ),
    "qwen3_coder: a carriage return that is no framing": Case(
        put("<parameter=text>\na\r\n</parameter>"), ("put", {"text": "a\r"})
    ),
    "glm47: CRLF where the template writes no line break": Case(
        "<tool_call>put<arg_key>text</arg_key><arg_value>\r\na\r\n</arg_value></tool_call>",
        ("put", {"text": "\r\na\r\n"}),
    ),
    "qwen3_coder: a declared argument is not swallowed": Case(
        put("<parameter=text>\na\n<parameter=flag>\nTrue\n</parameter>"),
        ("put", {"text": "a", "flag": True}),
        codes="missing_closer",
    ),
    "hermes: the arguments are an empty list": refused(
        '<tool_call>{"name": "ls", "arguments": []}</tool_call>'
    ),
    "kimi_k2: the arguments are an empty list": refused(
        "⟨calls⟩⟨call⟩functions.ls:0⟨args⟩[]⟨/call⟩⟨/calls⟩"
    ),
    "pythonic: a path would be half decoded": refused(r'[find(q="C:\dir\new")]'),
    "pythonic: so would one with a space": refused(r'[find(q="C:\Program Files\test")]'),
    "pythonic: an unknown escape alone": Case(r'[find(q="\d+")]', ("find", {"q": r"\d+"})),
    "pythonic: an unknown escape, and a line break in another word": Case(
        r'[find(q="\d+ a\nb")]', ("find", {"q": "\\d+ a\nb"})
    ),
    "glm47: a value's closer after the call": refused("⟨find⟩ b</arg_value>"),
    "glm47: a value's closer after the next call": Case(
        "⟨find⟩⟨find⟩ b</arg_value>", FIND, content="⟨find⟩ b</arg_value>", codes="malformed_call"
    ),
    "qwen3_coder: a value's closer after the call ends the turn": refused(
        "⟨find⟩\nb\n</parameter>"
    ),
    "qwen3_coder: a value's closer after the call, and text": refused("⟨find⟩\nb\n</parameter>\nc"),
    "glm47: a value begins a call, and later text opens a value": refused(
        "<tool_call>put<arg_key>text</arg_key><arg_value><tool_call>a</arg_value></tool_call>"
        " b <arg_value> c</arg_value></tool_call>"
    ),
    "glm47: a cut follows the closers between quotes": Case(
        '<tool_call>put<arg_key>text</arg_key><arg_value>a = "</arg_value></tool_call>"\nb',
        codes="truncated_call",
        finish_reason="length",
    ),
    "glm47: a value's opener lacks its last character, or has a wrong one": refused(
        "<tool_call>put<arg_key>text</arg_key><arg_value|a</arg_value></tool_call>"
    ),
    "gemma4: a string begins with its quote and a brace": refused(
        '<|tool_call>call:put{text:<|"|><|"|>}<|"|>}<tool_call|>'
    ),
    "minimax_m3: a closer lacks its slash": kept_as_text(
        '§<tool_call>§<invoke name="put">§<text>a§<text>§</invoke>§</tool_call>'
    ),
    "lfm2: a string with loose quotes holds a call": Case(
        "<|tool_call_start|>[put(text='<|tool_call_start|>[find(q='a')]<|tool_call_end|>",
        content="<|tool_call_start|>[put(text='<|tool_call_start|>[find(q='a')]<|tool_call_end|>",
        codes="malformed_call",
    ),
    "glm47: prose after the call opens what it closes": Case(
        "⟨find⟩ <arg_value>b</arg_value>", FIND, content=" <arg_value>b</arg_value>"
    ),
    "glm47: prose after the call has the closer in code": Case(
        "⟨find⟩ Use `</arg_value>`.", FIND, content=" Use `</arg_value>`."
    ),
    "glm47: prose after the call mentions the closer": Case(
        "⟨find⟩ Use </arg_value> so.", FIND, content=" Use </arg_value> so."
    ),
}


@each_case(CASES)
def test_case(case, request):
    check(case, request)
