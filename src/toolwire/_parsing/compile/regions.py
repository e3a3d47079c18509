"""The states of a turn that is reasoning, then content with calls in it.

Plan.</think>Ok.<tool_call>{"name": "find", "arguments": {}}</tool_call>
"""

import re
from functools import cached_property

from ..._core.description import Format
from ..._core.markers import markers_of
from ..scan.edges import MATCH, OTHER, Edge
from ..scan.markup import Marker, Markup, framing
from ..scan.patterns import (
    BLANK,
    Pattern,
    Run,
    begins_with_literal,
    either,
    optional,
    to_regex,
)
from ..scan.states import Expect, Until, maybe
from .call_edges import CallEdges
from .kinds import (
    AfterCalls,
    InProse,
    ReasoningCloser,
    ReasoningOpener,
    Stray,
)
from .plan import Plan, opening


class RegionPlan(Plan):
    def __init__(self, format: Format) -> None:
        markup = Markup(format)
        self._end = markup.marker(format.end)
        self._turn_ends = [self._end.pattern] if self._end.pattern else []
        super().__init__(format, markup, self._turn_ends)
        self._answer_openers, self._answer_closers = markup.region(markers_of(format).content)
        self._marked = [section for section in self.sections if section.is_marked]
        self._calls = CallEdges(self.sections, markup)
        triggers = [trigger for section in self._marked for trigger in section.triggers]
        self._section_opener: Pattern = (BLANK, either(*triggers * format.calls_end_reasoning))
        self._after_answer = (BLANK, either(markup.end, *triggers, *self._turn_ends))
        self._triggers, self._label = triggers, self._channel_label()

        self.reasoning = self._reasoning(self._reasoning_closers)
        trail = (
            markup.marker(markers_of(format).reasoning[0].opener).trail if format.reasoning else ""
        )
        self.after_prompt = maybe(*framing(trail)) if format.prompt_trims_opener and trail else None
        self.first = Expect(*self._reasoning_openers(), *self._closers_here())
        self.late_closer = Expect(*self._closers_here())
        """Of reasoning that calls have ended already."""
        self.answer = self._answer_opener()
        self.unmarked = self._calls.at_start()
        self.content = self._content()
        self._compile_last([*[m.pattern for m in self._answer_closers], *self._turn_ends])
        self.between = self._between()
        if self._label:
            control, label = self._label
            self.repeated_opener = maybe(optional(optional(control), label, "\n"))

    @cached_property
    def eager(self) -> tuple[Expect, Until]:
        """The start of the content and its rest, where a call may have any shape."""
        key = (BLANK, Run("[\"']", 1, 1), Run(r"\w", 1, 20), Run("[\"']", 1, 1), BLANK, ":")
        json = (optional("[", BLANK), "{", *key)
        word = (Run(r"[\w.-]", 1), "(")
        first = either(("<",), json, (optional("["), *word), ("```",))
        heads = [(*c.head.pattern, *c.goes_on) for s in self._marked for c in s.headed]
        start = Expect(
            Edge(OTHER, ahead=(BLANK, either(*self._triggers, *heads, *self._turn_ends))),
            Edge(InProse.LOOKS_LIKE_A_CALL, (BLANK,), (first,)),
        )
        rests = {"{": key, "[": (BLANK, "{", *key), "```": (Run(r"\w"), BLANK, *json)}
        rests |= {"<function=": (), "<invoke ": (), "<tools>": ()}
        looks = [Edge(InProse.LOOKS_LIKE_A_CALL, (text,), rest) for text, rest in rests.items()]
        return start, self._content(*looks)

    @cached_property
    def up_to_calls(self) -> tuple[Until, Until]:
        """To the end of the paragraph, and to that of the answer."""
        ends = [*self._triggers, *self._markup.stops, *self._turn_ends]
        ends += [m.pattern for m in self._answer_closers]
        edges = [Edge(MATCH, end, peek=True) for end in filter(begins_with_literal, ends)]
        return Until(*edges, Edge(MATCH, ("\n\n",), peek=True)), Until(*edges)

    def _channel_label(self) -> tuple[str, str] | None:
        """In `<|channel>thought`, a word follows the control. Models drop it, and repeat both."""
        opener = markers_of(self.format).reasoning_opener
        control = next((c for c in self.format.controls if opener.startswith(c)), opener)
        return (control, opener[len(control) :]) if opener[len(control) :].isalpha() else None

    def _between(self) -> Expect:
        framing = [m.pattern for m in (*self._answer_openers, *self._answer_closers)]
        framing += [closer for s in self._marked if s.is_tagged for closer in s.outer_closers]
        return Expect(
            *self._end_of_calls(),
            *[
                Edge(AfterCalls.REASONING_CLOSER, ahead=(BLANK, *m.pattern))
                for m in self._reasoning_closers
            ],
            *[
                Edge(e.kind, (BLANK,), (*e.pattern, *e.ahead))
                if e.peek
                else Edge(e.kind, (BLANK, *e.pattern), e.ahead)
                for e in self._calls.marked()
                if e.kind is not InProse.MENTION
            ],
            Edge(InProse.FRAMING, (BLANK, either(*framing, *self._turn_ends))),
        )

    def opens_section(self, text: str) -> bool:
        return bool(text and re.match(to_regex(self._section_opener, unended=False), text))

    def _reasoning_openers(self) -> list[Edge]:
        """Reasoning that the model opens ends only at a closer that goes with its opener."""
        closers: dict[Marker, list[Marker]] = {}
        for sides in markers_of(self.format).reasoning:
            opener, closer = map(self._markup.marker, sides)
            closers.setdefault(opener, []).append(closer)
        edges = []
        for opener, own in closers.items():
            inside = self.reasoning if len(closers) == 1 else self._reasoning(own)
            edges += opening(ReasoningOpener(inside), [opener], BLANK)
        if self._label:
            edges.append(Edge(ReasoningOpener(self.reasoning), (BLANK, self._label[0])))
        return edges

    def _closers_here(self) -> list[Edge]:
        return [Edge(_closer(m), (BLANK, *m.pattern)) for m in self._reasoning_closers]

    def _reasoning(self, closers: list[Marker]) -> Until:
        return Until(
            *[Edge(_closer(m), m.pattern, lead=m.lead) for m in closers],
            # An opener that any sentence could hold counts only as the template lays it out.
            *[
                Edge(InProse.ANSWER, m.pattern, (m.trail,), m.lead, peek=True)
                for m in self._answer_openers
                if m.trail or self._markup.holds_control(m.pattern)
            ],
            *[
                Edge(InProse.END_OF_ANSWER, m.pattern, self._after_answer, m.lead, peek=True)
                for m in self._answer_closers
            ],
            *(self._calls.marked() if self.format.calls_end_reasoning else []),
            *self._end_edges(),
        )

    def _answer_opener(self) -> Expect | None:
        if self._answer_openers:
            longest_first = sorted(self._answer_openers, key=lambda m: -len(m.pattern))
            return Expect(*opening(MATCH, longest_first, BLANK))
        blank = markers_of(self.format).content[0].opener
        return maybe(*framing(blank)) if blank else None

    def _content(self, *more: Edge) -> Until:
        outer = [
            *[m.pattern for m in (*self._answer_openers, *self._answer_closers)],
            *[closer for s in self._marked if s.is_tagged for closer in s.outer_closers],
            *self._turn_ends,
        ]
        inner = [closer for section in self._marked for closer in section.call_closers]
        return Until(
            *[
                Edge(InProse.END_OF_ANSWER, (*m.pattern, BLANK), self._after_answer, m.lead)
                for m in self._answer_closers
            ],
            *self._calls.marked(),
            *self._end_edges(),
            *[Edge(Stray.OUTER, pattern) for pattern in outer],
            *[Edge(Stray.CONTROL, p) for p in inner if self._markup.holds_control(p)],
            *[Edge(Stray.TAG, p) for p in inner if str(p[0]).startswith("</")],
            *self._channel_edges(),
            *more,
            *self._calls.unmarked(),
        )

    def _channel_edges(self) -> list[Edge]:
        """A channel can be opened again, and its markers are never text."""
        if self._label is None:
            return []
        opener = self._markup.marker(markers_of(self.format).reasoning[0].opener)
        strays = [(self._label[0],), *[m.pattern for m in self._reasoning_closers]]
        edges = opening(ReasoningOpener(self.reasoning), [opener])
        return edges + [Edge(Stray.CONTROL, stray) for stray in strays]

    def _end_edges(self) -> list[Edge]:
        markup, end, edges = self._markup, self._end, self._stop_edges()
        if end.pattern:
            edges.append(Edge(InProse.FRAMING, (*end.pattern, BLANK), markup.end, end.lead))
        for blank in filter(
            str.isspace, (markers_of(self.format).content[0].closer, self.format.end)
        ):
            edges.append(Edge(InProse.FRAMING, (blank,), markup.end))
        return edges


def _closer(marker: Marker) -> ReasoningCloser:
    return ReasoningCloser(maybe(*framing(marker.trail)) if marker.trail else None)
