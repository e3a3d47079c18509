"""Choosing a known format for a template that writes no call, or a faulty one.

Its prompt may tell the model how to call, and the tokenizer may have tokens for that. Neither shows
a whole call, so the choice is not proven, and is made only if nothing else fits as well.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from .._core.description import Format
from .._core.template import HOLE, each
from .._detection.pieces import is_tag, pieces_of
from .._formats.registry import every_format
from .faults import markup_of_calls, start_of_calls
from .judge import reads, written
from .known import as_variant, fitted
from .probes import CALL, KEYS, NAMES, VALUES
from .samples import Sample, Samples
from .tags import TAG, first_marker, last_marker, unspaced


class _Rank(NamedTuple):
    """More is better."""

    has_example: bool
    is_named: bool
    tags_in_template: int
    has_own_turn: bool
    tags: int


def best_unproven(
    samples: Samples,
    turn: str,
    stops: Sequence[str],
    tokens: Collection[str] | None,
    source: str,
    named: Format | None,
) -> Format | None:
    """`named` is the format of the model's id."""
    template = f"{samples.whole_prompt}\n{source}"
    shown = "\n".join([template, *(tokens or ())])
    ranked = []
    for original in every_format():
        pieces = pieces_of(original)
        tags = max(_call_tags(original, shown), key=len, default=[])
        has_tags = bool(tags) and not _is_contradicted(tags, pieces.all, samples)
        has_example = _has_bare_example(original, samples)
        if not (has_example or original == named or has_tags):
            continue
        format = fitted(original, samples, turn, stops, tokens)
        in_template = sum(tag in template for tag in tags)
        has_own_turn = format.turn == original.turn
        rank = _Rank(has_example, original == named, in_template, has_own_turn, len(tags))
        # A token alone says little: many families have `<tool_call>`.
        if (
            any(rank[:-1])
            and format.calls
            and _opens_as_the_history(format, samples)
            and all(reads(format, s) for s in samples.by_name.values())
        ):
            prose = sum(is_tag(piece) and piece in shown for piece in pieces.prose)
            framing = sum(
                1 if text in template else -1
                for text in pieces.framed
                if text.split()[0] in template
            )
            likeness = framing, prose, format == original, format.controls == original.controls
            ranked.append((rank, likeness, format if format == original else as_variant(format)))
    if not ranked:
        return None
    first, _, best = max(ranked, key=lambda entry: entry[:2])
    markups = {HOLE.sub("", markup_of_calls(f)) for rank, _, f in ranked if rank == first}
    return best if len(markups) == 1 else None


def _call_tags(format: Format, shown: str) -> list[list[str]]:
    """Those of each way of writing calls whose tags are all shown."""
    styles = [pieces_of(replace(format, calls=style)).written_calls for style in each(format.calls)]
    groups = [sorted(filter(is_tag, pieces)) for pieces in styles]
    return [tags for tags in groups if all(tag in shown for tag in tags)]


def _is_contradicted(tags: list[str], pieces: Collection[str], samples: Samples) -> bool:
    """Whether the prompt has an example in which a tag of another format follows an opener."""
    openers = "|".join(re.escape(tag) for tag in tags if "/" not in tag) or "(?!)"
    following = re.findall(rf"(?:{openers})\w*\s*(?=({TAG.pattern}))", samples.whole_prompt)
    return not all(tag.startswith(tuple(pieces)) for tag in following)


def _has_bare_example(format: Format, samples: Samples) -> bool:
    """Whether the prompt shows a call of this format, that has no marker there or elsewhere."""
    if not format.calls or each(format.calls)[0].is_marked:
        return False
    call = written(format, Sample(CALL, "", "", ""), samples.ids) or ""
    pattern = re.escape(unspaced(call).partition(VALUES[0])[0].rstrip("\"'"))
    prompt = unspaced(samples.whole_prompt)
    example = re.search(re.sub(f"{NAMES[0]}|{KEYS[0]}", r"\\w+", pattern), prompt)
    if not example or any("call" in tag.lower() for tag in TAG.findall(samples.whole_prompt)):
        return False
    return not TAG.fullmatch(last_marker(prompt[: example.start()]))


def _opens_as_the_history(format: Format, samples: Samples) -> bool:
    """A faulty call still shows what comes before its name, though perhaps not all of that."""
    if samples.faulty_call is None:
        return True
    texts = written(format, samples.faulty_call, samples.ids) or "", samples.faulty_call.text
    ours, theirs = ("".join(unspaced(text).partition(NAMES[0])[:2]) for text in texts)
    start = start_of_calls(format)
    is_misspelt = start not in theirs and first_marker(start) in theirs
    return ours.endswith(theirs) or (is_misspelt and start in unspaced(samples.whole_prompt))
