"""What models write beside the usual form, in formats that mark their calls with tags."""

import pytest

import toolwire
from tests.support.checks import parse, tool
from tests.support.parsing.tables import Case, each_case, kept_as_text

TOOLS = [tool("find", q="string", n="integer"), tool("save", o="object", a="array"), tool("now")]
FIND, BOTH, NOW = ("find", {"q": "tea"}), ("find", {"q": "tea", "n": 2}), ("now", {})
TEA = '{"q": "tea"}'
JSON = f'{{"name": "find", "arguments": {TEA}}}'


def found(value):
    return "find", {"q": value}


MISTRAL = {
    "no [ARGS]": Case(f"[TOOL_CALLS]find{TEA}", FIND),
    "spaces around tokens": Case(f"[TOOL_CALLS] find [ARGS] {TEA}", FIND),
    "text after a call": Case(f"[TOOL_CALLS]find[ARGS]{TEA}Done", FIND, content="Done"),
    "array": Case(f"[TOOL_CALLS] [{JSON}, {JSON}]", FIND, FIND),
    "id in an array": Case(f'[TOOL_CALLS] [{JSON[:-1]}, "id": "abcDEF123"}}]', FIND),
    "a space and no [ARGS]": Case(f"[TOOL_CALLS] find{TEA}", FIND),
    "object without its array": Case(f"[TOOL_CALLS]{JSON}", FIND),
    "marker in a string": Case(
        '[TOOL_CALLS]find[ARGS]{"q": "[TOOL_CALLS]now[ARGS]{}"}', found("[TOOL_CALLS]now[ARGS]{}")
    ),
    "mention": kept_as_text("The [TOOL_CALLS] token opens a call.", ""),
    "mention before an object": kept_as_text('Write [TOOL_CALLS] then {"a": 1}', ""),
    "arguments that are no object": kept_as_text('[TOOL_CALLS]find[ARGS]"tea"'),
    "no arguments": kept_as_text("[TOOL_CALLS]find[ARGS]"),
    "cut after whole arguments": Case(f"[TOOL_CALLS]find[ARGS]{TEA}", FIND, finish_reason="length"),
    "call in a thought": Case(
        "[THINK][TOOL_CALLS]now[ARGS]{}[/THINK]B",
        reasoning="[TOOL_CALLS]now[ARGS]{}",
        content="B",
        codes="quoted_call",
    ),
    "thought in plain tags": Case("<think>A</think>B", reasoning="A", content="B"),
    "the other closer in a thought": Case(
        "[THINK]A</think>A[/THINK]B", reasoning="A</think>A", content="B"
    ),
}


@each_case(MISTRAL)
def test_mistral(case):
    case.check("mistral", tools=TOOLS)


def test_mistral_keeps_the_id_that_the_model_wrote():
    turn = parse(f"[TOOL_CALLS]find[CALL_ID]abcDEF123[ARGS]{TEA}", "mistral")
    assert [call.id for call in turn.tool_calls] == ["abcDEF123"]


def test_mistral_gets_an_id_that_its_template_takes():
    (call,) = parse(f"[TOOL_CALLS]find[ARGS]{TEA}", "mistral").tool_calls
    assert (len(call.id), call.id.isalnum()) == (9, True)


def qwen(body, name="find"):
    return f"<tool_call>\n<function={name}>\n{body}</function>\n</tool_call>"


Q, N, END = "<parameter=q>\n", "<parameter=n>\n", "\n</parameter>\n"

QWEN_XML = {
    "empty value": Case(qwen(Q + END), found("")),
    "empty value with one newline": Case(qwen(Q + END[1:]), found("")),
    "indentation is data": Case(qwen(f"{Q}  a\n{END}"), found("  a\n")),
    "closers on the value's line": Case(qwen(f"{Q}tea{END[1:]}{N}2{END[1:]}"), BOTH),
    "tags inside a line": Case(
        qwen(f"{Q}a </parameter> <parameter=n> b{END}"), found("a </parameter> <parameter=n> b")
    ),
    "JSON under a string schema": Case(qwen(Q + TEA + END), found(TEA)),
    "Python's spelling": Case(
        qwen(f"<parameter=o>\n{{'z': [False, None]}}{END}", "save"),
        ("save", {"o": {"z": [False, None]}}),
    ),
    "quoted names": Case(qwen(f'<parameter="q">\ntea{END}', '"find"'), FIND),
    "no parameter closer": Case(qwen(f"{Q}tea\n{N}2{END}"), BOTH, codes="missing_closer"),
    "no function closer": Case(
        qwen(f"{Q}tea{END}").replace("</function>\n", ""), FIND, codes="missing_closer"
    ),
    "no wrapper": Case("<function=now>\n</function>", NOW, codes="missing_opener"),
    "no wrapper and no such tool": kept_as_text("<function=rm>\n</function>", ""),
    "two in one wrapper": Case(qwen("</function>\n<function=now>\n", "now"), NOW, NOW),
    "JSON for parameters": kept_as_text(qwen(TEA)),
}


@each_case(QWEN_XML)
def test_qwen_xml(case):
    case.check("qwen3_coder", tools=TOOLS)


KEY, PAIR = "<arg_key>q</arg_key>", "<arg_key>n</arg_key><arg_value>2</arg_value>"


def glm(value, rest=""):
    return f"<tool_call>find{KEY}<arg_value>{value}{rest}</tool_call>"


GLM = {
    "values are verbatim": Case(glm("\n 1 \n</arg_value>"), found("\n 1 \n")),
    "no arguments": Case("<tool_call>now</tool_call><tool_call>now\n</tool_call>", NOW, NOW),
    "call closer in a value": Case(glm("a</tool_call>b</arg_value>"), found("a</tool_call>b")),
    "value closer in a value": Case(glm("a</arg_value>b</arg_value>"), found("a</arg_value>b")),
    "no last value closer": Case(glm("tea"), FIND, codes="missing_closer"),
    "no value closer before a key": Case(glm("tea", PAIR), BOTH, codes="missing_closer"),
    "key without a value": kept_as_text(f"<tool_call>find{KEY}</tool_call>"),
    "stopped where an argument may be missing": kept_as_text(f"<tool_call>find{PAIR}"),
    "another format's body": kept_as_text(f"<tool_call>{JSON}</tool_call>"),
    "Python for tags": kept_as_text('<tool_call>find(q="tea")</tool_call>'),
    "mention": kept_as_text("Open with <tool_call> and a name.", ""),
}


@each_case(GLM)
@pytest.mark.parametrize("format", ["glm45", "glm47"])
def test_glm(format, case):
    case.check(format, tools=TOOLS, in_reasoning=False)


def cpm(value, key="q"):
    return f'<function name="find"><param name="{key}">{value}</param></function>'


MINICPM = {
    "closers in CDATA": Case(
        cpm("<![CDATA[a</param></function>\n]]>"), found("a</param></function>\n")
    ),
    "its own end in CDATA": Case(cpm("<![CDATA[a[b[0]]>1]]>"), found("a[b[0]]>1")),
    "empty CDATA": Case(cpm("<![CDATA[]]>"), found("")),
    "number in CDATA": Case(cpm("<![CDATA[2]]>", "n"), ("find", {"n": 2})),
    "CDATA inside a value": Case(cpm("a<![CDATA[b]]>"), found("a<![CDATA[b]]>")),
    "open CDATA": kept_as_text(cpm("<![CDATA[a")),
    "no arguments": Case('<function name="now"></function>', NOW),
    "mention": kept_as_text("A <function> element", ""),
}


@each_case(MINICPM)
def test_minicpm5(case):
    case.check("minicpm5", tools=TOOLS)


def ifm(body):
    return f"</ifm|think><ifm|tool_calls>\n<ifm|tool_call>{body}</ifm|tool_call>\n</ifm|tool_calls>"


def typed(name, key, type, value):
    tags = zip(("key", "type", "value"), (key, type, value), strict=True)
    return ifm(name + "".join(f"\n<ifm|arg_{tag}>{text}</ifm|arg_{tag}>" for tag, text in tags))


def deepseek(body, end="<｜tool▁call▁end｜>"):
    head = "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>find\n"
    return f"{head}{body}{end}<｜tool▁calls▁end｜>"


def thought(text, reasoning="A", content="B", **options):
    return Case(text, reasoning=reasoning, content=content, **options)


HERMES = f"<tool_call>\n{JSON}\n</tool_call>"
HY = "<tool_calls@>\n<tool_call@>now<tool_sep@>\n</tool_call@>\n</tool_calls@>"

# Each row begins with the format or the model that reads it.
OTHERS = {
    "k2_horizon: JSON mode": Case(ifm(JSON), FIND),
    "k2_horizon: typed integer": Case(typed("find", "q", "integer", 2), found(2)),
    "k2_horizon: typed string": Case(typed("find", "n", "string", 2), ("find", {"n": "2"})),
    "k2_horizon: typed array": Case(
        typed("save", "a", "array[string]", '["x"]'), ("save", {"a": ["x"]})
    ),
    "k2_horizon: any type": Case(typed("find", "n", "any", 2), ("find", {"n": 2})),
    "k2_horizon: less effort": thought(
        "A</ifm|think_fast>B", prompt="<|ifm|im_start|>assistant\n<ifm|think_fast>\n"
    ),
    "hunyuan_a13b: the answer's label": thought(
        "<think>\nA\n</think>\n<answer>\n助手：B\n</answer>"
    ),
    "hunyuan_a13b: the answer's tag in a thought": thought(
        "<think>\nAn <answer> tag\n</think>\n<answer>\nB\n</answer>", "An <answer> tag"
    ),
    "hunyuan_a13b: call in a thought": thought(
        f"<think>\n<tool_calls>[{JSON}]</tool_calls>\n</think>\n<answer>\nB\n</answer>",
        f"<tool_calls>[{JSON}]</tool_calls>",
        codes="quoted_call",
    ),
    "hy_v3: suffixed markers": Case(HY.replace("@", ":opensource"), NOW),
    "tencent/Hy3: suffixed markers": Case(HY.replace("@", ":opensource"), NOW),
    "hunyuan: Hy4's calls": Case("<tool_calls><tool_call>now</tool_call></tool_calls>", NOW),
    "ernie45: wrapped answer": thought("A\n</think>\n\n<response>\nB\n</response>\n"),
    "ernie45: bare answer": thought("A\n</think>\nB"),
    "ernie45: blank lines before a call": Case(f"A\n</think>\n\n\n{HERMES}\n", FIND, reasoning="A"),
    "ernie45: the answer's tag in a thought": thought(
        "A <response> tag\n</think>\n<response>\nB\n</response>\n", "A <response> tag"
    ),
    "trinity: call in a thought": Case(
        f"A\n{HERMES}\n</think>", FIND, reasoning="A", codes="unclosed_reasoning"
    ),
    "qwen4: call in a thought": thought(
        f"{qwen('', 'now')}\n</think>\n\nB", qwen("", "now"), codes="quoted_call"
    ),
    "mimo: newlines are data": Case(qwen(f"{Q}a{END}"), found("\na\n")),
    "xing4_0: JSON": Case(f"</think>{HERMES}", FIND),
    "minimax_m2: loose names and no closer": Case(
        "</think><minimax:tool_call><invoke name='find'><parameter name=q>tea"
        '<parameter  name = "n" >2</parameter></invoke></minimax:tool_call>',
        BOTH,
        codes="missing_closer",
    ),
    "deepseek_v3: no fence": Case(deepseek(TEA), FIND),
    "deepseek_v3: fence in a string": Case(deepseek('```json\n{"q": "```"}\n```'), found("```")),
    "deepseek_v3: no call closer": Case(
        deepseek(f"```json\n{TEA}\n```", ""), FIND, codes="missing_closer"
    ),
    "internlm: space between the tokens": Case(
        f"<|action_start|> <|plugin|>\n{JSON}<|action_end|>", FIND
    ),
    "gigachat3: call as a message": Case(
        f"B<|message_sep|>\n\nfunction call<|role_sep|>\n{JSON}</s>", FIND, content="B"
    ),
    "granite: plain marker": Case(f"<tool_call> [{JSON}]", FIND),
    "granite: either phrase": thought("Here's my thought process:AHere is my response:B"),
    "granite: part of a phrase": kept_as_text("Here is my cat.", ""),
    "granite-3.3-2b-instruct: tags": thought("<think>A</think><response>B</response>"),
    "apertus: call in a thought": Case(
        '<|inner_prefix|>A<|tools_prefix|>[{"now": {}}]<|tools_suffix|>',
        NOW,
        reasoning="A",
        codes="unclosed_reasoning",
    ),
    "apertus: two names in one object": Case(
        '<|tools_prefix|>[{"now": {}, "find": {}}]<|tools_suffix|>',
        content='<|tools_prefix|>[{"now": {}, "find": {}}]',
        codes="malformed_call",
    ),
    "apertus: an engine cuts off the closer, a stop": Case('<|tools_prefix|>[{"now": {}}]', NOW),
    "cohere_command3: answer": thought(
        "<|START_THINKING|>A<|END_THINKING|><|START_RESPONSE|>B<|END_RESPONSE|>"
    ),
    "cohere_command4: answer": thought("A<|END_THINKING|><|START_TEXT|>B<|END_TEXT|>"),
    "cohere_command4: answer ends the thought": thought(
        "A<|START_TEXT|>B<|END_TEXT|>", codes="unclosed_reasoning"
    ),
    "seed_oss: budget notes are reasoning": thought(
        "<seed:think><seed:cot_budget_reflect>A</seed:cot_budget_reflect></seed:think>B",
        "<seed:cot_budget_reflect>A</seed:cot_budget_reflect>",
    ),
    "kimi: reasoning": thought("◁think▷A◁/think▷B"),
    "kimi: late opener": kept_as_text("B ◁think▷", ""),
    "kimi: calls are text": kept_as_text(HERMES, ""),
    "Laguna-XS.2: a newline that the prompt left out is framing": thought(
        "\nA\n</think>\nB\n", "A", prompt="<assistant>\n<think>"
    ),
}


@pytest.mark.parametrize("row", OTHERS)
def test_others(row):
    OTHERS[row].check(row.partition(":")[0], tools=TOOLS)


@pytest.mark.parametrize(
    ("opening", "plain"),
    [
        ("Qwen/Qwen3-235B-A22B-Thinking-2507", "Qwen/Qwen3-235B-A22B"),
        ("Qwen/Qwen3.5-27B", "Qwen/Qwen3.5-2B"),
        ("deepseek-ai/DeepSeek-R1", "deepseek-ai/DeepSeek-R1-0528"),
        ("deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", "deepseek-ai/DeepSeek-V3-0324"),
        ("allenai/Olmo-3-32B-Think", "allenai/Olmo-3-7B-Instruct"),
        ("LiquidAI/LFM2.5-2.6B", "LiquidAI/LFM2.5-8B-A1B"),
        ("poolside/Laguna-S-2.1", "poolside/Laguna-XS-2.1"),
        ("internlm/Intern-S1", "internlm/internlm2_5-20b-chat"),
        ("ai-sage/GigaChat3.5-432B-A28B-Reasoning", "ai-sage/GigaChat3.5-432B-A28B"),
    ],
)
def test_models_of_one_family_start_as_their_own_templates_do(opening, plain):
    assert toolwire.parse("A", opening, finish_reason="length").reasoning == "A"
    assert toolwire.parse("A", plain).content == "A"


@pytest.mark.parametrize(
    ("format", "turn", "opened", "closed"),
    [
        ("glm47", "<|assistant|>", "<think>", "</think>"),
        ("glm47", "<|assistant|>", "<think>", "<think></think>"),
        ("ling3", "<role>ASSISTANT</role>", "\n<think>", "\n<think></think>"),
        ("spark25", "<｜start▁of▁sentence｜><|Bot|>", "<think>", "</think>"),
        ("xing4_0", "<_bot>", "<think>\n", "</think>"),
        ("poolside_v1", "<assistant>", "<think>", "</think>"),
        ("nemotron_v3", "<|im_start|>assistant\n", "<think>\n", "<think></think>"),
        ("minicpm5", "<|im_start|>assistant\n", "<think>\n", "<think>\n\n</think>\n\n"),
        ("gigachat4", "assistant<|role_sep|>\n", "<think>", "<think></think>\n\n"),
    ],
)
def test_a_prompt_opens_or_closes_reasoning(format, turn, opened, closed):
    before = f"What does <think> mean?{turn}"
    assert parse("A</think>B", format, prompt=before + opened).reasoning == "A"
    assert parse("A</think>B", format, prompt=before + closed).content == "A</think>B"
