"""OpenAI's chat completion request, read into a task."""

import json
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field
from pydantic_core import from_json

from .._core.errors import ToolError
from .._core.tools import read_tools
from .bodies import MAX_TOOLS, Fields, read_fields
from .constraint import read_choice
from .errors import invalid
from .task import JsonObject, Task
from .template import SPECIAL_TOKENS

_SAMPLING = {
    "temperature", "top_p", "top_k", "min_p", "seed", "stop", "logit_bias",
    "presence_penalty", "frequency_penalty", "repetition_penalty",
}  # fmt: skip

_RESERVED_VARIABLES = {
    "messages", "tools", "chat_template", "tokenize", "add_generation_prompt",
    "continue_final_message", *SPECIAL_TOKENS,
}  # fmt: skip


def _text(content: object) -> object:
    if not isinstance(content, list):
        return content
    texts = []
    for part in content:
        match part:
            case {"type": "text", "text": str() as text} | {"refusal": str() as text}:
                texts.append(text)
            case {"type": str() as kind} if kind != "text":
                raise ValueError(f"only text is supported, not {kind[:50]!r}")
            case _:
                raise ValueError('a part must be {"type": "text", "text": ...}')
    return "\n".join(texts)


def _arguments(arguments: object) -> object:
    if isinstance(arguments, dict):
        return json.dumps(arguments, ensure_ascii=False)
    if isinstance(arguments, str):
        if not arguments.strip():
            return "{}"
        try:
            whole = isinstance(from_json(arguments, allow_inf_nan=False), dict)
        except ValueError:
            whole = False
        if not whole:
            raise ValueError("not a JSON object; leave out a call that was cut")
    return arguments


def _only(*values: object) -> Any:
    """A field that cannot be honoured, unless it asks for nothing."""

    def check(value: object) -> object:
        if value not in values:
            raise ValueError(f"only {json.dumps(values[0])} is supported")
        return value

    return AfterValidator(check)


class _CalledFunction(Fields):
    name: str = Field(min_length=1)
    arguments: Annotated[str, BeforeValidator(_arguments)] = "{}"


class _Call(Fields):
    id: str
    type: Literal["function"] = "function"
    function: _CalledFunction


class _Message(Fields):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[str, BeforeValidator(_text)] = ""
    name: str = ""
    reasoning_content: str = ""
    reasoning: str = ""
    refusal: str = ""
    tool_calls: list[_Call] = Field(default=[], fail_fast=True)
    tool_call_id: str | None = None
    audio: Annotated[Any, _only(None)] = None
    function_call: Annotated[Any, _only(None)] = None

    def plain(self) -> JsonObject:
        """Without empty fields: templates ask whether a field is there, not whether it is set."""
        optional = {
            "name": self.name,
            "reasoning_content": self.reasoning_content or self.reasoning,
            "tool_calls": [call.model_dump() for call in self.tool_calls],
        }
        message: JsonObject = {"role": self.role, "content": self.content or self.refusal}
        if self.tool_call_id is not None:
            message["tool_call_id"] = self.tool_call_id
        return message | {name: value for name, value in optional.items() if value}


class _Function(Fields):
    name: str = Field(min_length=1)
    description: str | None = None
    parameters: JsonObject | None = None
    strict: bool | None = None


class _Tool(Fields):
    type: Literal["function"] = "function"
    function: _Function


class _StreamOptions(Fields):
    include_usage: bool = False


class ChatRequest(Fields):
    """A field that is not named here is refused, so that none is silently ignored."""

    model_config = ConfigDict(extra="forbid")

    model: str = ""
    messages: list[_Message] = Field(min_length=1, fail_fast=True)
    stream: bool = False
    stream_options: _StreamOptions = _StreamOptions()

    tools: list[_Tool] = Field(default=[], max_length=MAX_TOOLS, fail_fast=True)
    tool_choice: Any = "auto"
    parallel_tool_calls: bool = True
    response_format: JsonObject | None = None
    reasoning_effort: str | None = None
    chat_template_kwargs: JsonObject = Field(default={})

    max_tokens: int | None = Field(default=None, ge=1)
    max_completion_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0)
    top_p: float | None = Field(default=None, ge=0, le=1)
    top_k: int | None = Field(default=None, ge=-1)
    min_p: float | None = Field(default=None, ge=0, le=1)
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    repetition_penalty: float | None = None
    seed: int | None = None
    logit_bias: dict[str, float] = Field(default={})
    stop: Annotated[
        list[Annotated[str, Field(min_length=1)]],
        BeforeValidator(lambda stop: [stop] if isinstance(stop, str) else stop),
    ] = Field(default=[])

    n: Annotated[Any, _only(1)] = 1
    logprobs: Annotated[Any, _only(False)] = False
    top_logprobs: Annotated[Any, _only(0)] = 0
    modalities: Annotated[Any, _only(["text"])] = None

    # Hints and bookkeeping, which promise nothing about the answer.
    user: Any = None
    metadata: Any = None
    store: Any = None
    prediction: Any = None
    verbosity: Any = None
    service_tier: Any = None
    safety_identifier: Any = None
    prompt_cache_key: Any = None
    prompt_cache_options: Any = None
    prompt_cache_retention: Any = None

    def task(self) -> Task:
        for position, message in enumerate(self.messages):
            if message.role == "tool" and message.tool_call_id is None:
                raise invalid(f"messages[{position}].tool_call_id", "field required")
        if reserved := _RESERVED_VARIABLES.intersection(self.chat_template_kwargs):
            raise invalid(f"chat_template_kwargs.{min(reserved)}", "this variable cannot be set")
        tools = [
            {"type": "function", "function": {k: v for k, v in tool.function if v is not None}}
            for tool in self.tools
        ]
        try:
            names = set(read_tools(tools))
        except ToolError as error:
            raise invalid("tools", str(error)) from None
        return Task(
            model=self.model,
            messages=[message.plain() for message in self.messages],
            tools=tools,
            tool_choice=_tool_choice(self.tool_choice, names),
            parallel_tool_calls=self.parallel_tool_calls,
            response_format=_response_format(self.response_format),
            reasoning_effort=self.reasoning_effort,
            template_variables=self.chat_template_kwargs,
            max_tokens=self.max_completion_tokens or self.max_tokens,
            sampling=self.model_dump(include=_SAMPLING, exclude_defaults=True),
        )


def read_chat(body: bytes) -> tuple[ChatRequest, Task]:
    request = read_fields(ChatRequest, body)
    return request, request.task()


def _tool_choice(choice: Any, declared: set[str]) -> str | JsonObject:
    checked: str | JsonObject
    match choice:
        case "auto" | "none" | "required":
            checked = choice
        case {"type": "function"}:
            checked = _named(choice)
        case {"allowed_tools": {"mode": "auto" | "required" as mode, "tools": [_, *_] as tools}}:
            allowed = {"mode": mode, "tools": [*map(_named, tools)]}
            checked = {"type": "allowed_tools", "allowed_tools": allowed}
        case _:
            expected = '"auto", "none", "required", a function, or allowed_tools with some tools'
            raise invalid("tool_choice", f"expected {expected}")
    mode, names = read_choice(checked)
    if unknown := (names or set()) - declared:
        raise invalid("tool_choice", f"{min(unknown)[:100]!r} is not among the tools")
    if mode == "required" and not declared:
        raise invalid("tool_choice", "a call is required, but there are no tools")
    return checked


def _named(tool: object) -> JsonObject:
    match tool:
        case {"function": {"name": str() as name}}:
            return {"type": "function", "function": {"name": name}}
    raise invalid("tool_choice", 'expected {"type": "function", "function": {"name": ...}}')


def _response_format(response_format: JsonObject | None) -> JsonObject | None:
    match response_format:
        case None | {"type": "text"}:
            return None
        case {"type": "json_object"}:
            return {"type": "json_object"}
        case {"type": "json_schema", "json_schema": {"schema": dict()}}:
            return response_format
    expected = "text, json_object, or json_schema with json_schema.schema"
    raise invalid("response_format", f"expected the type {expected}")
