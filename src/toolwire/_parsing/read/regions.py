"""Reading a turn that is reasoning, then content, with calls in either."""

import string

from ..compile.kinds import Block, InProse, Opening, ReasoningCloser, ReasoningOpener, Stray
from ..compile.regions import RegionPlan
from ..outline import Outline, Start
from ..scan import END, MATCH, Expect, Kind, Reader, Until
from .blocks import BlockReader
from .call import name_in_head
from .prose import ProseReader

_MENTION, _SECTION = InProse.MENTION, Opening.SECTION
_NAME_CHARS = f"{string.ascii_letters}{string.digits}-_."


class RegionReader:
    def __init__(self, plan: RegionPlan, outline: Outline) -> None:
        _, self._machine, self._output = outline.parts
        self._plan, self._outline, self._prose = plan, outline, ProseReader(outline)
        self._blocks = BlockReader(outline, self._prose)

    def read(self, start: Start) -> Reader[None]:
        machine, output, prose = self._machine, self._output, self._prose
        yield from self._read_start(start)
        state = None if self._outline.in_reasoning else (yield from self._begin_answer())
        while state is not None:
            machine.sink, length = output.content, output.content.rope.length()
            while (found := (yield state)) is _MENTION:
                prose.keep_opener()
            attempt = prose.find_attempt(length, machine.end_of_text(found))
            if type(found) is Block and found.opening is _SECTION:
                if attempt:
                    prose.report_attempt(*attempt)
                yield from self._blocks.read(found)
                continue
            count = len(output.diagnostics)
            if found is END or (yield from self._read_marker(found)):
                state = None
            if attempt and {later.code for later in output.diagnostics[count:]} <= {"stray_marker"}:
                prose.report_attempt(*attempt)
        self._blocks.finish()

    def _read_start(self, start: Start) -> Reader[None]:
        """Up to the answer, or to the end if the reasoning is never left."""
        plan, outline, inside = self._plan, self._outline, self._plan.reasoning
        if start is Start.OPEN:
            if plan.after_prompt:
                yield plan.after_prompt
            if (yield plan.repeated_opener) is MATCH:
                yield from self._prose.skip_doubled_openers()
        elif start is Start.UNDECIDED and plan.format.reasoning:
            found = yield plan.first
            if isinstance(found, ReasoningCloser):
                yield from self._close_reasoning(found)
            elif isinstance(found, ReasoningOpener) and (yield from self._opens_reasoning()):
                self._prose.begin(in_reasoning=True)
                inside = found.inside
                yield from self._prose.skip_doubled_openers()
        if outline.in_reasoning:
            outline.reasoning_start = outline.reasoning_end = self._machine.offset
            yield from self._read_reasoning(inside)

    def _opens_reasoning(self) -> Reader[bool]:
        """A misspelt opener does only if a closer follows: `<thing>` may begin an answer."""
        marker, span = self._machine.edge.misspelt, self._machine.match_span
        if marker and not (yield from self._blocks.judge.closes_later(at_cut=False)):
            self._machine.go_back(span[0])
            return False
        self._output.report_misspelt(self._machine, marker, span)
        return True

    def _read_reasoning(self, state: Until) -> Reader[bool]:
        """True if the turn ends in it."""
        machine, outline, prose = self._machine, self._outline, self._prose
        while outline.in_reasoning:
            machine.sink = prose.sink
            found = yield state
            if outline.answer_start is None:
                outline.reasoning_end = machine.end_of_text(found)
            match found:
                case ReasoningCloser():
                    yield from self._read_closer(found)
                case _ if found is END:
                    return True
                case Block():
                    yield from self._read_block(found)
                case InProse.ANSWER:
                    yield from self._read_answer_opener()
                case InProse.END_OF_ANSWER:
                    yield from self._read_answer_closer()
                case Stray():
                    prose.read_stray(found)
                case InProse() if prose.ends_turn(found):
                    yield from prose.skip_after_stop()
                    return True
                case _ if found is not InProse.FRAMING:
                    prose.keep_opener()
        return False

    def _read_closer(self, closer: ReasoningCloser) -> Reader[None]:
        """One in mid-sentence, or misspelt as XML could be, is text if another follows."""
        machine, judge = self._machine, self._blocks.judge
        marker, span, text = machine.edge.misspelt, machine.match_span, machine.matched()
        is_unsure = marker and not any(control in text for control in self._plan.format.controls)
        if is_unsure and (self._prose.closes_a_tag() or self._prose.is_quoting()):
            machine.keep_match()
            return
        may_be_mention = self._prose.is_in_sentence()
        if not (is_unsure or (yield from judge.ends_reasoning())):
            return
        is_unsure = is_unsure or (may_be_mention and (yield self._plan.sentence_goes_on) is MATCH)
        if is_unsure and (yield from judge.closes_later(at_cut=True)):
            self._prose.keep(span[0])
        else:
            self._output.report_misspelt(machine, marker, span)
            yield from self._close_reasoning(closer)

    def _close_reasoning(self, closer: ReasoningCloser) -> Reader[None]:
        self._prose.end_reasoning(self._machine.offset, is_closed=True)
        if closer.trail is not None:
            yield closer.trail

    def _read_answer_opener(self) -> Reader[None]:
        """It ends reasoning that is never closed."""
        machine, outline, is_mention = self._machine, self._outline, self._prose.is_mention()
        start = outline.held_start = machine.match_offset
        outline.undecided = None if is_mention else machine.offset
        is_text = yield from self._blocks.judge.closes_later(at_cut=is_mention)
        outline.undecided = outline.held_start = None
        if is_text:
            machine.pos += 1
            self._prose.keep(start)
        else:
            self._prose.end_reasoning(machine.offset, is_closed=False)

    def _read_answer_closer(self) -> Reader[None]:
        """What it closes was written as reasoning and meant as the answer, so it is both."""
        output, has_drafts = self._output, self._prose.holds_opener
        if (yield from self._blocks.judge.ends_region(lacks_closer=True)):
            self._prose.end_reasoning(self._machine.offset, is_closed=False)
            if not has_drafts and (answer := output.reasoning.rope.text()).strip():
                output.order_text()
                output.content.write(answer)

    def _begin_answer(self) -> Reader[Until]:
        """Read what may stand only at its start, and return the state for the rest."""
        plan, output = self._plan, self._output
        if self._outline.answer_start is None:
            self._outline.answer_start = self._machine.offset
        if plan.answer is not None and (yield plan.answer) is MATCH:
            output.report_misspelt(self._machine)
        if plan.sections:
            yield from self._read_unmarked(plan.at_start)
        if not (output.policy.recovery == "eager" and output.tools and plan.sections):
            return plan.content
        start, state = plan.eager
        if not output.content.rope.tail and (yield start) is InProse.LOOKS_LIKE_A_CALL:
            yield from self._blocks.read_foreign(plan.up_to_calls)
        return state

    def _read_unmarked(self, start: Expect) -> Reader[None]:
        """Calls with no marker, or in a fence, count for as long as there is no content."""
        output = self._output
        while isinstance(found := (yield start), Block):
            is_possible = output.has_tools if found.opening is _SECTION else output.tools
            if not (is_possible and self._names_a_tool(found)):
                self._machine.unmatch()
                return
            delivered = len(output.calls)
            is_read = yield from self._blocks.read(found)
            if is_read and (output.content.rope.tail or len(output.calls) == delivered):
                return
        if found is InProse.FENCE:
            yield from self._blocks.read_fence()

    def _read_marker(self, found: Kind) -> Reader[bool]:
        """Act on any other marker in the content. True if it ends the turn."""
        machine, prose, blocks = self._machine, self._prose, self._blocks
        match found:
            case InProse.END_OF_ANSWER:
                if (yield from blocks.judge.ends_region()):
                    prose.begin(in_reasoning=False, line="…")
            case InProse.FRAMING:
                pass
            case Block(Opening.UNMARKED):
                yield from self._read_call_without_marker(found)
            case Block():
                yield from self._read_block(found)
            case InProse.FENCE:
                yield from blocks.read_fence()
            case InProse.LOOKS_LIKE_A_CALL if not prose.is_quoting():
                yield from blocks.read_foreign(self._plan.up_to_calls)
            case ReasoningOpener(inside) if not prose.is_quoting():  # a channel can be reopened
                self._output.order_text()
                prose.begin(in_reasoning=True)
                is_over = yield from self._read_reasoning(inside)
                self._output.order_text()
                return is_over
            case ReasoningCloser() | Stray.LATE if (
                found is not Stray.LATE or not prose.has_reasoned
            ):
                prose.keep_lone_closer()
            case Stray.OUTER if blocks.sections.unclosed is not None:
                blocks.sections.unclosed = None
            case Stray.ANSWER if prose.is_quoting():  # calls right after it are quoted with it
                start = machine.match_offset
                if (yield from blocks.judge.ends_region()):
                    prose.keep(start)
            case Stray():
                prose.read_stray(found, in_section=blocks.sections.unclosed is not None)
            case InProse() if prose.ends_turn(found):
                yield from prose.skip_after_stop()
                return True
            case _:
                machine.keep_match()
        return False

    def _read_block(self, block: Block) -> Reader[None]:
        if self._names_a_tool(block):
            yield from self._blocks.read(block)
            return
        machine, prose = self._machine, self._prose
        if machine.edge.misspelt and not (self._outline.in_reasoning or prose.is_mention()):
            name = (machine.hole("name") or "").strip()[1:]  # the first may be the marker's last
            if self._output.declares(name):
                prose.report_attempt(name, *machine.match_span)
        prose.keep_opener()

    def _names_a_tool(self, block: Block) -> bool:
        """Whether a head that lacks some of its markup is more than a mention."""
        output = self._output
        if block.call is None or not block.call.is_named_in_head:
            return block.opening is not Opening.BARE or bool(output.tools or output.policy.any_tool)
        if output.declares(name_in_head(self._machine, output, block.call)):
            return True
        if block.opening is Opening.SHORT:
            return output.tools is None or not self._prose.is_mention()
        return self._blocks.sections.unclosed is not None

    def _read_call_without_marker(self, block: Block) -> Reader[None]:
        """Its name, if that comes first, has been sent as content, and stays there."""
        output, name = self._output, "" if block.call is None else self._last_name()
        has_tools = output.tools or (output.tools is None and output.policy.any_tool)
        if not has_tools or (block.call and not name) or self._prose.is_quoting():
            self._machine.keep_match()
        else:
            yield from self._blocks.read(block, name)

    def _last_name(self) -> str:
        """The declared tool whose name ends the content."""
        text = self._output.content.rope.last(120).rstrip()
        start = len(text.rstrip(_NAME_CHARS))
        starts = [start, *[n + 1 for n in range(start, len(text)) if text[n] == "."]]
        return next((text[n:] for n in starts if text[n:] in (self._output.tools or ())), "")
