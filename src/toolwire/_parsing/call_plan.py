"""A format's ways of writing calls, compiled to states."""

import re
from collections.abc import Iterator

from .._core.description import Calls, Elements, Params
from .._core.template import HOLE, around, each, holes, is_marker
from .bodies import BodyReader, compile_body
from .bodies.surroundings import Surroundings
from .machine import Edge
from .markup import Marker, Markup
from .patterns import BLANK, Pattern, Run, begins_with_literal, either, optional
from .states import Expect, Until


class CallPlan:
    """One call template."""

    bodies: list[BodyReader]
    close: Expect

    def __init__(self, calls: Calls, template: str, markup: Markup) -> None:
        self.calls = calls
        head, closer = around(template, "body")
        self.head, self.closer = markup.marker(head), markup.marker(closer)
        self.is_named_in_head = not {"name", "id"}.isdisjoint(holes(head))
        self.is_open_ended = head.rstrip().endswith("$name")
        """Whether only what follows can show that the name is whole."""
        self.may_be_empty = any(isinstance(body, Params | Elements) for body in calls.bodies)
        self.trigger = self.head.opening
        """The least that shows that a call was meant."""
        if calls.section == "$calls" and self.trigger and markup.is_whole_control(self.trigger[0]):
            self.trigger = self.trigger[:1]
        self._has_body, self._end = head != template, (BLANK, *markup.end)
        self._ids = [_id_regex(template) for template in each(calls.id)]

    def compile_bodies(
        self, surroundings: Surroundings, outer: list[Pattern], starts: list[Pattern]
    ) -> None:
        """Straight after the body, an `outer` closer or the start of a call implies a closer."""
        bodies = self.calls.bodies if self._has_body else ()
        self.bodies = [compile_body(body, surroundings) for body in bodies]
        self.close = Expect(
            *([Edge("close", (BLANK, *self.closer.pattern))] if self.closer.pattern else []),
            Edge("stop", ahead=(BLANK, *surroundings.markup.end)),
            Edge("implied", ahead=(BLANK, either(*outer))),
            Edge("next", ahead=(BLANK, either(*starts))),
            Edge("members", ahead=(BLANK, ",", BLANK, '"')),
            Edge("brace", (BLANK, "}")),
        )

    @property
    def body_follows(self) -> Pattern:
        return (BLANK, either(*[body.start for body in self.bodies])) if self.bodies else ()

    @property
    def goes_on(self) -> Pattern:
        """What follows the head of a real call."""
        if not self.closer.pattern:
            return self.body_follows
        return (either(self.body_follows, (BLANK, *self.closer.pattern)),)

    @property
    def after_head(self) -> Pattern:
        """What must follow before the head counts as read."""
        if self.is_open_ended and begins_with_literal(self.head.pattern):
            return (either(self.goes_on, self._end),)
        return self.goes_on if self.is_open_ended or not self.is_named_in_head else ()

    def names_in(self, id: str) -> Iterator[str]:
        """The tool names that an id can be read as, likeliest first."""
        return (found[1] for regex in self._ids if (found := regex.fullmatch(id)))


def _id_regex(template: str) -> re.Pattern[str]:
    literals = HOLE.sub("\0", template).split("\0")
    holes = ["(.+)" if "name" in hole else "[0-9]+" for hole in HOLE.findall(template)]
    return re.compile(
        "".join(re.escape(a) + b for a, b in zip(literals, [*holes, ""], strict=True))
    )


class SectionPlan:
    """One kind of section, and the calls that it may hold."""

    def __init__(self, styles: list[Calls], markup: Markup, turn_ends: list[Pattern]) -> None:
        """`turn_ends` is the markup that ends the turn, or the message that holds the calls."""
        style = styles[0]
        self.gap, self.is_marked = style.gap, style.is_marked
        self.calls = [CallPlan(s, template, markup) for s in styles for template in each(s.call)]
        self.headed = [call for call in self.calls if begins_with_literal(call.head.pattern)]
        self._read_wrappers(style, markup)

        openers, closers = ([m.pattern for m in group] for group in (self.openers, self.closers))
        heads = [call.head.pattern for call in self.headed]
        triggers = list(dict.fromkeys(call.trigger for call in self.headed))
        self.call_closers = [m.pattern for m in _distinct([call.closer for call in self.calls])]
        after_section = (BLANK, either(markup.end, *openers, *turn_ends))
        after_call = (BLANK, either((either(*closers), *after_section), *heads, after_section))
        endings: list[tuple[Pattern, Pattern]] = [
            *[(closer, after_call) for closer in self.call_closers],
            *[(closer, after_section) for closer in closers],
        ] or [(end, ()) for end in turn_ends]
        after = confirmed = (*[ending for ending, _ in endings], *triggers)
        if closers:  # inside a section, no sentence goes on straight after a call
            markers = either(*closers, *triggers, *openers, *turn_ends, markup.end)
            on = either((Run("[ \t\r]"), "\n"), (BLANK, markers))
            confirmed = (*[(*closer, on) for closer in self.call_closers], *closers, *triggers)
        surroundings = Surroundings(
            markup,
            after=after,
            confirmed_after=confirmed,
            call_closers=tuple(self.call_closers),
            endings=tuple(endings),
            heads=tuple(heads),
        )
        self._resumes = [*closers, *heads, *openers, *turn_ends]
        for call in self.calls:
            call.compile_bodies(surroundings, [*closers, *turn_ends], [*heads, *openers])

        comma = style.separator.strip()
        before: Pattern = (BLANK, optional(either((comma,), (",",)), BLANK)) if comma else (BLANK,)
        bracket: Pattern = ("]", BLANK) if self.is_list else ()
        closings = [(*bracket, *closer) for closer in closers] + closers
        if self.is_list and not closers:
            closings = [("]",)]
        self.has_closer = bool(closings)
        self.inside = Expect(
            *[Edge("head", (*before, *c.head.pattern), c.after_head, target=c) for c in self.calls],
            Edge("close", (*before, either(*closings))),
            *([Edge("half closed", (*before, *bracket), markup.end)] if bracket or comma else []),
            *[Edge("bad head", (*before, *trigger)) for trigger in triggers],
            Edge("repeat", (BLANK, either(*self.call_closers))),
        )
        self.repeated_opener = Expect(Edge("repeat", (BLANK, either(*openers), *self.bracket)))
        self.close = Expect(Edge("close", (BLANK, either(*closings))))

    def _read_wrappers(self, style: Calls, markup: Markup) -> None:
        """Part the section's markers from the brackets of a list, which any text may hold."""
        pairs = [around(template, "calls", "call") for template in each(style.section)]
        opener = pairs[0][0]
        self.is_list = opener.rstrip().endswith("[") and pairs[0][1].lstrip().startswith("]")
        self.is_tagged = bool(re.search(r"[<>\]]", opener + around(each(style.call)[0], "body")[0]))
        """Whether what opens it is plainly markup. If not, a block with no call is just text."""
        if self.is_list:
            pairs = [(opener.rstrip()[:-1], closer.lstrip()[1:]) for opener, closer in pairs]
        self.openers = _distinct([markup.marker(opener) for opener, _ in pairs])
        self.closers = _distinct([markup.marker(c) for _, c in pairs if is_marker(c)])
        self.bracket: Pattern = ()
        if self.is_list:
            self.bracket = (optional(BLANK, "["),) if self.is_tagged else (BLANK, "[")

    @property
    def first_call(self) -> Pattern:
        """How the first call begins."""
        return (BLANK, either(*[(*call.head.pattern, *call.after_head) for call in self.calls]))

    def wreck(self, thought_closers: list[Marker]) -> Until:
        """The state that finds the end of a broken call."""
        resumes = filter(begins_with_literal, self._resumes)
        return Until(
            *[Edge("close", closer) for closer in self.call_closers],
            *[Edge("resume", pattern, peek=True) for pattern in resumes],
            *[Edge("resume", m.pattern, peek=True) for m in thought_closers],
        )


def _distinct(markers: list[Marker]) -> list[Marker]:
    return [marker for marker in dict.fromkeys(markers) if marker.pattern]
