"""`Text` as a rule for each state of its automaton."""

from collections import defaultdict
from functools import cache, lru_cache, reduce
from operator import and_

from ..._core.errors import GrammarError
from ..nodes import EMPTY, Chars, Choice, Node, Rule, Text, choice, one_of, sequence
from .automaton import State, automaton

_MAX_LETTERS = 64
"""In how many characters the moves to one state may differ, and still share rules."""


@lru_cache(maxsize=256)
def rules_of(text: Text, *, shares_moves: bool = False) -> Rule:
    """The rule of the first state.

    In the middle of a marker, each state leads back on all characters but one. With `shares_moves`
    those classes are cut into pieces, each a rule, so an engine tries its vocabulary once for all.
    """
    if not (states := automaton(text)):
        raise GrammarError("the format has too many markers to keep out of text in GBNF")
    hint = "text" if text.excludes else "value"
    follows = text.follows if text.like or text.most is not None else None
    pieces = _pieces(states) if shares_moves else {}

    @cache
    def shared(chars: Chars, target: int) -> Rule:
        return Rule(hint, sequence(chars, rules[target]), follows)

    def define(number: int) -> Node:
        moves: list[Node] = []
        for chars, target in states[number].moves:
            if (number, target) in pieces:
                moves += [shared(piece, target) for piece in pieces[number, target]]
            else:
                moves.append(sequence(chars, rules[target]))
        # An empty choice, not an optional group, so that a rule's call of itself comes last.
        return Choice((*moves, EMPTY)) if states[number].is_final else choice(*moves)

    rules = [Rule(hint, EMPTY, follows) for _ in states]
    for number, rule in enumerate(rules):
        rule.body = define(number)
    return rules[0]


def _pieces(states: tuple[State, ...]) -> dict[tuple[int, int], list[Chars]]:
    """By source and target: what all moves to that target take, and each other character."""
    moves: defaultdict[int, dict[int, Chars]] = defaultdict(dict)
    # A model often is in the first state and in loops, so these keep their moves whole.
    for number, state in enumerate(states[1:], 1):
        for chars, target in state.moves:
            if target != number and len(chars) > _MAX_LETTERS:
                moves[target][number] = chars
    pieces = {}
    for target, classes in moves.items():
        common = reduce(and_, set(classes.values()))
        for source, chars in classes.items():
            if len(classes) > 2 and len(rest := chars & ~common) <= min(_MAX_LETTERS, len(common)):
                pieces[source, target] = [common, *map(one_of, rest)]
    return pieces
