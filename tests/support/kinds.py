"""The formats, grouped by the parts of the parser that read them."""

import re
from dataclasses import fields, is_dataclass

import toolwire
from tests.support.extent import by_extent
from toolwire import Elements, Envelope, Json, Keywords, Params, Struct
from toolwire._core.template import each

TYPICAL = {
    "json": "kimi_k2",
    "envelope": "hermes",
    "params-inline": "deepseek_v32",
    "params-lines": "qwen3_coder",
    "params-guarded": "minicpm5",
    "elements": "minimax_m3",
    "keywords": "lfm2",
    "struct": "gemma4",
    "bare-json": "llama3_json",
    "bare-list": "pythonic",
    "messages": "gpt_oss",
}
"""One format of each kind."""

TRIED = by_extent(
    # Kimi K3 wraps its answer, and Mistral closes no call.
    quick=[*TYPICAL.values(), "kimi_k3", "mistral"],
    full=[format.name for format in toolwire.list_formats()],
)
"""The formats on which the properties of every format are tried."""

TRIED_WITH_CALLS = [name for name in TRIED if toolwire.get_format(name).calls]


def kind_of(format):
    """The kind of the calls that a format writes, or None if it has none."""
    if not format.calls:
        return None
    if format.messages:
        return "messages"
    calls = each(format.calls)[0]
    if not calls.is_marked:
        return "bare-list" if each(calls.section)[0].startswith("[") else "bare-json"
    body = calls.bodies[0]
    if isinstance(body, Params):
        is_in_lines = "\n$value" in body.template
        return f"params-{'guarded' if body.guard else 'lines' if is_in_lines else 'inline'}"
    assert isinstance(body, Json | Envelope | Elements | Keywords | Struct)
    return type(body).__name__.lower()


def formats_of(kind):
    return [format.name for format in toolwire.list_formats() if kind_of(format) == kind]


def literals(description):
    """Every piece of every template in a description, the ones that are only read too."""
    if isinstance(description, str):
        return re.split(r"\$\{?\w+\}?", description)
    if is_dataclass(description):
        names = {field.name for field in fields(description)} - {"name", "aliases", "models"}
        description = tuple(getattr(description, name) for name in names)
    parts = description if isinstance(description, tuple) else ()
    return [literal for part in parts for literal in literals(part)]
