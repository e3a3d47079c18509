"""The parser as callers see it."""

from collections.abc import Iterable, Sequence
from typing import Any

from ._core.description import Format
from ._core.errors import TokenizerError, ToolwireError
from ._core.events import CallStart, Event, Turn
from ._core.tools import read_tools
from ._parsing.machine import MAX_PASSED
from ._parsing.output import Output
from ._parsing.plan import plan_for
from ._parsing.prompt import start_of
from ._parsing.reader import TurnReader
from ._parsing.tokens import Decoder
from ._registry import get_format

_FINISHED = "this parser has finished; make a new one for each turn"


class Parser:
    """Reads one assistant turn as it arrives, as text or as token ids.

    Args:
        format: A format, its name, an engine's name for it, or a model id.
        tools: The request's tools, in OpenAI chat, OpenAI Responses or Anthropic shape.
        prompt: The prompt, or its end, as text or ids. It tells whether reasoning is open.
        in_reasoning: Whether the prompt opened reasoning. It overrides `prompt`.
        stream_arguments: If false, a call's events come together once the call is whole.
        tokenizer: A `tokenizers` or transformers tokenizer, needed to read ids.
        drop_unknown_tools: Drop calls to tools that are not in `tools`.
        validate: Report arguments that do not satisfy their tool's schema.
    """

    __slots__ = ("_decoder", "_machine", "_output", "_turn")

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
    ) -> None:
        format = get_format(format)
        if tools is None and (drop_unknown_tools or validate):
            tools = ()
        self._decoder = None if tokenizer is None else Decoder(format, tokenizer)
        self._output = Output(
            None if tools is None else read_tools(tools),
            stream_arguments=stream_arguments,
            drop_unknown_tools=drop_unknown_tools,
            validate=validate,
        )
        start = start_of(format, prompt, in_reasoning, tokenizer)
        self._machine = TurnReader(plan_for(format), start, self._output).machine
        self._turn: Turn | None = None

    def feed(self, delta: str | Sequence[int]) -> list[Event]:
        """Read the next text or token ids, and return the events that they decide."""
        machine = self._machine
        if type(delta) is not str:
            return self._unmasked(self.feed(self._text(delta)))
        if not machine.text and machine.is_plain(delta) and delta:
            passed = machine.passed
            passed.append(delta)
            if len(passed) > MAX_PASSED:
                machine.settle()
            return [machine.event(delta)]
        events = machine.skim(delta)
        if events is None:
            if self._turn is not None:
                raise ToolwireError(_FINISHED)
            machine.push(delta)
            return self._output.take_events()
        return events

    def finish(self, finish_reason: str = "stop") -> list[Event]:
        """End the turn: `"stop"` if the model stopped by itself, `"length"` if it was cut."""
        return self._finish("", finish_reason)

    @property
    def turn(self) -> Turn:
        """The whole turn, after `finish`."""
        if self._turn is None:
            raise ToolwireError("the turn is not over: call finish() first")
        return self._turn

    def _text(self, delta: str | Sequence[int]) -> str:
        if self._turn is not None:
            raise ToolwireError(_FINISHED)
        if isinstance(delta, str):
            return str.__str__(delta)  # a plain string, even from a subclass
        is_list = type(delta) is list
        if not is_list and (
            isinstance(delta, bytes | bytearray) or not isinstance(delta, Iterable)
        ):
            raise TypeError(f"expected text or a list of token ids, not {type(delta).__name__}")
        if self._decoder is None:
            raise TokenizerError("reading token ids needs tokenizer=")
        return "".join(self._decoder.pieces(delta))

    def _finish(self, delta: str | Sequence[int], finish_reason: str) -> list[Event]:
        if finish_reason not in ("stop", "length", "tool_calls"):
            raise ToolwireError(f'finish_reason must be "stop" or "length", not {finish_reason!r}')
        output, decoder, cut = self._output, self._decoder, finish_reason == "length"
        self._machine.finish(self._text(delta) + (decoder.flush() if decoder else ""), cut=cut)
        reasoning, content = output.reasoning.rope.take(), output.content.rope.take()
        if decoder is not None and decoder.masked:
            reasoning, content = decoder.unmask(reasoning), decoder.unmask(content)
            for call in output.calls:
                call.id, call.name, call.arguments = map(
                    decoder.unmask, (call.id, call.name, call.arguments)
                )
        self._turn = Turn(
            reasoning or None,
            content or None,
            output.calls,
            "length" if cut else "tool_calls" if output.calls else "stop",
            output.diagnostics,
        )
        self._turn._order = output.order  # type: ignore[misc]  # the slot is inherited
        return self._unmasked(output.take_events())

    def _unmasked(self, events: list[Event]) -> list[Event]:
        decoder = self._decoder
        if decoder is not None and decoder.masked:
            for event in events:
                if isinstance(event, CallStart):
                    event.id, event.name = decoder.unmask(event.id), decoder.unmask(event.name)
                elif hasattr(event, "text"):
                    event.text = decoder.unmask(event.text)
        return events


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
) -> Turn:
    """Read a whole assistant turn, as text or as token ids. The options are those of `Parser`."""
    parser = Parser(
        format,
        tools=tools,
        prompt=prompt,
        in_reasoning=in_reasoning,
        stream_arguments=False,
        tokenizer=tokenizer,
        drop_unknown_tools=drop_unknown_tools,
        validate=validate,
    )
    parser._finish(text, finish_reason)
    return parser.turn
