"""Where text between markers goes: into the reasoning, into the content, aside, or nowhere."""

from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Protocol, TypeAlias

from ..._core.events import ArgumentsDelta, ContentDelta, Event, ReasoningDelta
from ..._core.exact_json import quote
from .roles import Mark, Roles

NewEvent: TypeAlias = Callable[[], ReasoningDelta | ContentDelta | ArgumentsDelta]
"""Makes an event that still lacks its text. Calling its class would cost half as much again."""

_new = object.__new__
_NEW_REASONING, _NEW_CONTENT = partial(_new, ReasoningDelta), partial(_new, ContentDelta)


class Sink(Protocol):
    is_ready: bool  # whether text may skip `write`, become an event at once, and be kept later
    role: Mark

    @property
    def new_event(self) -> NewEvent | None: ...

    def write(self, text: str) -> None: ...

    @property
    def keep(self) -> Callable[[str], None]: ...


def _new_arguments(index: int) -> ArgumentsDelta:
    event = _new(ArgumentsDelta)
    event.index = index
    return event


def arguments_deltas(index: int) -> NewEvent:
    return MethodType(_new_arguments, index)  # smaller and quicker than a partial or a closure


class Rope:
    """Appends in constant time without keeping an object, 60 bytes, for every token."""

    __slots__ = ("_length", "_parts", "tail")

    def __init__(self, text: str = "") -> None:
        self._parts: list[str] | None = None
        self._length = 0
        self.tail = text  # the newest text; empty only if the rope is

    def add(self, text: str) -> None:
        if len(self.tail) < 1024:
            self.tail += text
        elif text:
            self._parts = self._parts or []
            self._parts.append(self.tail)
            self._length += len(self.tail)
            self.tail = text

    def length(self) -> int:
        return self._length + len(self.tail)

    def text(self) -> str:
        if self._parts:
            self.tail = "".join([*self._parts, self.tail])
            self._parts, self._length = None, 0
        return self.tail

    def since(self, start: int) -> str:
        """The text from `start` on, without joining the rest."""
        if start >= self._length:
            return self.tail[start - self._length :]
        pieces, position = [self.tail], self._length
        for part in reversed(self._parts or ()):
            position -= len(part)
            pieces.append(part[max(start - position, 0) :])
            if position <= start:
                break
        return "".join(reversed(pieces))

    def last(self, length: int) -> str:
        if len(self.tail) >= length or not self._parts:
            return self.tail[-length:]
        return self.since(max(self.length() - length, 0))

    def take(self, start: int = 0) -> str:
        """Remove the text from `start` on."""
        text = self.since(start)
        while self._parts and start <= self._length:
            self.tail = self._parts.pop()
            self._length -= len(self.tail)
        self.tail = self.tail[: start - self._length]
        return text


class Collector(Rope):
    """Keeps text for a reader, and sends no event."""

    __slots__ = ("role",)

    is_ready, new_event = True, None
    write = keep = Rope.add

    def __init__(self, role: Mark) -> None:
        Rope.__init__(self)
        self.role = role


class _Nowhere:
    is_ready, new_event = True, None
    role: Mark = "framing"

    def write(self, text: str) -> None:
        """Discard the text."""

    keep = write


NOWHERE = _Nowhere()


class InString:
    """Passes text on as the inside of a JSON string."""

    __slots__ = ("_sink", "new_event", "role")

    is_ready = True

    def __init__(self, sink: Sink, role: Mark = "value") -> None:
        self._sink, self.new_event, self.role = sink, sink.new_event, role

    def write(self, text: str) -> None:
        self._sink.write(quote(text)[1:-1])

    def keep(self, text: str) -> None:
        self._sink.keep(quote(text)[1:-1])


class Prose:
    """The reasoning."""

    __slots__ = ("_events", "is_ready", "keep", "new_event", "rope")

    role: Mark = "reasoning"

    def __init__(self, events: list[Event], new_event: NewEvent = _NEW_REASONING) -> None:
        self._events, self.new_event, self.is_ready = events, new_event, True
        self.rope = Rope()
        self.keep = self.rope.add

    def write(self, text: str) -> None:
        self.rope.add(text)
        event = self.new_event()
        event.text = text
        self._events.append(event)

    def last_char(self) -> str:
        return self.rope.tail[-1:] if self.is_ready else ""


class Content(Prose):
    """Prose in which a stretch of nothing but whitespace waits: beside a call it is framing."""

    __slots__ = ("blank",)

    role: Mark = "content"

    def __init__(self, events: list[Event]) -> None:
        Prose.__init__(self, events, _NEW_CONTENT)
        self.blank, self.is_ready = Rope(), False

    def write(self, text: str) -> None:
        if not self.is_ready:
            if text.isspace():
                self.blank.add(text)
                return
            text, self.is_ready = self.blank.take() + text if self.blank.tail else text, True
        Prose.write(self, text)

    def drop_blank(self, roles: Roles | None) -> None:
        """A call stands here, so a new stretch begins."""
        self.is_ready = False
        if self.blank.tail and (count := len(self.blank.take())) and roles is not None:
            roles.unmark_last("content", count)

    def release_blank(self) -> None:
        if blank := self.blank.take():
            super().write(blank)
