"""The lane for exact turns gives what the reader gives, or leaves the text to it."""

import random

import pytest

import toolwire
from tests.support.checks import essence, tool
from tests.support.extent import by_extent, some
from tests.support.kinds import TRIED_WITH_CALLS, literals
from tests.support.parsing import slips
from tests.support.parsing.quotations import quotations
from toolwire._core.tools import read_tools
from toolwire._parsing import Policy, Start, TurnParser
from toolwire._parsing.exact.turn import read_exact
from toolwire._parsing.turn import plan_for

WITH_A_LANE = [
    *("kimi_k3", "minimax_m3", "dots", "kimi_k2", "deepseek_v32", "deepseek_v41"),
    *("hermes", "qwen3", "qwen3_coder", "qwen35", "glm45", "glm47", "gpt_oss"),
]
MIXED = tool("mix", a={"type": ["string", "null", "integer", "array"]}, input="object", b={})
TOOLS = [*slips.TOOLS, MIXED]
TEXTS = [
    *(
        "",
        " ",
        "\n",
        "tea",
        " padded \n",
        "a\r\n",
        "Say (",
        "ends in a space ",
        "<",
        "</",
        "<b>x</b>",
    ),
    *("null", "None", "True", "007", "12345678", "[1, 2]", " [1]", '{"a": 1, "a": 2}', '"quoted"'),
    *("`open", "'open", "> quoted", "```\nopen", "```\nshut\n```\n", '"""\n', "bash(command=1)"),
    *('{"name": "bash", "arguments": {}}', "[bash(", "é🌊\0", "&amp;", "thought\n", "invoke"),
]
KEYS = ["a", "b", "limit", "force", "labels", "input", "arguments", "invoke", "item", "a b", "1"]


def outline_of(parser):
    outline = parser.outline
    offsets = outline.answer_start, outline.calls_start, outline.end_of_reasoning
    prose = outline.reasoning_span if parser.turn.reasoning else None
    return offsets, prose, outline.in_reasoning, outline.before_and_from_calls()


def takes(text, format, start, tools, recovery="safe"):
    """Whether the lane takes the text, having checked that the reader then agrees."""
    policy, schemas = Policy(recovery=recovery, call_events=False), tools and read_tools(tools)
    if read_exact(plan_for(format), text, start, schemas, policy) is None:
        return False
    lane, reader = (TurnParser(format, start, schemas, policy) for _ in range(2))
    reader.begin()
    lane.finish("unknown", text)
    reader.finish("unknown", text)
    content = reader.turn.content
    assert (essence(lane.turn), lane.turn.content) == (essence(reader.turn), content), text
    assert outline_of(lane) == outline_of(reader), text
    ids = [[call.id * (call.id in text) for call in one.turn.tool_calls] for one in (lane, reader)]
    assert ids[0] == ids[1], text
    if start is not Start.CLOSED:
        options = {"tools": tools, "in_reasoning": start is Start.OPEN, "recovery": recovery}
        assert essence(toolwire.parse(text, format, **options)) == essence(reader.turn), text
    return True


def start_of(format, in_reasoning):
    if not format.reasoning:
        return Start.CLOSED
    return Start.OPEN if in_reasoning else Start.UNDECIDED


@pytest.mark.parametrize("name", WITH_A_LANE)
@pytest.mark.parametrize("reasoning", [None, "I'd check `a < b`."])
@pytest.mark.parametrize("content", [None, "One moment:\n\n- [ ] <b>look</b>"])
def test_the_lane_takes_ordinary_turns(name, reasoning, content):
    format = toolwire.get_format(name)
    made = [call for call in slips.CALLS if call[0] != "tag" or name != "minimax_m3"]
    text = slips.written(format, made, reasoning, content)
    for tools in TOOLS, None:
        for stop in "", format.stops[0]:
            stop = "<|call|>" * bool(stop) if name == "gpt_oss" else stop
            is_taken = takes(text + stop, format, start_of(format, reasoning), tools)
            assert is_taken or tools is None


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("mistral", "[TOOL_CALLS]bash[CALL_ID]abcDEF123[ARGS]"),
        ("gpt_oss", "<|channel|>commentary to=functions.bash <|constrain|>json<|message|>"),
    ],
)
def test_the_lane_takes_the_other_heads_of_a_call(name, head):
    assert takes(head + '{"command": "ls"}', toolwire.get_format(name), Start.UNDECIDED, TOOLS)


def substituted(format, draw):
    """Turns whose prose, keys and values are awkward, and may hold the format's own markers."""
    markers = [literal.strip() for literal in literals(format) if literal.strip()]

    def awkward():
        return "".join(draw.choices(draw.choice([TEXTS, TEXTS, markers]), k=draw.choice([1, 1, 2])))

    for _ in range(by_extent(quick=6, full=15)):
        made = draw.sample(
            [*slips.CALLS, ("mix", {"a": "VALUE", "b": "VALUE"})], draw.randint(1, 2)
        )
        reasoning = draw.choice([None, "PROSE"]) if format.reasoning else None
        calls = [(name, {**members, "KEY": "VALUE"}) for name, members in made[:1]]
        try:
            text = slips.written(format, calls + made[1:], reasoning, draw.choice([None, "PROSE"]))
        except toolwire.RenderError:
            continue
        for _ in range(20):
            changed = text.replace("KEY", draw.choice(KEYS))
            for word in "PROSE", "PROSE", "VALUE", "VALUE":
                changed = changed.replace(word, draw.choice(["plain", awkward()]), 1)
            at = draw.randrange(len(changed) + 1)
            if draw.random() < 0.3:
                changed = changed[:at] + draw.choice(["", " ", "\n", awkward()]) + changed[at + 1 :]
            yield changed, bool(reasoning)


@pytest.mark.parametrize("name", sorted({*TRIED_WITH_CALLS, *WITH_A_LANE}))
def test_the_lane_and_the_reader_agree(name):
    format, draw = toolwire.get_format(name), random.Random(name)
    texts = [*substituted(format, draw)]
    texts += [(text, options["in_reasoning"]) for text, options, _ in slips.slips(format, turns=1)]
    texts += [(one.text, one.in_reasoning) for one in some(quotations(format), 20)]
    taken = 0
    for text, in_reasoning in texts:
        start = draw.choice([*[start_of(format, in_reasoning)] * 4, Start.CLOSED])
        tools, recovery = draw.choice([TOOLS, TOOLS, None]), draw.choice(["none", "safe"])
        taken += takes(text, format, start, tools, recovery)
    assert taken > 5 or name not in WITH_A_LANE
