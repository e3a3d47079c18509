"""Telling a format from a sample of output, or from a chat template.

Each description is cut into the tags and words by which it can be known (`pieces`). A sample is
parsed as every format whose pieces it holds, and the parse that leaves least markup unexplained
wins (`samples`). A template is never run here: it is searched for the pieces (`templates`). Many
formats write the same text, so a format is named only if the best parses agree on the turn.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from .._core.description import Format
from .._core.errors import ToolwireError
from .._formats.registry import every_format
from .pieces import call_tags
from .samples import OutputSample, ScoredParse
from .templates import TemplateText


@dataclass(frozen=True, slots=True)
class Detection:
    """What `detect_format` found."""

    format: Format | None
    """The best candidate. None if there is none, or if the choice is in doubt."""

    candidates: tuple[Format, ...]
    """The formats that fit, best first. Many formats write the same text."""

    in_reasoning: bool | None
    """Whether the output starts inside reasoning that the prompt opened. None if nothing shows."""


def detect_format(sample: str | None = None, *, template: str | None = None) -> Detection:
    """The format of a model's raw output, or of its chat template.

    Args:
        sample: One turn of raw output, with its special tokens.
        template: A chat template's Jinja source, or a prompt that it rendered. Given both, the
            template chooses among the formats that fit the sample.
    """
    if sample is None and template is None:
        raise ToolwireError("detect_format needs a sample of output, or template=")
    for name, text in (("sample", sample), ("template", template)):
        if not isinstance(text, str | None):
            raise ToolwireError(f"the {name} must be text, not {type(text).__name__}")
    return detect(sample or "", template or "")


def detect(
    sample: str,
    template: str = "",
    tools: list[object] | None = None,
    in_reasoning: bool | None = None,
) -> Detection:
    """`detect_format`, with what else the caller knows of the request."""
    formats = every_format()
    parses = OutputSample(sample, formats, tools).best_parses(in_reasoning) if sample else []
    if not parses:
        matches = TemplateText(template).best_matches(formats) if template else []
        if not matches:
            return Detection(None, (), None)
        first = matches[0]
        candidates = _one_per_name(match.format for match in matches)
        return Detection(first.format if first.is_whole else None, candidates, first.in_reasoning)
    opens = False
    if template:
        match = TemplateText(template).match
        parses.sort(key=lambda scored: match(scored.format).fit, reverse=True)
        opens = bool(match(parses[0].format).in_reasoning) and not parses[0].turn.reasoning
    best = parses[0]
    rivals = _calls_in(best.turn.content or "", best.format) if best.has_calls else []
    is_sure = not rivals and len({scored.substance for scored in parses}) == 1
    candidates = _one_per_name(scored.format for scored in (best, *rivals[:1], *parses, *rivals))
    return Detection(best.format if is_sure else None, candidates, best.in_reasoning or opens)


def other_call_markup(text: str | None, format: Format) -> tuple[Format, ...]:
    """The formats that find calls in text which this format left as prose."""
    return _one_per_name(scored.format for scored in _calls_in(text or "", format))


def _calls_in(text: str, format: Format) -> list[ScoredParse]:
    formats = tuple(every_format())
    may_be_bare = text.lstrip().startswith(("{", "["))
    if not may_be_bare and not any(tag in text for tag in call_tags(formats)):
        return []  # the usual case, which a long file of recordings meets on every row
    parses = OutputSample(text, formats, None).best_parses(False)
    if any(scored.format.calls == format.calls for scored in parses):
        return []
    return [scored for scored in parses if scored.tries_to_call]


def _one_per_name(formats: Iterable[Format]) -> tuple[Format, ...]:
    by_name: dict[str, Format] = {}
    for format in formats:
        by_name.setdefault(format.name, format)
    return tuple(by_name.values())
