"""What the gateway asks of a raw backend, and the answers that the engines share."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar

from cachetools import TTLCache

from ..._core.description import Format
from ..errors import GatewayError, backend_failed
from ..json_bytes import Raw, Struct, loader_of
from ..task import JsonObject, Task
from ..upstream import Chunk, EventStream, Upstream, chunk_of, read_event
from .sampled import top_logprobs
from .stops import are_matched_here

FALLBACK_MAX_TOKENS = 4096
"""For a backend that needs a number and tells nowhere what fits."""

TAIL_TOKENS = 64  # enough to hold whatever a template puts after the last message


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


class Tokenized(Struct):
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


_load_text, _load_tokenized = loader_of(_TextEvent), loader_of(Tokenized)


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

    async def default_limit(self, model: str) -> int | None:
        """The default `max_tokens` of its chat route, if its completions do not apply that."""
        return None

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
                return chunk_of(text, choice, usage)._replace(ids=ids_in(choice.get("token_ids")))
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

    async def _context(self, tokenized: Tokenized) -> int | None:
        return tokenized.max_model_len


def ids_in(value: object) -> list[int]:
    return value if isinstance(value, list) and all(type(id) is int for id in value) else []
