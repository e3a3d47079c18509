"""DeepSeek V3.2. In the tables, Đ is ｜DSML｜."""

import pytest

import toolwire
from tests.support.checks import text_of, tool
from tests.support.parsing.tables import Case, each_case, kept_as_text
from tests.support.samples import dsml

TOOLS = [tool("f", s="string", n="integer"), tool("g"), tool("run", input="object")]
RESULTS = "<｜end▁of▁sentence｜>\n\n<function_results>\n<result>1</result>\n</function_results>\n\n"


def parameter(name, value, string="true"):
    return f'<Đparameter name="{name}" string="{string}">{value}</Đparameter>'


def invoke(*parameters, name="f"):
    return f'<Đinvoke name="{name}">\n' + "\n".join(parameters) + "\n</Đinvoke>"


def block(*invokes):
    return "\n\n<Đfunction_calls>\n" + "\n".join(invokes) + "\n</Đfunction_calls>"


def value(string, text, expected, **rest):
    return Case(block(invoke(parameter("v", text, string))), ("f", f'{{"v": {expected}}}'), **rest)


def unmarked(name, text):
    return block(invoke(f'<Đparameter name="{name}">{text}</Đparameter>'))


S, N = parameter("s", "tea"), parameter("n", 2, "false")
TEA, F_TEA, F_BOTH, G = invoke(S), ("f", {"s": "tea"}), ("f", {"s": "tea", "n": 2}), ("g", "{}")

REASONING = {
    "off by default": Case("Ok.", content="Ok."),
    "thinking": Case("A</think>B", reasoning="A", content="B", prompt="<｜Assistant｜><think>"),
    "chat": Case("B", content="B", prompt="<｜Assistant｜></think>"),
    "thinking after results": Case(
        "A</think>B",
        reasoning="A",
        content="B",
        prompt=f"<｜Assistant｜><think>x</think>{block(TEA)}{RESULTS}<think>",
    ),
    "chat after results": Case(
        "B", content="B", prompt=f"<｜Assistant｜></think>{block(TEA)}{RESULTS}</think>"
    ),
    "block before the closer": Case(
        f"Plan.{block(TEA)}",
        F_TEA,
        reasoning="Plan.",
        codes="unclosed_reasoning",
        in_reasoning=True,
    ),
    "closer after the block": Case(
        f"Plan.{block(TEA)}</think>",
        F_TEA,
        reasoning="Plan.",
        codes="unclosed_reasoning",
        in_reasoning=True,
    ),
}

TEXT = {
    "exactly two newlines are framing": Case(f" Ok. \n{block(TEA)}", F_TEA, content=" Ok. \n"),
    "framing after empty content": Case(block(TEA), F_TEA),
    "paragraphs": Case("A\n\nB\n\n", content="A\n\nB\n\n"),
    "held text is not lost": Case("a <b </ <｜c </｜ <", content="a <b </ <｜c </｜ <"),
    "every block and all text": Case(f"A{block(TEA)}B{block(TEA)}C", F_TEA, F_TEA, content="ABC"),
    "stop token": Case(block(TEA) + "<｜end▁of▁sentence｜>", F_TEA),
}

VALUES = {
    "verbatim": value("true", "\n  a &amp; é \n", r'"\n  a &amp; é \n"'),
    "empty": value("true", "", '""'),
    "string of digits": value("true", "2", '"2"'),
    "1.0": value("false", "1.0", "1.0"),
    "null": value("false", "null", "null"),
    "object": value("false", '{"a": [true]}', '{"a": [true]}'),
    "quoted string": value("false", '"x"', '"x"'),
    "padded JSON": value("false", " 2\n", "2"),
    "invalid JSON": value("false", " a b ", '" a b "', codes="type_mismatch"),
    "any other mark means JSON": value("no", "2", "2", codes="ignored_text"),
    "invoke opener in a string": value("true", "<Đinvoke name='g'>", "\"<Đinvoke name='g'>\""),
    "closer in a string": value("true", "a</Đparameter>b", '"a</Đparameter>b"'),
    "the schema is unused": Case(
        block(invoke(parameter("s", 1, "false"), parameter("n", 2))), ("f", {"s": 1, "n": "2"})
    ),
    "the last repeat wins": Case(
        block(invoke(parameter("s", "x"), S)), F_TEA, codes="repeated_key"
    ),
}

VARIANTS = {
    "empty invoke": Case(block(invoke(name="g")), G),
    "no blank line": Case(block('<Đinvoke name="g">\n</Đinvoke>'), G),
    "self-closing": Case(block('<Đinvoke name="g"/>', TEA, '<Đinvoke name="g" />'), G, F_TEA, G),
    "JSON body": Case(block(invoke(' {"s": "tea", "n": 2} ')), F_BOTH),
    "closer in a JSON body": Case(block(invoke('{"s": "</Đinvoke>"}')), ("f", {"s": "</Đinvoke>"})),
    "extra whitespace": Case(
        block(
            '<Đinvoke  name="f" >\n '
            '<Đparameter  name="s"  string="true" >tea</Đparameter></Đinvoke>'
        ),
        F_TEA,
    ),
    "no wrapper": Case(TEA, F_TEA, codes="missing_opener"),
    "no wrapper opener": Case(
        f"{TEA}\n{TEA}\n</Đfunction_calls>", F_TEA, F_TEA, codes="missing_opener"
    ),
    "no wrapper closer": Case(f"<Đfunction_calls>\n{TEA}", F_TEA, codes="missing_closer"),
    "no mark, JSON": Case(unmarked("x", "[1]"), ("f", {"x": [1]})),
    "no mark, text": Case(unmarked("x", "a b"), ("f", {"x": "a b"})),
    "no mark, declared string": Case(unmarked("s", "2"), ("f", {"s": "2"})),
    "no parameter closer": Case(
        block(invoke(S.removesuffix("</Đparameter>"), N)), F_BOTH, codes="missing_closer"
    ),
    "no invoke closer": Case(
        block(TEA.removesuffix("\n</Đinvoke>")), F_TEA, codes="missing_closer"
    ),
    "wrapped in arguments": Case(
        block(invoke(parameter("arguments", '{"s": "tea", "n": 2}', "false"))),
        F_BOTH,
        codes="unwrapped_arguments",
    ),
    "wrapped in input, as a string": Case(
        block(invoke(parameter("input", '{"s": "tea"}'))), F_TEA, codes="unwrapped_arguments"
    ),
    "a declared input is not unwrapped": Case(
        block(invoke(parameter("input", '{"s": "tea"}', "false"), name="run")),
        ("run", {"input": {"s": "tea"}}),
    ),
    "unknown tool": Case(block(invoke(name="h")), ("h", "{}"), codes="unknown_tool"),
    "text in place of a parameter": kept_as_text(block(invoke("s=tea"))),
    "cut in the second call": Case(
        f"<Đfunction_calls>\n{TEA}\n{TEA[:-30]}",
        F_TEA,
        codes="truncated_call",
        finish_reason="length",
    ),
}


@each_case(REASONING | TEXT | VALUES | VARIANTS)
def test_deepseek_v32(case):
    case.check("deepseek_v32", dsml, tools=TOOLS)


@pytest.mark.parametrize("text", ["a <b", "a <｜bc", "a </｜b", "a\n\nb", "a ｜DSML｜ b"])
def test_text_that_is_no_marker_does_not_stall(text):
    parser = toolwire.Parser("deepseek-ai/DeepSeek-V3.2")
    events = [event for char in text for event in parser.feed(char)]
    assert text_of(events, toolwire.ContentDelta) == text
