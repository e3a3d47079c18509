"""A run of calls, from the first one's opener to the last one's closer."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeAlias

from .._core import exact_json
from .._core.description import Body, Calls, Envelope, Format, Json
from .._core.errors import GrammarError
from .._core.schema import Schema
from .._core.template import HOLE, around, each, holes, is_marker
from .bodies import arguments_for
from .nodes import (
    NOTHING,
    CallList,
    Node,
    choice,
    example,
    lexeme,
    named,
    optional,
    sequence,
    without_dead_ends,
)
from .patterns import regex
from .schemas import Document
from .templates import escaped, filled, split_framing

Reader: TypeAlias = Callable[[str, Format, str, Schema], list[tuple[str, Any]]]
"""Parses a turn that may call one tool, and gives each call's name and arguments."""

_INDEX = named("index", lexeme(regex(r"0|[1-9]\d{0,8}")))
_NUMBER = named("call number", lexeme(regex(r"[1-9]\d{0,8}")))


class StructureInfo(NamedTuple):
    """What stands on each side of one call's JSON arguments, and the text that commits to it."""

    begin: str
    end: str
    trigger: str


def styles_offered(format: Format) -> list[Calls]:
    """Each way of writing calls that opens with its own marker. The others are only slips."""
    offered: dict[str, Calls] = {}
    for style in each(format.calls):
        opener = _unit(style, each(style.call)[0], whole=True).strip()
        first_tag = re.split(r"[>\]]", opener)[0]
        offered.setdefault(first_tag if style.is_marked else "", style)
    return list(offered.values())


def _unit(style: Calls, call: str, *, whole: bool = False) -> str:
    """The template of one call with its own section, or with the one of all if `whole`."""
    section = each(style.section)[0]
    return (
        call.join(around(section, "calls", "call")) if whole or "call" in holes(section) else call
    )


class CallWriter:
    """One way of writing calls. Without `read`, it trusts that any name can be written."""

    def __init__(self, format: Format, style: Calls, read: Reader | None) -> None:
        self._format, self._style, self._read = format, style, read
        section = each(style.section)[0]
        self._opener, self._closer = (
            around(section, "calls") if "calls" in holes(section) else ("", "")
        )
        units = [around(_unit(style, c), "body") for c in each(style.call) if "body" in holes(c)]
        self._tail = units[0][1]
        self._heads = [
            head
            for position, (head, tail) in enumerate(units)
            if not position
            or (tail == self._tail and "any" not in holes(head) and not head.endswith("$name"))
        ]
        self._separator = style.separator
        if format.messages is not None:
            self._separator = each(format.messages.separator)[0]
        # A lexer must meet the first marker before the calls branch, so it moves out of them.
        if not is_marker(self._opener) and format.messages is None:
            shared = _shared_start([HOLE.split(head)[0] for head in self._heads])
            self._heads = [head.removeprefix(shared) for head in self._heads]
            self._opener, self._separator = self._opener + shared, self._separator + shared
        self._last: Node = sequence(self._closer)
        if not self._closer:
            ending = next((s for s in format.stops if self._tail.endswith(s)), "")
            ending = ending or split_framing(self._tail)[2]
            self._tail, self._separator = self._tail.removesuffix(ending), ending + self._separator
            self._last = optional(ending)
        self._bodies = [
            (body, arguments_for(format, style, body, partial(self._carries, "a", body=body)))
            for body in style.bodies
        ]

    def run(self, documents: list[Document], *, parallel: bool) -> Node:
        calls = choice(*[self._call(document) for document in documents])
        if calls == NOTHING:
            return NOTHING
        calls = named("call", calls, is_markup=True)
        lead = split_framing(self._opener)[0]
        listed = CallList(calls, self._separator) if parallel else calls
        return sequence(optional(lead), self._opener.removeprefix(lead), listed, self._last)

    def _call(self, document: Document) -> Node:
        name = document.tool or ""
        if not self._carries(name, "a", self._style.bodies[0]):
            raise GrammarError(f"{self._format.name} cannot carry the tool name {name!r}")
        spelled = escaped(self._style, name)
        id: Node = lexeme(regex(f"[0-9A-Za-z]{{{self._style.id_length or '1,64'}}}"))
        if self._style.id:
            id = filled(each(self._style.id)[0], name=spelled, index=_INDEX)
        bodies: list[Node] = []
        for body, arguments in self._bodies:
            if body == Json() and choice(*bodies) != NOTHING:
                continue  # bare JSON in place of tags is read, but offered only if tags cannot do
            node = without_dead_ends(arguments(document))
            if isinstance(body, Envelope):
                quoted_name, quoted_id = exact_json.quote(name), sequence('"', id, '"')
                node = filled(
                    body.template, name=quoted_name, json=node, id=quoted_id, index=_INDEX
                )
            bodies.append(node)
        if choice(*bodies) == NOTHING:
            raise document.error(f"admits no arguments that {self._format.name} can carry")
        document.report_overlaps()
        heads = [filled(head, name=spelled, id=id, number=_NUMBER) for head in self._heads]
        tail = filled(self._tail, name=spelled)
        return named(name, sequence(choice(*heads), choice(*bodies), tail), is_markup=True)

    def _carries(self, name: str, key: str, body: Body) -> bool:
        if self._read is None or (_is_plain(self._format, name) and _is_plain(self._format, key)):
            return True
        return _is_read_back(self._format, replace(self._style, body=body), name, key, self._read)


def _shared_start(texts: list[str]) -> str:
    start = texts[0]
    while not all(text.startswith(start) for text in texts):
        start = start[:-1]
    return start


def _is_plain(format: Format, word: str) -> bool:
    return word == "a" or (
        bool(re.fullmatch(r"[A-Za-z_]\w{0,99}", word, re.ASCII)) and word not in _words(format)
    )


@lru_cache(maxsize=256)
def _words(format: Format) -> frozenset[str]:
    """The words of a format's markup, which may mean something as names too."""
    return frozenset(
        re.findall(r"\w+", repr((format.reasoning, format.content, format.calls, format.messages)))
    )


@lru_cache(maxsize=4096)
def _is_read_back(format: Format, style: Calls, name: str, key: str, read: Reader) -> bool:
    """Whether a call with this name and key is parsed as just that. Only the parser can say."""
    if re.search("[\ud800-\udfff]", name + key):
        return False
    schema = {"properties": {key: {"const": 1}}, "required": [key]}
    run = CallWriter(format, style, None).run([Document(name, schema)], parallel=False)
    return read(example(run), format, name, schema) == [(name, {key: 1})]


def structure_info(format: Format, name: str) -> StructureInfo:
    for style in each(format.calls):
        for body in style.bodies:
            if isinstance(body, Json | Envelope) and style.is_marked:
                return _structure_info(format, style, body, name)
    raise GrammarError(f"{format.name} has no marked call whose arguments are JSON")


def _structure_info(
    format: Format, style: Calls, body: Json | Envelope, name: str
) -> StructureInfo:
    call = each(style.call)[0]
    # A call that opens with a marker of its own is read without the section around all calls.
    head, tail = around(_unit(style, call, whole=not is_marker(around(call, "body")[0])), "body")
    before, after = around(body.template, "json")
    spelled = escaped(style, name)
    id = example(filled(each(style.id)[0], name=spelled, index="0")) if style.id else "0" * 9
    head_values = {"name": spelled, "id": id, "number": "1"}
    body_values = {"name": exact_json.quote(name), "id": f'"{id}"', "index": "0"}
    begin = example(sequence(filled(head, **head_values), filled(before, **body_values)))
    end = example(sequence(filled(after, **body_values), filled(tail, **head_values)))
    if not is_marker(before):
        begin, end = (
            (begin.strip(), end.strip()) if body == Json() else (begin.lstrip(), end.rstrip())
        )
    begin = begin.lstrip()
    is_fixed = body == Json() and set(holes(head)) == {"name"}
    return StructureInfo(begin, end, begin if is_fixed else HOLE.split(head)[0].strip() or begin)
