"""Kimi K3. In the tables, ‹ is <|open|>, ‹/ is <|close|> and › is <|sep|>."""

import toolwire
from tests.support.checks import tool
from tests.support.parsing.tables import Case, each_case, kept_as_text
from tests.support.samples import k3

TOOLS = [tool("f", s="string", n="number"), tool("g"), tool('a&"b')]
ASSISTANT = '‹message role="assistant"›'


def argument(key, type, value):
    return f'‹argument key="{key}" type="{type}"›{value}‹/argument›'


def call(body="", name="f", index=1):
    return f'‹call tool="{name}" index="{index}"›{body}‹/call›'


def section(*calls):
    return f"‹tools›{''.join(calls)}‹/tools›"


def turn(*calls, response=""):
    return f"‹/think›‹response›{response}‹/response›{section(*calls)}‹/message›"


def value(type, text, expected, **rest):
    return Case(turn(call(argument("v", type, text))), ("f", f'{{"v": {expected}}}'), **rest)


TEA, F_TEA = call(argument("s", "string", "tea")), ("f", {"s": "tea"})

LAYOUT = {
    "no calls": Case(
        "Plan.‹/think›‹response›Ok.‹/response›‹/message›", reasoning="Plan.", content="Ok."
    ),
    "empty reasoning and response": Case(turn(TEA), F_TEA),
    "nothing is trimmed": Case(
        "\n Plan. \n‹/think›‹response›\n Ok. \n‹/response›‹/message›",
        reasoning="\n Plan. \n",
        content="\n Ok. \n",
    ),
    "no arguments": Case(turn(call(name="g")), ("g", "{}")),
    "the order of indexes is free": Case(
        turn(call(name="g", index=12), call(index=12)), ("g", "{}"), ("f", "{}")
    ),
    "arguments keep their order": Case(
        turn(call("".join(argument(key, "number", 1) for key in "yxa"))),
        ("f", {"y": 1, "x": 1, "a": 1}),
    ),
    "escapes in attributes": Case(
        turn(call(argument("&amp;quot;&quot;&lt;", "string", "x"), name="a&amp;&quot;b")),
        ('a&"b', {'&quot;"&lt;': "x"}),
    ),
    "JSON body": Case(
        turn(call('‹json type="object"›{"s": "tea", "n": 1.0}‹/json›')),
        ("f", '{"s": "tea", "n": 1.0}'),
    ),
    "empty JSON body": Case(turn(call('‹json type="object"›{}‹/json›')), ("f", "{}")),
    "markers in a JSON body": Case(
        turn(call('‹json type="object"›{"s": "‹/json›‹/call›‹/tools›"}‹/json›')),
        ("f", {"s": "‹/json›‹/call›‹/tools›"}),
    ),
    "JSON body that is no object": kept_as_text(
        section(call('‹json type="object"›[1]‹/json›')), prompt=f"{ASSISTANT}‹response›"
    ),
}

VALUES = {
    "string": value("string", ' a\n"b"\\ é ', r'" a\n\"b\"\\ é "'),
    "empty string": value("string", "", '""'),
    "bodies are not escaped": value("string", "&amp; &quot;", '"&amp; &quot;"'),
    "string of digits": value("string", "12", '"12"'),
    "string null": value("string", "null", '"null"'),
    "1.0": value("number", "1.0", "1.0"),
    "2": value("number", "2", "2"),
    "long number": value("number", "12345678901234567890.10", "12345678901234567890.10"),
    "boolean": value("boolean", "false", "false"),
    "null": value("null", "null", "null"),
    "object": value("object", '{"a": {"b": 1.50}}', '{"a": {"b": 1.50}}'),
    "spaced array": value("array", '["left", "right"]', '["left", "right"]'),
    "compact array": value("array", '["left","right"]', '["left","right"]'),
    "invalid JSON stays text": value("object", "{a: 1}", '"{a: 1}"', codes="type_mismatch"),
    "NaN stays text": value("number", "NaN", '"NaN"', codes="type_mismatch"),
    "closer in a string": value("string", "a‹/argument›b", '"a‹/argument›b"'),
    "closers in a JSON string": value("array", '["‹/argument›‹/call›"]', '["‹/argument›‹/call›"]'),
    "think markers in a string": value("string", "‹think›a‹/think›", '"‹think›a‹/think›"'),
    "the wire outranks the schema": Case(
        turn(call(argument("s", "number", 1) + argument("n", "string", 2))),
        ("f", {"s": 1, "n": "2"}),
    ),
    "missing type": Case(turn(call('‹argument key="v"›12‹/argument›')), ("f", {"v": "12"})),
}

PROMPTS = {
    "thinking": Case(
        "Plan.", reasoning="Plan.", prompt=f"{ASSISTANT}‹think›", finish_reason="length"
    ),
    "not thinking": Case(
        f"Ok.‹/response›{section(TEA)}‹/message›",
        F_TEA,
        content="Ok.",
        prompt=f"{ASSISTANT}‹response›",
    ),
    "earlier turns do not count": Case(
        "Plan.‹/think›‹response›Ok.‹/response›",
        reasoning="Plan.",
        content="Ok.",
        prompt=f"{ASSISTANT}‹think›‹/think›‹response›Hi‹/response›‹/message›<|end_of_msg|>"
        f"{ASSISTANT}‹think›",
    ),
    "the model opens the thought": Case(
        "‹think›Plan.‹/think›‹response›Ok.‹/response›",
        reasoning="Plan.",
        content="Ok.",
        prompt=ASSISTANT,
    ),
}

VARIANTS = {
    "spaces inside markers": Case(
        'Plan.‹/ think ›‹ response ›Ok.‹/ response › ‹ tools › ‹ call tool="f" index="1" › '
        '‹ argument key="s" type="string" ›tea‹/ argument › ‹/ call › ‹/ tools › ‹/ message ›',
        F_TEA,
        reasoning="Plan.",
        content="Ok.",
    ),
    "no message closer": Case(turn(TEA).removesuffix("‹/message›"), F_TEA),
    "stop token": Case(turn(TEA) + "<|end_of_msg|>", F_TEA),
    "response although think was opened": Case(
        "‹response›Ok.‹/response›‹/message›", content="Ok.", codes="unclosed_reasoning"
    ),
    "response in mid-thought": Case(
        "Plan.‹response›Ok.‹/response›",
        reasoning="Plan.",
        content="Ok.",
        codes="unclosed_reasoning",
    ),
    "no response opener": Case("Plan.‹/think›Ok.‹/response›", reasoning="Plan.", content="Ok."),
    # The text has been streamed as reasoning by the time that the closer arrives.
    "only the response's closer": Case(
        f"Ok.‹/response›{section(TEA)}‹/message›",
        F_TEA,
        reasoning="Ok.",
        content="Ok.",
        codes="unclosed_reasoning",
    ),
    "tools straight after think": Case(f"Plan.‹/think›{section(TEA)}", F_TEA, reasoning="Plan."),
    "tools before think is closed": Case(
        f"Plan.{section(TEA)}‹/message›", F_TEA, reasoning="Plan.", codes="unclosed_reasoning"
    ),
    "cut inside the think closer": Case(
        "Plan.‹/thi", reasoning="Plan.", codes="truncated_marker", finish_reason="length"
    ),
    "cut inside the response closer": Case(
        "‹/think›‹response›Ok.‹/response<|se",
        content="Ok.",
        codes="truncated_marker",
        finish_reason="length",
    ),
    "cut inside the second call": Case(
        f'‹/think›‹tools›{TEA}‹call tool="f" index="2"›‹argument key="s" ty',
        F_TEA,
        codes="truncated_call",
        finish_reason="length",
    ),
}


@each_case(LAYOUT | VALUES | PROMPTS | VARIANTS)
def test_kimi_k3(case):
    case.check("kimi_k3", k3, tools=TOOLS)


def test_ids_are_unique_across_calls_and_turns():
    turns = [toolwire.parse(k3(turn(TEA, TEA)), "moonshotai/Kimi-K3") for _ in range(2)]
    assert len({call.id for turn in turns for call in turn.tool_calls}) == 4
