"""`toolwire parse`."""

import io
from dataclasses import asdict
from typing import Any

import click

from .. import _parser
from .._core.events import Event, Turn
from .._registry import get_format
from .inputs import FILE, name_of, read_deltas, read_text, read_tools_file
from .recordings import numbered_lines, read_row
from .terminal import complain, print_json


@click.command()
@click.argument("file", type=FILE, default="-")
@click.option("-f", "--format", required=True, metavar="NAME", help="A format or a model id.")
@click.option(
    "-t", "--tools", type=FILE, help="JSON: a list of tools, one tool, or a request body."
)
@click.option("--prompt", type=FILE, help="The prompt, which tells whether reasoning is open.")
@click.option(
    "--in-reasoning/--no-in-reasoning", default=None, help="Whether the prompt opened reasoning."
)
@click.option(
    "--finish-reason",
    type=click.Choice(["stop", "length"]),
    default="stop",
    help="`length` if the output was cut.",
)
@click.option("--validate", is_flag=True, help="Check arguments against their tool's schema.")
@click.option("--drop-unknown-tools", is_flag=True, help="Drop calls to undeclared tools.")
@click.option(
    "--reasoning-field",
    default="reasoning_content",
    metavar="NAME",
    show_default=True,
    help="The message's field for reasoning.",
)
@click.option("--stream", is_flag=True, help="Print events, one to a line, as the input arrives.")
@click.option("--jsonl", is_flag=True, help='FILE holds one {"text": ...} to a line.')
def parse(
    file: io.BufferedReader, reasoning_field: str, stream: bool, jsonl: bool, **options: Any
) -> None:
    """Parse a model's raw output, from FILE or standard input, and print JSON."""
    if stream and jsonl:
        raise click.UsageError("--stream and --jsonl cannot be used together")
    if file in (options["tools"], options["prompt"]):
        raise click.UsageError("only one input can come from standard input")
    options["format"] = get_format(options["format"])
    options["tools"] = options["tools"] and read_tools_file(options["tools"])
    options["prompt"] = options["prompt"] and read_text(options["prompt"])
    if jsonl:
        _parse_rows(file, options, reasoning_field)
    elif stream:
        _parse_stream(file, options, reasoning_field)
    else:
        print_json(_result(_parser.parse(read_text(file), **options), reasoning_field), indent=2)


def _result(turn: Turn, reasoning_field: str) -> dict[str, Any]:
    return {
        "message": turn.to_openai(reasoning_field=reasoning_field),
        "finish_reason": turn.finish_reason,
        "diagnostics": [asdict(diagnostic) for diagnostic in turn.diagnostics],
    }


def _parse_stream(file: io.BufferedReader, options: dict[str, Any], reasoning_field: str) -> None:
    def show(events: list[Event]) -> None:
        for event in events:
            print_json({"event": type(event).__name__, **asdict(event)})

    finish_reason = options.pop("finish_reason")
    parser = _parser.Parser(**options)
    for delta in read_deltas(file):
        show(parser.feed(delta))
    show(parser.finish(finish_reason))
    print_json({"event": "Turn", **_result(parser.turn, reasoning_field)})


def _parse_rows(file: io.BufferedReader, options: dict[str, Any], reasoning_field: str) -> None:
    failed = False
    for number, line in numbered_lines(file):
        try:
            text, row_options, copied = read_row(line)
            turn = _parser.parse(text, **options | row_options)
        except ValueError as error:
            complain(f"{name_of(file)}, line {number}: {error}")
            failed = True
        else:
            print_json({"line": number, **copied, **_result(turn, reasoning_field)})
    if failed:
        raise click.exceptions.Exit(1)
