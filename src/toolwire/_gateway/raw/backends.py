"""Each backend's dialect: how it renders a prompt, and which fields its completions take."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar
from urllib.parse import quote

from cachetools import TTLCache

from ..._core.description import Format
from ..._core.markers import markers_of
from ..._parsing import Start, start_of
from ..errors import GatewayError, backend_failed
from ..json_bytes import Raw, Struct, loader_of
from ..task import JsonObject, Task
from ..turn.markers import output_markers
from ..upstream import Chunk, Ending, EventStream, Upstream, chunk_of, member, read_event
from .generation_config import SAMPLING_DEFAULTS, sampling_defaults
from .sampled import top_logprobs
from .stops import are_matched_here

FALLBACK_MAX_TOKENS = 4096
"""For a backend that needs a number and tells nowhere what fits."""

_TAIL_TOKENS = 64  # enough to hold whatever a template puts after the last message


@dataclass(frozen=True)
class Prompt:
    source: str | Raw
    """What the backend is given: text, or a JSON array of ids, which is not worth decoding."""

    tail: str
    """Its end as text, which tells whether reasoning is open."""

    length: int | None = None
    """Its tokens, if known."""

    context: int | None = None
    """The most tokens that the prompt and the output may have together, if known."""

    lacks_bos: bool = False
    """The source is text to which the backend must add its BOS."""

    @property
    def room(self) -> int | None:
        return None if self.context is None or self.length is None else self.context - self.length


class _Tokenized(Struct):
    tokens: Raw
    max_model_len: int | None = None


class _TextChoice(Struct):
    text: str
    finish_reason: None = None
    token_ids: list[int] | None = None


class _TextEvent(Struct):
    choices: tuple[_TextChoice]
    usage: None = None
    error: None = None


_load_text, _load_tokenized = loader_of(_TextEvent), loader_of(_Tokenized)


class Backend:
    """What the backends share: OpenAI's `/v1/completions`, under a structural tag."""

    dialect: ClassVar[str] = "structural_tag"
    renders: ClassVar[bool] = True
    needs_limit: ClassVar[bool] = False
    """Without `max_tokens` it stops after 16."""
    gives_ids: ClassVar[bool] = True
    own_fields: ClassVar[frozenset[str]] = frozenset({"min_tokens", "ignore_eos", "stop_token_ids"})
    """Sampling fields of this backend, which are passed on as a client gives them."""

    def __init__(self, upstream: Upstream, format: Format) -> None:
        self.upstream, self.format = upstream, format
        self._contexts: TTLCache[str, int | None] = TTLCache(64, 60)

    async def render(self, task: Task, *, prompts: bool = True) -> Prompt:
        """The prompt, by the backend's own chat template. `prompts` opens the model's turn."""
        raise NotImplementedError

    async def text_of(self, model: str, source: str | Raw) -> str:
        """A prompt's source as text."""
        assert isinstance(source, str)
        return source

    async def encode(self, model: str, text: str, *, lacks_bos: bool = False) -> Prompt:
        """A prompt from its text: as ids if the backend can, so that it adds no second BOS."""
        try:
            ids, length, context = await self._tokenize(self._tokenize_body(model, text, lacks_bos))
        except GatewayError as error:
            if error.status != 404:
                raise
            return Prompt(text, text, lacks_bos=lacks_bos)
        return Prompt(ids, text, length, context)

    async def extend(self, model: str, prompt: Prompt, text: str) -> Prompt:
        """The prompt, followed by the start of the model's turn."""
        if not text:
            return prompt
        if isinstance(prompt.source, str):
            return replace(prompt, source=prompt.source + text)
        more = await self.encode(model, text)
        if isinstance(more.source, str) or not more.length or not prompt.length:
            raise backend_failed("did not tokenize the start of the turn")
        ids = bytes(prompt.source).rstrip()[:-1] + b"," + bytes(more.source)[1:]
        return replace(prompt, source=Raw(ids), length=prompt.length + more.length)

    async def count(self, model: str, prompt: Prompt) -> int | None:
        """A prompt's tokens, if the backend tells them without generating."""
        return prompt.length

    async def listed_context(self, model: str) -> int | None:
        """The size of the context by the list of models, which every router passes on."""
        if (key := model[:256]) not in self._contexts:
            cards = []
            with suppress(GatewayError):
                cards = [card for card in await self.upstream.models() if isinstance(card, dict)]
            named = [card for card in cards if card.get("id") == model]
            size = next((card.get("max_model_len") for card in named or cards), None)
            self._contexts[key] = size if isinstance(size, int) else None
        return self._contexts.get(key)

    async def default_sampling(self, model: str) -> JsonObject:
        return {}

    def matches_stops(self, task: Task) -> bool:
        """Whether the gateway matches the task's stop sequences, and the backend is sent none."""
        return are_matched_here(task.sampling.get("stop", []))

    def token_fields(self, task: Task) -> JsonObject:
        """What a request needs besides its `body`, so that the ids come with the text."""
        top = top_logprobs(task.chat_fields)
        return {"return_token_ids": True} | ({} if top is None else {"logprobs": top})

    def budget_fields(self, prompt: Prompt) -> JsonObject:
        """What the backend needs to hold a new turn's reasoning to a budget of its own."""
        return {}

    def body(self, task: Task, prompt: Prompt, grammar: Raw | None) -> JsonObject:
        """The request for a stream of raw text. `grammar` is JSON, in this backend's dialect."""
        options = {"include_usage": True}
        if self.matches_stops(task):  # the last event is then never read
            options["continuous_usage_stats"] = True
        return {
            "model": task.model,
            "prompt": prompt.source,
            "stream": True,
            "stream_options": options,
            "skip_special_tokens": False,
            "max_tokens": task.max_tokens or prompt.room or FALLBACK_MAX_TOKENS,
            **self._sampling(task),
            **({"response_format": grammar} if grammar else {}),
        }

    async def generate(self, body: JsonObject, *, needs_ids: bool = False) -> EventStream:
        """With `needs_ids`, the stream is of no use without the ids that the body asks for."""
        return await self.upstream.stream("/v1/completions", body)

    def read(self, data: bytes) -> Chunk:
        try:  # nearly every event is just text
            choice = _load_text(data).choices[0]
            return Chunk(choice.text, ids=choice.token_ids or ())
        except (ValueError, RecursionError):
            return self._chunk(read_event(data))

    def usage_at(self, data: bytes) -> JsonObject | None:
        """The usage up to an event in mid-stream, if that tells it."""
        return self.read(data).usage

    def _chunk(self, event: JsonObject) -> Chunk:
        usage = event.get("usage")
        match event.get("choices"):
            case [{"text": str() as text} as choice]:
                return chunk_of(text, choice, usage)._replace(ids=_ids(choice.get("token_ids")))
            case [{"finish_reason": str()} as choice]:
                return chunk_of("", choice, usage)
            case [] | None if usage:
                return Chunk("", None, usage)
            case []:
                return Chunk("")
        raise backend_failed("sent an event without text; check --backend and --upstream")

    def _sampling(self, task: Task) -> JsonObject:
        own = {name: value for name, value in task.extras.items() if name in self.own_fields}
        sampling = own | task.sampling
        if self.matches_stops(task):
            del sampling["stop"]
        return sampling

    def _tokenize_body(self, model: str, text: str, add_bos: bool) -> JsonObject:
        return {"model": model, "prompt": text, "add_special_tokens": add_bos}

    async def _tokenize(self, body: JsonObject) -> tuple[Raw, int, int | None]:
        """The ids, how many they are, and the size of the context."""
        answer = await self.upstream.fetch("/tokenize", body)
        with suppress(ValueError, RecursionError):
            tokenized = _load_tokenized(answer)
            if (ids := bytes(tokenized.tokens)).startswith(b"["):
                length = ids.count(b",") + 1 if ids.strip(b"[] \r\n") else 0
                return Raw(ids), length, await self._context(tokenized)
        raise backend_failed("sent no 'tokens'; check --backend and --upstream")

    async def _context(self, tokenized: _Tokenized) -> int | None:
        return tokenized.max_model_len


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
        last = Raw(b"[" + b",".join(bytes(ids)[1:].rsplit(b",", _TAIL_TOKENS)[-_TAIL_TOKENS:]))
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

    def body(self, task: Task, prompt: Prompt, grammar: Raw | None) -> JsonObject:
        return super().body(task, prompt, grammar) | _exact_text(prompt)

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

    async def _context(self, tokenized: _Tokenized) -> int | None:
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
        ids = _ids(event.get("tokens"))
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
_RAW_CHAT = {
    "messages": [{"role": "user", "content": "."}],  # required, and not rendered beside ids
    "separate_reasoning": False,
    "chat_template_kwargs": {"spaces_between_special_tokens": False},
}
_LLAMA_FIELDS = (
    "content", "stop", "stop_type", "tokens_evaluated", "tokens_predicted", "timings/cache_n",
)  # fmt: skip
_LLAMA_ENDINGS: dict[str, Ending] = {"eos": "stop", "word": "stop_sequence", "limit": "length"}


def _ids(value: object) -> list[int]:
    return value if isinstance(value, list) and all(type(id) is int for id in value) else []


def _exact_text(prompt: Prompt) -> JsonObject:
    return {"add_special_tokens": prompt.lacks_bos, "spaces_between_special_tokens": False}


def _opening(prompts: bool) -> JsonObject:
    return {} if prompts else {"add_generation_prompt": False}


def _present(fields: JsonObject) -> JsonObject:
    return {name: value for name, value in fields.items() if value}


def _with_both_names(message: JsonObject) -> JsonObject:
    """vLLM reads `reasoning`, and SGLang `reasoning_content`."""
    return message | _present({"reasoning": message.get("reasoning_content")})
