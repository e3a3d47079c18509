"""A model's Jinja chat template, rendered as transformers renders it, in a sandbox."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

import jinja2
from jinja2 import meta, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedEnvironment

from .._core.errors import ToolwireError
from . import SPECIAL_TOKENS, JsonObject, TemplateError
from .shapes import QUESTION, REASONING_FIELDS, Shape, ShapeProbe, unmixed

_SAMPLE_BOS = "sample-bos"
_SAMPLE_CHAT = [QUESTION, QUESTION | {"role": "assistant"}, QUESTION]
_USUAL_FIELDS = REASONING_FIELDS[:3]
_DEADLINE = "the deadline"  # no template can spell a variable with a space


class ChatTemplate:
    """A compiled template, with what has been found out about the messages that it takes.

    Args:
        special_tokens: By name, such as `bos_token`. Without them, the first of the format's
            `stops` is the EOS, and the backend adds the BOS.
        default: The source for a conversation without tools, if the model has one for that.
        mutable: It may change lists, as those written for llama.cpp do, and so its input.
        max_seconds: The CPU time after which a rendering is stopped, with a `ToolwireError`.
    """

    def __init__(
        self,
        source: str,
        special_tokens: dict[str, str] | None = None,
        stops: Sequence[str] = (),
        default: str | None = None,
        *,
        mutable: bool = False,
        max_seconds: float | None = None,
    ) -> None:
        self._template, variables = _compile(source, mutable, is_timed=max_seconds is not None)
        if "messages" not in variables:
            raise ToolwireError("this is not a chat template: it never reads `messages`")
        self._knows_developer, self._max_seconds = "developer" in source, max_seconds
        self._tokens = dict(special_tokens or {})
        given = None if special_tokens is None else tuple(special_tokens.items())
        self._recipe = source, given, tuple(stops), default, mutable, max_seconds
        self._default = None
        if default and default != source:
            self._default = _restore(default, given, tuple(stops), None, mutable, max_seconds)
        self._probes: dict[tuple[bool, bool, int], ShapeProbe] = {}
        self._no_tools: list[JsonObject] | None = None
        self.assumed = variables.intersection(SPECIAL_TOKENS if special_tokens is None else ())
        """The special tokens that it reads and was not given."""
        self.lacks_bos = False
        if self.assumed:
            self._assume_tokens(stops)
        if not self._sample([QUESTION]):  # one that is meant only for tools loops over them
            self._no_tools = []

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

    def _sample(self, messages: list[JsonObject]) -> str:
        with suppress(TemplateError):
            return self.render_as_given([*map(dict, messages)], None, None, True)
        return ""

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, self._recipe

    def render(
        self,
        messages: list[JsonObject],
        tools: list[JsonObject] | None = None,
        variables: JsonObject | None = None,
        prompts: bool = True,
    ) -> str:
        """Messages and tools, in OpenAI chat's shape. `prompts` opens the next assistant turn."""
        if self._default and not tools:
            return self._default.render(messages, tools, variables, prompts)
        shaped = unmixed([*map(self.shaped, messages)])
        return self.render_as_given(shaped, tools, variables, prompts)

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
        if self._max_seconds is not None:
            given[_DEADLINE] = time.thread_time() + self._max_seconds
        try:
            return self._template.render(given, messages=messages, add_generation_prompt=prompts)
        except TimeoutError:  # not a refusal, after which other messages would be tried
            limit = f"{self._max_seconds:g} s of CPU time"
            raise ToolwireError(f"the chat template ran for more than {limit}") from None
        except Exception as error:  # noqa: BLE001 - a template is a program, and raises anything
            cause = str(error)[:500] or type(error).__name__
            raise TemplateError(f"the chat template failed: {cause}") from None

    def probe(self, has_reasoning: bool, has_content: bool, calls: int) -> ShapeProbe:
        """How it takes an assistant message that has these parts. Each kind is probed once."""
        kind = has_reasoning, has_content, calls
        if kind not in self._probes:
            self._probes[kind] = ShapeProbe(self.render_as_given, *kind)
        return self._probes[kind]

    def shaped(self, message: JsonObject) -> JsonObject:
        """A copy of a message in OpenAI chat's shape, in the one that the template wants."""
        if message["role"] == "assistant":
            return self._assistant_message(message)
        if message["role"] == "developer" and not self._knows_developer:
            return message | {"role": "system"}
        return dict(message)

    def _assistant_message(self, message: JsonObject) -> JsonObject:
        reasoning, calls = message.get("reasoning_content"), int(bool(message.get("tool_calls")))
        fit = self.probe(bool(reasoning), bool(message.get("content")), calls).best
        shape = fit.shape
        if fit.fault:  # it cannot write all of this turn, and may still write the calls
            alone = self.probe(False, False, calls).best
            shape = Shape() if alone.fault else alone.shape
        shaped = shape.apply(message)
        if reasoning and (fit.fault or "reasoning" in fit.lost):
            # It may show the reasoning in another place of the history, or under a variable.
            shaped |= dict.fromkeys(_USUAL_FIELDS, reasoning)
        return shaped


@lru_cache(maxsize=4)
def _restore(
    source: str,
    tokens: tuple[tuple[str, str], ...] | None,
    stops: tuple[str, ...],
    default: str | None,
    mutable: bool,
    max_seconds: float | None,
) -> ChatTemplate:
    """A process that is sent a template with every request compiles it once."""
    special_tokens = None if tokens is None else dict(tokens)
    return ChatTemplate(
        source, special_tokens, stops, default, mutable=mutable, max_seconds=max_seconds
    )


def _compile(source: str, mutable: bool, *, is_timed: bool) -> tuple[jinja2.Template, set[str]]:
    """The template, and the variables that it reads."""
    environment = (SandboxedEnvironment if mutable else ImmutableSandboxedEnvironment)(
        trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, "jinja2.ext.loopcontrols"]
    )
    environment.filters.update(tojson=_to_json, check_time=_check_time)
    environment.globals.update(raise_exception=_raise_exception, strftime_now=_strftime_now)
    try:
        tree = environment.parse(source)
        if is_timed:
            _add_time_checks(tree)
            tree.set_environment(environment)
        return environment.from_string(tree), meta.find_undeclared_variables(tree)
    except jinja2.TemplateSyntaxError as error:
        raise ToolwireError(f"line {error.lineno}: {error.message}") from None
    except (RecursionError, SyntaxError, MemoryError):  # Python limits how deep blocks may nest
        raise ToolwireError("the chat template is too large, or nested too deeply") from None


def _add_time_checks(tree: nodes.Template) -> None:
    """Before each pass of a loop and each call of a macro, which is all that can repeat."""
    check = nodes.Filter(nodes.Const(None), "check_time", [], [], None, None, lineno=1)
    for node in [*tree.find_all(nodes.Stmt)]:
        if isinstance(node, nodes.For):
            test = node.test or nodes.Const(True)
            node.test = nodes.And(check, test, lineno=node.lineno)
        elif isinstance(node, nodes.Macro | nodes.CallBlock | nodes.Block):
            node.body.insert(0, nodes.ExprStmt(check, lineno=node.lineno))


@jinja2.pass_context
def _check_time(context: Context, value: None) -> bool:
    if time.thread_time() > context[_DEADLINE]:
        raise TimeoutError
    return True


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
