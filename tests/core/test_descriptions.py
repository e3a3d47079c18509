"""A wrong description fails when it is defined, with a message that says what to change."""

import json
import re
from dataclasses import fields, replace
from itertools import product

import pytest

import toolwire
from tests.support import checks as support
from tests.support.descriptions import ELEMENTS, ENVELOPE, MESSAGES, NAMED, PARAMS, REGIONS, TAGS
from tests.support.samples import CALLS, TOOLS
from toolwire import DescriptionError, Envelope, Format, Json, Keywords, Struct

WRONG = [
    (REGIONS, "name", "My Model", "must be lower-case letters, digits and _"),
    (REGIONS, "models", "a/b", 'must be a tuple of strings, such as ("a",)'),
    (REGIONS, "stops", ["<e>"], "stops must be a tuple of strings"),
    (REGIONS, "controls", ("",), "controls must be a tuple of strings"),
    (REGIONS, "reasoning", "<t>{text}</t>", "needs the hole $text"),
    (REGIONS, "reasoning", "<t>$thought</t>", "has $thought; it takes $text"),
    (REGIONS, "reasoning", "<t>$text", "needs a marker after $text"),
    (REGIONS, "reasoning", "$text</t>", "must begin with a marker"),
    (REGIONS, "reasoning", "<t>$text<i>$text</t>", "can have $text only once"),
    (REGIONS, "reasoning", "<t $any>$text</t>", "put an alternative without it first"),
    (REGIONS, "reasoning", ("<t>$text</t>", "<t>$any $text</t>"), "needs a marker after $any"),
    (REGIONS, "reasoning", "<s>$text</s>", "reasoning and calls both begin with '<s>'"),
    (REGIONS, "content", "$text]", "needs a marker, or nothing, after $text"),
    (REGIONS, "end", "]", "must be a marker, or be left out"),
    (REGIONS, "calls_end_reasoning", None, "calls_end_reasoning must be a bool"),
    (REGIONS, "opened_by", "thinking", 'must be a dict such as {"thinking": True}'),
    (REGIONS, "calls", [TAGS], "calls must be a Calls, not list"),
    (REGIONS, "calls", replace(TAGS, call='<c n="$name">$body'), "needs a marker after $body"),
    (REGIONS, "calls", replace(NAMED, call="$name<a>$body"), "must begin with a marker"),
    (REGIONS, "calls", replace(ENVELOPE, section="$name<c>$call"), "not with a hole"),
    (Format(name="x"), "starts_in_reasoning", True, "only if reasoning= describes it"),
    (MESSAGES, "content", "$text", "content '$text' must begin with a marker"),
    (MESSAGES, "content", "<t>$text</t>", "reasoning and content both begin with '<t>'"),
    (MESSAGES, "content", "<f>$text<f>", "must close with another marker"),
    (MESSAGES.messages, "separator", "\n", "must be a marker"),
    (TAGS, "section", "<s></s>", "needs one hole $calls or $call"),
    (TAGS, "section", "$calls</s>", "must open with a marker"),
    (TAGS, "section", "[$calls]", "around calls that have no marker"),
    (TAGS, "section", "<s $name>$calls</s>", "only of a single $call"),
    (TAGS, "call", "<c>$body</c>", "does not name the tool"),
    (TAGS, "call", "<c>$name</c>", "needs the hole $body"),
    (TAGS, "call", "<c>$name$id<a>$body</c>", "needs text between $name and $id"),
    (TAGS, "call", "<c>$name<a>$body<n>$number</c>", "can have only a marker"),
    (TAGS, "body", Json, "body must be Json(), Envelope()"),
    (TAGS, "gap", "<br>", "put markup in section"),
    (TAGS, "sorts_keys", "yes", 'must be True, False or "caseless"'),
    (TAGS, "id_length", "9", "must be a whole number"),
    (TAGS, "escapes", ("&", "&amp;"), "must be pairs of strings"),
    (NAMED, "call", "$name$body", "begin section or call with a marker"),
    (NAMED, "separator", ", ", "unless section surrounds all $calls"),
    (NAMED, "body", Envelope(), "use Json() as body"),
    (ENVELOPE, "call", ("$body", ""), "needs the hole $body"),
    (Envelope(), "template", '{"name": "$name", "a": $json}', "no quotes around $name"),
    (Envelope(), "template", '{"f": {"name": $name, "a": $json}}', "one hole in each member"),
    (Envelope(), "template", '<c>{"name": $name, "a": $json}', "must be a JSON object"),
    (PARAMS, "template", "$key=$value", "needs a marker on each side of $value"),
    (PARAMS, "template", "<p>$key $value</p>", "needs a marker after $any or $key"),
    (PARAMS, "template", "<p>$value<k>$key</p>", "must end its holes with $value"),
    (PARAMS, "separator", ",", "put markup in the template"),
    (PARAMS, "as_python", ("bool",), "as_python must be a tuple of names from"),
    (PARAMS, "guarded", "<", "needs the hole $value"),
    (ELEMENTS, "template", "<$key>$value</end>", "must open and close with its $key"),
    (ELEMENTS, "item", "", "must be an element's name"),
    (Keywords(), "quote", "`", "the quote of Keywords is"),
    (Struct(quote="~"), "quote", "{", "must be a marker"),
]


@pytest.mark.parametrize(
    ("part", "field", "value", "advice"), WRONG, ids=lambda v: v if isinstance(v, str) else ""
)
def test_the_message_says_what_to_change(part, field, value, advice):
    with pytest.raises(DescriptionError, match=re.escape(advice)):
        replace(part, **{field: value})


JUNK = [None, 3, -1, b"x", ["a"], {1: 1}, (), ("",), (3,), (("a", ""),), "", "\n", "<x>", Json]
FRAMES = ["{}", "<o>{}", "{}</o>", "<o>{}</o>", "<o>{0}<i>{0}</o>", "[{}]", " {} ", "<o>{},"]
INSIDES = {
    "reasoning": ["$text"],
    "content": ["$text"],
    "preamble": ["$text"],
    "ignored": ["$text"],
    "section": ["$calls", "$call", "$name<i>$call"],
    "call": ["$body", "$name$body", "$name<i>$body<j>$name", "$name<j>$id<i>$body"],
    "template": ["$json", "$key<i>$value", "$key<i>$value<j>$key", "$key<j>$type<i>$value"],
}
PLACES = {
    "regions": (REGIONS, lambda format: format),
    "messages": (MESSAGES, lambda format: format),
    "Messages": (MESSAGES.messages, lambda part: replace(MESSAGES, messages=part)),
    **{
        name: (calls, lambda part: replace(REGIONS, calls=part))
        for name, calls in {"tags": TAGS, "named": NAMED, "envelope": ENVELOPE}.items()
    },
    **{
        type(body).__name__: (body, lambda part: replace(REGIONS, calls=replace(TAGS, body=part)))
        for body in (PARAMS, ELEMENTS, Json(), Keywords(), Struct(quote="~"))
    },
}


def values_for(field):
    templates = [f.format(inside) for f, inside in product(FRAMES, INSIDES.get(field, ()))]
    return [*JUNK, *templates, *[(templates[3], other) for other in templates[:3]]]


@pytest.mark.parametrize("place", PLACES)
def test_whatever_is_accepted_can_be_written_read_and_constrained(place):
    part, complete = PLACES[place]
    for field in fields(part):
        for value in values_for(field.name):
            try:
                format = complete(replace(part, **{field.name: value}))
            except DescriptionError:
                continue
            calls = CALLS if format.calls else []
            written = [toolwire.ToolCall("a1", name, json.dumps(args)) for name, args in calls]
            reasoning = "Plan." if format.reasoning else None
            content = "Ok." if not calls or format.calls.is_marked else None
            text = toolwire.render(toolwire.Turn(reasoning, content, written), format)
            turn = toolwire.parse(text, format, tools=TOOLS)
            found = (turn.reasoning, turn.content, support.calls(turn), turn.diagnostics)
            assert found == (reasoning, content, calls, []), (field.name, value)
            assert not calls or toolwire.build_grammar(format, TOOLS).gbnf()
