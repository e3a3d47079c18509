"""Where text between markers goes: into the reasoning, into the content, aside, or nowhere."""

from collections.abc import Callable

from .._core.events import Event, Kind, Order
from .._core.exact_json import quote
from .deltas import content_delta
from .machine import Sink
from .rope import Rope


class Collector(Rope):
    """Keeps text for a reader, and sends no event."""

    __slots__ = ()

    is_ready, escapes = True, False
    event: Callable[[str], Event] | None = None
    write = keep = Rope.add


class _Nowhere:
    is_ready, escapes = True, False
    event: Callable[[str], Event] | None = None

    def write(self, text: str) -> None:
        """Discard the text."""

    keep = write


NOWHERE = _Nowhere()


class InString:
    """Passes text on as the inside of a JSON string."""

    __slots__ = ("_sink", "event")

    is_ready = escapes = True

    def __init__(self, sink: Sink) -> None:
        self._sink, self.event = sink, sink.event

    def write(self, text: str) -> None:
        self._sink.write(quote(text)[1:-1])

    def keep(self, text: str) -> None:
        self._sink.keep(quote(text)[1:-1])


class Prose:
    """Reasoning or content."""

    __slots__ = ("_events", "_make", "_order", "event", "is_ready", "rope")

    escapes = False
    kind: Kind = "reasoning"

    def __init__(
        self, events: list[Event], make: Callable[[str], Event], order: Order | None = None
    ) -> None:
        self._events, self._make, self.is_ready = events, make, True
        self._order = [] if order is None else order
        self.event: Callable[[str], Event] | None = make
        self.rope = Rope()

    def write(self, text: str) -> None:
        self.keep(text)
        self._events.append(self._make(text))

    def keep(self, text: str) -> None:
        self.rope.add(text)
        order, kind = self._order, self.kind
        earlier = order.pop()[1] if order and order[-1][0] == kind else 0
        order.append((kind, earlier + len(text)))

    def last_char(self) -> str:
        return self.rope.tail[-1:]


class Content(Prose):
    """Prose in which a stretch of nothing but whitespace waits: beside a call it is framing."""

    __slots__ = ("_blank",)

    kind = "content"

    def __init__(self, events: list[Event], order: Order | None = None) -> None:
        super().__init__(events, content_delta, order)
        self._blank = Rope()
        self.event, self.is_ready = None, False

    def write(self, text: str) -> None:
        if self.event is None:
            if text.isspace():
                self._blank.add(text)
                return
            text, self.event, self.is_ready = self._blank.take() + text, content_delta, True
        super().write(text)

    def last_char(self) -> str:
        return super().last_char() if self.event else ""

    def drop_blank(self) -> None:
        """A call stands here. Begin a new stretch."""
        self._blank.take()
        self.event, self.is_ready = None, False

    def release_blank(self) -> None:
        if blank := self._blank.take():
            super().write(blank)
