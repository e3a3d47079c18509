"""Real chat templates make no marker of a key or a name that the gateway has guarded."""

import json
from contextlib import suppress
from dataclasses import replace
from itertools import product

import toolwire
from tests.support.shared_data import SHARED
from toolwire._gateway.raw.rewrites import EVERY_ROLE
from toolwire._gateway.turn.brackets import KEY, TEXT, bracketed, brackets_in
from toolwire._gateway.turn.breaks import with_breaks
from toolwire._gateway.turn.markers import candidates_in
from toolwire._templates.chat_template import ChatTemplate

MARKERS = frozenset({"<|zq|>", "<zq>", "</zq>", "[ZQ_X]"})
PARTS = sorted({part for marker in MARKERS for part in (marker[1:], marker[:-1], marker[1:-1])})


def written(template, task):
    return template.render(task.messages, task.tools, task.variables())


def with_part(place, part):
    text = json.dumps([EVERY_ROLE.messages, EVERY_ROLE.tools]).replace(place, part)
    messages, tools = json.loads(text)
    return replace(EVERY_ROLE, messages=messages, tools=tools)


def test_a_marker_that_a_template_would_complete_is_broken():
    completing, format = set(), toolwire.get_format("qwen3")
    probed = []
    for path in SHARED.glob("data/templates/*.jinja"):
        with suppress(toolwire.ToolwireError):  # some need their tokenizer, or refuse the probe
            template = ChatTemplate(path.read_text("utf-8"))
            probed.append((path, template, brackets_in(written(template, EVERY_ROLE), MARKERS)))
    for (path, template, brackets), place, part in product(probed, (KEY, TEXT), PARTS):
        task = with_part(place, part)
        if candidates_in(written(template, task), ()) & MARKERS:
            completing.add(path)
            found = MARKERS & candidates_in(bracketed(task, brackets), ())
            broken = with_breaks(task, format, found, brackets, "@")
            assert not candidates_in(written(template, broken), ()) & MARKERS, (path.name, part)
    assert len(completing) >= 11
