"""Deciding on a marker that may be quoted: look ahead, ask for the verdict, and go back."""

from ..compile.kinds import Block, Opening
from ..outline import Outline
from ..quotation import UNQUOTED, WORDS, Place, Sequel, is_real
from ..scan import MATCH, NOWHERE, Reader
from .lookahead import Lookahead
from .prose import ProseReader

_PROSE, _NO_HEADER, _UNMARKED = Place.PROSE, Opening.NO_HEADER, Opening.UNMARKED
_END_OF_BLOCK_QUOTE = Place.END_OF_BLOCK_QUOTE
_IN_MARKDOWN = Place.QUOTES, _END_OF_BLOCK_QUOTE, Place.FENCE


class Judge:
    """Whatever it finds to be quoted, it keeps as prose. Real calls are left to be read."""

    def __init__(self, outline: Outline, prose: ProseReader) -> None:
        self._plan, self._machine, self._output = outline.parts
        self._outline, self._prose = outline, prose
        self.least = _PROSE  # where a broken call or a cut has left every later call
        self.headerless = Place.UNMARKED  # where the present message leaves a call with no header
        self.real_to = self._quoted_to = 0  # how far looking ahead has shown calls to be either
        self._closer_ahead = -1  # of the reasoning

    def place(self, block: Block) -> Place:
        """Where the block stands that has just matched."""
        if self.real_to and self._machine.match_offset < self.real_to:
            return _PROSE
        place = max(self._prose.quotation().place, self.least)
        if self._outline.in_reasoning:
            makes_calls = self._plan.format.calls_end_reasoning
            return max(place, Place.REASONING if makes_calls else Place.CALL_FREE_REASONING)
        if block.opening is _NO_HEADER:
            return max(place, self.headerless)
        is_unmarked = block.opening is _UNMARKED or block.section.is_fenced
        return max(place, Place.UNMARKED) if is_unmarked else place

    def confirm(self, block: Block, name: str, place: Place) -> Reader[Sequel | None]:
        """What shows the calls to be real, with the machine back before them. Else None."""
        ahead = Lookahead(
            self._outline, self._prose.quotation(), holds_drafts=self._outline.in_reasoning
        )
        self._outline.undecided = ahead.start if place is Place.REASONING else None
        sequel = yield from ahead.read_calls(block, name, place)
        lacks_gap = place is _END_OF_BLOCK_QUOTE and block.section.lead  # a real call has one
        if sequel is Sequel.TEXT and place in _IN_MARKDOWN and not lacks_gap:
            sequel = yield from self._read_on(ahead, place)
        if place is Place.AFTER_BROKEN_CALL and ahead.is_whole and not ahead.is_exact:
            sequel = Sequel.TEXT  # its damage suggests that it is part of that call
        is_unmarked = block.opening in (_UNMARKED, _NO_HEADER)
        if not self._is_real(place, sequel) or (is_unmarked and not self._is_sure(ahead, block)):
            self._keep(ahead, place, sequel, is_unmarked=is_unmarked)
            return None
        if place is Place.REASONING and self._outline.calls_start is None:
            self._outline.late_closer = ahead.closer
        text = self._machine.recorded(ahead.start) if block.opening is Opening.HEAD else ""
        start = ahead.start + len(text) - len(text.lstrip())  # between calls, that is framing
        self._go_back(start, max(ahead.end, start + 1))
        return sequel

    def confirm_fence(self) -> Reader[bool]:
        """Whether the fence that has just opened holds nothing but the turn's last calls."""
        is_quoted = self.least is not _PROSE or self._prose.is_quoting()
        place = Place.FENCE if self._output.content.rope.tail else Place.FENCED_ANSWER
        ahead = Lookahead(self._outline, UNQUOTED, holds_drafts=False)
        sequel = Sequel.TEXT if is_quoted else (yield from ahead.read_calls(None, "", place))
        is_framing = sequel is Sequel.FENCE_AND_END and self._is_real(place, sequel)
        self._go_back(ahead.marker_end, ahead.end if is_framing else 0)
        if not is_framing:
            self._prose.keep(ahead.start)  # the calls are judged in their turn
        return is_framing

    def ends_region(self, *, lacks_closer: bool = False, is_mention: bool = False) -> Reader[bool]:
        """Whether the last match ends the answer or a message, or is quoted with its calls.

        If that `lacks_closer`, or a sentence may mention the marker, the calls must end the turn.
        """
        quotation, in_reasoning = self._prose.quotation(), self._outline.in_reasoning
        place, is_unsure = quotation.place, lacks_closer or is_mention
        if (place is _PROSE and not is_unsure) or self._machine.match_offset < self.real_to:
            return True
        ahead = Lookahead(self._outline, quotation, holds_drafts=in_reasoning and lacks_closer)
        self._outline.undecided = ahead.marker_end if in_reasoning else None
        sequel = yield from ahead.read_calls(None, "", max(place, Place.OPEN_MESSAGE))
        if ahead.names and (lacks_closer or place is _PROSE):
            place = max(place, Place.OPEN_MESSAGE)
        elif sequel is Sequel.TEXT and place in _IN_MARKDOWN:
            sequel = yield from self._read_on(ahead, place)
        if sequel is Sequel.QUOTATION_END or (ahead.names and not self._is_real(place, sequel)):
            self._keep(ahead, place, sequel)
            return False
        self._quoted_to = 0
        self._go_back(ahead.marker_end, ahead.end)
        return True

    def ends_reasoning(self) -> Reader[bool]:
        """Whether the closer that has just matched does. It is text in a quotation that closes."""
        quotation, least = self._prose.quotation(), self.least
        if quotation.place is _PROSE or self._machine.match_offset < self.real_to:
            return True
        ahead = Lookahead(self._outline, quotation, holds_drafts=False)
        self._outline.undecided = ahead.marker_end
        if (sequel := (yield from ahead.read_calls(None, "", Place.OPEN_MESSAGE))) is Sequel.TEXT:
            sequel = yield from self._read_on(ahead, Place.QUOTES, " ")
        # A sample of the model's own output was opened on purpose. Anything else may have been
        # left open, and only seem to be closed by the answer, so it takes a second closer.
        opener = self._plan.reasoning_opener or "\0"
        is_sample = quotation.is_empty or opener in self._prose.sink.rope.last(300)
        if ahead.names and is_sample:
            is_quoted = sequel in (Sequel.QUOTATION_END, Sequel.CUT)
        elif is_quoted := sequel is Sequel.QUOTATION_END:
            is_at_once = not quotation.fence and ahead.quotation_end == ahead.marker_end
            is_quoted = is_at_once or (yield from self.closes_later(at_cut=is_sample))
        if not is_quoted and quotation.place in (Place.BLOCK_QUOTE, _END_OF_BLOCK_QUOTE):
            self._read_again(ahead.end)
            is_quoted, sequel = (yield from self.closes_later(at_cut=False)), Sequel.QUOTATION_END
        if is_quoted:
            self._prose.quoted_closer = ahead.start, ahead.marker_end
            self._keep(ahead, Place.QUOTES, sequel)
            return False
        self._quoted_to = 0
        self._go_back(ahead.marker_end)
        if quotation.fence and not is_sample:  # it would put all of a cut answer in doubt
            self.least = least
        return True

    def closes_later(self, at_cut: bool) -> Reader[bool]:
        """Whether the reasoning's closer is still to come, or `at_cut`. Nothing is consumed."""
        machine, start, self._machine.sink = self._machine, self._machine.offset, NOWHERE
        if start <= self._closer_ahead or not machine.may_read_again:
            return start <= self._closer_ahead
        held_start = self._outline.held_start
        ahead = Lookahead(self._outline, UNQUOTED, holds_drafts=True)
        self._closer_ahead = yield from ahead.find_closer()
        self._outline.held_start = held_start
        is_found = start <= self._closer_ahead or (machine.cut and at_cut)
        machine.count_reading(start)
        self._read_again(start)
        return is_found

    def _read_on(self, ahead: Lookahead, place: Place, before: str = "x") -> Reader[Sequel]:
        if place is Place.END_OF_BLOCK_QUOTE:
            is_over = (yield self._plan.end_of_block_quote) is MATCH
            return Sequel.LINE_END if is_over else Sequel.TEXT
        if ahead.start < self._quoted_to or not self._machine.may_read_again:
            return Sequel.QUOTATION_END
        sequel = yield from ahead.read_on(before)
        if sequel is Sequel.QUOTATION_END:
            self._quoted_to = ahead.quotation_end
        else:
            self._machine.count_reading(ahead.end)
        return sequel

    def _is_real(self, place: Place, sequel: Sequel) -> bool:
        return is_real(place, sequel, self._output.policy.recovery)

    def _is_sure(self, ahead: Lookahead, block: Block) -> bool:
        """With no opener, it takes whole calls to declared tools, and their closer."""
        is_closed = self._plan.ends_calls(self._machine.recorded(ahead.start))
        is_known = bool(ahead.names) and all(map(self._output.declares, ahead.names))
        return ahead.is_whole and is_known and (is_closed or not block.section.outer_closers)

    def _go_back(self, offset: int, real_to: int = 0) -> None:
        self._outline.undecided = self._outline.held_start = None
        self.real_to = real_to
        self._read_again(offset)

    def _read_again(self, offset: int) -> None:
        """A look ahead that met the cut has decided nothing, so no later call is sure."""
        if self._machine.cut:
            self.least = max(self.least, Place.UNDECIDED)
        self._machine.read_again(offset)

    def _keep(
        self, ahead: Lookahead, place: Place, sequel: Sequel, *, is_unmarked: bool = False
    ) -> None:
        machine, prose, start = self._machine, self._prose, ahead.start
        if sequel is Sequel.CUT:
            prose.drop_call(start)
            return
        self.least = Place.VALUE if ahead.has_passed_cut else self.least
        text = machine.recorded(start, ahead.end)
        self._go_back(start + len(text.rstrip() if ahead.names else text))
        machine.pos += machine.offset == start  # a marker may only have been peeked at
        if not ahead.names:
            prose.keep(start)
            return
        prose.keep_call(start)
        name = next(filter(None, ahead.names), "")
        if not is_unmarked:
            subject = f"{name!r} was not called" if name else "no tool was called"
            where = WORDS.get(place, "inside other text")
            message = f"{subject}: expected a call that stands by itself, found it {where}"
            self._output.report("quoted_call", f"{message}; it stays text", start, machine.offset)
        elif ahead.is_whole or self._output.declares(name):
            prose.report_attempt(name, start, machine.offset)
