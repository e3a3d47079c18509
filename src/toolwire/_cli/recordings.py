"""Files of recorded completions, one JSON value to a line."""

import io
import os
import sys
from collections.abc import Iterator
from typing import Any

from .inputs import load_json

_ROW_OPTIONS: dict[str, tuple[type, str]] = {
    "format": (str, "a string"),
    "tools": (list, "a list"),
    "prompt": (str, "a string"),
    "in_reasoning": (bool, "true or false"),
    "finish_reason": (str, "a string"),
}


def numbered_lines(file: io.BufferedReader) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, with a progress bar if standard error is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    hidden = not sys.stderr.isatty()
    shares_screen = not hidden and sys.stdout.isatty()
    size = None if hidden else os.fstat(file.fileno()).st_size or None
    console = Console(stderr=True)
    with Progress(console=console, disable=hidden, redirect_stdout=False, transient=True) as bar:
        task = bar.add_task("Parsing", total=size)
        for number, line in enumerate(file, 1):
            if line.strip(b"\xef\xbb\xbf \t\r\n"):
                if shares_screen:  # the result must not be printed over the bar
                    bar.stop()
                yield number, line
                if shares_screen:
                    bar.start()
            if not hidden:
                bar.advance(task, len(line))


def read_row(line: bytes) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """A row's text, its options for `parse`, and what to copy to its result. Or ValueError."""
    try:
        row = load_json(line)
    except ValueError as error:
        raise ValueError(f"not one whole JSON value ({getattr(error, 'msg', error)})") from None
    match row:
        case str():
            return row, {}, {}
        case {"choices": [dict() as choice]}:  # a response of /v1/completions
            row = row | choice
        case {"choices": [_, _, *_]}:
            raise ValueError("the row has several choices; write one to a row")
    match row:
        case {"text": str() as text} | {"completion": str() as text}:
            options = {key: row[key] for key in _ROW_OPTIONS if row.get(key) is not None}
        case _:
            raise ValueError('expected an object with the model\'s output as the string "text"')
    for key, value in options.items():
        kind, description = _ROW_OPTIONS[key]
        if not isinstance(value, kind):
            raise ValueError(f'"{key}" must be {description}')
    return text, options, {"id": row["id"]} if "id" in row else {}
