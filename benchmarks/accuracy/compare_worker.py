"""The part of `compare.py` that runs under one version of toolwire, to make or read turns."""

import json
import random
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import toolwire
from tests.support.parsing import slips
from tests.support.parsing.quotations import quotations
from tests.support.parsing.slips import TOOLS

Record = dict[str, Any]
Call = tuple[str, Any]

ROUNDS = 2_000
"""Bounds the draws for a format that has no markers to damage."""
PROSE = (
    "One moment.",
    "First this.\n\nThen that, if a < b && c > d.",
    'Run `ls -l` and see "what\'s there".',
    "It is so:\n\n```python\nprint({'a': [1]})\n```\n\nI will check.",
    "- one\n- two\n\n> A quoted line.\n\nGo on.",
    "Go get 'em",
    'The pipe is ½" wide.',
    "A lone ` here.",
    "<b>Bold</b>, [a link](x) and {braces}.",
    "好的，我来查一下。🙂",
)
VALUES = (
    *PROSE,
    *("", " ", "\n", "  padded  ", "\nlines\n\n", "a\r\nb\r\n", "\ttab", "\\n \\\\ \\", "'\""),
    *("null", "true", "007", "1.0", "[]", '{"a": 1}', "}]", ")]", "a, b=c", "<", "x <", "&amp;"),
    *("<div>\n  <p>x</p>\n</div>", "<![CDATA[x]]>", "north -> south", "```\nopen", "long " * 80),
    *("</think>", "</parameter>", "<tool_call>", "a</arg_value>b", "<parameter=x>y</parameter>"),
)


def canonical(calls: Iterable[Call]) -> list[str]:
    return [f"{name} {json.dumps(members, sort_keys=True)}" for name, members in calls]


def case(
    shape: str,
    text: str,
    in_reasoning: bool,
    calls: list[Call],
    prose: list[str | None] | None = None,
    whole: int | None = None,
) -> Record:
    """`prose` is the reasoning and content, if known. A cut turn owes only its `whole` calls."""
    options = {"in_reasoning": in_reasoning, "finish_reason": "stop" if whole is None else "length"}
    whole = len(calls) if whole is None else whole
    meant = {"calls": canonical(calls), "text": prose, "whole": whole}
    return {"shape": shape, "text": text, "options": options, "meant": meant}


def some_call(draw: random.Random) -> Call:
    first, second = draw.choices(VALUES, k=2)
    return draw.choice(
        [
            ("search", {"query": first, "limit": draw.choice([0, -3, 10**20])}),
            ("write_file", {"path": first, "content": second}),
            ("bash", {"command": first}),
            ("tag", {"labels": draw.sample(VALUES, draw.randint(0, 2)), "force": False}),
            ("status", {}),
        ]
    )


def well_formed(format: toolwire.Format, draw: random.Random, recovery: str) -> Iterator[Record]:
    def written(calls: list[Call]) -> str:
        made = [toolwire.ToolCall("", name, json.dumps(members)) for name, members in calls]
        turn = toolwire.Turn(reasoning, content, made)
        return toolwire.render(turn, format, in_reasoning=is_open, tools=TOOLS)

    for _ in range(ROUNDS):
        reasoning = draw.choice([None, draw.choice(PROSE)]) if format.reasoning else None
        content = draw.choice([None, draw.choice(PROSE)])
        is_open = bool(format.reasoning) and draw.random() < 0.5
        calls = [some_call(draw) for _ in range(draw.randint(0, 3) if format.calls else 0)]
        try:
            text = written(calls)
            shorter = [written(calls[: n + 1]) for n in range(len(calls) - 1)]
        except toolwire.RenderError:
            continue
        yield case("whole", text, is_open, calls, [reasoning, content])
        if text and draw.random() < 0.5:
            cut = draw.randrange(len(text))
            whole = sum(not other.startswith(text[:cut]) for other in shorter)
            yield case("cut", text[:cut], is_open, calls, whole=whole)
        if calls and not (format.messages or format.end.strip()) and draw.random() < 0.5:
            after = draw.choice(PROSE)
            prose = [reasoning, f"{content or ''}{after}"]
            yield case("prose after calls", f"{text}\n{after}", is_open, calls, prose)


def damaged(format: toolwire.Format, draw: random.Random, recovery: str) -> Iterator[Record]:
    for _ in range(ROUNDS if format.calls else 0):
        found = [*slips.slips(format, draw.random(), turns=1)]
        for text, options, calls in draw.sample(found, min(len(found), 4)):
            yield case("marker dropped or doubled", text, options["in_reasoning"], calls)
        calls = draw.sample(slips.CALLS, draw.randint(1, 2))
        reasoning = draw.choice([None, "I need that."]) if format.reasoning else None
        text = slips.written(format, calls, reasoning, draw.choice([None, "One moment."]))
        # A misspelt name or key is another name or key, and no slip.
        names = "|".join(word for name, members in calls for word in (name, *members))
        named = {at for word in re.finditer(names, text) for at in range(*word.span())}
        places = {at for span in slips.markers_in(format, text) for at in range(*span)} - named
        for at in draw.sample(sorted(places), min(len(places), 4)):
            wrong = draw.choice([other for other in "x_ |" if other != text[at]])
            how, put = draw.choice([("wrong", wrong), ("missing", ""), ("doubled", text[at] * 2)])
            yield case(f"character {how}", text[:at] + put + text[at + 1 :], bool(reasoning), calls)


def quoting(format: toolwire.Format, draw: random.Random, recovery: str) -> Iterator[Record]:
    for seed in draw.sample(range(10**9), ROUNDS) if format.calls else ():
        found = [*quotations(format, seed, recovery)]
        for one in draw.sample(found, len(found)):
            prose = [one.reasoning, one.content]
            yield case(one.place, one.text, one.in_reasoning, one.calls, prose)


def make(seed: int, size: int, recovery: str) -> list[Record]:
    formats, cases = toolwire.list_formats(), []
    makers = {"well-formed": well_formed, "damaged": damaged, "quoting": quoting}
    share = max(size // len(formats) // len(makers), 1)
    for format in formats:
        for kind, maker in makers.items():
            drawn = maker(format, random.Random(f"{format.name} {kind} {seed}"), recovery)
            distinct = {}
            for one in islice(drawn, share * 3):
                one["options"]["recovery"] = recovery
                distinct[one["text"], *one["options"].values()] = one
                if len(distinct) == share:
                    break
            cases += [{"kind": kind, "format": format.name} | one for one in distinct.values()]
    return cases


def read(cases: list[Record]) -> list[Record]:
    return [result(one) for one in cases]


def result(one: Record) -> Record:
    try:
        turn = toolwire.parse(one["text"], one["format"], tools=TOOLS, **one["options"])
        calls = canonical((call.name, json.loads(call.arguments)) for call in turn.tool_calls)
    except Exception as error:  # noqa: BLE001
        return {"calls": None, "text": None, "diagnostics": [repr(error)]}
    codes = [found.code for found in turn.diagnostics]
    return {"calls": calls, "text": [turn.reasoning, turn.content], "diagnostics": codes}


if __name__ == "__main__":
    json.dump({"make": make, "read": read}[sys.argv[1]](**json.load(sys.stdin)), sys.stdout)
