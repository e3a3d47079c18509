"""Where a raw value between two tags may end."""

import re
from itertools import takewhile

from ..._core.description import Params
from ..._core.template import around
from ..json_scan import MUST_ESCAPE
from ..machine import Edge
from ..patterns import BLANK, Hole, Pattern, Run, either, none_of
from ..states import Expect, Until
from .surroundings import Surroundings


class ParamStates:
    def __init__(self, body: Params, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        head, closer = map(surroundings.markup.marker, around(body.template, "value"))
        self.head, self._closer = head, closer
        self._gap = closer.trail or body.separator
        self._follows = self._what_follows()

        self.inline = Until(
            Edge("next param", (*closer.pattern, BLANK, *head.pattern), lead=closer.lead),
            Edge("close", closer.pattern, self._follows, closer.lead),
            *self._other_markup(closer.pattern),
            special=MUST_ESCAPE,
        )
        self.next = Expect(self._whole_param(body), Edge("param", (BLANK, *head.pattern)))
        self.example = Until(
            *[Edge("close", closer) for closer in surroundings.call_closers], special=MUST_ESCAPE
        )
        self.lines: tuple[Expect, Until] | None = None
        """For a value that opens on a line of its own: how it begins, and how it ends."""
        if head.trail and closer.lead:
            self.lines = Expect(Edge("line", (head.trail,))), self._in_lines()
        self.guard: tuple[Expect, Until] | None = None
        """The same for a guarded value."""
        if body.guard:
            opener, guard_closer = around(body.guard, "value")
            inside = Until(Edge("close", (guard_closer,), closer.pattern), special=MUST_ESCAPE)
            self.guard = Expect(Edge("guard", (opener,))), inside

    def _what_follows(self) -> Pattern:
        """What shows that a closer is one. It takes more where the layout is not the template's."""
        surroundings, opening = self._surroundings, self.head.opening
        usual, tight = (
            (BLANK, either(opening, *after, surroundings.markup.end))
            for after in (surroundings.after, surroundings.confirmed_after)
        )
        return (either((self._gap, *usual), tight),) if self._gap else usual

    def _in_lines(self) -> Until:
        """Tags within such a value's lines are data, unless the call plainly goes on or ends."""
        surroundings, head, (line_break, closer, _) = self._surroundings, self.head, self._closer
        closes = (line_break + str(closer[0]), *closer[1:])
        call_ends = either(*[ending for ending, _ in surroundings.endings])
        after_call = either(*surroundings.after, surroundings.markup.end)
        return Until(
            Edge("next param", (*closes, BLANK, *head.pattern)),
            Edge("close", closes, self._follows),
            Edge("close", closer, (BLANK, call_ends, BLANK, after_call)),
            Edge("closer and param", (*closer, line_break, BLANK, *head.pattern)),
            Edge("closer and param", (*closer, BLANK, *head.pattern), (head.trail,)),
            Edge("closer in line", closer, self._follows),
            *self._other_markup(closes),
            special=MUST_ESCAPE,
        )

    def _other_markup(self, closes: Pattern) -> list[Edge]:
        """What may end a value that lacks its closer, or cast doubt on where it ends."""
        surroundings, head, lead = self._surroundings, self.head, self._closer.lead or self._gap
        tag = tuple(takewhile(lambda atom: atom == BLANK or type(atom) is str, head.opening))
        stem = (*tag[:-1], re.sub(r"(?<=\w)\W+$", "", str(tag[-1])))
        return [
            Edge("param", head.pattern, lead=lead),
            *[Edge("ending", *ending, lead=lead, peek=True) for ending in surroundings.endings],
            *[Edge("example", call, (BLANK, *head.opening)) for call in surroundings.heads],
            Edge("damage", closes, (BLANK, *stem)),
            Edge("passed", closes),
        ]

    def _whole_param(self, body: Params) -> Edge:
        """A short cut for a whole argument that is in hand, if nothing in it could be markup."""
        head, closer, starts = self.head, self._closer, self.inline.starts + body.guard[:1]
        first = Run(none_of(f'{starts}[{{"', r"\s"), 1, 1)
        value = Hole("value", (first, Run(none_of(f"{starts}\n"))))
        frame = (head.trail, closer.lead) if head.trail and closer.lead else ("", "")
        pattern = (BLANK, *head.pattern, frame[0], value, frame[1], *closer.pattern)
        ahead = (either((BLANK, *head.pattern), self._follows),)  # as the value's own edges have it
        return Edge("whole param", pattern, ahead, never_waits=True)
