"""Where the texts of each message are in what a template wrote."""

import re
from collections import Counter
from typing import Any, NamedTuple

from .._core.errors import RenderError
from .._templates import JsonObject
from .._templates.shapes import REASONING_FIELDS
from . import secret
from .template import Conversation, MarkedTemplate, Written

_KEY = secret()
_TAG = re.compile(rf"{_KEY}([01])(\d{{8}})")
_SPACE = re.compile(r"\s*")
_SWITCH = re.compile(r"/\w+")
_READS_TEXT = "the chat template writes a message differently according to its text"
_TEXT_FIELDS = ("content", *REASONING_FIELDS)


class Body(NamedTuple):
    """One text of a message, or the name of one of its calls."""

    message: int
    start: int
    end: int


class _Text(NamedTuple):
    messages: list[int]
    """Equal questions share their tags, since a template may find the last one by comparing."""
    space_before: str
    space_after: str


class Tags:
    """A conversation with a numbered tag before and after each text.

    Some templates compare the names of calls, or remove a switch such as `/think` and test whether
    any text is left. With `is_sparing`, names and lone switches have no tags.
    """

    def __init__(
        self, conversation: Conversation, marked: re.Pattern[str], is_sparing: bool
    ) -> None:
        self._marked, self._is_sparing = re.compile(f"({marked.pattern})"), is_sparing
        self._texts: list[_Text] = []
        self._questions: dict[str, int] = {}
        self._roles = [message["role"] for message in conversation.messages]
        messages = [self._message(index, m) for index, m in enumerate(conversation.messages)]
        self._conversation = conversation._replace(messages=messages)

    def tagged_messages(self) -> set[int]:
        return {index for text in self._texts for index in text.messages}

    def bodies(self, template: MarkedTemplate, written: Written) -> list[Body]:
        """In the order of the text. Of an assistant's name that a result repeats, the first."""
        tagged = self._conversation
        text, bodies, seen = written.text, [], Counter[int]()
        with_tags = template.write(tagged).text if written.has_built else template.run(tagged)
        pieces = _TAG.split(with_tags)
        at, opened, start = _pass(pieces[0], text, 0), None, 0
        for side, digits, piece in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            number = int(digits)
            if opened != (None if side == "0" else number):
                raise RenderError("the chat template cuts a message's text apart")
            opened, start = (number, at) if side == "0" else (None, start)
            if opened is None:
                seen[number] += 1
                bodies += self._body(self._texts[number], seen[number], text, start, at)
            at = _pass(piece, text, at)
        is_miscounted = any(1 < len(self._texts[n].messages) != seen[n] for n in seen)
        if opened is not None or text[at:].strip() or is_miscounted:
            raise RenderError(_READS_TEXT)
        return bodies

    def _body(self, own: _Text, times: int, text: str, start: int, end: int) -> list[Body]:
        index = own.messages[min(times, len(own.messages)) - 1]
        if self._roles[index] == "assistant":
            return [Body(index, start, end)] * (times == 1)
        start -= len(own.space_before) * text.endswith(own.space_before, 0, start)
        end += len(own.space_after) * text.startswith(own.space_after, end)
        return [Body(index, start, end)]

    def _message(self, index: int, message: JsonObject) -> JsonObject:
        tagged = {k: self._value(index, message[k]) for k in _TEXT_FIELDS if k in message}
        if message["role"] == "assistant" and "tool_calls" in message and not self._is_sparing:
            tagged["tool_calls"] = [
                c | {"function": c["function"] | {"name": self._tag(index, c["function"]["name"])}}
                for c in message["tool_calls"]
            ]
        return message | tagged

    def _value(self, index: int, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(index, item) for item in value]
        if isinstance(value, dict):
            keys = ("text", "thinking") if "type" in value else value
            return {k: self._value(index, v) if k in keys else v for k, v in value.items()}
        if not isinstance(value, str):
            return value
        if self._roles[index] != "assistant":
            return self._tag(index, value)
        # A template may cut the content at the marks of its inline reasoning.
        pieces = self._marked.split(value)
        pieces[::2] = [self._tag(index, piece) for piece in pieces[::2]]
        return "".join(pieces)

    def _tag(self, index: int, text: str) -> str:
        """Inside the text's whitespace, which the template may trim."""
        if not (core := text.strip()) or (self._is_sparing and _SWITCH.fullmatch(core)):
            return text
        before, after = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]
        number = len(self._texts)
        if self._roles[index] == "user":
            number = self._questions.setdefault(text, number)
        if number == len(self._texts):
            self._texts.append(_Text([], before, after))
        self._texts[number].messages.append(index)
        return f"{before}{_KEY}0{number:08}{core}{_KEY}1{number:08}{after}"


def _pass(piece: str, text: str, at: int) -> int:
    """Where the piece ends. A tag may have kept whitespace from being trimmed."""
    if text.startswith(piece, at):
        return at + len(piece)
    core = piece.strip()
    start = skip_space(text, at) if core else at
    if not text.startswith(core, start):
        raise RenderError(_READS_TEXT)
    return start + len(core)


def skip_space(text: str, at: int) -> int:
    found = _SPACE.match(text, at)
    return found.end() if found else at
