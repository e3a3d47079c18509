"""A checkpoint's template and tokenizer together, for conversations with any tools."""

import json
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from .._core.description import Format
from .._core.errors import RenderError, TokenizerError
from .._templates import JsonObject
from .._templates.shapes import PROBE_TOOLS
from . import probes
from .bodies import Body, Tags
from .shaper import Shaper
from .template import Conversation, MarkedTemplate
from .tokenizer import MarkedTokenizer
from .turns import Closers, Header, Turns, TurnSpan, find_header

_MAX_HEADERS = 256
_RESULT_ROLES = ("tool", "function", "ipython", "observation")


@dataclass(frozen=True, slots=True)
class Encoded:
    """A conversation as ids. The three lists are equally long."""

    ids: list[int]
    mask: list[int]
    message_indices: list[int]


class Layout(NamedTuple):
    text: str
    bodies: list[Body]
    turns: list[TurnSpan]
    left_out: list[int]
    """The messages, other than the assistant's, of whose text the template shows nothing."""


class Encoder:
    """`stops` are the tokens that end generation, as text."""

    def __init__(
        self,
        template: MarkedTemplate,
        tokenizer: MarkedTokenizer,
        format: Format,
        stops: Iterable[str],
        has_tools: bool,
    ) -> None:
        self.template, self.tokenizer, self.format = template, tokenizer, format
        self.shaper = Shaper(template.unmarked, format, tokenizer)
        self._probe_tools = PROBE_TOOLS if has_tools else None
        self._headers: dict[tuple[str, bool], Header | None] = {}
        stops = list(dict.fromkeys([*stops, *self._own_stop()]))
        self.stop_ids = [tokenizer.controls[stop] for stop in stops if stop in tokenizer.controls]
        if not self.stop_ids:
            names = ", ".join(stops) or "the checkpoint names none"
            raise TokenizerError(f"the tokenizer has no token that ends a turn: {names}")

    def _own_stop(self) -> list[str]:
        """Where no format tells, the control with which the template ends an answer."""
        if self.format.stops:
            return []
        ending = self._probe([], [probes.ASK, probes.ANSWER], False).partition(probes.REPLY)[2]
        return [*map(self.tokenizer.unmark, self.tokenizer.marked.findall(ending)[:1])]

    @cached_property
    def closers(self) -> Closers:
        stops = map(self.tokenizer.mark_of, self.stop_ids)
        return Closers(partial(self._probe, []), stops, self.tokenizer.marked)

    def conversation(
        self, messages: list[JsonObject], tools: list[JsonObject] | None, prompts: bool
    ) -> Conversation:
        if not messages:
            raise RenderError("a conversation needs at least one message")
        return Conversation(self.shaper.shaped(messages), tools, prompts)

    def encode(self, conversation: Conversation) -> Encoded:
        layout = self.layout(conversation)
        self.warn_of_losses(conversation, layout.left_out)
        ids = self.tokenizer.encode(layout.text)
        locate = self.tokenizer.locator(layout.text, ids)
        mask, indices = [0] * len(ids), [-1] * len(ids)
        for index, start, end in layout.bodies:
            if conversation.messages[index]["role"] != "assistant":
                own = locate(start, end)
                indices[own] = [index] * (own.stop - own.start)
        for index, start, end, _ in layout.turns:
            own = locate(start, end) if start < end else slice(0, 0)
            length = own.stop - own.start
            mask[own], indices[own] = [1] * length, [index] * length
        return Encoded(ids, mask, indices)

    def layout(self, conversation: Conversation, *, finds_turns: bool = True) -> Layout:
        written, messages = self.template.write(conversation), conversation.messages
        system = messages[:1] if messages[0]["role"] in ("system", "developer") else []

        def attempt(*, is_sparing: bool) -> Layout:
            tags = Tags(conversation, self.tokenizer.marked, is_sparing)
            bodies, turns = tags.bodies(self.template, written), []
            if finds_turns and any(message["role"] == "assistant" for message in messages):
                header_after = partial(self._header, system, json.dumps(system, default=id))
                finder = Turns(written.text, conversation, bodies, self.closers, header_after)
                turns = list(finder.spans())
            lost = tags.tagged_messages() - {body.message for body in bodies}
            left_out = [index for index in sorted(lost) if messages[index]["role"] != "assistant"]
            return Layout(written.text, bodies, turns, left_out)

        try:
            return attempt(is_sparing=False)
        except RenderError:
            return attempt(is_sparing=True)

    def warn_of_losses(self, conversation: Conversation, left_out: Iterable[int]) -> None:
        """Not of reasoning, nor of content beside calls: many templates drop those on purpose."""
        roles = dict.fromkeys(conversation.messages[index]["role"] for index in left_out)
        losses = [f"this chat template leaves out a {role} message" for role in roles]
        for loss in filter(None, [*losses, self.loss_of_calls(conversation)]):
            warnings.warn(loss, stacklevel=4)

    def loss_of_calls(self, conversation: Conversation) -> str:
        """Why the template would not write all of them. Mostly nothing."""
        calls = max(len(message.get("tool_calls") or ()) for message in conversation.messages)
        fit = self.template.unmarked.probe(False, False, min(calls, 2)).best
        return fit.fault if calls and not fit.is_refused else ""

    def _header(self, system: list[JsonObject], key: str, role: str) -> Header | None:
        """A system message may hold a switch that changes the generation prompt."""
        is_result = role in _RESULT_ROLES
        try:
            return self._headers[key, is_result]
        except KeyError:
            if len(self._headers) >= _MAX_HEADERS:
                self._headers.clear()
        write, marked = partial(self._probe, system), self.tokenizer.marked
        header = find_header(write, probes.HISTORY[:3], marked) if is_result else None
        header = self._headers[key, is_result] = header or find_header(write, [probes.ASK], marked)
        return header

    def _probe(self, system: list[JsonObject], messages: list[JsonObject], prompts: bool) -> str:
        shaped = [*system, *self.shaper.shaped(messages)]
        return self.template.write(Conversation(shaped, self._probe_tools, prompts)).text
