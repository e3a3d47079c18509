"""Reading a turn that is a series of messages, each routed by its header."""

from ..compile.kinds import BareCall, Header, InProse, Message, SectionStart
from ..compile.messages import MessagePlan
from ..scan.edges import END, Kind
from ..scan.machine import Reader
from ..scan.sinks import NOWHERE
from .blocks import BlockReader
from .reader import Start


class MessageReader(BlockReader):
    __slots__ = ()

    _plan: MessagePlan

    def read(self, start: Start) -> Reader[None]:
        plan, machine = self._plan, self.machine
        if self.in_reasoning:
            yield plan.repeated_opener
            yield from self._read_reasoning()
        while not self.in_reasoning:
            begin, machine.sink = machine.offset, NOWHERE
            found = yield plan.header
            if isinstance(found, Header) and not found.is_known:
                message = "this header is unknown; it is read as the nearest one"
                self._output.report("ignored_text", message, begin, machine.offset)
            match found:
                case _ if found is END:
                    break
                case Header(Message.REASONING):
                    yield from self._read_reasoning()
                case _ if found is not InProse.FRAMING:
                    if self.answer_start is None:
                        self.answer_start = begin
                    is_prompted = start is Start.CLOSED and not begin  # the prompt holds its header
                    yield from self._read_message(found, begin, is_prompted)
        self._finish_turn()

    def _read_message(self, header: Kind, begin: int, may_lack_header: bool) -> Reader[None]:
        """Read a message that is not reasoning."""
        plan, machine, output = self._plan, self.machine, self._output
        match header:
            case SectionStart():
                yield from self._read_block(header)
            case Header(Message.IGNORED) if plan.sections and self._is_to_a_tool():
                section = plan.sections[0]
                call = None if section.openers else section.calls[0]
                yield from self._read_block(BareCall(section, call))
            case Header(Message.IGNORED):
                yield plan.text
                message = "this message is for neither the user nor a function"
                output.report("ignored_text", message, begin, machine.offset)
            case _:
                machine.sink = output.content
                yield plan.text
                if not isinstance(header, Header) and not may_lack_header:
                    message = "this message has no readable header; it stays text"
                    output.report("missing_opener", message, begin, machine.offset)

    def _is_to_a_tool(self) -> bool:
        return self._output.declares(self.machine.hole("name") or "")

    def _read_reasoning(self) -> Reader[None]:
        machine, is_first = self.machine, self.answer_start is None
        self._output.order_text()
        self.in_reasoning, machine.sink = True, self._output.reasoning
        if is_first:
            self.reasoning_start = machine.offset
        found = yield self._plan.reasoning
        self.in_reasoning = found is END
        self._output.order_text()
        if is_first:
            self.reasoning_end = machine.offset if found is END else machine.match_offset
            self.answer_start = None if found is END else machine.offset
        if found is InProse.ANSWER:
            self._report_open_reasoning(machine.offset)
