"""Reading a turn that is a series of messages, each routed by its header."""

from ..compile.kinds import Block, Header, InProse, Opening, Stray
from ..compile.messages import MessagePlan
from ..outline import Outline, Start
from ..quotation import Place
from ..scan import END, MATCH, NOWHERE, OTHER, Kind, Reader
from .blocks import BlockReader
from .prose import ProseReader

_STOPS = InProse.LAST_STOP, InProse.STOP_IN_SENTENCE, InProse.STOP


class MessageReader:
    def __init__(self, plan: MessagePlan, outline: Outline) -> None:
        _, self._machine, self._output = outline.parts
        self._plan, self._outline, self._prose = plan, outline, ProseReader(outline)
        self._blocks, self._has_stopped = BlockReader(outline, self._prose), False
        self._text_end = 0  # of the last message

    def read(self, start: Start) -> Reader[None]:
        machine, outline = self._machine, self._outline
        if outline.in_reasoning:
            yield self._plan.repeated_opener
            yield from self._read_reasoning()
        while not outline.in_reasoning and not self._has_stopped:
            begin, machine.sink = machine.offset, NOWHERE
            if (found := (yield self._plan.header)) is END:
                break
            if found is not OTHER:
                self._output.report_misspelt(machine)
            if isinstance(found, Header) and machine.edge in self._plan.unknown_headers:
                message = "this header is unknown; it is read as the nearest one"
                self._output.report("ignored_text", message, begin, machine.offset)
            if found is InProse.STOP:
                self._has_stopped = True
            elif found is Header.REASONING:
                yield from self._read_reasoning()
            elif found is not InProse.FRAMING:
                if outline.answer_start is None:
                    outline.answer_start = begin
                is_prompted = start is Start.CLOSED and not begin  # the prompt holds its header
                yield from self._read_message(found, begin, is_prompted)
        if self._has_stopped:
            yield from self._prose.skip_after_stop()
        self._blocks.finish()

    def _read_message(self, header: Kind, begin: int, may_lack_header: bool) -> Reader[None]:
        """Read a message that is not reasoning."""
        plan, machine, output, prose = self._plan, self._machine, self._output, self._prose
        prose.begin(in_reasoning=False)
        length, count = output.content.rope.length(), len(output.diagnostics)
        if (
            header is Header.IGNORED
            and plan.sections
            and output.declares(machine.hole("name") or "")
        ):
            section = plan.sections[0]
            header = Block(Opening.BARE, section, None if section.openers else section.calls[0])
        if isinstance(header, Block):
            if not (yield from self._blocks.read(header)):
                return
            if output.diagnostics[count:] and output.diagnostics[-1].code == "quoted_call":
                yield from self._read_text()
            elif plan.stops_of_calls:  # only another message can follow a stop that closes a call
                self._has_stopped = (yield plan.goes_on) is not MATCH
        elif header is Header.IGNORED:
            self._has_stopped = (yield plan.ignored) in _STOPS
            message = "this message is for neither the user nor a function"
            output.report("ignored_text", message, begin, machine.offset)
        else:
            is_addressed = header is not OTHER and plan.recipient in machine.matched()
            self._blocks.judge.headerless = Place.ANSWER if is_addressed else Place.UNMARKED
            yield from self._read_text()
            if count < len(output.diagnostics):
                return
            if header is OTHER and not may_lack_header:
                message = "this message has no readable header; it stays text"
                output.report("missing_opener", message, begin, machine.offset)
            elif attempt := prose.find_attempt(length, self._text_end):
                prose.report_attempt(*attempt)

    def _read_text(self) -> Reader[Kind]:
        """Read to the end of a message, past the calls that it quotes."""
        plan, machine, prose = self._plan, self._machine, self._prose
        while True:
            machine.sink = prose.sink
            found = yield plan.reasoning if self._outline.in_reasoning else plan.text
            self._text_end = machine.end_of_text(found)
            if isinstance(found, Block):
                yield from self._blocks.read(found)
            elif isinstance(found, Stray):
                prose.read_stray(found)
            elif found in _STOPS and not prose.ends_turn(found):
                machine.keep_match()
            elif found is END or found in _STOPS or (yield from self._ends_message(found)):
                self._has_stopped = found in _STOPS
                return found

    def _ends_message(self, found: Kind) -> Reader[bool]:
        """A message that lacks its closer may go on after the header that seems to end it."""
        machine, is_mention = self._machine, self._prose.is_in_sentence()
        is_bare = found is InProse.FRAMING and machine.edge.pattern in self._plan.bare
        lacks_closer, marker = is_bare or found is InProse.ANSWER, machine.edge.misspelt
        span, judge = machine.match_span, self._blocks.judge
        is_closer = self._outline.in_reasoning and not lacks_closer
        if is_closer and (not is_mention or self._prose.is_quoting()):
            ends = yield from judge.ends_reasoning()
        else:
            ends = yield from judge.ends_region(lacks_closer=lacks_closer, is_mention=is_mention)
        if ends:
            self._output.report_misspelt(machine, marker, span)
        return ends

    def _read_reasoning(self) -> Reader[None]:
        machine, output, outline = self._machine, self._output, self._outline
        output.order_text()
        self._prose.begin(in_reasoning=True)
        yield from self._prose.skip_doubled_openers()
        if is_first := outline.answer_start is None:
            outline.reasoning_start = machine.offset
        found = yield from self._read_text()
        output.order_text()
        if is_first:
            outline.reasoning_end = self._text_end
        if outline.in_reasoning and found is not END:
            ends_a_call = found in _STOPS and machine.edge.pattern in self._plan.stops_of_calls
            is_closed = found is not InProse.ANSWER and not ends_a_call
            self._prose.end_reasoning(machine.offset, is_closed=is_closed)
