"""Reading the markup that a backend has left in its content or its reasoning."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from ..._core.description import Format
from ..._core.events import ContentDelta, Event, ReasoningDelta, Turn
from ..._core.markers import markers_of
from ..._core.template import each
from ..._detection import detect
from ..._formats.common import THINK
from ..._parsing import Start, TurnParser
from ..task import JsonObject
from ..turn.parser_config import ParserConfig
from ..turn.restart import BROKEN
from ..turn.streamed import StreamedText
from .openers import OpenerScanner, openers_of

PLAIN = Format(name="none", reasoning=THINK)
"""What text is read as while it arrives, if nothing better is known."""

_ATTEMPTS = (*BROKEN, "truncated_call", "quoted_call")


@dataclass(frozen=True)
class RawText:
    """One way to read what the backend sent."""

    config: ParserConfig
    text: str
    reasoning: str = ""
    """What came before the text."""

    lead: str = ""
    """Whitespace that was streamed as content, before this format showed it to be framing."""

    def turn(self, *, is_cut: bool = False, end: int | None = None) -> Turn:
        turn = self.config.parse(self.text[:end], is_cut=is_cut)
        if self.lead and turn.content:
            turn.content = self.lead + turn.content.lstrip()
        if self.reasoning:
            turn.reasoning = self.reasoning + (turn.reasoning or "")
            turn._order.insert(0, ("reasoning", len(self.reasoning)))
        return turn


class MarkupReader:
    """Passes prose on as it arrives. From the first sign of a call, the rest waits for the end.

    `config` has `PLAIN` if no format is known. If it starts in reasoning, the prompt may have
    opened that, and a backend that does not parse leaves it in the content.
    """

    def __init__(self, config: ParserConfig, *, is_given: bool, streams: bool) -> None:
        format = config.format
        # A message needs a header, which is what a backend that parses has removed.
        self.config = (
            replace(config, format=PLAIN, start=Start.UNDECIDED) if format.messages else config
        )
        self.expected, self.is_given = format, is_given
        self.streamed = StreamedText(is_holding=not streams)
        self.has_own_reasoning = False
        self._parser: TurnParser | None = None
        self._texts: list[str] = []
        self._trial: TurnParser | None = None
        self._head = ""
        self._scanners: dict[type[Event], OpenerScanner] = {}
        if format.messages or not is_given:
            openers = openers_of(format if is_given else None)
            names = [tool["function"]["name"] for tool in config.tools]
            self._scanners[ReasoningDelta] = OpenerScanner(openers, names, is_content=False)
            self._scanners[ContentDelta] = OpenerScanner(openers, names, is_content=True)
        self._in_own_reasoning = False
        self.late_reasoning: list[str] = []
        """What the backend sent as reasoning after its content had begun."""

    def reasoning(self, text: str) -> list[Event]:
        if not self._texts:
            self.has_own_reasoning = self._in_own_reasoning = True
            self.config = replace(self.config, format=with_reasoning(self.config.format))
            self._begin(Start.OPEN)
        if not self._in_own_reasoning:
            self.late_reasoning.append(text)
            return []
        return self._feed(text)

    def content(self, text: str) -> list[Event]:
        if self._parser is None and self.config.start is Start.OPEN:
            return self._feed_undecided(text)
        return self._feed(self._closer() + text)

    def raw_text(self, *, is_cut: bool) -> RawText:
        """The text as it has been read."""
        text = "".join(self._texts) + ("" if is_cut else self._closer())
        config = self.config
        if self._parser is None and config.start is Start.OPEN:
            # If it is never closed, more likely the model did not reason.
            turn = config.parse(text, is_cut=is_cut)
            if not (is_cut or turn.tool_calls or turn.content):
                config = replace(config, start=Start.UNDECIDED)
        return RawText(config, text)

    def _begin(self, start: Start) -> TurnParser:
        self.config = replace(self.config, start=start)
        self._parser = self.config.parser()
        return self._parser

    def _closer(self) -> str:
        """What ends the backend's own reasoning, unless the model has ended it."""
        was_in, self._in_own_reasoning = self._in_own_reasoning, False
        if not (was_in and self._parser and self._parser.outline.in_reasoning):
            return ""
        return markers_of(self.config.format).reasoning[0].closer

    def _feed_undecided(self, text: str) -> list[Event]:
        """Only a marker tells whether this is reasoning, so it waits for one."""
        self._texts.append(text)
        self._head = (self._head + text).lstrip()[:64]
        bounds = markers_of(self.config.format).reasoning_bounds
        trial = self._trial = self._trial or self.config.parser()
        trial.feed(text)
        if self._head.startswith(tuple(sides.opener for sides in bounds if sides.opener)):
            self._begin(Start.UNDECIDED)
        elif trial.outline.in_reasoning:
            return []
        text, self._texts = "".join(self._texts), []
        return self._feed(text)

    def _feed(self, text: str) -> list[Event]:
        parser = self._parser or self._begin(self.config.start)
        self._texts.append(text)
        passed: list[Event] = []
        for event in parser.feed(text):
            if self.streamed.is_holding:
                break
            passed += self.streamed.filter(self._scanned(event))
            self.streamed.is_holding |= any(
                scanner.has_found for scanner in self._scanners.values()
            )
        return passed

    def _scanned(self, event: Event) -> Iterator[Event]:
        if not (self._scanners and isinstance(event, ReasoningDelta | ContentDelta)):
            yield event
            return
        if isinstance(event, ContentDelta) and (before := self._scanners[ReasoningDelta]).held:
            yield ReasoningDelta(before.held)
            before.held = ""
        if text := self._scanners[type(event)].feed(event.text):
            yield type(event)(text)


@lru_cache(maxsize=256)
def with_reasoning(format: Format) -> Format:
    """So that the rules for calls in reasoning hold, in a format that has no markers for it."""
    return format if format.reasoning or format.messages else replace(format, reasoning=THINK)


def closes_unopened_reasoning(format: Format, text: str, tools: list[JsonObject]) -> bool:
    """Whether the text shows that the prompt had opened reasoning."""
    opener, closer = (*markers_of(format).reasoning_bounds, ("", ""))[0]
    before, found, _ = text.partition(closer) if closer else ("", "", "")
    if not found or not before.strip() or opener in before:
        return False
    return bool(detect(text, "", [*tools]).in_reasoning)  # it knows a mention


def best_parse(
    first: RawText,
    expected: Format,
    streamed: StreamedText,
    *,
    is_given: bool,
    is_whole: bool,
    is_cut: bool,
) -> tuple[RawText, Turn]:
    """`first`, unless it leaves markup that another format reads.

    `is_whole` says that its text is just the backend's content.
    """
    turn = first.turn(is_cut=is_cut)
    if turn.tool_calls or (is_given and not expected.messages):
        return first, turn
    openers = openers_of(expected if is_given else None)
    parts: list[tuple[str, str, bool | None]] = []
    if turn.content and openers.occur_in(turn.content):
        parts += [(first.text, "", False if streamed.has_content else None)] if is_whole else []
        parts.append((turn.content, turn.reasoning or "", False))
    elif turn.reasoning and not turn.content and openers.tags.search(turn.reasoning):
        parts.append((turn.reasoning, "", True))
    for text, before, in_reasoning in parts:
        for config in _configs(first.config, text, expected, is_given, in_reasoning):
            raw_text = RawText(config, text, before)
            other = raw_text.turn(is_cut=is_cut)
            is_better = is_given or _finds_more(config, other, turn)
            if is_better and not streamed.is_prefix_of(other):
                content = turn.content or ""
                raw_text = replace(raw_text, lead=content.removesuffix(content.lstrip()))
                other = raw_text.turn(is_cut=is_cut)
            if is_better and streamed.is_prefix_of(other):
                return raw_text, other
    return first, turn


def _configs(
    first: ParserConfig, text: str, expected: Format, is_given: bool, in_reasoning: bool | None
) -> Iterator[ParserConfig]:
    formats = [(expected, expected.starts_in_reasoning)] if expected.messages else []
    if not is_given:
        found = detect(text, "", [*first.tools], None if in_reasoning else in_reasoning)
        formats = formats if openers_of(expected).tags.search(text) else []
        formats += [(format, bool(found.in_reasoning)) for format in found.candidates[:1]]
    for format, is_open in formats:
        if is_open if in_reasoning is None else in_reasoning:
            yield replace(first, format=with_reasoning(format), start=Start.OPEN)
        else:
            start = Start.UNDECIDED if format.reasoning else Start.CLOSED
            yield replace(first, format=format, start=start)


def _finds_more(config: ParserConfig, other: Turn, turn: Turn) -> bool:
    """A guess must not alter an ordinary answer, such as JSON that has a `name`."""
    names = {tool["function"]["name"] for tool in config.tools}
    is_marked = bool(openers_of(config.format).tags.search(turn.content or turn.reasoning or ""))
    if not is_marked and any(not style.is_marked for style in each(config.format.calls)):
        return bool(other.tool_calls) and all(call.name in names for call in other.tool_calls)
    tries_to_call = other.tool_calls or any(found.code in _ATTEMPTS for found in other.diagnostics)
    # Prompts ask for tags such as `<answer>`, so only a special token shows a wrapper.
    is_wrapped = config.format.messages or "<|" in markers_of(config.format).content[0].opener
    return bool(
        tries_to_call or (other.reasoning and not turn.reasoning) or (is_wrapped and is_marked)
    )
