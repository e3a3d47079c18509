"""`Turn.to_template`: a turn as the message that a chat template writes back.

It goes further than `ChatTemplate.render` to keep the model's own text: what the template has no
place for becomes markup in the content, and arguments stay text where that keeps their spelling.
"""

import json
import warnings
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from .._core.description import Format
from .._core.errors import RenderError, ToolwireError
from .._core.events import Turn
from .._core.exact_json import load_plain
from .._detection import detect
from .._parsing import parse
from .._rendering.render import render
from . import SPECIAL_TOKENS, JsonObject, TemplateError
from .checkpoints import choose_template
from .shapes import PROBE_TOOLS, REASONING_FIELDS, Fit, Shape, ShapeProbe, message_of

if TYPE_CHECKING:
    from .chat_template import ChatTemplate

MAX_CPU_SECONDS = 1.0
"""For one probe, which takes a real template about a millisecond."""


class _Markup(NamedTuple):
    """Writes the reasoning into the content, and perhaps the calls too."""

    format: Format
    has_calls: bool

    def apply(self, turn: Turn) -> Turn:
        if self.has_calls:
            return Turn(content=render(turn, self.format, in_reasoning=False))
        text = render(Turn(turn.reasoning, turn.content), self.format, in_reasoning=False)
        return Turn(content=text, tool_calls=turn.tool_calls)


def to_template(turn: Turn, template: object) -> JsonObject:
    if template is None:
        return Shape().apply(message_of(turn), load_plain)
    calls = min(len(turn.tool_calls), 2)
    fit, markup = _best_fit(_source_of(template), bool(turn.reasoning), bool(turn.content), calls)
    if fit.fault:
        raise RenderError(fit.fault)
    for part in fit.lost:
        # Many templates leave these out on purpose, so the message keeps them and is still of use.
        warnings.warn(f"this chat template leaves out the {part} of such a turn", stacklevel=3)
    return fit.shape.apply(message_of(markup.apply(turn) if markup else turn), load_plain)


def _source_of(template: object) -> str:
    if (source := choose_template(getattr(template, "chat_template", template))) is not None:
        return source
    if hasattr(template, "chat_template"):
        raise ToolwireError("this tokenizer has no chat template")
    kind = type(template).__name__
    raise ToolwireError(
        f"expected a chat template's source or a transformers tokenizer, not {kind}"
    )


@lru_cache(maxsize=16)
def _compiled(source: str) -> "ChatTemplate":
    try:
        from .chat_template import ChatTemplate
    except ModuleNotFoundError as error:
        if error.name != "jinja2":
            raise
        raise ToolwireError("a chat template needs jinja2: pip install 'toolwire[learn]'") from None
    tokens = dict.fromkeys(SPECIAL_TOKENS, " ")
    return ChatTemplate(source, tokens, mutable=True, max_seconds=MAX_CPU_SECONDS)


@lru_cache(maxsize=128)
def _best_fit(
    source: str, has_reasoning: bool, has_content: bool, calls: int
) -> tuple[Fit, _Markup | None]:
    probe = _compiled(source).probe(has_reasoning, has_content, calls)
    fit, markup = probe.best, None
    if (fit.fault or "reasoning" in fit.lost) and (format := detect("", source).format):
        fit, markup = _with_markup(probe, format) or (fit, None)
    if calls and not fit.fault and _takes_text_too(probe, fit.shape, markup):
        fit = fit._replace(shape=fit.shape._replace(arguments="either"))
    return fit, markup


def _with_markup(probe: ShapeProbe, format: Format) -> tuple[Fit, _Markup] | None:
    usable = [
        fit.shape._replace(reasoning=REASONING_FIELDS[0])
        for fit in probe.fits
        if not fit.fault and fit.shape.reasoning in REASONING_FIELDS
    ]
    markup = _Markup(format, has_calls=not usable)
    for shape in dict.fromkeys(usable or [Shape()]):
        if _reads_back(probe, shape, markup):
            return Fit(shape), markup
    return None


def _reads_back(probe: ShapeProbe, shape: Shape, markup: _Markup) -> bool:
    """Markup in the content may clash with what the template adds, so the text is parsed."""
    try:
        text = probe.written(shape, markup.apply(probe.turn))
    except (TemplateError, RenderError):
        return False
    turns = text.split(markup.format.turn) if markup.format.turn else []
    own = next((turn for turn in turns[1:] if "probe-" in turn), "")
    found = parse(own.rstrip(), markup.format, tools=PROBE_TOOLS, in_reasoning=False)
    return not found.diagnostics and _substance(found) == _substance(probe.turn)


def _takes_text_too(probe: ShapeProbe, shape: Shape, markup: _Markup | None) -> bool:
    turn = markup.apply(probe.turn) if markup else probe.turn
    with suppress(TemplateError):
        as_text = probe.written(shape._replace(arguments="text"), turn)
        return shape.arguments == "dict" and as_text == probe.written(shape, turn)
    return False


def _substance(turn: Turn) -> tuple[str, str, list[Any]]:
    arguments = [json.loads(call.arguments) for call in turn.tool_calls]
    return (turn.reasoning or "").strip(), (turn.content or "").strip(), arguments
