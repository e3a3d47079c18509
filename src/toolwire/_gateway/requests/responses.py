"""OpenAI's Responses, without state."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from ..._core.events import Event
from ..._core.items import new_id
from ..._protocols.encoder import Outcome
from ..._protocols.responses import ResponsesEncoder
from ..choices import ChoiceEvents, Outcomes
from ..errors import GatewayError, invalid
from ..json_bytes import Raw, dump
from ..task import JsonObject
from .conversation import Conversation, CustomTool, Function, answer_schema, full_name
from .fields import MAX_TOOLS, Fields, read_body, read_fields
from .protocol import OpenFields, Protocol, Request

_NO_STATE = "the gateway keeps no state; send the whole conversation as input, with store: false"
_ECHOED = {
    "instructions", "tools", "tool_choice", "parallel_tool_calls", "max_output_tokens",
    "temperature", "top_p", "metadata",
}  # fmt: skip


class _Message(Fields):
    role: Literal["system", "developer", "user", "assistant"]
    content: Any = None


class _Reasoning(Fields):
    content: Any = None
    summary: Any = None
    encrypted_content: str = ""


class _Call(Fields):
    call_id: str
    name: str
    namespace: str | None = None
    arguments: Any = ""
    input: str = ""


class _Output(Fields):
    call_id: str
    output: Any = None


class _Tools(Fields):
    tools: list[Any] = Field(default=[], max_length=MAX_TOOLS)


class _Namespace(_Tools):
    name: str = Field(min_length=1)
    description: str = ""


class _ReasoningOptions(OpenFields):
    effort: str | None = None


class _TextOptions(OpenFields):
    format: JsonObject | None = None


def _items(input: object) -> object:
    return [{"role": "user", "content": input}] if isinstance(input, str) else input


class ResponsesRequest(Request, _Tools):
    refused: ClassVar = dict.fromkeys(
        ("previous_response_id", "conversation", "prompt", "background"), _NO_STATE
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


class ResponsesProtocol(Protocol):
    encoder: ResponsesEncoder

    def __init__(self, body: bytes, *, keeps_images: bool = False) -> None:
        request, was_mended = read_body(ResponsesRequest, body)
        conversation = Conversation(body, was_mended, keeps_images)
        if not request.input and not request.instructions:
            raise invalid("input", "field required")
        if request.store:
            conversation.warn("store", "nothing is stored")
        _add_tools(conversation, "tools", request.tools)
        conversation.may_redefine = True
        if request.instructions:
            conversation.add("system", request.instructions)
        for position, item in enumerate(request.input):
            _add_item(conversation, f"input[{position}]", item)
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
        echo = {name: Raw(dump(value)) for name, value in request if name in _ECHOED}
        self.id = new_id("resp_")
        self.encoder = ResponsesEncoder(
            request.model, self.id, {**echo, "store": False}, self.task.aliases
        )

    def whole(self, outcome: Outcome) -> bytes:
        response = self.encoder.whole(outcome)
        if isinstance(outcome, Outcomes):
            for item in response["output"]:
                if item["type"] == "message":
                    item["content"][0]["logprobs"] = outcome.choices[0][1]
                    break
        return dump(response)

    def last_events(self, events: list[Event], outcome: Outcome) -> bytes:
        return self.frame(self._with_logprobs(self.encoder.finish(events, outcome)))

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
            return self.frame(self.encoder.fail(error.code, str(error)))
        kind = "invalid_prompt" if error.status < 500 else "server_error"
        kind = "rate_limit_exceeded" if error.code == "backend_busy" else kind
        return self.frame(self.encoder.fail(kind, f"{error.code}: {error}"))

    def streams_error(self, error: GatewayError) -> bool:
        """Codex knows a full context only from `response.failed`."""
        return self.task.stream and error.code == "context_length_exceeded"


def _add_item(conversation: Conversation, path: str, item: object) -> None:
    if not isinstance(item, dict):
        raise invalid(path, "expected an object")
    match item.get("type") or ("item_reference" if item.keys() == {"id"} else "message"):
        case "message":
            message = read_fields(_Message, item, path)
            read = conversation.content if message.role == "user" else conversation.text
            content = read(f"{path}.content", message.content)
            if message.role == "assistant":
                conversation.add_to_turn("content", content)
            else:
                conversation.add(message.role, content)
        case "reasoning":
            reasoning = read_fields(_Reasoning, item, path)
            text = conversation.text(path, reasoning.content or reasoning.summary)
            conversation.add_to_turn("reasoning_content", text)
            if reasoning.encrypted_content and not reasoning.content:
                conversation.warn(path, "encrypted reasoning was left out")
        case "function_call" | "custom_tool_call" as kind:
            call = read_fields(_Call, item, path)
            name = full_name(call.name, call.namespace)
            arguments = call.arguments if kind == "function_call" else {"input": call.input}
            conversation.add_to_turn(
                "tool_calls", conversation.call(path, call.call_id, name, arguments)
            )
        case "function_call_output" | "custom_tool_call_output":
            result = read_fields(_Output, item, path)
            conversation.add_result(
                result.call_id, conversation.content(f"{path}.output", result.output)
            )
        case "additional_tools" | "tool_search_output":
            _add_tools(conversation, f"{path}.tools", read_fields(_Tools, item, path).tools)
        case "item_reference":
            raise invalid(path, f"an item_reference cannot be resolved: {_NO_STATE}")
        case kind:
            conversation.warn(path, f"an item of type {kind!r:.50} was left out")


def _add_tools(
    conversation: Conversation, path: str, tools: list[Any], within: _Namespace | None = None
) -> None:
    namespace = within.name if within else None
    for position, tool in enumerate(tools):
        place = f"{path}[{position}]"
        match tool:
            case {"type": "function"}:
                function = read_fields(Function, _described(tool, within), place)
                conversation.add_function(function, namespace)
            case {"type": "custom"}:
                custom = read_fields(CustomTool, _described(tool, within), place)
                conversation.add_custom_tool(custom, namespace)
            case {"type": "namespace"} if within is None:
                group = read_fields(_Namespace, tool, place)
                _add_tools(conversation, f"{place}.tools", group.tools, group)
            case {"type": str() as kind}:
                conversation.skip_tool(place, kind)
            case _:
                raise invalid(f"{place}.type", "field required")


def _described(tool: JsonObject, within: _Namespace | None) -> JsonObject:
    """A template has no place for a namespace's description, so its first tool carries it."""
    if within is None or not within.description or tool is not within.tools[0]:
        return tool
    about = f"About the tools of {within.name}: {within.description}"
    return {**tool, "description": f"{tool.get('description') or ''}\n\n{about}".lstrip()}


def _with_full_names(choice: Any) -> Any:
    match choice:
        case {"tools": list() as tools}:
            return choice | {"tools": [*map(_with_full_names, tools)]}
        case {"name": str() as name, "namespace": str() as namespace}:
            return choice | {"name": full_name(name, namespace)}
    return choice
