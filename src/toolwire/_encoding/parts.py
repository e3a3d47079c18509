"""Whether a template takes a message's content as text, as a list of parts, or as either."""

from contextlib import suppress

from .._core.errors import RenderError
from .._templates import JsonObject, TemplateError
from .._templates.chat_template import ChatTemplate
from .._templates.shapes import PROBE_TOOLS
from . import probes

_TEXT = f"{probes.REPLY}\nend"  # the `repr` of a list would escape the line break
_PART = {"type": "text", "text": _TEXT}


class PartsProbe:
    """Each role, and each type of part, is probed once."""

    def __init__(self, template: ChatTemplate) -> None:
        self._template = template
        self._shown: dict[tuple[str, str], bool] = {}
        self._needed: dict[str, bool] = {}

    def needs(self, role: str) -> bool:
        """Whether it takes only parts."""
        if role not in self._needed:
            as_text, as_part = self._written(role, _TEXT), self._written(role, [_PART])
            self._needed[role] = _TEXT not in as_text and _TEXT in as_part
        return self._needed[role]

    def takes_value(self, role: str, value: object) -> bool:
        """Whether it writes a result that is a dict or a list, and not only its JSON text."""
        if not isinstance(value, dict | list):
            return False
        kind, probe = ("{}", {"a": _TEXT}) if isinstance(value, dict) else ("[]", [_TEXT])
        if (role, kind) not in self._shown:
            self._shown[role, kind] = probes.REPLY in self._written(role, probe)
        return self._shown[role, kind]

    def keeps(self, role: str, parts: list[JsonObject]) -> bool:
        """Whether it takes these parts as they are. If not, they must all be text."""
        for kind in sorted({part["type"] for part in parts} - {"text"}):
            if not self._shows(role, kind):
                raise RenderError(f"this chat template shows no {kind!r} part of a {role} message")
        return bool(parts) and self._shows(role, "text")

    def _shows(self, role: str, kind: str) -> bool:
        if (role, kind) not in self._shown:
            alone = self._written(role, [_PART])
            both = self._written(role, [{"type": kind, kind: _TEXT}, _PART])
            self._shown[role, kind] = _TEXT in both and both != alone
        return self._shown[role, kind]

    def _written(self, role: str, content: object) -> str:
        message, question = {"role": role, "content": content}, probes.ASK
        if role != "user" and self.needs("user"):
            question = question | {"content": [{"type": "text", "text": probes.ASKED}]}
        if role in ("system", "developer"):
            messages = [message, question]
        elif role == "tool":
            call = self._template.shaped(probes.call(probes.ASKED))
            messages = [question, call, probes.result(probes.ASKED) | message]
        else:
            messages = [message] if role == "user" else [question, message]
        with suppress(TemplateError):
            return self._template.render_as_given([*map(dict, messages)], PROBE_TOOLS, None, False)
        return ""
