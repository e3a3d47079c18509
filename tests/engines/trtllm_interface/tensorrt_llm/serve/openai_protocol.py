from dataclasses import dataclass

from tensorrt_llm.sampling_params import GuidedDecodingParams, SamplingParams


def _params(answer, reasoning_parser):
    if answer and reasoning_parser and not answer.structural_tag:
        answer = GuidedDecodingParams(structural_tag="compulsory reasoning, then the answer")
    return SamplingParams(answer)


@dataclass
class ChatCompletionRequest:
    tools: list | None = None
    tool_choice: object = "none"
    chat_template_kwargs: dict | None = None
    answer: GuidedDecodingParams | None = None
    """What the server makes of `response_format`."""

    def to_sampling_params(self, vocab_size=32000, reasoning_parser=None):
        return _params(self.answer, reasoning_parser)


@dataclass
class ResponsesRequest:
    answer: GuidedDecodingParams | None = None

    def to_sampling_params(self, default_sampling_params=None, reasoning_parser=None):
        return _params(self.answer, reasoning_parser)
