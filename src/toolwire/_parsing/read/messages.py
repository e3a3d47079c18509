"""Reading a turn that is a series of messages, each routed by its header."""

from ..compile.kinds import BareCall, Block, Header, InProse, Message, SectionStart
from ..compile.messages import MessagePlan
from ..scan.edges import END, MATCH, Kind
from ..scan.machine import Reader
from ..scan.sinks import NOWHERE
from ..scan.states import Until
from .blocks import BlockReader
from .reader import Doubt, Start

_STOPS = InProse.LAST_STOP, InProse.STOP_IN_SENTENCE, InProse.STOP


class MessageReader(BlockReader):
    __slots__ = ("_has_stopped",)

    _plan: MessagePlan

    def read(self, start: Start) -> Reader[None]:
        plan, machine, self._has_stopped = self._plan, self.machine, False
        if self.in_reasoning:
            yield plan.repeated_opener
            yield from self._read_reasoning()
        while not self.in_reasoning and not self._has_stopped:
            begin, machine.sink = machine.offset, NOWHERE
            found = yield plan.header
            if isinstance(found, Header) and not found.is_known:
                message = "this header is unknown; it is read as the nearest one"
                self._output.report("ignored_text", message, begin, machine.offset)
            match found:
                case _ if found is END:
                    break
                case InProse.STOP:
                    self._has_stopped = True
                case Header(Message.REASONING):
                    yield from self._read_reasoning()
                case _ if found is not InProse.FRAMING:
                    if self.answer_start is None:
                        self.answer_start = begin
                    is_prompted = start is Start.CLOSED and not begin  # the prompt holds its header
                    yield from self._read_message(found, begin, is_prompted)
        if self._has_stopped:
            yield from self._skip_after_stop()
        self._finish_turn()

    def _read_message(self, header: Kind, begin: int, may_lack_header: bool) -> Reader[None]:
        """Read a message that is not reasoning."""
        plan, machine, output = self._plan, self.machine, self._output
        match header:
            case SectionStart() if self.doubt and not self._is_confirmed():
                if not (yield from self._confirm(header)):
                    yield from self._read_text(plan.text)
            case SectionStart():
                yield from self._read_calls_message(header)
            case Header(Message.IGNORED) if plan.sections and self._is_to_a_tool():
                section = plan.sections[0]
                call = None if section.openers else section.calls[0]
                yield from self._read_calls_message(BareCall(section, call))
            case Header(Message.IGNORED):
                self._has_stopped = (yield plan.text) in _STOPS
                message = "this message is for neither the user nor a function"
                output.report("ignored_text", message, begin, machine.offset)
            case _:
                length, count = output.content.rope.length(), len(output.diagnostics)
                found = yield from self._read_text(plan.text)
                attempt = self._find_attempt(length, found)
                if attempt and isinstance(header, Header) and count == len(output.diagnostics):
                    self._report_unmarked(*attempt)
                if not isinstance(header, Header) and not may_lack_header:
                    message = "this message has no readable header; it stays text"
                    output.report("missing_opener", message, begin, machine.offset)

    def _read_calls_message(self, block: Block) -> Reader[None]:
        """A call's closer may be a stop token. Only another message can follow that."""
        yield from self._read_block(block)
        if self._plan.stops_of_calls:
            self._has_stopped = (yield self._plan.goes_on) is not MATCH

    def _read_text(self, state: Until) -> Reader[Kind]:
        """Read to the end of a message, past the calls that it quotes."""
        machine = self.machine
        while True:
            machine.sink = self._prose
            found = yield state
            if found in _STOPS and not self._ends_turn(found):
                machine.keep_match()
                continue
            if found is END or found in _STOPS or self._is_confirmed():
                break
            is_quoted = self._is_mention()
            # A message that lacks its closer may go on after the header that seems to end it.
            lacks_closer = found is InProse.ANSWER or self._prose.last_char() == " "
            lacks_closer |= found is InProse.FRAMING and machine.edge.pattern in self._plan.bare
            if not (is_quoted or lacks_closer):
                break
            if (yield from self._confirm(None)):
                self.doubt = max(self.doubt, Doubt(is_quoted))
        self._has_stopped = found in _STOPS
        return found

    def _is_to_a_tool(self) -> bool:
        return self._output.declares(self.machine.hole("name") or "")

    def _read_reasoning(self) -> Reader[None]:
        machine, is_first = self.machine, self.answer_start is None
        self._output.order_text()
        self.in_reasoning = True
        if is_first:
            self.reasoning_start = machine.offset
        found = yield from self._read_text(self._plan.reasoning)
        self.in_reasoning = found is END
        self._output.order_text()
        if is_first:
            self.reasoning_end = self._end_of_text(found)
            self.answer_start = None if found is END else machine.offset
        if found is InProse.ANSWER:
            self._report_open_reasoning(machine.offset)
