"""The questions that vLLM asks about reasoning in token ids.

Its grammar waits until the reasoning is over. It asks with drafts that it may take back, so the
answers keep no state.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ..._core.description import Format
from ..._core.markers import markers_of
from ..._parsing import Policy, ReasoningTracker, Start, TurnParser, has_turns, open_turn
from ..models import start_from, tail_of

_REACH = 24
"""More tokens than a marker can take."""


class _Vocabulary:
    """A tokenizer, and the format with only those controls that are tokens in it."""

    def __init__(self, format: Format, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._ids: dict[str, int | None] = {}
        controls = tuple(text for text in format.controls if self.token_to_id(text) is not None)
        self.format = replace(format, controls=controls)
        self.closers = [closer for _, closer in markers_of(format).reasoning_bounds]
        opener = self.token_to_id(markers_of(format).call_opener)
        self.opener_ids = frozenset(() if opener is None else (opener,))
        stops = [id for stop in format.stops if (id := self.token_to_id(stop)) is not None]
        self.ending_ids = self.opener_ids.union(stops)
        self.closer_ids: frozenset[int | None] = frozenset()
        """Empty unless every closer is always one token."""
        if set(self.closers) <= set(controls):
            self.closer_ids = frozenset(map(self.token_to_id, self.closers))

    def token_to_id(self, text: str) -> int | None:
        if text not in self._ids:
            ids = self._tokenizer.encode(text, add_special_tokens=False) if text else []
            self._ids[text] = ids[0] if len(ids) == 1 else None
        return self._ids[text]

    def decode(self, ids: Sequence[int], skip_special_tokens: bool = False) -> str:
        text: str = self._tokenizer.decode(list(ids), skip_special_tokens=skip_special_tokens)
        return text


_vocabulary_for = lru_cache(maxsize=16)(_Vocabulary)


class ReasoningIds:
    def __init__(
        self, format: Format, tokenizer: Any, options: Mapping[str, object] | None, start: Start
    ) -> None:
        self._format, self._options, self._start = format, options, start
        self._vocabulary = _vocabulary_for(format, tokenizer)
        self.ending_ids = self._vocabulary.ending_ids
        """Tokens that end the reasoning with no closer. vLLM bars those that the grammar would."""
        self._counter: ReasoningTracker | None = None
        self._counted: list[int] = []

    def must_wait(self, ids: Sequence[int]) -> bool:
        """Whether these ids leave the reasoning open. If it has not begun, it may never end."""
        text = tail_of(self._format, ids, self._vocabulary)
        is_open = start_from(self._format, self._options, text) is Start.OPEN
        return is_open and not self._has_ended(text)

    def _has_ended(self, text: str) -> bool:
        format = self._format
        if start_from(format, self._options, text) is Start.CLOSED:
            return True
        if has_turns(format, text):
            if (turn := open_turn(format, text)) is None:
                return False
            parser = TurnParser(format, Start.UNDECIDED, None, Policy(True, any_tool=True))
            parser.push(turn)
            return parser.outline.is_past_reasoning  # a call may have begun
        since_opener = text.rpartition(markers_of(format).reasoning_opener or "\0")[2]
        return any(closer in since_opener for closer in self._vocabulary.closers)

    def closes(self, ids: Sequence[int], count: int) -> bool:
        """Whether the last `count` ids complete the closer that ends the reasoning.

        A call that ends it does not count: a grammar that began after its opener would ask for
        a second one.
        """
        decode = self._vocabulary.decode
        recent = ids[-count - _REACH :]
        text = decode(recent)
        for closer in self._vocabulary.closers:
            if closer in text and text.count(closer) > decode(recent[:-count]).count(closer):
                before = tail_of(self._format, ids, self._vocabulary).rpartition(closer)[0]
                return not self._has_ended(before)
        return False

    def find_end(self, ids: Sequence[int]) -> tuple[int, bool] | None:
        """Where new ids end the reasoning, and whether by a call. None if only `closes` can say."""
        vocabulary = self._vocabulary
        for position, id in enumerate(ids):
            if id in vocabulary.closer_ids:
                return position, False
            if id in vocabulary.opener_ids:
                return position, True
        return (len(ids), False) if vocabulary.closer_ids else None

    def content_ids(self, ids: Sequence[int]) -> list[int]:
        """The ids of an output that come after its reasoning."""
        if self._start is Start.CLOSED:
            return list(ids)
        text = self._vocabulary.decode(ids)
        is_closed = any(closer in text for closer in self._vocabulary.closers)
        tracker = self._tracker(is_open=is_closed and self._format.messages is None)
        tracker.feed(ids)
        return tracker.content_ids

    def count(self, ids: Sequence[int]) -> int:
        """How many of an output's ids are reasoning. A stream asks again after every token."""
        if self._start is Start.CLOSED:
            return 0
        counted = self._counted
        if self._counter is None or list(ids[: len(counted)]) != counted:
            self._counter, counted[:] = self._tracker(is_open=False), []
        counter = self._counter
        # An opener that proves to be a mention takes `ended` back within a few tokens.
        while len(counted) < len(ids) and not (counter.ended and len(counter.content_ids) > _REACH):
            more = ids[len(counted) : len(counted) + _REACH]
            counter.feed(more)
            counted += more
        return counter.reasoning_count

    def _tracker(self, *, is_open: bool) -> ReasoningTracker:
        vocabulary, is_open = self._vocabulary, is_open or self._start is Start.OPEN
        return ReasoningTracker(vocabulary.format, vocabulary, in_reasoning=is_open)
