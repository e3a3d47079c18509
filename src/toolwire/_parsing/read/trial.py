"""Telling calls from a quotation of them: they are read in silence, to see what follows.

In `It says <call>…</call> but no.`, prose follows, so they stay text.
"""

from abc import abstractmethod
from copy import copy
from enum import Enum, auto

from ..compile.kinds import AfterCalls, Block, InProse, SectionStart, UnmarkedCall
from ..scan.edges import MATCH, OTHER, Kind
from ..scan.machine import Reader
from ..scan.markdown import Markdown
from ..scan.sinks import NOWHERE
from .broken import BrokenCallReader, TrialBrokeError
from .cuts import last_markers
from .reader import Doubt


class _Verdict(Enum):
    REAL = auto()
    QUOTED = auto()
    BROKEN = auto()
    """No call was read. The block is read again, only to say what is wrong with it."""


class TrialReader(BrokenCallReader):
    __slots__ = ()

    @abstractmethod
    def _read_block(self, block: Block, name: str = "") -> Reader[None]: ...

    def _is_in_doubt(self) -> bool:
        """Whether calls that begin at the last match may be a quotation."""
        if self.in_reasoning or self.doubt or self._output.content.rope.is_quoting():
            return not self._is_confirmed()
        return False

    def _follows_broken_call(self) -> bool:
        """The same for a later call of a section, which may lie in the value of an earlier one."""
        if self.doubt or self._is_unconfirmed:
            return not (self._is_trial or self._is_confirmed())
        return False

    def _is_confirmed(self) -> bool:
        return self.machine.match_offset < self._confirmed_to

    def _confirm(self, first: Block | None, name: str = "") -> Reader[bool]:
        """Try the calls that begin at the last match.

        True if the machine is back there, to read them. If not, their text is prose.
        """
        machine, start = self.machine, self.machine.match_offset
        is_last, names = yield from self._try(first, name)
        text = machine.recorded(start)
        if machine.cut and (text or names):
            self._drop_cut_call(start)
            return False
        match self._verdict(first, text, is_last, names):
            case _Verdict.REAL:
                self._confirmed_to = max(machine.offset, start + 1)
                machine.unread(text)
            case _Verdict.BROKEN if machine.read_later(text):
                self._confirmed_to, self._is_unconfirmed = start + 1, True
            case _:
                self._keep_quotation(text, start, names[0] if names else "", first)
                return False
        return True

    def _verdict(self, first: Block | None, text: str, is_last: bool, names: list[str]) -> _Verdict:
        if isinstance(first, UnmarkedCall):  # with no opener, it takes a closer and declared tools
            is_closed = text.rstrip().endswith(last_markers(self._plan.format))
            is_last &= is_closed or not first.section.outer_closers
            is_last &= bool(names) and all(map(self._output.declares, names))
        elif not names:
            return _Verdict.REAL if is_last else _Verdict.BROKEN
        is_real = is_last and self.doubt is not Doubt.INSIDE_A_VALUE
        return _Verdict.REAL if is_real else _Verdict.QUOTED

    def _try(self, first: Block | None, name: str) -> Reader[tuple[bool, list[str]]]:
        """Whether the calls end the reasoning, a message or the turn, and the tools they name."""
        machine, end = self.machine, self.machine.offset
        trial, names = copy(self), []
        trial._output, trial._is_trial, trial._delivered_to = self._output.for_trial(), True, 0
        machine.record(machine.match_offset)
        machine.is_pinned, machine.sink = True, NOWHERE
        try:
            is_last = yield from trial._read_on_trial(first, name, self._prose.rope)
        except TrialBrokeError as error:
            is_last, end = False, trial._delivered_to or end
            # A quoted message has no closer, so its call breaks on the text after it.
            is_message = self._plan.format.messages and (self._is_mention() or trial._delivered_to)
            if error.call and is_message and machine.may_read_again:
                end, names = error.call.body_start, [error.call.name]
            elif error.call and isinstance(first, UnmarkedCall):
                names = [error.call.name] * self._output.declares(error.call.name)
            machine.read_later(machine.recorded(end))
        machine.pos += max(end - machine.offset, 0)  # at least the first match is consumed
        machine.is_pinned = False
        return is_last, [call.name for call in trial._output.calls] or names

    def _read_on_trial(self, first: Block | None, name: str, before: Markdown) -> Reader[bool]:
        machine, in_reasoning, is_in_code = self.machine, self.in_reasoning, before.is_in_code()
        found: Kind = first or InProse.FRAMING
        while isinstance(found, Block) or found is InProse.FRAMING:
            if isinstance(found, Block):
                offset = machine.match_offset
                yield from self._read_block(found, name)
                if machine.offset == offset or self._output.content.rope.tail:
                    return False
            found, name = (yield self._plan.between), ""
        if is_in_code and self._has_passed_stop:  # the fence may be one that the model left open
            return False
        if isinstance(first, SectionStart) and first.section.is_fenced:
            is_closed = self._unclosed is None
            return found is AfterCalls.END and (is_closed or (yield self._plan.last) is MATCH)
        if found is AfterCalls.REASONING_CLOSER and (in_reasoning or not is_in_code):
            return in_reasoning
        if is_in_code:
            is_last = (yield self._plan.last) is MATCH
            return is_last and (found is not OTHER or before.is_in_fence())
        return isinstance(found, AfterCalls)

    def _keep_quotation(self, text: str, start: int, name: str, first: Block | None) -> None:
        machine = self.machine
        if machine.roles is not None:
            machine.roles.forget(start)
        self._keep_as_prose(text, start)
        machine.record(None)
        if not name:
            return
        self._prose.rope.skip()
        self._opener_in_text = True
        if isinstance(first, UnmarkedCall):
            self._report_unmarked(name, start, machine.offset)
            return
        place = "reasoning" if self.in_reasoning else "text"
        message = (
            f"{name!r} was not called: expected the turn to end with the call, "
            f"found it inside {place} that goes on; it is read as a quotation"
        )
        self._output.report("quoted_call", message, start, machine.offset)
