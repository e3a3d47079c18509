"""What `--format` takes: a name, a model id, a checkpoint, or the output of `toolwire learn`."""

import os
import re
from contextlib import suppress
from pathlib import Path

from .._core.description import Format
from .._core.errors import DescriptionError, LearnError, ToolwireError, UnknownFormatError
from .._core.text_files import decode
from .._formats.registry import get_format
from .terminal import complain

FORMAT_HELP = "A format, a model id, a checkpoint, or a file from `toolwire learn`."

_IMPORT = re.compile("^from toolwire import ", re.MULTILINE)


def read_format(text: str) -> Format:
    try:
        named: Format | UnknownFormatError = get_format(text)
    except UnknownFormatError as error:
        named = error
    is_there = os.path.exists(text)
    # A folder that happens to be called `hermes` does not hide that format.
    if isinstance(named, Format) and (not is_there or text in (named.name, *named.aliases)):
        return named
    # Loaded here, since most commands name a format.
    from .._learning import api, source
    from .._templates import checkpoints, sandbox

    if os.path.isfile(text) and _is_description(text):
        try:
            return source.read_source(checkpoints.read_text(Path(text), sandbox.MAX_SOURCE))
        except DescriptionError as error:
            raise DescriptionError(f"{text}: {error}") from None
    if isinstance(named, UnknownFormatError) and not is_there and not checkpoints.is_hub_id(text):
        is_path = "/" in text or text.endswith((".py", ".jinja", ".gguf"))
        raise UnknownFormatError(f"{named}. Nor is it a file or a folder") if is_path else named
    try:
        learned = api.learn(text)
    except LearnError as error:
        if not isinstance(named, Format):
            raise LearnError(str(error) if is_there else f"{named}. {error}") from None
        complain(f"{error}; using {named.name}, by the model's name")
        return named
    complain(f"{text} uses {learned.summary}")
    return learned.format


def _is_description(path: str) -> bool:
    with suppress(OSError, ToolwireError), open(path, "rb") as file:
        return path.endswith(".py") or bool(_IMPORT.search(next(decode(file, "replace"))))
    return False
