"""Each format's turn with the same reasoning, content and calls, as its template writes it."""

from support import tool

TOOLS = [
    tool("find", q="string", n="integer"),
    tool(
        "save",
        o={"type": "object", "properties": {"a": {"properties": {"b": {"type": "integer"}}}}},
    ),
]
CALLS = [("find", {"q": "tea", "n": 2}), ("save", {"o": {"a": {"b": 1}}})]


def m3(text):
    return text.replace("§", "]<]minimax[>[")


def k3(text):
    return text.replace("‹/", "<|close|>").replace("‹", "<|open|>").replace("›", "<|sep|>")


def dsml(text):
    return text.replace("Đ", "｜DSML｜")


# Each starts where the prompt has opened the reasoning.
SAMPLES = {
    "kimi_k3": k3(
        'Plan.‹/think›‹response›Ok.‹/response›‹tools›‹call tool="find" index="1"›'
        '‹argument key="q" type="string"›tea‹/argument›‹argument key="n" type="number"›2‹/argument›'
        '‹/call›‹call tool="save" index="2"›‹argument key="o" type="object"›{"a": {"b": 1}}'
        "‹/argument›‹/call›‹/tools›‹/message›"
    ),
    "minimax_m3": m3(
        'Plan.</mm:think>Ok.§<tool_call>\n§<invoke name="find">§<q>tea§</q>§<n>2§</n>§</invoke>\n'
        '§<invoke name="save">§<o>§<a>§<b>1§</b>§</a>§</o>§</invoke>\n§</tool_call>'
    ),
    "dots": (
        'Plan.\n</think>\n\nOk.\n<dots_function_call>\n<invoke name="find">\n<parameter name="q">\n'
        'tea\n</parameter>\n<parameter name="n">\n2\n</parameter>\n</invoke>\n'
        '</dots_function_call>\n<dots_function_call>\n<invoke name="save">\n<parameter name="o">\n'
        '{"a": {"b": 1}}\n</parameter>\n</invoke>\n</dots_function_call>'
    ),
    "kimi_k2": (
        "Plan.</think>Ok.<|tool_calls_section_begin|><|tool_call_begin|>functions.find:0"
        '<|tool_call_argument_begin|>{"q": "tea", "n": 2}<|tool_call_end|><|tool_call_begin|>'
        'functions.save:1<|tool_call_argument_begin|>{"o": {"a": {"b": 1}}}<|tool_call_end|>'
        "<|tool_calls_section_end|>"
    ),
    "deepseek_v32": dsml(
        'Plan.</think>Ok.\n\n<Đfunction_calls>\n<Đinvoke name="find">\n'
        '<Đparameter name="q" string="true">tea</Đparameter>\n'
        '<Đparameter name="n" string="false">2</Đparameter>\n</Đinvoke>\n<Đinvoke name="save">\n'
        '<Đparameter name="o" string="false">{"a": {"b": 1}}</Đparameter>\n</Đinvoke>\n'
        "</Đfunction_calls>"
    ),
}
