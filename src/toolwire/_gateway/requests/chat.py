"""OpenAI's chat completions."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from ..._core.events import Event
from ..._core.items import new_id
from ..._protocols.chat import ChatEncoder
from ..._protocols.encoder import Outcome
from ..errors import GatewayError, invalid
from ..json_bytes import dump
from ..task import JsonObject
from .conversation import Conversation, CustomTool, Function, answer_schema
from .fields import MAX_TOOLS, Fields, only, read_body
from .protocol import OpenFields, Protocol, Request, StopSequences, reasons

_OWN_GRAMMARS = (
    "grammar", "json_schema", "regex", "ebnf", "structured_outputs", "structural_tag",
    "guided_json", "guided_regex", "guided_choice", "guided_grammar",
)  # fmt: skip
_UNSUPPORTED = (
    "audio", "echo", "prompt_logprobs", "n_probs", "chat_template", "continue_final_message",
    "documents", "use_beam_search",
)  # fmt: skip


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
    refusal: str = ""
    tool_calls: list[_Call] = Field(default=[], fail_fast=True)
    tool_call_id: str | None = None
    function_call: _Called | None = None
    audio: Any = None


class _Tool(OpenFields):
    type: str = "function"
    function: Function | None = None
    custom: CustomTool | None = None


class _StreamOptions(OpenFields):
    include_usage: bool = False


class ChatRequest(Request):
    refused: ClassVar = {
        **dict.fromkeys(("functions", "function_call"), "use tools and tool_choice"),
        **dict.fromkeys(_OWN_GRAMMARS, "the gateway sends its own grammar; use response_format"),
        **dict.fromkeys(_UNSUPPORTED, "this field is not supported"),
        "previous_response_id": "the gateway keeps no state; send the whole conversation",
    }

    messages: list[_Message] = Field(min_length=1, fail_fast=True)
    stream_options: _StreamOptions = _StreamOptions()
    tools: list[_Tool] = Field(default=[], max_length=MAX_TOOLS, fail_fast=True)
    tool_choice: Any = "auto"
    parallel_tool_calls: bool = True
    response_format: JsonObject | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    max_completion_tokens: int | None = Field(default=None, ge=1)
    stop: Annotated[
        StopSequences, BeforeValidator(lambda stop: [stop] if isinstance(stop, str) else stop)
    ] = Field(default=[])

    reasoning_effort: str | None = None
    reasoning: Any = None
    thinking: Any = None
    web_search_options: Any = None

    n: Annotated[Any, only(1)] = 1
    logprobs: Annotated[Any, only(False)] = False
    top_logprobs: Annotated[Any, only(0)] = 0
    modalities: Annotated[Any, only(["text"])] = None
    add_generation_prompt: Annotated[Any, only(True)] = True

    def reasoning_options(self) -> JsonObject:
        """From OpenAI's spelling, OpenRouter's and Anthropic's."""
        given = self.reasoning if isinstance(self.reasoning, dict) else {}
        effort, enabled = self.reasoning_effort or given.get("effort"), given.get("enabled")
        return {
            "reasoning_effort": effort if isinstance(effort, str) else None,
            "reasons": enabled if isinstance(enabled, bool) else reasons(self.thinking),
        }


class ChatProtocol(Protocol):
    encoder: ChatEncoder

    def __init__(
        self, body: bytes, reasoning_field: str = "reasoning_content", *, keeps_images: bool = False
    ) -> None:
        request, was_mended = read_body(ChatRequest, body)
        conversation = Conversation(body, was_mended, keeps_images)
        for position, tool in enumerate(request.tools):
            _add_tool(conversation, f"tools[{position}]", tool)
        if request.web_search_options is not None:
            conversation.skip_tool("web_search_options", "web_search")
        for position, message in enumerate(request.messages):
            _add_message(conversation, f"messages[{position}]", message)
        if request.tool_choice == "any":
            raise invalid("tool_choice", 'in this API "any" is spelled "required"')
        self.task = conversation.task(
            tool_choice=request.tool_choice,
            parallel_tool_calls=request.parallel_tool_calls,
            answer_schema=answer_schema("response_format", request.response_format),
            max_tokens=request.max_completion_tokens or request.max_tokens,
            **request.reasoning_options(),
            **request.common(request.stop),
        )
        self.id = new_id("chatcmpl-")
        self.encoder = ChatEncoder(request.model, self.id, reasoning_field, self.task.aliases)
        self._includes_usage = request.stream_options.include_usage

    def last_events(self, events: list[Event], outcome: Outcome) -> bytes:
        chunks = self.encoder.finish(events, outcome)
        if self._includes_usage:
            chunks.append(self.encoder.header | {"choices": [], "usage": outcome.usage})
        return self.frame(chunks) + b"data: [DONE]\n\n"

    def keep_alive(self) -> bytes:
        return b": ping\n\n"

    def failure(self, error: GatewayError) -> bytes:
        return self.frame([self.error_body(error)])

    @staticmethod
    def frame(chunks: Iterable[JsonObject]) -> bytes:
        return b"".join([b"data: %b\n\n" % dump(chunk) for chunk in chunks])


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
