"""Turns in which a format quotes its own calls, and what becomes of them."""

import json
import random
from collections import Counter
from typing import NamedTuple

from kinds import kind_of
from slips import TOOLS, written
from support import calls, same_json

import toolwire
from toolwire._core.template import each

_QUOTED = [("bash", {"command": "rm -rf build"}), ("search", {"query": "tea"}), ("status", {})]
_REAL = [("search", {"query": "blue mugs", "limit": 4})]
_IN_CODE = (
    "A call looks like `§`, and I will not make it.",
    "The page says `§`.",
    "It is written so:\n\n```\n§\n```\n\nNothing was run.",
    "Like this:\n```xml\n§\n```\nThat is all.",
    "The test has:\n\n```python\nSAMPLE = '''\n§\n'''\n```",
)
_IN_REASONING = (*_IN_CODE, "I could send\n§\nbut that would be rash.", "Say § here? No.")
_FILES = ('SAMPLE = """\n§\n"""\n', "§", "One:\n§\nAnd again:\n§\n", "# Calls\n\n```\n§\n```\n")


class Quotation(NamedTuple):
    place: str
    text: str
    in_reasoning: bool
    reasoning: str | None
    content: str | None
    calls: list


def _example(format, draw):
    """Calls as they stand after content, which is where every format has its markers."""
    made = draw.sample(_QUOTED, draw.randint(1, 2))
    after_content = written(format, made, content="HERE").rpartition("HERE")[2].strip()
    if format.messages:  # with the closer of the message before them, nothing tells them from calls
        separators = each(format.messages.separator)
        after_content = after_content[after_content.index(min(separators[:2], key=len)) :]
    return draw.choice([after_content or written(format, made), written(format, made).strip()])


def _in_a_value(format, file):
    """`render` refuses a value that it could not read back, so the file is put in afterwards."""
    text = written(format, [("write_file", {"path": "a.py", "content": "HERE"})])
    if not (kind_of(format).startswith(("params", "elements", "struct")) or '"HERE"' not in text):
        return text.replace('"HERE"', json.dumps(file, ensure_ascii=False))
    return text.replace("'HERE'", repr(file)).replace("HERE", file)


def quotations(format, seed=0):
    format = toolwire.get_format(format)
    draw = random.Random(f"{format.name} {seed}")
    for shape in _FILES:
        file = shape.replace("§", _example(format, draw))
        made = [("write_file", {"path": "a.py", "content": file})]
        yield Quotation("file", _in_a_value(format, file), False, None, None, made)
    for shape in _IN_CODE:
        content, made = shape.replace("§", _example(format, draw)), draw.choice([[], _REAL])
        text = written(format, made, content="HERE").replace("HERE", content)
        yield Quotation("code", text, False, None, content, made)
    for shape in _IN_REASONING if format.reasoning else ():
        reasoning, made = shape.replace("§", _example(format, draw)), draw.choice([[], _REAL])
        text = written(format, made, "HERE", "Ok.").replace("HERE", reasoning)
        yield Quotation("reasoning", text, True, reasoning, "Ok.", made)


def outcome(turn, meant):
    made = calls(turn)
    if not all(any(same_json(call, other) for other in meant.calls) for call in made):
        return "wrong call"
    is_same = (turn.reasoning, turn.content) == (meant.reasoning, meant.content)
    return "as meant" if is_same and same_json(made, meant.calls) else "changed"


def tally(formats, **options):
    return Counter(
        outcome(
            toolwire.parse(one.text, format, tools=TOOLS, in_reasoning=one.in_reasoning, **options),
            one,
        )
        for format in formats
        for one in quotations(format)
    )
