"""Reading the files that users give."""

import io
from collections.abc import Iterator
from typing import Any

import click

from .._core.errors import ToolError
from .._core.text_files import decode, load_json, name_of
from .._core.tools import read_tools
from .._parsing import LEVELS

FILE = click.File("rb")


def check_distinct(*inputs: object) -> None:
    """Two inputs are the same open file only if both are `-`."""
    files = [file for file in inputs if file is not None]
    if len(set(files)) < len(files):
        raise click.UsageError("only one input can come from standard input")


def read_deltas(file: io.BufferedReader) -> Iterator[str]:
    """A text file as it arrives, without what an editor adds: BOM, CRs and final newlines."""
    newlines = 0
    for text in decode(file):
        if body := text.rstrip("\n"):
            yield "\n" * newlines + body
            newlines = 0
        newlines += len(text) - len(body)


def read_text(file: io.BufferedReader) -> str:
    return "".join(read_deltas(file))


def read_json(file: io.BufferedReader) -> Any:
    text = read_text(file)
    try:
        return load_json(text)
    except ValueError as error:
        raise click.ClickException(f"{name_of(file)} is not valid JSON: {error}") from None


def read_tools_file(file: io.BufferedReader) -> list[Any]:
    """The tools in a file that holds a list of them, one of them, or a whole request body."""
    tools = read_json(file)
    if isinstance(tools, dict):
        is_request = not tools.keys().isdisjoint(("tools", "functions", "messages", "model"))
        tools = (tools.get("tools") or tools.get("functions") or []) if is_request else [tools]
    try:
        read_tools(tools)
    except ToolError as error:
        raise click.ClickException(f"{name_of(file)}: {error}") from None
    return list(tools)


recovery_option = click.option(
    "--recovery",
    type=click.Choice(LEVELS),
    default="safe",
    show_default=True,
    help="Which damaged calls are repaired.",
)
