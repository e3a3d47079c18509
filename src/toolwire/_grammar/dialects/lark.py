"""Lark, as llguidance reads it.

llguidance cuts the output into lexemes greedily and never goes back. So free text is one lexeme
with the markup that ends it, and no piece of markup begins another. A control token is no part of
any lexeme, and is matched only where a rule names it.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace

from ..nodes import (
    ANY_CHAR,
    ANY_TEXT,
    EMPTY,
    CallList,
    Chars,
    Choice,
    Lexeme,
    Literal,
    Node,
    Repeat,
    Rule,
    Sequence,
    Text,
    choice,
    one_of,
    optional,
    options_of,
    parts_of,
    repeat,
    sequence,
    spelled_out,
)
from ..traversal import rules_under, walk
from ..wire.templates import split_framing
from .automaton import language_of
from .lexemes import prefix_free
from .naming import Names, class_text, quantifier

_ANY = "/(?s:.)/"
_ANY_TEXT = "/(?s:.*)/"
_MAX_FRAMING = 4


class _Lazy(Lexeme):
    """A lexeme that ends as soon as it matches."""


class _Yielding(Text):
    """Prose that does not begin as its rivals do."""


class Lark:
    """One grammar's text. `tokens` says how to write each control that is a token."""

    def __init__(self, root: Node, tokens: Mapping[str, str]) -> None:
        self._tokens = tokens
        longest_first = sorted(tokens, key=len, reverse=True)
        self._token = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
        self._rules, self._terminals = Names[Rule | _Lazy]("_"), Names[Node]("_")

        rules = rules_under(root)
        self._markers = _markers([root, *[rule.body for rule in rules]])
        start = self._lexed(root)
        bodies = {rule: self._lexed(rule.body) for rule in rules}
        markup = [text for body in (start, *bodies.values()) for text in _markup(body)]
        self._pieces = prefix_free(
            (p for text in markup for p in self._token.split(text)[::2]), self._markers
        )

        lines = ["%llguidance {}", "", f"start: {self._options(start)}"]
        for rule, name in self._rules:
            if isinstance(rule, _Lazy):
                lines.append(f"{name}[lazy]: {self._regular(rule)}")
            else:
                lines.append(f"{name}: {self._options(bodies[rule])}")
        for node, name in self._terminals:
            lines.append(f"{name.upper()}: {self._terminal_body(node)}")
        self.text = "\n".join(lines) + "\n"

    def _lexed(self, node: Node) -> Node:
        """The node with each open lexeme joined to the markup after it."""
        if isinstance(node, CallList):
            return self._lexed(spelled_out(node))
        if isinstance(node, Choice):
            return choice(*map(self._lexed, node.items))
        if isinstance(node, Repeat):
            return repeat(self._lexed(node.item), node.least, node.most)
        if isinstance(node, Text) and node.rivals:
            return sequence(*_yielding(node))
        if not isinstance(node, Sequence):
            return node
        if begun := self._begun_early(node):
            return begun
        done: list[Node] = []
        items = list(reversed(node.items))
        while items:
            item = items.pop()
            if isinstance(item, Text) and item.rivals:
                framing, item = _yielding(item)
                done.append(framing)
            if items and not _is_open(item) and _may_end_open(item):
                ways = [sequence(way, *reversed(items)) for way in _ways(item)]
                return sequence(*done, choice(*map(self._lexed, ways)))
            if not items or not _is_open(item):
                done.append(self._lexed(item))
            elif isinstance(following := items.pop(), Literal):
                done += self._ended(item, following.text)
            elif _is_framing(following):
                framed = _framed(item, following)
                if isinstance(item, _Yielding):  # it must not begin with the framing either
                    framed = optional(replace(item, least=1), following)
                items.append(Lexeme(framed, is_open=True))
            else:
                ways = [sequence(item, way, *reversed(items)) for way in _ways(following)]
                return sequence(*done, choice(*map(self._lexed, ways)))
        return sequence(*done)

    def _begun_early(self, tag: Sequence) -> Node | None:
        """A tag whose raw value is lexed with the last character of its opener, if that is safe.

        llguidance tries its whole vocabulary for a text's first token, and again for the second,
        since it keeps a mask only from inside a lexeme. This way the first is inside, too.
        """
        match tag.items:
            case Literal(opener), Rule(body=Sequence((value, Literal(closer)))) if (
                _may_begin_early(value) and self._token.split(opener)[-1]
            ):
                lexeme, rest = self._ended(value, closer)
                longer = replace(lexeme, item=sequence(opener[-1], lexeme.item))
                return sequence(opener[:-1], longer, rest)
        return None

    def _ended(self, open_lexeme: Node, markup: str) -> tuple[Lexeme, Node]:
        """The lexeme with as much of the markup as shows that it is over, and the other markup."""
        text = self._token.split(markup)[0]
        # A listed value must end where free text in its place would.
        markers = _markers([open_lexeme]) or self._markers
        ends = [text.index(marker) + len(marker) for marker in markers if marker in text]
        end = min(ends, default=len(text))
        end = text.find(">", end - 1) + 1 or end  # other tags may begin with the same marker
        lead = split_framing(text[:end])[0] if ends else ""
        lexeme = sequence(_framed(open_lexeme, Literal(lead)), text[len(lead) : end])
        # Told to stop at the marker, llguidance need not prove that nothing more can match.
        return _Lazy(lexeme) if ends else Lexeme(lexeme), Literal(markup[end:])

    def _options(self, node: Node) -> str:
        if isinstance(node, Choice):
            return " | ".join(map(self._options, node.items))
        return " ".join(self._symbols(node))

    def _symbols(self, node: Node) -> list[str]:
        if isinstance(node, Literal):
            return self._literal(node.text)
        if isinstance(node, Sequence):
            return [symbol for item in node.items for symbol in self._symbols(item)]
        if isinstance(node, Choice):
            return [f"({self._options(node)})"]
        if isinstance(node, Repeat):
            symbols = self._symbols(node.item)
            is_atom = len(symbols) == 1 and not isinstance(node.item, Repeat)
            return [(symbols[0] if is_atom else f"({' '.join(symbols)})") + quantifier(node)]
        if isinstance(node, Rule) and not isinstance(node.body, Lexeme):
            return [self._rules.of(node, node.hint)]
        if isinstance(node, _Lazy):
            return [self._rules.of(node, "closed text")]
        inner = node.item if isinstance(node, Lexeme) else node
        if isinstance(inner, Text):
            inner = _with_short_cut(inner)
        if isinstance(inner, Literal | Chars | Text | Rule):
            return [self._regular(inner)]
        return [self._terminals.of(inner, "value").upper()]

    def _literal(self, text: str) -> list[str]:
        symbols = []
        for position, part in enumerate(self._token.split(text)):
            if position % 2:
                symbols.append(self._tokens[part])
            elif part:
                symbols += map(_quoted, self._pieces[part])
        return symbols or ['""']

    def _terminal_body(self, node: Node) -> str:
        if not isinstance(node, Text):
            return self._regular(node.body if isinstance(node, Rule) else node)
        terms = [self._regular(like, nested=True) for like in node.like]
        if node.least or node.most is not None:
            terms.append(self._regular(repeat(ANY_CHAR, node.least, node.most)))
        terms = terms or [_ANY_TEXT]
        terms += [f"~({self._regular(unlike)})" for unlike in node.unlike]
        if node.excludes:
            markers = " | ".join(map(self._regular, node.excludes))
            terms.append(f"~({_ANY_TEXT} ({markers}) {_ANY_TEXT})")
        return " & ".join(terms)

    def _regular(self, node: Node, *, nested: bool = False) -> str:
        if isinstance(node, Literal):
            return _quoted(node.text)
        if node == ANY_TEXT:
            return _ANY_TEXT
        if isinstance(node, Chars):
            return _ANY if node == ANY_CHAR else f"/{class_text(node)}/"
        if isinstance(node, Lexeme):
            return self._regular(node.item, nested=nested)
        if isinstance(node, Text | Rule):
            return self._terminals.of(node, "text" if isinstance(node, Text) else node.hint).upper()
        if isinstance(node, Repeat):
            text = self._regular(node.item, nested=True) + quantifier(node)
        elif isinstance(node, Choice):
            text = " | ".join(map(self._regular, node.items))
        else:
            items = parts_of(node)
            text = " ".join(self._regular(i, nested=not isinstance(i, Repeat)) for i in items)
        return f"({text})" if nested else text


def _quoted(text: str) -> str:
    if text.isascii() and "\x7f" not in text:
        return json.dumps(text)
    return '"' + "".join(json.dumps(c, ensure_ascii=not c.isprintable())[1:-1] for c in text) + '"'


def _is_open(node: Node) -> bool:
    return isinstance(node, Text) or (isinstance(node, Lexeme) and node.is_open)


def _may_begin_early(value: Node) -> bool:
    return _is_open(value) and any(isinstance(p, Text) and p.may_begin_early for p in walk(value))


def _may_end_open(node: Node) -> bool:
    """Whether text in it may come last, and so needs the markup after the whole node to end."""
    if isinstance(node, Choice):
        return any(map(_may_end_open, node.items))
    if isinstance(node, Repeat):
        return node.most == 1 and _may_end_open(node.item)
    if isinstance(node, Sequence):
        for item in reversed(node.items):
            if _may_end_open(item):
                return True
            if not isinstance(item, Repeat) or item.least:
                break
    return _is_open(node)


def _is_framing(node: Node) -> bool:
    return isinstance(node, Repeat) and isinstance(node.item, Literal) and node.item.text.isspace()


def _framed(node: Node, framing: Node) -> Node:
    """The node and the whitespace after it, which free text takes as a part of itself if it can.

    llguidance works out a new mask whenever its lexer changes state. It would do so at each line
    break, to remember that the framing may have begun.
    """
    options = options_of(node.item if isinstance(node, Lexeme) else node)
    texts = [o for o in options if type(o) is Text and language_of(o) == Text(o.excludes)]
    texts = [text for text in texts if isinstance(framing, Repeat) or not text.needs_framing]
    if framing == EMPTY or not texts:
        return sequence(node, framing)
    others = [option for option in options if option not in texts]
    for text in texts:  # it cannot take whitespace that would complete a marker
        markers = [marker.text for marker in text.excludes if isinstance(marker, Literal)]
        if stems := [marker.rstrip() for marker in markers if marker[-1].isspace()]:
            others.append(replace(text, like=(sequence(ANY_TEXT, choice(*stems)),)))
    return choice(*texts, sequence(choice(*others), framing))


def _with_short_cut(text: Text) -> Node:
    """The same language, in a form for which llguidance need not try its whole vocabulary.

    It admits all tokens without a quote at once, if an option of the lexeme just repeats a class
    that has all their characters. Only text whose markers each hold a quote can have that option.
    """
    is_free = language_of(text) == Text(text.excludes)
    if is_free and text.excludes and all(map(_holds_quote, text.excludes)):
        return choice(repeat(~one_of('"')), text)
    return text


def _holds_quote(marker: Node) -> bool:
    return isinstance(marker, Literal) and '"' in marker.text


def _ways(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Choice):
        return node.items
    assert isinstance(node, Repeat), "text is followed by markup, which may be optional"
    assert node.most == 1
    return EMPTY, node.item


def _markers(nodes: list[Node]) -> set[str]:
    """What the texts within exclude, but for single characters."""
    texts = [part for node in nodes for part in walk(node) if isinstance(part, Text)]
    markers = {m.text for text in texts for m in text.excludes if isinstance(m, Literal)}
    return {marker for marker in markers if len(marker) > 1}


def _yielding(text: Text) -> tuple[Node, Text]:
    """Text would swallow a rival's first character, so it may not begin with one.

    Whitespace can still come first, as lexemes of its own.
    """
    blank = choice(*[char for char in text.rivals if char.isspace()])
    unlike = (*text.unlike, sequence(one_of(text.rivals), ANY_TEXT))
    framing = repeat(blank, 0, None if text.most is None else _MAX_FRAMING)
    return framing, _Yielding(text.excludes, unlike=unlike, most=text.most)


def _markup(node: Node) -> list[str]:
    """The literals that are outside lexemes."""
    if isinstance(node, Sequence | Choice):
        return [text for item in node.items for text in _markup(item)]
    if isinstance(node, Repeat):
        return _markup(node.item)
    return [node.text] if isinstance(node, Literal) else []
