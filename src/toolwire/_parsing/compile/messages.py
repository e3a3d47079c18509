"""The states of a turn that is a series of messages.

<|channel|>analysis<|message|>Plan.<|end|><|start|>assistant<|channel|>final<|message|>Ok.
"""

from ..._core.description import Format, Messages
from ..._core.markers import markers_of
from ..._core.template import each
from ..scan import END, MATCH, Edge, Expect, Marker, Markup, Until, maybe
from ..scan.patterns import BLANK, Run, begins_with_literal, either
from .calls import SectionPlan
from .kinds import AfterCalls, Block, Header, InProse, Opening, Stray
from .plan import Plan, opening


class MessagePlan(Plan):
    def __init__(self, format: Format, messages: Messages) -> None:
        markup, markers = Markup(format), markers_of(format)
        reasoning, reasoning_closers = markup.region(markers.reasoning)
        answers, answer_closers = markup.region((*markers.content, *markers.preamble))
        ignored, ignored_closers = markup.region(markers.ignored)
        texts = each(messages.separator)
        self._separators = separators = [markup.marker(text).pattern for text in texts]
        marked = (*reasoning_closers, *answer_closers, *ignored_closers)
        self._closers = list(dict.fromkeys(marker.pattern for marker in marked))
        # A separator that has a shorter form begins by closing the message before it.
        pairs = [(a, b) for a in texts for b in texts if a != b and a.endswith(b)]
        self._last_closers = [markup.marker(a.removesuffix(b)).pattern for a, b in pairs]
        is_closing = bool(pairs) or not reasoning_closers
        self.boundary = ("" if is_closing else markers.reasoning_closer) + texts[0]
        short = [b for _, b in pairs] or texts * bool(self._closers)
        self.bare = [markup.marker(text).pattern for text in short]  # these close no message
        self.recipient = each(messages.ignored or "\0")[0].partition("$name")[0].strip()
        turn_ends = [*separators, *self._closers, *self._last_closers]
        super().__init__(format, markup, turn_ends)

        calls = [edge for section in self.sections for edge in _call_headers(section)]
        answers_and_calls = [*_headers(Header.ANSWER, answers, is_known=True), *calls]
        self.unknown_headers = [
            *_headers(Header.REASONING, reasoning, is_known=False),
            *_headers(Header.ANSWER, answers, is_known=False),
        ]
        broken = [edge for section in self.sections for edge in _broken_headers(section)]
        headers = [
            *_headers(Header.REASONING, reasoning, is_known=True),
            *answers_and_calls,
            *opening(Header.IGNORED, ignored, BLANK),
            *self.unknown_headers,
            *broken,
        ]
        near = [(m.text, Edge(Header.REASONING, (Run(" "),))) for m in reasoning[:1]]
        near += [(m.text, Edge(Header.ANSWER, (Run(" "),))) for m in answers[:1]]
        near += [(self.boundary, Edge(InProse.FRAMING)), (texts[0], Edge(InProse.FRAMING))]
        self.header = Expect(
            Edge(InProse.STOP, (BLANK, either(*markup.stops))),
            Edge(InProse.FRAMING, (BLANK, either(*turn_ends))),
            Edge(END, (BLANK, None)),
            *headers[: len(headers) - len(broken)],
            *[edge.after_blank() for text, rest in near for edge in markup.misspelt(text, rest)],
            *broken,
        )
        self.closer_parts_calls = not reasoning_closers
        ends = [m.pattern for m in reasoning_closers] or [*{*separators} - {*self.bare}]
        ends.sort(key=len, reverse=True)
        self.between = Expect(
            *self._end_of_calls(),
            Edge(AfterCalls.REASONING_CLOSER, (BLANK, either(*ends))),
            Edge(InProse.FRAMING, (BLANK, either(*turn_ends))),
            *[
                Edge(AfterCalls.MESSAGE, (), e.pattern) if type(e.kind) is Header else e
                for e in headers
            ],
        )
        unrouted = [
            Edge(Block(Opening.NO_HEADER, section), (marker,), section.sure)
            for section in self.sections
            if section.openers and (marker := markup.last_marker(section.openers[0].text))
        ]
        peeks = [Edge(e.kind, (e.pattern or e.ahead)[1:], peek=not e.pattern) for e in calls]
        self._compile_lookahead(ends, turn_ends, [*peeks, *unrouted])
        call_closers = [closer for section in self.sections for closer in section.call_closers]
        self.stops_of_calls = [closer for closer in call_closers if closer in markup.stops]
        nexts = [(*edge.pattern, *edge.ahead) for edge in headers]
        self.goes_on = maybe(ahead=(either((BLANK, either(*turn_ends, (None,))), *nexts),))
        message_ends = self._message_ends(headers)
        self.ignored = Until(*message_ends)
        others = [
            *unrouted,
            *[e for e in self._stray_edges(Stray.INNER) if e.pattern not in turn_ends],
        ]
        self.text = Until(*message_ends, *others)
        starts = [(edge.pattern or edge.ahead)[1:] for edge in answers_and_calls]
        no_space = (either((Run("[^ ]", 1, 1),), (None,)),)  # a mention has one after it
        answer = [Edge(InProse.ANSWER, start, no_space, "\n ", peek=True) for start in starts]
        answer = [edge for edge in answer if begins_with_literal(edge.pattern)]
        self.reasoning = Until(*message_ends, *answer, *others)

    def _message_ends(self, headers: list[Edge]) -> list[Edge]:
        markup, separator = self._markup, (BLANK, either(*self._separators))
        closers = [closer for closer in self._closers if closer not in markup.stops]
        goes_on = either(markup.end, *[(*edge.pattern, *edge.ahead) for edge in headers])
        control = either(*[(control,) for control in markup.controls])
        closing = [each for each in self._separators[:1] if each not in self.bare]
        return [
            *[Edge(MATCH, closer, (either(separator, (goes_on,)),)) for closer in closers],
            *[Edge(InProse.FRAMING, each, (goes_on,), peek=True) for each in self._separators],
            *[Edge(InProse.FRAMING, each, (control,), peek=True) for each in closing],
            *[Edge(MATCH, closer, (BLANK, *markup.end)) for closer in self._last_closers],
            *[Edge(MATCH, stop, separator) for stop in self.stops_of_calls],
            *self._stop_edges(),
            *markup.misspelt(self.boundary, Edge(MATCH, (), (goes_on,))),
        ]


def _headers(header: Header, openers: list[Marker], *, is_known: bool) -> list[Edge]:
    """A header is known if it has no hole for words that mean nothing."""
    return opening(header, [m for m in openers if (m.opening == m.pattern) == is_known], BLANK)


def _broken_headers(section: SectionPlan) -> list[Edge]:
    """As much of a call's header as comes before its first hole, such as ` to=functions.`."""
    starts = [m.opening for m in section.openers or [call.head for call in section.headed]]
    named = [start for start in starts if start and str(start[-1]).endswith((".", "="))]
    return [Edge(Block(Opening.SECTION, section), ahead=(BLANK, *start)) for start in named]


def _call_headers(section: SectionPlan) -> list[Edge]:
    start = Block(Opening.SECTION, section)
    if not section.openers:
        return [Edge(start, ahead=(BLANK, *call.head.pattern)) for call in section.calls]
    return [Edge(start, (BLANK, *m.pattern)) for m in section.openers]
