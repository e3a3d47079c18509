"""vLLM's reasoning parser."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar

from vllm import reasoning
from vllm.entrypoints.generate.base.protocol import DeltaMessage
from vllm.parser.abstract_parser import _xgrammar_supports, structured_outputs_to_format
from vllm.parser.engine.parser_engine import ReasoningEnd

from ..._core.description import Format, without_tools
from ..._core.markers import markers_of
from ..._parsing import Start
from ..extractors import ReasoningExtractor
from ..grammars import answer_tag
from ..models import start_from, tail_of, variant_for
from .reasoning_ids import ReasoningIds
from .tools import GRAMMAR_START, ContentIds, constrain, keep_markers, log, text_message, tools_of


class ReasoningParser(reasoning.ReasoningParser):
    format: ClassVar[Format]

    engine_based_streaming = True
    opens_reasoning_in_content = True
    """With no tool parser, this keeps the stream coming, so that framing is still removed."""

    def __init__(self, tokenizer: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(tokenizer, *args, **kwargs)
        self._format = variant_for(self.format, tokenizer)
        self._options = kwargs.get("chat_template_kwargs")
        self._start = start_from(self._format, self._options)
        self._prompt: Sequence[int] | None = None
        self._delta_ids: Sequence[int] | None = None
        self._sent, self._thought, self._rest = 0, "", ""
        self._is_in_tool_phase = False

    def adjust_request(self, request: Any) -> Any:
        """Have grammars cover the reasoning, where vLLM's wait for its closer would fail.

        A model may skip the reasoning, call a tool from inside it, or stop there.
        """
        answer, start = request.extract_structured_outputs(), self._start
        # If vLLM waits for the closer itself, a bare answer works with any grammar backend.
        is_bare = answer and not request.tools and not markers_of(self._format).content[0].opener
        if start is Start.OPEN and request.include_reasoning and (is_bare or not self._prompt):
            start = Start.CLOSED
        if start is not Start.CLOSED and answer is not None and _xgrammar_supports(answer):
            tag = structured_outputs_to_format(answer).model_dump()
            constrain(request, answer_tag(self._format, start, tag))
            request._grammar_from_parser = True
        object.__setattr__(request, GRAMMAR_START, start)
        return keep_markers(request)

    def set_prompt_token_ids(self, prompt_token_ids: Sequence[int]) -> None:
        prompt = tail_of(self._format, prompt_token_ids, self.model_tokenizer)
        self._prompt = prompt_token_ids
        self._start = start_from(self._format, self._options, prompt)
        self.__dict__.pop("_ids", None)  # vLLM asks about the prompt before it sets it

    def extract_reasoning(self, model_output: str, request: Any) -> tuple[str | None, str | None]:
        tools = tools_of(request)
        format = self._format if tools else without_tools(self._format)
        thought, rest = ReasoningExtractor(format, self._start, log, tools).read_whole(model_output)
        return thought or None, rest or None

    @cached_property
    def _extractor(self) -> ReasoningExtractor:
        return ReasoningExtractor(self._format, self._start, log)

    def extract_reasoning_streaming(
        self,
        previous_text: str,
        current_text: str,
        delta_text: str,
        previous_token_ids: Sequence[int],
        current_token_ids: Sequence[int],
        delta_token_ids: Sequence[int],
    ) -> Any:
        self._delta_ids = delta_token_ids
        self._sent += len(self._thought)
        self._thought, self._rest = thought, rest = self._extractor.read(delta_text)
        if thought and not rest:
            return text_message("reasoning", thought)
        return _message(thought, rest)

    def has_engine_confirmed_reasoning_end(self) -> bool:
        return self._extractor.outline.is_past_reasoning

    def extract_content_ids(self, input_ids: list[int]) -> list[int]:
        """In a stream, vLLM calls this once, with the last delta, as it turns to tools."""
        if input_ids != self._delta_ids:
            return self._ids.content_ids(input_ids)
        self._is_in_tool_phase = True
        # vLLM's own tool parsers look for a marker's id, and some of this text came earlier.
        text = self._rest + self._extractor.held()
        ids = ContentIds(self.model_tokenizer.encode(text, add_special_tokens=False))
        ids.start, ids.text, ids.sent = self._start, self._extractor.outline.text, self._sent
        ids.delta_ids = input_ids
        return ids

    def finish_streaming(self) -> Any:
        if self._is_in_tool_phase:
            return _message("", self._extractor.held())
        return _message(*self._extractor.end())

    # What follows tells vLLM when a grammar starts to apply, and what to count as reasoning.

    @cached_property
    def _ids(self) -> ReasoningIds:
        return ReasoningIds(self._format, self.model_tokenizer, self._options, self._start)

    def is_reasoning_end(self, input_ids: Sequence[int]) -> bool:
        if input_ids is self._prompt:  # may the stream go straight to the tool parser?
            return self._start is Start.CLOSED
        return not self._ids.must_wait(input_ids)

    def is_reasoning_end_streaming(
        self, input_ids: Sequence[int], delta_ids: Iterable[int]
    ) -> bool:
        return self._ids.closes(input_ids, len(list(delta_ids)))

    @property
    def implicit_reasoning_end_token_ids(self) -> frozenset[int]:
        return self._ids.ending_ids

    def find_reasoning_end(self, token_ids: Sequence[int]) -> Any:
        found = self._ids.find_end(token_ids)
        return found and ReasoningEnd(*found)

    def count_reasoning_tokens(self, token_ids: Sequence[int]) -> int:
        return self._ids.count(token_ids)

    @property
    def reasoning_start_str(self) -> str | None:
        return markers_of(self._format).reasoning_opener or None

    @property
    def reasoning_end_str(self) -> str | None:
        return markers_of(self._format).reasoning_closer or None


def _message(thought: str, rest: str) -> Any:
    """vLLM sends every field that was set, so only those with text are."""
    if thought and rest:
        return DeltaMessage(reasoning=thought, content=rest)
    if thought:
        return text_message("reasoning", thought)
    return text_message("content", rest) if rest else None
