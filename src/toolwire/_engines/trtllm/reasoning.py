"""TensorRT-LLM's reasoning parser."""

from typing import Any

from tensorrt_llm.llmapi.reasoning_parser import BaseReasoningParser, ReasoningParserResult
from tensorrt_llm.logger import logger

from ..._core.description import Format
from ..._core.markers import markers_of
from ..._parsing import Start
from ..extractors import ReasoningExtractor
from ..models import start_from


class ReasoningParser(BaseReasoningParser):
    format: Format

    needs_raw_special_tokens = True

    def __init_subclass__(cls) -> None:
        markers = markers_of(cls.format)
        cls.reasoning_start, cls.reasoning_end = markers.reasoning_opener, markers.reasoning_closer
        has_both = bool(cls.reasoning_start and cls.reasoning_end)
        cls.resolves_thinking_from_prompt = has_both and cls.format.messages is None

    def __init__(self, *, chat_template_kwargs: dict[str, Any] | None = None) -> None:
        super().__init__(chat_template_kwargs=chat_template_kwargs)
        options = chat_template_kwargs or {}
        self._start = start_from(self.format, options)
        # The server sets both options if the prompt ends in a marker of the reasoning.
        shown = options.get("thinking")
        is_shown = isinstance(shown, bool) and shown is options.get("enable_thinking")
        if is_shown and self.resolves_thinking_from_prompt:
            self._start = Start.OPEN if shown else Start.CLOSED
        self._extractor = ReasoningExtractor(self.format, self._start, logger.warning)

    def parse(self, text: str) -> Any:
        return _result(
            *ReasoningExtractor(self.format, self._start, logger.warning).read_whole(text)
        )

    def parse_delta(self, delta_text: str) -> Any:
        return _result(*self._extractor.read(delta_text))

    def finish(self) -> Any:
        return _result(*self._extractor.end())


def _result(thought: str, rest: str) -> Any:
    return ReasoningParserResult(content=rest, reasoning_content=thought)
