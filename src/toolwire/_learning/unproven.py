"""Choosing a known format for a template that writes no call.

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
from .judge import reads
from .known import as_variant, fitted
from .samples import Samples
from .tags import TAG


class _Rank(NamedTuple):
    """More is better."""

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
        if original != named and (not tags or _is_contradicted(tags, pieces.all, samples)):
            continue
        format = fitted(original, samples, turn, stops, tokens)
        in_template = sum(tag in template for tag in tags)
        rank = _Rank(original == named, in_template, format.turn == original.turn, len(tags))
        # A token alone says little: many families have `<tool_call>`.
        if (
            any(rank[:3])
            and format.calls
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
    markups = {_markup_of_calls(format) for rank, _, format in ranked if rank == first}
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


def _markup_of_calls(format: Format) -> str:
    """Without its holes and whitespace."""
    style = each(format.calls)[0]
    body = getattr(style.bodies[0], "template", "")
    markup = each(style.section)[0].replace("$calls", "$call")
    markup = markup.replace("$call", each(style.call)[0]).replace("$body", body)
    return "".join(HOLE.sub("", markup).split())
