"""The states of a turn that is reasoning, then content with calls in it.

Plan.</think>Ok.<tool_call>{"name": "find", "arguments": {}}</tool_call>
"""

import re
from functools import cached_property

from ..._core.description import Format
from ..._core.markers import markers_of
from ..scan import MATCH, OTHER, Edge, Expect, Marker, Markup, Until, maybe
from ..scan.patterns import BLANK, Pattern, Run, compiled, either, framing, optional
from .call_edges import CallEdges
from .kinds import AfterCalls, InProse, ReasoningCloser, ReasoningOpener, Stray
from .plan import Plan, opening

_ROLE = re.compile("(assistant|model|chatbot|bot)", re.IGNORECASE)
_LANGUAGE: Pattern = (Run(r"[\w+#.~`-]", 0, 30), Run(r"[ \t\r]"))


class RegionPlan(Plan):
    sentence_goes_on = maybe(ahead=(either((" ", Run("[a-z]", 1, 1)), (Run("[.,;)]", 1, 1),)),))

    def __init__(self, format: Format) -> None:
        markup, markers = Markup(format), markers_of(format)
        self._end = markup.marker(format.end)
        self._turn_ends = [self._end.pattern] if self._end.pattern else []
        super().__init__(format, markup, self._turn_ends)
        self._answer_openers, self._answer_closers = markup.region(markers.content)
        self._answer_ends = [closer.pattern for closer in self._answer_closers]
        self._answer_markers = [*[m.pattern for m in self._answer_openers], *self._answer_ends]
        self._calls = CallEdges(self.sections, markup)
        self._triggers = [trigger for s in self._marked for trigger in s.triggers]
        self._after_answer = (BLANK, either(markup.end, *self._triggers, *self._turn_ends))
        self._before_call = (BLANK, either(*self._calls.starts()))
        self._label = self._channel_label()

        self.reasoning = self._reasoning(self._reasoning_closers)
        trail = markup.marker(markers.reasoning[0].opener).trail if format.reasoning else ""
        self.after_prompt = maybe(*framing(trail)) if format.prompt_trims_opener and trail else None
        closers = [Edge(_closer(m), (BLANK, *m.pattern)) for m in self._reasoning_closers]
        self.first = Expect(*closers, *self._reasoning_openers())
        self.answer = self._answer_opener()
        self.at_start = Expect(*self._calls.at_start(), *self._fences(BLANK))
        self.content = self._content()
        calls = [edge for edge in self._calls.marked() if edge.kind is not InProse.MENTION]
        ends = [closer.pattern for closer in self._reasoning_closers]
        self._compile_lookahead(ends, [*self._answer_ends, *self._turn_ends], calls)
        outer = either(*self._answer_markers, *self._section_closers, *self._turn_ends)
        self.between = Expect(
            *self._end_of_calls(),
            *[Edge(AfterCalls.REASONING_CLOSER, edge.pattern) for edge in closers],
            *[edge.after_blank() for edge in calls],
            Edge(InProse.FRAMING, (BLANK, outer)),
        )
        if self._label:
            control, label = self._label
            self.repeated_opener = maybe(optional(optional(control), label, "\n"))
            self.doubled_opener = maybe(control, optional(label, "\n"))

    @cached_property
    def eager(self) -> tuple[Expect, Until]:
        """The start of the content and its rest, where a call may have any shape."""
        key = (BLANK, Run("[\"']", 1, 1), Run(r"\w", 1, 20), Run("[\"']", 1, 1), BLANK, ":")
        json = (optional("[", BLANK), "{", *key)
        word = (Run(r"[\w.-]", 1), "(")
        first = either(("<",), json, (optional("["), *word), ("```",))
        heads = [(*c.head.pattern, *c.goes_on) for s in self._marked for c in s.headed]
        heads += self._calls.starts(misspelt=True)
        start = Expect(
            Edge(OTHER, ahead=(BLANK, either(*self._triggers, *heads, *self._turn_ends))),
            Edge(InProse.LOOKS_LIKE_A_CALL, (BLANK,), (first,)),
        )
        rests = {"{": key, "[": (BLANK, "{", *key), "```": (Run(r"\w"), BLANK, *json)}
        rests |= {"<function=": (), "<invoke ": (), "<tools>": ()}
        looks = [Edge(InProse.LOOKS_LIKE_A_CALL, (text,), rest) for text, rest in rests.items()]
        return start, self._content(*self._fences(), *looks)

    @cached_property
    def up_to_calls(self) -> tuple[Until, Until]:
        """To the end of the paragraph, and to that of the answer."""
        ends = [*self._triggers, *self._markup.stops, *self._turn_ends, *self._answer_ends]
        return Until.before([*ends, ("\n\n",)]), Until.before(ends)

    def opens_section(self, text: str) -> bool:
        opener = (BLANK, either(*self._triggers * self.format.calls_end_reasoning))
        return bool(text and compiled(*opener).match(text))

    def _channel_label(self) -> tuple[str, str] | None:
        """In `<|channel>thought`, a word follows the control. Models drop it, and repeat both."""
        opener = self.reasoning_opener
        control = next((c for c in self.format.controls if opener.startswith(c)), opener)
        return (control, opener[len(control) :]) if opener[len(control) :].isalpha() else None

    def _fences(self, *before: Run) -> list[Edge]:
        ahead = ("\n", *self._before_call)
        return [Edge(InProse.FENCE, (*before, run, *_LANGUAGE), ahead) for run in ("```", "~~~")]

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
        return edges + self._misspelt_opener(edges, [*closers])

    def _misspelt_opener(self, edges: list[Edge], openers: list[Marker]) -> list[Edge]:
        if not openers:
            return []
        rest = Edge(edges[0].kind, framing(openers[0].trail))
        return [edge.after_blank() for edge in self._markup.misspelt(openers[0].text, rest)]

    def _answer_opener(self) -> Expect | None:
        if self._answer_openers:
            longest_first = sorted(self._answer_openers, key=lambda m: -len(m.pattern))
            edges = opening(MATCH, longest_first, BLANK)
            return Expect(*edges, *self._misspelt_opener(edges, self._answer_openers))
        blank = markers_of(self.format).content[0].opener
        return maybe(*framing(blank)) if blank else None

    def _reasoning(self, closers: list[Marker]) -> Until:
        misspelt = self._markup.misspelt
        is_closed_by_end = bool(self._answer_openers and self._turn_ends)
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
                for m in self._answer_closers or [self._end] * is_closed_by_end
            ],
            *self._calls.marked(),
            *self._end_edges(),
            *self._stray_edges(Stray.CALL),
            *self._header_edges(),
            *[edge for m in closers for edge in misspelt(m.text, Edge(_closer(m), lead=m.lead))],
        )

    def _content(self, *more: Edge) -> Until:
        markup, ends = self._markup, [*self._answer_closers, self._end]
        late = [m for m in self._reasoning_closers if not m.text[0].isalnum()]
        before_call = (BLANK, optional(either(*self._answer_ends)), *self._before_call)
        remains = (BLANK, optional(either(*[(control,) for control in self.format.controls])))
        misspelt = [(m, Edge(Stray.SURE, (), self._after_answer)) for m in ends]
        misspelt += [(m, Edge(Stray.SURE, remains, before_call)) for m in late]
        return Until(
            *[
                Edge(InProse.END_OF_ANSWER, (*m.pattern, BLANK), self._after_answer, m.lead)
                for m in self._answer_closers
            ],
            *self._calls.marked(),
            *self._end_edges(),
            *[Edge(Stray.ANSWER, pattern) for pattern in self._answer_markers],
            *[Edge(Stray.OUTER, pattern) for pattern in self._turn_ends],
            *self._stray_edges(Stray.OUTER),
            *self._channel_edges(),
            *self._header_edges(),
            *[Edge(Stray.LATE, m.pattern, before_call) for m in late],
            *[Edge(_closer(m), m.pattern) for m in late],
            *more,
            *self._calls.unmarked(),
            *[edge for m, rest in misspelt for edge in markup.misspelt(m.text, rest)],
        )

    def _header_edges(self) -> list[Edge]:
        """The header of the assistant's turn, and the same for the other roles."""
        header, *role_and_rest = _ROLE.split(self.format.turn.strip(), maxsplit=1)
        if not header.startswith(tuple("<[]")):
            return []
        if not role_and_rest:
            return [Edge(Stray.HEADER, (header,))]
        role, rest = role_and_rest
        spell = str.upper if role.isupper() else str.title if role.istitle() else str.lower
        roles = either(*[(spell(name),) for name in (role, "user", "system", "tool")])
        return [Edge(Stray.HEADER, (header, roles, rest))]

    def _channel_edges(self) -> list[Edge]:
        """A channel can be opened again, and its markers are never text."""
        if self._label is None:
            return []
        opener = self._markup.marker(markers_of(self.format).reasoning[0].opener)
        strays = [(self._label[0],), *[m.pattern for m in self._reasoning_closers]]
        edges = opening(ReasoningOpener(self.reasoning), [opener])
        return edges + [Edge(Stray.INNER, stray) for stray in strays]

    def _end_edges(self) -> list[Edge]:
        markup, end, edges = self._markup, self._end, self._stop_edges()
        if end.pattern:
            edges.append(Edge(InProse.FRAMING, (*end.pattern, BLANK), markup.end, end.lead))
        texts = markers_of(self.format).content[0].closer, self.format.end
        return edges + [Edge(InProse.FRAMING, (t,), markup.end) for t in texts if t.isspace()]


def _closer(marker: Marker) -> ReasoningCloser:
    return ReasoningCloser(maybe(*framing(marker.trail)) if marker.trail else None)
