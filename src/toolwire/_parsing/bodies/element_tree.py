"""A tree of elements, typed by the schema, as JSON."""

from ..._core.exact_json import quote
from ..._core.schema import Shape
from ..repairs import Repair
from ..scan import Collector, Sink
from .call import Call
from .values import STRING, RawValue, admits_string, typed

_OBJECT, _HAS_EMPTY = frozenset({"object"}), frozenset({"array", "object", "null"})
_FREE = Shape({"type": ["string", "number", "boolean", "null", "array", "object"]})
"""Inside an object that declares no properties, an exact literal takes its type."""


class Element:
    def __init__(self, name: str, shape: Shape, start: int) -> None:
        self.name, self.shape, self.start = name, shape, start
        self.children: list[Element] = []
        self.holds_markup = self.holds_call = False
        self.may_nest = True
        self.text = Collector("value")
        self.sink: Sink = self.text

    @property
    def is_string(self) -> bool:
        return self.shape.types == STRING

    def has_text(self) -> bool:
        return self.holds_markup or bool(self.text.text().strip())

    def open_child(self, name: str, start: int, item: str) -> "Element":
        in_list = _is_list(self.shape, (self.children[0].name if self.children else name) == item)
        shape = self.shape.item(len(self.children)) if in_list else self.shape.member(name)
        is_free = self.shape is _FREE or (self.shape.types == _OBJECT and not self.shape.properties)
        self.children.append(Element(name, _FREE if is_free and not shape else shape, start))
        self.sink = self.text
        return self.children[-1]


def _is_list(shape: Shape, holds_items: bool) -> bool:
    is_array, is_object = "array" in shape.types, "object" in shape.types
    return holds_items if is_array == is_object else is_array


class Arguments:
    """Writes a call's top-level elements, each once the next shows that it is not repeated."""

    __slots__ = ("_call", "_groups", "_item", "_rewritten", "_stream", "_unwritten")

    def __init__(self, call: Call, item: str) -> None:
        self._call, self._item = call, item
        self._groups: dict[str, list[Element]] = {}
        self._unwritten: str | None = None
        self._rewritten: dict[str, None] = {}
        self._stream: RawValue | None = None

    def open(self, name: str, start: int) -> Element:
        if self._unwritten is not None and name != self._unwritten:
            self._write(self._unwritten)
            self._unwritten = None
        element, self._stream = Element(name, self._call.member(name), start), None
        group = self._groups.setdefault(name, [])
        group.append(element)
        if len(group) == 1 and admits_string(element.shape.types):
            stream = RawValue(self._call, element.shape.types, element.text, name)
            element.sink = self._stream = stream
        return element

    def close(self, element: Element) -> None:
        element.sink = element.text  # no cycle is left for the collector
        if self._stream is not None and self._stream.streaming:
            self._call.write('"')
            if element.children:
                self._rewritten[element.name] = None
        elif element.name in self._call.keys:
            self._rewritten[element.name] = None
        else:
            self._unwritten = element.name

    def finish(self) -> None:
        if self._unwritten is not None:
            self._write(self._unwritten)
        for name in self._rewritten:
            self._write(name)

    def _write(self, name: str) -> None:
        call, (first, *others) = self._call, self._groups[name]
        if call.may_leave_out(name, first.shape) and not (
            others or first.children or first.has_text() or first.shape.types & _HAS_EMPTY
        ):
            call.repair(Repair.EMPTY_VALUE, f"no value for the optional {name!r}", first.start)
        else:
            call.write_key(name, self._group(self._groups[name], 1))

    def _group(self, group: list[Element], depth: int) -> str:
        """Elements of one name: one value, or a list of them."""
        if len(group) == 1:
            return self._value(group[0], depth)
        for index, element in enumerate(group):
            is_list = "array" in element.shape.types and element.shape is not _FREE
            if is_list and not element.children and element.has_text():
                element.shape = element.shape.item(index)
        return f"[{', '.join([self._value(element, depth) for element in group])}]"

    def _value(self, element: Element, depth: int) -> str:
        shape, text = element.shape, element.text.text()
        if not element.children:
            if not admits_string(shape.types) and not text.strip():
                for kind, empty in (("array", "[]"), ("object", "{}"), ("null", "null")):
                    if kind in shape.types:
                        return empty
            return typed(self._call, text, shape, shape.types, element.start, depth)
        if shape.types and shape.types.isdisjoint(("array", "object")):
            message = f"{element.name!r} has child elements, which its type does not allow"
            self._call.report("type_mismatch", message, element.start)
        extra = [quote(text)] if text.strip() else []
        holds_items = not extra and all(child.name == self._item for child in element.children)
        if _is_list(shape, holds_items):
            items = [self._value(child, depth + 1) for child in element.children]
            return f"[{', '.join(items + extra)}]"
        groups: dict[str, list[Element]] = {}
        for child in element.children:
            groups.setdefault(child.name, []).append(child)
        members = [f"{quote(k)}: {self._group(group, depth + 1)}" for k, group in groups.items()]
        text_key = "$text"
        while text_key in groups:
            text_key = f"${text_key}"
        members += [f"{quote(text_key)}: {value}" for value in extra]
        return f"{{{', '.join(members)}}}"
