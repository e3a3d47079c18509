"""A value made of its format's own markers comes back exactly, or its call is refused.

Some values spell another call to the letter. `EXCEPTIONS` has all of those that are known.
"""

import json
import random
import re

import pytest

import toolwire
from tests.support.checks import calls, parse, tool, tool_with
from tests.support.extent import by_extent
from tests.support.kinds import TRIED
from tests.support.parsing.slips import markers_in, written
from tests.support.samples import m3
from toolwire import Elements, Params, Struct
from toolwire._core.markers import markers_of, value_sides
from toolwire._core.template import HOLE, each

ARGUMENTS = {"path": "p", "content": "c"}
_TEXTS = {key: {"type": "string"} for key in (*ARGUMENTS, "mode")}
_SEARCH = tool("search", query="string", limit="integer")
TOOL_SETS = {
    "declared": [tool("write_file", path="string", content="string"), _SEARCH],
    "optional": [tool_with("write_file", {"properties": _TEXTS, "required": ["path"]}), _SEARCH],
    "none": None,
}
WORDS = ["a", "b c", " ", "\n", '"', "'", "`", "}", ","]
NOTHING = "(?!)"


def pattern(template, key=r"\w+"):
    """Of a marker, with any whitespace where the template has line breaks."""
    literals = [re.escape(text) for text in HOLE.split(template.strip().replace("$key", "\0"))[::3]]
    return r"[\w.]*".join(literals).replace("\\\n", r"\s*").replace("\0", key) or NOTHING


class Markup:
    """How one format writes a string argument, and the patterns of the markers around it."""

    def __init__(self, name):
        self.format = format = toolwire.get_format(name)
        body = each(format.calls)[0].bodies[0]
        self.is_raw = isinstance(body, Params | Elements | Struct)
        self.has_elements = isinstance(body, Elements)
        self._head = self._closer = ""
        if isinstance(body, Struct):
            self._head, self._closer = f",$key:{body.quote}", body.quote
        elif self.is_raw:
            self._head, self._closer = value_sides(body)
        sections, heads = markers_of(format).styles[0]
        ends = [sides.closer for sides in (*sections, *heads)]
        if format.messages and not any(ends):  # such a call ends with its message
            ends = [each(format.messages.separator)[0].partition(">")[0] + ">"]
        self.call_closer = "|".join(map(pattern, ends))
        self.call_opener = "|".join(pattern(sides.opener) for sides in heads)

    def head(self, key=r"\w+"):
        return pattern(self._head, key)

    def closer(self, key):
        return pattern(self._closer, key)

    def markers(self):
        """Each tag and control, and the whole heads and closers that are made of several."""
        format, thought = self.format, "R" if self.format.reasoning else None
        made = [("search", {"query": "q", "limit": 4}), ("write_file", ARGUMENTS | {"mode": "m"})]
        text = written(format, made, thought, "C")
        found = {text[start:end] for start, end in markers_in(format, text)}
        for whole in self.head(), self.closer(r"\w+"), self.call_opener, self.call_closer:
            found.update(re.findall(whole, text))
        return sorted(found.union(format.controls, format.stops) - {""})

    def write(self, key, value):
        """`render` refuses a value that it could not read back, so this is put in afterwards."""
        text = written(self.format, [("write_file", ARGUMENTS | {key: "VALUE"})])
        if self.is_raw:
            return text.replace("VALUE", value)
        if "'VALUE'" in text:
            return text.replace("'VALUE'", repr(value))
        return text.replace('"VALUE"', json.dumps(value, ensure_ascii=False))


def ends_in_its_closer(markup, key, value, tools):
    """Plain text and its closer are a plain value with a doubled closer."""
    found = re.fullmatch(rf"(?s)(.*?)(?:{markup.closer(key)})\s*", value)
    return bool(found and found[1].strip() and not re.search(r"<[^\s<>][^<>]*>", found[1]))


def holds_an_argument(markup, key, value, tools):
    """Its closer and then a head, or the head of a declared argument that the call lacks."""
    is_closed = re.search(rf"{markup.closer(key)}\s*{markup.head()}", value)
    return bool(is_closed or (tools == "optional" and re.search(markup.head("mode"), value)))


def ends_its_call_and_begins_more(markup, key, value, tools):
    """The closer of its call, and later the start of another call or of another value.

    Or its own closer and the start of a call, which is how a call that lacks its closer ends.
    """
    start = f"{markup.call_opener}|{markup.head()}"
    ends = rf"(?:{markup.call_closer}).*(?:{start})|{markup.closer(key)}\s*(?:{markup.call_opener})"
    return markup.is_raw and bool(re.search(ends, value, re.DOTALL))


def is_made_of_elements(markup, key, value, tools):
    """With no schema to say that it is a string, it is an object."""
    child = rf"(?s)\s*{markup.head('(?P<key>[a-z_]+)')}.*{markup.closer('(?P=key)')}"
    return markup.has_elements and tools == "none" and bool(re.match(child, value))


EXCEPTIONS = (
    ends_in_its_closer,
    holds_an_argument,
    ends_its_call_and_begins_more,
    is_made_of_elements,
)


def values(markup):
    name, markers = markup.format.name, markup.markers()
    draw = random.Random(name)
    quick = 40 if markup.is_raw and name in TRIED else 3
    for _ in range(by_extent(quick=quick, full=300 if markup.is_raw else 40)):
        parts = [markers if draw.random() < 0.6 else WORDS for _ in range(draw.randint(1, 5))]
        yield draw.choice([*ARGUMENTS]), "".join(map(draw.choice, parts))


@pytest.mark.parametrize("name", [f.name for f in toolwire.list_formats() if f.calls])
def test_a_value_is_exact_or_its_call_is_refused(name):
    markup, wrong = Markup(name), []
    for key, value in values(markup):
        text, meant = markup.write(key, value), [("write_file", ARGUMENTS | {key: value})]
        for tools, declared in TOOL_SETS.items():
            if any(is_excepted(markup, key, value, tools) for is_excepted in EXCEPTIONS):
                continue
            for level in "safe", "eager":
                turn = toolwire.parse(
                    text, name, tools=declared, in_reasoning=False, recovery=level
                )
                if calls(turn) != meant and (turn.tool_calls or not turn.diagnostics):
                    wrong.append((key, value, tools, level, calls(turn)))
    assert not wrong


GLM_MODE = "<arg_key>mode</arg_key><arg_value>"


@pytest.mark.parametrize(
    ("exception", "name", "tools", "value", "read", "more"),
    [
        (ends_in_its_closer, "glm47", "declared", "a</arg_value>", {"content": "a"}, []),
        (
            holds_an_argument,
            "glm47",
            "none",
            f"a</arg_value>{GLM_MODE}b",
            {"content": "a", "mode": "b"},
            [],
        ),
        (
            holds_an_argument,
            "glm47",
            "optional",
            f"a{GLM_MODE}b",
            {"content": "a", "mode": "b"},
            [],
        ),
        (
            ends_its_call_and_begins_more,
            "glm47",
            "declared",
            "a</arg_value></tool_call><tool_call>search<arg_key>query</arg_key><arg_value>b",
            {"content": "a"},
            [("search", {"query": "b"})],
        ),
        (
            ends_its_call_and_begins_more,
            "glm47",
            "declared",
            f"a</arg_value></tool_call> So {GLM_MODE}b",
            {"content": "a"},
            [],
        ),
        (is_made_of_elements, "minimax_m3", "none", m3("§<a>b§</a>"), {"content": {"a": "b"}}, []),
    ],
    ids=["closer", "closer and head", "declared head", "another call", "another value", "elements"],
)
def test_a_value_that_spells_another_call_is_read_as_that(
    exception, name, tools, value, read, more
):
    markup = Markup(name)
    assert [one for one in EXCEPTIONS if one(markup, "content", value, tools)][-1] is exception
    text = markup.write("content", value)
    turn = parse(text, name, tools=TOOL_SETS[tools], in_reasoning=False)
    assert calls(turn) == [("write_file", ARGUMENTS | read), *more]
