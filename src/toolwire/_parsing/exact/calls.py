"""A run of calls in the format's first style."""

import re

from ..._core.description import Calls, Elements, Envelope, Json, Params
from ..._core.events import ToolCall
from ..._core.exact_json import is_too_deep, load_start, quote
from ..._core.limits import MAX_DEPTH
from ..._core.markers import call_markers, value_sides
from ..._core.schema import Schema, Shape, Types
from ..._core.template import HOLE, around, each, holes
from ..bodies.call import WRAPPER_KEYS, BrokenCallError
from ..bodies.ids import new_id
from ..bodies.params import MARKS
from ..bodies.values import STRING, is_surely_text, literal

_CONTAINERS = frozenset({dict, list})
_WORD = r"\w[\w.-]{0,99}+"
_HOLES = {"name": f"(?P<name>{_WORD})", "number": "[0-9]{1,9}+", "index": "[0-9]{1,9}+"}
_HOLES |= dict.fromkeys(("type", "is_string"), f"(?P<mark>{'|'.join(MARKS)})")


class NoLaneError(Exception):
    """The format writes its calls in a way that only the reader knows."""


def _regex(template: str, **more: str) -> str:
    known, names = _HOLES | more, holes(template)
    if not known.keys() >= set(names) or names.count("name") > 1:
        raise NoLaneError
    texts = [re.escape(text) for text in HOLE.split(template)[::3]]
    return "".join(
        text + known.get(name, "") for text, name in zip(texts, [*names, ""], strict=True)
    )


class ExactCalls:
    def __init__(self, style: Calls, between: str, ends: list[str]) -> None:
        """`between` parts two calls, and one of `ends` may follow the last."""
        (opener, closer), body = call_markers(style).sections[0], style.bodies[0]
        calls = [
            call for call in each(style.call) if "body" in holes(call) and "any" not in holes(call)
        ]
        if "call" in holes(each(style.section)[0]):
            calls, opener, closer = [opener + call + closer for call in calls], "", ""
        if isinstance(body, Json) or (isinstance(body, Envelope) and not body.is_python):
            inside = body.template.replace("$name", '"$name"').replace("$json", "${body}")
            calls = [inside.join(around(call, "body")) for call in calls]
        elif not isinstance(body, Params | Elements):
            raise NoLaneError
        sides = [around(call, "body") for call in calls]
        if not sides or any(re.match(r"[\w.-]", text) for _, text in style.escapes):
            raise NoLaneError
        head, tail = sides[0]
        if holes(tail + closer + opener):
            raise NoLaneError
        id = f"(?P<id>{_regex(each(style.id)[0]) if style.id else _WORD})"
        heads = [_regex(one.lstrip(), id=id) for one, other in sides if other == tail]
        heads = [one + "(?P<id>)" * ("<id>" not in one) for one in heads if "<name>" in one]
        lead = head.removesuffix(head.lstrip())
        self._first = [re.compile(rf"\s*+{_regex((opener + lead).lstrip())}{one}") for one in heads]
        self._next = [re.compile(_regex(tail + between + lead) + one) for one in heads]
        self._id_length = style.id_length
        self.endings = tuple({(tail + closer).removesuffix(end) + end for end in ends})
        self.endings += tuple((tail + closer).removesuffix(end) for end in ends)
        self._argument: re.Pattern[str] | None = None
        if isinstance(body, Params | Elements):
            self._compile_argument(body, f"{opener}{head}$body{tail}{closer}", ends)

    def _compile_argument(self, body: Params | Elements, wire: str, ends: list[str]) -> None:
        head, closer = value_sides(body)
        lead = closer.removesuffix(closer.lstrip())
        if bool(lead) != head[-1].isspace():
            raise NoLaneError
        guard, separator = (body.guard, body.separator) if isinstance(body, Params) else ("", "")
        pieces = [head, closer, guard, *around(wire, "body"), *ends]
        # A value holds nothing that begins as a tag, or as a piece of the templates, does. The
        # reader is quicker where hundreds of characters could begin one, unless it follows lines.
        times = "*" if lead else "{0,400}"
        starts = {re.findall(r"\W*\w{0,3}", HOLE.split(piece)[0].strip())[0] for piece in pieces}
        starts = (starts | set(re.findall(r"</?\w+|</?\W\w", "".join(pieces)))) - {""}
        chars = re.escape("".join({start[0] for start in starts}))
        value = f"(?P<value>(?:[^{chars}]++|(?!{'|'.join(map(re.escape, starts))}).){times}+)"
        tags = "|".join(re.findall(r"[</](\w+)", wire)) or "(?!)"
        opens = _regex(head, key=rf"(?!(?:{tags})\W)(?P<key>{_WORD})")
        goes_on = f"(?:{re.escape(separator)}(?={re.escape(HOLE.split(head)[0])}))?"
        value = f"(?!{re.escape(closer.strip())}){value}(?<={re.escape(lead)})" if lead else value
        mark = "" if "<mark>" in opens else "(?P<mark>(?!))?"
        closes = _regex(closer.lstrip(), key="(?P=key)")
        self._argument, self._lead = re.compile(opens + value + closes + goes_on + mark), len(lead)

    def read(
        self, text: str, at: int, tools: dict[str, Schema] | None, calls: list[ToolCall]
    ) -> bool:
        """Add the calls that stand here. False unless they reach to the end of the text."""
        shapes: dict[str, Shape] = {}
        heads = self._first
        while True:
            for regex in heads:
                if head := regex.match(text, at):
                    break
            else:
                return bool(calls) and text[at : at + 999] in self.endings
            if (shape := shapes.get(name := head["name"])) is None:
                if tools is not None and name not in tools:
                    return False
                shape = shapes[name] = Shape(tools[name] or None if tools else None)
            try:
                read = self._read_raw if self._argument else _read_json
                arguments, at = read(text, head.end(), shape)
            except (ValueError, RecursionError, BrokenCallError):
                return False
            id = head["id"] or new_id(self._id_length)
            calls.append(ToolCall(id, name, arguments))
            heads = self._next

    def _read_raw(self, text: str, at: int, shape: Shape) -> tuple[str, int]:
        assert self._argument is not None
        match, lead, members = self._argument.match, self._lead, dict[str, str]()
        while found := match(text, at):
            key, mark, value = found.group("key", "mark", "value")
            types = shape.member(key).types if mark is None else MARKS[mark]
            if key in members or (key in WRAPPER_KEYS and not shape.member(key)):
                raise ValueError
            value, at = value[:-lead] if lead else value, found.end()
            members[key] = f'"{key}": {quote(value) if types <= STRING else _typed(value, types)}'
        return f"{{{', '.join(members.values())}}}", at


def _typed(value: str, types: Types) -> str:
    if "string" in types and len(value) > 5 and is_surely_text(value[:6], types):
        return quote(value)
    if "string" in types or (json := literal(value, types)) is None:
        raise ValueError
    return json


def _read_json(text: str, at: int, shape: Shape) -> tuple[str, int]:
    members, end = load_start(text, at)
    arguments = text[at:end]
    if type(members) is not dict:
        raise ValueError
    is_nested = end - at > MAX_DEPTH and not _CONTAINERS.isdisjoint(map(type, members.values()))
    if is_nested and is_too_deep(arguments):
        raise ValueError
    for key in WRAPPER_KEYS:
        if key in members and not shape.member(key):
            raise ValueError
    return arguments, end
