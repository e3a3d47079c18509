"""Questions about a whole grammar."""

import itertools
from collections.abc import Iterator

from .nodes import (
    NOTHING,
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
    repeat,
    sequence,
)

_WRAPPERS = (Repeat, CallList, Lexeme)


def walk(node: Node) -> Iterator[Node]:
    """The node and all within it, without entering rules."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if type(node) is Sequence or type(node) is Choice:
            pending += node.items[::-1]
        elif isinstance(node, _WRAPPERS):
            pending.append(node.item)


def rules_under(node: Node) -> list[Rule]:
    """Every rule that can be reached, nearest first, but for those within lexemes."""
    rules: dict[Rule, None] = {}
    nodes = [node]
    for node in nodes:
        if type(node) is Sequence or type(node) is Choice:
            nodes += node.items
        elif type(node) is Repeat or type(node) is CallList:
            nodes.append(node.item)
        elif isinstance(node, Rule) and node not in rules:
            rules[node] = None
            nodes.append(node.body)
    return list(rules)


def example(node: Node) -> str:
    """One text that the node matches. It must hold no `Text` and no recursion."""
    if isinstance(node, Literal):
        return node.text
    if isinstance(node, Chars):
        return chr(node.ranges[0][0])
    if isinstance(node, Sequence):
        return "".join(map(example, node.items))
    if isinstance(node, Repeat):
        return example(node.item) * node.least if node.least else ""
    if isinstance(node, Choice | Rule):
        return example(node.body if isinstance(node, Rule) else node.items[0])
    assert not isinstance(node, Text)
    return example(node.item)


def without_dead_ends(node: Node) -> Node:
    """The node less the rules that match nothing, in which a model would be stuck."""
    rules = rules_under(node)
    dead, before = set(rules), -1
    while len(dead) != before:
        before = len(dead)
        for rule in reversed(rules):
            if rule in dead and _can_end(rule.body, dead):
                dead.remove(rule)
    if not dead:
        return node
    for rule in rules:
        if not dead.isdisjoint(walk(rule.body)):
            rule.body = _without(rule.body, dead)
    return _without(node, dead)


def _can_end(node: Node, dead: set[Rule]) -> bool:
    if type(node) is Sequence or type(node) is Choice:
        ask = all if type(node) is Sequence else any
        return ask(map(_can_end, node.items, itertools.repeat(dead)))
    if type(node) is Repeat:
        return not node.least or _can_end(node.item, dead)
    return not isinstance(node, Rule) or node not in dead


def _without(node: Node, dead: set[Rule]) -> Node:
    if isinstance(node, Sequence | Choice):
        build = sequence if isinstance(node, Sequence) else choice
        return build(*[_without(item, dead) for item in node.items])
    if isinstance(node, Repeat):
        return repeat(_without(node.item, dead), node.least, node.most)
    return NOTHING if isinstance(node, Rule) and node in dead else node
