"""Text that is not JSON, but a literal as Python spells it."""

import re
from functools import cache

from ..._core.description import Keywords
from ..scan import Collector, Machine
from .call import BrokenCallError
from .literals import ESCAPE, KNOWN_ESCAPES, LiteralBody, has_two_readings


def from_loose(text: str) -> str | None:
    """Its JSON. A backslash that escapes nothing is text; None if others may be text too."""
    if has_two_readings(text):
        return None

    def respelt(escape: re.Match[str]) -> str:
        is_text = len(escape[1]) == 1 and escape[1] not in KNOWN_ESCAPES
        return "/" if escape[1] == "/" else "\\" * is_text + escape[0]

    return from_python(ESCAPE.sub(respelt, text))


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
