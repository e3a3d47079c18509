"""A call's arguments, in each kind of body."""

from collections.abc import Callable

from ..._core.description import Body, Calls, Elements, Envelope, Format, Json, Keywords, Params
from ..nodes import NOTHING, Node, choice, lexeme, named, sequence
from ..schema.document import Document, Place
from ..schema.patterns import regex
from .elements import ElementsBody
from .notations import JSON, PYTHON, Fenced, other_than
from .params import ParamsBody
from .templates import filled
from .values import Values, members_of, objects_of

_IDENTIFIER = regex(r"[A-Za-z_]\w*")


def arguments_for(
    format: Format,
    style: Calls,
    body: Body,
    can_be_key: Callable[[str], bool],
    *,
    reads_unframed: bool,
) -> Callable[[Document], Node]:
    if isinstance(body, Params):
        return ParamsBody(format, style, body, can_be_key, reads_unframed=reads_unframed)
    if isinstance(body, Elements):
        return ElementsBody(format, style, body, can_be_key)
    if isinstance(body, Keywords):
        return _keywords(style, can_be_key)
    notation = JSON if isinstance(body, Json | Envelope) else Fenced(body.quote, can_be_key)
    notation = PYTHON if isinstance(body, Envelope) and body.is_python else notation
    values = Values(notation, style.in_order)

    def arguments(document: Document) -> Node:
        node = named(f"{document.tool} arguments", values.object(document.root))
        return filled(body.template, json=node) if isinstance(body, Json) else node

    return arguments


def _keywords(style: Calls, can_be_key: Callable[[str], bool]) -> Callable[[Document], Node]:
    values, comma = Values(PYTHON, style.in_order), sequence(",", PYTHON.space)

    def member(key: str, place: Place) -> Node:
        return sequence(lexeme(f"{key}="), values.value(place)) if can_be_key(key) else NOTHING

    def others(keys: list[str], place: Place) -> Node:
        return sequence(other_than(keys, _IDENTIFIER), "=", values.value(place))

    def arguments(document: Document) -> Node:
        variants = objects_of(document.root)
        inside = [members_of(v, member, others, comma, style.in_order) for v in variants]
        return named(f"{document.tool} arguments", sequence("(", choice(*inside), ")"))

    return arguments
