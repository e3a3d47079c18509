"""The states of a turn that is a series of messages.

<|channel|>analysis<|message|>Plan.<|end|><|start|>assistant<|channel|>final<|message|>Ok.
"""

from ..._core.description import Format, Messages
from ..._core.markers import markers_of
from ..._core.template import each
from ..scan.edges import END, MATCH, Edge
from ..scan.markup import Marker, Markup
from ..scan.patterns import BLANK, Pattern, Run, begins_with_literal, either
from ..scan.states import Expect, Until, maybe
from .calls import SectionPlan
from .kinds import AfterCalls, Header, InProse, Message, SectionStart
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
        is_closing = bool(self._last_closers) or not reasoning_closers
        self.boundary = ("" if is_closing else markers.reasoning_closer) + texts[0]
        """What ends a message, and begins the next one's header."""
        short = [t for t in texts if any(other != t and other.endswith(t) for other in texts)]
        self.bare = [markup.marker(t).pattern for t in short or texts * bool(self._closers)]
        """Separators that do not close the message before them."""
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
            *[edge for section in self.sections for edge in _broken_headers(section)],
        ]
        self.header = Expect(
            Edge(InProse.STOP, (BLANK, either(*markup.stops))),
            Edge(InProse.FRAMING, (BLANK, either(*turn_ends))),
            Edge(END, (BLANK, None)),
            *headers,
        )
        self.between = Expect(
            *self._end_of_calls(),
            Edge(InProse.FRAMING, (BLANK, either(*turn_ends))),
            *[
                Edge(AfterCalls.MESSAGE, ahead=edge.pattern)
                if isinstance(edge.kind, Header)
                else Edge(edge.kind, edge.pattern, edge.ahead)
                for edge in headers
            ],
        )
        self._compile_last(turn_ends)
        call_closers = [closer for section in self.sections for closer in section.call_closers]
        self.stops_of_calls = [closer for closer in call_closers if closer in markup.stops]
        nexts = [(*edge.pattern, *edge.ahead) for edge in headers]
        self.goes_on = maybe(ahead=(either((BLANK, either(*turn_ends, (None,))), *nexts),))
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
        markup = self._markup
        closers = [closer for closer in self._closers if closer not in markup.stops]
        separator: Pattern = (BLANK, either(*self._separators))
        goes_on = either(markup.end, *[(*edge.pattern, *edge.ahead) for edge in headers])
        return [
            *[Edge(MATCH, closer, (either(separator, (goes_on,)),)) for closer in closers],
            *[
                Edge(InProse.FRAMING, pattern, (goes_on,), peek=True)
                for pattern in self._separators
            ],
            *[Edge(MATCH, closer, (BLANK, *markup.end)) for closer in self._last_closers],
            *[Edge(MATCH, stop, separator) for stop in self.stops_of_calls],
            *self._stop_edges(),
        ]


def _headers(message: Message, openers: list[Marker], *, is_known: bool) -> list[Edge]:
    """A header is known if it has no hole for words that mean nothing."""
    markers = [m for m in openers if (m.opening == m.pattern) == is_known]
    return opening(Header(message, is_known), markers, BLANK)


def _broken_headers(section: SectionPlan) -> list[Edge]:
    """As much of a call's header as comes before its first hole, such as ` to=functions.`."""
    starts = [m.opening for m in section.openers or [call.head for call in section.headed]]
    named = [start for start in starts if start and str(start[-1]).endswith((".", "="))]
    return [Edge(SectionStart(section), ahead=(BLANK, *start)) for start in named]


def _call_headers(section: SectionPlan) -> list[Edge]:
    start = SectionStart(section)
    if not section.openers:
        return [Edge(start, ahead=(BLANK, *call.head.pattern)) for call in section.calls]
    return [Edge(start, (BLANK, *m.pattern)) for m in section.openers]
