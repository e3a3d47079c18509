"""Where a raw value between two tags may end."""

import re
from enum import Enum, auto
from itertools import takewhile

from ..._core.description import Params
from ..._core.markers import guard_sides, value_sides
from ..scan import MATCH, OTHER, Edge, Expect, Kind, Until, maybe
from ..scan.misspelling import misspellings
from ..scan.patterns import BLANK, Hole, Pattern, Run, UpTo, either, none_of, to_regex
from .nesting import Nested
from .surroundings import Surroundings


class InValue(Kind, Enum):
    """With `<k>` for an argument's head and `</>` for its closer."""

    WHOLE = auto()  # `<k>tea</>`, all in hand
    HEAD = auto()
    CLOSER = auto()  # `</>`, before what may follow an argument
    NEXT = auto()  # `</><k>`
    CLOSER_IN_LINE = auto()
    NEXT_IN_LINE = auto()
    """As `CLOSER` and `NEXT`, without the line break that the template writes before them."""
    DOUBLED_CLOSER = auto()
    OPENER = auto()  # a tag of which `</>` would be the closer
    LAST_OF_HEAD = auto()  # the last marker of a head that has several
    LONE_CLOSER = auto()  # `</>`, before text
    ENDING = auto()  # the end of the call or of its section
    EXAMPLE = auto()  # the head of another call
    DAMAGE = auto()  # `</>`, before a head that cannot be read, or with its control twice


class LineBreak(Kind, Enum):
    """What stands between a head and a value that opens on a line of its own."""

    LF = auto()
    PADDED = auto()
    CRLF = auto()
    AFTER_SIGN = auto()  # the head's last character again, unless the value begins with that


class ParamStates:
    def __init__(self, body: Params, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        head, closer = map(surroundings.markup.marker, value_sides(body))
        self.template, self.head, self.closer = body.template, head, closer
        self.gap = closer.trail or body.separator
        self._follows = self._what_follows()
        self.closer_text = value_sides(body).closer.strip()
        controls, length = surroundings.markup.controls, len(self.closer_text)
        near = to_regex(misspellings(self.closer_text, controls, intact=0), unended=False)
        parts = [f"{re.escape(c)}.{{0,{length}}}" for c in controls if c in self.closer_text]
        self.misspelt_closer = rf"(?:{'|'.join([near or '(?!)', *parts])})\Z"
        self.last_of_head = surroundings.markup.last_marker(value_sides(body).opener)
        tag = tuple(takewhile(lambda atom: atom == BLANK or type(atom) is str, head.opening))
        self._stem: Pattern = (*tag[:-1], re.sub(r"(?<=\w)\W+$", "", str(tag[-1])))
        # What ends the word is left unread, since it may begin the closer.
        self._opener: tuple[Pattern, Pattern] = self._stem, (Run(r"\W", 1, 1),)
        if self.last_of_head == self.closer_text.replace("/", ""):
            self._opener = (self.last_of_head,), ()
        self.last_of_head_opens = self._opener[0] == (self.last_of_head,)

        self.inline = Until(
            Edge(InValue.NEXT, (*closer.pattern, BLANK, *head.pattern), lead=closer.lead),
            Edge(InValue.CLOSER, closer.pattern, self._follows, closer.lead),
            *self._other_markup(closer.pattern),
            in_string=True,
        )
        self.next = Expect(self._whole_param(body), Edge(InValue.HEAD, (BLANK, *head.pattern)))
        self.example = Until(
            *[Edge(MATCH, closer) for closer in surroundings.call_closers], in_string=True
        )
        self.tags = Until(
            Edge(Nested.CLOSER, closer.pattern, self._follows, closer.lead),
            Edge(Nested.CLOSER_THEN_TEXT, closer.pattern),
            Edge(Nested.EMPTY, (*self._stem, UpTo((">", "/>")), "/>")),
            Edge(Nested.OPENER, *self._opener),
        )
        ends = [ending for ending, _ in surroundings.endings]
        self.outside: tuple[Edge, ...] = (
            Edge(Nested.CLOSER, closer.pattern, (BLANK, either(head.opening, *ends, (None,)))),
            Edge(Nested.CLOSER_THEN_TEXT, closer.pattern),
            Edge(Nested.OPENER, *self._opener),
        )
        """Its tags in the text after the call."""
        self.heads = Until(
            Edge(MATCH, head.pattern), *[Edge(OTHER, *ending) for ending in surroundings.endings]
        )
        self.lines: dict[LineBreak, Until] = {}  # how a value ends that opens on a line of its own
        if head.trail and closer.lead:
            crlf, padding = head.trail.replace("\n", "\r\n"), Run(r"[ \t]")
            self.line_break = Expect(
                Edge(LineBreak.LF, (head.trail,)),
                Edge(LineBreak.PADDED, (padding, head.trail)),
                Edge(LineBreak.CRLF, (padding, crlf)),
                Edge(LineBreak.AFTER_SIGN, (head.text[-1], Run(r"[ \t\r]"), head.trail)),
            )
            usual, with_cr = self._in_lines(""), self._in_lines("\r")
            self.lines = {LineBreak.LF: usual, LineBreak.PADDED: usual, LineBreak.CRLF: with_cr}
        self.guard: tuple[Expect, Until] | None = None  # the same for a guarded value
        if body.guard:
            opener, guard_closer = guard_sides(body)
            inside = Until(Edge(MATCH, (guard_closer,), closer.pattern), in_string=True)
            self.guard = maybe(opener), inside

    def _what_follows(self) -> Pattern:
        """What shows that a closer is one. It takes more where the layout is not the template's."""
        surroundings, opening = self._surroundings, self.head.opening
        usual, tight = (
            (BLANK, either(opening, *after, surroundings.markup.last))
            for after in (surroundings.after, surroundings.confirmed_after)
        )
        return (either((self.gap, *usual), tight),) if self.gap else usual

    def _in_lines(self, cr: str) -> Until:
        """Tags within such a value's lines are data, unless the call plainly goes on or ends."""
        surroundings, head, (line_break, closer, *_) = self._surroundings, self.head, self.closer
        line_break = cr + line_break
        closes = (line_break + str(closer[0]), *closer[1:])
        call_ends = either(*[ending for ending, _ in surroundings.endings])
        after_call = either(*surroundings.after, surroundings.markup.last)
        edges = [
            Edge(InValue.NEXT, (*closes, BLANK, *head.pattern)),
            Edge(InValue.CLOSER, closes, self._follows),
            Edge(InValue.CLOSER, closer, (BLANK, call_ends, BLANK, after_call)),
            Edge(InValue.NEXT_IN_LINE, (*closer, line_break, BLANK, *head.pattern)),
            Edge(InValue.NEXT_IN_LINE, (*closer, BLANK, *head.pattern), (head.trail,)),
            Edge(InValue.CLOSER_IN_LINE, closer, self._follows),
            *self._other_markup(closes),
        ]
        for edge in edges:
            edge.lead = edge.lead.replace("\n", f"{cr}\n")
        return Until(*edges, in_string=True)

    def _other_markup(self, closes: Pattern) -> list[Edge]:
        """What may end a value that lacks its closer, or cast doubt on where it ends."""
        surroundings, head, lead = self._surroundings, self.head, self.closer.lead + self.gap
        closer = self.closer.pattern
        in_call = (BLANK, either(head.opening, *[ending for ending, _ in surroundings.endings]))
        twice = [(closer[0], BLANK, *closer)] * (closer[0] in surroundings.markup.controls)
        return [
            Edge(InValue.DOUBLED_CLOSER, (*closes, BLANK, *closer), self._follows),
            *[Edge(InValue.DAMAGE, pattern, self._follows) for pattern in twice],
            Edge(InValue.HEAD, head.pattern, lead=lead),
            *[
                Edge(InValue.ENDING, *ending, lead=lead + surroundings.before_closer)
                for ending in surroundings.endings
            ],
            *[Edge(InValue.EXAMPLE, call, in_call) for call in surroundings.heads],
            Edge(InValue.DAMAGE, closes, (BLANK, *self._stem)),
            Edge(InValue.LONE_CLOSER, closes),
            *[Edge(InValue.LAST_OF_HEAD, (self.last_of_head,))] * bool(self.last_of_head),
            Edge(InValue.OPENER, *self._opener),
        ]

    def _whole_param(self, body: Params) -> Edge:
        """A short cut for a whole argument that is in hand, if nothing in it could be markup."""
        head, closer, starts = self.head, self.closer, self.inline.starts + body.guard[:1]
        first = Run(none_of(f'{starts}[{{"', r"\s"), 1, 1)
        value = Hole("value", (first, Run(none_of(f"{starts}\n"))))
        frame = (head.trail, closer.lead) if head.trail and closer.lead else ("", "")
        pattern = (BLANK, *head.pattern, frame[0], value, frame[1], *closer.pattern)
        ahead = (either((BLANK, *head.pattern), self._follows),)  # as the value's own edges have it
        return Edge(InValue.WHOLE, pattern, ahead, never_waits=True)
