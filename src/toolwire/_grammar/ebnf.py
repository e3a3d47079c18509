"""xgrammar's EBNF: GBNF in the forms for which it works out masks soonest.

To compile, xgrammar tries its vocabulary in each state of each rule. That is quick if the state
takes few characters, loops on itself, or is a `TagDispatch`'s. A token that runs past the end of
its rule is tried again for every mask, unless the rule's lookahead `(= ...)` rules it out.

No rule has `max_chars`: one such rule turns off those short cuts for the whole grammar.
"""

from .gbnf import Gbnf
from .naming import class_text, quoted
from .nodes import (
    Chars,
    Choice,
    Literal,
    Node,
    Repeat,
    Rule,
    Text,
    choice,
    named,
    one_of,
    repeat,
    sequence,
)
from .notations import MAX_INDENT, SPACE, QuotedString
from .patterns import DIGIT
from .state_rules import rules_of

_MAX_UNROLLED = 16
"""Up to this length, a quoted string is counted exactly, by a state for each character."""

# A rule for one blank, and not a class: xgrammar would give each repetition of that a state.
_BLANK = Rule("blank", choice(" ", "\t"), DIGIT | one_of(" \t\"'[]{}-tfnTFN"))
_INDENT = named("indent", repeat(_BLANK, 0, MAX_INDENT))


class _Macro(Rule):
    def __init__(self, hint: str, call: str, follows: Chars | None = None) -> None:
        self.hint, self.call, self.follows = hint, call, follows


class Ebnf(Gbnf):
    def __init__(self, root: Node) -> None:
        self._made: dict[object, Node] = {}
        super().__init__(root)

    def _definition(self, rule: Rule) -> str:
        if type(rule) is QuotedString:
            return self._options(choice(*[self._string(rule, quote) for quote in rule.plain]))
        body = rule.call if type(rule) is _Macro else self._options(rule.body)
        return body if rule.follows is None else f"{body} (= {class_text(rule.follows)})"

    def _literal(self, text: str) -> str:
        return quoted(text)

    def _run(self, run: Repeat) -> Node:
        return run

    def _sequence(self, items: tuple[Node, ...]) -> str:
        done: list[str] = []
        pending = list(reversed(items))
        while pending:
            item = pending.pop()
            if item is SPACE and pending:
                item, *rest = self._spaced(self._plain(pending.pop()))
                pending += rest
            done.append(self._items(item))
        return " ".join(done)

    def _spaced(self, node: Node) -> tuple[Node, ...]:
        """An optional space and the node, as a rule that does not end with the space.

        That would leave open every token that begins with one. Keys that begin alike share it.
        """
        if type(node) is Literal and len(node.text) > 2:
            return *self._spaced(Literal(node.text[:2])), Literal(node.text[2:])
        if (spaced := self._made.get(node)) is None:
            item = node if isinstance(node, Literal | Rule) else named("value", node)
            ways = Choice((item, sequence(" ", item), sequence("\n", _INDENT, item)))
            spaced = self._made[node] = named("spaced", ways)
        return (spaced,)

    def _regex(self, hint: str, pattern: str, follows: Chars | None) -> Node:
        """One automaton, which xgrammar steps through faster than rules that call each other."""
        macro = _Macro(hint, f"Regex({quoted(pattern)})", follows)
        return self._made.setdefault((pattern, follows), macro)

    def _string(self, string: QuotedString, quote: str) -> Node:
        least, most, plain = string.least, string.most, string.plain[quote]
        char = rf"({class_text(plain)}|\\{string.escape})"
        rest = self._regex("characters", f"{char}*{quote}", string.follows)
        if not least and most is None:
            return sequence(quote, rest)
        if max(least, most or 0) <= _MAX_UNROLLED:
            run = f"{char}{{{least}}}{char}*" if most is None else f"{char}{{{least},{most}}}"
            return sequence(quote, self._regex("characters", run + quote, string.follows))
        # xgrammar counts a long run quickly only if it is of one class, so an escape ends it.
        self.unenforced += [s for s in string.sources if s.keyword == "maxLength" or least > 1]
        escape = sequence("\\", self._regex("escape", string.escape, None))
        return choice(
            sequence(quote, repeat(plain, least, most), quote),
            sequence(quote, repeat(plain, 0, most and most - 1), escape, rest),
        )

    def _rules_of(self, text: Text) -> Node:
        if markers := only_excluded(text):
            excludes = ", ".join(map(quoted, markers))
            call = f"TagDispatch(loop_after_dispatch=false, excludes=({excludes}))"
            return self._made.setdefault(call, _Macro("text", call))
        return rules_of(text, shares_moves=True)


def only_excluded(text: Text) -> list[str]:
    """The strings that the text excludes, if it asks nothing else."""
    markers = [marker.text for marker in text.excludes if isinstance(marker, Literal)]
    asks_more = text.like or text.unlike or text.least or text.most is not None
    return markers if len(markers) == len(text.excludes) and not asks_more else []
