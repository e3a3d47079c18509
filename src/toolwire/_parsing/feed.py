"""What is done for every token. It is one function, since a call would add a fifth to the cost."""

from collections.abc import Callable, Sequence
from typing import Any

from .._core.events import Event
from .scan import Machine

_MAX_PASSED = 255  # pieces that go round the reader before they are joined, since each is an object


class Feeder:
    """A piece takes the cheapest of three lanes.

    One that is plain is an event as it stands. Else it is skimmed, and passed on or held back.
    Only one that completes a marker is pushed to the reader.
    """

    __slots__ = ()

    _machine: Machine
    _push: Callable[[str], list[Event]]
    _feed_other: Callable[[Any], list[Event]]

    def feed(self, delta: str | Sequence[int]) -> list[Event]:
        """Read the next text or token ids, and return the events that they decide."""
        if type(delta) is not str:
            return self._feed_other(delta)
        machine = self._machine
        is_plain = machine.is_plain  # called as a method, a slot takes CPython's slow path
        if not (text := machine.text) and is_plain(delta) and delta:
            shown = delta
        else:
            text += delta
            passes, shown, held = machine.known.get(text) or machine.skim(text)
            if not passes and held:
                machine.text = held
                return []
            if not (passes and machine.is_ready):
                return self._push(delta)
            delta, machine.text = passes, held
        passed, new_event = machine.passed, machine.new_event
        passed.append(delta)
        if len(passed) > _MAX_PASSED:
            machine.settle()
        if new_event is None:
            return []
        event = new_event()
        event.text = shown
        return [event]
