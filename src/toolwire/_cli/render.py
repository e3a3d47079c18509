"""`toolwire render`."""

import io
import sys
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import click

from .._core.description import Format
from .._core.errors import RenderError
from .._core.text_files import name_of
from .._rendering import render as _render
from .conversion import Conversion
from .datasets import is_conversation
from .format_option import FORMAT_HELP, read_format
from .inputs import FILE, check_distinct, jsonl_option, read_json, read_tools_file
from .recordings import copied_from, each_row, options_of, place
from .terminal import complain, print_json, visible

Row: TypeAlias = tuple[dict[str, Any], list[str]]
"""What to write for a row, and what to say of it."""

_NOT_OF_A_MESSAGE = ("line", "tools", "format", "in_reasoning")


@click.command()
@click.argument("file", type=FILE, default="-")
@click.option("-f", "--format", required=True, metavar="NAME", help=FORMAT_HELP)
@click.option("-t", "--tools", type=FILE, help="The tools that the text will be read with.")
@click.option(
    "--in-reasoning/--no-in-reasoning", default=None, help="Whether the prompt opened reasoning."
)
@jsonl_option('Read a message, and write {"text": ...}, to a line.')
def render(
    file: io.BufferedReader,
    format: str,
    tools: io.BufferedReader | None,
    in_reasoning: bool | None,
    jsonl: bool,
) -> None:
    """Write an assistant message as the model would.

    FILE, or standard input, holds JSON: the message, what `toolwire parse` prints, a chat
    completion, or a conversation, each of whose assistant turns is rendered.
    """
    check_distinct(file, tools)
    target = read_format(format)
    options = {"tools": tools and read_tools_file(tools), "in_reasoning": in_reasoning}
    if jsonl:
        print_rows(file, "Rendering", lambda row: _rendered_row(row, target, options))
        return
    document = read_json(file)
    check_not_rows(file, document)
    handle = _rendered_row if is_conversation(document) else _rendered
    print_one(lambda: handle(document, target, options))


def _rendered(document: Any, format: Format, options: dict[str, Any]) -> tuple[str, list[str]]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        text = _render.render(_message_in(document), format, **options)
    return text, [str(warning.message) for warning in caught or ()]


def _rendered_row(row: Any, format: Format, options: dict[str, Any]) -> Row:
    if is_conversation(row):
        conversion = Conversion(format, in_reasoning=options["in_reasoning"])
        return conversion.conversation(row, options | {"format": None})
    if not isinstance(row, dict):
        raise ValueError(f"expected an assistant message, not {type(row).__name__}")
    given = options_of(row)
    # `parse` writes the format that it detected, and how the text in that format began.
    if given.get("format", format.name) != format.name:
        given.pop("in_reasoning", None)
    options = {key: given.get(key, value) for key, value in options.items()}
    message = {key: value for key, value in row.items() if key not in _NOT_OF_A_MESSAGE}
    text, notes = _rendered(message, format, options)
    return {**copied_from(row), "text": text}, notes


def check_not_rows(file: io.BufferedReader, document: Any) -> None:
    if isinstance(document, list) and any(map(is_conversation, document)):
        raise click.ClickException(f"{name_of(file)} holds many conversations: add --jsonl")


def print_one(handle: Callable[[], tuple[str | dict[str, Any], list[str]]]) -> None:
    try:
        result, notes = handle()
    except ValueError as error:
        raise click.ClickException(str(error)) from None
    for note in notes:
        complain(note)
    if isinstance(result, str):
        print_raw(result)
    else:
        print_json(result)


def print_rows(
    file: io.BufferedReader, work: str, handle: Callable[[Any], Row], *, has_lines: bool = True
) -> None:
    for number, (result, notes) in each_row(file, work, handle):
        for note in notes:
            complain(place(file, number) + note)
        print_json({"line": number, **result} if has_lines else result)


def _message_in(document: Any) -> Any:
    match document:
        case {"message": message} | {"choices": [{"message": message}]}:
            return message
        case {"choices": [_, _, *_]}:
            raise RenderError("the completion has several choices; give one")
    return document


def print_raw(text: str) -> None:
    """Exact in a file or a pipe. A terminal is shown control characters, and gets a newline."""
    if sys.stdout.isatty():
        click.echo("\n".join(map(visible, text.split("\n"))))
        return
    try:
        click.echo(text.encode(), nl=False)
    except UnicodeEncodeError:
        raise click.ClickException("the text holds half a character, which UTF-8 lacks") from None
