"""xgrammar's EBNF: GBNF in the forms for which it works out masks soonest.

To compile, xgrammar tries its vocabulary in each state of each rule. That is quick if the state
takes few characters, loops on itself, or is a `TagDispatch`'s. A token that runs past the end of
its rule is tried again for every mask, unless the rule's lookahead `(= ...)` rules it out.

No rule has `max_chars`: one such rule turns off those short cuts for the whole grammar. Nor is any
a `Regex`, which is a little quicker for strings, but is not in xgrammar 0.2.1.
"""

from functools import cache, lru_cache, partial

from ..nodes import (
    EMPTY,
    NOTHING,
    Chars,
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
from ..schema.patterns import DIGIT
from ..wire.notations import MAX_INDENT, SPACE, QuotedString
from .gbnf import Gbnf
from .naming import class_text, quoted
from .state_rules import rules_of

_MAX_UNROLLED = 16
"""Up to this length, a quoted string is counted exactly, by a state for each character."""

# A rule for one blank, and not a class: xgrammar would give each repetition of that a state.
_BLANK = Rule("blank", choice(" ", "\t"), DIGIT | one_of(" \t\"'[]{}-tfnTFN"))
_INDENT = named("indent", repeat(_BLANK, 0, MAX_INDENT))


class _Verbatim(Rule):
    """A rule whose body is already printed."""

    def __init__(self, hint: str, text: str) -> None:
        super().__init__(hint, EMPTY)
        self.text = text


class Ebnf(Gbnf):
    def __init__(self, root: Node) -> None:
        self._texts: dict[str, Rule] = {}
        self._spaced_names: dict[str, str] = {}
        self._quoted = cache(quoted)
        super().__init__(root)

    def _definition(self, rule: Rule) -> str:
        if type(rule) is QuotedString:
            return self._options(choice(*[self._string(rule, quote) for quote in rule.plain]))
        body = rule.text if type(rule) is _Verbatim else self._options(rule.body)
        return body if rule.follows is None else f"{body} (= {class_text(rule.follows)})"

    def _literal(self, text: str) -> str:
        return self._quoted(text)

    def _run(self, run: Repeat) -> Node:
        return run

    def _sequence(self, items: tuple[Node, ...]) -> str:
        done, rest = [], iter(items)
        for item in rest:
            if type(item) is Literal:
                done.append(self._quoted(item.text))
            else:
                done.append(self._spaced(next(rest, EMPTY)) if item is SPACE else self._items(item))
        return " ".join(done)

    def _spaced(self, node: Node) -> str:
        """An optional space and the node, as a rule that does not end with the space.

        That would leave open every token that begins with one. Keys that begin alike share it.
        """
        if not isinstance(node, Rule):
            node = self._plain(node)
        if type(node) is Literal:
            item, rest = self._quoted(node.text[:2]), node.text[2:]
        else:
            item, rest = self._items(node if isinstance(node, Rule) else named("value", node)), ""
        if (name := self._spaced_names.get(item)) is None:
            ways = f'{item} | " " {item} | "\\n" {self._items(_INDENT)} {item}'
            name = self._spaced_names[item] = self._items(_Verbatim("spaced", ways))
        return f"{name} {quoted(rest)}" if rest else name

    def _string(self, string: QuotedString, quote: str) -> Node:
        least, most, plain = string.least, string.most, string.plain[quote]
        rest = partial(_characters, plain, string.escaped, quote, string.follows)
        if max(least, most or 0) <= _MAX_UNROLLED:
            return sequence(quote, rest(least, most))
        # xgrammar counts a long run quickly only if it is of one class, so an escape ends it.
        self.unenforced += [s for s in string.sources if s.keyword == "maxLength" or least > 1]
        return choice(
            sequence(quote, repeat(plain, least, most), quote),
            sequence(quote, repeat(plain, 0, most and most - 1), string.escaped, rest(0, None)),
        )

    def _rules_of(self, text: Text) -> Node:
        if markers := only_excluded(text):
            excludes = ", ".join(map(quoted, markers))
            call = f"TagDispatch(loop_after_dispatch=false, excludes=({excludes}))"
            return self._texts.setdefault(call, _Verbatim("text", call))
        return rules_of(text, shares_moves=True)


@lru_cache(maxsize=256)
def _characters(
    plain: Chars, escaped: Node, quote: str, follows: Chars | None, least: int, most: int | None
) -> Node:
    """The rest of a string. Its rule holds the closing quote, and calls another rule only last."""
    if most == 0:
        return Literal(quote)
    rule = Rule("characters", EMPTY, follows)
    if not least and most is None:
        run = repeat(plain)
        rule.body = choice(sequence(run, quote), sequence(run, escaped, rule))
    else:
        rest = _characters(plain, escaped, quote, follows, max(least - 1, 0), most and most - 1)
        end = NOTHING if least else quote
        rule.body = choice(end, sequence(plain, rest), sequence(escaped, rest))
    return rule


def only_excluded(text: Text) -> list[str]:
    """The strings that the text excludes, if it asks nothing else."""
    markers = [marker.text for marker in text.excludes if isinstance(marker, Literal)]
    asks_more = text.like or text.unlike or text.least or text.most is not None
    return markers if len(markers) == len(text.excludes) and not asks_more else []
