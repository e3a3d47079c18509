"""A whole turn: reasoning, the answer and calls, as the request wants them."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace

from ..._core.description import Calls, Envelope, Format
from ..._core.errors import GrammarError
from ..._core.markers import call_markers, markers_of
from ..._core.template import each, holes
from ..nodes import (
    ANY_TEXT,
    EMPTY,
    NOTHING,
    Node,
    Text,
    any_of,
    choice,
    named,
    one_of,
    optional,
    repeat,
    sequence,
)
from ..schema.document import Document
from .calls import CallWriter, Reader, UncallableError, styles_offered
from .markers import BLANK, exclusions, in_prose
from .notations import JSON
from .templates import loosely, split_framing
from .values import Values


@dataclass(frozen=True, kw_only=True)
class Request:
    tools: list[Document]
    """Those that may be called."""
    must_call: bool
    parallel: bool
    answer: Document | None
    """The schema of the answer, if that is JSON."""
    in_reasoning: bool | None
    max_text_chars: int | None
    calls_end_reasoning: bool
    """Whether calls may follow reasoning that is not closed, if the parser reads them there."""


def turn(format: Format, request: Request, read: Reader) -> Node:
    layout = _Regions if format.messages is None else _Messages
    return layout(format, request, read).turn()


class _Layout:
    def __init__(self, format: Format, request: Request, read: Reader) -> None:
        self.format, self.request, self.markers = format, request, markers_of(format)
        self._runs = self._write_calls(read)
        self.thoughts = [t for t in self.markers.reasoning if "any" not in holes("".join(t))]
        openers, closers = [t.opener for t in self.thoughts], [t.closer for t in self.thoughts]
        live = in_prose(format)
        self.thought = Text(exclusions(format, [*closers, *live]))
        if format.messages is None:
            live += openers + closers
        self.text = Text(exclusions(format, live))
        self.preamble: Node = self.text
        """The text that may stand beside calls."""
        if request.answer is not None or (request.must_call and request.max_text_chars == 0):
            self.preamble = EMPTY
        elif request.must_call:
            self.preamble = replace(self.text, most=request.max_text_chars)

    def calls(self, *, marked: bool | None = None) -> Node:
        return any_of([run for style, run in self._runs if marked in (None, style.is_marked)])

    def _write_calls(self, read: Reader) -> list[tuple[Calls, Node]]:
        """A run of calls in each style. A tool that none can carry is left out, if any is left."""
        request, runs = self.request, []
        calls: dict[Hashable, Node] = {}
        faults: defaultdict[Document, list[UncallableError]] = defaultdict(list)
        for style in styles_offered(self.format):
            rivals_json = request.answer is not None and not style.is_marked
            writer = CallWriter(self.format, style, read, rivals_json=rivals_json)
            if writer.likeness not in calls:
                options = []
                for document in request.tools:
                    try:
                        options.append(writer.call(document))
                    except UncallableError as fault:
                        faults[document].append(fault)
                calls[writer.likeness] = named("call", any_of(options))
            runs.append((style, writer.run(calls[writer.likeness], parallel=request.parallel)))
        left_out = {tool: found[0] for tool, found in faults.items() if len(found) == len(calls)}
        for document, first in left_out.items():
            if len(left_out) == len(request.tools):
                raise GrammarError(str(first))
            document.leave_out(first.keyword)
        return runs

    def json_answer(self) -> Node:
        assert self.request.answer is not None
        values = Values(replace(JSON, excludes=self.text.excludes, follows=None))
        document = self.request.answer
        answer = document.without_dead_ends(named("answer", values.value(document.root)))
        if answer == NOTHING:
            raise document.error("admits no value")
        return answer


class _Regions(_Layout):
    """Reasoning, content and calls, one after the other."""

    def turn(self) -> Node:
        format, request = self.format, self.request
        end = optional(loosely(format.end))
        text, calls = self._text_before_calls(), self.calls(marked=True)
        if format.writes_content_last:
            calls = sequence(calls, self.preamble)
        may_cut_in = request.calls_end_reasoning and format.calls_end_reasoning and calls != NOTHING
        if not request.must_call and request.answer is None:
            calls = optional(calls)
        others = [sequence(self.calls(marked=False), end)]
        if request.answer is not None and not request.must_call:
            others.append(sequence(self._content(self.json_answer()), end))
        if may_cut_in and request.in_reasoning is not False:
            marked = sequence(self._after_reasoning(text, or_unclosed=True), calls, end)
            return choice(marked, self._after_reasoning(choice(*others)))
        output = choice(sequence(text, calls, end), *others)
        return self._after_reasoning(output)

    def _after_reasoning(self, rest: Node, *, or_unclosed: bool = False) -> Node:
        """The reasoning and the rest, or with `or_unclosed` also reasoning that lacks both."""
        if not self.thoughts:
            return rest
        if self.request.in_reasoning is False:
            # An engine starts the grammar right after the closer, before its whitespace.
            return sequence(optional(split_framing(self.thoughts[0].closer)[2]), rest)
        ends = [(_opening(opener), _closing(closer)) for opener, closer in self.thoughts]
        closing = choice(*[closer for _, closer in ends])
        if self.request.in_reasoning:
            closed = sequence(closing, rest)
            return sequence(self.thought, optional(closed) if or_unclosed else closed)
        # A model that chooses not to reason may still write the closer.
        if or_unclosed:
            thoughts = [sequence(o, self.thought, optional(c, rest)) for o, c in ends]
            return choice(*thoughts, sequence(optional(closing), rest))
        thoughts = [sequence(opener, self.thought, closer) for opener, closer in ends]
        return sequence(optional(choice(*thoughts, closing)), rest)

    def _text_before_calls(self) -> Node:
        format, text = self.format, self.preamble
        gap = optional(each(format.calls)[0].gap) if format.calls else EMPTY
        if isinstance(text, Text):
            unmarked = [style for style in each(format.calls) if not style.is_marked]
            unlike = tuple(dict.fromkeys(map(_looks_like, unmarked)))
            text = replace(text, unlike=unlike, rivals=self._rivals(unmarked))
            gap = EMPTY if text.most is None else gap
        return sequence(self._content(text), gap)

    def _rivals(self, unmarked: list[Calls]) -> str:
        may_open = self.request.in_reasoning is None
        blanks = [split_framing(thought.opener)[0] for thought in self.thoughts if may_open]
        lead, opener, _ = split_framing(self.markers.content[0].opener)
        if opener or unmarked:
            blanks += lead, *[split_framing(thought.closer)[2] for thought in self.thoughts]
        brackets = [(_opener(style) or "{")[0] for style in unmarked if self.request.tools]
        return "".join(sorted(set("".join(blanks + brackets))))

    def _content(self, inside: Node) -> Node:
        """The prompt may have written the opener, so that is optional."""
        opener, closer = self.markers.content[0]
        closing = loosely(closer) if self.format.writes_empty_content else optional(loosely(closer))
        return sequence(optional(loosely(opener)), inside, closing)


def _opening(markup: str) -> Node:
    lead, core, _ = split_framing(markup)
    return sequence(optional(lead), core)


def _closing(markup: str) -> Node:
    _, core, trail = split_framing(markup)
    return sequence(core, optional(trail))


def _opener(style: Calls) -> str:
    return call_markers(style).sections[0].opener.strip()


def _looks_like(style: Calls) -> Node:
    """Content that might be read as calls that have no marker."""
    opener = _opener(style)
    start = sequence(BLANK, opener, BLANK if opener else "")
    body = style.bodies[0]
    if not isinstance(body, Envelope):
        return sequence(start, repeat(~one_of("[](")), "(", ANY_TEXT)
    name_key = "" if body.name_is_key else f'"{body.keys["name"]}"'
    return sequence(start, "{", ANY_TEXT, name_key, ANY_TEXT)


class _Messages(_Layout):
    """Messages, each with a header that says whether it is reasoning, content or a call."""

    def turn(self) -> Node:
        assert self.format.messages is not None
        separator = each(self.format.messages.separator)[0]
        rest = self._after_reasoning(separator)
        may_stop = not self.request.must_call and self.request.answer is None
        if not self.thoughts or self.request.in_reasoning is False:
            rest = sequence(optional(separator), rest)
            return optional(rest) if may_stop else rest
        opener, closer = self.thoughts[0]
        thought = sequence("" if self.request.in_reasoning else opener, self.thought, closer)
        whole = sequence(thought, separator)
        whole = sequence(whole if self.request.in_reasoning else optional(whole), rest)
        if not may_stop:
            return whole
        if self.request.in_reasoning:
            return sequence(thought, optional(separator, rest))
        return optional(choice(whole, thought))

    def _after_reasoning(self, separator: str) -> Node:
        content = self.markers.content[0]
        ways = []
        if not self.request.must_call:
            opener, closer = content
            inside = self.text if self.request.answer is None else self.json_answer()
            last = optional(closer) if closer in self.format.stops else closer
            ways.append(sequence(opener, inside, last))
        opener, closer = (*self.markers.preamble, content)[0]
        preamble = sequence(opener, self.preamble, closer, separator)
        ways.append(sequence(EMPTY if self.preamble == EMPTY else optional(preamble), self.calls()))
        return sequence(choice(*ways), optional(self.format.end))
