"""What every protocol provides, and the fields that they share."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Annotated, ClassVar

from pydantic import ConfigDict, Field

from ..._core.events import Event
from ..._protocols.encoder import Encoder, Outcome
from ..._templates import SPECIAL_TOKENS
from ..choices import ChoiceEvents
from ..errors import GatewayError, invalid
from ..json_bytes import dump
from ..task import JsonObject, Task
from .fields import Fields

StopSequences = list[Annotated[str, Field(min_length=1)]]

_RESERVED_VARIABLES = {
    "messages", "tools", "chat_template", "tokenize", "add_generation_prompt",
    "continue_final_message", *SPECIAL_TOKENS,
}  # fmt: skip


class Sampling(Fields):
    temperature: float | None = Field(default=None, ge=0)
    top_p: float | None = Field(default=None, ge=0, le=1)
    top_k: int | None = Field(default=None, ge=-1)
    min_p: float | None = Field(default=None, ge=0, le=1)
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    repetition_penalty: float | None = None
    seed: int | None = None
    logit_bias: dict[str, float] = Field(default={})


class OpenFields(Fields):
    """Clients add fields with each release, so those that are not known are kept as extras."""

    model_config = ConfigDict(extra="allow")


class Request(Sampling, OpenFields):
    model: str = ""
    stream: bool = False
    chat_template_kwargs: JsonObject = Field(default={})

    def common(self, stop: list[str] | None = None) -> JsonObject:
        """These fields, as a task's."""
        if reserved := _RESERVED_VARIABLES.intersection(self.chat_template_kwargs):
            raise invalid(f"chat_template_kwargs.{min(reserved)}", "this variable cannot be set")
        sampling = self.model_dump(include=set(Sampling.model_fields), exclude_defaults=True)
        return {
            "model": self.model,
            "stream": self.stream,
            "template_variables": self.chat_template_kwargs,
            "reasoning_budget": budget_in(dict(self)),
            "sampling": sampling | ({"stop": stop} if stop else {}),
            "extras": dict.fromkeys(self._unknown_inner_fields()) | (self.model_extra or {}),
        }

    def _unknown_inner_fields(self) -> Iterator[str]:
        for name, value in self:
            for inner in value if isinstance(value, list) else [value]:
                if isinstance(inner, OpenFields):
                    yield from (f"{name}.{field}" for field in inner.model_extra or ())


class Protocol:
    """One request, as read from its body, and the bytes of its response."""

    key_header: ClassVar[str | None] = None
    """A header that may hold the API key in place of `Authorization`."""

    opens_with_usage: ClassVar[bool] = False
    """Its stream's first event tells the encoder's `prompt_tokens`."""

    unset_sampling: frozenset[str] = frozenset()
    """Fields that the response must state although the request left them to the backend."""

    task: Task
    encoder: Encoder
    id: str
    """That of the response."""
    _has_begun = False

    def state_sampling(self, defaults: JsonObject) -> None:
        """Take the backend's values for `unset_sampling`."""
        raise NotImplementedError

    def whole(self, outcome: Outcome) -> bytes:
        return dump(self.encoder.whole(outcome))

    def events(self, events: list[Event]) -> bytes:
        """Without any, the start of the stream, and later a sign of life."""
        had_begun, self._has_begun = self._has_begun, True
        if isinstance(events, ChoiceEvents):
            return self.frame(self._choice_events(events))
        if had_begun and not events:
            return self.keep_alive()
        return self.frame(self.encoder.encode(events))

    def _choice_events(self, events: ChoiceEvents) -> list[JsonObject]:
        raise NotImplementedError

    def last_events(self, events: list[Event], outcome: Outcome) -> bytes:
        return self.frame(self.encoder.finish(events, outcome))

    def keep_alive(self) -> bytes:
        """An event and not a comment, which no SDK would pass on."""
        return self.frame(self.encoder.keep_alive())

    def failure(self, error: GatewayError) -> bytes:
        """The end of a stream that failed."""
        raise NotImplementedError

    def streams_error(self, error: GatewayError) -> bool:
        """Whether to begin a stream just to report this error."""
        return False

    @staticmethod
    def error_body(error: GatewayError) -> JsonObject:
        """OpenAI's. It is nested, because in a stream the SDK raises on no other shape."""
        kind = "invalid_request_error" if error.status < 500 else "server_error"
        fields = {"message": str(error), "type": kind, "param": error.param, "code": error.code}
        diagnostics = (
            {"diagnostics": [*map(asdict, error.diagnostics)]} if error.diagnostics else {}
        )
        return {"error": fields | diagnostics}

    @staticmethod
    def frame(chunks: Iterable[JsonObject]) -> bytes:
        """As server-sent events, each named by its type."""
        return b"".join(
            [b"event: %b\ndata: %b\n\n" % (c["type"].encode(), dump(c)) for c in chunks]
        )


def reasons(thinking: object) -> bool | None:
    """Anthropic's `thinking`, which chat clients send too."""
    match thinking:
        case {"type": str() as kind}:
            return kind != "disabled"
    return None


def budget_in(body: JsonObject) -> int | None:
    """For reasoning, as Anthropic, OpenRouter or llama-server spells it. Below 0 there is none."""
    match body:
        case (
            {"thinking": {"budget_tokens": int() as tokens}}
            | {"reasoning": {"max_tokens": int() as tokens}}
            | {"reasoning_budget_tokens": int() as tokens}
            | {"thinking_budget_tokens": int() as tokens}
        ) if tokens >= 0:
            return tokens
    return None
