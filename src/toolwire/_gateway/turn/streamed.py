"""The text that a client already has of a turn which may yet be read otherwise."""

from ..._core.events import (
    ArgumentsDelta,
    CallEnd,
    CallStart,
    ContentDelta,
    Diagnostic,
    Event,
    ReasoningDelta,
    ToolCall,
    Turn,
)
from .restart import BROKEN


class StreamedText:
    """Content that begins with one of the `openers` waits too."""

    def __init__(self, *, is_holding: bool = False, openers: tuple[str, ...] = ()) -> None:
        self.is_holding, self._openers = is_holding, openers
        self._is_after_broken = False
        self._texts: dict[type[Event], list[str]] = {ReasoningDelta: [], ContentDelta: []}

    @property
    def has_content(self) -> bool:
        return bool(self._texts[ContentDelta])

    def passes(self, event: Event) -> bool:
        """Text passes, and is noted, until something begins that may be a call."""
        if isinstance(event, Diagnostic):
            self._is_after_broken |= event.code in (*BROKEN, "unmarked_call")
            return False
        if isinstance(event, ReasoningDelta):  # a broken call that stays reasoning was a draft
            self._is_after_broken = False
        elif isinstance(event, ContentDelta):
            is_bare = not self.has_content and event.text.lstrip().startswith(self._openers)
            self.is_holding |= self._is_after_broken or is_bare
        else:
            self.is_holding = True
            return False
        if not self.is_holding:
            self._texts[type(event)].append(event.text)
        return not self.is_holding

    def is_prefix_of(self, turn: Turn) -> bool:
        """Whether the turn takes nothing back. Whitespace before a call does not count."""
        texts = zip((turn.reasoning, turn.content), self._texts.values(), strict=True)
        return all(
            (whole or "").startswith("".join(streamed).rstrip()) for whole, streamed in texts
        )

    def remaining_events(self, turn: Turn) -> list[Event]:
        """All the events of a turn, but for the text that has been sent."""
        lengths = {kind: sum(map(len, texts)) for kind, texts in self._texts.items()}
        events: list[Event] = [*turn.diagnostics]
        index = 0
        for part in turn._parts():
            if isinstance(part, ToolCall):
                start = CallStart(index, part.id, part.name)
                events += start, ArgumentsDelta(index, part.arguments), CallEnd(index)
                index += 1
                continue
            length = lengths[type(part)]
            lengths[type(part)] = max(length - len(part.text), 0)
            if text := part.text[length:]:
                events.append(type(part)(text))
        return events
