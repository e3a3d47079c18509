"""Any protocol's history and tools, gathered in the shapes that templates expect.

An agent sends its whole history with every request. So whatever is well formed is taken, and
what the model cannot be shown is named in a warning.
"""

import json
from collections.abc import Sequence
from typing import Any, TypeAlias

from pydantic import Field

from ..._core.errors import GrammarError
from ..._core.request import read_choice, read_response_format
from ..._protocols.encoder import Alias
from ..errors import ContextError, Notice, invalid
from ..json_bytes import load_strictly
from ..task import JsonObject, Task
from .fields import MAX_MESSAGES, MAX_TOOLS, MAX_VALUES, Fields, count_values

Content: TypeAlias = str | list[JsonObject]

_MAX_WARNINGS = 20
_OTHER_MEDIA = ("input_audio", "audio_url", "video_url")
_SURROGATES = "half of a surrogate pair was replaced by U+FFFD"
_CUSTOM_PARAMETERS = {
    "type": "object",
    "properties": {"input": {"type": "string", "description": "The tool's whole input."}},
    "required": ["input"],
    "additionalProperties": False,
}


class Function(Fields):
    name: str = Field(min_length=1)
    description: str | None = None
    parameters: JsonObject | None = None
    strict: bool | None = None


class CustomTool(Fields):
    name: str = Field(min_length=1)
    description: str = ""
    format: JsonObject = Field(default={})


class Conversation:
    """Each `path` is where something stands in the request, for errors and warnings."""

    def __init__(self, body: bytes, was_mended: bool) -> None:
        self.messages: list[JsonObject] = []
        self.may_redefine = False
        """Set while reading the history, in which a tool may be loaded again as it is now."""
        self._tools: dict[str, JsonObject] = {}
        self._aliases: dict[str, Alias] = {}
        self._warnings = (
            [Notice("surrogate_replaced", f"body: {_SURROGATES}")] if was_mended else []
        )
        self._size = len(body)
        self._turn: dict[str, list[Any]] = {}

    def warn(self, path: str, what: str, kind: str = "part_left_out") -> None:
        self._warnings.append(Notice(kind, f"{path}: {what}"))

    def text(self, path: str, content: object) -> str:
        """A string, or parts joined by newlines. The model is told of parts that are not text."""
        if content is None or isinstance(content, str):
            return content or ""
        if not isinstance(content, list):
            raise invalid(path, "expected a string or a list of parts")
        return "\n".join(self.part(path, part) for part in content)

    def content(self, path: str, content: object) -> Content:
        """`text`, for a user's message or a tool's result, which may hold images."""
        if not isinstance(content, list):
            return self.text(path, content)
        return joined([self.image(part) or self.part(path, part) for part in content])

    def image(self, part: object) -> JsonObject | None:
        """Any protocol's image as chat's, or chat's audio or video. None for any other part."""
        match part:
            case {"type": str() as kind, **others} if kind in _OTHER_MEDIA and kind in others:
                return {"type": kind, kind: others[kind]}
            case {"type": "image_url", "image_url": {"url": str()} as image}:
                pass
            case {"type": "image_url" | "input_image", "image_url": str() as url, **others}:
                detail = others.get("detail")
                image = {"url": url} | ({"detail": detail} if detail in ("low", "high") else {})
            case {"type": "image", "source": {"type": "url", "url": str() as url}}:
                image = {"url": url}
            case {"type": "image", "source": {"media_type": str() as kind, "data": str() as data}}:
                image = {"url": f"data:{kind};base64,{data}"}
            case _:
                return None
        return {"type": "image_url", "image_url": image}

    def part(self, path: str, part: object) -> str:
        match part:
            case {"text": str() as text} | {"refusal": str() as text}:
                return text
            case {"type": "document", "source": {"type": "text", "data": str() as text}}:
                return text
            case {"type": "document", "source": {"type": "content", "content": content}}:
                return self.text(path, content)
            case {"type": "search_result", "title": title, "source": source, "content": content}:
                return f"{title} ({source})\n{self.text(path, content)}"
            case {"type": "tool_reference", "tool_name": str() as name}:
                return f"The tool {name} is available."
            case {"type": str() as kind} if kind not in ("text", "input_text", "output_text"):
                what = "an image" if "image" in kind else f"a part of type {kind[:50]!r}"
                self.warn(
                    path,
                    f"{what} was left out",
                    "image_left_out" if "image" in kind else "part_left_out",
                )
                return left_out(what)
        raise invalid(path, "a part must have a type, and a text part its text")

    def call(self, path: str, id: str, name: str, arguments: object) -> JsonObject:
        """A past call. `arguments` is an object or its JSON text."""
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        try:
            value, was_mended = load_strictly(arguments.strip().encode() or b"{}")
        except ValueError:
            value, was_mended = None, False
        if not isinstance(value, dict):
            self.warn(
                path,
                "the arguments are not a JSON object, so the model is shown none",
                "past_call_changed",
            )
            arguments = "{}"
        elif was_mended:
            self.warn(path, _SURROGATES, "surrogate_replaced")
            arguments = json.dumps(value, ensure_ascii=False)
        if not name:
            self.warn(
                path, "the call has no name, so the model is shown 'unknown'", "past_call_changed"
            )
        function = {"name": name or "unknown", "arguments": arguments.strip() or "{}"}
        return {"id": id, "type": "function", "function": function}

    def add(self, role: str, content: Content, **fields: object) -> None:
        """Empty fields are left out: templates ask whether one is there, not whether it is set."""
        self._end_turn()
        present = {name: value for name, value in fields.items() if value}
        self.messages.append({"role": role, "content": content, **present})

    def add_result(self, id: str, content: Content, **fields: object) -> None:
        self.add("tool", content, **fields)
        self.messages[-1]["tool_call_id"] = id

    def add_to_turn(self, field: str, value: object) -> None:
        """More `reasoning_content`, `content` or `tool_calls`. A run of these is one message."""
        if value:
            self._turn.setdefault(field, []).append(value)

    def _end_turn(self) -> None:
        turn, self._turn = self._turn, {}
        if turn:
            content, reasoning = (
                "\n".join(turn.get(k, ())) for k in ("content", "reasoning_content")
            )
            self.add(
                "assistant", content, reasoning_content=reasoning, tool_calls=turn.get("tool_calls")
            )

    def ends_in_reply(self) -> bool:
        """Whether the last message is one of the assistant's that can be continued."""
        self._end_turn()
        last = self.messages[-1] if len(self.messages) > 1 else {}
        return last.get("role") == "assistant" and "tool_calls" not in last

    def add_function(
        self, function: Function, namespace: str | None = None, *, is_search: bool = False
    ) -> None:
        declared = {field: value for field, value in function if value is not None}
        self._add_tool(declared, Alias(function.name, namespace, is_search=is_search))

    def add_custom_tool(self, tool: CustomTool, namespace: str | None = None) -> None:
        description = tool.description
        match tool.format.get("grammar", tool.format):
            case {"syntax": str() as syntax, "definition": str() as definition}:
                description += f"\n\nThe input must match this {syntax} grammar:\n{definition}"
        declared = {"name": tool.name, "description": description, "parameters": _CUSTOM_PARAMETERS}
        self._add_tool(declared, Alias(tool.name, namespace, is_custom=True))

    def skip_tool(self, path: str, kind: str) -> None:
        what = f"the tool of type {kind[:50]!r} was skipped, since only its vendor runs it"
        self.warn(path, what, "tool_skipped")

    def _add_tool(self, function: JsonObject, alias: Alias) -> None:
        name = full_name(alias.name, alias.namespace)
        if earlier := self._tools.get(name):
            is_same_tool = self._aliases.get(name, Alias(name)) == alias
            differs = earlier.get("parameters") != function.get("parameters")
            if (differs or not is_same_tool) and not self.may_redefine:
                raise invalid("tools", f"the tool {name[:100]!r} is defined twice, differently")
        self._aliases.pop(name, None)
        if alias != Alias(name):
            self._aliases[name] = alias
        self._tools[name] = function | {"name": name}
        if len(self._tools) > MAX_TOOLS:
            raise invalid("tools", f"there are more than {MAX_TOOLS} tools")

    def task(self, *, tool_choice: Any, parallel_tool_calls: bool = True, **fields: Any) -> Task:
        self._end_turn()
        if not self.messages:
            raise invalid("body", "the conversation is empty")
        tools = [{"type": "function", "function": function} for function in self._tools.values()]
        self._check_size([tools, tool_choice, fields])
        try:
            choice = read_choice(tool_choice, self._tools)
        except GrammarError as error:
            raise invalid("tool_choice", str(error)) from None
        is_free = choice.mode == "auto" and len(choice.names) == len(tools)
        warnings = [*dict.fromkeys(self._warnings)]
        if (more := len(warnings) - _MAX_WARNINGS) > 0:
            warnings[_MAX_WARNINGS:] = [Notice("other", f"and {more} more")]
        return Task(
            messages=self.messages,
            tools=tools,
            aliases=self._aliases,
            tool_choice="auto" if is_free else tool_choice,
            parallel_tool_calls=parallel_tool_calls and not choice.forbids_parallel,
            warnings=tuple(warnings),
            size=self._size,
            **fields,
        )

    def _check_size(self, besides_messages: list[Any]) -> None:
        count = sum(1 + len(message.get("tool_calls", ())) for message in self.messages)
        if count > MAX_MESSAGES:  # as a full context, on which an agent shortens its history
            message = f"the history has {count} messages and calls, over {MAX_MESSAGES}"
            raise ContextError(message, None, None)
        if self._size > MAX_VALUES and count_values(besides_messages) > MAX_VALUES:
            raise invalid("body", f"besides its history, it has over {MAX_VALUES} JSON values")


def joined(parts: Sequence[str | JsonObject]) -> Content:
    """One text if it can be, since more backends take that."""
    texts = [part for part in parts if isinstance(part, str)]
    if len(texts) == len(parts):
        return "\n".join(texts)
    return [{"type": "text", "text": p} if isinstance(p, str) else p for p in parts]


def without_media(content: Content, notice: str = "") -> str:
    """The text, with the `notice` in place of each other part. By default, that it was left out."""
    if isinstance(content, str):
        return content

    def in_place_of(kind: str) -> str:
        return notice or left_out("an image" if "image" in kind else f"a part of type {kind!r}")

    return "\n".join(part.get("text", in_place_of(part["type"])) for part in content)


def left_out(what: str) -> str:
    return f"[Here {what} was left out, since this model reads only text.]"


def full_name(name: str, namespace: str | None) -> str:
    """A tool's name as the model knows it. Codex puts its plain tools in `functions`."""
    return f"{namespace}__{name}" if namespace and namespace != "functions" else name


def answer_schema(path: str, format: JsonObject | None) -> JsonObject | None:
    try:
        return read_response_format(format)
    except GrammarError as error:
        raise invalid(path, str(error)) from None
