"""The states of a turn that is a series of messages.

<|channel|>analysis<|message|>Plan.<|end|><|start|>assistant<|channel|>final<|message|>Ok.
"""

from ..._core.description import Format, Messages
from ..._core.markers import markers_of
from ..._core.template import each
from ..scan.edges import END, MATCH, Edge
from ..scan.markup import Marker, Markup
from ..scan.patterns import BLANK, Pattern, Run, begins_with_literal, either
from ..scan.states import Expect, Until
from .calls import SectionPlan
from .kinds import Header, InProse, Message, SectionStart
from .plan import Plan, opening


class MessagePlan(Plan):
    def __init__(self, format: Format, messages: Messages) -> None:
        markup, markers = Markup(format), markers_of(format)
        reasoning, reasoning_closers = markup.region(markers.reasoning)
        answers, answer_closers = markup.region((*markers.content, *markers.preamble))
        ignored, ignored_closers = markup.region(markers.ignored)
        texts = each(messages.separator)
        self._separators = [markup.marker(text).pattern for text in texts]
        marked = (*reasoning_closers, *answer_closers, *ignored_closers)
        self._closers = list(dict.fromkeys(marker.pattern for marker in marked))
        # A separator that has a shorter form begins by closing the message before it.
        self._last_closers = [
            markup.marker(text.removesuffix(short)).pattern
            for text in texts
            for short in texts
            if text != short and text.endswith(short)
        ]
        turn_ends = [*self._separators, *self._closers, *self._last_closers]
        super().__init__(format, markup, turn_ends)

        answers_and_calls = [
            *_headers(Message.ANSWER, answers, is_known=True),
            *[edge for section in self.sections for edge in _call_headers(section)],
        ]
        headers = [
            *_headers(Message.REASONING, reasoning, is_known=True),
            *answers_and_calls,
            *opening(Header(Message.IGNORED), ignored, BLANK),
            *_headers(Message.REASONING, reasoning, is_known=False),
            *_headers(Message.ANSWER, answers, is_known=False),
        ]
        self.header = Expect(
            Edge(InProse.FRAMING, (BLANK, either(*turn_ends, *[(s,) for s in format.stops]))),
            Edge(END, (BLANK, None)),
            *headers,
        )
        ends = self._message_ends(headers)
        self.text = Until(*ends)
        starts = [(edge.pattern or edge.ahead)[1:] for edge in answers_and_calls]
        no_space = (either((Run("[^ ]", 1, 1),), (None,)),)  # a mention has one after it
        self.reasoning = Until(
            *ends,
            *[
                Edge(InProse.ANSWER, start, no_space, "\n ", peek=True)
                for start in filter(begins_with_literal, starts)
            ],
        )

    def _message_ends(self, headers: list[Edge]) -> list[Edge]:
        markup, stops = self._markup, [(stop,) for stop in self.format.stops]
        separator: Pattern = (BLANK, either(*self._separators))
        goes_on = either(markup.end, *[(*edge.pattern, *edge.ahead) for edge in headers])
        return [
            *[Edge(MATCH, closer, (either(separator, (goes_on,)),)) for closer in self._closers],
            *[Edge(MATCH, stop, separator) for stop in stops],
            *[Edge(MATCH, pattern, (goes_on,), peek=True) for pattern in self._separators],
            *[Edge(MATCH, closer, (BLANK, *markup.end)) for closer in self._last_closers],
            *[Edge(MATCH, stop, markup.last, peek=True) for stop in stops],
        ]


def _headers(message: Message, openers: list[Marker], *, is_known: bool) -> list[Edge]:
    """A header is known if it has no hole for words that mean nothing."""
    markers = [m for m in openers if (m.opening == m.pattern) == is_known]
    return opening(Header(message, is_known), markers, BLANK)


def _call_headers(section: SectionPlan) -> list[Edge]:
    start = SectionStart(section)
    if not section.openers:
        return [Edge(start, ahead=(BLANK, *call.head.pattern)) for call in section.calls]
    return [Edge(start, (BLANK, *m.pattern)) for m in section.openers]
