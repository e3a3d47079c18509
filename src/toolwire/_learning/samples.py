"""What a model would write for each probe: the template's text from the prompt to the stop."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from .._core.errors import LearnError
from .._templates import JsonObject, Render, TemplateError
from . import probes
from .probes import CONTENT, IDS, NAMES, QUESTION, REASONING, Probe, tools_for
from .tags import common_start, first_marker, last_marker, until_first

Switch: TypeAlias = tuple[str, object]

_ASKED: JsonObject = {"role": "user", "content": QUESTION}
_NAMING_IDS = tuple(f"functions.{name}:{index}" for index, name in enumerate(NAMES))
_LONGEST_TURN = 4000


class Sample(NamedTuple):
    probe: Probe
    """Without the reasoning or content that the template left out."""

    prompt: str
    """From the end of the user's words."""

    text: str
    stop: str


class Samples:
    """`on` and `off` are the options that templates are known to switch reasoning with."""

    def __init__(
        self, render: Render, stops: Sequence[str], on: Iterable[Switch], off: Iterable[Switch]
    ) -> None:
        self._render = render
        self.ids: tuple[str, ...] = IDS
        self.skipped: dict[str, str] = {}
        """Why a probe has no sample."""
        self._refusal = self._missing_end = ""
        default = self._write([], {}, prompts=True)
        if default is None:
            raise LearnError(f"the template writes no prompt: {self._refusal}")
        self.prompt = _tail(default)
        self.closing = _tail(self._write([], {}) or "")
        """What ends the user's turn."""
        self.switched: dict[Switch, str] = {}
        """The prompt under each option that changes it."""
        self._on, self._off = self._modes(on, default), self._modes(off, default)
        self._check_calls()
        self.stops = self._find_stops(stops)
        self.by_name: dict[str, Sample] = {}
        for probe in probes.PROBES:
            if sample := self._sample(probe):
                self.by_name[probe.name] = sample
            elif probe in (probes.CALL, probes.ANSWER):
                raise LearnError(f"cannot probe {probe.name}: {self.skipped[probe.name]}")

    def of(self, probe: Probe) -> Sample | None:
        return self.by_name.get(probe.name)

    def _write(
        self,
        messages: list[JsonObject],
        options: JsonObject,
        *,
        prompts: bool = False,
        probe: Probe = probes.CALL,
    ) -> str | None:
        try:
            return self._render([_ASKED, *messages], tools_for(probe), options, prompts)
        except TemplateError as error:
            self._refusal = str(error)
            return None

    def _turn(self, probe: Probe, options: JsonObject, *more: JsonObject) -> str:
        text = _tail(self._write([probe.message(self.ids), *more], options, probe=probe) or "")
        return text + self._missing_end if text and len(probe.calls) == 1 else text

    def _modes(self, switches: Iterable[Switch], default: str) -> list[tuple[JsonObject, str]]:
        modes: dict[str, JsonObject] = {}
        for key, value in switches:
            prompt = self._write([], {key: value}, prompts=True)
            if prompt is not None and _undated(prompt) != _undated(default):
                self.switched[key, value] = _tail(prompt)
                modes.setdefault(_tail(prompt), {key: value})
        return [(options, prompt) for prompt, options in modes.items()]

    def _check_calls(self) -> None:
        self._refusal = ""
        text = self._turn(probes.CALL, {})
        if probes.VALUES[0] not in text:
            reason = f" ({self._refusal})" if self._refusal else ""
            raise LearnError(f"the template writes no tool call{reason}, so it shows no format")
        if NAMES[0] not in text:  # it leaves the name to the id
            self.ids = _NAMING_IDS

    def _find_stops(self, given: Sequence[str]) -> tuple[str, ...]:
        """Those given, and those with which the template ends an answer and a call."""
        answer = self._turn(probes.ANSWER, {})
        ending = answer.partition(CONTENT)[2]
        after_call = self._turn(probes.CALL, {}).rpartition(probes.VALUES[1])[2]
        always_prompts = self.prompt.strip() and ending.endswith(self.prompt)
        guess = first_marker(self.prompt) if always_prompts else last_marker(ending)
        stop = until_first(ending, given)[1] or guess
        if not stop:  # the model ends its turn by opening the next
            later = {"role": "user", "content": probes.RESULT}
            result = later | {"role": "tool", "tool_call_id": self.ids[0], "name": NAMES[0]}
            endings = (
                self._turn(probes.ANSWER, {}, later).partition(CONTENT)[2],
                self._turn(probes.CALL, {}, result).rpartition(probes.VALUES[1])[2],
            )
            rests = endings[0], endings[1].removeprefix(after_call.rstrip())
            found = [first_marker(rest.partition(probes.RESULT)[0]) for rest in rests]
            found = [m for m in found if re.search(r"\w", m) and m not in answer + after_call]
            return tuple(dict.fromkeys([*found, *given]))
        known = (stop, *given)
        return tuple(dict.fromkeys([stop, *self._stop_of_calls(after_call, known), *given]))

    def _stop_of_calls(self, after_call: str, known: Sequence[str]) -> list[str]:
        """The marker in which a call's turn ends, unless that is the call's own closer."""
        if stop := until_first(after_call, known)[1]:
            return [stop]
        last = last_marker(after_call)
        parts = self._turn(probes.TWO_CALLS, {}).split(probes.VALUES[1])
        if len(parts) == 3 and last in parts[1]:
            # Some templates end the turn only after a second call.
            self._missing_end = parts[2].partition(after_call)[2]
            return []
        return [last] if re.search(r"\w", last) and "/" not in last else []

    def _sample(self, probe: Probe) -> Sample | None:
        """In the mode whose history says most, and is most like what follows its prompt."""
        default: list[tuple[JsonObject, str]] = [({}, self.prompt)]
        modes = [*default, *self._on] if probe.reasoning else [*self._off, *default]
        best: tuple[tuple[bool, bool], Sample, JsonObject] | None = None
        self._refusal = ""
        for options, prompt in modes:
            if not (whole := self._turn(probe, options)):
                continue
            start = prompt if whole.startswith(prompt) else common_start(prompt, whole)
            text, stop = until_first(whole[len(start) :], self.stops)
            if text.startswith(REASONING) and prompt[len(start) :].strip() not in text:
                start = prompt  # it opens the reasoning, and history leaves the opener out
            shown = probe._replace(
                reasoning=probe.reasoning if REASONING in text else "",
                content=probe.content if CONTENT in text else "",
            )
            rank = shown == probe, start == prompt
            if best is None or rank > best[0]:
                best = rank, Sample(shown, start, text, stop), options
            if all(rank):
                break
        reason = self._loss(probe, *best[1:]) if best else self._refusal or "it writes nothing"
        if reason or best is None:
            self.skipped[probe.name] = reason
            return None
        return best[1]

    def _loss(self, probe: Probe, sample: Sample, options: JsonObject) -> str:
        """How the template itself loses this turn, so that no format could read it back."""
        text, shown, value = sample.text, sample.probe, probe.text_value
        if len(text) > _LONGEST_TURN:
            raise LearnError(
                f"the template writes over {_LONGEST_TURN} characters for {probe.name}"
            )
        if not all(name in text for name in NAMES[: len(probe.calls)]):
            return "the template leaves a call out of the turn"
        if probe.reasoning and not shown.reasoning and probe.name != "paragraphs":
            return "the template leaves the reasoning out"
        if not probe.calls and not shown.content:
            return "the template leaves the content out"
        if probe == probes.SAID_CALL and not shown.content:
            return "the template leaves the content out"
        if probe == probes.THOUGHT_CALL and self._leaves_reasoning_open(text):
            return "the template leaves the reasoning open, which the parser reports as a slip"
        if probe == probes.SAID_CALL:
            thought = self._turn(probes.THOUGHT_CALL._replace(reasoning=CONTENT), options)
            if thought == self._turn(probe, options):
                return "the template writes the content as reasoning"
        if probe == probes.PADDED and self._turn(probe, options) == self._turn(
            probes.CALL, options
        ):
            return "the template trims strings"
        if re.search(r"[\n\\]", value) and any(q + value + q in text for q in "\"'"):
            return "the template does not escape strings"
        return ""

    def _leaves_reasoning_open(self, text: str) -> bool:
        thought = self.of(probes.THOUGHT)
        closer = first_marker(thought.text.partition(REASONING)[2]) if thought else ""
        return closer not in text and text.endswith(self.by_name[probes.CALL.name].text)

    def find_dropped_closer(self, markers: Collection[str]) -> str:
        """The marker up to which the template drops an answer's text, taking it for reasoning."""
        listed = [marker for marker in markers if marker not in self.stops]
        content = "".join(f"Zq{n}x{marker}" for n, marker in enumerate(listed)) + CONTENT
        later = {"role": "user", "content": probes.RESULT}
        text = self._turn(Probe("", content=content), {}, later)
        kept = [n for n in range(len(listed)) if f"Zq{n}x" in text]
        first = min(kept, default=len(listed))
        return listed[first - 1] if first and CONTENT in text else ""


def _tail(text: str) -> str:
    return text.rpartition(QUESTION)[2] if QUESTION in text else ""


def _undated(prompt: str) -> str:
    """A prompt may tell the time."""
    return re.sub(r"\d\d", "", prompt)
