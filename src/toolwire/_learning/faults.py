"""The signs that a template writes past calls as no model is meant to write them."""

import ast
import json
import re
from functools import lru_cache

from .._core.description import Format
from .._core.template import HOLE, each, is_marker
from .._detection.pieces import call_tags
from .._formats.registry import every_format
from .probes import NAMES
from .tags import TAG, last_marker, unspaced

_PYTHON_CALL = re.compile(rf"""{NAMES[0]}\([\w\s=,"']*\)""")
_JSON_CALL = re.compile(rf'\{{\s*"[^{{}}]*{NAMES[0]}')
_REQUESTS_CALL = re.compile(rf'"function": ?\{{[^{{}}]*{NAMES[0]}')
_EXAMPLE = re.compile(r'(?<!"function":)\{"name":[^{}]{1,80}"arguments":')


def fault_of(call: str, prompt: str) -> str:
    """Why the template's text for a plain call is not what a model writes, if it is not."""
    prompt, formats = unspaced(prompt), tuple(every_format())
    if _REQUESTS_CALL.search(call) and _EXAMPLE.search(prompt):
        return "the template prints a call as a request has it, where its prompt asks for another"
    asked = [markers for start, markers in _starts_of_calls(formats) if start in prompt]
    lacking = [[marker for marker in markers if marker not in unspaced(call)] for markers in asked]
    if lacking and all(lacking):
        return f"the template writes calls without the {lacking[0][0]!r} that its prompt asks for"
    last = last_marker(call)
    if f"</{last[1:]}" in call_tags(formats) and call.count(last) == 2:
        return f"the template closes a call with its opener {last!r}"
    return "" if _is_valid(call) else "the template writes calls that are not valid JSON or Python"


def _is_valid(call: str) -> bool:
    try:
        if found := _JSON_CALL.search(call):
            json.JSONDecoder().raw_decode(call, found.start())
        elif found := _PYTHON_CALL.search(call):
            for node in ast.walk(ast.parse(found[0])):
                if isinstance(node, ast.keyword):
                    ast.literal_eval(node.value)
    except (SyntaxError, ValueError):
        return False
    return True


@lru_cache(maxsize=1)
def _starts_of_calls(formats: tuple[Format, ...]) -> list[tuple[str, list[str]]]:
    """What each format writes before a call's name, and the markers in that."""
    starts = dict.fromkeys(start_of_calls(f) for f in formats if f.calls and not f.messages)
    found = [(start, TAG.findall(start) or [start.partition("{")[0]]) for start in starts]
    return [(start, markers) for start, markers in found if is_marker(markers[0])]


def start_of_calls(format: Format) -> str:
    return HOLE.split(markup_of_calls(format))[0]


def markup_of_calls(format: Format) -> str:
    """The first way of writing a call, with its holes and without whitespace."""
    style = each(format.calls)[0]
    body = getattr(style.bodies[0], "template", "")
    markup = each(style.section)[0].replace("$calls", "$call")
    return unspaced(markup.replace("$call", each(style.call)[0]).replace("$body", body))
