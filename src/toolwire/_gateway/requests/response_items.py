"""The items and tools of a Responses request, added to a conversation."""

import re
from typing import Any, Literal

from pydantic import Field

from ..errors import invalid
from ..task import JsonObject
from .conversation import Conversation, CustomTool, Function, full_name, left_out
from .fields import MAX_TOOLS, Fields, read_fields

NO_STATE = "the gateway keeps no state; send the whole conversation as input, with store: false"

_SEARCH = "tool_search"
_FERNET_TOKEN = re.compile(r"gAAAAA[\w-]{90,}=*", re.ASCII)


class _Message(Fields):
    role: Literal["system", "developer", "user", "assistant"]
    content: Any = None


class _AgentMessage(Fields):
    content: list[Any] | str = ""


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


class Tools(Fields):
    tools: list[Any] = Field(default=[], max_length=MAX_TOOLS)


class _Namespace(Tools):
    name: str = Field(min_length=1)
    description: str = ""


class _Search(Tools):
    """A search for tools, or what it found. One that OpenAI ran has no `call_id`."""

    call_id: str
    arguments: Any = ""


def add_item(conversation: Conversation, path: str, item: object) -> None:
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
        case "agent_message":
            parts, place = read_fields(_AgentMessage, item, path).content, f"{path}.content"
            if isinstance(parts, list):
                parts = [_readable(conversation, place, part) for part in parts]
            conversation.add("user", conversation.content(place, parts))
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
        case "tool_search_call" if item.get("call_id"):
            search = read_fields(_Search, item, path)
            past = conversation.call(path, search.call_id, _SEARCH, search.arguments)
            conversation.add_to_turn("tool_calls", past)
        case "tool_search_output" if item.get("call_id"):
            search = read_fields(_Search, item, path)
            names = add_tools(conversation, f"{path}.tools", search.tools)
            found = "\n".join(f"The tool {name} is available." for name in names)
            conversation.add_result(search.call_id, found or "No tool was found.")
        case "additional_tools" | "tool_search_output":
            add_tools(conversation, f"{path}.tools", read_fields(Tools, item, path).tools)
        case "item_reference":
            raise invalid(path, f"an item_reference cannot be resolved: {NO_STATE}")
        case kind:
            conversation.warn(path, f"an item of type {kind!r:.50} was left out")


def _readable(conversation: Conversation, path: str, part: object) -> object:
    """Codex passes a task on as `encrypted_content`. Only OpenAI's own models encrypt it."""
    match part:
        case {"type": "encrypted_content", "encrypted_content": str() as text}:
            if _FERNET_TOKEN.fullmatch(text):
                conversation.warn(path, "an encrypted message was left out")
                text = left_out("an encrypted message")
            return {"type": "input_text", "text": text}
    return part


def add_tools(
    conversation: Conversation, path: str, tools: list[Any], within: _Namespace | None = None
) -> list[str]:
    """Gives the names by which the model knows them."""
    namespace = within.name if within else None
    names = []
    for position, tool in enumerate(tools):
        place = f"{path}[{position}]"
        match tool:
            case {"type": "function"}:
                function = read_fields(Function, _described(tool, within), place)
                conversation.add_function(function, namespace)
                names.append(full_name(function.name, namespace))
            case {"type": "custom"}:
                custom = read_fields(CustomTool, _described(tool, within), place)
                conversation.add_custom_tool(custom, namespace)
                names.append(full_name(custom.name, namespace))
            case {"type": "tool_search", "execution": "client"}:
                search = read_fields(Function, tool | {"name": _SEARCH}, place)
                conversation.add_function(search, is_search=True)
            case {"type": "namespace"} if within is None:
                group = read_fields(_Namespace, tool, place)
                names += add_tools(conversation, f"{place}.tools", group.tools, group)
            case {"type": str() as kind}:
                conversation.skip_tool(place, kind)
            case _:
                raise invalid(f"{place}.type", "field required")
    return names


def _described(tool: JsonObject, within: _Namespace | None) -> JsonObject:
    """A template has no place for a namespace's description, so its first tool carries it."""
    if within is None or not within.description or tool is not within.tools[0]:
        return tool
    about = f"About the tools of {within.name}: {within.description}"
    return {**tool, "description": f"{tool.get('description') or ''}\n\n{about}".lstrip()}
