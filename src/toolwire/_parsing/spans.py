"""A parser that keeps the raw text, to give its turn spans by character, call and token."""

from collections.abc import Iterator

from .._core.description import Format
from .._core.events import Event, Span, ToolCall
from .._core.schema import Schema
from .._core.template import around, each, fill, holes
from .outline import Start
from .output import Policy
from .tokens.decoder import Decoder, TokenOffsets
from .turn import Ending, TurnParser

_MAX_BLANK = 64


class SpanParser(TurnParser):
    def __init__(
        self,
        format: Format,
        start: Start,
        tools: dict[str, Schema] | None,
        policy: Policy,
        decoder: Decoder | None,
    ) -> None:
        super().__init__(format, start, tools, policy, decoder, keeps_roles=True)
        self._ids = decoder and TokenOffsets(decoder)

    def finish(self, ending: Ending, last: str = "") -> list[Event]:
        decoder = self.decoder
        rest = decoder.flush() if decoder else ""
        events = super().finish(ending, last + rest)
        text = self.outline.text
        text = decoder.masks.unmask(text) if decoder else text
        spans = list(self._by_call(self.spans(text), text))
        if shift := len(self._output.policy.open_call):
            text = text[shift:]
            spans = [
                Span(r, max(a - shift, 0), b - shift, c) for r, a, b, c, _ in spans if b > shift
            ]
        if isinstance(self._ids, TokenOffsets) and self._ids.length + len(rest) == len(text):
            covering = self._ids.covering
            # The last span also takes any last ids that have no text.
            spans = [
                Span(role, start, end, call, covering(start, end if end < len(text) else None))
                for role, start, end, call, _ in spans
            ]
        assert self.turn is not None
        self.turn._spans = spans  # type: ignore[misc]  # the slot is inherited
        return events

    def _by_call(self, spans: list[Span], text: str) -> Iterator[Span]:
        """The spans, cut where each call of the turn begins and ends."""
        stretches: list[tuple[int, int | None]] = []
        for index, extent in enumerate(self.extents()):
            start, end = _with_section(self._plan.format, text, self._output.calls[index], *extent)
            stretches += (start, None), (end, index)
        ahead = iter(stretches)
        limit, call = 0, None
        for role, start, end, _, _ in spans:
            position = start
            while position < end:
                while limit <= position:
                    limit, call = next(ahead, (len(text), None))
                is_prose = role in ("reasoning", "content")
                yield Span(role, position, min(end, limit), None if is_prose else call)
                position = min(end, limit)


def _with_section(
    format: Format, text: str, call: ToolCall, start: int, end: int
) -> tuple[int, int]:
    """A section that holds only one call, as `<tool_call>` does, is part of that call."""
    for section in (section for style in each(format.calls) for section in each(style.section)):
        if set(holes(section)) - {"name"} != {"call"}:
            continue
        opener, closer = (fill(side, name=call.name).strip() for side in around(section, "call"))
        before = text[max(start - len(opener) - _MAX_BLANK, 0) : start]
        if before.rstrip().endswith(opener):
            start -= len(before) - before.rindex(opener)
            after = text[end : end + len(closer) + _MAX_BLANK]
            if after.lstrip().startswith(closer):
                end += after.index(closer) + len(closer)
            break
    return start, end
