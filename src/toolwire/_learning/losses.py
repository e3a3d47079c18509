"""The ways in which a template itself loses a turn, so that no format could read it back.

Mostly it writes the same text for another turn. Such a probe says nothing about a candidate.
"""

import json
import re
from collections.abc import Callable

from .._templates import JsonObject
from . import probes
from .conversation import Conversation
from .probes import CONTENT, KEYS, NAMES, VALUES, Probe

_QUOTED = re.compile(rf'{KEYS[0]}"?[=:] ?(\S+?){VALUES[0]}\1')


def loss_of(probe: Probe, shown: Probe, text: str, chat: Conversation, options: JsonObject) -> str:
    """How `probe` is lost, if it is. `text` is its turn, which holds as much of it as `shown`."""

    def is_written_as(other: Probe) -> bool:
        return other != probe and chat.turn(other, options) == chat.turn(probe, options)

    if not all(name in text for name in NAMES[: len(probe.calls)]):
        return "the template leaves a call out of the turn"
    if probe.reasoning and not shown.reasoning and probe != probes.PARAGRAPHS:
        return "the template leaves the reasoning out"
    if not shown.content and (not probe.calls or probe == probes.SAID_CALL):
        return "the template leaves the content out"
    if probe == probes.SAID_CALL:
        if is_written_as(probes.THOUGHT_CALL._replace(reasoning=CONTENT)):
            return "the template writes the content as reasoning"
        if re.search(rf'{CONTENT}[\s\[{{]*(?:"\w+": ?")?{NAMES[0]}', text):
            return "the template puts no marker between content and a call"
    if probe == probes.PADDED and is_written_as(probes.CALL):
        return "the template trims strings"
    if probe == probes.NULL and is_written_as(probes.CALL):
        return "the template leaves a null argument out"
    twins = [_as_strings(probe, spell) for spell in (str, json.dumps)]
    if any(map(is_written_as, twins)) and _QUOTED.search(chat.turn(probes.CALL, options)):
        return "the template writes every value as a quoted string"
    value = probe.text_value
    if re.search(r"[\n\\]", value) and any(q + value + q in text for q in "\"'"):
        return "the template does not escape strings"
    return ""


def _as_strings(probe: Probe, spell: Callable[[object], str]) -> Probe:
    calls = [{k: v if type(v) is str else spell(v) for k, v in c.items()} for c in probe.calls]
    return probe._replace(calls=tuple(calls))
