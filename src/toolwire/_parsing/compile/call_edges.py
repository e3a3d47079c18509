"""The edges at which calls begin in prose."""

import re
from collections.abc import Iterator
from enum import IntEnum, auto

from ..._core.description import Envelope
from ..._core.template import HOLE, is_marker
from ..scan import Edge, Markup
from ..scan.misspelling import with_other_bars
from ..scan.patterns import BLANK, Hole, Pattern, Run, either, none_of, optional
from .calls import CallPlan, SectionPlan
from .kinds import Block, InProse, Opening

_PROSE: Pattern = (
    either((Run(r"\s", 1), Run(r"[\w(]", 1, 1)), (BLANK, Run(r"""[`'",.;:?!)*…，。、）]""", 1, 1))),
)
"""What follows a marker that a sentence only mentions."""

_FENCED_JSON: Pattern = (BLANK, "```json", BLANK, "{")

_MAX_NOISE = 40  # characters that may stand between a section's opener and its first call


class _Rank(IntEnum):
    """The readings of an opener, surest first. Sections may share one, so all are ranked as one."""

    CALL_FOLLOWS = auto()
    MISSPELT = auto()
    WORD_FOLLOWS = auto()
    SHORT_CALL = auto()
    MENTION = auto()
    OPENER_ALONE = auto()
    NO_OPENER = auto()


class CallEdges:
    def __init__(self, sections: list[SectionPlan], markup: Markup) -> None:
        self._sections, self._markup = sections, markup
        self._marked = [section for section in sections if section.is_marked]
        ranked = [pair for section in self._marked for pair in self._section_edges(section)]
        self._ranked = sorted(ranked, key=lambda pair: pair[0])

    def marked(self) -> list[Edge]:
        return [edge for _, edge in self._ranked]

    def starts(self, *, misspelt: bool = False) -> list[Pattern]:
        """What shows that a call with its markers begins here."""
        sure = (_Rank.MISSPELT,) if misspelt else (_Rank.CALL_FOLLOWS, _Rank.SHORT_CALL)
        return [(*edge.pattern, *edge.ahead) for rank, edge in self._ranked if rank in sure]

    def _section_edges(self, section: SectionPlan) -> Iterator[tuple[_Rank, Edge]]:
        mention = (optional(BLANK, either(*section.outer_closers)), *_PROSE)
        start = Block(Opening.SECTION, section)
        heads = [HOLE.split(call.head.text)[0] for call in section.headed]
        others = either(*[(text,) for head in heads for text in with_other_bars(head)])
        follows, misspelt = (either(section.sure, (BLANK, others)),), self._markup.misspelt
        for lead, opener, _, text in section.openers:
            lead, opener = section.gap + lead, (*opener, *section.bracket)
            sure = (*opener, *self._noise(section))
            yield _Rank.CALL_FOLLOWS, Edge(start, sure, section.first_call, lead)
            if section.wraps_each_call and section.is_tagged:
                yield _Rank.CALL_FOLLOWS, Edge(start, opener, _FENCED_JSON, lead)
            if section.is_tagged:
                for edge in misspelt(text, Edge(start, section.bracket, follows, lead)):
                    yield _Rank.MISSPELT, edge
                yield _Rank.MENTION, Edge(InProse.MENTION, opener, mention, lead)
                yield _Rank.OPENER_ALONE, Edge(start, opener, lead=lead)
        for sibling in self._markup.siblings if section.openers else ():
            lead, _, _, text = section.openers[0]
            yield _Rank.MISSPELT, Edge(start, (sibling,), section.sure, lead, misspelt=text)
        for call in section.headed:
            lead = section.gap + (section.openers or [call.head])[0].lead
            if section.openers:
                bare = Block(Opening.BARE, section, call)
                yield _Rank.NO_OPENER, Edge(bare, call.head.pattern, call.goes_on, lead)
                continue
            yield from _head_edges(section, call, mention, lead)
            first, *rest = call.head.pattern
            head = Edge(Block(Opening.HEAD, section, call), tuple(rest), call.goes_on, lead)
            yield from ((_Rank.MISSPELT, edge) for edge in misspelt(str(first), head))

    def _noise(self, section: SectionPlan) -> Pattern:
        if not all(self._markup.is_control(call.head.pattern) for call in section.calls):
            return ()
        firsts = "".join(str(call.head.pattern[0])[0] for call in section.calls)
        return (Hole("noise", (Run(none_of(f"{firsts}\n"), 0, _MAX_NOISE),)),)

    def at_start(self) -> list[Edge]:
        """Calls that need no marker, and those that begin with their body and lack their opener."""
        edges = [
            Edge(Block(Opening.SECTION, section), (BLANK, *section.bracket), section.first_call)
            for section in self._sections
            if not section.is_marked
        ]
        edges += [
            Edge(Block(Opening.BARE, section, call), (BLANK,), call.body_follows)
            for section in self._marked
            if section.closers and not section.is_list
            for call in section.calls
            if not call.head.pattern
        ]
        for section, call in self._calls_with_no_section():
            if _after_marker(call.head.pattern)[0]:
                bare = Block(Opening.BARE, section, call)
                edges.append(Edge(bare, (BLANK, *call.head.pattern[1:]), call.body_follows))
        return edges

    def _calls_with_no_section(self) -> list[tuple[SectionPlan, CallPlan]]:
        return [(s, s.headed[0]) for s in self._marked if s.headed and not s.openers]

    def unmarked(self) -> Iterator[Edge]:
        """What follows a call's first marker, for a call that lacks it."""
        for section in self._marked:
            if not (section.closers and section.is_tagged) or section.headed:
                continue
            kind, start = Block(Opening.UNMARKED, section), _start_of_envelope(section)
            if section.is_list:
                ahead = (BLANK, "{", *start) if start else section.first_call
                yield Edge(kind, ("[",), ahead)
            elif start:
                yield Edge(kind, ("{",), start, section.gap)
        for section, call in self._calls_with_no_section():
            before, after = _after_marker(call.head.pattern)
            pattern = after or (call.bodies[0].start if call.bodies else ())
            # A mere bracket after the name would be looked into all through an answer with code.
            is_markup = bool(pattern) and type(pattern[0]) is str and is_marker(pattern[0])
            if after is not None and not before and is_markup:
                yield Edge(Block(Opening.UNMARKED, section, call), pattern)


def _head_edges(
    section: SectionPlan, call: CallPlan, mention: Pattern, lead: str
) -> Iterator[tuple[_Rank, Edge]]:
    """For a call that no section surrounds."""
    head, start = call.head.pattern, Block(Opening.SECTION, section)
    sure = head, call.goes_on
    if call.is_open_ended:  # any word after the marker could pass for a name
        body = call.body_follows
        sure = (head, body) if call.closer.pattern else (head[:-1], body[1:])
    yield _Rank.CALL_FOLLOWS, Edge(start, *sure, lead, peek=True)
    yield _Rank.WORD_FOLLOWS, Edge(InProse.MENTION, call.trigger, (" ", Run(r"\w", 1, 1)), lead)
    yield _Rank.SHORT_CALL, Edge(Block(Opening.SHORT, section, call), head, call.goes_on, lead)
    yield _Rank.MENTION, Edge(InProse.MENTION, call.trigger, mention, lead)
    yield _Rank.OPENER_ALONE, Edge(start, call.trigger, lead=lead, peek=True)


def _start_of_envelope(section: SectionPlan) -> Pattern:
    """`"name": "find", "arguments"`: enough to leave other JSON in the content alone."""
    body = section.calls[0].calls.bodies[0]
    if not isinstance(body, Envelope) or body.name_is_key:
        return ()
    first, second, *_ = [(BLANK, f'"{key}"', BLANK) for key in body.keys.values()]
    return (*first, ":", BLANK, '"', Run('[^"]'), '"', BLANK, ",", *second)


def _after_marker(head: Pattern) -> tuple[str, Pattern | None]:
    """In `<|tool_call>call:$name`, the text before the name, and the pattern after it."""
    atoms = [atom for atom in head[1:] if atom != BLANK]
    holes = [n for n, atom in enumerate(atoms) if not isinstance(atom, str)]
    if len(holes) != 1 or getattr(atoms[holes[0]], "name", "") != "name":
        return "", None
    before = "".join(map(str, atoms[: holes[0]]))
    return (before, tuple(atoms[holes[0] + 1 :])) if re.fullmatch(r"\w*:?", before) else ("", None)
