"""What surrounds a turn: how the prompt opens it, and whether that opens its reasoning."""

from collections.abc import Collection
from dataclasses import replace
from functools import reduce

from .._core.description import Format
from .._parsing import Start, start_of_options, start_shown
from . import probes
from .probes import CONTENT, DROPPED, REASONING
from .samples import Sample, Samples
from .tags import common_start, last_marker

_LONGEST_OPENER = 200


def find_turn(samples: Samples, markers: Collection[str]) -> str:
    """What opens an assistant turn. Adds a sample of reasoning if only the prompt shows any."""
    prompts = [samples.prompt, *samples.switched.values()]
    starts = [common_start(samples.prompt, p) for p in prompts]
    starts += [common_start(samples.prompt, s.prompt) for s in samples.by_name.values()]
    header = min(filter(str.strip, starts), key=len, default="")
    thought = samples.of(probes.THOUGHT) or samples.of(probes.THOUGHT_CALL)
    if thought is None:
        header = _add_dropped_reasoning(samples, header, prompts, markers)
    elif not (thought.prompt + thought.text).partition(REASONING)[0].removeprefix(header).strip():
        header = header.rpartition(last_marker(header))[0]  # every prompt opens the reasoning
    turn = reduce(lambda text, stop: text.rpartition(stop)[2], samples.stops, header)
    # What closes the user's turn is not always there: a tool's result may come last.
    choices = header.removeprefix(samples.closing), turn, header
    return min(filter(str.strip, choices), key=len, default="")[-_LONGEST_OPENER:].lstrip()


def _add_dropped_reasoning(
    samples: Samples, header: str, prompts: list[str], markers: Collection[str]
) -> str:
    """The header, without the reasoning's opener."""
    ends = [last_marker(prompt) for prompt in prompts]
    closers = [marker for marker in dict.fromkeys([*ends, *markers]) if _opener_of(marker)]
    closers += [f"{end[0]}/{end[1:]}" for end in ends if end and "/" not in end]
    closer = next((end for end in ends if end in closers and _opener_of(end) in ends), "")
    closer = closer or samples.find_dropped_closer(dict.fromkeys(closers))
    if not (opener := _opener_of(closer)):
        return header
    header = header.partition(opener)[0].partition(closer)[0]
    for name, sample in samples.by_name.items():
        if sample.prompt.rstrip().endswith(opener) and closer not in sample.text:
            # This history keeps the opener of the reasoning that it drops, and not the closer.
            samples.by_name[name] = sample._replace(prompt=header)
    opened = next((p for p in prompts if p.rstrip().endswith(opener)), None)
    answer = samples.by_name[probes.ANSWER.name]
    lead, _, ending = (answer.prompt + answer.text).removeprefix(header).partition(CONTENT)
    lead = lead.partition(closer)[2] if closer in lead else lead.rpartition(opener)[2].lstrip()
    text = f"{'' if opened else opener}{REASONING}{closer}{lead}{CONTENT}{ending}"
    samples.by_name[DROPPED.name] = Sample(DROPPED, opened or header, text, answer.stop)
    return header


def _opener_of(closer: str) -> str:
    return closer.replace("/", "", 1) if "/" in closer else ""


def with_starts(format: Format, samples: Samples) -> Format:
    """The format, knowing which of the template's prompts open the reasoning."""
    if not format.reasoning:
        return format
    is_open = start_shown(format, samples.prompt) is Start.OPEN
    format = replace(format, starts_in_reasoning=is_open)
    for (key, value), prompt in samples.switched.items():
        shown, assumed = start_shown(format, prompt), start_of_options(format, {key: value})
        if shown is Start.OPEN and assumed is not Start.OPEN:
            format = replace(format, opened_by={**format.opened_by, key: value})
        elif shown is Start.CLOSED and assumed is not Start.CLOSED:
            format = replace(format, closed_by={**format.closed_by, key: value})
    return format
