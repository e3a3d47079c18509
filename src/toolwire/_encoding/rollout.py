"""A conversation that grows by sampled ids, which are never encoded again."""

import operator
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from .._core.errors import RenderError, ToolwireError
from .._core.events import Turn
from .._core.markers import markers_of
from .._parsing import Recovery, parse
from .._templates import JsonObject
from . import probes
from .continuation import Continuer, stand_in
from .messages import read_messages, with_objects


class Rollout:
    """The ids of one episode. Each property gives a list of your own."""

    def __init__(self, continuer: Continuer, pad_id: int | None, messages: object) -> None:
        self._continuer, self._encoder = continuer, continuer.encoder
        self._padding = {pad_id, *self._encoder.stop_ids}
        self._ids: list[int] = []
        self._mask: list[int] = []
        self._messages: list[JsonObject] = []
        self._history: list[JsonObject] = []
        """What is needed of the messages through the last sampled turn, with stand-ins."""
        self._added: list[JsonObject] = []
        """The messages since then."""
        self._sampled: list[int] = []
        """The ids of that turn, which end at `_sampled_end`."""
        self._sampled_end = 0
        self._prompt = self._reasoning_closer = ""
        self._ends_in_sample = False
        self.add(messages)

    @property
    def ids(self) -> list[int]:
        """The next prompt."""
        return self._ids.copy()

    @property
    def mask(self) -> list[int]:
        """1 for each id that was given to `add_sampled`."""
        return self._mask.copy()

    @property
    def messages(self) -> list[JsonObject]:
        """The conversation, with each sampled turn as it was parsed."""
        return [*map(with_objects, self._messages)]

    @property
    def matches_template(self) -> bool:
        """Whether encoding `messages` anew would give `ids`. Reading it costs that encoding."""
        encoder, is_open = self._encoder, self._ends_in_sample
        try:
            conversation = encoder.conversation(self._messages, self._continuer.tools, not is_open)
            ids = encoder.tokenizer.encode(encoder.template.write(conversation).text)
        except ToolwireError:
            return False
        if not is_open:
            return ids == self._ids
        # The template goes on after the stop token, or leaves it to the next message.
        return ids[: len(self._ids)] == self._ids or (ids == self._ids[:-1] and self._has_stopped)

    @property
    def _has_stopped(self) -> bool:
        return bool(self._sampled) and self._sampled[-1] in self._encoder.stop_ids

    def add_sampled(
        self,
        ids: Iterable[int],
        *,
        recovery: Recovery = "safe",
        validate: bool = False,
        spans: bool = False,
    ) -> Turn:
        """Append the model's ids, with their stop token, and return the turn that they are.

        Ids that end in no stop token are a turn that was cut, and the next ones continue it.
        Padding after the stop token is dropped. The options are those of `Parser`.
        """
        if self._ends_in_sample and self._has_stopped:
            raise ToolwireError("the last turn has ended: call add() before sampling again")
        new = self._without_padding(ids)
        sampled = [*self._sampled, *new] if self._ends_in_sample else new
        turn = self._parse(sampled, recovery=recovery, validate=validate, spans=spans)
        if self._ends_in_sample:
            del self._history[-1], self._messages[-1]
        self._history = self._continuer.needed([*self._history, *self._added, stand_in(turn)])
        self._messages.append(self._encoder.shaper.message_of(turn))
        self._ids += new
        self._mask += [1] * len(new)
        self._added, self._sampled, self._sampled_end = [], sampled, len(self._ids)
        self._ends_in_sample = True
        self._reasoning_closer = "" if self._has_stopped else self._closer_of_reasoning(turn)
        return turn

    def add(self, messages: object) -> None:
        """Append tools' results or a user's message, and the generation prompt.

        A turn that was cut is closed first, outside the mask.
        """
        new, tokenizer = read_messages(messages), self._encoder.tokenizer
        added = [*self._added, *new]
        if self._history:
            stop = tokenizer.mark_of(self._sampled[-1]) if self._has_stopped else ""
            text = self._continuer.text(self._continuer.after(self._history, added), stop)
            # After a control, as in the whole text: at the very start, a space may be added.
            before = stop or tokenizer.mark_of(self._encoder.stop_ids[0])
            ids = tokenizer.encode(before + self._reasoning_closer + text)[1:]
        else:
            text = self._first_prompt(added)
            ids = tokenizer.encode(text)
        self._ids[self._sampled_end :], self._mask[self._sampled_end :] = ids, [0] * len(ids)
        self._messages += new
        self._added, self._ends_in_sample = added, False
        # The parser reads a prompt as text, in which data could pass for an open call.
        self._prompt = tokenizer.unmark(tokenizer.spelled.sub(" ", text))

    def _first_prompt(self, messages: list[JsonObject]) -> str:
        encoder = self._encoder
        conversation = encoder.conversation(messages, self._continuer.tools, True)
        with suppress(RenderError):  # a prompt needs no mask
            layout = encoder.layout(conversation, finds_turns=False)
            encoder.warn_of_losses(conversation, layout.left_out)
            return layout.text
        return encoder.template.write(conversation).text

    def _without_padding(self, ids: Any) -> list[int]:
        try:
            if isinstance(ids, bytes | bytearray):
                raise TypeError
            found = [*map(operator.index, ids.tolist() if hasattr(ids, "tolist") else ids)]
        except TypeError:
            raise TypeError("token ids must be a flat sequence of integers") from None
        end = len(found)
        while end and found[end - 1] in self._padding:
            end -= 1
        stops = (at for at in range(end, len(found)) if found[at] in self._encoder.stop_ids)
        return found[: next(stops, len(found)) + 1]

    def _parse(self, ids: list[int], **options: Any) -> Turn:
        encoder = self._encoder
        has_stopped = bool(ids) and ids[-1] in encoder.stop_ids
        if has_stopped and ids[-1] not in map(encoder.tokenizer.controls.get, encoder.format.stops):
            ids = ids[:-1]  # only the checkpoint knows this stop
        return parse(
            ids,
            encoder.format,
            tools=self._continuer.tools,
            prompt=self._prompt,
            tokenizer=encoder.tokenizer.original,
            finish_reason="stop" if has_stopped else "length",
            **options,
        )

    def _closer_of_reasoning(self, turn: Turn) -> str:
        """If the cut fell inside the reasoning, which one more word would then have joined."""
        format, tokenizer = self._encoder.format, self._encoder.tokenizer
        if not format.reasoning or format.messages:  # there the turn's closer ends any message
            return ""
        longer = self._parse([*self._sampled, *tokenizer.encode(probes.REPLY)]).reasoning or ""
        is_open = longer.endswith(probes.REPLY) and longer != turn.reasoning
        return tokenizer.mark(markers_of(format).reasoning[0].closer) if is_open else ""
