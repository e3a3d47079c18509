"""Learning a format from anything that renders messages: a chat template, or a server.

The template is asked to write turns of known words (`probes`, `conversation`), and the text between
its prompt and its stop (`stops`) is what the model would write (`samples`). A probe that the
template itself loses is set aside (`losses`). A format is accepted only if it parses every other
one back exactly, with no repair (`judge`), and has the markers that the checkpoint declares
(`declared`). The built-in formats are tried first (`known`). If none passes, `derive` proposes
descriptions by cutting the samples between their tags, and the same judge picks one. So a wrong
proposal costs time, and never gives a format that misreads a probe.

A template that writes no call, or a faulty one (`faults`), can only point to a known format
(`unproven`).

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
from .._formats.registry import every_format, format_of_model, get_format
from .._templates import JsonObject, Render
from .declared import Declared, declared_in
from .derive import derive, with_controls
from .frame import OF_REASONING, find_turn, unexplained_opener, with_result_end
from .judge import reads, unwritten
from .known import best_known, differs_in_spacing, respaced
from .samples import Samples, Switch, Switches
from .tags import TAG
from .unproven import best_unproven

UNKNOWN_STOP = "<|zqeos|>"
"""Stands for the EOS token while rendering a template that comes without one."""

_MOST_MARKERS, _MOST_SWITCHES = 200, 12
_TESTED = re.compile(r"\b(?:if|elif|and|or|not) (\w+) ?(?:-?%\}|and |or |is (?:true|false)|\))")
_COMPARED = re.compile(r"""\b(?:if|elif|and|or) (\w+) ?== ?["'](\w+)["']""")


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
        if doubt := self.samples.doubt:
            return (
                f"{kind} {self.format.name}, which is not proven: {doubt}, so "
                "only its prompt, the tokens or the model's id point to it"
            )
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
    response_template: JsonObject | None = None,
) -> Learned:
    """The format that reads back exactly what `render` writes.

    Args:
        render: Raises `TemplateError` for messages that the template will not write.
        stops: The tokens that end generation, as far as they are known.
        tokens: The tokenizer's added tokens, if they are known.
        model: The model's id or path. It names a new format, and breaks ties among known ones.
        source: The template's source, if it is known. It too breaks ties.
        response_template: The checkpoint's, if it has one.
    """
    switches = Switches(_switches("opened_by"), _switches("closed_by"), _own_switches(source))
    samples, declared = Samples(render, stops, switches), declared_in(response_template)
    turn = find_turn(samples, _markers(source, tokens), declared.reasoning)
    stops = tuple(stop for stop in samples.stops if stop != UNKNOWN_STOP)
    if not samples.doubt:
        base = Format(name=_name(model), turn=turn, stops=stops)
        format, is_known = _proven(base, samples, tokens, model, source, declared)
    elif shown := best_unproven(samples, turn, stops, tokens, source, format_of_model(model)):
        format, is_known = shown, True
    else:
        raise LearnError(f"{samples.doubt}, and neither its prompt nor the tokens show a format")
    if marker := unexplained_opener(format, samples):
        raise LearnError(f"the prompt ends in {marker!r}, and no turn shows what follows that")
    if marker := declared.unknown_to(format):
        raise LearnError(
            f"the checkpoint's response_template reads {marker!r}, where its chat template "
            "writes other markup"
        )
    differing = unwritten(format, samples.by_name.values(), samples.ids)
    return Learned(format, is_known, samples, tuple(sample.probe.name for sample in differing))


def _proven(
    base: Format,
    samples: Samples,
    tokens: Collection[str] | None,
    model: str,
    source: str,
    declared: Declared,
) -> tuple[Format, bool]:
    """A format that reads every sample, and whether it is a known one."""
    known = best_known(samples, base.turn, base.stops, tokens, _likely(model, source), declared)
    if known and not differs_in_spacing(known, samples):
        return known, True
    derived, misread = derive(base, samples, source)
    if known:
        return respaced(known, derived, samples) if derived else known, True
    if derived:
        derived = with_controls(derived, tokens or ())
        misread = [sample for sample in samples.by_name.values() if not reads(derived, sample)]
    if derived is None or misread:
        names = "; ".join(sample.probe.name for sample in misread)
        raise LearnError(
            f"no description reads these probes back exactly: {names}. "
            f"For the first, the template writes {misread[0].text[:300]!r}"
        )
    return with_result_end(derived, samples), False


def _own_switches(source: str) -> list[Switch]:
    """The variables whose names speak of reasoning, with the values that the template tests."""
    tested = [(name, on) for name in _TESTED.findall(source) for on in (True, False)]
    found = dict.fromkeys([*tested, *_COMPARED.findall(source)])
    return [switch for switch in found if OF_REASONING.search(switch[0])][:_MOST_SWITCHES]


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
