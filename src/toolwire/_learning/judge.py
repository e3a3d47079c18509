"""Whether a format reads a sample back exactly, and whether it writes it."""

import json
from collections.abc import Iterable

from .._core.description import Format
from .._core.errors import DescriptionError, RenderError
from .._parsing import Start, parse, start_of
from .._rendering.render import render
from .probes import NAMES, READ_ONLY, tools_for
from .samples import Sample


def reads(format: Format, sample: Sample) -> bool:
    """With no repair and no diagnostic, so that a near miss never passes."""
    probe = sample.probe
    turn = parse(
        _text(format, sample), format, tools=tools_for(probe), prompt=sample.prompt, recovery="none"
    )
    if turn.diagnostics or (turn.reasoning or "", turn.content or "") != probe[1:3]:
        return False
    found = [(call.name, json.loads(call.arguments)) for call in turn.tool_calls]
    wanted = list(zip(NAMES, probe.calls, strict=False))
    return json.dumps(found, sort_keys=True) == json.dumps(wanted, sort_keys=True)


def written(format: Format, sample: Sample, ids: tuple[str, ...]) -> str | None:
    """What `render` makes of the sample's turn, unless it refuses."""
    is_open = start_of(format, sample.prompt, None, None) is Start.OPEN
    try:
        message, tools = sample.probe.message(ids), tools_for(sample.probe)
        return render(message, format, in_reasoning=is_open, tools=tools)
    except RenderError:
        return None


def unwritten(format: Format, samples: Iterable[Sample], ids: tuple[str, ...]) -> list[Sample]:
    real = [sample for sample in samples if sample.probe.name not in READ_ONLY]
    return [sample for sample in real if written(format, sample, ids) != _text(format, sample)]


def _distance(format: Format, samples: list[Sample], ids: tuple[str, ...]) -> int:
    """A sample that differs only by what comes first, such as empty reasoning, counts half."""
    differing = unwritten(format, samples, ids)
    return sum(2 - s.text.endswith(written(format, s, ids) or "\0") for s in differing)


def _text(format: Format, sample: Sample) -> str:
    """A checkpoint may stop at a token that is part of the format's markup."""
    return sample.text + (sample.stop if sample.stop in format.controls else "")


def best_of(
    candidates: Iterable[Format], samples: list[Sample], ids: tuple[str, ...]
) -> tuple[Format | None, list[Sample]]:
    """The first that reads most, and of those writes most, with the samples that it misreads."""
    best, misread, differing = None, samples, 2 * len(samples) + 1
    for format in candidates:
        missed: list[Sample] = []
        try:
            for sample in samples:
                if not reads(format, sample):
                    missed.append(sample)
                    if len(missed) > len(misread) or sample is samples[0]:
                        break
            else:
                count = 2 * len(samples) if missed else _distance(format, samples, ids)
                if (len(missed), count) < (len(misread), differing):
                    best, misread, differing = format, missed, count
        except DescriptionError:  # some faults show only when the description is compiled
            continue
        if not differing:
            break
    return best, misread
