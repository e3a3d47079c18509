"""Telling from the text whether an output was cut. No engine tells its parsers."""

from functools import lru_cache

from ..._core.description import Format, Json, Params
from ..._core.markers import markers_of, stripped, value_sides
from ..._core.template import HOLE, each
from ..scan import Machine
from ..scan.sinks import Prose


def seems_cut(format: Format, machine: Machine) -> bool:
    """Whether held-back text breaks off in markup. No model stops there by itself."""
    text = machine.text.strip()
    if not text.strip("\"'`~:,"):
        return False
    closers, markers = _markers(format)
    if text.endswith(closers):
        return False
    if "}" in text:  # no marker, but a body that waited while it could still be part of a name
        return False
    starts = [HOLE.split(marker)[0] for marker in markers if marker]
    is_exact = any(start and (start.startswith(text) or text.startswith(start)) for start in starts)
    if isinstance(machine.sink, Prose) and not is_exact:
        return False  # it waited as a misspelling
    is_in_markup = not isinstance(machine.sink, Prose) and machine.base > 0
    if is_in_markup or any(control in text for control in format.controls):
        return True
    if text == "<" and "\n" not in machine.text:
        return False
    tokens = (*format.controls, *format.stops)
    if any(token.startswith(text) for token in tokens):  # a token is never cut
        return any(m.startswith(text) and not m.startswith(tokens) for m in markers)
    signs = {marker[0] for marker in markers if marker and not marker[0].isalnum()}
    return not signs.union("<[{=").isdisjoint(text)


@lru_cache(maxsize=256)
def _markers(format: Format) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The closers, and all markers."""
    markers = markers_of(format)
    sides = [*markers.reasoning, *markers.content, *markers.preamble]
    sides += [pair for style in markers.styles for pair in (*style.sections, *style.calls)]
    bodies = [body for style in each(format.calls) for body in style.bodies]
    sides += [value_sides(body) for body in bodies if isinstance(body, Json | Params)]
    closers = stripped([format.end, *format.stops, *[HOLE.split(s.closer)[-1] for s in sides]])
    separators = stripped([*each(format.messages.separator)]) if format.messages else ()
    return closers, (
        *closers,
        *separators,
        *[marker for pair in sides for marker in pair.stripped()],
    )
