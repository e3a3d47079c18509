"""What both layouts of a turn need, outside its calls."""

import re

from ..._core.description import Calls, Format
from ..._core.markers import markers_of
from ..._core.template import each
from ..scan.edges import MATCH, OTHER, Edge, Kind
from ..scan.markup import Marker, Markup, framing
from ..scan.patterns import BLANK, Pattern, Run, either, optional, to_regex
from ..scan.states import Expect, Until, maybe
from .calls import SectionPlan
from .kinds import AfterCalls, InProse

_SENTENCE = either((" ", Run(r"\w", 1, 1)), (Run("[.,;:?!)`'\"”’]", 1, 1),))


class Plan:
    between: Expect
    """What may follow calls that are in doubt: more of them, framing, or `AfterCalls`."""

    last: Expect
    """The very end of the output, after the closer of a fence if one is open."""

    def __init__(self, format: Format, markup: Markup, turn_ends: list[Pattern]) -> None:
        self.format, self._markup = format, markup
        openers, self._reasoning_closers = markup.region(markers_of(format).reasoning)
        styles: dict[object, list[Calls]] = {}
        for style in each(format.calls):
            styles.setdefault((style.section, style.is_marked), []).append(style)
        self.sections = [SectionPlan(group, markup, turn_ends) for group in styles.values()]
        self.skip_broken_call = {
            (section, in_reasoning): section.skip_broken_call(closers)
            for section in self.sections
            for in_reasoning, closers in ((False, []), (True, self._reasoning_closers))
        }
        self.repeated_opener = Expect(*opening(MATCH, openers))
        """Of the reasoning that the prompt has opened."""
        self.at_end = maybe(ahead=(BLANK, *markup.end))
        self.padding = Until(*[Edge(MATCH, stop) for stop in markup.stops])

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

    def _compile_last(self, closers: list[Pattern]) -> None:
        fence = either(("```", Run("`")), ("~~~", Run("~")))
        framing = (BLANK, optional(either(*closers)))
        self.last = maybe(ahead=(BLANK, optional(fence), *framing * 2, BLANK, *self._markup.last))

    def from_reasoning_closer(self, text: str) -> str:
        """The text from the reasoning's closer on, if an open value has taken that for data."""
        closers = either(*[closer.pattern for closer in self._reasoning_closers])
        found = re.search(to_regex((closers,), unended=False), text)
        return text[found.start() :] if found else ""

    def opens_section(self, text: str) -> bool:
        """Whether text held back in the reasoning begins with a marker that ends it."""
        return False


def opening(kind: Kind, markers: list[Marker], *before: Run) -> list[Edge]:
    """An edge for each opener, with the framing after it."""
    return [Edge(kind, (*before, *m.pattern, *framing(m.trail))) for m in markers]
