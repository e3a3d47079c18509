from dataclasses import dataclass

from tensorrt_llm.sampling_params import SamplingParams


@dataclass
class ChatCompletionRequest:
    tools: list | None = None
    tool_choice: object = "none"
    chat_template_kwargs: dict | None = None

    def to_sampling_params(self, vocab_size=32000):
        return SamplingParams()
