"""`toolwire convert`."""

import io
from typing import Any, NamedTuple

import click

from .._core.description import Format
from .._core.errors import RenderError
from .._core.events import Turn
from .._parsing import Recovery, parse
from .._rendering.render import render
from .format_option import read_format
from .inputs import FILE, check_distinct, read_text, read_tools_file, recovery_option
from .recordings import read_row
from .render import Row, print_raw, print_rows
from .terminal import complain


@click.command(short_help="Rewrite a model's raw output as another model's.")
@click.argument("file", type=FILE, default="-")
@click.option("--from", "source", required=True, metavar="NAME", help="The format of FILE.")
@click.option("--to", "target", required=True, metavar="NAME", help="The format to write.")
@click.option("-t", "--tools", type=FILE, help="The tools. Many formats need them to type values.")
@click.option(
    "--in-reasoning/--no-in-reasoning", default=None, help="Whether FILE starts inside reasoning."
)
@click.option("--drop-reasoning", is_flag=True, help="Leave the reasoning out.")
@recovery_option
@click.option("--jsonl", is_flag=True, help='Read and write one {"text": ...} to a line.')
def convert(
    file: io.BufferedReader,
    source: str,
    target: str,
    tools: io.BufferedReader | None,
    in_reasoning: bool | None,
    drop_reasoning: bool,
    recovery: Recovery,
    jsonl: bool,
) -> None:
    """Rewrite a model's raw output, from FILE or standard input, as another model's."""
    check_distinct(file, tools)
    options: dict[str, Any] = {
        "format": read_format(source),
        "in_reasoning": in_reasoning,
        "recovery": recovery,
    }
    conversion = _Conversion(read_format(target), drop_reasoning)
    options["tools"] = tools and read_tools_file(tools)
    if jsonl:
        print_rows(file, "Converting", lambda row: conversion.row(row, options))
        return
    turn = parse(read_text(file), **options)
    for note in _notes(turn):
        complain(note)
    print_raw(conversion.text(turn, options["tools"]))


class _Conversion(NamedTuple):
    target: Format
    drops_reasoning: bool

    def text(self, turn: Turn, tools: list[Any] | None) -> str:
        if self.drops_reasoning:
            turn.reasoning = None
        elif turn.reasoning and not self.target.reasoning:
            raise RenderError(f"{self.target.name} has no reasoning; add --drop-reasoning")
        return render(turn, self.target, tools=tools)

    def row(self, row: Any, options: dict[str, Any]) -> Row:
        text, row_options, result = read_row(row)
        options = options | row_options
        turn = parse(text, **options)
        result["text"] = self.text(turn, options["tools"])
        if turn.finish_reason == "length":  # the new text does not show that it was cut
            result["finish_reason"] = "length"
        return result, _notes(turn)


def _notes(turn: Turn) -> list[str]:
    return [f"{found.code} at {found.start}: {found.message}" for found in turn.diagnostics]
