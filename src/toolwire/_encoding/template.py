"""A chat template that writes marks where it means control tokens."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import jinja2

from .._core.errors import RenderError
from .._templates import JsonObject, TemplateError
from .._templates.chat_template import ChatTemplate
from .._templates.shapes import PROBE_TOOLS
from . import probes, secret
from .tokenizer import MarkedTokenizer

MAX_CPU_SECONDS = 5.0
"""For a probe. Conversations are not timed, which would make some templates twice as slow."""

_BREAK = secret()
_ROLES = {"system", "developer", "user", "assistant", "tool", "function", "ipython", "observation"}


class Conversation(NamedTuple):
    """In the template's shape."""

    messages: list[JsonObject]
    tools: list[JsonObject] | None
    prompts: bool
    """Whether it ends in the generation prompt."""


class Written(NamedTuple):
    text: str
    has_built: bool
    """Whether the template put a control together from pieces."""


class MarkedTemplate:
    def __init__(
        self,
        source: str,
        special_tokens: dict[str, str],
        variables: JsonObject,
        tokenizer: MarkedTokenizer,
    ) -> None:
        self._tokenizer = tokenizer
        self._roles = _ROLES.union(re.findall(r"""['"](\w+)['"]""", source))
        named = {k: v for k, v in variables.items() if k.endswith("_token") and isinstance(v, str)}
        # The renderings of one conversation must agree on the time.
        self._variables = {"strftime_now": datetime.now().strftime} | variables
        for name in named:
            del self._variables[name]
        tokens = special_tokens | named
        self.unmarked = ChatTemplate(source, tokens, mutable=True, max_seconds=MAX_CPU_SECONDS)
        marked = {name: self._mark(token) for name, token in tokens.items()}
        self._template = ChatTemplate(self._mark_source(source), marked, mutable=True)
        if not self._is_faithful():  # then all its controls count as built
            self._template = ChatTemplate(source, tokens, mutable=True)

    def write(self, conversation: Conversation) -> Written:
        """A control that is spelled in the text is data, unless the template built it.

        That is so if it is still there when the data can be no part of it. The data is first kept
        from giving a control its ends, and then from giving it its middle, as in `'<' + key + '>'`.
        """
        text = guarded = self.run(conversation)
        data = [conversation.messages, conversation.tools, self._variables]
        for guard in (_without_ends, self._without_middles):
            if not (spelled := set(self._tokenizer.spelled.findall(guarded))):
                return Written(text, False)
            if (changed := guard(data, spelled)) != data:
                data = changed
                guarded = self._run(data[0], data[1], data[2], conversation.prompts)
        if not self._tokenizer.spelled.search(guarded):
            return Written(text, False)
        if guarded.replace(_BREAK, "") != text:
            raise RenderError("the chat template's control tokens cannot be told from the data's")
        return Written(self._tokenizer.mark(guarded).replace(_BREAK, ""), True)

    def run(self, conversation: Conversation) -> str:
        """Without marks on the controls that the template builds."""
        messages, tools, prompts = conversation
        return self._run(messages, tools, self._variables, prompts)

    def _run(self, messages: Any, tools: Any, variables: Any, prompts: bool) -> str:
        try:
            return self._template.render_as_given([*map(dict, messages)], tools, variables, prompts)
        except TemplateError as error:
            raise RenderError(self._tokenizer.unmark(str(error)).replace(_BREAK, "")) from None

    def _mark_source(self, source: str) -> str:
        """Only its literals: `a[INST]` is code."""
        source, pieces, at = re.sub(r"\r\n?", "\n", source), [], 0
        for _, kind, text in jinja2.Environment().lex(source):
            start = source.index(text, at)  # the lexer skips the whitespace that `{%-` strips
            pieces += [source[at:start], self._mark(text) if kind in ("data", "string") else text]
            at = start + len(text)
        return "".join(pieces) + source[at:]

    def _mark(self, literal: str) -> str:
        """A control that is part of a longer one is known only once the text is whole."""
        tokenizer = self._tokenizer

        def marked(control: re.Match[str]) -> str:
            is_part = sum(control[0] in other for other in tokenizer.controls) > 1
            return control[0] if is_part else tokenizer.marks[control[0]]

        return tokenizer.spelled.sub(marked, literal)

    def _is_faithful(self) -> bool:
        """Not if it measures, slices or escapes a literal that holds a control."""
        for messages in ([probes.ASK], [probes.ASK, probes.CALL], probes.HISTORY):
            with suppress(TemplateError):
                unmarked, marked = (
                    template.render(messages, PROBE_TOOLS, self._variables)
                    for template in (self.unmarked, self._template)
                )
                if self._tokenizer.unmark(marked) != unmarked:
                    return False
        return True

    def _without_middles(self, data: list[Any], controls: set[str]) -> list[Any]:
        middles = "\0".join(control[1:-1] for control in controls).casefold()

        def is_middle(text: str) -> bool:
            return bool(core := text.strip()) and core.casefold() in middles

        for role in {message["role"] for message in data[0]} - self._roles:
            if any(control.strip("<[|｜]>").casefold() == role.casefold() for control in controls):
                raise RenderError(f"the role {role!r} would be written as a control token")
        return list(_changed(data, lambda text: text + _BREAK * is_middle(text), in_keys=False))


def _without_ends(data: list[Any], controls: set[str]) -> list[Any]:
    """With a break after each character that may begin a control, and before each that may end one.

    Breaking only whole spellings would not do: a template may join two texts, or remove from one.
    """
    starts = {c if c[0].isalnum() else c[0] for c in controls}
    ends = {c[-1] for c in controls if not c[-1].isalnum()}
    places = [f"(?<={re.escape(s[0])})(?={re.escape(s[1:])})" for s in starts]
    pattern = re.compile("|".join([*places, *[f"(?={re.escape(end)})" for end in ends]]))
    return list(_changed(data, partial(pattern.sub, _BREAK), in_keys=True))


def _changed(value: Any, change: Callable[[str], str], *, in_keys: bool) -> Any:
    """Without `in_keys`, the words by which a template finds its way are left alone."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_changed(item, change, in_keys=in_keys) for item in value]
    if not isinstance(value, dict):
        return value
    changed = {}
    for key, item in value.items():
        if in_keys or key not in ("role", "type"):
            item = _changed(item, change, in_keys=in_keys or key in ("arguments", "properties"))
        changed[change(key) if in_keys and isinstance(key, str) else key] = item
    return changed
