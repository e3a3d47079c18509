"""A description compiled to states, once, whatever the tools."""

import re
from functools import lru_cache

from .._core.description import Calls, Format
from .._core.template import Templates, around, each
from .call_plan import SectionPlan
from .machine import Edge, Expect, Until
from .markup import Marker, Markup, framing
from .patterns import BLANK, Hole, Pattern, Run, either, none_of, optional, to_regex

_PROSE: Pattern = (
    either((Run(r"\s", 1), Run(r"[\w(]", 1, 1)), (BLANK, Run(r"""[`'",.;:?!)*…，。、）]""", 1, 1))),
)
"""What follows a marker that a sentence only mentions."""

_MAX_NOISE = 40
"""Characters that may stand between a section's opener and its first call."""


class Plan:
    """The states of a turn, outside its calls."""

    def __init__(self, format: Format) -> None:
        self.format = format
        self._markup = markup = Markup(format)
        thought_openers, thought_closers = self._markers(format.reasoning)
        answer_openers, answer_closers = self._markers(format.content)
        turn_ends = [markup.marker(format.end).pattern] if format.end else []

        styles: dict[Templates, list[Calls]] = {}
        for style in each(format.calls):
            styles.setdefault(style.section, []).append(style)
        self.sections = [SectionPlan(group, markup, turn_ends) for group in styles.values()]
        self.wrecks = {
            (section, thinking): section.wreck(*[m.pattern for m in thought_closers if thinking])
            for section in self.sections
            for thinking in (False, True)
        }
        section_openers = [m.pattern for section in self.sections for m in section.openers]
        self._section_opener: Pattern = (BLANK, either(*section_openers))

        def opening(markers: list[Marker], *before: Run) -> list[Edge]:
            return [Edge("open", (*before, *m.pattern, *framing(m.trail))) for m in markers]

        def closing() -> list[Edge]:
            return [Edge("close", (BLANK, *m.pattern), target=m) for m in thought_closers]

        self.reopened_thought = Expect(*opening(thought_openers))
        self.first = Expect(*opening(thought_openers, BLANK), *closing())
        self.late_closer = Expect(*closing())
        self.trails = {m: Expect(Edge("framing", framing(m.trail))) for m in thought_closers}
        self.answer = Expect(*opening(answer_openers, BLANK)) if answer_openers else None
        self.at_end = Expect(Edge("end", ahead=(BLANK, *markup.end)))

        after_answer = (BLANK, either(markup.end, *section_openers, *turn_ends))
        self.reasoning = Until(
            *[Edge("close", m.pattern, lead=m.lead, target=m) for m in thought_closers],
            *[Edge("answer", m.pattern, lead=m.lead, peek=True) for m in answer_openers],
            *[Edge("answer", m.pattern, after_answer, m.lead, peek=True) for m in answer_closers],
            *self._shared_edges(),
        )
        strays = [
            *[m.pattern for m in (*answer_openers, *answer_closers)],
            *[m.pattern for section in self.sections for m in section.closers],
            *turn_ends,
        ]
        self.content = Until(
            *[Edge("framing", m.pattern, after_answer, m.lead) for m in answer_closers],
            *self._shared_edges(),
            *[Edge("stray", pattern) for pattern in strays],
        )

    def opens_section(self, text: str) -> bool:
        return bool(text and re.match(to_regex(self._section_opener, unended=False), text))

    def _markers(self, templates: Templates) -> tuple[list[Marker], list[Marker]]:
        """The openers and the closers of a region of text."""
        pairs = [[self._markup.marker(side) for side in around(t, "text")] for t in each(templates)]
        openers, closers = ([pair[n] for pair in pairs if pair[n].pattern] for n in (0, 1))
        return openers, closers

    def _shared_edges(self) -> list[Edge]:
        """What is live in reasoning and content alike: calls, and the end of the turn."""
        format, markup = self.format, self._markup
        edges = [edge for section in self.sections for edge in self._call_edges(section)]
        edges += [Edge("framing", (stop, BLANK), markup.last) for stop in format.stops]
        if format.end:
            edges.append(Edge("framing", (*markup.marker(format.end).pattern, BLANK), markup.end))
        return edges

    def _call_edges(self, section: SectionPlan) -> list[Edge]:
        starts = (BLANK, either(*[call.start for call in section.calls]))
        closers = optional(BLANK, either(*[closer.pattern for closer in section.closers]))
        noise: Pattern = ()
        if all(self._markup.is_control(call.head.pattern) for call in section.calls):
            firsts = "".join(str(call.head.pattern[0])[0] for call in section.calls)
            noise = (Hole("noise", (Run(none_of(f"{firsts}\n"), 0, _MAX_NOISE),)),)
        edges = []
        for lead, opener, _ in section.openers:
            edges += [
                Edge("section", (*opener, *noise), starts, lead, target=section),
                Edge("mention", opener, (closers, *_PROSE), lead),
                Edge("section", opener, lead=lead, target=section),
            ]
        lead = section.openers[0].lead
        return edges + [
            Edge("bare call", call.head.pattern, call.goes_on, lead, target=(section, call))
            for call in section.headed
        ]


plan_for = lru_cache(maxsize=256)(Plan)
