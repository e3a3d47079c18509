"""A request to a chat route, as Ollama's `/api/chat` takes it."""

from ..errors import GatewayError
from ..json_bytes import Raw, dump
from ..task import JsonObject
from .schemas import inlined

OWN_FIELDS = frozenset({"repeat_penalty", "repeat_last_n", "typical_p"})

_SAME = ("temperature", "top_p", "top_k", "min_p", "seed", "stop", *sorted(OWN_FIELDS))
_OPTIONS = {
    **{name: name for name in (*_SAME, "presence_penalty", "frequency_penalty")},
    "repetition_penalty": "repeat_penalty",
    "max_tokens": "num_predict",
    "max_completion_tokens": "num_predict",
}
_PASSED = ("model", "tools", "logprobs", "top_logprobs")
_READ_ELSEWHERE = (
    "messages", "stream", "stream_options", "tool_choice", "parallel_tool_calls", "n",
    "reasoning_effort", "continue_final_message", "add_generation_prompt",
)  # fmt: skip
_LEVELS = {"minimal": "low", "low": "low", "medium": "medium"}  # any other is "high"


def native_body(body: JsonObject) -> tuple[JsonObject, list[str]]:
    """The request, and the fields that have no place in it. The Modelfile fills in the options."""
    rest = {name: value for name, value in body.items() if name not in _READ_ELSEWHERE}
    native = {name: rest.pop(name) for name in _PASSED if name in rest}
    native |= {
        "messages": _messages(body["messages"]),
        "options": {own: rest.pop(name) for name, own in _OPTIONS.items() if name in rest},
        "stream": True,
        # Otherwise it drops the oldest messages, or the oldest tokens, and answers all the same.
        "truncate": False,
        "shift": False,
    }
    variables = dict(rest.pop("chat_template_kwargs", {}))
    think = variables.pop("enable_thinking", None)
    if (effort := body.get("reasoning_effort")) and think is not False:
        think = effort != "none" and _LEVELS.get(effort, "high")
    if isinstance(think, bool | str):
        native["think"] = think
    match rest.get("response_format"):
        case {"type": "json_object"}:
            native["format"] = "json"
        case {"json_schema": {"schema": schema}}:
            native["format"] = schema
    if "format" in native:
        del rest["response_format"]
    return native, [*rest, *(["chat_template_kwargs"] if variables else [])]


def call_schema(tools: list[JsonObject]) -> JsonObject:
    """For an answer that is one call, in JSON. That is the only grammar that Ollama takes."""
    calls = []
    for function in (tool["function"] for tool in tools):
        arguments = inlined(function.get("parameters", {}))
        if b'"$ref"' in dump(arguments):  # it would start from another root here
            arguments = {}
        members = {
            "name": {"enum": [function["name"]]},
            "arguments": {"type": "object"} | arguments,
        }
        calls.append({"type": "object", "properties": members, "required": [*members]})
    return {"anyOf": calls}


def _messages(messages: list[JsonObject]) -> list[JsonObject]:
    names: dict[str, str] = {}
    sent = []
    for message in messages:
        native = {"role": message["role"], "content": message["content"]}
        if isinstance(parts := message["content"], list):
            native["content"] = "\n".join(part["text"] for part in parts if "text" in part)
            native["images"] = [_base64(part) for part in parts if "text" not in part]
        if thinking := message.get("reasoning_content"):
            native["thinking"] = thinking
        if calls := message.get("tool_calls"):
            native["tool_calls"] = [*map(_call, calls)]
            names |= {call["id"]: call["function"]["name"] for call in calls}
        if (id := message.get("tool_call_id")) is not None:
            native |= {"tool_call_id": id, "tool_name": message.get("name") or names.get(id, "")}
        sent.append(native)
    return sent


def _call(call: JsonObject) -> JsonObject:
    arguments = Raw(call["function"]["arguments"].encode(errors="backslashreplace"))
    return {"id": call["id"], "function": call["function"] | {"arguments": arguments}}


def _base64(part: JsonObject) -> str:
    match part:
        case {"image_url": {"url": str() as url}} if url.startswith("data:") and ";base64," in url:
            return url.partition(";base64,")[2]
        case {"input_audio": {"data": str() as data}}:
            return data
    raise GatewayError(400, "backend_rejected", "Ollama takes images and audio only in base64")
