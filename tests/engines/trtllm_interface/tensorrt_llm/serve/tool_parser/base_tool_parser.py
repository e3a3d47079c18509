from abc import ABC, abstractmethod

from .core_types import StreamingParseResult


class BaseToolParser(ABC):
    needs_raw_special_tokens = extracts_forced_tool_calls = False

    @abstractmethod
    def has_tool_call(self, text): ...

    @abstractmethod
    def detect_and_parse(self, text, tools): ...

    @abstractmethod
    def parse_streaming_increment(self, new_text, tools): ...

    @abstractmethod
    def structure_info(self): ...

    def finish(self, tools):
        return StreamingParseResult()
