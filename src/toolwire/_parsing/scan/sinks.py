"""Where text between markers goes: into the reasoning, into the content, aside, or nowhere."""

from collections.abc import Callable
from types import MethodType
from typing import Protocol

from ..._core.events import ArgumentsDelta, ContentDelta, Event, ReasoningDelta
from ..._core.exact_json import quote
from .roles import Mark, Roles

_new = object.__new__  # calling an event's class costs as much as all the rest of a token's work


class Sink(Protocol):
    is_ready: bool  # whether text may skip `write`, become an `event` at once, and be kept later
    event: Callable[[str], Event] | None
    role: Mark

    def write(self, text: str) -> None: ...

    @property
    def keep(self) -> Callable[[str], None]: ...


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

    is_ready = True
    event: Callable[[str], Event] | None = None
    write = keep = Rope.add

    def __init__(self, role: Mark) -> None:
        Rope.__init__(self)
        self.role = role


class _Nowhere:
    is_ready = True
    event: Callable[[str], Event] | None = None
    role: Mark = "framing"

    def write(self, text: str) -> None:
        """Discard the text."""

    keep = write


NOWHERE = _Nowhere()


class InString:
    """Passes text on as the inside of a JSON string."""

    __slots__ = ("_sink", "event", "role")

    is_ready = True

    def __init__(self, sink: Sink, role: Mark = "value") -> None:
        self._sink, self.event, self.role = sink, sink.event, role

    def write(self, text: str) -> None:
        self._sink.write(quote(text)[1:-1])

    def keep(self, text: str) -> None:
        self._sink.keep(quote(text)[1:-1])


class Prose:
    """Reasoning or content."""

    __slots__ = ("_events", "_make", "event", "is_ready", "keep", "role", "rope")

    def __init__(self, events: list[Event], make: Callable[[str], Event], role: Mark) -> None:
        self._events, self._make, self.role, self.is_ready = events, make, role, True
        self.event: Callable[[str], Event] | None = make
        self.rope = Rope()
        self.keep = self.rope.add

    def write(self, text: str) -> None:
        self.rope.add(text)
        self._events.append(self._make(text))

    def last_char(self) -> str:
        return self.rope.tail[-1:]


class Content(Prose):
    """Prose in which a stretch of nothing but whitespace waits: beside a call it is framing."""

    __slots__ = ("blank",)

    def __init__(self, events: list[Event]) -> None:
        Prose.__init__(self, events, content_delta, "content")
        self.blank = Rope()
        self.event, self.is_ready = None, False

    def write(self, text: str) -> None:
        if self.event is None:
            if text.isspace():
                self.blank.add(text)
                return
            text, self.event, self.is_ready = self.blank.take() + text, content_delta, True
        Prose.write(self, text)

    def last_char(self) -> str:
        return self.rope.tail[-1:] if self.event else ""

    def drop_blank(self, roles: Roles | None) -> None:
        """A call stands here, so a new stretch begins."""
        self.event, self.is_ready = None, False
        if self.blank.tail and (count := len(self.blank.take())) and roles is not None:
            roles.unmark_last("content", count)

    def release_blank(self) -> None:
        if blank := self.blank.take():
            super().write(blank)
