"""`toolwire render`."""

import io
import sys
from typing import Any

import click

from .. import _render
from .format_option import FORMAT_HELP, read_format
from .inputs import FILE, check_distinct, read_json, read_tools_file
from .terminal import visible


@click.command()
@click.argument("file", type=FILE, default="-")
@click.option("-f", "--format", required=True, metavar="NAME", help=FORMAT_HELP)
@click.option("-t", "--tools", type=FILE, help="The tools that the text will be read with.")
@click.option(
    "--in-reasoning/--no-in-reasoning", default=None, help="Whether the prompt opened reasoning."
)
def render(
    file: io.BufferedReader, format: str, tools: io.BufferedReader | None, in_reasoning: bool | None
) -> None:
    """Write an assistant message as the model would.

    FILE, or standard input, holds JSON: the message, what `toolwire parse` prints, or a chat
    completion.
    """
    check_distinct(file, tools)
    message = _message_in(read_json(file))
    declared = read_tools_file(tools) if tools else None
    print_raw(
        _render.render(message, read_format(format), in_reasoning=in_reasoning, tools=declared)
    )


def _message_in(document: Any) -> Any:
    match document:
        case {"message": message} | {"choices": [{"message": message}]}:
            return message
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
