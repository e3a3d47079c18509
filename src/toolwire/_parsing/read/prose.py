"""The text of the reasoning and the content, with the markers in it that begin no call."""

import re

from ..._core.events import Code
from ..compile.kinds import InProse, Stray
from ..outline import Outline
from ..quotation import UNQUOTED, Markdown, Place, Quotation
from ..repair.attempts import find_attempt
from ..scan import END, MATCH, Collector, Kind, Reader

_PADDING = re.compile(r"(?:\s|[<\[][^\s<>\[\]]{0,40}?(?i:pad)[^\s<>\[\]]{0,20}+[>\]])*+")
"""What a batch fills its shorter outputs with, as `<|pad|>`, `[PAD]` or `<｜▁pad▁｜>`."""


class ProseReader:
    def __init__(self, outline: Outline) -> None:
        self._plan, self._machine, self._output = outline.parts
        self._outline = outline
        self.holds_opener = False  # a call's opener has stayed text, so a closer may belong to it
        self.quoted_closer: tuple[int, int] | None = None
        self.has_reasoned = outline.answer_start is not None  # here, or in the prompt
        self._no_call_start: int | None = None  # in the content, unless it has been looked through
        self._is_told = not self._output.policy.guesses_start
        self.begin(in_reasoning=outline.in_reasoning)

    def begin(self, *, in_reasoning: bool, line: str = "") -> None:
        """Whatever earlier text has left open means nothing from here on."""
        self._outline.in_reasoning = in_reasoning
        self.sink = self._output.reasoning if in_reasoning else self._output.content
        self.markdown = Markdown(self.sink.rope, line)

    def end_reasoning(self, offset: int, *, is_closed: bool) -> None:
        self.begin(in_reasoning=False)
        self.has_reasoned = True
        if self._outline.answer_start is None:
            self._outline.answer_start = offset
        if not is_closed:
            message = "the reasoning was not closed"
            message += ": this closer was read as a quotation" if self.quoted_closer else ""
            self._output.report("unclosed_reasoning", message, *self.quoted_closer or (offset,) * 2)

    def quotation(self) -> Quotation:
        """What is open where the last match stands."""
        return self.markdown.quotation(self._machine.matched()) if self.sink.is_ready else UNQUOTED

    def is_quoting(self) -> bool:
        """Whether that is in code or quotes, which may or may not close."""
        return self.quotation().place is not Place.PROSE

    def is_in_sentence(self) -> bool:
        """Whether it stands where a word could."""
        return self.sink.last_char() in (" ", "(") and not self._machine.matched()[:1].isspace()

    def is_mention(self) -> bool:
        return self.is_in_sentence() or self.is_quoting()

    def keep(self, start: int) -> None:
        """What was read from `start` on is text after all."""
        if text := self._machine.recorded(start):
            self.sink.write(text)
            self._machine.mark(self.sink.role, start, start + len(text))

    def keep_no_call(self, start: int) -> None:
        """Keep text that only began as a call. With what follows, it may be an attempt at one."""
        if self._no_call_start is None:
            self._no_call_start = self._output.content.rope.length()
        self.keep(start)

    def keep_opener(self) -> None:
        self.holds_opener = True
        self._machine.keep_match()

    def keep_call(self, start: int) -> None:
        """The same for a call. Its values are no Markdown."""
        machine, text = self._machine, self._machine.recorded(start)
        self.markdown.quotation(text)
        self.holds_opener = True
        if machine.roles is not None:
            machine.roles.forget(start)
        self.keep(start)
        self.markdown.skip(text)

    def drop_call(self, start: int, code: Code = "truncated_call") -> None:
        machine, self._output.has_met_calls = self._machine, True
        machine.take_rest()
        cause = "the length limit cut a call" if machine.cut else "the output ends inside a call"
        message = f"{cause}: expected the rest of it, found the end; the call is dropped"
        self._output.report(code, message, start, machine.offset)

    def skip_doubled_openers(self) -> Reader[None]:
        while (yield self._plan.doubled_opener) is MATCH:
            self._report("stray_marker", "this opener stands twice; it is removed")

    def read_stray(self, stray: Stray, *, in_section: bool = False) -> None:
        """A marker that belongs to nothing is removed, unless the text seems to be about it."""
        if stray is Stray.HEADER:
            if not self.is_mention():
                self._report("role_header", "the model began another role's turn; it stays text")
            self._machine.keep_match()
            return
        is_after_text = bool(self.sink.last_char())
        is_opened = self.holds_opener or self.closes_a_tag()
        closes_call = stray in (Stray.OUTER, Stray.CALL) and not self._outline.in_reasoning
        if stray is Stray.SURE or stray is Stray.LATE:
            is_text, ends_attempt = self.is_quoting(), False
        elif in_section:
            is_text, ends_attempt = False, is_after_text
        else:
            is_xml = stray is Stray.TAG and (is_after_text or not self._output.has_met_calls)
            is_text = self.is_mention() or is_xml or (is_opened and not closes_call)
            ends_attempt = is_opened
        if is_text:
            self._machine.keep_match()
        elif ends_attempt:
            self.keep_opener()
            message = "no tool was called: expected a call before this closer, found text"
            self._report("malformed_call", message)
        else:
            self._report("stray_marker", "this marker belongs to nothing; it is removed")

    def keep_lone_closer(self) -> None:
        """The reasoning's closer, in the content. Perhaps the prompt had opened the reasoning."""
        if not (self._is_told or self.has_reasoned or self.is_mention()):
            self._is_told = True
            if self._plan.reasoning_opener not in self.sink.rope.text():
                message = "this closer has no opener, so the prompt may have opened the reasoning"
                self._report("unopened_reasoning", f"{message}: give prompt= or in_reasoning=")
        self._machine.keep_match()

    def _report(self, code: Code, message: str) -> None:
        self._output.report(code, message, self._machine.match_offset, self._machine.offset)

    def closes_a_tag(self) -> bool:
        """As in `<s>struck out</s>`."""
        closer, recent = self._machine.matched().lstrip(), self.sink.rope.last(500)
        opened = max(recent.rfind(f"<{closer[2:-1]}{char}") for char in "> =")
        return closer.startswith("</") and opened > recent.rfind(closer)

    def ends_turn(self, found: Kind) -> bool:
        """Whether a stop token was found that is neither mentioned nor in a fence."""
        if found is not InProse.STOP and found is not InProse.STOP_IN_SENTENCE:
            return found is InProse.LAST_STOP
        if self.closes_a_tag() or (found is InProse.STOP_IN_SENTENCE and self.is_mention()):
            return False
        return not self.markdown.note_stop()

    def skip_after_stop(self) -> Reader[None]:
        machine, start = self._machine, self._machine.offset
        machine.sink = text = Collector("framing")
        while (yield self._plan.padding) is not END:
            pass
        machine.take_rest()
        if not _PADDING.fullmatch(text.take()):
            message = "expected the output to end at its stop token, found more; it is ignored"
            self._output.report("ignored_text", message, start, machine.offset)

    def find_attempt(self, length: int, end: int) -> tuple[str, int, int] | None:
        """Look through the content after its first `length` characters, which ends at `end`."""
        output = self._output
        if self._no_call_start is not None:
            length, self._no_call_start = min(length, self._no_call_start), None
        if not (output.content.is_ready and output.tools and self._plan.sections):
            return None
        text = output.content.rope.since(length)
        if (found := find_attempt(text, output.tools)) is None:
            return None
        start = max(end - len(text) + found[0], 0)
        return found[1], start, start + len(found[1])

    def report_attempt(self, name: str, start: int, end: int) -> None:
        example = max(self._plan.sections, key=lambda section: section.is_marked).whole_example
        message = f"{name!r} was not called: expected {example!r}, found it without that markup"
        self._output.report("unmarked_call", message, start, end)

    def finish(self) -> None:
        machine, output = self._machine, self._output
        start, rest = machine.offset, machine.take_rest()
        if rest.isspace():
            self.keep(start)
        elif rest:
            message = "the length limit cut a marker"
            output.report("truncated_marker", message, start, machine.offset)
        if not machine.cut and self._outline.in_reasoning and output.reasoning.rope.tail:
            self.end_reasoning(machine.offset, is_closed=False)
        if output.has_met_calls:
            output.content.drop_blank(machine.roles)
        else:
            output.content.release_blank()
