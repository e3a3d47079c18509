"""The tokens at which a model ends its turn, told from those that only close a part of it."""

import re
from collections.abc import Iterable, Sequence

from .._core.errors import LearnError
from .._templates import JsonObject
from . import probes
from .conversation import Conversation
from .probes import CONTENT, REASONING, RESULT, VALUES
from .tags import common_start, first_marker, last_marker, until_first


def find_stops(
    chat: Conversation, given: Sequence[str], modes: Iterable[JsonObject]
) -> tuple[str, ...]:
    """Those given, and those with which the template ends an answer and a call.

    `modes` are the options under which it may write reasoning.
    """
    prompt, answer = chat.tail(chat.whole_prompt), chat.turn(probes.ANSWER, {})
    ending, call = answer.partition(CONTENT)[2], chat.turn(probes.CALL, {})
    after_call = call.rpartition(VALUES[1])[2] if VALUES[1] in call else ""
    thoughts = [chat.turn(probes.THOUGHT, options) for options in modes]
    inside = "".join(_between(thought, REASONING, CONTENT) for thought in thoughts)
    if early := until_first(inside, given)[1]:
        raise LearnError(f"the stop token {early!r} would end a turn before its answer")
    inside += _between(call, common_start(prompt, call), VALUES[0])

    always_prompts = prompt.strip() and ending.endswith(prompt)
    guess = first_marker(prompt) if always_prompts else last_marker(ending)
    if stop := until_first(ending, given)[1] or guess:
        found = [stop, *_stop_of_calls(chat, after_call, (stop, *given))]
    else:
        found = _openers_of_later_turns(chat, answer, after_call)
    return tuple(dict.fromkeys([*(s for s in found if s in given or s not in inside), *given]))


def _between(text: str, first: str, last: str) -> str:
    inside, found, _ = text.partition(first)[2].partition(last) if first else text.partition(last)
    return inside if found else ""


def _stop_of_calls(chat: Conversation, after_call: str, known: Sequence[str]) -> list[str]:
    """The marker in which a call's turn ends, unless that is the call's own closer."""
    if stop := until_first(after_call, known)[1]:
        return [stop]
    last = last_marker(after_call)
    parts = chat.turn(probes.TWO_CALLS, {}).split(VALUES[1])
    if len(parts) == 3 and last in parts[1]:
        chat.missing_end = parts[2].partition(after_call)[2] if after_call else ""
        return []
    return [last] if re.search(r"\w", last) and "/" not in last else []


def _openers_of_later_turns(chat: Conversation, answer: str, after_call: str) -> list[str]:
    """The model ends its turn by opening the next, or the last turn is left open."""
    later = chat.turn(probes.ANSWER, {}, {"role": "user", "content": RESULT})
    rests = [later.partition(CONTENT)[2]]
    if after_call and first_marker(rests[0]) not in after_call:
        ending = chat.turn(probes.CALL, {}, chat.result).rpartition(VALUES[1])[2]
        rests.append(ending.removeprefix(after_call.rstrip()))
        answer += after_call
    found = [first_marker(rest.partition(RESULT)[0]) for rest in rests]
    return [marker for marker in found if re.search(r"\w", marker) and marker not in answer]
