"""Tags that a raw value opens and closes belong to it, whole calls among them."""

from enum import Enum, auto

from ..scan import END, NOWHERE, Kind, Machine, Reader, Until


class Nested(Kind, Enum):
    OPENER = auto()
    CLOSER = auto()  # before what may follow an argument
    CLOSER_THEN_TEXT = auto()
    EMPTY = auto()  # a tag that closes itself


def read_to_own_closer(
    machine: Machine, tags: Until, head: range, name: str | None = None
) -> Reader[bool]:
    """Send the value on up to its own closer, from the markup in it that has just matched.

    If it has none, go back to that markup. `head` is where the value's opener lies, and `name`
    is its name if closers have one. What is learned is kept, so no text is searched twice.
    """
    machine.unmatch()
    if not machine.unclosed.isdisjoint(head):
        return False
    sink, start, machine.sink = machine.sink, machine.offset, NOWHERE
    opened: dict[str | None, list[int]] = {name: [head[-1]]}
    while opened[name] and (found := (yield tags)) is not END:
        stack = opened.setdefault(name and machine.hole("key"), [])
        if found is Nested.OPENER:
            stack.append(machine.offset - 1)
        elif found is Nested.CLOSER and stack:
            stack.pop()
        elif found is Nested.CLOSER_THEN_TEXT and stack:
            machine.unclosed.add(stack.pop())
    machine.sink = sink
    if opened[name] or found is not Nested.CLOSER:
        machine.unclosed.update(*opened.values())
        machine.go_back(start)
        return False
    machine.unmatch()
    if text := machine.recorded(start):
        sink.write(text)
        machine.mark(sink.role, start, machine.offset)
    return bool(text)
