"""A reader for each kind of call body."""

from typing import Protocol

from ..._core.description import Body, Elements, Envelope, Json, Keywords, Params, Struct
from ..scan import Edge, Machine, Reader
from ..scan.patterns import Pattern
from .call import Call
from .elements import ElementsBody
from .envelope import EnvelopeBody, PythonEnvelopeBody
from .json_object import JsonBody
from .literals import LiteralBody
from .params import ParamsBody
from .surroundings import Surroundings


class BodyReader(Protocol):
    start: Pattern  # how such a body begins

    tags: tuple[Edge, ...]
    """What opens and closes its raw values, if it has any. Their kinds are `Nested`."""

    def read(self, machine: Machine, call: Call) -> Reader[bool]:
        """Read the arguments into `call`. False if no such body stands here."""


def compile_body(body: Body, around: Surroundings) -> BodyReader:
    match body:
        case Json():
            return JsonBody(body, around)
        case Envelope():
            return (PythonEnvelopeBody if body.is_python else EnvelopeBody)(body, around)
        case Params():
            return ParamsBody(body, around)
        case Keywords() | Struct():
            return LiteralBody(body, around)
        case Elements():
            return ElementsBody(body, around)
