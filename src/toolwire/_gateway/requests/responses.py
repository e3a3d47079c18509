"""OpenAI's Responses, without state."""

from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from ..._core.events import Event
from ..._core.items import new_id
from ..._protocols.encoder import Outcome
from ..._protocols.responses import ResponsesEncoder
from ..choices import ChoiceEvents, Outcomes
from ..errors import GatewayError, invalid
from ..json_bytes import Raw, dump
from ..task import JsonObject
from .conversation import Conversation, answer_schema, full_name
from .fields import read_body
from .protocol import OpenFields, Protocol, Request
from .response_items import NO_STATE, Tools, add_item, add_tools

_DONE = b"data: [DONE]\n\n"
_ECHOED = {
    "instructions", "parallel_tool_calls", "max_output_tokens", "temperature", "top_p",
    "presence_penalty", "frequency_penalty", "top_logprobs", "metadata",
}  # fmt: skip

# By an object's type, the fields that a request may leave out and a response may not.
_REQUIRED: dict[str, JsonObject] = {
    "function": {"description": None, "parameters": None, "strict": None},
    "json_schema": {"name": "", "description": None, "strict": False},
}


class _ReasoningOptions(OpenFields):
    effort: str | None = None


class _TextOptions(OpenFields):
    format: JsonObject | None = None


def _items(input: object) -> object:
    return [{"role": "user", "content": input}] if isinstance(input, str) else input


class ResponsesRequest(Request, Tools):
    refused: ClassVar = dict.fromkeys(
        ("previous_response_id", "conversation", "prompt", "background"), NO_STATE
    )

    instructions: str | None = None
    input: Annotated[list[Any], BeforeValidator(_items)] = Field(default=[])
    tool_choice: Any = "auto"
    parallel_tool_calls: bool = True
    max_output_tokens: int | None = Field(default=None, ge=1)
    reasoning: _ReasoningOptions = _ReasoningOptions()
    text: _TextOptions = _TextOptions()
    metadata: JsonObject | None = None
    store: bool = False
    include: list[str] = Field(default=[])
    top_logprobs: int = Field(default=0, ge=0)

    def chat_fields(self) -> JsonObject:
        if self.top_logprobs or "message.output_text.logprobs" in self.include:
            return {"logprobs": True, "top_logprobs": self.top_logprobs}
        return {}

    def echo(self) -> JsonObject:
        """What the response repeats. Call it once the request has been found valid."""
        choice = self.tool_choice
        if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
            choice = {"mode": "auto"} | choice
        return {
            **{name: value for name, value in self if name in _ECHOED and value is not None},
            "tools": [*map(_completed, self.tools)],
            "tool_choice": choice,
            "text": {"format": _completed(self.text.format or {"type": "text"})},
            "reasoning": {"effort": self.reasoning.effort, "summary": None},
        }


class ResponsesProtocol(Protocol):
    encoder: ResponsesEncoder

    def __init__(self, body: bytes) -> None:
        request, was_mended = read_body(ResponsesRequest, body)
        conversation = Conversation(body, was_mended)
        if not request.input and not request.instructions:
            raise invalid("input", "field required")
        if request.store:
            conversation.warn("store", "nothing is stored", "not_stored")
        add_tools(conversation, "tools", request.tools)
        conversation.may_redefine = True
        if request.instructions:
            conversation.add("system", request.instructions)
        for position, item in enumerate(request.input):
            add_item(conversation, f"input[{position}]", item)
        self.task = conversation.task(
            tool_choice=_with_full_names(request.tool_choice),
            parallel_tool_calls=request.parallel_tool_calls,
            answer_schema=answer_schema("text.format", request.text.format),
            max_tokens=request.max_output_tokens,
            reasoning_effort=request.reasoning.effort,
            chat_fields=request.chat_fields(),
            **request.common(),
        )
        self._logprobs: list[JsonObject] = []
        self._unsent_logprobs: list[JsonObject] = []
        # Printed once, since every keep-alive repeats them.
        echo = {name: Raw(dump(value)) for name, value in request.echo().items()}
        self.id = new_id("resp_")
        self.encoder = ResponsesEncoder(request.model, self.id, echo, self.task.aliases)
        self.unset_sampling = frozenset({"temperature", "top_p"}.difference(echo))

    def state_sampling(self, defaults: JsonObject) -> None:
        for name in self.unset_sampling:
            if isinstance(value := defaults.get(name), int | float):
                self.encoder.header[name] = round(value, 6)  # it may have been a float32

    def whole(self, outcome: Outcome) -> bytes:
        response = self.encoder.whole(outcome)
        if isinstance(outcome, Outcomes):
            for item in response["output"]:
                if item["type"] == "message":
                    item["content"][0]["logprobs"] = outcome.choices[0][1]
                    break
        return dump(response)

    def last_events(self, events: list[Event], outcome: Outcome) -> bytes:
        return self.frame(self._with_logprobs(self.encoder.finish(events, outcome))) + _DONE

    def _choice_events(self, events: ChoiceEvents) -> list[JsonObject]:
        self._unsent_logprobs += events.logprobs
        return self._with_logprobs(self.encoder.encode(events))

    def _with_logprobs(self, chunks: list[JsonObject]) -> list[JsonObject]:
        """Only the answer's text has a place for them, so they come with its next event."""
        for chunk in chunks if self.task.wants_logprobs else ():
            if chunk["type"] in ("response.output_text.delta", "response.output_text.done"):
                self._logprobs += self._unsent_logprobs
                is_delta = "delta" in chunk
                chunk["logprobs"] = self._unsent_logprobs if is_delta else self._logprobs
                self._unsent_logprobs = []
            elif chunk["type"] == "response.content_part.done" and "annotations" in chunk["part"]:
                chunk["part"]["logprobs"], self._logprobs = self._logprobs, []
        return chunks

    def failure(self, error: GatewayError) -> bytes:
        """With the codes by which Codex decides to compact, to wait, to give up or to retry."""
        if error.code == "context_length_exceeded":
            return self.frame(self.encoder.fail(error.code, str(error))) + _DONE
        kind = "invalid_prompt" if error.status < 500 else "server_error"
        kind = "rate_limit_exceeded" if error.code == "backend_busy" else kind
        return self.frame(self.encoder.fail(kind, f"{error.code}: {error}")) + _DONE

    def streams_error(self, error: GatewayError) -> bool:
        """Codex knows a full context only from `response.failed`."""
        return self.task.stream and error.code == "context_length_exceeded"


def _completed(declared: JsonObject) -> JsonObject:
    required = _REQUIRED.get(declared["type"], {})
    return declared | {
        name: value for name, value in required.items() if declared.get(name) is None
    }


def _with_full_names(choice: Any) -> Any:
    match choice:
        case {"tools": list() as tools}:
            return choice | {"tools": [*map(_with_full_names, tools)]}
        case {"name": str() as name, "namespace": str() as namespace}:
            return choice | {"name": full_name(name, namespace)}
    return choice
