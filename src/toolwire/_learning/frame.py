"""What surrounds a turn: how the prompt opens it, and whether that opens its reasoning."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import reduce

from .._core.description import Format
from .._core.markers import Sides, markers_of
from .._detection.pieces import pieces_of
from .._parsing import Start, start_of_options, start_shown
from . import probes
from .probes import CONTENT, DROPPED, REASONING
from .samples import Sample, Samples
from .tags import TAG, common_start, last_marker

OF_REASONING = re.compile("think|thought|reason")
_LONGEST_OPENER = 200


def find_turn(samples: Samples, markers: Collection[str], declared: Sides | None) -> str:
    """What opens an assistant turn. Adds a sample of reasoning if the history hides it."""
    prompts = [samples.prompt, *samples.switched.values()]
    starts = [common_start(samples.prompt, p) for p in prompts]
    first_turns = [s for name, s in samples.by_name.items() if name != probes.LATER_ANSWER]
    starts += [common_start(samples.prompt, sample.prompt) for sample in first_turns]
    header = min(filter(str.strip, starts), key=len, default="")
    thought = samples.of(probes.THOUGHT) or samples.of(probes.THOUGHT_CALL)
    if thought is None:
        if sides := _hidden_reasoning(samples, prompts, markers) or declared:
            header = _add_dropped_reasoning(samples, header, prompts, *sides)
    elif not (thought.prompt + thought.text).partition(REASONING)[0].removeprefix(header).strip():
        header = header.rpartition(last_marker(header))[0]  # every prompt opens the reasoning
    turn = reduce(lambda text, stop: text.rpartition(stop)[2], samples.stops, header)
    # What closes the user's turn is not always there: a tool's result may come last.
    choices = header.removeprefix(samples.closing), turn, header
    return min(filter(str.strip, choices), key=len, default="")[-_LONGEST_OPENER:].lstrip()


def _hidden_reasoning(
    samples: Samples, prompts: list[str], markers: Collection[str]
) -> Sides | None:
    """Its markers, if the prompts end in them or the history drops what they enclose."""
    ends = [last_marker(prompt) for prompt in prompts]
    closers = [marker for marker in dict.fromkeys([*ends, *markers]) if _opener_of(marker)]
    closers += [f"{end[0]}/{end[1:]}" for end in ends if end and "/" not in end]
    closer = next((end for end in ends if end in closers and _opener_of(end) in ends), "")
    closer = closer or samples.find_dropped_closer(dict.fromkeys(closers))
    closer = closer or next((last_marker(p) for p in prompts if _ends_in_empty_block(p)), "")
    opened = [m for m in markers if _opener_of(m) in ends and OF_REASONING.search(m)]
    closer = closer or next(iter(opened), "")
    return Sides(_opener_of(closer), closer) if _opener_of(closer) else None


def _ends_in_empty_block(prompt: str) -> bool:
    closer = last_marker(prompt)
    return "/" in closer and prompt.rpartition(closer)[0].rstrip().endswith(_opener_of(closer))


def _add_dropped_reasoning(
    samples: Samples, header: str, prompts: list[str], opener: str, closer: str
) -> str:
    """The header, without the reasoning's opener."""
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


def unexplained_opener(format: Format, samples: Samples) -> str:
    """A tag in which the prompt ends, that neither the history nor the format has."""
    tag = last_marker(samples.prompt)
    texts = [sample.prompt + sample.text for sample in samples.by_name.values()]
    is_known = tag in pieces_of(format).all or any(tag in text for text in texts)
    return tag if TAG.fullmatch(tag) and "/" not in tag and not is_known else ""


def with_other_reasoning(format: Format, tags: Collection[str]) -> Format:
    """The format, with the template's tags that extend its reasoning's, as `<think_fast>` does."""
    markers = markers_of(format)
    opener, closer = markers.reasoning_opener, markers.reasoning_closer
    if not isinstance(format.reasoning, str) or opener != _opener_of(closer):
        return format
    stem, end_stem = opener.rstrip(">|]"), closer.rstrip(">|]")
    others = [tag for tag in dict.fromkeys(tags) if re.match(rf"{re.escape(stem)}[_-]\w+\W+$", tag)]
    spellings = [
        format.reasoning.replace(opener, tag).replace(closer, end_stem + tag.removeprefix(stem))
        for tag in others
    ]
    return replace(format, reasoning=(format.reasoning, *spellings)) if others else format


def with_result_end(format: Format, samples: Samples) -> Format:
    """The format, knowing what ends a tool's result if the template opens no turn after it."""
    later, markers = samples.by_name.get(probes.LATER_ANSWER), markers_of(format)
    ending = later.prompt.rpartition(probes.RESULT)[2] if later else ""
    opens_turn = format.turn.strip() in ending
    for marker in filter(None, (markers.reasoning_opener, markers.reasoning_closer)):
        ending = ending.partition(marker)[0]
    end = last_marker(ending)
    is_end = TAG.fullmatch(end) and ending.rstrip().endswith(end) and end not in format.stops
    return replace(format, result_ends=(end,) if is_end and not opens_turn else ())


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
