"""Output that a looping model writes, and schemas that explode if they are expanded.

Each case is built to a size. The tests check the results, and a benchmark the times.
"""

import json
import re
from functools import partial

import toolwire
from tests.support.checks import tool_with
from tests.support.kinds import kind_of
from toolwire._core.markers import markers_of
from toolwire._core.template import around, each

INTEGER = {"type": "integer"}
PROPERTIES = {"text": {"type": "string"}, "count": INTEGER, "rows": {"type": "array"}}
TOOLS = [tool_with("find", {"properties": PROPERTIES, "additionalProperties": INTEGER})]
FILLERS = {"spaces": " ", "newlines": "\n", "<": "<", "lone surrogates": "\ud83c"}
WORDS = "The tide at Brest is high twice a day, and low twice a day too."
CODE = 'if a < b and c[0]:\n    print("é", {d: e})  # <b>so</b> it is\n'
LOOPS = {
    "inkling": (
        "<|message_model|><|content_text|>Ok.`",
        "<|end_message|><|message_model|>find<|content_invoke_tool_json|>",
    ),
    "mistral_v11": ("So ", 'find[ARGS]{}[TOOL_CALLS], "arguments": [CALL_ID][CALL_ID]'),
}
"""A start, and a piece that has the parser look to the end of the output each time."""


def written(format, *arguments, **prose):
    """A turn with one call to `find` for each set of arguments."""
    calls = [toolwire.ToolCall("", "find", json.dumps(members)) for members in arguments]
    return toolwire.render(toolwire.Turn(tool_calls=calls, **prose), format, in_reasoning=False)


def with_string(format, raw):
    return written(format, {"text": "HOLE", "count": 1}).replace("HOLE", raw)


def with_number(format, raw):
    return written(format, {"count": 777}).replace("777", raw)


def with_nesting(format, depth, *, closed=True):
    """A call whose argument is `depth` lists, one inside the other."""
    format, (opener, closer) = toolwire.get_format(format), "[]"
    if kind_of(format) == "elements":
        body = each(format.calls)[0].bodies[0]
        opener, closer = around(body.template.replace("$key", body.item), "value")
    inside = opener * (depth - 1) + "777" + closer * (depth - 1) * closed
    return written(format, {"rows": [777]}).replace("777", inside)


def with_keys(format, count):
    return written(format, {f"k{n}": n for n in range(count)})


def with_one_key_repeated(format, count):
    text = written(format, {f"k{n}_": n for n in range(count)})
    return re.sub(r"k\d+_", "count", text)


def opener_of(format):
    """Everything up to the start of a string."""
    return with_string(format, "HOLE").partition("HOLE")[0]


def half_closer_of(format):
    """Most of what ends a string and the call after it, but for any quote."""
    text = written(format, {"text": "HOLE"}, {})
    closer = text.partition("HOLE")[2].replace('"', "").replace("'", "")
    return closer[: closer.find(">", 2)] if ">" in closer else closer


def _closer_of(format):
    return markers_of(toolwire.get_format(format)).reasoning_closer


def _with_next_header(format, turn):
    """So that another message may follow, where the format has messages."""
    messages = toolwire.get_format(format).messages
    closer = _closer_of(format)
    return turn + (closer + each(messages.separator)[0] if messages else "")


def _without_a_marker(call):
    tags = list(re.finditer(r"<[^<>]*>", call))
    middle = tags[len(tags) // 2] if tags else re.search("[{(]", call)
    return call[: middle.start()] + call[middle.end() :]


def run(text, size):
    return text * (size // len(text))


def outputs(format):
    """By name, functions from a size in characters to output of about that size."""
    opener, call = opener_of(format), with_string(format, "tea")
    section = call.partition("find")[0] or opener
    cases = {
        "unclosed openers": partial(run, section),
        "unclosed calls": partial(run, opener),
        "closers alone": partial(run, call.partition("tea")[2]),
        "half openers": partial(run, section[: max(len(section) // 2, 1)]),
        "half closers": lambda n: with_string(format, run(half_closer_of(format), n)),
        "openers in a string": lambda n: with_string(format, run(opener.replace('"', ""), n)),
        "backslashes": lambda n: with_string(format, run("\\\\", n)),
        "many calls": lambda n: written(format, *[{"count": 1}] * (n // 40)),
        "many calls, one by one": partial(run, call + "\nAnd:\n"),
        "many keys": lambda n: with_keys(format, n // 40),
        "one key repeated": lambda n: with_one_key_repeated(format, n // 40),
        "many items": lambda n: written(format, {"rows": [[1]] * (n // 20)}),
        "deep nesting": lambda n: with_nesting(format, n // 10),
        "unclosed nesting": lambda n: with_nesting(format, n // 10, closed=False),
        "a long number": lambda n: with_number(format, "7" * n),
        "a long name": lambda n: call.replace("find", "f" * n),
        "a long key": lambda n: call.replace("text", "t" * n),
        "many long names": partial(run, call.replace("find", "f" * 400)),
        "broken calls": partial(run, call.replace("tea", half_closer_of(format) + '"') + "\n"),
        "calls that lack a marker": partial(run, _without_a_marker(call)),
        "calls that lack a closer": partial(run, opener + "tea" + call.rpartition("1")[2]),
        "quotations": partial(run, f"Like `{call}` here. "),
        "fenced quotations": partial(run, f"```\n{call}\n```\nAnd:\n"),
        "unclosed fences": partial(run, f"```json\n{call}\nAnd:\n"),
        "unclosed calls in a fence": lambda n: f"```\n{run(opener, n)}",
        "calls in a string": lambda n: with_string(format, run(call.replace('"', "'"), n)),
        "escaped starts of JSON": lambda n: call.replace("find", "find" + run('\\"{', n), 1),
        "spaces after a backtick": lambda n: f"`{' ' * n}? {call}",
        "backticks": lambda n: run("` `` ```\n", n) + call,
        "names of tools": partial(run, 'find( find {"name": "find", "arguments" [find '),
        "JSON in the answer": lambda n: "Rows: " + run('{"count": 1} ', n),
        "stray closers in a call": lambda n: opener + run(half_closer_of(format) + ">", n),
        "NaN in every call": partial(run, with_number(format, "NaN")),
    }
    if format in LOOPS:
        start, unit = LOOPS[format]
        cases["its own loop"] = lambda n: start + run(unit, n)
    places = {
        "alone": "HOLE",
        "before a name": call.replace("find", "HOLEfind", 1),
        "after a name": opener.partition("text")[0].rstrip("\"'") + "HOLE",
        "in a string": with_string(format, "HOLE"),
        "after a number": with_number(format, "1HOLE"),
        "between calls": f"{call}HOLE{call}",
    }
    if toolwire.get_format(format).reasoning:
        thought = places["in reasoning"] = written(format, reasoning="HOLE", content="Ok.")
        cases["unclosed calls in reasoning"] = lambda n: thought.replace("HOLE", run(opener, n))
        turn = written(format, reasoning="Use `a`.", content="See `b`.")
        cases["reasoning and answer in turns"] = partial(run, _with_next_header(format, turn))
        drafts = {"drafts": f"{call} Or: ", "quoted closers": f'{opener} "{_closer_of(format)}" '}
        for name, draft in drafts.items():
            cases[f"{name} in reasoning"] = lambda n, d=draft: thought.replace("HOLE", run(d, n))
    for place, text in places.items():
        for name, filler in FILLERS.items():
            cases[f"{name} {place}"] = lambda n, t=text, f=filler: t.replace("HOLE", f * n)
    return cases


def long_values(format):
    """As `outputs`, for well-formed turns in which one part is long."""
    cases = {
        "a long file": lambda n: written(format, {"text": run(CODE, n)}),
        "a long list": lambda n: written(format, {"rows": [WORDS] * (n // 80)}),
        "a long answer": lambda n: written(format, content=run(CODE, n)),
    }
    if toolwire.get_format(format).reasoning:
        cases["long reasoning"] = lambda n: written(format, reasoning=run(CODE, n), content="Ok.")
    return cases


def branching(keyword, levels, leaf=INTEGER):
    """A schema with 2 ** levels paths to its leaf."""
    definitions = {
        f"d{n}": {keyword: [{"$ref": f"#/$defs/d{n + 1}"}, {"$ref": f"#/$defs/d{n + 1}"}]}
        for n in range(levels)
    }
    properties = {"count": {"$ref": "#/$defs/d0"}}
    return {"properties": properties, "$defs": {**definitions, f"d{levels}": leaf}}


def schemas(size):
    """By name, a schema and the arguments of each call. At 10,000, that is how many properties."""
    keys = {f"k{n}": n for n in range(size)}
    wide = {"properties": dict.fromkeys(keys, INTEGER)}
    node = {"properties": {"count": INTEGER, "rows": {"type": "array", "items": {"$ref": "#"}}}}
    loop = {"allOf": [{"$ref": "#/properties/count"}, INTEGER]}
    unions = {"anyOf": [{"properties": {key: INTEGER}} for key in keys]}
    choices = {"type": "array", "items": {"enum": [*keys.values(), *keys]}}
    unique = {"type": "array", "items": {"properties": {"count": INTEGER}}, "uniqueItems": True}
    unmet = INTEGER | {"maximum": 0}  # so that a validator has to try every branch
    rows = [{"count": n} for n in range(size // 10)]
    return {
        "a $ref to the root": (node, [{"rows": rows}]),
        "a $ref to itself": ({"properties": {"count": loop}}, rows[: size // 100]),
        "exponential allOf": (branching("allOf", size // 200), [{"count": 1}]),
        "exponential anyOf": (branching("anyOf", size // 200, unmet), [{"count": 1}]),
        "exponential oneOf": (branching("oneOf", size // 200), [{"count": 1}]),
        "many properties, all given": (wide, [keys]),
        "many properties, many calls": (wide, [{"k1": 1}] * (size // 10)),
        "many branches": (unions, [{f"k{n}": n for n in range(size // 100)}]),
        "a long enum": ({"properties": {"rows": choices}}, [{"rows": list(range(size // 10))}]),
        "unique items": ({"properties": {"rows": unique}}, [{"rows": rows}]),
    }
