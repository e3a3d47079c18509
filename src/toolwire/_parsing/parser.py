"""The parser as callers see it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from .._core.description import Format
from .._core.errors import ToolwireError
from .._core.events import Event, Turn
from .._core.schema import Schema
from .._core.tools import read_tools
from .._formats.registry import get_format
from .exact.turn import read_exact
from .feed import Feeder
from .outline import Start
from .output import Policy
from .prompt import open_call, prompt_text, start_of
from .repairs import Recovery, recovery_level
from .scan import NOWHERE, Machine
from .spans import SpanParser
from .tokens.decoder import Decoder
from .turn import TurnParser, plan_for


class Parser(Feeder):
    """Reads one assistant turn as it arrives, as text or as token ids.

    Args:
        format: A format, its name, an engine's name for it, or a model id.
        tools: The request's tools, in OpenAI chat, OpenAI Responses or Anthropic shape, or as
            Python functions with type hints.
        prompt: The prompt, or its end, as text or ids. It tells whether reasoning is open. A call
            in which it ends is continued, and the turn has all of that call. A call with no
            markers must have named a declared tool, and a format with no `turn` continues none.
            Its last `turn`, stop token or result's end counts even if it is quoted, and no quote
            or fence lasts into the output.
        in_reasoning: Whether the prompt opened reasoning. It overrides `prompt`.
        stream_arguments: If false, a call's events come together once the call is whole.
        tokenizer: A `tokenizers` or transformers tokenizer, needed to read ids.
        drop_unknown_tools: Drop calls to tools that are not in `tools`.
        validate: Report arguments that do not satisfy their tool's schema.
        recovery: Which damaged calls are repaired: `"none"`, those that have only one reading
            (`"safe"`), or also loose ones that fit a declared tool (`"eager"`).
        spans: Record in `turn.spans` what each part of the text, and each id, was.
    """

    __slots__ = ("_feed_other", "_machine", "_parser", "_push")

    def __init__(
        self,
        format: str | Format,
        *,
        tools: Iterable[object] | None = None,
        prompt: str | Sequence[int] | None = None,
        in_reasoning: bool | None = None,
        stream_arguments: bool = True,
        tokenizer: Any = None,
        drop_unknown_tools: bool = False,
        validate: bool = False,
        recovery: Recovery = "safe",
        spans: bool = False,
    ) -> None:
        policy = Policy(stream_arguments, drop_unknown_tools, validate, recovery_level(recovery))
        settings = _settings(format, tools, prompt, in_reasoning, tokenizer, policy)
        self._parser = parser = (SpanParser if spans else TurnParser)(*settings)
        # Only `push` unmasks what a prompt's ids spell. An idle machine leaves all text to it.
        is_masked = parser.decoder is not None and parser.decoder.masked
        self._machine = Machine(NOWHERE) if is_masked else parser._machine
        self._push, self._feed_other = parser._push, parser._feed_other

    def finish(self, finish_reason: str = "stop") -> list[Event]:
        """End the turn: `"stop"` if the model stopped by itself, `"length"` if it was cut."""
        return self._parser.finish(_ending(finish_reason))

    @property
    def turn(self) -> Turn:
        """The whole turn, after `finish`."""
        if self._parser.turn is None:
            raise ToolwireError("the turn is not over: call finish() first")
        return self._parser.turn


def parse(
    text: str | Sequence[int],
    format: str | Format,
    *,
    tools: Iterable[object] | None = None,
    prompt: str | Sequence[int] | None = None,
    in_reasoning: bool | None = None,
    finish_reason: str = "stop",
    tokenizer: Any = None,
    drop_unknown_tools: bool = False,
    validate: bool = False,
    recovery: Recovery = "safe",
    spans: bool = False,
) -> Turn:
    """Read a whole assistant turn, as text or as token ids. The options are those of `Parser`."""
    policy = Policy(False, drop_unknown_tools, validate, recovery_level(recovery), False)
    settings = _settings(format, tools, prompt, in_reasoning, tokenizer, policy)
    ending = _ending(finish_reason)
    if isinstance(text, str) and ending == "stop" and not spans:
        # `finish` would try the lane too, but making a parser costs half as much again.
        parts = read_exact(plan_for(settings[0]), str.__str__(text), *settings[1:4])
        if parts is not None:
            content = parts.content if parts.content.strip() else None
            return Turn(parts.reasoning or None, content, parts.calls, "tool_calls", [])
    parser = (SpanParser if spans else TurnParser)(*settings)
    if isinstance(text, str):
        parser.begin()
        parser.finish(ending, str.__str__(text))
    else:
        parser.finish(ending, parser.decode(text))
    assert parser.turn is not None
    return parser.turn


def _settings(
    format: str | Format,
    tools: Iterable[object] | None,
    prompt: str | Sequence[int] | None,
    in_reasoning: bool | None,
    tokenizer: Any,
    policy: Policy,
) -> tuple[Format, Start, dict[str, Schema] | None, Policy, Decoder | None]:
    """What a `TurnParser` is made with."""
    format = get_format(format)
    if tools is None and (policy.drop_unknown_tools or policy.validate):
        tools = ()
    if prompt is None and in_reasoning is None:
        policy = Policy(*policy[:-1], guesses_start=True)
    schemas = None if tools is None else read_tools(tools)
    decoder = None if tokenizer is None else Decoder(format, tokenizer)
    if (
        prompt is not None
        and not in_reasoning
        and (isinstance(prompt, str) or tokenizer is not None)
    ):
        prompt = prompt_text(format, prompt, tokenizer)
        if call := open_call(format, prompt, schemas):
            policy, in_reasoning = policy._replace(open_call=call), None
            if decoder is not None:
                decoder.masked = True  # the call may spell a marker in ordinary tokens
    start = start_of(format, prompt, in_reasoning, tokenizer)
    return format, start, schemas, policy, decoder


def _ending(finish_reason: str) -> Literal["stop", "length"]:
    if finish_reason not in ("stop", "length", "tool_calls"):
        raise ToolwireError(f'finish_reason must be "stop" or "length", not {finish_reason!r}')
    return "length" if finish_reason == "length" else "stop"
