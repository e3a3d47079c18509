"""The questions that engines ask about reasoning, in token ids."""

from collections.abc import Iterable, Sequence
from typing import Any

from .._core.description import Format
from .._core.tools import read_tools
from .._formats.registry import get_format
from .prompt import start_of
from .tokens.decoder import Decoder, TokenOffsets
from .turn import TurnParser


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
        self._tokens = TokenOffsets(Decoder(format, tokenizer))
        start = start_of(format, prompt, in_reasoning, tokenizer)
        self._parser = TurnParser(format, start, None if tools is None else read_tools(tools))

    def feed(self, ids: Sequence[int]) -> bool:
        """Take the next output ids, at a constant cost for each, and return `ended`."""
        self._parser.push(self._tokens.text(ids))
        return self.ended

    @property
    def ended(self) -> bool:
        """Whether reasoning is over, or never began and now cannot.

        A section's opener ends it at once, so that a grammar can take over there. If that opener
        proves to be only a mention, this is false again.
        """
        return self._parser.outline.end_of_reasoning is not None

    @property
    def content_ids(self) -> list[int]:
        """The ids after the reasoning and its closer, calls included."""
        end, tokens = self._parser.outline.end_of_reasoning, self._tokens
        return [] if end is None else tokens.ids[tokens.covering(end).start :].tolist()

    @property
    def reasoning_count(self) -> int:
        """How many ids are reasoning, without its markers."""
        start, end = self._parser.outline.reasoning_span
        return 0 if start == end else len(self._tokens.covering(start, end))
