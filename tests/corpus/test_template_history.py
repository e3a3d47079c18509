"""`Turn.to_template` with real chat templates, rendered without toolwire's own wrapper."""

import json
import re
import warnings
from collections import Counter
from copy import deepcopy
from functools import cache

from jinja2 import TemplateError
from jinja2.sandbox import SandboxedEnvironment

import toolwire
from tests.corpus.test_chat_templates import JINJA, QUESTION, SOURCES, TOOLS
from tests.support.shared_data import SHARED
from toolwire import ToolCall, Turn

ALL = SOURCES | {path.read_text("utf-8") for path in SHARED.glob("data/templates/*.jinja")}
CALLS = [
    ToolCall(f"abcdefgh{n}", "find", f'{{"q": "{q}"}}') for n, q in enumerate(("oolong", "mug"))
]

# Some templates were written for llama.cpp, which lets them change lists.
MUTABLE = SandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=[*JINJA.extensions])
MUTABLE.globals, MUTABLE.filters = JINJA.globals, dict(JINJA.filters)
MUTABLE.filters["tojson"] = lambda value, **_: json.dumps(value, default=list)


@cache
def compiled(source):
    return MUTABLE.from_string(re.sub(r"\{%-? *(end)?generation *-?%\}", "", source))


def written(source, message):
    messages, tools = deepcopy(([QUESTION, message], TOOLS))
    try:
        return compiled(source).render(
            messages=messages, tools=tools, enable_thinking=True, thinking=True
        )
    except (TemplateError, TypeError):
        return ""


def is_whole(turn, text):
    values = [f'{{"q": "{q}"}}' for q in ("oolong", "mug") if q in text]
    is_spoiled = r"\"oolong\"" in text or "{'q': 'oolong'}" in text
    has_texts = all(part in text for part in (turn.reasoning, turn.content) if part)
    return has_texts and not is_spoiled and values == [call.arguments for call in turn.tool_calls]


def outcome(turn, source):
    """If nothing is said, all of the turn must be written."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            text = written(source, turn.to_template(source))
        except toolwire.RenderError:
            return "refused"
    if is_whole(turn, text):
        return "whole"
    assert caught, text
    assert is_whole(Turn(tool_calls=turn.tool_calls), text), text
    return "warned"


def comes_back(source):
    """Whether what the template wrote, once parsed, is written in the same way. None if unknown."""
    turn, format = (
        Turn("Hm,\nwell.", None, CALLS[:1]),
        toolwire.detect_format(template=source).format,
    )
    if not (format and format.turn and outcome(turn, source) == "whole"):
        return None
    text = written(source, turn.to_template(source))
    own = text.rpartition(QUESTION["content"])[2].partition(format.turn)[2]
    found = toolwire.parse(own.rstrip(), format, tools=TOOLS, in_reasoning=False)
    for call in found.tool_calls:
        call.id = CALLS[0].id  # few formats write it, so the parser made a new one
    return written(source, found.to_template(source)) == text


def test_every_template():
    """In one pass, since compiling a template is most of the work."""
    call, answer, reasoning = Turn(tool_calls=CALLS[:1]), "So\nit is.", "Hm,\nwell."
    others = Turn(None, answer), Turn(reasoning, answer), Turn(reasoning, answer, CALLS)
    figures, outcomes, returns = Counter(), set(), Counter()
    for source in ALL:
        figures["to_openai()"] += is_whole(call, written(source, call.to_openai()))
        figures["to_template()"] += is_whole(call, written(source, call.to_template()))
        figures[outcome(call, source)] += 1
        outcomes |= {outcome(turn, source) for turn in others}
        returns[comes_back(source)] += 1
    assert figures == {"to_openai()": 32, "to_template()": 105, "whole": 117, "refused": 25}
    assert outcomes == {"whole", "warned", "refused"}
    assert (returns[False], returns[True] >= 85) == (0, True)
