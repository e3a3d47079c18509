"""The intermediate form: a context-free grammar in which free text is a node of its own.

No node is ever changed. They are not frozen only because that would make them slow to create.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

LAST_CHAR = 0x10FFFF
Ranges: TypeAlias = tuple[tuple[int, int], ...]


class Unenforced(NamedTuple):
    """A schema keyword that a grammar does not follow exactly. Check it after parsing."""

    tool: str | None
    """The tool's name, or None for the schema of the answer."""
    path: str
    """Where in the schema the keyword stands, as a `$ref` would say it."""
    keyword: str
    """The keyword, such as `uniqueItems`."""

    def __str__(self) -> str:
        owner = "response_format" if self.tool is None else f"tool {self.tool!r}"
        return f"{owner}: {self.keyword} at {self.path}"


@dataclass(slots=True, unsafe_hash=True)
class Literal:
    text: str


@dataclass(slots=True, unsafe_hash=True)
class Chars:
    """One character from these sorted ranges of code points."""

    ranges: Ranges

    def __invert__(self) -> "Chars":
        ends = [-1, *[end for pair in self.ranges for end in pair], LAST_CHAR + 1]
        gaps = zip(ends[::2], ends[1::2], strict=True)
        return Chars(tuple((a + 1, b - 1) for a, b in gaps if a + 1 < b))

    def __or__(self, other: "Chars") -> "Chars":
        return merge([*self.ranges, *other.ranges])

    def __and__(self, other: "Chars") -> "Chars":
        return ~(~self | ~other)

    def __contains__(self, char: str) -> bool:
        return any(low <= ord(char) <= high for low, high in self.ranges)

    def __iter__(self) -> Iterator[str]:
        return (chr(code) for low, high in self.ranges for code in range(low, high + 1))

    def __len__(self) -> int:
        return sum(high - low + 1 for low, high in self.ranges)


@dataclass(slots=True, unsafe_hash=True)
class Sequence:
    items: "tuple[Node, ...]"


@dataclass(slots=True, unsafe_hash=True)
class Choice:
    items: "tuple[Node, ...]"


@dataclass(slots=True, unsafe_hash=True)
class Repeat:
    item: "Node"
    least: int
    most: int | None


@dataclass(slots=True, unsafe_hash=True)
class CallList:
    """One or more calls. A node of its own, because engines look for it in a structural tag."""

    item: "Node"
    separator: str


@dataclass(slots=True, unsafe_hash=True)
class Lexeme:
    """A regular piece that a lexer must take whole. It is data, so it names no control token."""

    item: "Node"
    is_open: bool = False
    """Whether only the markup after it tells where it ends, as it does for `Text`."""


@dataclass(slots=True)
class Text:
    """Text that holds none of `excludes`, and matches all of `like` and none of `unlike`."""

    excludes: "tuple[Node, ...]" = ()
    like: "tuple[Node, ...]" = ()
    unlike: "tuple[Node, ...]" = ()
    least: int = 0
    most: int | None = None
    source: Unenforced | None = None
    """The keyword that asks for `most`."""
    rivals: str = ""
    """The characters that begin markup which may stand in its place, though it is no marker."""
    follows: Chars | None = None
    """The characters that can come after it, if they are known."""
    needs_framing: bool = True
    """Whether the parser needs the whitespace before its closer to see where it ends."""
    may_begin_early: bool = False
    """Whether a lexer may take its opener's last character with it, since nothing else needs it."""
    _hash: int | None = field(default=None, init=False, compare=False, repr=False)

    def __hash__(self) -> int:
        """Kept, because patterns are large and a text is a key in several caches."""
        if self._hash is None:
            self._hash = hash((self.excludes, self.like, self.unlike, self.least, self.most))
        return self._hash


class Rule:
    """A named node. Given as a function, it is defined on first use, and may refer to itself."""

    def __init__(
        self, hint: str, body: "Node | Callable[[], Node]", follows: Chars | None = None
    ) -> None:
        self.hint, self._body = hint, body
        self.follows = follows
        """The characters that can come after it, if they are known."""

    @property
    def body(self) -> "Node":
        if callable(self._body):
            self._body = self._body()
        return self._body

    @body.setter
    def body(self, body: "Node") -> None:
        self._body = body


Node: TypeAlias = Literal | Chars | Sequence | Choice | Repeat | CallList | Lexeme | Text | Rule

EMPTY = Literal("")
NOTHING = Choice(())
"""Matches no text at all. The constructors below let it spread, so that no dialect meets it."""
ANY_CHAR = Chars(((0, LAST_CHAR),))
ANY_TEXT = Repeat(ANY_CHAR, 0, None)


def merge(ranges: Iterable[tuple[int, int]]) -> Chars:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    return Chars(tuple(merged))


def one_of(chars: Iterable[str]) -> Chars:
    return merge((ord(char), ord(char)) for char in chars)


def between(first: str, last: str) -> Chars:
    return Chars(((ord(first), ord(last)),))


def _node(item: Node | str) -> Node:
    if isinstance(item, str):
        return Literal(item)
    return NOTHING if type(item) is Chars and not item.ranges else item


def sequence(*items: Node | str) -> Node:
    flat: list[Node] = []
    for item in items:
        node = Literal(item) if isinstance(item, str) else item
        if type(node) is Rule or type(node) is Repeat:  # the usual items
            flat.append(node)
        elif type(node) is Literal:
            if flat and type(last := flat[-1]) is Literal:
                flat[-1] = Literal(last.text + node.text)
            elif node.text:
                flat.append(node)
        elif type(node) is Sequence:
            first = node.items[0]
            if flat and type(first) is Literal and type(last := flat[-1]) is Literal:
                flat[-1:] = Literal(last.text + first.text), *node.items[1:]
            else:
                flat += node.items
        elif node is NOTHING or (type(node) is Chars and not node.ranges):
            return NOTHING
        else:
            flat.append(node)
    return Sequence(tuple(flat)) if len(flat) > 1 else flat[0] if flat else EMPTY


def choice(*items: Node | str) -> Node:
    if len(items) == 1:  # the usual case, and hashing a node visits all that is in it
        return _node(items[0])
    nodes = [_node(item) for item in items if item is not NOTHING]
    if len(nodes) == 1:
        return nodes[0]
    flat = dict.fromkeys([part for node in nodes for part in options_of(node)])
    if len(flat) < 2:
        return next(iter(flat), NOTHING)
    if EMPTY in flat:
        return optional(choice(*[part for part in flat if part != EMPTY]))
    return Choice(tuple(flat))


def any_of(nodes: list[Node]) -> Node:
    """A choice between nodes that are known to differ, and of which none is empty."""
    if len(nodes) == 1:
        return nodes[0]
    flat = [part for node in nodes for part in options_of(node)]
    return Choice(tuple(flat)) if len(flat) > 1 else flat[0] if flat else NOTHING


def any_text_of(texts: list[str]) -> Node:
    """A choice between texts that differ."""
    if len(texts) < 2 or "" in texts:
        return choice(*texts)
    return Choice(tuple(map(Literal, texts)))


def _is_trivial(node: Node) -> bool:
    return node is NOTHING or (type(node) is Literal and not node.text)


def repeat(item: Node | str, least: int = 0, most: int | None = None) -> Node:
    item = _node(item)
    if most is not None and most < least:
        return NOTHING
    if _is_trivial(item) or most == 0:
        return item if least else EMPTY
    if most == 1 and isinstance(item, Repeat) and not item.least:
        return item
    return item if least == most == 1 else Repeat(item, least, most)


def optional(*items: Node | str) -> Node:
    item = _node(items[0]) if len(items) == 1 else sequence(*items)
    return Repeat(item, 0, 1) if type(item) in (Rule, Sequence) else repeat(item, 0, 1)


def joined(item: Node, separator: Node | str, least: int = 1, most: int | None = None) -> Node:
    """From `least` to `most` items, with the separator between them."""
    if separator in ("", EMPTY) or most == 0:
        return repeat(item, least, most)
    more = repeat(sequence(separator, item), max(least - 1, 0), most and most - 1)
    return sequence(item, more) if least else optional(item, more)


def some_of(
    members: list[tuple[Node, bool]], separator: Node | str, *, at_least_one: bool = False
) -> Node:
    """The members in order, with separators between. Those not marked as needed may be left out."""
    separator = _node(separator)
    needed = [position for position, (_, is_needed) in enumerate(members) if is_needed]
    if at_least_one and not needed:
        return _at_least_one([node for node, _ in members], separator)
    if separator == EMPTY:
        return sequence(*[node if is_needed else optional(node) for node, is_needed in members])
    if not needed:
        return optional(_at_least_one([node for node, _ in members], separator))
    first = needed[0]
    before = [optional(node, separator) for node, _ in members[:first]]
    after: list[Node | str] = []
    for node, is_needed in members[first + 1 :]:
        after += (separator, node) if is_needed else (optional(separator, node),)
    return sequence(*before, members[first][0], *after)


def _at_least_one(nodes: list[Node], separator: Node | str) -> Node:
    """Halved, so that it takes n log n nodes and not n squared."""
    if len(nodes) < 2:
        return any_of(nodes)
    left, right = nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :]
    after = [optional(separator, node) for node in right]
    first = sequence(_at_least_one(left, separator), *after)
    return any_of([first, _at_least_one(right, separator)])


def lexeme(*items: Node | str, is_open: bool = False) -> Node:
    item = _node(items[0]) if len(items) == 1 else sequence(*items)
    return item if _is_trivial(item) else Lexeme(item, is_open)


def named(hint: str, node: Node) -> Node:
    return node if _is_trivial(node) else Rule(hint, node)


def options_of(node: Node) -> tuple[Node, ...]:
    return node.items if isinstance(node, Choice) else (node,)


def parts_of(node: Node) -> tuple[Node, ...]:
    return node.items if isinstance(node, Sequence) else (node,)


def spelled_out(calls: CallList) -> Node:
    return joined(calls.item, calls.separator)
