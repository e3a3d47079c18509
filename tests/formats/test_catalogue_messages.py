"""The formats whose turn is a series of messages, routed by their headers."""

from tests.support.checks import parse, tool
from tests.support.parsing.tables import Case, each_case, kept_as_text

TOOLS = [tool("find", q="string", n="integer"), tool("now")]
FIND, NOW = ("find", {"q": "tea"}), ("now", {})
CUT = {"finish_reason": "length"}


def spell(text):
    """`‹x›` stands for `<|x|>`, and `§` for the start of the next message."""
    return text.replace("§", "‹start›assistant").replace("‹", "<|").replace("›", "|>")


TEA = '‹message›{"q": "tea"}'
THOUGHT, FINAL = "‹channel›analysis‹message›A", "‹channel›final‹message›B"
CALL = "‹channel›commentary to=functions.find ‹constrain›json"

GPT_OSS = {
    "recipient after the channel": Case(CALL + TEA, FIND),
    "recipient after the role": Case(f" to=functions.find‹channel›commentary json{TEA}", FIND),
    "no content type": Case(f"‹channel›commentary to=functions.find{TEA}", FIND),
    "no space before the constraint": Case(CALL.replace(" ‹", "‹") + TEA, FIND),
    "call on the analysis channel": Case(f"‹channel›analysis to=functions.find code{TEA}", FIND),
    "doubled channel": Case(f"{CALL}‹channel›commentary json{TEA}", FIND),
    "call closed as a message": Case(f"{CALL}{TEA}‹end›§{FINAL}", FIND, content="B"),
    "declared recipient without its namespace": Case(
        f"‹channel›commentary to=find ‹constrain›json{TEA}", FIND, codes="missing_opener"
    ),
    "the same after the role": Case(
        f" to=find‹channel›commentary{TEA}", FIND, codes="missing_opener"
    ),
    "built-in recipient": Case(
        f"{THOUGHT}‹end›§‹channel›analysis to=python code‹message›print(1)",
        reasoning="A",
        codes="ignored_text",
    ),
    "answer addressed to the user": Case("‹channel›final to=user‹message›B", content="B"),
    "stray header before the thought": Case(
        f"‹channel›commentary to=assistant{THOUGHT}‹end›§{FINAL}", reasoning="A", content="B"
    ),
    "garbled analysis stays out of the content": Case(
        f"‹channel›analysis?‹message›A‹end›§{FINAL}",
        reasoning="A",
        content="B",
        codes="ignored_text",
    ),
    "unknown channel": Case("‹channel›comment‹message›B", content="B", codes="ignored_text"),
    "channels alternate": Case(
        f"{THOUGHT}‹end›§{FINAL}‹end›§{THOUGHT}‹end›§{FINAL}", reasoning="AA", content="BB"
    ),
    "doubled role": Case(f"{THOUGHT}‹end›§§{FINAL}", reasoning="A", content="B"),
    "no role": Case(f"{THOUGHT}‹end›{FINAL}", reasoning="A", content="B"),
    "no closer": Case(f"{THOUGHT}§{FINAL}", reasoning="A", content="B"),
    "no closer and no role": Case(
        THOUGHT + FINAL, reasoning="A", content="B", codes="unclosed_reasoning"
    ),
    "no message marker": Case(
        '‹channel›final {"a": 1}', content='{"a": 1}', codes="misspelt_marker"
    ),
    "no header": kept_as_text('{"a": 1}', "missing_opener"),
    "thought closed as a call": Case(f"{THOUGHT}‹call›§{FINAL}", reasoning="A", content="B"),
    "closer in prose": Case(f"{FINAL} ends in ‹end› here", content="B ends in ‹end› here"),
    "header in a string": Case(
        f'{CALL}‹message›{{"q": "‹end›§{FINAL}"}}', ("find", {"q": f"‹end›§{FINAL}"})
    ),
    "whitespace is the model's": Case("‹channel›final‹message›\n\nB\n", content="\n\nB\n"),
    "broken arguments": kept_as_text(f'{CALL}‹message›{{"q": '),
    "text after the arguments": kept_as_text(f"{CALL}{TEA} and"),
    "cut after whole arguments": Case(CALL + TEA, codes="truncated_call", **CUT),
    "cut in a header": Case(
        f"{THOUGHT}‹end›§‹channel›commentary to=functions.fi",
        reasoning="A",
        codes="truncated_marker",
        **CUT,
    ),
    "prompt opens the answer": Case("B‹return›", content="B", prompt="§‹channel›final‹message›"),
    "prompt opens the thought": Case(
        f"A‹end›§{FINAL}", reasoning="A", content="B", prompt="§‹channel›analysis‹message›"
    ),
}


@each_case(GPT_OSS)
def test_gpt_oss(case):
    case.check("gpt_oss", spell, tools=TOOLS)


def invoke(value="tea", key="q"):
    parameter = f'<atem:parameter name="{key}">{value}</atem:parameter>'
    return f'<atem:invoke name="find">\n{parameter}\n</atem:invoke>\n'


def block(*invokes):
    return f"<atem:function_calls>\n{''.join(invokes)}</atem:function_calls>"


SELF, USER, TO_FIND = " to=self‹message›A", " to=user‹message›B", " to=find‹message›"

MUSE = {
    "answer": Case(f"{SELF}‹eom›§{USER}‹eot›", reasoning="A", content="B"),
    "no closer": Case(f"{SELF}§{USER}", reasoning="A", content="B"),
    "no role": Case(f"{SELF}‹eom›{USER}", reasoning="A", content="B"),
    "answer straight after the thought": Case(
        SELF + USER, reasoning="A", content="B", codes="unclosed_reasoning"
    ),
    "call straight after the thought": Case(
        SELF + TO_FIND + block(invoke()), FIND, reasoning="A", codes="unclosed_reasoning"
    ),
    "token in a thought": Case(
        f"{SELF} ‹message› token‹eom›§{USER}", reasoning="A ‹message› token", content="B"
    ),
    "recipient in prose": Case(f"{USER} to=find it", content="B to=find it"),
    "two calls in one message": Case(TO_FIND + block(invoke(), invoke()), FIND, FIND),
    "no wrapper": Case(TO_FIND + invoke(), FIND, codes="missing_opener"),
    "broken call": kept_as_text(TO_FIND + '{"q": "tea"}'),
    "call in a message to the user": Case(
        USER + block(invoke()), content="B" + block(invoke()), codes="unmarked_call"
    ),
    "message to the developer": Case(
        f" to=developer‹message›X‹eom›§{USER}", content="B", codes="ignored_text"
    ),
    "values are verbatim": Case(
        TO_FIND + block(invoke(" 1 &amp;\n")), ("find", {"q": " 1 &amp;\n"})
    ),
    "entities in a key": Case(
        TO_FIND + block(invoke(key="&#39;&amp;lt;&quot;")), ("find", {"'&lt;\"": "tea"})
    ),
}


@each_case(MUSE)
def test_muse(case):
    for format in ("muse_glimmer", "musespark"):
        case.check(format, spell, tools=TOOLS)


def test_a_message_to_nobody_is_the_answer_of_glimmer_and_the_reasoning_of_spark():
    assert parse("<|message|>A<|eot|>", "meta-models/Muse-Glimmer-30B").content == "A"
    assert parse("<|message|>A<|eom|>", "meta-models/Muse-Spark-Open-816B-A42B").reasoning == "A"


XML = "‹channel›analysis ‹constrain›xml‹message›"
Q, N, END = '<rfl:parameter name="q">\n', '<rfl:parameter name="n">\n', "\n</rfl:parameter>"

BEAM = {
    "answer": Case(f"{THOUGHT}‹end›§{FINAL}‹return›", reasoning="A", content="B"),
    "closed by the stop token": Case(f" to=find{XML}{Q}tea{END}‹call›", FIND),
    "closed as a message": Case(f" to=find{XML}{Q}tea{END}‹end›", FIND),
    "no arguments": Case(f" to=now{XML}", NOW),
    "one newline is framing": Case(f" to=find{XML}{Q}\na\n{END}", ("find", {"q": "\na\n"})),
    "no closer before the next parameter": Case(
        f" to=find{XML}{Q}tea\n{N}2{END}", ("find", {"q": "tea", "n": 2}), codes="missing_closer"
    ),
    "stopped in a value": kept_as_text(f" to=find{XML}{Q}te"),
    "cut after a value": Case(f" to=find{XML}{Q}tea{END}", codes="truncated_call", **CUT),
}


@each_case(BEAM)
def test_beam(case):
    case.check("beam", spell, tools=TOOLS)


JSON = '‹content_invoke_tool_json›{"name":"find","args":{"q":"tea"}}'
NEXT = "‹end_message›‹message_model›"

INKLING = {
    "no name in the header": Case(f"{JSON}‹end_message›", FIND),
    "the name in the body wins": Case(f"now{JSON}‹end_message›", FIND),
    "no closer": Case(f"find{JSON}", FIND, codes="missing_closer"),
    "empty text before a call": Case(f"‹content_text›{NEXT}find{JSON}‹end_message›", FIND),
    "ended by the stop token": Case("‹content_text›B‹content_model_end_sampling›", content="B"),
    "thought after text": Case(
        f"‹content_text›B{NEXT}‹content_thinking›A‹end_message›", reasoning="A", content="B"
    ),
    "text straight after the thought": Case(
        "‹content_thinking›A‹content_text›B", reasoning="A", content="B", codes="unclosed_reasoning"
    ),
    "no header": Case("B‹end_message›", content="B", codes="missing_opener"),
    "cut in a name": Case(f"‹content_text›B{NEXT}fi", content="B", codes="truncated_marker", **CUT),
}


@each_case(INKLING)
def test_inkling(case):
    case.check("inkling", spell, tools=TOOLS)
