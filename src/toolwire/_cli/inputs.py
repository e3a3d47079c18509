"""Reading the files that users give."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from typing import Any, cast

import click

from .._core.errors import ToolError, ToolwireError
from .._core.text_files import decode, load_json, name_of
from .._core.tools import read_tools
from .._parsing import LEVELS

FILE = click.File("rb")

_ROW_SUFFIXES = (".jsonl", ".ndjson", ".jsonl.gz")


def check_distinct(*inputs: object) -> None:
    """Two inputs are the same open file only if both are `-`."""
    files = [file for file in inputs if file is not None]
    if len(set(files)) < len(files):
        raise click.UsageError("only one input can come from standard input")


def read_chunks(file: io.BufferedReader, **options: Any) -> Iterator[str]:
    """`decode`, for a file that may be compressed."""
    start = file.peek(4) if hasattr(file, "peek") else b""
    if start.startswith(b"PAR1\x15"):
        raise ToolwireError(f"{name_of(file)} is a Parquet file; save it as JSON Lines")
    if start.startswith(b"\x1f\x8b"):
        file = cast(io.BufferedReader, gzip.GzipFile(name_of(file), "rb", fileobj=file))
    try:
        yield from decode(file, **options)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ToolwireError(f"{name_of(file)} is a damaged gzip file: {error}") from None


def read_deltas(file: io.BufferedReader) -> Iterator[str]:
    """A text file as it arrives, without what an editor adds: BOM, CRs and final newlines."""
    held: list[str] = []
    for text in _without_crs(read_chunks(file, keeps_line_ends=True)):
        if body := text.rstrip("\r\n"):
            yield "".join([*held, body])
            held = []
        held.append(text[len(body) :])


def _without_crs(chunks: Iterator[str]) -> Iterator[str]:
    """Only if every line ends in CRLF, or in CR. Otherwise they are the model's own."""
    held: list[str] = []
    for text in chunks:
        if text.count("\n") > text.count("\r\n"):
            yield "".join([*held, text])
            yield from chunks
            return
        if held or "\r" in text:
            held.append(text)
        else:
            yield text
    rest = "".join(held)
    yield rest.replace("\r" if rest.endswith("\r") and "\n" not in rest else "\r\n", "\n")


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


def jsonl_option(help: str) -> Callable[[Any], Any]:
    """After the argument `file`, whose name may say the same."""

    def has_rows(context: click.Context, parameter: click.Parameter, is_given: bool) -> bool:
        return is_given or name_of(context.params["file"]).lower().endswith(_ROW_SUFFIXES)

    help += " A file named *.jsonl needs no flag."
    return click.option("--jsonl", is_flag=True, callback=has_rows, help=help)


recovery_option = click.option(
    "--recovery",
    type=click.Choice(LEVELS),
    default="safe",
    show_default=True,
    help="Which damaged calls are repaired.",
)
