"""SGLang's reasoning parser."""

import inspect
import sys
from functools import cached_property
from typing import Any

from sglang.srt.parser.reasoning_parser import BaseReasoningFormatDetector, StreamingParseResult

from ..._core.description import Format, without_tools
from ..._core.markers import markers_of
from ..._parsing import Start
from ..extractors import ReasoningExtractor, TextExtractor, ignore
from ..models import start_from, variant_for
from .server import HANDLER, prompt_start, wrap_handlers
from .tools import log

_SWITCHES = ("thinking", "enable_thinking")
"""The chat-template options that SGLang can follow by itself."""

_EFFORT = "reasoning_effort"


class ReasoningParser(BaseReasoningFormatDetector):
    format: Format

    def __init__(
        self,
        stream_reasoning: bool = True,
        force_reasoning: bool | None = None,
        previous_content: str = "",
        force_nonempty_content: bool = False,
        tokenizer: Any = None,
        tool_call_parser_active: bool = False,
        **ignored: object,
    ) -> None:
        self.format = format = variant_for(self.format, tokenizer)
        markers = markers_of(format)
        opener, closer = markers.reasoning_opener, markers.reasoning_closer
        super().__init__(
            opener,
            closer,
            stream_reasoning=stream_reasoning,
            tool_start_token=markers.call_opener or None,
            reasoning_default=_reasoning_default(format, tokenizer),
            thinks_internally=opener != "<think>",
        )
        if force_reasoning is None or not format.reasoning or format.messages is not None:
            self._start = start_from(format, None)
        else:
            self._start = Start.OPEN if force_reasoning else Start.UNDECIDED
        self._followed = set(() if force_reasoning is None else _SWITCHES)
        self._prefix, self._needs_content = previous_content, force_nonempty_content
        self._thoughts: list[str] = []
        self._has_content = False
        self._feeds_tool_parser = tool_call_parser_active
        self._tools: Any = None
        self._passes_calls = True
        if HANDLER in sys.modules:  # SGLang only logs it if the hook that does this is not applied
            wrap_handlers()

    def follow_request(self, request: Any) -> None:
        tools = self._tools = getattr(request, "tools", None) or None
        if not self._feeds_tool_parser and (not tools or request.tool_choice == "none"):
            self._passes_calls = False
            self.format = self.format if tools else without_tools(self.format)
        if mark := prompt_start(request):
            self._start, self._prefix = mark.start, ""
        else:
            self._follow_options(request)

    def _follow_options(self, request: Any) -> None:
        """`force_reasoning` already says what SGLang made of its own switches."""
        known = {*self.format.opened_by, *self.format.closed_by} - self._followed
        options = dict(request.chat_template_kwargs or {})
        if _EFFORT in known:
            # SGLang moves this option to a field, and says that no model with it thinks.
            effort = getattr(request, _EFFORT, None)
            effort = effort or getattr(getattr(request, "reasoning", None), "effort", None)
            if effort != "none" and (effort or self._start is not Start.OPEN):
                options.setdefault(_EFFORT, effort)
        if options := {key: options[key] for key in known & options.keys()}:
            self._start = start_from(self.format, options)

    def get_self_opened_think_start_token_ids(self, tokenizer: Any) -> list[int] | None:
        """Lets SGLang count the tokens of reasoning that the prompt did not open."""
        return tokenizer.encode(self.think_start_token, add_special_tokens=False) or None

    @cached_property
    def _extractor(self) -> ReasoningExtractor | TextExtractor:
        return self._new_extractor()

    def _new_extractor(self) -> ReasoningExtractor | TextExtractor:
        start = self._start
        if self._prefix:  # the request continues the assistant's last message
            before = ReasoningExtractor(self.format, start, ignore)
            before.read(f"{self._prefix}.")  # more text settles a marker at the end
            start = Start.OPEN if before.in_reasoning else Start.CLOSED
        kind = ReasoningExtractor if self._passes_calls else TextExtractor
        return kind(self.format, start, log, self._tools)

    @property
    def in_reasoning(self) -> bool:
        return self._extractor.in_reasoning

    def detect_and_parse(self, text: str) -> Any:
        thought, rest = self._new_extractor().read_whole(text)
        if self._needs_content and not rest:
            return StreamingParseResult(thought)
        return StreamingParseResult(rest, thought)

    def parse_streaming_increment(self, new_text: str) -> Any:
        thought, rest = self._extractor.read(new_text)
        if self.stream_reasoning and not self._needs_content:
            return StreamingParseResult(rest, thought)
        return self._gathered(thought, rest, is_last=False)

    def finish(self) -> Any:
        return self._gathered(*self._extractor.end(), is_last=True)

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


def _reasoning_default(format: Format, tokenizer: Any) -> str | None:
    """How SGLang tells whether the model thinks, if it cannot make out the chat template."""
    template = getattr(tokenizer, "chat_template", None)
    # It follows only one switch, so that must be the one which the template reads.
    for switch in _SWITCHES[::-1] if "enable_thinking" in str(template) else _SWITCHES:
        if switch in format.opened_by or switch in format.closed_by:
            return switch if format.starts_in_reasoning else f"explicit_{switch}"
    return "always" if format.starts_in_reasoning or format.messages is not None else None
