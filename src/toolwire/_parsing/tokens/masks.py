"""Lone surrogates in place of characters, which keep the parser from matching a marker."""

import re
from collections.abc import Iterable

from ..._core.events import CallStart, Diagnostic, Event, Turn

_FIRST_MASK = 0xD800  # no decoded text can hold one


class Masks:
    def __init__(self, chars: Iterable[str]) -> None:
        self.of = {char: chr(_FIRST_MASK + n) for n, char in enumerate(sorted(set(chars)))}

    def unmask(self, text: str, before: str = "") -> str:
        """`before` is put in front of each character that was masked."""
        for char, mask in self.of.items():
            text = text.replace(mask, before + char)
        return text

    def offsets(self, text: str) -> list[int]:
        """Those of the characters that are masked."""
        return [found.start() for found in re.finditer("|".join(self.of.values()), text)]

    def mask(self, text: str, offsets: Iterable[int]) -> str:
        chars = list(text)
        for offset in offsets:
            chars[offset] = self.of[text[offset]]
        return "".join(chars)

    def unmask_events(self, events: list[Event]) -> list[Event]:
        for event in events:
            if isinstance(event, CallStart):
                event.id, event.name = self.unmask(event.id), self.unmask(event.name)
            elif isinstance(event, Diagnostic):
                for char, mask in self.of.items():  # `repr` has written it as an escape
                    event.message = event.message.replace(repr(mask)[1:-1], char)
                event.message = self.unmask(event.message)
            elif hasattr(event, "text"):
                event.text = self.unmask(event.text)
        return events

    def unmask_turn(self, turn: Turn) -> None:
        turn.reasoning = turn.reasoning and self.unmask(turn.reasoning)
        turn.content = turn.content and self.unmask(turn.content)
        for call in turn.tool_calls:
            texts = call.id, call.name, call.arguments
            call.id, call.name, call.arguments = map(self.unmask, texts)
        self.unmask_events([*turn.diagnostics])
