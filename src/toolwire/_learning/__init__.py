"""Learning a format from anything that renders messages: a chat template, or a server.

The template is asked to write turns of known words (`probes`), and the text between its prompt
and its stop is what the model would write (`samples`). A format is accepted only if it parses every
sample back exactly, with no repair (`judge`). The built-in formats are tried first (`known`). If
none passes, `derive` proposes descriptions by cutting the samples between their tags, and the same
judge picks one. So a wrong proposal costs time, and never gives a format that misreads a probe.

`api` has the ways in from a checkpoint, and `source` saves a format as Python and loads it again.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from .._core.description import Format
from .._core.errors import LearnError, UnknownFormatError
from .._core.markers import markers_of
from .._core.template import each
from .._detection import detect_format
from .._formats.registry import every_format, get_format
from .._templates import Render
from .derive import derive, with_controls
from .frame import find_turn
from .judge import reads, unwritten
from .known import best_known, differs_in_spacing, respaced
from .samples import Samples, Switch
from .tags import TAG

UNKNOWN_STOP = "<|zqeos|>"
"""Stands for the EOS token while rendering a template that comes without one."""

_MOST_MARKERS = 200


class Learned(NamedTuple):
    format: Format
    is_known: bool
    """Whether it is one that toolwire has, perhaps with this checkpoint's tokens and spacing."""

    samples: Samples
    unwritten: tuple[str, ...]
    """The probes that `render` writes otherwise than the template."""

    @property
    def passed(self) -> tuple[str, ...]:
        return tuple(self.samples.by_name)

    @property
    def summary(self) -> str:
        kind = "the new format" if not self.is_known else "the built-in format"
        if self.is_known and self.format not in every_format():
            kind = "a variant of the built-in format"
        differing = f"{len(self.unwritten)} of them otherwise than the template"
        return (
            f"{kind} {self.format.name}, which reads all {len(self.passed)} probes back exactly, "
            f"and writes {differing if self.unwritten else 'them as the template does'}"
        )


def learn_from(
    render: Render,
    *,
    stops: Sequence[str] = (),
    tokens: Collection[str] | None = None,
    model: str = "",
    source: str = "",
) -> Learned:
    """The format that reads back exactly what `render` writes.

    Args:
        render: Raises `TemplateError` for messages that the template will not write.
        stops: The tokens that end generation, as far as they are known.
        tokens: The tokenizer's added tokens, if they are known.
        model: The model's id or path. It names a new format, and breaks ties among known ones.
        source: The template's source, if it is known. It too breaks ties.
    """
    samples = Samples(render, stops, _switches("opened_by"), _switches("closed_by"))
    turn = find_turn(samples, _markers(source, tokens))
    everything = list(samples.by_name.values())
    stops = tuple(stop for stop in samples.stops if stop != UNKNOWN_STOP)
    base = Format(name=_name(model), turn=turn, stops=stops)
    format = best_known(samples, turn, stops, tokens, _likely(model, source))
    is_known = format is not None
    if format is None or differs_in_spacing(format, samples):
        derived, misread = derive(base, samples)
        if format is not None:
            format = respaced(format, derived, samples) if derived else format
        elif derived is not None:
            format = with_controls(derived, tokens or ())
            misread = [sample for sample in everything if not reads(format, sample)]
        if format is None or (misread and not is_known):
            names = "; ".join(sample.probe.name for sample in misread)
            raise LearnError(
                f"no description reads these probes back exactly: {names}. "
                f"For the first, the template writes {misread[0].text[:300]!r}"
            )
    differing = unwritten(format, everything, samples.ids)
    return Learned(format, is_known, samples, tuple(sample.probe.name for sample in differing))


def _switches(field: str) -> list[Switch]:
    options = [getattr(format, field) for format in every_format()]
    return list(dict.fromkeys((k, each(v)[0]) for o in options for k, v in o.items()))


def _markers(source: str, tokens: Collection[str] | None) -> list[str]:
    """Those that may close reasoning."""
    known = [markers_of(format).reasoning_closer for format in every_format()]
    found = [*TAG.findall(source), *known, *sorted(tokens or ())]
    return [marker for marker in dict.fromkeys(found) if "/" in marker][:_MOST_MARKERS]


def _likely(model: str, source: str) -> list[Format]:
    likely = list(detect_format(template=source).candidates) if source else []
    with suppress(UnknownFormatError):
        likely.insert(0, get_format(model))
    return likely


def _name(model: str) -> str:
    last = re.split(r"[/\\]", model.rstrip("/\\"))[-1].lower()
    name = "_".join(re.findall("[a-z0-9]+", re.sub(r"\.(gguf|jinja|json)$", "", last)))[:60]
    is_taken = any(name in (format.name, *format.aliases) for format in every_format())
    return name if name[:1].isalpha() and not is_taken else f"learned_{name}".rstrip("_")
