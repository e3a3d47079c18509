"""Where an assistant's turn begins and ends in what a template wrote.

History seldom has the generation prompt to the letter: it may lack the opener of the reasoning, or
have other whitespace. So a turn begins where history stops following the prompt.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from .._core.errors import RenderError
from .._templates import JsonObject
from . import probes
from .bodies import Body, skip_space
from .template import Conversation

Write: TypeAlias = Callable[[list[JsonObject], bool], str]
"""Renders a probe, perhaps with the generation prompt."""


class TurnSpan(NamedTuple):
    message: int
    start: int
    end: int
    closer: str
    """The mark in which it ends. A last turn may have none."""


class Header(NamedTuple):
    """What a prompt ends in, as words that each have their leading whitespace."""

    required: re.Pattern[str]
    """The first words, which history always has."""
    optional: list[str]
    is_generation_prompt: bool
    """If not, it is merely what ends the message before."""


def find_header(write: Write, before: list[JsonObject], marked: re.Pattern[str]) -> Header | None:
    """Of a turn that follows these messages. None if the template shows none."""
    word = re.compile(rf"\s*(?:{marked.pattern}|<[^<>\s]*>|[^\W\d]+|\S)|\s+")
    try:
        prompt, without = (probes.after_question(write(before, bit)) for bit in (True, False))
    except RenderError:
        return None
    histories = []
    for turn in ([probes.ANSWER, probes.ASK], [probes.THOUGHT], [probes.CALL]):
        with suppress(RenderError):
            if probes.REPLY in (text := write([*before, *turn], False)):
                histories.append(probes.after_question(text))
    whole = word.findall(prompt)
    shared = _common(whole, word.findall(without.rstrip()))
    for words, is_generation_prompt in ((whole[shared:], True), (whole, False)):
        counts = [
            max((_follow(words, text, at, len(text))[0] for at in range(len(text))), default=0)
            for text in histories
        ]
        if count := min(counts, default=0):
            required = r"\s*".join(re.escape(word.strip()) for word in words[:count])
            return Header(re.compile(required), words[count:], is_generation_prompt)
    return None


def _follow(words: list[str], text: str, at: int, limit: int) -> tuple[int, int]:
    """How many of the words the text has from here on, and where it parts from them."""
    for count, word in enumerate(words):
        core, start = word.lstrip(), skip_space(text, at)
        if not (core and text.startswith(core, start, limit)):
            return count, at + _common(word, text[at : min(start, limit)])
        at = start + len(core)
    return len(words), at


def _common(one: Sequence[str], other: Sequence[str]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


class Closers:
    """The marks that end a turn."""

    def __init__(self, write: Write, stops: Iterable[str], marked: re.Pattern[str]) -> None:
        self.stop = re.compile("|".join(stops))
        last, earlier = (
            write([probes.ASK, probes.ANSWER, *more], False).partition(probes.REPLY)[2]
            for more in ([], [probes.ASK])
        )
        earlier, stop = earlier.partition(probes.ASKED)[0], self.stop.search(last)
        self.opens_next = stop is None
        """Whether the stop is written only as the start of the next message."""
        self._in_history = self.stop
        if not self.stop.search(earlier):
            if not (other := stop and marked.match(earlier, stop.start())):
                raise RenderError("the chat template ends an assistant's turn with no stop token")
            self._in_history = re.compile(f"{other[0]}|{self.stop.pattern}")

    def find(
        self, text: str, start: int, end: int, *, is_past_answer: bool
    ) -> re.Match[str] | None:
        """Some templates write another token for the stop, once the conversation has gone on."""
        return (self._in_history if is_past_answer else self.stop).search(text, start, end)


class Turns(NamedTuple):
    """Finds the turns of one conversation."""

    text: str
    conversation: Conversation
    bodies: list[Body]
    closers: Closers
    header_after: Callable[[str], Header | None]
    """By the role of the message before."""

    def spans(self) -> Iterator[TurnSpan]:
        places: dict[int, list[int]] = {}
        for place, body in enumerate(self.bodies):
            places.setdefault(body.message, []).append(place)
        floor = following = 0
        for index, message in enumerate(self.conversation.messages):
            own = places.get(index, [])
            if message["role"] == "assistant":
                first = own[0] if own else following
                if own and own[-1] - first >= len(own):
                    raise _unclear(index, "another message is written inside it")
                span = self._span(index, range(first, first + len(own)), floor)
                floor = span.end - len(span.closer)
                yield span
            following = own[-1] + 1 if own else following

    def _span(self, index: int, own: range, floor: int) -> TurnSpan:
        text, bodies = self.text, self.bodies
        low = max(floor, bodies[own.start - 1].end if own.start else 0)
        high = bodies[own.stop].start if own.stop < len(bodies) else len(text)
        start = self._start(index, own, low, bodies[own.start].start if own else high)
        said = bodies[own.stop - 1].end if own else start
        if self.closers.stop.search(text, start, said):
            raise _unclear(index, "part of it is written after its stop token")
        is_last = index == len(self.conversation.messages) - 1
        is_past = self.conversation.prompts or not is_last
        is_answer = "tool_calls" not in self.conversation.messages[index]
        if closer := self.closers.find(text, said, high, is_past_answer=is_past and is_answer):
            return TurnSpan(index, start, closer.end(), closer[0])
        if not is_last:
            raise _unclear(index, "no stop token ends it")
        header = self.header_after("user")
        prompt = header.required.search(text, said) if header else None
        return TurnSpan(index, start, prompt.start() if prompt else len(text), "")

    def _start(self, index: int, own: range, low: int, high: int) -> int:
        role_before = self.conversation.messages[index - 1]["role"] if index else "user"
        header = self.header_after(role_before)
        found = list(header.required.finditer(self.text, low, high)) if header else []
        if not (header and found):
            raise _unclear(index, "no generation prompt opens it")
        follows_text = own.start and self.bodies[own.start - 1].message == index - 1
        if len(found) > 1 and not (own or follows_text or header.is_generation_prompt):
            raise _unclear(index, "it is empty, and so is the message before it")
        # A turn of several messages repeats the prompt, and several results repeat their ending.
        opener = found[-1 if own and not header.is_generation_prompt else 0]
        return _follow(header.optional, self.text, opener.end(), high)[1]


def _unclear(index: int, cause: str) -> RenderError:
    return RenderError(f"messages[{index}] is no turn that the model could have sampled: {cause}")
