"""Making the event for a token. Calling a class costs as much as all the rest of its lane."""

from collections.abc import Callable

from .._core.events import ArgumentsDelta, ContentDelta, Event, ReasoningDelta

_new = object.__new__


def reasoning_delta(text: str) -> Event:
    event = _new(ReasoningDelta)
    event.text = text
    return event


def content_delta(text: str) -> Event:
    event = _new(ContentDelta)
    event.text = text
    return event


def arguments_deltas(index: int) -> Callable[[str], Event]:
    def arguments_delta(text: str, index: int = index) -> Event:
        event = _new(ArgumentsDelta)
        event.index, event.text = index, text
        return event

    return arguments_delta
