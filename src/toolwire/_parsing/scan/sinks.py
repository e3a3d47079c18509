"""Where text between markers goes: into the reasoning, into the content, aside, or nowhere."""

from collections.abc import Callable

from ..._core.events import Event
from ..._core.exact_json import quote
from .deltas import content_delta
from .machine import Sink
from .markdown import Markdown
from .roles import Mark
from .rope import Rope


class Collector(Rope):
    """Keeps text for a reader, and sends no event."""

    __slots__ = ("role",)

    is_ready, escapes = True, False
    event: Callable[[str], Event] | None = None
    write = keep = Rope.add

    def __init__(self, role: Mark) -> None:
        Rope.__init__(self)
        self.role = role


class _Nowhere:
    is_ready, escapes = True, False
    event: Callable[[str], Event] | None = None
    role: Mark = "framing"

    def write(self, text: str) -> None:
        """Discard the text."""

    keep = write


NOWHERE = _Nowhere()


class InString:
    """Passes text on as the inside of a JSON string."""

    __slots__ = ("_sink", "event", "role")

    is_ready = escapes = True

    def __init__(self, sink: Sink, role: Mark = "value") -> None:
        self._sink, self.event, self.role = sink, sink.event, role

    def write(self, text: str) -> None:
        self._sink.write(quote(text)[1:-1])

    def keep(self, text: str) -> None:
        self._sink.keep(quote(text)[1:-1])


class Prose:
    """Reasoning or content."""

    __slots__ = ("_events", "_make", "event", "is_ready", "role", "rope")

    escapes = False

    def __init__(self, events: list[Event], make: Callable[[str], Event], role: Mark) -> None:
        self._events, self._make, self.role, self.is_ready = events, make, role, True
        self.event: Callable[[str], Event] | None = make
        self.rope = Markdown()

    def write(self, text: str) -> None:
        self.rope.add(text)
        self._events.append(self._make(text))

    def keep(self, text: str) -> None:
        self.rope.add(text)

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
        return super().last_char() if self.event else ""

    def drop_blank(self) -> int:
        """A call stands here. Begin a new stretch, and return how much waited."""
        self.event, self.is_ready = None, False
        return len(self.blank.take()) if self.blank.tail else 0

    def release_blank(self) -> None:
        if blank := self.blank.take():
            super().write(blank)
