"""The turns that a template is asked to write. Their words occur in no template."""

import json
from typing import NamedTuple

from .._core.exact_json import type_of
from .._templates import JsonObject

QUESTION, REASONING, CONTENT, RESULT = "Zqasked", "Zqthought", "Zqanswer", "Zqresult"
NAMES = ("zqfind", "zqsave")
KEYS, VALUES = ("zqa", "zqb"), ("Zqone", "Zqtwo")
IDS = ("zqid0000a", "zqid0000b")  # Mistral's templates want nine letters and digits
STRINGS = dict(zip(KEYS, VALUES, strict=True))


class Probe(NamedTuple):
    name: str
    reasoning: str = ""
    content: str = ""
    calls: tuple[JsonObject, ...] = ()
    """The arguments of a call to each of `NAMES`."""

    def message(self, ids: tuple[str, ...]) -> JsonObject:
        """The turn in OpenAI chat's shape."""
        message: JsonObject = {"role": "assistant", "content": self.content}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        for name, id, arguments in zip(NAMES, ids, self.calls, strict=False):
            function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
            call = {"id": id, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(call)
        return message

    @property
    def text_value(self) -> str:
        """The first string of the first call."""
        return str(self.calls[0].get(KEYS[0], "")) if self.calls else ""


def _with_text(name: str, text: str) -> Probe:
    return Probe(name, calls=(STRINGS | {KEYS[0]: text},))


ANSWER = Probe("an answer", content=CONTENT)
THOUGHT = Probe("reasoning and an answer", REASONING, CONTENT)
DROPPED = Probe("reasoning that the history drops", REASONING, CONTENT)
"""Its text is put together from the prompt and the answer, as the template never writes it."""

ANSWERED_CALL, LATER_ANSWER = "a call before its result", "an answer after a result"
"""The turns of a conversation that goes on. They repeat other probes, as the history has them."""

LONE_CALL = "a call with no message before it"
"""For a template that puts an empty message there, which a model may leave out."""

READ_ONLY = (DROPPED.name, ANSWERED_CALL, LATER_ANSWER, LONE_CALL)
"""A format must read these, and need not write them."""

PARAGRAPHS = Probe("paragraphs", f"{REASONING}.\n\n- a < b", f'{CONTENT}:\n\n  {{"a": [1]}} é.')
CALL = Probe("a call", calls=(STRINGS,))
TWO_CALLS = Probe("two calls", calls=(STRINGS, STRINGS))
SAID_CALL = Probe("content and a call", content=CONTENT, calls=(STRINGS,))
THOUGHT_CALL = Probe("reasoning and a call", REASONING, calls=(STRINGS,))
NUMBER = Probe("numbers and booleans", calls=({"zqn": 42, "zqF": -1.5, "zqc": True},))
NULL = Probe("null", calls=({"zqz": None, **STRINGS},))
PADDED = _with_text("whitespace around a string", "\n  Zqone\n")
SPECIAL = {
    "\n": _with_text("line breaks", "Zqone\n\n\tsecond line"),
    '"': _with_text("quotes and backslashes", 'Zqone "it\'s" C:\\new'),
    "<": _with_text("angle brackets", "Zqone <b> 1"),
    "&": _with_text("ampersands", "Zqone &amp; & 1"),
}
"""For each character that a template may treat specially, a probe that holds it."""

PROBES = (
    CALL,
    ANSWER,
    THOUGHT,
    TWO_CALLS,
    SAID_CALL,
    THOUGHT_CALL,
    Probe("reasoning, content and two calls", REASONING, CONTENT, TWO_CALLS.calls),
    PARAGRAPHS,
    Probe("no arguments", calls=({},)),
    NUMBER,
    NULL,
    Probe("lists and objects", calls=({"zql": ["x", "y z"], "zqo": {"k": [1, 2], "f": False}},)),
    _with_text("digits as a string", "42"),
    _with_text("other scripts", "Zqone é 茶 🍵"),
    *SPECIAL.values(),
    PADDED,
)


def _schema(value: object) -> JsonObject:
    kind = "integer" if type(value) is int else type_of(value)
    schema: JsonObject = {"type": kind, "description": "A value."}
    if isinstance(value, dict):
        schema |= {"properties": {key: _schema(v) for key, v in value.items()}, "required": []}
    if isinstance(value, list):
        schema["items"] = _schema(value[0])
    return schema


def tools_for(probe: Probe) -> list[JsonObject]:
    """Both tools, with the parameters that this probe uses."""
    parameters = _schema((*probe.calls, STRINGS)[0] or STRINGS)
    functions = [{"name": n, "description": "A tool.", "parameters": parameters} for n in NAMES]
    return [{"type": "function", "function": function} for function in functions]
