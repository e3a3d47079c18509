"""Making the event for a token. Calling a class costs as much as all the rest of its lane."""

from collections.abc import Callable
from types import MethodType

from ..._core.events import ArgumentsDelta, ContentDelta, Event, ReasoningDelta

_new = object.__new__


def reasoning_delta(text: str) -> Event:
    event = _new(ReasoningDelta)
    event.text = text
    return event


def content_delta(text: str) -> Event:
    event = _new(ContentDelta)
    event.text = text
    return event


def _arguments_delta(index: int, text: str) -> Event:
    event = _new(ArgumentsDelta)
    event.index, event.text = index, text
    return event


def arguments_deltas(index: int) -> Callable[[str], Event]:
    return MethodType(_arguments_delta, index)  # smaller and quicker than a partial or a closure
