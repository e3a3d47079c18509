"""A format's ways of writing calls, compiled to states.

<tool_call>  <function=find>  <parameter=q>tea</parameter>  </function>  </tool_call>
opener       head             body                          closer       the section's closer
"""

import re
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property

from ..._core.description import Body, Calls, Elements, Envelope, Keywords, Params, Struct
from ..._core.markers import Sides, call_markers
from ..._core.template import HOLE, each, holes, is_marker
from ..bodies import BodyReader, compile_body
from ..bodies.nesting import Nested
from ..bodies.params import ParamsBody
from ..bodies.surroundings import Surroundings
from ..scan import MATCH, OTHER, Edge, Expect, Kind, Marker, Markup, Until, maybe
from ..scan.patterns import (
    BLANK,
    Pattern,
    Run,
    begins_with_literal,
    compiled,
    either,
    optional,
)
from .pieces import Pieces

_ANY_CLOSER: Pattern = (BLANK, "</", Run(r"[\w:]", 1, 40), ">")
_MEMBER = either(("{", BLANK, '"'), (Run(r"\w", 1, 64), "="))


class AfterBody(Kind, Enum):
    """What stands where a call's closer should, if not that."""

    CLOSER_ALONE = auto()  # it does, but more arguments may yet follow
    STOP = auto()
    OUTER_CLOSER = auto()
    NEXT_CALL = auto()
    MORE_MEMBERS = auto()
    SURPLUS_BRACKET = auto()
    SAME_LIST = auto()  # a separator and the next call, or the list's bracket
    LIST_END = auto()  # the bracket of a list that no marker closes


class InSection(Kind, Enum):
    """What stands between calls, if not the head of one: that gives its `CallPlan`."""

    CLOSER = auto()
    HALF_CLOSER = auto()  # a list's bracket or comma, and then the end
    BAD_HEAD = auto()
    REPEAT = auto()


class CallPlan(Kind):
    """One call template."""

    bodies: list[BodyReader]
    close: Expect
    repeated_head: Expect
    more_arguments: Expect

    def __init__(self, calls: Calls, template: str, sides: Sides, markup: Markup) -> None:
        self.calls = calls
        self.head, self.closer = map(markup.marker, sides)
        self.is_named_in_head = not {"name", "id"}.isdisjoint(holes(sides.opener))
        self.is_open_ended = sides.opener.rstrip().endswith("$name")
        """Whether only what follows can show that the name is whole."""
        self.may_be_empty = any(isinstance(body, Params | Elements) for body in calls.bodies)
        self.trigger = self.head.opening  # the least that shows that a call was meant
        if calls.section == "$calls" and self.trigger and markup.is_whole_control(self.trigger[0]):
            self.trigger = self.trigger[:1]
        self._has_body, self._end = sides.opener != template, (BLANK, *markup.end)
        body = _template_of(calls.bodies[0])
        self.example = sketch(template.replace("$body", body).strip())
        closer = repr(sketch(sides.closer.strip())) if self.closer.pattern else "the call's end"
        self.after_head_text, self.after_body_text = f"{sketch(body)!r} or {closer}", closer
        before, _, after = sides.opener.partition("$name")
        self.words = tuple(re.findall(r"(?<=>)\w+", after))
        """Those that follow a marker in the head, after the name."""
        self.before_name = re.split(r"[\s>}]", before)[-1] * ("any" in holes(after))
        """What would bring a second name, where any words may follow the first."""
        self.has_word_before_name = bool(self.closer.pattern and re.search(r">\w+:\Z", before))
        self.ids = [_id_regex(template) for template in each(calls.id)]
        """The ways to read a tool's name from an id, likeliest first."""

    def compile_bodies(self, surroundings: Surroundings) -> None:
        bodies = self.calls.bodies if self._has_body else ()
        self.bodies = [compile_body(body, surroundings) for body in bodies]

    def compile_close(
        self, outer: list[Pattern], starts: list[Pattern], more: Pattern, end: Pattern
    ) -> None:
        """Straight after the body, an `outer` closer or the start of a call implies a closer."""
        self.repeated_head = maybe(BLANK, *self.head.pattern)
        closer = (BLANK, *self.closer.pattern)
        closes = [Edge(MATCH, closer)] if self.closer.pattern else []
        if closes and self.bodies and isinstance(self.calls.bodies[0], Params):
            self.more_arguments = maybe(ahead=(BLANK, *self.bodies[0].start))
            sure = Edge(MATCH, closer, (BLANK, either(*outer, *starts)), never_waits=True)
            closes = [sure, Edge(AfterBody.CLOSER_ALONE, closer)]
        self.close = Expect(
            *closes,
            Edge(AfterBody.STOP, ahead=self._end),
            Edge(AfterBody.OUTER_CLOSER, ahead=(BLANK, either(*outer))),
            Edge(AfterBody.NEXT_CALL, ahead=(BLANK, either(*starts))),
            Edge(AfterBody.MORE_MEMBERS, ahead=(BLANK, ",", BLANK, '"')),
            *[Edge(AfterBody.LIST_END, ahead=end)] * bool(end),
            Edge(AfterBody.SAME_LIST, ahead=more),
            Edge(AfterBody.MORE_MEMBERS, ahead=(BLANK, ",", BLANK, _MEMBER)),
            Edge(AfterBody.SURPLUS_BRACKET, (BLANK, Run(r"[}\]]", 1, 1))),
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


def _template_of(body: Body) -> str:
    match body:
        case Keywords():
            return '($key="$value")'
        case Struct():
            return f"{{$key:{body.quote}${{value}}{body.quote}}}"
    return body.template.strip()


def sketch(template: str) -> str:
    """A template for a model to read, with `NAME` for `$name`."""
    return HOLE.sub(lambda hole: (hole[1] or hole[2]).upper(), template)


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
        self.gap, self.is_marked = styles[0].gap, styles[0].is_marked
        self.calls = [
            CallPlan(style, template, sides, markup)
            for style in styles
            for template, sides in zip(each(style.call), call_markers(style).calls, strict=True)
        ]
        self.example = self.calls[0].example
        opener, closer = call_markers(styles[0]).sections[0]
        self.whole_example = sketch(f"{opener}{self.example}{closer}".strip())
        self.headed = [call for call in self.calls if begins_with_literal(call.head.pattern)]
        self.call_closers = [m.pattern for m in _distinct([call.closer for call in self.calls])]
        for call in self.calls:
            call.words = self.calls[0].words
        self._heads = [call.head.pattern for call in self.headed]
        self._head_starts = list(dict.fromkeys(call.trigger for call in self.headed))
        self._read_wrappers(styles[0], markup)
        self.lead = self.gap + (self.openers or [self.calls[0].head])[0].lead

        openers, closers = ([m.pattern for m in group] for group in (self.openers, self.closers))
        surroundings = self._surroundings(markup, openers, closers, turn_ends)
        for call in self.calls:
            call.compile_bodies(surroundings)
        comma = styles[0].separator.strip()
        before: Pattern = (BLANK, optional(either((comma,), (",",)), BLANK)) if comma else (BLANK,)
        more = (*before, either(self.first_call, *[("]",)] * self.is_list))
        end: Pattern = (BLANK, "]") if self.is_list and not closers else ()
        bare = [call for call in self.headed[:1] if not openers and call.has_word_before_name]
        tails = [Edge(call, (BLANK, *call.head.pattern[1:]), call.body_follows) for call in bare]
        self.next_bare = Expect(*tails)
        """A call inside the markers of the one before, where a word tells its head."""
        starts = [*self._heads, *openers, *[(*tail.pattern, *tail.ahead) for tail in tails]]
        for call in self.calls:
            call.compile_close(_shortest_first([*closers, *turn_ends]), starts, more, end)
        self._compile_after_values(markup, openers, closers, turn_ends)
        self._resumes = [*closers, *self._heads, *openers, *turn_ends, *markup.stops]
        self.after_call = maybe(ahead=(either(more, (BLANK, either(*self._resumes, (None,)))),))
        self.up_to_markup = Until.before(self._resumes)
        self.rest_of_paragraph = Until.before([*self._resumes, ("\n\n",)])
        self.repeated_opener = maybe(BLANK, either(*openers), *self.bracket)
        self._compile_inside(before, markup, closers)
        self._styles, self._markup = styles, markup
        self.wraps_each_call = "call" in holes(each(styles[0].section)[0])
        self.has_envelope = any(isinstance(b, Envelope) for s in styles for b in s.bodies)

    def _read_wrappers(self, style: Calls, markup: Markup) -> None:
        """Part the section's markers from the brackets of a list, which any text may hold."""
        sections, calls = call_markers(style)
        opener, closer = sections[0]
        self.is_list = opener.rstrip().endswith("[") and closer.lstrip().startswith("]")
        self.is_tagged = bool(re.search(r"[<>\]]", opener + calls[0].opener))
        """Whether what opens it is plainly markup. If not, a block with no call is just text."""
        self.is_fenced = opener.startswith("```")
        self.bracket: Pattern = ()
        if self.is_list:
            sections = tuple(Sides(a.rstrip()[:-1], b.lstrip()[1:]) for a, b in sections)
            self.bracket = (optional(BLANK, "["),) if self.is_tagged else (BLANK, "[")
        self.openers = _distinct([markup.marker(opener) for opener, _ in sections])
        self.closers = _distinct([markup.marker(c) for _, c in sections if is_marker(c)])

    def _compile_after_values(
        self, markup: Markup, openers: list[Pattern], closers: list[Pattern], ends: list[Pattern]
    ) -> None:
        bodies = [body for call in self.calls for body in call.bodies]
        self.value_closers = [b.closer for b in bodies if isinstance(b, ParamsBody)]
        starts = [(*c.head.pattern, *c.goes_on * c.is_open_ended) for c in self.headed]
        starts += [(*opener, *self.first_call) for opener in filter(begins_with_literal, openers)]
        closes = [(BLANK, optional(either(*group))) for group in (closers, ends) if group]
        end = optional(either(*markup.stops), BLANK), None
        self.next_or_end = maybe(ahead=(*sum(closes, ()), BLANK, either(end, *starts)))
        tags = [tag for body in bodies for tag in body.tags]
        self._tag_closers = [tag.pattern for tag in tags if tag.kind is Nested.CLOSER]
        nexts = [Edge(MATCH, start, peek=True) for start in starts]
        self.value_tags = Until(*nexts, *tags) if tags else None

    @property
    def sure(self) -> Pattern:
        """What follows an opener that no sentence mentions."""
        return (BLANK, either(*[(*call.head.pattern, *call.goes_on) for call in self.calls]))

    def _surroundings(
        self, markup: Markup, openers: list[Pattern], closers: list[Pattern], ends: list[Pattern]
    ) -> Surroundings:
        heads, starts = self._heads, self._head_starts
        after_section = (BLANK, either(markup.end, *openers, *ends))
        after_call = (BLANK, either((either(*closers), *after_section), *heads, after_section))
        endings: list[tuple[Pattern, Pattern]] = [
            *[(closer, after_call) for closer in self.call_closers],
            *[(closer, after_section) for closer in closers],
        ] or [(end, ()) for end in ends]
        after = confirmed = (*_shortest_first([ending for ending, _ in endings]), *starts)
        if not (closers or self.call_closers):
            after = confirmed = (*after, *markup.stops)
        if closers:  # inside a section, no sentence goes on straight after a call
            on = BLANK, either(*closers, *starts, *openers, *ends, markup.end)
            confirmed = (*[(*closer, *on) for closer in self.call_closers], *closers, *starts)
        return Surroundings(
            markup,
            after,
            confirmed,
            tuple(endings),
            tuple(self.call_closers),
            tuple(heads),
            tuple(openers),
            self.calls[0].closer.lead,
        )

    def _compile_inside(self, before: Pattern, markup: Markup, closers: list[Pattern]) -> None:
        bracket: Pattern = ("]", BLANK) if self.is_list else ()
        closings = [(*bracket, *closer) for closer in closers] + closers
        if self.is_list and not closers:
            closings = [("]",)]
        elif self.is_list and any(closer in markup.stops for closer in closers):
            closings.append((*bracket, None))  # engines cut a stop token off
        rest = (optional(*bracket),) if self.is_marked else bracket
        half = [Edge(InSection.HALF_CLOSER, (*before, *rest), markup.end)]
        self.is_a_message = markup.has_messages and not closings
        """Then its closer is a stop token, which engines cut off."""
        self.close = maybe(BLANK, either(*closings))
        follows = either(*closings, self.first_call, *self._head_starts)
        self.goes_on = maybe(ahead=(*before, follows)) if closings else None
        self.inside = Expect(
            *[Edge(call, (*before, *call.head.pattern), call.after_head) for call in self.calls],
            Edge(InSection.CLOSER, (*before, either(*closings))),
            *(half if bracket or before != (BLANK,) else []),
            *[Edge(InSection.REPEAT, (*before, *s), (BLANK, *s)) for s in self._head_starts],
            *[Edge(InSection.BAD_HEAD, (*before, *start)) for start in self._head_starts],
            Edge(InSection.REPEAT, (BLANK, either(*self.call_closers))),
            Edge(OTHER, ahead=(BLANK, either(*self.triggers), *self.first_call)),
            *[
                replace(edge, pattern=(*before, optional(*bracket), *edge.pattern))
                for closer in self.closers
                for edge in markup.misspelt(closer.text, Edge(InSection.CLOSER))
            ],
            Edge(InSection.REPEAT, _ANY_CLOSER, (BLANK, either(*closers))),
        )

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(self._styles, self._markup.controls)

    @cached_property
    def opener(self) -> re.Pattern[str]:
        return compiled(either(*self.triggers))

    @cached_property
    def closer(self) -> re.Pattern[str]:
        return compiled(BLANK, either(*[closer.pattern for closer in self.closers]))

    @cached_property
    def value_closer(self) -> re.Pattern[str]:
        return compiled(either(*self._tag_closers))

    @cached_property
    def start_of_calls(self) -> re.Pattern[str]:
        return compiled(either(*self.triggers, *self._head_starts))

    @cached_property
    def start_of_values(self) -> re.Pattern[str]:
        starts = [body.start for call in self.calls for body in call.bodies]
        return compiled(either(('"',), ("='",), *starts))

    @property
    def first_call(self) -> Pattern:
        """How the first call begins."""
        return (BLANK, either(*[(*call.head.pattern, *call.after_head) for call in self.calls]))

    @property
    def triggers(self) -> list[Pattern]:
        """What shows that calls begin."""
        bracket = () if self.is_tagged else self.bracket
        return [(*m.pattern, *bracket) for m in self.openers] or self._head_starts

    @property
    def outer_closers(self) -> list[Pattern]:
        closers = [m.pattern for m in self.closers] if self.openers else self.call_closers
        return list(filter(begins_with_literal, closers))

    def skip_broken_call(self, reasoning_closers: list[Marker]) -> Until:
        """In `<call>{"name": oops</call>Hi`, reads through `</call>`, or up to outer markup."""
        resumes = [*self._resumes, *[m.pattern for m in reasoning_closers]]
        return Until.before(resumes, *[Edge(MATCH, closer) for closer in self.call_closers])


def _shortest_first(patterns: list[Pattern]) -> list[Pattern]:
    """For looking ahead, so that none waits for a longer one that it begins."""
    return sorted(patterns, key=len)


def _distinct(markers: list[Marker]) -> list[Marker]:
    return [marker for marker in dict.fromkeys(markers) if marker.pattern]
