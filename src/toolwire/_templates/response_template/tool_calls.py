"""The field of calls. It has one content parser, so it reads the styles that share the first's."""

from itertools import product
from typing import Any, NamedTuple

from ..._core.description import Calls, Elements, Envelope, Format, Json, Keywords, Params, Struct
from ..._core.errors import ToolwireError
from ..._core.markers import call_markers, value_sides
from ..._core.template import around, each, holes, is_marker
from .patterns import NAME, beside_text, either, lead, markup, trail, uncaptured

_NOT_STRINGS = ("false", "null", "boolean", "number", "integer", "array", "object")
"""What `$is_string` or `$type` says of a value that is written as JSON."""

_STRING = r'"[^"]*"'


class NoExportError(ToolwireError):
    """The message says what the format does that transformers cannot read."""


class CallField(NamedTuple):
    field: dict[str, Any]
    framing: list[str]
    """Patterns that transformers meets outside the field, and must leave out of the content."""


class _Bounds(NamedTuple):
    opener: str
    closer: str
    """Empty if only what comes next ends the call."""
    framing: str = ""


def call_field(format: Format, start: str, end: str) -> CallField:
    """`start` matches where the answer begins, and `end` a marker after the last call.

    No closer may match the bare end of the text: in a stream, that would hide half a marker.
    """
    first, *others = each(format.calls)
    field = _reading(first)
    styles = [first, *[style for style in others if _is_read_as(style, field)]]
    if not any(style.is_marked for style in styles) and any(s.is_marked for s in others):
        raise NoExportError("it writes calls in two ways, and transformers reads only one")
    bounds = [found for style in styles for found in _bounds(format, style, start, end)]
    opener = either(found.opener for found in bounds)
    after = "" if format.writes_content_last or format.messages else r"\s*"
    closers = [found.closer + after for found in bounds if found.closer]
    if format.messages:  # whatever follows a message ends it
        closers.append(f"(?={end})")
    elif not all(found.closer for found in bounds):
        following = "" if _is_list(first) else uncaptured(opener)
        closers.append(rf"(?<=[}}\]>])\s*(?={either([following, end, *_framing(bounds)])})")
    tags = [_tag(style.bodies[0]) for style in styles if isinstance(style.bodies[0], Params)]
    if tags:
        field["content_args"]["tag_pattern"] = either(tags)
    if all("(?P<id>" in found.opener for found in bounds):
        field["transform"]["id"] = "{id}"
    field = {"open_pattern": opener, "close_pattern": either(closers), **field}
    return CallField(field, [pattern + after for pattern in _framing(bounds)])


def _framing(bounds: list[_Bounds]) -> list[str]:
    return [found.framing for found in bounds if found.framing]


def _is_read_as(style: Calls, field: dict[str, Any]) -> bool:
    try:
        return _reading(style) == field
    except NoExportError:
        return False


def _is_list(style: Calls) -> bool:
    """Whether the calls are the items of one JSON or Python list."""
    opener, closer = call_markers(style).sections[0].stripped()
    is_bare = each(style.call)[0] in ("$body", "$name$body") and style.separator.strip() == ","
    has_items = isinstance(style.bodies[0], Envelope | Keywords)
    return is_bare and has_items and opener.endswith("[") and closer.startswith("]")


def _reading(style: Calls) -> dict[str, Any]:
    """How the text between a call's opener and closer becomes a call."""
    name, arguments, is_list = "{name}", "{content}", _is_list(style)
    field: dict[str, Any] = {"content": "json"}
    match body := style.bodies[0]:
        case Envelope() if body.name_is_key:
            raise NoExportError("a tool's name is a JSON key, and transformers reads only values")
        case Envelope() if body.is_python:
            raise NoExportError("calls are written as Python prints them, and not as JSON")
        case Envelope():
            keys = body.keys["name"], body.keys["json"]
            if not all(key.isidentifier() for key in keys):
                raise NoExportError(f"transformers cannot look up the keys {keys}")
            name, arguments = (f"{{{'' if is_list else 'content.'}{key}}}" for key in keys)
        case Elements():
            raise NoExportError("arguments are nested elements, and transformers reads flat ones")
        case Keywords() if not is_list:
            raise NoExportError("its Python calls are in no list, which transformers needs")
        case Keywords():
            field, arguments = {"content": "python-call-list"}, "{arguments}"
        case Struct():
            field["content_args"] = {"unquoted_keys": True, "string_delims": [[body.quote] * 2]}
        case Params():
            field = {"content": "xml-inline", "content_args": _typing(body)}
    transform = {"type": "function", "function": {"name": name, "arguments": arguments}}
    return field | {"transform_each" if is_list else "repeats": True, "transform": transform}


def _typing(body: Params) -> dict[str, Any]:
    """Without types on the wire, transformers takes them from its `tools=`."""
    is_typed = not {"type", "is_string"}.isdisjoint(holes(body.template))
    if body.as_python and (is_typed or {"array", "object"} & set(body.as_python)):
        raise NoExportError("values are written as Python prints them, and transformers reads JSON")
    if body.guard:
        raise NoExportError("some strings are wrapped in markup, which transformers would keep")
    parsers = {word: {"name": "json"} for word in _NOT_STRINGS}
    return {"value_parser_by": {"group": "type", "parsers": parsers}} if is_typed else {}


def _tag(body: Params) -> str:
    opener, closer = value_sides(body)
    return f"{markup(opener)}{trail(opener)}(?P<value>.*?){beside_text(closer)}"


def _bounds(format: Format, style: Calls, start: str, end: str) -> list[_Bounds]:
    """For each spelling of the section and of the call."""
    body, markers = style.bodies[0], call_markers(style)
    inner = value_sides(body) if isinstance(body, Json) else ("", "")
    spellings = either(markup(id, {"name": f"(?P<name>{NAME})"}) for id in each(style.id))
    ids = {"id": rf"\s*(?P<id>{spellings})\s*"} if style.id else {}
    bounds = []
    for (template, section), (call_template, call) in product(
        zip(each(style.section), markers.sections, strict=True),
        zip(each(style.call), markers.calls, strict=True),
    ):
        if "body" not in holes(call_template) and not isinstance(body, Params):
            continue  # no text is no JSON
        opener, closer = section.opener, section.closer
        head, tail = call.opener + inner[0], inner[1] + call.closer
        before = start if format.messages else lead(style.gap) + lead(opener + head)
        before += r"\s*" * bool(format.messages)
        if _is_list(style):
            opener, closer = opener.rstrip().removesuffix("["), closer.lstrip().removeprefix("]")
            if is_marker(opener):
                opening = rf"{before}{markup(opener)}\s*(?=\[)"
            else:
                opening = rf"{start}\s*(?=\[\s*{_first_item(style)}.*\]\s*(?:{end}|\Z))"
            bounds.append(_Bounds(opening, uncaptured(markup(closer))))
        elif "call" in holes(template):
            opening = _joined(markup(opener, ids), markup(head, ids))
            closing = _joined(markup(tail), markup(closer))
            bounds.append(_one_call(format, style, before + opening, uncaptured(closing)))
        elif is_marker(head):
            if format.messages and opener.strip():  # one message holds all the calls
                before = rf"(?:{start}|(?<={uncaptured(markup(tail))}))\s*"
            opening = rf"(?:{markup(opener)}\s*)?" * bool(opener.strip()) + markup(head, ids)
            closing = markup(tail) if "body" in holes(call_template) else f"(?<={markup(head)})"
            found = _one_call(format, style, before + opening, uncaptured(closing))
            bounds.append(found._replace(framing=markup(closer)))
        elif isinstance(body, Envelope) and not tail.strip():
            item = rf"\s*(?={_first_item(style)})"
            first = rf"{before}{markup(opener)}\s*(?=\{{)" if is_marker(opener) else start + item
            opening = rf"{first}|(?<=\}}\s*){markup(style.separator)}{item}"
            bounds.append(_Bounds(opening, "", markup(closer)))
        else:
            raise NoExportError("no marker opens each call, so transformers cannot find them")
    return bounds


def _one_call(format: Format, style: Calls, opener: str, closer: str) -> _Bounds:
    if separator := markup(style.separator):
        opener = rf"(?:{separator}\s*)?{opener}"
    if not (closer or format.messages) and isinstance(style.bodies[0], Params):
        raise NoExportError("no marker closes a call, so transformers cannot tell where it ends")
    if isinstance(style.bodies[0], Json | Envelope | Struct):
        opener += r"\s*(?=\{)"  # or a stream would take a short spelling of a longer head
        closer = closer and rf"(?<=\}}\s*){closer}"  # so that a string can mention it
    return _Bounds(opener, closer)


def _joined(*patterns: str) -> str:
    return r"\s*".join(filter(None, patterns))


def _first_item(style: Calls) -> str:
    """How a call with no marker begins, which is all that tells it from text."""
    body = style.bodies[0]
    if isinstance(body, Envelope):
        return markup(around(body.template, "json")[0], {"name": _STRING, "id": _STRING})
    return rf"{NAME}\((?:\)|\w+=)"
