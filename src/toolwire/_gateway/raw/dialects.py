"""Each engine's dialect: how it renders a prompt, and which fields its completions take."""

import asyncio
import re
from contextlib import suppress
from urllib.parse import quote

from cachetools import TTLCache

from ..._core.description import Format
from ..._core.markers import markers_of
from ..._parsing import Start, start_of
from ..errors import GatewayError, backend_failed
from ..json_bytes import Raw
from ..task import JsonObject, Task
from ..turn.markers import output_markers
from ..upstream import Chunk, Ending, EventStream, Upstream, chunk_of, member, read_event
from .backends import TAIL_TOKENS, Backend, Prompt, Tokenized, ids_in
from .generation_config import SAMPLING_DEFAULTS, sampling_defaults
from .sampled import top_logprobs


class _RendersIds(Backend):
    """vLLM and SGLang render a chat to ids, by whichever encoder their own chat route uses."""

    needs_limit = True

    async def render(self, task: Task, *, prompts: bool = True) -> Prompt:
        body = {"model": task.model, "messages": [*map(_with_both_names, task.messages)]}
        optional = {
            "tools": task.tools,
            "chat_template_kwargs": task.template_variables,
            "reasoning_effort": task.reasoning_effort,
        }
        ids, length, context = await self._tokenize(body | _present(optional) | _opening(prompts))
        last = Raw(b"[" + b",".join(bytes(ids)[1:].rsplit(b",", TAIL_TOKENS)[-TAIL_TOKENS:]))
        tail = await self.text_of(task.model, last) if self.format.reasoning else ""
        return Prompt(ids, tail, length, context)

    async def text_of(self, model: str, source: str | Raw) -> str:
        return source if isinstance(source, str) else await self._detokenize(model, source)

    async def _detokenize(self, model: str, ids: Raw) -> str:
        raise NotImplementedError


class Vllm(_RendersIds):
    own_fields = Backend.own_fields | {
        "allowed_token_ids", "bad_words", "cache_salt", "priority", "repetition_detection",
        "thinking_token_budget", "vllm_xargs",
    }  # fmt: skip

    def __init__(self, upstream: Upstream, format: Format) -> None:
        super().__init__(upstream, format)
        self._limits: TTLCache[str, int | None] = TTLCache(64, 600)

    def body(self, task: Task, prompt: Prompt, grammar: Raw | None) -> JsonObject:
        return super().body(task, prompt, grammar) | _exact_text(prompt)

    async def default_limit(self, model: str) -> int | None:
        """No route tells it, but the refusal of a larger `min_tokens` does."""
        if (key := model[:256]) not in self._limits:
            body = {"model": model, "messages": _ANY_MESSAGES, "stream": True, "min_tokens": 10**9}
            told = None
            try:
                (await self.upstream.chat(body)).close()
            except GatewayError as error:
                told = _TOLD_LIMIT.search(str(error))
            self._limits[key] = int(told[1]) if told else None
        return self._limits.get(key)

    async def _detokenize(self, model: str, ids: Raw) -> str:
        answer = await self.upstream.ask("/detokenize", {"model": model, "tokens": ids})
        return member(answer, "prompt", str)


class Sglang(_RendersIds):
    own_fields = Backend.own_fields | {
        "cache_salt", "custom_logit_processor", "custom_params", "lora_path", "priority",
    }  # fmt: skip

    def __init__(self, upstream: Upstream, format: Format) -> None:
        super().__init__(upstream, format)
        self._answers: TTLCache[str, JsonObject] = TTLCache(2, 60)
        self._defaults: TTLCache[str, JsonObject | None] = TTLCache(8, 600)

    def body(self, task: Task, prompt: Prompt, grammar: Raw | None) -> JsonObject:
        body = super().body(task, prompt, grammar)
        if body.get("top_k") == 0:
            body["top_k"] = -1
        return body

    async def generate(self, body: JsonObject, *, needs_ids: bool = False) -> EventStream:
        """Only its chat route applies the model's defaults. That takes ids, but streams none."""
        defaults = {} if body.keys() >= {*SAMPLING_DEFAULTS} else await self._model_defaults()
        if defaults is not None:
            return await super().generate(defaults | body)
        # There, a reasoning parser would hold a grammar back until the reasoning ends.
        has_parser = (await self._info("/model_info")).get("reasoning_parser")
        is_delayed = has_parser and "response_format" in body
        if needs_ids or is_delayed or isinstance(body["prompt"], str):
            return await super().generate(body)
        fields = {k: v for k, v in body.items() if k not in ("prompt", "return_token_ids")}
        return await self.upstream.chat(fields | _RAW_CHAT | {"input_ids": body["prompt"]})

    def _chunk(self, event: JsonObject) -> Chunk:
        match event.get("choices"):
            case [{"delta": dict() as delta} as choice] if event.get("object") == _CHAT_CHUNK:
                return chunk_of(str(delta.get("content") or ""), choice, event.get("usage"))
        return super()._chunk(event)

    async def default_sampling(self, model: str) -> JsonObject:
        return await self._model_defaults() or {}

    async def _model_defaults(self) -> JsonObject | None:
        """None if they are in a checkpoint that the gateway cannot read."""
        checkpoint = (await self._info("/model_info")).get("model_path")
        is_off = (await self._info("/server_info")).get("sampling_defaults") == "openai"
        if is_off or not isinstance(checkpoint, str):
            return {}
        if checkpoint not in self._defaults:
            self._defaults[checkpoint] = await asyncio.to_thread(sampling_defaults, checkpoint)
        return self._defaults.get(checkpoint)

    async def _info(self, path: str) -> JsonObject:
        """Empty if a router hides it."""
        if path not in self._answers:
            answer = {}
            with suppress(GatewayError):
                answer = await self.upstream.ask(path)
            self._answers[path] = answer
        return self._answers.get(path, {})

    async def _detokenize(self, model: str, ids: Raw) -> str:
        body = {"model": model, "tokens": ids, "skip_special_tokens": False}
        return member(await self.upstream.ask("/detokenize", body), "text", str)

    async def _context(self, tokenized: Tokenized) -> int | None:
        # `/tokenize` gives the tokenizer's limit. The server's is lower if its cache is small.
        limit = (await self._info("/server_info")).get("max_req_input_len")
        return limit if isinstance(limit, int) else None


class Trtllm(Backend):
    renders = gives_ids = False
    own_fields = Backend.own_fields | {"lora_request"}

    async def encode(self, model: str, text: str, *, lacks_bos: bool = False) -> Prompt:
        return Prompt(text, text, lacks_bos=lacks_bos)

    def body(self, task: Task, prompt: Prompt, grammar: Raw | None) -> JsonObject:
        body = super().body(task, prompt, grammar) | _exact_text(prompt)
        if task.max_tokens is None:
            del body["max_tokens"]
        if body.get("top_k") == -1:
            body["top_k"] = 0
        return body


class LlamaCpp(Backend):
    dialect = "gbnf"
    own_fields = frozenset({
        "repeat_penalty", "repeat_last_n", "typical_p", "top_n_sigma", "min_keep", "samplers",
        "dynatemp_range", "dynatemp_exponent", "mirostat", "mirostat_tau", "mirostat_eta",
        "dry_multiplier", "dry_base", "dry_allowed_length", "dry_penalty_last_n",
        "dry_sequence_breakers", "xtc_probability", "xtc_threshold", "ignore_eos", "cache_prompt",
        "lora", "id_slot", "reasoning_budget_tokens", "thinking_budget_tokens",
    })  # fmt: skip

    async def render(self, task: Task, *, prompts: bool = True) -> Prompt:
        optional = {"tools": task.tools, "chat_template_kwargs": task.variables()}
        # The tools are still shown, but it builds no grammar, which fails on many schemas.
        body = {"model": task.model, "messages": task.messages, "tool_choice": "none"}
        answer = await self.upstream.ask(
            "/apply-template", body | _present(optional) | _opening(prompts)
        )
        text = member(answer, "prompt", str)
        return Prompt(text, text, lacks_bos=True)

    async def text_of(self, model: str, source: str | Raw) -> str:
        if isinstance(source, str):
            return source
        answer = await self.upstream.ask("/detokenize", {"model": model, "tokens": source})
        return member(answer, "content", str)

    async def default_sampling(self, model: str) -> JsonObject:
        match await self.upstream.ask(f"/props?model={quote(model, safe='', errors='replace')}"):
            case {"default_generation_settings": {"params": dict() as defaults}}:
                return defaults
        return {}

    def matches_stops(self, task: Task) -> bool:
        return not task.wants_ids and super().matches_stops(task)

    def token_fields(self, task: Task) -> JsonObject:
        """Its stream has ids unasked, but only the last one of a character that takes several."""
        if not task.wants_ids:
            return {}
        top = top_logprobs(task.chat_fields)
        fields = (*_LLAMA_FIELDS, "stopping_word", "tokens", "completion_probabilities")
        whole = {"stream": False, "return_tokens": True, "response_fields": fields}
        return whole | ({} if top is None else {"n_probs": max(top, 1)})

    def budget_fields(self, prompt: Prompt) -> JsonObject:
        """No route tells its `--reasoning-budget`. Newer builds apply that, given the markers."""
        markers = markers_of(self.format)
        if self.format.messages or not (markers.reasoning_opener and markers.reasoning_closer):
            return {}
        is_open = start_of(self.format, prompt.tail, None, None) is Start.OPEN
        return {
            "reasoning_budget_start_tag": markers.reasoning_opener,
            "reasoning_budget_end_tag": markers.reasoning_closer,
            "reasoning_budget_message": "",  # without one, it forces no closer
            "generation_prompt": markers.reasoning_opener if is_open else "",
        }

    async def count(self, model: str, prompt: Prompt) -> int | None:
        if isinstance(prompt.source, str):
            prompt = await self.encode(model, prompt.source, lacks_bos=prompt.lacks_bos)
        return prompt.length

    def body(self, task: Task, prompt: Prompt, grammar: Raw | None) -> JsonObject:
        sampling = self._sampling(task)
        if "repetition_penalty" in sampling:
            sampling["repeat_penalty"] = sampling.pop("repetition_penalty")
        # The last event would otherwise repeat the prompt and the grammar.
        fields = (*_LLAMA_FIELDS, "stopping_word") if "stop" in sampling else _LLAMA_FIELDS
        may_end_early = self.matches_stops(task) or task.reasoning_budget is not None
        return {
            "model": task.model,
            "prompt": prompt.source,
            "stream": True,
            "preserved_tokens": output_markers(self.format),
            "n_predict": task.max_tokens or -1,
            "response_fields": fields,
            **sampling,
            **({"timings_per_token": True} if may_end_early else {}),  # for the cached tokens
            **({"grammar": grammar} if grammar else {}),
        }

    async def generate(self, body: JsonObject, *, needs_ids: bool = False) -> EventStream:
        """Routers may hide `/completion`, whose events are the smaller."""
        try:
            return await self.upstream.stream("/completion", body)
        except GatewayError as error:
            if error.status != 404:
                raise
        return await super().generate(body)

    def read(self, data: bytes) -> Chunk:
        event = read_event(data)
        if "choices" in event:
            return self._chunk(event)
        text = member(event, "content", str)
        ids = ids_in(event.get("tokens"))
        if not event.get("stop"):
            return Chunk(text, ids=ids)
        ending = _LLAMA_ENDINGS.get(member(event, "stop_type", str))
        if ending is None:
            raise backend_failed("stopped without a reason")
        return Chunk(text, ending, self.usage_at(data), event.get("stopping_word") or None, ids)

    def usage_at(self, data: bytes) -> JsonObject | None:
        event = read_event(data)
        read, written = event.get("tokens_evaluated"), event.get("tokens_predicted")
        usage = {"prompt_tokens": read, "completion_tokens": written}
        match event:  # not `tokens_cached`, which counts the output too
            case {"timings/cache_n": int() as cached} | {"timings": {"cache_n": int() as cached}}:
                usage["prompt_tokens_details"] = {"cached_tokens": cached}
        return usage

    def _tokenize_body(self, model: str, text: str, add_bos: bool) -> JsonObject:
        return {"model": model, "content": text, "add_special": add_bos}


BACKENDS: dict[str, type[Backend]] = {
    "vllm": Vllm,
    "sglang": Sglang,
    "trtllm": Trtllm,
    "llamacpp": LlamaCpp,
}

_CHAT_CHUNK = "chat.completion.chunk"
_TOLD_LIMIT = re.compile(r"min_tokens must be .*max_tokens=(\d{1,9})")
_ANY_MESSAGES = [{"role": "user", "content": "."}]
_RAW_CHAT = {
    "messages": _ANY_MESSAGES,  # required, and not rendered beside ids
    "separate_reasoning": False,
    "chat_template_kwargs": {"spaces_between_special_tokens": False},
}
_LLAMA_FIELDS = (
    "content", "stop", "stop_type", "tokens_evaluated", "tokens_predicted", "timings/cache_n",
)  # fmt: skip
_LLAMA_ENDINGS: dict[str, Ending] = {"eos": "stop", "word": "stop_sequence", "limit": "length"}


def _exact_text(prompt: Prompt) -> JsonObject:
    return {"add_special_tokens": prompt.lacks_bos, "spaces_between_special_tokens": False}


def _opening(prompts: bool) -> JsonObject:
    return {} if prompts else {"add_generation_prompt": False}


def _present(fields: JsonObject) -> JsonObject:
    return {name: value for name, value in fields.items() if value}


def _with_both_names(message: JsonObject) -> JsonObject:
    """vLLM reads `reasoning`, and SGLang `reasoning_content`."""
    return message | _present({"reasoning": message.get("reasoning_content")})
