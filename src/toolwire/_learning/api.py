"""Learning as callers see it."""

import logging
import os
from collections.abc import Iterable

from .._core.description import Format
from .._core.errors import LearnError
from .._templates.checkpoints import Checkpoint, read_checkpoint
from .._templates.sandbox import sandboxed
from . import UNKNOWN_STOP, Learned, learn_from


def learn_format(
    checkpoint: object = None, *, template: str | None = None, stops: Iterable[str] = ()
) -> Format:
    """The format that a model's chat template writes: a built-in one if it fits, else a new one.

    The template is run on probe turns, and the format has read each of them back exactly. If it
    writes no valid call, its prompt and the tokens may still show a format, with a warning.

    Args:
        checkpoint: A folder, a GGUF file, a hub id or a transformers tokenizer.
        template: A chat template's source, alone or in the place of the checkpoint's.
        stops: Tokens that end generation, besides those that the checkpoint names.

    Raises:
        LearnError: Nothing shows how calls are written, or no description reads every probe.
    """
    learned = learn(checkpoint, template, stops)
    if learned.samples.doubt:
        logging.getLogger("toolwire").warning("learn_format gives %s", learned.summary)
    return learned.format


def template_in(file: str) -> str:
    """The chat template in a Jinja file or a tokenizer's configuration."""
    if not os.path.isfile(file) or not (template := read_checkpoint(file).template):
        raise LearnError(f"{file} is not a file that holds a chat template")
    return template


def learn(checkpoint: object, template: str | None = None, stops: Iterable[str] = ()) -> Learned:
    if checkpoint is None and template is None:
        raise LearnError("give a checkpoint, or a chat template's source as template=")
    if not isinstance(template, str | None):
        raise LearnError(f"template must be a template's source, not {type(template).__name__}")
    given = tuple(stops) if isinstance(stops, Iterable) and not isinstance(stops, str) else (None,)
    texts = tuple(stop for stop in given if isinstance(stop, str) and stop.strip())
    if texts != given:
        raise LearnError(f'stops must be a list of tokens, such as ["</s>"], not {stops!r}')
    try:
        found = Checkpoint() if checkpoint is None else read_checkpoint(checkpoint)
    except OSError as error:
        raise LearnError(f"cannot read the checkpoint: {error}") from None
    if template is not None:
        # What the checkpoint declares about its output holds for its own template.
        found = found._replace(template=template.removeprefix("\ufeff"), response_template=None)
    return learn_checkpoint(found._replace(stops=(*texts, *found.stops)))


def learn_checkpoint(found: Checkpoint) -> Learned:
    source = found.require_template()
    stops = found.stops or (UNKNOWN_STOP,)
    special_tokens = {"bos_token": "<s>", "eos_token": stops[0]} | found.special_tokens
    with sandboxed(source, special_tokens) as render:
        return learn_from(
            render,
            stops=stops,
            tokens=found.tokens,
            model=found.name,
            source=source,
            response_template=found.response_template,
        )
