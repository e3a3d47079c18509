"""GBNF, in the subset that llama.cpp, xgrammar and llguidance all read."""

from dataclasses import replace

from .._core.errors import GrammarError
from .automaton import MAX_STATES, State, automaton
from .markers import telltales
from .naming import Names, class_text, quantifier, quoted
from .nodes import (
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
    Unenforced,
    choice,
    named,
    options_of,
    repeat,
    sequence,
    spelled_out,
)

_BLOCK = 500
"""llama.cpp refuses to repeat anything about 2,000 times, so longer runs are made of blocks."""

_MAX_CHAIN = 16
"""For xgrammar, a string is counted by a rule for each character only up to this length."""


class Gbnf:
    """One grammar's text, and the keywords that it had to leave out."""

    def __init__(self, root: Node, *, for_xgrammar: bool = False) -> None:
        self._for_xgrammar = for_xgrammar
        self._names = Names[Rule]("-", "root")
        self._expanded: dict[Node, Node] = {}
        self._caps: dict[Rule, str] = {}
        self._macros: dict[Rule, str] = {}
        self.unenforced: list[Unenforced] = []
        lines = [f"root ::= {self._options(root)}"]
        for rule, name in self._names:
            body = self._macros.get(rule) or self._options(rule.body)
            lines.append(f"{name}{self._caps.get(rule, '')} ::= {body}")
        self.text = "\n".join(lines) + "\n"

    def _plain(self, node: Node) -> Node:
        """The node in terms that GBNF has."""
        if type(node) is Lexeme:
            return self._plain(node.item)
        if type(node) is CallList:
            return self._plain(spelled_out(node))
        if type(node) is not Text and (type(node) is not Repeat or node.most == 1):
            return node
        if (plain := self._expanded.get(node)) is None:
            if isinstance(node, Text):
                plain = self._plain(self._text(node))
            else:
                plain = self._run_of_characters(node) if self._for_xgrammar else _in_blocks(node)
            self._expanded[node] = plain
        return plain

    def _run_of_characters(self, run: Repeat) -> Node:
        """The inside of a quoted string, in a form whose masks xgrammar can work out beforehand.

        As a repeated choice, it would try its whole vocabulary anew for each token.
        """
        plain, *escapes = options_of(run.item)
        if not (isinstance(plain, Chars) and escapes) or run.least > _MAX_CHAIN:
            return run
        escape = named("escape", choice(*escapes))
        tail = sequence(repeat(plain), repeat(sequence(escape, repeat(plain))))
        length = run.least
        if run.most is not None and run.most <= _MAX_CHAIN:
            tail, length = EMPTY, run.most
        elif run.most is not None:
            loop: Rule = Rule(
                "chars", lambda: _or_end(sequence(plain, loop), sequence(escape, loop))
            )
            tail = self._capped(loop, run.most - run.least)
        for position in reversed(range(length)):
            ways = sequence(plain, tail), sequence(escape, tail)
            tail = named("chars", choice(*ways) if position < run.least else _or_end(*ways))
        return tail

    def _capped(self, node: Node, most: int) -> Rule:
        rule = Rule("capped", lambda: node)
        self._caps[rule] = f"[max_chars={most}]"
        return rule

    def _options(self, node: Node) -> str:
        node = self._plain(node)
        if isinstance(node, Choice):
            return " | ".join(map(self._options, node.items))
        return self._items(node)

    def _items(self, node: Node) -> str:
        node = self._plain(node)
        if isinstance(node, Sequence):
            return " ".join(map(self._items, node.items))
        if isinstance(node, Repeat):
            return self._atom(node.item) + quantifier(node)
        if isinstance(node, Literal) and node.text.startswith("\n") and node.text.strip():
            # llguidance's lexer could not otherwise tell this from a separator.
            return " ".join(map(quoted, ("\n", node.text[1:])))
        return self._atom(node)

    def _atom(self, node: Node) -> str:
        node = self._plain(node)
        if isinstance(node, Literal):
            return quoted(node.text)
        if isinstance(node, Chars):
            return class_text(node)
        if isinstance(node, Rule):
            return self._names.of(node, node.hint)
        return f"({self._options(node)})"

    def _text(self, text: Text) -> Node:
        if text.most is not None:
            if text.source is None:  # capped prose, which is quicker to count without a few signs
                return repeat(~telltales([*text.excludes, *text.unlike]), 0, text.most)
            uncapped = replace(text, most=None, source=None)
            if self._for_xgrammar and not text.like and not text.unlike:
                return self._capped(uncapped, text.most)
            # Counting takes a copy of the automaton for each character.
            is_small = text.most * len(automaton(uncapped) or ()) <= MAX_STATES
            if not (is_small or text.like or text.unlike) or automaton(text) is None:
                self.unenforced.append(text.source)
                return uncapped
        if self._for_xgrammar and (markers := only_excluded(text)):
            rule = Rule("text", lambda: text)
            excludes = ", ".join(map(quoted, markers))
            self._macros[rule] = f"TagDispatch(loop_after_dispatch=false, excludes=({excludes}))"
            return rule
        states = automaton(text)
        if not states:
            raise GrammarError("the format has too many markers to keep out of text in GBNF")
        return _rules_of(states, "text" if text.excludes else "value")


def only_excluded(text: Text) -> list[str]:
    """The strings that the text excludes, if it asks nothing else but perhaps a cap."""
    markers = [marker.text for marker in text.excludes if isinstance(marker, Literal)]
    is_plain = len(markers) == len(text.excludes) and not (text.like or text.unlike or text.least)
    return markers if is_plain else []


def _or_end(*ways: Node) -> Node:
    """Not an optional group, in which a rule's call of itself would no longer come last."""
    return Choice((*ways, EMPTY))


def _rules_of(states: tuple[State, ...], hint: str) -> Rule:
    def rule_for(state: State) -> Rule:
        def define() -> Node:
            moves = [sequence(chars, rules[target]) for chars, target in state.moves]
            return _or_end(*moves) if state.is_final else choice(*moves)

        return Rule(hint, define)

    rules = [rule_for(state) for state in states]
    return rules[0]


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
