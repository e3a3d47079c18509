"""Markers in a request's text, each with a break in it, so that no tokenizer reads it as a token.

Where the prompt goes as ids, the break is taken out of those (`raw.vocabulary`). Where it goes as
text, the break is an invisible character that the model sees. The whole turn is then generated and
checked with the breaks in place, and a `BreakRemover` takes them out of what the client gets.
"""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from ..._core.description import Format
from ..._core.events import (
    ArgumentsDelta,
    CallAborted,
    CallEnd,
    CallStart,
    ContentDelta,
    Event,
    Kind,
    ReasoningDelta,
    ToolCall,
    Turn,
)
from ..._core.markers import markers_of
from ..errors import invalid
from ..task import JsonObject, Task
from .brackets import Brackets
from .markers import (
    API_WORDS,
    SHAPES,
    output_markers,
    searchable,
    shown_fields,
    texts_of,
    unescaped,
)

_INVISIBLE = "\u2060\u2061\u2062\u2063\u2064"
_FEW_STOPS = 4  # the most that OpenAI's API takes
_JSON_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"')


class Breaker:
    """Puts `insert` after the first character of each of the `markers`."""

    def __init__(
        self, markers: frozenset[str], insert: str, brackets: Collection[Brackets] = ()
    ) -> None:
        self.markers, self.insert = markers, insert
        self._brackets = sorted({(opener, closer) for opener, closer, _ in brackets})
        self._unshaped = sorted(m for m in markers if not any(s.fullmatch(m) for s in SHAPES))
        self._reach = max(map(len, markers), default=0)

    def text(self, text: str) -> str:
        """If a bracket would begin the marker, the break follows the text's first character.

        Keys and other strings are broken alike, since a schema's `required` repeats its keys.
        """
        text = self._within(text)
        if not (self._brackets and (core := text.strip())):
            return text
        lead, _, trail = text.partition(core)
        for opener, closer in self._brackets:
            core = self._within(core + closer).removesuffix(closer)
            start = opener + (core + closer)[: self._reach]
            if self._within(start) != start:
                core = self._broken(core)
        return lead + core + trail

    def _within(self, text: str) -> str:
        for shape in SHAPES:
            text = shape.sub(self._if_marker, text)
        for marker in self._unshaped * 2:  # twice, since one may overlap the next
            text = text.replace(marker, self._broken(marker))
        return text

    def apart(self, texts: list[str]) -> list[str]:
        """With a break at the end of each text that makes a marker with those after it."""
        parted, head = [], ""
        for text in reversed(texts):
            tail = text.strip()[-self._reach :]
            is_joined = self._within(tail + head) != self._within(tail) + self._within(head)
            end = len(text.rstrip())
            parted.append(text[:end] + self.insert + text[end:] if is_joined else text)
            head = (parted[-1].strip()[: self._reach] + head)[: self._reach]
        return parted[::-1]

    def _if_marker(self, candidate: re.Match[str]) -> str:
        return self._broken(candidate[0]) if candidate[0] in self.markers else candidate[0]

    def _broken(self, marker: str) -> str:
        return marker[0] + self.insert + marker[1:]


def with_breaks(
    task: Task, format: Format, markers: frozenset[str], brackets: Collection[Brackets], insert: str
) -> Task:
    """A last message that is to be continued is the model's turn, so it keeps the turn's markup."""
    breaker = Breaker(markers, insert, brackets)
    texts = iter(breaker.apart([text for message in task.messages for text in texts_of(message)]))
    breakers = [breaker] * len(task.messages)
    if task.continues:
        breakers[-1] = Breaker(markers.difference(output_markers(format)), insert, brackets)
    messages = [
        _message(message, [next(texts) for _ in texts_of(message)], format, own)
        for message, own in zip(task.messages, breakers, strict=True)
    ]
    names = ("tools", "tool_choice", "answer_schema", "template_variables", "reasoning_effort")
    fields = {name: _changed(getattr(task, name), breaker.text) for name in names}
    fields["past_reasoning"] = {
        position: _unless_signed(own, breaker) for position, own in task.past_reasoning.items()
    }
    if documents := task.chat_fields.get("documents"):
        fields["chat_fields"] = task.chat_fields | {"documents": _changed(documents, breaker.text)}
    return replace(task, messages=messages, **fields)


def with_invisible_breaks(
    task: Task, format: Format, markers: frozenset[str], brackets: Collection[Brackets]
) -> Task:
    """The character is one that the request does not hold, so that its own are not removed."""
    text = searchable(replace(task, past_reasoning={}))  # which went to the client with its breaks
    char = next((char for char in _INVISIBLE if char not in text), _INVISIBLE[0])
    broken = with_breaks(task, format, markers, brackets, char)
    breaks = {*re.findall(f"(?s).{char}", searchable(broken))}.difference(
        re.findall(f"(?s).{char}", text)
    )
    sampling = _with_broken_stops(task.sampling, Breaker(markers, char))
    return replace(broken, breaks=tuple(sorted(breaks)), sampling=sampling)


def _with_broken_stops(sampling: JsonObject, breaker: Breaker) -> JsonObject:
    """The model may write a stop sequence as it was shown it. A short list stays short."""
    if not (given := sampling.get("stop")):
        return sampling
    stops = [*dict.fromkeys([*given, *map(breaker.text, given)])]
    return sampling | {"stop": stops[:_FEW_STOPS] if len(given) <= _FEW_STOPS else stops}


def refuse(
    task: Task, format: Format, markers: frozenset[str], brackets: Collection[Brackets]
) -> None:
    """Raise for the first field that would get a break."""
    broken = _fields(with_breaks(task, format, markers, brackets, "\0"))
    for name, value in _fields(task).items():
        if value != broken[name]:
            text = unescaped(value)
            marker = next((marker for marker in sorted(markers) if marker in text), min(markers))
            raise invalid(name, f"holds the marker {marker!r}", "marker_in_input")


def _fields(task: Task) -> JsonObject:
    return shown_fields(task) | {f"messages[{n}]": each for n, each in enumerate(task.messages)}


def _message(message: JsonObject, texts: list[str], format: Format, breaker: Breaker) -> JsonObject:
    """`texts` stand for those of its content."""
    broken: JsonObject = _changed(message | {"content": None}, breaker.text)
    for call in broken.get("tool_calls", ()):  # an escape hides a marker until a template loads it
        function = call["function"]
        function["arguments"] = _in_json_strings(function["arguments"], breaker.text)
    if isinstance(parts := message["content"], list):
        broken["content"] = [
            part | {"text": breaker.text(text)} if "text" in part else part
            for part, text in zip(parts, texts, strict=True)
        ]
    elif message["role"] == "assistant" and "reasoning_content" not in message:
        broken["content"] = _around_reasoning(texts[0], format, breaker)
    else:
        broken["content"] = breaker.text(texts[0])
    return broken


def _unless_signed(own: JsonObject, breaker: Breaker) -> JsonObject:
    """A provider refuses a block of its reasoning that no longer fits its signature."""
    broken: JsonObject = _changed(own, breaker.text)
    if isinstance(blocks := own.get("reasoning_details"), list):
        for position, block in enumerate(blocks):
            if isinstance(block, dict) and block.get("signature"):
                broken["reasoning_details"][position] = block
    return broken


def _around_reasoning(text: str, format: Format, breaker: Breaker) -> str:
    """Clients send reasoning back in the content, where templates look for its markers."""
    opener, closer = markers_of(format).reasoning_opener, markers_of(format).reasoning_closer
    is_opened = bool(opener) and text.lstrip().startswith(opener)
    if not (closer and closer in text and (is_opened or format.starts_in_reasoning)):
        return breaker.text(text)
    start = text.index(opener) + len(opener) if is_opened else 0
    reasoning, closer, answer = text[start:].partition(closer)
    return text[:start] + breaker.text(reasoning) + closer + breaker.text(answer)


def _changed(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return value if value in API_WORDS else change(value)
    if isinstance(value, list):
        return [_changed(item, change) for item in value]
    if isinstance(value, dict):
        return {_changed(key, change): _changed(item, change) for key, item in value.items()}
    return value


def _in_json_strings(text: str, change: Callable[[str], str]) -> str:
    """All else is left as it is spelled, such as the digits of numbers."""

    def changed(literal: re.Match[str]) -> str:
        string = json.loads(literal[0], strict=False)
        new = change(string)
        return literal[0] if new == string else json.dumps(new, ensure_ascii=False)

    return _JSON_STRING.sub(changed, text)


class BreakRemover:
    """Takes a task's `breaks` out of one choice's events, however they are split."""

    def __init__(self, breaks: tuple[str, ...]) -> None:
        self._breaks = breaks
        self._last: dict[type[Event], str] = {}
        self._arguments: list[str] = []
        """They wait for the end of their call, since a break in them may be an escape."""

    def events(self, events: list[Event]) -> list[Event]:
        passed: list[Event] = []
        for event in events:
            match event:
                case ReasoningDelta(text) | ContentDelta(text):
                    last, self._last[type(event)] = self._last.get(type(event), ""), text[-1:]
                    if text := self.text(last + text)[len(last) :]:
                        passed.append(type(event)(text))
                case ArgumentsDelta(_, text):
                    self._arguments.append(text)
                case CallStart(index, id, name):
                    passed.append(CallStart(index, id, self.text(name)))
                case CallEnd(index):
                    whole, self._arguments = "".join(self._arguments), []
                    passed += ArgumentsDelta(index, _in_json_strings(whole, self.text)), event
                case CallAborted():
                    self._arguments = []
                    passed.append(event)
                case _:
                    passed.append(event)
        return passed

    def turn(self, turn: Turn) -> None:
        turn._order = [*map(self._run_of, turn._parts())]  # type: ignore[misc]
        turn.reasoning = turn.reasoning and self.text(turn.reasoning)
        turn.content = turn.content and self.text(turn.content)
        for call in turn.tool_calls:
            call.name = self.text(call.name)
            call.arguments = _in_json_strings(call.arguments, self.text)

    def _run_of(self, part: ReasoningDelta | ContentDelta | ToolCall) -> tuple[Kind, int]:
        if isinstance(part, ToolCall):
            return "call", 1
        return "content" if type(part) is ContentDelta else "reasoning", len(self.text(part.text))

    def text(self, text: str) -> str:
        for pair in self._breaks:
            text = text.replace(pair, pair[0])
        return text
