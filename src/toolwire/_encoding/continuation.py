"""What a template writes after a sampled turn: the next messages, and the generation prompt."""

import re
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from .._core.errors import RenderError
from .._core.events import Turn
from .._templates import JsonObject
from .._templates.shapes import PROBE_TOOLS
from . import probes
from .encoder import Encoder


class Continuation(NamedTuple):
    closer: str
    """The mark with which the template ends the sampled turn."""
    rest: str


def stand_in(turn: Turn) -> JsonObject:
    """All of a sampled turn that later messages depend on. Its text could only be in the way."""
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": "{}"}}
        for call in turn.tool_calls
    ]
    return {"role": "assistant", "content": "", "tool_calls": calls} if calls else probes.ANSWER


class Continuer:
    def __init__(self, encoder: Encoder, tools: list[JsonObject] | None) -> None:
        self.encoder, self.tools = encoder, tools

    def needed(self, history: list[JsonObject]) -> list[JsonObject]:
        """As much of the history as later messages depend on."""
        return _window(history) if self._is_local else history

    def after(self, history: list[JsonObject], new: list[JsonObject]) -> Continuation:
        """`history` ends in the sampled turn's stand-in."""
        conversation = self.encoder.conversation([*history, *new], self.tools, True)
        layout = self.encoder.layout(conversation)
        left_out = [index for index in layout.left_out if index >= len(history)]
        self.encoder.warn_of_losses(conversation, left_out)
        turn = next(turn for turn in layout.turns if turn.message == len(history) - 1)
        if not turn.closer:
            raise RenderError("this chat template needs a message between two assistant turns")
        return Continuation(turn.closer, layout.text[turn.end :])

    def text(self, continuation: Continuation, stop: str) -> str:
        """What to append to a turn that ended in the mark `stop`, or was cut if that is empty."""
        closer, rest = continuation
        if not stop:
            return closer + rest
        closers, marked = self.encoder.closers, self.encoder.tokenizer.marked
        # Some templates write two stops, of which the model may have sampled either.
        if own := re.match(rf"(?:(?:{closers.stop.pattern})\s*)*?{stop}", closer + rest):
            return own.string[own.end() :]
        # The model's stop stands for the template's, unless that also opens the next message.
        is_opener = closers.opens_next or not (rest[:1].isspace() or marked.match(rest))
        return closer + rest if is_opener else rest

    @cached_property
    def _is_local(self) -> bool:
        """Whether a window is enough. Not if the template numbers all the calls of a history."""
        chat: list[JsonObject] = []
        for n in range(3):
            chat += [{"role": "user", "content": f"Question {n}"}]
            for word in (f"first{n}", f"second{n}") if self.tools else ():
                chat += [probes.call(word), probes.result(word)]
            chat += [probes.ANSWER]
        ends = [n + 1 for n, message in enumerate(chat[:-1]) if message["role"] == "assistant"]
        return all(
            self._probe(chat[:end], chat[end]) == self._probe(_window(chat[:end]), chat[end])
            for end in ends
        )

    def _probe(self, history: list[JsonObject], new: JsonObject) -> str | None:
        with suppress(RenderError):
            tools = PROBE_TOOLS if self.tools else None
            layout = self.encoder.layout(self.encoder.conversation([*history, new], tools, True))
            return layout.text[layout.turns[-1].end :]
        return None


def _window(history: list[JsonObject]) -> list[JsonObject]:
    """The system message, the last question, and the last turn."""
    system = history[:1] if history[0]["role"] in ("system", "developer") else []
    question = next(([m] for m in reversed(history) if m["role"] == "user"), [])
    return [*system, *question, history[-1]]
