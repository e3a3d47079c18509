"""Choosing among the formats that toolwire has, and fitting one to a checkpoint."""

from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from difflib import SequenceMatcher

from .._core.description import Calls, Format
from .._core.markers import markers_of
from .._core.template import each
from .._formats.registry import every_format
from .declared import Declared
from .derive import with_controls
from .frame import with_result_end, with_starts
from .judge import reads, unwritten, written
from .probes import ANSWER, CALL, CONTENT, REASONING, THOUGHT, TWO_CALLS
from .samples import Samples
from .tags import unspaced


def best_known(
    samples: Samples,
    turn: str,
    stops: Sequence[str],
    tokens: Collection[str] | None,
    likely: Sequence[Format],
    declared: Declared,
) -> Format | None:
    """Of those that read every sample, the one that is most like the template."""
    all_samples, ranked = list(samples.by_name.values()), []
    for original in dict.fromkeys([*likely, *every_format()]):
        if not original.calls or not reads(_for_history(original), all_samples[0]):
            continue
        format = fitted(original, samples, turn, stops, tokens)
        if not declared.unknown_to(format) and all(reads(format, s) for s in all_samples):
            changes = sum(
                getattr(format, f.name) != getattr(original, f.name) for f in fields(format)
            )
            differing = len(unwritten(format, all_samples, samples.ids))
            is_foreign, unlikeness = format.turn != original.turn, _unlikeness(format, samples)
            # Another family's format may read these calls, but its grammar would demand its own.
            if not (is_foreign and unlikeness):
                rank = is_foreign, differing, unlikeness, _opens_otherwise(format, samples), changes
                ranked.append((rank, as_variant(format) if changes else original))
                if not any(rank):
                    break
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def as_variant(format: Format) -> Format:
    """The names that select the original do not select this."""
    return replace(format, aliases=(), models=())


def _unlikeness(format: Format, samples: Samples) -> float:
    """From 0 to 1: how far its call is from the template's, whitespace aside."""
    sample = samples.of(TWO_CALLS) or samples.by_name[CALL.name]
    texts = written(format, sample, samples.ids) or "", sample.text
    ours, theirs = map(unspaced, texts)
    return 1 - SequenceMatcher(None, ours, theirs, autojunk=False).ratio()


def _opens_otherwise(format: Format, samples: Samples) -> bool:
    """No sample's text shows the whitespace after an opener that the prompt writes."""
    thought, sides = samples.of(THOUGHT), markers_of(format).reasoning
    before = (thought.prompt + thought.text).partition(REASONING)[0] if thought else ""
    return bool(before and sides) and not before.endswith(sides[0].opener.lstrip())


def _for_history(format: Format) -> Format:
    """Another model's prompt does not tell this format that no reasoning is open."""
    return replace(format, starts_in_reasoning=False) if format.starts_in_reasoning else format


def fitted(
    format: Format,
    samples: Samples,
    turn: str,
    stops: Sequence[str],
    tokens: Collection[str] | None,
) -> Format:
    """With the checkpoint's own turn, tokens and switches."""
    is_its_own = bool(format.turn) and format.turn.strip() in samples.prompt
    controls = format.controls if is_its_own else ()
    if tokens is not None:
        # A family leaves a marker out of its controls if the model may spell it in pieces.
        controls = (
            tuple(c for c in controls if c in tokens) or with_controls(format, tokens).controls
        )
        kept = [stop for stop in format.stops if stop in tokens and (is_its_own or stop in stops)]
    else:
        kept = list(format.stops) if is_its_own or {*stops} & {*format.stops} else []
    # A control in which the template ends a turn is a closer, unless it is known to be a stop.
    kept += [stop for stop in stops if stop in samples.given_stops or stop not in controls]
    format = replace(format, stops=tuple(dict.fromkeys(kept)), controls=controls)
    if is_its_own:
        return with_starts(_padded(format, samples), samples)
    return with_starts(with_result_end(replace(format, turn=turn), samples), samples)


def _padded(format: Format, samples: Samples) -> Format:
    """With the whitespace that the template puts around an answer, if the format would keep it."""
    answer = samples.by_name[ANSWER.name]
    is_bare = format.content == "$text" and not format.messages and answer.text.strip() == CONTENT
    if not is_bare or answer.text == CONTENT or reads(format, answer):
        return format
    return replace(format, content=answer.text.replace(CONTENT, "$text"))


def differs_in_spacing(format: Format, samples: Samples) -> bool:
    """Whether it writes some sample with other whitespace, and otherwise as the template does."""
    return any(
        unspaced(written(format, sample, samples.ids) or "") == unspaced(sample.text)
        for sample in unwritten(format, samples.by_name.values(), samples.ids)
    )


def respaced(format: Format, derived: Format, samples: Samples) -> Format:
    """The format, with those of the derived one's parts that write more and lose no spelling."""
    all_samples = list(samples.by_name.values())
    for field in ("reasoning", "content", "calls"):
        if not _has_one_spelling(getattr(format, field)) or not getattr(derived, field):
            continue
        try:
            changed = replace(format, **{field: getattr(derived, field)})
        except ValueError:
            continue
        before, after = (len(unwritten(f, all_samples, samples.ids)) for f in (format, changed))
        if after < before and all(reads(changed, sample) for sample in all_samples):
            format = as_variant(changed)
    return format


def _has_one_spelling(part: object) -> bool:
    if isinstance(part, Calls):
        return all(len(each(field)) == 1 for field in (part.section, part.call, part.body))
    return isinstance(part, str)
