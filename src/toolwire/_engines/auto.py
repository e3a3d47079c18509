"""`toolwire_auto`: the format that is learned from the served checkpoint, once in each process."""

import logging
import os
import sys
import threading
from itertools import pairwise
from typing import Any

from .._core.description import Calls, Envelope, Format
from .._core.errors import LearnError

AUTO = Format(name="auto", calls=Calls(section="<auto>$call", body=Envelope()))
"""A class's format until it is given a tokenizer. Engines ask a class if it has calls."""

_learned: dict[str, Format | str] = {}
_lock = threading.Lock()


def learned_for(checkpoint: Any) -> Format:
    """For a tokenizer or a model's name. SGLang makes some parsers with neither, after others."""
    name = checkpoint if isinstance(checkpoint, str) else getattr(checkpoint, "name_or_path", "")
    with _lock:
        if checkpoint is not None and name not in _learned:
            _learned[name] = _learn(checkpoint, name)
        found = _learned.get(name) or next(reversed(_learned.values()), "it was given no model")
    if isinstance(found, str):
        raise LearnError(f"toolwire_auto cannot learn the format: {found}")
    return found


def _learn(checkpoint: Any, name: str) -> Format | str:
    """The format, or why there is none."""
    from .._learning.api import learn, template_in  # every process of an engine loads this module

    try:
        # No engine shows a parser this option, which is a file or the source itself.
        template = option("chat_template")
        template = template if template is None or "{%" in template else template_in(template)
        # A multimodal model may keep its template with the processor.
        has_template = template or getattr(checkpoint, "chat_template", None)
        learned = learn(checkpoint if has_template else name, template)
    except LearnError as error:
        return str(error)
    # Engines show only warnings from a logger that is not theirs.
    logging.getLogger("toolwire").warning("toolwire_auto: %s uses %s", name, learned.summary)
    return learned.format


def option(name: str) -> str | None:
    """An option on the engine's command line, or else in the YAML file that `--config` names.

    The engine's other processes inherit that command line.
    """
    if (value := _argument(name)) is not None:
        return value
    path = _argument("config") or _argument("extra_llm_api_options")  # TensorRT-LLM's other name
    if path is None or not os.path.isfile(path):  # the engine reports that
        return None
    import yaml  # each engine brings it

    with open(path, "rb") as file:
        settings = yaml.safe_load(file) or {}
    value = settings.get(name) or settings.get(name.replace("_", "-"))
    return value if isinstance(value, str) else None


def _argument(name: str) -> str | None:
    words = [
        part
        for word in sys.argv[1:]
        for part in (word.split("=", 1) if word.startswith("--") else [word])
    ]
    values = [value for flag, value in pairwise(words) if flag.replace("-", "_") == f"__{name}"]
    return values[-1] if values else None
