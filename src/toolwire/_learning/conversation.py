"""The template's text for a question and the messages that follow it."""

from .._core.errors import LearnError
from .._templates import JsonObject, Render, TemplateError
from .._templates.shapes import with_needs
from . import probes
from .probes import IDS, NAMES, QUESTION, RESULT, Probe, tools_for
from .tags import common_start, cuts, first_marker

_ASKED: JsonObject = {"role": "user", "content": QUESTION}
_NAMING_IDS = tuple(f"functions.{name}:{index}" for index, name in enumerate(NAMES))
_FILLER = "Zqfiller"


class Conversation:
    """Its texts start after the question's words, and are empty if the template refuses."""

    def __init__(self, render: Render) -> None:
        self._render, self._postscript, self._filler = render, "", ""
        self._closings = "", ""
        self.ids: tuple[str, ...] = IDS
        self.variables: JsonObject = {}
        """Those that the template needs and transformers does not set. They are left empty."""
        self.refusal = ""
        self.missing_end = ""
        """What the template writes after two calls, and forgets after one."""
        self.whole_prompt = self.whole([], {}, prompts=True)
        if not self.whole_prompt:
            raise LearnError(f"the template writes no prompt: {self.refusal}")
        self._postscript = self._find_postscript()
        self._closings = self._find_closings()
        call = self.turn(probes.CALL, {})
        if not call:  # it may need content beside a call, and yet not write that
            call = self.turn(probes.CALL._replace(content=_FILLER), {})
            self._filler = "" if _FILLER in call else _FILLER
        if probes.VALUES[0] in call and NAMES[0] not in call:  # it leaves the name to the id
            self.ids = _NAMING_IDS
        longer = self.message(probes.CALL)
        longer["tool_calls"][0]["id"] += "0"
        self.id_length = len(self.ids[0]) if call and not self.text([longer], {}) else 0
        """If it refuses other ids."""

    def whole(
        self,
        messages: list[JsonObject],
        options: JsonObject,
        *,
        prompts: bool = False,
        probe: Probe = probes.CALL,
    ) -> str:
        """With all that comes before the question."""
        asked, tools = [_ASKED, *messages], tools_for(probe)
        try:
            return with_needs(
                lambda needed: self._render(asked, tools, needed | options, prompts), self.variables
            )
        except TemplateError as error:
            self.refusal = str(error)
            return ""

    def text(
        self,
        messages: list[JsonObject],
        options: JsonObject,
        *,
        prompts: bool = False,
        probe: Probe = probes.CALL,
    ) -> str:
        return self.tail(self.whole(messages, options, prompts=prompts, probe=probe))

    def tail(self, whole: str) -> str:
        text = whole.rpartition(QUESTION)[2] if QUESTION in whole else ""
        earlier, last = self._closings
        text = last + text.removeprefix(earlier) if text.startswith(earlier) else text
        return "".join(text.rsplit(self._postscript, 1)) if self._postscript else text

    def message(self, probe: Probe) -> JsonObject:
        is_bare = not probe.content and not probe.reasoning
        return (probe._replace(content=self._filler) if is_bare else probe).message(self.ids)

    def turn(self, probe: Probe, options: JsonObject, *later: JsonObject) -> str:
        text = self.text([self.message(probe), *later], options, probe=probe)
        return text + self.missing_end if text and len(probe.calls) == 1 and not later else text

    @property
    def result(self) -> JsonObject:
        """The answer to the first call."""
        return {"role": "tool", "content": RESULT, "tool_call_id": self.ids[0], "name": NAMES[0]}

    def _find_closings(self) -> tuple[str, str]:
        """What ends the question in the history, and as the last message, if they share nothing.

        The model sees the latter, and writes neither.
        """
        last, answered = self.text([], {}), self.turn(probes.ANSWER, {})
        earlier = common_start(answered, self.text([_ASKED | {"content": RESULT}], {}))
        is_other = earlier.strip() and last.strip() and first_marker(earlier) != first_marker(last)
        return (earlier, last) if is_other else ("", "")

    def _find_postscript(self) -> str:
        """Instructions that follow the last message, whoever wrote that. They are in no turn."""
        prompt, closing = self.tail(self.whole_prompt), self.text([], {})
        answer, opener = self.turn(probes.ANSWER, {}), prompt.removeprefix(closing)
        if not prompt.startswith(closing) or not opener or answer.startswith(closing):
            return ""
        for n in cuts(closing):
            if answer.startswith(closing[:n] + opener) and answer.endswith(closing[n:]):
                return closing[n:]
        return ""
