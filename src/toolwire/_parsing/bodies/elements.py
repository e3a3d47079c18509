"""Arguments as nested elements: reading them into a tree.

<q>tea</q><tags><item>green</item></tags>
"""

from enum import Enum, auto

from ..._core.description import Elements
from ..._core.limits import MAX_DEPTH
from ..._core.markers import value_sides
from ..repairs import Repair
from ..scan import END, OTHER, Edge, Expect, Kind, Machine, Reader, Until
from ..scan.patterns import BLANK, either
from .call import AmbiguousCallError, BrokenCallError, Call, too_deep
from .element_tree import Arguments, Element
from .nesting import Nested, read_to_own_closer
from .surroundings import Surroundings
from .values import admits_string, ambiguity, ends_in_markup


class _Tag(Kind, Enum):
    OPENER = auto()
    CLOSER = auto()
    CLOSER_THEN_TEXT = auto()
    DOUBLED_CLOSER = auto()
    UNREADABLE = auto()
    DAMAGE = auto()  # a closer, and an opener that lacks its control
    EXAMPLE = auto()  # the start of another call
    ENDING = auto()  # the end of the call or of its section


_CONTAINERS = ("array", "object")
_OPENER, _CLOSER = _Tag.OPENER, _Tag.CLOSER


class ElementsBody:
    def __init__(self, body: Elements, surroundings: Surroundings) -> None:
        markup = surroundings.markup
        opener, closer = map(markup.marker, value_sides(body))
        self.start = opener.opening
        self._item, self._controls = body.item, markup.controls
        self._next = Expect(
            Edge(OTHER, ahead=(BLANK, either(closer.opening, *surroundings.heads))),
            Edge(_OPENER, (BLANK, *opener.pattern)),
        )
        goes_on = (BLANK, either(opener.opening, markup.end))
        self._tags = Until(
            Edge(Nested.CLOSER, closer.pattern, goes_on),
            Edge(Nested.CLOSER_THEN_TEXT, closer.pattern),
            Edge(Nested.OPENER, opener.pattern),
        )
        after = (BLANK, either(opener.opening, *[ending for ending, _ in surroundings.endings]))
        self.tags: tuple[Edge, ...] = (
            *[Edge(Nested.EMPTY, ending) for ending, _ in surroundings.endings],
            Edge(Nested.CLOSER, closer.pattern, after),
            Edge(Nested.CLOSER_THEN_TEXT, closer.pattern),
            Edge(Nested.OPENER, opener.pattern),
        )
        first = closer.pattern[:1] if closer.pattern[0] in markup.controls else ()
        self._inside = Until(
            *[Edge(_Tag.ENDING, *ending) for ending in surroundings.endings],
            *[Edge(_Tag.EXAMPLE, start) for start in (*surroundings.heads, *surroundings.openers)],
            Edge(_CLOSER, closer.pattern, goes_on),
            *[Edge(_Tag.DOUBLED_CLOSER, first, (BLANK, *closer.pattern))] * bool(first),
            *[Edge(_Tag.DAMAGE, closer.pattern, (*opener.pattern[1:],))] * bool(first),
            Edge(_Tag.CLOSER_THEN_TEXT, closer.pattern),
            Edge(_OPENER, opener.pattern),
            Edge(_Tag.UNREADABLE, opener.opening),
            in_string=True,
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
                elif _may_be_text(found, element := path[-1]):
                    head = range(element.start - 1, element.start)
                    reader = read_to_own_closer(machine, self._tags, head, element.name)
                    element.may_nest = yield from reader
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
            raise BrokenCallError(f"the closer of {element.name!r}")
        if found is _Tag.DOUBLED_CLOSER or self._is_damaged(found, element, machine):
            error = BrokenCallError if element.children else ambiguity(element.shape.types)
            raise error(f"whole tags in {element.name!r}", found=repr(machine.matched()))
        if found is _Tag.ENDING and element.holds_call:
            machine.keep_match()
        elif found is _Tag.ENDING or (found is _OPENER and _is_next_argument(machine, path, call)):
            machine.unmatch()
            _close(path, None, call)
        elif _is_data(found, path):
            machine.keep_match()
            element.holds_markup = call.holds_markup = True
            element.holds_call |= found is _Tag.EXAMPLE
        elif found is _OPENER:
            if len(path) == MAX_DEPTH:
                raise too_deep()
            path.append(element.open_child(_name(machine), machine.offset, self._item))
        elif found in (_Tag.UNREADABLE, _Tag.EXAMPLE):
            raise BrokenCallError("an element", found=repr(machine.matched()))
        else:
            _close(path, machine.hole("key"), call)

    def _is_damaged(self, found: Kind, element: Element, machine: Machine) -> bool:
        """Whether a tag beside this one is missing, has lost its control, or stands twice."""
        is_own = machine.hole("key") == element.name
        if found is _Tag.DAMAGE:
            return is_own
        if is_own and element.name == self._item and element.has_text():  # two items run together
            return found in (_OPENER, _Tag.CLOSER_THEN_TEXT) and not machine.may_be_mention()
        if found is not _OPENER or element.holds_call:
            return False
        ending = element.text.last(80).rstrip()
        is_twice = is_own and not element.children  # or the second is a closer with no slash
        is_scalar = bool(element.shape.types) and element.shape.types.isdisjoint(_CONTAINERS)
        return ending.endswith((f"</{element.name}>", *self._controls)) or (is_twice and is_scalar)


def _may_be_text(found: Kind, element: Element) -> bool:
    """Whether this markup is part of the element's text, if the element is closed later."""
    if element.children or not element.may_nest or found in (END, _Tag.DOUBLED_CLOSER):
        return False
    if found in (_Tag.ENDING, _Tag.EXAMPLE):
        return admits_string(element.shape.types)
    return found is not _Tag.CLOSER_THEN_TEXT and element.is_string


def _is_next_argument(machine: Machine, path: list[Element], call: Call) -> bool:
    """Whether this tag begins a declared argument, and cannot be a part of the open one."""
    element, key = path[0], machine.hole("key") or ""
    types = element.shape.types
    if len(path) > 1 or key not in call.shape.properties or not types or element.holds_call:
        return False
    if "object" in types:
        return bool(element.children and element.shape.properties) and not element.shape.member(key)
    if "array" in types:
        return bool(element.children) and element.children[0].name != key
    return not ("string" in types and (element.may_nest or key in call.keys))


def _is_data(found: Kind, path: list[Element]) -> bool:
    element = path[-1]
    if element.holds_call or found is _Tag.EXAMPLE:
        return not element.children and admits_string(element.shape.types)
    if element.children or found is _CLOSER:
        return False
    if found in (_Tag.CLOSER_THEN_TEXT, _Tag.DAMAGE):  # text may follow an element only in a parent
        return len(path) == 1 or element.is_string
    return element.is_string and element.has_text()


def _name(machine: Machine) -> str:
    name = machine.hole("key") or ""
    if not name.strip() or "/" in (name[0], name[-1]) or name[0] == "<":
        raise BrokenCallError("an element's name", found=repr(name))
    return name


def _close(path: list[Element], name: str | None, call: Call) -> None:
    """Close the innermost element of this name, or all of them, and whatever is open inside."""
    if name is not None and all(element.name != name for element in reversed(path)):
        error = BrokenCallError if path[-1].children else ambiguity(path[-1].shape.types)
        raise error(f"the closer of {path[-1].name!r}", found=f"that of {name!r}")
    while path and (element := path.pop()).name != name:
        # Its closer may be markup that was taken for data, or its opener may stand twice.
        is_doubled = bool(element.children) and element.children[0].name == element.name
        if path and admits_string(path[-1].shape.types) and len(path[-1].children) == 1:
            raise AmbiguousCallError(f"the closer of {element.name!r}")  # it may be a string's text
        is_empty = not (element.children or element.has_text())  # or a closer with no slash
        text = element.text.text().rstrip()
        is_misspelt = f"/{element.name}" in text[-80:] or ends_in_markup(text)
        if call.holds_markup or is_doubled or is_empty or is_misspelt:
            error = ambiguity(element.shape.types) if is_doubled else BrokenCallError
            raise error(f"one opener and one closer for {element.name!r}")
        call.repair(Repair.NO_CLOSER, f"no closer for {element.name!r}", element.start)
