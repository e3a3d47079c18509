"""A model's Jinja chat template, rendered as transformers renders it, in a sandbox."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn, TypeAlias

import jinja2
from jinja2 import meta, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedEnvironment

from .._core.errors import ToolwireError

JsonObject: TypeAlias = dict[str, Any]

SPECIAL_TOKENS = ("bos_token", "eos_token", "pad_token", "unk_token")

_SAMPLE_ARGUMENT, _SAMPLE_BOS = "sample-argument", "sample-bos"
_SAMPLE_FUNCTION = {"name": "f", "arguments": json.dumps({"a": _SAMPLE_ARGUMENT})}
_SAMPLE_CALL = {"id": "call00001", "type": "function", "function": _SAMPLE_FUNCTION}
_SAMPLE_SCHEMA = {"type": "object", "properties": {"a": {"type": "string", "description": "A."}}}
_SAMPLE_TOOL = {"name": "f", "description": "F.", "parameters": _SAMPLE_SCHEMA}
_QUESTION: JsonObject = {"role": "user", "content": "Why?"}
_SAMPLE_CHAT = [_QUESTION, _QUESTION | {"role": "assistant"}, _QUESTION]
_SAMPLE_TOOL_USE = [
    _QUESTION,
    {"role": "assistant", "content": "", "tool_calls": [_SAMPLE_CALL]},
    {"role": "tool", "content": "So.", "tool_call_id": _SAMPLE_CALL["id"]},
]


class TemplateError(ToolwireError):
    """The template refused these messages, or failed on them."""


class ChatTemplate:
    """`config` is the model's `tokenizer_config.json`, which spells its special tokens.

    Without one, the first of the format's `stops` is the EOS, and the backend adds the BOS.
    A `mutable` template may change lists, as those written for llama.cpp do, and so its input.
    """

    def __init__(
        self,
        source: str,
        config: JsonObject | None = None,
        stops: Sequence[str] = (),
        *,
        mutable: bool = False,
    ) -> None:
        environment = (SandboxedEnvironment if mutable else ImmutableSandboxedEnvironment)(
            trim_blocks=True,
            lstrip_blocks=True,
            extensions=[_Generation, "jinja2.ext.loopcontrols"],
        )
        environment.filters["tojson"] = _to_json
        environment.globals.update(raise_exception=_raise_exception, strftime_now=_strftime_now)
        try:
            self._template = environment.from_string(source)
        except jinja2.TemplateSyntaxError as error:
            raise ToolwireError(f"line {error.lineno}: {error.message}") from None
        variables = meta.find_undeclared_variables(environment.parse(source))
        if "messages" not in variables:
            raise ToolwireError("this is not a chat template: it never reads `messages`")
        self._knows_developer = "developer" in source
        self._tokens = {
            name: token.get("content") if isinstance(token, dict) else token
            for name in SPECIAL_TOKENS
            if (token := (config or {}).get(name))
        }
        self._recipe = source, None if config is None else (*self._tokens.items(),), tuple(stops)
        self._decodes_arguments = True
        self._no_content: str | None = ""
        self._no_tools: list[JsonObject] | None = None
        self.assumed = variables.intersection(SPECIAL_TOKENS if config is None else ())
        """The special tokens that it reads and was not given."""
        self.lacks_bos = False
        if self.assumed:
            self._assume_tokens(stops)
        if not self._sample([_QUESTION]):  # one that is meant only for tools loops over them
            self._no_tools = []
        self._fit_calls()

    def _assume_tokens(self, stops: Sequence[str]) -> None:
        self._tokens = {"bos_token": _SAMPLE_BOS} | ({"eos_token": stops[0]} if stops else {})
        prompt = self._sample(_SAMPLE_CHAT)
        unknown = self.assumed - self._tokens.keys()
        if _SAMPLE_BOS in prompt.lstrip().removeprefix(_SAMPLE_BOS):  # a backend adds one, first
            unknown.add("bos_token")
        if unknown:
            raise ToolwireError(
                f"it needs {min(unknown)}; put the model's tokenizer_config.json beside it"
            )
        self._tokens["bos_token"], self.lacks_bos = "", "bos_token" in self.assumed

    def _fit_calls(self) -> None:
        """DeepSeek V3's templates want arguments as text, and some skip a call that has content."""
        for shape in ((True, ""), (True, None), (False, ""), (False, None)):
            self._decodes_arguments, self._no_content = shape
            if _SAMPLE_ARGUMENT in self._sample(_SAMPLE_TOOL_USE, _SAMPLE_TOOL):
                return
        self._decodes_arguments, self._no_content = True, ""

    def _sample(self, messages: list[JsonObject], *tools: JsonObject) -> str:
        with suppress(TemplateError):
            return self.render(messages, [{"type": "function", "function": f} for f in tools])
        return ""

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, self._recipe

    def render(
        self,
        messages: list[JsonObject],
        tools: list[JsonObject] | None = None,
        variables: JsonObject | None = None,
        *,
        prompts: bool = True,
    ) -> str:
        """Messages and tools, in OpenAI chat's shape. `prompts` opens the next assistant turn."""
        return self.render_as_given([*map(self._message, messages)], tools, variables, prompts)

    def render_as_given(
        self,
        messages: list[JsonObject],
        tools: list[JsonObject] | None,
        variables: JsonObject | None,
        prompts: bool,
    ) -> str:
        """`render`, for messages that are already in the shape that the template wants."""
        given = {
            "tools": tools or self._no_tools,
            "documents": None,
            **self._tokens,
            **(variables or {}),
        }
        try:
            return self._template.render(given, messages=messages, add_generation_prompt=prompts)
        except Exception as error:  # noqa: BLE001 - a template is a program, and raises anything
            cause = str(error)[:500] or type(error).__name__
            raise TemplateError(f"the chat template failed: {cause}") from None

    def _message(self, message: JsonObject) -> JsonObject:
        message = dict(message)
        if message["role"] == "developer" and not self._knows_developer:
            message["role"] = "system"
        if reasoning := message.get("reasoning_content"):
            message["reasoning"] = message["thinking"] = reasoning
        if calls := message.get("tool_calls"):
            message["content"] = message["content"] or self._no_content
            if self._decodes_arguments:
                message["tool_calls"] = [*map(with_decoded_arguments, calls)]
        return message


@lru_cache(maxsize=4)
def _restore(
    source: str, tokens: tuple[tuple[str, str], ...] | None, stops: tuple[str, ...]
) -> ChatTemplate:
    """A process that is sent a template with every request compiles it once."""
    return ChatTemplate(source, None if tokens is None else dict(tokens), stops)


def with_decoded_arguments(call: JsonObject) -> JsonObject:
    function = call["function"]
    return call | {"function": function | {"arguments": json.loads(function["arguments"])}}


class _Generation(Extension):
    """`{% generation %}` marks text to train on, and changes nothing in a prompt."""

    tags = {"generation"}  # noqa: RUF012 - Jinja declares it so

    def parse(self, parser: Parser) -> nodes.Node:
        next(parser.stream)
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter sorts keys and escapes HTML. Its `map` gives a generator."""
    value = list(value) if isinstance(value, Iterator) else value
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _raise_exception(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _strftime_now(format: str) -> str:
    return datetime.now().strftime(format)
