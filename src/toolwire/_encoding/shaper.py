"""Messages in the shape that a template wants."""

import json
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from .._core.description import Format
from .._core.errors import RenderError
from .._core.events import Turn
from .._core.markers import markers_of
from .._rendering.message import arguments_of
from .._templates import JsonObject, TemplateError
from .._templates.chat_template import ChatTemplate
from .._templates.shapes import REASONING_FIELDS, message_of, unmixed
from .parts import PartsProbe
from .tokenizer import MarkedTokenizer

_USUAL_FIELDS = REASONING_FIELDS[:3]


class Shaper:
    """Changes a message only where the template would lose or garble it as it is."""

    def __init__(self, template: ChatTemplate, format: Format, tokenizer: MarkedTokenizer) -> None:
        self._template, self._tokenizer = template, tokenizer
        bounds = [] if format.messages else [*markers_of(format).reasoning_bounds]
        self._inline = [*bounds, ("<think>", "</think>")] if format.reasoning else []
        self._parts = PartsProbe(template)
        self._takes_text = self._writes_arguments_as_given()

    def shaped(self, messages: list[JsonObject]) -> list[JsonObject]:
        found = []
        for index, message in enumerate(messages):
            try:
                found.append(self._shaped(message))
            except RenderError as error:
                raise RenderError(f"messages[{index}]: {error}") from None
        return unmixed(found)

    def message_of(self, turn: Turn) -> JsonObject:
        """Its arguments are dicts, as transformers wants them, unless that would alter them."""
        message: JsonObject = {key: value for key, value in message_of(turn).items() if value}
        for call in message.get("tool_calls", ()):
            function = call["function"]
            with suppress(RenderError):
                arguments = _load(function["arguments"], _exact_float)
                if not self._takes_text or _dump(arguments) == function["arguments"]:
                    function["arguments"] = arguments
        return message | {"content": turn.content or ""}

    def _shaped(self, message: JsonObject) -> JsonObject:
        if message["role"] == "assistant":
            message = self._assistant_message(message)
        else:
            message = self._template.shaped(message)
            message["content"] = self._content(message["role"], message.get("content", ""))
        if isinstance(text := message.get("content"), str) and self._parts.needs(message["role"]):
            message["content"] = [{"type": "text", "text": text}]
        return message

    def _content(self, role: str, content: Any) -> object:
        if _are_parts(content) and (content or role != "tool"):
            return content if self._parts.keeps(role, content) else _joined(content)
        if isinstance(content, str) or role != "tool" or self._parts.takes_value(role, content):
            return content
        return _dump(content)

    def _assistant_message(self, message: JsonObject) -> JsonObject:
        content, calls = message.get("content", ""), _calls_of(message)
        text = _joined(content) if _are_parts(content) else content
        if not isinstance(text, str | dict):
            raise RenderError(f"content must be text or parts, not {type(text).__name__}")
        reasoning, answer = next(filter(None, map(message.get, _USUAL_FIELDS)), None), text
        if not isinstance(reasoning, str | None):
            raise RenderError(f"reasoning must be text, not {type(reasoning).__name__}")
        if isinstance(text, str) and not reasoning:
            reasoning, answer = self._without_inline(text, bool(calls))
        parts = {"content": answer, "reasoning_content": reasoning}
        shaped = self._template.shaped(message | parts | {"tool_calls": [*map(_with_text, calls)]})
        for given, call in zip(calls, shaped.get("tool_calls", ()), strict=True):
            self._keep_spelling(given["function"].get("arguments"), call)
        if isinstance(text, dict) or (text != content and self._keeps_own(content, shaped, text)):
            shaped["content"] = content
        return shaped

    def _keep_spelling(self, given: object, shaped: JsonObject) -> None:
        """Arguments that were given as text stay text, if the template writes that as it is."""
        if not (given and isinstance(given, str)) or shaped["function"]["arguments"] == given:
            return
        arguments = given if self._takes_text else _load(given, _exact_float)
        for holder in (shaped, shaped["function"]):
            if "arguments" in holder:
                holder["arguments"] = arguments

    def _keeps_own(self, parts: list[JsonObject], shaped: JsonObject, text: str) -> bool:
        """Text parts beside calls or reasoning are joined, since few templates take them there."""
        is_plain = shaped.get("content") == text and "tool_calls" not in shaped
        has_media = any(part["type"] != "text" for part in parts)
        return (is_plain or has_media) and self._parts.keeps("assistant", parts)

    def _without_inline(self, text: str, has_calls: bool) -> tuple[str | None, str]:
        """Reasoning with which the content begins is the message's own, and not a quotation."""
        for opener, closer in self._inline:
            before, _, rest = text.partition(opener) if opener else ("", "", "")
            reasoning, is_closed, answer = rest.partition(closer)
            if before.strip() or not is_closed:
                continue
            fit = self._template.probe(True, bool(answer.strip()), int(has_calls)).best
            if not fit.fault and "reasoning" not in fit.lost:
                return reasoning.strip("\n"), answer.lstrip("\n")
            opener, closer = self._tokenizer.mark(opener), self._tokenizer.mark(closer)
            return None, f"{before}{opener}{reasoning}{closer}{answer}"
        return None, text

    def _writes_arguments_as_given(self) -> bool:
        probe = self._template.probe(False, False, 1)
        with suppress(TemplateError):
            as_text = probe.written(probe.best.shape._replace(arguments="text"))
            return not probe.best.fault and probe.turn.tool_calls[0].arguments in as_text
        return False


def _are_parts(content: object) -> bool:
    return isinstance(content, list) and all(
        isinstance(part, dict) and isinstance(part.get("type"), str) for part in content
    )


def _joined(parts: list[JsonObject]) -> str:
    texts = [part.get("text") for part in parts if part["type"] == "text"]
    if not all(isinstance(text, str) for text in texts):
        raise RenderError('a text part needs the string "text"')
    return "".join(map(str, texts))


def _calls_of(message: JsonObject) -> list[JsonObject]:
    calls = message.get("tool_calls") or [*filter(None, [message.get("function_call")])]
    if not isinstance(calls, list):
        raise RenderError(f"tool_calls must be a list, not {type(calls).__name__}")
    return [*map(_call, calls)]


def _call(call: Any) -> JsonObject:
    match call:
        case {"function": {"name": str()} as function}:
            if not function.get("arguments") and (arguments := arguments_of(function)):
                call = call | {"function": {"name": function["name"], "arguments": arguments}}
            return {key: value for key, value in call.items() if value is not None}
        case {"name": str() as name}:
            function = {"name": name, "arguments": arguments_of(call)}
            return _call({"id": call.get("id"), "type": "function", "function": function})
    raise RenderError('a call needs {"function": {"name": ..., "arguments": ...}}')


def _with_text(call: JsonObject) -> JsonObject:
    function = call["function"]
    given = function.get("arguments") or {}
    if not isinstance(_load(given) if isinstance(given, str) else given, dict):
        raise RenderError(f"the arguments of {function['name']!r} must be a JSON object")
    text = given if isinstance(given, str) else _dump(given)
    return call | {"function": function | {"arguments": text}}


def _dump(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise RenderError(f"arguments and results must be JSON: {error}") from None


def _load(text: str, parse_float: Callable[[str], float] = float) -> Any:
    try:
        return json.loads(text, parse_float=parse_float)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise RenderError(f"a call's arguments cannot be loaded: {error}") from None


def _exact_float(digits: str) -> float:
    if Decimal(repr(number := float(digits))) != Decimal(digits):
        raise ValueError(f"this chat template would write {digits} as {number}")
    return number
