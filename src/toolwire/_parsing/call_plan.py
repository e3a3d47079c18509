"""A format's ways of writing calls, compiled to states."""

import re

from .._core.description import Calls
from .._core.template import HOLE, around, each
from .bodies import BodyReader, compile_body
from .bodies.surroundings import Surroundings
from .machine import Edge, Expect, Until
from .markup import Marker, Markup
from .patterns import BLANK, Pattern, either


class CallPlan:
    """One call template."""

    bodies: list[BodyReader]
    close: Expect

    def __init__(self, calls: Calls, template: str, markup: Markup) -> None:
        self.calls = calls
        self.head, self.closer = map(markup.marker, around(template, "body"))
        self._has_body = around(template, "body")[0] != template
        self._ids = [_id_regex(template) for template in each(calls.id)]

    def compile_bodies(self, surroundings: Surroundings, outside: list[Pattern]) -> None:
        """`outside` is what, straight after the body, implies a missing closer."""
        bodies = self.calls.bodies if self._has_body else ()
        self.bodies = [compile_body(body, surroundings) for body in bodies]
        self.close = Expect(
            Edge("close", (BLANK, *self.closer.pattern)),
            Edge("implied", ahead=(BLANK, either(*outside))),
            Edge("stop", ahead=(BLANK, *surroundings.markup.end)),
        )

    @property
    def start(self) -> Pattern:
        """The head, or the beginning of the body if the call has no head."""
        return self.head.pattern or (either(*[body.start for body in self.bodies]),)

    @property
    def goes_on(self) -> Pattern:
        """What follows the head of a real call."""
        if not self.bodies:
            return ()
        closers = [self.closer.pattern] if self.closer.pattern else []
        return (BLANK, either(*[body.start for body in self.bodies], *closers))

    def unescape(self, text: str) -> str:
        for plain, escaped in reversed(self.calls.escapes):
            text = text.replace(escaped, plain)
        return text

    def names_in(self, id: str) -> list[str]:
        """The tool names that an id can be read as, likeliest first."""
        return [found[1] for regex in self._ids if (found := regex.fullmatch(id))]


def _id_regex(template: str) -> re.Pattern[str]:
    literals = HOLE.sub("\0", template).split("\0")
    holes = ["(.+)" if "name" in hole else "[0-9]+" for hole in HOLE.findall(template)]
    return re.compile(
        "".join(re.escape(a) + b for a, b in zip(literals, [*holes, ""], strict=True))
    )


class SectionPlan:
    """One kind of section, and the calls that it may hold."""

    def __init__(self, styles: list[Calls], markup: Markup, turn_ends: list[Pattern]) -> None:
        pairs = [around(template, "calls", "call") for template in each(styles[0].section)]
        self.openers = _distinct([markup.marker(opener) for opener, _ in pairs])
        self.closers = _distinct([markup.marker(closer) for _, closer in pairs])
        self.calls = [
            CallPlan(style, template, markup) for style in styles for template in each(style.call)
        ]
        self.headed = [call for call in self.calls if call.head.pattern]

        openers, closers = ([m.pattern for m in group] for group in (self.openers, self.closers))
        heads = [call.head.pattern for call in self.headed]
        head_openings = list(dict.fromkeys(call.head.opening for call in self.headed))
        call_closers = [m.pattern for m in _distinct([call.closer for call in self.calls])]
        after_section = (BLANK, either(markup.end, *openers, *turn_ends))
        after_call = (BLANK, either((either(*closers), *after_section), markup.end, *heads))
        surroundings = Surroundings(
            markup,
            after=(*call_closers, *closers, *head_openings),
            endings=(
                *[(closer, after_call) for closer in call_closers],
                *[(closer, after_section) for closer in closers],
            ),
            heads=tuple(heads),
        )
        for call in self.calls:
            call.compile_bodies(surroundings, [*closers, *heads, *openers, *turn_ends])

        self.inside = Expect(
            *[
                Edge("head", (BLANK, *call.head.pattern), target=call)
                if call.head.pattern
                else Edge("head", (BLANK,), call.start, target=call)
                for call in self.calls
            ],
            *[Edge("close", (BLANK, *closer)) for closer in closers],
            *[Edge("bad head", (BLANK, *opening)) for opening in head_openings],
        )
        self.close = Expect(Edge("close", (BLANK, either(*closers))))
        self._resumes = [*closers, *heads, *openers, *turn_ends]
        self._call_closers = call_closers

    def wreck(self, *more_resumes: Pattern) -> Until:
        """The state that finds the end of a broken call."""
        return Until(
            *[Edge("close", closer) for closer in self._call_closers],
            *[Edge("resume", pattern, peek=True) for pattern in (*self._resumes, *more_resumes)],
        )


def _distinct(markers: list[Marker]) -> list[Marker]:
    return [marker for marker in dict.fromkeys(markers) if marker.pattern]
