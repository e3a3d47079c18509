"""OpenAI's chat completions."""

from collections.abc import Iterable
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from ..._core.events import Event
from ..._core.items import new_id
from ..._protocols.chat import ChatEncoder
from ..._protocols.encoder import Outcome
from ..choices import ChoiceEvents, Outcomes
from ..errors import GatewayError, invalid
from ..json_bytes import dump
from ..task import JsonObject
from .conversation import Conversation, CustomTool, Function, answer_schema
from .fields import MAX_TOOLS, Fields, only, read_body
from .protocol import OpenFields, Protocol, Request, StopSequences, reasons

CHAT_ROUTE_FIELDS = (
    "grammar", "json_schema", "regex", "ebnf", "structured_outputs", "structural_tag",
    "guided_json", "guided_regex", "guided_choice", "guided_grammar", "n_probs", "documents",
)  # fmt: skip
"""Fields of one engine or another, which the gateway passes to its chat route unread."""

_GRAMMAR_FORMATS = ("structural_tag", "regex", "grammar")
_UNSUPPORTED = ("audio", "echo", "prompt_logprobs", "chat_template", "use_beam_search")
_MAX_CHOICES = 128
_NO_LIMIT = -1


def _check_limit(tokens: int) -> int:
    if tokens < 1 and tokens != _NO_LIMIT:
        raise ValueError("expected at least 1, or -1 for no limit")
    return tokens


_Limit = Annotated[int, AfterValidator(_check_limit)]


class _Called(Fields):
    name: str = ""
    arguments: Any = ""
    input: str = ""


class _Call(Fields):
    id: str
    function: _Called | None = None
    custom: _Called | None = None


class _Message(OpenFields):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Any = None
    name: str = ""
    reasoning_content: str = ""
    reasoning: str = ""
    reasoning_details: Any = None
    refusal: str = ""
    tool_calls: list[_Call] = Field(default=[], fail_fast=True)
    tool_call_id: str | None = None
    function_call: _Called | None = None
    audio: Any = None

    def own_reasoning(self) -> JsonObject:
        """What providers want back, and no template should see."""
        names = {"reasoning_details"}
        if not (self.reasoning_content or self.reasoning):
            names.add("reasoning_content")
        return {name: getattr(self, name) for name in names & self.model_fields_set}


class _Tool(OpenFields):
    type: str = "function"
    function: Function | None = None
    custom: CustomTool | None = None


class _StreamOptions(OpenFields):
    include_usage: bool = False


class ChatRequest(Request):
    refused: ClassVar = {
        **dict.fromkeys(("functions", "function_call"), "use tools and tool_choice"),
        **dict.fromkeys(_UNSUPPORTED, "this field is not supported"),
        "previous_response_id": "the gateway keeps no state; send the whole conversation",
    }

    messages: list[_Message] = Field(min_length=1, fail_fast=True)
    stream_options: _StreamOptions = _StreamOptions()
    tools: list[_Tool] = Field(default=[], max_length=MAX_TOOLS, fail_fast=True)
    tool_choice: Any = "auto"
    parallel_tool_calls: bool = True
    response_format: JsonObject | None = None
    max_tokens: _Limit | None = None
    max_completion_tokens: _Limit | None = None
    stop: Annotated[
        StopSequences, BeforeValidator(lambda stop: [stop] if isinstance(stop, str) else stop)
    ] = Field(default=[])

    reasoning_effort: str | None = None
    reasoning: Any = None
    thinking: Any = None
    reasoning_split: bool | None = None
    web_search_options: Any = None

    n: int = Field(default=1, ge=1, le=_MAX_CHOICES)
    logprobs: bool = False
    top_logprobs: int | None = Field(default=None, ge=0)
    return_token_ids: bool = False
    modalities: Annotated[Any, only(["text"])] = None
    add_generation_prompt: bool = True
    continue_final_message: bool = False

    def chat_fields(self, continues: bool) -> JsonObject:
        """What raw completions may be unable to carry. They can continue a message."""
        names = {"n", "logprobs", "return_token_ids"}
        if self.logprobs or self.top_logprobs:
            names.add("top_logprobs")
        if not continues:
            names |= {"add_generation_prompt", "continue_final_message"}
        if (self.response_format or {}).get("type") in _GRAMMAR_FORMATS:
            names.add("response_format")
        if (self.max_completion_tokens or self.max_tokens) == _NO_LIMIT:
            names |= {"max_tokens", "max_completion_tokens"}
        extras = self.model_extra or {}
        given = {name: extras.get(name) for name in CHAT_ROUTE_FIELDS}
        given = {name: value for name, value in given.items() if value not in (None, False, "", [])}
        return given | self.model_dump(include=names, exclude_defaults=True)

    def reasoning_options(self) -> JsonObject:
        """From OpenAI's spelling, OpenRouter's and Anthropic's."""
        given = self.reasoning if isinstance(self.reasoning, dict) else {}
        effort, enabled = self.reasoning_effort or given.get("effort"), given.get("enabled")
        own = {name: getattr(self, name) for name in ("reasoning", "thinking", "reasoning_split")}
        own["reasoning"] = given or None
        return {
            "reasoning_fields": {name: value for name, value in own.items() if value is not None},
            "reasoning_effort": effort if isinstance(effort, str) else None,
            "reasons": enabled if isinstance(enabled, bool) else reasons(self.thinking),
        }


class ChatProtocol(Protocol):
    encoder: ChatEncoder

    def __init__(self, body: bytes, reasoning_field: str = "reasoning_content") -> None:
        request, was_mended = read_body(ChatRequest, body)
        conversation = Conversation(body, was_mended)
        for position, tool in enumerate(request.tools):
            _add_tool(conversation, f"tools[{position}]", tool)
        if request.web_search_options is not None:
            conversation.skip_tool("web_search_options", "web_search")
        for position, message in enumerate(request.messages):
            _add_message(conversation, f"messages[{position}]", message)
        if request.tool_choice == "any":
            raise invalid("tool_choice", 'in this API "any" is spelled "required"')
        continues = request.continue_final_message and conversation.ends_in_reply()
        chat_fields, common = request.chat_fields(continues), request.common(request.stop)
        for name in CHAT_ROUTE_FIELDS:
            common["extras"].pop(name, None)
        answer = None if "response_format" in chat_fields else request.response_format
        limit = request.max_completion_tokens or request.max_tokens
        self.task = conversation.task(
            continues=continues,
            tool_choice=request.tool_choice,
            parallel_tool_calls=request.parallel_tool_calls,
            answer_schema=answer_schema("response_format", answer),
            max_tokens=None if limit == _NO_LIMIT else limit,
            chat_fields=chat_fields,
            past_reasoning={
                position: own
                for position, message in enumerate(request.messages)
                if message.role == "assistant" and (own := message.own_reasoning())
            },
            **request.reasoning_options(),
            **common,
        )
        self.id = new_id("chatcmpl-")
        self._new_encoder = partial(
            ChatEncoder, request.model, self.id, reasoning_field, self.task.aliases
        )
        self.encoder = self._new_encoder()
        self._encoders: list[ChatEncoder] = []
        """One for each choice that has begun, if the task has several or their logprobs."""
        self._includes_usage = request.stream_options.include_usage

    def whole(self, outcome: Outcome) -> bytes:
        completion = self.encoder.whole(outcome)
        if isinstance(outcome, Outcomes):
            completion["choices"] = [
                self._whole_choice(index, *choice) for index, choice in enumerate(outcome.choices)
            ]
            if self.task.wants_ids:
                completion["prompt_token_ids"] = outcome.prompt_ids
                for choice, ids in zip(completion["choices"], outcome.token_ids, strict=True):
                    choice["token_ids"] = ids or None
        return dump(completion)

    def last_events(self, events: list[Event], outcome: Outcome) -> bytes:
        chunks: list[JsonObject] = []
        if isinstance(outcome, Outcomes):
            for index, (own, _) in enumerate(outcome.choices):
                chunks += self._begin_choices(index)
                chunks += _numbered(index, self._encoders[index].finish([], own))
        else:
            chunks = self.encoder.finish(events, outcome)
        if self._includes_usage:
            chunks.append(self.encoder.header | {"choices": [], "usage": outcome.usage})
        return self.frame(chunks) + b"data: [DONE]\n\n"

    def _whole_choice(self, index: int, outcome: Outcome, logprobs: list[JsonObject]) -> JsonObject:
        """The first one's diagnostics are the completion's."""
        completion = self.encoder.whole(outcome)
        choice: JsonObject = completion["choices"][0] | {"index": index}
        if logprobs:
            choice["logprobs"] = {"content": logprobs, "refusal": None}
        if index and "diagnostics" in completion:
            choice["diagnostics"] = completion["diagnostics"]
        return choice

    def _choice_events(self, events: ChoiceEvents) -> list[JsonObject]:
        begun = self._begin_choices(events.choice)
        encoder = self._encoders[events.choice]
        chunks = encoder.encode(events)
        if events.logprobs:
            chunks = chunks or encoder.keep_alive()
            chunks[-1]["choices"][0]["logprobs"] = {"content": events.logprobs, "refusal": None}
        if events.token_ids:
            chunks = chunks or encoder.keep_alive()
            chunks[-1]["choices"][0]["token_ids"] = events.token_ids
        chunks = begun + _numbered(events.choice, chunks)
        if events.prompt_ids:
            chunks = chunks or _numbered(events.choice, encoder.keep_alive())
            chunks[0]["prompt_token_ids"] = events.prompt_ids
        return chunks

    def _begin_choices(self, last: int) -> list[JsonObject]:
        """The SDK needs choices to begin in order, and counts a first chunk's logprobs twice."""
        chunks = []
        for index in range(len(self._encoders), last + 1):
            encoder = self._new_encoder() if index else self.encoder
            encoder.header = self.encoder.header
            self._encoders.append(encoder)
            chunks += _numbered(index, encoder.keep_alive())
        return chunks

    def failure(self, error: GatewayError) -> bytes:
        return self.frame([self.error_body(error)])

    @staticmethod
    def frame(chunks: Iterable[JsonObject]) -> bytes:
        return b"".join([b"data: %b\n\n" % dump(chunk) for chunk in chunks])


def _numbered(index: int, chunks: list[JsonObject]) -> list[JsonObject]:
    for chunk in chunks:
        chunk["choices"][0]["index"] = index
    return chunks


def _add_tool(conversation: Conversation, path: str, tool: _Tool) -> None:
    if tool.type == "function" and tool.function:
        conversation.add_function(tool.function)
    elif tool.type == "custom" and tool.custom:
        conversation.add_custom_tool(tool.custom)
    elif tool.type in ("function", "custom"):
        raise invalid(f"{path}.{tool.type}", "field required")
    else:
        conversation.skip_tool(path, tool.type)


def _add_message(conversation: Conversation, path: str, message: _Message) -> None:
    read = conversation.content if message.role in ("user", "tool") else conversation.text
    content = read(f"{path}.content", message.content) or message.refusal
    if message.audio is not None:
        conversation.warn(f"{path}.audio", "audio was left out")
    if message.role in ("tool", "function"):
        # In the API's first form a call has no id, and its result repeats its name.
        id = message.tool_call_id if message.role == "tool" else message.name
        if id is None:
            raise invalid(f"{path}.tool_call_id", "field required")
        conversation.add_result(id, content, name=message.name)
        return
    calls = [
        _past_call(conversation, f"{path}.tool_calls[{position}]", call)
        for position, call in enumerate(message.tool_calls)
    ]
    if old := message.function_call:
        calls.append(conversation.call(f"{path}.function_call", old.name, old.name, old.arguments))
    reasoning = message.reasoning_content or message.reasoning
    conversation.add(
        message.role, content, name=message.name, reasoning_content=reasoning, tool_calls=calls
    )


def _past_call(conversation: Conversation, path: str, call: _Call) -> JsonObject:
    if call.custom:
        return conversation.call(path, call.id, call.custom.name, {"input": call.custom.input})
    if call.function:
        return conversation.call(path, call.id, call.function.name, call.function.arguments)
    raise invalid(f"{path}.function", "field required")
