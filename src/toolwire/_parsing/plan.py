"""A description compiled to states, once, whatever the tools."""

import re
from collections.abc import Callable
from functools import lru_cache, partial

from .._core.description import Calls, Format, Messages
from .._core.template import around, each
from .call_plan import CallPlan, SectionPlan
from .machine import Edge
from .markup import Marker, Markup, framing
from .patterns import (
    BLANK,
    Hole,
    Pattern,
    Run,
    begins_with_literal,
    either,
    none_of,
    optional,
    to_regex,
)
from .states import Expect, Until

_PROSE: Pattern = (
    either((Run(r"\s", 1), Run(r"[\w(]", 1, 1)), (BLANK, Run(r"""[`'",.;:?!)*…，。、）]""", 1, 1))),
)
"""What follows a marker that a sentence only mentions."""

_MAX_NOISE = 40
"""Characters that may stand between a section's opener and its first call."""


class Plan:
    """What both layouts of a turn need, outside its calls."""

    def __init__(self, format: Format, markup: Markup, turn_ends: list[Pattern]) -> None:
        self.format, self._markup = format, markup
        self._thought_openers, self._thought_closers = markup.region(format.reasoning)
        styles: dict[object, list[Calls]] = {}
        for style in each(format.calls):
            styles.setdefault((style.section, style.is_marked), []).append(style)
        self.sections = [SectionPlan(group, markup, turn_ends) for group in styles.values()]
        self.wrecks = {
            (section, thinking): section.wreck(self._thought_closers if thinking else [])
            for section in self.sections
            for thinking in (False, True)
        }
        self.reopened_thought = Expect(*_opening("open", self._thought_openers))
        self.at_end = Expect(Edge("end", ahead=(BLANK, *markup.end)))

    def from_end_of_thought(self, text: str) -> str:
        """The text from the reasoning's closer on, if an open value has taken that for data."""
        closers = either(*[closer.pattern for closer in self._thought_closers])
        found = re.search(to_regex((closers,), unended=False), text)
        return text[found.start() :] if found else ""

    def without_stop(self, text: str) -> str:
        for stop in self.format.stops:
            text = text.removesuffix(stop)
        return text

    def opens_section(self, text: str) -> bool:
        """Whether text held back in the reasoning begins with a marker that ends it."""
        return False


class RegionPlan(Plan):
    """The states of a turn that is reasoning, then content with calls in it."""

    def __init__(self, format: Format) -> None:
        markup = Markup(format)
        self._end = markup.marker(format.end)
        turn_ends = [self._end.pattern] if format.end else []
        super().__init__(format, markup, turn_ends)
        thought_closers = self._thought_closers
        answer_openers, answer_closers = markup.region(format.content)
        marked = [section for section in self.sections if section.is_marked]
        triggers = [trigger for section in marked for trigger in _triggers(section)]
        self._section_opener: Pattern = (BLANK, either(*triggers * format.calls_end_reasoning))

        def closing() -> list[Edge]:
            return [Edge("close", (BLANK, *m.pattern), target=m) for m in thought_closers]

        self.late_closer = Expect(*closing())
        self.trails = {m: Expect(Edge("framing", framing(m.trail))) for m in thought_closers}
        longest_first = sorted(answer_openers, key=lambda m: -len(m.pattern))
        self.answer = Expect(*_opening("open", longest_first, BLANK)) if answer_openers else None
        if not answer_openers and (blank := around(each(format.content)[0], "text")[0]):
            self.answer = Expect(Edge("open", framing(blank)))
        unmarked = [
            Edge("section", (BLANK, *section.bracket), section.first_call, target=section)
            for section in self.sections
            if not section.is_marked
        ]
        unmarked += [
            Edge("bare call", (BLANK,), call.body_follows, target=(section, call))
            for section in marked
            if section.closers and not section.is_list
            for call in section.calls
            if not call.head.pattern
        ]
        self.unmarked = Expect(*unmarked) if unmarked else None

        after_answer = (BLANK, either(markup.end, *triggers, *turn_ends))

        def thought(closers: list[Marker]) -> Until:
            return Until(
                *[Edge("close", m.pattern, lead=m.lead, target=m) for m in closers],
                # An opener that any sentence could hold counts only as the template lays it out.
                *[
                    Edge("answer", m.pattern, (m.trail,), m.lead, peek=True)
                    for m in answer_openers
                    if m.trail or markup.holds_control(m.pattern)
                ],
                *[Edge("answer", m.pattern, after_answer, m.lead, True) for m in answer_closers],
                *self._call_edges(marked if format.calls_end_reasoning else []),
                *self._end_edges(),
            )

        self.reasoning = thought(thought_closers)
        self.first = Expect(*self._thought_openings(thought), *closing())
        strays = [
            *[m.pattern for m in (*answer_openers, *answer_closers)],
            *[pattern for section in marked if section.is_tagged for pattern in _closers(section)],
            *turn_ends,
        ]
        call_closers = [pattern for section in marked for pattern in section.call_closers]
        self.content = Until(
            *[Edge("framing", (*m.pattern, BLANK), after_answer, m.lead) for m in answer_closers],
            *self._call_edges(marked),
            *self._end_edges(),
            *[Edge("stray", pattern) for pattern in strays],
            *[Edge("stray in section", p) for p in call_closers if markup.holds_control(p)],
            *[Edge("stray tag", p) for p in call_closers if str(p[0]).startswith("</")],
        )

    def opens_section(self, text: str) -> bool:
        return bool(text and re.match(to_regex(self._section_opener, unended=False), text))

    def _thought_openings(self, thought: Callable[[list[Marker]], Until]) -> list[Edge]:
        """A thought that the model opens ends only at a closer that goes with its opener."""
        closers: dict[Marker, list[Marker]] = {}
        for template in each(self.format.reasoning):
            opener, closer = map(self._markup.marker, around(template, "text"))
            if opener.pattern:
                closers.setdefault(opener, []).append(closer)
        edges = _opening("open", list(closers), BLANK)
        for edge, own in zip(edges, closers.values(), strict=True):
            edge.target = self.reasoning if len(closers) == 1 else thought(own)
        return edges

    def _end_edges(self) -> list[Edge]:
        markup, end = self._markup, self._end
        edges = [Edge("framing", (stop, BLANK), markup.last) for stop in self.format.stops]
        if end.pattern:
            edges.append(Edge("framing", (*end.pattern, BLANK), markup.end, end.lead))
        return edges

    def _call_edges(self, sections: list[SectionPlan]) -> list[Edge]:
        """Sections may share an opener, so all that are surely calls come before any doubt."""
        ranked = [pair for section in sections for pair in self._ranked_edges(section)]
        return [edge for _, edge in sorted(ranked, key=lambda pair: pair[0])]

    def _ranked_edges(self, section: SectionPlan) -> list[tuple[int, Edge]]:
        mention = (optional(BLANK, either(*_closers(section))), *_PROSE)
        ranked: list[tuple[int, Edge]] = []
        for lead, opener, _ in section.openers:
            lead, opener = section.gap + lead, (*opener, *section.bracket)
            sure = (*opener, *self._noise(section))
            ranked.append((0, Edge("section", sure, section.first_call, lead, target=section)))
            if section.is_tagged:
                ranked.append((3, Edge("mention", opener, mention, lead)))
                ranked.append((4, Edge("section", opener, lead=lead, target=section)))
        for call in section.headed:
            if section.openers:
                lead, target = section.gap + section.openers[0].lead, (section, call)
                edge = Edge("bare call", call.head.pattern, call.goes_on, lead, target=target)
                ranked.append((5, edge))
            else:
                ranked += enumerate(_head_edges(section, call, mention))
        return ranked

    def _noise(self, section: SectionPlan) -> Pattern:
        if not all(self._markup.is_control(call.head.pattern) for call in section.calls):
            return ()
        firsts = "".join(str(call.head.pattern[0])[0] for call in section.calls)
        return (Hole("noise", (Run(none_of(f"{firsts}\n"), 0, _MAX_NOISE),)),)


class MessagePlan(Plan):
    """The states of a turn that is a series of messages."""

    def __init__(self, format: Format, messages: Messages) -> None:
        markup = Markup(format)
        thought_openers, thought_closers = markup.region(format.reasoning)
        answers = (*each(format.content), *each(messages.preamble))
        answer_openers, answer_closers = markup.region(answers)
        ignored_openers, ignored_closers = markup.region(messages.ignored)
        texts = each(messages.separator)
        separators = [markup.marker(text).pattern for text in texts]
        marked = (*thought_closers, *answer_closers, *ignored_closers)
        closers = list(dict.fromkeys(marker.pattern for marker in marked))
        # A separator that has a shorter form begins by closing the message before it.
        last_closers = [
            markup.marker(text.removesuffix(short)).pattern
            for text in texts
            for short in texts
            if text != short and text.endswith(short)
        ]
        super().__init__(format, markup, [*separators, *closers, *last_closers])

        def regions(kind: str, openers: list[Marker], *, odd: bool) -> list[Edge]:
            markers = [m for m in openers if (m.opening != m.pattern) == odd]
            return _opening(f"odd {kind}" if odd else kind, markers, BLANK)

        answers_and_calls = [
            *regions("answer", answer_openers, odd=False),
            *[edge for section in self.sections for edge in _message_edges(section)],
        ]
        headers = [
            *regions("thought", thought_openers, odd=False),
            *answers_and_calls,
            *_opening("ignored", ignored_openers, BLANK),
            *regions("thought", thought_openers, odd=True),
            *regions("answer", answer_openers, odd=True),
        ]
        stops = [(stop,) for stop in format.stops]
        self.header = Expect(
            Edge("framing", (BLANK, either(*separators, *closers, *last_closers, *stops))),
            Edge("end", (BLANK, None)),
            *headers,
        )
        goes_on = either(markup.end, *[(*edge.pattern, *edge.ahead) for edge in headers])
        after_closer = (either((BLANK, either(*separators)), (goes_on,)),)
        ends = [
            *[Edge("close", closer, after_closer) for closer in closers],
            *[Edge("close", stop, (BLANK, either(*separators))) for stop in stops],
            *[Edge("next", separator, (goes_on,), peek=True) for separator in separators],
            *[Edge("close", closer, (BLANK, *markup.end)) for closer in last_closers],
            *[Edge("stop", stop, markup.last, peek=True) for stop in stops],
        ]
        self.text = Until(*ends)
        openers = filter(
            begins_with_literal, [(e.pattern or e.ahead)[1:] for e in answers_and_calls]
        )
        no_space = (either((Run("[^ ]", 1, 1),), (None,)),)  # a mention has one after it
        self.thought = Until(
            *ends,
            *[Edge("header", p, no_space, "\n ", peek=True) for p in openers],
        )


def _head_edges(section: SectionPlan, call: CallPlan, mention: Pattern) -> list[Edge]:
    """For a call that no section surrounds, from the surest reading of its head to the least."""
    head, lead = call.head.pattern, section.gap + call.head.lead
    begins = partial(Edge, "section", lead=lead, peek=True, target=section)
    sure = begins(head, call.goes_on)
    if call.is_open_ended:  # any word after the marker could pass for a name
        body = call.body_follows
        sure = begins(head, body) if call.closer.pattern else begins(head[:-1], body[1:])
    return [
        sure,
        Edge("mention", call.trigger, (" ", Run(r"\w", 1, 1)), lead),
        Edge("short call", head, call.goes_on, lead, target=(section, call)),
        Edge("mention", call.trigger, mention, lead),
        begins(call.trigger),
    ]


def _message_edges(section: SectionPlan) -> list[Edge]:
    if not section.openers:
        heads = [call.head.pattern for call in section.calls]
        return [Edge("section", ahead=(BLANK, *head), target=section) for head in heads]
    return [Edge("section", (BLANK, *m.pattern), target=section) for m in section.openers]


def _opening(kind: str, markers: list[Marker], *before: Run) -> list[Edge]:
    return [Edge(kind, (*before, *m.pattern, *framing(m.trail))) for m in markers]


def _triggers(section: SectionPlan) -> list[Pattern]:
    """What shows that calls begin."""
    openers = [(*m.pattern, *section.bracket * (not section.is_tagged)) for m in section.openers]
    return openers or [call.trigger for call in section.headed]


def _closers(section: SectionPlan) -> list[Pattern]:
    """The outermost closers of a section's calls."""
    closers = [m.pattern for m in section.closers] if section.openers else section.call_closers
    return list(filter(begins_with_literal, closers))


@lru_cache(maxsize=256)
def plan_for(format: Format) -> Plan:
    return MessagePlan(format, format.messages) if format.messages else RegionPlan(format)
