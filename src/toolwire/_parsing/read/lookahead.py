"""Looking past a marker that may be quoted. Calls are read on trial, and nothing is sent.

Only reading a call shows where it ends, since its values may hold any quote, fence or marker.
"""

from ..compile.kinds import AfterCalls, Block, InProse, Opening
from ..outline import Outline
from ..quotation import Closing, Markdown, Place, Quotation, Sequel, depends_on_sequel, is_real
from ..scan import END, MATCH, NOWHERE, OTHER, Kind, Reader, Rope
from .damage import Cut, Failure, NoCall
from .section import SectionReader


class Lookahead:
    """Begins at the last match. Whoever asks it goes back afterwards."""

    def __init__(self, outline: Outline, quotation: Quotation, *, holds_drafts: bool) -> None:
        """If it `holds_drafts`, the calls stand in reasoning, which a closer may end."""
        self._plan, self._machine, output = outline.parts
        self._quotation, self._recovery = quotation, output.policy.recovery
        self._sections = SectionReader(
            self._plan, self._machine, output.for_trial(), is_trial=True, in_reasoning=holds_drafts
        )
        self.start, self.marker_end = self._machine.match_span
        self.end = self.marker_end  # of the calls that follow each other from `start` on
        self.names: list[str] = []  # one for each of those; empty if it cannot be read
        self.is_whole = self.is_exact = True
        self.closer = 0, 0  # where the reasoning's closer lies, if it follows them
        self.quotation_end = 0
        self.has_passed_cut = False  # in a value that may be open, and so may hold later calls
        outline.held_start, self._machine.sink = self.start, NOWHERE

    def read_calls(self, first: Block | None, name: str, place: Place) -> Reader[Sequel]:
        """Read the calls that follow each other here, and say what comes right after them."""
        machine, is_closed, drafts_end = self._machine, False, 0
        found: Kind = first or InProse.FRAMING
        while True:
            if isinstance(found, Block) and (not is_closed or self._plan.closer_parts_calls):
                sequel = yield from self._try(found, name, self.names)
                self.end = max(machine.offset, self.marker_end)
                is_text = first and first.opening is Opening.UNMARKED and not self.is_whole
                if sequel or is_text or not depends_on_sequel(place):
                    return sequel or Sequel.TEXT
            elif found is AfterCalls.REASONING_CLOSER:
                if not (self._sections.in_reasoning or self._plan.format.messages):
                    return Sequel.TEXT
                if self._sections.in_reasoning and self.names and not is_closed:
                    self.closer, is_closed, drafts_end = machine.match_span, True, self.end
            elif found is not InProse.FRAMING:
                break
            found, name = (yield self._plan.between), ""
        if self.end > drafts_end > 0:  # the later calls are real, unless text follows them too
            self.end = drafts_end if self.is_whole and found is not OTHER else self.end
            return Sequel.TEXT
        if machine.cut:
            return Sequel.CUT
        if found is AfterCalls.END:
            is_open = first and first.section.is_fenced and self._sections.unclosed is not None
            is_last = not (is_open or self._quotation.fence) or (yield self._plan.last) is MATCH
            return Sequel.END if is_last and (any(self.names) or not is_closed) else Sequel.TEXT
        if found is AfterCalls.MESSAGE and self.names and not is_closed:
            return Sequel.END
        wants_fence = self.names and is_real(place, Sequel.FENCE_AND_END, self._recovery)
        is_last = bool(wants_fence) and (yield self._plan.last) is MATCH
        return Sequel.FENCE_AND_END if is_last else Sequel.TEXT

    def read_on(self, before: str) -> Reader[Sequel]:
        """Read on until the quotation closes, or cannot.

        `before` is what the marker counts as, for a quote right after it.
        """
        machine, fence, closing = self._machine, self._quotation.fence, Closing(self._quotation)
        before = "\n" if fence and not self._quotation.marks else before
        while True:
            machine.sink, start = NOWHERE, machine.offset
            found = yield self._plan.ahead
            end = machine.offset if found is MATCH else machine.end_of_text(found)
            text = machine.recorded(start, end)
            is_mark = found is MATCH and not text.endswith("\n")
            after = machine.text[machine.pos : machine.pos + is_mark]
            if (at := closing.find(before, text, after)) is not None:
                self.quotation_end = start + at
                return Sequel.QUOTATION_END
            if machine.cut:
                return Sequel.TEXT
            if found is END or found is AfterCalls.END:
                return Sequel.END
            if not fence and "\n" in machine.recorded(start):
                return Sequel.LINE_END
            before = text[-1:] or before
            if isinstance(found, Block):
                if sequel := (yield from self._try(found, "", [])):
                    return Sequel.TEXT if sequel is Sequel.CUT else sequel
                before = "\n" if fence else "x"

    def find_closer(self) -> Reader[int]:
        """Where the reasoning's next closer is, outside calls and unless quoted. Else -1."""
        machine, markdown = self._machine, Markdown(prose := Rope())
        fenced = -1  # it counts if its fence never closes
        while True:
            start, found = machine.offset, (yield self._plan.later_closer)
            prose.add(machine.recorded(start, at := machine.end_of_text(found)))
            is_fenced = markdown.quotation().fence is not None
            if found is END:
                return fenced if is_fenced else -1
            if isinstance(found, Block):
                yield from self._try(found, "", [])
                machine.sink = NOWHERE
                machine.pos += machine.offset == at  # it may only have been peeked at
            elif not machine.may_be_mention() or (yield self._plan.after_mention) is not MATCH:
                if not is_fenced:
                    return at
                fenced = at
            prose.add("…")

    def _try(self, block: Block, name: str, names: list[str]) -> Reader[Sequel | None]:
        """Read one block, and add the names of its calls. A sequel, if that shows one."""
        machine, sections, calls = self._machine, self._sections, self._sections.output.calls
        begin, count, sections.is_exact = machine.match_offset, len(calls), True
        failure = yield from sections.read(block, name)
        names += [call.name for call in calls[count:]]
        self.is_whole &= failure is None
        self.is_exact &= sections.is_exact
        if isinstance(failure, NoCall) or machine.offset == begin:
            return Sequel.TEXT
        names += [failure.name] if failure else []
        start = failure.start if failure else begin
        if not sections.is_exact and (at := self._find_end_inside(block, start, failure)):
            self.quotation_end = start + at
            self.has_passed_cut |= machine.cut
            machine.cut &= not machine.go_back_within_limit(start + at)
            return Sequel.QUOTATION_END
        return Sequel.CUT if isinstance(failure, Cut) and machine.cut else None

    def _find_end_inside(self, block: Block, start: int, failure: Failure | None) -> int | None:
        """If only a call's start is quoted, what seemed its value holds the quotation's end."""
        text, section, quotation = self._machine.recorded(start), block.section, self._quotation
        lead = len(text) - len(text.lstrip()) + 1
        ends = [Closing(quotation).find("x", text, "", ends_lines=False)]
        if self._sections.in_reasoning and (closer := self._plan.closer.search(text, lead)):
            ends.append(closer.start())
        is_unmarked = block.opening is Opening.UNMARKED and failure and not self._machine.cut
        if is_unmarked and (marker := self._plan.outer_marker.search(text, lead)):
            ends.append(marker.start())
        if quotation.place is Place.BLOCK_QUOTE:
            again = section.opener.search(text, lead)
            ends.append(text.rfind("\n", lead, again.start()) if again else text.find("\n\n"))
        at = min((end for end in ends if end is not None and end > 0), default=None)
        # A quote that opens earlier on the line is more likely a slip, unless a second call shows.
        is_plain = quotation.is_empty or quotation.fence or (failure and not self._machine.cut)
        is_plain = is_plain or (failure is not None and len(ends) > 1)  # not by a quote alone
        return at if at and (is_plain or section.start_of_calls.search(text, at)) else None
