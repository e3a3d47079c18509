"""What both layouts of a turn need, outside its calls."""

import re
from functools import cached_property

from ..._core.description import Calls, Format
from ..._core.markers import last_markers, markers_of
from ..._core.template import each
from ..quotation import CLOSING_MARKS
from ..scan import MATCH, OTHER, Edge, Expect, Kind, Marker, Markup, Until, maybe
from ..scan.patterns import (
    BLANK,
    Pattern,
    Run,
    begins_with_literal,
    compiled,
    either,
    framing,
    optional,
)
from .calls import SectionPlan
from .kinds import AfterCalls, InProse, Stray

_SENTENCE = either((" ", Run(r"\w", 1, 1)), (Run("[.,;:?!)`'\"”’]", 1, 1),))
_FENCE = either(("```", Run("`")), ("~~~", Run("~")))


class Plan:
    between: Expect  # what may follow calls in doubt: more of them, framing, or `AfterCalls`
    ahead: Until  # reads on from there, to a quote, a line's end, a call or the turn's end
    last: Expect  # the very end of the output, after the closer of a fence if one is open
    later_closer: Until  # reads on through what would end the reasoning, or begin a call
    boundary = ""  # what ends a message, and begins the next one's header
    closer_parts_calls = False  # whether what ends the reasoning also stands between two calls
    after_mention = maybe(ahead=(_SENTENCE,))
    fence_closer = maybe(BLANK, _FENCE)
    end_of_block_quote = maybe(ahead=(Run("[ \t\r]"), "\n", BLANK, Run("[^>]", 1, 1)))

    def __init__(self, format: Format, markup: Markup, turn_ends: list[Pattern]) -> None:
        self.format, self._markup = format, markup
        openers, self._reasoning_closers = markup.region(markers_of(format).reasoning)
        self.reasoning_opener = markers_of(format).reasoning_opener
        styles: dict[object, list[Calls]] = {}
        for style in each(format.calls):
            styles.setdefault((style.section, style.is_marked), []).append(style)
        self.sections = [SectionPlan(group, markup, turn_ends) for group in styles.values()]
        self._marked = [section for section in self.sections if section.is_marked]
        self._section_closers = [p for s in self._marked if s.is_tagged for p in s.outer_closers]
        self.skip_broken_call = {
            (section, in_reasoning): section.skip_broken_call(closers)
            for section in self.sections
            for in_reasoning, closers in ((False, []), (True, self._reasoning_closers))
        }
        self.repeated_opener = Expect(*opening(MATCH, openers))  # of the prompt
        self.doubled_opener = Expect(*opening(MATCH, openers, BLANK))
        self.late_closer = Expect(*opening(MATCH, self._reasoning_closers, BLANK))  # after calls
        self.at_end = maybe(ahead=(BLANK, *markup.end))
        self.padding = Until(*[Edge(MATCH, stop) for stop in markup.stops])

    def _stray_edges(self, of_section: Stray) -> list[Edge]:
        """The closers of sections, calls and values, and a sibling's markers."""
        markup = self._markup
        outer = [closer for closer in self._section_closers if closer not in markup.stops]
        inner = {p: Stray.INNER for s in self._marked for p in s.value_closers}
        inner |= {p: Stray.CALL for s in self._marked for p in s.call_closers}
        tags = [p for p in inner if str(p[0]).startswith("</") and not markup.holds_control(p)]
        return [
            *[Edge(of_section, closer) for closer in outer],
            *[Edge(kind, p) for p, kind in inner.items() if markup.holds_control(p)],
            *[Edge(Stray.INNER, p, (BLANK, either(*inner, *outer, markup.end))) for p in tags],
            *[Edge(Stray.TAG, p) for p in tags],
            *[Edge(Stray.INNER, (marker,), (_SENTENCE,)) for marker in self.format.sibling_markers],
            *[Edge(Stray.SURE, (marker,)) for marker in self.format.sibling_markers],
        ]

    def _stop_edges(self) -> list[Edge]:
        markup = self._markup
        aheads = {
            InProse.LAST_STOP: (BLANK, *markup.end),
            InProse.STOP_IN_SENTENCE: (_SENTENCE,),
            InProse.STOP: (),
        }
        return [Edge(kind, stop, ahead) for kind, ahead in aheads.items() for stop in markup.stops]

    def _end_of_calls(self) -> list[Edge]:
        """A stop token that a sentence goes on after may be quoted with them."""
        return [
            Edge(OTHER, ahead=(BLANK, either(*self._markup.stops), _SENTENCE)),
            Edge(AfterCalls.END, ahead=(BLANK, *self._markup.end)),
        ]

    def _compile_lookahead(
        self, ends: list[Pattern], closers: list[Pattern], calls: list[Edge]
    ) -> None:
        """`ends` end the reasoning, `closers` may end the answer, and `calls` begin calls."""
        calls, self._ends = [edge for edge in calls if begins_with_literal(edge.pattern)], ends
        self.later_closer = Until(*[Edge(MATCH, end) for end in ends], *calls)
        markup, closer = self._markup, (BLANK, optional(either(*closers)))
        self._outer = either(*closers, *[start for s in self._marked for start in s.triggers])
        self.last = maybe(ahead=(BLANK, optional(_FENCE), *closer * 2, BLANK, *markup.last))
        follows = (either((Run(r"[\s\S]", 1, 1),), (None,)),)
        self.ahead = Until(
            *[Edge(AfterCalls.END, stop, (BLANK, *markup.end)) for stop in markup.stops],
            *calls,
            *[Edge(MATCH, (m, Run(m[0], 0, 40 * (m[0] in "`~"))), follows) for m in CLOSING_MARKS],
            Edge(MATCH, ("\n",)),
        )

    @cached_property
    def outer_marker(self) -> re.Pattern[str]:
        """Finds what ends the answer or begins calls."""
        return compiled(self._outer)

    @cached_property
    def closer(self) -> re.Pattern[str]:
        """Finds the reasoning's closer."""
        return compiled(either(*self._ends))

    def ends_calls(self, text: str) -> bool:
        """Whether the text ends as a turn with calls does."""
        return text.rstrip().endswith(last_markers(self.format))

    def opens_section(self, text: str) -> bool:
        """Whether text held back in the reasoning begins with a marker that ends it."""
        return False


def opening(kind: Kind, markers: list[Marker], *before: Run) -> list[Edge]:
    """An edge for each opener, with the framing after it."""
    return [Edge(kind, (*before, *m.pattern, *framing(m.trail))) for m in markers]
