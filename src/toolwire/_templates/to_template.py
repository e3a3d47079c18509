"""A turn as the message that a chat template writes back. Only `probes` needs Jinja."""

import warnings
from typing import Any

from .._core.errors import RenderError, ToolwireError
from .._core.events import Turn
from .shapes import Shape


def to_template(turn: Turn, template: object) -> dict[str, Any]:
    if template is None:
        return Shape().message(turn)
    source = _source_of(template)
    try:
        from .probes import best_fit
    except ModuleNotFoundError as error:
        if error.name != "jinja2":
            raise
        raise ToolwireError("a chat template needs jinja2: pip install 'toolwire[learn]'") from None
    calls = min(len(turn.tool_calls), 2)
    fit = best_fit(source, bool(turn.reasoning), bool(turn.content), calls)
    if fit.fault:
        raise RenderError(fit.fault)
    for part in fit.lost:
        # Many templates leave these out on purpose, so the message keeps them and is still of use.
        warnings.warn(f"this chat template leaves out the {part} of such a turn", stacklevel=3)
    return fit.shape.message(turn)


def _source_of(template: object) -> str:
    source = getattr(template, "chat_template", template)
    if isinstance(source, dict):  # transformers takes `tool_use` whenever there are tools
        source = source.get("tool_use") or source.get("default")
    if isinstance(source, str):
        return source
    if hasattr(template, "chat_template"):
        raise ToolwireError("this tokenizer has no chat template")
    kind = type(template).__name__
    raise ToolwireError(
        f"expected a chat template's source or a transformers tokenizer, not {kind}"
    )
