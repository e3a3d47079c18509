"""The reasoning half in SGLang."""

import inspect
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from sglang.srt.parser.reasoning_parser import BaseReasoningFormatDetector, StreamingParseResult

from .._core.description import Format
from .._parsing.reader import Start
from .halves import ReasoningHalf, ignore
from .models import call_opener, start_from, thought_markers, variant_for
from .sglang_tools import log

_SWITCHES = ("thinking", "enable_thinking")
"""The chat-template options that SGLang can follow by itself."""


class ReasoningParser(BaseReasoningFormatDetector):
    format: Format

    def __init__(
        self,
        stream_reasoning: bool = True,
        force_reasoning: bool | None = None,
        previous_content: str = "",
        force_nonempty_content: bool = False,
        tokenizer: Any = None,
        **ignored: object,
    ) -> None:
        self.format = format = variant_for(self.format, tokenizer)
        super().__init__(
            *thought_markers(format),
            stream_reasoning=stream_reasoning,
            tool_start_token=call_opener(format) or None,
            reasoning_default=_reasoning_default(format),
            thinks_internally=thought_markers(format)[0] != "<think>",
        )
        self._start = start_from(format, None)
        if force_reasoning is not None and format.reasoning and format.messages is None:
            self._start = Start.OPEN if force_reasoning else Start.UNDECIDED
        self._followed = set(() if force_reasoning is None else _SWITCHES)
        self._prefix, self._needs_content = previous_content, force_nonempty_content
        self._thoughts: list[str] = []
        self._has_content = False

    def follow_template_options(self, options: Mapping[str, object]) -> None:
        """`force_reasoning` already says what SGLang made of its own switches."""
        known = {*self.format.opened_by, *self.format.closed_by} - self._followed
        if options := {key: options[key] for key in known & options.keys()}:
            self._start = start_from(self.format, options)

    @cached_property
    def _half(self) -> ReasoningHalf:
        start = self._start
        if self._prefix:  # the request continues the assistant's last message
            before = ReasoningHalf(self.format, start, ignore)
            before.read(f"{self._prefix}.")  # more text settles a marker at the end
            start = Start.OPEN if before.is_thinking else Start.CLOSED
        return ReasoningHalf(self.format, start, log)

    @property
    def in_reasoning(self) -> bool:
        return self._half.is_thinking

    def detect_and_parse(self, text: str) -> Any:
        thought, rest = self._half.read_whole(text)
        del self._half
        if self._needs_content and not rest:
            return StreamingParseResult(thought)
        return StreamingParseResult(rest, thought)

    def parse_streaming_increment(self, new_text: str) -> Any:
        thought, rest = self._half.read(new_text)
        if self.stream_reasoning and not self._needs_content:
            return StreamingParseResult(rest, thought)
        return self._gathered(thought, rest, is_last=False)

    def finish(self) -> Any:
        return self._gathered(*self._half.end(), is_last=True)

    def _gathered(self, thought: str, rest: str, *, is_last: bool) -> Any:
        """For a request that wants its reasoning in one piece, or as content if none follows."""
        self._thoughts.append(thought)
        self._has_content |= bool(rest)
        if is_last and self._needs_content and not self._has_content:
            rest = "".join(self._thoughts)
        elif not self.stream_reasoning and (rest or is_last):
            thoughts, self._thoughts = self._thoughts, []
            return StreamingParseResult(rest, "".join(thoughts))
        return StreamingParseResult(rest, thought if self.stream_reasoning else "")


ReasoningParser.__signature__ = inspect.signature(ReasoningParser)  # as for `ToolParser`


def _reasoning_default(format: Format) -> str | None:
    """How SGLang tells whether the model thinks, if the chat template does not show it."""
    for switch in _SWITCHES:
        if switch in format.opened_by or switch in format.closed_by:
            return switch if format.starts_in_reasoning else f"explicit_{switch}"
    return "always" if format.starts_in_reasoning or format.messages is not None else None
