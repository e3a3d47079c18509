"""Each backend's dialect: how it renders a prompt, and which fields its completions take."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar

from cachetools import TTLCache

from ..._core.description import Format
from ..errors import GatewayError, backend_failed
from ..json_bytes import Raw, Struct, loader_of
from ..task import JsonObject, Task
from ..turn.markers import output_markers
from ..upstream import Chunk, Ending, EventStream, Upstream, chunk_of, member, read_event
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

    def body(self, task: Task, prompt: Prompt, grammar: Raw | None) -> JsonObject:
        """The request for a stream of raw text. `grammar` is JSON, in this backend's dialect."""
        options = {"include_usage": True}
        if are_matched_here(task.sampling.get("stop", [])):  # the last event is then never read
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

    async def generate(self, body: JsonObject) -> EventStream:
        return await self.upstream.stream("/v1/completions", body)

    def read(self, data: bytes) -> Chunk:
        try:  # nearly every event is just text
            return Chunk(_load_text(data).choices[0].text)
        except (ValueError, RecursionError):
            return self._chunk(read_event(data))

    def usage_at(self, data: bytes) -> JsonObject | None:
        """The usage up to an event in mid-stream, if that tells it."""
        return self.read(data).usage

    def _chunk(self, event: JsonObject) -> Chunk:
        usage = event.get("usage")
        match event.get("choices"):
            case [{"text": str() as text} as choice]:
                return chunk_of(text, choice, usage)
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
        if are_matched_here(sampling.get("stop", [])):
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
    own_fields = Backend.own_fields | {"allowed_token_ids", "bad_words", "cache_salt"}

    def body(self, task: Task, prompt: Prompt, grammar: Raw | None) -> JsonObject:
        return super().body(task, prompt, grammar) | _exact_text(prompt)

    async def _detokenize(self, model: str, ids: Raw) -> str:
        answer = await self.upstream.ask("/detokenize", {"model": model, "tokens": ids})
        return member(answer, "prompt", str)


class Sglang(_RendersIds):
    own_fields = Backend.own_fields | {"cache_salt"}

    _limit: int | None = None
    _limit_expires = 0.0

    def body(self, task: Task, prompt: Prompt, grammar: Raw | None) -> JsonObject:
        body = super().body(task, prompt, grammar)
        if body.get("top_k") == 0:
            body["top_k"] = -1
        return body

    async def _detokenize(self, model: str, ids: Raw) -> str:
        body = {"model": model, "tokens": ids, "skip_special_tokens": False}
        return member(await self.upstream.ask("/detokenize", body), "text", str)

    async def _context(self, tokenized: _Tokenized) -> int | None:
        # `/tokenize` gives the tokenizer's limit. The server's is lower if its cache is small.
        if time.monotonic() > self._limit_expires:
            with suppress(GatewayError):
                info = await self.upstream.ask("/server_info")
                self._limit = member(info, "max_req_input_len", int)
            self._limit_expires = time.monotonic() + 60
        return self._limit


class Trtllm(Backend):
    renders = False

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
        return {
            "model": task.model,
            "prompt": prompt.source,
            "stream": True,
            "preserved_tokens": output_markers(self.format),
            "n_predict": task.max_tokens or -1,
            "response_fields": fields,
            **sampling,
            **({"grammar": grammar} if grammar else {}),
        }

    async def generate(self, body: JsonObject) -> EventStream:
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
        if not event.get("stop"):
            return Chunk(text)
        ending = _LLAMA_ENDINGS.get(member(event, "stop_type", str))
        if ending is None:
            raise backend_failed("stopped without a reason")
        return Chunk(text, ending, self.usage_at(data), event.get("stopping_word") or None)

    def usage_at(self, data: bytes) -> JsonObject | None:
        event = read_event(data)
        read, written = event.get("tokens_evaluated"), event.get("tokens_predicted")
        return {"prompt_tokens": read, "completion_tokens": written}

    def _tokenize_body(self, model: str, text: str, add_bos: bool) -> JsonObject:
        return {"model": model, "content": text, "add_special": add_bos}


BACKENDS: dict[str, type[Backend]] = {
    "vllm": Vllm,
    "sglang": Sglang,
    "trtllm": Trtllm,
    "llamacpp": LlamaCpp,
}

_LLAMA_FIELDS = ("content", "stop", "stop_type", "tokens_evaluated", "tokens_predicted")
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
