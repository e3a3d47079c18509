"""When `render` may refuse a turn, judged from the turn and the description alone."""

import json
import re
from functools import cache

import toolwire
from tests.support.checks import schema_of, tool_with
from tests.support.kinds import literals
from toolwire import Elements, Envelope, Params
from toolwire._core.markers import markers_of
from toolwire._core.template import each

_TAG = re.compile(r"<[^<>\s]+|\[[A-Z_/]+\]|[a-z]+\[|```")
_WORD = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)


def reason_to_refuse(turn, format, tools):
    """Why the format may be unable to carry the turn, or None if it must."""
    styles = each(format.calls)
    arguments = [_load(call.arguments) for call in turn.tool_calls]
    keys, leaves = [], []
    _gather(arguments, keys, leaves)
    prose = [turn.reasoning or "", turn.content or ""]
    texts = prose + [leaf for leaf in leaves if isinstance(leaf, str)]
    names = keys + [call.name for call in turn.tool_calls]
    bodies = [body for style in styles for body in style.bodies]
    has_bare_calls = any(not style.is_marked for style in styles)
    reads_bare_calls = has_bare_calls or any(isinstance(body, Envelope) for body in bodies)
    reasons = {
        "text spells a marker": any(tag in text for tag in _tags(format) for text in texts),
        "prose misspells a marker": any(map(_misspelt_tags(format).search, prose)),
        "a name or a key is not a word": not all(map(_WORD.fullmatch, names)),
        "the content begins as a call does": reads_bare_calls
        and prose[1].lstrip()[:1] in ("{", "["),
        "a call with no marker needs tools": has_bare_calls and arguments and tools == [],
        "elements cannot spell null": _omits_null(format) and None in leaves,
        "a type would be lost": loses_a_type(turn, format, tools),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def loses_a_type(turn, format, tools):
    """Whether a value may have been read as JSON, and is written as raw text with no type."""
    bodies = [body for style in each(format.calls) for body in style.bodies]
    if not any(isinstance(body, Envelope) for body in bodies) or not isinstance(bodies[0], Params):
        return False
    functions = [tool.get("function", tool) for tool in tools or ()]
    declared = {f["name"]: f.get("parameters", {}).get("properties", {}) for f in functions}
    return any(
        declared.get(call.name, {}).get(key, {}).get("type", "string") != schema_of(value)["type"]
        for call in turn.tool_calls
        for key, value in _load(call.arguments).items()
    )


def in_plain_words(turn, format):
    """A turn of the same shape that holds only letters and digits, and tools that fit it."""

    def plain(value):
        if isinstance(value, dict):
            return {f"k{n}": plain(member) for n, member in enumerate(value.values())}
        if isinstance(value, list):
            return [plain(item) for item in value]
        if isinstance(value, str):
            return value and "x" + re.sub("[^A-Za-z0-9]", "x", value)
        return "x" if value is None and _omits_null(format) else value

    called = {f"f{n}": plain(_load(call.arguments)) for n, call in enumerate(turn.tool_calls)}
    calls = [toolwire.ToolCall("", name, json.dumps(members)) for name, members in called.items()]
    reasoning, content = (text and plain(text) for text in (turn.reasoning, turn.content))
    if calls and not any(style.is_marked for style in each(format.calls)):
        content = None
    tools = [tool_with(name, schema_of(members)) for name, members in called.items()]
    return toolwire.Turn(reasoning, content, calls), tools


def _omits_null(format):
    return any(isinstance(style.bodies[0], Elements) for style in each(format.calls))


def _load(arguments):
    """With small numbers, since Python cannot hold every one that JSON can spell."""
    return json.loads(arguments, parse_int=lambda _: 7, parse_float=lambda _: 0.5)


def _gather(value, keys, leaves):
    if isinstance(value, dict):
        keys += value
        value = list(value.values())
    if not isinstance(value, list) or not value:
        leaves.append(value)
        return
    for item in value:
        _gather(item, keys, leaves)


@cache
def _tags(format):
    tags = {tag for literal in literals(format) for tag in _TAG.findall(literal)}
    closers = [sides.closer.strip() for sides in markers_of(format).reasoning]
    return tags | {closer for closer in closers if closer[:1].isalpha()}  # Granite's are words


@cache
def _misspelt_tags(format):
    """With one character after the second wrong, missing or doubled."""
    slips = [
        f"{re.escape(tag[:at])}(?:.?|{re.escape(tag[at] * 2)}){re.escape(tag[at + 1 :])}"
        for tag in _tags(format)
        for at in range(2, len(tag) * (len(tag) > 4))
    ]
    return re.compile("|".join(slips) or "(?!)")
