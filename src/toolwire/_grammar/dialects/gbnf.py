"""GBNF, in the subset that llama.cpp, xgrammar and llguidance all read."""

from dataclasses import replace

from ..nodes import (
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
    Unenforced,
    named,
    repeat,
    sequence,
    spelled_out,
)
from ..wire.markers import telltales
from .automaton import MAX_STATES, automaton
from .naming import Names, class_text, quantifier, quoted
from .state_rules import rules_of

_ATOMS = (Rule, Chars)

_BLOCK = 500
"""llama.cpp refuses to repeat anything about 2,000 times, so longer runs are made of blocks."""


class Gbnf:
    """One grammar's text, and the keywords that it had to leave out."""

    def __init__(self, root: Node) -> None:
        self._names = Names[Rule]("-")
        self._expanded: dict[Node, Node] = {}
        self.unenforced: list[Unenforced] = []
        lines = [f"root ::= {self._options(root)}\n"]
        lines += [f"{name} ::= {self._definition(rule)}\n" for rule, name in self._names]
        self.text = "".join(lines)

    def _definition(self, rule: Rule) -> str:
        return self._options(rule.body)

    def _options(self, node: Node) -> str:
        """The node, which needs no brackets where it stands."""
        while type(node) is Lexeme:
            node = node.item
        if type(node) is Literal:
            return self._literal(node.text)
        if type(node) is Sequence:
            return self._sequence(node.items)
        node = self._plain(node)
        if type(node) is Choice:
            return " | ".join(map(self._options, node.items))
        return self._items(node)

    def _items(self, node: Node) -> str:
        """The node as a part of a sequence."""
        if isinstance(node, Rule):
            return self._names.of(node, node.hint)
        while type(node) is Lexeme:
            node = node.item
        if type(node) is Literal:
            return self._literal(node.text)
        if type(node) is Sequence:
            return self._sequence(node.items)
        if type(node) is Repeat and node.most == 1:
            return f"{self._atom(node.item)}?"
        node = self._plain(node)
        if type(node) is Repeat:
            return self._atom(node.item) + quantifier(node)
        if type(node) is Choice:
            return f"({self._options(node)})"
        return class_text(node) if type(node) is Chars else self._items(node)

    def _atom(self, node: Node) -> str:
        return self._items(node) if isinstance(node, _ATOMS) else f"({self._options(node)})"

    def _plain(self, node: Node) -> Node:
        """The node in terms that GBNF has."""
        while type(node) is Lexeme:
            node = node.item
        if type(node) is CallList:
            return self._plain(spelled_out(node))
        if type(node) is not Text and (type(node) is not Repeat or node.most == 1):
            return node
        if (plain := self._expanded.get(node)) is None:
            plain = self._plain(self._text(node)) if isinstance(node, Text) else self._run(node)
            self._expanded[node] = plain
        return plain

    def _literal(self, text: str) -> str:
        if text.startswith("\n") and not text.isspace():
            # llguidance's lexer could not otherwise tell this from a separator.
            return " ".join(map(quoted, ("\n", text[1:])))
        return quoted(text)

    def _sequence(self, items: tuple[Node, ...]) -> str:
        return " ".join(map(self._items, items))

    def _run(self, run: Repeat) -> Node:
        return _in_blocks(run)

    def _text(self, text: Text) -> Node:
        if text.most is not None:
            if text.source is None:  # capped prose, which is quicker to count without a few signs
                return repeat(~telltales([*text.excludes, *text.unlike]), 0, text.most)
            uncapped = replace(text, most=None, source=None)
            # Counting takes a copy of the automaton for each character.
            is_small = text.most * len(automaton(uncapped) or ()) <= MAX_STATES
            if not (is_small or text.like or text.unlike) or automaton(text) is None:
                self.unenforced.append(text.source)
                return uncapped
        return self._rules_of(text)

    def _rules_of(self, text: Text) -> Node:
        return rules_of(text)


def _in_blocks(run: Repeat) -> Node:
    least, most = run.least, run.most
    if max(least, most or 0) <= 2 * _BLOCK:
        # The limit counts the rules of a group once for each repetition.
        is_group = not isinstance(run.item, Chars | Rule) and max(least, most or 0) > 4
        return replace(run, item=named("item", run.item)) if is_group else run
    item = named("item", run.item)
    block = named("block", repeat(item, _BLOCK, _BLOCK))
    blocks, rest = divmod(least, _BLOCK)
    spare = 0 if most is None else max((most - least) // _BLOCK - 1, 0)
    tail = None if most is None else most - least - spare * _BLOCK
    return sequence(
        repeat(block, blocks, blocks + spare), repeat(item, rest, rest), repeat(item, 0, tail)
    )
