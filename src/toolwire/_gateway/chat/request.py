"""A task as a request to a chat route."""

from typing import NamedTuple

from ..._core.description import Format
from ..._core.events import ToolCall, Turn
from ..._core.markers import markers_of
from ..._protocols.chat import DetailedTurn
from ..raw.dialects import BACKENDS
from ..requests.conversation import joined, without_media
from ..task import JsonObject, Task
from ..turn.constraint import Constraint
from .markup import with_reasoning
from .providers import CONTINUE, Provider, reasoning_fields

OWN_FIELDS = frozenset({"provider"}).union(*[kind.own_fields for kind in BACKENDS.values()])

REFUSALS = ("backend_rejected", "backend_error", "not_found")


class Dialect(NamedTuple):
    """What is known of one model's chat route."""

    provider: Provider
    format: Format
    reasoning_field: str
    """The one in which its reasoning comes, and so goes back. It may be `content`."""


def chat_body(task: Task, constraint: Constraint, dialect: Dialect) -> JsonObject:
    """Only what the client set is sent, since some providers refuse fields that they lack."""
    body = {
        "model": task.model,
        "messages": _messages(task, dialect),
        "stream": True,
        "stream_options": {"include_usage": True},
        **{name: value for name, value in task.extras.items() if name in OWN_FIELDS},
        **task.sampling,
        "max_tokens": task.max_tokens or dialect.provider.max_tokens,
        "response_format": _response_format(task.answer_schema),
        **reasoning_fields(task, dialect.provider),
        **(_tools(constraint) if task.tools else {}),
        **(CONTINUE if task.continues else {}),
        **task.chat_fields,
    }
    return {name: value for name, value in body.items() if value is not None}


def _tools(constraint: Constraint) -> JsonObject:
    task, choice = constraint.task, constraint.choice
    fields: JsonObject = {"tools": constraint.allowed_tools() or task.tools}
    if choice.mode == "required" and len(choice.names) == 1 and task.tool_choice != "required":
        fields["tool_choice"] = {"type": "function", "function": {"name": choice.names[0]}}
    elif choice.mode != "auto":
        fields["tool_choice"] = choice.mode
    if not task.parallel_tool_calls:
        fields["parallel_tool_calls"] = False
    return fields


def _response_format(schema: JsonObject | None) -> JsonObject | None:
    if schema is None:
        return None
    if schema == {"type": "object"}:
        return {"type": "json_object"}
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


def _messages(task: Task, dialect: Dialect) -> list[JsonObject]:
    """In chat a tool's result is text, so its images follow the results in a user's message."""
    messages = task.messages
    sent: list[JsonObject] = []
    images: list[JsonObject] = []
    for position, given in enumerate(messages, 1):
        message = _with_reasoning(given, task.past_reasoning.get(position - 1, {}), dialect)
        if message["role"] == "developer":
            message["role"] = "system"
        if message["role"] == "tool" and isinstance(parts := message["content"], list):
            images += [part for part in parts if part["type"] != "text"]
            message["content"] = without_media(parts, "[An image, which follows the results.]")
        sent.append(message)
        if images and (position == len(messages) or messages[position]["role"] != "tool"):
            sent.append({"role": "user", "content": joined(["The tools' images:", *images])})
            images = []
    return sent


def _with_reasoning(given: JsonObject, own: JsonObject, dialect: Dialect) -> JsonObject:
    """The message with its reasoning in the shape in which that came. `own` is the client's."""
    message, field = dict(given), dialect.reasoning_field
    if not (text := message.pop("reasoning_content", None)) or "reasoning_content" in own:
        return message | own
    if field == "reasoning_details":
        message[field] = [{"type": "reasoning.text", "text": text}]
    elif field != "content":
        message[field] = text
    elif isinstance(message[field], str) and not own:
        opener, closer = markers_of(with_reasoning(dialect.format)).reasoning[0]
        message[field] = opener + text + closer + message[field]
    return message | own


def feedback(
    turn: Turn, invalid: dict[int, str], faults: list[str], good: list[ToolCall]
) -> list[JsonObject]:
    """The model's turn with the calls that failed, and why they did."""
    request = "Make the call again, correctly."
    if good:
        others = "; ".join(f"{call.name} {call.arguments[:200]}" for call in good)
        request += f" Do not repeat these calls, which will be run: {others}"
    failed = [turn.tool_calls[position] for position in invalid]
    said = Turn(turn.reasoning, turn.content or "", failed).to_openai()
    if isinstance(turn, DetailedTurn):
        said["reasoning_details"] = turn.details
    replies: list[JsonObject] = [
        {"role": "tool", "tool_call_id": call.id, "content": f"Error: {reason}."}
        for call, reason in zip(failed, invalid.values(), strict=True)
    ] or [{"role": "user", "content": ""}]
    lines = [replies[-1]["content"], *[f"Error: {fault}." for fault in faults], request]
    replies[-1]["content"] = "\n".join(lines).strip()
    return [said, *replies] if turn.reasoning or turn.content or failed else replies
