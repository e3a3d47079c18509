"""The questions that engines ask about reasoning, in token ids."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import Any

from ._core.description import Format
from ._core.tools import read_tools
from ._parsing.output import Output
from ._parsing.plan import plan_for
from ._parsing.prompt import start_of
from ._parsing.reader import TurnReader
from ._parsing.tokens import Decoder, as_ids
from ._registry import get_format


class ReasoningTracker:
    """Follows one turn's token ids and says where its reasoning ends, as `Parser` would.

    Ask it as soon as it is made to learn what a prompt says. The options are those of `Parser`.
    """

    def __init__(
        self,
        format: str | Format,
        tokenizer: Any,
        *,
        tools: Iterable[object] | None = None,
        prompt: str | Sequence[int] | None = None,
        in_reasoning: bool | None = None,
    ) -> None:
        format = get_format(format)
        self._decoder = Decoder(format, tokenizer)
        self._output = Output(None if tools is None else read_tools(tools))
        start = start_of(format, prompt, in_reasoning, tokenizer)
        self._reader = TurnReader(plan_for(format), start, self._output)
        self._ids = array("I")
        self._starts = array("q")
        """The offset of each id in the text. The ids of one character share it."""
        self._length = 0

    def feed(self, ids: Sequence[int]) -> bool:
        """Take the next output ids, at a constant cost for each, and return `ended`."""
        ids = as_ids(ids)
        pieces = self._decoder.pieces(ids)
        self._ids.extend(ids)
        for piece in pieces:
            self._starts.append(self._length)
            self._length += len(piece)
        self._reader.machine.push("".join(pieces))
        self._output.events.clear()
        return self.ended

    @property
    def ended(self) -> bool:
        """Whether reasoning is over, or never began and now cannot.

        A section's opener ends it at once, so that a grammar can take over there. If that opener
        proves to be only a mention, this is false again.
        """
        return self._reader.end_of_reasoning() is not None

    @property
    def content_ids(self) -> list[int]:
        """The ids after the reasoning and its closer, calls included."""
        end = self._reader.end_of_reasoning()
        if end is None:
            return []
        first = bisect_left(self._starts, end)
        if (self._starts[first] if first < len(self._starts) else self._length) > end:
            first = bisect_left(self._starts, self._starts[first - 1])  # a token that straddles
        return self._ids[first:].tolist()

    @property
    def reasoning_count(self) -> int:
        """How many ids are reasoning, without its markers."""
        start, end = self._reader.thought_span()
        if start == end:
            return 0
        first = bisect_left(self._starts, self._starts[bisect_right(self._starts, start) - 1])
        return bisect_left(self._starts, end) - first
