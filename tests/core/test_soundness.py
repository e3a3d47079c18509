"""The line between descriptions that are refused and those that are accepted."""

import re
from dataclasses import FrozenInstanceError, fields, replace

import pytest

import toolwire
from tests.support.descriptions import ELEMENTS, ENVELOPE, MESSAGES, NAMED, PARAMS, REGIONS, TAGS
from toolwire import Calls, DescriptionError, Envelope, Format, Json, Keywords, Struct

BARE = Calls(section="[$calls]", call="$name$body", separator=", ", body=Keywords())
GUARDED = replace(PARAMS, guard="<g>$value</g>", guarded="<")
SERIES = MESSAGES.messages

REFUSED = [
    (REGIONS, "name", 3, "must be lower-case letters"),
    (REGIONS, "aliases", (" ",), "aliases must be a tuple of strings"),
    (REGIONS, "aliases", (3,), "aliases must be a tuple of strings"),
    (REGIONS, "turn", None, "turn must be a str, not NoneType"),
    (REGIONS, "calls", Calls, "must be a Calls, not the class Calls"),
    (REGIONS, "messages", "<m>", "messages must be a Messages, not str"),
    (REGIONS, "closed_by", {1: True}, "closed_by must be a dict"),
    (REGIONS, "end", ("<z>",), "end must be a string, not tuple"),
    (REGIONS, "end", "<$text>", "it takes no holes"),
    (REGIONS, "content", (), "needs the hole $text"),
    (REGIONS, "content", "[$text", "must begin with a marker"),
    (REGIONS, "content", "<t>$text", "reasoning and content both begin with '<t>'"),
    (REGIONS, "reasoning", 3, "must be a string or a tuple of strings, not int"),
    (REGIONS, "reasoning", "<t>$text\n", "needs a marker after $text"),
    (REGIONS, "reasoning", ("<t>$text</t>", "<u>$text</$any>"), "needs a marker after $text"),
    (REGIONS, "reasoning", ("<t>$text</t>", "$any<u>$text</t>"), "must begin with a marker"),
    (REGIONS, "calls", replace(NAMED, call="<t>$name<a>$body</c>"), "both begin with '<t>'"),
    (REGIONS, "calls", replace(TAGS, section="<s>$call", call="<c>$name<a>$body"), "after $body"),
    (Format(name="x"), "opened_by", {"thinking": True}, "only if reasoning= describes it"),
    (MESSAGES, "end", "\n", "must be a marker, or be left out"),
    (MESSAGES, "reasoning", "<t>$text]", "needs a marker, or nothing, after $text"),
    (MESSAGES, "content", "<f>$text\n", "needs a marker, or nothing, after $text"),
    (MESSAGES, "messages", replace(SERIES, preamble="$text"), "preamble '$text' must begin"),
    (MESSAGES, "messages", replace(SERIES, preamble="<t>$text"), "reasoning and preamble both"),
    (MESSAGES, "messages", replace(SERIES, ignored="<f>$text"), "content and ignored both"),
    (SERIES, "separator", (), "must be a marker"),
    (SERIES, "separator", "<$text>", "it takes no holes"),
    (SERIES, "preamble", "<p>", "needs the hole $text"),
    (SERIES, "ignored", "<p>", "needs the hole $text"),
    (TAGS, "section", (), "needs one hole $calls or $call"),
    (TAGS, "section", "<s>$calls<i>$call</s>", "needs one hole $calls or $call"),
    (TAGS, "section", "<s>$text</s>", "has $text; it takes"),
    (TAGS, "section", "<s>$call</$name>", "other holes only before its calls"),
    (TAGS, "section", "<s>$calls]", "close with one or with nothing"),
    (TAGS, "section", "<s>[$calls]]", "close with one or with nothing"),
    (TAGS, "section", "<s>[$call]", "close with one or with nothing"),
    (TAGS, "call", (), "needs the hole $body"),
    (TAGS, "call", "<c>$name<a>$body</c>$name", "can have only a marker, or $name in one"),
    (TAGS, "call", "<c>$name<b>$name<a>$body</c>", "each hole only once before $body"),
    (TAGS, "call", "<c>$id<a>$body</c>", "does not name the tool"),
    (TAGS, "id", "f:$index", "needs the hole $name"),
    (TAGS, "body", (), "body must be Json(), Envelope()"),
    (TAGS, "gap", None, "gap must be a str"),
    (TAGS, "separator", (",",), "separator must be a string, not tuple"),
    (TAGS, "id_length", -1, "from 0 to 1024"),
    (TAGS, "id_length", 1025, "from 0 to 1024"),
    (TAGS, "id_length", True, "from 0 to 1024"),
    (TAGS, "escapes", [("&", "&amp;")], "must be pairs of strings"),
    (TAGS, "escapes", (("&", ""),), "must be pairs of strings"),
    (TAGS, "escapes", (("&", "a", "b"),), "must be pairs of strings"),
    (replace(NAMED, id="f.$name"), "separator", ",", "unless section surrounds all $calls"),
    (ENVELOPE, "separator", ",", "unless section surrounds all $calls"),
    (ENVELOPE, "call", "$id<a>$body", "cannot have $name or $id beside an Envelope"),
    (BARE, "section", "([$calls]", "must open with a marker"),
    (BARE, "section", "[$calls])", "must open with a marker"),
    (BARE, "section", "[$calls)", "must open with a marker"),
    (BARE, "section", "($calls]", "must open with a marker"),
    (BARE, "section", "[$call]", "must open with a marker"),
    (Json(), "template", ("$json",), "must be a string, not tuple"),
    (Json(), "template", "{}", "needs the hole $json"),
    (Envelope(), "template", ("{$name: $json}",), "must be a string, not tuple"),
    (Envelope(), "template", '{"name": $name}', "needs the hole $json"),
    (Envelope(), "template", '[{"name": $name, "a": $json}]', "must be a JSON object"),
    (Envelope(), "template", '{"name": $name, "a": [$json]}', "one hole in each member"),
    (Envelope(), "template", '{"a": $name, "a": $json}', "one hole in each member"),
    (Envelope(), "template", '{"n": $name, "a": $json, "v": 1}', "one hole in each member"),
    (PARAMS, "template", (PARAMS.template,), "must be a string, not tuple"),
    (PARAMS, "template", "<p>$key<v>$value", "needs a marker on each side of $value"),
    (PARAMS, "template", "<p>$key<v>$value $type>", "needs a marker on each side of $value"),
    (PARAMS, "template", "<p>$key<v>$key<w>$value</p>", "can have $key only once"),
    (PARAMS, "separator", ("\n",), "must be a string, not tuple"),
    (PARAMS, "as_python", ["null"], "as_python must be a tuple"),
    (GUARDED, "guarded", ("<",), "guarded must be a str"),
    (GUARDED, "guard", ("<g>$value</g>",), "must be a string, not tuple"),
    (GUARDED, "guard", "$value</g>", "needs a marker on each side of $value"),
    (PARAMS, "guard", "<g>", "needs the hole $value"),
    (ELEMENTS, "template", (ELEMENTS.template,), "must be a string, not tuple"),
    (ELEMENTS, "template", "$key>$value</$key>", "needs a marker on each side of $value"),
    (ELEMENTS, "template", "<$key>$value<$key>", "in tags that begin alike"),
    (ELEMENTS, "template", "<$key>$value[/$key]", "in tags that begin alike"),
    (ELEMENTS, "item", 3, "must be an element's name"),
    (Keywords(), "as_python", ("bool",), "as_python must be a tuple"),
    (Struct(quote="~"), "quote", 3, "must be a marker"),
]

ACCEPTED = [
    (REGIONS, "end", "\n"),
    (REGIONS, "content", "\n$text\n"),
    (REGIONS, "content", "<r>$text"),
    (REGIONS, "reasoning", "<t>$text<t>"),
    (REGIONS, "reasoning", ("<t>$text</t>", "<t $any:$any>$text</t>")),
    (REGIONS, "calls", replace(TAGS, section="<s>$call</s>", call="<c>$name<a>$body")),
    (REGIONS, "calls", replace(NAMED, section="<s>$calls</s>", call="$name<a>$body")),
    (REGIONS, "calls", replace(NAMED, call="<c>${name}<a>${body}")),
    (REGIONS, "calls", replace(TAGS, section="<s>[$calls]", separator=",")),
    (REGIONS, "calls", replace(TAGS, section="<s>[$calls]</s>", separator=",")),
    (REGIONS, "calls", BARE),
    (MESSAGES, "reasoning", "<t>$text"),
    (MESSAGES, "messages", replace(SERIES, preamble="<f>$text</f>")),
    (MESSAGES, "messages", replace(SERIES, ignored="<i $any>$text</i>")),
    (TAGS, "id_length", 1024),
    (TAGS, "sorts_keys", True),
    (TAGS, "sorts_keys", "caseless"),
    (TAGS, "escapes", (("&", "&amp;"),)),
    (TAGS, "call", "<c $name>$body</c $name>"),
    (replace(NAMED, id="f.$name:$index"), "call", "<c>$id<a>$body</c>"),
    (Envelope(), "template", "{$name: $json}"),
    (Envelope(), "template", '{"type": "function", "n": $name, "i": $id, "a": $json}'),
    (PARAMS, "guard", "<g>$value</g>"),
]


def texts_only(value):
    return value if isinstance(value, str) else ""


@pytest.mark.parametrize(("part", "field", "value", "advice"), REFUSED, ids=texts_only)
def test_refused(part, field, value, advice):
    with pytest.raises(DescriptionError, match=re.escape(advice)):
        replace(part, **{field: value})


@pytest.mark.parametrize(("part", "field", "value"), ACCEPTED, ids=texts_only)
def test_accepted(part, field, value):
    assert getattr(replace(part, **{field: value}), field) == value


@pytest.mark.parametrize(
    "part",
    [REGIONS, SERIES, TAGS, PARAMS, ELEMENTS, Json(), Envelope(), Keywords(), Struct(quote="~")],
    ids=lambda part: type(part).__name__,
)
def test_a_description_cannot_be_changed(part):
    with pytest.raises(FrozenInstanceError):
        setattr(part, fields(part)[0].name, None)


@pytest.mark.parametrize(("sorts", "order"), [(False, "bCa"), (True, "Cab"), ("caseless", "abC")])
def test_the_order_of_keys(sorts, order):
    format = replace(REGIONS, calls=replace(NAMED, sorts_keys=sorts))
    call = toolwire.ToolCall("", "f", '{"b": 1, "C": 1, "a": 1}')
    text = toolwire.render(toolwire.Turn(tool_calls=[call]), format)
    assert "".join(re.findall(r'"(\w)"', text)) == order
