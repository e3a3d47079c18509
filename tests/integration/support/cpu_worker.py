"""A vLLM worker that needs no kernels: name `Worker` to `vllm serve --worker-cls`.

The API server, the scheduler, grammar masks and their gate, and the detokenizer stay vLLM's own.
Tokens come from the script in the prompt (see `checkpoints.script`), or else greedily from the
real weights. With `--speculative-config`, the script is also the draft.
"""

from itertools import accumulate

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from vllm.v1.outputs import (
    EMPTY_MODEL_RUNNER_OUTPUT,
    DraftTokenIds,
    LogprobsLists,
    ModelRunnerOutput,
)
from vllm.v1.worker.worker_base import CompilationTimes, WorkerBase

from tests.integration.support.checkpoints import Scripted, scripts_in


class Greedy:
    plan = ()

    def __init__(self, model, ids):
        self.model, self.unread, self.cache = model, list(ids), None

    @torch.inference_mode()
    def next_token(self, allowed):
        ids = torch.tensor([self.unread])
        result = self.model(ids, past_key_values=self.cache, logits_to_keep=1)
        logits = result.logits[0, -1]
        if allowed is not None:
            logits[~torch.from_numpy(allowed[: len(logits)])] = -torch.inf
        self.unread, self.cache = [int(logits.argmax())], result.past_key_values
        return self.unread[0]


class Worker(WorkerBase):
    model = None

    def init_device(self):
        self.writers = {}

    def load_model(self, **_):
        self.tokenizer = AutoTokenizer.from_pretrained(self.model_config.tokenizer)

    def get_kv_cache_layer_configs(self):
        return {}

    def get_supported_kv_cache_layouts(self):
        return ["LBNHC"]

    def get_supported_tasks(self):
        return ("generate",)

    def compile_or_warm_up_model(self):
        return CompilationTimes(0, 0)

    def initialize_from_config(self, *_):
        """There is no cache to set up."""

    reset_encoder_cache = get_kv_connector_handshake_metadata = initialize_from_config

    def execute_model(self, step):
        for id in step.finished_req_ids:
            self.writers.pop(id, None)
        for new in step.scheduled_new_reqs:
            self.writers[new.req_id] = self._writer(new.prompt_token_ids)
        self.step = step
        return None if step.total_num_scheduled_tokens else EMPTY_MODEL_RUNNER_OUTPUT

    def _writer(self, prompt):
        if texts := scripts_in(self.tokenizer.decode(prompt)):
            return Scripted(self.tokenizer, texts)
        if self.model is None:
            folder = self.model_config.model
            self.model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        return Greedy(self.model, prompt)

    def sample_tokens(self, grammar):
        ids = list(self.step.num_scheduled_tokens)
        sampled = [self._sample(id, grammar) for id in ids]
        # Each token is certain, and has no alternatives.
        tokens = np.array([[token] for row in sampled for token in row])
        starts = [0, *accumulate(map(len, sampled))]
        logprobs = LogprobsLists(tokens, np.zeros(tokens.shape), np.ones(len(tokens), int), starts)
        return ModelRunnerOutput(req_ids=ids, sampled_token_ids=sampled, logprobs=logprobs)

    def _sample(self, id, grammar):
        masked = grammar.structured_output_request_ids if grammar else []
        stride, tokens = self.vllm_config.num_speculative_tokens + 1, []
        for place, draft in enumerate([*self.step.scheduled_spec_decode_tokens.get(id, ()), None]):
            allowed = None
            if id in masked:
                row = grammar.grammar_bitmask[masked.index(id) * stride + place]
                bits = np.ascontiguousarray(row).view(np.uint8)
                allowed = np.unpackbits(bits, bitorder="little").astype(bool)
            tokens.append(self.writers[id].next_token(allowed))
            if tokens[-1] != draft:
                break
        return tokens

    def take_draft_token_ids(self):
        ids, count = list(self.step.num_scheduled_tokens), self.vllm_config.num_speculative_tokens
        return DraftTokenIds(ids, [list(self.writers[id].plan[:count]) for id in ids])
