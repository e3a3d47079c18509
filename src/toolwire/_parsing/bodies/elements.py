"""Arguments as nested elements: reading them into a tree."""

from ..._core.description import Elements
from ..._core.limits import MAX_DEPTH
from ..._core.template import around
from ..call import BrokenCallError, Call, too_deep
from ..json_scan import MUST_ESCAPE
from ..machine import END, Edge, Machine, Reader
from ..patterns import BLANK, either
from ..states import Expect, Until
from .element_tree import Arguments, Element
from .surroundings import Surroundings


class ElementsBody:
    def __init__(self, body: Elements, surroundings: Surroundings) -> None:
        markup = surroundings.markup
        opener, closer = map(markup.marker, around(body.template, "value"))
        self.start = opener.opening
        self._item = body.item
        self._next = Expect(
            Edge("after", ahead=(BLANK, either(closer.opening, *surroundings.heads))),
            Edge("open", (BLANK, *opener.pattern)),
        )
        self._inside = Until(
            *[Edge("ending", *ending, peek=True) for ending in surroundings.endings],
            Edge("close", closer.pattern, (BLANK, either(opener.opening, markup.end))),
            Edge("close, then text", closer.pattern),
            Edge("open", opener.pattern),
            Edge("unreadable", opener.opening),
            special=MUST_ESCAPE,
        )

    def read(self, machine: Machine, call: Call) -> Reader[bool]:
        found = yield self._next
        if found.kind != "open":
            return False
        arguments = Arguments(call, self._item)
        while found.kind == "open":
            argument = arguments.open(_name(machine), machine.offset)
            path = [argument]
            while path:
                machine.sink = path[-1].sink
                self._follow((yield self._inside), path, machine, call)
            arguments.close(argument)
            found = yield self._next
        arguments.finish()
        return True

    def _follow(self, found: Edge, path: list[Element], machine: Machine, call: Call) -> None:
        """Act on a marker inside the elements that `path` holds open."""
        element = path[-1]
        if found.kind == "close" and machine.hole("key") == element.name:
            path.pop()
        elif found is END:
            raise BrokenCallError(f"the element {element.name!r} is not closed")
        elif found.kind == "open" and self._is_next_argument(machine, path, call):
            machine.unread(machine.matched())
            _close(path, None, call)
        elif self._is_data(found, path):
            element.sink.write(machine.matched())
            element.holds_markup = True
        elif found.kind == "open":
            if len(path) == MAX_DEPTH:
                raise too_deep()
            path.append(element.open_child(_name(machine), machine.offset, self._item))
        elif found.kind == "unreadable":
            raise BrokenCallError("an element's name is blank or too long")
        else:
            _close(path, None if found.kind == "ending" else machine.hole("key"), call)

    @staticmethod
    def _is_next_argument(machine: Machine, path: list[Element], call: Call) -> bool:
        """Whether this tag follows a number or a boolean whose closer is missing."""
        types = path[0].shape.types
        is_scalar = bool(types) and types.isdisjoint(("array", "object", "string"))
        return is_scalar and len(path) == 1 and machine.hole("key") in call.shape.properties

    @staticmethod
    def _is_data(found: Edge, path: list[Element]) -> bool:
        element = path[-1]
        if element.children or found.kind in ("close", "ending"):
            return False
        if found.kind == "close, then text":  # only inside a parent may text follow an element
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
