"""Turns in which one marker is dropped or doubled, and what becomes of them."""

import json
import random
import re
from collections import Counter

import toolwire
from tests.support.checks import calls, same_json, tool_with

_TEXT = {"type": "string"}
TOOLS = [
    tool_with(name, {"type": "object", "properties": properties, "required": [*properties][:1]})
    for name, properties in {
        "search": {"query": _TEXT, "limit": {"type": "integer"}},
        "write_file": {"path": _TEXT, "content": _TEXT},
        "bash": {"command": _TEXT},
        "tag": {"labels": {"type": "array", "items": _TEXT}, "force": {"type": "boolean"}},
        "status": {},
    }.items()
]
CALLS = [
    ("search", {"query": "blue mugs", "limit": 4}),
    ("write_file", {"path": "notes/a.txt", "content": "first line\nsecond line"}),
    ("bash", {"command": "ls -l"}),
    ("tag", {"labels": ["matte", "tall"], "force": True}),
    ("status", {}),
]


def written(format, made, reasoning=None, content=None):
    """A turn as the model writes it, after a prompt that opens the reasoning if it has any."""
    made = [toolwire.ToolCall("", name, json.dumps(members)) for name, members in made]
    turn = toolwire.Turn(reasoning, content, made)
    return toolwire.render(turn, format, in_reasoning=bool(reasoning), tools=TOOLS)


def markers_in(format, text):
    """Where its tags lie, and each control, be it a tag or a part of one."""
    part = "".join(f"|{re.escape(c)}" for c in format.controls if not c.endswith(">"))
    whole = "".join(f"{re.escape(c)}|" for c in format.controls if c.endswith(">"))
    tags = re.finditer(rf"{whole}(?:{part[1:] or '(?!)'})?<[^<>\n]+>|\[/?[A-Z_]+\]", text)
    parts = re.finditer(part[1:] or "(?!)", text)
    return sorted({found.span() for found in (*tags, *parts)})


def slips(format, seed=0, turns=2):
    """Each damaged text, with its options and the calls that were meant."""
    format = toolwire.get_format(format)
    draw = random.Random(f"{format.name} {seed}")
    for _ in range(turns):
        made = draw.sample(CALLS, draw.randint(1, 2))
        reasoning = draw.choice([None, "I need that."]) if format.reasoning else None
        text = written(format, made, reasoning, draw.choice([None, "One moment."]))
        options = {"tools": TOOLS, "in_reasoning": bool(reasoning)}
        for start, end in markers_in(format, text):
            for times in 0, 2:
                yield text[:start] + text[start:end] * times + text[end:], options, made


def outcome(turn, meant):
    made = calls(turn)
    if same_json(made, meant):
        return "right"
    if not turn.diagnostics:
        return "silent"
    is_part = len(made) < len(meant) and all(any(same_json(a, b) for b in meant) for a in made)
    return "refused" if is_part else "altered"


def tally(formats, **options):
    return Counter(
        outcome(toolwire.parse(text, format, **given, **options), meant)
        for format in formats
        for text, given, meant in slips(format)
    )
