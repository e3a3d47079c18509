from abc import ABC, abstractmethod
from dataclasses import dataclass

REGISTERED = {}


@dataclass
class ReasoningParserResult:
    content: str = ""
    reasoning_content: str = ""


def register_reasoning_parser(*keys):
    return lambda parser: REGISTERED.update(dict.fromkeys(keys, parser)) or parser


class BaseReasoningParser(ABC):
    needs_raw_special_tokens = resolves_thinking_from_prompt = False

    def __init__(self, *, chat_template_kwargs=None):
        self.options = chat_template_kwargs

    @abstractmethod
    def parse(self, text): ...

    @abstractmethod
    def parse_delta(self, delta_text): ...

    def finish(self):
        return ReasoningParserResult()
