"""`Text` as a deterministic automaton, for dialects that cannot say "and" or "not"."""

from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

from ..nodes import (
    ANY_CHAR,
    ANY_TEXT,
    LAST_CHAR,
    Chars,
    Choice,
    Literal,
    Node,
    Repeat,
    Sequence,
    Text,
    choice,
    merge,
    one_of,
    repeat,
    sequence,
)

MAX_STATES = 400
"""An engine passes over its vocabulary once for each state."""

_MAX_STEPS = 200_000
_ITSELF = -1


class State(NamedTuple):
    is_final: bool
    moves: tuple[tuple[Chars, int], ...]


class _TooLargeError(Exception):
    pass


def automaton(text: Text) -> tuple[State, ...] | None:
    """The states, of which the first is the start; none if nothing matches. None if too many."""
    return automaton_and_cost(language_of(text))[0]


def language_of(text: Text) -> Text:
    """Without what does not bear on which texts match."""
    return Text(text.excludes, text.like, text.unlike, text.least, text.most)


@lru_cache(maxsize=512)
def automaton_and_cost(text: Text) -> tuple[tuple[State, ...] | None, int]:
    if max(text.least, text.most or 0) > MAX_STATES:
        return None, 0
    builder = _Builder()
    try:
        states = _merged(_trimmed(builder.determinise(text)))
    except _TooLargeError:
        return None, builder.steps
    return states if len(states) <= MAX_STATES else None, builder.steps


def accepts(states: tuple[State, ...], text: str) -> bool:
    if not states:
        return False
    state = states[0]
    for char in text:
        targets = [target for chars, target in state.moves if char in chars]
        if not targets:
            return False
        state = states[targets[0]]
    return state.is_final


class _Builder:
    """Thompson's construction, then the subset construction, within a budget of steps."""

    def __init__(self) -> None:
        self._moves: list[tuple[Chars, int] | None] = []
        self._skips: list[list[int]] = []
        self.steps = 0

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > _MAX_STEPS:
            raise _TooLargeError

    def _state(self, *skips: int, move: tuple[Chars, int] | None = None) -> int:
        self._spend(20)
        self._moves.append(move)
        self._skips.append(list(skips))
        return len(self._moves) - 1

    def _before(self, node: Node, after: int) -> int:
        """A state from which the node leads to `after`."""
        if isinstance(node, Chars):
            return self._state(move=(node, after))
        if isinstance(node, Choice):
            return self._state(*[self._before(item, after) for item in node.items])
        if isinstance(node, Literal | Sequence):
            items = node.items if isinstance(node, Sequence) else [*map(one_of, node.text)]
            for item in reversed(items):
                after = self._before(item, after)
            return after
        assert isinstance(node, Repeat)
        state = self._state(after)
        if node.most is None:
            self._skips[state].append(self._before(node.item, state))
        for _ in range(node.least, node.most or 0):
            state = self._state(after, self._before(node.item, state))
        for _ in range(node.least):
            state = self._before(node.item, state)
        return state

    def _closure(self, states: list[int]) -> frozenset[int]:
        found = set(states)
        for state in states:
            fresh = [skip for skip in self._skips[state] if skip not in found]
            found.update(fresh)
            states += fresh
        self._spend(10 + len(found))
        return frozenset(state for state in found if not self._skips[state])

    def determinise(self, text: Text) -> list[State]:
        wanted = (*text.like, repeat(ANY_CHAR, text.least, text.most))
        goals = [self._state() for _ in wanted]
        refused, ruined = self._state(), self._state()
        starts = [self._before(node, goal) for node, goal in zip(wanted, goals, strict=True)]
        starts += [self._before(node, refused) for node in text.unlike]
        signs = one_of(m.text for m in text.excludes if isinstance(m, Literal) and len(m.text) == 1)
        longer = [m for m in text.excludes if not isinstance(m, Literal) or len(m.text) > 1]
        starts.append(self._before(sequence(ANY_TEXT, choice(signs, *longer)), ruined))
        subsets = [self._closure(starts)]
        numbers, states = {subsets[0]: 0}, []
        for subset in subsets:
            moves = []
            for targets, chars in self._successors(subset).items():
                successor = self._closure(list(targets))
                if ruined not in successor:
                    if numbers.setdefault(successor, len(subsets)) == len(subsets):
                        subsets.append(successor)
                    moves.append((chars, numbers[successor]))
            states.append(State(subset.issuperset(goals) and refused not in subset, tuple(moves)))
        return states

    def _successors(self, subset: frozenset[int]) -> dict[tuple[int, ...], Chars]:
        moves = [move for state in sorted(subset) if (move := self._moves[state])]
        spans = [(low, high + 1, target) for chars, target in moves for low, high in chars.ranges]
        cuts = sorted({LAST_CHAR + 1, *[cut for span in spans for cut in span[:2]]})
        targets: list[list[int]] = [[] for _ in cuts]
        for low, end, target in spans:
            covered = range(bisect_left(cuts, low), bisect_left(cuts, end))
            self._spend(len(covered) // 8)
            for piece in covered:
                targets[piece].append(target)
        ranges: dict[tuple[int, ...], list[tuple[int, int]]] = {}
        for piece, found in enumerate(targets):
            if found:
                ranges.setdefault(tuple(found), []).append((cuts[piece], cuts[piece + 1] - 1))
        return {found: merge(pieces) for found, pieces in ranges.items()}


def _renumbered(state: State, numbers: dict[int, int]) -> State:
    """The state with its targets renumbered, less those that have no number."""
    ranges: dict[int, list[tuple[int, int]]] = {}
    for chars, target in state.moves:
        if target in numbers:
            ranges.setdefault(numbers[target], []).extend(chars.ranges)
    return State(state.is_final, tuple((merge(ranges[n]), n) for n in sorted(ranges)))


def _trimmed(states: list[State]) -> list[State]:
    """Without the states from which no final one can be reached."""
    sources: list[list[int]] = [[] for _ in states]
    for number, state in enumerate(states):
        for _, target in state.moves:
            sources[target].append(number)
    queue = [number for number, state in enumerate(states) if state.is_final]
    live = set(queue)
    for number in queue:
        fresh = set(sources[number]) - live
        live |= fresh
        queue += fresh
    numbers = {old: new for new, old in enumerate(sorted(live))}
    return [_renumbered(states[old], numbers) for old in numbers]


def _merged(states: list[State]) -> tuple[State, ...]:
    """With states merged that have the same moves. Going backwards merges a chain in one pass."""
    while True:
        numbers = {number: number for number in range(len(states))}
        seen: dict[State, int] = {}
        for number in reversed(range(len(states))):
            numbers[number] = _ITSELF
            numbers[number] = seen.setdefault(_renumbered(states[number], numbers), number)
        if len(seen) == len(states):
            return tuple(states)
        order = {old: new for new, old in enumerate(dict.fromkeys(numbers.values()))}
        numbers = {old: order[kept] for old, kept in numbers.items()}
        states = [_renumbered(states[kept], numbers) for kept in order]
