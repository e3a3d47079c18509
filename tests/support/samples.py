"""Each format's turn with the same reasoning, content and calls, as its template writes it."""

import re

from tests.support.checks import tool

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


def turn_of(name):
    """The reasoning, content and calls of a sample. Not every format has all three."""
    text = SAMPLES[name]
    reasoning, content = (part if part in text else None for part in ("Plan.", "Ok."))
    return reasoning, content, CALLS if "find" in text else []


FIND_JSON, SAVE_JSON = '{"q": "tea", "n": 2}', '{"o": {"a": {"b": 1}}}'
FIND = f'{{"name": "find", "arguments": {FIND_JSON}}}'
SAVE = f'{{"name": "save", "arguments": {SAVE_JSON}}}'
ARRAY = f"[{FIND}, {SAVE}]"
HERMES = f"<tool_call>\n{FIND}\n</tool_call>\n<tool_call>\n{SAVE}\n</tool_call>"
LLAMA = f"{FIND}; {SAVE}".replace("arguments", "parameters")
PYTHON = "[find(q=\"tea\", n=2), save(o={'a': {'b': 1}})]"
MISTRAL = f"[TOOL_CALLS]find[ARGS]{FIND_JSON}[TOOL_CALLS]save[ARGS]{SAVE_JSON}"
COHERE = (
    '<|START_ACTION|>[\n    {"tool_call_id": "0", "tool_name": "find", "parameters": '
    f'{FIND_JSON}}},\n    {{"tool_call_id": "1", "tool_name": "save", "parameters": {SAVE_JSON}}}'
    "\n]<|END_ACTION|>"
)
DEEPSEEK_V3 = (
    "Plan.</think>Ok.<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>find\n"
    f"```json\n{FIND_JSON}\n```<｜tool▁call▁end｜>\n<｜tool▁call▁begin｜>function<｜tool▁sep｜>"
    f"save\n```json\n{SAVE_JSON}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>"
)
DSML = (
    'Ok.\n\n<Đtool_calls>\n<Đinvoke name="find">\n<Đparameter name="q" string="true">tea'
    '</Đparameter>\n<Đparameter name="n" string="false">2</Đparameter>\n</Đinvoke>\n'
    '<Đinvoke name="save">\n<Đparameter name="o" string="false">{"a": {"b": 1}}</Đparameter>\n'
    "</Đinvoke>\n</Đtool_calls>"
)
QWEN_XML = (
    "<tool_call>\n<function=find>\n<parameter=q>\ntea\n</parameter>\n<parameter=n>\n2\n"
    "</parameter>\n</function>\n</tool_call>\n<tool_call>\n<function=save>\n<parameter=o>\n"
    '{"a": {"b": 1}}\n</parameter>\n</function>\n</tool_call>'
)
GLM_LINES = (
    "<tool_call>find\n<arg_key>q</arg_key>\n<arg_value>tea</arg_value>\n<arg_key>n</arg_key>\n"
    "<arg_value>2</arg_value>\n</tool_call>\n<tool_call>save\n<arg_key>o</arg_key>\n"
    '<arg_value>{"a": {"b": 1}}</arg_value>\n</tool_call>'
)
GLM = GLM_LINES.replace("\n", "")
INVOKES = (
    '<invoke name="find">\n<parameter name="q">tea</parameter>\n<parameter name="n">2</parameter>\n'
    '</invoke>\n<invoke name="save">\n<parameter name="o">{"a": {"b": 1}}</parameter>\n</invoke>\n'
)


def same(names, text):
    return dict.fromkeys(names.split(), text)


def prefixed(prefix, text):
    """The text with a prefix on the name of each tag."""
    return re.sub("</?", rf"\g<0>{prefix}", text)


def plamo(text):
    text = re.sub(r"<(\w+)>", r"<|plamo:begin_\1:plamo|>", text)
    return re.sub(r"</(\w+)>", r"<|plamo:end_\1:plamo|>", text)


# Each starts where the prompt has opened the reasoning, if the format has any.
SAMPLES = {
    **same("hermes qwen3 trinity holo2", f"Plan.\n</think>\n\nOk.\n{HERMES}"),
    "ripple": f"Plan.\n</think>\nOk.\n{HERMES}",
    "granite4": f"Ok.\n{HERMES}",
    "longcat": "Ok.\n" + prefixed("longcat_", HERMES),
    "ernie45": f"Plan.\n</think>\n<response>\nOk.\n</response>\n{HERMES}",
    "internlm": (
        f"Plan.</think>Ok.<|action_start|><|plugin|>\n{FIND}<|action_end|>"
        f"<|action_start|><|plugin|>\n{SAVE}<|action_end|>"
    ).replace("arguments", "parameters"),
    "ergo": f"Plan.<ctrl2>Ok.<ctrl3>{FIND}<ctrl4><ctrl3>{SAVE}<ctrl4>".replace(" ", ""),
    "minimax_m1": f"Plan.\n</think>\n\n<tool_calls>\n{FIND}\n{SAVE}\n</tool_calls>",
    "nemotron_json": f"Plan.\n</think>\n\nOk.\n\n<TOOLCALL>{ARRAY}</TOOLCALL>",
    "apriel": f"Plan.\n[BEGIN FINAL RESPONSE]\nOk.\n<tool_calls>{ARRAY}</tool_calls>\n",
    "llama3_function": (
        f"Ok.<function=find>{FIND_JSON}</function><function=save>{SAVE_JSON}</function>"
    ),
    "solar_open": (
        "Plan.<|end|><|begin|>assistant<|tool_calls|><|tool_call:begin|>a1b2c3d4e5<|tool_call:name|>"
        f"find<|tool_call:args|>{FIND_JSON}<|tool_call:end|><|tool_call:begin|>f6g7h8i9j0"
        f"<|tool_call:name|>save<|tool_call:args|>{SAVE_JSON}<|tool_call:end|>"
    ),
    "sarashina": f"Ok.<|tool_calls|>{ARRAY}".replace('"', "'"),
    "granite_20b_fc": f"<function_call> {FIND}\n<function_call> {SAVE}",
    "gigachat3": f"Ok.<|function_call|>{FIND}<|function_call|>{SAVE}",
    **same("llama3_json llama4_json", LLAMA),
    **same("pythonic llama4_pythonic", PYTHON),
    **same("cohere_command3 cohere_command4", f"Plan.<|END_THINKING|>{COHERE}"),
    "apertus": (
        f'Plan.<|inner_suffix|>Ok.<|tools_prefix|>[{{"find": {FIND_JSON}}}, '
        f'{{"save": {SAVE_JSON}}}]<|tools_suffix|>'
    ),
    "hunyuan_a13b": f"Plan.\n</think>\n<answer>\n<tool_calls>{ARRAY}</tool_calls>\n</answer>",
    "granite": f"Plan.Here is my response:Ok.<|tool_call|>{ARRAY}",
    "phi4_mini_json": f"functools{ARRAY}",
    "xlam": f"Plan.</think>{ARRAY}",
    "mistral": f"Plan.[/THINK]Ok.{MISTRAL}",
    "mistral_v11": f"Plan.</think>Ok.{MISTRAL}",
    "mistral_v3": f"Ok.[TOOL_CALLS] {ARRAY}",
    **same("deepseek_v3 deepseek_r1", DEEPSEEK_V3),
    "deepseek_v31": (
        "Plan.</think>Ok.<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>find<｜tool▁sep｜>"
        f"{FIND_JSON}<｜tool▁call▁end｜><｜tool▁call▁begin｜>save<｜tool▁sep｜>{SAVE_JSON}"
        "<｜tool▁call▁end｜><｜tool▁calls▁end｜>"
    ),
    "deepseek_v4": "Plan.</think>" + dsml(DSML),
    "deepseek_v41": "Plan.</think>" + dsml(DSML.replace("Đ", "Đ ").replace("tool_", "")),
    **same("gigachat35 gigachat4", "Plan.</think>\n\n" + DSML.replace("Đ", "｜GCML｜")),
    "plamo3": plamo(
        "Plan.</think>Ok.<tool_requests><tool_request><tool_name>find</tool_name><tool_arguments>"
        f"<|plamo:constrain|>json<|plamo:msg|>{FIND_JSON}</tool_arguments></tool_request>"
        "<tool_request><tool_name>save</tool_name><tool_arguments><|plamo:constrain|>json"
        f"<|plamo:msg|>{SAVE_JSON}</tool_arguments></tool_request></tool_requests>"
    ),
    **same("qwen3_coder qwen35 qwen36 qwen4", f"Plan.\n</think>\n\nOk.\n\n{QWEN_XML}"),
    "nemotron_v3": f"Plan.\n</think>\nOk.\n{QWEN_XML}\n",
    "step3p5": "Plan.\n</think>\nOk." + QWEN_XML.replace("call>\n<tool", "call><tool"),
    "zaya": "Plan.\n</think>\n\nOk.\n\n" + f"{QWEN_XML}\n".replace("tool_call", "zyphra_tool_call"),
    "mimo": "Plan.</think>Ok." + QWEN_XML.replace("\n", ""),
    "seed_oss": (
        "Plan.</seed:think>\nOk.\n\n<seed:tool_call>\n<function=find>\n<parameter=q>tea</parameter>"
        "\n<parameter=n>2</parameter>\n</function>\n</seed:tool_call>\n<seed:tool_call>\n"
        "<function=save>\n<parameter=o>{'a': {'b': 1}}</parameter>\n</function>\n</seed:tool_call>"
    ),
    "glm45": f"Plan.</think>\nOk.\n{GLM_LINES}",
    **same("glm47 poolside_v1 flint spark25", f"Plan.</think>Ok.{GLM}"),
    "ling3": "Plan.</think>Ok.\n" + GLM_LINES.replace("value>\n<arg_key>", "value><arg_key>"),
    "iquest_q1": "Plan.</think>Ok." + GLM.replace("tool_call", "iquest_tool_call"),
    "xing4_0": "Plan.</think>Ok." + GLM.replace("arg_", "param_"),
    "k2_horizon": prefixed("ifm|", f"Plan.</think>Ok.<tool_calls>\n{GLM_LINES}\n</tool_calls>"),
    "hy_v3": "Plan.</think>Ok.<tool_calls>\n{}\n</tool_calls>".format(
        re.sub("find|save", r"\g<0><tool_sep>", GLM_LINES)
    ),
    "hy_v4": f"Plan.</think>Ok.<tool_calls>{GLM}</tool_calls>",
    "minimax_m2": f"Plan.\n</think>\n\nOk.\n<minimax:tool_call>\n{INVOKES}</minimax:tool_call>",
    "ernie55": f"Plan.</ernie:think>Ok.\n<ernie:tool_call>\n{INVOKES}</ernie:tool_call>",
    "step3": (
        "Plan.</think>Ok.<｜tool_calls_begin｜>\n<｜tool_call_begin｜>\nfunction<｜tool_sep｜>"
        '<steptml:invoke name="find"><steptml:parameter name="q">tea</steptml:parameter>'
        '<steptml:parameter name="n">2</steptml:parameter></steptml:invoke><｜tool_call_end｜>'
        '\n<｜tool_call_begin｜>\nfunction<｜tool_sep｜><steptml:invoke name="save">'
        '<steptml:parameter name="o">{"a": {"b": 1}}</steptml:parameter></steptml:invoke>'
        "<｜tool_call_end｜>\n<｜tool_calls_end｜>\n"
    ),
    "minicpm5": (
        'Plan.\n</think>\n\nOk.\n<function name="find"><param name="q">tea</param>'
        '<param name="n">2</param></function>\n<function name="save">'
        "<param name=\"o\">{'a': {'b': 1}}</param></function>"
    ),
    "lfm2": (
        "Plan.</think>Ok.<|tool_call_start|>[find(q='tea', n=2), "
        'save(o={"a": {"b": 1}})]<|tool_call_end|>'
    ),
    "olmo3": (
        'Plan.</think><function_calls>find(q="tea", n=2)\nsave(o={"a": {"b": 1}})</function_calls>'
    ),
    "gemma4": (
        'Plan.\n<channel|><|tool_call>call:find{n:2,q:<|"|>tea<|"|>}<tool_call|>'
        "<|tool_call>call:save{o:{a:{b:1}}}<tool_call|>Ok."
    ),
    "functiongemma": (
        "<start_function_call>call:find{n:2,q:<escape>tea<escape>}<end_function_call>"
        "<start_function_call>call:save{o:{a:{b:1}}}<end_function_call>"
    ),
    "gpt_oss": (
        "Plan.<|end|><|start|>assistant<|channel|>commentary<|message|>Ok.<|end|><|start|>assistant"
        f" to=functions.find<|channel|>commentary <|constrain|>json<|message|>{FIND_JSON}<|call|>"
        "<|start|>assistant to=functions.save<|channel|>commentary <|constrain|>json<|message|>"
        + SAVE_JSON
    ),
    "beam": (
        "Plan.<|end|><|start|>assistant to=find<|channel|>analysis <|constrain|>xml<|message|>"
        '<rfl:parameter name="q">\ntea\n</rfl:parameter>\n<rfl:parameter name="n">\n2\n'
        "</rfl:parameter><|end|><|start|>assistant to=save<|channel|>analysis <|constrain|>xml"
        '<|message|><rfl:parameter name="o">\n{"a": {"b": 1}}\n</rfl:parameter>'
    ),
    "muse": (
        "Plan.<|eom|><|start|>assistant to=commentary<|message|>Ok.<|eom|><|start|>assistant"
        ' to=find<|message|><atem:function_calls>\n<atem:invoke name="find">\n'
        '<atem:parameter name="q">tea</atem:parameter>\n<atem:parameter name="n">2</atem:parameter>'
        "\n</atem:invoke>\n</atem:function_calls><|eom|><|start|>assistant to=save<|message|>"
        '<atem:function_calls>\n<atem:invoke name="save">\n<atem:parameter name="o">{"a": {"b": 1}}'
        "</atem:parameter>\n</atem:invoke>\n</atem:function_calls>"
    ),
    "inkling": (
        "Plan.<|end_message|><|message_model|><|content_text|>Ok.<|end_message|><|message_model|>"
        'find<|content_invoke_tool_json|>{"name":"find","args":{"n":2,"q":"tea"}}<|end_message|>'
        '<|message_model|>save<|content_invoke_tool_json|>{"name":"save","args":{"o":{"a":{"b":1}}}}'
        "<|end_message|>"
    ),
    "kimi": "Plan.◁/think▷Ok.",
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
