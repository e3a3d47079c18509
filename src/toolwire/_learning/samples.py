"""What a model would write for each probe: the template's text from the prompt to the stop."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from .._core.errors import LearnError
from .._templates import JsonObject, Render
from . import probes
from .conversation import Conversation
from .faults import fault_of
from .losses import loss_of
from .probes import CONTENT, NAMES, REASONING, RESULT, VALUES, Probe
from .stops import find_stops
from .tags import common_start, first_marker, last_marker, until_first, with_start

Switch: TypeAlias = tuple[str, object]
Mode: TypeAlias = tuple[JsonObject, str]
"""The template's options, and its prompt under them."""

_LONGEST_TURN = 4000


class Sample(NamedTuple):
    probe: Probe
    """Without the reasoning or content that the template left out."""

    prompt: str
    """From the end of the user's words."""

    text: str
    stop: str


class Switches(NamedTuple):
    """The options that may turn reasoning on or off."""

    on: Sequence[Switch]
    off: Sequence[Switch]
    own: Sequence[Switch]
    """Those that only this template names. They are tried where the others do nothing."""


class Samples:
    def __init__(self, render: Render, stops: Sequence[str], switches: Switches) -> None:
        self._chat = chat = Conversation(render)
        self.ids, self.variables, self.whole_prompt = chat.ids, chat.variables, chat.whole_prompt
        self.id_length = chat.id_length
        self.prompt = chat.tail(chat.whole_prompt)
        self.closing = chat.text([], {})
        """What ends the user's turn."""
        self.switched: dict[Switch, str] = {}
        """The prompt under each option that changes it."""
        self._on, self._off = self._modes(switches.on), self._modes(switches.off)
        if not self.switched:
            self._on = self._off = self._modes(switches.own)
        self._own = switches.own
        writes_calls = self._writes_calls()
        self.given_stops = tuple(stops)
        self.stops = find_stops(chat, stops, [{}, *(options for options, _ in self._on)])
        self.by_name: dict[str, Sample] = {}
        call = self._cut(probes.CALL, self.prompt, chat.turn(probes.CALL, {}))
        fault = fault_of(call.text, self.whole_prompt)
        self.doubt = fault if writes_calls else "the template writes no tool call"
        """Why no call is probed, so that no format can be proven."""
        self.faulty_call = call if fault else None
        self.skipped: dict[str, str] = {}
        """Why a probe has no sample."""
        self._options: dict[str, JsonObject] = {}
        for probe in probes.PROBES:
            if probe.calls and self.doubt:
                self.skipped[probe.name] = self.doubt
            elif not self._add(probe) and probe in (probes.CALL, probes.ANSWER):
                raise LearnError(f"cannot probe {probe.name}: {self.skipped[probe.name]}")
        if not self.doubt:
            self._add_lone_call()
            self._add_later_turns()

    def of(self, probe: Probe) -> Sample | None:
        return self.by_name.get(probe.name)

    def _modes(self, switches: Iterable[Switch]) -> list[Mode]:
        modes: dict[str, JsonObject] = {}
        for key, value in switches:
            whole = self._chat.whole([], {key: value}, prompts=True)
            if whole and _undated(whole) != _undated(self.whole_prompt):
                self.switched[key, value] = self._chat.tail(whole)
                modes.setdefault(self._chat.tail(whole), {key: value})
        return [(options, prompt) for prompt, options in modes.items()]

    def _writes_calls(self) -> bool:
        chat = self._chat
        chat.refusal = ""
        if VALUES[0] in chat.turn(probes.CALL, {}):
            return True
        reason = f" ({chat.refusal})" if chat.refusal else ""
        if reason or VALUES[0] in chat.turn(probes.CALL, {}, chat.result):
            raise LearnError(f"the template writes no tool call{reason}, so it shows no format")
        return False

    def _add(self, probe: Probe) -> bool:
        """In the mode whose history says most, and is most like what follows its prompt."""
        modes = [*self._off, ({}, self.prompt)]
        if probe.reasoning:
            modes = [modes[-1], *self._on]
        best: tuple[tuple[bool, bool], Sample, JsonObject] | None = None
        self._chat.refusal = ""
        # A history may keep reasoning only under an option that leaves the prompt as it is.
        keeping = [({k: v} | o, p) for k, v in self._own for o, p in modes if probe.reasoning]
        for n, (options, prompt) in enumerate([*modes, *keeping]):
            if best and (all(best[0]) or (n >= len(modes) and best[1].probe.reasoning)):
                break
            if whole := self._chat.turn(probe, options):
                sample = self._cut(probe, prompt, whole)
                rank = sample.probe == probe, sample.prompt == prompt
                if best is None or rank > best[0]:
                    best = rank, sample, options
        reason = self._loss(probe, *best[1:]) if best else self._chat.refusal or "it writes nothing"
        if reason or best is None:
            self.skipped[probe.name] = reason
            return False
        _, self.by_name[probe.name], self._options[probe.name] = best
        return True

    def _cut(self, probe: Probe, prompt: str, whole: str) -> Sample:
        whole = with_start(prompt, whole)
        start = prompt if whole.startswith(prompt) else common_start(prompt, whole)
        text, stop = until_first(whole[len(start) :], self.stops)
        if text.startswith(REASONING) and prompt[len(start) :].strip() not in text:
            start = prompt  # it opens the reasoning, and history leaves the opener out
        shown = probe._replace(
            reasoning=probe.reasoning if REASONING in text else "",
            content=self._space_after_calls(text) + probe.content if CONTENT in text else "",
        )
        return Sample(shown, start, text, stop)

    def _space_after_calls(self, text: str) -> str:
        """What parts them from content that follows, which the parser keeps as content."""
        before, call = text.partition(CONTENT)[0], self.of(probes.CALL)
        is_after = call and VALUES[0] in before and last_marker(before) == last_marker(call.text)
        return before[len(before.rstrip()) :] if is_after else ""

    def _loss(self, probe: Probe, sample: Sample, options: JsonObject) -> str:
        if len(sample.text) > _LONGEST_TURN:
            raise LearnError(
                f"the template writes over {_LONGEST_TURN} characters for {probe.name}"
            )
        loss = loss_of(probe, sample.probe, sample.text, self._chat, options)
        if not loss and probe == probes.THOUGHT_CALL and self._leaves_reasoning_open(sample.text):
            return "the template leaves the reasoning open, which the parser reports as a slip"
        return loss

    def _leaves_reasoning_open(self, text: str) -> bool:
        thought = self.of(probes.THOUGHT)
        closer = first_marker(thought.text.partition(REASONING)[2]) if thought else ""
        return closer not in text and text.endswith(self.by_name[probes.CALL.name].text)

    def _add_lone_call(self) -> None:
        call, opener = self.by_name[probes.CALL.name], self.prompt.removeprefix(self.closing)
        if opener.strip() and opener in call.text.partition(NAMES[0])[0]:
            probe = call.probe._replace(name=probes.LONE_CALL)
            self.by_name[probe.name] = call._replace(
                probe=probe, text=call.text.partition(opener)[2]
            )

    def _add_later_turns(self) -> None:
        """A conversation that goes on: a call, its result, and an answer."""
        chat = self._chat
        call = probes.THOUGHT_CALL if self.of(probes.THOUGHT_CALL) else probes.CALL
        answer = probes.THOUGHT if self.of(probes.THOUGHT) else probes.ANSWER
        before_result = chat.turn(call, self._options[call.name], chat.result).partition(RESULT)[0]
        prompt = chat.text([], self._options[call.name], prompts=True)
        sample = self._cut(call._replace(name=probes.ANSWERED_CALL), prompt, before_result)
        if sample.stop and VALUES[1] in sample.text:
            self.by_name[probes.ANSWERED_CALL] = sample
        else:
            self.skipped[probes.ANSWERED_CALL] = "the template shows no end of that turn"

        history, options = [chat.message(call), chat.result], self._options[answer.name]
        past, _, prompt = chat.text(history, options, prompts=True).partition(RESULT)
        whole = chat.text([*history, chat.message(answer)], options).partition(RESULT)[2]
        sample = self._cut(answer._replace(name=probes.LATER_ANSWER), prompt, whole)
        # Unless the history goes on from the prompt, it holds framing that no model writes.
        is_own = sample.prompt == prompt and first_marker(sample.text) not in self.prompt
        if prompt and is_own and sample.probe.content:
            self.by_name[probes.LATER_ANSWER] = sample._replace(prompt=past + RESULT + prompt)
        else:
            self.skipped[probes.LATER_ANSWER] = "the template shows no start of that turn"

    def find_dropped_closer(self, markers: Collection[str]) -> str:
        """The marker up to which the template drops an answer's text, taking it for reasoning."""
        listed = [marker for marker in markers if marker not in self.stops]
        content = "".join(f"Zq{n}x{marker}" for n, marker in enumerate(listed)) + CONTENT
        later = {"role": "user", "content": RESULT}
        text = self._chat.turn(Probe("", content=content), {}, later)
        kept = [n for n in range(len(listed)) if f"Zq{n}x" in text]
        first = min(kept, default=len(listed))
        return listed[first - 1] if first and CONTENT in text else ""


def _undated(prompt: str) -> str:
    """A prompt may tell the time."""
    return re.sub(r"\d\d", "", prompt)
