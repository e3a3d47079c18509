"""A final message of the assistant's, as the start of the turn that the model goes on with."""

from dataclasses import replace
from os.path import commonprefix

from ..._core.description import Format
from ..._core.errors import RenderError
from ..._core.events import CallStart, ContentDelta, Event, ReasoningDelta, ToolCall, Turn
from ..._core.markers import markers_of
from ..._parsing import Start, start_of
from ..._rendering.render import render
from ..errors import invalid
from ..task import JsonObject
from ..turn.parser_config import ParserConfig

_PLACE = "toolwire-prefill"


def prefill_text(message: JsonObject, format: Format, prompt: str) -> str:
    """The message as the model would have written it after the prompt, with its end left open."""
    start = start_of(format, prompt, None, None)
    text: str = message["content"]
    reasoning = "" if start is Start.CLOSED else message.get("reasoning_content", "")
    opener = markers_of(format).reasoning_opener
    if opener and not reasoning and text.lstrip().startswith(opener):  # it spells its own markup
        return text.lstrip().removeprefix(opener).lstrip() if start is Start.OPEN else text
    if text or not reasoning:
        turn = Turn(reasoning or None, _PLACE)
    else:
        turn, text = Turn(_PLACE), reasoning
    try:
        before = render(turn, format, in_reasoning=start is Start.OPEN).rpartition(_PLACE)[0]
    except RenderError as error:
        raise invalid("messages", f"the last one cannot be continued: {error}") from None
    is_in_prompt = start is Start.CLOSED and prompt.rstrip().endswith(before.strip())
    return text if is_in_prompt else before + text


class Prefill:
    """The parser reads the whole turn, and this takes out the text that the client wrote."""

    def __init__(self, config: ParserConfig, text: str) -> None:
        parser = config.parser()
        parser.feed(text)
        kind = ReasoningDelta if parser.outline.in_reasoning else ContentDelta
        parser.finish("length")
        turn = parser.turn
        assert turn is not None
        if turn.tool_calls:
            raise invalid("messages", "the last one cannot be continued: its text holds a call")
        self._given: dict[type[object], str] = {
            ReasoningDelta: turn.reasoning or "",
            ContentDelta: turn.content or "",
        }
        for found in turn.diagnostics:
            if found.code.startswith("truncated"):  # it may yet prove to be text
                self._given[kind] += text[found.start :]
        self._left = dict(self._given)

    def filter(self, events: list[Event]) -> list[Event]:
        passed: list[Event] = []
        for event in events:
            if isinstance(event, ReasoningDelta | ContentDelta):
                event = type(event)(_skip(self._left, event))
                if not event.text:
                    continue
            elif isinstance(event, CallStart):
                self._left.clear()
            passed.append(event)
        return passed

    def trim(self, turn: Turn) -> Turn:
        left = dict(self._given)
        texts = {ReasoningDelta: "", ContentDelta: ""}
        for part in turn._parts():
            if isinstance(part, ToolCall):
                left.clear()
            else:
                texts[type(part)] += _skip(left, part)
        reasoning, content = texts.values()
        return replace(turn, reasoning=reasoning or None, content=content or None)


def _skip(left: dict[type[object], str], delta: ReasoningDelta | ContentDelta) -> str:
    """The delta's text, without what is `left` of the client's."""
    given = left.pop(type(delta), "")
    length = len(commonprefix([given, delta.text]))  # noqa: RUF071 - they are no paths
    if length == len(delta.text):
        left[type(delta)] = given[length:]
    return delta.text[length:]
