"""Messages of known words, which show what a template writes around them."""

import re

from .._templates import JsonObject

ASKED, REPLY = "zqask", "zqreply"
"""Every text of a probe begins with one of these: the second if it is of the turn under study."""


def call(word: str) -> JsonObject:
    function = {"name": word, "arguments": '{"a": "b"}'}
    made = {"id": word.ljust(9, "0"), "type": "function", "function": function}
    return {"role": "assistant", "content": "", "tool_calls": [made]}


def result(word: str) -> JsonObject:
    return {"role": "tool", "content": word, "name": word, "tool_call_id": word.ljust(9, "0")}


def after_question(text: str) -> str:
    """What the template wrote from the last text that was asked, and its quote, up to any reply."""
    return re.split(f'{ASKED}0*"?', text.partition(REPLY)[0])[-1]


ASK: JsonObject = {"role": "user", "content": ASKED}
ANSWER: JsonObject = {"role": "assistant", "content": REPLY}
THOUGHT = ANSWER | {"reasoning_content": REPLY}
CALL = call(REPLY)
HISTORY = [ASK, call(ASKED), result(ASKED), ANSWER, ASK]
