"""Bounds on the work for one grammar. Schemas come from clients, and can multiply out."""

from typing import Any

from .dialects.automaton import State, automaton_and_cost, language_of
from .nodes import Text

MAX_VARIANTS = 1000
"""Alternatives at one place, once nested unions are multiplied out."""

MAX_PARTS = 200_000
"""Subschemas in all, each counted once for every alternative that it is part of."""

MAX_PATH = 1024
"""Steps from a schema's root to a subschema."""

MAX_COUNT = 100_000
"""The greatest length or number of items that is enforced."""

_MAX_STEPS = 2_000_000
"""For the automata of patterns, lengths and bounds, together."""


class Budget:
    def __init__(self) -> None:
        self.parts = MAX_PARTS
        self.plain_places: dict[str, Any] = {}
        """By what their schemas say. All the tools share them, and so do their work once."""
        self._steps = _MAX_STEPS
        self._automata: dict[Text, tuple[State, ...] | None] = {}

    def automaton(self, text: Text) -> tuple[State, ...] | None:
        """None if it is too large, by itself or together with the others."""
        text = language_of(text)
        if text not in self._automata:
            self._automata[text], cost = automaton_and_cost(text) if self._steps > 0 else (None, 0)
            self._steps -= cost
        return self._automata[text]
