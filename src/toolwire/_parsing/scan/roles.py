"""What each character of an output was to the parser. It is recorded only on request."""

import re
from typing import Literal, TypeAlias, get_args

from ..._core.events import Role, Span, ToolCall

ROLES: tuple[Role, ...] = get_args(Role)

Mark: TypeAlias = Role | Literal["json"]
"""JSON is passed on unread, so its keys and values are told apart at the end."""

HOLE_ROLES: dict[str, Role] = {"name": "name", "id": "name", "key": "key", "value": "value"}

_CODES = {mark: bytes([n]) for n, mark in enumerate((*ROLES, "json"))}
_JSON_TOKEN = re.compile(r'"((?:[^"\\]++|\\.?)*+)"?(\s*+:)?|([^\s,:{}\[\]"]+)', re.DOTALL)


class Roles:
    """A byte for each character. What is never marked is framing."""

    def __init__(self) -> None:
        self._marks = bytearray()
        self.calls: list[tuple[ToolCall, int, int]] = []
        """Where each call lies, even one that was only delivered on trial."""

    def mark(self, mark: Mark, start: int, end: int) -> None:
        self._marks += bytes(max(start - len(self._marks), 0))
        self._marks[start:end] = _CODES[mark] * (end - start)

    def forget(self, start: int) -> None:
        del self._marks[start:]

    def unmark_last(self, role: Role, count: int) -> None:
        position = len(self._marks)
        for _ in range(count):
            position = self._marks.rindex(_CODES[role], 0, position)
            self._marks[position] = 0

    def spans(self, text: str) -> list[Span]:
        """Spans that cover the text, in order."""
        self.mark("framing", len(self._marks), len(text))
        for json in re.finditer(_CODES["json"] + b"+", bytes(self._marks)):
            self.mark("framing", *json.span())
            for token in _JSON_TOKEN.finditer(text, *json.span()):
                self.mark("key" if token[2] else "value", *token.span(3 if token[3] else 1))
        runs = re.finditer(rb"(.)\1*+", self._marks, re.DOTALL)
        return [Span(ROLES[run[1][0]], *run.span()) for run in runs]
