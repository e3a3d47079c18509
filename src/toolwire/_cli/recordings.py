"""Files of completions or messages, one JSON value to a line."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import click

from .._core.text_files import load_json, name_of
from .json_rows import numbered_rows
from .terminal import complain

T = TypeVar("T")

_UNDECODED = re.compile(r"[\udc80-\udcff]")
_ROW_OPTIONS: dict[str, tuple[type, str]] = {
    "format": (str, "a string"),
    "tools": (list, "a list"),
    "prompt": (str, "a string"),
    "in_reasoning": (bool, "true or false"),
    "finish_reason": (str, "a string"),
}


def each_row(
    file: io.BufferedReader, work: str, handle: Callable[[Any], T]
) -> Iterator[tuple[int, T]]:
    """Each good row's number and result. A ValueError fails the command, at the end."""
    failed, number, last, nth = False, 0, 0, 0
    for number, line in _numbered_lines(file, work):
        last, nth = number, nth + 1 if number == last else 1  # an array may be all on one line
        try:
            result = handle(_load_row(line))
        except ValueError as error:
            complain(place(file, number) + f"row {nth}: " * (nth > 1) + str(error))
            failed = True
        else:
            yield number, result
    if not number:
        complain(f"{name_of(file)} is empty")
    if failed:
        raise click.exceptions.Exit(1)


def place(file: io.BufferedReader, number: int) -> str:
    return f"{name_of(file)}, line {number}: "


def _numbered_lines(file: io.BufferedReader, work: str) -> Iterator[tuple[int, str]]:
    """The rows, with a progress bar if standard error is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    hidden = not sys.stderr.isatty()
    shares_screen = not hidden and sys.stdout.isatty()
    size = None if hidden else os.fstat(file.fileno()).st_size or None
    console = Console(stderr=True)
    with Progress(console=console, disable=hidden, redirect_stdout=False, transient=True) as bar:
        task = bar.add_task(work, total=size)
        for number, line in numbered_rows(file):
            if shares_screen:  # the result must not be printed over the bar
                bar.stop()
            yield number, line
            if shares_screen:
                bar.start()
            if not hidden:
                bar.advance(task, len(line) + 1)


def _load_row(line: str) -> Any:
    if not line.isascii() and _UNDECODED.search(line):
        raise ValueError("not UTF-8; save the file as UTF-8")
    try:
        return load_json(line.removeprefix("\ufeff"))  # files that were joined keep their BOMs
    except ValueError as error:
        raise ValueError(f"not one whole JSON value ({getattr(error, 'msg', error)})") from None


def read_row(row: Any) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """A row's text, its options for `parse`, and what to copy to its result. Or ValueError."""
    match row:
        case str():
            return row, {}, {}
        case {"choices": [dict() as choice]}:  # a response of /v1/completions
            row = row | choice
        case {"choices": [_, _, *_]}:
            raise ValueError("the row has several choices; write one to a row")
    match row:
        case {"text": str() as text} | {"completion": str() as text}:
            return text, options_of(row), copied_from(row)
    raise ValueError('expected an object with the model\'s output as the string "text"')


def options_of(row: dict[str, Any]) -> dict[str, Any]:
    options = {key: row[key] for key in _ROW_OPTIONS if row.get(key) is not None}
    for key, value in options.items():
        kind, description = _ROW_OPTIONS[key]
        if not isinstance(value, kind):
            raise ValueError(f'"{key}" must be {description}')
    return options


def copied_from(row: dict[str, Any]) -> dict[str, Any]:
    names: tuple[str, ...] = ("id", "choice") if "gateway" in row else ("id",)
    if "outcome" in row:  # a request that failed must not look like a turn that ended well
        names += ("error",)
    return {name: row[name] for name in names if name in row}


def gateway_options(row: Any, text: str) -> dict[str, Any]:
    """What `toolwire serve --record` says of how it read a turn."""
    options: dict[str, Any] = {}
    if not isinstance(row, dict) or not isinstance(given := row.get("gateway"), dict):
        return options
    if given.get("recovery") in ("none", "safe", "eager"):
        options["recovery"] = given["recovery"]
    if given.get("calls") in ("dropped", "text"):
        options["drop_unknown_tools"] = True
    if given.get("calls") == "text":
        options["reads_calls"] = False
    if (sequence := given.get("stop_sequence")) is True or isinstance(sequence, str):
        options["stop_sequence"] = sequence
    if spelled := given.get("spelled"):
        if type(spelled) is not list or any(
            type(at) is not int or not 0 <= at < len(text) for at in spelled
        ):
            raise ValueError('"spelled" must be a list of offsets in the text')
        options["spelled"] = spelled
    return options
