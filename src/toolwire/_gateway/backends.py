"""Each backend's dialect: how it renders a prompt, and which fields its completions take."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, TypeAlias

from .._build_grammar import Grammar
from .._core.description import Format
from .errors import GatewayError, backend_failed
from .markers import output_markers
from .task import JsonObject, Task
from .upstream import Upstream, member

Ending: TypeAlias = Literal["stop", "stop_sequence", "length"]

FALLBACK_MAX_TOKENS = 4096
"""For a backend that needs a number and, as behind some routers, does not tell what fits."""

_TAIL_TOKENS = 64  # enough to hold whatever a template puts after the last message


@dataclass(frozen=True)
class Prompt:
    source: str | list[int]
    """What the backend is given."""

    tail: str
    """Its end as text, which tells whether reasoning is open."""

    context: int | None = None
    """The most tokens that the prompt and the output may have together, if known."""

    lacks_bos: bool = False
    """The source is text to which the backend must add its BOS."""


class Piece(NamedTuple):
    """One event of a backend's stream."""

    text: str
    ending: Ending | None = None
    usage: JsonObject | None = None


class Backend:
    """What the backends share: OpenAI's `/v1/completions`, under a structural tag."""

    dialect: ClassVar[str] = "structural_tag"
    renders: ClassVar[bool] = True

    def __init__(self, upstream: Upstream, format: Format) -> None:
        self.upstream, self.format = upstream, format

    async def render(self, task: Task) -> Prompt:
        """The prompt, by the backend's own chat template."""
        raise NotImplementedError

    async def text_of(self, model: str, source: str | list[int]) -> str:
        """A prompt's source as text."""
        assert isinstance(source, str)
        return source

    async def encode(self, model: str, text: str, *, lacks_bos: bool = False) -> Prompt:
        """A prompt from its text: as ids if the backend can, so that it adds no second BOS."""
        body = self._tokenize_body(model, text, lacks_bos)
        try:
            answer = await self.upstream.ask("/tokenize", body)
        except GatewayError as error:
            if error.status != 404:
                raise
            return Prompt(text, text, lacks_bos=lacks_bos)
        return Prompt(member(answer, "tokens", list), text, await self._context(answer))

    def body(self, task: Task, prompt: Prompt, grammar: Grammar | None) -> JsonObject:
        """The request for a stream of raw text."""
        return {
            "model": task.model,
            "prompt": prompt.source,
            "stream": True,
            "stream_options": {"include_usage": True},
            "skip_special_tokens": False,
            "max_tokens": task.max_tokens or _room(prompt),
            **task.sampling,
            **({"response_format": grammar.structural_tag()} if grammar else {}),
        }

    async def generate(
        self, body: JsonObject, cleanup: AsyncExitStack
    ) -> AsyncIterator[JsonObject]:
        """The events of a request that was accepted. Closing `cleanup` cancels it."""
        return await cleanup.enter_async_context(self.upstream.stream("/v1/completions", body))

    def read(self, event: JsonObject) -> Piece:
        usage = event.get("usage")
        match event.get("choices"):
            case [{"text": str() as text} as choice]:
                return Piece(text, _ending(choice), usage)
            case [{"finish_reason": str()} as choice]:
                return Piece("", _ending(choice), usage)
            case [] | None if usage:
                return Piece("", None, usage)
            case []:
                return Piece("")
        raise backend_failed("sent an event without text; check --backend and --upstream")

    def _tokenize_body(self, model: str, text: str, add_bos: bool) -> JsonObject:
        return {"model": model, "prompt": text, "add_special_tokens": add_bos}

    async def _context(self, tokenized: JsonObject) -> int | None:
        return None


class _RendersIds(Backend):
    """vLLM and SGLang render a chat to ids, by whichever encoder their own chat route uses."""

    async def render(self, task: Task) -> Prompt:
        body = {"model": task.model, "messages": [*map(_with_both_names, task.messages)]}
        optional = {"tools": task.tools, **self._template_options(task)}
        answer = await self.upstream.ask("/tokenize", body | _present(optional))
        ids = member(answer, "tokens", list)
        tail = await self.text_of(task.model, ids[-_TAIL_TOKENS:]) if self.format.reasoning else ""
        return Prompt(ids, tail, await self._context(answer))

    async def text_of(self, model: str, source: str | list[int]) -> str:
        return source if isinstance(source, str) else await self._detokenize(model, source)

    def _template_options(self, task: Task) -> JsonObject:
        return {
            "chat_template_kwargs": task.template_variables,
            "reasoning_effort": task.reasoning_effort,
        }

    async def _detokenize(self, model: str, ids: list[int]) -> str:
        raise NotImplementedError


class Vllm(_RendersIds):
    def body(self, task: Task, prompt: Prompt, grammar: Grammar | None) -> JsonObject:
        return super().body(task, prompt, grammar) | _exact_text(prompt)

    def _template_options(self, task: Task) -> JsonObject:
        # Up to 0.34, `/tokenize` ignores `reasoning_effort` unless it is a template variable.
        return super()._template_options(task) | {"chat_template_kwargs": _variables(task)}

    async def _detokenize(self, model: str, ids: list[int]) -> str:
        answer = await self.upstream.ask("/detokenize", {"model": model, "tokens": ids})
        return member(answer, "prompt", str)

    async def _context(self, tokenized: JsonObject) -> int | None:
        return member(tokenized, "max_model_len", int)


class Sglang(_RendersIds):
    _limit: int | None = None
    _limit_expires = 0.0

    def body(self, task: Task, prompt: Prompt, grammar: Grammar | None) -> JsonObject:
        body = super().body(task, prompt, grammar)
        if body.get("top_k") == 0:
            body["top_k"] = -1
        return body

    async def _detokenize(self, model: str, ids: list[int]) -> str:
        body = {"model": model, "tokens": ids, "skip_special_tokens": False}
        return member(await self.upstream.ask("/detokenize", body), "text", str)

    async def _context(self, tokenized: JsonObject) -> int | None:
        # `/tokenize` gives the tokenizer's limit. The server's is lower if its cache is small.
        if time.monotonic() > self._limit_expires:
            with suppress(GatewayError):
                info = await self.upstream.ask("/server_info")
                self._limit = member(info, "max_req_input_len", int) - _draft_tokens(info)
            self._limit_expires = time.monotonic() + 60
        return self._limit


class Trtllm(Backend):
    renders = False

    async def encode(self, model: str, text: str, *, lacks_bos: bool = False) -> Prompt:
        return Prompt(text, text, lacks_bos=lacks_bos)

    def body(self, task: Task, prompt: Prompt, grammar: Grammar | None) -> JsonObject:
        body = super().body(task, prompt, grammar) | _exact_text(prompt)
        if task.max_tokens is None:
            del body["max_tokens"]
        if body.get("top_k") == -1:
            body["top_k"] = 0
        return body


class LlamaCpp(Backend):
    dialect = "gbnf"

    async def render(self, task: Task) -> Prompt:
        optional = {"tools": task.tools, "chat_template_kwargs": _variables(task)}
        # The tools are still shown, but it builds no grammar, which fails on many schemas.
        body = {"model": task.model, "messages": task.messages, "tool_choice": "none"}
        answer = await self.upstream.ask("/apply-template", body | _present(optional))
        text = member(answer, "prompt", str)
        return Prompt(text, text)

    def body(self, task: Task, prompt: Prompt, grammar: Grammar | None) -> JsonObject:
        sampling = dict(task.sampling)
        if "repetition_penalty" in sampling:
            sampling["repeat_penalty"] = sampling.pop("repetition_penalty")
        return {
            "model": task.model,
            "prompt": prompt.source,
            "stream": True,
            "preserved_tokens": output_markers(self.format),
            "n_predict": task.max_tokens or -1,
            # The last event would otherwise repeat the prompt and the grammar.
            "response_fields": _LLAMA_FIELDS,
            **sampling,
            **({"grammar": grammar.gbnf()} if grammar else {}),
        }

    async def generate(
        self, body: JsonObject, cleanup: AsyncExitStack
    ) -> AsyncIterator[JsonObject]:
        """`/completion` tells a stop sequence from the end of the turn, but routers may hide it."""
        try:
            return await cleanup.enter_async_context(self.upstream.stream("/completion", body))
        except GatewayError as error:
            if error.status != 404:
                raise
        return await super().generate(body, cleanup)

    def read(self, event: JsonObject) -> Piece:
        if "choices" in event:
            return super().read(event)
        text = member(event, "content", str)
        if not event.get("stop"):
            return Piece(text)
        ending = _LLAMA_ENDINGS.get(member(event, "stop_type", str))
        if ending is None:
            raise backend_failed("stopped without a reason")
        read, written = event.get("tokens_evaluated"), event.get("tokens_predicted")
        return Piece(text, ending, {"prompt_tokens": read, "completion_tokens": written})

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


def _variables(task: Task) -> JsonObject:
    if not (effort := task.reasoning_effort):
        return task.template_variables
    return {
        "reasoning_effort": effort,
        "enable_thinking": effort != "none",
    } | task.template_variables


def _draft_tokens(info: JsonObject) -> int:
    """What speculative decoding reserves. SGLang 0.5 counts it against `max_tokens`."""
    names = ("speculative_eagle_topk", "speculative_num_steps", "speculative_num_draft_tokens")
    width, steps, drafts = (n if isinstance(n := info.get(name), int) else 0 for name in names)
    return max(width * steps, drafts)


def _present(fields: JsonObject) -> JsonObject:
    return {name: value for name, value in fields.items() if value}


def _with_both_names(message: JsonObject) -> JsonObject:
    """vLLM reads `reasoning`, and SGLang `reasoning_content`."""
    return message | _present({"reasoning": message.get("reasoning_content")})


def _room(prompt: Prompt) -> int:
    """vLLM and SGLang stop at 16 tokens unless given a number, which must fit the context."""
    if prompt.context is None:
        return FALLBACK_MAX_TOKENS
    return max(1, prompt.context - len(prompt.source))


def _ending(choice: JsonObject) -> Ending | None:
    match choice.get("finish_reason"):
        case None:
            return None
        case "length" | "repetition":
            return "length"
        case "stop":  # a stop sequence is named by its text, a stop token by its id
            matched = choice.get("stop_reason") or choice.get("matched_stop")
            return "stop_sequence" if isinstance(matched, str) else "stop"
        case reason:
            raise backend_failed(f"gave up on the request: {str(reason)[:100]!r}")
