"""Structural tags for the point of the turn at which an engine starts to apply them."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from .._build_grammar import build_grammar
from .._core.description import Format
from .halves import Log


def tag_format(
    format: Format,
    tools: Iterable[object],
    tool_choice: Any = "auto",
    *,
    parallel_tool_calls: bool = True,
    with_reasoning: bool,
    log: Log,
) -> dict[str, Any]:
    """The `format` of a structural tag.

    An engine that wants it `with_reasoning` does not say whether the prompt opened the reasoning,
    so both starts are allowed where the model's template has both.
    """
    starts: list[bool | None] = [False]
    if with_reasoning and format.reasoning:
        starts = [True, None] if format.starts_in_reasoning or format.opened_by else [None]
    grammars = [
        build_grammar(
            format,
            tools,
            tool_choice=tool_choice,
            parallel_tool_calls=parallel_tool_calls,
            in_reasoning=start,
        )
        for start in starts
    ]
    if notes := grammars[0].unenforced("structural_tag"):
        more = f" and {len(notes) - 1} more" if len(notes) > 1 else ""
        _log_once(
            log, f"toolwire_{format.name}: the grammar leaves out {str(notes[0])!r:.200}{more}"
        )
    formats: list[dict[str, Any]] = [grammar.structural_tag()["format"] for grammar in grammars]
    return formats[0] if len(formats) == 1 else {"type": "or", "elements": formats}


@lru_cache(maxsize=256)
def _log_once(log: Log, message: str) -> None:
    """An agent sends the same tools with every request."""
    log(message)


def structure_info(format: Format, make: Callable[..., Any]) -> Callable[[str], Any]:
    """The older hook of SGLang and TensorRT-LLM: what surrounds one tool's JSON arguments."""

    def info_for(name: str) -> Any:
        info = build_grammar(format, [{"name": name}]).structure_info(name)
        return make(begin=info.begin, end=info.end, trigger=info.trigger)

    return info_for
