"""Shapes of conversation that some chat templates refuse or drop, and what each becomes there."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple, TypeAlias

from ..task import JsonObject, Task
from ..turn.brackets import ARGUMENTS, KEY, TEXT

History: TypeAlias = list[JsonObject]

_SYSTEM_ROLES = ("system", "developer")

MARKS = ("mark1", "mark2", "mark3")
"""Words in a probe that must reach the prompt, in this order."""

QUESTION = "mark0"
"""Every probe has it. A prompt without it tells nothing about the template."""


class Rewrite(NamedTuple):
    apply: Callable[[Task], Task]
    probe: Task
    """A small conversation of that shape."""
    is_dropped: bool = False
    """Some templates drop this shape without failing, so it is always probed."""


def _each(rewrite: Callable[[History], Iterator[JsonObject]]) -> Callable[[Task], Task]:
    return lambda task: replace(task, messages=[*rewrite(task.messages)])


def _said(role: str, content: str, **fields: object) -> JsonObject:
    return {"role": role, "content": content, **fields}


def _developer_as_system(messages: History) -> Iterator[JsonObject]:
    return (m | {"role": "system"} if m["role"] == "developer" else m for m in messages)


def _leading_systems_merged(messages: History) -> Iterator[JsonObject]:
    count = _leading(messages)
    if count > 1:
        return iter([_merged(messages[:count]), *messages[count:]])
    return iter(messages)


def _late_systems_as_user(messages: History) -> Iterator[JsonObject]:
    """In place, which keeps the backend's cached prefix. Not between a call and its result."""
    count = _leading(messages)
    yield from messages[:count]
    waiting: History = []
    for message in messages[count:]:
        if message["role"] in _SYSTEM_ROLES:
            waiting.append(_as_user(message))
            continue
        if message["role"] != "tool":
            yield from waiting
            waiting = []
        yield message
    yield from waiting


def _systems_as_user(messages: History) -> Iterator[JsonObject]:
    return (_as_user(m) if m["role"] in _SYSTEM_ROLES else m for m in messages)


def _systems_as_user_in_a_loop(messages: History) -> Iterator[JsonObject]:
    """Mistral Nemo's template shows the system prompt only if the user spoke last."""
    return _systems_as_user(messages) if messages[-1]["role"] == "tool" else iter(messages)


def _stray_results_as_user(messages: History) -> Iterator[JsonObject]:
    """A client that shortens its history can keep a result and lose the call."""
    awaited: set[str] = set()
    for message in messages:
        if message["role"] == "assistant":
            awaited = {call["id"] for call in message.get("tool_calls", ())}
        is_stray = message["role"] == "tool" and message["tool_call_id"] not in awaited
        yield _as_user(message) if is_stray else message


def _one_call_at_a_time(messages: History) -> Iterator[JsonObject]:
    """Each further call of a turn moves to just before its result."""
    later: dict[str, list[JsonObject]] = {}
    for message in messages:
        if message["role"] == "assistant":
            yield from _unanswered(later)
            first, *rest = message.get("tool_calls") or [None]
            for call in rest:
                later.setdefault(call["id"], []).append(call)
            message = message | {"tool_calls": [first]} if rest else message
        elif calls := later.get(message.get("tool_call_id", "")):
            yield _said("assistant", "", tool_calls=[calls.pop(0)])
        yield message
    yield from _unanswered(later)


def _unanswered(later: dict[str, list[JsonObject]]) -> History:
    calls = [call for each in later.values() for call in each]
    later.clear()
    return [_said("assistant", "", tool_calls=[call]) for call in calls]


def _reasoning_in_content(messages: History) -> Iterator[JsonObject]:
    """gpt-oss has one place for what goes before a call."""
    for message in messages:
        if message["content"] and "reasoning_content" in message and "tool_calls" in message:
            message = dict(message)
            message["content"] = f"{message.pop('reasoning_content')}\n\n{message['content']}"
        yield message


def _user_first(messages: History) -> Iterator[JsonObject]:
    count = _leading(messages)
    if count < len(messages) and messages[count]["role"] == "user":
        return iter(messages)
    return iter([*messages[:count], _said("user", "Begin."), *messages[count:]])


def _content_before_calls(messages: History) -> Iterator[JsonObject]:
    """DeepSeek R1's templates show a message's calls only if it has no content."""
    for message in messages:
        if message["content"] and "tool_calls" in message:
            yield {name: value for name, value in message.items() if name != "tool_calls"}
            message = _said("assistant", "", tool_calls=message["tool_calls"])
        yield message


def _neighbours_merged(messages: History) -> Iterator[JsonObject]:
    for role, run in groupby(messages, key=lambda message: message["role"]):
        neighbours = [*run]
        yield from neighbours if role == "tool" else [_merged(neighbours)]


def _reply_after_results(messages: History) -> Iterator[JsonObject]:
    """Mistral's templates want the assistant to speak between a result and the user."""
    previous = None
    for message in messages:
        if (previous, message["role"]) == ("tool", "user"):
            yield _said("assistant", "...")
        previous = message["role"]
        yield message


def _tools_in_full(task: Task) -> Task:
    defaults = {"description": "", "parameters": {"type": "object", "properties": {}}}
    tools = [
        tool | {"function": tool["function"] | defaults | tool["function"]} for tool in task.tools
    ]
    return replace(task, tools=tools)


def as_transcript(task: Task) -> Task:
    """The last resort: all but the system prompt as one message of the user's."""
    count = _leading(task.messages)
    parts = []
    for message in task.messages[count:]:
        calls = [call["function"] for call in message.get("tool_calls", ())]
        lines = [message["content"], *(f"{call['name']}({call['arguments']})" for call in calls)]
        parts.append(_as_user(message | {"content": "\n".join(filter(None, lines))}))
    return replace(task, messages=task.messages[:count] + ([_merged(parts)] if parts else []))


def _leading(messages: History) -> int:
    others = (n for n, message in enumerate(messages) if message["role"] not in _SYSTEM_ROLES)
    return next(others, len(messages))


def _as_user(message: JsonObject) -> JsonObject:
    role = message["role"]
    return _said("user", f"<{role}>\n{message['content']}\n</{role}>")


def _merged(run: History) -> JsonObject:
    merged = dict(run[0])
    for field in ("content", "reasoning_content"):
        if text := "\n\n".join(message[field] for message in run if message.get(field)):
            merged[field] = text
    if calls := [call for message in run for call in message.get("tool_calls", ())]:
        merged["tool_calls"] = calls
    return merged


_PARAMETERS = {"type": "object", "properties": {"a": {"type": "string", "description": "A."}}}
_TOOL = {
    "type": "function",
    "function": {"name": "f", "description": "F.", "parameters": _PARAMETERS},
}


def _calls(*values: str, content: str = "", **fields: object) -> JsonObject:
    calls = [
        {
            "id": f"call0000{n}",
            "type": "function",
            "function": {"name": "f", "arguments": f'{{"a": "{value}"}}'},
        }
        for n, value in enumerate(values)
    ]
    return _said("assistant", content, tool_calls=calls, **fields)


def _result(n: int, content: str = "So.") -> JsonObject:
    return _said("tool", content, tool_call_id=f"call0000{n}")


def _probe(*messages: JsonObject) -> Task:
    uses_tools = any(message["role"] == "tool" for message in messages)
    return Task(model="", messages=[*messages], tools=[_TOOL] if uses_tools else [])


_A, _B, _C = MARKS
_ASKED, _ANSWERED = _said("user", QUESTION), _said("assistant", "So.")

PLAIN = _probe(_ASKED)

_PROPERTY = {"type": "string", "description": TEXT, "enum": [TEXT], KEY: TEXT}
_SCHEMA = {"type": "object", "properties": {KEY: _PROPERTY}, "required": [KEY], KEY: TEXT}
_CALL = {"id": "call00000", "type": "function", "function": {"name": TEXT, "arguments": ARGUMENTS}}

EVERY_ROLE = Task(
    model="",
    messages=[
        _said("system", TEXT),
        _said("user", TEXT),
        _said("assistant", "", tool_calls=[_CALL]),
        _result(0, TEXT),
        _said("assistant", TEXT),
        _said("user", TEXT),
    ],
    tools=[_TOOL | {"function": {"name": TEXT, "description": TEXT, "parameters": _SCHEMA}}],
)
"""It shows a template's controls, and its brackets around each kind of data."""

REWRITES = (
    Rewrite(
        _each(_developer_as_system),
        _probe(_said("developer", _A), _ASKED, _ANSWERED, _said("developer", _B), _ASKED),
        is_dropped=True,
    ),
    Rewrite(
        _each(_leading_systems_merged),
        _probe(_said("system", _A), _said("system", _B), _ASKED),
        is_dropped=True,
    ),
    Rewrite(
        _each(_late_systems_as_user),
        _probe(_ASKED, _said("assistant", _A), _said("system", _B), _ASKED, _said("system", _C)),
        is_dropped=True,
    ),
    Rewrite(_each(_systems_as_user), _probe(_said("system", _A), _ASKED)),
    Rewrite(
        _each(_systems_as_user_in_a_loop),
        _probe(_said("system", _A), _ASKED, _calls("a"), _result(0)),
        is_dropped=True,
    ),
    Rewrite(_each(_stray_results_as_user), _probe(_ASKED, _result(0, _A)), is_dropped=True),
    Rewrite(_each(_user_first), _probe(_calls("a"), _result(0, QUESTION))),
    Rewrite(
        _each(_content_before_calls),
        _probe(_ASKED, _calls(_A, content="So."), _result(0)),
        is_dropped=True,
    ),
    Rewrite(
        _each(_neighbours_merged), _probe(_said("user", _A), _ASKED, _ANSWERED, _ANSWERED, _ASKED)
    ),
    Rewrite(
        _each(_one_call_at_a_time),
        _probe(_ASKED, _calls(_A, _B), _result(0), _result(1)),
        is_dropped=True,
    ),
    Rewrite(
        _each(_reasoning_in_content),
        _probe(_ASKED, _calls("a", content="So.", reasoning_content="Plan."), _result(0)),
    ),
    Rewrite(
        _each(_reply_after_results), _probe(_ASKED, _calls("a"), _result(0), _said("user", _A))
    ),
    Rewrite(
        _tools_in_full, replace(PLAIN, tools=[{"type": "function", "function": {"name": "f"}}])
    ),
)
"""In the order in which they apply: one may make a shape that a later one mends."""
