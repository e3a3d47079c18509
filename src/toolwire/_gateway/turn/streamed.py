"""The text that a client already has of a turn which may yet be read otherwise."""

from collections.abc import Iterable, Sequence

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

NAME_WITHIN = 200
"""A call without markup names its tool within so many characters."""

_UNMARKED_OPENERS = ("{", "[", "<", "`")


class StreamedText:
    """Content that begins as a call to one of the `names` might, with no markup, waits too."""

    def __init__(self, *, is_holding: bool = False, names: Sequence[str] = ()) -> None:
        self.is_holding, self._names = is_holding, names
        self._head: str | None = "" if names else None
        """The start of the content, for as long as it may be such a call."""
        self._is_after_broken = False
        self._texts: dict[type[Event], list[str]] = {ReasoningDelta: [], ContentDelta: []}

    @property
    def has_content(self) -> bool:
        return bool(self._texts[ContentDelta])

    def filter(self, events: Iterable[Event]) -> list[Event]:
        """Text passes, and is noted, until something begins that may be a call."""
        passed: list[Event] = []
        for event in () if self.is_holding else events:
            if type(event) is ContentDelta:
                if self._head is not None:
                    event = ContentDelta(self._past_head(self._head + event.text))
                self.is_holding |= self._is_after_broken
            elif type(event) is ReasoningDelta:  # a broken call that stays reasoning was a draft
                self._is_after_broken = False
            elif type(event) is Diagnostic:
                self._is_after_broken |= event.code in (*BROKEN, "unmarked_call")
                continue
            else:
                self.is_holding = True
                break
            if self.is_holding:
                break
            if event.text:
                self._texts[type(event)].append(event.text)
                passed.append(event)
        return passed

    def _past_head(self, head: str) -> str:
        """All the content so far, once it is known to be no call."""
        may_be_call = head.isspace() or head.lstrip().startswith(_UNMARKED_OPENERS)
        if may_be_call and len(head) <= NAME_WITHIN:
            self._head = head
            return ""
        self._head, self.is_holding = None, may_be_call and any(n in head for n in self._names)
        return head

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
