"""SGLang's own flags, routes' handlers and grammar gate, over a scripted model.

usage: python -m tests.integration.support.sglang_handlers PORT

`POST /load` with a list of SGLang's flags chooses the checkpoint and the parsers. This is a program
of its own because it fakes packages that need a GPU build of torch or that only models use.
"""

import argparse
import asyncio
import json
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import StreamingResponse
from transformers import PreTrainedConfig, PreTrainedTokenizerFast

from tests.integration.support.checkpoints import PAUSE, Scripted, scripts_in
from toolwire import ToolwireError
from toolwire._protocols.stream import KeepAlive

FAKED = ("sentencepiece", "soundfile", "torchvision", "sgl_kernel")
KINDS = {"json_schema": "json", "regex": "regex", "ebnf": "ebnf"}
KINDS |= {"structural_tag": "structural_tag"}


class Faker:
    def find_spec(self, name, path, target=None):
        return ModuleSpec(name, self, is_package=True) if name.split(".")[0] in FAKED else None

    def create_module(self, spec):
        return MagicMock(__path__=[], __spec__=spec)

    def exec_module(self, module):
        """A mock has nothing to run."""


class ScriptedModel:
    """Stands where the tokenizer manager, the scheduler and the detokenizer do."""

    mm_processor = processor = server_args = None
    served_model_name, num_reserved_tokens, max_req_len = "m", 0, 8192
    request_logger = SimpleNamespace(log_requests=False)

    def __init__(self, flags):
        from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
        from sglang.srt.constrained.xgrammar_backend import XGrammarGrammarBackend
        from sglang.srt.parser.reasoning_parser import ReasoningParser

        self.model_path = flags.model_path
        self.config_value = (vars(flags) | {"grammar_backend": "xgrammar"}).get
        # `AutoTokenizer` would ask the architecture's own class to accept the made-up sizes.
        self.tokenizer = tokenizer = PreTrainedTokenizerFast.from_pretrained(flags.model_path)
        config = json.loads(Path(flags.model_path, "config.json").read_bytes())
        self.model_config = SimpleNamespace(
            hf_config=PreTrainedConfig(architectures=config["architectures"]),
            is_multimodal=False,
            context_len=8192,
            vocab_size=len(tokenizer),
            get_default_sampling_params=dict,
        )
        self.model_config.hf_config.model_type = config["model_type"]
        self.grammars = XGrammarGrammarBackend(tokenizer, len(tokenizer), [tokenizer.eos_token_id])
        if flags.reasoning_parser:
            parser = ReasoningParser(flags.reasoning_parser, tokenizer=tokenizer)
            if parser.detector.think_end_token:
                self.grammars = ReasonerGrammarBackend(self.grammars, parser, tokenizer)

    def _tokens(self, request):
        params, grammar = request.sampling_params, None
        prompt = request.text or self.tokenizer.decode(request.input_ids)
        for field, kind in KINDS.items():
            if params.get(field):
                key = kind, params[field]
                grammar = self.grammars._init_value_dispatch(key, request.require_reasoning)
                self._configure(grammar, params)
        writer = Scripted(self.tokenizer, scripts_in(prompt))
        while True:
            token = writer.next_token(grammar and self._allowed(grammar))
            yield token
            if grammar:
                grammar.accept_token(token)

    def _configure(self, grammar, params):
        from sglang.srt.constrained.grammar_manager import GrammarManager

        manager = GrammarManager.__new__(GrammarManager)
        manager.scheduler = self
        options = SimpleNamespace(custom_params=params.get("custom_params"))
        manager._apply_request_reasoning_config(
            SimpleNamespace(grammar=grammar, sampling_params=options)
        )

    def _allowed(self, grammar):
        import xgrammar

        mask = xgrammar.allocate_token_bitmask(1, len(self.tokenizer))
        grammar.fill_vocab_mask(mask, 0)
        return np.unpackbits(mask.numpy().view(np.uint8), bitorder="little").astype(bool)

    async def generate_request(self, request, raw_request):
        params, ids, reason = request.sampling_params, [], None
        stops = [params["stop"]] if isinstance(params["stop"], str) else params["stop"] or ()
        skips = params.get("skip_special_tokens", True)
        for token in self._tokens(request):
            ids.append(token)
            is_last = token == self.tokenizer.eos_token_id
            text = self.tokenizer.decode(ids[: len(ids) - is_last], skip_special_tokens=skips)
            if (stop := next((stop for stop in stops if stop in text), None)) is not None:
                text, reason = text[: text.index(stop)], {"type": "stop", "matched": stop}
            elif is_last:
                reason = {"type": "stop", "matched": token}
            elif len(ids) == params["max_new_tokens"]:
                reason = {"type": "length", "length": len(ids)}
            if text.endswith(PAUSE):
                await asyncio.sleep(KeepAlive.SECONDS)
            if reason or request.stream:
                meta = {"id": "r", "prompt_tokens": 1, "completion_tokens": len(ids)}
                meta |= {"weight_version": "", "finish_reason": reason}
                yield {"text": text, "output_ids": list(ids), "meta_info": meta}
            if reason:
                return

    def create_abort_task(self, request):
        return None

    def abort_request(self, *_, **__):
        """Nothing runs between two of the generator's steps."""


def make_app():
    from sglang.srt.plugins import load_plugins

    sys.modules["sglang.srt.managers.tokenizer_manager"] = MagicMock()  # `ScriptedModel` is it
    load_plugins()
    from sglang.srt.entrypoints.anthropic.protocol import AnthropicMessagesRequest
    from sglang.srt.entrypoints.anthropic.serving import AnthropicServing
    from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest, ResponsesRequest
    from sglang.srt.entrypoints.openai.serving_chat import OpenAIServingChat
    from sglang.srt.entrypoints.openai.serving_responses import OpenAIServingResponses
    from sglang.srt.parser.template_manager import TemplateManager
    from sglang.srt.runtime_context import publish
    from sglang.srt.server_args import ServerArgs

    ServerArgs.add_cli_args(command_line := argparse.ArgumentParser())
    publish(ServerArgs(model_path="dummy"), role="tokenizer")
    app = FastAPI()

    @app.post("/load")
    async def load(flags: list[str]):
        app.state.model = model = ScriptedModel(command_line.parse_args(flags))
        app.state.templates = templates = TemplateManager()
        try:
            templates.load_chat_template(model, None, model.model_path)
        except ToolwireError as error:  # a real server would not start
            raise HTTPException(400, str(error)) from None
        app.state.chat = OpenAIServingChat(model, templates)

    @app.post("/v1/chat/completions")
    async def chat(request: ChatCompletionRequest, raw: Request):
        return await app.state.chat.handle_request(request, raw)

    @app.post("/v1/messages")
    async def messages(request: AnthropicMessagesRequest, raw: Request):
        return await AnthropicServing(app.state.chat).handle_messages(request, raw)

    @app.post("/v1/responses")
    async def responses(request: ResponsesRequest, raw: Request):
        handler = OpenAIServingResponses(app.state.model, app.state.templates)
        result = await handler.create_responses(request, raw)
        is_stream = hasattr(result, "__anext__")
        return StreamingResponse(result, media_type="text/event-stream") if is_stream else result

    return app


if __name__ == "__main__":
    sys.meta_path.append(Faker())
    uvicorn.run(make_app(), host="127.0.0.1", port=int(sys.argv[1]), access_log=False)
