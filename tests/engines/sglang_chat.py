"""SGLang's own flags and chat handler, over a model that says what it is told to.

usage: python sglang_chat.py FLAG... < [[request, output], ...] > [{sampling, response}, ...]

It is a program of its own because it fakes packages that need a GPU build of torch or that only
models use.
"""

import argparse
import asyncio
import json
import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace
from unittest.mock import MagicMock

from transformers import AutoTokenizer, PreTrainedConfig

FAKED = ("sentencepiece", "soundfile", "torchvision")


class Faker:
    def find_spec(self, name, path, target=None):
        return ModuleSpec(name, self, is_package=True) if name.split(".")[0] in FAKED else None

    def create_module(self, spec):
        return MagicMock(__path__=[], __spec__=spec)

    def exec_module(self, module):
        pass


class ScriptedModel:
    """Stands where the tokenizer manager does."""

    mm_processor = processor = sampling = server_args = None
    served_model_name = "m"
    request_logger = SimpleNamespace(log_requests=False)

    def __init__(self, flags):
        self.model_path = flags.model_path
        self.config_value = vars(flags).get
        self.tokenizer = AutoTokenizer.from_pretrained(flags.model_path)
        self.model_config = SimpleNamespace(
            hf_config=PreTrainedConfig(architectures=["Scripted"]),
            is_multimodal=False,
            vocab_size=len(self.tokenizer),
            get_default_sampling_params=dict,
        )

    async def generate_request(self, request, raw_request):
        self.sampling = request.sampling_params | {"require_reasoning": request.require_reasoning}
        ids = self.tokenizer.encode(self.output)
        for count in range(1, len(ids) + 1) if request.stream else [len(ids)]:
            reason = {"type": "stop", "matched": None} if count == len(ids) else None
            meta = {"id": "r", "prompt_tokens": 1, "completion_tokens": count, "weight_version": ""}
            text = self.tokenizer.decode(ids[:count])
            yield {
                "text": text,
                "output_ids": ids[:count],
                "meta_info": meta | {"finish_reason": reason},
            }

    def create_abort_task(self, request):
        return None


async def main():
    from sglang.srt.plugins import load_plugins

    load_plugins()
    from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
    from sglang.srt.entrypoints.openai.serving_chat import OpenAIServingChat

    sys.modules["sglang.srt.managers.tokenizer_manager"] = MagicMock()  # `ScriptedModel` is it
    from sglang.srt.parser.template_manager import TemplateManager
    from sglang.srt.runtime_context import publish
    from sglang.srt.server_args import ServerArgs

    ServerArgs.add_cli_args(command_line := argparse.ArgumentParser())
    model = ScriptedModel(flags := command_line.parse_args())
    publish(ServerArgs(model_path="dummy"), role="tokenizer")
    templates = TemplateManager()
    templates.load_chat_template(model, None, flags.model_path)
    handler, results = OpenAIServingChat(model, templates), []
    for request, model.output in json.load(sys.stdin):
        response = await handler.handle_request(ChatCompletionRequest(**request), None)
        if hasattr(response, "body_iterator"):
            lines = [line async for line in response.body_iterator]
            response = [json.loads(line.removeprefix("data: ")) for line in lines[:-1]]
        else:
            response = json.loads(getattr(response, "body", None) or response.model_dump_json())
        results.append({"sampling": model.sampling, "response": response})
    print(json.dumps(results))


if __name__ == "__main__":
    sys.meta_path.append(Faker())
    asyncio.run(main())
