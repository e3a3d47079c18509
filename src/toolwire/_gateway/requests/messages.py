"""Anthropic's Messages."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from ..._core.items import new_id
from ..._protocols.encoder import Outcome
from ..._protocols.messages import MessagesEncoder, error_event
from ..errors import ContextError, GatewayError, invalid
from ..json_bytes import Raw, dump
from ..task import JsonObject
from .conversation import Conversation, Function, answer_schema, joined
from .fields import MAX_TOOLS, read_body, read_fields
from .protocol import OpenFields, Protocol, Request, StopSequences, reasons

# Claude Code's first system block. It differs between conversations, which defeats prefix caches.
_ATTRIBUTION = "x-anthropic-billing-header"

_ERROR_TYPES = {
    401: "authentication_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
    504: "timeout_error",
}


class _Message(OpenFields):
    role: Literal["user", "assistant", "system"]
    content: Any


class _Tool(OpenFields):
    type: str = "custom"
    name: str = ""
    description: str | None = None
    input_schema: JsonObject | None = None
    strict: bool | None = None


class _OutputConfig(OpenFields):
    effort: str | None = None
    format: JsonObject | None = None


class MessagesRequest(Request):
    refused: ClassVar = {"container": "the gateway keeps no state, and runs no code"}

    system: Any = None
    messages: list[_Message] = Field(min_length=1, fail_fast=True)
    tools: list[_Tool] = Field(default=[], max_length=MAX_TOOLS, fail_fast=True)
    tool_choice: Any = "auto"
    max_tokens: int | None = Field(default=None, ge=1)
    stop_sequences: StopSequences = Field(default=[])
    thinking: JsonObject = Field(default={})
    output_config: _OutputConfig = _OutputConfig()
    output_format: JsonObject | None = None
    mcp_servers: list[Any] = Field(default=[])


class MessagesProtocol(Protocol):
    key_header = "x-api-key"
    opens_with_usage = True
    encoder: MessagesEncoder

    def __init__(self, body: bytes) -> None:
        request, was_mended = read_body(MessagesRequest, body)
        conversation = Conversation(body, was_mended)
        common = request.common(request.stop_sequences)
        unknown = request.thinking.keys() - {"type", "budget_tokens"}
        common["extras"] |= {f"thinking.{key}": None for key in unknown}
        system = _blocks("system", request.system or [])
        match system:
            case [{"text": str() as text}, *_] if text.startswith(_ATTRIBUTION):
                rest = text.partition("\n")[2]
                system[:1] = _blocks("system", rest) if rest else []
                common["extras"][_ATTRIBUTION] = None
        if system:
            conversation.add("system", conversation.text("system", system))
        reader = _Reader(conversation, request.tools)
        for position, message in enumerate(request.messages):
            reader.add_message(f"messages[{position}].content", message)
        reader.add_tools()
        if request.mcp_servers:
            conversation.skip_tool("mcp_servers", "mcp")
        format = request.output_config.format or request.output_format
        self.task = conversation.task(
            continues=conversation.ends_in_reply(),
            tool_choice=request.tool_choice,
            answer_schema=answer_schema("output_config.format", format),
            max_tokens=request.max_tokens,
            reasons=reasons(request.thinking),
            reasoning_effort=request.output_config.effort,
            **common,
        )
        self.id = new_id("msg_")
        self.encoder = MessagesEncoder(request.model, self.id)

    def whole(self, outcome: Outcome) -> bytes:
        message = self.encoder.whole(outcome)
        blocks = [block for block in message["content"] if block["type"] == "tool_use"]
        for block, call in zip(blocks, outcome.turn.tool_calls, strict=True):
            # As the model wrote it: a float would round its numbers.
            block["input"] = Raw(call.arguments.encode(errors="backslashreplace"))
        return dump(message)

    def failure(self, error: GatewayError) -> bytes:
        return self.frame([self.error_body(error)])

    @staticmethod
    def error_body(error: GatewayError) -> JsonObject:
        message = str(error)
        if isinstance(error, ContextError):  # Claude Code compacts its history on these words
            if error.prompt and error.context:
                # The context must also hold one token of the answer.
                most = min(error.context, error.prompt - 1)
                message = f"{error.prompt} tokens > {most} maximum"
            message = f"prompt is too long: {message}"
        kind = "invalid_request_error" if error.status < 500 else "api_error"
        body = error_event(_ERROR_TYPES.get(error.status, kind), message)
        body["error"]["code"] = error.code
        return body


class _Reader:
    """Reads messages, whose system blocks may add tools and remove them."""

    def __init__(self, conversation: Conversation, tools: list[_Tool]) -> None:
        self._conversation = conversation
        self._tools = [(f"tools[{position}]", tool) for position, tool in enumerate(tools)]
        self._added: dict[str, tuple[str, _Tool]] = {}
        self._removed: set[str] = set()

    def add_message(self, path: str, message: _Message) -> None:
        conversation = self._conversation
        parts: list[str | JsonObject] = []
        for position, block in enumerate(_blocks(path, message.content)):
            if message.role == "assistant":
                self._add_output(f"{path}[{position}]", block)
            elif message.role == "user" and (image := conversation.image(block)):
                parts.append(image)
            elif (text := self._input(f"{path}[{position}]", block)) is not None:
                parts.append(text)
        if parts:  # after the results, which must follow their calls
            conversation.add(message.role, joined(parts))

    def add_tools(self) -> None:
        kept = [(path, tool) for path, tool in self._tools if tool.name not in self._added]
        for path, tool in [*kept, *self._added.values()]:
            if tool.type != "custom" and tool.input_schema is None:
                self._conversation.skip_tool(path, tool.type)
            elif tool.name not in self._removed:
                fields = dict(tool, parameters=tool.input_schema)
                self._conversation.add_function(read_fields(Function, fields, path))

    def _input(self, path: str, block: Any) -> str | None:
        match block:
            case {"type": "tool_result", "tool_use_id": str() as id}:
                result = self._conversation.content(f"{path}.content", block.get("content"))
                if block.get("is_error"):
                    is_text = isinstance(result, str)
                    result = f"Error: {result}" if is_text else joined(["Error:", *result])
                self._conversation.add_result(id, result)
            case {"type": "tool_result"}:
                raise invalid(f"{path}.tool_use_id", "field required")
            case {"type": "tool_addition", "tool": {"definition": definition}}:
                tool = read_fields(_Tool, definition, f"{path}.tool.definition")
                self._added[tool.name] = path, tool
                self._removed.discard(tool.name)
            case {"type": "tool_addition", "tool": {"name": str() as name}}:
                self._removed.discard(name)
            case {"type": "tool_removal", "tool": {"name": str() as name}}:
                self._removed.add(name)
            case _:
                return self._conversation.part(path, block)
        return None

    def _add_output(self, path: str, block: Any) -> None:
        conversation = self._conversation
        match block:
            case {"type": "thinking", "thinking": str() as text}:
                conversation.add_to_turn("reasoning_content", text)
            case {"type": "tool_use", "id": str() as id, "name": str() as name}:
                call = conversation.call(path, id, name, block.get("input", {}))
                conversation.add_to_turn("tool_calls", call)
            case {"type": "tool_use"}:
                raise invalid(path, "a tool_use block needs an id and a name")
            case {"type": "compaction", "content": str() as text}:
                conversation.add_to_turn("content", text)
            case {"type": str() as kind} if kind != "text":
                conversation.warn(path, f"a block of type {kind[:50]!r} was left out")
            case _:
                conversation.add_to_turn("content", conversation.part(path, block))


def _blocks(path: str, content: object) -> list[Any]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    if not isinstance(content, list):
        raise invalid(path, "expected a string or a list of blocks")
    return content
