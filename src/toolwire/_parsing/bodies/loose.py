"""Text that is not JSON, but a literal as Python spells it."""

import re
from functools import cache

from ..._core.description import Keywords
from ..scan.machine import Machine
from ..scan.sinks import Collector
from .call import BrokenCallError
from .literals import LiteralBody

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00[01][0-9a-fA-F]{5}|x[0-9a-f]{2}|.)", re.DOTALL)
_DRIVE = re.compile(r"\b[A-Za-z]:\\(?![\\nrt])")


def from_loose(text: str) -> str | None:
    """Its JSON. A backslash that escapes nothing is text; None if others may be text too."""
    escapes = set(_ESCAPE.findall(text))
    unknown = {mark for mark in escapes if len(mark) == 1 and mark not in "\\/\"'bfnrt"}
    if unknown:  # as in `\d\b`, `.\dir\new` or `C:\My Files\new`
        words = [text] if _DRIVE.search(text) else text.split()
        marks = [set(_ESCAPE.findall(word)) for word in words]
        if escapes & set("bf") or any(m & unknown and m & set("nrt") for m in marks):
            return None

    def respelt(escape: re.Match[str]) -> str:
        return "/" if escape[1] == "/" else "\\" * (escape[1] in unknown) + escape[0]

    return from_python(_ESCAPE.sub(respelt, text))


@cache
def _python() -> LiteralBody:
    return LiteralBody(Keywords())


def from_python(text: str) -> str | None:
    """The JSON for text that is one Python literal, else None."""
    json = Collector("value")
    machine = Machine(json)
    machine.start(_python().read_value(machine, json, 1))
    try:
        machine.finish(text, cut=False)
    except BrokenCallError as fault:
        if fault.code == "limit_exceeded":
            raise
        return None
    return None if machine.take_rest().strip() else json.take()
