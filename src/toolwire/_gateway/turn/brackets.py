"""The ends of markers that a template writes around data, as in `'<' + key + '>'`.

Text between them need spell only the rest of a marker. A rendered probe shows which they are.
"""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ..._core import exact_json
from ..._core.description import Format
from ..._core.errors import RenderError
from ..._rendering.render import render
from ..task import Task
from .markers import API_WORDS, known_markers, shown_fields

KEY, TEXT = "mark_key", "mark_text"
"""What a probe has for keys, and for every other string."""

ARGUMENTS = json.dumps({KEY: {KEY: TEXT}, f"{KEY}2": TEXT})

_PLACE = re.compile(rf"({KEY})2?|{TEXT}")
_REACH = 66  # the longest marker that is known only by its shape


class Brackets(NamedTuple):
    opener: str
    closer: str
    are_for_keys: bool


def brackets_in(probe: str, markers: Collection[str]) -> frozenset[Brackets]:
    """Those that could begin or end one of the markers."""
    starts = {marker[:n] for marker in markers for n in range(len(marker))}
    ends = {marker[n + 1 :] for marker in markers for n in range(len(marker))}
    found = set()
    for place in _PLACE.finditer(probe):
        before, after = probe[: place.start()], probe[place.end() :]
        opener = max(filter(before.endswith, starts), key=len, default="")
        closer = max(filter(after.startswith, ends), key=len, default="")
        if opener or closer:
            found.add(Brackets(opener, closer, are_for_keys=bool(place[1])))
    return frozenset(found)


@lru_cache(maxsize=256)
def brackets_of(format: Format) -> frozenset[Brackets]:
    """Those in its calls, which is all that is known of a template that cannot be probed."""
    with suppress(RenderError):
        message = {"tool_calls": [{"function": {"name": TEXT, "arguments": ARGUMENTS}}]}
        return brackets_in(render(message, format, in_reasoning=False), known_markers(format))
    return frozenset()


def bracketed(task: Task, brackets: Collection[Brackets]) -> str:
    """The ends of a task's strings, between the brackets that the template may give them."""
    if not brackets:
        return ""
    calls = [call for message in task.messages for call in message.get("tool_calls", ())]
    arguments = [exact_json.load(call["function"]["arguments"]) for call in calls]
    own_keys, own_texts = _strings_in(arguments)
    keys, texts = _strings_in([*task.messages, *shown_fields(task).values()])
    key_ends = {*map(_ends, keys - API_WORDS | own_keys)}
    text_ends = {*map(_ends, texts - API_WORDS | own_texts)}
    return "\n".join(
        opener + ends + closer
        for opener, closer, are_for_keys in brackets
        for ends in (key_ends if are_for_keys else text_ends)
    )


def _strings_in(values: list[object]) -> tuple[set[str], set[str]]:
    """The keys at any depth, and the other strings."""
    keys: set[str] = set()
    texts: set[str] = set()
    while values:
        if isinstance(value := values.pop(), str):
            texts.add(value)
        elif isinstance(value, dict):
            keys.update(map(str, value))
            values += value.values()
        elif isinstance(value, list):
            values += value
    return keys, texts


def _ends(text: str) -> str:
    text = text.strip()
    return f"{text[:_REACH]} {text[-_REACH:]}" if len(text) > _REACH else text
