"""A run of calls, from the first one's opener to the last one's closer."""

import re
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, TypeAlias

from ..._core import exact_json
from ..._core.description import Body, Calls, Elements, Envelope, Format, Json, Params
from ..._core.errors import GrammarError
from ..._core.escapes import escaped
from ..._core.markers import call_markers, value_sides
from ..._core.schema import Schema
from ..._core.template import HOLE, around, each, holes, is_marker
from ..budget import Budget
from ..nodes import (
    NOTHING,
    CallList,
    Literal,
    Node,
    any_of,
    lexeme,
    named,
    optional,
    options_of,
    parts_of,
    sequence,
)
from ..schema.document import Document
from ..schema.patterns import regex
from ..traversal import example
from .bodies import arguments_for
from .markers import has_surrogate
from .templates import filled, in_section, split_framing

Reader: TypeAlias = Callable[[str, Format, str, Schema], list[tuple[str, Any]]]
"""Parses a turn that may call one tool, and gives each call's name and arguments."""

_INDEX = named("index", lexeme(regex(r"0|[1-9]\d{0,8}")))
_NUMBER = named("call number", lexeme(regex(r"[1-9]\d{0,8}")))
_PLAIN_WORD = re.compile(r"[A-Za-z_]\w{0,99}", re.ASCII)
_JOINED_WORDS = re.compile(r"[\w.-]{1,100}", re.ASCII)
_BARE_JSON = Json()
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|.', re.DOTALL)


class UncallableError(GrammarError):
    """No call to a tool can be written. `keyword` says which part of its definition is why."""

    def __init__(self, message: str, keyword: str) -> None:
        super().__init__(message)
        self.keyword = keyword


def styles_offered(format: Format) -> list[Calls]:
    """Each way of writing calls that opens with its own marker. The others are only slips."""
    offered: dict[str, Calls] = {}
    for style in each(format.calls):
        first_tag = re.split(r"[>\]]", in_section(style, each(style.call)[0], even_if_shared=True))
        offered.setdefault(first_tag[0].strip() if style.is_marked else "", style)
    return list(offered.values())


class CallWriter:
    """One way of writing calls. Without `read`, it trusts that any name can be written.

    With `rivals_json`, a JSON answer may stand in the calls' place and begin as they do.
    """

    def __init__(
        self, format: Format, style: Calls, read: Reader | None, *, rivals_json: bool = False
    ) -> None:
        self._format, self._style, self._read, self._rivals_json = format, style, read, rivals_json
        is_shared = "calls" in holes(each(style.section)[0])
        opener, closer = call_markers(style).sections[0] if is_shared else ("", "")
        separator = style.separator
        if format.messages and not opener:  # each call is a message of its own
            separator = each(format.messages.separator)[0]
        heads, tail = _heads_and_tail(style)
        # A lexer must meet the first marker before the calls branch, so it moves out of them.
        if not is_marker(opener) and format.messages is None:
            shared = _shared_start([HOLE.split(head)[0] for head in heads])
            heads = [head.removeprefix(shared) for head in heads]
            opener, separator = opener + shared, separator + shared
        self._last = sequence(closer)
        if not closer:  # the last call can do without its final whitespace or stop token
            ending = next((s for s in format.stops if tail.endswith(s)), split_framing(tail)[2])
            tail, separator = tail.removesuffix(ending), ending + separator
            self._last = optional(ending)
        lead = split_framing(opener)[0]
        self._first = sequence(optional(lead), opener.removeprefix(lead))
        self._heads, self._tail, self._separator = heads, tail, separator
        ids = f"[0-9A-Za-z]{{{style.id_length}}}" if style.id_length else "[0-9A-Za-z_-]{1,64}"
        self._id = lexeme(regex(ids))
        self._words = _words(format)
        self._bodies = [(body, self._arguments_for(body)) for body in style.bodies]

    def _arguments_for(self, body: Body) -> Callable[[Document], Node]:
        format, style, read = self._format, self._style, self._read
        can_be_key = partial(self._carries, body, as_key=True)
        reads_unframed = read is not None and _is_read_unframed(format, style, body, read)
        return arguments_for(format, style, body, can_be_key, reads_unframed=reads_unframed)

    @property
    def likeness(self) -> Hashable:
        """Equal for ways that differ only in what surrounds the calls."""
        has_raw_values = any(isinstance(body, Params | Elements) for body in self._style.bodies)
        around_calls = ("separator", "gap", *["section"] * (not has_raw_values))
        own = [value for name, value in vars(self._style).items() if name not in around_calls]
        return *own, *self._heads, self._tail, self._rivals_json

    def run(self, call: Node, *, parallel: bool) -> Node:
        """From the first call's opener to the last one's closer."""
        calls = CallList(call, self._separator) if parallel and call is not NOTHING else call
        return sequence(self._first, calls, self._last)

    def call(self, document: Document) -> Node:
        style, name = self._style, document.tool or ""
        if not self._carries(style.bodies[0], name, as_key=False):
            raise UncallableError(
                f"{self._format.name} cannot carry the tool name {name!r}", "name"
            )
        spelled = escaped(style, name)
        id = filled(each(style.id)[0], name=spelled, index=_INDEX) if style.id else self._id
        bodies: list[Node] = []
        for body, arguments in self._bodies:
            if bodies and body == _BARE_JSON:
                continue  # bare JSON in place of tags is read, but offered only if tags cannot do
            node = document.without_dead_ends(arguments(document))
            if isinstance(body, Envelope):
                quoted, quote = (
                    (repr(name), "'") if body.is_python else (exact_json.quote(name), '"')
                )
                members = {"name": quoted, "id": sequence(quote, id, quote)}
                node = filled(body.template, json=node, index=_INDEX, **members)
                node = _in_json_tokens(node) if self._rivals_json else node
            bodies += options_of(node)
        if not bodies:
            fault = document.error(f"admits no arguments that {self._format.name} can carry")
            raise UncallableError(str(fault), "parameters")
        heads = [filled(head, name=spelled, id=id, number=_NUMBER) for head in self._heads]
        tail = filled(self._tail, name=spelled)
        # Not a rule for each tool: xgrammar reads the alternatives of one rule as a tree.
        return any_of([sequence(head, any_of(bodies), tail) for head in heads])

    def _carries(self, body: Body, word: str, *, as_key: bool) -> bool:
        if self._read is None or (_PLAIN_WORD.fullmatch(word) and word not in self._words):
            return True
        if _JOINED_WORDS.fullmatch(word):  # `git-log` is read as `git-diff` is, so ask only once
            word = _PLAIN_WORD.sub(lambda part: part[0] if part[0] in self._words else "x", word)
        name, key = ("tool", word) if as_key else (word, "key")
        return _is_read_back(self._format, self._style, body, name, key, self._read)


def _in_json_tokens(node: Node) -> Node:
    """Cut as a JSON value is, so that a lexer can follow both until they differ."""
    parts: list[Node] = []
    for part in parts_of(node):
        parts += map(lexeme, _JSON_TOKEN.findall(part.text)) if type(part) is Literal else [part]
    return sequence(*parts)


def _heads_and_tail(style: Calls) -> tuple[list[str], str]:
    """The written template's sides, and each other head that is spelled out and ends in markup."""
    calls = [in_section(style, call) for call in each(style.call) if "body" in holes(call)]
    (first, tail), *others = (around(call, "body") for call in calls)
    heads = [head for head, ending in others if ending == tail and "any" not in holes(head)]
    return [first, *[head for head in heads if not head.endswith("$name")]], tail


def _shared_start(texts: list[str]) -> str:
    start = texts[0]
    while not all(text.startswith(start) for text in texts):
        start = start[:-1]
    return start


@lru_cache(maxsize=256)
def _words(format: Format) -> frozenset[str]:
    """The words in a format's description, which may mean something as names too."""
    markup = format.reasoning, format.content, format.calls, format.messages
    return frozenset(re.findall(r"\w+", repr(markup)))


@lru_cache(maxsize=4096)
def _is_read_back(
    format: Format, style: Calls, body: Body, name: str, key: str, read: Reader
) -> bool:
    """Whether a call with this name and key is parsed as just that. Only the parser can say."""
    if has_surrogate(name + key):
        return False
    schema = {"properties": {key: {"const": 1}}, "required": [key]}
    text = _example_call(format, style, body, name, schema)
    return read(text, format, name, schema) == [(name, {key: 1})]


@lru_cache(maxsize=256)
def _is_read_unframed(format: Format, style: Calls, body: Body, read: Reader) -> bool:
    """Whether a raw value's closer begins with whitespace that the parser can do without."""
    lead, closer, _ = split_framing(value_sides(body).closer if isinstance(body, Params) else "")
    if not lead:
        return False
    arguments = {"a": "x.", "b": "y "}
    properties = {key: {"const": value} for key, value in arguments.items()}
    schema = {"properties": properties, "required": list(arguments)}
    try:
        text = _example_call(format, style, body, "tool", schema)
    except UncallableError:  # the format cannot carry these values
        return False
    calls = read(text.replace(lead + closer, closer), format, "tool", schema)
    return calls == [("tool", arguments)]


def _example_call(format: Format, style: Calls, body: Body, name: str, schema: Schema) -> str:
    writer = CallWriter(format, replace(style, body=body), None)
    return example(writer.run(writer.call(Document(name, schema, Budget())), parallel=False))
