"""Arguments as nested elements: reading them into a tree.

<q>tea</q><tags><item>green</item></tags>
"""

from enum import Enum, auto

from ..._core.description import Elements
from ..._core.limits import MAX_DEPTH
from ..._core.markers import value_sides
from ..scan.edges import END, OTHER, Edge, Kind
from ..scan.json_scan import MUST_ESCAPE
from ..scan.machine import Machine, Reader
from ..scan.patterns import BLANK, either
from ..scan.states import Expect, Until
from .call import BrokenCallError, Call, too_deep
from .element_tree import Arguments, Element
from .surroundings import Surroundings


class _Tag(Kind, Enum):
    OPENER = auto()
    CLOSER = auto()
    CLOSER_THEN_TEXT = auto()
    UNREADABLE = auto()
    ENDING = auto()
    """The end of the call or of its section."""


_OPENER, _CLOSER = _Tag.OPENER, _Tag.CLOSER


class ElementsBody:
    def __init__(self, body: Elements, surroundings: Surroundings) -> None:
        markup = surroundings.markup
        opener, closer = map(markup.marker, value_sides(body))
        self.start = opener.opening
        self._item = body.item
        self._next = Expect(
            Edge(OTHER, ahead=(BLANK, either(closer.opening, *surroundings.heads))),
            Edge(_OPENER, (BLANK, *opener.pattern)),
        )
        self._inside = Until(
            *[Edge(_Tag.ENDING, *ending, peek=True) for ending in surroundings.endings],
            Edge(_CLOSER, closer.pattern, (BLANK, either(opener.opening, markup.end))),
            Edge(_Tag.CLOSER_THEN_TEXT, closer.pattern),
            Edge(_OPENER, opener.pattern),
            Edge(_Tag.UNREADABLE, opener.opening),
            special=MUST_ESCAPE,
        )

    def read(self, machine: Machine, call: Call) -> Reader[bool]:
        found = yield self._next
        if found is not _OPENER:
            return False
        arguments = Arguments(call, self._item)
        while found is _OPENER:
            argument = arguments.open(_name(machine), machine.offset)
            path = [argument]
            while path:
                machine.sink = path[-1].sink
                found = yield self._inside
                if found is _CLOSER and machine.hole("key") == path[-1].name:
                    path.pop()
                else:
                    self._follow(found, path, machine, call)
            arguments.close(argument)
            found = yield self._next
        arguments.finish()
        return True

    def _follow(self, found: Kind, path: list[Element], machine: Machine, call: Call) -> None:
        """Act on any other marker inside the elements that `path` holds open."""
        element = path[-1]
        if found is END:
            raise BrokenCallError(f"the element {element.name!r} is not closed")
        if found is _OPENER and self._is_next_argument(machine, path, call):
            machine.unread(machine.matched())
            _close(path, None, call)
        elif self._is_data(found, path):
            machine.keep_match()
            element.holds_markup = True
        elif found is _OPENER:
            if len(path) == MAX_DEPTH:
                raise too_deep()
            path.append(element.open_child(_name(machine), machine.offset, self._item))
        elif found is _Tag.UNREADABLE:
            raise BrokenCallError("an element's name is blank or too long")
        else:
            _close(path, None if found is _Tag.ENDING else machine.hole("key"), call)

    @staticmethod
    def _is_next_argument(machine: Machine, path: list[Element], call: Call) -> bool:
        """Whether this tag follows a number or a boolean whose closer is missing."""
        types = path[0].shape.types
        is_scalar = bool(types) and types.isdisjoint(("array", "object", "string"))
        return is_scalar and len(path) == 1 and machine.hole("key") in call.shape.properties

    @staticmethod
    def _is_data(found: Kind, path: list[Element]) -> bool:
        element = path[-1]
        if element.children or found in (_CLOSER, _Tag.ENDING):
            return False
        if found is _Tag.CLOSER_THEN_TEXT:  # only inside a parent may text follow an element
            return len(path) == 1 or element.is_string
        return element.is_string and element.has_text()


def _name(machine: Machine) -> str:
    name = machine.hole("key") or ""
    if not name.strip() or "/" in (name[0], name[-1]):
        raise BrokenCallError(f"{name!r} cannot name an element")
    return name


def _close(path: list[Element], name: str | None, call: Call) -> None:
    """Close the innermost element of this name, or all of them, and whatever is open inside."""
    if name is not None and all(element.name != name for element in reversed(path)):
        raise BrokenCallError(f"the element {path[-1].name!r} is closed as {name!r}")
    while path and (element := path.pop()).name != name:
        if element.holds_markup:  # its closer may be the markup that was taken for data
            raise BrokenCallError(f"the element {element.name!r} is not closed")
        call.report("missing_closer", f"the element {element.name!r} is not closed", element.start)
