"""A task as a request to a chat route."""

import re
from dataclasses import replace

from ..._core.events import ToolCall, Turn
from ..errors import ContextError, GatewayError
from ..raw.backends import BACKENDS
from ..requests.conversation import joined, without_media
from ..task import JsonObject, Task
from ..turn.constraint import Constraint

OWN_FIELDS = frozenset({"provider"}).union(*[kind.own_fields for kind in BACKENDS.values()])

REFUSALS = ("backend_rejected", "backend_error", "not_found")
ABOUT_REASONING = re.compile(r"think|reasoning", re.I)

_CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}

# What an engine asks for in a refusal, and the fields with which the gateway does that work itself.
_WORKAROUNDS: dict[str, JsonObject] = {
    # vLLM, started without a parser. It still shows the tools, and calls come as markup.
    "--tool-call-parser": {"tool_choice": "none", "skip_special_tokens": False},
    "not supported with tools + stream": {"stream": False, "stream_options": None},  # llama-server
    # A server that does not know these fields may continue a last message by itself.
    **dict.fromkeys(_CONTINUE, dict.fromkeys(_CONTINUE)),
}


def chat_body(task: Task, constraint: Constraint, reasoning_field: str) -> JsonObject:
    """Only what the client set is sent, since some providers refuse fields that they lack."""
    variables = task.template_variables
    if task.reasons is not None:
        variables = {"enable_thinking": task.reasons} | variables
    optional = {
        "max_tokens": task.max_tokens,
        "reasoning_effort": "none" if task.reasons is False else task.reasoning_effort,
        "chat_template_kwargs": variables,
        "response_format": _response_format(task.answer_schema),
    }
    body = {
        "model": task.model,
        "messages": _messages(task.messages, reasoning_field),
        "stream": True,
        "stream_options": {"include_usage": True},
        **{name: value for name, value in task.extras.items() if name in OWN_FIELDS},
        **task.sampling,
        **{name: value for name, value in optional.items() if value},
        **(_tools(constraint) if task.tools else {}),
        **(_CONTINUE if task.continues else {}),
        **task.chat_fields,
    }
    return {name: value for name, value in body.items() if value is not None}


def without_refused(task: Task, error: GatewayError) -> tuple[Task, str] | None:
    """The task without what the backend has refused, and a warning if anything is lost."""
    if isinstance(error, ContextError):
        return task.with_lower_limit(error.room or 0)
    if error.code not in REFUSALS:
        return None
    reason = str(error)
    for words, fields in _WORKAROUNDS.items():
        if words in reason and (changed := task.chat_fields | fields) != task.chat_fields:
            return replace(task, chat_fields=changed), ""
    plain = replace(
        task,
        reasons=None,
        reasoning_effort=None,
        messages=[{k: v for k, v in m.items() if k != "reasoning_content"} for m in task.messages],
    )
    if plain != task and (ABOUT_REASONING.search(reason) or "chat_template_kwargs" in reason):
        return plain, "the backend refuses the fields for reasoning, so they were left out"
    return None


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


def _messages(messages: list[JsonObject], reasoning_field: str) -> list[JsonObject]:
    """In chat a tool's result is text, so its images follow the results in a user's message."""
    sent: list[JsonObject] = []
    images: list[JsonObject] = []
    for position, given in enumerate(messages, 1):
        message = {reasoning_field if k == "reasoning_content" else k: v for k, v in given.items()}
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
    replies: list[JsonObject] = [
        {"role": "tool", "tool_call_id": call.id, "content": f"Error: {reason}."}
        for call, reason in zip(failed, invalid.values(), strict=True)
    ] or [{"role": "user", "content": ""}]
    lines = [replies[-1]["content"], *[f"Error: {fault}." for fault in faults], request]
    replies[-1]["content"] = "\n".join(lines).strip()
    return [said, *replies] if turn.reasoning or turn.content or failed else replies
